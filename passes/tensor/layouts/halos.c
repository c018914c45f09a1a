// A pad between two convolutions would copy what the first has just stored. Here the padded tensor
// starts with any values, a few small stores fill its halo, and its interior is an injective
// scatter, which `fuse` puts at the end of the producer's kernel. The parts of a concatenation go
// to their places in the same way.
#include "ir/remarks.h"
#include "ir/tensor/conditions.h"
#include "passes/estimate.h"
#include "passes/schedule/contraction.h"
#include "passes/tensor/layouts/boxes.h"
#include "passes/tensor/layouts/layouts.h"

enum {
  FEWEST_ELEMENTS = 1024, // a smaller copy takes no longer than the calls that fill a halo
  SHORTEST_RUN = 8,       // of a part's elements, in memory
  SHORTEST_ROW = 64,      // between two borders, each of whose elements is a store of its own
};

static bool is_pointwise(const Expr *load) {
  for (int i = 0; i < load->index_count; i++)
    if (!index_as_var(load->indices[i]) && !index_is(load->indices[i], 0))
      return false;
  return true;
}

// The tensors that some reader needs in memory. Any other might have stayed in its readers' kernel.
static Map find_stored(const Function *function) {
  Map stored = {.arena = function->ir->arena};
  FOR_EACH (stage, function->stages) {
    bool is_contraction = find_contraction(stage, &(const Var *){0}, &(const Var *){0});
    Exprs nodes = stage_nodes(stage);
    FOR_EACH (node, nodes)
      if (node->kind == EXPR_LOAD && (is_contraction || !is_pointwise(node)))
        map_add(&stored, node->tensor);
  }
  return stored;
}

static bool has_long_runs(const Stage *store) {
  const Tensor *tensor = store->fields[0].tensor;
  int first = store->axes.count - tensor->rank;
  double run = 1;
  for (int at = tensor->rank - 1; at >= 0; at--) {
    const Var *axis = store->axes.items[first + at];
    if (axis->end != tensor->shape[at] && !store->fields[0].value->has_loads)
      return true;
    run *= estimate_extent(axis);
    if (axis->end != tensor->shape[at])
      break;
  }
  return run >= SHORTEST_RUN;
}

// Whether a box spares a copy, or the tests in a transposition, which would go lane by lane.
static bool gains(const Stage *store) {
  Exprs nodes = stage_nodes(store);
  FOR_EACH (node, nodes)
    if (node->kind == EXPR_LOAD && node->index_count > 1 &&
        2 * estimate_points(node->axes) > estimate_points(store->axes) &&
        (node->tensor->stage ||
         !index_uses(node->indices[node->index_count - 1], LAST(store->axes))))
      return true;
  return false;
}

// Borders along the innermost dimension cut the interior into rows.
static bool has_short_rows(Stages stores) {
  const Tensor *tensor = stores.items[0]->fields[0].tensor;
  const Index *row = tensor->shape[tensor->rank - 1];
  FOR_EACH (store, stores)
    if (!store->fields[0].value->has_loads && LAST(store->axes)->end != row)
      return row->range.low < SHORTEST_ROW;
  return false;
}

static bool is_worth_it(Stages stores) {
  bool any_gains = false;
  FOR_EACH (store, stores) {
    if (!has_long_runs(store))
      return false;
    any_gains |= gains(store);
  }
  return any_gains && !has_short_rows(stores);
}

// A stage that never runs leaves any values. The last store's result is the tensor that is read.
static void add_stores(Function *function, const Stage *map, Stages stores) {
  Ir *ir = function->ir;
  Tensor *whole = map->fields[0].tensor;
  ir->position = map->position;
  Stage *blank = stage_create(ir, STAGE_MAP, map->axes, (Axes){0});
  blank->only_if = expr_bool(ir, false);
  Tensor *base = stage_add_field(blank, whole->name, expr_int(ir, whole->type, 0), NULL, NULL);
  PUSH(ir->arena, function->stages, blank);
  FOR_EACH (store, stores) {
    store->base = base;
    base = store == LAST(stores) ? whole : arena_copy(ir->arena, whole, sizeof *whole);
    base->stage = store;
    store->fields[0].tensor = base;
    PUSH(ir->arena, function->stages, store);
  }
}

bool store_into_halos(Variant *variant) {
  Function *function = variant->body;
  if (variant->target.is_gpu)
    return false;
  Stages all = function->stages;
  Map stored = find_stored(function);
  function->stages = (Stages){0};
  FOR_EACH (stage, all) {
    const Tensor *tensor = stage->fields[0].tensor;
    bool may_gain = map_get(&stored, tensor) && !tensor->param && !stage->fused &&
                    estimate_points(stage->axes) >= FEWEST_ELEMENTS;
    Stages stores = may_gain ? split_into_boxes(stage) : (Stages){0};
    if (!stores.count || !is_worth_it(stores)) {
      PUSH(function->ir->arena, function->stages, stage);
      continue;
    }
    REMARK_ON_STAGE(stage, REMARK_LAYOUT, "%s",
                    stores.items[0]->fields[0].value->has_loads
                        ? "each part is stored straight into its place"
                        : "has a halo, which is filled apart from its interior");
    add_stores(function, stage, stores);
  }
  return function->stages.count != all.count;
}
