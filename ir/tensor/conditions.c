// Reading expressions as indices, and conditions as facts.
#include "ir/tensor/conditions.h"

#include "ir/index/polynomial.h"
#include "ir/tensor/function.h"

// Expressions are graphs, so a plain descent needs a limit to stay cheap.
enum { EFFORT = 256 };

Interval type_range(DType type) {
  if (type_bytes(type) == 8)
    return (Interval){INT64_MIN, INT64_MAX};
  return (Interval){(int64_t)scalar_lowest(type).bits, (int64_t)scalar_highest(type).bits};
}

static bool type_has(DType type, const Index *index) {
  Interval range = type_range(type);
  return index->range.low >= (type == TYPE_U64 ? 0 : range.low) && index->range.high <= range.high;
}

// The exact result of a primitive, or NULL.
static const Index *combine(Prim prim, const Index *a, const Index *b) {
  switch (prim) {
  case PRIM_NEG:
    return polynomial_add(index_constant(a->ir, 0), a, -1);
  case PRIM_ADD:
    return polynomial_add(a, b, 1);
  case PRIM_SUB:
    return polynomial_add(a, b, -1);
  case PRIM_MUL:
    return polynomial_mul(a, b);
  case PRIM_MIN:
    return index_min(a, b);
  case PRIM_MAX:
    return index_max(a, b);
  case PRIM_FLOORDIV:
  case PRIM_MOD:
    if (!prove_less(NULL, index_constant(a->ir, 0), b))
      return NULL;
    return prim == PRIM_MOD ? index_mod(a, b) : index_div(a, b);
  default:
    return NULL;
  }
}

static bool is_polynomial(Prim prim) {
  return prim == PRIM_NEG || prim == PRIM_ADD || prim == PRIM_SUB || prim == PRIM_MUL;
}

// A huge factor fits beside an axis of one point, but overflows once that is cut into steps.
static bool has_huge_factor(const Index *index) {
  FOR_EACH (term, *index)
    if (term.degree && (term.coefficient > MAX_DIMENSION || term.coefficient < -MAX_DIMENSION))
      return true;
  return false;
}

static const Index *as_index(const Expr *expr, int *effort) {
  if (type_is_float(expr->type) || expr->has_loads || --*effort < 0)
    return NULL;
  if (expr->kind == EXPR_INDEX)
    return expr->indices[0]->has_values ? NULL : expr->indices[0];
  if (expr->kind == EXPR_CONSTANT) {
    const Index *constant = index_constant(expr->ir, (int64_t)expr->constant.bits);
    return type_has(expr->type, constant) ? constant : NULL;
  }
  if (expr->kind != EXPR_PRIM || expr->count > 2)
    return NULL;
  const Index *a = as_index(expr->operands[0], effort);
  const Index *b = a && expr->count == 2 ? as_index(expr->operands[1], effort) : a;
  if (!b)
    return NULL;
  const Index *result = expr->prim == PRIM_CAST ? a : combine(expr->prim, a, b);
  if (!result || (is_polynomial(expr->prim) && (!index_fits(result) || has_huge_factor(result))))
    return NULL;
  return type_has(expr->type, result) ? result : NULL;
}

const Index *expr_as_index(const Expr *expr) {
  return as_index(expr, &(int){EFFORT});
}

const Index *expr_as_opaque(const Expr *expr) {
  const Expr *narrow = expr_is_prim(expr, PRIM_CAST) ? expr->operands[0] : expr;
  DType type = expr->type == TYPE_I64 && !type_is_float(narrow->type) ? narrow->type : expr->type;
  return index_value(expr->ir, expr_as_type(TYPE_I64, expr), expr->axes, type_range(type));
}

// Sums and products may wrap on the way, since a subscript that ends in range is still right. The
// other operations are followed only on operands that cannot have wrapped.
static const Index *to_subscript(const Expr *expr, bool may_wrap, int *effort) {
  const Index *index = expr_as_index(expr);
  if (index)
    return index;
  if (expr->kind == EXPR_INDEX)
    index = expr->indices[0];
  if (expr->kind == EXPR_PRIM && expr->type == TYPE_I64 && expr->prim != PRIM_CAST &&
      expr->prim != PRIM_BITCAST && expr->count <= 2 && --*effort > 0) {
    bool polynomial = is_polynomial(expr->prim);
    const Index *a = to_subscript(expr->operands[0], polynomial, effort);
    index = combine(expr->prim, a,
                    expr->count == 2 ? to_subscript(expr->operands[1], polynomial, effort) : a);
  }
  return index && (may_wrap || index_fits(index) || index_as_atom(index)) ? index
                                                                          : expr_as_opaque(expr);
}

const Index *expr_to_subscript(const Expr *expr) {
  return to_subscript(expr, true, &(int){EFFORT});
}

const Expr *condition_less(const Index *a, const Index *b) {
  return expr_binary(PRIM_LT, expr_index(a), expr_index(b));
}

const Expr *condition_at_most(const Index *a, const Index *b) {
  return expr_binary(PRIM_LE, expr_index(a), expr_index(b));
}

const Expr *condition_equal(const Index *a, const Index *b) {
  return expr_binary(PRIM_EQ, expr_index(a), expr_index(b));
}

const Expr *condition_within(const Index *subscript, const Index *extent) {
  return expr_binary(PRIM_LT, expr_bitcast(TYPE_U64, expr_index(subscript)),
                     expr_bitcast(TYPE_U64, expr_index(extent)));
}

// The signed index whose bits a u64 has.
static const Index *as_signed_index(const Expr *expr) {
  if (expr->kind == EXPR_CONSTANT)
    return index_constant(expr->ir, (int64_t)expr->constant.bits);
  bool is_view = expr_is_prim(expr, PRIM_BITCAST) && expr->operands[0]->type == TYPE_I64;
  return is_view ? expr_as_index(expr->operands[0]) : NULL;
}

bool expr_as_comparison(const Expr *expr, Comparison *comparison) {
  if (expr->kind != EXPR_PRIM)
    return false;
  const Expr *left = expr->operands[0];
  if (expr->prim == PRIM_CAST && expr->type == TYPE_BOOL) {
    *comparison = (Comparison){PRIM_NE, expr_as_index(left), index_constant(expr->ir, 0), false};
    return comparison->left != NULL;
  }
  if (!prim_is_comparison(expr->prim))
    return false;
  const Expr *right = expr->operands[1];
  *comparison = (Comparison){expr->prim, expr_as_index(left), expr_as_index(right), false};
  if (comparison->left && comparison->right)
    return true;
  if (expr->prim != PRIM_LT || left->type != TYPE_U64)
    return false;
  *comparison = (Comparison){PRIM_LT, as_signed_index(left), as_signed_index(right), true};
  return comparison->left && comparison->right && prove_nonnegative(NULL, comparison->right);
}

static Verdict opposite(Verdict verdict) {
  return verdict == UNKNOWN ? UNKNOWN : verdict == NEVER ? ALWAYS : NEVER;
}

static Verdict decide_less(const Facts *facts, const Index *a, const Index *b) {
  if (prove_less(facts, a, b))
    return ALWAYS;
  return prove_at_most(facts, b, a) ? NEVER : UNKNOWN;
}

static Verdict decide_equal(const Facts *facts, const Index *a, const Index *b) {
  if (prove_equal(facts, a, b))
    return ALWAYS;
  return prove_less(facts, a, b) || prove_less(facts, b, a) ? NEVER : UNKNOWN;
}

static Verdict both(Verdict a, Verdict b) {
  if (a == NEVER || b == NEVER)
    return NEVER;
  return a == ALWAYS ? b : UNKNOWN;
}

static Verdict decide_comparison(const Facts *facts, Comparison comparison) {
  const Index *a = comparison.left;
  const Index *b = comparison.right;
  if (comparison.within)
    return both(opposite(decide_less(facts, a, index_constant(a->ir, 0))),
                decide_less(facts, a, b));
  if (comparison.prim == PRIM_LT)
    return decide_less(facts, a, b);
  if (comparison.prim == PRIM_LE)
    return opposite(decide_less(facts, b, a));
  return comparison.prim == PRIM_EQ ? decide_equal(facts, a, b)
                                    : opposite(decide_equal(facts, a, b));
}

static Verdict decide_within(const Facts *facts, const Expr *condition, int *effort) {
  if (condition->kind == EXPR_CONSTANT)
    return condition->constant.bits ? ALWAYS : NEVER;
  if (condition->kind != EXPR_PRIM || --*effort < 0)
    return UNKNOWN;
  const Expr *a = condition->operands[0];
  const Expr *b = condition->operands[1];
  Comparison comparison;
  switch (condition->prim) {
  case PRIM_NOT:
    return opposite(decide_within(facts, a, effort));
  case PRIM_AND:
  case PRIM_OR: {
    bool is_and = condition->prim == PRIM_AND;
    Verdict first = decide_within(facts, a, effort);
    Verdict second = decide_within(facts_assume(facts, a, is_and), b, effort);
    if (is_and)
      return both(first, second);
    return opposite(both(opposite(first), opposite(second)));
  }
  case PRIM_CHECK:
  case PRIM_REQUIRE:
    return decide_within(facts, a, effort) == ALWAYS ? ALWAYS : UNKNOWN;
  default:
    return expr_as_comparison(condition, &comparison) ? decide_comparison(facts, comparison)
                                                      : UNKNOWN;
  }
}

Verdict decide(const Facts *facts, const Expr *condition) {
  return decide_within(facts, condition, &(int){EFFORT});
}

static const Facts *assume_comparison(const Facts *facts, Comparison comparison, bool value) {
  const Index *a = comparison.left;
  const Index *b = comparison.right;
  if (comparison.within)
    return value ? facts_add_at_most(facts_add(facts, a), a, b, 1) : facts;
  if (comparison.prim == PRIM_LT || comparison.prim == PRIM_LE) {
    bool strict = comparison.prim == PRIM_LT;
    return value ? facts_add_at_most(facts, a, b, strict) : facts_add_at_most(facts, b, a, !strict);
  }
  if (value == (comparison.prim == PRIM_EQ))
    return facts_add_at_most(facts_add_at_most(facts, a, b, 0), b, a, 0);
  if (prove_at_most(facts, a, b))
    return facts_add_at_most(facts, a, b, 1);
  return prove_at_most(facts, b, a) ? facts_add_at_most(facts, b, a, 1) : facts;
}

static const Facts *assume(const Facts *facts, const Expr *condition, bool value, int *effort) {
  if (!condition || condition->kind != EXPR_PRIM || --*effort < 0)
    return facts;
  const Expr *a = condition->operands[0];
  if (condition->prim == PRIM_NOT || condition->prim == PRIM_CHECK)
    return assume(facts, a, value == (condition->prim == PRIM_CHECK), effort);
  if (condition->prim == (value ? PRIM_AND : PRIM_OR))
    return assume(assume(facts, a, value, effort), condition->operands[1], value, effort);
  Comparison comparison;
  return expr_as_comparison(condition, &comparison) ? assume_comparison(facts, comparison, value)
                                                    : facts;
}

const Facts *facts_assume(const Facts *facts, const Expr *condition, bool value) {
  return assume(facts, condition, value, &(int){EFFORT});
}

bool prove_in_bounds(const Facts *facts, const Tensor *tensor, const Index *const *subscripts) {
  for (int i = 0; i < tensor->rank; i++)
    if (!prove_nonnegative(facts, subscripts[i]) ||
        !prove_less(facts, subscripts[i], tensor->shape[i]))
      return false;
  return true;
}

bool is_known_on_entry(const Expr *expr) {
  if (expr->axes.count || expr->has_loads || expr->has_state)
    return false;
  Exprs nodes = expr_nodes(expr);
  FOR_EACH (node, nodes)
    if (node->kind == EXPR_INDEX && index_has_length(node->indices[0]))
      return false;
  return true;
}

bool includes_condition(const Expr *guard, const Expr *condition) {
  return guard == condition || (guard && expr_is_prim(guard, PRIM_AND) &&
                                (includes_condition(guard->operands[0], condition) ||
                                 includes_condition(guard->operands[1], condition)));
}
