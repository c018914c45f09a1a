// Each step makes an image of the same shape and type from the one before, in one of the ways that
// people write it. The rows are long enough to have an interior.
#include "tests/random/images.h"

#include <inttypes.h>

#include "tests/random/checker.h"
#include "tests/support/harness.h"

enum { DEFAULT_IMAGES = 6, MOST_STEPS = 3 };

typedef struct Sketch {
  Arena *arena;
  Dice dice;
  const char *type, *height, *width;
  int channels; // 0 for a grey image, which has no such axis
  const char *image, *channel, *shape;
  Text body;
} Sketch;

#define WRITE(sketch, ...) arena_format((sketch)->arena, __VA_ARGS__)

// The position `at`, brought inside an axis.
static const char *inside(Sketch *sketch, const char *at, const char *size) {
  switch (roll(&sketch->dice, 4)) {
  case 0:
    return WRITE(sketch, "(%s) %% %s", at, size);
  case 1:
    return WRITE(sketch, "min(abs(%s), %s - 1)", at, size);
  default:
    return WRITE(sketch, "clip(%s, 0, %s - 1)", at, size);
  }
}

static const char *pixel(const Sketch *sketch, const char *row, const char *column) {
  return WRITE(sketch, "%s[%s, %s%s]", sketch->image, row, column, sketch->channel);
}

static const char *over_window(Sketch *sketch, const char *term, int reach) {
  const char *function = PICK_TEXT(&sketch->dice, "sum", "sum", "max", "min");
  int rows = one_in(&sketch->dice, 3) ? 1 : 2 * reach + 1;
  return WRITE(sketch, "%s(%s for i in range(%d) for j in range(%d))", function, term, rows,
               2 * reach + 1);
}

static const char *clamped_window(Sketch *sketch) {
  int reach = roll_between(&sketch->dice, 1, 2);
  const char *row = inside(sketch, WRITE(sketch, "y + i - %d", reach), sketch->height);
  const char *column = inside(sketch, WRITE(sketch, "x + j - %d", reach), sketch->width);
  return over_window(sketch, pixel(sketch, row, column), reach);
}

static const char *padded_window(Sketch *sketch) {
  int reach = roll_between(&sketch->dice, 1, 2);
  const char *mode = PICK_TEXT(&sketch->dice, "constant", "edge", "reflect", "symmetric", "wrap");
  text_format(&sketch->body, "      %sp = pad(%s, ((%d, %d), (%d, %d)%s), mode='%s')\n",
              sketch->image, sketch->image, reach, reach, reach, reach,
              sketch->channels ? ", (0, 0)" : "", mode);
  sketch->image = WRITE(sketch, "%sp", sketch->image);
  if (one_in(&sketch->dice, 4))
    return WRITE(sketch, "%s - %s", pixel(sketch, "y", "x + 2"), pixel(sketch, "y + 2", "x"));
  return over_window(sketch, pixel(sketch, "y + i", "x + j"), reach);
}

static const char *fixed_border(Sketch *sketch) {
  return WRITE(sketch, "%s if x == 0 or y < 1 or x >= %s - 2 else %s + %s", pixel(sketch, "y", "x"),
               sketch->width, pixel(sketch, "y - 1", "x - 1"), pixel(sketch, "y", "x + 2"));
}

static const char *resampled(Sketch *sketch) {
  const char *step = PICK_TEXT(&sketch->dice, "2 * x", "2 * x + 1", "x // 2", "(x + 1) // 2",
                               "3 * x", "i32(0.75 * x)", "i32(0.5 * x + y)");
  return pixel(sketch, "y", WRITE(sketch, "clip(%s, 0, %s - 1)", step, sketch->width));
}

static const char *mixed_channels(Sketch *sketch) {
  if (!sketch->channels)
    return resampled(sketch);
  const char *last = WRITE(sketch, "%s[y, x, %d]", sketch->image, sketch->channels - 1);
  const char *own = pixel(sketch, "y", "x");
  return one_in(&sketch->dice, 2) ? WRITE(sketch, "2.0 * %s + %s * c", own, last)
                                  : WRITE(sketch, "(i32(%s) * 77 + i32(%s)) >> 3", own, last);
}

static const char *median(Sketch *sketch) {
  text_format(&sketch->body,
              "      %sm = sort(stack([roll(%s, k, 1) for k in range(%d)], axis=0), axis=0)[1]\n",
              sketch->image, sketch->image, roll_between(&sketch->dice, 2, 9));
  sketch->image = WRITE(sketch, "%sm", sketch->image);
  return pixel(sketch, "y", "x");
}

static void add_step(Sketch *sketch, int number) {
  static const char *(*const steps[])(Sketch *) = {clamped_window, clamped_window, padded_window,
                                                   padded_window,  fixed_border,   resampled,
                                                   mixed_channels, median};
  const char *value = PICK(&sketch->dice, steps)(sketch);
  sketch->image = WRITE(sketch, "t%d", number);
  text_format(&sketch->body, "      %s: %s[%s]\n      %s = %s(%s)\n", sketch->image, sketch->type,
              sketch->shape, pixel(sketch, "y", "x"), sketch->type, value);
}

static const char *write_image(Arena *arena, Dice *dice) {
  Sketch sketch = {arena, *dice, .image = "image", .body = {.arena = arena}};
  sketch.type = PICK_TEXT(&sketch.dice, "u8", "u8", "u8", "f32", "f32", "i16", "f64");
  sketch.height = PICK_TEXT(&sketch.dice, "H", "H", "5", "18");
  sketch.width = PICK_TEXT(&sketch.dice, "W", "W", "W", "37", "150");
  sketch.channels = PICK(&sketch.dice, ((const int[]){0, 0, 0, 2, 3, 3, 4}));
  sketch.channel = sketch.channels ? ", c" : "";
  sketch.shape = WRITE(&sketch, "%s, %s%s", sketch.height, sketch.width,
                       sketch.channels ? WRITE(&sketch, ", %d", sketch.channels) : "");
  for (int count = roll_between(&sketch.dice, 1, MOST_STEPS); count; count--)
    add_step(&sketch, count);
  const char *result = PICK_TEXT(&sketch.dice, "", "", "", "[:, ::2]", "[::-1, 1:]");
  *dice = sketch.dice;
  return arena_format(arena,
                      "ops:\n  picture:\n    inputs:\n      image: %s[%s]\n    outputs: [out]\n"
                      "    body: |\n%s      out = %s%s\n",
                      sketch.type, sketch.shape, text_string(&sketch.body), sketch.image, result);
}

void random_images_agree(void) {
  uint64_t first = setting("KILN_SEED", 1);
  uint64_t count = setting("KILN_IMAGES", DEFAULT_IMAGES);
  for (uint64_t seed = first; seed - first < count; seed++) {
    Arena *arena = arena_create();
    Dice dice = dice_create(seed);
    Program program = {.yaml = write_image(arena, &dice)};
    EXPECT_THAT(check_program(program, seed, (int)setting("KILN_LEVEL", 0)),
                "KILN_SEED=%" PRIu64 " KILN_IMAGES=1 repeats this", seed);
    arena_destroy(arena);
  }
}

void lookups_agree(void) {
  static const HardProgram programs[] = {
      {"a histogram in chunks", "inputs: {below_9_at: 'i32[66001]'}, outputs: {h: 'i32[9]'}",
       "h[below_9_at[i]] += 1"},
      {"sums of rows into an inout, in chunks or not",
       "inputs: {below_S_at: 'i32[N + 33001]', x: 'f32[N + 33001, 2]'}, inouts: {y: 'f32[S, 2]'}",
       "if x[n, d] > -3: y[below_S_at[n], d] += x[n, d]"},
      {"maxima in chunks",
       "inputs: {below_5_at: 'u8[70000]', x: 'i16[70000]'}, inouts: {y: 'i16[5]'}",
       "y[below_5_at[n]] = maximum(y[below_5_at[n]], x[n])"},
      {"a computed table", "inputs: {wide: 'u8[H, W]'}, outputs: [y]",
       "y = u8(arange(256) * 7 // 3)[wide]"},
      {"pixels that are looked up",
       "inputs: {wide: 'u8[W, 3]', x: 'f32[W, 3]', z: 'i16[W, 2]', below_W_at: 'i32[N]'}, "
       "outputs: [a, b, c]",
       "a = f32(wide[below_W_at]) * 2\nb = x[below_W_at] + 1\nc = i32(z[below_W_at]) * 3"},
      {"scores up to a length, through a page table",
       "inputs: {q: 'f32[B, G, D]', k: 'bf16[P, 4, D]', below_P_pages: 'i32[B, 9]', "
       "below_37_lengths: 'i32[B]'}, outputs: {s: 'f32[B, G, 36]'}",
       "s[b, g, t] = sum(q[b, g, d] * k[below_P_pages[b, t // 4], t % 4, d] for d in range(D)) if "
       "t < below_37_lengths[b] else -1"},
      {"integers that fill their types",
       "inputs: {wide: 'u8[N, 9]', wide_too: 'i8[N, 9]'}, "
       "outputs: [a, b, c, d]",
       "a = sum(abs(i64(wide) - wide_too), axis=1) // 3\nb = (i64(wide) * wide_too >> 2) % 7\n"
       "c = f32((i64(wide) << 7 | 1) ^ i64(wide_too) & 63)\nd = sum(i64(wide) + 200 > 300, "
       "axis=1)"},
  };
  expect_programs_agree(programs, COUNT_OF(programs));
}
