// Each candidate starts from a fresh reading of the source, and has an arena of its own, so a long
// search does not grow. The cache is of no use here, since it keeps no schedules.
#include "driver/bench/candidate.h"

#include "driver/bench/stopwatch.h"
#include "driver/call/execute.h"
#include "driver/compile/load.h"
#include "driver/compile/units.h"
#include "driver/jit/ahead.h"
#include "driver/pipeline.h"

void candidate_release(Candidate *candidate) {
  if (candidate->code)
    jit_destroy(candidate->code);
  if (candidate->diagnostics.arena)
    arena_destroy(candidate->diagnostics.arena);
  *candidate = (Candidate){0};
}

static void release(void *candidate) {
  candidate_release(candidate);
}

// Warnings are dropped, since every candidate would repeat them.
static void attempt(Candidate *candidate, void (*action)(void *state), void *state) {
  Diagnostics *diagnostics = candidate->subject->pipeline->diagnostics;
  if (diagnostics_try(&candidate->diagnostics, action, state))
    return;
  FOR_EACH (said, candidate->diagnostics.list)
    if (said.severity != SEVERITY_WARNING)
      report(diagnostics, said.severity, said.position, "%s", said.message);
  give_up(diagnostics);
}

static void keep_one_variant(void *state, const Unit *seen, const char *step) {
  (void)step;
  Candidate *candidate = state;
  const Call *call = &candidate->subject->call;
  if (!seen->variants.count || candidate->variant)
    return;
  Variant *variant = variant_to_run(seen, call->arguments);
  if (!variant)
    fail(&candidate->diagnostics, NOWHERE,
         "this %s cannot run code for %s, so it cannot time it; %s --target",
         unit_is_gpu(seen) ? "GPU" : "CPU", seen->targets.items[0].name,
         unit_is_gpu(seen) ? "name its level in" : "leave out");
  candidate->variant = variant;
  if (seen->module)
    return;
  candidate->unit->variants.items[0] = variant;
  candidate->unit->variants.count = 1;
}

typedef struct Planning {
  Candidate *candidate;
  const Settings *settings;
  bool wants_rivals;
} Planning;

static void lower_candidate(void *state) {
  const Planning *planning = state;
  Candidate *candidate = planning->candidate;
  const Subject *subject = candidate->subject;
  Pipeline pipeline = pipeline_branch(subject->pipeline, &candidate->diagnostics);
  Function *function = loader_read_again(&pipeline.loader, &subject->pipeline->loader,
                                         subject->unit->function, subject->name);
  candidate->unit = pipeline_make_unit(&pipeline, function, BENCH_LIBRARY, subject->unit->targets);
  specialize_ahead(&pipeline, (Units){&candidate->unit, 1, 0}, subject->shapes);
  Ir *ir = function->ir;
  ir->chooser = ir->chooser ? ir->chooser : NEW(ir->arena, Chooser);
  if (planning->settings) {
    ir->chooser->given = (Settings){0};
    FOR_EACH (setting, *planning->settings)
      PUSH(ir->arena, ir->chooser->given, setting);
  }
  ir->chooser->wants_rivals = planning->wants_rivals;
  candidate->chooser = ir->chooser;
  pipeline.manager.watcher = (Watcher){keep_one_variant, candidate};
  passes_lower_unit(&pipeline.manager, candidate->unit);
}

static Candidate *plan_candidate(const Subject *subject, const Settings *settings,
                                 bool wants_rivals) {
  Candidate *candidate = NEW(subject->arena, Candidate);
  *candidate = (Candidate){subject, .diagnostics = {.arena = arena_create()}};
  arena_defer(subject->arena, release, candidate);
  attempt(candidate, lower_candidate, &(Planning){candidate, settings, wants_rivals});
  return candidate;
}

Candidate *candidate_plan(const Subject *subject, const Settings *settings) {
  return plan_candidate(subject, settings, false);
}

Candidate *candidate_plan_with_rivals(const Subject *subject, const Settings *settings) {
  return plan_candidate(subject, settings, true);
}

static void load(void *state) {
  Candidate *candidate = state;
  Diagnostics *diagnostics = &candidate->diagnostics;
  Units alone = {&candidate->unit, 1, 0};
  candidate->code = load_lowered(alone, candidate->subject->consts, stopwatch_probe, diagnostics);
  if (candidate->code)
    candidate->entries = jit_entries(candidate->code, candidate->unit);
}

void candidate_load(Candidate *candidate) {
  attempt(candidate, load, candidate);
}
