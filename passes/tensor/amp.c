// Automatic mixed precision. The factors of contractions are rounded to a half type, and so are the
// large tensors that one kernel hands another. Arithmetic and sums stay in f32. The pass only adds
// casts; `casts` then removes those that meet.
#include "passes/estimate.h"
#include "passes/integer_products.h"
#include "passes/schedule/groups.h"
#include "passes/tensor/tensor.h"

// The product that a reduction adds to its state, as a `mul` or an `fma`, or NULL.
static const Expr *find_product(const Stage *stage) {
  const Expr *update = stage->fields[0].value;
  if (stage->kind != STAGE_REDUCE || stage->field_count > 1 || update->type != TYPE_F32)
    return NULL;
  if (expr_is_prim(update, PRIM_SELECT) && update->operands[2]->kind == EXPR_STATE)
    update = update->operands[1];
  return added_product(update);
}

// A sum of squares, or a sum that is only scaled, is no contraction: one factor must be used again
// for several results.
static const Expr *find_contracted_product(const Stage *stage) {
  const Expr *product = sums_integer_products(stage) ? NULL : find_product(stage);
  for (int i = 0; product && i < 2; i++) {
    const Expr *factor = product->operands[i];
    if (!factor->has_loads || factor->has_state || !axes_meet(factor->axes, stage->reduced))
      return NULL;
  }
  bool is_reused = product && !axes_same(axes_among(stage->axes, product->operands[0]->axes),
                                         axes_among(stage->axes, product->operands[1]->axes));
  return is_reused ? product : NULL;
}

static bool is_widened_half(const Expr *factor) {
  return expr_is_prim(factor, PRIM_CAST) && type_is_short_float(factor->operands[0]->type);
}

static bool narrow_factors(Stage *stage, DType half) {
  const Expr *product = find_contracted_product(stage);
  const Expr *const *old = product ? product->operands : NULL;
  if (!old || (is_widened_half(old[0]) && is_widened_half(old[1]) &&
               old[0]->operands[0]->type == old[1]->operands[0]->type))
    return false;
  product->ir->position = stage->position;
  const Expr *operands[MAX_OPERANDS] = {[2] = old[2]};
  for (int i = 0; i < 2; i++)
    operands[i] = expr_cast(TYPE_F32, expr_cast(half, old[i]));
  stage->fields[0].value =
      expr_replace(stage->fields[0].value, product, expr_rebuild(product, operands, NULL));
  return true;
}

// The results of these span more than an f16 holds, or are subtracted from their like.
static bool is_sensitive(const Stage *stage) {
  static const bool sensitive[PRIM_COUNT] = {
      [PRIM_EXP] = true,  [PRIM_EXP2] = true,  [PRIM_EXPM1] = true, [PRIM_LOG] = true,
      [PRIM_LOG2] = true, [PRIM_LOG10] = true, [PRIM_LOG1P] = true, [PRIM_POW] = true,
      [PRIM_SINH] = true, [PRIM_COSH] = true,  [PRIM_TAN] = true};
  Exprs nodes = stage_nodes(stage);
  FOR_EACH (node, nodes)
    if (node->kind == EXPR_PRIM && sensitive[node->prim])
      return true;
  return false;
}

// Who reads a tensor.
typedef struct Readers {
  bool in_other_kernel, as_operand;
  bool beside_factors; // some load is not a whole factor of a contraction, which rounds anyway
} Readers;

static Map find_readers(const Function *function) {
  Ir *ir = function->ir;
  Map all = {.arena = ir->arena};
  struct Remarks *remarks = ir->remarks;
  ir->remarks = NULL; // `group-stages` gives its reasons itself
  Grouping grouping = group_stages(function);
  ir->remarks = remarks;
  FOR_EACH (stage, function->stages) {
    const Member *reader = map_get(&grouping.members, stage);
    const Expr *product = find_contracted_product(stage);
    Tensors operands = stage_operands(stage);
    FOR_EACH (operand, operands)
      MAP_RECORD(&all, operand, Readers)->as_operand = true;
    Exprs nodes = stage_nodes(stage);
    FOR_EACH (node, nodes) {
      if (node->kind != EXPR_LOAD || !node->tensor->stage)
        continue;
      const Member *producer = map_get(&grouping.members, node->tensor->stage);
      Readers *readers = MAP_RECORD(&all, node->tensor, Readers);
      readers->in_other_kernel |= producer->group != reader->group;
      readers->beside_factors |=
          !product || (node != product->operands[0] && node != product->operands[1]);
    }
  }
  return all;
}

static bool is_stored_narrow(const Stage *stage, const Readers *readers) {
  const Tensor *tensor = stage->fields[0].tensor;
  if (tensor->type != TYPE_F32 || tensor->param || !readers->in_other_kernel ||
      readers->as_operand || (stage->kind != STAGE_MAP && !find_contracted_product(stage)))
    return false;
  int long_axes = 0; // a tensor with only one holds the statistics of rows or columns
  FOR_EACH (axis, stage->axes)
    long_axes += estimate_extent(axis) > 1;
  return !readers->beside_factors || (long_axes > 1 && !is_sensitive(stage));
}

// Gives the tensor that holds the stage's rounded result. That of a contraction takes a map.
static Tensor *narrow_result(Function *function, Stage *stage, DType half) {
  function->ir->position = stage->position;
  if (stage->kind != STAGE_MAP) {
    stage = stage_copy(stage->fields[0].tensor);
    PUSH(function->ir->arena, function->stages, stage);
  }
  Field old = stage->fields[0];
  stage->field_count = 0;
  return stage_add_field(stage, old.tensor->name, expr_cast(half, old.value), NULL, NULL);
}

static const Expr *widen_load(Rewriter *rewriter, const Expr *expr) {
  Tensor *narrow = expr->kind == EXPR_LOAD ? map_get(rewriter->state, expr->tensor) : NULL;
  return narrow ? expr_cast(TYPE_F32, expr_load(narrow, expr->indices, load_guard(expr))) : expr;
}

bool mix_precision(Function *function) {
  if (function->numerics.amp == AMP_NONE)
    return false;
  DType half = amp_type(function->numerics.amp);
  Map readers = find_readers(function);
  Map narrowed = {.arena = function->ir->arena};
  bool changed = false;
  Stages all = function->stages;
  function->stages = (Stages){0};
  FOR_EACH (stage, all) {
    Tensor *tensor = stage->fields[0].tensor;
    bool narrows = is_stored_narrow(stage, MAP_RECORD(&readers, tensor, Readers));
    changed |= narrow_factors(stage, half) || narrows;
    Rewriter rewriter = rewriter_create(function->ir, widen_load, &narrowed);
    rewrite_stage(&rewriter, stage);
    PUSH(function->ir->arena, function->stages, stage);
    if (narrows)
      map_put(&narrowed, tensor, narrow_result(function, stage, half));
  }
  return changed;
}
