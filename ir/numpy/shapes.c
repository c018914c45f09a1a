// Sizes are equal only by proof, or by a check.
#include "ir/numpy/shapes.h"

#include <inttypes.h>

#include "ir/numpy/data_sizes.h"
#include "ir/numpy/lengths.h"
#include "ir/tensor/conditions.h"
#include "ir/tensor/print.h"

Shape tensor_shape(const Tensor *tensor) {
  Shape shape = {.count = tensor->rank};
  for (int i = 0; i < tensor->rank; i++)
    shape.items[i] = tensor->shape[i];
  return shape;
}

Shape axes_shape(Axes axes) {
  Shape shape = {.count = axes.count};
  FOR_EACH (axis, axes)
    shape.items[axis_at] = axis->end;
  return shape;
}

Shape constant_shape(Ir *ir, const int64_t *sizes, int rank) {
  Shape shape = {.count = rank};
  for (int i = 0; i < rank; i++)
    shape.items[i] = index_constant(ir, sizes[i]);
  return shape;
}

void shape_append(const Builder *builder, Shape *shape, const Index *extent) {
  if (shape->count == MAX_RANK)
    builder_fail(builder, "a tensor may have at most %d axes; merge some with reshape", MAX_RANK);
  if (index_is_longer(extent, MAX_SIZE_TERMS))
    builder_fail(builder,
                 "the size of an axis has grown past %d terms; bounds on the dimensions under "
                 "'require' let it simplify",
                 MAX_SIZE_TERMS);
  shape->items[shape->count++] = extent;
}

// Facts that take each dimension to be larger than any literal in a slice is likely to be.
static const Facts *large_dimensions(const Builder *builder) {
  const Index *large = index_constant(builder->ir, INT32_MAX);
  const Facts *facts = NULL;
  FOR_EACH (param, builder->function->params)
    if (param->kind == PARAM_DIMENSION && !prove_less(NULL, param->symbol->index, large))
      facts = facts_add_at_most(facts, large, param->symbol->index, 0);
  return facts;
}

const Index *size_simplest(const Builder *builder, const Index *size) {
  Ir *ir = builder->ir;
  const Facts *facts = ir->facts;
  const Facts *large = large_dimensions(builder);
  ir->facts = large ? large : facts;
  const Index *usual = index_simplified(size);
  ir->facts = facts;
  return prove_equal(NULL, usual, size) ? usual : size;
}

// The counts of two masks are not: that is far more often a mistake.
static bool are_meant_to_match(const Builder *builder, const Index *a, const Index *b) {
  const Lengths *lengths = builder->function->lengths;
  if (builder->equates_sizes || size_is_from_number(builder, a) || size_is_from_number(builder, b))
    return decide(NULL, condition_equal(a, b)) != NEVER;
  return prove_equal(large_dimensions(builder), a, b) ||
         (lengths && prove_equal(lengths->checked_late, a, b) &&
          decide(NULL, condition_equal(a, b)) != NEVER);
}

bool sizes_match(Builder *builder, const Index *a, const Index *b) {
  if (prove_equal(NULL, a, b))
    return true;
  if (!are_meant_to_match(builder, a, b))
    return false;
  const Expr *is_equal = condition_equal(a, b);
  if (builder_require(builder, is_equal, "%s == %s", index_text(a), index_text(b)))
    builder_rely_on(builder, is_equal);
  return true;
}

bool shapes_match(Builder *builder, const Shape *a, const Shape *b) {
  if (a->count != b->count)
    return false;
  FOR_EACH (extent, *a)
    if (!sizes_match(builder, extent, b->items[extent_at]))
      return false;
  return true;
}

const Index *shape_size(Ir *ir, const Shape *shape) {
  return index_product(ir, shape->items, shape->count);
}

const char *shape_text(Ir *ir, const Shape *shape) {
  Text text = {.arena = ir->arena};
  text_put(&text, "[");
  FOR_EACH (extent, *shape)
    text_format(&text, "%s%s", extent_at ? ", " : "", index_text(extent));
  text_put(&text, "]");
  return text_string(&text);
}

Axes shape_axes(Ir *ir, const Shape *shape) {
  Tensor tensor = {.ir = ir, .rank = shape->count};
  FOR_EACH (extent, *shape)
    tensor.shape[extent_at] = extent;
  return tensor_axes(&tensor);
}

int shape_axis(const Builder *builder, int rank, int64_t axis) {
  if (!rank)
    builder_fail(builder, "there is no axis %" PRId64 " in a single number", axis);
  if (axis < -rank || axis >= rank)
    builder_fail(builder, "there is no axis %" PRId64 " at rank %d; choose one from %d to %d", axis,
                 rank, -rank, rank - 1);
  return (int)(axis < 0 ? axis + rank : axis);
}

static const char *broadcast_advice(const Builder *builder, const Index *a, const Index *b) {
  const Facts *large = large_dimensions(builder);
  const Index *one = index_constant(builder->ir, 1);
  if (prove_equal(large, a, one) || prove_equal(large, b, one))
    return "a slice may be empty, so write x[0, None] for x[:1], or 'require' that it is not";
  return "add an axis with None, or equate the sizes under 'require'";
}

void shape_stretch_slices(Builder *builder, Shape *shape, const Shape *other) {
  const Index *one = index_constant(builder->ir, 1);
  for (int back = 1; back <= shape->count && back <= other->count; back++) {
    const Index **size = &shape->items[shape->count - back];
    const Index *wanted = other->items[other->count - back];
    if (*size == wanted || index_is(*size, 1) || index_is(wanted, 1) ||
        !prove_equal(large_dimensions(builder), *size, one) || prove_equal(NULL, *size, wanted) ||
        are_meant_to_match(builder, *size, wanted))
      continue;
    const Expr *is_one = condition_equal(*size, one);
    if (builder_require(builder, is_one, "%s == 1", index_text(*size)))
      builder_rely_on(builder, is_one);
    *size = one;
  }
}

Shape shape_broadcast(Builder *builder, const Shape *a, const Shape *b) {
  const Shape *shorter = a->count < b->count ? a : b;
  Shape result = shorter == a ? *b : *a;
  FOR_EACH (extent, *shorter) {
    const Index **other = &result.items[result.count - shorter->count + extent_at];
    if (index_is(extent, 1))
      continue;
    if (!index_is(*other, 1) && !sizes_match(builder, extent, *other))
      builder_fail(builder,
                   "shapes %s and %s do not broadcast: %s is not %s, and only a literal 1 "
                   "stretches; %s",
                   shape_text(builder->ir, a), shape_text(builder->ir, b), index_text(*other),
                   index_text(extent), broadcast_advice(builder, extent, *other));
    // Of two sizes that were equated, one that is known on entry is the simpler, or else the older,
    // which other tensors have.
    bool is_simpler = index_has_length(extent) != index_has_length(*other)
                          ? index_has_length(*other)
                          : builder->equates_sizes && extent->id < (*other)->id;
    if (index_is(*other, 1) || is_simpler)
      *other = extent;
  }
  return result;
}
