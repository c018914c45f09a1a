// A kernel becomes a routine over items, which number the pieces of its parallel loops. On a CPU it
// is given a range of them. On a GPU each thread block strides over all of them.
#include "ir/tensor/conditions.h"
#include "kiln/runtime.h"
#include "passes/loop/lowering.h"

enum { USUAL_BLOCK = 256 };

static const Index *count_pieces(const Nest *loop) {
  return index_ceil_div(axis_extent(loop->axis), loop->step);
}

// Narrows the parallel loops from `loop` outwards to the pieces that `item` stands for.
static void enter_item(Lowering *lowering, const Nest *loop, Instr *item) {
  InstrBuilder *builder = &lowering->builder;
  if (!loop->axis)
    return;
  const Index *count = count_pieces(loop);
  Instr *number = item;
  if (loop->parent->axis) {
    number = index_is(count, 1) ? build_int(builder, TYPE_I64, 0)
                                : divide_by_index(lowering, PRIM_MOD, item, count);
    enter_item(lowering, loop->parent, divide_by_index(lowering, PRIM_FLOORDIV, item, count));
  }
  // Subscripts are rewritten under the kernel's own facts, and must cancel against this.
  const Index *step = index_simplified(loop->step);
  const Index *done =
      piece_start(lowering, loop, build_cast(builder, TYPE_I64, number), count, step);
  const Index *extent = axis_extent(loop->axis);
  Range *range = NEW(lowering->ir->arena, Range);
  *range = (Range){loop->axis, index_add(loop->axis->begin, done),
                   piece_size(lowering, extent, step, done), step, .outer = lowering->ranges};
  lowering->ranges = range;
}

static void add_factors(Map *atoms, const Index *index) {
  FOR_EACH (term, *index)
    for (int i = 0; i < term.degree; i++)
      map_add(atoms, term.factors[i]);
}

static void find_sizes(Lowering *lowering) {
  FOR_EACH (stage, lowering->kernel->stages) {
    Axes domain = stage_domain(stage);
    FOR_EACH (axis, domain)
      add_factors(&lowering->sizes, axis->end);
    Tensors tensors = stage_inputs(stage);
    PUSH(lowering->ir->arena, tensors, stage->fields[0].tensor);
    FOR_EACH (tensor, tensors)
      if (!tensor_is_local(tensor))
        add_factors(&lowering->sizes, tensor->shape[0]);
  }
}

static void lower_for_cpu(Lowering *lowering, const Nest *innermost) {
  InstrBuilder *builder = &lowering->builder;
  find_sizes(lowering);
  Instr *begin = build_parameter(builder, SCALAR(TYPE_I64));
  Instr *end = build_parameter(builder, SCALAR(TYPE_I64));
  lowering->scratch = build_parameter(builder, POINTER);
  if (lowering->kernel->is_large)
    lowering->is_large = lower_at_entry(lowering, lowering->kernel->is_large);
  Instr *item = begin_loop(builder, begin, end);
  enter_item(lowering, innermost, build_cast(builder, TYPE_U64, item));
  lower_body(lowering, innermost);
  end_loop(builder, item);
  if (lowering->is_large) {
    Instr *branch = begin_if(builder, lowering->is_large);
    build(builder, (Instr){.opcode = OP_FENCE}, NULL, 0);
    end_if(builder, branch, NULL);
  }
  build_return(builder, build_int(builder, TYPE_I32, KILN_OK));
}

static bool has_checks(const Kernel *kernel) {
  FOR_EACH (stage, kernel->stages) {
    Exprs nodes = stage_nodes(stage);
    FOR_EACH (node, nodes)
      if (node->has_checks)
        return true;
  }
  return false;
}

static Instr *build_number(InstrBuilder *builder, Opcode opcode) {
  return build(builder, (Instr){.opcode = opcode, .type = SCALAR(TYPE_I64)}, NULL, 0);
}

// Opens the loop in which a thread block strides over the items, and enters each.
static Instr *begin_items(Lowering *lowering, const Nest *innermost, const Index *count,
                          int thread_blocks) {
  InstrBuilder *builder = &lowering->builder;
  ThreadBlock *thread_block = &lowering->thread_block;
  Instr *in_block = build_int(builder, TYPE_I64, thread_blocks);
  Instr *first = build_binary(builder, PRIM_MUL, build_number(builder, OP_BLOCK), in_block);
  if (thread_blocks > 1)
    first =
        build_binary(builder, PRIM_ADD, first,
                     build_binary(builder, PRIM_SHR, build_number(builder, OP_THREAD),
                                  build_int(builder, TYPE_I64, __builtin_ctz(thread_block->size))));
  const Expr *only_if = lowering->kernel->only_if;
  Instr *end = lower_index(lowering, count);
  if (only_if && only_if->has_loads)
    end = build_select(builder, lower_at_entry(lowering, only_if), end,
                       build_int(builder, TYPE_I64, 0));
  Instr *item = begin_strided_loop(
      builder, first, end,
      build_binary(builder, PRIM_MUL, build_number(builder, OP_BLOCKS), in_block));
  builder->block->lets_out = false; // it seldom runs twice, so nothing is worth moving out of it
  thread_block->thread = build_cast(builder, TYPE_U32, build_number(builder, OP_THREAD));
  lowering->ranges = NULL;
  enter_item(lowering, innermost,
             build_cast(builder, fits_32_bits(count) ? TYPE_U32 : TYPE_U64, item));
  return item;
}

// Adds the warp that feeds a ring, and opens the branch for the other threads.
static Instr *begin_consumers(Lowering *lowering, const Nest *innermost, const Index *count) {
  InstrBuilder *builder = &lowering->builder;
  builder->routine->threads += WARP_THREADS;
  Instr *thread = start_ring(lowering);
  Instr *size = build_int(builder, TYPE_I64, lowering->thread_block.size);
  Instr *branch = begin_if(builder, build_binary(builder, PRIM_EQ, thread, size));
  Instr *item = begin_items(lowering, innermost, count, 1);
  produce_item(lowering);
  end_loop(builder, item);
  end_if(builder, branch, NULL);
  return begin_if(builder, build_binary(builder, PRIM_LT, thread, size));
}

// A thread block that is larger than a warp is a block. Returns the number of blocks for all the
// items.
static const Index *lower_for_gpu(Lowering *lowering, const Nest *innermost, const Index *count) {
  InstrBuilder *builder = &lowering->builder;
  ThreadBlock *thread_block = &lowering->thread_block;
  thread_block->size = nest_thread_block(lowering->kernel->root);
  builder->routine->threads = thread_block->size > WARP_THREADS ? thread_block->size : USUAL_BLOCK;
  int thread_blocks = builder->routine->threads / thread_block->size;
  Instr *success = build_int(builder, TYPE_I32, KILN_OK);
  thread_block->status = has_checks(lowering->kernel) ? build_variable(builder, success) : NULL;
  thread_block->ring = find_ring(lowering->kernel, innermost, builder->routine->target);
  Instr *consumers = thread_block->ring ? begin_consumers(lowering, innermost, count) : NULL;
  Instr *item = begin_items(lowering, innermost, count, thread_blocks);
  lower_body(lowering, innermost);
  end_loop(builder, item);
  if (consumers)
    end_if(builder, consumers, NULL);
  build_return(builder, thread_block->status
                            ? build_read(builder, thread_block->status, SCALAR(TYPE_I32))
                            : success);
  builder->routine->shared_bytes = thread_block->shared_bytes;
  return index_ceil_div(count, index_constant(lowering->ir, thread_blocks));
}

static const Nest *innermost_parallel(const Kernel *kernel) {
  const Nest *innermost = kernel->root;
  while (nest_parallel_child(innermost))
    innermost = nest_parallel_child(innermost);
  return innermost;
}

const Index *count_kernel_items(const Kernel *kernel) {
  const Index *count = index_constant(kernel->work->ir, 1);
  for (const Nest *loop = nest_parallel_child(kernel->root); loop; loop = nest_parallel_child(loop))
    count = index_times_size(count, count_pieces(loop));
  return count;
}

// Gives the facts to put back.
static const Facts *enter_kernel(Lowering *lowering, const Kernel *kernel) {
  Ir *ir = lowering->ir;
  const Facts *facts = ir->facts;
  ir->facts = facts_assume(facts, kernel->when, true);
  ir->position = kernel->stages.items[0]->position;
  lowering->kernel = kernel;
  lowering->has_checks = !lowering->builder.routine->target->is_gpu && has_checks(kernel);
  lowering->scratch_used = lowering->scratch_size = index_constant(ir, 0);
  FOR_EACH (stage, kernel->stages)
    if (!stage_is_store(stage))
      map_put(&lowering->homes, stage, kernel_home(kernel, stage));
  return facts;
}

static void leave_kernel(const Lowering *lowering, Kernel *kernel, const Facts *facts) {
  lowering->ir->facts = facts;
  kernel->scratch_size = lowering->scratch_size;
  kernel->vector_index_bits = lowering->vector_index_bits;
}

void lower_kernel_inline(Lowering *lowering, Kernel *kernel) {
  InstrBuilder *builder = &lowering->builder;
  const Facts *facts = enter_kernel(lowering, kernel);
  Instr *first = build_int(builder, TYPE_I64, 0);
  Instr *count = lower_index(lowering, count_kernel_items(kernel));
  Instr *loop = instr_is(count, 1) ? NULL : begin_loop(builder, first, count);
  lowering->storage = (Map){.arena = lowering->ir->arena}; // a swap may have moved a buffer
  enter_item(lowering, innermost_parallel(kernel),
             build_cast(builder, TYPE_U64, loop ? loop : first));
  lower_body(lowering, innermost_parallel(kernel));
  if (loop)
    end_loop(builder, loop);
  lowering->ranges = NULL;
  leave_kernel(lowering, kernel, facts);
}

Task lower_kernel(Kernel *kernel, const char *name, const Target *target) {
  Ir *ir = kernel->work->ir;
  ir->position = kernel->stages.items[0]->position;
  Lowering lowering = lowering_create(ir, name, target, SCALAR(TYPE_I32));
  lowering.stages = kernel->stages;
  const Facts *facts = enter_kernel(&lowering, kernel);
  const Index *count = count_kernel_items(kernel);
  if (target->is_gpu)
    count = lower_for_gpu(&lowering, innermost_parallel(kernel), count);
  else
    lower_for_cpu(&lowering, innermost_parallel(kernel));
  leave_kernel(&lowering, kernel, facts);
  return (Task){lowering.builder.routine, count, lowering.scratch_size,
                .captured = lowering.captured.items};
}
