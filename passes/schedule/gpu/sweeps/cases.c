// The kernels of a sweep, and the tile of each: the largest that registers and shared memory hold.
#include "passes/schedule/gpu/sweeps/sweep.h"

enum { WIDEST_RESIDENT = 256, FEW_QUERIES = 32 };

// The words for a thread's scores and sums. Without a matrix unit it also holds their factors.
enum { MATRIX_WORDS = 168, PLAIN_WORDS = 120 };

// Two blocks then fit one multiprocessor of an H100, and fill each other's waits.
enum { MOST_SHARED_BYTES = 113 * 1024 };

typedef struct SweepTile {
  int queries, keys;
} SweepTile;

// The last two of each are only for tuning files.
static const SweepTile matrix_tiles[] = {{128, 64}, {64, 64},  {64, 32}, {64, 16},
                                         {128, 32}, {64, 128}, {0}};
static const SweepTile plain_tiles[] = {{128, 32}, {64, 32}, {32, 32}, {16, 32},
                                        {16, 16},  {64, 64}, {32, 64}, {0}};

static bool is_fixed_width(const Var *width) {
  return width->end->range.high <= WIDEST_RESIDENT;
}

int padded_width(const Sweep *sweep, const SweepPlan *plan, const Var *width) {
  int unit = sweep->unit ? sweep->unit->k : 4 * COLUMN_THREADS;
  int most = is_fixed_width(width) ? (int)width->end->range.high : plan->widest;
  return most < unit ? unit : (most + unit - 1) / unit * unit;
}

static int factor_bytes(const Sweep *sweep, Factors factors) {
  return sweep->unit ? 2 : type_bytes(factors.right->type);
}

// Either of its axes may be the one that is padded.
static int pack_bytes(const Sweep *sweep, Factors factors, const Expr *factor, const Var *own,
                      int lines, int width) {
  int rows = packed_axis(factor, own, factors.width) == own ? width : lines;
  return lines * width * factor_bytes(sweep, factors) + rows * PACK_BYTES;
}

static bool shares_pack_with_head(const Sweep *sweep, const SweepPlan *plan, Factors tail) {
  FOR_EACH (head, sweep->heads)
    if (plan->widest && head.width->end == tail.width->end &&
        expr_substitute(head.right, axes_of(head.width), &tail.width->index) == tail.right)
      return true;
  return false;
}

static bool fits(GpuCase chosen, const Sweep *sweep, const SweepPlan *plan) {
  const Chain *chain = &sweep->chain;
  int scores = plan->queries * plan->keys;
  int held = sweep->heads.count ? 0 : 4 * scores;
  int once = 0;
  int streamed = 0;
  FOR_EACH (head, sweep->heads) {
    int width = plan->widest ? padded_width(sweep, plan, head.width) : SLICE_TERMS;
    held += scores * type_bytes(head.right->type);
    once += pack_bytes(sweep, head, head.left, chain->query, plan->queries, width);
    streamed += pack_bytes(sweep, head, head.right, chain->key, plan->keys, width);
  }
  FOR_EACH (tail, sweep->tails) {
    int width = plan->widest ? padded_width(sweep, plan, tail.width) : PANEL_FEATURES;
    int bytes = type_bytes(tail.right->type);
    held += (plan->queries * width + scores / 2) * bytes;
    once +=
        sweep->unit ? 0 : plan->queries * (plan->keys + COLUMN_THREADS) * (bytes + !!tail.taken);
    if (!shares_pack_with_head(sweep, plan, tail))
      streamed += pack_bytes(sweep, tail, tail.right, chain->key, plan->keys, width);
  }
  FOR_EACH (value, sweep->key_values)
    streamed += plan->keys * type_bytes(value->type);
  int shared = once + streamed * (plan->pipeline_stages ? plan->pipeline_stages : 1);
  return held / 4 / SWEEP_THREADS <= (sweep->unit ? MATRIX_WORDS : PLAIN_WORDS) &&
         shared <= chosen.target->shared_bytes && shared <= MOST_SHARED_BYTES;
}

// Sets the tile, and says whether any fits. A tile is not twice as tall as `queries`, if it can
// be lower.
static bool choose_tile(GpuCase chosen, const Sweep *sweep, SweepPlan *plan, int64_t queries) {
  bool is_found = false;
  bool is_tuned = plan->widest && distance_from_tuned(chosen, 1, 1) > 0;
  int stages = offer_choice(&chosen, CHOICE_PIPELINE, 2 + chosen.target->has_async_copies, 2, 4);
  for (const SweepTile *tile = sweep->unit ? matrix_tiles : plain_tiles; tile->queries; tile++) {
    SweepPlan trial = *plan;
    trial.queries = tile->queries;
    trial.keys = tile->keys;
    trial.pipeline_stages = plan->widest ? stages : 0;
    while (trial.pipeline_stages > 2 && !fits(chosen, sweep, &trial))
      trial.pipeline_stages--;
    bool is_better =
        !is_found || (is_tuned ? distance_from_tuned(chosen, trial.queries, trial.keys) <
                                     distance_from_tuned(chosen, plan->queries, plan->keys)
                               : plan->queries / 2 >= queries && trial.queries < plan->queries);
    if (is_better && fits(chosen, sweep, &trial)) {
      *plan = trial;
      is_found = true;
    }
  }
  return is_found;
}

// A matrix unit cannot leave out single terms.
static void drop_unit_if_inexact(Sweep *sweep) {
  FOR_EACH (tail, sweep->tails)
    sweep->unit = tail.taken ? NULL : sweep->unit;
}

static void add_sweep_kernel(GpuCase chosen, const Sweep *sweep, Kernel *kernel) {
  chosen.thread_block = SWEEP_THREADS;
  SweepStages stages = write_sweep_stages(chosen, sweep);
  add_sweep_loops(chosen, sweep, &stages, kernel);
}

static const Expr *is_unsafe(const SweepPlan *plan) {
  const Index *zero = index_constant(plan->is_unsafe->ir, 0);
  return expr_both(plan->is_scanned, expr_load(plan->is_unsafe, &zero, NULL));
}

static void plan_fast(GpuCase chosen, Kernel *kernel) {
  Sweep sweep;
  read_sweep(chosen, kernel, &sweep);
  offer_choice(&chosen, CHOICE_THREAD_BLOCK_ROWS, chosen.sweep->queries, sweep.unit ? 64 : 16, 128);
  offer_choice(&chosen, CHOICE_THREAD_BLOCK_COLUMNS, chosen.sweep->keys, 16, 128);
  offer_choice(&chosen, CHOICE_PIPELINE, chosen.sweep->pipeline_stages, 2, 4);
  if (chosen.sweep->is_unsafe)
    kernel->only_if = expr_unary(PRIM_NOT, is_unsafe(chosen.sweep));
  add_sweep_kernel(chosen, &sweep, kernel);
}

static void add_operand(Alignment *wanted, const Expr *factor, const Var *own, const Var *width) {
  add_streams(&wanted->streams, as_stages(factor, (Axes){0}), packed_axis(factor, own, width));
}

static void bound_width(Alignment *wanted, const Var *width, int widest) {
  const Expr *bound = condition_at_most(width->end, index_constant(width->end->ir, widest));
  if (!is_fixed_width(width) && !includes_condition(wanted->condition, bound))
    wanted->condition = expr_both(wanted->condition, bound);
}

// Says whether any calls are left.
static bool plan_fast_case(GpuCase *rest, const Sweep *sweep, SweepPlan plan, const Expr *condition,
                           const Kernel *kernel) {
  const Chain *chain = &sweep->chain;
  Alignment wanted = {.condition = condition};
  FOR_EACH (head, sweep->heads) {
    add_operand(&wanted, head.left, chain->query, head.width);
    add_operand(&wanted, head.right, chain->key, head.width);
    bound_width(&wanted, head.width, plan.widest);
  }
  FOR_EACH (tail, sweep->tails) {
    add_operand(&wanted, tail.right, chain->key, tail.width);
    bound_width(&wanted, tail.width, plan.widest);
    wanted.also = axes_joined(wanted.also, axes_of(tail.width));
  }
  GpuCase chosen = *rest;
  chosen.sweep = &plan;
  bool is_left = plan_if_aligned(&chosen, wanted, plan_fast, kernel);
  rest->when = chosen.when;
  return is_left;
}

// Open widths get kernels for up to 64 and 128. Decoding gets one with a lower tile.
static bool plan_fast_cases(GpuCase *rest, const Sweep *sweep, const Kernel *kernel) {
  enum { NARROW = 64, WIDE = 128 };
  bool is_open = false;
  FOR_EACH (head, sweep->heads)
    is_open |= !is_fixed_width(head.width);
  FOR_EACH (tail, sweep->tails)
    is_open |= !is_fixed_width(tail.width);
  const Index *queries = sweep->chain.query->end;
  SweepPlan few = *rest->sweep;
  SweepPlan plans[] = {few, few};
  few.widest = plans[1].widest = WIDE;
  plans[0].widest = NARROW;
  bool fit[] = {choose_tile(*rest, sweep, &plans[0], queries->range.high),
                is_open && choose_tile(*rest, sweep, &plans[1], queries->range.high)};
  if (fit[0] && few.partials.count && choose_tile(*rest, sweep, &few, FEW_QUERIES / 2) &&
      few.queries < plans[0].queries &&
      !plan_fast_case(rest, sweep, few,
                      condition_at_most(queries, index_constant(rest->ir, FEW_QUERIES)), kernel))
    return false;
  for (int i = 0; i < COUNT_OF(plans); i++)
    if (fit[i] && !plan_fast_case(rest, sweep, plans[i], NULL, kernel))
      return false;
  return true;
}

// It runs where no fast kernel is launched, and where that one finds that it must not run.
static void plan_general(GpuCase whole, const Expr *is_left, Sweep sweep, Kernel *kernel) {
  enum { TALLEST = 64 };
  SweepPlan plan = *whole.sweep;
  const Expr *when = is_left;
  if (plan.is_unsafe) {
    when = is_left && plan.is_scanned ? expr_binary(PRIM_OR, is_left, plan.is_scanned)
                                      : plan.is_scanned;
    const Expr *is_safe = expr_unary(PRIM_NOT, is_unsafe(&plan));
    kernel->only_if =
        expr_unary(PRIM_NOT, expr_both(is_left ? expr_unary(PRIM_NOT, is_left) : NULL, is_safe));
  }
  drop_unit_if_inexact(&sweep);
  plan.skips_keys = false;
  int64_t queries = sweep.chain.query->end->range.high;
  choose_tile(whole, &sweep, &plan, queries < TALLEST ? queries : TALLEST);
  whole.when = expr_both(whole.when, when);
  whole.sweep = &plan;
  whole.lanes = 1;
  add_sweep_kernel(whole, &sweep, kernel);
}

void plan_sweep(GpuCase whole, Kernel *kernel) {
  const Facts *facts = whole.ir->facts;
  Sweep sweep;
  read_sweep(whole, kernel, &sweep);
  SweepPlan plan = {.partials = create_partials(whole, &sweep)};
  whole.sweep = &plan;
  Kernels *kernels = &whole.variant->schedule->kernels;
  int first = kernels->count;
  scan_hidden_values(whole, &sweep, &plan);
  int scans = kernels->count;
  GpuCase rest = whole;
  bool is_left = plan_fast_cases(&rest, &sweep, kernel);
  whole.ir->facts = facts;
  if (kernels->count == scans) {
    kernels->count = first;
    whole.variant->schedule->temporaries.count -= plan.is_unsafe != NULL;
    plan.is_unsafe = NULL;
    plan_general(whole, NULL, sweep, NEW(whole.ir->arena, Kernel));
  } else if (is_left || plan.is_unsafe) {
    plan_general(whole, is_left ? rest.when : NULL, sweep, NEW(whole.ir->arena, Kernel));
  }
  if (plan.partials.count)
    plan_merge_of_splits(whole, &sweep);
}
