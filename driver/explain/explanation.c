// Watches the pipeline at work, and collects what it leaves.
#include "driver/explain/explanation.h"

#include <string.h>

#include "codegen/compile.h"
#include "driver/explain/summary.h"
#include "driver/pipeline.h"
#include "ir/support/diff.h"

typedef struct Recorder {
  Explanation explanation;
  MemoryFile latest;
} Recorder;

static void record_step(void *state, const Unit *unit, const char *step) {
  Recorder *recorder = map_get(state, unit);
  Arena *arena = unit->function->ir->arena;
  Text text = {.arena = arena};
  Text diff = {.arena = arena};
  unit_print_function(unit, &text);
  MemoryFile file = {step, text_string(&text), .size = text.length};
  diff_write(recorder->latest, file, &diff);
  recorder->latest = file;
  const char *first_hunk = strstr(text_string(&diff), "@@");
  PUSH(arena, recorder->explanation.steps, (ShownStep){step, first_hunk ? first_hunk : ""});
}

// Of a GPU function, that of its kernels.
static const char *assembly_of(Unit *unit, Diagnostics *diagnostics) {
  Text assembly = {.arena = diagnostics->arena};
  CodeOptions options = {.format = CODE_ASSEMBLY, .debug_info = true};
  Units alone = {.items = &unit, .count = 1};
  if (!unit_is_gpu(unit) && !compile_units(alone, options, diagnostics, &assembly))
    give_up(diagnostics);
  FOR_EACH (target, unit->targets)
    if (target.is_gpu && !compile_gpu_kernels(alone, &target, options, diagnostics, &assembly))
      give_up(diagnostics);
  return text_string(&assembly);
}

Explanations explain_units(Pipeline *pipeline, Units units, Bindings sizes, bool with_code) {
  Arena *arena = pipeline->diagnostics->arena;
  Map recorders = {.arena = arena};
  FOR_EACH (unit, units) {
    Ir *ir = unit->function->ir;
    ir->remarks = NEW(arena, Remarks);
    ir->chooser = ir->chooser ? ir->chooser : NEW(arena, Chooser);
    ir->chooser->wants_rivals = true;
    Recorder *recorder = NEW(arena, Recorder);
    recorder->latest = (MemoryFile){"", "", .size = 0};
    map_put(&recorders, unit, recorder);
  }
  pipeline->manager.watcher = (Watcher){with_code ? record_step : NULL, &recorders};
  passes_lower(&pipeline->manager, units, pipeline->diagnostics);
  pipeline->manager.watcher = (Watcher){0};

  Explanations explanations = {0};
  FOR_EACH (unit, units) {
    Explanation explanation = ((const Recorder *)map_get(&recorders, unit))->explanation;
    explanation.symbol = unit->symbol;
    explanation.summary = summarize(unit, sizes_create(unit->function, sizes));
    explanation.assembly = with_code ? assembly_of(unit, pipeline->diagnostics) : NULL;
    PUSH(arena, explanations, explanation);
  }
  return explanations;
}
