// Each kernel starts from a fresh reading of the source, so it does not depend on those before it.
// Its pins become checks, not guards: the table has chosen already, so no general variant is made.
#include "driver/jit/kernel.h"

#include "driver/compile/load.h"
#include "driver/compile/units.h"
#include "driver/pipeline.h"
#include "ir/tensor/signature.h"
#include "passes/guards/guards.h"

static void note_leaf(void *state, const Atom *leaf) {
  if (leaf->var)
    map_add(state, leaf->var);
}

// Whether it depends on where a tensor is, or on the items of a list.
static bool looks_at_pointers(const Function *function, const Expr *condition) {
  Map used = {.arena = function->ir->arena};
  Exprs nodes = expr_nodes(condition);
  FOR_EACH (node, nodes)
    for (int i = 0; i < node->index_count; i++)
      index_visit(node->indices[i], note_leaf, &used);
  FOR_EACH (param, function->params)
    if ((param->address && map_get(&used, param->address)) ||
        (param->list && param->present && map_get(&used, param->present)))
      return true;
  return false;
}

// A call that is bound to fail should neither cost a kernel nor count as a change.
static int judge_arguments(const Function *function, const uint64_t *words) {
  Arena *arena = function->ir->arena;
  Argument *arguments = NEW_ARRAY(arena, Argument, function->params.count);
  int passed = 0;
  FOR_EACH (param, function->params) {
    passed += param_is_argument(param);
    uint64_t word = words[passed - 1];
    if (param->kind == PARAM_DIMENSION && word > MAX_DIMENSION)
      return KILN_BAD_SIZE;
    arguments[param_at] = (Argument){(void *)(uintptr_t)word, {param->type, word}};
  }
  Function judged = *function;
  judged.checks.count = judged.checks.capacity = 0;
  FOR_EACH (check, function->checks)
    if (!looks_at_pointers(function, check.condition))
      PUSH(arena, judged.checks, check);
  const Check *failed = find_failed_check(&judged, arguments);
  return failed ? failed->status : KILN_OK;
}

// The pins settle many of the op's own guards, which is no cause for a warning.
static void add_pins(Unit *unit, Pins pins) {
  Diagnostics *diagnostics = unit->function->ir->diagnostics;
  pins_require(pins, unit->function);
  int said = diagnostics->list.count;
  prune_guards(unit);
  diagnostics->list.count = said;
}

typedef struct JitAttempt {
  const Recipe *recipe;
  Pins pins;
  const uint64_t *words;
  Diagnostics diagnostics;
  Compiled compiled;
} JitAttempt;

static void compile(void *state) {
  JitAttempt *attempt = state;
  const Recipe *recipe = attempt->recipe;
  const Unit *model = recipe->unit;
  Pipeline pipeline = pipeline_branch(recipe->pipeline, &attempt->diagnostics);
  Function *function =
      loader_read_again(&pipeline.loader, &recipe->pipeline->loader, model->function, recipe->name);
  attempt->compiled.status = judge_arguments(function, attempt->words);
  if (attempt->compiled.status != KILN_OK)
    return;
  Unit *unit = pipeline_make_unit(&pipeline, function, JIT_LIBRARY, model->targets);
  if (unit_level(unit) == LEVEL_FUNCTION)
    add_pins(unit, attempt->pins);
  Jit *code = load_through_cache(&pipeline, unit, recipe->consts);
  attempt->compiled = (Compiled){KILN_OK, attempt->pins.count, code, jit_entries(code, unit)};
}

// Constant sizes can be too large to compute with, where the general kernel just refuses them.
Compiled kernel_compile(const Recipe *recipe, Pins pins, const uint64_t *words,
                        Diagnostics *diagnostics) {
  JitAttempt *attempt = NEW(diagnostics->arena, JitAttempt);
  *attempt = (JitAttempt){recipe, pins, words, .diagnostics = {.arena = diagnostics->arena}};
  bool succeeded = diagnostics_try(&attempt->diagnostics, compile, attempt);
  if (!succeeded && pins.count)
    return kernel_compile(recipe, (Pins){0}, words, diagnostics);
  report_all(diagnostics, &attempt->diagnostics);
  cache_warn(recipe->pipeline->cache, diagnostics);
  if (!succeeded)
    give_up(diagnostics);
  return attempt->compiled;
}

static void unload(void *code) {
  jit_destroy(code);
}

JitKernel *kernel_keep(Arena *arena, const Compiled *compiled) {
  JitKernel *kernel = NEW(arena, JitKernel);
  kernel->entries = compiled->entries;
  arena_defer(arena, unload, compiled->code);
  return kernel;
}
