// Gives each of a CPU's kernels the choices of its cheapest plan. Where sizes are open, that plan
// is for middling ones, and is priced again where an axis is short. If another is then much
// cheaper, a copy of the kernel takes those calls (multiversioning):
//
//   kernel when M < 2             plan=dots tile_rows=1
//   kernel when 2 <= M < 16       plan=dots tile_rows=4
//   kernel when 16 <= M           plan=tiles tile_rows=6
#include <math.h>

#include "ir/tensor/conditions.h"
#include "passes/guards/logic.h"
#include "passes/loop/alike.h"
#include "passes/schedule/contraction.h"
#include "passes/schedule/copies.h"
#include "passes/schedule/cost/cost.h"
#include "passes/schedule/row_passes.h"
#include "passes/schedule/rows.h"
#include "passes/schedule/schedule.h"
#include "passes/schedule/search.h"
#include "passes/schedule/steered.h"
#include "passes/schedule/steps.h"
#include "passes/schedule/tiling.h"

enum { MOST_CASES = 2, MOST_QUESTIONS = 6, FEW_ROWS = 4, LONG_ROW = 1 << 15 };

// A case takes about as long to compile as the kernel, so it must save a share and some cycles.
// A batch of 1 is so usual that less will do.
static const double WORTH_A_CASE = 1.3, WORTH_A_CASE_FOR_ONE = 1.15, LEAST_SAVING = 200;

typedef struct SizeCase {
  const Expr *condition;  // of those calls that no earlier case takes; NULL for all
  const PricedPlan *plan; // NULL if it is cut into passes, whose rows the threads can share
} SizeCase;

typedef LIST(SizeCase) SizeCases;

typedef struct Picker {
  Variant *variant;
  Ir *ir;
  Map cases; // by the kernel's key
  Setting place;
  Map rivals; // by the plan, which equal kernels share
} Picker;

// Whether an extent is less than a bound.
typedef struct PlanQuestion {
  const Index *extent;
  int bound;
} PlanQuestion;

typedef LIST(PlanQuestion) Questions;

static const Expr *condition_of(PlanQuestion question) {
  return condition_less(question.extent, index_constant(question.extent->ir, question.bound));
}

static void add_question(Questions *questions, PlanQuestion added) {
  FOR_EACH (question, *questions)
    if (condition_of(question) == condition_of(added))
      return;
  if (questions->count < MOST_QUESTIONS && decide(NULL, condition_of(added)) == UNKNOWN)
    PUSH(added.extent->ir->arena, *questions, added);
}

static bool is_open(const Var *axis) {
  const Index *extent = axis_extent(axis);
  return index_is_fixed(extent) && !index_innermost_counter(extent) &&
         extent->range.high > 2 * (int64_t)SHORT_AXIS &&
         !index_exact_div(extent, index_constant(extent->ir, SHORT_AXIS + 1));
}

// A batch is often 1, and so are the rows of a product. The length of a row seldom is, nor a side
// of an image that windows slide over.
static bool may_be_batch(const Kernel *kernel, const Var *axis, bool is_product) {
  bool is_first = axis_number(kernel->rows, axis) == 1;
  FOR_EACH (other, kernel->rows)
    is_first |= is_product && other != axis &&
                splits_operands(kernel->stages.items[0], axis, other) &&
                axes_find(kernel->rows, axis) < other_at;
  if (!is_first)
    return false;
  Accesses accesses = accesses_of(kernel->stages);
  FOR_EACH (access, accesses) {
    const Index *stride =
        index_uses(access.offset, axis) ? index_stride(access.offset, axis) : NULL;
    FOR_EACH (other, access.offset->axes)
      if (stride &&
          (index_is(stride, 1) || (other != axis && index_stride(access.offset, other) == stride)))
        return false;
  }
  return !overlaps_along(accesses, axis);
}

// The narrower question about an axis comes second.
static Questions list_questions(const Kernel *kernel, const PricedPlan *usual) {
  Questions questions = {0};
  Axes axes = kernel_axes(kernel);
  bool is_product = usual->trial.taken.values[CHOICE_PLAN] != PLAN_ROWS;
  FOR_EACH (axis, axes) {
    if (!is_open(axis) || (is_product && !axes_contain(kernel->rows, axis)))
      continue;
    add_question(&questions, (PlanQuestion){axis_extent(axis), SHORT_AXIS + 1});
    bool is_jammed = !is_product && !usual->trial.taken.values[CHOICE_LANES] &&
                     axis_number(axes, axis) == usual->trial.taken.values[CHOICE_UNROLL];
    if (is_jammed || may_be_batch(kernel, axis, is_product))
      add_question(&questions, (PlanQuestion){axis_extent(axis), 2});
  }
  return questions;
}

static ChoiceSet given_at(const Picker *picker, int part) {
  Setting place = picker->place;
  place.part = part;
  return picker->ir->chooser ? settings_at(picker->ir->chooser->given, place) : (ChoiceSet){0};
}

static Kernel under(const Picker *picker, const Kernel *kernel, const Expr *condition) {
  Kernel narrower = *kernel;
  narrower.when = expr_both(kernel->when, condition);
  picker->ir->facts = facts_assume(picker->ir->facts, condition, true);
  return narrower;
}

// A plan of its own for the calls that meet a condition, if the one that has them is much dearer.
static const PricedPlan *answer(const Picker *picker, const Kernel *kernel, PlanQuestion question,
                                const PricedPlan *wider, const PricedPlan *usual) {
  const Facts *facts = picker->ir->facts;
  Kernel narrower = under(picker, kernel, condition_of(question));
  const PricedPlan *kept = price_plan(picker->variant, &narrower, wider->choices);
  bool suffers = kept->price / kept->points > WORTH_A_CASE * usual->price / usual->points;
  const PricedPlan *own = suffers ? search_plans(picker->variant, &narrower, (ChoiceSet){0}) : kept;
  picker->ir->facts = facts;
  double worth = question.bound == 2 ? WORTH_A_CASE_FOR_ONE : WORTH_A_CASE;
  return own->price * worth + LEAST_SAVING < kept->price ? own : NULL;
}

// The plan for a batch of 1 also takes those of 2 to 3, 4 to 7 and 8 to 15, while it is the
// cheaper.
static const Expr *widened(const Picker *picker, const Kernel *kernel, PlanQuestion question,
                           const PricedPlan *own, const PricedPlan *wider) {
  const Facts *facts = picker->ir->facts;
  for (bool wins = true; wins && question.bound <= SHORT_AXIS; question.bound *= wins ? 2 : 1) {
    Kernel more = under(picker, kernel, expr_unary(PRIM_NOT, condition_of(question)));
    more = under(picker, &more, condition_of((PlanQuestion){question.extent, 2 * question.bound}));
    wins = price_plan(picker->variant, &more, own->choices)->price * WORTH_A_CASE <
           price_plan(picker->variant, &more, wider->choices)->price;
    picker->ir->facts = facts;
  }
  return condition_of(question);
}

static bool implies(const Expr *narrow, const Expr *wide) {
  return decide(facts_assume(NULL, narrow, true), wide) == ALWAYS;
}

// A running sum of open length is cut into blocks for accuracy, which a short one does without.
static const Expr *has_short_scan(const Kernel *kernel) {
  FOR_EACH (stage, kernel->stages)
    if (stage->kind == STAGE_SCAN && stage_has_f32_sum(stage) && is_open(stage->reduced.items[0]))
      return condition_at_most(axis_extent(stage->reduced.items[0]),
                               index_constant(stage_context(stage), LONE_SUM_CHAIN));
  return NULL;
}

// Where only the segments could take the lanes, short ones do better without.
static const Expr *has_short_segments(const Kernel *kernel) {
  Segments segments = find_segments(kernel);
  return segments.axis && !axes_without(kernel->rows, segments.axis->begin->axes).count
             ? segments_are_short(segments)
             : NULL;
}

// Threads take whole rows, which leaves most of them idle where there are only a few.
static const Expr *has_few_long_rows(const Kernel *kernel) {
  Ir *ir = stages_context(kernel->stages);
  Axes inner = axes_without(stage_domain(kernel->stages.items[0]), kernel->rows);
  const Expr *parts[] = {
      condition_less(count_points(ir, kernel->rows), index_constant(ir, FEW_ROWS)),
      expr_unary(PRIM_NOT, condition_less(count_points(ir, inner), index_constant(ir, LONG_ROW)))};
  for (int i = 0; i < COUNT_OF(parts); i++) {
    if (decide(NULL, parts[i]) == NEVER)
      return NULL;
    parts[i] = decide(NULL, parts[i]) == ALWAYS ? NULL : parts[i];
  }
  return can_share_rows(kernel) ? expr_both(parts[0], parts[1]) : NULL;
}

static void add_case(const Picker *picker, SizeCases *cases, SizeCase added) {
  if (!added.condition || decide(NULL, added.condition) != UNKNOWN)
    return;
  FOR_EACH (earlier, *cases)
    if (earlier.condition == added.condition) {
      cases->items[earlier_at] = added;
      return;
    }
  PUSH(picker->ir->arena, *cases, added);
  for (int i = cases->count - 1; i && implies(added.condition, cases->items[i - 1].condition);
       i--) {
    cases->items[i] = cases->items[i - 1];
    cases->items[i - 1] = added;
  }
}

// The usual case comes last. Cases depend on no settings, so their numbers hold while it is tuned.
static SizeCases list_cases(const Picker *picker, const Kernel *kernel) {
  const PricedPlan *usual = search_plans(picker->variant, kernel, (ChoiceSet){0});
  SizeCases cases = {0};
  const ChoiceSet *taken = &usual->trial.taken;
  if (taken->has[CHOICE_PLAN] && taken->values[CHOICE_PLAN] == PLAN_ROWS &&
      !taken->values[CHOICE_LANES])
    add_case(picker, &cases, (SizeCase){has_few_long_rows(kernel), NULL});
  int most = cases.count + MOST_CASES;
  Questions questions = taken->has[CHOICE_PLAN] ? list_questions(kernel, usual) : (Questions){0};
  FOR_EACH (question, questions) {
    const PricedPlan *wider = usual;
    FOR_EACH_REVERSED (earlier, cases)
      wider =
          earlier.plan && implies(condition_of(question), earlier.condition) ? earlier.plan : wider;
    const PricedPlan *own =
        cases.count < most ? answer(picker, kernel, question, wider, usual) : NULL;
    if (own)
      add_case(picker, &cases, (SizeCase){widened(picker, kernel, question, own, wider), own});
  }
  add_case(picker, &cases, (SizeCase){has_short_segments(kernel), usual});
  add_case(picker, &cases, (SizeCase){has_short_scan(kernel), usual});
  PUSH(picker->ir->arena, cases, (SizeCase){NULL, usual});
  return cases;
}

static void record(Picker *picker, Kernel *kernel, const PricedPlan *plan, ChoiceSet given) {
  Chooser *chooser = picker->ir->chooser;
  Selection selection = {picker->place, given, plan->trial.taken,
                         .winner = {given, describe_plan(kernel, plan, &given), plan->price},
                         .is_priced = true};
  Rivals *rivals = MAP_RECORD(&picker->rivals, plan, Rivals);
  if (chooser->wants_rivals && !rivals->count)
    *rivals = list_rivals(picker->variant, kernel, plan);
  selection.rivals = *rivals;
  kernel->selection = arena_copy(picker->ir->arena, &selection, sizeof selection);
  PUSH(picker->ir->arena, chooser->selections, kernel->selection);
}

// `plan` may be NULL. The context's facts include the kernel's `when`.
static void settle(Picker *picker, Kernel *kernel, const PricedPlan *plan) {
  ChoiceSet given = given_at(picker, picker->place.part);
  if (!plan || !choices_are_empty(&given))
    plan = search_plans(picker->variant, kernel, given);
  // The directives come before a tuning file, and before a wider case's plan.
  if (isinf(plan->price))
    plan = search_plans(picker->variant, kernel, (ChoiceSet){0});
  if (picker->ir->chooser)
    record(picker, kernel, plan, given);
  Trial trial = {0};
  start_trial(&trial, kernel, plan->choices);
  settle_structure(kernel);
  ChoiceSet chosen = plan->choices;
  chosen.has[CHOICE_PLAN] = false; // a sort has none, whatever it was given
  kernel->choices = choices_joined(chosen, &kernel->choices);
  picker->ir->trial = NULL;
  PUSH(picker->ir->arena, picker->variant->schedule->kernels, kernel);
}

static void settle_case(Picker *picker, Kernel *kernel, SizeCase own, const Expr *when,
                        int *parts) {
  Ir *ir = picker->ir;
  const Facts *facts = ir->facts;
  Rewriter copier = rewriter_create(ir, NULL, NULL);
  Kernel *copy = when != kernel->when ? kernel_rewrite(&copier, kernel) : kernel;
  ir->facts = facts_assume(facts, when, true);
  Kernels pieces = own.plan ? (Kernels){&copy, 1, 0} : share_rows(picker->variant->schedule, copy);
  FOR_EACH (piece, pieces) {
    piece->when = when;
    picker->place.part = own.condition ? ++*parts : 0;
    settle(picker, piece, own.plan);
  }
  ir->facts = facts;
}

// Leaves out an earlier part that the new one implies.
static const Expr *narrowed(const Expr *calls, const Expr *condition) {
  Exprs parts = calls ? parts_of(calls, PRIM_AND) : (Exprs){0};
  FOR_EACH (part, parts)
    parts.items[part_at] = decide(NULL, part) != ALWAYS && implies(condition, part) ? NULL : part;
  return expr_both(all_of(parts), condition);
}

static bool choose_for(Variant *variant, Kernel *kernel, void *state) {
  Picker *picker = state;
  Ir *ir = picker->ir;
  picker->place.group++;
  if (kernel->root || !choices_are_empty(&kernel->choices)) {
    PUSH(ir->arena, variant->schedule->kernels, kernel);
    return false;
  }
  const Facts *facts = ir->facts;
  ir->facts = facts_assume(facts, kernel->when, true);
  ir->position = kernel->stages.items[0]->position;
  const char *key = kernel_key(kernel, &variant->target);
  SizeCases *cases = map_get_named(&picker->cases, key);
  if (!cases) {
    map_put_named(&picker->cases, key, cases = NEW(ir->arena, SizeCases));
    *cases = list_cases(picker, kernel);
  }
  const Expr **whens = NEW_ARRAY(ir->arena, const Expr *, cases->count);
  const Expr *rest = kernel->when;
  FOR_EACH (own, *cases) {
    whens[own_at] = own.condition ? narrowed(rest, own.condition) : rest;
    rest = own.condition ? narrowed(rest, expr_unary(PRIM_NOT, own.condition)) : rest;
  }
  int parts = 0;
  FOR_EACH_REVERSED (own, *cases)
    settle_case(picker, kernel, own, whens[own_at], &parts);
  ir->facts = facts;
  return true;
}

bool choose_plans(Variant *variant) {
  Ir *ir = variant->body->ir;
  Picker picker = {variant,
                   ir,
                   {.arena = ir->arena},
                   {variant->target.name, guard_line(variant), .group = -1},
                   {.arena = ir->arena}};
  return !variant->target.is_gpu && rebuild_kernels(variant, choose_for, &picker);
}
