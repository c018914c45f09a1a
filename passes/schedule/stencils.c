// Chooses `compute_at` unasked. A map that only stencils read would be written out and read back.
// If it is known to outgrow the caches, that costs more than to compute its halos twice. This pass
// only adds the directives, as a user would have.
#include "ir/remarks.h"
#include "passes/estimate.h"
#include "passes/schedule/footprints.h"
#include "passes/schedule/windows.h"

enum {
  LARGE_BYTES = 16 << 20,
  WIDEST_HALO = 6,
  COST_OF_MEMORY = 14, // of the arithmetic that takes as long as an element's way there and back
};

// What the stages that come later make of one.
typedef struct Demand {
  Stage *consumer; // in whose blocks all that read it are computed
  bool is_refused;
  Subscripts subscripts[MAX_RANK]; // over the consumer's axes
} Demand;

// The points beyond its own that a point of the consumer reads along an axis, or -1 if those are
// not just its neighbours. The ends of that window go to `ends`.
static int64_t halo_along(const Demand *demand, const Tensor *tensor, int dimension,
                          Subscripts *ends) {
  Frame frame = {demand->consumer->axes, {.arena = tensor->ir->arena}};
  Footprint reach = find_footprint(&frame, demand->subscripts[dimension], tensor->shape[dimension]);
  int64_t halo = 0;
  if (!reach.low || !index_as_constant(reach.spread, &halo) || halo > WIDEST_HALO ||
      !index_is_fixed(index_sub(reach.low, frame.rows.items[dimension]->index)))
    return -1;
  PUSH(tensor->ir->arena, *ends, reach.low);
  PUSH(tensor->ir->arena, *ends, index_plus(reach.low, halo));
  return halo;
}

// It would share the kernel of a reduction that it finishes, and cost no memory of its own.
static bool follows_reduction(const Stage *stage) {
  Tensors inputs = stage_inputs(stage);
  FOR_EACH (input, inputs)
    if (input->stage && input->stage->kind != STAGE_MAP && input->rank >= stage->axes.count - 1)
      return true;
  return false;
}

// Blocks add two axes.
static bool is_large_map(const Stage *stage) {
  const Tensor *tensor = stage->fields[0].tensor;
  return stage->kind == STAGE_MAP && tensor->rank >= 2 && tensor->rank + 2 <= MAX_RANK &&
         !stage->directives.count && !stage->fused &&
         tensor_size(tensor)->range.low >= LARGE_BYTES / type_bytes(tensor->type);
}

static bool is_worth_windows(const Stage *stage, const Demand *demand, Subscripts *ends) {
  const Tensor *tensor = stage->fields[0].tensor;
  if (!demand->consumer || demand->is_refused || !is_large_map(stage) || tensor->param ||
      stage->only_if != demand->consumer->only_if || follows_reduction(stage))
    return false;
  int64_t halos[MAX_RANK] = {0};
  for (int i = 0; i < tensor->rank; i++)
    if ((halos[i] = halo_along(demand, tensor, i, &ends[i])) < 0 ||
        (halos[i] && i < tensor->rank - 2))
      return false;
  int64_t rows = halos[tensor->rank - 2];
  return rows && rows * estimate_cost(stage_nodes(stage)) < (int64_t)COST_OF_MEMORY * BLOCK_ROWS;
}

// `ends` has the first and the last point of the reader that one point of the consumer needs.
static void add_demands(Map *demands, const Stage *reader, Stage *consumer,
                        const Subscripts *ends) {
  Tensors operands = stage_operands(reader);
  FOR_EACH (operand, operands)
    MAP_RECORD(demands, operand, Demand)->is_refused = true;
  Exprs nodes = stage_nodes(reader);
  FOR_EACH (node, nodes) {
    if (node->kind != EXPR_LOAD)
      continue;
    Demand *demand = MAP_RECORD(demands, node->tensor, Demand);
    demand->is_refused |= !consumer || (demand->consumer && demand->consumer != consumer) ||
                          node->index_count != reader->axes.count;
    demand->consumer = consumer;
    for (int i = 0; !demand->is_refused && i < node->index_count; i++) {
      const Var *axis = reader->axes.items[i];
      const Index *subscript = unclamped(node->indices[i], node->tensor->shape[i]);
      const Index *offset = index_sub(subscript, axis->index);
      demand->is_refused |= !index_is_fixed(offset);
      FOR_EACH (end, ends[i])
        PUSH(demands->arena, demand->subscripts[i], index_add(end, offset));
    }
  }
}

static void compute_in_blocks(Stage *stage, Stage *consumer) {
  Directive directive = {DIRECTIVE_COMPUTE_AT, .consumer = stage_name(consumer),
                         .position = stage->position};
  REMARK_ON_STAGE(stage, REMARK_LAYOUT,
                  "is computed a few rows at a time for %s, as it would outgrow the caches",
                  stage_reference(consumer));
  stage_add_directive(stage, directive);
  directive.kind = DIRECTIVE_BLOCK;
  if (!stage_directive(consumer, DIRECTIVE_BLOCK))
    stage_add_directive(consumer, directive);
}

bool chain_stencils(Variant *variant) {
  const Function *function = variant->body;
  bool may_gain = false;
  FOR_EACH (stage, function->stages) {
    if (stage_directive(stage, DIRECTIVE_COMPUTE_AT))
      return false;
    may_gain |= is_large_map(stage) && !variant->target.is_gpu;
  }
  Map demands = {.arena = function->ir->arena};
  bool changed = false;
  for (int at = function->stages.count - 1; may_gain && at >= 0; at--) {
    Stage *stage = function->stages.items[at];
    const Demand *demand = MAP_RECORD(&demands, stage->fields[0].tensor, Demand);
    Subscripts ends[MAX_RANK] = {0};
    if (is_worth_windows(stage, demand, ends)) {
      compute_in_blocks(stage, demand->consumer);
      add_demands(&demands, stage, demand->consumer, ends);
      changed = true;
      continue;
    }
    FOR_EACH (axis, stage->axes)
      if (axis_at < MAX_RANK)
        ends[axis_at] = (Subscripts){(const Index **)&axis->index, 1, 0};
    add_demands(&demands, stage, is_large_map(stage) ? stage : NULL, ends);
  }
  return changed;
}
