// The proof follows a value through loads, selects and casts to the indices that it can be.
#include "passes/guards/ranges.h"

#include "ir/tensor/conditions.h"

enum { EFFORT = 64 };

typedef struct RangeSearch {
  const Facts *facts;
  const Index *extent;
  int field; // whose state is taken to be within range, by induction; -1 if none
  int effort;
} RangeSearch;

static bool is_within(RangeSearch *search, const Expr *value);

static bool is_tensor_within(RangeSearch *search, const Tensor *tensor) {
  const Stage *stage = tensor->stage;
  if (!stage || stage->kind == STAGE_SCATTER || stage->kind == STAGE_LOOP)
    return false;
  int outer = search->field;
  search->field = 0;
  while (stage->fields[search->field].tensor != tensor)
    search->field++;
  Field field = stage->fields[search->field];
  bool within = is_within(search, field.value) &&
                (!field.initial || (is_within(search, field.initial) &&
                                    (!field.merge || is_within(search, field.merge))));
  search->field = outer;
  return within;
}

const Expr *unwrapped_subscript(const Expr *expr) {
  if (!expr_is_prim(expr, PRIM_SELECT) || !expr_is_prim(expr->operands[0], PRIM_LT))
    return NULL;
  const Expr *test = expr->operands[0];
  const Expr *plain = expr->operands[2];
  bool is_widened = expr_is_prim(plain, PRIM_CAST) && plain->operands[0] == test->operands[0] &&
                    type_holds(plain->type, test->operands[0]->type);
  return (test->operands[0] == plain || is_widened) && expr_is_number(test->operands[1], 0) ? plain
                                                                                            : NULL;
}

static bool cast_keeps_range(const RangeSearch *search, const Expr *cast) {
  int precision = type_info(cast->type)->precision;
  return precision >= 63 || prove_at_most(search->facts, search->extent,
                                          index_constant(cast->ir, INT64_C(1) << precision));
}

static bool is_within(RangeSearch *search, const Expr *value) {
  if (search->effort-- <= 0 || !type_is_integer(value->type))
    return false;
  if (value->kind == EXPR_STATE || value->kind == EXPR_OTHER)
    return value->field == search->field;
  if (value->kind == EXPR_LOAD && !load_guard(value) && is_tensor_within(search, value->tensor))
    return true;
  if (unwrapped_subscript(value))
    return is_within(search, unwrapped_subscript(value));
  if (expr_is_prim(value, PRIM_SELECT))
    return is_within(search, value->operands[1]) && is_within(search, value->operands[2]);
  if (expr_is_prim(value, PRIM_CAST) && cast_keeps_range(search, value) &&
      is_within(search, value->operands[0]))
    return true;
  return prove_within(search->facts, expr_to_subscript(value), search->extent);
}

bool prove_value_within(const Facts *facts, const Expr *value, const Index *extent) {
  return is_within(&(RangeSearch){facts, extent, -1, EFFORT}, value);
}

bool prove_tensor_within(const Facts *facts, const Tensor *tensor, const Index *extent) {
  return is_tensor_within(&(RangeSearch){facts, extent, -1, EFFORT}, tensor);
}
