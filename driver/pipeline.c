// Reading, naming and lowering, with the hooks that let people watch.
#include "driver/pipeline.h"

#include "codegen/c_names.h"
#include "frontends/frontends.h"
#include "passes/passes.h"

enum { LARGEST_SOURCE = 64 << 20 };

Pipeline pipeline_create(Diagnostics *diagnostics) {
  return (Pipeline){.diagnostics = diagnostics, .timings = {.arena = diagnostics->arena}};
}

static void stop_after_errors(const Pipeline *pipeline) {
  if (pipeline->diagnostics->error_count)
    give_up(pipeline->diagnostics);
}

typedef struct Reading {
  Diagnostics *diagnostics;
  const char *path;
  Functions *functions;
} Reading;

static void read_source(void *state) {
  const Reading *reading = state;
  Text bytes = file_read(reading->diagnostics, NOWHERE, reading->path, LARGEST_SOURCE);
  read_description(reading->path, text_string(&bytes), bytes.length, reading->diagnostics,
                   reading->functions);
}

Functions pipeline_read(Pipeline *pipeline, Names paths) {
  Functions functions = {0};
  FOR_EACH (path, paths) {
    double start = timings_now();
    Reading reading = {pipeline->diagnostics, path, &functions};
    diagnostics_try(pipeline->diagnostics, read_source, &reading);
    timings_add(&pipeline->timings, "frontend", start);
  }
  stop_after_errors(pipeline);
  return functions;
}

// Says whether the function could have the symbol.
static bool claim_symbol(Map *owners, const char *symbol, const Function *function) {
  Diagnostics *diagnostics = function->ir->diagnostics;
  if (!c_is_identifier(symbol) || c_is_reserved(symbol)) {
    report(diagnostics, SEVERITY_ERROR, function->position,
           "the symbol '%s' is %s; rename the op or the library", symbol,
           c_is_identifier(symbol) ? "reserved in C or C++" : "not a C identifier");
    return false;
  }
  const Function *owner = map_get_named(owners, symbol);
  if (owner) {
    report(diagnostics, SEVERITY_ERROR, function->position,
           "the symbol '%s' of op '%s' is already taken; rename one of the ops", symbol,
           function->op);
    report(diagnostics, SEVERITY_NOTE, owner->position, "op '%s' also defines '%s'", owner->op,
           symbol);
    return false;
  }
  map_put_named(owners, symbol, function);
  return true;
}

Units pipeline_make_units(Pipeline *pipeline, Functions functions, const char *library,
                          Targets targets) {
  Arena *arena = pipeline->diagnostics->arena;
  Map owners = {.arena = arena};
  Units units = {0};
  FOR_EACH (function, functions) {
    const char *symbol = arena_format(arena, "%s_%s", library, function_name(function));
    if (claim_symbol(&owners, symbol, function) &&
        claim_symbol(&owners, arena_format(arena, "%s" WORKSPACE_SUFFIX, symbol), function))
      PUSH(arena, units, unit_create(function, symbol, targets));
  }
  stop_after_errors(pipeline);
  return units;
}

typedef struct Lowering {
  Pipeline *pipeline;
  Unit *unit;
} Lowering;

static void after_step(Pipeline *pipeline, const Unit *unit, const char *step) {
  if (pipeline->watcher.see)
    pipeline->watcher.see(pipeline->watcher.state, unit, step);
  if (!pipeline->verify_each)
    return;
  double start = timings_now();
  if (!unit_verify(unit))
    fail(pipeline->diagnostics, unit->function->position,
         "the IR of %s is broken after '%s'; this is a bug in kiln", unit->symbol, step);
  timings_add(&pipeline->timings, "verify", start);
}

static void lower_unit(void *state) {
  Pipeline *pipeline = ((const Lowering *)state)->pipeline;
  Unit *unit = ((const Lowering *)state)->unit;
  Dump *dump = dump_start(&pipeline->dump, unit);
  after_step(pipeline, unit, "frontend");
  Passes passes = default_pipeline();
  FOR_EACH (pass, passes) {
    if (names_contain(pipeline->disabled_passes, pass->name))
      continue;
    double start = timings_now();
    run_pass(pass, unit);
    timings_add(&pipeline->timings, pass->name, start);
    if (dump)
      dump_pass(dump, pass_at + 1, pass->name);
    after_step(pipeline, unit, pass->name);
  }
  if (dump)
    dump_code(dump, passes.count + 1);
}

void pipeline_lower(Pipeline *pipeline, Units units) {
  dump_check_ops(&pipeline->dump, units, pipeline->diagnostics);
  stop_after_errors(pipeline);
  FOR_EACH (unit, units)
    diagnostics_try(pipeline->diagnostics, lower_unit, &(Lowering){pipeline, unit});
  stop_after_errors(pipeline);
}
