// An open size may be up to 2^48, so positions are i64. In vectors that is slow: there are half as
// many lanes, and before AVX-512 no product, minimum or conversion to a float. So a kernel that has
// positions in its lanes gets a copy for sizes that fit in 32 bits. The rest of its calls, which
// are on many gigabytes, keep a plain plan with little code.
#include <math.h>

#include "ir/tensor/conditions.h"
#include "passes/estimate.h"
#include "passes/guards/guards.h"
#include "passes/schedule/contraction.h"
#include "passes/schedule/copies.h"
#include "passes/schedule/profile.h"
#include "passes/schedule/schedule.h"
#include "passes/tensor/tensor.h"

enum { FEWEST_LANES = 8, DEAR_BODY = 60 }; // beside which a slow conversion matters little

// Otherwise the lanes can run along a row that one position picks.
static bool is_gathered(const Index *offset) {
  FOR_EACH (axis, offset->axes)
    if (estimate_extent(axis) >= FEWEST_LANES && is_contiguous(offset, axis))
      return false;
  return offset->has_values && estimate_points(offset->axes) >= FEWEST_LANES;
}

static bool is_wide_position(const Expr *node) {
  return node->kind == EXPR_INDEX && node->axes.count && node->indices[0]->range.high > INT32_MAX;
}

// Whether some position is converted, or is mixed with data.
static bool computes_with_positions(const Expr *node) {
  bool is_data = node->kind == EXPR_PRIM && !prim_is_comparison(node->prim) &&
                 (type_is_float(node->type) || node->has_loads);
  for (int i = 0; is_data && i < node->count; i++)
    if (is_wide_position(node->operands[i]))
      return true;
  return false;
}

static void require_at_most(Exprs *parts, const Index *size, int64_t most) {
  const Expr *part = condition_at_most(size, index_constant(size->ir, most));
  FOR_EACH (known, *parts)
    if (known == part)
      return;
  if (decide(NULL, part) != ALWAYS)
    PUSH(size->ir->arena, *parts, part);
}

static void bound_symbol(void *parts, const Atom *leaf) {
  if (leaf->var && !leaf->var->is_axis && leaf->range.low >= 0 && leaf->range.high <= MAX_DIMENSION)
    require_at_most(parts, leaf->var->index, SMALL_SIZE);
}

// NULL if the kernel would gain nothing.
static const Expr *has_small_sizes(const Kernel *kernel) {
  Exprs parts = {0};
  double points = 0;
  FOR_EACH (stage, kernel->stages)
    points = fmax(points, estimate_points(stage_domain(stage)));
  FOR_EACH (stage, kernel->stages) {
    Exprs nodes = stage_nodes(stage);
    bool is_cheap = estimate_cost(nodes) < DEAR_BODY;
    FOR_EACH (node, nodes) {
      if (estimate_points(node->axes) * FEWEST_LANES < points && !axes_are_ragged(node->axes))
        continue;
      bool gathers = node->kind == EXPR_LOAD && !tensor_is_local(node->tensor) &&
                     is_gathered(node->indices[0]);
      if (gathers) {
        index_visit(node->tensor->shape[0], bound_symbol, &parts);
        require_at_most(&parts, node->tensor->shape[0], INT32_MAX);
      }
      for (int i = 0; is_cheap && computes_with_positions(node) && i < node->count; i++)
        for (int j = 0; is_wide_position(node->operands[i]) && j < node->operands[i]->axes.count;
             j++)
          index_visit(node->operands[i]->axes.items[j]->end, bound_symbol, &parts);
    }
  }
  const Expr *all = NULL;
  FOR_EACH (part, parts)
    all = expr_both(all, part);
  return all;
}

static bool has_plain_rows(const Kernel *kernel) {
  FOR_EACH (stage, kernel->stages)
    if (stage->kind == STAGE_SORT || stage->directives.count ||
        (stage_is_store(stage) && (stage->reduced.count || stage->subscripts[0]->has_values)) ||
        find_contraction(stage, &(const Var *){0}, &(const Var *){0}))
      return false;
  return !kernel->root && choices_are_empty(&kernel->choices);
}

static bool split_by_sizes(Variant *variant, Kernel *kernel, void *state) {
  (void)state;
  Ir *ir = variant->body->ir;
  const Facts *facts = ir->facts;
  const Expr *is_small = has_plain_rows(kernel) ? has_small_sizes(kernel) : NULL;
  if (is_small && decide(facts_assume(NULL, kernel->when, true), is_small) == UNKNOWN) {
    Rewriter copier = rewriter_create(ir, NULL, NULL);
    Kernel *small = kernel_rewrite(&copier, kernel);
    small->when = expr_both(kernel->when, is_small);
    ir->facts = facts_assume(facts, small->when, true);
    bool changed = false;
    small->stages = narrow_indices_in(small->stages, &changed);
    small->stages = narrow_integers_in(small->stages, &variant->target, &changed);
    ir->facts = facts;
    PUSH(ir->arena, variant->schedule->kernels, small);
    kernel->when = expr_both(kernel->when, expr_unary(PRIM_NOT, is_small));
    choices_set(&kernel->choices, CHOICE_PLAN, PLAN_ROWS);
    choices_set(&kernel->choices, CHOICE_UNROLL, 0);
    choices_set(&kernel->choices, CHOICE_VECTORS, 1);
  }
  PUSH(ir->arena, variant->schedule->kernels, kernel);
  return is_small;
}

bool split_small_sizes(Variant *variant) {
  return !variant->target.is_gpu && rebuild_kernels(variant, split_by_sizes, NULL);
}
