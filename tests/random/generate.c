// A program is a few random steps, each of which builds on the values before it. Values that no
// step reads become outputs.
#include "tests/random/generate.h"

#include <string.h>

#include "tests/random/draft.h"

static const struct {
  void (*add)(Draft *draft);
  int weight;
} steps[] = {
    {add_elementwise, 10},
    {add_cast, 2},
    {add_reduction, 6},
    {add_normalization, 4},
    {add_sibling_reductions, 2},
    {add_scan, 3},
    {add_matmul, 3},
    {add_optional, 1},
    {add_inexact, 3},
    {add_transpose, 4},
    {add_slice, 4},
    {add_reshape, 2},
    {add_join, 3},
    {add_growth, 3},
    {add_take, 2},
    {add_indexed_map, 4},
    {add_indexed_reduction, 5},
    {add_contraction, 5},
    {add_scatter, 3},
    {add_extremes, 2},
    {add_counting, 3},
    {add_stencil, 2},
    {add_branch, 1},
    {add_recurrence, 3},
    {add_weak, 2},
    {add_loop, 3},
    {add_heavy_branch, 2},
    {add_sort, 3},
    {add_complex, 1},
    {add_fourier, 2},
    {add_layers, 3},
};

// A program that keeps to a few kinds of step makes them meet more often. One bit for each kind.
static uint64_t draw_kinds(Dice *dice) {
  uint64_t kinds = one_in(dice, 3) ? UINT64_MAX : 0;
  for (int count = roll_between(dice, 2, 6); count; count--)
    kinds |= UINT64_C(1) << roll(dice, COUNT_OF(steps));
  return kinds;
}

static void add_step(Draft *draft, uint64_t kinds) {
  enum { LARGEST_WEIGHT = 10 };
  int step = 0;
  do
    step = roll(&draft->dice, COUNT_OF(steps));
  while (!(kinds >> step & 1) || roll(&draft->dice, LARGEST_WEIGHT) >= steps[step].weight);
  steps[step].add(draft);
}

static const char *draw_condition(Draft *draft) {
  Dice *dice = &draft->dice;
  Extent extent = PICK_FROM(dice, draft->extents);
  Extent other = PICK_FROM(dice, draft->extents);
  if (draft->conditions.count && one_in(dice, 3))
    return PICK_FROM(dice, draft->conditions);
  if (extent.constant)
    return WRITE(draft, "aligned(anchor, %s)", PICK_TEXT(dice, "16", "64"));
  if (one_in(dice, 6))
    return WRITE(draft, "%s in (1, 3, 16)", extent.text);
  if (!same_extent(extent, other) && one_in(dice, 4))
    return WRITE(draft, "%s %s %s", extent.text, PICK_TEXT(dice, "==", "<", ">="), other.text);
  if (one_in(dice, 2))
    return WRITE(
        draft, "%s %% %s", extent.text,
        PICK_TEXT(dice, "2 == 0", "4 == 0", "8 == 0", "16 == 0", "3 == 0", "4 == 1", "32 == 0"));
  const char *sign = PICK_TEXT(dice, "==", "==", "<=", ">");
  return WRITE(draft, "%s %s %d", extent.text, sign, roll_size(dice));
}

static void write_guards(Draft *draft, Text *yaml) {
  Dice *dice = &draft->dice;
  Extent extent = PICK_FROM(dice, draft->extents);
  if (!extent.constant && one_in(dice, 6))
    text_format(yaml, "    require: [%s %s]\n", extent.text,
                PICK_TEXT(dice, "> 0", "% 2 == 0", "% 8 == 0", "<= 64", ">= 4"));
  if (!one_in(dice, 4))
    return;
  text_put(yaml, "    specialize:\n");
  for (int count = one_in(dice, 4) ? 2 : 1; count; count--) {
    text_format(yaml, "      - %s", draw_condition(draft));
    if (one_in(dice, 3)) {
      const char *word = PICK_TEXT(dice, "and", "and", "or");
      text_format(yaml, " %s %s", word, draw_condition(draft));
    }
    text_put(yaml, "\n");
  }
}

static void write_section(Text *yaml, const char *name, const Text *lines) {
  if (lines->length)
    text_format(yaml, "    %s:\n%s", name, text_string(lines));
}

// An input that nothing reads gives every dimension a place in the signature.
static void add_anchor(Draft *draft) {
  text_put(&draft->inputs, "      anchor: u8[0");
  FOR_EACH (extent, draft->extents)
    if (!extent.constant)
      text_format(&draft->inputs, ", %s", extent.text);
  FOR_EACH (extent, draft->loose_extents)
    text_format(&draft->inputs, ", %s", extent.text);
  text_put(&draft->inputs, "]\n");
}

static const char *write_description(Draft *draft) {
  FOR_EACH (value, draft->values)
    if (!value->is_argument && (value->is_output || !value->is_used || one_in(&draft->dice, 8)))
      add_output(draft, value->formula.text);
  add_anchor(draft);
  Text yaml = {.arena = draft->arena};
  text_put(&yaml, "ops:\n  random:\n");
  write_section(&yaml, "inputs", &draft->inputs);
  write_section(&yaml, "consts", &draft->consts);
  write_section(&yaml, "inouts", &draft->inouts);
  write_section(&yaml, "attrs", &draft->attrs);
  text_format(&yaml, "    outputs: [%s]\n", text_string(&draft->outputs));
  write_guards(draft, &yaml);
  text_format(&yaml, "    body: |\n%s", text_string(&draft->body));
  write_section(&yaml, "schedule", &draft->schedule);
  return text_string(&yaml);
}

static void update_inouts(Draft *draft, int chance) {
  FOR_EACH (value, draft->values)
    if (value->is_inout && one_in(&draft->dice, chance))
      update_inout(draft, value);
}

Program generate_program(Arena *arena, uint64_t seed) {
  static const int lengths[] = {1, 2, 2, 3, 3, 4, 4, 5, 6, 8};
  static const int fixed_shares[] = {0, 0, 2, 4, 8};
  Text empty = {.arena = arena};
  Draft draft = {.dice = dice_create(seed)};
  bool is_steered = seed % 4 == 0 || setting("KILN_STEERED", 0);
  do {
    draft =
        (Draft){arena,          draft.dice,    .inputs = empty,  .consts = empty,  .inouts = empty,
                .attrs = empty, .body = empty, .outputs = empty, .schedule = empty};
    Dice *dice = &draft.dice;
    draft.usual_type = one_in(dice, 2) ? TYPE_F32 : (DType)roll(dice, TYPE_COUNT);
    draft.fixed_in_8 = PICK(dice, fixed_shares);
    draft.inout_rarity = one_in(dice, 5) ? 2 : 16;
    draft.may_skip_indices = one_in(dice, 2);
    uint64_t kinds = draw_kinds(dice);
    for (int count = PICK(dice, lengths); count; count--) {
      is_steered &&one_in(dice, 4) ? add_stencil_chain(&draft) : add_step(&draft, kinds);
      update_inouts(&draft, 4);
    }
    update_inouts(&draft, 1);
    if (is_steered)
      add_directives(&draft);
  } while (draft.is_too_large);
  return (Program){write_description(&draft), draft.may_skip_indices,
                   .may_be_empty = draft.may_be_empty, .may_be_refused = is_steered};
}
