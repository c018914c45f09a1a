// Memory for locals and states: small arrays of a fixed size are private, and the rest is in the
// worker's scratch, which is used as a stack. A GPU has shared memory in place of scratch.
#include <assert.h>

#include "ir/tensor/butterflies.h"
#include "passes/loop/lowering.h"

enum { PRIVATE_BYTES = 2048, SHARED_ALIGNMENT = 16 };

static const Index *round_up(const Index *size, int64_t multiple) {
  return index_times(index_ceil_div(size, index_constant(size->ir, multiple)), multiple);
}

Instr *reserve_bytes(Lowering *lowering, const Index *bytes) {
  int64_t constant = 0;
  if (index_as_constant(bytes, &constant) && constant <= PRIVATE_BYTES)
    return build_private(&lowering->builder, constant);
  if (lowering->thread_block.size)
    fail(lowering->ir->diagnostics, lowering->ir->position,
         "on a GPU a thread's local must have a constant size of at most %d bytes", PRIVATE_BYTES);
  assert(!bytes->axes.count && !bytes->has_values);
  Instr *pointer = build_advance(&lowering->builder, lowering->scratch,
                                 lower_index(lowering, lowering->scratch_used));
  lowering->scratch_used = index_add(lowering->scratch_used, round_up(bytes, LINE_BYTES));
  lowering->scratch_size = index_max(lowering->scratch_size, lowering->scratch_used);
  return pointer;
}

// A software pipeline has a set of its locals for each piece in flight.
static Instr *reserve_shared(Lowering *lowering, const Index *bytes, const void *owner,
                             int alignment, int slots) {
  ThreadBlock *thread_block = &lowering->thread_block;
  InstrBuilder *builder = &lowering->builder;
  int64_t size = 0;
  int64_t limit = builder->routine->target->shared_bytes;
  Instr *pointer = owner ? map_get(&thread_block->places, owner) : NULL;
  int first = (thread_block->shared_bytes + alignment - 1) / alignment * alignment;
  if (!index_as_constant(round_up(bytes, alignment), &size) || size > limit ||
      (!pointer && first + size * slots > limit))
    fail(lowering->ir->diagnostics, lowering->ir->position,
         "shared locals must have constant sizes, of at most %d bytes in all", (int)limit);
  if (!pointer) {
    pointer = build_int(builder, TYPE_I64, first);
    thread_block->shared_bytes = first + (int)size * slots;
  }
  if (owner)
    map_put(&thread_block->places, owner, pointer);
  Instr *start = build_advance(
      builder, build(builder, (Instr){.opcode = OP_SHARED, .type = POINTER}, NULL, 0), pointer);
  if (slots == 1)
    return start;
  return build_advance(
      builder, start,
      build_binary(builder, PRIM_MUL, thread_block->slot, build_int(builder, TYPE_I64, size)));
}

// The most lanes that a partial vector along `axis` has under `nest`.
static int64_t widest_lanes(const Nest *nest, const Var *axis) {
  int64_t widest = 1;
  if (nest->axis == axis && nest->role == ROLE_LANES)
    index_as_constant(nest->step, &widest);
  FOR_EACH (child, nest->body) {
    int64_t lanes = child.loop ? widest_lanes(child.loop, axis) : 1;
    widest = lanes > widest ? lanes : widest;
  }
  return widest;
}

// The outermost loop over `axis` between a leaf and `home`, if it has a count; else NULL.
static const Nest *counted_loop(const Compute *leaf, const Nest *home, const Var *axis) {
  const Nest *outermost = NULL;
  for (const Nest *loop = leaf->parent; loop != home; loop = loop->parent)
    outermost = loop->axis == axis ? loop : outermost;
  return outermost && outermost->count ? outermost : NULL;
}

// The loops of threads leave no trace in it: only the unrolled ones do, and the lanes.
const Index *distributed_position(const Storage *storage, int dimension, const Index *position) {
  const Var *axis = storage->leaf->stage->axes.items[dimension];
  const Index *own = NULL;
  const Index *size = NULL;
  for (const Nest *loop = storage->leaf->parent; loop != storage->home; loop = loop->parent) {
    if (loop->axis != axis || !loop->count)
      continue;
    own = own ? own : index_mod(position, size = loop->step);
    if (loop->role == ROLE_THREADS)
      continue;
    const Index *count = index_constant(position->ir, loop->count);
    own = index_add(own, index_mul(size, index_mod(index_div(position, loop->step), count)));
    size = index_mul(size, count);
  }
  return own;
}

// The copies of a last tile that repeat its last point need their places too.
static const Index *in_whole_tiles(const Storage *storage, const Var *axis, const Index *capacity) {
  for (const Nest *loop = storage->leaf->parent; loop != storage->home; loop = loop->parent)
    if (loop->axis == axis && loop->tail == TAIL_CLAMP)
      return round_up(capacity, loop->count);
  return capacity;
}

static const Index *capacity_along(Lowering *lowering, Storage *storage, int dimension,
                                   bool is_shared) {
  const Var *axis = storage->leaf->stage->axes.items[dimension];
  const Nest *counted = counted_loop(storage->leaf, storage->home, axis);
  const Range *range = range_of(lowering, axis);
  if (!counted && !range)
    return in_whole_tiles(storage, axis,
                          axis_extent(axis)->axes.count
                              ? longest_extent(axis)
                              : index_max(axis_extent(axis), index_constant(lowering->ir, 0)));
  if (!counted)
    return in_whole_tiles(storage, axis, range->capacity);
  int bits = is_shared ? 0 : nest_thread_bits(storage->leaf->parent, counted, axes_of(axis));
  storage->is_distributed[dimension] = bits != 0;
  return index_div(index_times(counted->step, counted->count),
                   index_constant(lowering->ir, 1 << __builtin_popcount(bits)));
}

// Covers the current ranges of the stage's axes. The one that it has in lanes is innermost, unless
// it is a butterfly with lanes inside its row.
Storage *allocate(Lowering *lowering, StorageRequest request) {
  const Stage *stage = request.stage;
  Storage *storage = NEW(lowering->ir->arena, Storage);
  const Compute *leaf = nest_find(lowering->kernel->root, stage);
  *storage = (Storage){.type = request.type, .leaf = leaf, .home = request.home};
  int innermost =
      leaf->parent->role == ROLE_LANES ? axes_find(stage->axes, leaf->parent->axis) : -1;
  storage->is_row_major = !lowering->thread_block.size && butterfly_axis(stage) &&
                          !axes_contain(lowering->kernel->rows, leaf->parent->axis);
  innermost = storage->is_row_major ? -1 : innermost;
  const Index *size = index_constant(lowering->ir, request.width);
  const Index *panels = index_constant(lowering->ir, 1);
  int padding = leaf->local.layout == LOCAL_PADDED ? leaf->local.elements : 0;
  for (int i = stage->axes.count; i >= 0; i--) {
    int dimension = i == stage->axes.count ? innermost : i;
    if (dimension < 0 || (i == innermost && i < stage->axes.count))
      continue;
    const Var *axis = stage->axes.items[dimension];
    storage->origin[dimension] = storage->stride[dimension] = index_constant(lowering->ir, 0);
    if (axes_contain(request.without, axis))
      continue;
    const Index *capacity = capacity_along(lowering, storage, dimension, request.is_shared);
    if (dimension == innermost) {
      capacity = round_up(capacity, widest_lanes(lowering->kernel->root, axis));
      storage->padded = axis;
    }
    if (dimension == innermost && local_has_panels(leaf->local)) {
      storage->panel = index_constant(lowering->ir, leaf->local.elements);
      panels = index_ceil_div(capacity, storage->panel);
      capacity = storage->panel;
    }
    const Range *range = range_of(lowering, axis);
    storage->origin[dimension] = range ? range->start : axis->begin;
    storage->stride[dimension] = size;
    size = index_times_size(size, index_plus(capacity, padding));
    padding = 0;
  }
  storage->panel_stride = size;
  storage->is_swizzled = storage->panel && leaf->local.layout == LOCAL_SWIZZLED;
  size = index_times(index_mul(size, panels), type_bytes(request.type));
  storage->alignment = request.is_shared ? SHARED_ALIGNMENT : 0;
  storage->pointer =
      request.is_shared
          ? reserve_shared(lowering, size, leaf->local.space == MEMORY_SHARED ? stage : NULL,
                           storage->is_swizzled ? SWIZZLE_BYTES : SHARED_ALIGNMENT,
                           request.has_slots ? lowering->thread_block.slots : 1)
          : reserve_bytes(lowering, size);
  return storage;
}

// A routine's pointers must not reach the same written memory, so an input that may lie in an
// output is reached from the output's pointer. That is done at each use, which may be in a branch.
static Instr *pointer_through_output(Lowering *lowering, const Param *input) {
  const Index *distance = index_sub(input->address->index, input->in_place->address->index);
  return build_advance(&lowering->builder, bound_value(lowering, input->in_place, POINTER),
                       lower_index(lowering, distance));
}

const Storage *storage_of(Lowering *lowering, const Tensor *tensor) {
  Storage *storage = map_get(&lowering->storage, tensor);
  if (storage)
    return storage;
  assert(!tensor_is_local(tensor));
  storage = NEW(lowering->ir->arena, Storage);
  *storage = (Storage){
      .type = tensor->type,
      .unchanging = true,
      .has_gaps = tensor->param && tensor->param->strides,
      .alignment = lowering->thread_block.size ? buffer_alignment(tensor) : 0,
      .is_small = prove_at_most(NULL, tensor->shape[0], index_constant(lowering->ir, INT32_MAX)),
      .origin = {index_constant(lowering->ir, 0)},
      .stride = {index_constant(lowering->ir, 1)}};
  FOR_EACH (stage, lowering->stages)
    storage->unchanging &= buffer_memory(stage->fields[0].tensor) != buffer_memory(tensor);
  const Param *param = tensor->param;
  if (!storage->unchanging && param && param->kind == PARAM_INPUT) {
    storage->pointer = pointer_through_output(lowering, param);
    return storage;
  }
  storage->pointer = bound_value(lowering,
                                 param           ? (const void *)param
                                 : tensor->whole ? tensor->whole
                                                 : tensor,
                                 POINTER);
  map_put(&lowering->storage, tensor, storage);
  return storage;
}
