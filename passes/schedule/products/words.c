// VNNI packing. Some matrix units multiply the two or four narrow numbers in each 32 bits, and add
// the products. So a factor's neighbouring terms are joined into words, which its pack then holds.
#include "ir/tensor/conditions.h"
#include "ir/tensor/rewrite.h"
#include "passes/estimate.h"
#include "passes/schedule/products/products.h"

enum { WORD_BITS = 32, DEEPEST_SUM = 2 };

// Of an i32 that is made of narrower numbers, as one with a zero point is.
static Interval range_of(const Expr *factor, int depth) {
  if (factor->kind == EXPR_CONSTANT)
    return (Interval){(int64_t)factor->constant.bits, (int64_t)factor->constant.bits};
  if (expr_is_prim(factor, PRIM_CAST) && type_holds(TYPE_I32, factor->operands[0]->type))
    return type_range(factor->operands[0]->type);
  if (!depth || (!expr_is_prim(factor, PRIM_ADD) && !expr_is_prim(factor, PRIM_SUB)))
    return type_range(TYPE_I32);
  Interval a = range_of(factor->operands[0], depth - 1);
  Interval b = range_of(factor->operands[1], depth - 1);
  return factor->prim == PRIM_ADD ? (Interval){a.low + b.low, a.high + b.high}
                                  : (Interval){a.low - b.high, a.high - b.low};
}

// The factor's bits in a narrower type, as a u32; NULL if that may not hold it.
static const Expr *narrow_bits(const Expr *factor, DType type) {
  if (type_is_float(type))
    return expr_is_prim(factor, PRIM_CAST) && factor->operands[0]->type == type
               ? expr_cast(TYPE_U32, expr_bitcast(TYPE_U16, factor->operands[0]))
               : NULL;
  Interval range = range_of(factor, DEEPEST_SUM);
  return range.low >= type_range(type).low && range.high <= type_range(type).high
             ? expr_cast(TYPE_U32, expr_cast(type_bytes(type) == 1 ? TYPE_U8 : TYPE_U16, factor))
             : NULL;
}

// The first unit that takes the factors, which are replaced by their bits in its order; or NULL.
// Floats must be free to fuse.
static const MatrixUnit *choose_unit(const Product *product, const Expr *factors[2]) {
  const Expr *update = product->stage->fields[0].value;
  if (type_is_float(update->type) && !expr_is_prim(update, PRIM_FMA))
    return NULL;
  FOR_EACH (unit, product->target->units)
    for (int left = 0; left < 2 && unit->place == FACTORS_IN_WORDS && unit->sum == update->type;
         left++) {
      const Expr *a = narrow_bits(factors[left], unit->factors.items[0].left);
      const Expr *b = narrow_bits(factors[1 - left], unit->factors.items[0].right);
      if (a && b) {
        factors[0] = a;
        factors[1] = b;
        return unit;
      }
    }
  return NULL;
}

// Terms past the end are 0.
static const Expr *join_terms(const Expr *bits, const Var *terms, const Var *words, int count) {
  Ir *ir = bits->ir;
  const Expr *word = NULL;
  for (int part = 0; part < count; part++) {
    const Index *at = index_plus(index_times(words->index, count), part);
    const Expr *value = expr_substitute(bits, axes_of(terms), &at);
    const Expr *exists = condition_less(at, terms->end);
    if (part && decide(NULL, exists) != ALWAYS)
      value = expr_select(exists, expr_guard(value, exists), expr_int(ir, TYPE_U32, 0));
    value = expr_binary(PRIM_SHL, value, expr_int(ir, TYPE_U32, (int64_t)part * WORD_BITS / count));
    word = word ? expr_binary(PRIM_OR, word, value) : value;
  }
  return word;
}

static bool is_one_sided(const Product *product, const Expr *factor) {
  return factor->has_loads && axes_meet(factor->axes, product->stage->reduced) &&
         axes_contain(factor->axes, product->rows) != axes_contain(factor->axes, product->columns);
}

bool join_terms_in_words(Product *product) {
  Stage *stage = product->stage;
  const Expr *factors[2];
  if (!summed_factors(stage, factors) || !is_one_sided(product, factors[0]) ||
      !is_one_sided(product, factors[1]) || !axes_are_plain(stage->reduced))
    return false;
  const MatrixUnit *unit = choose_unit(product, factors);
  if (!unit)
    return false;
  const Var *terms = stage->reduced.items[0];
  FOR_EACH (axis, stage->reduced)
    terms = estimate_extent(axis) >= estimate_extent(terms) ? axis : terms;
  Ir *ir = terms->end->ir;
  const Var *words =
      axis_create(terms->name, index_ceil_div(terms->end, index_constant(ir, unit->k)));
  for (int i = 0; i < 2; i++)
    factors[i] = expr_bitcast(unit->sum, join_terms(factors[i], terms, words, unit->k));
  stage->fields[0].value =
      expr_ternary(unit->prim, factors[0], factors[1], expr_state(ir, unit->sum, 0));
  Rewriter renamer = rewriter_create(ir, NULL, NULL);
  map_put(&renamer.vars, terms, words->index);
  stage->directives = rewrite_directives(&renamer, stage->directives);
  Axes reduced = stage->reduced;
  stage->reduced = (Axes){0};
  FOR_EACH (axis, reduced)
    PUSH(ir->arena, stage->reduced, axis == terms ? words : axis);
  return true;
}
