// A concatenation is a map that selects each element's part. With many parts that is one huge
// kernel, which takes LLVM long. This pass stores them one by one instead, with kernels that are
// small and mostly the same.
#include "ir/tensor/conditions.h"
#include "passes/tensor/tensor.h"

enum {
  FEWEST_PARTS = 33,        // fewer are better fused with what reads them
  SHORTEST_RUN = 32,        // elements; parts in shorter runs would share their cache lines
  FEWEST_SHORT_PARTS = 257, // those take a second pass, which only a long compilation justifies
};

// The value from `begin` to before `end` along the axis.
typedef struct ConcatenatedPart {
  const Index *begin, *end;
  const Expr *value;
} ConcatenatedPart;

typedef LIST(ConcatenatedPart) ConcatenatedParts;

// The comparison of a value that is `select(axis < seam, ...)`.
static bool find_seam(const Expr *value, Comparison *seam) {
  return expr_is_prim(value, PRIM_SELECT) && expr_as_comparison(value->operands[0], seam) &&
         seam->prim == PRIM_LT && !seam->within && index_as_var(seam->left) &&
         index_is_fixed(seam->right);
}

static void collect_parts(const Var *axis, ConcatenatedPart whole, ConcatenatedParts *parts) {
  Comparison seam;
  if (!find_seam(whole.value, &seam) || seam.left != axis->index ||
      !prove_at_most(NULL, whole.begin, seam.right) ||
      !prove_at_most(NULL, seam.right, whole.end)) {
    PUSH(whole.value->ir->arena, *parts, whole);
    return;
  }
  collect_parts(axis, (ConcatenatedPart){whole.begin, seam.right, whole.value->operands[1]}, parts);
  collect_parts(axis, (ConcatenatedPart){seam.right, whole.end, whole.value->operands[2]}, parts);
}

typedef struct Join {
  Function *function;
  Stage *map;
  int along;
  ConcatenatedParts parts;
} Join;

static const Index *part_length(ConcatenatedPart part) {
  return index_sub(part.end, part.begin);
}

// Whether most parts are known to lie in memory as short runs of elements.
static bool has_short_runs(const Join *join) {
  const Tensor *joined = join->map->fields[0].tensor;
  int inner = join->along + 1;
  const Index *row = index_product(joined->ir, joined->shape + inner, joined->rank - inner);
  int count = 0;
  FOR_EACH (part, join->parts)
    count += index_mul(part_length(part), row)->range.high < SHORTEST_RUN;
  return 2 * count > join->parts.count;
}

// 0 unless all parts have one constant length.
static int64_t common_length(ConcatenatedParts parts) {
  int64_t length = 0;
  FOR_EACH (part, parts)
    if (part_length(part) != part_length(parts.items[0]))
      return 0;
  return index_as_constant(part_length(parts.items[0]), &length) ? length : 0;
}

// Fresh axes like the map's, but with this extent where the parts are joined.
static void add_axes(const Join *join, const Index *extent, Axes *axes) {
  FOR_EACH (axis, join->map->axes)
    PUSH(extent->ir->arena, *axes,
         axis_create(axis->name, axis_at == join->along ? extent : axis->end));
}

// Stores a part where the map has it or, if `base` has one more axis, under its number.
static Tensor *store_part(const Join *join, int number, Tensor *base) {
  ConcatenatedPart part = join->parts.items[number];
  Axes axes = {0};
  add_axes(join, part_length(part), &axes);
  Stage *stage = stage_create(base->ir, STAGE_SCATTER, axes, (Axes){0});
  stage->base = base;
  stage->is_injective = true;
  stage->subscripts[0] = index_constant(base->ir, number);
  int first = base->rank - axes.count;
  const Index *place[MAX_RANK];
  FOR_EACH (axis, axes) {
    place[axis_at] = axis_at == join->along ? index_add(part.begin, axis->index) : axis->index;
    stage->subscripts[first + axis_at] = first ? axis->index : place[axis_at];
  }
  PUSH(base->ir->arena, join->function->stages, stage);
  return stage_add_field(stage, base->name, expr_substitute(part.value, join->map->axes, place),
                         NULL, NULL);
}

static Tensor *store_parts(const Join *join, Axes axes) {
  const Tensor *joined = join->map->fields[0].tensor;
  Stage *zeros = stage_create(joined->ir, STAGE_MAP, axes, (Axes){0});
  PUSH(joined->ir->arena, join->function->stages, zeros);
  Tensor *tensor =
      stage_add_field(zeros, joined->name, expr_int(joined->ir, joined->type, 0), NULL, NULL);
  for (int i = 0; i < join->parts.count; i++)
    tensor = store_part(join, i, tensor);
  return tensor;
}

// The element of the map, from parts that are stored in their places.
static const Expr *join_in_place(const Join *join) {
  return tensor_at(store_parts(join, tensor_axes(join->map->fields[0].tensor)), join->map->axes);
}

// The same from parts of one length that are stored one after another, so the map interleaves them.
static const Expr *join_by_number(const Join *join, const Index *length) {
  Axes axes = axes_of(axis_create("part", index_constant(length->ir, join->parts.count)));
  add_axes(join, length, &axes);
  const Index *at = join->map->axes.items[join->along]->index;
  const Index *subscripts[MAX_RANK] = {index_div(at, length)};
  FOR_EACH (axis, join->map->axes)
    subscripts[1 + axis_at] = axis_at == join->along ? index_mod(at, length) : axis->index;
  return expr_load(store_parts(join, axes), subscripts, NULL);
}

// Appends the stores, and leaves the map only to read them.
static void try_parts(Function *function, Stage *map) {
  Field *field = &map->fields[0];
  Comparison seam;
  if (!find_seam(field->value, &seam))
    return;
  const Var *axis = index_as_var(seam.left);
  Join join = {function, map, .along = axes_find(map->axes, axis)};
  if (join.along >= 0)
    collect_parts(axis, (ConcatenatedPart){axis->begin, axis->end, field->value}, &join.parts);
  if (join.parts.count < FEWEST_PARTS)
    return;
  function->ir->position = map->position;
  int64_t length = common_length(join.parts);
  if (!has_short_runs(&join))
    field->value = join_in_place(&join);
  else if (join.parts.count >= FEWEST_SHORT_PARTS && length && map->axes.count < MAX_RANK)
    field->value = join_by_number(&join, index_constant(function->ir, length));
}

bool scatter_parts(Function *function) {
  Stages all = function->stages;
  function->stages = (Stages){0};
  FOR_EACH (stage, all) {
    if (stage->kind == STAGE_MAP)
      try_parts(function, stage);
    PUSH(function->ir->arena, function->stages, stage);
  }
  return function->stages.count != all.count;
}
