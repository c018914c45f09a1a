// Constant folding for tensors. What depends only on consts becomes a derived const, unless that
// would take more memory than what it comes from. So the cut runs through the narrowest values:
//
//     s = f16(max(abs(w), -1) / 7)                      const s, and const q within -8, 7
//     q = i8(clip(round(w / s), -8, 7))      becomes
//     y = x @ (q * f32(s)).T                            y = x @ (q * f32(s)).T
//
// The values to store first become stages of their own. Those that run-time stages read then become
// consts, with the stages before them as their formulas. Views and cheap decoding go into their
// readers. Small tensors are stored decoded, but only once there are variants, since `quantized`
// looks for their integers.
#include "ir/index/prove.h"
#include "ir/remarks.h"
#include "ir/tensor/conditions.h"
#include "ir/tensor/dead.h"
#include "ir/tensor/repeat.h"
#include "passes/estimate.h"
#include "passes/statics.h"
#include "passes/tensor/tensor.h"

enum { CHEAP_DECODING = 12, MOST_DECODING_NODES = 48, LARGEST_TABLE_BYTES = 16 << 20 };

static const double MOST_STEPS = 0x1p36;

typedef struct Precomputer {
  Function *owner; // of the consts
  bool widens_small;
  Statics statics;
  Map stored, inlined; // tensors
  Stages stages;
  bool changed;
} Precomputer;

static bool are_static_axes(Axes axes) {
  FOR_EACH (axis, axes)
    if (!index_is(axis->begin, 0) || !index_as_constant(axis->end, &(int64_t){0}) ||
        axis->end->range.low < 1)
      return false;
  return true;
}

// Without a load, only a mathematical function is worth a table.
static bool is_work(Exprs nodes) {
  FOR_EACH (node, nodes)
    if (node->kind == EXPR_LOAD || (node->kind == EXPR_PRIM && prim_info(node->prim)->is_math))
      return true;
  return false;
}

static bool is_cheap(Exprs nodes) {
  return nodes.count <= MOST_DECODING_NODES && estimate_cost(nodes) <= CHEAP_DECODING;
}

static bool is_worth_storing(Precomputer *folder, const Expr *value, double points) {
  if (value->kind != EXPR_PRIM || is_widening(value))
    return false;
  double bytes = stored_bytes(&folder->statics, value, points);
  double sources = source_bytes(&folder->statics, value);
  Exprs nodes = expr_nodes(value);
  return is_work(nodes) &&
         (is_compact(bytes, sources) ||
          (folder->widens_small && points < LARGE_CONST && value->has_loads) ||
          (bytes <= LARGEST_TABLE_BYTES && sources < LARGE_CONST / 2.0 && !is_cheap(nodes)));
}

// Its stage may have no points for another reason, and then anything may be loaded.
static bool is_safe_alone(const Expr *value) {
  const Facts *facts = value->ir->facts;
  value->ir->facts = NULL;
  bool is_safe = true;
  Exprs nodes = expr_nodes(value);
  FOR_EACH (node, nodes)
    is_safe = is_safe && (node->kind != EXPR_LOAD ||
                          prove_in_bounds(facts_assume(NULL, load_guard(node), true), node->tensor,
                                          node->indices));
  value->ir->facts = facts;
  return is_safe;
}

// As they lie in the load that has the most of them.
static Axes axes_in_order(const Expr *value) {
  const Expr *widest = NULL;
  Exprs nodes = expr_nodes(value);
  FOR_EACH (node, nodes)
    if (node->kind == EXPR_LOAD && (!widest || node->axes.count > widest->axes.count))
      widest = node;
  Axes order = {0};
  for (int i = 0; widest && i < widest->index_count; i++)
    order = axes_joined(order, axes_without(widest->indices[i]->axes, order));
  return axes_joined(order, axes_without(value->axes, order));
}

static void note_static(Precomputer *folder, const Tensor *tensor, double cost, bool is_stored) {
  *MAP_RECORD(&folder->statics.costs, tensor, double) = cost;
  if (is_stored)
    map_add(&folder->stored, tensor);
  if (tensor->stage->kind == STAGE_MAP) {
    Bounds bounds = bounds_of(&folder->statics.bounds, tensor->stage->fields[0].value);
    *MAP_RECORD(&folder->statics.bounds, tensor, Bounds) = bounds;
  }
}

static const Expr *store_apart(Precomputer *folder, const Expr *value) {
  Axes axes = axes_in_order(value);
  Rewriter copier = rewriter_create(value->ir, NULL, NULL);
  Stage *stage = stage_create(value->ir, STAGE_MAP, (Axes){0}, (Axes){0});
  FOR_EACH (axis, axes) {
    PUSH(value->ir->arena, stage->axes, axis_create(axis->name, axis->end));
    map_put(&copier.vars, axis, LAST(stage->axes)->index);
  }
  DType type = stored_type(&folder->statics, value, count_static_points(axes));
  Tensor *tensor =
      stage_add_field(stage, NULL, expr_as_type(type, rewrite_expr(&copier, value)), NULL, NULL);
  PUSH(value->ir->arena, folder->stages, stage);
  note_static(folder, tensor, stored_bytes(&folder->statics, value, count_static_points(axes)),
              true);
  return expr_as_type(value->type, tensor_at(tensor, axes));
}

// Has the rewriter replace the largest parts that are worth storing.
static void find_cut(Precomputer *folder, Rewriter *rewriter, Map *seen, const Expr *node) {
  if (node->kind != EXPR_PRIM || !node->axes.count || !map_add(seen, node))
    return;
  if (is_static(&folder->statics, node) && node->axes.count <= MAX_RANK &&
      are_static_axes(node->axes) &&
      is_worth_storing(folder, node, count_static_points(node->axes)) && is_safe_alone(node)) {
    map_put(&rewriter->done, node, store_apart(folder, node));
    return;
  }
  for (int i = 0; i < node->count; i++)
    find_cut(folder, rewriter, seen, node->operands[i]);
}

static void cut_stage(Precomputer *folder, Stage *stage) {
  Rewriter rewriter = rewriter_create(folder->owner->ir, NULL, NULL);
  Map seen = {.arena = rewriter.ir->arena};
  rewriter.ir->position = stage->position;
  for (int i = 0; i < stage->field_count; i++)
    find_cut(folder, &rewriter, &seen, stage->fields[i].value);
  if (rewriter.done.count)
    rewrite_stage(&rewriter, stage);
}

static bool is_static_stage(Precomputer *folder, const Stage *stage) {
  Axes domain = stage_domain(stage);
  if (stage->repeat || stage->only_if || stage->directives.count || !are_static_axes(domain) ||
      count_static_points(domain) > MOST_STEPS)
    return false;
  for (int i = 0; i < stage->field_count; i++)
    if (stage->fields[i].tensor->param)
      return false;
  Exprs nodes = stage_nodes(stage);
  FOR_EACH (node, nodes)
    if (node->kind != EXPR_OTHER && !node->has_state && !is_static(&folder->statics, node))
      return false;
  return !stage->base || tensor_is_const(stage->base) ||
         map_get(&folder->statics.costs, stage->base);
}

static void settle_map(Precomputer *folder, Stage *stage) {
  Field *field = &stage->fields[0];
  double points = count_static_points(stage->axes);
  if (is_worth_storing(folder, field->value, points) &&
      stored_type(&folder->statics, field->value, points) == field->value->type) {
    note_static(folder, field->tensor, stored_bytes(&folder->statics, field->value, points), true);
    return;
  }
  cut_stage(folder, stage);
  note_static(folder, field->tensor, source_bytes(&folder->statics, field->value), false);
  if (field->value->has_loads && is_cheap(expr_nodes(field->value)))
    map_add(&folder->inlined, field->tensor);
}

static void settle_other(Precomputer *folder, const Stage *stage) {
  double sources = 0;
  Tensors inputs = stage_inputs(stage);
  FOR_EACH (input, inputs)
    sources += source_bytes(&folder->statics, tensor_at(input, tensor_axes(input)));
  for (int i = 0; i < stage->field_count; i++) {
    const Tensor *result = stage->fields[i].tensor;
    double bytes = (double)tensor_size(result)->range.high * type_bytes(result->type);
    bool is_stored = (sources > 0 || is_work(stage_nodes(stage))) &&
                     (is_compact(bytes, sources) || bytes <= LARGEST_TABLE_BYTES);
    note_static(folder, result, is_stored ? bytes : sources, is_stored);
  }
}

static const Expr *inline_decoding(Rewriter *rewriter, const Expr *load) {
  Precomputer *folder = rewriter->state;
  bool inlines = load->kind == EXPR_LOAD && map_get(&folder->inlined, load->tensor);
  folder->changed |= inlines;
  return inlines ? load_inlined(load) : load;
}

// The library needs a table that is gathered from as it is, so a copy would only add to it.
static void pin_tables(Precomputer *folder, Stages stages) {
  FOR_EACH (stage, stages) {
    Exprs loads = stage_loads(stage);
    FOR_EACH (load, loads)
      if (is_large_const(load->tensor) && load->index_count && load->indices[0]->has_values)
        *MAP_RECORD(&folder->statics.costs, load->tensor, double) = 0;
  }
}

// The results that some stage which runs in the call reads.
static Map find_wanted(const Precomputer *folder) {
  Map wanted = {.arena = folder->owner->ir->arena};
  FOR_EACH_REVERSED (stage, folder->stages) {
    bool runs = stage->repeat || !map_get(&folder->statics.costs, stage->fields[0].tensor);
    for (int i = 0; i < stage->field_count; i++)
      runs |= map_get(&wanted, stage->fields[i].tensor) &&
              !map_get(&folder->stored, stage->fields[i].tensor);
    Tensors inputs = runs ? stage_inputs(stage) : (Tensors){0};
    FOR_EACH (input, inputs)
      map_add(&wanted, input);
  }
  return wanted;
}

static void list_formula(Stage *stage, Map *seen, Stages *formula) {
  if (!stage || !map_add(seen, stage))
    return;
  Tensors inputs = stage_inputs(stage);
  FOR_EACH (input, inputs)
    list_formula(input->stage, seen, formula);
  PUSH(seen->arena, *formula, stage);
}

static Tensor *derive(Precomputer *folder, Tensor *result) {
  Stages formula = {0};
  Stage *stage = result->stage;
  list_formula(stage, &(Map){.arena = result->ir->arena}, &formula);
  result->ir->position = stage->position;
  REMARK_ON_STAGE(stage, REMARK_INLINED,
                  "it depends only on consts, and is computed at compile time");
  Interval range = range_for_const(&folder->statics, tensor_at(result, tensor_axes(result)));
  return function_derive_const(folder->owner, formula, result, range);
}

// What is updated is no const, but a copy of one.
static void replace_stored(Precomputer *folder, Function *function) {
  Ir *ir = function->ir;
  Map wanted = find_wanted(folder);
  Map consts = {.arena = ir->arena};
  function->stages = (Stages){0};
  FOR_EACH (stage, folder->stages) {
    Rewriter rewriter = rewriter_create(ir, NULL, NULL);
    rewriter.tensors = consts;
    if (consts.count)
      rewrite_stage(&rewriter, stage);
    Updates updates = stage_updates(stage);
    FOR_EACH (update, updates)
      if (tensor_is_const(*update.base) && (*update.base)->param->derivation) {
        PUSH(ir->arena, function->stages, stage_copy(*update.base));
        *update.base = LAST(function->stages)->fields[0].tensor;
      }
    PUSH(ir->arena, function->stages, stage);
    for (int i = 0; i < stage->field_count; i++) {
      Tensor *result = stage->fields[i].tensor;
      if (map_get(&folder->stored, result) && map_get(&wanted, result))
        map_put(&consts, result, derive(folder, result));
    }
  }
  folder->changed |= consts.count > 0;
}

static bool precompute_body(Function *owner, Function *body, bool widens_small) {
  Arena *arena = owner->ir->arena;
  Precomputer folder = {
      owner, widens_small, statics_create(arena), {.arena = arena}, .inlined = {.arena = arena}};
  pin_tables(&folder, body->stages);
  FOR_EACH (stage, body->stages) {
    Rewriter inliner = rewriter_create(owner->ir, inline_decoding, &folder);
    if (folder.inlined.count)
      rewrite_stage(&inliner, stage);
    if (!is_static_stage(&folder, stage))
      cut_stage(&folder, stage);
    else if (stage->kind == STAGE_MAP)
      settle_map(&folder, stage);
    else
      settle_other(&folder, stage);
    PUSH(arena, folder.stages, stage);
  }
  replace_stored(&folder, body);
  if (folder.changed)
    remove_dead_stages(body);
  return folder.changed;
}

bool precompute(Unit *unit) {
  Function *function = unit->function;
  Ir *ir = function->ir;
  const Facts *facts = ir->facts;
  bool changed = false;
  FOR_EACH (guard, function->guards) {
    if (unit->variants.count || !guard.stages.count)
      continue;
    Function body = guard_body(function, &guard, &ir->facts);
    changed |= precompute_body(function, &body, false);
    function->guards.items[guard_at].stages = body.stages;
    ir->facts = facts;
  }
  if (!unit->variants.count)
    changed |= precompute_body(function, function, false);
  FOR_EACH (variant, unit->variants) {
    ir->facts = variant->facts;
    remarks_enter(ir, variant);
    changed |= precompute_body(function, variant->body, true);
  }
  ir->facts = facts;
  remarks_enter(ir, NULL);
  FOR_EACH (variant, unit->variants)
    variant->body->consts = function->consts;
  return changed;
}
