// A kernel becomes a routine over a range of items, which number the pieces of its parallel loops.
#include "kiln/runtime.h"
#include "passes/loop/lowering.h"

static const Nest *parallel_child(const Nest *nest) {
  const Nest *child = nest->body.count == 1 ? nest->body.items[0] : NULL;
  return child && child->axis && child->role == ROLE_PARALLEL ? child : NULL;
}

static const Index *count_pieces(const Nest *loop) {
  return index_ceil_div(axis_extent(loop->axis), loop->step);
}

// Narrows the parallel loops from `loop` outwards to the pieces that `item` stands for.
static void enter_item(Lowering *lowering, const Nest *loop, Instr *item) {
  Builder *builder = &lowering->builder;
  if (!loop->axis)
    return;
  const Index *count = count_pieces(loop);
  Instr *number = item;
  if (loop->parent->axis) {
    Instr *divisor = build_cast(builder, TYPE_U64, lower_index(lowering, count));
    number = index_is(count, 1) ? build_int(builder, TYPE_U64, 0)
                                : build_binary(builder, PRIM_MOD, item, divisor);
    enter_item(lowering, loop->parent, build_binary(builder, PRIM_FLOORDIV, item, divisor));
  }
  int64_t most = count->range.high < MAX_DIMENSION ? count->range.high : MAX_DIMENSION;
  const Index *done =
      index_mul(loop->step, bind_index(lowering, loop->axis->name,
                                       build_cast(builder, TYPE_I64, number), (Interval){0, most}));
  const Index *extent = axis_extent(loop->axis);
  Range *range = NEW(lowering->ir->arena, Range);
  *range = (Range){loop->axis, index_add(loop->axis->begin, done),
                   piece_size(lowering, extent, loop->step, done), loop->step,
                   .outer = lowering->ranges};
  lowering->ranges = range;
}

Task lower_kernel(Kernel *kernel, const char *name, const Target *target) {
  Ir *ir = kernel->work->ir;
  ir->position = kernel->stages.items[0]->position;
  Lowering lowering = lowering_create(ir, name, target, SCALAR(TYPE_I32));
  Builder *builder = &lowering.builder;
  lowering.kernel = kernel;
  lowering.scratch_used = lowering.scratch_size = index_constant(ir, 0);
  FOR_EACH (stage, kernel->stages)
    if (!stage_is_store(stage))
      map_put(&lowering.homes, stage, kernel_home(kernel, stage));

  const Index *count = index_constant(ir, 1);
  const Nest *innermost = kernel->root;
  for (; parallel_child(innermost); innermost = parallel_child(innermost))
    count = index_mul(count, count_pieces(parallel_child(innermost)));

  Instr *begin = build_parameter(builder, SCALAR(TYPE_I64));
  Instr *end = build_parameter(builder, SCALAR(TYPE_I64));
  lowering.scratch = build_parameter(builder, POINTER);
  Instr *item = begin_loop(builder, begin, end);
  enter_item(&lowering, innermost, build_cast(builder, TYPE_U64, item));
  lower_body(&lowering, innermost);
  end_loop(builder, item);
  build_return(builder, build_int(builder, TYPE_I32, KILN_OK));
  kernel->scratch_size = lowering.scratch_size;
  kernel->vector_index_bits = lowering.vector_index_bits;
  return (Task){builder->routine, count, lowering.scratch_size, lowering.captured.items};
}
