// NumPy's rules make an i64 of a sum of bytes, which fills a vector with 4
// numbers where 16 would do. Each operation is done in the narrowest type that holds its operands
// and its result, and so is a sum of a bounded number of terms, and a temporary:
//
//     i64(a) + i64(b) == 3       becomes       u16(a) + u16(b) == 3       for a and b of u8
//
// A narrowed node is a widening cast of the narrow one, which its readers then look through.
#include <math.h>

#include "ir/tensor/conditions.h"
#include "passes/integer_products.h"
#include "passes/tensor/tensor.h"
#include "passes/value_ranges.h"

typedef struct Narrower {
  Map bounds;   // by expression, and by tensor
  Map narrowed; // from a tensor to the one that replaces it
  int least_bytes;
} Narrower;

static const Expr *as_type(DType type, const Expr *expr) {
  return expr->kind == EXPR_CONSTANT ? expr_constant(expr->ir, scalar_cast(expr->constant, type))
                                     : expr_as_type(type, without_widening(expr));
}

// `wide` itself if no narrower type holds the bounds.
static DType narrowest(Bounds bounds, int least_bytes, DType wide) {
  static const DType types[] = {TYPE_U8, TYPE_I8, TYPE_U16, TYPE_I16, TYPE_I32};
  for (int i = 0; i < COUNT_OF(types); i++)
    if (type_bytes(types[i]) >= least_bytes && type_bytes(types[i]) < type_bytes(wide) &&
        bounds_fit(types[i], bounds))
      return types[i];
  return wide;
}

static int first_number(const Expr *node) {
  return node->prim == PRIM_SELECT;
}

static bool has_byte_instruction(Prim prim) {
  return prim != PRIM_MUL && prim != PRIM_SHL && prim != PRIM_SHR && prim != PRIM_FLOORDIV &&
         prim != PRIM_MOD;
}

// Cutting an operand down costs what the narrower operation would gain, except from 64 bits.
static const Expr *narrow_operation(Narrower *narrower, const Expr *node) {
  DType wide = node->operands[node->count - 1]->type;
  Bounds all = bounds_of(&narrower->bounds, node);
  int bytes = has_byte_instruction(node->prim) ? 1 : 2;
  for (int i = first_number(node); i < node->count; i++) {
    const Expr *operand = node->operands[i];
    int own = operand->axes.count ? type_bytes(without_widening(operand)->type) : 1;
    all = bounds_joined(all, bounds_of(&narrower->bounds, operand));
    bytes = own > bytes ? own : bytes;
  }
  bytes = bytes > 4 ? 4 : bytes < narrower->least_bytes ? narrower->least_bytes : bytes;
  DType type = narrowest(all, bytes, wide);
  if (type == wide)
    return node;
  const Expr *operands[MAX_OPERANDS] = {0};
  for (int i = 0; i < node->count; i++)
    operands[i] = i < first_number(node) ? node->operands[i] : as_type(type, node->operands[i]);
  const Expr *narrow = expr_prim(node->prim, node->type == wide ? type : node->type, operands);
  *MAP_RECORD(&narrower->bounds, narrow, Bounds) = bounds_of(&narrower->bounds, node);
  return expr_as_type(node->type, narrow);
}

// x86 converts only an i32 to a float in vectors.
static const Expr *narrow_cast(Narrower *narrower, const Expr *cast) {
  const Expr *operand = cast->operands[0];
  if (type_is_float(cast->type) && type_bytes(without_widening(operand)->type) == 8 &&
      bounds_fit(TYPE_I32, bounds_of(&narrower->bounds, operand)))
    return expr_cast(cast->type, expr_cast(TYPE_I32, operand));
  return without_widening(operand) == operand ? cast
                                              : expr_as_type(cast->type, without_widening(operand));
}

static const Expr *narrow_node(Rewriter *rewriter, const Expr *node) {
  Narrower *narrower = rewriter->state;
  Tensor *narrowed = node->kind == EXPR_LOAD ? map_get(&narrower->narrowed, node->tensor) : NULL;
  if (narrowed)
    return expr_cast(node->type, expr_load(narrowed, node->indices, load_guard(node)));
  if (node->kind != EXPR_PRIM || !node->axes.count || node->has_state ||
      !type_is_integer(node->operands[node->count - 1]->type))
    return node;
  if (node->prim == PRIM_CAST)
    return narrow_cast(narrower, node);
  bool is_known = prim_is_comparison(node->prim) ||
                  isfinite(bounds_of_operation(node->prim, (Bounds){1, 1}, (Bounds){1, 1}).low);
  return is_known && node->has_loads ? narrow_operation(narrower, node) : node;
}

static Bounds bounds_of_sum(Narrower *narrower, const Stage *sum, const Expr *term) {
  double count = 1;
  FOR_EACH (axis, sum->reduced)
    count *= fmax(bounds_of_index(axis_extent(axis)).high, 0);
  return bounds_of_product(bounds_of(&narrower->bounds, term), (Bounds){0, count});
}

// Gives a map or a sum a narrower tensor, if it can.
static void narrow_result(Narrower *narrower, Stage *stage) {
  Field *field = &stage->fields[0];
  Tensor *wide = field->tensor;
  Ir *ir = wide->ir;
  bool is_sum = stage->kind == STAGE_REDUCE && stage->field_count == 1 &&
                expr_is_prim(field->value, PRIM_ADD) && expr_is_number(field->initial, 0) &&
                field->value->operands[0]->kind == EXPR_STATE && added_term(field->value) &&
                expr_is_prim(field->merge, PRIM_ADD);
  if (!is_sum && stage->kind != STAGE_MAP)
    return;
  const Expr *term = is_sum ? added_term(field->value) : field->value;
  Bounds bounds =
      is_sum ? bounds_of_sum(narrower, stage, term) : bounds_of(&narrower->bounds, term);
  int least =
      type_bytes(without_widening(term)->type) < 4 ? type_bytes(without_widening(term)->type) : 4;
  DType type = narrowest(bounds_joined(bounds, bounds_of(&narrower->bounds, term)),
                         least > narrower->least_bytes ? least : narrower->least_bytes, wide->type);
  if (type != wide->type && (is_sum || !wide->param)) {
    *field = (Field){.tensor = arena_copy(ir->arena, wide, sizeof *wide), as_type(type, term)};
    field->tensor->type = type;
    field->tensor->param = NULL;
    map_put(&narrower->narrowed, wide, field->tensor);
  }
  if (type != wide->type && is_sum) {
    field->initial = expr_int(ir, type, 0);
    field->value = expr_binary(PRIM_ADD, expr_state(ir, type, 0), field->value);
    field->merge = expr_binary(PRIM_ADD, expr_state(ir, type, 0), expr_other(ir, type, 0));
  }
  if (bounds_fit(field->tensor->type, bounds))
    *MAP_RECORD(&narrower->bounds, field->tensor, Bounds) = bounds;
}

static const Expr *read_narrowed(Rewriter *rewriter, const Expr *node) {
  return node->kind == EXPR_LOAD ? narrow_node(rewriter, node) : node;
}

// A sum of products is left as it is, for the dot product instructions. A GPU's registers have 32
// bits in any case.
Stages narrow_integers_in(Stages all, const Target *target, bool *changed) {
  Ir *ir = stage_context(all.items[0]);
  Map operands = {.arena = ir->arena};
  Narrower narrower = {operands, operands, target->is_gpu ? 4 : 1};
  FOR_EACH (stage, all) {
    Tensors taken = stage_operands(stage);
    FOR_EACH (operand, taken)
      map_add(&operands, operand);
  }
  Stages stages = {0};
  FOR_EACH (stage, all) {
    Tensor *result = stage->fields[0].tensor;
    bool multiplies = stage->kind == STAGE_REDUCE && added_product(stage->fields[0].value);
    Rewriter rewriter = rewriter_create(ir, multiplies ? read_narrowed : narrow_node, &narrower);
    *changed |= rewrite_stage(&rewriter, stage);
    PUSH(ir->arena, stages, stage);
    if (multiplies || !result || !type_is_integer(result->type) || map_get(&operands, result) ||
        stage->directives.count)
      continue;
    narrow_result(&narrower, stage);
    *changed |= stage->fields[0].tensor != result;
    if (stage->fields[0].tensor != result && result->param)
      PUSH(ir->arena, stages, widen_into(result, stage->fields[0].tensor));
  }
  return stages;
}

bool narrow_integers(Variant *variant) {
  bool changed = false;
  Function *function = variant->body;
  if (function->stages.count)
    function->stages = narrow_integers_in(function->stages, &variant->target, &changed);
  return changed;
}
