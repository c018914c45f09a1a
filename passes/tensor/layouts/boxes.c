// `select(1 <= i and i < n + 1, x[i - 1], 0)` over i in 0..n + 2 is cut into
//
//   over side in 0..2, i in 0..1:  t[side * (n + 1) + i] = 0
//   over i in 0..n:                t[i + 1] = x[i]
//
// With more dimensions, the slabs around the inner box are cut off one dimension after another, so
// that they do not overlap.
#include "passes/tensor/layouts/boxes.h"

#include "ir/tensor/butterflies.h"
#include "ir/tensor/conditions.h"
#include "passes/guards/logic.h"
#include "passes/tensor/tensor.h"

enum { MOST_BOXES = 12 };

typedef struct Box {
  const Index *begin[MAX_RANK], *end[MAX_RANK];
} Box;

typedef struct BoxSplitter {
  const Stage *map;
  Stages stores;
} BoxSplitter;

// Narrows the box by a condition that bounds one axis, and says whether it is such a one.
static bool narrow_box(Axes axes, const Expr *condition, Box *box) {
  Comparison test;
  if (condition->has_checks || condition->axes.count != 1 ||
      !expr_as_comparison(condition, &test) || test.within ||
      (test.prim != PRIM_LT && test.prim != PRIM_LE))
    return false;
  const Var *axis = condition->axes.items[0];
  const Index *margin = index_plus(index_sub(test.right, test.left), test.prim == PRIM_LT ? -1 : 0);
  const Index *begin = index_sub(axis->index, margin);
  const Index *end = index_plus(index_add(axis->index, margin), 1);
  const Index *seam = index_is_fixed(begin) ? begin : end;
  int at = axes_find(axes, axis);
  if (!index_is_fixed(seam) || !prove_at_most(NULL, box->begin[at], seam) ||
      !prove_at_most(NULL, seam, box->end[at]))
    return false;
  (seam == begin ? box->begin : box->end)[at] = seam;
  return true;
}

static bool narrow_by_all(Axes axes, const Expr *condition, Box *box) {
  Exprs parts = parts_of(condition, PRIM_AND);
  FOR_EACH (part, parts)
    if (!narrow_box(axes, part, box))
      return false;
  return true;
}

static Stage *add_store(BoxSplitter *splitter, Box box, const Expr *value) {
  const Stage *map = splitter->map;
  Ir *ir = value->ir;
  Stage *store = stage_create(ir, STAGE_SCATTER, (Axes){0}, (Axes){0});
  FOR_EACH (axis, map->axes) {
    const Var *own = axis_create(axis->name, index_sub(box.end[axis_at], box.begin[axis_at]));
    PUSH(ir->arena, store->axes, own);
    store->subscripts[axis_at] = index_add(own->index, box.begin[axis_at]);
  }
  store->position = map->position;
  store->only_if = map->only_if;
  store->is_injective = true;
  store->fields[store->field_count++] =
      (Field){.tensor = map->fields[0].tensor,
              .value = expr_substitute(value, map->axes, store->subscripts)};
  PUSH(ir->arena, splitter->stores, store);
  return store;
}

// One store fills both borders along a dimension, if they are equally thick.
static void add_borders(BoxSplitter *splitter, Box before, Box after, int at, const Expr *fill) {
  const Index *thickness = index_sub(before.end[at], before.begin[at]);
  const Index *other = index_sub(after.end[at], after.begin[at]);
  bool is_pair = thickness == other && splitter->map->axes.count < MAX_RANK;
  if (!is_pair && !index_is(other, 0))
    add_store(splitter, after, fill);
  if (index_is(thickness, 0))
    return;
  Stage *store = add_store(splitter, before, fill);
  if (!is_pair)
    return;
  const Var *side = axis_create("side", index_constant(fill->ir, 2));
  const Index *distance = index_sub(after.begin[at], before.begin[at]);
  store->axes = axes_joined(axes_of(side), store->axes);
  store->subscripts[at] = index_add(store->subscripts[at], index_mul(side->index, distance));
}

static void fill_around(BoxSplitter *splitter, Box outer, Box inner, const Expr *fill) {
  for (int at = 0; at < splitter->map->axes.count; at++) {
    Box before = outer;
    Box after = outer;
    before.end[at] = outer.begin[at] = inner.begin[at];
    after.begin[at] = outer.end[at] = inner.end[at];
    add_borders(splitter, before, after, at, fill);
  }
}

static void split(BoxSplitter *splitter, Box box, const Expr *value) {
  Axes axes = splitter->map->axes;
  Box inner = box;
  const Expr *const *operands = value->operands;
  bool is_cut = splitter->stores.count < MOST_BOXES && expr_is_prim(value, PRIM_SELECT) &&
                narrow_by_all(axes, operands[0], &inner);
  if (is_cut && !operands[2]->axes.count && !operands[2]->has_loads) {
    fill_around(splitter, box, inner, operands[2]);
    split(splitter, inner, operands[1]);
  } else if (is_cut && !expr_is_prim(operands[0], PRIM_AND)) {
    int at = axes_find(axes, operands[0]->axes.items[0]);
    if (inner.begin[at] == box.begin[at])
      box.begin[at] = inner.end[at];
    else
      box.end[at] = inner.begin[at];
    split(splitter, inner, operands[1]);
    split(splitter, box, operands[2]);
  } else {
    add_store(splitter, box, value);
  }
}

Stages split_into_boxes(const Stage *map) {
  if (map->kind != STAGE_MAP || !expr_is_prim(map->fields[0].value, PRIM_SELECT) ||
      map->directives.count || butterfly_axis(map))
    return (Stages){0};
  BoxSplitter splitter = {.map = map};
  Box whole;
  FOR_EACH (axis, map->axes) {
    whole.begin[axis_at] = axis->begin;
    whole.end[axis_at] = axis->end;
  }
  split(&splitter, whole, map->fields[0].value);
  if (splitter.stores.count < 2 || splitter.stores.count > MOST_BOXES)
    return (Stages){0};
  simplify(&(Function){stage_context(map), .stages = splitter.stores}); // decides the guards
  return splitter.stores;
}
