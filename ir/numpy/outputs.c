// The last stage of a result converts it to the argument's type.
#include "ir/numpy/outputs.h"

#include "ir/numpy/complex.h"
#include "ir/numpy/elementwise.h"
#include "ir/numpy/indexing.h"
#include "ir/numpy/lengths.h"
#include "ir/numpy/promotion.h"
#include "ir/tensor/conditions.h"
#include "ir/tensor/signature.h"

// A compaction that is sure to fit is done again, straight into the output.
static Tensor *compact_into(Builder *builder, const Param *output, Value value) {
  const Stage *like = value.tensor->stage;
  Stage *stage = stage_create(builder->ir, STAGE_SCATTER, like->axes, (Axes){0});
  stage->base = output->tensor;
  stage->is_injective = true;
  stage->condition = like->condition;
  stage->subscripts[0] = like->subscripts[0];
  Value element = {.type = value.type, .expr = like->fields[0].value};
  Tensor *result = stage_add_field(stage, output->name,
                                   value_convert(builder, element, output->type), NULL, NULL);
  builder_append(builder, stage, TRUSTED);
  return result;
}

static void store_rows(Builder *builder, const Param *output, Value value) {
  if (map_get(&lengths_of(builder)->compactions, value.tensor) &&
      prove_at_most(NULL, value.tensor->shape[0], output->tensor->shape[0])) {
    compact_into(builder, output, value)->param = output;
    return;
  }
  View view = {.axes = tensor_axes(value.tensor), .trust = UNTRUSTED};
  FOR_EACH (axis, view.axes)
    view.subscripts[axis_at] = axis->index;
  const Expr *element = value_convert(builder, value_at(value, view.axes), output->type);
  Tensor *result = value_scatter(builder, value_of_tensor(output->tensor), &view, element).tensor;
  result->name = output->name;
  result->param = output;
}

// Each element goes to the place in the room that is as far from its start as the element is from
// the start of the value. The lowering cancels the divisions again.
static void store_densely(Builder *builder, const Param *output, Value value) {
  Ir *ir = builder->ir;
  const Tensor *room = output->tensor;
  Stage *stage = stage_create(ir, STAGE_SCATTER, tensor_axes(value.tensor), (Axes){0});
  stage->base = output->tensor;
  stage->is_injective = true;
  const Index *point[MAX_RANK];
  axes_as_subscripts(stage->axes, point);
  const Index *position = index_flatten(ir, point, value.tensor->shape, room->rank);
  for (int i = room->rank - 1; i >= 0; i--) {
    const Index *period = index_max(room->shape[i], index_constant(ir, 1));
    stage->subscripts[i] = i ? index_mod(position, period) : position;
    position = index_div(position, period);
    const Index *size = value.tensor->shape[i];
    const Expr *fits = condition_at_most(size, room->shape[i]);
    if (decide(NULL, fits) != ALWAYS && size_largest(builder, size) != room->shape[i])
      stage->condition =
          expr_both(stage->condition, expr_binary(PRIM_CHECK, fits, expr_bool(ir, true)));
  }
  const Expr *element = value_convert(builder, value_at(value, stage->axes), output->type);
  stage_add_field(stage, output->name, element, NULL, NULL)->param = output;
  builder_append(builder, stage, TRUSTED);
}

static void store_whole(Builder *builder, const Param *output, Value value) {
  value = value_rounded(value, output->type);
  Axes axes = tensor_axes(output->tensor);
  Value element = value_of_expr(value_convert(builder, value_at(value, axes), output->type));
  value_map(builder, output->name, axes, element, value_trust(value)).tensor->param = output;
}

void store_output(Builder *builder, const Param *output, Value value) {
  if (output->is_complex)
    value = value_interleave(builder, value_coerce(builder, value, param_public_type(output)));
  if (param_has_inner_lengths(output))
    store_densely(builder, output, value);
  else
    (output->lengths ? store_rows : store_whole)(builder, output, value);
}
