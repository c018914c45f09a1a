// Gets a product of narrow numbers to a matrix unit that does not take it as it is written. Bytes
// and fp8 are exact in a half type, and a scale that is the same for all terms can leave the sum:
//
//   sum(f32(x[i, k]) * (f32(w[j, k]) * s[j]))  =  sum(f32(x[i, k]) * f32(bf16(w[j, k]))) * s[j]
//
// The packs then decode them, on their way through registers.
#include "passes/schedule/gpu/tiles.h"

static const Expr *without_scale(const Stage *stage, const Expr *factor, const Expr **scale) {
  for (int side = 0; side < 2 && expr_is_prim(factor, PRIM_MUL); side++) {
    const Expr *own = factor->operands[side];
    if (!axes_meet(own->axes, stage->reduced)) {
      *scale = *scale ? expr_binary(PRIM_MUL, *scale, own) : own;
      return without_scale(stage, factor->operands[1 - side], scale);
    }
  }
  return factor;
}

// The type that a factor has been widened from.
static DType own_type(const Expr *factor) {
  while (expr_is_prim(factor, PRIM_CAST) && type_holds(factor->type, factor->operands[0]->type))
    factor = factor->operands[0];
  return factor->type;
}

static const Expr *through_half(const Expr *factor, DType half) {
  bool is_there = expr_is_prim(factor, PRIM_CAST) && factor->operands[0]->type == half;
  return is_there ? factor : expr_cast(factor->type, expr_cast(half, factor));
}

static void scale_results(Kernel *kernel, const Expr *scale) {
  Stage *sum = kernel->stages.items[0];
  Tensor *plain = sum->fields[0].tensor;
  Stage *scaled = stage_create(scale->ir, STAGE_MAP, sum->axes, (Axes){0});
  Rewriter rewriter = rewriter_create(scale->ir, NULL, NULL);
  map_put(&rewriter.tensors, plain,
          stage_add_field(scaled, "scaled",
                          expr_binary(PRIM_MUL, tensor_at(plain, sum->axes), scale), NULL, NULL));
  Stages later = {kernel->stages.items + 1, kernel->stages.count - 1, 0};
  FOR_EACH (stage, later)
    rewrite_stage(&rewriter, stage);
  kernel->stages = stages_joined(stages_joined(stages_of(sum), stages_of(scaled)), later);
}

static bool goes_to_unit(GpuCase chosen, const Kernel *kernel, const Expr *const factors[2]) {
  Field *field = &kernel->stages.items[0]->fields[0];
  const Expr *old = field->value;
  field->value =
      expr_ternary(PRIM_FMA, factors[0], factors[1], expr_state(chosen.ir, old->type, 0));
  Contraction contraction = describe_contraction(chosen, kernel);
  bool goes = contraction.units.count && type_bytes(contraction.parts.items[0]->type) < 4;
  field->value = goes ? field->value : old;
  return goes;
}

void narrow_factors(GpuCase chosen, Kernel *kernel) {
  const Stage *stage = kernel->stages.items[0];
  const Expr *factors[2];
  const Expr *scale = NULL;
  if (!summed_factors(stage, factors) || factors[0]->type != TYPE_F32 ||
      goes_to_unit(chosen, kernel, factors))
    return;
  DType half = TYPE_F16;
  for (int i = 0; i < 2; i++) {
    if (chosen.variant->body->numerics.math != MATH_STRICT)
      factors[i] = without_scale(stage, factors[i], &scale);
    half = own_type(factors[i]) == TYPE_BF16 ? TYPE_BF16 : half;
  }
  const Expr *halves[] = {through_half(factors[0], half), through_half(factors[1], half)};
  bool goes = goes_to_unit(chosen, kernel, factors) ||
              (type_holds(half, own_type(factors[0])) && type_holds(half, own_type(factors[1])) &&
               goes_to_unit(chosen, kernel, halves));
  if (goes && scale)
    scale_results(kernel, scale);
}
