// The rules that make a loop tree compute its stages, which the lowering takes on trust.
#include "ir/tensor/verify.h"
#include "ir/schedule/thread_blocks.h"
#include "ir/tensor/conditions.h"

// A loop may get a copy of its body for each piece, and for each of three sizes of piece.
enum { MAX_COPIES = 64, MAX_COPIES_IN_ALL = 1 << 16, LONGEST_CHUNK = 1 << 16 };

typedef struct ScheduleVerifier {
  const Function *function;
  const Target *target;
  const Kernel *kernel;
  int number;
  Map computed;
  Position position;
} ScheduleVerifier;

static bool expect(const ScheduleVerifier *verifier, bool holds, const char *what) {
  if (!holds)
    report(verifier->function->ir->diagnostics, SEVERITY_ERROR, verifier->position,
           "invalid schedule in kernel %d of '%s': %s", verifier->number, verifier->function->op,
           what);
  return holds;
}

// The innermost loop over `axis` that is `nest` or around it.
static const Nest *loop_over(const Nest *nest, const Var *axis) {
  while (nest && nest->axis != axis)
    nest = nest->parent;
  return nest;
}

static void verify_range(const ScheduleVerifier *verifier, const Nest *loop, const Index *bound) {
  FOR_EACH (axis, bound->axes) {
    const Nest *outer = loop_over(loop->parent, axis);
    expect(verifier, outer && index_is(outer->step, 1),
           "a range depends on an axis that is not yet a point");
  }
}

static void verify_loop(const ScheduleVerifier *verifier, const Nest *loop) {
  const Nest *outer = nest_outer_loop(loop);
  const Nest *parent = loop->parent;
  int64_t width = 0;
  int64_t step = 0;
  verify_range(verifier, loop, loop->axis->begin);
  verify_range(verifier, loop, loop->axis->end);
  expect(verifier,
         !loop->step->axes.count && !loop->step->has_values &&
             prove_nonnegative(NULL, index_plus(loop->step, -1)),
         "a step is not a positive size");
  expect(verifier, loop->body.count, "a loop is empty");
  expect(verifier, parent->role != ROLE_LANES, "a loop is inside lanes");
  if (loop->role == ROLE_PARALLEL)
    expect(verifier,
           !outer && parent->body.count == 1 && (!parent->axis || parent->role == ROLE_PARALLEL) &&
               !axis_extent(loop->axis)->axes.count && !loop->axis->begin->axes.count,
           "a parallel loop is not at the top");
  if ((loop->role == ROLE_UNROLLED && !loop->count) || loop->role == ROLE_LANES)
    expect(verifier,
           outer && outer->role != ROLE_PARALLEL && index_as_constant(outer->step, &width) &&
               index_as_constant(loop->step, &step) && step > 0 && width % step == 0 &&
               width / step <= MAX_COPIES,
           "lanes or an unrolled loop need a loop around them over the same axis, whose step is "
           "a small multiple of theirs");
  if (loop->role == ROLE_UNROLLED && !loop->count)
    expect(verifier, !outer || outer->role == ROLE_SERIAL, "an axis is unrolled twice");
  if (loop->role == ROLE_LANES)
    expect(
        verifier, step > 1 && width <= MAX_COPIES && (width & (width - 1)) == 0,
        "lanes need a step above 1, and the step of the loop around them must be a power of two");
}

static int64_t count_copies(const Compute *leaf) {
  int64_t copies = 1;
  for (const Nest *loop = leaf->parent; loop->axis && copies <= MAX_COPIES_IN_ALL;
       loop = loop->parent) {
    int64_t width = 1;
    int64_t step = 1;
    if (loop->role != ROLE_UNROLLED && loop->role != ROLE_LANES)
      continue;
    if (loop->count) {
      copies *= 1 + loop->count;
      continue;
    }
    index_as_constant(nest_outer_loop(loop)->step, &width);
    index_as_constant(loop->step, &step);
    copies *= 2 + (loop->role == ROLE_UNROLLED ? width / step : 1);
  }
  return copies;
}

// The runtime takes one whole row of keys, which must lie side by side.
static void verify_sort(const ScheduleVerifier *verifier, const Compute *leaf) {
  const Stage *sort = leaf->stage;
  const Expr *key = sort->fields[0].value;
  const Stage *keys = load_producer(key, STAGE_MAP);
  const Var *along = sort->reduced.items[0];
  expect(verifier,
         keys && key == tensor_at(key->tensor, keys->axes) && axes_contain(keys->axes, along) &&
             kernel_home(verifier->kernel, keys) == leaf->parent &&
             kernel_home(verifier->kernel, sort) == leaf->parent &&
             !loop_over(leaf->parent, along) && !loop_over(leaf->parent, LAST(sort->axes)) &&
             !nest_around(leaf->parent, ROLE_LANES) && !verifier->target->is_gpu,
         "a sort stands on a CPU, beside the map of its keys and its readers, outside lanes and "
         "its own loops");
}

// Where two points of a store may meet, the later one must come later. A GPU's may be atomic.
static void verify_order(const ScheduleVerifier *verifier, const Compute *leaf) {
  Axes ordered = leaf->stage->reduced;
  for (int i = 1; i < ordered.count; i++) {
    const Nest *first = loop_over(leaf->parent, ordered.items[i - 1]);
    expect(verifier, !first || !loop_over(first, ordered.items[i]),
           "the loops over a store's ordered axes are in another order than those axes");
  }
}

static void verify_leaf(ScheduleVerifier *verifier, const Compute *leaf) {
  const Stage *stage = leaf->stage;
  Axes domain = stage_domain(stage);
  if (stage->kind == STAGE_SORT)
    domain = axes_without(sort_key_axes(stage), stage->reduced);
  FOR_EACH (axis, domain) {
    const Nest *loop = loop_over(leaf->parent, axis);
    expect(verifier,
           loop &&
               (index_is(loop->step, 1) || loop->role == ROLE_LANES || loop->role == ROLE_MATRIX),
           "a stage stands where an axis of it is still a range");
  }
  for (const Nest *loop = leaf->parent; loop->axis; loop = loop->parent) {
    bool reduced = axes_contain(stage->reduced, loop->axis);
    expect(verifier, !reduced || loop->role != ROLE_PARALLEL, "a reduced axis is parallel");
    expect(verifier, !reduced || stage->kind == STAGE_REDUCE || loop->role != ROLE_LANES,
           "an ordered axis is in lanes");
    expect(verifier,
           !reduced || stage->kind != STAGE_REDUCE || stage->fields[0].merge ||
               (loop->role == ROLE_SERIAL && loop->accumulator != ACCUMULATOR_PARTIAL),
           "a reduction without a merge has several states");
    expect(verifier, loop->role != ROLE_LANES || axes_contain(domain, loop->axis),
           "a stage lacks its lanes' axis");
  }
  if (stage_is_store(stage) && !verifier->target->is_gpu)
    verify_order(verifier, leaf);
  const Expr *value = stage->fields[0].value;
  expect(verifier,
         leaf->access != ACCESS_PREFETCH ||
             (stage->kind == STAGE_MAP && value->kind == EXPR_LOAD &&
              !tensor_is_local(value->tensor) && leaf->parent->role == ROLE_LANES &&
              index_stride(value->indices[0], leaf->parent->axis) && !verifier->target->is_gpu),
         "only a CPU's load from a buffer, in lanes that are evenly spaced, can be a prefetch");
  expect(verifier,
         !local_has_panels(leaf->local) ||
             (stage->kind == STAGE_MAP && leaf->parent->role == ROLE_LANES),
         "only a map in lanes can lie in panels");
  expect(verifier,
         leaf->access != ACCESS_NON_TEMPORAL ||
             (stage_is_store(stage) && verifier->kernel->is_large && !verifier->target->is_gpu),
         "only a CPU's store, in a kernel that may be large, can be non-temporal");
  expect(verifier, count_copies(leaf) <= MAX_COPIES_IN_ALL, "a stage is unrolled too often");
  Tensors inputs = stage_inputs(stage);
  FOR_EACH (input, inputs)
    expect(verifier, !tensor_is_local(input) || map_get(&verifier->computed, input->stage),
           "a local is read before it is computed");
  expect(verifier, map_add(&verifier->computed, stage), "a stage is computed twice");
}

// What is inside a broken loop, or after it, is not looked at.
static void verify_body(ScheduleVerifier *verifier, const Nest *nest) {
  const Diagnostics *diagnostics = verifier->function->ir->diagnostics;
  int errors_before = diagnostics->error_count;
  FOR_EACH (child, nest->body) {
    Position position = child.loop ? child.loop->position : child.compute->position;
    verifier->position = position.source ? position : verifier->position;
    if (child.loop)
      verify_loop(verifier, child.loop);
    else
      verify_leaf(verifier, child.compute);
    const char *problem = diagnostics->error_count == errors_before
                              ? thread_block_problem(verifier->target, verifier->kernel, child)
                              : NULL;
    expect(verifier, !problem, problem);
    if (child.loop && diagnostics->error_count == errors_before)
      verify_body(verifier, child.loop);
    if (diagnostics->error_count != errors_before)
      return;
  }
}

// Where a loop has narrowed a local's axis, only the current point of it exists.
static void verify_reads(const ScheduleVerifier *verifier, const Stage *reader) {
  Exprs nodes = stage_nodes(reader);
  FOR_EACH (node, nodes) {
    if (node->kind != EXPR_LOAD || !tensor_is_local(node->tensor))
      continue;
    const Stage *producer = node->tensor->stage;
    const Nest *home = kernel_home(verifier->kernel, producer);
    FOR_EACH (axis, producer->axes)
      expect(verifier,
             node->indices[axis_at] == axis->index || !loop_over(home, axis) ||
                 (index_is(axis->begin, 0) && index_is(axis->end, 1) &&
                  index_is(node->indices[axis_at], 0)),
             "a local is read outside the range that is kept");
    expect(verifier, producer->kind != STAGE_REDUCE || nest_find(home, reader),
           "a reduction is read too early");
  }
}

static bool is_short_chunk(const Nest *home, const Var *axis) {
  FOR_EACH (chunk, axis->begin->axes)
    if (!loop_over(home, chunk))
      return false;
  return !axis_is_from_data(axis) && longest_extent(axis)->range.high <= LONGEST_CHUNK;
}

// A local's size must be known outside the loops.
static void verify_home(const ScheduleVerifier *verifier, const Stage *stage) {
  const Nest *home = kernel_home(verifier->kernel, stage);
  FOR_EACH (axis, stage->axes)
    expect(verifier, loop_over(home, axis) || !axis_is_ragged(axis) || is_short_chunk(home, axis),
           "a local is kept outside the loops over a range that varies");
}

static bool has_every_row(const Kernel *kernel, const Stage *stage) {
  Axes domain = stage_domain(stage);
  FOR_EACH (row, kernel->rows)
    if (!axes_contain(domain, row))
      return false;
  return true;
}

static bool is_pack(const Kernel *kernel, const Stage *stage) {
  for (int i = count_packs(kernel) - 1; i >= 0; i--)
    if (kernel->stages.items[i] == stage)
      return true;
  return false;
}

// What the planners take for granted. A stage without some row comes after a reduction across it.
static void verify_rows(ScheduleVerifier *verifier) {
  const Kernel *kernel = verifier->kernel;
  FOR_EACH (row, kernel->rows)
    expect(verifier,
           axes_find(kernel->rows, row) == row_at && !row->begin->has_values &&
               !row->end->has_values,
           "a row is listed twice, or its range depends on data");
  expect(verifier, has_every_row(kernel, kernel->stages.items[count_packs(kernel)]),
         "the first stage lacks a row");
  expect(verifier, stage_is_store(LAST(kernel->stages)), "the last stage stores nothing");
  FOR_EACH (stage, kernel->stages) {
    verifier->position = stage->position;
    expect(verifier, stage->kind == STAGE_REDUCE || !axes_meet(stage->reduced, kernel->rows),
           "an ordered axis is a row");
    expect(verifier,
           stage_at != count_packs(kernel) || stage->kind != STAGE_REDUCE || stage->fields[0].merge,
           "a reduction that is yet to be planned lacks its merge");
    Axes domain = stage_domain(stage);
    Tensors inputs = stage_inputs(stage);
    FOR_EACH (input, inputs)
      FOR_EACH (row, kernel->rows)
        expect(verifier,
               !input->stage || (is_pack(kernel, input->stage) && stage->kind == STAGE_REDUCE) ||
                   axes_contain(input->stage->axes, row) == axes_contain(domain, row),
               "a local and its reader do not have the same rows");
  }
}

static void verify_kernel(ScheduleVerifier *verifier) {
  const Kernel *kernel = verifier->kernel;
  const Diagnostics *diagnostics = verifier->function->ir->diagnostics;
  int errors_before = diagnostics->error_count;
  verifier->position = kernel->stages.items[0]->position;
  bool is_cut = kernel->root || count_packs(kernel);
  FOR_EACH (row, kernel->rows)
    is_cut |= chunk_of(row) && !axes_contain(kernel->rows, chunk_of(row));
  if (!kernel_stages_verify(kernel->stages, verifier->function, is_cut))
    return;
  if (!kernel->root) {
    verify_rows(verifier);
    return;
  }
  verify_body(verifier, kernel->root);
  FOR_EACH (stage, kernel->stages) {
    verifier->position = stage->position;
    if (diagnostics->error_count == errors_before)
      expect(verifier, map_get(&verifier->computed, stage), "a stage is never computed");
  }
  FOR_EACH (stage, kernel->stages) {
    verifier->position = stage->position;
    if (diagnostics->error_count == errors_before)
      verify_reads(verifier, stage);
    if (diagnostics->error_count == errors_before && stage->kind == STAGE_SORT)
      verify_sort(verifier, nest_find(kernel->root, stage));
    if (diagnostics->error_count == errors_before && !stage_is_store(stage))
      verify_home(verifier, stage);
    const char *problem = diagnostics->error_count == errors_before && verifier->target->is_gpu
                              ? sharing_problem(kernel, stage)
                              : NULL;
    expect(verifier, !problem, problem);
  }
}

static bool is_number_buffer(const Tensor *buffer, DType type) {
  return !buffer || (!tensor_is_local(buffer) && buffer->type == type && buffer->rank == 1 &&
                     index_is(buffer->shape[0], 1));
}

static bool host_can_test(const Expr *condition) {
  if (!condition || !condition->has_loads)
    return !condition || is_known_on_entry(condition);
  if (condition->kind == EXPR_LOAD)
    return is_number_buffer(condition->tensor, TYPE_BOOL) && !load_guard(condition);
  return (condition->prim == PRIM_AND || condition->prim == PRIM_NOT) &&
         host_can_test(condition->operands[0]) && host_can_test(condition->operands[1]);
}

static bool is_bound(const Var *counter, const Rounds *rounds) {
  for (; rounds; rounds = rounds->outer)
    if (rounds->counter == counter)
      return true;
  return !counter;
}

static bool uses_bound_counters(Exprs nodes, const Rounds *rounds) {
  FOR_EACH (node, nodes)
    for (int i = 0; i < node->index_count; i++)
      if (!is_bound(index_innermost_counter(node->indices[i]), rounds))
        return false;
  return true;
}

static void verify_control(ScheduleVerifier *verifier, const Rounds *earlier) {
  const Kernel *kernel = verifier->kernel;
  verifier->position = kernel->stages.items[0]->position;
  expect(verifier, host_can_test(kernel->only_if), "its condition reads more than bool buffers");
  FOR_EACH (stage, kernel->stages)
    expect(verifier, uses_bound_counters(stage_nodes(stage), kernel->rounds),
           "it uses the counter of a loop that it is not in");
  for (const Rounds *rounds = kernel->rounds; !rounds_contain(rounds, earlier);
       rounds = rounds->outer) {
    verifier->position = rounds->position;
    expect(verifier,
           rounds->count->type == TYPE_I64 && is_known_on_entry(rounds->count) &&
               uses_bound_counters(expr_nodes(rounds->count), rounds->outer) &&
               host_can_test(rounds->only_if) && is_number_buffer(rounds->limit, TYPE_I64) &&
               is_number_buffer(rounds->stop, TYPE_BOOL),
           "the host cannot tell how often its loop runs");
    FOR_EACH (swap, rounds->swaps)
      expect(verifier, rounds->is_odd && !swap.buffer->param && !swap.spare->param,
             "only temporaries can be swapped, in a loop that says whether it was odd");
  }
}

bool schedule_verify(const Variant *variant) {
  Ir *ir = variant->body->ir;
  const Facts *facts = ir->facts;
  int errors_before = ir->diagnostics->error_count;
  FOR_EACH (kernel, variant->schedule->kernels) {
    ir->facts = facts_assume(rounds_facts(kernel->rounds, facts), kernel->when, true);
    ScheduleVerifier verifier = {variant->body, &variant->target, kernel, kernel_at,
                                 .computed = {.arena = ir->arena}};
    verify_kernel(&verifier);
    verify_control(&verifier,
                   kernel_at ? variant->schedule->kernels.items[kernel_at - 1]->rounds : NULL);
  }
  ir->facts = facts;
  return ir->diagnostics->error_count == errors_before;
}
