// The steps of other random programs seldom line up as a chain. These have scores, a mask, weights
// and sums of them, each drawn from the ways that people write it.
#include "tests/random/chains.h"

#include <inttypes.h>

#include "tests/random/checker.h"
#include "tests/support/harness.h"

enum { DEFAULT_CHAINS = 4 };

#define ALONG_KEYS "axis=-1, keepdims=True"

typedef struct Sketch {
  Dice dice;
  Text body, outputs;
} Sketch;

static void add_output(Sketch *sketch, const char *name, const char *value) {
  text_format(&sketch->outputs, "%s%s", sketch->outputs.length ? ", " : "", name);
  text_format(&sketch->body, "      %s = %s\n", name, value);
}

static void define(Sketch *sketch, const char *name, const char *value) {
  text_format(&sketch->body, "      %s = %s\n", name, value);
}

static const char *draw_mask(Dice *dice) {
  return PICK_TEXT(dice, "far >= 0", "far >= 5", "(far >= -3) & (far < 40)", "far < 0",
                   "bias > -3");
}

// Whole numbers throughout, so the results are exact.
static void add_perceptron(Sketch *sketch) {
  Dice *dice = &sketch->dice;
  define(sketch, "s", "clip(s, -8, 8)");
  define(sketch, "h",
         PICK_TEXT(dice, "maximum(s, 0)", "s + bias", "s * clip(q @ (k + 1).mT, -2, 2)",
                   "where(far >= 0, s, 0)", "s - max(s, initial=-9, " ALONG_KEYS ")",
                   "s * clip(sum(s, " ALONG_KEYS "), -2, 2) - min(s, initial=9, " ALONG_KEYS ")"));
  add_output(sketch, "y", PICK_TEXT(dice, "h @ v", "maximum(h @ v, 0) + 1", "(h @ v).mT"));
  if (one_in(dice, 3))
    add_output(sketch, "z", PICK_TEXT(dice, "h @ k", "sum(h, axis=-1)", "h.mT @ q", "h"));
}

static void add_weights(Sketch *sketch) {
  Dice *dice = &sketch->dice;
  define(sketch, "s", PICK_TEXT(dice, "s", "s * 0.25", "s / 8 + bias"));
  if (one_in(dice, 2))
    text_format(&sketch->body, "      s = where(%s, s, -inf)\n", draw_mask(dice));
  else if (one_in(dice, 6))
    text_format(&sketch->body, "      s = s + where(%s, 0, -inf)\n", draw_mask(dice));
  define(sketch, "top", "max(s, initial=-inf, " ALONG_KEYS ")");
  define(sketch, "shift", PICK_TEXT(dice, "top", "top", "top", "where(isfinite(top), top, 0)"));
  define(sketch, "e",
         PICK_TEXT(dice, "exp(s - shift)", "exp(s - shift)", "exp2(s - shift)",
                   "exp2((s - shift) * 0.5)", "exp((s - shift) / 4)"));
  define(sketch, "total", "sum(e, " ALONG_KEYS ")");
  define(sketch, "divisor",
         PICK_TEXT(dice, "total", "total + 1e-6", "where(total == 0, 1, total)"));
}

static void add_attention(Sketch *sketch) {
  Dice *dice = &sketch->dice;
  add_weights(sketch);
  define(sketch, "p", "e / divisor");
  add_output(sketch, "near",
             PICK_TEXT(dice, "p @ v", "p @ v", "e @ v / divisor", "(p * (bias > 0)) @ v",
                       "where(bias > 0, 2 * p, 0) @ v", "(p * maximum(q @ (k + 1).mT, 0)) @ v",
                       "tanh(p @ v / 8)"));
  if (one_in(dice, 2))
    add_output(sketch, "near_too",
               PICK_TEXT(dice, "abs(shift) + log(total + 1)", "top", "p @ k", "p.mT @ q",
                         "argmax(p > 2, axis=-1)", "sum(s > 0, axis=-1)", "p",
                         "sum(p * bias * bias, axis=-1)"));
}

static const char *write_chain(Arena *arena, Dice *dice) {
  Text empty = {.arena = arena};
  Sketch sketch = {*dice, empty, empty};
  const char *queries = PICK_TEXT(&sketch.dice, "L", "L", "L", "9", "70", "131");
  const char *keys = PICK_TEXT(&sketch.dice, "S", "S", "S", "33", "140", "520");
  const char *depth = PICK_TEXT(&sketch.dice, "D", "D", "10", "16");
  const char *features = PICK_TEXT(&sketch.dice, "E", "D", "5", "24");
  const char *batch = PICK_TEXT(&sketch.dice, "", "", "B, ");
  const char *others = one_in(&sketch.dice, 3) ? "" : batch;
  const char *type = PICK_TEXT(&sketch.dice, "f32", "f32", "f32", "f64");
  const char *stored = one_in(&sketch.dice, 3) ? PICK_TEXT(&sketch.dice, "bf16", "f16") : type;
  const char *asked = one_in(&sketch.dice, 4) ? type : stored;
  text_format(&sketch.body, "      far = arange(%s)[:, None] - arange(%s)\n", queries, keys);
  text_format(&sketch.body, "      q, k, v = %s(queries), %s(keys), %s(values)\n", type, type,
              type);
  define(&sketch, "s", one_in(&sketch.dice, 8) ? "3 * bias" : "q @ k.mT");
  (one_in(&sketch.dice, 3) ? add_perceptron : add_attention)(&sketch);
  *dice = sketch.dice;
  return arena_format(
      arena,
      "ops:\n  chain:\n    inputs:\n      queries: %s[%s%s, %s]\n      keys: %s[%s%s, %s]\n"
      "      values: %s[%s%s, %s]\n      bias: %s[%s, %s]\n"
      "    outputs: [%s]\n    body: |\n%s",
      asked, batch, queries, depth, stored, others, keys, depth, stored, others, keys, features,
      type, queries, keys, text_string(&sketch.outputs), text_string(&sketch.body));
}

// Calls that the interpreter can afford are too small for a perceptron's one kernel, unless that is
// all there is.
void random_chains_agree(void) {
  uint64_t first = setting("KILN_SEED", 1);
  uint64_t count = setting("KILN_CHAINS", DEFAULT_CHAINS);
  for (uint64_t seed = first; seed - first < count; seed++) {
    Arena *arena = arena_create();
    Dice dice = dice_create(seed);
    Program program = {.yaml = write_chain(arena, &dice)};
    program.disabled_pass = PICK_TEXT(&dice, NULL, NULL, "chain-sizes", "chain-sizes", "online");
    program.may_be_empty = true;
    EXPECT_THAT(check_program(program, seed, (int)setting("KILN_LEVEL", 0)),
                "KILN_SEED=%" PRIu64 " KILN_CHAINS=1 repeats this", seed);
    arena_destroy(arena);
  }
}
