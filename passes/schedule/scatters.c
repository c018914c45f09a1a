// A store has only a flat offset, so its rows are found by dividing that.
#include "passes/schedule/scatters.h"

Stage *lone_scatter(const Kernel *kernel) {
  Stage *store = kernel->stages.items[0];
  if (!stage_is_store(store) || kernel->stages.count > 1 || !store->reduced.count)
    return NULL;
  Tensors inputs = stage_inputs(store);
  FOR_EACH (input, inputs)
    if (buffer_memory(input) == buffer_memory(store->fields[0].tensor))
      return NULL;
  return store;
}

Destination scatter_destination(const Stage *store) {
  Destination to = {store->subscripts[0], store->fields[0].tensor->shape[0], {0}};
  FOR_EACH_REVERSED (axis, store->axes) {
    const Index *rest = index_sub(to.row, axis->index);
    if (axes_contain(store->reduced, axis) || !axis_is_plain(axis) || index_uses(rest, axis) ||
        !index_exact_div(rest, axis->end) || !index_exact_div(to.row_count, axis->end))
      break;
    to = (Destination){index_exact_div(rest, axis->end), index_exact_div(to.row_count, axis->end),
                       axes_joined(axes_of(axis), to.along)};
  }
  return to;
}

const Index *point_number(Ir *ir, Axes axes) {
  const Index *number = index_constant(ir, 0);
  FOR_EACH (axis, axes)
    number = index_add(index_times_size(number, axis->end), axis->index);
  return number;
}
