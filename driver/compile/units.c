// Every symbol of a library is claimed here, so that no two collide.
#include "driver/compile/units.h"

#include <assert.h>
#include <string.h>

#include "codegen/c_names.h"
#include "codegen/interface/dlpack.h"
#include "driver/pipeline.h"
#include "passes/ties.h"

const char *pipeline_symbol(const char *library, const Function *function, bool is_gpu) {
  return arena_format(function->ir->arena, "%s_%s%s", library, function_name(function),
                      is_gpu ? GPU_SUFFIX : "");
}

const char *pipeline_library_name(const Pipeline *pipeline, Functions functions, const char *path) {
  Arena *arena = pipeline->diagnostics->arena;
  const Unit *unit = functions.count ? loader_dump_of(&pipeline->loader, functions.items[0]) : NULL;
  if (unit) {
    const char *ending = pipeline_symbol("", unit->function, unit_is_gpu(unit));
    size_t length = strlen(unit->symbol) - strlen(ending);
    if (strlen(unit->symbol) > strlen(ending) && strcmp(unit->symbol + length, ending) == 0)
      return arena_string(arena, unit->symbol, length);
  }
  if (strcmp(path, STANDARD_INPUT) == 0)
    return "stdin";
  size_t length = strlen(path);
  while (length && path[length - 1] == '/')
    length--;
  return c_replace_punctuation(arena, path_stem(arena, arena_string(arena, path, length)));
}

static const char *targets_text(Arena *arena, Targets targets) {
  Text text = {.arena = arena};
  FOR_EACH (target, targets)
    text_format(&text, "%s%s", target_at ? "," : "", target.name);
  return text_string(&text);
}

void pipeline_retarget(Pipeline *pipeline, Unit *unit, Targets targets) {
  const char *own = targets_text(pipeline->diagnostics->arena, unit->targets);
  const char *wanted = targets_text(pipeline->diagnostics->arena, targets);
  if (unit->variants.count && strcmp(own, wanted) != 0)
    fail(pipeline->diagnostics, unit->function->position,
         "this dump has its variants for %s, so it cannot be compiled for %s; start from a dump "
         "before 'specialize'",
         own, wanted);
  unit->targets = targets;
}

static Unit *make_unit(Pipeline *pipeline, Function *function, const char *symbol,
                       Targets targets) {
  Unit *unit = loader_dump_of(&pipeline->loader, function);
  if (!unit)
    return unit_create(function, symbol, targets);
  pipeline_retarget(pipeline, unit, targets);
  unit_rename(unit, symbol);
  return unit;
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

static bool claim_symbols(Map *owners, const char *symbol, const Function *function,
                          Names queries) {
  if (names_contain(queries, symbol)) {
    report(function->ir->diagnostics, SEVERITY_ERROR, function->position,
           "the library defines '%s' itself; rename the op", symbol);
    return false;
  }
  return claim_symbol(owners, symbol, function) &&
         claim_symbol(owners, arena_format(owners->arena, "%s" WORKSPACE_SUFFIX, symbol), function);
}

static void claim_dlpack_entries(Map *owners, const char *library, Units units) {
  Ops ops = ops_of(owners->arena, units);
  FOR_EACH (op, ops)
    claim_symbol(owners, dlpack_symbol(owners->arena, library, op->name),
                 op->units.items[0]->function);
}

Units pipeline_make_units(Pipeline *pipeline, Functions functions, const char *library,
                          Targets targets) {
  Arena *arena = pipeline->diagnostics->arena;
  Targets cpus = targets_of_kind(arena, targets, false);
  Targets gpus = targets_of_kind(arena, targets, true);
  Names queries = {0};
  PUSH(arena, queries, arena_format(arena, "%s" MANIFEST_SUFFIX, library));

  if (gpus.count)
    PUSH(arena, queries, arena_format(arena, "%s" GPU_STATUS_SUFFIX, library));
  mark_tied_consts(functions);
  Functions for_gpus = {0};
  FOR_EACH (function, functions)
    PUSH(arena, for_gpus,
         cpus.count && gpus.count ? loader_twin_of(&pipeline->loader, function) : function);
  Map owners = {.arena = arena};
  Units units = {0};
  FOR_EACH (function, functions) {
    const char *symbol = pipeline_symbol(library, function, false);
    if (cpus.count && !claim_symbols(&owners, symbol, function, queries))
      continue;
    if (cpus.count)
      PUSH(arena, units, make_unit(pipeline, function, symbol, cpus));
    symbol = pipeline_symbol(library, function, true);
    if (gpus.count && claim_symbols(&owners, symbol, function, queries))
      PUSH(arena, units, make_unit(pipeline, for_gpus.items[function_at], symbol, gpus));
  }
  claim_dlpack_entries(&owners, library, units);
  tuning_apply(&pipeline->tuning, units, pipeline->loader.vfs, pipeline->diagnostics);
  stop_after_errors(pipeline->diagnostics);
  pipeline->manager.dump.inputs = loader_inputs(&pipeline->loader);
  return units;
}

Unit *pipeline_make_unit(Pipeline *pipeline, Function *function, const char *library,
                         Targets targets) {
  Units units = pipeline_make_units(pipeline, (Functions){&function, 1, 0}, library, targets);
  assert(units.count == 1);
  return units.items[0];
}
