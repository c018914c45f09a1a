// Codes, zero points and scales come in each of the layouts that models have. Scales are powers of
// two, and sums stay under 2^24, so the results are exact however they are factored.
#include "tests/random/weights.h"

#include <inttypes.h>
#include <string.h>

#include "tests/random/checker.h"
#include "tests/support/checkpoints.h"
#include "tests/support/harness.h"

enum { DEFAULT_WEIGHTS = 6 };

typedef struct Sketch {
  Dice dice;
  Text inputs, consts, body;
  int terms, columns, block;
  bool has_const_weights;
} Sketch;

typedef struct Codes {
  DType type;
  Interval range;
} Codes;

void save_random_const(const char *name, Array array, Interval range, Dice *dice) {
  Arena *arena = arena_create();
  array = array_create(arena, array.type, array.rank, array.shape);
  for (int64_t i = 0; i < array_count(&array); i++)
    array_set(&array, i,
              scalar_from_int(array.type, roll_between(dice, (int)range.low, (int)range.high)));
  save_npy(arena_format(arena, "%s.npy", name), array);
  arena_destroy(arena);
}

#define LINE(sketch, format, ...) text_format(&(sketch)->body, "      " format "\n", __VA_ARGS__)

// A matrix by the name `name`, which is a const if the weights are.
static void add_matrix(Sketch *sketch, const char *name, Codes codes, int rows, int columns) {
  if (sketch->has_const_weights) {
    save_random_const(name, (Array){codes.type, 2, .shape = {rows, columns}}, codes.range,
                      &sketch->dice);
    text_format(&sketch->consts, "%s: %s.npy, ", name, name);
    return;
  }
  bool is_wide = type_is_integer(codes.type);
  text_format(&sketch->inputs, "%s_%s: '%s[%d, %d]', ", is_wide ? "wide" : "given", name,
              type_name(codes.type), rows, columns);
  if (is_wide)
    LINE(sketch, "%s = clip(wide_%s, %" PRId64 ", %" PRId64 ")", name, name, codes.range.low,
         codes.range.high);
  else
    LINE(sketch, "%s = given_%s", name, name);
}

// One for all, for each column, or for each block; as a formula that broadcasts over `codes`.
static const char *add_parameter(Sketch *sketch, const char *name, Codes codes, int grain) {
  add_matrix(sketch, name, codes, grain ? sketch->columns : 1,
             grain == 2 ? sketch->terms / sketch->block : 1);
  return grain == 2 ? FORMAT("repeat(%s, %d, axis=1)", name, sketch->block) : name;
}

// Defines `w`, with a row for each column of the product.
static void add_weights(Sketch *sketch) {
  static const Codes kinds[] = {
      {TYPE_I8, {-128, 127}}, {TYPE_U8, {0, 255}},     {TYPE_I8, {-128, 127}}, {TYPE_U8, {0, 255}},
      {TYPE_I8, {-8, 7}},     {TYPE_I16, {-200, 200}}, {TYPE_BF16, {-4, 4}},   {TYPE_F16, {-4, 4}},
      {TYPE_F32, {-4, 4}},    {TYPE_F8E4M3, {-4, 4}},  {TYPE_F8E5M2, {-4, 4}}};
  Dice *dice = &sketch->dice;
  Codes codes = PICK(dice, kinds);
  int terms = sketch->terms, columns = sketch->columns;
  if (codes.type == TYPE_U8 && terms % 2 == 0 && one_in(dice, 2)) {
    add_matrix(sketch, "pairs", codes, columns, terms / 2);
    LINE(sketch, "%s", "codes = unpack_uint4(pairs)");
    codes.range.high = 15;
  } else if (one_in(dice, 3)) {
    add_matrix(sketch, "across", codes, terms, columns);
    LINE(sketch, "%s", "codes = across.T");
  } else {
    add_matrix(sketch, "codes", codes, columns, terms);
  }
  if (codes.type == TYPE_I8 && one_in(dice, 3))
    LINE(sketch, "codes = %s", PICK_TEXT(dice, "clip(codes, -8, 7)", "codes & 15", "codes >> 6"));
  int finest = terms % sketch->block ? 1 : 2;
  const char *type = type_is_integer(codes.type) && one_in(dice, 2) ? "i32" : "f32";
  const char *zero = !type_is_integer(codes.type) || one_in(dice, 3) ? "0"
                     : one_in(dice, 3)
                         ? PICK_TEXT(dice, "8", "128", "-3")
                         : add_parameter(sketch, "zeros_", codes, roll_between(dice, 0, finest));
  LINE(sketch, "w = f32(%s(codes) - %s(%s))", type, type, zero);
  if (one_in(dice, 5))
    return;
  int grain = roll_between(dice, 0, finest);
  const char *powers = add_parameter(sketch, "powers", (Codes){TYPE_U8, {0, 1}}, grain);
  LINE(sketch, "w = w %s f32(%s(1 << i32(%s)))", PICK_TEXT(dice, "*", "*", "/"),
       PICK_TEXT(dice, "f32", "f16"), powers);
}

// Defines `x`, whose last axis has the terms.
static void add_data(Sketch *sketch, const char *leading) {
  Dice *dice = &sketch->dice;
  const char *type = PICK_TEXT(dice, "f32", "f32", "bf16", "u8", "i8");
  bool is_float = strchr(type, 'f') != NULL;
  text_format(&sketch->inputs, "%s: '%s[%s%d]', ", is_float ? "data" : "wide", type, leading,
              sketch->terms);
  if (is_float && one_in(dice, 2)) {
    LINE(sketch, "%s", "x = f32(data)");
    return;
  }
  LINE(sketch, "steps = %s",
       is_float ? PICK_TEXT(dice, "i8(data * 9)", "u8(data * 9 + 30)")
                : PICK_TEXT(dice, "wide >> 2", "wide >> 2", "wide & 15"));
  if (!is_float && sketch->terms <= 64 && one_in(dice, 2))
    LINE(sketch, "%s", "steps = wide");
  LINE(sketch, "x = f32(i32(steps) - %s)",
       PICK_TEXT(dice, "0", "0", "5", "i32(steps[..., :1])", "i32(max(steps, initial=0))"));
  if (sketch->terms % sketch->block == 0 && one_in(dice, 2))
    LINE(sketch, "x = x * repeat(f32(1 << (i32(steps[..., ::%d]) & 1)), %d, axis=-1)",
         sketch->block, sketch->block);
  else
    LINE(sketch, "x = x * %s", PICK_TEXT(dice, "1", "0.25", "f32(1 + (steps[..., -1:] & 1))"));
}

static void add_convolution(Sketch *sketch) {
  Dice *dice = &sketch->dice;
  static const int taps[] = {3, 4, 2, 1};
  int at = roll(dice, COUNT_OF(taps));
  while (sketch->terms % taps[at])
    at++;
  int channels = sketch->terms / taps[at];
  LINE(sketch, "image = x[:, :%d].T[None, :, None]", channels);
  LINE(sketch, "y = conv2d(image, reshape(w, (%d, %d, 1, %d)), padding=(0, %d))", sketch->columns,
       channels, taps[at], taps[at] - 1);
}

static const char *write_product(Dice *dice) {
  static const int sizes[][2] = {{128, 128}, {96, 177}, {64, 260}, {129, 130}, {160, 104},
                                 {32, 20},   {24, 33},  {13, 7},   {64, 5},    {36, 48}};
  Text empty = {.arena = test_arena()};
  Sketch sketch = {*dice, empty, empty, .body = empty};
  int size = roll(&sketch.dice, COUNT_OF(sizes));
  sketch.terms = sizes[size][0];
  sketch.columns = sizes[size][1];
  sketch.block = PICK(&sketch.dice, ((const int[]){32, 32, 16, 8, 12}));
  sketch.has_const_weights = !one_in(&sketch.dice, 5);
  const char *leading = PICK_TEXT(&sketch.dice, "M, ", "M, ", "M, ", "", "1, ", "7, ", "B, M, ");
  add_weights(&sketch);
  add_data(&sketch, leading);
  if (strlen(leading) == strlen("M, ") && one_in(&sketch.dice, 4))
    add_convolution(&sketch);
  else
    LINE(&sketch, "y = %s",
         PICK_TEXT(&sketch.dice, "x @ w.T", "x @ w.T", "x @ w.T", "sum(x[..., None, :] * w, -1)",
                   "(w @ x[..., None])[..., 0]", "x[..., 4:] @ w[1:, 4:].T"));
  LINE(&sketch, "y = %s", PICK_TEXT(&sketch.dice, "y + 1", "maximum(y, 0) + 1", "i8(y / 64)"));
  text_format(&sketch.inputs, "below_%d_rows: 'i32[R]'", sketch.columns);
  LINE(&sketch, "z = %s",
       one_in(&sketch.dice, 3)
           ? FORMAT("w[below_%d_rows] + 1", sketch.columns)
           : PICK_TEXT(&sketch.dice, "0", "0", "0", "clip(w[:, 0], 0, 1) @ w + 1",
                       "x[..., None, 0] * w[:, 1] + 1"));
  *dice = sketch.dice;
  return FORMAT("include: [std]\nops:\n  product:\n    inputs: {%s}\n    consts: {%s}\n"
                "    outputs: [y, z]\n    body: |\n%s",
                text_string(&sketch.inputs), text_string(&sketch.consts),
                text_string(&sketch.body));
}

void random_weights_agree(void) {
  uint64_t first = setting("KILN_SEED", 1);
  uint64_t count = setting("KILN_WEIGHTS", DEFAULT_WEIGHTS);
  for (uint64_t seed = first; seed - first < count; seed++) {
    Dice dice = dice_create(seed);
    Program program = {write_product(&dice), .may_skip_indices = true, .has_large_weights = true};
    EXPECT_THAT(check_program(program, seed, (int)setting("KILN_LEVEL", 0)),
                "KILN_SEED=%" PRIu64 " KILN_WEIGHTS=1 repeats this", seed);
  }
}
