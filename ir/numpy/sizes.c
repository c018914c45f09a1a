// Reads wrapping arithmetic on symbols as exact arithmetic. Entry checks fail if that overflows.
#include "ir/numpy/sizes.h"

#include "ir/numpy/promotion.h"
#include "ir/tensor/conditions.h"
#include "ir/tensor/print.h"
#include "ir/tensor/rewrite.h"

typedef struct SizeReader {
  Builder *builder; // NULL if no check may be added
  int budget;
} SizeReader;

static bool is_positive(const SizeReader *reader, const Index *divisor) {
  const Index *zero = index_constant(divisor->ir, 0);
  if (!reader->builder)
    return prove_less(NULL, zero, divisor);
  builder_require(reader->builder, condition_less(zero, divisor), "%s >= 1", index_text(divisor));
  return true;
}

static const Index *read_size(SizeReader *reader, const Expr *expr) {
  static const Index *(*const operations[PRIM_COUNT])(const Index *, const Index *) = {
      [PRIM_ADD] = index_add, [PRIM_SUB] = index_sub, [PRIM_MUL] = index_mul,
      [PRIM_MIN] = index_min, [PRIM_MAX] = index_max, [PRIM_FLOORDIV] = index_div,
      [PRIM_MOD] = index_mod};
  const Index *index = expr_as_index(expr);
  if (index || expr->kind != EXPR_PRIM || !type_is_integer(expr->type) || --reader->budget < 0)
    return index;
  const Index *a = read_size(reader, expr->operands[0]);
  if (!a)
    return NULL;
  if (expr->prim == PRIM_CAST)
    return type_bytes(expr->type) == 8 || type_holds(expr->type, expr->operands[0]->type) ? a
                                                                                          : NULL;
  if (expr->prim == PRIM_NEG)
    return index_times(a, -1);
  const Index *b = operations[expr->prim] ? read_size(reader, expr->operands[1]) : NULL;
  bool divides = expr->prim == PRIM_FLOORDIV || expr->prim == PRIM_MOD;
  return b && (!divides || is_positive(reader, b)) ? operations[expr->prim](a, b) : NULL;
}

static const Index *try_size(Builder *builder, Value value, const char *what) {
  if (!type_is_integer(value.type) || value_rank(value))
    builder_fail(builder, "%s must be an integer, but this is %s%s", what,
                 value_text(builder->ir, value),
                 type_is_float(value.type) && !value.tensor ? "; // divides integers" : "");
  if (value.tensor || value.expr->has_loads || value_varies(value))
    return NULL;
  return read_size(&(SizeReader){builder, MAX_SIZE_TERMS}, value_typed(builder, value).expr);
}

const Index *value_as_size(Builder *builder, Value value, const char *what) {
  const Index *size = try_size(builder, value, what);
  if (!size)
    builder_fail(builder,
                 "%s must be known on entry; build it from dimensions and integer attrs with "
                 "+ - * // %% min max",
                 what);
  return size;
}

int64_t value_as_integer(Builder *builder, Value value, const char *what) {
  const Index *size = try_size(builder, value, what);
  int64_t number = 0;
  if (!size || !index_as_constant(size, &number))
    builder_fail(builder, "%s must be known at compile time; use a literal or a generic", what);
  return number;
}

static const Expr *compare_exactly(Rewriter *rewriter, const Expr *expr) {
  (void)rewriter;
  if (expr->kind != EXPR_PRIM || !prim_is_comparison(expr->prim))
    return expr;
  Exprs nodes = expr_nodes(expr);
  FOR_EACH (node, nodes)
    if (node->type == TYPE_U64) // a symbol holds it as an i64, which orders differently
      return expr;
  SizeReader reader = {NULL, MAX_SIZE_TERMS};
  const Index *a = read_size(&reader, expr->operands[0]);
  const Index *b = read_size(&reader, expr->operands[1]);
  return a && b ? expr_binary(expr->prim, expr_index(a), expr_index(b)) : expr;
}

const Expr *condition_over_sizes(const Expr *condition) {
  Rewriter rewriter = rewriter_create(condition->ir, compare_exactly, NULL);
  return rewrite_expr(&rewriter, condition);
}
