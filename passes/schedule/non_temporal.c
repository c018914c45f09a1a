// A store first reads its cache line. That is wasted if the line is written whole, and if the
// kernel touches so much that the line is gone before anyone wants it.
#include "passes/schedule/non_temporal.h"

#include "ir/schedule/choices.h"
#include "ir/tensor/conditions.h"
#include "passes/schedule/profile.h"

// A line that gets stores of both kinds is slow, so rows must be long or have no tail.
enum { CACHE_MEBIBYTES = 48, LONG_ROW_BYTES = 8192 };

// A buffer that is only gathered from may hardly be touched.
static const Index *bytes_touched(Accesses accesses, Ir *ir) {
  Map seen = {.arena = ir->arena};
  const Index *bytes = index_constant(ir, 0);
  FOR_EACH (access, accesses)
    if (!access.offset->has_values && map_add(&seen, access.buffer))
      bytes =
          index_add(bytes, index_times(access.buffer->shape[0], type_bytes(access.buffer->type)));
  return bytes;
}

// The elements that it stores at once, if it only writes whole lines, one after another; else 0.
static int64_t streamed_elements(const Compute *leaf, Accesses accesses) {
  const Stage *stage = leaf->stage;
  const Tensor *buffer = stage->fields[0].tensor;
  const Nest *lanes = leaf->parent;
  if (!stage_is_store(stage) || stage->condition || stage->reduced.count ||
      stage->subscripts[0]->has_values || stage->fields[0].value->has_state ||
      lanes->role != ROLE_LANES || !is_contiguous(stage->subscripts[0], lanes->axis) ||
      !index_is_fixed(axis_extent(lanes->axis)))
    return 0;
  FOR_EACH (access, accesses)
    if (!access.is_store && buffer_memory(access.buffer) == buffer_memory(buffer))
      return 0;
  int64_t width = 0;
  index_as_constant(nest_outer_loop(lanes)->step, &width);
  return width * type_bytes(buffer->type) >= LINE_BYTES ? width : 0;
}

static const Expr *has_few_tails(const Compute *leaf, int64_t width) {
  const Index *extent = axis_extent(leaf->parent->axis);
  Ir *ir = extent->ir;
  int64_t long_row = LONG_ROW_BYTES / type_bytes(leaf->stage->fields[0].tensor->type);
  return expr_binary(
      PRIM_OR, condition_less(index_constant(ir, long_row), extent),
      condition_equal(index_mod(extent, index_constant(ir, width)), index_constant(ir, 0)));
}

void mark_non_temporal_stores(Kernel *kernel) {
  Ir *ir = stages_context(kernel->stages);
  Accesses accesses = accesses_of(kernel->stages);
  Map conditions = {.arena = ir->arena};
  FOR_EACH (stage, kernel->stages) {
    Compute *leaf = nest_find(kernel->root, stage);
    int64_t width = streamed_elements(leaf, accesses);
    if (!width)
      continue;
    const Index *limit =
        index_constant(ir, (int64_t)tuned(ir, CHOICE_CACHE, CACHE_MEBIBYTES) << 20);
    const Expr *is_large =
        kernel->is_large ? kernel->is_large : condition_less(limit, bytes_touched(accesses, ir));
    const Expr *own = has_few_tails(leaf, width);
    if (decide(NULL, own) != ALWAYS && map_add(&conditions, own))
      is_large = expr_both(is_large, own);
    // A loop with seams is short of registers already, so it gets no test that may not pass.
    Verdict verdict = decide(NULL, is_large);
    if (verdict == ALWAYS || (verdict == UNKNOWN && !has_seams(accesses))) {
      leaf->access = ACCESS_NON_TEMPORAL;
      kernel->is_large = is_large;
    }
  }
}
