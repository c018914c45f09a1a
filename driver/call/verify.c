// The unit is kept as text after each pass, and on a mismatch those texts are replayed in order.
// The interpreter runs the tensor IR as it stands. Later levels can only be compiled, so they are
// finished with nothing but the required passes, which then stay under suspicion together.
#include "driver/call/verify.h"

#include <string.h>

#include "driver/call/execute.h"
#include "driver/call/results.h"
#include "driver/pipeline.h"
#include "ir/tensor/signature.h"
#include "ir/text/text.h"
#include "kiln/runtime.h"

#define FIRST_CHANGE "the result first changes after the pass %s, in %s"

typedef struct Snapshot {
  const char *step;
  const Source *source;
} Snapshot;

typedef struct Verification {
  Pipeline *pipeline;
  Arena *arena;
  const Call *call;
  const Array *before, *wanted; // the call's results
  int wanted_status;
  LIST(Snapshot) snapshots;
} Verification;

// Every run has the same buffers, so that a guard on alignment always decides alike.
static const Call *fresh_call(const Verification *verification) {
  call_restore_results(verification->call, verification->before);
  return verification->call;
}

// How the latest run differs from the reference, or NULL if it agrees.
static const char *find_mismatch(const Verification *verification, int status) {
  Arena *arena = verification->arena;
  if (status != verification->wanted_status)
    return arena_format(arena, "the status: got '%s', wanted '%s'", kiln_status_message(status),
                        kiln_status_message(verification->wanted_status));
  return status == KILN_OK ? call_compare_results(verification->call, verification->wanted, arena)
                           : NULL;
}

static void take_snapshot(void *state, const Unit *unit, const char *step) {
  Verification *verification = state;
  Text text = {.arena = verification->arena};
  unit_print(unit, &text);
  const char *path = arena_format(text.arena, "(the IR after %s)", step);
  Source source = {path, text_string(&text), .length = text.length};
  PUSH(text.arena, verification->snapshots,
       (Snapshot){step, arena_copy(text.arena, &source, sizeof source)});
}

static int compile_and_call(const Verification *verification, Unit *unit) {
  Pipeline bare = pipeline_create(verification->pipeline->diagnostics);
  bare.manager.passes = verification->pipeline->manager.passes;
  FOR_EACH (pass, bare.manager.passes)
    if (!pass->required)
      names_add(verification->arena, &bare.manager.disabled_passes, pass->name);
  return call_unit(&bare, unit, fresh_call(verification));
}

static int replay(const Verification *verification, Unit *unit) {
  return unit_level(unit) <= LEVEL_VARIANTS
             ? interpret_unit(unit, fresh_call(verification)->arguments)
             : compile_and_call(verification, unit);
}

// "'fuse', 'plan', 'lower' or LLVM": the snapshot's own step, and what must follow it.
static const char *list_suspects(const Verification *verification, int first) {
  Arena *arena = verification->arena;
  Names suspects = {0};
  if (!first)
    PUSH(arena, suspects, "the dump itself");
  FOR_EACH (snapshot, verification->snapshots)
    FOR_EACH (pass, verification->pipeline->manager.passes)
      if (snapshot_at >= first && pass->required && strcmp(pass->name, snapshot.step) == 0)
        names_add(arena, &suspects, arena_format(arena, "'%s'", pass->name));
  PUSH(arena, suspects, "code generation");
  return names_text(arena, suspects, "or");
}

// A pass that runs several times is told apart by its number, which its dump has too.
static const char *describe_pass(const Verification *verification, const Unit *unit) {
  int number = passes_last_step(&verification->pipeline->manager, unit) + 1;
  return arena_format(verification->arena, "'%s' (%02d in --list-passes)", LAST(unit->passes),
                      number);
}

static Unit *read_snapshot(const Verification *verification, int number) {
  return unit_parse(verification->snapshots.items[number].source,
                    verification->pipeline->diagnostics);
}

// The interpreter passes over marks. So of the passes that made them, right before the snapshot
// `end`, this finds the last without which the compiled code is right; or NULL.
static const char *find_wrong_marks(const Verification *verification, int end) {
  const Pipeline *pipeline = verification->pipeline;
  for (int at = end - 1; at > 0; at--) {
    const Unit *marked = read_snapshot(verification, at);
    if (!pipeline->manager.passes.items[passes_last_step(&pipeline->manager, marked)]->only_marks)
      break;
    if (!find_mismatch(verification,
                       compile_and_call(verification, read_snapshot(verification, at - 1))))
      return describe_pass(verification, marked);
  }
  return NULL;
}

static const char *blame_compiling(const Verification *verification, int first,
                                   const char *mismatch) {
  const char *marker = find_wrong_marks(verification, first);
  if (marker)
    return arena_format(verification->arena, FIRST_CHANGE, marker, mismatch);
  return arena_format(verification->arena,
                      "%sthe result is wrong with only the required passes, so the fault is in %s",
                      first ? "the tensor IR is right to the end, but " : "",
                      list_suspects(verification, first));
}

static const char *find_fault(const Verification *verification) {
  Arena *arena = verification->arena;
  UnitLevel earlier = LEVEL_FUNCTION;
  for (int snapshot_at = 0; snapshot_at < verification->snapshots.count; snapshot_at++) {
    Unit *unit = read_snapshot(verification, snapshot_at);
    UnitLevel level = unit_level(unit);
    const char *pass = snapshot_at ? describe_pass(verification, unit) : NULL;
    const char *mismatch = find_mismatch(verification, replay(verification, unit));
    if (mismatch && level > LEVEL_VARIANTS && earlier <= LEVEL_VARIANTS)
      return blame_compiling(verification, snapshot_at, mismatch);
    if (mismatch && !pass)
      return "the dump differs from the reference before any pass runs";
    if (mismatch)
      return arena_format(arena, FIRST_CHANGE, pass, mismatch);
    earlier = level;
  }
  return "the result is right when the passes are replayed, so it may vary from run to run";
}

static const char *signature_text(const Function *function) {
  Text text = {.arena = function->ir->arena};
  FOR_EACH (param, function->params)
    text_format(&text, "%s %s: %s%s; ", param_kind_name(param->kind), param->name,
                param_type_text(param), param->present ? "?" : "");
  return text_string(&text);
}

int verify_call(Pipeline *pipeline, Unit *unit, const Unit *reference, const Call *call) {
  Diagnostics *diagnostics = pipeline->diagnostics;
  if (strcmp(signature_text(unit->function), signature_text(reference->function)) != 0)
    fail(diagnostics, reference->function->position,
         "this cannot be the reference, because its parameters are not those of the op to run");
  Verification verification = {.pipeline = pipeline, .arena = diagnostics->arena, .call = call};
  verification.before = call_save_results(call, verification.arena);
  verification.wanted_status = interpret_unit(reference, call->arguments);
  verification.wanted = call_save_results(call, verification.arena);

  Pipeline watched = *pipeline;
  watched.manager.verify_each = true;
  watched.manager.watcher = (Watcher){take_snapshot, &verification};
  int status = call_unit(&watched, unit, fresh_call(&verification));
  pipeline->manager.timings = watched.manager.timings;
  const char *mismatch = find_mismatch(&verification, status);
  // No pass is to blame for a CPU that lacks the target.
  if (!mismatch || status == KILN_UNSUPPORTED_CPU)
    return status;
  const char *fault = find_fault(&verification);
  report(diagnostics, SEVERITY_ERROR, unit->function->position,
         "the compiled code disagrees with the interpreter in %s", mismatch);
  report(diagnostics, SEVERITY_NOTE, NOWHERE, "%s", fault);
  give_up(diagnostics);
}
