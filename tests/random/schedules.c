// Random directives, chains of stencils for them to steer, and steered programs that are written by
// hand. Directives are drawn with no thought for whether they can hold: the checker takes out each
// line that kiln refuses, so refusals are tried as well.
#include "tests/random/schedules.h"

#include <assert.h>
#include <string.h>

#include "tests/random/draft.h"
#include "tests/support/harness.h"

static int draw_block(Dice *dice) {
  static const int sizes[] = {1, 2, 3, 4, 5, 8, 8, 16, 24, 32, 64, 100};
  return PICK(dice, sizes);
}

// Some of the first `rank` axes in any order, each with a block's size if it `has_sizes`.
static const char *draw_axes(Draft *draft, int rank, bool has_sizes) {
  Dice *dice = &draft->dice;
  Text text = {.arena = draft->arena};
  int first = roll(dice, rank);
  int step = one_in(dice, 3) ? rank - 1 : 1;
  for (int i = 0; i < rank; i++) {
    if (i && one_in(dice, 3))
      continue;
    text_format(&text, "%s%d", i ? ", " : "", (first + i * step) % rank);
    if (has_sizes)
      text_format(&text, ": %d", draw_block(dice));
  }
  return text_string(&text);
}

// Whether a line that assigns it looks as if it reduces.
static bool has_reduction(Draft *draft, const Value *value) {
  const char *line = strstr(text_string(&draft->body), WRITE(draft, "  %s =", value->formula.text));
  line =
      line ? line : strstr(text_string(&draft->body), WRITE(draft, "  %s[", value->formula.text));
  line = line ? arena_string(draft->arena, line, strcspn(line, "\n")) : "";
  return strstr(line, " for ") || strstr(line, "axis=") || strstr(line, "@") ||
         strstr(line, "einsum");
}

// The position after a value's last axis is that of its statement's reduction, if it has one.
static const char *draw_loop_directives(Draft *draft, const Value *value, bool is_in_blocks) {
  Dice *dice = &draft->dice;
  Text text = {.arena = draft->arena};
  int rank = value->shape.count;
  int loops = rank + (has_reduction(draft, value));
  if (loops && !one_in(dice, is_in_blocks ? 1 : 3))
    text_format(&text, "tile: {%s}, ", draw_axes(draft, loops, true));
  if (loops && one_in(dice, 3))
    text_format(&text, "order: [%s], ", draw_axes(draft, loops, false));
  if (rank && !is_in_blocks && one_in(dice, 3))
    text_format(&text, "parallel: [%s], ", one_in(dice, 5) ? "" : draw_axes(draft, rank, false));
  int lane = loops && one_in(dice, 2) ? roll(dice, loops) : -1;
  int copy = loops && one_in(dice, 2) ? roll(dice, loops) : lane;
  if (lane >= 0 && one_in(dice, 2))
    text_format(&text, "vectorize: %d, ", lane);
  else if (lane >= 0)
    text_format(&text, "vectorize: {%d: %d}, ", lane, 2 << roll(dice, 5));
  if (copy != lane)
    text_format(&text, "unroll: {%d: %d}, ", copy, roll_between(dice, 2, 6));
  return text_string(&text);
}

static void steer(Draft *draft, Value *value, const char *directives) {
  if (!value->is_steered && *directives)
    text_format(&draft->schedule, "      %s: {cpu: {%s}%s}\n", value->formula.text, directives,
                PICK_TEXT(&draft->dice, "", "", ", gpu: store", ", gpu: inline"));
  value->is_steered = true;
}

static const char *draw_loop(Draft *draft, const Value *consumer) {
  const char *name = consumer->formula.text;
  int rank = consumer->shape.count;
  return !rank || one_in(&draft->dice, 2) ? name
                                          : WRITE(draft, "%s.%d", name, roll(&draft->dice, rank));
}

static void compute_at(Draft *draft, Value *producer, const char *loop) {
  steer(draft, producer,
        WRITE(draft, "%scompute_at: %s", draw_loop_directives(draft, producer, true), loop));
}

void add_directives(Draft *draft) {
  Dice *dice = &draft->dice;
  FOR_EACH (value, draft->values) {
    int choice = roll(dice, 10);
    int later = roll_between(dice, value_at, value_at + 2) + 1;
    if (value->is_argument && !value->is_inout)
      continue;
    if (choice < 2)
      steer(draft, value, choice ? "store: true" : "inline: true");
    else if (choice < 5 && value->is_used && later < draft->values.count)
      compute_at(draft, value, draw_loop(draft, draft->values.items[later]));
    else if (choice == 5 && value->is_used && value->shape.count)
      steer(draft, value,
            WRITE(draft, "layout: [%s]", draw_axes(draft, value->shape.count, false)));
    else
      steer(draft, value, draw_loop_directives(draft, value, false));
  }
}

// The ways in which images are read near a point: `at` is the index, and `size` the extent.
static const char *draw_subscript(Draft *draft, const char *at, const char *size,
                                  const char **condition) {
  Dice *dice = &draft->dice;
  const char *shifted = WRITE(draft, "%s + %d", at, roll_between(dice, -3, 3));
  switch (roll(dice, 12)) {
  case 0:
    return WRITE(draft, "min(%s // 2 + %d, %s - 1)", at, roll(dice, 2), size);
  case 1:
    return WRITE(draft, "min(2 * %s + %d, %s - 1)", at, roll(dice, 3), size);
  case 2:
  case 3:
  case 4:
    *condition = WRITE(draft, "%s and 0 <= %s < %s", *condition, shifted, size);
    return shifted;
  case 5:
  case 6:
  case 7:
    return WRITE(draft, "min(max(%s, 0), %s - 1)", shifted, size);
  default:
    return at;
  }
}

static Formula draw_tap(Draft *draft, const Value *source, Shape indices) {
  const char *condition = "True";
  FOR_EACH (index, indices)
    indices.items[index_at].text =
        draw_subscript(draft, index.text, source->shape.items[index_at].text, &condition);
  Formula tap = source->formula;
  tap.text = WRITE(draft, "(%s[%s] if %s else %s(1))", tap.text, list_extents(draft, indices),
                   condition, type_name(tap.type));
  return tap;
}

// A sum over a window along one axis, which is cut short at the edge.
static Formula draw_window(Draft *draft, const Value *source, Shape indices) {
  int axis = roll(&draft->dice, indices.count);
  int width = one_in(&draft->dice, 2) ? 3 : 11;
  const char *at = indices.items[axis].text;
  const char *rest =
      WRITE(draft, " for w in range(%d) if %s + w < %s", width, at, source->shape.items[axis].text);
  indices.items[axis].text = WRITE(draft, "%s + w", at);
  Formula term = source->formula;
  term.text = WRITE(draft, "%s[%s]", term.text, list_extents(draft, indices));
  return summed(draft, "sum", term, width, rest);
}

static Value *add_link(Draft *draft, Value *const *chain, int count) {
  Dice *dice = &draft->dice;
  Shape shape = chain[0]->shape;
  Shape indices = shape;
  for (int i = 0; i < shape.count; i++)
    indices.items[i].text = WRITE(draft, "p%d", i);
  Value *last = chain[count - 1];
  Formula sum = (one_in(dice, 4) ? draw_window : draw_tap)(draft, last, indices);
  for (int taps = roll(dice, 3); taps; taps--)
    sum = combined(draft, sum,
                   draw_tap(draft, one_in(dice, 3) ? chain[roll(dice, count)] : last, indices));
  const char *name = new_name(draft, "t");
  add_line(draft, "%s: %s[%s]", name, type_name(sum.type), list_extents(draft, shape));
  add_line(draft, "%s[%s] = %s", name, list_extents(draft, indices), sum.text);
  last->is_used = true;
  sum.text = name;
  return add_value(draft, sum, shape);
}

void add_stencil_chain(Draft *draft) {
  enum { LONGEST = 5 };
  Dice *dice = &draft->dice;
  Value *chain[LONGEST] = {draw_value(draft, 1)};
  int count = roll_between(dice, 3, LONGEST);
  assert(count >= 3);
  for (int i = 1; i < count; i++)
    chain[i] = add_link(draft, chain, i);
  Value *consumer = chain[count - 1];
  const char *loop = draw_loop(draft, consumer);
  steer(draft, consumer, draw_loop_directives(draft, consumer, false));
  for (int i = 1; i < count - 1; i++)
    if (i == 1 || one_in(dice, 2))
      compute_at(draft, chain[i], loop);
}

static const HardProgram programs[] = {
    {"a blur in tiles, with halos on both axes",
     "inputs: {x: 'f32[H + 2, W + 2]'}, outputs: {y: 'f32[H, W]'}, schedule: {"
     "a: {cpu: {compute_at: y.j}}, b: {cpu: {compute_at: y.j}}, y: {cpu: {tile: {i: 5, j: 24}}}}",
     "a = x * x\nb = a[:, :-2] + a[:, 1:-1] + a[:, 2:]\n"
     "y[i, j] = sum(b[i + k, j] for k in range(3))"},
    {"windows of open width, in an inout that is also read around each point",
     "inputs: {w: 'f32[K]'}, inouts: {x: 'f32[N, M]'}, schedule: {"
     "a: {cpu: {compute_at: x}}, x: {cpu: {tile: {0: 4, 1: 16}}}}",
     "a = pad(x * 2, ((0, 0), (0, K)))\nx[i, j] = sum(a[i, j + k] * w[k] for k in range(K))"},
    {"a pyramid: a scan and a reduction in the blocks of a mirrored upsampling",
     "inputs: {x: 'i32[2 * N, M, C]'}, outputs: {y: 'i64[2 * N, M]'}, schedule: {"
     "a: {cpu: {compute_at: y.i}}, y: {cpu: {tile: {i: 7}}}}",
     "a = cumsum(x, axis=1)\nb = sum(a[::2] + a[1::2], axis=2)\n"
     "y[i, j] = b[N - 1 - i // 2, j] + b[max(N - 2 - i // 2, 0), j]"},
    {"a row at a time, in the body of a loop",
     "inputs: {x: 'i32[T, N, M]'}, outputs: [y], schedule: {a: {cpu: {compute_at: y.0}}}",
     "y = zeros((N, M), i32)\nfor t in range(T):\n"
     "  a = pad(y + x[t], ((1, 1), (0, 0)))\n  y = (a[:-2] + a[2:]) % 17"},
    {"blocks in an order of their own, around a reduction",
     "inputs: {x: 'i32[N, M, K]'}, outputs: {y: 'i64[N, M]'}, schedule: {"
     "a: {cpu: {compute_at: y}}, y: {cpu: {tile: {i: 3, j: 8}, order: [j, i]}}}",
     "a = x * x\ny[i, j] = sum(a[max(i - 1, 0), j, k] - a[i, j, k] for k in range(K))"},
    {"a product in register tiles of the user's size",
     "inputs: {a: 'f32[M, K]', b: 'f32[K, N]'}, outputs: [y], schedule: {y: {cpu: {"
     "tile: {i: 10, j: 24, k: 64}, vectorize: {j: 16}, unroll: {i: 3}, parallel: i}}}",
     "y[i, j] = maximum(sum(a[i, k] * b[k, j] for k in range(K)), 0)"},
    {"a product whose terms lie between its rows and its columns",
     "inputs: {a: 'f32[M, K]', b: 'f32[K, N]'}, outputs: [y], schedule: {y: {cpu: {"
     "tile: {2: 5}, order: [0, 2, 1], vectorize: {1: 4}, unroll: {2: 3}, parallel: []}}}",
     "y = a @ b"},
    {"a sum that is inlined, and a view that is stored",
     "inputs: {x: 'f32[N, 20]'}, outputs: [y], schedule: {s: inline, v: store}",
     "s = sum(x, axis=1)\nv = x.T\ny = v + s + s[::-1]"},
};

void schedules_agree(void) {
  expect_programs_agree(programs, COUNT_OF(programs));
}
