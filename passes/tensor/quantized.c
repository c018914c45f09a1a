// A product of dequantized integers is summed in integers, after Jacob and others' "Quantization
// and training of neural networks". Scales move out of the sum, and zero points become corrections:
//
//     sum((a - p) * s * (w - q) * t)   =   (sum(a * w) - q * sum(a) - p * sum(w - q)) * s * t
//
// That frees the codes to take the signedness that the target's dot product instruction wants. The
// weights' is the same for all levels, so that a library holds them once. Scales that change with
// each block of terms stay in the sum, in the form of passes/integer_products.h.
#include <assert.h>
#include <math.h>

#include "ir/tensor/conditions.h"
#include "ir/tensor/dead.h"
#include "passes/estimate.h"
#include "passes/integer_products.h"
#include "passes/schedule/contraction.h"
#include "passes/statics.h"
#include "passes/tensor/factors.h"
#include "passes/tensor/tensor.h"

enum { FEWEST_TERMS = 8, LONGEST_BLOCK = 1 << 12, MOST_DECODING_NODES = 10 };
enum { DATA, WEIGHTS };

typedef struct Quantizer {
  Ir *ir;
  const Target *target;
  bool keeps_rounding;
  Factoring factoring;

} Quantizer;

typedef struct Sum {
  Stage *stage;
  Axes reduced, inner; // the second are those of the first along which only the codes change
  const Expr *factors[2];
  Quantized sides[2];
  bool has_const_weights;
} Sum;

static double count_elements(const Expr *code) {
  double most = 0;
  Exprs nodes = expr_nodes(code);
  FOR_EACH (node, nodes)
    most = node->kind == EXPR_LOAD ? fmax(most, estimate_index(tensor_size(node->tensor))) : most;
  return most;
}

static bool is_known(const Expr *code) {
  Statics statics = statics_create(code->ir->scratch);
  Exprs nodes = expr_nodes(code);
  FOR_EACH (node, nodes)
    if (node->kind == EXPR_LOAD && !is_static(&statics, node))
      return false;
  return true;
}

static Axes axes_of_parameters(const Sum *sum) {
  Axes axes = {0};
  for (int i = 0; i < 4; i++) {
    const Expr *parameter = i % 2 ? sum->sides[i / 2].zero : sum->sides[i / 2].scale;
    axes = parameter ? axes_union(parameter->ir->arena, axes, parameter->axes) : axes;
  }
  return axes;
}

static bool analyse(Quantizer *quantizer, Sum *sum) {
  for (int i = 0; i < 2; i++) {
    sum->sides[i] = take_apart(&quantizer->factoring, sum->factors[i], NULL);
    if (!sum->sides[i].code || axes_without(sum->reduced, sum->sides[i].code->axes).count)
      return false;
  }
  const Expr *first = sum->sides[0].code, *second = sum->sides[1].code;
  if (is_known(first) != is_known(second) ? is_known(first)
                                          : count_elements(first) > count_elements(second))
    *sum = (Sum){sum->stage, sum->reduced, .factors = {sum->factors[1], sum->factors[0]},
                 .sides = {sum->sides[1], sum->sides[0]}};
  sum->has_const_weights = is_known(sum->sides[WEIGHTS].code);
  sum->inner = axes_without(sum->reduced, axes_of_parameters(sum));
  return true;
}

// The least constant that a scale's subscripts divide the axis by; else 0.
static int64_t block_length(const Sum *sum, const Var *axis) {
  int64_t least = 0;
  for (int side = 0; side < 2; side++) {
    Exprs nodes = sum->sides[side].scale ? expr_nodes(sum->sides[side].scale) : (Exprs){0};
    FOR_EACH (node, nodes)
      for (int i = 0; i < node->index_count; i++)
        FOR_EACH (term, *node->indices[i]) {
          const Atom *atom = term.degree == 1 ? term.factors[0] : NULL;
          int64_t length = 0;
          if (atom && atom->kind == ATOM_DIV && index_uses(atom->left, axis) &&
              index_as_constant(atom->right, &length))
            least = least && least < length ? least : length;
        }
  }
  return least;
}

static bool split_into_blocks(Quantizer *quantizer, Sum *sum) {
  const Var *axis = LAST(sum->reduced);
  int64_t length = block_length(sum, axis);
  const Index *count =
      length ? index_exact_div(axis->end, index_constant(quantizer->ir, length)) : NULL;
  if (!count)
    return false;
  const Var *block = axis_create("block", count);
  const Var *term = axis_create(axis->name, index_constant(quantizer->ir, length));
  const Index *at = index_add(index_times(block->index, length), term->index);
  sum->reduced = axes_joined(axes_without(sum->reduced, axes_of(axis)),
                             axes_joined(axes_of(block), axes_of(term)));
  for (int i = 0; i < 2; i++)
    sum->factors[i] = expr_substitute(sum->factors[i], axes_of(axis), &at);
  return analyse(quantizer, sum);
}

static bool has_blocks(const Sum *sum) {
  return sum->inner.count < sum->reduced.count;
}

static Bounds value_bounds(Quantizer *quantizer, Quantized side) {
  return side.zero ? bounds_of_operation(PRIM_SUB, side.bounds,
                                         bounds_of(&quantizer->factoring.bounds, side.zero))
                   : side.bounds;
}

// The corrections may wrap on the way, but not the result. Some weights must serve no other result.
static bool is_worth_rewriting(Quantizer *quantizer, const Sum *sum) {
  Bounds term = bounds_of_product(value_bounds(quantizer, sum->sides[0]),
                                  value_bounds(quantizer, sum->sides[1]));
  double terms = count_static_points(sum->inner);
  DType type = sum->stage->fields[0].tensor->type;
  Axes columns = axes_without(axes_among(sum->stage->axes, sum->sides[WEIGHTS].code->axes),
                              sum->sides[DATA].code->axes);
  if (terms < FEWEST_TERMS || estimate_points(columns) < 4 ||
      (type != TYPE_I32 && !bounds_fit(TYPE_I32, bounds_of_product(term, (Bounds){0, terms}))))
    return false;
  return !has_blocks(sum) ||
         (sum->has_const_weights && type == TYPE_F32 && sum->inner.count == 1 &&
          terms <= LONGEST_BLOCK && sum->inner.items[0]->end->range.low == (int64_t)terms);
}

// The least bias that takes the codes into a type of bytes; else their type is an i16.
static Storing as_bytes(Bounds bounds, DType type) {
  Bounds room = bounds_of_type(type);
  if (bounds.high - bounds.low > room.high - room.low)
    return (Storing){.type = TYPE_I16};
  double bias = bounds.low < room.low ? room.low - bounds.low : fmin(room.high - bounds.high, 0);
  bool flips = bias != 0 && !bounds_fit_nibble(bounds) &&
               bounds_fit(type == TYPE_U8 ? TYPE_I8 : TYPE_U8, bounds);
  return (Storing){type, .bias = flips ? (type == TYPE_U8 ? 128 : -128) : (int)bias};
}

static Bounds biased(Bounds bounds, Storing storing) {
  return (Bounds){bounds.low + storing.bias, bounds.high + storing.bias};
}

static bool multiplies_bytes(const Target *target, Bounds a, Bounds b) {
  FOR_EACH (unit, target->units)
    if (unit->k == 4 && (dot_unit_takes(unit, a, b) || dot_unit_takes(unit, b, a)))
      return true;
  return false;
}

// Nibbles are unsigned. Where one factor must be, so are weights in blocks, since the other
// correction would have to be stored for each block. Elsewhere they are signed, since theirs is
// then made at compile time.
static void choose_storing(const Quantizer *quantizer, const Sum *sum, Storing storing[2]) {
  Bounds data = sum->sides[DATA].bounds, weights = sum->sides[WEIGHTS].bounds;
  bool is_nibble = sum->has_const_weights && bounds_fit_nibble(weights);
  const Target *target = quantizer->target;
  Bounds any_signed = bounds_of_type(TYPE_I8);
  bool needs_unsigned = !multiplies_bytes(target, any_signed, any_signed);
  bool are_unsigned =
      is_nibble ||
      (needs_unsigned &&
       (has_blocks(sum) || (!sum->has_const_weights && weights.low >= 0 && data.low < 0)));
  bool is_data_unsigned =
      !are_unsigned && (needs_unsigned || (!has_blocks(sum) && data.low >= 0 &&
                                           multiplies_bytes(target, data, any_signed)));
  storing[WEIGHTS] = is_nibble && weights.high > 15
                         ? (Storing){TYPE_U8, .bias = (int)-weights.low}
                         : as_bytes(weights, are_unsigned ? TYPE_U8 : TYPE_I8);
  storing[DATA] = as_bytes(data, is_data_unsigned ? TYPE_U8 : TYPE_I8);
  bool takes_bytes =
      multiplies_bytes(target, biased(data, storing[DATA]), biased(weights, storing[WEIGHTS]));
  if (!takes_bytes)
    storing[DATA] = (Storing){.type = TYPE_I16};
  if (!takes_bytes && !sum->has_const_weights)
    storing[WEIGHTS] =
        (Storing){.type = bounds_fit(TYPE_U8, sum->sides[WEIGHTS].bounds)   ? TYPE_U8
                          : bounds_fit(TYPE_I8, sum->sides[WEIGHTS].bounds) ? TYPE_I8
                                                                            : TYPE_I16};
  storing[DATA].copies_arguments = sum->has_const_weights;
}

// A stage of its own for a value at these axes, summed over `summed` if there are any.
static const Expr *compute_before(Quantizer *quantizer, const Sum *sum, const Expr *value,
                                  Axes summed) {
  Ir *ir = quantizer->ir;
  Axes kept =
      axes_without(axes_among(axes_joined(sum->stage->axes, sum->reduced), value->axes), summed);
  Stage *stage = stage_create(ir, summed.count ? STAGE_REDUCE : STAGE_MAP, (Axes){0}, (Axes){0});
  Rewriter copier = rewriter_create(ir, NULL, NULL);
  Axes all = axes_joined(kept, summed);
  FOR_EACH (axis, all) {
    Axes *list = axis_at < kept.count ? &stage->axes : &stage->reduced;
    PUSH(ir->arena, *list, axis_create(axis->name, axis->end));
    map_put(&copier.vars, axis, LAST(*list)->index);
  }
  value = rewrite_expr(&copier, value);
  const Expr *state = expr_state(ir, TYPE_I32, 0);
  Tensor *result = summed.count
                       ? stage_add_field(stage, "correction", expr_binary(PRIM_ADD, state, value),
                                         expr_int(ir, TYPE_I32, 0),
                                         expr_binary(PRIM_ADD, state, expr_other(ir, TYPE_I32, 0)))
                       : stage_add_field(stage, "scale", value, NULL, NULL);

  return tensor_at(result, kept);
}

// A code that was cast down only to be stored, and then was not.
static const Expr *as_i32(const Expr *code) {
  bool is_back =
      expr_is_prim(code, PRIM_CAST) && code->operands[0]->type == TYPE_I32 &&
      expr_is_prim(code->operands[0], PRIM_ADD) &&
      bounds_fit(code->type, bounds_of(&(Map){.arena = code->ir->arena}, code->operands[0]));
  return is_back ? code->operands[0] : expr_as_type(TYPE_I32, without_widening(code));
}

// Minus a zero point times a sum. A constant goes into the sum.
static const Expr *correction(Quantizer *quantizer, const Sum *sum, const Expr *zero,
                              const Expr *term) {
  if (zero->kind == EXPR_CONSTANT) {
    const Expr *factor = expr_int(quantizer->ir, TYPE_I32, -(int64_t)zero->constant.bits);
    const Expr *total = compute_before(quantizer, sum, term, sum->inner);
    return compute_before(quantizer, sum, expr_binary(PRIM_MUL, total, factor), (Axes){0});
  }
  return expr_binary(PRIM_MUL, expr_unary(PRIM_NEG, zero),
                     compute_before(quantizer, sum, term, sum->inner));
}

static const Expr *corrections(Quantizer *quantizer, const Sum *sum, const Expr *const codes[2]) {
  const Expr *of_data = sum->sides[DATA].zero, *of_weights = sum->sides[WEIGHTS].zero;
  const Expr *first = of_weights ? correction(quantizer, sum, of_weights, codes[DATA]) : NULL;
  const Expr *weights =
      of_weights ? expr_binary(PRIM_SUB, codes[WEIGHTS], of_weights) : codes[WEIGHTS];
  const Expr *second = of_data ? correction(quantizer, sum, of_data, weights) : NULL;
  return first && second ? expr_binary(PRIM_ADD, first, second) : first ? first : second;
}

static const Expr *times(const Expr *a, const Expr *b) {
  return a && b ? expr_binary(PRIM_MUL, a, b) : a ? a : b;
}

static void sum_in_blocks(Quantizer *quantizer, const Sum *sum, IntegerProduct form) {
  const Expr *scale = sum->sides[DATA].scale;
  if (scale && scale->kind == EXPR_PRIM && scale->axes.count)
    scale = compute_before(quantizer, sum, scale, (Axes){0});
  scale = times(scale, sum->sides[WEIGHTS].scale);
  Field *field = &sum->stage->fields[0];
  assert(sum->inner.items);
  form.block = sum->inner.items[0];
  const Expr *product = added_product(field->value);
  const Expr *operands[] = {expr_cast(TYPE_F32, scaled_block_integer(&form)),
                            scale ? scale : expr_float(quantizer->ir, TYPE_F32, 1),
                            product->operands[2]};
  field->value = expr_replace(field->value, product, expr_rebuild(product, operands, NULL));
  sum->stage->reduced = axes_joined(axes_without(sum->reduced, sum->inner), sum->inner);
}

// The stage becomes the map that finishes the sum.
static void sum_at_once(Quantizer *quantizer, const Sum *sum, IntegerProduct form) {
  Stage *stage = sum->stage;
  Field *field = &stage->fields[0];
  const Expr *product = expr_binary(PRIM_MUL, form.factors[0], form.factors[1]);
  const Expr *scale = times(sum->sides[DATA].scale, sum->sides[WEIGHTS].scale);
  if (field->tensor->type == TYPE_I32 && !form.offset) {
    field->value = expr_binary(PRIM_ADD, expr_state(quantizer->ir, TYPE_I32, 0), product);
    return;
  }
  const Expr *total = compute_before(quantizer, sum, product, sum->inner);
  total->tensor->name = field->tensor->name;
  total = form.offset ? expr_binary(PRIM_ADD, total, form.offset) : total;
  *field = (Field){field->tensor, .value = times(expr_as_type(field->tensor->type, total), scale)};
  stage->kind = STAGE_MAP;
  stage->reduced = (Axes){0};
}

static bool rewrite_sum(Quantizer *quantizer, Stage *stage) {
  Sum sum = {stage, .reduced = stage->reduced};
  if (!summed_factors(stage, sum.factors) || stage->directives.count || stage->only_if ||
      stage->fields[0].value->has_checks || !axes_are_plain(stage_domain(stage)) ||
      !expr_is_number(stage->fields[0].initial, 0) ||
      (type_is_float(sum.factors[0]->type) ? quantizer->keeps_rounding
                                           : type_bytes(sum.factors[0]->type) < 4))
    return false;
  quantizer->ir->position = stage->position;
  if (!analyse(quantizer, &sum) || (!sum.inner.count && !split_into_blocks(quantizer, &sum)) ||
      !is_worth_rewriting(quantizer, &sum))
    return false;
  Storing storing[2];
  choose_storing(quantizer, &sum, storing);
  IntegerProduct form = {0};
  for (int i = 0; i < 2; i++) {
    sum.sides[i] = take_apart(&quantizer->factoring, sum.factors[i], &storing[i]);
    form.factors[i] = as_i32(sum.sides[i].code);
  }
  form.offset = corrections(quantizer, &sum, form.factors);
  (has_blocks(&sum) ? sum_in_blocks : sum_at_once)(quantizer, &sum, form);
  return true;
}

static const Expr *inline_decoder(Rewriter *rewriter, const Expr *load) {
  bool decodes = load->kind == EXPR_LOAD && map_get(rewriter->state, load->tensor) &&
                 !load->has_checks &&
                 expr_nodes(load->tensor->stage->fields[0].value).count <= MOST_DECODING_NODES;
  return decodes ? load_inlined(load) : load;
}

// Each new stage goes before the first that reads it.
static void place(const Quantizer *quantizer, Stage *stage, Map *placed, Stages *stages) {
  if (!map_add(placed, stage))
    return;
  Rewriter inliner =
      rewriter_create(quantizer->ir, inline_decoder, (void *)&quantizer->factoring.decoders);
  rewrite_stage(&inliner, stage);
  Tensors inputs = stage_inputs(stage);
  FOR_EACH (input, inputs)
    if (input->stage)
      place(quantizer, input->stage, placed, stages);
  PUSH(quantizer->ir->arena, *stages, stage);
}

bool sum_in_integers(Variant *variant) {
  Function *function = variant->body;
  Arena *arena = function->ir->arena;
  Quantizer quantizer = {function->ir, &variant->target, function->numerics.math == MATH_STRICT,
                         .factoring = factoring_create(arena)};
  bool changed = false;
  FOR_EACH (stage, function->stages)
    changed |= matrix_unit_with(variant->target.units, FACTORS_VNNI_PACKED) &&
               rewrite_sum(&quantizer, stage);
  if (!changed)
    return false;
  Stages all = function->stages;
  Map placed = {.arena = arena};
  function->stages = (Stages){0};
  FOR_EACH (stage, all)
    place(&quantizer, stage, &placed, &function->stages);
  remove_dead_stages(function);
  share_stages(function);
  return true;
}
