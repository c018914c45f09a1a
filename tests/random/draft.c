// The extents, arguments and named values of a description.
#include "tests/random/draft.h"
#include "tests/random/weights.h"

#include <math.h>
#include <string.h>

enum { MOST_DIMENSIONS = 5, LONGEST_AXIS = 1 << 15, MOST_FIXED_POINTS = MOST_POINTS / 8 };

Extent fixed_extent(Draft *draft, int size) {
  return (Extent){WRITE(draft, "%d", size), size, true};
}

Extent draw_extent(Draft *draft) {
  Dice *dice = &draft->dice;
  if (draft->extents.count == MOST_DIMENSIONS || roll(dice, 8) < draft->extents.count - 1)
    return PICK_FROM(dice, draft->extents);
  Extent extent = {WRITE(draft, "%c", "MNKLP"[draft->extents.count]), 0, true};
  if (roll(dice, 8) < draft->fixed_in_8)
    extent = fixed_extent(draft, one_in(dice, 16) ? roll_long_size(dice) : roll_size(dice));
  PUSH(draft->arena, draft->extents, extent);
  return extent;
}

Shape loosened(Draft *draft, Shape shape) {
  if (one_in(&draft->dice, 6)) {
    PUSH(draft->arena, draft->loose_extents, (Extent){new_name(draft, "Z"), 0, true});
    shape.items[roll(&draft->dice, shape.count)] = LAST(draft->loose_extents);
  }
  return shape;
}

bool is_loose(Draft *draft, Extent extent) {
  return draft->loose_extents.count && same_extent(extent, LAST(draft->loose_extents));
}

Extent extent_of(Draft *draft, const Value *value, int axis) {
  return (Extent){WRITE(draft, "%s.shape[%d]", value->formula.text, axis), 0, false};
}

Extent extent_scaled(Draft *draft, Extent extent, int factor, int addend) {
  if (extent.constant)
    return fixed_extent(draft, extent.constant * factor + addend);
  return (Extent){WRITE(draft, "(%d * %s + %d)", factor, extent.text, addend), 0,
                  extent.is_declared};
}

bool same_extent(Extent a, Extent b) {
  return strcmp(a.text, b.text) == 0;
}

Shape shape_with(Shape shape, int axis, Extent extent) {
  for (int i = shape.count++; i > axis; i--)
    shape.items[i] = shape.items[i - 1];
  shape.items[axis] = extent;
  return shape;
}

Shape shape_without(Shape shape, int axis) {
  shape.count--;
  for (int i = axis; i < shape.count; i++)
    shape.items[i] = shape.items[i + 1];
  return shape;
}

const char *list_extents(Draft *draft, Shape shape) {
  Text text = {.arena = draft->arena};
  FOR_EACH (extent, shape)
    text_format(&text, "%s%s", extent_at ? ", " : "", extent.text);
  return text_string(&text);
}

double most_points(Draft *draft, Shape shape) {
  double least = 1;
  double most = 1;
  FOR_EACH (extent, shape) {
    least *= extent.constant ? extent.constant : 2;
    most *= extent.constant ? extent.constant : LONGEST_AXIS;
  }
  draft->is_too_large |= least > MOST_FIXED_POINTS;
  return fmin(most, MOST_POINTS);
}

DType draw_type(Draft *draft) {
  return one_in(&draft->dice, 5) ? (DType)roll(&draft->dice, TYPE_COUNT) : draft->usual_type;
}

const char *new_name(Draft *draft, const char *prefix) {
  return WRITE(draft, "%s%d", prefix, draft->names++);
}

void add_line(Draft *draft, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  text_format(&draft->body, "      %s\n", arena_vformat(draft->arena, format, arguments));
  va_end(arguments);
}

void add_output(Draft *draft, const char *name) {
  text_format(&draft->outputs, "%s%s", draft->outputs.length ? ", " : "", name);
}

Value *add_value(Draft *draft, Formula name, Shape shape) {
  most_points(draft, shape);
  PUSH(draft->arena, draft->values,
       arena_copy(draft->arena, &(Value){.formula = name, .shape = shape}, sizeof(Value)));
  return LAST(draft->values);
}

Value *define(Draft *draft, Formula formula, Shape shape) {
  const char *name = new_name(draft, "t");
  add_line(draft, "%s = %s", name, formula.text);
  formula.text = name;
  return add_value(draft, formula, shape);
}

static bool can_declare(Shape shape) {
  FOR_EACH (extent, shape)
    if (!extent.is_declared)
      return false;
  return true;
}

// Stands in for an argument, and reads nothing.
static Value *define_pattern(Draft *draft, DType type, Shape shape) {
  Text sum = {.arena = draft->arena};
  FOR_EACH (extent, shape) {
    text_format(&sum, "arange(%s)[:", extent.text);
    for (int i = extent_at + 1; i < shape.count; i++)
      text_put(&sum, ", None");
    text_format(&sum, "] * %d + ", 2 * extent_at + 1);
  }
  Formula pattern = {WRITE(draft, "((%s1) %% 5)", text_string(&sum)), TYPE_I64, SMALL_NUMBER};
  return define(draft, converted(draft, pattern, type), shape);
}

// NULL unless its sizes are fixed, and the dice agree.
static Value *new_const(Draft *draft, DType type, Shape shape) {
  Array array = {type, .rank = shape.count};
  FOR_EACH (extent, shape)
    array.shape[extent_at] = extent.constant;
  if (!array_count(&array) || array_count(&array) > MOST_POINTS || one_in(&draft->dice, 2))
    return NULL;
  const char *name = new_name(draft, "c");
  Interval range = {type_is_float(type) || type_is_signed(type) ? -SMALL_NUMBER : 0,
                    type == TYPE_BOOL ? 1 : SMALL_NUMBER};
  save_random_const(name, array, range, &draft->dice);
  text_format(&draft->consts, "      %s: %s.npy\n", name, name);
  Value *value = add_value(draft, (Formula){name, type, SMALL_NUMBER}, shape);
  value->is_argument = true;
  return value;
}

Value *new_argument(Draft *draft, const char *prefix, DType type, Shape shape) {
  bool is_plain = strcmp(prefix, "x") == 0;
  if (!can_declare(shape) || (is_plain && draft->values.count && one_in(&draft->dice, 16)))
    return define_pattern(draft, type, shape);
  Value *constant = is_plain && type != TYPE_F8E5M2 ? new_const(draft, type, shape) : NULL;
  if (constant)
    return constant;
  bool is_inout = is_plain && one_in(&draft->dice, draft->inout_rarity);
  bool is_wide = is_plain && type_is_integer(type) && one_in(&draft->dice, 3);
  const char *name = new_name(draft, is_wide ? "wide" : prefix);
  text_format(is_inout ? &draft->inouts : &draft->inputs, "      %s: %s[%s]\n", name,
              type_name(type), list_extents(draft, shape));
  Value *value = add_value(
      draft, (Formula){name, type, is_plain && !is_wide ? SMALL_NUMBER : INFINITY}, shape);
  value->is_argument = true;
  value->is_inout = is_inout;
  return value;
}

static Value *used(Value *value) {
  value->is_used = true;
  return value;
}

Value *draw_value(Draft *draft, int least_rank) {
  Dice *dice = &draft->dice;
  FOR_EACH_REVERSED (value, draft->values)
    if (value->shape.count >= least_rank && !one_in(dice, value->is_used ? 2 : 5))
      return used(value);
  static const int ranks[] = {1, 2, 2, 2, 2, 3, 3, 4};
  int rank = PICK(dice, ranks);
  Shape shape = {0};
  while (shape.count < rank || shape.count < least_rank)
    shape = shape_with(shape, shape.count, draw_extent(draft));
  return used(new_argument(draft, "x", draw_type(draft), shape));
}

Value *value_shaped(Draft *draft, Shape shape) {
  const char *wanted = list_extents(draft, shape);
  FOR_EACH_REVERSED (value, draft->values)
    if (strcmp(list_extents(draft, value->shape), wanted) == 0 && one_in(&draft->dice, 2))
      return used(value);
  return used(new_argument(draft, "x", draw_type(draft), shape));
}

Value *positions_below(Draft *draft, Extent limit, Shape shape) {
  static const DType types[] = {TYPE_I32, TYPE_I32, TYPE_I64, TYPE_I64,
                                TYPE_I16, TYPE_U8,  TYPE_U32};
  bool is_simple = limit.constant || strlen(limit.text) == 1;
  if (is_simple && can_declare(shape) && !one_in(&draft->dice, 4))
    return used(new_argument(draft, WRITE(draft, "below_%s_", limit.text),
                             PICK(&draft->dice, types), shape));
  const char *source = value_shaped(draft, shape)->formula.text;
  Formula wrapped = {WRITE(draft, "i64(%s) * 5 %% (%s)", source, limit.text), TYPE_I64, INFINITY};
  return used(define(draft, wrapped, shape));
}

// A kernel must find the bad indices of a result that is an output.
void note_indexing(Draft *draft, Value *result) {
  result->is_output |= !draft->may_skip_indices;
}
