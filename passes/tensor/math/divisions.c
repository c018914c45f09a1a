// The divider is slow, but runs beside the other units. Where it would hold a stage up, divisions
// by odd integers become a product with the reciprocal and one correction, which gives the same
// bits. A GPU has no divider, so there they always do.
#include <math.h>

#include "ir/schedule/rewrite.h"
#include "passes/estimate.h"
#include "passes/tensor/math/formula.h"
#include "passes/tensor/math/math.h"

enum { LARGEST_DIVISOR = 1 << 16, REPLACEMENT_COST = 3, DIVIDER_BYTES = 32 };

static double odd_divisor(Real x) {
  if (!expr_is_prim(x, PRIM_DIV) || x->operands[1]->kind != EXPR_CONSTANT || !x->axes.count)
    return 0;
  double divisor = scalar_to_double(x->operands[1]->constant);
  return divisor < LARGEST_DIVISOR && fmod(divisor, 2) == 1 ? divisor : 0;
}

// The estimate's excess is exact, even if it is subnormal, since the divisor is an integer. What
// error is left is far less than the distance of a quotient by an odd number from any tie. The
// signs are chosen to keep that of a zero, and an infinity's excess, which is NaN, is replaced.
static Real divide_by_odd(Real x, double divisor) {
  Real estimate = mul(x, 1 / divisor);
  Real excess = expr_ternary(PRIM_FMA, estimate, number_like(x, divisor), negate(x));
  double largest = by_type(x, 0x1p127, 0x1p1023);
  if (!expr_is_prim(x, PRIM_CAST) || !type_is_integer(x->operands[0]->type))
    excess = choose(less(excess, largest), excess, largest);
  return expr_ternary(PRIM_FMA, excess, number_like(x, -1 / divisor), estimate);
}

static const Expr *replace_division(Rewriter *rewriter, const Expr *expr) {
  int *left = rewriter->state;
  if (!expr_is_prim(expr, PRIM_DIV) || !expr->axes.count || --*left == 0 || odd_divisor(expr) == 0)
    return expr;
  return divide_by_odd(expr->operands[0], odd_divisor(expr));
}

// Which of its divisions the divider keeps, counting from 1, or 0 for none. That is the last of
// several, unless vectors are so wide that the divider takes them in parts.
static int kept_division(const Stage *stage, const Target *target) {
  int count = 0;
  Exprs nodes = stage_nodes(stage);
  FOR_EACH (node, nodes)
    count += expr_is_prim(node, PRIM_DIV) && node->axes.count;
  return count > 1 && target->vector_bytes <= DIVIDER_BYTES ? count : 0;
}

// Of the other units, two kinds work at once.
static bool waits_for_divider(const Stage *stage) {
  int divider = 0;
  int rest = 0;
  Exprs nodes = stage_nodes(stage);
  FOR_EACH (node, nodes) {
    bool divides = expr_is_prim(node, PRIM_DIV) || expr_is_prim(node, PRIM_SQRT);
    *(divides ? &divider : &rest) += node->axes.count ? estimate_node_cost(node) : 0;
  }
  return divider > REPLACEMENT_COST + rest / 2;
}

// Only values change, since the loops know the ranges of the axes.
static bool relieve_stage(Stage *stage, const Target *target) {
  bool has_divider = !target->is_gpu;
  if (has_divider && !waits_for_divider(stage))
    return false;
  int kept = has_divider ? kept_division(stage, target) : 0;
  Rewriter rewriter = rewriter_create(stage_context(stage), replace_division, &kept);
  bool changed = false;
  for (Field *field = stage->fields; field < stage->fields + stage->field_count; field++) {
    const Expr *old = field->value;
    field->value = rewrite_expr(&rewriter, old);
    changed |= field->value != old;
  }
  return changed;
}

bool relieve_divider(Variant *variant) {
  bool changed = false;
  FOR_EACH (kernel, variant->schedule->kernels)
    FOR_EACH (stage, kernel->stages)
      changed |= variant->target.has_fma && relieve_stage(stage, &variant->target);
  return changed;
}
