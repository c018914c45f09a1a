// The pass that rewrites the casts and roundings that a target has no instruction for. Each
// replacement gives the same bits, except for the payload of a NaN.
#include <math.h>

#include "ir/schedule/rewrite.h"
#include "passes/tensor/math/formula.h"
#include "passes/tensor/math/math.h"

// An f32 has 13 more bits of fraction than an f16, and 112 more of exponent bias.
enum { F16_SHIFT = 13, F16_REBIAS = 112 << 23 };

static Real half_bits(Real half) {
  return expr_cast(TYPE_U32, bits_of(half));
}

static Real half_from_bits(DType type, Real bits) {
  return expr_bitcast(type, expr_cast(type_integer(CLASS_UNSIGNED, type_bytes(type)), bits));
}

static Real widen_bf16(Real half) {
  return from_bits(shift_left(half_bits(half), 16));
}

// Adds just under half a unit, and the last bit kept, so that a tie goes to even. All ones is a
// NaN, and selecting it takes one `or`.
static Real narrow_to_bf16(Real x) {
  Real bits = bits_of(x);
  Real rounded = add(add(bits, 0x7fff), bit_and(shift_right(bits, 16), 1));
  return half_from_bits(TYPE_BF16, shift_right(choose(is_nan(x), UINT32_MAX, rounded), 16));
}

// A subnormal f16 is read as if it had a leading 1, which a subtraction then takes away.
static Real widen_f16(Real half) {
  Real bits = half_bits(half);
  Real rebiased = add(shift_left(bit_and(bits, 0x7fff), F16_SHIFT), F16_REBIAS);
  Real normal = from_bits(rebiased);
  Real subnormal = sub(from_bits(add(rebiased, 1 << 23)), 0x1p-14);
  Real not_finite = from_bits(add(rebiased, F16_REBIAS));
  Real result =
      choose(less(normal, 0x1p-14), subnormal, choose(less(normal, 0x1p16), normal, not_finite));
  return times_sign(result, from_bits(shift_left(bits, 16)));
}

// To an f16 or a float of 8 bits. An f32 addition does the rounding: the other term is the power of
// two whose last place is the result's. The low bits of the sum are then the significand, which
// carries into the exponent. What is too large becomes the number after the largest.
static Real narrow_by_addition(DType type, Real x) {
  const TypeInfo *info = type_info(type);
  int shift = 24 - info->precision;
  int bits = 8 * info->bytes;
  double least_normal = ldexp(1, 2 - (1 << (info->exponent_bits - 1)));
  Real a = at_most(magnitude(x), type == TYPE_F8E4M3 ? 480 : 0x1p16);
  Real power = bit_and(bits_of(at_least(a, least_normal)), bits_of_number(x, INFINITY));
  Real shifter = add(power, shift << 23);
  Real significand = sub(bits_of(add(a, from_bits(shifter))), shifter);
  Real exponent = shift_right(sub(power, bits_of_number(x, least_normal)), shift);
  Real sign = bit_and(shift_right(bits_of(x), 32 - bits), 1 << (bits - 1));
  uint64_t not_a_number = scalar_from_double(type, NAN).bits;
  return half_from_bits(type,
                        bit_or(choose(is_nan(x), not_a_number, add(exponent, significand)), sign));
}

static Real widen(const Target *target, Real half);

// An f8e5m2 is the top byte of an f16. An f8e4m3 is 256 times the f16 that has its bits one lower.
static Real widen_f8(const Target *target, Real byte) {
  Ir *ir = byte->ir;
  Real bits = shift_left(expr_cast(TYPE_U16, expr_bitcast(TYPE_U8, byte)), 8);
  if (byte->type == TYPE_F8E5M2)
    return widen(target, expr_bitcast(TYPE_F16, bits));
  Real lower = shift_right(bit_and(bits, 0x7f00), 1);
  Real is_special = expr_binary(PRIM_EQ, lower, expr_int(ir, TYPE_U16, 0x3f80));
  lower =
      bit_or(expr_select(is_special, expr_int(ir, TYPE_U16, 0x7e00), lower), bit_and(bits, 0x8000));
  return mul(widen(target, expr_bitcast(TYPE_F16, lower)), 256);
}

static Real widen(const Target *target, Real half) {
  if (type_bytes(half->type) == 1)
    return widen_f8(target, half);
  if (half->type == TYPE_BF16)
    return target->has_bf16_casts ? expr_cast(TYPE_F32, half) : widen_bf16(half);
  return target->has_f16_casts ? expr_cast(TYPE_F32, half) : widen_f16(half);
}

static Real narrow(const Target *target, DType type, Real x) {
  if (type == TYPE_BF16)
    return target->has_bf16_casts ? expr_cast(TYPE_BF16, x) : narrow_to_bf16(x);
  return type == TYPE_F16 && target->has_f16_casts ? expr_cast(TYPE_F16, x)
                                                   : narrow_by_addition(type, x);
}

// Clears the low bits, and sets the next one if any was set. Rounding this to nearest, two or more
// bits further up, gives what rounding the original would.
static Real round_to_odd(Real bits, int dropped) {
  uint64_t low = (UINT64_C(1) << dropped) - 1;
  return bit_and(bit_or(bits, add(bit_and(bits, low), low)), ~low);
}

// An f64 that rounds to any half type as `x` does.
static Real stand_in_f64(Real x) {
  Real wide = expr_as_type(TYPE_F64, x);
  if (type_holds(TYPE_F64, x->type))
    return wide;
  return choose(less(magnitude(wide), 0x1p53), wide, expr_cast(TYPE_F64, round_to_odd(x, 11)));
}

// An f32 that rounds to the half type as `x` does. An integer that f32 would round overflows f16
// anyway. An f64 keeps 13 bits, which fit in an f32 wherever a bf16 would not be 0.
static Real stand_in_f32(DType half, Real x) {
  if (type_holds(TYPE_F32, x->type) || (half != TYPE_BF16 && type_is_integer(x->type)))
    return expr_as_type(TYPE_F32, x);
  return expr_cast(TYPE_F32, from_bits(round_to_odd(bits_of(stand_in_f64(x)), 40)));
}

static Real legal_cast(const Target *target, DType type, Real x) {
  if (x->type == type)
    return x;
  if (type_is_short_float(x->type))
    x = widen(target, x);
  return type_is_short_float(type) ? narrow(target, type, stand_in_f32(type, x))
                                   : expr_as_type(type, x);
}

// Beyond the shifter every number is an integer.
static Real round_to_even(Real x) {
  double shifter = ldexp(1, fraction_bits(x));
  Real a = magnitude(x);
  return choose(less(a, shifter), times_sign(sub(add(a, shifter), shifter), x), x);
}

static Real round_down(Real x) {
  Real nearest = round_to_even(x);
  return sub(nearest, choose(less(x, nearest), number_like(x, 1), 0));
}

static Real round_up(Real x) {
  return negate(round_down(negate(x)));
}

static Real round_toward_zero(Real x) {
  return times_sign(round_down(magnitude(x)), x);
}

const Expr *expr_legalize_root(const Expr *expr, const Target *target) {
  static Real (*const roundings[PRIM_COUNT])(Real) = {[PRIM_FLOOR] = round_down,
                                                      [PRIM_CEIL] = round_up,
                                                      [PRIM_TRUNC] = round_toward_zero,
                                                      [PRIM_ROUND] = round_to_even};
  if (expr->kind != EXPR_PRIM)
    return expr;
  Real x = expr->operands[0];
  if (expr->prim == PRIM_CAST && (type_is_short_float(expr->type) || type_is_short_float(x->type)))
    return legal_cast(target, expr->type, x);
  return roundings[expr->prim] && !target->has_rounding ? roundings[expr->prim](x) : expr;
}

static const Expr *legalize_node(Rewriter *rewriter, const Expr *expr) {
  return expr_legalize_root(expr, rewriter->state);
}

const Expr *expr_legalize(const Expr *expr, const Target *target) {
  Rewriter rewriter = rewriter_create(expr->ir, legalize_node, (void *)target);
  return rewrite_expr(&rewriter, expr);
}

typedef struct Legalizer {
  const Target *target;
  Map kept; // the casts that a matrix unit does itself
} Legalizer;

static const Expr *legalize_unless_kept(Rewriter *rewriter, const Expr *expr) {
  const Legalizer *legalizer = rewriter->state;
  return map_get(&legalizer->kept, expr) ? expr : expr_legalize_root(expr, legalizer->target);
}

bool legalize(Variant *variant) {
  Legalizer legalizer = {&variant->target, {.arena = variant->body->ir->arena}};
  FOR_EACH (kernel, variant->schedule->kernels) {
    Computes leaves = kernel->root ? nest_computes(kernel->root) : (Computes){0};
    const Expr *factors[2];
    FOR_EACH (leaf, leaves)
      if (nest_around(leaf->parent, ROLE_MATRIX) && summed_factors(leaf->stage, factors)) {
        map_add(&legalizer.kept, factors[0]);
        map_add(&legalizer.kept, factors[1]);
      }
  }
  return rewrite_kernels(variant, legalize_unless_kept, &legalizer);
}
