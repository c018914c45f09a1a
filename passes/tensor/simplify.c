// The scalar rules, applied to a fixed point: constant folding, removal of casts (casts.c),
// identities that hold for every value, NaN, infinity and the sign of zero included, and conditions
// that the index algebra can decide.
//
//   select(i < N, f32(f64(x[i] * 1)) / 4, 0)   becomes   x[i] * 0.25   where i runs over 0..N
#include <math.h>

#include "ir/tensor/conditions.h"
#include "ir/tensor/rewrite.h"
#include "passes/tensor/tensor.h"

const Expr *fold_rule(Rewriter *rewriter, const Expr *expr) {
  (void)rewriter;
  if (expr->kind != EXPR_PRIM || prim_is_check(expr->prim))
    return expr;
  if (expr->prim == PRIM_SELECT && expr->operands[0]->kind == EXPR_CONSTANT)
    return expr->operands[expr->operands[0]->constant.bits ? 1 : 2];
  Scalar operands[MAX_OPERANDS] = {0};
  for (int i = 0; i < expr->count; i++) {
    if (expr->operands[i]->kind != EXPR_CONSTANT)
      return expr;
    operands[i] = expr->operands[i]->constant;
  }
  return expr_constant(expr->ir, prim_evaluate(expr->prim, expr->type, operands));
}

static bool is_zero(const Expr *expr) {
  return expr_is_number(expr, 0);
}

// Whether `x + expr` is x. For floats that is -0, since -0 + 0 is 0.
static bool adds_nothing(const Expr *expr) {
  return expr_is_number(expr, type_is_float(expr->type) ? -0.0 : 0.0);
}

static bool has_bits(const Expr *expr, Scalar value) {
  return expr->kind == EXPR_CONSTANT && expr->constant.bits == value.bits;
}

static const Expr *simplify_logic(const Expr *expr, const Expr *a, const Expr *b) {
  bool is_and = expr->prim == PRIM_AND;
  if (a == b || has_bits(b, scalar_from_int(b->type, is_and ? -1 : 0)))
    return a;
  return has_bits(b, scalar_from_int(b->type, is_and ? 0 : -1)) ? b : NULL;
}

// For a commutative primitive, with `b` the operand that may be special.
static const Expr *simplify_either_way(const Expr *expr, const Expr *a, const Expr *b) {
  switch (expr->prim) {
  case PRIM_ADD:
    return adds_nothing(b) ? a : NULL;
  case PRIM_MUL:
    if (is_zero(b) && !type_is_float(b->type))
      return b;
    return expr_is_number(b, 1) ? a : NULL;
  case PRIM_MIN:
    return a == b || has_bits(b, scalar_highest(b->type)) ? a : NULL;
  case PRIM_MAX:
    return a == b || has_bits(b, scalar_lowest(b->type)) ? a : NULL;
  case PRIM_AND:
  case PRIM_OR:
    return simplify_logic(expr, a, b);
  case PRIM_XOR:
    return is_zero(b) ? a : NULL;
  default:
    return NULL;
  }
}

// Multiplying is exact only by the reciprocal of a power of two.
static const Expr *simplify_division(const Expr *a, const Expr *b) {
  int exponent = 0;
  double divisor = b->kind == EXPR_CONSTANT ? scalar_to_double(b->constant) : 0;
  if (fabs(frexp(divisor, &exponent)) != 0.5 || exponent < -120 || exponent > 120)
    return NULL;
  return divisor == 1 ? a : expr_binary(PRIM_MUL, a, expr_float(a->ir, a->type, 1 / divisor));
}

// Flooring by a power of two is a shift, and its remainder a mask.
static const Expr *simplify_floor_division(const Expr *expr, const Expr *a, const Expr *b) {
  // A remainder by 0 is 0, as is one by 1, which the index algebra can follow.
  const Index *size = expr->prim == PRIM_MOD && expr->type == TYPE_I64 ? expr_as_index(b) : NULL;
  if (size && size->range.low == 0 && expr_as_index(a))
    return expr_index(index_mod(expr_as_index(a), index_max(size, index_constant(a->ir, 1))));
  int64_t divisor = b->kind == EXPR_CONSTANT ? (int64_t)b->constant.bits : 0;
  if (divisor <= 0 || (divisor & (divisor - 1)) || !a->has_loads)
    return NULL;
  if (expr->prim == PRIM_MOD)
    return expr_binary(PRIM_AND, a, expr_int(a->ir, a->type, divisor - 1));
  return expr_binary(PRIM_SHR, a, expr_int(a->ir, a->type, __builtin_ctzll((uint64_t)divisor)));
}

// A cast from a float saturates, so a clamp to its type's range, or a wider one, adds nothing.
static const Expr *without_clamp(DType type, const Expr *a) {
  bool is_min = expr_is_prim(a, PRIM_MIN);
  if ((!is_min && !expr_is_prim(a, PRIM_MAX)) || a->operands[1]->kind != EXPR_CONSTANT)
    return a;
  double bound = scalar_to_double(a->operands[1]->constant);
  bool is_idle = is_min ? bound >= scalar_to_double(scalar_highest(type))
                        : bound <= scalar_to_double(scalar_lowest(type));
  return is_idle ? without_clamp(type, a->operands[0]) : a;
}

// What `expr` is where the facts hold and `condition` has `value`. Only looks at the top of it.
static const Expr *under(const Expr *expr, const Expr *condition, bool value) {
  const Facts *facts =
      expr_is_prim(expr, PRIM_SELECT) ? facts_assume(NULL, condition, value) : NULL;
  while (expr_is_prim(expr, PRIM_SELECT) && !expr->operands[0]->has_checks) {
    Verdict verdict = expr->operands[0] != condition ? decide(facts, expr->operands[0])
                      : value                        ? ALWAYS
                                                     : NEVER;
    if (verdict == UNKNOWN)
      break;
    expr = expr->operands[verdict == ALWAYS ? 1 : 2];
  }
  return expr;
}

static const Expr *simplify_select(const Expr *condition, const Expr *a, const Expr *b) {
  if (expr_is_prim(condition, PRIM_NOT))
    return simplify_select(condition->operands[0], b, a);
  a = under(a, condition, true);
  b = under(b, condition, false);
  return a == b && !condition->has_checks ? a : expr_select(condition, a, b);
}

static const Expr *simplify_prim(const Expr *expr) {
  const Expr *a = expr->operands[0];
  const Expr *b = expr->operands[1];
  switch (expr->prim) {
  case PRIM_NEG:
  case PRIM_NOT:
    return expr_is_prim(a, expr->prim) ? a->operands[0] : NULL;
  case PRIM_ABS:
    if (type_info(a->type)->type_class == CLASS_UNSIGNED)
      return a;
    return expr_is_prim(a, PRIM_NEG) || expr_is_prim(a, PRIM_ABS)
               ? expr_unary(PRIM_ABS, a->operands[0])
               : NULL;
  case PRIM_CAST:
    return type_is_float(a->type) && type_is_integer(expr->type)
               ? expr_cast(expr->type, without_clamp(expr->type, a))
               : NULL;
  case PRIM_SUB:
  case PRIM_SHL:
  case PRIM_SHR:
    return is_zero(b) ? a : NULL;
  case PRIM_DIV:
    return simplify_division(a, b);
  case PRIM_FLOORDIV:
  case PRIM_MOD:
    return simplify_floor_division(expr, a, b);
  case PRIM_SELECT:
    return simplify_select(a, b, expr->operands[2]);
  case PRIM_CHECK:
  case PRIM_REQUIRE:
    return expr_is_number(b, 0) || decide(facts_assume(NULL, b, true), a) == ALWAYS ? a : NULL;
  default: {
    if (!a || !b)
      return NULL;
    const Expr *result = simplify_either_way(expr, a, b);
    return result ? result : simplify_either_way(expr, b, a);
  }
  }
}

static const Expr *simplify_load(const Expr *load) {
  const Expr *guard = load_guard(load);
  if (!guard || guard->kind != EXPR_CONSTANT)
    return load;
  return guard->constant.bits ? expr_load(load->tensor, load->indices, NULL)
                              : expr_int(load->ir, load->type, 0);
}

// Mathematical functions are left to `fold`, which runs before anything is repeated. Folding one
// copy of a value would round it otherwise than the formula rounds the rest.
const Expr *simplify_rule(Rewriter *rewriter, const Expr *expr) {
  if (expr->kind == EXPR_PRIM && prim_info(expr->prim)->is_math)
    return expr;
  expr = fold_rule(rewriter, expr);
  if (expr->kind == EXPR_LOAD)
    return simplify_load(expr);
  if (expr->kind != EXPR_PRIM)
    return expr;
  if (expr->type == TYPE_BOOL && !expr->has_checks) {
    Verdict verdict = decide(NULL, expr);
    if (verdict != UNKNOWN)
      return expr_bool(expr->ir, verdict == ALWAYS);
  }
  const Index *index = expr->type == TYPE_I64 ? expr_as_index(expr) : NULL;
  const Expr *simpler = index ? expr_index(index) : simplify_prim(expr);
  return simpler ? simpler : expr;
}

static const Expr *apply_all_rules(Rewriter *rewriter, const Expr *expr) {
  return simplify_rule(rewriter, cast_rule(rewriter, expr));
}

// A rule may build a node that another rule can take.
bool simplify(Function *function) {
  bool changed = false;
  while (rewrite_stages(function, apply_all_rules, NULL))
    changed = true;
  FOR_EACH (stage, function->stages)
    if (stage->condition && expr_is_number(stage->condition, 1)) {
      stage->condition = NULL;
      changed = true;
    }
  if (function->ir->remarks)
    remark_on_kept_casts(function);
  return changed;
}

bool fold_constants(Function *function) {
  return rewrite_stages(function, fold_rule, NULL);
}
