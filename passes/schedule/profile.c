// Sums over the nodes of stages.
#include "passes/schedule/profile.h"

#include "passes/estimate.h"

Ir *stages_context(Stages stages) {
  return stage_context(stages.items[0]);
}

Stages stages_of(Stage *stage) {
  Stages stages = {0};
  PUSH(stage_context(stage)->arena, stages, stage);
  return stages;
}

Stages stages_joined(Stages first, Stages second) {
  first.capacity = 0; // the list may be shared, so a push must copy it
  FOR_EACH (stage, second)
    PUSH(stages_context(second)->arena, first, stage);
  return first;
}

Accesses accesses_of(Stages stages) {
  Arena *arena = stages_context(stages)->arena;
  Accesses accesses = {0};
  FOR_EACH (stage, stages) {
    Exprs nodes = stage_nodes(stage);
    FOR_EACH (node, nodes)
      if (node->kind == EXPR_LOAD && !tensor_is_local(node->tensor))
        PUSH(arena, accesses,
             (Access){node->tensor, node->indices[0], false, load_guard(node) != NULL});
    if (stage_is_store(stage))
      PUSH(arena, accesses, (Access){stage->fields[0].tensor, stage->subscripts[0], true, false});
  }
  return accesses;
}

bool has_seams(Accesses accesses) {
  FOR_EACH (access, accesses)
    if (access.is_guarded)
      return true;
  return false;
}

bool is_contiguous(const Index *offset, const Var *axis) {
  const Index *stride = index_stride(offset, axis);
  return stride && index_is(stride, 1);
}

bool is_plain_load(const Expr *part) {
  return part->kind == EXPR_LOAD && !load_guard(part) && !part->indices[0]->has_values;
}

int body_cost(Stages stages) {
  int cost = accesses_of(stages).count;
  FOR_EACH (stage, stages)
    cost += estimate_cost(stage_nodes(stage)) -
            (stage->fields[0].merge ? estimate_cost(expr_nodes(stage->fields[0].merge)) : 0);
  return cost;
}

// Integers that only count or address do not narrow the vectors of the data.
int count_lanes(Stages stages, const Target *target) {
  int widest = 1;
  FOR_EACH (stage, stages) {
    Exprs nodes = stage_nodes(stage);
    FOR_EACH (node, nodes) {
      bool is_data =
          node->kind == EXPR_LOAD ? type_is_float(node->type) : node == stage->fields[0].value;
      int bytes = is_data || type_bytes(node->type) < 4 ? type_bytes(node->type) : 4;
      if ((node->axes.count || is_data) && bytes > widest && (node->has_loads || is_data))
        widest = bytes;
    }
  }
  int lanes = target->vector_bytes / widest;
  return lanes > 32 ? 32 : lanes;
}

// A chunk has its length as one side of a minimum.
enum { RAGGED_GUESS = 32 };

static const Index *fixed_extent(const Var *axis) {
  const Index *extent = axis_extent(axis);
  const Atom *least = index_as_atom(extent);
  if (least && least->kind == ATOM_MIN && !index_is_fixed(extent))
    extent = index_is_fixed(least->left) ? least->left : least->right;
  if (!index_is_fixed(extent) && extent->range.high <= RAGGED_GUESS)
    return longest_extent(axis);
  return index_is_fixed(extent) ? extent : NULL;
}

const Index *count_points(Ir *ir, Axes axes) {
  enum { LARGEST_GUESS = 1 << 20 };
  const Index *points = index_constant(ir, 1);
  int64_t guess = 1;
  FOR_EACH (axis, axes)
    if (fixed_extent(axis))
      points = index_times_size(points, fixed_extent(axis));
    else if (guess < LARGEST_GUESS)
      guess *= RAGGED_GUESS;
  return index_times(points, guess);
}

const Index *estimate_work(Stages stages, int lanes) {
  Ir *ir = stages_context(stages);
  const Index *operations = index_constant(ir, 0);
  FOR_EACH (stage, stages) {
    int cost = body_cost(stages_of(stage)) + 2 * accesses_of(stages_of(stage)).count;
    Axes domain = stage_domain(stage);
    Axes own = domain;
    FOR_EACH (axis, own)
      domain = axes_joined(domain, axes_without(axes_of(chunk_of(axis)), domain));
    operations = index_add(operations, index_times(count_points(ir, domain), cost));
  }
  return index_div(operations, index_constant(ir, INT64_C(2) * lanes));
}

// NULL if the data decides.
static const Index *one_step_back(const Index *subscript, const Var *axis) {
  const Index *stride = index_stride(subscript, axis);
  if (stride)
    return index_sub(subscript, stride);
  return subscript->has_values ? NULL
                               : index_substitute(subscript, axis, index_plus(axis->index, -1));
}

bool next_point_loads_it(const Expr *load, Exprs nodes, const Var *axis) {
  const Index *before[MAX_RANK] = {0};
  FOR_EACH (other, nodes) {
    bool is_same = other != load && other->kind == EXPR_LOAD && other->tensor == load->tensor &&
                   other->axes.count == load->axes.count;
    for (int i = 0; is_same && i < load->index_count; i++) {
      before[i] = before[i] ? before[i] : one_step_back(load->indices[i], axis);
      is_same = other->indices[i] == before[i];
    }
    if (is_same)
      return true;
  }
  return false;
}

int count_repeats(const Index *offset, const Var *axis, int most) {
  Ir *ir = offset->ir;
  for (int repeats = 1; repeats <= most && !offset->has_values; repeats *= 2) {
    const Var *element = axis_create("element", index_constant(ir, MAX_DIMENSION / most));
    const Var *repeat = axis_create("repeat", index_constant(ir, repeats));
    const Index *split = index_substitute(
        offset, axis, index_add(index_times(element->index, repeats), repeat->index));
    if ((repeats == 1 || !index_uses(split, repeat)) && is_contiguous(split, element))
      return repeats;
  }
  return 0;
}
