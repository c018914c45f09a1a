// A GPU's thread has no room for a row of unknown length, and a CPU's threads cannot share a local.
// So what one pass over a row leaves for another is computed again, or else the passes become
// kernels of their own.
#include "passes/schedule/row_passes.h"

#include "passes/schedule/buffers.h"
#include "passes/schedule/copies.h"
#include "passes/schedule/fission.h"
#include "passes/schedule/phases.h"
#include "passes/schedule/profile.h"

static bool is_inner(const Kernel *kernel, const Stage *stage) {
  return axes_without(stage_domain(stage), kernel->rows).count;
}

static Exprs local_loads(const Stage *stage) {
  Exprs nodes = stage_nodes(stage);
  Exprs loads = {0};
  FOR_EACH (node, nodes)
    if (node->kind == EXPR_LOAD && tensor_is_local(node->tensor))
      PUSH(node->ir->arena, loads, node);
  return loads;
}

static bool reads_own_point(const Expr *load) {
  return !load_guard(load) && load == tensor_at(load->tensor, load->tensor->stage->axes);
}

typedef struct Recomputer {
  const Kernel *kernel;
  const Stage *reader;
} Recomputer;

// The producer has had its own loads replaced already.
static const Expr *recompute_load(Rewriter *rewriter, const Expr *load) {
  const Recomputer *recomputer = rewriter->state;
  const Stage *producer = load->kind == EXPR_LOAD ? load->tensor->stage : NULL;
  bool repeats_once = producer && producer->kind == STAGE_MAP &&
                      is_inner(recomputer->kernel, producer) && reads_own_point(load) &&
                      axes_same(producer->axes, stage_domain(recomputer->reader));
  return repeats_once ? producer->fields[0].value : load;
}

static bool stores_to_inout(const Stage *stage) {
  const Param *param = stage->fields[0].tensor->param;
  return stage_is_store(stage) && param && overwrites_old_value(param);
}

// A store to an inout keeps its local, since it may come after other stores to what that reads.
void recompute_across_phases(Kernel *kernel) {
  Ir *ir = stages_context(kernel->stages);
  if (streams_its_rows(kernel))
    return;
  FOR_EACH (stage, kernel->stages) {
    Rewriter rewriter = rewriter_create(ir, recompute_load, &(Recomputer){kernel, stage});
    if (!stores_to_inout(stage))
      rewrite_stage(&rewriter, stage);
  }
  kernel->stages = stages_in_use(kernel->stages);
}

bool streams_its_rows(const Kernel *kernel) {
  Phases phases = find_phases(kernel->stages, kernel->rows);
  Map phase_of = {.arena = stages_context(kernel->stages)->arena};
  FOR_EACH (phase, phases)
    FOR_EACH (stage, phase.stages) {
      map_put(&phase_of, stage, &phases.items[phase_at]);
      if (stage->reduced.count && stage->reduced.count < phase.axes.count)
        return false;
      Exprs loads = local_loads(stage);
      FOR_EACH (load, loads)
        if (axes_without(load->tensor->stage->axes, kernel->rows).count &&
            map_get(&phase_of, load->tensor->stage) != &phases.items[phase_at])
          return false;
    }
  return true;
}

// Whether a stage can follow the members of a piece, which is then one pass over its rows.
static bool can_join(const Kernel *whole, Kernel *piece, const Map *members, const Stage *stage) {
  (void)whole;
  const Stage *first = piece->stages.items[0];
  Axes domain = stage_domain(stage);
  bool finishes = axes_same(domain, piece->rows) && !stage->reduced.count;
  bool goes_along =
      axes_same(domain, stage_domain(first)) &&
      (!stage->reduced.count || (stage->kind == STAGE_REDUCE && first->kind == STAGE_REDUCE &&
                                 axes_same(stage->reduced, first->reduced)));
  Exprs loads = local_loads(stage);
  FOR_EACH (load, loads) {
    const Stage *producer = load->tensor->stage;
    if (map_get(members, producer) && !(reads_own_point(load) && axes_same(producer->axes, domain)))
      return false;
  }
  return finishes || goes_along;
}

bool makes_one_pass(const Kernel *kernel) {
  int passes = 0;
  Phases phases = find_phases(kernel->stages, kernel->rows);
  FOR_EACH (phase, phases) {
    passes += phase.axes.count > 0;
    FOR_EACH (stage, phase.stages) {
      Exprs loads = local_loads(stage);
      FOR_EACH (load, loads)
        if (phase.axes.count && !axes_meet(load->tensor->stage->axes, phase.axes))
          return false;
    }
  }
  return passes == 1;
}

Kernels cut_into_passes(Schedule *schedule, Kernel *kernel) {
  return cut_into_pieces(schedule, kernel, can_join);
}

static bool can_be_shared(const Kernel *kernel, const Stage *stage) {
  if (stage->kind == STAGE_REDUCE)
    return axes_same(stage->axes, kernel->rows) && stage->fields[0].merge;
  return !stage->reduced.count && stage->kind != STAGE_SORT && !stores_to_inout(stage);
}

bool can_share_rows(const Kernel *kernel) {
  Axes domain = stage_domain(kernel->stages.items[0]);
  FOR_EACH (stage, kernel->stages)
    if (!can_be_shared(kernel, stage) ||
        (is_inner(kernel, stage) && !axes_same(stage_domain(stage), domain)))
      return false;
  if (!is_inner(kernel, kernel->stages.items[0]) || !axes_are_plain(domain))
    return false;
  Rewriter copier = rewriter_create(stages_context(kernel->stages), NULL, NULL);
  Kernel *copy = kernel_rewrite(&copier, kernel);
  recompute_across_phases(copy);
  return streams_its_rows(copy);
}

Kernels share_rows(Schedule *schedule, Kernel *kernel) {
  recompute_across_phases(kernel);
  Kernels pieces = cut_into_passes(schedule, kernel);
  FOR_EACH (piece, pieces)
    piece->rows = stage_domain(piece->stages.items[0]);
  return pieces;
}
