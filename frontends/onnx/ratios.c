// A float is a size over a constant. Sums and products are exact only where that is a power of two,
// so any other quotient may only be rounded. A scale such as 0.6 is read as the fraction that it
// stands for, as far as f32 gives the same sizes.
#include "frontends/onnx/ratios.h"

#include <inttypes.h>
#include <math.h>

#include "ir/numpy/shapes.h"
#include "ir/tensor/conditions.h"
#include "ir/tensor/print.h"

enum { LARGEST_BOTTOM = 1 << 12, LARGEST_EXACT = 1 << 24 };

// It is unknown if it has no top.
typedef struct Ratio {
  const Index *top;
  int64_t bottom;
} Ratio;

typedef struct RatioReader {
  Builder *builder;
  int budget;
} RatioReader;

static Ratio whole(const Index *size) {
  return (Ratio){size, 1};
}

static bool is_exact(Ratio ratio) {
  return ratio.top && ratio.bottom <= LARGEST_BOTTOM && (ratio.bottom & (ratio.bottom - 1)) == 0;
}

static Ratio read_constant(const Expr *constant) {
  if (!type_is_float(constant->type))
    return whole(expr_as_index(constant));
  double number = scalar_to_double(constant->constant);
  for (int bottom = 1; bottom <= LARGEST_BOTTOM && fabs(number) <= LARGEST_EXACT; bottom *= 2) {
    if (number == floor(number))
      return (Ratio){index_constant(constant->ir, (int64_t)number), bottom};
    number *= 2;
  }
  return (Ratio){0};
}

static Ratio round_ratio(Prim prim, Ratio a) {
  const Index *bottom = index_constant(a.top->ir, a.bottom);
  const Index *zero = index_constant(a.top->ir, 0);
  if (prim == PRIM_TRUNC && a.bottom > 1)
    return whole(index_add(index_div(index_max(a.top, zero), bottom),
                           index_ceil_div(index_min(a.top, zero), bottom)));
  return whole(prim == PRIM_CEIL ? index_ceil_div(a.top, bottom) : index_div(a.top, bottom));
}

static Ratio read_unary(const Expr *expr, Ratio a) {
  switch (expr->prim) {
  case PRIM_CAST:
    if (type_bytes(expr->type) < 4)
      return (Ratio){0};
    return type_is_float(expr->type) ? a : round_ratio(PRIM_TRUNC, a);
  case PRIM_FLOOR:
  case PRIM_CEIL:
  case PRIM_TRUNC:
    return round_ratio(expr->prim, a);
  case PRIM_NEG:
    return (Ratio){index_times(a.top, -1), a.bottom};
  case PRIM_ABS:
    return (Ratio){index_max(a.top, index_times(a.top, -1)), a.bottom};
  default:
    return (Ratio){0};
  }
}

static Ratio divide_floats(Ratio a, Ratio b) {
  int64_t divisor = 0;
  const Index *top = index_times(a.top, b.bottom);
  if (index_as_constant(b.top, &divisor) && divisor > 0 && divisor <= LARGEST_EXACT)
    return (Ratio){top, a.bottom * divisor};
  return (Ratio){index_is(b.top, 0) ? NULL : index_exact_div(top, b.top), a.bottom};
}

static Ratio divide_integers(Builder *builder, Prim prim, const Index *a, const Index *b) {
  const Expr *is_positive = condition_less(index_constant(a->ir, 0), b);
  if (decide(NULL, is_positive) == NEVER || !is_known_on_entry(is_positive))
    return (Ratio){0};
  builder_require(builder, is_positive, "the divisor %s is positive", index_text(b));
  return whole(prim == PRIM_MOD ? index_mod(a, b) : index_div(a, b));
}

static Ratio read_binary(Builder *builder, Prim prim, Ratio a, Ratio b) {
  static const Index *(*const on_tops[PRIM_COUNT])(const Index *,
                                                   const Index *) = {[PRIM_ADD] = index_add,
                                                                     [PRIM_SUB] = index_sub,
                                                                     [PRIM_MIN] = index_min,
                                                                     [PRIM_MAX] = index_max};
  if (prim == PRIM_MUL)
    return (Ratio){index_mul(a.top, b.top), a.bottom * b.bottom};
  if (prim == PRIM_DIV)
    return divide_floats(a, b);
  if (prim == PRIM_FLOORDIV || prim == PRIM_MOD)
    return divide_integers(builder, prim, a.top, b.top);
  if (!on_tops[prim])
    return (Ratio){0};
  int64_t bottom = a.bottom > b.bottom ? a.bottom : b.bottom;
  const Index *left = index_times(a.top, bottom / a.bottom);
  return (Ratio){on_tops[prim](left, index_times(b.top, bottom / b.bottom)), bottom};
}

// The largest size up to which the floor of its product with the scale, in f32, is that with the
// fraction.
static int64_t agreement(float scale, int64_t top, int64_t bottom) {
  enum { LARGEST_TRIED = 1 << 22 };
  int64_t size = 1;
  while (size <= LARGEST_TRIED && size * top < LARGEST_EXACT &&
         (int64_t)((float)size * scale) == size * top / bottom)
    size++;
  return size - 1;
}

static Ratio read_ratio(RatioReader *reader, const Expr *expr);

// floor(f32(size) * scale), for a scale that is a small fraction which f32 has rounded.
static Ratio read_scaled(RatioReader *reader, const Expr *expr) {
  enum { LEAST_AGREEMENT = 1 << 14 };
  bool truncates =
      expr_is_prim(expr, PRIM_FLOOR) || (expr_is_prim(expr, PRIM_CAST) && expr->type == TYPE_I64);
  const Expr *product = truncates ? expr->operands[0] : expr;
  if (!truncates || !expr_is_prim(product, PRIM_MUL) || product->type != TYPE_F32)
    return (Ratio){0};
  int side = product->operands[1]->kind == EXPR_CONSTANT;
  const Expr *constant = product->operands[side];
  if (constant->kind != EXPR_CONSTANT || read_constant(constant).top)
    return (Ratio){0};
  float scale = (float)scalar_to_double(constant->constant);
  Ratio size = read_ratio(reader, product->operands[!side]);
  if (!(scale > 0 && scale < LARGEST_BOTTOM) || size.bottom != 1 ||
      !prove_nonnegative(NULL, size.top))
    return (Ratio){0};
  for (int64_t bottom = 1; bottom <= LARGEST_BOTTOM; bottom++) {
    int64_t top = llround((double)scale * (double)bottom);
    if ((float)((double)top / (double)bottom) != scale)
      continue;
    int64_t most = agreement(scale, top, bottom);
    const Expr *agrees = condition_at_most(size.top, index_constant(expr->ir, most));
    if (most < LEAST_AGREEMENT || !is_known_on_entry(agrees))
      break;
    builder_require(reader->builder, agrees, "%s <= %" PRId64 " for the scale %g",
                    index_text(size.top), most, (double)scale);
    return round_ratio(PRIM_FLOOR, (Ratio){index_times(size.top, top), bottom});
  }
  return (Ratio){0};
}

static Ratio read_ratio(RatioReader *reader, const Expr *expr) {
  if (expr->kind == EXPR_CONSTANT)
    return read_constant(expr);
  if (expr->kind == EXPR_INDEX)
    return whole(expr->indices[0]);
  if (expr->kind != EXPR_PRIM || expr->count > 2 || --reader->budget < 0)
    return (Ratio){0};
  Ratio scaled = read_scaled(reader, expr);
  if (scaled.top)
    return scaled;
  Ratio a = read_ratio(reader, expr->operands[0]);
  if (expr->count == 1)
    return a.top ? read_unary(expr, a) : a;
  Ratio b = is_exact(a) ? read_ratio(reader, expr->operands[1]) : (Ratio){0};
  return is_exact(b) ? read_binary(reader->builder, expr->prim, a, b) : (Ratio){0};
}

const Index *ratio_as_size(Builder *builder, const Expr *expr) {
  Ratio ratio = read_ratio(&(RatioReader){builder, MAX_SIZE_TERMS}, expr);
  return ratio.bottom == 1 ? ratio.top : NULL;
}

const Expr *ratio_compare(Builder *builder, const Expr *condition) {
  if (condition->kind != EXPR_PRIM || !prim_is_comparison(condition->prim))
    return condition;
  const Index *left = ratio_as_size(builder, condition->operands[0]);
  const Index *right = left ? ratio_as_size(builder, condition->operands[1]) : NULL;
  return right ? expr_binary(condition->prim, expr_index(left), expr_index(right)) : condition;
}
