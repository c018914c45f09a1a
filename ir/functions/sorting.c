// Elements become integer keys, and a sort stage gives the positions of the least. The rest is
// gathers, so gradients need no rule of their own.
#include "ir/functions/sorting.h"

#include <math.h>

#include "ir/functions/elementwise.h"
#include "ir/functions/lengths.h"
#include "ir/functions/literals.h"
#include "ir/functions/movement.h"
#include "ir/functions/promotion.h"
#include "ir/functions/reductions.h"
#include "ir/tensor/conditions.h"
#include "ir/tensor/print.h"
#include "ir/tensor/search.h"

static const Expr *highest_of(Ir *ir, DType type) {
  return expr_constant(ir, scalar_highest(type));
}

// A float's magnitude rises with its bits. NaN is told by those too, which `--math fast` leaves be.
static const Expr *float_key(const Expr *element, DType type, bool is_negated) {
  Ir *ir = element->ir;
  element = expr_as_type(type_for_arithmetic(element->type), element);
  const Expr *bits = expr_bitcast(type, element);
  const Expr *size = expr_binary(PRIM_AND, bits, highest_of(ir, type));
  const Expr *negated = expr_unary(PRIM_NEG, size);
  const Expr *key = expr_select(expr_binary(PRIM_LT, bits, expr_int(ir, type, 0)),
                                is_negated ? size : negated, is_negated ? negated : size);
  const Expr *infinity = expr_int(ir, type, (int64_t)scalar_highest(element->type).bits);
  return expr_select(expr_binary(PRIM_LT, infinity, size), highest_of(ir, type), key);
}

const Expr *sort_key(const Expr *element, Direction direction) {
  DType type = type_bytes(element->type) == 8 ? TYPE_I64 : TYPE_I32;
  const Expr *key = NULL;
  if (type_is_float(element->type) && direction == DIRECTION_FALLING)
    return float_key(element, type, true);
  if (type_is_float(element->type))
    key = float_key(element, type, false);
  else if (type_holds(type, element->type))
    key = expr_as_type(type, element);
  else
    key = expr_binary(PRIM_XOR, expr_bitcast(type, element),
                      expr_constant(element->ir, scalar_lowest(type)));
  return direction == DIRECTION_RISING ? key : expr_unary(PRIM_NOT, key);
}

static const Index *room_for(const Builder *builder, const Index *size) {
  return index_has_length(size) ? size_largest(builder, size) : size;
}

Value value_search_sorted(Builder *builder, Value sorted, Value values, bool counts_equal) {
  if (value_rank(sorted) != 1)
    builder_fail(builder, "searchsorted looks in a tensor of one axis, not in %s",
                 value_text(builder->ir, sorted));
  DType type = type_for_arithmetic(promote(builder, (Value[]){sorted, values}, 2));
  values = value_as_tensor(builder, value_coerce(builder, values, type));
  const Index *extent = sorted.tensor->shape[0];
  Axes axes = tensor_axes(values.tensor);
  Stages *stages = &builder->function->stages;
  Search search = search_begin(stages, axes, room_for(builder, extent));
  const Index *last = index_plus(expr_as_opaque(search.probe), -1);
  const Expr *exists = expr_binary(PRIM_LE, search.probe, expr_index(extent));
  const Expr *is_passed = expr_binary(
      counts_equal ? PRIM_LE : PRIM_LT,
      sort_key(value_convert(builder, value_load(sorted, &last, exists), type), DIRECTION_RISING),
      sort_key(value_at(values, axes).expr, DIRECTION_RISING));
  return value_of_tensor(search_end(stages, search, expr_both(exists, is_passed)));
}
