// The inputs and the inouts' old values come first, then the seeds, the results and the numbers.
#include "passes/tensor/grad/signature.h"

#include "ir/tensor/rewrite.h"
#include "ir/tensor/signature.h"

// The arguments by name. Each is its place among the parameters, where a list's items follow it.
static Map name_arguments(const Function *function) {
  Map arguments = {.arena = function->ir->arena};
  FOR_EACH (param, function->params)
    if (param_is_argument(param))
      map_put_named(&arguments, param_argument_name(param),
                    (const void *)&function->params.items[param_at]);
  return arguments;
}

static Param *const *find_wanted(const Function *function, const Map *arguments,
                                 WantedInput wanted) {
  Diagnostics *diagnostics = function->ir->diagnostics;
  Param *const *items = (Param *const *)map_get_named(arguments, wanted.name);
  if (!items) {
    Suggestion suggestion = {.word = wanted.name};
    FOR_EACH (param, function->params)
      if (param_is_tensor(param) && param->kind != PARAM_OUTPUT)
        suggestion_offer(&suggestion, param_argument_name(param));
    fail(diagnostics, wanted.position, "'%s' has no input '%s'%s", function->op, wanted.name,
         suggestion_text(&suggestion, diagnostics->arena));
  }
  const Param *param = *items;
  if (!param_is_tensor(param) || param->kind == PARAM_OUTPUT)
    fail(diagnostics, wanted.position,
         "'grad' lists inputs and inouts, and '%s' is among the %ss; %s", wanted.name,
         param_kind_name(param->kind),
         param->kind == PARAM_ATTR ? "make it an input, such as f32[]" : "remove it");
  if (!type_is_float(param->type))
    fail(diagnostics, wanted.position, "'%s' is %s, and only floats have gradients; remove it",
         wanted.name, type_name(param->type));
  return items;
}

// An adjoint is dense, whatever its argument is.
static void add_pairings(const Map *arguments, Param *const *items, ParamKind kind,
                         Pairings *pairings) {
  Ir *ir = items[0]->tensor->ir;
  const char *name = arena_format(ir->arena, "d_%s", param_argument_name(items[0]));
  Param *const *rival = (Param *const *)map_get_named(arguments, name);
  if (rival)
    fail(ir->diagnostics, (*rival)->position, "'%s' is the name of the gradient of '%s'; rename it",
         name, param_argument_name(items[0]));
  for (int i = 0; i < (items[0]->list ? items[0]->item_count : 1); i++) {
    const Param *primal = items[i];
    Param *adjoint = param_create(
        ir, kind, primal->list ? list_item_name(ir->arena, name, i) : name, primal->type);
    adjoint->list = primal->list ? name : NULL;
    adjoint->item = i;
    adjoint->item_count = primal->item_count;
    param_set_public_shape(adjoint, param_public_type(primal), primal->tensor->shape,
                           param_public_rank(primal));
    param_make_optional(adjoint);
    PUSH(ir->arena, *pairings, (Pairing){primal, adjoint});
  }
}

static GradientSignature pair_arguments(const Function *function) {
  Ir *ir = function->ir;
  Map arguments = name_arguments(function);
  Map listed = {.arena = ir->arena};
  GradientSignature signature = {0};
  FOR_EACH (wanted, function->gradients) {
    Param *const *items = find_wanted(function, &arguments, wanted);
    if (!map_add(&listed, *items))
      fail(ir->diagnostics, wanted.position, "'%s' is listed twice; remove one", wanted.name);
    ir->position = wanted.position;
    add_pairings(&arguments, items, PARAM_OUTPUT, &signature.results);
  }
  FOR_EACH (param, function->params)
    if (param->kind == PARAM_OUTPUT && type_is_float(param->type) && param_is_argument(param)) {
      ir->position = param->position;
      add_pairings(&arguments, &function->params.items[param_at], PARAM_INPUT, &signature.seeds);
    }
  if (!signature.seeds.count)
    fail(ir->diagnostics, function->gradients.items[0].position,
         "'%s' has no float output to differentiate; add one, or remove 'grad'", function->op);
  return signature;
}

// An output without a seed counts as aligned, and a guard on it is dropped. No fact is in force
// meanwhile, or each check would be simplified by what follows from it.
static void readdress_conditions(Function *function, Pairings seeds) {
  Ir *ir = function->ir;
  Rewriter seeded = rewriter_create(ir, NULL, NULL);
  Rewriter all = seeded;
  FOR_EACH (param, function->params)
    if (param->kind == PARAM_OUTPUT)
      map_put(&all.vars, param->address, index_constant(ir, 0));
  FOR_EACH (seed, seeds) {
    map_put(&seeded.vars, seed.primal->address, seed.adjoint->address->index);
    map_put(&all.vars, seed.primal->address, seed.adjoint->address->index);
  }
  const Facts *old = ir->facts;
  ir->facts = NULL;
  const Facts *facts = rewrite_facts(&all, old);
  FOR_EACH (check, function->checks)
    function->checks.items[check_at].condition = rewrite_expr(&all, check.condition);
  int kept = 0;
  FOR_EACH (guard, function->guards) {
    guard.condition = rewrite_expr(&seeded, guard.condition);
    if (guard.condition == rewrite_expr(&all, guard.condition))
      function->guards.items[kept++] = guard;
  }
  function->guards.count = kept;
  ir->facts = facts;
}

static void arrange_params(Function *function, GradientSignature signature) {
  Arena *arena = function->ir->arena;
  Params old = function->params;
  function->params = (Params){0};
  FOR_EACH (param, old)
    if (param_is_tensor(param) && param->kind != PARAM_OUTPUT) {
      param->kind = PARAM_INPUT;
      param->in_place = NULL;
      PUSH(arena, function->params, param);
    }
  FOR_EACH (seed, signature.seeds)
    PUSH(arena, function->params, seed.adjoint);
  FOR_EACH (result, signature.results)
    PUSH(arena, function->params, result.adjoint);
  FOR_EACH (param, old)
    if (!param_is_tensor(param))
      PUSH(arena, function->params, param);
}

GradientSignature change_signature(Function *function) {
  Arena *arena = function->ir->arena;
  GradientSignature signature = pair_arguments(function);
  readdress_conditions(function, signature.seeds);
  arrange_params(function, signature);
  function->doc = arena_format(arena,
                               "The gradients of %s. A NULL input d_NAME is zero, and a NULL "
                               "output is skipped.",
                               function->op);
  function->op = arena_format(arena, "%s_grad", function->op);
  function->gradients.count = 0;
  return signature;
}
