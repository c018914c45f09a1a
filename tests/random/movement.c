// Statements that rearrange a tensor.
#include "tests/random/draft.h"

static Value *move(Draft *draft, const Value *value, const char *text, Shape shape) {
  return define(draft, (Formula){text, value->formula.type, value->formula.bound}, shape);
}

// For a result whose extent along one axis is left to the frontend to work out.
static Value *resize(Draft *draft, const Value *value, const char *text, int axis) {
  Value *result = move(draft, value, text, value->shape);
  result->shape.items[axis] = extent_of(draft, result, axis);
  return result;
}

static Shape replaced(Shape shape, int axis, Extent extent) {
  shape.items[axis] = extent;
  return shape;
}

void add_transpose(Draft *draft) {
  const Value *value = draw_value(draft, 2);
  Shape shape = {0};
  Shape order = {0};
  FOR_EACH (extent, value->shape) {
    int place = extent_at == 1 ? 0 : roll(&draft->dice, extent_at + 1);
    shape = shape_with(shape, place, extent);
    order = shape_with(order, place, fixed_extent(draft, extent_at));
  }
  move(draft, value,
       WRITE(draft, "transpose(%s, (%s))", value->formula.text, list_extents(draft, order)), shape);
}

void add_slice(Draft *draft) {
  Dice *dice = &draft->dice;
  const Value *value = draw_value(draft, 1);
  int axis = roll(dice, value->shape.count);
  Text start = {.arena = draft->arena};
  text_format(&start, "%s[", value->formula.text);
  for (int i = 0; i < axis; i++)
    text_put(&start, ":, ");
  const char *before = text_string(&start);
  int choice = roll(dice, 7);
  if (choice == 6 && value->shape.items[axis].is_declared) {
    const char *at = positions_below(draft, value->shape.items[axis], (Shape){0})->formula.text;
    Value *window = move(draft, value, WRITE(draft, "%s%s:%s + 1]", before, at, at),
                         replaced(value->shape, axis, fixed_extent(draft, 1)));
    note_indexing(draft, window);
  } else if (choice == 0) {
    move(draft, value, WRITE(draft, "%s::-1]", before), value->shape);
  } else if (choice == 1 && value->shape.items[axis].is_declared) {
    move(draft, value, WRITE(draft, "%s%s]", before, PICK_TEXT(dice, "0", "-1")),
         shape_without(value->shape, axis));
  } else if (choice == 2) {
    const char *bound = new_name(draft, "attr");
    text_format(&draft->attrs, "      %s: i32\n", bound);
    resize(draft, value, WRITE(draft, one_in(dice, 2) ? "%s%s:]" : "%s:%s]", before, bound), axis);
  } else {
    const char *slice = PICK_TEXT(dice, "1:", ":-1", "::2", "1::2", "::3", "2::4", "::5", "::-2",
                                  "-2::-3", "::-4", ":3", "-5:", "1:-1", "2:19", "9:1:-1");
    draft->may_be_empty |=
        value->shape.items[axis].constant || !value->shape.items[axis].is_declared;
    resize(draft, value, WRITE(draft, "%s%s]", before, slice), axis);
  }
}

// Joins two axes, and may cut them apart the other way round.
void add_reshape(Draft *draft) {
  const Value *value = draw_value(draft, 2);
  int axis = roll(&draft->dice, value->shape.count - 1);
  Extent outer = value->shape.items[axis];
  Extent inner = value->shape.items[axis + 1];
  Extent both = {WRITE(draft, "(%s * %s)", outer.text, inner.text), 0,
                 outer.is_declared && inner.is_declared};
  if (outer.constant && inner.constant)
    both = fixed_extent(draft, outer.constant * inner.constant);
  Shape shape = one_in(&draft->dice, 3)
                    ? replaced(replaced(value->shape, axis, inner), axis + 1, outer)
                    : replaced(shape_without(value->shape, axis), axis, both);
  move(draft, value,
       WRITE(draft, "reshape(%s, (%s))", value->formula.text, list_extents(draft, shape)), shape);
}

void add_join(Draft *draft) {
  Dice *dice = &draft->dice;
  const Value *value = draw_value(draft, 1);
  bool stacks = value->shape.count < MOST_AXES && one_in(dice, 3);
  int axis = roll(dice, value->shape.count + stacks);
  int count = roll_between(dice, 2, 4);
  Formula parts = value->formula;
  for (int i = 1; i < count; i++) {
    Shape shape = stacks || one_in(dice, 2)
                      ? value->shape
                      : replaced(value->shape, axis, PICK_FROM(dice, draft->extents));
    Formula part = converted(draft, value_shaped(draft, shape)->formula, parts.type);
    parts.text = WRITE(draft, "%s, %s", parts.text, part.text);
    parts.bound = part.bound > parts.bound ? part.bound : parts.bound;
  }
  const char *text =
      WRITE(draft, "%s([%s], axis=%d)", stacks ? "stack" : "concatenate", parts.text, axis);
  Value *result =
      stacks ? move(draft, value, text, shape_with(value->shape, axis, fixed_extent(draft, count)))
             : resize(draft, value, text, axis);
  result->formula.bound = parts.bound;
}

static void add_pad(Draft *draft, const Value *value) {
  Shape shape = value->shape;
  Text widths = {.arena = draft->arena};
  FOR_EACH (extent, value->shape) {
    int before = roll(&draft->dice, 3);
    int after = one_in(&draft->dice, 8) ? 17 : roll(&draft->dice, 3);
    text_format(&widths, "(%d, %d), ", before, after);
    shape.items[extent_at] =
        before + after ? extent_scaled(draft, extent, 1, before + after) : extent;
  }
  const char *padding =
      WRITE(draft, "constant_values=%s(%d)", type_name(value->formula.type), roll(&draft->dice, 2));
  if (one_in(&draft->dice, 3))
    padding = PICK_TEXT(&draft->dice, "'edge'", "'wrap'", "'reflect'", "'symmetric'");
  move(draft, value,
       WRITE(draft, "pad(%s, (%s), %s)", value->formula.text, text_string(&widths), padding),
       shape);
}

void add_growth(Draft *draft) {
  Dice *dice = &draft->dice;
  const Value *value = draw_value(draft, 1);
  const char *name = value->formula.text;
  int choice = roll(dice, 5);
  int axis = choice ? roll(dice, value->shape.count) : value->shape.count - 1;
  int count = roll_between(dice, 2, 4);
  Shape grown =
      replaced(value->shape, axis, extent_scaled(draft, value->shape.items[axis], count, 0));
  if (choice == 0) {
    move(draft, value, WRITE(draft, "tile(%s, %d)", name, count), grown);
  } else if (choice == 1) {
    move(draft, value, WRITE(draft, "repeat(%s, %d, axis=%d)", name, count, axis), grown);
  } else if (choice == 2 && value->shape.count < MOST_AXES) {
    Shape shape = shape_with(value->shape, axis, PICK_FROM(dice, draft->extents));
    move(draft, value,
         WRITE(draft, "broadcast_to(expand_dims(%s, %d), (%s))", name, axis,
               list_extents(draft, shape)),
         shape);
  } else {
    add_pad(draft, value);
  }
}

void add_take(Draft *draft) {
  const Value *value = draw_value(draft, 1);
  int axis = roll(&draft->dice, value->shape.count);
  Extent extent = PICK_FROM(&draft->dice, draft->extents);
  Shape shape = replaced(value->shape, axis, extent);
  bool is_along = one_in(&draft->dice, 2);
  const Value *positions =
      positions_below(draft, value->shape.items[axis], is_along ? shape : (Shape){{extent}, 1});
  note_indexing(draft,
                move(draft, value,
                     WRITE(draft, "%s(%s, %s, axis=%d)", is_along ? "take_along_axis" : "take",
                           value->formula.text, positions->formula.text, axis),
                     shape));
}
