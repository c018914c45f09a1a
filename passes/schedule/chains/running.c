// The algebra of a running maximum, as stages.
#include "passes/schedule/chains/running.h"

#include <float.h>

#include "ir/tensor/conditions.h"
#include "passes/schedule/copies.h"
#include "passes/tensor/math/math.h"

OnlineSoftmax start_running(const Chain *chain, const Weighting *weighting, const Target *target) {
  Ir *ir = chain->key->end->ir;
  return (OnlineSoftmax){chain,       weighting,
                         target,      rewriter_create(ir, NULL, NULL),
                         chain->rows, .partials = {.arena = ir->arena}};
}

Axes renamed_axes(OnlineSoftmax *running, Axes axes) {
  Axes renamed = {0};
  FOR_EACH (axis, axes)
    PUSH(running->renamer.ir->arena, renamed, rewrite_axis(&running->renamer, axis));
  return renamed;
}

static const Expr *append_stage(Stages *stages, StageKind kind, Axes axes, const Var *reduced,
                                const char *name, Field like) {
  Stage *stage = stage_create(like.value->ir, kind, axes, axes_of(reduced));
  PUSH(like.value->ir->arena, *stages, stage);
  return tensor_at(stage_add_field(stage, name, like.value, like.initial, like.merge), axes);
}

const Expr *append_reduction(Stages *stages, Axes axes, const Var *reduced, const char *name,
                             Field like) {
  return append_stage(stages, STAGE_REDUCE, axes, reduced, name, like);
}

const Expr *append_local(Stages *stages, Axes axes, const char *name, const Expr *value) {
  return append_stage(stages, STAGE_MAP, axes, NULL, name, (Field){.value = value});
}

// Then no exponent is positive, not even that of an infinite term.
static bool subtracts_only_maximum(const Weighting *weighting) {
  const Stage *maximum = weighting->maximum;
  FOR_EACH (sum, weighting->sums)
    if (sum.subtracted && sum.subtracted != tensor_at(maximum->fields[0].tensor, maximum->axes))
      return false;
  return true;
}

static const Expr *largest_finite(const Expr *like, double sign) {
  return expr_float(like->ir, like->type, sign * (like->type == TYPE_F32 ? FLT_MAX : DBL_MAX));
}

// A shift is never -inf, so that blocks which are all -inf get weights of 0. Nor is it +inf where
// the sum of an infinite term must be that, as for a logsumexp.
static const Expr *shift_for(const OnlineSoftmax *running, const Expr *earlier, const Expr *top) {
  const Expr *shift = expr_binary(PRIM_MAX, earlier, top);
  return subtracts_only_maximum(running->weighting)
             ? shift
             : expr_binary(PRIM_MIN, shift, largest_finite(top, 1));
}

static const Expr *last_shift(const OnlineSoftmax *running, const Map *partials) {
  const Expr *top = map_get(partials, running->weighting->maximum);
  return shift_for(running, largest_finite(top, -1), top);
}

static const Expr *decay(const OnlineSoftmax *running, const Expr *value, const Expr *shift) {
  const Expr *power = apply_curve(running->weighting, expr_binary(PRIM_SUB, value, shift));
  if (running->target->is_preview)
    return rough_exponential(power);
  return expr_is_prim(power, PRIM_EXP) && subtracts_only_maximum(running->weighting)
             ? expr_unary(PRIM_EXP_NONPOSITIVE, power->operands[0])
             : power;
}

const Expr *add_part(OnlineSoftmax *running, const Stage *whole, const Expr *update) {
  Field field = whole->fields[0];
  field.value = update;
  return append_reduction(&running->steps, renamed_axes(running, whole->axes), running->key,
                          stage_name(whole), field);
}

// On a CPU the blocks of an f32 fold are added in f64, as those of any long sum are.
void add_partial(OnlineSoftmax *running, const KeySum *sum, const Expr *part) {
  Ir *ir = part->ir;
  const Stage *whole = sum->stage;
  Field field = whole->fields[0];
  bool is_wide = field_is_f32_sum(&field) && part_of(running->chain, whole) == PART_FOLD &&
                 !running->target->is_gpu;
  DType type = is_wide ? TYPE_F64 : part->type;
  const Expr *state = expr_state(ir, type, 0);
  const Expr *own = expr_as_type(type, part);
  const Expr *rescale =
      sum->subtracted && running->rescale ? expr_as_type(type, running->rescale) : NULL;
  const Expr *update = rescale && running->target->has_fma
                           ? expr_ternary(PRIM_FMA, state, rescale, own)
                       : rescale ? expr_binary(PRIM_ADD, expr_binary(PRIM_MUL, state, rescale), own)
                       : is_wide ? expr_binary(PRIM_ADD, state, own)
                                 : expr_replace(field.merge, expr_other(ir, type, 0), own);
  const Expr *initial =
      is_wide ? expr_float(ir, type, scalar_to_double(field.initial->constant)) : field.initial;
  const Expr *partial = append_reduction(
      &running->steps, renamed_axes(running, whole->axes), running->block, stage_name(whole),
      (Field){NULL, update, initial, rescale || is_wide ? NULL : field.merge});
  map_put(&running->partials, whole, expr_as_type(part->type, partial));
}

// A term that is NaN makes its weight and every weighted sum NaN, whatever the shift.
static bool only_shifts(const OnlineSoftmax *running) {
  FOR_EACH (stage, running->chain->stages) {
    Tensors inputs =
        axes_contain(stage_domain(stage), running->chain->key) ? (Tensors){0} : stage_inputs(stage);
    FOR_EACH (input, inputs)
      if (input->stage == running->weighting->maximum)
        return false;
  }
  return subtracts_only_maximum(running->weighting);
}

// On a GPU a maximum that looks for NaN takes twice the instructions.
static const Expr *larger_term(const OnlineSoftmax *running, const Expr *state, const Expr *term) {
  return running->target->is_gpu && only_shifts(running)
             ? expr_select(expr_binary(PRIM_LT, state, term), term, state)
             : expr_binary(PRIM_MAX, state, term);
}

void follow_maximum(OnlineSoftmax *running, const Expr *term) {
  Ir *ir = term->ir;
  const Stage *maximum = running->weighting->maximum;
  Axes points = axes_joined(running->rows, axes_of(running->key));
  term = append_local(&running->steps, points, "term", term);
  const Expr *state = expr_state(ir, term->type, 0);
  const Expr *top = add_part(running, maximum, larger_term(running, state, term));
  add_partial(running, &(KeySum){.stage = maximum}, top);
  Axes blocks = axes_joined(running->rows, axes_of(running->block));
  Field scan = {.value = shift_for(running, state, top), .initial = largest_finite(top, -1)};
  const Expr *shift =
      append_stage(&running->steps, STAGE_SCAN, blocks, running->block, "shift", scan);
  running->rescale =
      tensor_at(stage_add_field(LAST(running->steps), "rescale", decay(running, state, scan.value),
                                expr_int(ir, term->type, 0), NULL),
                blocks);
  running->weight = append_local(&running->steps, points, "weight", decay(running, term, shift));
}

// The maximum is known before the sums here, so each block's are scaled once.
void merge_partials(OnlineSoftmax *running, const Map *given) {
  const Stage *maximum = running->weighting->maximum;
  add_partial(running, &(KeySum){.stage = maximum}, map_get(given, maximum));
  const Expr *scale =
      decay(running, last_shift(running, given), last_shift(running, &running->partials));
  FOR_EACH (sum, running->weighting->sums) {
    const Expr *part = map_get(given, sum.stage);
    add_partial(running, &sum, sum.subtracted ? expr_binary(PRIM_MUL, part, scale) : part);
  }
}

// A sum over no keys is 0, whatever was taken out of it.
static const Expr *true_value(OnlineSoftmax *running, const KeySum *sum, const Expr *partial) {
  const Var *key = running->chain->key;
  const Expr *subtracted = rewrite_expr(&running->renamer, sum->subtracted);
  const Expr *scale =
      apply_curve(running->weighting,
                  expr_binary(PRIM_SUB, last_shift(running, &running->partials), subtracted));
  if (sum->factor)
    scale = expr_binary(PRIM_MUL, scale, rewrite_expr(&running->renamer, sum->factor));
  if (!prove_less(NULL, key->begin, key->end))
    scale = expr_select(condition_less(key->begin, key->end), scale,
                        expr_int(scale->ir, scale->type, 1));
  return expr_binary(PRIM_MUL, partial,
                     append_local(&running->closing, running->rows, "scale", scale));
}

void add_closing(OnlineSoftmax *running) {
  FOR_EACH (stage, running->chain->stages) {
    const Expr *value = map_get(&running->partials, stage);
    FOR_EACH (sum, running->weighting->sums)
      if (sum.stage == stage && sum.subtracted)
        value = true_value(running, &sum, value);
    if (value)
      map_put(&running->renamer.tensors, stage->fields[0].tensor,
              append_local(&running->closing, renamed_axes(running, stage->axes), stage_name(stage),
                           value)
                  ->tensor);
    else if (!is_by_keys(part_of(running->chain, stage)))
      PUSH(running->renamer.ir->arena, running->closing, stage_rewrite(&running->renamer, stage));
  }
}
