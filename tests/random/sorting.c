// Statements that order elements, and programs of them that are written by hand.
#include "tests/random/sorting.h"

#include "tests/random/draft.h"
#include "tests/support/harness.h"

static void define_positions(Draft *draft, const char *text, Shape shape) {
  define(draft, (Formula){text, TYPE_I64, MOST_POINTS}, shape);
}

static void add_top(Draft *draft, const Value *value, int axis) {
  Dice *dice = &draft->dice;
  const char *name = value->formula.text;
  int count = one_in(dice, 2) ? roll_between(dice, 1, 3) : roll_size(dice);
  bool gives_positions = one_in(dice, 2);
  Formula top = gives_positions ? (Formula){NULL, TYPE_I64, MOST_POINTS} : value->formula;
  top.text = WRITE(draft, "topk(%s, min(%d, %s.shape[%d]), %d, %s)[%d]", name, count, name, axis,
                   axis, PICK_TEXT(dice, "True", "False"), gives_positions);
  Value *result = define(draft, top, value->shape);
  result->shape.items[axis] = extent_of(draft, result, axis);
}

void add_sort(Draft *draft) {
  Dice *dice = &draft->dice;
  const Value *value = draw_value(draft, 1);
  Formula formula = value->formula;
  const char *name = formula.text;
  int axis = roll(dice, value->shape.count);
  const char *direction = one_in(dice, 4) ? ", descending=True" : "";
  int choice = roll(dice, 7);
  if (choice == 0) {
    formula.text = WRITE(draft, "sort(%s, %d%s)", name, axis, direction);
    define(draft, formula, value->shape);
  } else if (choice == 1) {
    define_positions(draft, WRITE(draft, "argsort(%s, %d%s)", name, axis, direction), value->shape);
  } else if (choice == 2) {
    formula.text = WRITE(draft, "%s(floor(median(%s, %d)))", type_name(formula.type), name, axis);
    define(draft, formula, shape_without(value->shape, axis));
  } else if (choice == 3) {
    const char *other = converted(draft, draw_value(draft, 1)->formula, formula.type).text;
    define_positions(draft,
                     WRITE(draft, "searchsorted(sort(%s, None), %s, '%s')", other, name,
                           PICK_TEXT(dice, "left", "right")),
                     value->shape);
  } else if (choice == 4) {
    define_positions(draft, WRITE(draft, "unique(%s, return_inverse=True)[1]", name), value->shape);
  } else {
    add_top(draft, value, axis);
  }
}

static const HardProgram programs[] = {
    {"keys of any bits, along each axis",
     "inputs: {wide: 'f32[M, N]', wide_long: 'u64[M, N]'}, outputs: [y, z]",
     "y = argsort(wide)\nz = sort(wide_long, 0, descending=True)"},
    {"few places of long rows, and one place", "inputs: {wide: 'f64[M, 700]'}, outputs: [y, z]",
     "y = topk(wide, 37)[1]\nz = topk(f16(wide), 1, largest=False)[1]"},
    {"a long row with many ties", "inputs: {x: 'i8[4133]'}, outputs: [y, z]",
     "y = argsort(x)\nz = median(x)"},
    {"lengths from data", "inputs: {x: 'f32[N]'}, outputs: {y: 'i64[K <= N]', z: 'f32[2]'}",
     "y = argsort(x[x > 0])\nz = topk(x[x < 3], 2)[0] + median(x[x != 1])"},
    {"distinct elements and rows",
     "inputs: {x: 'f32[N, 2]'}, outputs: {y: 'i64[K <= 2 * N]', z: 'i64[N]'}",
     "_, first, counts = unique(x, True, False, True)\n"
     "y = first * 1000 + counts\nz = unique(x, return_inverse=True, axis=0)[1]"},
    {"a sort in place, and a search of it",
     "inputs: {v: 'f32[M]'}, inouts: {x: 'f32[N]'}, outputs: [y]",
     "x = sort(x)\ny = searchsorted(x, v, 'right')"},
};

void sorts_agree(void) {
  expect_programs_agree(programs, COUNT_OF(programs));
}
