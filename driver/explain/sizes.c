// Sizes only put numbers to the expressions; the code that is explained stays the same.
#include "driver/explain/sizes.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "driver/names.h"
#include "ir/tensor/print.h"
#include "ir/tensor/rewrite.h"

static bool has_generics(const Function *function, Bindings bindings) {
  FOR_EACH (binding, bindings)
    if (!binding_suits_generics(binding, function))
      return false;
  return true;
}

Functions sizes_select(Functions functions, Bindings bindings, Diagnostics *diagnostics) {
  Arena *arena = diagnostics->arena;
  Names known = {0};
  Names instances = {0};
  Functions selected = {0};
  FOR_EACH (function, functions) {
    FOR_EACH (param, function->params)
      if (param->symbol)
        names_add(arena, &known, param->name);
    FOR_EACH (generic, function->generics) {
      names_add(arena, &known, generic.name);
      names_add(arena, &instances, arena_format(arena, "%s=%s", generic.name, generic.value));
    }
    if (has_generics(function, bindings))
      PUSH(arena, selected, function);
  }
  FOR_EACH (binding, bindings)
    if (!names_contain(known, binding.name))
      fail(diagnostics, NOWHERE, "'%s' is not a dimension, an integer attr or a generic%s",
           binding.name, known.count ? names_advice(arena, known, binding.name) : "");
  if (!selected.count)
    fail(diagnostics, NOWHERE, "no function has these generics; expected %s",
         names_text(arena, instances, "or"));
  return selected;
}

GivenSizes sizes_create(const Function *function, Bindings bindings) {
  Ir *ir = function->ir;
  GivenSizes sizes = {.arena = ir->arena};
  FOR_EACH (param, function->params)
    FOR_EACH (binding, bindings)
      if (param->symbol && strcmp(param->name, binding.name) == 0)
        map_put(
            &sizes, param->symbol,
            index_constant(ir, (int64_t)bind_number(param, binding.value, ir->diagnostics).bits));
  return sizes;
}

GivenSizes sizes_of_arguments(const Function *function, const Argument *arguments) {
  Ir *ir = function->ir;
  GivenSizes sizes = {.arena = ir->arena};
  FOR_EACH (param, function->params) {
    if (param->symbol)
      map_put(&sizes, param->symbol, index_constant(ir, (int64_t)arguments[param_at].scalar.bits));
    if (param->present)
      map_put(&sizes, param->present, index_constant(ir, arguments[param_at].data != NULL));
  }
  return sizes;
}

// The context's facts are set aside, since these sizes may break them.
Verdict sizes_decide(GivenSizes sizes, const Expr *condition) {
  if (!sizes.count || !condition)
    return sizes.count ? ALWAYS : UNKNOWN;
  Ir *ir = condition->ir;
  const Facts *facts = ir->facts;
  ir->facts = NULL;
  Rewriter rewriter = rewriter_create(ir, NULL, NULL);
  rewriter.vars = sizes;
  Verdict verdict = decide(NULL, rewrite_expr(&rewriter, condition));
  ir->facts = facts;
  return verdict;
}

typedef struct Evaluation {
  GivenSizes sizes;
  bool is_open;
} Evaluation;

static int64_t value_of_leaf(void *state, const Atom *leaf) {
  Evaluation *evaluation = state;
  const Index *size = leaf->var ? map_get(&evaluation->sizes, leaf->var) : NULL;
  int64_t value = 1;
  evaluation->is_open |= !size || !index_as_constant(size, &value);
  return value;
}

bool sizes_evaluate(GivenSizes sizes, const Index *amount, int64_t *value) {
  Evaluation evaluation = {sizes, false};
  bool overflowed = false;
  *value = index_evaluate(amount, value_of_leaf, &evaluation, &overflowed);
  return !evaluation.is_open && !overflowed;
}

const char *number_text(Arena *arena, int64_t number) {
  if (number < 1000)
    return arena_format(arena, "%" PRId64, number);
  return arena_format(arena, "%s,%03" PRId64, number_text(arena, number / 1000), number % 1000);
}

const char *estimate_text(Arena *arena, double number) {
  number = fmin(number, 1e18);
  double unit = number < 100 ? 1 : pow(10, floor(log10(number)) - 1);
  return number_text(arena, (int64_t)(round(number / unit) * unit));
}

const char *sizes_amount_text(GivenSizes sizes, const Index *amount) {
  Arena *arena = amount->ir->arena;
  int64_t value = 0;
  if (index_as_constant(amount, &value))
    return number_text(arena, value);
  if (!sizes_evaluate(sizes, amount, &value))
    return index_text(amount);
  return arena_format(arena, "%s = %s", index_text(amount), number_text(arena, value));
}
