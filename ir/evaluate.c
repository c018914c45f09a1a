// What each primitive computes. Compiled code must agree with this file.
#include <assert.h>
#include <math.h>

#include "ir/matrix_units.h"

static long double sigmoid(long double x) {
  return 1 / (1 + expl(-x));
}

static long double evaluate_math(Prim prim, long double a, long double b) {
  static long double (*const unary[PRIM_COUNT])(long double) = {[PRIM_EXP] = expl,
                                                                [PRIM_EXP2] = exp2l,
                                                                [PRIM_EXPM1] = expm1l,
                                                                [PRIM_LOG] = logl,
                                                                [PRIM_LOG2] = log2l,
                                                                [PRIM_LOG10] = log10l,
                                                                [PRIM_LOG1P] = log1pl,
                                                                [PRIM_CBRT] = cbrtl,
                                                                [PRIM_SIN] = sinl,
                                                                [PRIM_COS] = cosl,
                                                                [PRIM_TAN] = tanl,
                                                                [PRIM_ASIN] = asinl,
                                                                [PRIM_ACOS] = acosl,
                                                                [PRIM_ATAN] = atanl,
                                                                [PRIM_SINH] = sinhl,
                                                                [PRIM_COSH] = coshl,
                                                                [PRIM_TANH] = tanhl,
                                                                [PRIM_ASINH] = asinhl,
                                                                [PRIM_ACOSH] = acoshl,
                                                                [PRIM_ATANH] = atanhl,
                                                                [PRIM_ERF] = erfl,
                                                                [PRIM_SIGMOID] = sigmoid,
                                                                [PRIM_EXP_NONPOSITIVE] = expl,
                                                                [PRIM_ROUGH_EXP2] = exp2l};
  static long double (*const binary[PRIM_COUNT])(long double, long double) = {
      [PRIM_POW] = powl, [PRIM_HYPOT] = hypotl, [PRIM_ATAN2] = atan2l};
  return unary[prim] ? unary[prim](a) : binary[prim](a, b);
}

// A double has more than twice f32's precision, so rounding these results again to f32 is harmless.
static double evaluate_arithmetic(Prim prim, double a, double b) {
  switch (prim) {
  case PRIM_ADD:
    return a + b;
  case PRIM_SUB:
    return a - b;
  case PRIM_MUL:
    return a * b;
  case PRIM_DIV:
    return a / b;
  case PRIM_SQRT:
    return sqrt(a);
  case PRIM_FMOD:
    return fmod(a, b);
  case PRIM_FLOOR:
    return floor(a);
  case PRIM_CEIL:
    return ceil(a);
  case PRIM_TRUNC:
    return trunc(a);
  case PRIM_ROUND:
    return rint(a);
  default:
    assert(!"not a float primitive");
    return 0;
  }
}

static Scalar evaluate_float(Prim prim, DType type, const Scalar operands[]) {
  double a = scalar_to_double(operands[0]);
  double b = prim_info(prim)->arity > 1 ? scalar_to_double(operands[1]) : 0;
  uint64_t sign = UINT64_C(1) << (8 * type_bytes(type) - 1);
  switch (prim) {
  case PRIM_NEG:
    return (Scalar){type, operands[0].bits ^ sign};
  case PRIM_ABS:
    return (Scalar){type, operands[0].bits & ~sign};
  case PRIM_MIN:
    return operands[isnan(b) || b < a];
  case PRIM_MAX:
    return operands[isnan(b) || b > a];
  case PRIM_FMA: {
    double c = scalar_to_double(operands[2]);
    return scalar_from_double(type,
                              type == TYPE_F32 ? fmaf((float)a, (float)b, (float)c) : fma(a, b, c));
  }
  default:
    return scalar_from_double(type, prim_info(prim)->is_math ? (double)evaluate_math(prim, a, b)
                                                             : evaluate_arithmetic(prim, a, b));
  }
}

static bool integer_less(DType type, uint64_t a, uint64_t b) {
  return type_is_signed(type) ? (int64_t)a < (int64_t)b : a < b;
}

static uint64_t floor_divide(DType type, uint64_t a, uint64_t b) {
  if (b == 0)
    return 0;
  if (!type_is_signed(type))
    return a / b;
  int64_t dividend = (int64_t)a;
  int64_t divisor = (int64_t)b;
  if (divisor == -1)
    return -a;
  return (uint64_t)(dividend / divisor - (dividend % divisor && (dividend < 0) != (divisor < 0)));
}

static uint64_t evaluate_integer(Prim prim, DType type, uint64_t a, uint64_t b) {
  uint64_t fill = integer_less(type, a, 0) ? UINT64_MAX : 0;
  bool too_wide = b >= 8 * (uint64_t)type_bytes(type);
  switch (prim) {
  case PRIM_NEG:
    return -a;
  case PRIM_ABS:
    return fill ? -a : a;
  case PRIM_ADD:
    return a + b;
  case PRIM_SUB:
    return a - b;
  case PRIM_MUL:
    return a * b;
  case PRIM_FLOORDIV:
    return floor_divide(type, a, b);
  case PRIM_MOD:
    return b ? a - floor_divide(type, a, b) * b : 0;
  case PRIM_MIN:
    return integer_less(type, b, a) ? b : a;
  case PRIM_MAX:
    return integer_less(type, a, b) ? b : a;
  case PRIM_NOT:
    return type == TYPE_BOOL ? !a : ~a;
  case PRIM_AND:
    return a & b;
  case PRIM_OR:
    return a | b;
  case PRIM_XOR:
    return a ^ b;
  case PRIM_SHL:
    return too_wide ? 0 : a << b;
  case PRIM_SHR:
    return too_wide ? fill : ((a ^ fill) >> b) ^ fill;
  case PRIM_CHECK:
  case PRIM_REQUIRE:
  case PRIM_OPAQUE:
  case PRIM_RARELY:
    return a;
  default:
    assert(!"not an integer primitive");
    return 0;
  }
}

static bool compare(Prim prim, Scalar a, Scalar b) {
  bool is_float = type_is_float(a.type);
  bool equal = is_float ? scalar_to_double(a) == scalar_to_double(b) : a.bits == b.bits;
  if (prim == PRIM_EQ || prim == PRIM_NE)
    return equal == (prim == PRIM_EQ);
  if (equal)
    return prim == PRIM_LE;
  return is_float ? scalar_to_double(a) < scalar_to_double(b)
                  : integer_less(a.type, a.bits, b.bits);
}

static Scalar evaluate_dot(const MatrixUnit *unit, const Scalar operands[]) {
  Scalar sum = operands[2];
  DType left = unit->factors.items[0].left;
  DType right = unit->factors.items[0].right;
  int width = 8 * type_bytes(left);
  for (int shift = 32 - width; shift >= 0; shift -= width) {
    Scalar a = scalar_cast(scalar_from_bits(left, operands[0].bits >> shift), sum.type);
    Scalar b = scalar_cast(scalar_from_bits(right, operands[1].bits >> shift), sum.type);
    sum = sum.type == TYPE_F32 ? evaluate_float(PRIM_FMA, sum.type, (Scalar[]){a, b, sum})
                               : scalar_from_bits(sum.type, sum.bits + a.bits * b.bits);
  }
  return sum;
}

static Scalar evaluate_halves(Prim prim, DType type, const Scalar operands[]) {
  uint64_t word = 0;
  for (int half = 0; half < 2; half++) {
    uint64_t bits = operands[0].bits >> (16 * (operands[1].bits & 1) + 8 * (uint64_t)half);
    bits = scalar_from_bits(type_is_signed(type) ? TYPE_I8 : TYPE_U8, bits).bits;
    if (prim == PRIM_DOT4_HALVES)
      bits = operands[2].bits >> 16 * half;
    for (int shift = 16 * half; prim == PRIM_DOT4_HALVES && shift < 16 * half + 16; shift += 8)
      bits += (uint8_t)(operands[0].bits >> shift) *
              scalar_from_bits(TYPE_I8, operands[1].bits >> shift).bits;
    word |= (bits & UINT16_MAX) << 16 * half;
  }
  return scalar_from_bits(type, word);
}

Scalar prim_evaluate(Prim prim, DType result, const Scalar operands[]) {
  if (prim == PRIM_CAST)
    return scalar_cast(operands[0], result);
  if (prim == PRIM_BITCAST)
    return scalar_from_bits(result, operands[0].bits);
  if (prim == PRIM_SELECT)
    return operands[operands[0].bits ? 1 : 2];
  if (prim == PRIM_DOT4_HALVES || prim == PRIM_WIDEN2)
    return evaluate_halves(prim, result, operands);
  const MatrixUnit *unit = matrix_unit_of_dot(prim, result);
  if (unit)
    return evaluate_dot(unit, operands);
  if (prim_is_comparison(prim))
    return (Scalar){TYPE_BOOL, compare(prim, operands[0], operands[1])};
  if (type_is_float(result))
    return evaluate_float(prim, result, operands);
  uint64_t second = prim_info(prim)->arity > 1 ? operands[1].bits : 0;
  return scalar_from_bits(result, evaluate_integer(prim, result, operands[0].bits, second));
}
