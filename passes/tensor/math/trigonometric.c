// Sine, cosine and tangent. Each writes |x| as a number of quarter turns and a remainder of at most
// pi / 4: by subtracting pi / 2 in parts (Cody and Waite), or for huge arguments by multiplying
// with just those bits of 2 / pi that matter (Payne and Hanek).
#include "passes/tensor/math/functions.h"

// Up to here, a count of quarter turns times a 33-bit part of pi / 2 is exact in f64.
#define MODERATE_ANGLE 0x1p20

typedef struct Angle {
  Real quarters; // unsigned and as wide as the remainder; only its two low bits count
  Real remainder;
} Angle;

// For f32 with FMA. The remainder is rounded twice, which a tangent would magnify too much.
static Angle reduce_fused(const Target *target, Real a) {
  Nearest n = nearest_integer(target, a, 1 / HALF_PI, 0);
  Real r = mad(target, n.integer, -0x1.921fb6p+0, a);
  r = mad(target, n.integer, 0x1.777a5cp-25, r);
  return (Angle){n.bits, mad(target, n.integer, 0x1.ee59dap-50, r)};
}

static Angle reduce_single(const Target *target, Real a) {
  Real wide = expr_cast(TYPE_F64, a);
  Nearest n = nearest_integer(target, wide, 1 / HALF_PI, 0);
  Real r = mad(target, n.integer, -0x1.921fb544p+0, wide);
  r = mad(target, n.integer, -0x1.0b4611a626331p-34, r);
  return (Angle){expr_cast(TYPE_U32, n.bits), expr_cast(TYPE_F32, r)};
}

static Angle reduce_double(const Target *target, Real a) {
  Nearest n = nearest_integer(target, a, 1 / HALF_PI, 0);
  Real first = mad(target, n.integer, -0x1.921fb544p+0, a);
  DoubleWord second = exact_sum(first, mul(n.integer, -0x1.0b4611a6p-34));
  DoubleWord third = exact_sum(second.high, mul(n.integer, -0x1.3198a2ep-69));
  Real low = mad(target, n.integer, -0x1.b839a252049c1p-104, add(second.low, third.low));
  return (Angle){n.bits, add(third.high, low)};
}

// 2 / pi in binary. The first word is its integer part.
static const uint64_t two_over_pi[] = {0,
                                       0xa2f9836e4e441529,
                                       0xfc2757d1f534ddc0,
                                       0xdb6295993c439041,
                                       0xfe5163abdebbc561,
                                       0xb7246e3a424dd2e0,
                                       0x06492eea09d1921c,
                                       0xfe1deb1cb129a73e,
                                       0xe88235f52ebb4484,
                                       0xe99c7026b45f7e41,
                                       0x3991d639835339f4,
                                       0x9c845f8bbdf9283b,
                                       0x1ff897ffde05980f,
                                       0xef2f118b5a0a6d1f,
                                       0x6d367ecf27cb09b7,
                                       0x4f463f669e5fea2d,
                                       0x7527bac7ebe5f17b,
                                       0x3d0739f78a5292ea,
                                       0x6bfb5fb11f8d5d08,
                                       0x56033046fc7b6bab};

// The word at `base + start / 64`, given that start / 64 is at most `last`, by a tree of selects on
// the bits of `start`. Neighbouring words share most of their trees.
static Real table_word(Real start, int base, int last) {
  if (last == 0)
    return expr_constant(start->ir, (Scalar){TYPE_U64, two_over_pi[base]});
  int half = 1;
  while (2 * half <= last)
    half *= 2;
  return choose(equal(bit_and(start, 64 * half), 0), table_word(start, base, half - 1),
                table_word(start, base + half, last - half));
}

// With a = significand * 2^e, the bits of 2 / pi from weight 2^(1 - e) down; those before them only
// add whole turns. The product of the two has two bits before its point.
static Real window_word(Real a, int position) {
  int offset = 62 - exponent_bias(a) - fraction_bits(a);
  int last = (2 * exponent_bias(a) + offset) / 64;
  Real start = add(expr_as_type(TYPE_U64, shift_right(bits_of(a), fraction_bits(a))), offset);
  Real shift = bit_and(start, 63);
  return bit_or(
      shift_left(table_word(start, position, last), shift),
      shift_right(shift_right(table_word(start, position + 1, last), 1), bit_xor(shift, 63)));
}

static Real significand_of(Real a) {
  uint64_t leading = UINT64_C(1) << fraction_bits(a);
  return expr_as_type(TYPE_U64, bit_or(bit_and(bits_of(a), leading - 1), leading));
}

// The integer nearest to a fixed-point number with two bits before its point.
static Real nearest_quarter(Real turns) {
  return shift_right(add(turns, UINT64_C(1) << 61), 62);
}

static Real signed_to_double(Real bits) {
  return expr_cast(TYPE_F64, expr_bitcast(TYPE_I64, bits));
}

static Angle reduce_huge_single(Real a) {
  Real significand = significand_of(a);
  Real carry = shift_right(mul(significand, shift_right(window_word(a, 1), 32)), 32);
  Real turns = add(mul(significand, window_word(a, 0)), carry);
  Real r = mul(signed_to_double(shift_left(turns, 2)), HALF_PI * 0x1p-64);
  return (Angle){expr_cast(TYPE_U32, nearest_quarter(turns)), expr_cast(TYPE_F32, r)};
}

// The upper 64 bits of a product.
static Real high_product(Real a, Real b) {
  Real a_low = bit_and(a, UINT32_MAX), a_high = shift_right(a, 32);
  Real b_low = bit_and(b, UINT32_MAX), b_high = shift_right(b, 32);
  Real first = add(mul(a_high, b_low), shift_right(mul(a_low, b_low), 32));
  Real second = add(mul(a_low, b_high), bit_and(first, UINT32_MAX));
  return add(add(mul(a_high, b_high), shift_right(first, 32)), shift_right(second, 32));
}

// Up to 61 bits of the product's fraction can cancel, so 117 are kept: 53 in one f64, and what
// rounding to those leaves in another.
static Angle reduce_huge_double(const Target *target, Real a) {
  Real significand = significand_of(a);
  Real partial = mul(significand, window_word(a, 1));
  Real lower = add(partial, high_product(significand, window_word(a, 2)));
  Real upper =
      add(mul(significand, window_word(a, 0)), high_product(significand, window_word(a, 1)));
  upper = add(upper, expr_cast(TYPE_U64, less(lower, partial)));

  Real turns = bit_and(add(upper, 0x100), ~UINT64_C(0x1ff));
  Real high = signed_to_double(shift_left(turns, 2));
  Real low = signed_to_double(bit_or(shift_left(upper, 55), shift_right(lower, 9)));
  DoubleWord r = exact_product(target, high, number_like(a, HALF_PI * 0x1p-64));
  Real rest = mad(target, high, HALF_PI_LOW * 0x1p-64, mad(target, low, HALF_PI * 0x1p-117, r.low));
  return (Angle){nearest_quarter(turns), add(r.high, rest)};
}

// (sin r - r) / r^3, cos r and (tan r - r) / r^3, all in terms of r^2, for |r| <= pi / 4. The f32
// sine and cosine go on to 0.83, because a count of quarter turns found in f32 can be off.
static const Coefficients sin_tail = {.f32 = {-0.1666665, 0.008331838, -0.00019473342},
                                      .f64 = {-0.1666666666666663, 0.00833333333332184,
                                              -0.00019841269829358647, 2.7557313538593093e-06,
                                              -2.5050734406653363e-08, 1.5895434551997372e-10}};
static const Coefficients cosine = {.f32 = {1, -0.4999984, 0.041653067, -0.0013557095},
                                    .f64 = {1, -0.5, 0.04166666666666659, -0.0013888888888872186,
                                            2.480158728829553e-05, -2.755731401522184e-07,
                                            2.0875678107835485e-09, -1.1357338459555277e-11}};
static const Coefficients tan_tail = {
    .f32 = {0.3333335, 0.1333267, 0.054059975, 0.021279374, 0.010847789, 6.977614e-05,
            0.0043878504},
    .f64 = {0.33333333333332743, 0.1333333333341939, 0.05396825392439607, 0.021869489663356258,
            0.008863218399417606, 0.003592295975398147, 0.001454716070460878, 0.0005952411114217683,
            0.00022185922887251125, 0.0001375995486888423, -2.7902808339765185e-05,
            9.084900156266356e-05, -4.5632102332195526e-05, 2.1045348505185244e-05}};

static Real is_even(Real quarters) {
  return equal(bit_and(quarters, 1), 0);
}

static Real sin_of(const Target *target, Angle angle) {
  Real r = angle.remainder;
  Real result = choose(is_even(angle.quarters), odd_polynomial(target, r, &sin_tail),
                       polynomial(target, square(r), &cosine));
  return times_sign(result, from_bits(shift_left(angle.quarters, 8 * type_bytes(r->type) - 2)));
}

static Real cos_of(const Target *target, Angle angle) {
  return sin_of(target, (Angle){add(angle.quarters, 1), angle.remainder});
}

static Real tan_of(const Target *target, Angle angle) {
  Real tangent = odd_polynomial(target, angle.remainder, &tan_tail);
  return choose(is_even(angle.quarters), tangent, divide(-1, tangent));
}

// The function `of` at |x|.
static Real periodic(const Target *target, Real x, Real (*of)(const Target *, Angle)) {
  Real a = magnitude(x);
  Angle moderate, huge;
  if (x->type == TYPE_F32) {
    moderate = (target->has_fma && of != tan_of ? reduce_fused : reduce_single)(target, a);
    huge = reduce_huge_single(a);
  } else {
    moderate = reduce_double(target, a);
    huge = reduce_huge_double(target, a);
  }
  huge.remainder = add(huge.remainder, sub(a, a)); // NaN for infinity
  return choose(rarely(less(MODERATE_ANGLE, a)), of(target, huge), of(target, moderate));
}

Real expand_sin(const Target *target, Real x) {
  return times_sign(periodic(target, x, sin_of), x);
}

Real expand_cos(const Target *target, Real x) {
  return periodic(target, x, cos_of);
}

Real expand_tan(const Target *target, Real x) {
  return times_sign(periodic(target, x, tan_of), x);
}
