// VNNI packing. Some matrix units multiply the two or four narrow numbers in each 32 bits, and add
// the products. So a contraction takes its terms a word at a time. A word comes from one load where
// the terms lie side by side, and else from a pack. A large const has the same words on every
// target, so one of them may make several of the unit's, which a short axis then counts:
//
//   across k in 0..K                        across k in 0..K / 4, part in 0..2
//     s += i32(x[k]) * i32(w[k])    to        s = dot2(words(x)[2 * k + part],
//                                                      widen2(word of w, part), s)
//
// Where a scale changes with each block of terms, the integers of a block become a sum of their
// own.
#include <math.h>
#include <stdlib.h>

#include "ir/index/prove.h"
#include "ir/tensor/conditions.h"
#include "ir/tensor/rewrite.h"
#include "passes/estimate.h"
#include "passes/integer_products.h"
#include "passes/schedule/contraction.h"
#include "passes/schedule/products/encodings.h"
#include "passes/schedule/products/products.h"
#include "passes/statics.h"

enum { BYTES = 4, NIBBLES = 8 };

typedef struct NarrowFactor {
  const Expr *value; // an integer, or a half
  Bounds bounds;
  Encoding encoding;
  const Expr *load; // whose buffer has its words, but for the bias; or NULL
} NarrowFactor;

typedef struct VnniPacking {
  const MatrixUnit *unit;
  NarrowFactor factors[2]; // in the unit's order
  const Var *terms;
  int span; // the terms of the longer word
} VnniPacking;

// The value without its widening casts, and without a number that is added, which goes to `*bias`.
static const Expr *without_bias(const Expr *value, int64_t *bias) {
  value = without_widening(value);
  bool adds = expr_is_prim(value, PRIM_ADD) && value->type == TYPE_I32 &&
              value->operands[1]->kind == EXPR_CONSTANT;
  *bias = adds ? (int64_t)value->operands[1]->constant.bits : 0;
  return adds ? without_widening(value->operands[0]) : value;
}

static bool takes(const MatrixUnit *unit, const NarrowFactor *a, const NarrowFactor *b) {
  FactorTypes types = unit->factors.items[0];
  if (type_is_float(types.left) || type_is_float(a->value->type))
    return a->value->type == types.left && b->value->type == types.right;
  return dot_unit_takes(unit, a->bounds, b->bounds);
}

static bool choose_unit(const Target *target, DType sum, VnniPacking *words) {
  FOR_EACH (unit, target->units)
    for (int left = 0; left < 2 && unit->place == FACTORS_VNNI_PACKED && unit->sum == sum; left++)
      if (takes(unit, &words->factors[left], &words->factors[1 - left])) {
        *words = (VnniPacking){unit, .factors = {words->factors[left], words->factors[1 - left]}};
        return true;
      }
  return false;
}

static bool lies_in_words(const Expr *load, const Var *terms, int count) {
  const Index *size = index_constant(load->ir, count);
  return is_contiguous(load->indices[0], terms) && index_exact_div(terms->end, size) &&
         index_exact_div(index_sub(load->indices[0], terms->index), size);
}

// A byte changes its signedness by its top bit, which is a bias of 128.
static void choose_encoding(const VnniPacking *words, NarrowFactor *factor) {
  int64_t bias = 0;
  const Expr *load = without_bias(factor->value, &bias);
  bool is_signed = factor->bounds.low < 0;
  factor->encoding = (Encoding){words->unit->k, .is_signed = is_signed};
  if (!is_plain_load(load) || tensor_is_local(load->tensor))
    return;
  bool is_byte =
      type_is_integer(load->type) && bounds_fit(is_signed ? TYPE_I8 : TYPE_U8, factor->bounds);
  int count = 4 / type_bytes(load->type);
  if (is_large_const(load->tensor) && is_byte) {
    factor->value = load;
    factor->encoding =
        (Encoding){!is_signed && factor->bounds.high < 16 ? NIBBLES : BYTES, bias, is_signed};
  } else if (!tensor_is_const(load->tensor) && count >= words->unit->k && load->type != TYPE_BOOL &&
             (!bias || (count == BYTES && is_byte && llabs(bias) == 128)) &&
             lies_in_words(load, words->terms, count)) {
    factor->load = load;
    factor->encoding = (Encoding){count, bias, is_signed};
  }
}

static const Expr *fetch_word(const VnniPacking *words, const NarrowFactor *factor,
                              const Index *word) {
  Ir *ir = word->ir;
  if (!factor->load)
    return encode_terms(factor->value, factor->encoding, words->terms, word);
  const Index *start = index_sub(factor->load->indices[0], words->terms->index);
  const Index *at =
      index_add(index_exact_div(start, index_constant(ir, factor->encoding.terms)), word);
  const Expr *bits = expr_load(buffer_as_words(factor->load->tensor), &at, NULL);
  return factor->encoding.bias ? expr_binary(PRIM_XOR, bits, expr_int(ir, TYPE_U32, 0x80808080))
                               : bits;
}

// The unit's operand that starts at a term.
static const Expr *operand_at(const VnniPacking *words, const NarrowFactor *factor,
                              const Index *term) {
  Ir *ir = term->ir;
  const Index *count = index_constant(ir, factor->encoding.terms);
  const Expr *word = fetch_word(words, factor, index_div(term, count));
  const Index *within = index_mod(term, count);
  const Index *four = index_constant(ir, BYTES);
  if (factor->encoding.terms == NIBBLES) {
    word = expr_binary(PRIM_SHR, word,
                       expr_cast(TYPE_U32, expr_index(index_times(index_div(within, four), 4))));
    word = expr_binary(PRIM_AND, word, expr_int(ir, TYPE_U32, 0x0f0f0f0f));
  }
  if (factor->encoding.terms >= BYTES && words->unit->k < BYTES) {
    word = factor->encoding.is_signed ? expr_bitcast(TYPE_I32, word) : word;
    const Index *half = index_div(index_mod(within, four), index_constant(ir, 2));
    word = expr_binary(PRIM_WIDEN2, word, expr_cast(word->type, expr_index(half)));
  }
  return word->type == words->unit->sum ? word : expr_bitcast(words->unit->sum, word);
}

static const Expr *add_halves(const Expr *halves, const Expr *sum) {
  return expr_ternary(PRIM_DOT2, halves, expr_int(sum->ir, TYPE_I32, 0x10001), sum);
}

// With no carry from the low half.
static const Expr *merge_halves(const Expr *a, const Expr *b) {
  const Expr *low = expr_int(a->ir, TYPE_I32, UINT16_MAX), *high = expr_unary(PRIM_NOT, low);
  return expr_binary(
      PRIM_OR, expr_binary(PRIM_AND, expr_binary(PRIM_ADD, a, b), low),
      expr_binary(PRIM_ADD, expr_binary(PRIM_AND, a, high), expr_binary(PRIM_AND, b, high)));
}

static const Expr *add_dot(const VnniPacking *words, const Index *term, const Expr *sum,
                           bool sum_is_halves) {
  const Expr *a = operand_at(words, &words->factors[0], term);
  const Expr *b = operand_at(words, &words->factors[1], term);
  if (words->unit->prim != PRIM_DOT4_HALVES || sum_is_halves)
    return expr_ternary(words->unit->prim, a, b, sum);
  return add_halves(expr_ternary(PRIM_DOT4_HALVES, a, b, expr_int(sum->ir, TYPE_I32, 0)), sum);
}

// Replaces an axis by one of words and, if `parts` is more than 1, a last one that counts them.
// Gives the first term of a part.
static const Index *split_terms(Stage *stage, const Var *terms, int span, int parts) {
  Ir *ir = terms->end->ir;
  const Var *word = axis_create(terms->name, index_ceil_div(terms->end, index_constant(ir, span)));
  Rewriter renamer = rewriter_create(ir, NULL, NULL);
  map_put(&renamer.vars, terms, word->index);
  stage->directives = rewrite_directives(&renamer, stage->directives);
  Axes reduced = stage->reduced;
  stage->reduced = (Axes){0};
  FOR_EACH (axis, reduced)
    PUSH(ir->arena, stage->reduced, axis == terms ? word : axis);
  if (parts == 1)
    return index_times(word->index, span);
  PUSH(ir->arena, stage->reduced, axis_create(WORD_PARTS, index_constant(ir, parts)));
  return index_add(index_times(word->index, span),
                   index_times(LAST(stage->reduced)->index, span / parts));
}

static const Expr *update_in_words(const VnniPacking *words, Stage *stage, bool has_part_axis,
                                   bool sum_is_halves) {
  int parts = words->span / words->unit->k;
  const Index *first = split_terms(stage, words->terms, words->span, has_part_axis ? parts : 1);
  const Expr *sum = expr_state(first->ir, words->unit->sum, 0);
  for (int part = 0; part < (has_part_axis ? 1 : parts); part++)
    sum = add_dot(words, index_plus(first, (int64_t)part * words->unit->k), sum, sum_is_halves);
  return sum;
}

static void sum_blocks_apart(const VnniPacking *words, Product *product,
                             const IntegerProduct *form) {
  Stage *outer = product->stage;
  Ir *ir = stage_context(outer);
  outer->reduced = axes_without(outer->reduced, axes_of(words->terms));
  Stage *inner = product->inner =
      stage_create(ir, STAGE_REDUCE, stage_domain(outer), axes_of(words->terms));
  Bounds term = bounds_of_product(words->factors[0].bounds, words->factors[1].bounds);
  double count = ceil((double)words->terms->end->range.high / BYTES) * 2;
  bool in_halves = words->unit->prim == PRIM_DOT4_HALVES &&
                   bounds_fit(TYPE_I16, bounds_of_product(term, (Bounds){0, count}));
  const Expr *state = expr_state(ir, TYPE_I32, 0);
  const Expr *update = update_in_words(words, inner, true, in_halves);
  const Expr *merge = in_halves ? merge_halves(state, expr_other(ir, TYPE_I32, 0))
                                : expr_binary(PRIM_ADD, state, expr_other(ir, TYPE_I32, 0));
  const Expr *zero = expr_int(ir, TYPE_I32, 0);
  const Expr *sum = tensor_at(stage_add_field(inner, "block", update, zero, merge), inner->axes);
  if (in_halves)
    sum = add_halves(sum, form->offset ? form->offset : zero);
  else if (form->offset)
    sum = expr_binary(PRIM_ADD, sum, form->offset);
  outer->fields[0].value = expr_replace(outer->fields[0].value, form->integer, sum);
}

// A product's one row may be no axis of its loads.
static bool is_one_sided(const Product *product, const Expr *factor) {
  bool is_right = axes_contain(factor->axes, product->columns);
  return factor->has_loads && axes_meet(factor->axes, product->stage->reduced) &&
         (axes_contain(factor->axes, product->rows) ? !is_right
                                                    : is_right || is_single_row(product->rows));
}

static const Var *longest_axis(Axes axes) {
  const Var *longest = axes.items[0];
  FOR_EACH (axis, axes)
    longest = estimate_extent(axis) >= estimate_extent(longest) ? axis : longest;
  return longest;
}

// Floats must be free to fuse.
static bool plan_words(const Product *product, const IntegerProduct *form, VnniPacking *words) {
  const Stage *stage = product->stage;
  Map known = {.arena = stage_context(stage)->arena};
  for (int i = 0; i < 2; i++) {
    const Expr *factor = form->factors[i];
    bool is_half = type_is_float(factor->type);
    if (!is_one_sided(product, factor) ||
        (is_half &&
         (!expr_is_prim(factor, PRIM_CAST) || !expr_is_prim(stage->fields[0].value, PRIM_FMA))))
      return false;
    words->factors[i] =
        (NarrowFactor){is_half ? factor->operands[0] : factor, .bounds = bounds_of(&known, factor)};
  }
  if (!choose_unit(product->target, form->factors[0]->type, words))
    return false;
  words->terms = form->block ? form->block : longest_axis(stage->reduced);
  for (int i = 0; i < 2; i++) {
    choose_encoding(words, &words->factors[i]);
    words->span = (int)fmax(words->span, words->factors[i].encoding.terms);
  }
  // The shorter words would be loaded past the end of their row.
  for (int i = 0; i < 2 && !index_exact_div(words->terms->end,
                                            index_constant(words->terms->end->ir, words->span));
       i++)
    if (words->factors[i].load)
      words->factors[i] =
          (NarrowFactor){words->factors[i].value, .encoding = {.terms = words->unit->k}};
  return true;
}

int count_word_loads(const Product *product) {
  IntegerProduct form = {0};
  VnniPacking words = {0};
  if (!axes_are_plain(product->stage->reduced) || !summed_factors(product->stage, form.factors) ||
      !plan_words(product, &form, &words))
    return -1;
  return (words.factors[0].load != NULL) + (words.factors[1].load != NULL);
}

// A const of 4 bits beside floats, or one of bf16, is decoded term by term.
static bool decode_words(Stage *stage) {
  const Expr *load = large_const_of(stage);
  Axes candidates = load ? axes_among(stage->reduced, load->axes) : (Axes){0};
  if (!candidates.count || !is_plain_load(load) || stage->field_count > 1)
    return false;
  Ir *ir = load->ir;
  const Index *nibbles = index_constant(ir, NIBBLES);
  const Var *terms = has_nibbles(load) && LAST(candidates) == LAST(stage->reduced) &&
                             index_exact_div(LAST(candidates)->end, nibbles)
                         ? LAST(candidates)
                         : longest_axis(candidates);
  Encoding encoding = {.terms = 2};
  if (has_nibbles(load) && index_exact_div(terms->end, nibbles))
    encoding = (Encoding){NIBBLES, .bias = -const_range(load->tensor->param).low};
  else if (!lies_in_pairs(load, terms))
    return false;
  const Index *term = split_terms(stage, terms, encoding.terms, encoding.terms);
  const Expr *word =
      encode_terms(load, encoding, terms, index_div(term, index_constant(ir, encoding.terms)));
  Rewriter rewriter = rewriter_create(ir, NULL, NULL);
  map_put(&rewriter.vars, terms, term);
  map_put(&rewriter.done, load,
          decode_term(word, encoding, LAST(stage->reduced)->index, load->type));
  stage->fields[0].value = rewrite_expr(&rewriter, stage->fields[0].value);
  return true;
}

bool pack_terms_for_vnni(Product *product, PlanKind kind) {
  Stage *stage = product->stage;
  IntegerProduct form = {0};
  VnniPacking words = {0};
  if (product->inner || !axes_are_plain(stage->reduced))
    return false;
  bool is_product =
      (kind == PLAN_TILES && !stage->directives.count && find_scaled_blocks(stage, &form)) ||
      summed_factors(stage, form.factors);
  if (!is_product || !plan_words(product, &form, &words))
    return kind == PLAN_TILES && decode_words(stage);
  if (kind != PLAN_TILES && (!words.factors[0].load || !words.factors[1].load ||
                             words.factors[0].encoding.terms != words.factors[1].encoding.terms))
    return false;
  if (form.block)
    sum_blocks_apart(&words, product, &form);
  else
    stage->fields[0].value = update_in_words(&words, stage, kind == PLAN_TILES, false);
  return true;
}
