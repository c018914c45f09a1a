// Splitting the calls into cases, by sizes and by alignment.
#include <math.h>

#include "passes/guards/logic.h"
#include "passes/schedule/gpu/gpu.h"

enum { MOST_LANES = 8, MOST_REPEATS = 256 };

// The parts of a conjunction that the context's facts do not prove; NULL if there are none.
static const Expr *unproved_parts(const Expr *condition) {
  Exprs parts = condition ? parts_of(condition, PRIM_AND) : (Exprs){0};
  FOR_EACH (part, parts)
    parts.items[part_at] = decide(NULL, part) == ALWAYS ? NULL : part;
  return all_of(parts);
}

// Leaves out the earlier parts that the new one implies.
static GpuCase narrowed(GpuCase wider, const Expr *condition) {
  Ir *ir = wider.ir;
  ir->facts = facts_assume(wider.variant->facts, condition, true);
  wider.when = expr_both(unproved_parts(wider.when), condition);
  ir->facts = facts_assume(wider.variant->facts, wider.when, true);
  return wider;
}

static bool plan_rewritten_if(GpuCase *rest, const Expr *condition, Plan *plan,
                              const Kernel *kernel, Rewriter rewriter) {
  condition = unproved_parts(condition);
  Verdict verdict = condition ? decide(NULL, condition) : ALWAYS;
  if (verdict == NEVER)
    return true;
  const Facts *facts = rest->ir->facts;
  GpuCase chosen = *rest;
  if (verdict == UNKNOWN) {
    chosen.when = rewrite_expr(&rewriter, chosen.when); // so that its facts are about the new forms
    chosen = narrowed(chosen, condition);
  }
  plan(chosen, kernel_rewrite(&rewriter, kernel));
  rest->ir->facts = facts;
  if (verdict == UNKNOWN)
    *rest = narrowed(*rest, expr_unary(PRIM_NOT, condition));
  return verdict == UNKNOWN;
}

bool plan_if(GpuCase *rest, const Expr *condition, Plan *plan, const Kernel *kernel) {
  return plan_rewritten_if(rest, condition, plan, kernel, rewriter_create(rest->ir, NULL, NULL));
}

void add_streams(Streams *streams, Stages stages, const Var *axis) {
  Accesses accesses = accesses_of(stages);
  FOR_EACH (access, accesses)
    if (axis && index_uses(access.offset, axis))
      PUSH(axis->end->ir->arena, *streams, (Stream){access, axis});
}

// The dimension that would best make a term a multiple: one that is wanted already, or else the
// last declared, which is usually the innermost. NULL if it has none.
static const Var *factor_to_align(Term term, Axes wanted) {
  const Var *best = NULL;
  for (int i = 0; i < term.degree; i++) {
    const Var *symbol = term.factors[i]->var;
    if (symbol && !symbol->is_axis && (!best || axes_contain(wanted, symbol)))
      best = symbol;
  }
  return best;
}

static int repeats_of(Stream stream) {
  return is_contiguous(stream.access.offset, stream.axis)
             ? 1
             : count_repeats(stream.access.offset, stream.axis, MOST_REPEATS);
}

static double bytes_of(Stream stream) {
  return estimate_points(stream.access.offset->axes) * type_bytes(stream.access.buffer->type) /
         fmax(repeats_of(stream), 1);
}

// Adds the symbols that must be multiples of the lanes for a stream to be aligned, if any can.
static bool can_align(Stream stream, int lanes, Axes *symbols) {
  if (!repeats_of(stream))
    return false;
  if (repeats_of(stream) >= lanes)
    return true;
  const Index *first = index_substitute(stream.access.offset, stream.axis, stream.axis->begin);
  Axes wanted = {symbols->items, symbols->count, 0};
  FOR_EACH (term, *first) {
    if (term.coefficient % lanes == 0)
      continue;
    const Var *symbol = factor_to_align(term, wanted);
    if (!symbol)
      return false;
    if (!axes_contain(wanted, symbol))
      PUSH(first->ir->arena, wanted, symbol);
  }
  *symbols = wanted;
  return true;
}

// The lanes are worth having if most of the bytes then move as vectors. A small operand may need
// several accesses for them.
static int choose_lanes(GpuCase chosen, Streams streams, Axes *symbols) {
  enum { SMALL_SHARE = 64 };
  int lanes = chosen.has_byte_unit ? 2 * MOST_LANES : MOST_LANES;
  double most = 0;
  FOR_EACH (stream, streams)
    most = fmax(most, bytes_of(stream));
  FOR_EACH (stream, streams)
    while (repeats_of(stream) == 1 && bytes_of(stream) * SMALL_SHARE > most &&
           lanes * type_bytes(stream.access.buffer->type) > chosen.target->vector_bytes)
      lanes /= 2;
  double gain = 0;
  FOR_EACH (stream, streams) {
    bool is_long = estimate_extent(stream.axis) >= lanes;
    gain += (is_long && can_align(stream, lanes, symbols) ? 1 : -2) * bytes_of(stream);
  }
  return gain > 0 ? lanes : 1;
}

static const Expr *is_multiple(const Index *index, int factor) {
  return condition_equal(index_mod(index, index_constant(index->ir, factor)),
                         index_constant(index->ir, 0));
}

bool plan_if_aligned(GpuCase *rest, Alignment wanted, Plan *plan, const Kernel *kernel) {
  Axes symbols = {0};
  rest->lanes = rest->lanes == 1 ? 1 : choose_lanes(*rest, wanted.streams, &symbols);
  if (rest->lanes == 1)
    return true;
  Rewriter rewriter = rewriter_create(rest->ir, NULL, NULL);
  const Index *lanes = index_constant(rest->ir, rest->lanes);
  const Expr *aligned = NULL;
  FOR_EACH (symbol, symbols) {
    aligned = expr_both(aligned, is_multiple(symbol->index, rest->lanes));
    map_put(&rewriter.vars, symbol, index_mul(index_div(symbol->index, lanes), lanes));
  }
  Map seen = {.arena = rest->ir->arena};
  Accesses accesses = accesses_of(kernel->stages);
  FOR_EACH (access, accesses) {
    bool is_streamed = false;
    FOR_EACH (axis, wanted.also)
      is_streamed |= is_contiguous(access.offset, axis);
    FOR_EACH (stream, wanted.streams)
      is_streamed |= stream.access.buffer == access.buffer;
    if (is_streamed && buffer_alignment(access.buffer) < rest->target->vector_bytes &&
        map_add(&seen, access.buffer))
      aligned = expr_both(
          aligned, is_multiple(access.buffer->param->address->index, rest->target->vector_bytes));
  }
  return plan_rewritten_if(rest, expr_both(aligned, wanted.condition), plan, kernel, rewriter);
}

void plan_by_alignment(GpuCase rest, Streams streams, const Var *also, Plan *plan, Kernel *kernel) {
  if (!plan_if_aligned(&rest, (Alignment){streams, axes_of(also), NULL}, plan, kernel))
    return;
  rest.lanes = 1;
  plan(rest, kernel);
}

Nest *add_kernel(GpuCase chosen, Kernel *kernel) {
  kernel->when = chosen.when;
  kernel->work = estimate_work(kernel->stages, WARP_THREADS);
  record_offers(chosen, kernel);
  PUSH(chosen.ir->arena, chosen.variant->schedule->kernels, kernel);
  return kernel->root = NEW(chosen.ir->arena, Nest);
}
