// A network is elementwise work, so its lanes run across the rows, and a median filter computes
// only the comparators that lead to the middle. Equal integers cannot be told apart, and take
// Batcher's odd-even merge sort. Floats can, by the sign of a zero and by their gradients, and take
// the odd-even transposition sort, which swaps only neighbours and so is stable.
#include "ir/functions/networks.h"

#include "ir/tensor/conditions.h"

enum { MOST_INTEGERS = 32, MOST_FLOATS = 10 };

bool suits_network(Value value, int axis) {
  int64_t count = 0;
  return index_as_constant(value.tensor->shape[axis], &count) && count > 1 &&
         value.type != TYPE_BOOL && !type_is_short_float(value.type) &&
         count <= (type_is_float(value.type) ? MOST_FLOATS : MOST_INTEGERS);
}

static void sort_integers(const Expr **items, int count, Direction direction) {
  bool rises = direction == DIRECTION_RISING;
  for (int run = 1; run < count; run *= 2)
    for (int gap = run; gap; gap /= 2)
      for (int i = gap % run; i + gap < count; i++) {
        if ((i - gap % run) / gap % 2 || i / (2 * run) != (i + gap) / (2 * run))
          continue;
        const Expr *first = expr_binary(rises ? PRIM_MIN : PRIM_MAX, items[i], items[i + gap]);
        items[i + gap] = expr_binary(rises ? PRIM_MAX : PRIM_MIN, items[i], items[i + gap]);
        items[i] = first;
      }
}

static void sort_floats(const Expr **items, int count, Direction direction) {
  const Expr *keys[MOST_FLOATS];
  for (int i = 0; i < count; i++)
    keys[i] = sort_key(items[i], direction);
  for (int round = 0; round < count; round++)
    for (int i = round % 2; i + 1 < count; i += 2) {
      const Expr *swaps = expr_binary(PRIM_LT, keys[i + 1], keys[i]);
      const Expr *first = expr_select(swaps, items[i + 1], items[i]);
      const Expr *least = expr_binary(PRIM_MIN, keys[i], keys[i + 1]);
      items[i + 1] = expr_select(swaps, items[i], items[i + 1]);
      keys[i + 1] = expr_binary(PRIM_MAX, keys[i], keys[i + 1]);
      items[i] = first;
      keys[i] = least;
    }
}

const Expr *sorted_by_network(Value value, Axes axes, int axis, const Index *place,
                              Direction direction) {
  Ir *ir = place->ir;
  int count = (int)value.tensor->shape[axis]->range.low;
  const Expr *items[MOST_INTEGERS];
  const Index *subscripts[MAX_RANK];
  axes_as_subscripts(axes, subscripts);
  for (int i = 0; i < count; i++) {
    subscripts[axis] = index_constant(ir, i);
    items[i] = value_load(value, subscripts, NULL).expr;
  }
  (type_is_float(value.type) ? sort_floats : sort_integers)(items, count, direction);
  const Expr *picked = items[place->range.high];
  for (int64_t i = place->range.high - 1; i >= place->range.low; i--)
    picked = expr_select(condition_less(place, index_constant(ir, i + 1)), items[i], picked);
  return picked;
}
