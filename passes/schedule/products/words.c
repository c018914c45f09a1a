// Some instructions multiply the two or four narrow numbers in each 32 bits, and add the products.
// So a factor's neighbouring terms are joined into words, which its pack then holds.
#include "ir/tensor/conditions.h"
#include "ir/tensor/rewrite.h"
#include "passes/estimate.h"
#include "passes/schedule/products/products.h"

enum { WORD_BITS = 32, DEEPEST_SUM = 2 };

// `legalize` has made the widening of a bf16 a shift.
static const Expr *bits_of_bf16(const Expr *factor) {
  const Expr *shift = expr_is_prim(factor, PRIM_BITCAST) ? factor->operands[0] : factor;
  bool is_widened = expr_is_prim(shift, PRIM_SHL) && expr_is_number(shift->operands[1], 16) &&
                    expr_is_prim(shift->operands[0], PRIM_CAST) &&
                    shift->operands[0]->operands[0]->type == TYPE_U16;
  return is_widened ? shift->operands[0] : NULL;
}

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

static bool fits(const Expr *factor, DType type) {
  Interval range = range_of(factor, DEEPEST_SUM);
  return range.low >= type_range(type).low && range.high <= type_range(type).high;
}

// Replaces the factors by their bits, as u32, and returns how many go into a word; or else 1.
static int narrow_factors(const Product *product, const Expr *factors[2]) {
  const Target *target = product->target;
  if (factors[0]->type == TYPE_F32) {
    factors[0] = bits_of_bf16(factors[0]);
    factors[1] = bits_of_bf16(factors[1]);
    bool is_fused = expr_is_prim(product->stage->fields[0].value, PRIM_FMA);
    return target->has_bf16_dots && is_fused && factors[0] && factors[1] ? 2 : 1;
  }
  if (factors[0]->type != TYPE_I32 || !fits(factors[0], TYPE_I16) || !fits(factors[1], TYPE_I16))
    return 1;
  int first = !fits(factors[0], TYPE_U8);
  const Expr *ordered[] = {factors[first], factors[1 - first]};
  bool are_bytes = target->has_byte_dots && fits(ordered[0], TYPE_U8) && fits(ordered[1], TYPE_I8);
  for (int i = 0; i < 2; i++)
    factors[i] = expr_cast(TYPE_U32, expr_cast(are_bytes ? TYPE_U8 : TYPE_U16, ordered[i]));
  return are_bytes ? 4 : 2;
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

void join_terms_in_words(Product *product) {
  Stage *stage = product->stage;
  const Expr *factors[2];
  if (!summed_factors(stage, factors) || !is_one_sided(product, factors[0]) ||
      !is_one_sided(product, factors[1]) || !axes_are_plain(stage->reduced))
    return;
  DType type = factors[0]->type;
  int count = narrow_factors(product, factors);
  const Var *terms = stage->reduced.items[0];
  FOR_EACH (axis, stage->reduced)
    terms = estimate_extent(axis) >= estimate_extent(terms) ? axis : terms;
  if (count == 1)
    return;
  Ir *ir = terms->end->ir;
  const Var *words =
      axis_create(terms->name, index_ceil_div(terms->end, index_constant(ir, count)));
  for (int i = 0; i < 2; i++)
    factors[i] = expr_bitcast(type, join_terms(factors[i], terms, words, count));
  stage->fields[0].value = expr_ternary(count == 2 ? PRIM_DOT2 : PRIM_DOT4, factors[0], factors[1],
                                        expr_state(ir, type, 0));
  Axes reduced = stage->reduced;
  stage->reduced = (Axes){0};
  FOR_EACH (axis, reduced)
    PUSH(ir->arena, stage->reduced, axis == terms ? words : axis);
}
