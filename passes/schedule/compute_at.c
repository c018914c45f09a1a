// Prepares `compute_at` for `fuse`. The stages between a producer and its consumer have to be
// computed in the blocks too, so they get the same directive. All of them then move to just before
// the consumer, which is how `fuse` knows that they share its kernel. `windows.c` cuts that.
#include <string.h>

#include "passes/schedule/windows.h"

enum { BLOCK_COLUMNS = 4096, BLOCK_ROWS = 16 }; // where the schedule names no sizes

typedef struct Placer {
  Function *function;
  Map readers;   // of each stage, as Stages
  Map consumers; // of each stage that is computed in blocks
} Placer;

static Stages readers_of(const Placer *placer, const Stage *stage) {
  const Stages *readers = map_get(&placer->readers, stage);
  return readers ? *readers : (Stages){0};
}

Map find_stage_readers(const Function *function) {
  Map all = {.arena = function->ir->arena};
  FOR_EACH (stage, function->stages) {
    Tensors inputs = stage_inputs(stage);
    FOR_EACH (input, inputs) {
      Stages *readers = input->stage ? MAP_RECORD(&all, input->stage, Stages) : NULL;
      if (readers)
        PUSH(all.arena, *readers, stage);
    }
  }
  return all;
}

// The first stage with that consumer's blocks that depends on the producer, or NULL. An op that is
// called twice has two.
static Stage *find_consumer(const Placer *placer, const Stage *producer, const char *name) {
  Map reached = {.arena = placer->readers.arena};
  map_add(&reached, producer);
  FOR_EACH (stage, placer->function->stages) {
    if (!map_get(&reached, stage))
      continue;
    const Directive *block = stage_directive(stage, DIRECTIVE_BLOCK);
    if (block && stage != producer && strcmp(block->consumer, name) == 0)
      return stage;
    Stages readers = readers_of(placer, stage);
    FOR_EACH (reader, readers)
      map_add(&reached, reader);
  }
  return NULL;
}

static const char *objection_to_kind(const Stage *stage) {
  static const char *const objections[] = {[STAGE_SORT] = "is a sort",
                                           [STAGE_SCATTER] = "stores into part of a tensor",
                                           [STAGE_LOOP] = "is a loop"};
  return objections[stage->kind];
}

// Why a stage cannot be computed in the blocks of the consumer, or NULL.
static const char *objection_to_stage(const Stage *stage, const Stage *consumer,
                                      const Directive *request) {
  const Directive *own = stage_directive(stage, DIRECTIVE_COMPUTE_AT);
  if (objection_to_kind(stage))
    return objection_to_kind(stage);
  for (int i = 0; i < stage->field_count; i++)
    if (stage->fields[i].tensor->param)
      return "is a result, and so is needed whole";
  if (stage_directive(stage, DIRECTIVE_STORE) || stage_directive(stage, DIRECTIVE_LAYOUT))
    return "is to be stored";
  if (stage_directive(stage, DIRECTIVE_PARALLEL))
    return "is to have threads of its own";
  if (stage_directive(stage, DIRECTIVE_BLOCK) ||
      (own && strcmp(own->consumer, request->consumer) != 0))
    return "is to have other blocks";
  return stage->only_if != consumer->only_if ? "is also needed where that is not" : NULL;
}

static _Noreturn void refuse(const Stage *producer, const Directive *request, const Stage *culprit,
                             const char *objection) {
  Ir *ir = stage_context(producer);
  fail(ir->diagnostics, request->position, "'%s' cannot be computed inside '%s', as %s %s",
       stage_name(producer), request->consumer,
       culprit == producer ? "it"
                           : arena_format(ir->arena, "'%s' of line %d", stage_name(culprit),
                                          culprit->position.line),
       objection);
}

// Marks the producer and all that depends on it, up to the consumer.
static void claim_path(Placer *placer, Stage *producer, Directive request) {
  Stage *consumer = find_consumer(placer, producer, request.consumer);
  if (!consumer)
    refuse(producer, &request, producer, "is not read by that in the same body");
  if (objection_to_kind(consumer))
    refuse(producer, &request, consumer, objection_to_kind(consumer));
  Map needed = {.arena = placer->readers.arena};
  map_add(&needed, consumer);
  add_dependencies(placer->function, &needed);
  Stages waiting = {0};
  PUSH(needed.arena, waiting, producer);
  FOR_EACH (stage, waiting) {
    if (stage == consumer || map_get(&placer->consumers, stage) == consumer)
      continue;
    const char *objection = map_get(&needed, stage) && !map_get(&placer->consumers, stage)
                                ? objection_to_stage(stage, consumer, &request)
                                : "needs it too, and is no part of that";
    if (objection)
      refuse(producer, &request, stage, objection);
    map_put(&placer->consumers, stage, consumer);
    if (!stage_directive(stage, DIRECTIVE_COMPUTE_AT))
      stage_add_directive(stage, request);
    Stages readers = readers_of(placer, stage);
    FOR_EACH (reader, readers)
      PUSH(needed.arena, waiting, reader);
  }
}

// The hardware fetches ahead only along rows that are some pages long. With a few of those the halo
// is a small part of the work, and the windows still fit in the second cache. Each point of
// a vector that sums up an image stands for a whole row.
static void choose_blocks(Stage *consumer, Stages producers, Directive block) {
  Axes axes = axes_without(consumer->axes, consumer->reduced);
  bool has_rows = false;
  FOR_EACH (producer, producers)
    has_rows |= axes.count == 1 && producer->axes.count > 1;
  FOR_EACH (axis, axes) {
    int from_end = axes.count - 1 - axis_at + has_rows;
    block.axes = axes_of(axis);
    block.size = from_end == 0 ? BLOCK_COLUMNS : from_end == 1 ? BLOCK_ROWS : 1;
    stage_add_directive(consumer, block);
  }
}

// A consumer whose producers have all gone needs no blocks.
static void settle_blocks(Stage *consumer, Stages producers) {
  Directives all = consumer->directives;
  consumer->directives = (Directives){0};
  FOR_EACH (directive, all)
    if (directive.kind != DIRECTIVE_BLOCK || (producers.count && directive.axes.count))
      stage_add_directive(consumer, directive);
    else if (producers.count)
      choose_blocks(consumer, producers, directive);
}

bool place_producers(Variant *variant) {
  Function *function = variant->body;
  Map empty = {.arena = function->ir->arena};
  Placer placer = {function, empty, empty};
  bool has_blocks = false;
  FOR_EACH (stage, function->stages)
    has_blocks |=
        stage_directive(stage, DIRECTIVE_COMPUTE_AT) || stage_directive(stage, DIRECTIVE_BLOCK);
  if (!has_blocks)
    return false;
  placer.readers = find_stage_readers(function);
  FOR_EACH_REVERSED (stage, function->stages)
    if (stage_directive(stage, DIRECTIVE_COMPUTE_AT))
      claim_path(&placer, stage, *stage_directive(stage, DIRECTIVE_COMPUTE_AT));
  Map producers = empty;
  Stages all = function->stages;
  function->stages = (Stages){0};
  FOR_EACH (stage, all) {
    const Stage *consumer = map_get(&placer.consumers, stage);
    Stages *list = consumer ? MAP_RECORD(&producers, consumer, Stages) : &function->stages;
    const Stages *own = MAP_RECORD(&producers, stage, Stages);
    FOR_EACH (producer, *own)
      PUSH(empty.arena, *list, producer);
    PUSH(empty.arena, *list, stage);
    settle_blocks(stage, *own);
  }
  return true;
}
