// Statements that stretch the arithmetic: results that round, the edges of types, and integers that
// the index algebra can follow.
#include <math.h>

#include "tests/random/draft.h"

// Puts `a` for each @ in the pattern, and `b` for each $.
static const char *filled(Draft *draft, const char *pattern, const char *a, const char *b) {
  Text text = {.arena = draft->arena};
  for (const char *at = pattern; *at; at++)
    if (*at == '@' || *at == '$')
      text_put(&text, *at == '@' ? a : b);
    else
      text_append(&text, at, 1);
  return text_string(&text);
}

// No step reads it, since it is not whole.
static void add_result(Draft *draft, const char *prefix, const char *text) {
  const char *name = new_name(draft, prefix);
  add_line(draft, "%s = %s", name, text);
  add_output(draft, name);
}

// No term of these sums is negative, so none cancels.
void add_inexact(Draft *draft) {
  static const char *const patterns[] = {
      "var(@, $)",
      "std(@, $) + 1",
      "mean(abs(@), $)",
      "sum(where(@ > -99, 0.1, 0), $)",
      "exp(@ - max(@, $)) / sum(exp(@ - max(@, $)), $)",
      "abs(@ - mean(@, $)) * rsqrt(var(@, $) + 0.5)",
      "abs(@) * rsqrt(mean(@ * @, $) + 0.1)",
      "log(sum(exp(@), $) + 2)",
      "sigmoid(@) * tanh(abs(@)) + erf(abs(@) / 8)",
      "sum(sqrt(abs(@)) * (sin(@) + 2), $)",
      "max(log1p(abs(@)) ** 1.5, $)",
  };
  Dice *dice = &draft->dice;
  const Value *value = draw_value(draft, 1);
  DType type = type_is_float(value->formula.type) ? value->formula.type : TYPE_F32;
  Value *operand =
      define(draft, limited(draft, converted(draft, value->formula, type), 2 * SMALL_NUMBER),
             value->shape);
  operand->is_used = true;
  int rank = value->shape.count;
  const char *axes =
      one_in(dice, 4) ? (rank > 2 ? "(0, -1)" : "None") : WRITE(draft, "%d", roll(dice, rank));
  add_result(draft, "near",
             filled(draft, PICK(dice, patterns), operand->formula.text,
                    WRITE(draft, "axis=%s, keepdims=True", axes)));
}

// Each rounds at most once, and leaves no product for a sum to fuse with.
static const char *draw_pattern(Dice *dice, DType type) {
  if (type == TYPE_BOOL)
    return PICK_TEXT(dice, "(@ ^ $)", "(@ & $)", "(@ < $)", "(~@)", "maximum(@, $)", "(@ | True)");
  if (one_in(dice, 2))
    return PICK_TEXT(dice, "(@ + $)", "(@ - $)", "(-@)", "abs(@)", "abs(-@)", "maximum(@, $)",
                     "minimum(@, $)", "sign(@)", "(@ + 0)", "(@ - 0)", "(0 - @)", "(@ * 1)",
                     "where(@ <= $, @, $)", "where(@ != @, $, @)", "where(@ > 0, @, 0)",
                     "fmod(@, $)", "clip(@, 0, 100)");
  if (type_is_float(type))
    return PICK_TEXT(dice, "(@ / $)", "floor(@ * $)", "ceil(@ / 4)", "trunc(@ * 0)", "round(@)",
                     "sqrt(@)", "floor(@)", "ceil(@)", "trunc(@)", "nan_to_num(@)", "fmin(@, $)",
                     "(@ / 3)");
  return PICK_TEXT(dice, "(@ * $)", "(@ // $)", "(@ % $)", "(@ << $)", "(@ >> $)", "(@ // 8)",
                   "(@ % 16)", "(@ // 7)", "(@ % 3)", "(@ >> 3)", "(@ << 5)", "(~@)", "(@ * 0)",
                   "(@ // 1)", "(@ ** 2)");
}

static Formula cast(Draft *draft, Formula formula, DType type) {
  return (Formula){WRITE(draft, "%s(%s)", type_name(type), formula.text), type, INFINITY};
}

static Formula draw_chain(Draft *draft, Formula formula, Formula other, bool has_floats) {
  Dice *dice = &draft->dice;
  for (int steps = roll_between(dice, 1, 5); steps; steps--) {
    if (one_in(dice, 2))
      formula = cast(draft, formula, (DType)roll(dice, has_floats ? TYPE_COUNT : TYPE_F16));
    else
      formula.text = filled(draft, draw_pattern(dice, formula.type), formula.text,
                            cast(draft, other, formula.type).text);
  }
  formula.bound = INFINITY;
  return formula;
}

void add_extremes(Draft *draft) {
  Shape shape = {{draw_extent(draft)}, 1};
  Formula operands[2];
  for (int i = 0; i < COUNT_OF(operands); i++) {
    DType type = (DType)roll_between(&draft->dice, TYPE_I8, TYPE_F64);
    operands[i] = (Formula){new_name(draft, "wide"), type, INFINITY};
    text_format(&draft->inputs, "      %s: %s[%s]\n", operands[i].text, type_name(type),
                list_extents(draft, shape));
  }
  add_result(draft, "t", draw_chain(draft, operands[0], operands[1], true).text);
}

// Weakly typed values that meet a wider type.
void add_weak(Draft *draft) {
  Dice *dice = &draft->dice;
  const Value *value = draw_value(draft, 1);
  DType type =
      type_integer(one_in(dice, 2) ? CLASS_SIGNED : CLASS_UNSIGNED, roll_between(dice, 1, 2));
  const char *other = cast(draft, value_shaped(draft, value->shape)->formula, type).text;
  const char *pattern =
      PICK_TEXT(dice, "@ * $ + i32(1)", "sum(@ * $, axis=-1)", "cumsum(@ * $ - @, axis=0)",
                "max(@ * $, axis=0, initial=3) + i64(0)", "where(@ * $ > 9, @ * $, $) * i32(2)",
                "(@ * $ >> 2) * 0.5", "einsum('...i,...i', @, $) - i32(1)", "f64(@ / 4 + $)",
                "f64(flip(@ * $ / 8))", "f64(sum((@ / 2)[$ > 1]))");
  add_result(draft, "t", filled(draft, pattern, cast(draft, value->formula, type).text, other));
}

static Formula draw_count(Draft *draft, Shape shape) {
  Dice *dice = &draft->dice;
  int axis = roll(dice, shape.count);
  const char *text = WRITE(draft, "arange(%s)[:", shape.items[axis].text);
  for (int i = axis + 1; i < shape.count; i++)
    text = WRITE(draft, "%s, None", text);
  const char *pattern = PICK_TEXT(dice, "@", "@", "(@ - $)", "($ - @)", "(@ * $)", "(@ * 37 - 100)",
                                  "((@ - 5) // 3)", "((3 - @) % 4)", "(@ * 1073741824)",
                                  "(@ + 2147483640)", "(@ * 4611686018427387904)", "(@ % ($ + 1))");
  const char *other = one_in(dice, 2) ? PICK_FROM(dice, shape).text
                                      : cast(draft, draw_scalar(draft, TYPE_I32), TYPE_I64).text;
  return (Formula){filled(draft, pattern, WRITE(draft, "%s]", text), other), TYPE_I64, INFINITY};
}

// Arithmetic on positions, as a term or as the condition that chooses between two values.
void add_counting(Draft *draft) {
  Dice *dice = &draft->dice;
  const Value *value = draw_value(draft, 1);
  Formula first = draw_count(draft, value->shape);
  Formula second = draw_count(draft, value->shape);
  if (one_in(dice, 2))
    first = draw_chain(draft, first, second, false);
  if (one_in(dice, 3)) {
    define(draft, combined(draft, value->formula, first), value->shape);
    return;
  }
  const char *condition =
      WRITE(draft, "(%s %s %s)", first.text, PICK_TEXT(dice, "<", "<=", ">", "==", "!="),
            cast(draft, second, first.type).text);
  if (one_in(dice, 3)) {
    Formula third = draw_count(draft, value->shape);
    condition = filled(draft, PICK_TEXT(dice, "@ & ($ > 2)", "@ | ($ < 9)", "~@ & ($ != 1)"),
                       condition, third.text);
  }
  Formula other = converted(draft, value_shaped(draft, value->shape)->formula, value->formula.type);
  define(draft,
         (Formula){WRITE(draft, "where(%s, %s, %s)", condition, value->formula.text, other.text),
                   other.type, fmax(other.bound, value->formula.bound)},
         value->shape);
}
