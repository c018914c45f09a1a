// A vector of i64 takes two registers where i32 takes one, and x86 compares and gathers them
// slowly. So where facts bound the sizes, subscripts read from narrow tensors are wrapped and
// checked in 32 bits, and a reduction keeps a position, as `argmax` does, in 32 bits.
#include "ir/tensor/conditions.h"
#include "ir/tensor/rewrite.h"
#include "passes/guards/guards.h"
#include "passes/guards/ranges.h"

static const Index *limit(Ir *ir) {
  return index_constant(ir, INT64_C(1) << 31);
}

// The i32 that an i64 was widened from, or NULL.
static const Expr *narrow_source(const Expr *expr) {
  bool widens = expr->type == TYPE_I64 && expr_is_prim(expr, PRIM_CAST) &&
                type_holds(TYPE_I32, expr->operands[0]->type);
  return widens ? expr_as_type(TYPE_I32, expr->operands[0]) : NULL;
}

// The same for an i64 that is known to be a size below the limit.
static const Expr *narrow_size(const Expr *expr) {
  if (expr->kind == EXPR_CONSTANT)
    return expr->constant.bits <= INT32_MAX
               ? expr_int(expr->ir, TYPE_I32, (int64_t)expr->constant.bits)
               : NULL;
  return expr->kind == EXPR_INDEX && prove_value_within(NULL, expr, limit(expr->ir))
             ? expr_cast(TYPE_I32, expr)
             : NULL;
}

static const Expr *narrow_wrap(const Expr *select) {
  const Expr *wide = unwrapped_subscript(select);
  const Expr *sum = select->operands[1];
  const Expr *subscript = wide ? narrow_source(wide) : NULL;
  const Expr *size = subscript && expr_is_prim(sum, PRIM_ADD) && sum->operands[0] == wide
                         ? narrow_size(sum->operands[1])
                         : NULL;
  if (!size)
    return select;
  const Expr *is_negative = expr_binary(PRIM_LT, subscript, expr_int(size->ir, TYPE_I32, 0));
  return expr_cast(TYPE_I64,
                   expr_select(is_negative, expr_binary(PRIM_ADD, subscript, size), subscript));
}

static const Expr *without_bitcast(const Expr *expr) {
  return expr_is_prim(expr, PRIM_BITCAST) ? expr->operands[0] : expr;
}

static const Expr *narrow_range_test(const Expr *test) {
  const Expr *subscript = narrow_source(without_bitcast(test->operands[0]));
  const Expr *size = subscript ? narrow_size(without_bitcast(test->operands[1])) : NULL;
  return size
             ? expr_binary(PRIM_LT, expr_bitcast(TYPE_U32, subscript), expr_bitcast(TYPE_U32, size))
             : test;
}

// `state` maps each tensor that has been narrowed to its replacement.
static const Expr *narrow_node(Rewriter *rewriter, const Expr *expr) {
  Tensor *narrowed = expr->kind == EXPR_LOAD ? map_get(rewriter->state, expr->tensor) : NULL;
  if (narrowed)
    return expr_cast(TYPE_I64, expr_load(narrowed, expr->indices, load_guard(expr)));
  if (expr_is_prim(expr, PRIM_SELECT))
    return narrow_wrap(expr);
  return expr_is_prim(expr, PRIM_LT) && expr->operands[0]->type == TYPE_U64
             ? narrow_range_test(expr)
             : expr;
}

static const Expr *narrow_position(const Expr *expr) {
  return narrow_source(expr) ? narrow_source(expr) : narrow_size(expr);
}

// `state` is the field that becomes i32. Its selects and comparisons follow it.
static const Expr *narrow_state(Rewriter *rewriter, const Expr *expr) {
  Ir *ir = expr->ir;
  if ((expr->kind == EXPR_STATE || expr->kind == EXPR_OTHER) &&
      expr->field == *(const int *)rewriter->state)
    return expr_cast(
        TYPE_I64, (expr->kind == EXPR_STATE ? expr_state : expr_other)(ir, TYPE_I32, expr->field));
  if (!expr->has_state || expr->kind != EXPR_PRIM ||
      (expr->prim != PRIM_SELECT && !prim_is_comparison(expr->prim)))
    return expr;
  const Expr *a = narrow_position(expr->operands[expr->count - 2]);
  const Expr *b = narrow_position(expr->operands[expr->count - 1]);
  if (!a || !b || expr->operands[expr->count - 1]->type != TYPE_I64)
    return expr;
  return expr->prim == PRIM_SELECT ? expr_cast(TYPE_I64, expr_select(expr->operands[0], a, b))
                                   : expr_binary(expr->prim, a, b);
}

static const Expr *truncate(const Expr *expr) {
  return narrow_position(expr) ? narrow_position(expr) : expr_cast(TYPE_I32, expr);
}

static void narrow_field(Stage *stage, int number, Map *narrowed) {
  Field *field = &stage->fields[number];
  Ir *ir = field->tensor->ir;
  Rewriter rewriter = rewriter_create(ir, narrow_state, &number);
  rewrite_stage(&rewriter, stage);
  Tensor *tensor = arena_copy(ir->arena, field->tensor, sizeof(Tensor));
  tensor->type = TYPE_I32;
  tensor->param = NULL;
  map_put(narrowed, field->tensor, tensor);
  *field =
      (Field){tensor, truncate(field->value), truncate(field->initial), truncate(field->merge)};
}

Stages narrow_indices_in(Stages all, bool *changed) {
  Ir *ir = stage_context(all.items[0]);
  Map narrowed = {.arena = ir->arena};
  Map operands = narrowed;
  FOR_EACH (stage, all) {
    Tensors taken = stage_operands(stage);
    FOR_EACH (operand, taken)
      map_add(&operands, operand);
  }
  Stages stages = {0};
  FOR_EACH (stage, all) {
    PUSH(ir->arena, stages, stage);
    Rewriter rewriter = rewriter_create(ir, narrow_node, &narrowed);
    *changed |= rewrite_stage(&rewriter, stage);
    for (int i = 0; stage->kind == STAGE_REDUCE && i < stage->field_count; i++) {
      Tensor *tensor = stage->fields[i].tensor;
      if (tensor->type != TYPE_I64 || map_get(&operands, tensor) ||
          !prove_tensor_within(NULL, tensor, limit(ir)))
        continue;
      narrow_field(stage, i, &narrowed);
      if (tensor->param)
        PUSH(ir->arena, stages, widen_into(tensor, stage->fields[i].tensor));
    }
  }
  *changed |= narrowed.count > 0;
  return stages;
}

bool narrow_indices(Function *function) {
  bool changed = false;
  if (function->stages.count)
    function->stages = narrow_indices_in(function->stages, &changed);
  return changed;
}
