// Each formula is written in real values, so a part stays a literal, or weakly typed, where a real
// number would. A real operand is not given an imaginary zero to multiply, as in C's Annex G.
#include "ir/numpy/complex.h"

#include <math.h>

#include "ir/numpy/elementwise.h"
#include "ir/numpy/literals.h"
#include "ir/numpy/movement.h"
#include "ir/numpy/promotion.h"

bool value_is_complex(Value value) {
  return type_is_complex(value.type);
}

bool any_is_complex(const Value *values, int count) {
  for (int i = 0; i < count; i++)
    if (value_is_complex(values[i]))
      return true;
  return false;
}

Value value_of_parts(Ir *ir, Value real, Value imaginary) {
  real.type = type_complex(real.type);
  real.imaginary = arena_copy(ir->arena, &imaginary, sizeof imaginary);
  return real;
}

Value value_of_interleaved(Tensor *floats) {
  return (Value){.type = type_complex(floats->type), .tensor = floats};
}

static Value zeros_like(Builder *builder, Value real) {
  Shape shape = value_shape(real);
  Value zero = literal_integer(builder, 0);
  zero = real.is_literal ? zero : value_coerce(builder, zero, real.type);
  return shape.count ? value_broadcast(builder, zero, &shape) : zero;
}

Value value_part(Builder *builder, Value value, ComplexPart part) {
  if (!value_is_complex(value))
    return part == PART_REAL ? value : zeros_like(builder, value);
  if (!value.imaginary) {
    Shape shape = value_shape(value);
    Axes axes = shape_axes(builder->ir, &shape);
    Value element = value_part(builder, value_at(value, axes), part);
    return value_map(builder, part == PART_REAL ? "real" : "imag", axes, element, TRUSTED);
  }
  if (part == PART_IMAGINARY)
    return *value.imaginary;
  value.type = type_part(value.type);
  value.imaginary = NULL;
  return value;
}

Values values_part(Builder *builder, Values values, ComplexPart part) {
  Values parts = {0};
  FOR_EACH (value, values)
    PUSH(builder->ir->arena, parts, value_part(builder, value, part));
  return parts;
}

static Value join_elements(Builder *builder, Value real, Value imaginary) {
  Value parts[] = {real, imaginary};
  DType type = type_part(type_complex(promote(builder, parts, 2)));
  bool are_literals = real.is_literal && imaginary.is_literal;
  for (int i = 0; i < COUNT_OF(parts); i++) {
    const Expr *held = are_literals
                           ? literal_convert(builder, parts[i], TYPE_F64)
                           : operand_convert(builder, parts[i], i ? real : imaginary, type);
    parts[i] = (Value){.type = type, .is_literal = are_literals, .expr = held};
  }
  return value_of_parts(builder->ir, parts[0], parts[1]);
}

Value value_complex(Builder *builder, Value real, Value imaginary) {
  Shape first = value_shape(real);
  Shape second = value_shape(imaginary);
  if (real.tensor && imaginary.tensor && real.type == imaginary.type &&
      real.type == type_part(type_complex(real.type)) && shapes_match(builder, &first, &second))
    return value_of_parts(builder->ir, real, imaginary);
  Shape shape = shape_broadcast(builder, &first, &second);
  if (!shape.count)
    return join_elements(builder, value_element(real), value_element(imaginary));
  Axes axes = shape_axes(builder->ir, &shape);
  real = value_at(value_settle(builder, real), axes);
  Value element = join_elements(builder, real, value_at(value_settle(builder, imaginary), axes));
  return value_map(builder, "complex", axes, element, TRUSTED);
}

Value value_interleave(Builder *builder, Value value) {
  Value parts[2];
  for (ComplexPart part = PART_REAL; part <= PART_IMAGINARY; part++)
    parts[part] = value_part(builder, value, part);
  return value_stack(builder, (Values){parts, 2, 0}, value_rank(value));
}

Value value_conjugate(Builder *builder, Value value) {
  if (!value_is_complex(value))
    return value;
  Value real = value_part(builder, value, PART_REAL);
  return value_complex(
      builder, real, value_unary(builder, OP_NEGATIVE, value_part(builder, value, PART_IMAGINARY)));
}

void refuse_complex(const Builder *builder, Value value, const char *what) {
  if (value_is_complex(value))
    builder_fail(builder, "%s takes real numbers, not %s; use z.real, z.imag or abs(z)", what,
                 type_name(value.type));
}

// The formulas, of `a = x + y i` and `b = u + v i`.
typedef struct ComplexOperands {
  Builder *builder;
  Value a, b;
  Value x, y, u, v;
} ComplexOperands;

#define UNARY(operation, a) value_unary(z->builder, OP_##operation, a)
#define BINARY(operation, a, b) value_binary(z->builder, OP_##operation, a, b)
#define NUMBER(number) literal_float(z->builder, number)
#define COMPLEX(real, imaginary) joined(z, (Value[]){real, imaginary})

static Value joined(const ComplexOperands *z, const Value parts[2]) {
  return join_elements(z->builder, parts[0], parts[1]);
}

// Literals stay literals through it.
static Value choose(const ComplexOperands *z, Value condition, Value then, Value otherwise) {
  if (value_is_constant(condition))
    return condition.expr->constant.bits ? then : otherwise;
  return value_where(z->builder, condition, then, otherwise);
}

static Value positive(const ComplexOperands *z) {
  return z->a;
}

static Value negative(const ComplexOperands *z) {
  Value real = UNARY(NEGATIVE, z->x);
  return COMPLEX(real, UNARY(NEGATIVE, z->y));
}

static Value add(const ComplexOperands *z) {
  Value real = BINARY(ADD, z->x, z->u);
  return COMPLEX(real, !value_is_complex(z->a)   ? z->v
                       : !value_is_complex(z->b) ? z->y
                                                 : BINARY(ADD, z->y, z->v));
}

static Value subtract(const ComplexOperands *z) {
  Value real = BINARY(SUBTRACT, z->x, z->u);
  return COMPLEX(real, value_is_complex(z->b) ? BINARY(SUBTRACT, z->y, z->v) : z->y);
}

static Value multiply(const ComplexOperands *z) {
  Value xu = BINARY(MULTIPLY, z->x, z->u);
  if (!value_is_complex(z->a))
    return COMPLEX(xu, BINARY(MULTIPLY, z->x, z->v));
  Value yu = BINARY(MULTIPLY, z->y, z->u);
  if (!value_is_complex(z->b))
    return COMPLEX(xu, yu);
  Value real = BINARY(SUBTRACT, xu, BINARY(MULTIPLY, z->y, z->v));
  return COMPLEX(real, BINARY(ADD, yu, BINARY(MULTIPLY, z->x, z->v)));
}

// Smith's method divides through by the divisor's larger part, so that no square overflows.
static Value divide(const ComplexOperands *z) {
  if (!value_is_complex(z->b)) {
    Value real = BINARY(DIVIDE, z->x, z->u);
    return COMPLEX(real, BINARY(DIVIDE, z->y, z->u));
  }
  Value width = UNARY(ABS, z->u);
  Value is_wide = BINARY(GREATER_EQUAL, width, UNARY(ABS, z->v));
  Value large = choose(z, is_wide, z->u, z->v);
  Value small = choose(z, is_wide, z->v, z->u);
  Value first = choose(z, is_wide, z->x, z->y);
  Value second = choose(z, is_wide, z->y, z->x);
  Value is_zero = BINARY(EQUAL, large, NUMBER(0));
  Value ratio = choose(z, is_zero, NUMBER(0), BINARY(DIVIDE, small, large));
  Value scale = BINARY(ADD, large, BINARY(MULTIPLY, small, ratio));
  Value real = BINARY(DIVIDE, BINARY(ADD, first, BINARY(MULTIPLY, second, ratio)), scale);
  Value rest = BINARY(DIVIDE, BINARY(SUBTRACT, second, BINARY(MULTIPLY, first, ratio)), scale);
  return COMPLEX(real, choose(z, is_wide, rest, UNARY(NEGATIVE, rest)));
}

static Value square(const ComplexOperands *z) {
  return BINARY(MULTIPLY, z->a, z->a);
}

static Value reciprocal(const ComplexOperands *z) {
  return BINARY(DIVIDE, NUMBER(1), z->a);
}

static Value magnitude(const ComplexOperands *z) {
  return BINARY(HYPOT, z->x, z->y);
}

// A real exponent gives a real power, even one that overflows.
static Value exponential(const ComplexOperands *z) {
  Value length = UNARY(EXP, z->x);
  Value real = BINARY(MULTIPLY, length, UNARY(COS, z->y));
  Value imaginary = BINARY(MULTIPLY, length, UNARY(SIN, z->y));
  if (builder_is_for_gradient(z->builder))
    return COMPLEX(real, imaginary);
  return COMPLEX(real, choose(z, BINARY(EQUAL, z->y, NUMBER(0)), z->y, imaginary));
}

static Value logarithm(const ComplexOperands *z) {
  Value real = UNARY(LOG, magnitude(z));
  return COMPLEX(real, BINARY(ARCTAN2, z->y, z->x));
}

// Kahan's method finds the larger part first, which takes no difference.
static Value root(const ComplexOperands *z) {
  Value half_width = BINARY(MULTIPLY, UNARY(ABS, z->x), NUMBER(0.5));
  Value large = UNARY(SQRT, BINARY(ADD, half_width, BINARY(MULTIPLY, magnitude(z), NUMBER(0.5))));
  Value small = BINARY(DIVIDE, z->y, BINARY(ADD, large, large));
  small = choose(z, BINARY(EQUAL, large, NUMBER(0)), z->y, small);
  small = choose(z, UNARY(ISINF, z->y), z->y, small);
  Value is_left = BINARY(LESS, z->x, NUMBER(0));
  Value real = choose(z, is_left, UNARY(ABS, small), large);
  return COMPLEX(real, choose(z, is_left, BINARY(COPYSIGN, large, z->y), small));
}

static Value whole_power(const ComplexOperands *z, int exponent) {
  if (exponent <= 1)
    return exponent ? z->a : value_coerce(z->builder, NUMBER(1), z->a.type);
  Value squared = UNARY(SQUARE, whole_power(z, exponent / 2));
  return exponent % 2 ? BINARY(MULTIPLY, squared, z->a) : squared;
}

static Value power(const ComplexOperands *z) {
  enum { LARGEST_MULTIPLIED = 100 }; // as in NumPy
  double exponent = z->b.is_literal && value_is_constant(z->b) && !value_is_complex(z->b)
                        ? scalar_to_double(z->b.expr->constant)
                        : NAN;
  if (fabs(exponent) < LARGEST_MULTIPLIED && exponent == floor(exponent)) {
    Value product = whole_power(z, (int)fabs(exponent));
    return exponent < 0 ? UNARY(RECIPROCAL, product) : product;
  }
  Value base = COMPLEX(z->x, z->y);
  if (!base.is_literal)
    base = value_coerce(z->builder, base, promote(z->builder, (Value[]){base, z->b}, 2));
  Value general = UNARY(EXP, BINARY(MULTIPLY, z->b, UNARY(LOG, base)));
  Value is_zero = BINARY(EQUAL, z->a, NUMBER(0));
  Value vanishes = BINARY(LOGICAL_AND, is_zero, BINARY(GREATER, z->u, NUMBER(0)));
  general = choose(z, vanishes, COMPLEX(NUMBER(0), NUMBER(0)), general);
  return choose(z, BINARY(EQUAL, z->b, NUMBER(0)), COMPLEX(NUMBER(1), NUMBER(0)), general);
}

static Value sine(const ComplexOperands *z) {
  Value sin_x = UNARY(SIN, z->x);
  Value cos_x = UNARY(COS, z->x);
  Value real = BINARY(MULTIPLY, sin_x, UNARY(COSH, z->y));
  return COMPLEX(real, BINARY(MULTIPLY, cos_x, UNARY(SINH, z->y)));
}

static Value cosine(const ComplexOperands *z) {
  Value minus_sin_x = UNARY(NEGATIVE, UNARY(SIN, z->x));
  Value cos_x = UNARY(COS, z->x);
  Value real = BINARY(MULTIPLY, cos_x, UNARY(COSH, z->y));
  return COMPLEX(real, BINARY(MULTIPLY, minus_sin_x, UNARY(SINH, z->y)));
}

// A test of both parts, and how its two answers are joined.
static Value test_parts(const ComplexOperands *z, Operation test, Operation join) {
  Value first = value_binary(z->builder, test, z->x, z->u);
  return value_binary(z->builder, join, first, value_binary(z->builder, test, z->y, z->v));
}

Value complex_apply(Builder *builder, Operation operation, Value a, Value b) {
  static Value (*const formulas[OP_COUNT])(const ComplexOperands *) = {
      [OP_POSITIVE] = positive, [OP_NEGATIVE] = negative,
      [OP_ADD] = add,           [OP_SUBTRACT] = subtract,
      [OP_MULTIPLY] = multiply, [OP_DIVIDE] = divide,
      [OP_SQUARE] = square,     [OP_RECIPROCAL] = reciprocal,
      [OP_ABS] = magnitude,     [OP_EXP] = exponential,
      [OP_LOG] = logarithm,     [OP_SQRT] = root,
      [OP_POWER] = power,       [OP_SIN] = sine,
      [OP_COS] = cosine};
  ComplexOperands z = {builder, a, b, .x = value_part(builder, a, PART_REAL)};
  z.y = value_part(builder, a, PART_IMAGINARY);
  z.u = value_part(builder, b, PART_REAL);
  z.v = value_part(builder, b, PART_IMAGINARY);
  if (operation == OP_EQUAL || operation == OP_ISFINITE)
    return test_parts(&z, operation, OP_LOGICAL_AND);
  if (operation == OP_NOT_EQUAL || operation == OP_ISNAN || operation == OP_ISINF)
    return test_parts(&z, operation, OP_LOGICAL_OR);
  if (!formulas[operation])
    refuse_complex(builder, value_is_complex(a) ? a : b, operation_info(operation)->name);
  return formulas[operation](&z);
}
