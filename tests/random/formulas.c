// Arithmetic that keeps floats whole and small enough to be exact. Integers may wrap freely.
#include <math.h>

#include "tests/random/draft.h"

enum { LARGEST_HALF = 60000, LEAST_BOUND = 6 };

static bool is_number(Formula formula) {
  return formula.type != TYPE_BOOL;
}

// An integer that may have wrapped can be anything in its type.
static Formula formula_of(const char *text, DType type, double bound) {
  double largest = scalar_to_double(scalar_highest(type));
  bool may_wrap = type_is_integer(type) && !type_is_signed(type);
  return (Formula){text, type,
                   !type_is_float(type) && (may_wrap || bound > largest) ? largest + 1 : bound};
}

// A remainder depends on every digit, so it hides fewer mistakes than clipping does.
static Formula tamed(Draft *draft, Formula formula) {
  const char *type = type_name(formula.type);
  if (!type_is_float(formula.type))
    formula.text = WRITE(draft, "(%s %% 7)", formula.text);
  else if (one_in(&draft->dice, 3))
    formula.text = WRITE(draft, "clip(%s, -6, 6)", formula.text);
  else
    formula.text = WRITE(draft, "%s(i32(%s) %% 7 - 3)", type, formula.text);
  formula.bound = LEAST_BOUND;
  return formula;
}

Formula limited(Draft *draft, Formula formula, double bound) {
  return type_is_float(formula.type) && formula.bound > bound ? tamed(draft, formula) : formula;
}

Formula converted(Draft *draft, Formula formula, DType type) {
  if (formula.type == type)
    return formula;
  if (type_is_float(type) && formula.bound > (type == TYPE_F16 ? LARGEST_HALF : EXACT_LIMIT / 2))
    formula = tamed(draft, formula);
  return formula_of(
      WRITE(draft, "%s(%s)", type_name(type), formula.text), type,
      formula.bound * (type_is_short_float(type) ? 1 + ldexp(1, -type_info(type)->precision) : 1));
}

Formula multiplied(Draft *draft, Formula a, Formula b, double bound) {
  b = converted(draft, b, a.type);
  if (a.bound * b.bound > bound) {
    a = limited(draft, a, sqrt(bound));
    b = limited(draft, b, sqrt(bound));
  }
  return formula_of(WRITE(draft, "(%s * %s)", a.text, b.text), a.type, a.bound * b.bound);
}

static const char *compared(Draft *draft, Formula a, Formula b) {
  return WRITE(draft, "%s %s %s", a.text, PICK_TEXT(&draft->dice, "<", "<=", ">", ">=", "==", "!="),
               b.text);
}

Formula combined(Draft *draft, Formula a, Formula b) {
  Dice *dice = &draft->dice;
  int choice = roll(dice, 10);
  if (choice < 3)
    return multiplied(draft, a, b, EXACT_LIMIT);
  a = limited(draft, a, EXACT_LIMIT / 2.0);
  b = limited(draft, converted(draft, b, a.type), EXACT_LIMIT / 2.0);
  const char *sign = is_number(a) ? PICK_TEXT(dice, "+", "-") : PICK_TEXT(dice, "&", "|", "^");
  double bound = a.bound + b.bound;
  if (choice == 3)
    return formula_of(
        WRITE(draft, "%s(%s, %s)", PICK_TEXT(dice, "maximum", "minimum"), a.text, b.text), a.type,
        bound);
  if (choice == 4)
    return formula_of(WRITE(draft, "where(%s, %s, %s %s %s)", compared(draft, a, b), b.text, a.text,
                            sign, b.text),
                      a.type, bound);
  if (choice == 5 && type_is_integer(a.type))
    return formula_of(WRITE(draft, "(%s %s %s)", a.text,
                            PICK_TEXT(dice, "//", "%", "&", "|", "^", "<<", ">>"), b.text),
                      a.type, INFINITY);
  return formula_of(WRITE(draft, "(%s %s %s)", a.text, sign, b.text), a.type, bound);
}

Formula transformed(Draft *draft, Formula formula) {
  Dice *dice = &draft->dice;
  if (!is_number(formula))
    return formula_of(WRITE(draft, "(~%s)", formula.text), TYPE_BOOL, 1);
  static const char *const of_any[][2] = {{"(-", ")"},          {"abs(", ")"},   {"sign(", ")"},
                                          {"maximum(", ", 0)"}, {"(", " // 3)"}, {"(", " % 4)"}};
  static const char *const of_floats[][2] = {
      {"floor(", " / 2)"}, {"round(", " * 0.25)"}, {"trunc(", " / 3)"}, {"ceil(sqrt(abs(", ")))"}};
  const char *const *around =
      type_is_float(formula.type) && one_in(dice, 3) ? PICK(dice, of_floats) : PICK(dice, of_any);
  return formula_of(WRITE(draft, "%s%s%s", around[0], formula.text, around[1]), formula.type,
                    fmax(formula.bound, SMALL_NUMBER));
}

Formula draw_scalar(Draft *draft, DType type) {
  if (!one_in(&draft->dice, 3))
    return (Formula){WRITE(draft, "%s(%d)", type_name(type), roll(&draft->dice, SMALL_NUMBER)),
                     type, SMALL_NUMBER};
  bool is_wide = type_is_integer(type) && one_in(&draft->dice, 2);
  const char *name = new_name(draft, is_wide ? "wide" : "attr");
  DType own = type_is_short_float(type) ? TYPE_F32 : type;
  text_format(&draft->attrs, "      %s: %s\n", name, type_name(own));
  if (type_is_signed(own))
    PUSH(draft->arena, draft->conditions, WRITE(draft, "%s == 1", name));
  return converted(draft, (Formula){name, own, is_wide ? INFINITY : SMALL_NUMBER}, type);
}

Formula summed(Draft *draft, const char *function, Formula term, double count, const char *rest) {
  term = limited(draft, term, EXACT_LIMIT / count);
  const char *text = WRITE(draft, "%s(%s%s)", function, term.text, rest);
  if (type_is_float(term.type))
    return formula_of(text, term.type, term.bound * count);
  return formula_of(WRITE(draft, "i64(%s)", text), TYPE_I64, term.bound * count);
}

Formula reduced(Draft *draft, Formula term, double count, const char *rest,
                bool may_find_position) {
  Dice *dice = &draft->dice;
  int choice = roll(dice, 12);
  // Adding 0 settles which of two equal zeros is the extreme.
  if (choice < 3)
    return formula_of(WRITE(draft, "(%s(%s%s)%s)", PICK_TEXT(dice, "max", "min"), term.text, rest,
                            type_is_float(term.type) ? " + 0" : ""),
                      term.type, term.bound);
  if (choice < 5 && may_find_position)
    return formula_of(
        WRITE(draft, "%s(%s%s)", PICK_TEXT(dice, "argmax", "argmin"), term.text, rest), TYPE_I64,
        count);
  if (choice == 5)
    return formula_of(WRITE(draft, "%s(%s%s)", PICK_TEXT(dice, "any", "all"), term.text, rest),
                      TYPE_BOOL, 1);
  if (choice == 6 && type_is_integer(term.type))
    return formula_of(WRITE(draft, "i64(prod(%s | 1%s))", term.text, rest), TYPE_I64, INFINITY);
  return summed(draft, "sum", term, count, rest);
}
