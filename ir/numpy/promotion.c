// Two integers or two floats promote as in NumPy, and an integer with a float gives that float.
#include "ir/numpy/promotion.h"

#include "ir/numpy/complex.h"
#include "ir/numpy/literals.h"
#include "ir/numpy/weak.h"

DType type_for_arithmetic(DType type) {
  return type_is_short_float(type) ? TYPE_F32 : type;
}

static DType promote_pair(const Builder *builder, DType a, DType b) {
  if (type_is_float(a) != type_is_float(b))
    return type_is_float(a) ? a : b;
  if (type_holds(a, b) || type_holds(b, a))
    return type_holds(a, b) ? a : b;
  if (type_is_float(a))
    return TYPE_F32;
  int unsigned_bytes = type_bytes(type_is_signed(a) ? b : a);
  if (unsigned_bytes == 8)
    builder_fail(builder, "no type holds both %s and %s; cast one of them, as in i64(x) or u64(x)",
                 type_name(a), type_name(b));
  return type_integer(CLASS_SIGNED, 2 * unsigned_bytes);
}

DType promote(const Builder *builder, const Value *values, int count) {
  DType type = TYPE_BOOL;
  for (int i = 0; i < count; i++)
    if (!values[i].is_literal)
      type = promote_pair(builder, type, type_part(values[i].type));
  for (int i = 0; i < count; i++)
    if (values[i].is_literal &&
        (type == TYPE_BOOL || (type_is_float(values[i].type) && !type_is_float(type))))
      type = values[i].type;
  return any_is_complex(values, count) ? type_complex(type) : type;
}

DType type_for_holding(DType type, const Value *values, int count) {
  for (int i = 0; type_is_short_float(type) && i < count; i++)
    if (values[i].is_literal ? !literal_is_exact(values[i], type)
                             : value_stored_type(values[i]) != type)
      return TYPE_F32;
  return type;
}

const Expr *value_convert(const Builder *builder, Value element, DType type) {
  if (element.imaginary && type == TYPE_BOOL) {
    Value real = {
        .type = element.imaginary->type, .is_literal = element.is_literal, .expr = element.expr};
    const Expr *has_real = value_convert(builder, real, type);
    return expr_binary(PRIM_OR, has_real, value_convert(builder, *element.imaginary, type));
  }
  refuse_complex(builder, element, "this");
  if (element.is_literal)
    return literal_convert(builder, element, type);
  if (value_is_constant(element) && !type_is_float(element.type))
    return expr_constant(builder->ir, scalar_cast(element.expr->constant, type));
  return expr_as_type(type, weak_widen(builder->function, element.expr, type_for_arithmetic(type)));
}

// An exact literal stays a constant, by which a power chooses its formula.
const Expr *operand_convert(const Builder *builder, Value operand, Value other, DType type) {
  if (value_is_complex(operand))
    return value_convert(builder, operand, type);
  bool is_weak = type == TYPE_F32 && weak_admits(builder->function, other.expr);
  if (is_weak && (operand.is_literal ? !literal_is_exact(operand, type)
                                     : value_is_constant(operand) && !type_is_float(operand.type)))
    return literal_as_weak(operand);
  return value_convert(builder, operand, type);
}

Value value_promote(const Builder *builder, Value element, DType type) {
  if (type_is_complex(type)) {
    Value imaginary = element.imaginary ? *element.imaginary : literal_integer(builder, 0);
    element.type = type_part(element.type);
    element.imaginary = NULL;
    Value real = value_promote(builder, element, type_part(type));
    return value_of_parts(builder->ir, real, value_promote(builder, imaginary, real.type));
  }
  return (Value){.type = type, .expr = value_convert(builder, element, type_for_arithmetic(type))};
}

Value value_typed(const Builder *builder, Value value) {
  return value.is_literal ? value_promote(builder, value, value.type) : value;
}

void check_storable(const Builder *builder, Value value, const char *name, DType type) {
  if (type_is_complex(type))
    return;
  if (value_is_complex(value))
    builder_fail(
        builder,
        "'%s' is %s, which cannot hold a %s; declare it complex, or store z.real, z.imag or abs(z)",
        name, type_name(type), type_name(value.type));
  bool takes_type = value.is_literal && type_is_integer(value.type) && type_is_integer(type);
  if (!type_is_float(type) && !takes_type && !type_holds(type, value.type))
    builder_fail(builder,
                 "'%s' is %s, which cannot hold every %s; if the loss is meant, write %s(...)",
                 name, type_name(type), type_name(value.type), type_name(type));
}
