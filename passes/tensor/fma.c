// Fuses a multiplication with its only use, an addition or subtraction. This is decided here,
// before any expression is repeated, so that every use of a value sees the same bits.
#include "ir/tensor/rewrite.h"
#include "passes/tensor/tensor.h"

// Uses are counted before the rewrite, so a product with several is marked again once it is
// rebuilt.
typedef struct Products {
  Map used, reused;
} Products;

static const Expr *fuse_with(const Expr *product, bool negated, const Expr *addend) {
  const Expr *factor = product->operands[0];
  return expr_ternary(PRIM_FMA, negated ? expr_unary(PRIM_NEG, factor) : factor,
                      product->operands[1], addend);
}

static const Expr *fuse_product(Rewriter *rewriter, const Expr *expr) {
  const Products *products = rewriter->state;
  if (!type_is_float(expr->type) || !(expr_is_prim(expr, PRIM_ADD) || expr_is_prim(expr, PRIM_SUB)))
    return expr;
  bool subtracts = expr->prim == PRIM_SUB;
  const Expr *a = expr->operands[0];
  const Expr *b = expr->operands[1];
  if (expr_is_prim(b, PRIM_MUL) && !map_get(&products->reused, b))
    return fuse_with(b, subtracts, a);
  if (expr_is_prim(a, PRIM_MUL) && !map_get(&products->reused, a))
    return fuse_with(a, false, subtracts ? expr_unary(PRIM_NEG, b) : b);
  return expr;
}

static void count_use(Products *products, const Expr *expr) {
  if (expr_is_prim(expr, PRIM_MUL) && !map_add(&products->used, expr))
    map_add(&products->reused, expr);
}

static bool fuse_in_stage(Ir *ir, Stage *stage) {
  Products products = {{.arena = ir->arena}, {.arena = ir->arena}};
  Exprs nodes = stage_nodes(stage);
  FOR_EACH (node, nodes)
    for (int i = 0; i < node->count; i++)
      count_use(&products, node->operands[i]);
  for (int i = 0; i < stage->field_count; i++)
    count_use(&products, stage->fields[i].value);
  Rewriter rewriter = rewriter_create(ir, fuse_product, &products);
  FOR_EACH (node, nodes)
    if (map_get(&products.reused, node))
      map_add(&products.reused, rewrite_expr(&rewriter, node));
  return rewrite_stage(&rewriter, stage);
}

bool form_fma(Variant *variant) {
  if (variant->body->numerics.math == MATH_STRICT || !variant->target.has_fma)
    return false;
  bool changed = false;
  FOR_EACH (stage, variant->body->stages)
    changed |= fuse_in_stage(variant->body->ir, stage);
  return changed;
}
