// The default passes, with the changes that a test asks for.
#include "tests/random/build.h"

#include <string.h>

#include "codegen/host.h"
#include "frontends/description.h"
#include "ir/schedule/choices.h"
#include "ir/schedule/schedule.h"
#include "ir/support/diff.h"
#include "ir/text/text.h"
#include "passes/passes.h"

Function *read_function(const char *yaml, Diagnostics *diagnostics) {
  Functions functions = {0};
  return read_description("program.yaml", yaml, strlen(yaml), diagnostics, &functions)
             ? functions.items[0]
             : NULL;
}

// The step of the first loop over `axis` under `nest`, or NULL.
static const Index *inner_step(const Nest *nest, const Var *axis) {
  FOR_EACH (child, nest->body) {
    const Nest *loop = child.loop;
    const Index *step = !loop ? NULL : loop->axis == axis ? loop->step : inner_step(loop, axis);
    if (step)
      return step;
  }
  return NULL;
}

static void shorten_items(Kernel *kernel, int tiles) {
  kernel->work = index_constant(kernel->work->ir, INT32_MAX);
  for (Nest *loop = nest_parallel_child(kernel->root); loop; loop = nest_parallel_child(loop)) {
    const Index *step = inner_step(loop, loop->axis);
    loop->step = step ? index_times(step, tiles) : loop->step;
  }
}

static void check_round_trip(const Unit *unit, const char *step) {
  Diagnostics *diagnostics = unit->function->ir->diagnostics;
  Text first = {.arena = diagnostics->arena};
  Text second = first;
  Text diff = first;
  unit_print(unit, &first);
  Source source = {step, text_string(&first), .length = first.length};
  unit_print(unit_parse(arena_copy(first.arena, &source, sizeof source), diagnostics), &second);
  diff_write((MemoryFile){"printed", first.data, .size = first.length},
             (MemoryFile){"parsed and printed", second.data, .size = second.length}, &diff);
  if (diff.length)
    fail(diagnostics, NOWHERE, "the text after '%s' is not stable:\n%s", step, text_string(&diff));
}

typedef struct Lowering {
  Unit *unit;
  Variation variation;
} Lowering;

static void run_passes(void *state) {
  Unit *unit = ((const Lowering *)state)->unit;
  Variation variation = ((const Lowering *)state)->variation;
  Passes passes = default_pipeline();
  check_round_trip(unit, "frontend");
  FOR_EACH (pass, passes) {
    if (variation.disabled_pass && strcmp(pass->name, variation.disabled_pass) == 0)
      continue;
    bool changed = run_pass(pass, unit);
    if (variation.tiles_in_item && !unit_is_gpu(unit) && strcmp(pass->name, "plan") == 0)
      FOR_EACH (variant, unit->variants)
        FOR_EACH (kernel, variant->schedule->kernels)
          shorten_items(kernel, variation.tiles_in_item);
    if (!unit_verify(unit))
      fail(unit->function->ir->diagnostics, NOWHERE, "the IR is broken after '%s'", pass->name);
    if (changed && !variation.skips_text)
      check_round_trip(unit, pass->name);
  }
}

static void draw_choices(Ir *ir, Target target, Dice dice) {
  enum { GROUPS = 8, MOST_AXES = 5 };
  ir->chooser = NEW(ir->arena, Chooser);
  for (int group = 0; group < GROUPS; group++)
    for (Choice choice = 0; choice < CHOICE_COUNT; choice++)
      if (!one_in(&dice, 3))
        PUSH(ir->arena, ir->chooser->given,
             (Setting){target.name, "", group, choice,
                       .value = choice_is_axis(choice) ? roll(&dice, MOST_AXES)
                                                       : PICK_FROM(&dice, *choice_info(choice)),
                       .part = one_in(&dice, 4)});
}

Unit *lower_function(Function *function, Target target, Variation variation) {
  Targets targets = {0};
  PUSH(function->ir->arena, targets, target);
  if (variation.choice_seed)
    draw_choices(function->ir, target, (Dice){variation.choice_seed});
  Lowering lowering = {unit_create(function, "program", targets), variation};
  return unit_verify(lowering.unit) &&
                 diagnostics_try(function->ir->diagnostics, run_passes, &lowering)
             ? lowering.unit
             : NULL;
}

// LLVM splits vectors that are too wide. The features that it would call libraries for are dropped.
Target runnable_target(int level) {
  Target target = target_of_level(HOST_ARCHITECTURE, level);
  Target host = host_target();
  if (level <= host.level)
    return target;
  target.isa = host.isa;
  target.features = host.features;
  target.level = host.level;
  target.has_fma = host.has_fma;
  target.has_rounding = host.has_rounding;
  target.has_f16_casts = host.has_f16_casts;
  return target;
}

Target draw_gpu(Dice *dice) {
  static const char *const names[] = {"sm_75", "sm_80", "sm_80", "sm_90a", "sm_90a-preview"};
  static const int thread_blocks[] = {2, 4, 8, 32, 64};
  Target target;
  target_from_name(PICK(dice, names), &target);
  if (one_in(dice, 4))
    return target;
  target.largest_thread_block = PICK(dice, thread_blocks);
  target.busy_threads = 64 << roll(dice, 8);
  return target;
}
