// A sum of scaled blocks is a plain reduction, which is right under any plan. It is fast under one
// that sums each block apart.
#include "passes/integer_products.h"

#include "ir/tensor/conditions.h"

const Expr *scaled_block_integer(const IntegerProduct *form) {
  Ir *ir = form->block->end->ir;
  const Expr *product = expr_binary(PRIM_MUL, form->factors[0], form->factors[1]);
  const Expr *is_first = condition_equal(form->block->index, index_constant(ir, 0));
  return form->offset ? expr_binary(PRIM_ADD, product,
                                    expr_select(is_first, form->offset, expr_int(ir, TYPE_I32, 0)))
                      : product;
}

bool find_scaled_blocks(const Stage *stage, IntegerProduct *form) {
  enum { LONGEST_BLOCK = 1 << 12 };
  const Expr *sides[2];
  if (!summed_factors(stage, sides) || stage->reduced.count < 2 ||
      !expr_is_prim(sides[0], PRIM_CAST) || sides[0]->type != TYPE_F32 ||
      sides[0]->operands[0]->type != TYPE_I32)
    return false;
  IntegerProduct found = {.block = LAST(stage->reduced), .integer = sides[0]->operands[0]};
  const Expr *product = found.integer;
  if (expr_is_prim(product, PRIM_ADD) && expr_is_prim(product->operands[1], PRIM_SELECT)) {
    found.offset = product->operands[1]->operands[1];
    product = product->operands[0];
  }
  if (!expr_is_prim(product, PRIM_MUL) || axes_contain(sides[1]->axes, found.block) ||
      (found.offset && axes_contain(found.offset->axes, found.block)))
    return false;
  found.factors[0] = product->operands[0];
  found.factors[1] = product->operands[1];
  Map known = {.arena = product->ir->arena};
  Bounds length = {0, (double)found.block->end->range.high};
  Bounds sum = bounds_of_product(
      bounds_of_product(bounds_of(&known, found.factors[0]), bounds_of(&known, found.factors[1])),
      length);
  if (scaled_block_integer(&found) != found.integer || found.block->end->range.low < 1 ||
      length.high > LONGEST_BLOCK || !bounds_fit(TYPE_I32, sum))
    return false;
  *form = found;
  return true;
}

bool sums_integer_products(const Stage *stage) {
  const Expr *factors[2];
  return summed_factors(stage, factors) &&
         (factors[0]->type == TYPE_I32 || find_scaled_blocks(stage, &(IntegerProduct){0}));
}

bool dot_unit_takes(const MatrixUnit *unit, Bounds a, Bounds b) {
  FactorTypes types = unit->factors.items[0];
  Bounds pair = bounds_of_product(bounds_of_product(a, b), (Bounds){0, 2});
  return unit->place == FACTORS_VNNI_PACKED && unit->sum == TYPE_I32 && bounds_fit(types.left, a) &&
         bounds_fit(types.right, b) &&
         (unit->prim != PRIM_DOT4_HALVES || bounds_fit(TYPE_I16, pair));
}

const Expr *without_widening(const Expr *integer) {
  bool widens = expr_is_prim(integer, PRIM_CAST) && !type_is_float(integer->operands[0]->type) &&
                type_is_integer(integer->type) &&
                type_holds(integer->type, integer->operands[0]->type);
  return widens ? without_widening(integer->operands[0]) : integer;
}
