// Loops and branches as steps of a random program.
#include "tests/random/draft.h"

enum { MODULUS = 23, MOST_ROUNDS = 5 };

// What a round makes of a value stays as small as it was, so any number of rounds is exact.
static const char *next_value(Draft *draft, const char *name, const char *other, int rank) {
  Dice *dice = &draft->dice;
  const char *moved = name;
  if (rank && one_in(dice, 2))
    moved = WRITE(draft,
                  PICK_TEXT(dice, "flip(%s, -1)", "roll(%s, 1, 0)",
                            "max(%s, axis=-1, keepdims=True, initial=0)"),
                  name);
  return WRITE(draft, "(%s + %s %s %s) %% %d", name, moved, PICK_TEXT(dice, "+", "-", "*"), other,
               MODULUS);
}

static const char *draw_test(Draft *draft, const char *name, const char *counter) {
  Dice *dice = &draft->dice;
  if (one_in(dice, 2))
    return WRITE(draft, "sum(%s > %d) %% 3 == 0", name, roll(dice, MODULUS));
  return WRITE(draft, "%s %% 2 == %d", counter, roll(dice, 2));
}

static const char *draw_range(Draft *draft) {
  Dice *dice = &draft->dice;
  const char *extent = PICK_FROM(dice, draft->extents).text;
  switch (roll(dice, 4)) {
  case 0:
    return WRITE(draft, "%d", roll(dice, MOST_ROUNDS));
  case 1:
    return WRITE(draft, "%s %% %d", draw_scalar(draft, TYPE_I32).text, MOST_ROUNDS);
  case 2:
    return WRITE(draft, "%s %% %d, -1, -1", extent, MOST_ROUNDS);
  default:
    return WRITE(draft, "min(%s, %d)", extent, MOST_ROUNDS);
  }
}

static void add_round(Draft *draft, const char *indent, const Value *value, const char *other,
                      const char *counter) {
  Dice *dice = &draft->dice;
  const char *name = value->formula.text;
  int rank = value->shape.count;
  if (one_in(dice, 4))
    add_line(draft, "%sif %s: %s", indent, draw_test(draft, name, counter),
             PICK_TEXT(dice, "break", "continue"));
  if (rank && one_in(dice, 2)) {
    const char *part = WRITE(draft, PICK_TEXT(dice, "%s:", ":%s + 1"), counter);
    add_line(draft,
             "%sif %s < len(%s): %s[%s] = (%s[%s] + sum(%s[:%s] > 3, axis=0, dtype=i32)) %% %d",
             indent, counter, name, name, part, name, part, name, counter, MODULUS);
  } else if (one_in(dice, 3)) {
    add_line(draft, "%sif %s: %s = %s", indent, draw_test(draft, name, counter), name,
             next_value(draft, name, other, rank));
  } else {
    add_line(draft, "%s%s = %s", indent, name,
             next_value(draft, name, one_in(dice, 2) ? other : counter, rank));
  }
}

static Formula small_copy(Draft *draft, const Value *value, DType type) {
  Formula formula = limited(draft, converted(draft, value->formula, type), EXACT_LIMIT);
  return (Formula){WRITE(draft, "(%s) %% %d", formula.text, MODULUS), type, MODULUS};
}

void add_loop(Draft *draft) {
  static const DType types[] = {TYPE_F32, TYPE_F32, TYPE_I64, TYPE_F64, TYPE_I32};
  Dice *dice = &draft->dice;
  DType type = PICK(dice, types);
  const Value *first = draw_value(draft, 0);
  Value *carried = define(draft, small_copy(draft, first, type), first->shape);
  Value *other =
      define(draft, small_copy(draft, value_shaped(draft, first->shape), type), first->shape);
  const char *counter = new_name(draft, "round");
  if (one_in(dice, 4)) {
    add_line(draft, "%s = 0", counter);
    add_line(draft, "while %s < %d and not all(%s == 1):", counter, roll(dice, MOST_ROUNDS),
             carried->formula.text);
    add_line(draft, "  %s += 1", counter);
  } else {
    add_line(draft, "for %s in range(%s):", counter, draw_range(draft));
  }
  for (int count = roll_between(dice, 1, 3); count; count--) {
    bool swaps = one_in(dice, 4);
    bool nests = one_in(dice, 5);
    const char *inner = nests ? new_name(draft, "round") : counter;
    if (nests)
      add_line(draft, "  for %s in range(%s %% 3):", inner, counter);
    add_round(draft, nests ? "    " : "  ", swaps ? other : carried,
              (swaps ? carried : other)->formula.text, inner);
  }
  add_line(draft, "%s, %s = %s(%s), %s(%s)", carried->formula.text, other->formula.text,
           type_name(type), carried->formula.text, type_name(type), other->formula.text);
}

// Each side has stages of its own, which the other does not run.
void add_heavy_branch(Draft *draft) {
  Dice *dice = &draft->dice;
  const Value *first = draw_value(draft, 1);
  Value *value = define(draft, small_copy(draft, first, TYPE_I32), first->shape);
  const char *name = value->formula.text;
  const char *number = draw_scalar(draft, TYPE_I32).text;
  for (int side = 0, sides = roll_between(dice, 1, 3); side < sides; side++) {
    const char *test = draw_test(draft, name, number);
    add_line(draft, "%s:",
             !side              ? WRITE(draft, "if %s", test)
             : side + 1 < sides ? WRITE(draft, "elif %s", test)
                                : "else");
    const char *work = WRITE(draft,
                             PICK_TEXT(dice, "cumsum(%s, axis=0, dtype=i32)",
                                       "sum(%s, axis=-1, keepdims=True, dtype=i32)"),
                             name);
    if (one_in(dice, 3))
      add_line(draft, "  %s[::2] = %s[::2] %% %d", name, WRITE(draft, "(%s + %s)", name, work),
               MODULUS);
    else
      add_line(draft, "  %s = (%s + %s) %% %d", name, name, work, MODULUS);
  }
}
