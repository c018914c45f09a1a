// A stage can share a producer's loops only if it reads the point that has just been computed.
#include "passes/schedule/phases.h"

#include <assert.h>

static bool reads_current_point(const Expr *load) {
  const Stage *producer = load->tensor->stage;
  FOR_EACH (axis, producer->axes)
    if (load->indices[axis_at] != axis->index)
      return false;
  return producer->kind != STAGE_REDUCE && producer->kind != STAGE_SORT;
}

// `latest` has the last phase that computes each local, or that reads each buffer.
static int earliest_phase(const Stage *stage, Exprs nodes, const Map *latest) {
  const int *overwritten = map_get(latest, buffer_memory(stage->fields[0].tensor));
  int earliest = overwritten ? *overwritten : 0;
  FOR_EACH (node, nodes) {
    const int *phase = node->kind == EXPR_LOAD && tensor_is_local(node->tensor)
                           ? map_get(latest, node->tensor)
                           : NULL;
    if (phase && *phase + !reads_current_point(node) > earliest)
      earliest = *phase + !reads_current_point(node);
  }
  return earliest;
}

static void note_phase(Map *latest, const void *memory, int phase) {
  const int *known = map_get(latest, memory);
  if (!known || *known < phase)
    map_put(latest, memory, arena_copy(latest->arena, &phase, sizeof phase));
}

Phases find_phases(Stages stages, Axes rows) {
  Ir *ir = stage_context(stages.items[0]);
  Phases phases = {0};
  Map latest = {.arena = ir->arena};
  FOR_EACH (stage, stages) {
    Exprs nodes = stage_nodes(stage);
    Axes axes = axes_without(stage_domain(stage), rows);
    int at = earliest_phase(stage, nodes, &latest);
    assert(at >= 0 && at <= phases.count);
    while (at < phases.count && !axes_same(phases.items[at].axes, axes))
      at++;
    if (at == phases.count)
      PUSH(ir->arena, phases, (Phase){.axes = axes});
    PUSH(ir->arena, phases.items[at].stages, stage);
    for (int i = 0; i < stage->field_count; i++)
      note_phase(&latest, stage->fields[i].tensor, at);
    FOR_EACH (node, nodes)
      if (node->kind == EXPR_LOAD && !tensor_is_local(node->tensor))
        note_phase(&latest, buffer_memory(node->tensor), at);
  }
  return phases;
}
