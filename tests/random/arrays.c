// Statements on whole tensors: arithmetic, reductions and products.
#include "tests/random/draft.h"

// A value that broadcasts to the shape, sometimes through a transpose.
static Formula draw_partner(Draft *draft, Shape shape, DType type) {
  Dice *dice = &draft->dice;
  if (!shape.count || one_in(dice, 6))
    return draw_scalar(draft, type);
  if (one_in(dice, 2))
    return value_shaped(draft, shape)->formula;
  bool is_transposed = one_in(dice, 3);
  Shape own = {0};
  Text subscripts = {.arena = draft->arena};
  FOR_EACH (extent, shape) {
    bool is_kept = !one_in(dice, 3) || (!own.count && extent_at == shape.count - 1);
    own = is_kept ? shape_with(own, is_transposed ? 0 : own.count, extent) : own;
    text_format(&subscripts, "%s%s", extent_at ? ", " : "", is_kept ? ":" : "None");
  }
  Formula partner = value_shaped(draft, own)->formula;
  partner.text =
      WRITE(draft, "%s%s[%s]", partner.text, is_transposed ? ".T" : "", text_string(&subscripts));
  return partner;
}

void add_elementwise(Draft *draft) {
  const Value *value = draw_value(draft, 0);
  Formula formula = value->formula;
  for (int steps = roll_between(&draft->dice, 1, 3); steps; steps--)
    formula = one_in(&draft->dice, 4)
                  ? transformed(draft, formula)
                  : combined(draft, formula, draw_partner(draft, value->shape, formula.type));
  define(draft, formula, value->shape);
}

void add_cast(Draft *draft) {
  const Value *value = draw_value(draft, 0);
  Formula formula = converted(draft, value->formula, (DType)roll(&draft->dice, TYPE_COUNT));
  define(draft, converted(draft, formula, draw_type(draft)), value->shape);
}

typedef struct Reduction {
  const char *arguments; // after the first
  Shape result;
  double count;
} Reduction;

static Reduction reduction_over(Draft *draft, Shape shape, int axes, bool keeps) {
  Shape result = {0};
  Shape gone = {0};
  Text list = {.arena = draft->arena};
  FOR_EACH (extent, shape) {
    bool is_reduced = axes >> extent_at & 1;
    if (is_reduced) {
      text_format(&list, "%s%d", gone.count ? ", " : "", extent_at);
      gone = shape_with(gone, 0, extent);
    }
    if (keeps || !is_reduced)
      result = shape_with(result, result.count, is_reduced ? fixed_extent(draft, 1) : extent);
  }
  return (Reduction){
      WRITE(draft, ", axis=(%s)%s", text_string(&list), keeps ? ", keepdims=True" : ""), result,
      most_points(draft, gone)};
}

// As a set of bits.
static int draw_axes(Draft *draft, const Value *value) {
  Dice *dice = &draft->dice;
  int rank = value->shape.count;
  return one_in(dice, 3) ? roll_between(dice, 1, (1 << rank) - 1) : 1 << roll(dice, rank);
}

static Value *reduce(Draft *draft, const Value *value, int axes, bool keeps) {
  Reduction over = reduction_over(draft, value->shape, axes, keeps);
  bool has_one_axis = !(axes & (axes - 1));
  if (!keeps && !over.result.count) {
    over.arguments = "";
    has_one_axis = true;
  }
  return define(draft, reduced(draft, value->formula, over.count, over.arguments, has_one_axis),
                over.result);
}

void add_reduction(Draft *draft) {
  const Value *value = draw_value(draft, 1);
  int axes = draw_axes(draft, value);
  reduce(draft, value, axes, one_in(&draft->dice, 6));
}

void add_normalization(Draft *draft) {
  const Value *value = draw_value(draft, 1);
  int axes = draw_axes(draft, value);
  do {
    Value *summary = reduce(draft, value, axes, true);
    summary->is_used = true;
    Value *next = define(draft, combined(draft, value->formula, summary->formula), value->shape);
    next->is_used = one_in(&draft->dice, 3);
    value = next;
  } while (value->is_used);
}

void add_sibling_reductions(Draft *draft) {
  const Value *value = draw_value(draft, 2);
  for (int count = roll_between(&draft->dice, 2, 3); count; count--)
    reduce(draft, value, draw_axes(draft, value), false);
}

void add_scan(Draft *draft) {
  const Value *value = draw_value(draft, 1);
  int axis = roll(&draft->dice, value->shape.count);
  double count = reduction_over(draft, value->shape, 1 << axis, false).count;
  define(draft, summed(draft, "cumsum", value->formula, count, WRITE(draft, ", axis=%d", axis)),
         value->shape);
}

void add_matmul(Draft *draft) {
  enum { LARGEST_FACTOR = 16 };
  Dice *dice = &draft->dice;
  const Value *left = draw_value(draft, 2);
  int last = left->shape.count - 1;
  Extent depth = left->shape.items[last];
  Extent width = depth.is_declared ? draw_extent(draft) : left->shape.items[0];
  bool is_transposed = one_in(dice, 3);
  Shape shape = {{is_transposed ? width : depth, is_transposed ? depth : width}, 2};
  if (last > 1 && left->shape.items[last - 2].is_declared && one_in(dice, 2))
    shape = shape_with(shape, 0, left->shape.items[last - 2]);
  DType type = left->formula.type == TYPE_BOOL ? TYPE_I8 : left->formula.type;
  Formula a = limited(draft, converted(draft, left->formula, type), LARGEST_FACTOR);
  Formula b = value_shaped(draft, shape)->formula;
  b = limited(draft, converted(draft, b, type), LARGEST_FACTOR);
  Formula product = multiplied(draft, a, b, EXACT_LIMIT);
  product.text =
      WRITE(draft, is_transposed ? "%s @ swapaxes(%s, -1, -2)" : "%s @ %s", a.text, b.text);
  product.bound *= most_points(draft, (Shape){{depth}, 1});
  most_points(draft, shape_with(left->shape, 0, width));
  define(draft, product, shape_with(shape_without(left->shape, last), last, width));
}

void add_optional(Draft *draft) {
  const Value *value = draw_value(draft, 1);
  Extent extent = LAST(value->shape);
  Formula optional = {new_name(draft, "maybe"), draw_type(draft), SMALL_NUMBER};
  text_format(&draft->inputs, "      %s: %s[%s]?\n", optional.text, type_name(optional.type),
              extent.is_declared ? extent.text : "");
  const char *is_absent = WRITE(draft, "%s is None", optional.text);
  PUSH(draft->arena, draft->conditions, is_absent);
  PUSH(draft->arena, draft->conditions, WRITE(draft, "%s is not None", optional.text));
  Formula either = combined(draft, value->formula, optional);
  either.text = WRITE(draft, "%s if %s else %s", value->formula.text, is_absent, either.text);
  either.bound = either.bound > value->formula.bound ? either.bound : value->formula.bound;
  define(draft, either, value->shape);
}

void add_branch(Draft *draft) {
  const Value *value = draw_value(draft, 0);
  Formula other =
      combined(draft, value->formula, draw_partner(draft, value->shape, value->formula.type));
  const char *tested = one_in(&draft->dice, 2) ? draw_scalar(draft, TYPE_I32).text
                                               : PICK_FROM(&draft->dice, draft->extents).text;
  Value *result = define(draft, value->formula, value->shape);
  add_line(draft, "if %s %% 2 == 1: %s = %s", tested, result->formula.text, other.text);
  result->formula.bound = other.bound > value->formula.bound ? other.bound : value->formula.bound;
}
