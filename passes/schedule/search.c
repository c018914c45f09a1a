// Every structure is priced with the planners' guesses for its numbers. Those that come near the
// best then have their numbers improved by coordinate descent, in the order of the table of
// choices, so that a later guess can follow an earlier answer. For a matrix product that is
//
//   plan=tiles lanes=2 unroll=1     then tile_vectors, tile_rows, ... block_tiles
//   plan=tiles lanes=1 unroll=2
//   plan=dots lanes=2 unroll=1
//   plan=rows
#include "passes/schedule/search.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "passes/schedule/copies.h"
#include "passes/schedule/cost/cost.h"
#include "passes/schedule/steered.h"
#include "passes/schedule/steps.h"

enum { MOST_REFINED = 3 };

static const double NEAR_THE_BEST = 1.5;
static const double LEAST_GAIN = 1.03; // the model cannot see less, so the guess stays

typedef LIST(const PricedPlan *) PricedPlans;

typedef struct PricedKernel {
  const Variant *variant;
  const Kernel *kernel;
  Arena *arena;
  const Trial *sizes; // an earlier trial, whose typical sizes serve again; or NULL
  Winners *winners;   // while only blocks vary, the tiles inside them stay; or NULL
} PricedKernel;

// The answers to the choices before `end` that these finders are for.
static ChoiceSet answers(const Trial *trial, Choice end, Finder last) {
  ChoiceSet choices = {0};
  for (Choice choice = 0; choice < end; choice++)
    if (trial->finders[choice] != FINDER_NONE && trial->finders[choice] <= last)
      choices_set(&choices, choice, trial->taken.values[choice]);
  return choices;
}

static const PricedPlan *price(PricedKernel subject, ChoiceSet given) {
  const Variant *variant = subject.variant;
  const Kernel *kernel = subject.kernel;

  Ir *ir = variant->body->ir;
  PricedPlan *plan = NEW(ir->arena, PricedPlan);
  Variant scratch = *variant;
  scratch.schedule = &(Schedule){0};
  Rewriter copier = rewriter_create(ir, NULL, NULL);
  Kernel *copy = kernel_rewrite(&copier, kernel);
  copy->when = kernel->when;
  copy->only_if = kernel->only_if;
  ChoiceSet steered = steered_choices(kernel, &variant->target);
  given = choices_joined(given, &steered);
  plan->trial = subject.sizes ? *subject.sizes : plan->trial;
  start_trial(&plan->trial, copy, given);
  plan->trial.winners = subject.winners;
  if (subject.winners)
    subject.winners->next = 0;
  plan->points = typical_work(copy->stages);
  settle_structure(copy);
  finish_plan(&scratch, copy);
  FOR_EACH (part, scratch.schedule->kernels) {
    Price own = find_breach(part).directive ? (Price){INFINITY, INFINITY}
                                            : price_kernel(part, &variant->target);
    plan->price += own.wait;
    plan->work += own.work;
  }
  plan->choices = choices_joined(answers(&plan->trial, CHOICE_COUNT, FINDER_PLANNER), &given);
  ir->trial = NULL;
  return plan;
}

const PricedPlan *price_plan(const Variant *variant, const Kernel *kernel, ChoiceSet given) {
  return price((PricedKernel){variant, .kernel = kernel}, given);
}

static void list_structures(PricedKernel subject, ChoiceSet given, PricedPlans *plans) {
  const PricedPlan *plan = price(subject, given);
  const Trial *trial = subject.sizes = &plan->trial;
  PUSH(subject.arena, *plans, plan);
  for (Choice choice = 0; choice_is_structural(choice); choice++) {
    if (trial->finders[choice] != FINDER_SEARCH || given.has[choice])
      continue;
    FOR_EACH (option, trial->options[choice]) {
      choices_set(&given, choice, option);
      if (option != trial->taken.values[choice])
        list_structures(subject, given, plans);
    }
    choices_set(&given, choice, trial->taken.values[choice]);
  }
}

// Goes from the plan's value in one direction, for as long as that gains.
static const PricedPlan *descend(PricedKernel subject, const PricedPlan *plan, ChoiceSet fixed,
                                 Choice choice, int direction) {
  Options options = plan->trial.options[choice];
  int at = 0;
  while (at < options.count && options.items[at] != plan->trial.taken.values[choice])
    at++;
  for (at += direction; at >= 0 && at < options.count; at += direction) {
    choices_set(&fixed, choice, options.items[at]);
    const PricedPlan *next = price(subject, fixed);
    if (next->price > plan->price * LEAST_GAIN)
      break;
    plan = next->price * LEAST_GAIN < plan->price ? next : plan;
  }
  return plan;
}

// Chunks change the loops too much for one tile to suit them all, so the ends get their own.
static const PricedPlan *try_other_chunks(PricedKernel subject, const PricedPlan *plan,
                                          const ChoiceSet *given) {
  enum { FEW_TERMS = 128, MANY_TERMS = 2048 };
  if (plan->trial.finders[CHOICE_CHUNK] != FINDER_SEARCH || given->has[CHOICE_CHUNK])
    return plan;
  ChoiceSet fixed = choices_joined(answers(&plan->trial, CHOICE_CHUNK, FINDER_SEARCH), given);
  Options options = plan->trial.options[CHOICE_CHUNK];
  int guess = plan->trial.taken.values[CHOICE_CHUNK];
  FOR_EACH (option, options) {
    if (option == guess || (option && option != FEW_TERMS && option != MANY_TERMS))
      continue;
    choices_set(&fixed, CHOICE_CHUNK, option);
    const PricedPlan *other = price(subject, fixed);
    plan = other->price * LEAST_GAIN < plan->price ? other : plan;
  }
  return plan;
}

static const PricedPlan *refine(PricedKernel subject, const PricedPlan *plan,
                                const ChoiceSet *given) {
  subject.sizes = &plan->trial;
  const PricedPlan *guess = plan = try_other_chunks(subject, plan, given);
  subject.winners = NEW(subject.arena, Winners);
  for (Choice choice = 0; choice < CHOICE_COUNT && plan->trial.taken.has[CHOICE_PLAN]; choice++) {
    if (plan->trial.finders[choice] != FINDER_SEARCH || choice_is_structural(choice) ||
        given->has[choice])
      continue;
    ChoiceSet fixed = choices_joined(answers(&plan->trial, choice, FINDER_PLANNER), given);
    const PricedPlan *larger = descend(subject, plan, fixed, choice, 1);
    const PricedPlan *smaller = descend(subject, plan, fixed, choice, -1);
    plan = smaller->price < larger->price ? smaller : larger;
  }
  if (plan == guess || plan->trial.taken.values[CHOICE_PLAN] != PLAN_ROWS)
    return plan;
  // The planner chose its tile for the guessed blocks, and another may suit these better.
  ChoiceSet blocks = choices_joined(answers(&plan->trial, CHOICE_COUNT, FINDER_SEARCH), given);
  subject.winners = NULL;
  const PricedPlan *retiled = price(subject, blocks);
  return retiled->price * LEAST_GAIN < plan->price ? retiled : plan;
}

// Keeps the order of equals, which is that of the planners' lists.
static void sort_by_price(PricedPlans plans) {
  FOR_EACH (plan, plans) {
    int at = plan_at;
    for (; at && plans.items[at - 1]->price > plan->price; at--)
      plans.items[at] = plans.items[at - 1];
    plans.items[at] = plan;
  }
}

// Blocks decide how well threads share a plan, so one with little work may yet win with others.
static bool is_promising(PricedPlans sorted, int at, double nearness) {
  const PricedPlan *plan = sorted.items[at];
  double most = MOST_REFINED * nearness / NEAR_THE_BEST;
  int lighter = 0;
  FOR_EACH (other, sorted)
    lighter += other->work < plan->work || (other->work == plan->work && other_at < at);
  return (at < most && plan->price <= sorted.items[0]->price * nearness) ||
         (lighter < most - 1 && plan->work < sorted.items[0]->work);
}

static PricedPlans refined_structures(PricedKernel subject, ChoiceSet given, double nearness) {
  PricedPlans plans = {0};
  list_structures(subject, given, &plans);
  sort_by_price(plans);
  PricedPlans refined = {0};
  FOR_EACH (plan, plans)
    PUSH(subject.arena, refined,
         is_promising(plans, plan_at, nearness) ? refine(subject, plan, &given) : plan);
  assert(refined.items);
  sort_by_price(refined);
  return refined;
}

const PricedPlan *search_plans(const Variant *variant, const Kernel *kernel, ChoiceSet given) {
  PricedKernel subject = {variant, kernel, .arena = variant->body->ir->arena};
  return refined_structures(subject, given, NEAR_THE_BEST).items[0];
}

const char *describe_plan(const Kernel *kernel, const PricedPlan *plan, const ChoiceSet *tuned) {
  Arena *arena = stage_context(kernel->stages.items[0])->arena;
  Text text = {.arena = arena};
  Printer names = kernel_axis_names(arena, kernel);
  for (Choice choice = 0; choice < CHOICE_COUNT; choice++) {
    int value = plan->trial.taken.values[choice];
    const Var *axis = choice_is_axis(choice) ? numbered_axis(kernel_axes(kernel), value) : NULL;
    if (plan->trial.taken.has[choice])
      text_format(&text, "%s%s=%s%s%s%s", text.length ? " " : "", choice_info(choice)->name,
                  choice_value_text(arena, choice, value), axis ? ":" : "",
                  axis ? printer_name(&names, axis, NULL) : "",
                  tuned && tuned->has[choice] ? " (tuned)" : "");
  }
  return text_string(&text);
}

// A choice need not be given where it has only one option.
static Rival as_rival(const Kernel *kernel, const PricedPlan *plan, const ChoiceSet *given) {
  Rival rival = {.text = describe_plan(kernel, plan, NULL), .price = plan->price};
  for (Choice choice = 0; choice < CHOICE_COUNT; choice++)
    if (given->has[choice] && plan->trial.options[choice].count > 1)
      choices_set(&rival.choices, choice, given->values[choice]);
  return rival;
}

// A planner finds the rest of its tile again, and the search keeps its own answers.
static void add_neighbours(PricedKernel subject, const PricedPlan *winner, Choice choice,
                           Rivals *rivals) {
  const Trial *trial = &winner->trial;
  bool is_tile = trial->finders[choice] == FINDER_PLANNER;
  ChoiceSet fixed = is_tile ? answers(trial, choice, FINDER_PLANNER) : winner->choices;
  FOR_EACH (option, trial->options[choice]) {
    if (option == trial->taken.values[choice])
      continue;
    ChoiceSet given = fixed;
    if (choice == CHOICE_TILE_VECTORS)
      given.has[CHOICE_TILE_ROWS] = false;
    choices_set(&given, choice, option);
    const PricedPlan *plan = search_plans(subject.variant, subject.kernel, given);
    PUSH(subject.arena, *rivals, as_rival(subject.kernel, plan, &given));
  }
}

Rivals list_rivals(const Variant *variant, const Kernel *kernel, const PricedPlan *winner) {
  PricedKernel subject = {variant, kernel, .arena = variant->body->ir->arena};
  Rivals all = {0};
  PricedPlans structures = refined_structures(subject, (ChoiceSet){0}, 2 * NEAR_THE_BEST);
  FOR_EACH (plan, structures)
    PUSH(subject.arena, all, as_rival(kernel, plan, &plan->choices));
  for (Choice choice = 0; choice < CHOICE_COUNT; choice++)
    if (!choice_is_structural(choice) || winner->trial.finders[choice] == FINDER_PLANNER)
      add_neighbours(subject, winner, choice, &all);
  Rivals rivals = {0};
  Map seen = {.arena = subject.arena};
  map_add_named(&seen, describe_plan(kernel, winner, NULL));
  FOR_EACH (rival, all) {
    if (!map_add_named(&seen, rival.text))
      continue;
    PUSH(subject.arena, rivals, rival);
    int at = rivals.count - 1;
    for (; at && rivals.items[at - 1].price > rival.price; at--)
      rivals.items[at] = rivals.items[at - 1];
    rivals.items[at] = rival;
  }
  return rivals;
}
