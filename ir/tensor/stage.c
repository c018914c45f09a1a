// Construction of tensors and stages, and the questions that many passes ask of them.
#include "ir/tensor/stage.h"

#include <assert.h>

#include "ir/tensor/repeat.h"

Tensor *tensor_create(Ir *ir, const char *name, DType type, const Index *const *shape, int rank) {
  assert(rank <= MAX_RANK);
  Tensor *tensor = NEW(ir->arena, Tensor);
  *tensor = (Tensor){.ir = ir, .name = name, .type = type, .rank = rank};
  for (int i = 0; i < rank; i++)
    tensor->shape[i] = shape[i];
  return tensor;
}

const Index *tensor_size(const Tensor *tensor) {
  return index_product(tensor->ir, tensor->shape, tensor->rank);
}

Stage *stage_create(Ir *ir, StageKind kind, Axes axes, Axes reduced) {
  Stage *stage = NEW(ir->arena, Stage);
  axes.capacity = reduced.capacity = 0; // the lists may be shared, so a push must copy them
  *stage = (Stage){.kind = kind, .position = ir->position, .axes = axes, .reduced = reduced};
  return stage;
}

const char *tensor_label(const Tensor *tensor) {
  return tensor->name ? tensor->name : "t";
}

const char *stage_name(const Stage *stage) {
  return tensor_label(stage->fields[0].tensor);
}

Ir *stage_context(const Stage *stage) {
  return stage->fields[0].tensor->ir;
}

Stage *load_producer(const Expr *expr, StageKind kind) {
  Stage *stage = expr->kind == EXPR_LOAD ? expr->tensor->stage : NULL;
  return stage && stage->kind == kind && stage->field_count == 1 && !stage->directives.count ? stage
                                                                                             : NULL;
}

bool stage_never_runs(const Stage *stage) {
  return stage->only_if && expr_is_number(stage->only_if, 0);
}

// A minimum that bounds a chunk is dropped where the prover sees that it does nothing.
const Index *longest_extent(const Var *axis) {
  enum { FIRST_GUESS = 64, LAST_GUESS = 4096 };
  Ir *ir = axis->end->ir;
  int64_t most = axis_extent(axis)->range.high;
  for (int64_t guess = FIRST_GUESS; most > LAST_GUESS && guess <= LAST_GUESS; guess *= 4)
    most = prove_at_most(NULL, axis_extent(axis), index_constant(ir, guess)) ? guess : most;
  return index_constant(ir, most < 0 ? 0 : most < MAX_DIMENSION ? most : MAX_DIMENSION);
}

Tensor *stage_add_field(Stage *stage, const char *name, const Expr *value, const Expr *initial,
                        const Expr *merge) {
  assert(stage->field_count < MAX_FIELDS);
  const Tensor *base = stage->base;
  DType type = stage->kind == STAGE_SORT ? TYPE_I64 : value->type;
  Tensor *tensor =
      tensor_create(value->ir, name, type, base ? base->shape : NULL, base ? base->rank : 0);
  if (!base) {
    assert(stage->axes.count <= MAX_RANK);
    FOR_EACH (axis, stage->axes)
      tensor->shape[tensor->rank++] = index_is_fixed(axis->end) ? axis->end : longest_extent(axis);
  }
  tensor->stage = stage;
  stage->fields[stage->field_count++] = (Field){tensor, value, initial, merge};
  return tensor;
}

bool field_is_f32_sum(const Field *field) {
  const Expr *merge = field->merge;
  return merge && merge->type == TYPE_F32 && expr_is_prim(merge, PRIM_ADD) &&
         merge->operands[0]->kind == EXPR_STATE && merge->operands[1]->kind == EXPR_OTHER;
}

int accumulating_operand(const Expr *update) {
  int at = -1;
  for (int i = 0; i < update->count; i++)
    if (update->operands[i]->has_state)
      at = at == -1 ? i : MAX_OPERANDS;
  bool adds = expr_is_prim(update, PRIM_ADD)   ? at < 2
              : expr_is_prim(update, PRIM_SUB) ? at == 0
                                               : expr_is_prim(update, PRIM_FMA) && at == 2;
  return adds ? at : -1;
}

const Expr *added_term(const Expr *update) {
  const Expr *const *operands = update->operands;
  if (update->kind == EXPR_STATE)
    return expr_float(update->ir, update->type, -0.0);
  if (expr_is_prim(update, PRIM_SELECT) && !operands[0]->has_state) {
    const Expr *first = added_term(operands[1]);
    const Expr *second = first ? added_term(operands[2]) : NULL;
    return second ? expr_select(operands[0], first, second) : NULL;
  }
  int at = accumulating_operand(update);
  const Expr *earlier = at < 0 ? NULL : added_term(operands[at]);
  if (!earlier)
    return NULL;
  const Expr *own = update->prim == PRIM_FMA   ? expr_binary(PRIM_MUL, operands[0], operands[1])
                    : update->prim == PRIM_SUB ? expr_unary(PRIM_NEG, operands[1])
                                               : operands[1 - at];
  return operands[at]->kind == EXPR_STATE ? own : expr_binary(PRIM_ADD, earlier, own);
}

const Expr *added_product(const Expr *update) {
  if (expr_is_prim(update, PRIM_FMA))
    return update->operands[2]->kind == EXPR_STATE ? update : NULL;
  bool adds = expr_is_prim(update, PRIM_ADD) && update->operands[0]->kind == EXPR_STATE;
  return adds && expr_is_prim(update->operands[1], PRIM_MUL) ? update->operands[1] : NULL;
}

bool summed_factors(const Stage *stage, const Expr *factors[2]) {
  const Expr *product = added_product(stage->fields[0].value);
  if (stage->kind != STAGE_REDUCE || stage->field_count != 1 || !product)
    return false;
  for (int i = 0; i < 2; i++)
    factors[i] = product->operands[i];
  return !factors[0]->has_state && !factors[1]->has_state;
}

Axes stage_domain(const Stage *stage) {
  bool has_more = stage->kind == STAGE_REDUCE || stage->kind == STAGE_SORT;
  return axes_joined(stage->axes, has_more ? stage->reduced : (Axes){0});
}

Axes sort_key_axes(const Stage *sort) {
  return axes_without(stage_domain(sort), axes_of(LAST(sort->axes)));
}

Exprs stage_nodes(const Stage *stage) {
  const Tensor *first = stage->fields[0].tensor;
  ExprWalk walk = expr_walk(first->ir);
  Axes domain = stage_domain(stage);
  FOR_EACH (axis, domain) {
    walk_index(&walk, axis->begin);
    walk_index(&walk, axis->end);
  }
  walk_expr(&walk, stage->only_if);
  walk_expr(&walk, stage->condition);
  for (int i = 0; stage->kind == STAGE_SCATTER && i < first->rank; i++)
    walk_index(&walk, stage->subscripts[i]);
  for (int i = 0; i < stage->field_count; i++) {
    walk_expr(&walk, stage->fields[i].value);
    walk_expr(&walk, stage->fields[i].initial);
    walk_expr(&walk, stage->fields[i].merge);
  }
  return walk.order;
}

static bool is_self_load(const Stage *stage, const Expr *node) {
  return stage->base && node->kind == EXPR_LOAD && node->tensor == stage->fields[0].tensor;
}

Exprs stage_loads(const Stage *stage) {
  Exprs nodes = stage_nodes(stage);
  Exprs loads = {0};
  FOR_EACH (node, nodes)
    if (node->kind == EXPR_LOAD)
      PUSH(node->ir->scratch, loads, node);
  return loads;
}

Exprs stage_self_loads(const Stage *stage) {
  Exprs nodes = stage->base ? stage_nodes(stage) : (Exprs){0};
  Exprs loads = {0};
  FOR_EACH (node, nodes)
    if (is_self_load(stage, node))
      PUSH(node->ir->scratch, loads, node);
  return loads;
}

Tensors stage_inputs(const Stage *stage) {
  Arena *arena = stage_context(stage)->arena;
  Map seen = {.arena = stage_context(stage)->scratch};
  Tensors inputs = {0};
  Tensors operands = stage_operands(stage);
  FOR_EACH (operand, operands)
    if (map_add(&seen, operand))
      PUSH(arena, inputs, operand);
  Exprs nodes = stage_nodes(stage);
  FOR_EACH (node, nodes) {
    Tensor *input =
        node->kind == EXPR_LOAD && node->tensor->whole ? node->tensor->whole : node->tensor;
    if (node->kind == EXPR_LOAD && !is_self_load(stage, node) && map_add(&seen, input))
      PUSH(arena, inputs, input);
  }
  return inputs;
}

Tensors stage_operands(const Stage *stage) {
  Arena *arena = stage_context(stage)->arena;
  Tensors operands = {0};
  if (stage->base)
    PUSH(arena, operands, stage->base);
  for (int i = 0; stage->repeat && i < stage->repeat->links.count; i++)
    PUSH(arena, operands, stage->repeat->links.items[i].given);
  return operands;
}

Tensors stage_results(const Stage *stage) {
  Arena *arena = stage_context(stage)->arena;
  Tensors results = {0};
  for (int i = 0; !stage->repeat && i < stage->field_count; i++)
    PUSH(arena, results, stage->fields[i].tensor);
  Updates updates = stage->repeat ? stage_updates(stage) : (Updates){0};
  FOR_EACH (update, updates)
    PUSH(arena, results, update.result);
  return results;
}

Updates stage_updates(const Stage *stage) {
  Arena *arena = stage_context(stage)->arena;
  Updates updates = {0};
  if (stage->base)
    PUSH(arena, updates, (Update){(Tensor **)&stage->base, stage->fields[0].tensor});
  for (int i = 0; stage->repeat && i < stage->repeat->links.count; i++) {
    Link *link = &stage->repeat->links.items[i];
    if (link->result)
      PUSH(arena, updates, (Update){&link->given, link->result});
  }
  return updates;
}

Tensor *tensor_base(const Tensor *tensor) {
  Updates updates = tensor->stage ? stage_updates(tensor->stage) : (Updates){0};
  FOR_EACH (update, updates)
    if (update.result == tensor)
      return *update.base;
  return NULL;
}

Axes tensor_axes(const Tensor *tensor) {
  static const char *const names[] = {"i", "j", "k", "l", "m", "n"};
  Axes axes = {0};
  for (int i = 0; i < tensor->rank; i++)
    PUSH(tensor->ir->arena, axes, axis_create(names[i % COUNT_OF(names)], tensor->shape[i]));
  return axes;
}

const Expr *tensor_at(Tensor *tensor, Axes axes) {
  assert(axes.count == tensor->rank);
  const Index *subscripts[MAX_RANK];
  axes_as_subscripts(axes, subscripts);
  bool is_argument = tensor->param && !tensor->stage;
  return expr_load(tensor, subscripts, is_argument ? param_is_present(tensor->param) : NULL);
}

Stage *stage_copy(Tensor *source) {
  Stage *stage = stage_create(source->ir, STAGE_MAP, tensor_axes(source), (Axes){0});
  stage_add_field(stage, source->name, tensor_at(source, stage->axes), NULL, NULL);
  return stage;
}

Stage *widen_into(Tensor *output, Tensor *narrow) {
  Stage *stage = stage_copy(narrow);
  stage->fields[0] =
      (Field){.tensor = output, .value = expr_cast(output->type, stage->fields[0].value)};
  return output->stage = stage;
}
