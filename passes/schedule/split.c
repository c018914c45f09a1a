// Axis splitting. A reshape or a repeat leaves `i // d` and `i % d` in subscripts, which would make
// gathers of them. Where `d` divides the axis, it becomes two axes, and the subscripts plain.
#include "ir/tensor/butterflies.h"
#include "passes/schedule/reindex.h"
#include "passes/schedule/schedule.h"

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

static bool split_an_axis(Kernel *kernel) {
  FOR_EACH (stage, kernel->stages) {
    if (stage_is_store(stage) && split_within(kernel, stage->subscripts[0]))
      return true;
    Exprs nodes = stage_nodes(stage);
    FOR_EACH (node, nodes) {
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
  PUSH(variant->body->ir->arena, variant->schedule->kernels, kernel);
  return changed;
}

bool split_axes(Variant *variant) {
  return rebuild_kernels(variant, split_in, NULL);
}
