// An integer literal is held as the first of i64, u64 and f64 that has its value.
#include "ir/numpy/literals.h"

#include <math.h>

#include "ir/numpy/weak.h"

Value literal_integer(const Builder *builder, WideInteger number) {
  Scalar held = {number > INT64_MAX ? TYPE_U64 : TYPE_I64, (uint64_t)number};
  if (number < INT64_MIN || number > UINT64_MAX) {
    double nearest = (double)number;
    if (fabs(nearest) >= 0x1p126 || (WideInteger)nearest != number)
      builder_fail(builder, "this integer is too large; write it as a float, as in 1e30");
    held = scalar_from_double(TYPE_F64, nearest);
  }
  return (Value){.type = TYPE_I64, .is_literal = true, .expr = expr_constant(builder->ir, held)};
}

Value literal_float(const Builder *builder, double number) {
  return (Value){
      .type = TYPE_F32, .is_literal = true, .expr = expr_float(builder->ir, TYPE_F64, number)};
}

static WideInteger integer_of(Scalar held) {
  if (type_is_float(held.type))
    return (WideInteger)scalar_to_double(held);
  return type_is_signed(held.type) ? (WideInteger)(int64_t)held.bits : (WideInteger)held.bits;
}

bool literal_as_integer(Value value, WideInteger *number) {
  if (!value.is_literal || !value_is_constant(value) || type_is_float(value.type))
    return false;
  *number = integer_of(value.expr->constant);
  return true;
}

// One side of a choice among literals.
static Value side(Value choice, int operand) {
  choice.expr = choice.expr->operands[operand];
  return choice;
}

const Expr *literal_convert(const Builder *builder, Value literal, DType type) {
  if (!value_is_constant(literal)) {
    const Expr *first = literal_convert(builder, side(literal, 1), type);
    const Expr *second = literal_convert(builder, side(literal, 2), type);
    return expr_select(literal.expr->operands[0], first, second);
  }
  Scalar converted = scalar_cast(literal.expr->constant, type);
  WideInteger number = 0;
  if (type_is_integer(type) && literal_as_integer(literal, &number) &&
      integer_of(converted) != number) {
    Text text = {.arena = builder->ir->arena};
    scalar_print(literal.expr->constant, &text);
    builder_fail(builder, "%s does not fit in %s; cast the other operand to a wider type",
                 text_string(&text), type_name(type));
  }
  return expr_constant(builder->ir, converted);
}

const Expr *literal_as_weak(Value literal) {
  if (value_is_constant(literal))
    return weak_constant(literal.expr);
  const Expr *first = literal_as_weak(side(literal, 1));
  return expr_select(literal.expr->operands[0], first, literal_as_weak(side(literal, 2)));
}

bool literal_is_exact(Value literal, DType type) {
  if (!value_is_constant(literal))
    return literal_is_exact(side(literal, 1), type) && literal_is_exact(side(literal, 2), type);
  double number = scalar_to_double(literal.expr->constant);
  return isnan(number) || scalar_to_double(scalar_from_double(type, number)) == number;
}
