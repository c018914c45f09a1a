// The adjoint of a load, which is the transpose of a linear map:
//
//   y[i, j] = x[j]         gives     d_x[j] = sum(d_y[i, j] for i)
//   y[i] = x[i + 1]                  d_x[p] = d_y[p - 1] if p > 0 else 0
//   y[i] = x[ids[i]]                 d_x[ids[i]] += d_y[i]
//
// The axes that it is broadcast along are summed first. Then each element of the tensor gathers
// from the points that read it or, if those cannot be solved for, each point adds to its element.
#include "ir/tensor/conditions.h"
#include "passes/estimate.h"
#include "passes/guards/logic.h"
#include "passes/tensor/grad/backward.h"
#include "passes/tensor/grad/invert.h"

enum { LONGEST_WINDOW = 7 };

typedef struct Transposer {
  Backward *backward;
  Cotangent *target;
  Adjoint adjoint;
  Element element;
  Axes kept;      // those that the subscripts use, and that their ranges use
  Axes broadcast; // the others
} Transposer;

static Exprs conjuncts(const Expr *condition) {
  return condition ? parts_of(condition, PRIM_AND) : (Exprs){0};
}

static Adjoint rewrite_adjoint(Rewriter *rewriter, Adjoint adjoint) {
  adjoint.value = rewrite_expr(rewriter, adjoint.value);
  adjoint.live = rewrite_expr(rewriter, adjoint.live);
  return adjoint;
}

// Drops the axes of one point, and starts those with a fixed range at 0.
static Axes standardize(Rewriter *rewriter, Axes domain) {
  Ir *ir = rewriter->ir;
  Axes standard = {0};
  FOR_EACH (axis, domain) {
    const Index *begin = rewrite_index(rewriter, axis->begin);
    const Index *extent = index_sub(rewrite_index(rewriter, axis->end), begin);
    if (index_is(extent, 1)) {
      map_put(&rewriter->vars, axis, begin);
    } else if (index_is_fixed(extent) && !begin->has_values) {
      PUSH(ir->arena, standard, axis_create(axis->name, index_max(extent, index_constant(ir, 0))));
      map_put(&rewriter->vars, axis, index_add(begin, LAST(standard)->index));
    } else {
      PUSH(ir->arena, standard, rewrite_axis(rewriter, axis));
    }
  }
  return standard;
}

// A box is put in the order of the subscripts, so that its sum lies in memory as the tensor does.
static void sort_axes(Transposer *transposer, Axes domain, int rank) {
  Arena *arena = transposer->backward->ir->arena;
  Axes used = {0};
  Axes ordered = {0};
  for (int i = 0; i < rank; i++) {
    Axes fresh = axes_without(transposer->element.subscripts[i]->axes, used);
    FOR_EACH (axis, fresh)
      PUSH(arena, ordered, axis);
    used = axes_union(arena, used, fresh);
  }
  FOR_EACH_REVERSED (axis, domain)
    if (axes_contain(used, axis))
      used = axes_union(arena, used, axes_union(arena, axis->begin->axes, axis->end->axes));
  transposer->kept = axes_are_ragged(used) ? axes_among(domain, used) : ordered;
  transposer->broadcast = axes_without(domain, used);
}

// That the axes have a point, or NULL if that is proved or they are no box.
static const Expr *has_points(Axes axes) {
  const Expr *all = NULL;
  FOR_EACH (axis, axes)
    if (!axis_is_ragged(axis) && !prove_less(NULL, axis->begin, axis->end))
      all = expr_both(all, condition_less(axis->begin, axis->end));
  return all;
}

bool is_contraction(const Expr *term, Axes reduced) {
  if (!expr_is_prim(term, PRIM_MUL))
    return false;
  Axes left = term->operands[0]->axes;
  Axes right = term->operands[1]->axes;
  return axes_without(axes_without(left, right), reduced).count &&
         axes_without(axes_without(right, left), reduced).count;
}

// The sum of an adjoint across `reduced`. What does not vary along those stays outside the sum.
static Adjoint sum_across(Transposer *transposer, Axes axes, Axes reduced, Adjoint adjoint) {
  const Expr *term = adjoint.value;
  const Expr *inner = NULL;
  const Expr *outer = NULL;
  Exprs parts = conjuncts(adjoint.live);
  FOR_EACH (part, parts) {
    bool varies = axes_meet(part->axes, reduced) || (part->has_loads && axes_are_ragged(reduced));
    const Expr **side = varies ? &inner : &outer;
    *side = expr_both(*side, part);
  }
  const Expr *divisor = NULL;
  if (!inner && !axes_are_ragged(reduced) && expr_is_prim(term, PRIM_DIV) &&
      !axes_meet(term->operands[1]->axes, reduced)) {
    divisor = term->operands[1];
    term = term->operands[0];
  }
  const Expr *sum = append_reduce(transposer->backward, transposer->target->name, axes, reduced,
                                  PRIM_ADD, term, adjoint.is_cleared ? NULL : inner);
  const Expr *any = has_points(reduced);
  if (divisor) {
    const Expr *quotient = expr_binary(PRIM_DIV, sum, confine(divisor, any));
    sum = any ? expr_select(any, quotient, sum) : quotient;
  }
  Adjoint result = inner ? adjoint_of_sparse(sum) : (Adjoint){.value = sum};
  result = adjoint_if_read(result, confine(outer, any));
  result.is_cleared = adjoint.is_cleared || !outer;
  result.is_branch = adjoint.is_branch && outer;
  return result;
}

// Leaves out the parts of a condition that follow from another.
static const Expr *unless_implied(const Expr *condition, const Expr *known) {
  const Facts *facts = facts_assume(NULL, known, true);
  const Expr *rest = NULL;
  Exprs parts = conjuncts(condition);
  FOR_EACH (part, parts)
    if (decide(facts, part) != ALWAYS)
      rest = expr_both(rest, part);
  return rest;
}

// In a convolution only one factor is read beyond its ends. It is padded with zeros, as it would be
// on the way forward, and the product stays plain.
static bool pad_factor(Adjoint *adjoint, const Expr *exists) {
  if (!exists || !expr_is_prim(adjoint->value, PRIM_MUL) || adjoint->live)
    return false;
  const Expr *factors[] = {adjoint->value->operands[0], adjoint->value->operands[1]};
  for (int i = 0; i < 2; i++)
    if (!axes_without(exists->axes, factors[i]->axes).count) {
      factors[i] = adjoint_settle((Adjoint){factors[i], .live = exists});
      adjoint->value = expr_binary(PRIM_MUL, factors[0], factors[1]);
      return true;
    }
  return false;
}

static void gather(Transposer *transposer, Inverse *inverse) {
  Adjoint adjoint = rewrite_adjoint(&inverse->substitution, transposer->adjoint);
  const Expr *exists = inverse->exists;
  const Expr *live = unless_implied(adjoint.live, exists);
  adjoint.value = confine(adjoint.value, exists);
  adjoint.live = confine(live, exists);
  adjoint.is_branch &= live != NULL;
  Axes reduced = axes_joined(transposer->broadcast, inverse->window);
  if (!is_contraction(adjoint.value, reduced) || !inverse->window.count ||
      !pad_factor(&adjoint, exists))
    adjoint = adjoint_if_read(adjoint, exists);
  adjoint = adjoint_if_read(adjoint, confine(inverse->matches, exists));
  if (reduced.count)
    adjoint = sum_across(transposer, transposer->target->axes, reduced, adjoint);
  cotangent_add(transposer->backward, transposer->target, adjoint);
}

static void scatter(Transposer *transposer, Axes domain) {
  Backward *backward = transposer->backward;
  Cotangent *target = transposer->target;
  Adjoint old = target->adjoint;
  const Expr *term = transposer->adjoint.value;
  const Expr *base = old.value ? old.value
                               : append_map(backward, target->name, target->axes,
                                            expr_int(backward->ir, term->type, 0));
  transposer->element.guard = transposer->adjoint.live;
  const Expr *update = expr_binary(PRIM_ADD, expr_state(backward->ir, term->type, 0), term);
  Tensor *sum =
      append_scatter(backward, target->name, base->tensor, domain, &transposer->element, update);
  target->adjoint = adjoint_of_sparse(tensor_at(sum, target->axes));
  target->adjoint.live = old.value && !old.live ? NULL : target->adjoint.live;
}

// Whether to sum the broadcast axes in a stage of their own. Overlapping windows of unit stride are
// not, since that stage would be as large as all the windows together.
static bool sums_first(const Transposer *transposer, const Inverse *inverse) {
  if (!transposer->broadcast.count || axes_are_ragged(transposer->kept) ||
      transposer->kept.count > MAX_RANK)
    return false;
  return !inverse || !inverse->window.count || inverse->is_strided ||
         axes_are_ragged(transposer->broadcast);
}

// The stage that holds all windows has their long axes innermost, for lanes to run along.
static Axes short_axes_first(Arena *arena, Axes axes) {
  Axes taps = {0};
  FOR_EACH (axis, axes)
    if (estimate_extent(axis) <= LONGEST_WINDOW)
      PUSH(arena, taps, axis);
  return axes_joined(taps, axes_without(axes, taps));
}

// The subscripts may be safe only where the sum has terms.
static void sum_broadcast_axes(Transposer *transposer, Inverse *inverse) {
  const Expr *any = has_points(transposer->broadcast);
  if (inverse && inverse->window.count)
    transposer->kept = short_axes_first(transposer->backward->ir->arena, transposer->kept);
  transposer->adjoint =
      sum_across(transposer, transposer->kept, transposer->broadcast, transposer->adjoint);
  transposer->broadcast = (Axes){0};
  if (inverse) {
    inverse->matches = confine(inverse->matches, any);
    return;
  }
  transposer->adjoint = adjoint_if_read(transposer->adjoint, any);
  const Index **subscripts = transposer->element.subscripts;
  for (int i = 0; any && i < MAX_RANK && subscripts[i]; i++)
    subscripts[i] = index_guard(subscripts[i], any);
}

// Then each round reads a part, and a gather would make a pass over the whole tensor for it.
static bool moves_with_round(const Backward *backward, const Expr *load) {
  for (int i = 0; backward->is_in_loop && i < load->index_count; i++)
    if (index_innermost_counter(load->indices[i]))
      return true;
  return false;
}

void transpose_load(Backward *backward, const Expr *load, Adjoint adjoint, Axes domain) {
  Rewriter standard = rewriter_create(backward->ir, NULL, NULL);
  domain = standardize(&standard, domain);
  Transposer transposer = {
      backward, cotangent_of(backward, load->tensor),
      .adjoint = rewrite_adjoint(&standard, adjoint_if_read(adjoint, load_guard(load)))};
  for (int i = 0; i < load->index_count; i++)
    transposer.element.subscripts[i] = rewrite_index(&standard, load->indices[i]);
  sort_axes(&transposer, domain, load->index_count);
  Inverse inverse;
  bool inverts = !moves_with_round(backward, load) &&
                 invert_access(load->tensor, transposer.element.subscripts, transposer.kept,
                               transposer.target->axes, &inverse);
  if (sums_first(&transposer, inverts ? &inverse : NULL)) {
    sum_broadcast_axes(&transposer, inverts ? &inverse : NULL);
    domain = transposer.kept;
  }
  if (inverts && !axes_are_ragged(transposer.broadcast))
    gather(&transposer, &inverse);
  else
    scatter(&transposer, domain);
}

void transpose_expr(Backward *backward, const Expr *expr, Adjoint adjoint, Axes domain) {
  Flows flows = propagate(expr, adjoint, &backward->active);
  FOR_EACH (flow, flows)
    transpose_load(backward, flow.load, flow.adjoint, domain);
}
