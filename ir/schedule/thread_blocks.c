// What the lowering takes on trust about thread blocks: that their threads reach barriers together,
// and read only what they have themselves or share.
#include "ir/schedule/thread_blocks.h"

#include "ir/index/prove.h"
#include "ir/schedule/matrix.h"

static bool is_power_of_two(int number) {
  return number > 0 && (number & (number - 1)) == 0;
}

static const char *count_problem(const Nest *loop) {
  const Nest *outer = nest_outer_loop(loop);
  int64_t step = 0;
  if (!loop->count || !index_as_constant(loop->step, &step) || step > INT32_MAX)
    return "on a GPU, unrolled loops and threads need a count and a constant step";
  if (!prove_at_most(NULL, outer ? outer->step : axis_extent(loop->axis),
                     index_times(loop->step, loop->count)))
    return "a loop's count does not cover its range";
  if (outer && outer->count && !index_is(outer->step, step * loop->count))
    return "a loop's count does not fill the piece of the one around it";
  if (loop->role == ROLE_UNROLLED)
    return NULL;
  if (!is_power_of_two(loop->count) || !is_power_of_two(loop->thread_stride) ||
      loop->count * loop->thread_stride > LARGEST_BLOCK)
    return "a count or stride of threads is no power of two, or too large";
  for (const Nest *around = loop->parent; around; around = around->parent)
    if (around->role == ROLE_THREADS &&
        ((around->count - 1) * around->thread_stride & (loop->count - 1) * loop->thread_stride))
      return "two loops deal to the same threads";
  return NULL;
}

static bool has_neighbours(const Nest *threads, int count) {
  return index_is(threads->step, 1) && threads->count == count && threads->thread_stride == 1;
}

static bool is_swizzled_for_unit(const Target *target, const Compute *leaf) {
  enum { PIECE = 8 }; // of a row, which stays together
  const MatrixUnit *unit = matrix_unit_with(target->units, FACTORS_IN_PANELS);
  DType type = leaf->stage->fields[0].tensor->type;
  return unit && leaf->local.layout == LOCAL_SWIZZLED && leaf->local.elements == unit->panel &&
         leaf->local.space == MEMORY_SHARED && matrix_unit_takes(unit, type, type) &&
         leaf->parent->step->range.high <= PIECE;
}

static bool has_unit(const Target *target, const MatrixUnit *wanted) {
  FOR_EACH (unit, target->units)
    if (unit == wanted)
      return true;
  return false;
}

static const char *states_problem(const Kernel *kernel, const Compute *leaf) {
  const Stage *stage = leaf->stage;
  int bits = nest_thread_bits(leaf->parent, NULL, stage->reduced);
  if (!bits)
    return NULL;
  if (!stage->fields[0].merge)
    return "an ordered axis is distributed over threads";
  if ((bits >= WARP_THREADS || stage->kind == STAGE_SCAN) &&
      nest_thread_bits(leaf->parent, NULL, axes_without(stage->axes, stage->reduced)))
    return "threads that merge across warps, or scan, must all have the same points of the result";
  if (leaf->parent->role == ROLE_LANES && !axes_contain(stage->reduced, leaf->parent->axis))
    return "threads cannot merge states that are in lanes";
  if (stage->kind == STAGE_SCAN &&
      (bits >= WARP_THREADS || !has_neighbours(nest_around(leaf->parent, ROLE_THREADS), bits + 1)))
    return "a scan's threads must be neighbours in one warp, with a point each";
  return bits >= WARP_THREADS && bits != nest_thread_block(kernel->root) - 1
             ? "a reduction across warps needs the whole thread block"
             : NULL;
}

static const char *leaf_problem(const Target *target, const Kernel *kernel, const Compute *leaf) {
  const Stage *stage = leaf->stage;
  Axes domain = stage_domain(stage);
  for (const Nest *loop = leaf->parent; loop->axis; loop = loop->parent) {
    if (loop->role == ROLE_THREADS && !axes_contain(domain, loop->axis))
      return "a stage lacks its threads' axis";
    if (loop->tail == TAIL_ROUND_UP && !stage_may_overrun(stage, loop->axis))
      return "a loop rounds up a reduced axis, or around a stage that touches buffers";
    if (loop->tail == TAIL_CLAMP &&
        (stage->kind != STAGE_REDUCE || axes_contain(stage->reduced, loop->axis)))
      return "only a tail along the results of a reduction can be clamped";
  }
  if (!target->is_gpu &&
      (leaf->access == ACCESS_ATOMIC || leaf->local.space == MEMORY_SHARED ||
       leaf->local.layout == LOCAL_PADDED || leaf->local.layout == LOCAL_SWIZZLED))
    return "this is only for GPUs";
  if (leaf->access == ACCESS_ATOMIC &&
      (!stage_is_store(stage) || !atomic_update(stage) || leaf->parent->role == ROLE_LANES))
    return "only a store without lanes that adds to its element can be atomic";
  if (leaf->local.space == MEMORY_SHARED &&
      (stage->kind != STAGE_MAP || nest_thread_block(kernel->root) <= WARP_THREADS))
    return "only a map can be shared, and only by more than a warp";
  if (local_has_panels(leaf->local) && target->is_gpu && !is_swizzled_for_unit(target, leaf))
    return "a GPU's panels are shared and swizzled for its warpgroups' unit, and written 8 or "
           "fewer at a time";
  return nest_around(leaf->parent, ROLE_MATRIX) ? matrix_problem(kernel, leaf)
                                                : states_problem(kernel, leaf);
}

static const char *loop_problem(const Target *target, const Kernel *kernel, const Nest *loop) {
  if (!target->is_gpu &&
      (loop->pipeline_stages || loop->role == ROLE_THREADS || loop->role == ROLE_MATRIX))
    return "this is only for GPUs";
  if (loop->role == ROLE_MATRIX && !has_unit(target, loop->unit))
    return "the target lacks this matrix unit";
  if (loop->tail == TAIL_CLAMP &&
      (loop->role != ROLE_UNROLLED || !loop->count || !index_is(loop->step, 1)))
    return "only an unrolled loop with a count and a step of 1 can clamp its tail";
  bool is_counted = (loop->role == ROLE_THREADS || loop->role == ROLE_UNROLLED) &&
                    (target->is_gpu || loop->count);
  if (loop->tail == TAIL_PEEL && loop->role != ROLE_SERIAL)
    return "only a serial loop can be peeled";
  if (!is_counted && (loop->count || loop->tail == TAIL_ROUND_UP))
    return "only unrolled loops and threads have a count";
  if (loop->pipeline_stages &&
      (loop->pipeline_stages < 2 || loop->role != ROLE_SERIAL || nest_around(loop, ROLE_THREADS) ||
       nest_thread_block(kernel->root) <= WARP_THREADS))
    return "a pipeline has at least 2 stages, and is for a serial loop that the whole of a large "
           "thread block runs";
  return is_counted ? count_problem(loop) : NULL;
}

const char *thread_block_problem(const Target *target, const Kernel *kernel, Child child) {
  return child.loop ? loop_problem(target, kernel, child.loop)
                    : leaf_problem(target, kernel, child.compute);
}

// The next loop of threads over `axis`, from `nest` outwards to `home`.
static const Nest *next_dealer(const Nest *nest, const Nest *home, const Var *axis) {
  while (nest != home && (nest->role != ROLE_THREADS || nest->axis != axis))
    nest = nest->parent;
  return nest == home ? NULL : nest;
}

static bool is_distributed_alike(const Nest *a, const Nest *b, const Nest *home, const Var *axis) {
  a = next_dealer(a, home, axis);
  b = next_dealer(b, home, axis);
  if (!a || !b)
    return a == b;
  return a->step == b->step && a->count == b->count && a->thread_stride == b->thread_stride &&
         is_distributed_alike(a->parent, b->parent, home, axis);
}

const char *sharing_problem(const Kernel *kernel, const Stage *reader) {
  Exprs nodes = stage_nodes(reader);
  FOR_EACH (node, nodes) {
    if (node->kind != EXPR_LOAD || !tensor_is_local(node->tensor))
      continue;
    const Stage *producer = node->tensor->stage;
    const Compute *leaf = nest_find(kernel->root, producer);
    const Nest *home = kernel_home(kernel, producer);
    if (leaf->local.space == MEMORY_SHARED && nest_around(home, ROLE_THREADS))
      return "a shared local lives inside a loop of threads";
    const Nest *matrix = nest_around(nest_find(home, reader)->parent, ROLE_MATRIX);
    if (local_has_panels(leaf->local) && !matrix)
      return "only a matrix loop can read a GPU's panel";
    FOR_EACH (axis, producer->axes)
      if (leaf->local.space == MEMORY_PRIVATE && next_dealer(leaf->parent, home, axis) &&
          !(matrix && matrix->axis == axis) &&
          (node->indices[axis_at] != axis->index ||
           !is_distributed_alike(leaf->parent, nest_find(home, reader)->parent, home, axis)))
        return "a thread reads another's points of a local that is not shared";
  }
  return NULL;
}
