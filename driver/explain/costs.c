// Each load and operation counts once for each point of the axes that it depends on.
#include "driver/explain/costs.h"

#include "ir/matrix_units.h"
#include "ir/tensor/conditions.h"

typedef struct CountedAccess {
  Tensor *buffer;
  const Index *points;
  bool is_indirect;
} CountedAccess;

typedef LIST(CountedAccess) CountedAccesses;

typedef struct Counter {
  Ir *ir;
  Map lengths; // by axis, the symbols of those that vary
  Map seen;
  const Stage *stage;
  CountedAccesses reads, writes;
  const Index *operations;
} Counter;

// All the chunks of a split axis together. One has the length `min(length, whole - done)`.
static const Index *length_before_split(const Var *axis, const Var *chunk) {
  const Index *extent = axis_extent(axis);
  const Atom *least = index_as_atom(extent);
  if (!least || least->kind != ATOM_MIN)
    return index_mul(index_substitute(extent, chunk, chunk->begin), axis_extent(chunk));
  return index_substitute(index_uses(least->left, chunk) ? least->left : least->right, chunk,
                          chunk->begin);
}

static const Index *length_of(Counter *counter, const Var *axis) {
  Axes outer = axis->begin->axes;
  if (outer.count == 1 && !axes_contain(stage_domain(counter->stage), outer.items[0]))
    return length_before_split(axis, outer.items[0]);
  const Index *extent = axis_extent(axis);
  if (!extent->axes.count && !extent->has_values)
    return extent;
  if (!map_get(&counter->lengths, axis)) {
    const char *name = arena_format(counter->ir->arena, "mean_length_%s", axis->name);
    map_put(&counter->lengths, axis,
            symbol_create(counter->ir, name, (Interval){0, MAX_DIMENSION})->index);
  }
  return map_get(&counter->lengths, axis);
}

// The axis that numbers the blocks, if this one runs over a block of a `compute_at`; or NULL.
static const Var *block_number(const Var *axis) {
  const Var *number = axis->begin->axes.count == 1 ? axis->begin->axes.items[0] : NULL;
  const Index *step = number ? index_stride(axis->begin, number) : NULL;
  return step && step->range.low > 1 && index_uses(axis_extent(axis), number) &&
                 prove_at_most(NULL, axis_extent(axis), step)
             ? number
             : NULL;
}

// Of the stage's axes that are among `used`, or that the range of one of those depends on.
static const Index *count_points(Counter *counter, Axes used) {
  const Index *points = index_constant(counter->ir, 1);
  Axes domain = stage_domain(counter->stage);
  Axes counted = {0};
  FOR_EACH_REVERSED (axis, domain) {
    if (!axes_contain(used, axis) || axes_contain(counted, axis))
      continue;
    const Var *number = block_number(axis);
    points = index_times_size(points, number ? length_before_split(axis, number)
                                             : length_of(counter, axis));
    counted = axes_joined(counted, axes_of(number));
    used = axes_union(counter->ir->arena, used,
                      axes_union(counter->ir->arena, axis->begin->axes, axis->end->axes));
  }
  return points;
}

static int count_node(const Expr *node) {
  if (node->kind != EXPR_PRIM || !(node->has_loads || node->has_state) || node->prim == PRIM_CAST ||
      !prim_info(node->prim)->cost)
    return 0;
  const MatrixUnit *unit = matrix_unit_of_dot(node->prim, node->type);
  return unit ? 2 * unit->k : node->prim == PRIM_FMA ? 2 : 1;
}

// Leaves out addresses, the guards of loads, and branches that are rarely taken.
static void count_operations(Counter *counter, const Expr *node) {
  if (node->kind != EXPR_PRIM || !map_add(&counter->seen, node))
    return;
  bool is_rare = node->prim == PRIM_SELECT && expr_is_prim(node->operands[0], PRIM_RARELY);
  for (int i = 0; i < node->count; i++)
    if (!is_rare || i != 1)
      count_operations(counter, node->operands[i]);
  if (is_rare || !count_node(node))
    return;
  const Index *points =
      count_points(counter, node->has_state ? stage_domain(counter->stage) : node->axes);
  counter->operations = index_add(counter->operations, index_times(points, count_node(node)));
}

static void count_stage(Counter *counter, const Stage *stage) {
  Arena *arena = counter->ir->arena;
  counter->stage = stage;
  counter->seen = (Map){.arena = arena};
  for (int i = 0; i < stage->field_count; i++)
    count_operations(counter, stage->fields[i].value);
  CountedAccess store = {stage->fields[0].tensor, count_points(counter, stage_domain(stage)),
                         false};
  if (stage_is_store(stage)) {
    store.is_indirect = stage->subscripts[0]->has_values;
    PUSH(arena, counter->writes, store);
  }
  Exprs nodes = stage_nodes(stage);
  FOR_EACH (node, nodes)
    if (node->kind == EXPR_LOAD && !tensor_is_local(node->tensor))
      PUSH(arena, counter->reads,
           (CountedAccess){node->tensor, count_points(counter, node->axes),
                           node->indices[0]->has_values});
    else if (node->kind == EXPR_STATE && stage_is_store(stage))
      PUSH(arena, counter->reads, store);
}

// The whole buffer, unless every access is indirect or all together are proved to be fewer.
static const Index *elements_touched(const Tensor *buffer, CountedAccesses accesses) {
  const Index *points = index_constant(buffer->ir, 0);
  bool all_indirect = true;
  FOR_EACH (access, accesses)
    if (access.buffer == buffer) {
      points = index_add(points, access.points);
      all_indirect &= access.is_indirect;
    }
  const Index *size = tensor_size(buffer);
  return all_indirect || prove_at_most(NULL, points, size) ? index_min(points, size) : size;
}

static Traffic traffic_of(Ir *ir, CountedAccesses accesses) {
  Traffic traffic = {.bytes = index_constant(ir, 0)};
  Map seen = {.arena = ir->arena};
  FOR_EACH (access, accesses) {
    if (!map_add(&seen, access.buffer))
      continue;
    PUSH(ir->arena, traffic.buffers, access.buffer);
    traffic.bytes = index_add(traffic.bytes, index_times(elements_touched(access.buffer, accesses),
                                                         type_bytes(access.buffer->type)));
  }
  return traffic;
}

Costs kernel_costs(const Kernel *kernel) {
  Ir *ir = kernel->work->ir;
  Counter counter = {ir, .lengths = {.arena = ir->arena}, .operations = index_constant(ir, 0)};
  FOR_EACH (stage, kernel->stages)
    if (nest_find(kernel->root, stage)->access != ACCESS_PREFETCH)
      count_stage(&counter, stage);
  return (Costs){traffic_of(ir, counter.reads), traffic_of(ir, counter.writes), counter.operations};
}

const Index *tensor_bytes(const Tensor *tensor) {
  return index_times(tensor_size(tensor), type_bytes(tensor->type));
}
