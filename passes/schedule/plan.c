// Sends each kernel to the planner that its choices name. Where it has none, as when `choose` is
// turned off, the planners' first guesses serve.
#include "ir/schedule/schedule.h"
#include "passes/loop/alike.h"
#include "passes/schedule/chains/blocks.h"
#include "passes/schedule/cost/cost.h"
#include "passes/schedule/gpu/gpu.h"
#include "passes/schedule/loops.h"
#include "passes/schedule/phases.h"
#include "passes/schedule/products/products.h"
#include "passes/schedule/rows.h"
#include "passes/schedule/schedule.h"
#include "passes/schedule/steered.h"
#include "passes/schedule/steps.h"

// Threads take blocks of rows. A row's keys are laid side by side in a local, the runtime sorts
// them, and the rest of the kernel reads the positions while they are in the cache:
//
//   parallel row step 8
//     serial row step 1
//       serial i step 8
//         lanes i step 8:      keys[row, i] = ...
//       order = sort(keys)
//       serial place step 4
//         lanes place step 4:  y[row, place] = x[row, order[row, place]]
enum { ITEM_KEYS = 1024, CYCLES_FOR_A_KEY = 2, CYCLES_FOR_A_PLACE = 16 };

static Stage *find_sort(const Kernel *kernel) {
  FOR_EACH (stage, kernel->stages)
    if (stage->kind == STAGE_SORT)
      return stage;
  return NULL;
}

static void separate_keys(Kernel *kernel) {
  Stages all = kernel->stages;
  kernel->stages = (Stages){0};
  FOR_EACH (stage, all) {
    Ir *ir = stage_context(stage);
    if (stage->kind == STAGE_SORT) {
      ir->position = stage->position;
      Stage *keys = stage_create(ir, STAGE_MAP, sort_key_axes(stage), (Axes){0});
      Field *field = &stage->fields[0];
      field->value = tensor_at(stage_add_field(keys, "keys", field->value, NULL, NULL), keys->axes);
      PUSH(ir->arena, kernel->stages, keys);
    }
    PUSH(ir->arena, kernel->stages, stage);
  }
}

// Returns the nest in which every row axis is a point.
static Nest *add_row_loops(Kernel *kernel, const Stage *sort) {
  Ir *ir = stage_context(sort);
  const Index *one = index_constant(ir, 1);
  const Index *length = index_max(sort->reduced.items[0]->end, one);
  const Index *block = index_max(index_div(index_constant(ir, ITEM_KEYS), length), one);
  Nest *nest = kernel->root = NEW(ir->arena, Nest);
  FOR_EACH (row, kernel->rows)
    nest = nest_add_loop(nest, row, row == LAST(kernel->rows) ? block : one, ROLE_PARALLEL);
  return kernel->rows.count ? add_step(nest, LAST(kernel->rows), 1, ROLE_SERIAL) : nest;
}

// Does nothing, and returns false, if the kernel has no sort.
static bool plan_sort(Kernel *kernel, const Target *target) {
  const Stage *sort = find_sort(kernel);
  if (!sort)
    return false;
  Ir *ir = stage_context(sort);
  separate_keys(kernel);
  kernel->work = index_add(index_times(count_points(ir, sort_key_axes(sort)), CYCLES_FOR_A_KEY),
                           index_times(count_points(ir, sort->axes), CYCLES_FOR_A_PLACE));
  Nest *row = add_row_loops(kernel, sort);
  Phases phases = find_phases(kernel->stages, kernel->rows);
  FOR_EACH (phase, phases)
    if (phase.stages.items[0]->kind == STAGE_SORT)
      nest_add_stage(row, phase.stages.items[0]);
    else
      add_nest(row, phase.stages, phase.axes, target);
  return true;
}

void start_trial(Trial *trial, const Kernel *kernel, ChoiceSet given) {
  *trial = (Trial){given, .axes = kernel_axes(kernel), .symbols = trial->symbols,
                   .other_symbols = trial->other_symbols};
  choose_typical_sizes(trial, kernel);
  if (kernel->choices.has[CHOICE_PLAN])
    choices_set(&trial->taken, CHOICE_PLAN, kernel->choices.values[CHOICE_PLAN]);
  stages_context(kernel->stages)->trial = trial;
}

static bool has_plan(const Kernel *kernel, PlanKind kind) {
  return kernel->choices.has[CHOICE_PLAN] && kernel->choices.values[CHOICE_PLAN] == (int)kind;
}

// Sorts and chains of contractions have only one kind of plan.
static bool has_own_planner(const Kernel *kernel) {
  FOR_EACH (stage, kernel->stages)
    if (stage->kind == STAGE_SORT)
      return true;
  return is_taken_in_blocks(kernel, &(Chain){0});
}

void settle_structure(Kernel *kernel) {
  if (kernel->choices.has[CHOICE_PLAN] || has_own_planner(kernel))
    return;
  Options kinds = product_plans(kernel);
  int guess = kernel_is_steered(kernel) ? PLAN_STEERED : kinds.items[0];
  options_add(&kinds, guess);
  choices_set(&kernel->choices, CHOICE_PLAN,
              pick(stages_context(kernel->stages), CHOICE_PLAN, kinds, guess));
  if (!has_plan(kernel, PLAN_ROWS) && !has_plan(kernel, PLAN_STEERED))
    orient_product(kernel);
}

// Each step adds the kernel to the schedule, with any that come of it, and says if it changed them.
typedef bool PlanStep(Variant *variant, Kernel *kernel);

static void keep(Variant *variant, Kernel *kernel) {
  PUSH(variant->body->ir->arena, variant->schedule->kernels, kernel);
}

static bool split_step(Variant *variant, Kernel *kernel) {
  Kernel *merge =
      has_plan(kernel, PLAN_ROWS) ? split_rows(variant->schedule, kernel, &variant->target) : NULL;
  keep(variant, kernel);
  if (merge) {
    merge->when = kernel->when;
    choices_set(&merge->choices, CHOICE_PLAN, PLAN_ROWS);
    // With few results it has too little to do to repay more code.
    if (typical_points(merge->rows) < SHORT_AXIS)
      choices_set(&merge->choices, CHOICE_VECTORS, 1);
    keep(variant, merge);
  }
  return merge;
}

static bool dots_step(Variant *variant, Kernel *kernel) {
  keep(variant, kernel);
  if ((!has_plan(kernel, PLAN_TILES) && !has_plan(kernel, PLAN_DOTS)) || count_packs(kernel))
    return false;
  Product product = product_of(kernel, &variant->target);
  if (!pack_terms_for_vnni(&product, (PlanKind)kernel->choices.values[CHOICE_PLAN]))
    return false;
  if (product.inner)
    kernel->stages = stages_joined(stages_of(product.inner), kernel->stages);
  return true;
}

static bool pack_step(Variant *variant, Kernel *kernel) {
  keep(variant, kernel);
  return has_plan(kernel, PLAN_TILES) && pack_kernel(kernel, &variant->target);
}

static bool online_step(Variant *variant, Kernel *kernel) {
  keep(variant, kernel);
  return plan_online_softmax(kernel, &variant->target, variant->body->numerics.math);
}

static bool loops_step(Variant *variant, Kernel *kernel) {
  const Target *target = &variant->target;
  keep(variant, kernel);
  if (kernel->root)
    return true;
  settle_structure(kernel);
  variant->body->ir->trial->axes = kernel_axes(kernel);
  if (plan_sort(kernel, target) || plan_chain(kernel, target))
    return true;
  if (has_plan(kernel, PLAN_TILES))
    plan_core_tiles(kernel, product_of(kernel, target));
  else if (has_plan(kernel, PLAN_DOTS))
    plan_dots(kernel, product_of(kernel, target));
  else if (has_plan(kernel, PLAN_STREAMS))
    plan_streams(kernel, product_of(kernel, target));
  else if (has_plan(kernel, PLAN_STEERED))
    plan_steered_loops(kernel, target);
  else
    plan_row_loops(kernel, target);
  if (kernel_is_steered(kernel))
    steer_items(kernel);
  return true;
}

// What a step adds after the kernel has a trial of its own.
void finish_plan(Variant *variant, Kernel *kernel) {
  static PlanStep *const rewrites[] = {split_step, dots_step, pack_step, online_step};
  Ir *ir = variant->body->ir;
  Kernels *kernels = &variant->schedule->kernels;
  int first = kernels->count;
  Kernel *merge = NULL;
  for (int i = 0; i < COUNT_OF(rewrites); i++) {
    rewrites[i](variant, kernel);
    merge = LAST(*kernels) == kernel ? merge : LAST(*kernels);
    kernels->count = first;
  }
  loops_step(variant, kernel);
  Trial *own = ir->trial;
  if (merge) {
    ir->trial =
        &(Trial){merge->choices, .symbols = own->symbols, .other_symbols = own->other_symbols};
    loops_step(variant, merge);
  }
  ir->trial = own;
}

// Equal kernels share the winners of their tiles.
static bool run_step(Variant *variant, Kernel *kernel, PlanStep *step, Map *winners) {
  Ir *ir = variant->body->ir;
  if (kernel->root || variant->target.is_gpu) {
    keep(variant, kernel);
    return false;
  }
  const Facts *facts = ir->facts;
  ir->facts = facts_assume(facts, kernel->when, true);
  ir->position = kernel->stages.items[0]->position;
  Trial trial = {0};
  start_trial(&trial, kernel, kernel->choices);
  if (winners) {
    const char *key = kernel_key(kernel, &variant->target);
    if (!map_get_named(winners, key))
      map_put_named(winners, key, NEW(ir->arena, Winners));
    trial.winners = map_get_named(winners, key);
    trial.winners->next = 0;
  }
  bool changed = step(variant, kernel);
  ir->trial = NULL;
  ir->facts = facts;
  return changed;
}

static bool rewrite_kernel(Variant *variant, Kernel *kernel, void *step) {
  return run_step(variant, kernel, *(PlanStep **)step, NULL);
}

bool split_reductions_into_chunks(Variant *variant) {
  return rebuild_kernels(variant, rewrite_kernel, (void *)&(PlanStep *){split_step});
}

bool form_dot_products(Variant *variant) {
  return rebuild_kernels(variant, rewrite_kernel, (void *)&(PlanStep *){dots_step});
}

bool add_packs(Variant *variant) {
  return rebuild_kernels(variant, rewrite_kernel, (void *)&(PlanStep *){pack_step});
}

bool make_softmax_online(Variant *variant) {
  return rebuild_kernels(variant, rewrite_kernel, (void *)&(PlanStep *){online_step});
}

typedef struct PlanFunction {
  Map winners;
  int group;
} PlanFunction;

static bool plan_kernel(Variant *variant, Kernel *kernel, void *state) {
  PlanFunction *planner = state;
  if (variant->target.is_gpu && !kernel->root)
    plan_group_for_gpu(variant, kernel, planner->group);
  else
    run_step(variant, kernel, loops_step, &planner->winners);
  planner->group++;
  return true;
}

bool plan(Variant *variant) {
  rebuild_kernels(variant, plan_kernel,
                  &(PlanFunction){.winners = {.arena = variant->body->ir->arena}});
  FOR_EACH (kernel, variant->schedule->kernels) {
    kernel->choices = (ChoiceSet){0};
    settle_directives(kernel);
  }
  return true;
}
