// Axis splitting. A reshape or a repeat leaves `i // d` and `i % d` in subscripts, which would make
// gathers of them. Where `d` divides the axis, it becomes two axes, and the subscripts plain.
#include "ir/tensor/butterflies.h"
#include "ir/tensor/conditions.h"
#include "passes/estimate.h"
#include "passes/schedule/contraction.h"
#include "passes/schedule/copies.h"
#include "passes/schedule/profile.h"
#include "passes/schedule/reindex.h"
#include "passes/schedule/schedule.h"

enum { SHORTEST_PART = 8 };

static const Index *split_index(const Reindexing *how, const Index *index) {
  const Var *inner = how->to.items[1];
  return index_substitute(index, how->from.items[0],
                          index_add(index_mul(how->to.items[0]->index, inner->end), inner->index));
}

static bool try_to_split(Kernel *kernel, const Atom *division, const Var *axis) {
  const Index *divisor = division->right;
  if (!axis_is_plain(axis) || !index_is_fixed(divisor) || division->left->has_values)
    return false;
  const Index *count = index_exact_div(axis->end, divisor);
  if (!count || index_is(count, 1) || !prove_nonnegative(NULL, count) ||
      !prove_nonnegative(NULL, divisor))
    return false;
  const Var *parts[] = {axis_create(axis->name, count), axis_create(axis->name, divisor)};
  Reindexing how = {axes_of(axis), {parts, 2, 0}, split_index};
  bool helps = !index_uses(index_div(split_index(&how, division->left), divisor), parts[1]);
  return helps && reindex_kernel(kernel, &how);
}

static bool split_within(Kernel *kernel, const Index *index) {
  FOR_EACH (term, *index)
    for (int i = 0; i < term.degree; i++) {
      const Atom *atom = term.factors[i];
      if (!atom->left)
        continue;
      if (split_within(kernel, atom->left))
        return true;
      for (int j = 0; (atom->kind == ATOM_DIV || atom->kind == ATOM_MOD) && j < atom->axes.count;
           j++)
        if (try_to_split(kernel, atom, atom->axes.items[j]))
          return true;
    }
  return false;
}

// The halves of a concatenation are told apart by `k < H`, which is `k // H < 1`. As an axis of
// their own they can share their loads.
static const Expr *compare_parts(Rewriter *rewriter, const Expr *node) {
  enum { MOST_PARTS = 4 };
  Comparison test;
  if (node->type != TYPE_BOOL || !expr_as_comparison(node, &test) || test.within ||
      (test.prim != PRIM_LT && test.prim != PRIM_LE))
    return node;
  const Index *position = test.prim == PRIM_LT ? test.left : test.right;
  const Index *seam = test.prim == PRIM_LT ? test.right : test.left;
  const Var *axis = index_as_var(position);
  if (!axis || axis != rewriter->state || !index_is_fixed(seam))
    return node;
  for (int parts = 2; parts <= MOST_PARTS; parts++) {
    const Index *size = index_exact_div(axis->end, index_constant(node->ir, parts));
    const Index *before = size ? index_exact_div(seam, size) : NULL;
    if (before && index_as_constant(before, &(int64_t){0}) &&
        estimate_index(size) >= SHORTEST_PART) {
      const Index *part = index_div(position, size);
      return test.prim == PRIM_LT ? condition_less(part, before) : condition_at_most(before, part);
    }
  }
  return node;
}

// Whether the two sides of a select load from one tensor.
static bool sides_share_loads(const Expr *select) {
  Exprs first = expr_nodes(select->operands[1]);
  Exprs second = expr_nodes(select->operands[2]);
  FOR_EACH (one, first)
    FOR_EACH (other, second)
      if (one->kind == EXPR_LOAD && one->tensor == other->tensor &&
          axes_meet(one->axes, select->operands[0]->axes))
        return true;
  return false;
}

static bool split_an_axis(Kernel *kernel);

static bool split_at_seams(Kernel *kernel) {
  const Stage *store = kernel->stages.items[0];
  const Expr *value = store->fields[0].value;
  while (expr_is_prim(value, PRIM_CAST))
    value = value->operands[0];
  if (kernel->stages.count > 1 || store->reduced.count || !expr_is_prim(value, PRIM_SELECT) ||
      value->operands[0]->axes.count != 1 || !axis_is_plain(value->operands[0]->axes.items[0]) ||
      !sides_share_loads(value))
    return false;
  Rewriter rewriter =
      rewriter_create(value->ir, compare_parts, (void *)value->operands[0]->axes.items[0]);
  Kernel *copy = kernel_rewrite(&rewriter, kernel);
  if (copy->stages.items[0]->fields[0].value == store->fields[0].value || !split_an_axis(copy))
    return false;
  kernel->stages = copy->stages;
  kernel->rows = copy->rows;
  return true;
}

// As a page table does. A contraction loses nothing by that, and needs its axes whole.
static bool only_picks_rows(const Kernel *kernel, const Expr *node) {
  enum { LONG_ROW = 16 };
  if (node->kind != EXPR_LOAD || tensor_is_local(node->tensor))
    return false;
  FOR_EACH (stage, kernel->stages) {
    Exprs loads = find_operand_axes(stage, &(const Var *){0}, &(const Var *){0})
                      ? stage_loads(stage)
                      : (Exprs){0};
    FOR_EACH (load, loads)
      FOR_EACH (axis, load->axes)
        if (!tensor_is_local(load->tensor) && load->indices[0]->has_values &&
            is_contiguous(load->indices[0], axis) && estimate_extent(axis) >= LONG_ROW &&
            (load == node || !axes_contain(node->axes, axis)) &&
            !axes_without(node->axes, load->axes).count)
          return true;
  }
  return false;
}

static bool split_an_axis(Kernel *kernel) {
  FOR_EACH (stage, kernel->stages) {
    if (stage_is_store(stage) && split_within(kernel, stage->subscripts[0]))
      return true;
    Exprs nodes = stage_nodes(stage);
    bool looks_up = false;
    FOR_EACH (node, nodes)
      looks_up |= node->index_count && node->indices[0]->has_values;
    FOR_EACH (node, nodes) {
      if (looks_up && only_picks_rows(kernel, node))
        continue;
      const Index *flat = butterfly_position(node);
      for (int i = 0; i < (flat ? 1 : node->index_count); i++)
        if (split_within(kernel, flat ? flat : node->indices[i]))
          return true;
    }
  }
  return false;
}

static bool split_in(Variant *variant, Kernel *kernel, void *state) {
  (void)state;
  bool changed = false;
  while (!kernel->root && split_an_axis(kernel))
    changed = true;
  changed |= !kernel->root && !variant->target.is_gpu && split_at_seams(kernel);
  PUSH(variant->body->ir->arena, variant->schedule->kernels, kernel);
  return changed;
}

bool split_axes(Variant *variant) {
  return rebuild_kernels(variant, split_in, NULL);
}
