// Skipping the keys that a mask hides. Their terms are products with 0, which are 0 only if the
// other factor is finite. So a scan of those factors comes first, and sets a flag if one is not.
// The fast kernel then leaves the call to the general one, which visits every key.
#include <math.h>

#include "passes/schedule/gpu/sweeps/sweep.h"
#include "passes/tensor/shift.h"

// Under this, a sum of products of three factors cannot overflow.
#define MODERATE 0x1p32

// A scan costs a read of the values and a few launches, which only several tiles of queries repay.
enum { FEWEST_QUERIES = 128, FEWEST_SKIPPED = 64 };

typedef struct Hider {
  const Sweep *sweep;
  Band band;
  Exprs doubts; // conditions on the operands, which must be false everywhere
} Hider;

static Span all_keys(const Hider *hider) {
  return (Span){hider->band.key->begin, hider->band.key->end};
}

// Says whether it can be tested without visiting every query and key.
static bool add_doubt(Hider *hider, const Expr *doubt) {
  Exprs nodes = expr_nodes(doubt);
  FOR_EACH (node, nodes)
    if (node->has_state || node->has_checks ||
        (node->kind == EXPR_LOAD && tensor_is_local(node->tensor)))
      return false;
  if (axes_contain(doubt->axes, hider->band.key) && axes_contain(doubt->axes, hider->band.query))
    return false;
  FOR_EACH (known, hider->doubts)
    if (known == doubt)
      return true;
  PUSH(doubt->ir->arena, hider->doubts, doubt);
  return true;
}

static bool ensure_moderate(Hider *hider, const Expr *value) {
  value = through_map(value);
  if (!type_is_float(value->type) ||
      (expr_is_prim(value, PRIM_CAST) && value->operands[0]->type == TYPE_BOOL))
    return true;
  if (value->kind == EXPR_CONSTANT)
    return fabs(scalar_to_double(value->constant)) < MODERATE;
  FOR_EACH (head, hider->sweep->heads)
    if (value->kind == EXPR_LOAD && value->tensor->stage == head.stage)
      return ensure_moderate(hider, head.left) && ensure_moderate(hider, head.right) &&
             (!head.scale || ensure_moderate(hider, head.scale));
  const Expr *is_small = expr_binary(PRIM_LT, expr_unary(PRIM_ABS, value),
                                     expr_float(value->ir, value->type, MODERATE));
  return add_doubt(hider, expr_unary(PRIM_NOT, is_small)) ||
         (expr_is_prim(value, PRIM_SELECT) && ensure_moderate(hider, value->operands[1]) &&
          ensure_moderate(hider, value->operands[2]));
}

static Span nonzero_span(Hider *hider, const Expr *value);

static Span span_of_product(Hider *hider, const Expr *factor, const Expr *other, Prim prim) {
  int doubts = hider->doubts.count;
  Span span = nonzero_span(hider, factor);
  const Expr *zero = expr_int(other->ir, other->type, 0);
  if (!span_is_whole(span, hider->band.key) &&
      (prim == PRIM_MUL
           ? ensure_moderate(hider, other)
           : add_doubt(hider, expr_binary(PRIM_NE, expr_binary(prim, zero, other), zero))))
    return span;
  hider->doubts.count = doubts;
  return all_keys(hider);
}

static Span span_of_exponential(Hider *hider, const Expr *difference) {
  const Expr *shift = difference->operands[1];
  Span span = unmasked_span(hider->band, through_map(difference->operands[0]), hider->sweep->math);
  const Expr *is_above = expr_binary(PRIM_LT, expr_float(shift->ir, shift->type, -INFINITY), shift);
  return !span_is_whole(span, hider->band.key) && add_doubt(hider, expr_unary(PRIM_NOT, is_above))
             ? span
             : all_keys(hider);
}

// The keys outside which a value is 0, unless one of the doubts holds.
static Span nonzero_span(Hider *hider, const Expr *value) {
  const Weighting *weighting = &hider->sweep->weighting;
  Band band = hider->band;
  value = through_map(value);
  const Expr *const *operands = value->operands;
  if (value == weighting->weight)
    return unmasked_span(band, weighting->term, hider->sweep->math);
  if (expr_is_number(value, 0) || expr_is_number(value, -0.0))
    return (Span){band.key->end, band.key->begin};
  if (exponentiated_difference(value))
    return span_of_exponential(hider, exponentiated_difference(value));
  if (expr_is_prim(value, PRIM_CAST))
    return nonzero_span(hider, operands[0]);
  if (expr_is_prim(value, PRIM_SELECT) && operands[2]->kind == EXPR_CONSTANT &&
      !span_is_whole(nonzero_span(hider, operands[2]), band.key)) {
    Span span = span_where(band, operands[0], true);
    return span_is_whole(span, band.key) ? nonzero_span(hider, operands[1]) : span;
  }
  if (!expr_is_prim(value, PRIM_MUL) && !expr_is_prim(value, PRIM_DIV))
    return all_keys(hider);
  Span span = span_of_product(hider, operands[0], operands[1], value->prim);
  return value->prim == PRIM_MUL && span_is_whole(span, band.key)
             ? span_of_product(hider, operands[1], operands[0], PRIM_MUL)
             : span;
}

static Span span_of_sums(Hider *hider) {
  const Sweep *sweep = hider->sweep;
  const Expr *weight = sweep->weighting.weight;
  Span span = weight ? nonzero_span(hider, weight) : (Span){0};
  int tails = 0;
  FOR_EACH (sum, sweep->weighting.sums) {
    const Expr *term = sum.update;
    if (part_of(&sweep->chain, sum.stage) == PART_TAIL) {
      Factors tail = sweep->tails.items[tails++];
      const Expr *zero = expr_int(term->ir, term->type, 0);
      term = expr_binary(
          PRIM_MUL, tail.taken ? expr_select(tail.taken, tail.left, zero) : tail.left, tail.right);
    } else {
      term = summed_term(term);
    }
    Span own = term ? nonzero_span(hider, term) : all_keys(hider);
    if (span_is_whole(own, hider->band.key))
      return own;
    span = span.end ? span_hull(span, own) : own;
  }
  return span;
}

static Band band_of(const Sweep *sweep, const Index *begin) {
  return (Band){sweep->chain.key, sweep->chain.query, {begin, index_plus(begin, FEWEST_SKIPPED)}};
}

// 1 if the first or the last queries skip enough keys to repay a scan, else 0.
static const Index *repays_scan(const Sweep *sweep) {
  const Index *queries = sweep->chain.query->end;
  const Index *zero = index_constant(queries->ir, 0);
  Span first = span_of_sums(&(Hider){sweep, .band = band_of(sweep, zero)});
  Span last =
      span_of_sums(&(Hider){sweep, .band = band_of(sweep, index_plus(queries, -FEWEST_SKIPPED))});
  const Index *skipped =
      index_max(index_max(index_sub(sweep->chain.key->end, first.end), last.begin), zero);
  return index_min(index_min(index_div(skipped, index_plus(zero, FEWEST_SKIPPED)),
                             index_div(queries, index_plus(zero, FEWEST_QUERIES + 1))),
                   index_plus(zero, 1));
}

Span visited_keys(const Sweep *sweep, const SweepPlan *plan, Band band) {
  Hider hider = {sweep, .band = band};
  Span span = plan->skips_keys ? span_of_sums(&hider) : all_keys(&hider);
  if (!plan->is_scanned || span_is_whole(span, band.key))
    return span;
  const Index *skips = repays_scan(sweep);
  const Index *kept = index_mul(band.key->end, index_plus(index_times(skips, -1), 1));
  return (Span){index_mul(index_max(span.begin, band.key->begin), skips),
                index_max(span.end, kept)};
}

// Its threads may all store at once, since they store the same.
static void set_flag(GpuCase chosen, const SweepPlan *plan, const Expr *doubt) {
  Ir *ir = chosen.ir;
  Axes axes = doubt ? doubt->axes : (Axes){0};
  Stage *store =
      store_create(plan->is_unsafe, axes, index_constant(ir, 0), expr_bool(ir, doubt != NULL));
  store->condition = doubt;
  chosen.lanes = 1;
  const Facts *facts = ir->facts;
  plan_if(&chosen, plan->is_scanned, plan_map, &(Kernel){.stages = stages_of(store), .rows = axes});
  ir->facts = facts;
}

// With `--math fast` the hidden values do not count. A term that is left out never does.
void scan_hidden_values(GpuCase chosen, const Sweep *sweep, SweepPlan *plan) {
  Ir *ir = chosen.ir;
  const Var *chunk = axis_create("chunk", sweep->chain.query->end);
  Hider hider = {sweep, .band = band_of(sweep, chunk->index)};
  plan->skips_keys = !span_is_whole(span_of_sums(&hider), hider.band.key);
  if (!plan->skips_keys || sweep->math == MATH_FAST)
    hider.doubts.count = 0;
  bool leaves_out = false;
  FOR_EACH (tail, sweep->tails)
    leaves_out |= tail.taken && ensure_moderate(&hider, tail.right);
  if (!hider.doubts.count)
    return;
  const Expr *repays = condition_less(index_constant(ir, 0), repays_scan(sweep));
  Verdict verdict = leaves_out ? ALWAYS : decide(NULL, repays);
  plan->skips_keys &= verdict != NEVER;
  if (verdict == NEVER)
    return;
  plan->is_scanned = verdict == ALWAYS ? NULL : repays;
  plan->is_unsafe =
      tensor_create(ir, "is_unsafe", TYPE_BOOL, (const Index *[]){index_constant(ir, 1)}, 1);
  PUSH(ir->arena, chosen.variant->schedule->temporaries, plan->is_unsafe);
  set_flag(chosen, plan, NULL);
  FOR_EACH (doubt, hider.doubts)
    set_flag(chosen, plan, doubt);
}
