// Partial evaluation. Folding turns an expression without axes into one without loads, or gives
// NULL and notes what was in the way. It runs no stage itself: one of a few steps is written out,
// so that it may hold dimensions, and any other goes to the interpreter.
//
//   prod(shape(x)[1:])   becomes   H * W   for x: f32[N, H, W]
#include "frontends/onnx/known.h"

#include "frontends/onnx/interpreted.h"
#include "frontends/onnx/ports.h"
#include "frontends/onnx/ratios.h"
#include "ir/numpy/lengths.h"
#include "ir/numpy/promotion.h"
#include "ir/tensor/conditions.h"
#include "ir/tensor/rewrite.h"
#include "ir/tensor/unroll.h"

enum { DEEPEST_FOLD = 600, MOST_UNROLLED = 32 };

typedef struct Folding {
  Importer *importer;
  bool counts_lengths; // sizes that depend on the data are folded too
  int *steps_left;
  Map done;
  int depth;
  bool is_blocked, meets_counter;
  const Param *obstacle; // the first input or dimension in the way, if any
} Folding;

static const Expr *fold(Folding *folding, const Expr *expr);

static const Expr *block(Folding *folding, const Param *obstacle) {
  folding->obstacle = folding->is_blocked ? folding->obstacle : obstacle;
  folding->is_blocked = true;
  return NULL;
}

static void block_by_symbol(void *state, const Atom *leaf) {
  Folding *folding = state;
  FOR_EACH (param, folding->importer->builder.function->params)
    if (leaf->var && param->symbol == leaf->var)
      block(folding, param);
  folding->meets_counter |= leaf->var && leaf->var->is_counter;
}

static void block_by_symbols(Folding *folding, const Expr *expr) {
  Exprs nodes = expr_nodes(expr);
  FOR_EACH (node, nodes)
    if (node->kind == EXPR_INDEX)
      index_visit(node->indices[0], block_by_symbol, folding);
  block(folding, NULL);
}

static const Index *fold_to_size(Folding *folding, const Expr *expr) {
  const Expr *folded = fold(folding, expr);
  const Index *size = folded ? ratio_as_size(&folding->importer->builder, folded) : NULL;
  if (folded && !size)
    block_by_symbols(folding, folded);
  return size;
}

static const Index *fold_leaf(void *state, const Atom *leaf) {
  Folding *folding = state;
  if (leaf->value)
    return fold_to_size(folding, leaf->value);
  if (!leaf->var->is_length || !folding->counts_lengths)
    return NULL;
  const Lengths *lengths = lengths_of(&folding->importer->builder);
  FOR_EACH (length, lengths->all)
    if (length.symbol == leaf->var)
      return fold_to_size(folding, expr_load(length.count, NULL, NULL));
  return NULL;
}

static bool fold_to_integer(Folding *folding, const Index *index, int64_t *number) {
  index = index_rewrite(index, fold_leaf, folding);
  if (!folding->is_blocked && !index_as_constant(index, number))
    block_by_symbols(folding, expr_index(index));
  return !folding->is_blocked;
}

static const Expr *zero_like(const Expr *expr) {
  return expr_int(expr->ir, expr->type, 0);
}

static const Expr *read_array(Folding *folding, const Expr *load, const Array *data) {
  int64_t position = 0;
  for (int i = 0; i < data->rank; i++) {
    int64_t subscript = 0;
    if (!fold_to_integer(folding, load->indices[i], &subscript))
      return NULL;
    if (subscript < 0 || subscript >= data->shape[i])
      return zero_like(load); // its guard is false, whatever the dimensions are
    position = position * data->shape[i] + subscript;
  }
  return expr_constant(load->ir, array_get(data, position));
}

static const Expr *read_interpreted(Folding *folding, const Expr *load) {
  Interpreted result = {.elements = map_get(&folding->done, load->tensor)};
  if (!result.elements)
    result = interpret_tensor(&folding->importer->builder, load->tensor, folding->steps_left);
  map_put(&folding->done, load->tensor, result.elements);
  return result.elements ? read_array(folding, load, result.elements)
                         : block(folding, result.obstacle);
}

static const Expr *fold_load(Folding *folding, const Expr *load) {
  const Expr *guard = load_guard(load) ? fold(folding, load_guard(load)) : NULL;
  if (guard && expr_is_number(guard, 0))
    return zero_like(load);
  const Index *subscripts[MAX_RANK];
  for (int i = 0; i < load->index_count; i++)
    subscripts[i] = index_rewrite(load->indices[i], fold_leaf, folding);
  if (folding->is_blocked)
    return NULL;
  const Expr *plain = expr_load(load->tensor, subscripts, NULL);
  const Stage *stage = load->tensor->stage;
  if (plain != load)
    return fold(folding, plain);
  if (!stage)
    return load->tensor->param->data ? read_array(folding, load, load->tensor->param->data)
                                     : block(folding, load->tensor->param);
  const Expr *value = stage->kind == STAGE_MAP
                          ? expr_substitute(stage->fields[0].value, stage->axes, subscripts)
                          : unroll_load(load, MOST_UNROLLED);
  return value ? fold(folding, value) : read_interpreted(folding, load);
}

static const Expr *simplify_condition(Folding *folding, const Expr *condition) {
  condition = ratio_compare(&folding->importer->builder, condition);
  Verdict verdict = decide(NULL, condition);
  return verdict == UNKNOWN ? condition : expr_bool(condition->ir, verdict == ALWAYS);
}

static const Expr *fold_prim(Folding *folding, const Expr *expr) {
  const Expr *operands[MAX_OPERANDS] = {0};
  Scalar constants[MAX_OPERANDS] = {0};
  bool is_constant = true;
  for (int i = 0; i < expr->count; i++) {
    operands[i] = fold(folding, expr->operands[i]);
    if (!operands[i])
      return NULL;
    is_constant &= operands[i]->kind == EXPR_CONSTANT;
    constants[i] = operands[i]->constant;
    if (is_constant && expr->prim == PRIM_SELECT)
      return fold(folding, expr->operands[constants[0].bits ? 1 : 2]);
  }
  if (prim_is_check(expr->prim) && is_constant && constants[1].bits && !constants[0].bits)
    importer_refuse(folding->importer, "an index that this depends on is out of range");
  if (prim_is_check(expr->prim))
    return operands[0];
  if (is_constant)
    return expr_constant(expr->ir, prim_evaluate(expr->prim, expr->type, constants));
  const Expr *rebuilt = expr_prim(expr->prim, expr->type, operands);
  return expr->type == TYPE_BOOL ? simplify_condition(folding, rebuilt) : rebuilt;
}

static const Expr *fold_node(Folding *folding, const Expr *expr) {
  switch (expr->kind) {
  case EXPR_INDEX:
    return expr_index(index_rewrite(expr->indices[0], fold_leaf, folding));
  case EXPR_LOAD:
    return fold_load(folding, expr);
  case EXPR_PRIM:
    return fold_prim(folding, expr);
  default:
    return expr;
  }
}

static const Expr *fold(Folding *folding, const Expr *expr) {
  if (folding->is_blocked || folding->depth == DEEPEST_FOLD || --*folding->steps_left < 0)
    return block(folding, NULL);
  const Expr *folded = map_get(&folding->done, expr);
  if (folded)
    return folded;
  folding->depth++;
  folded = fold_node(folding, expr);
  folding->depth--;
  if (folding->is_blocked)
    return NULL;
  map_put(&folding->done, expr, folded);
  return folded;
}

static void assume(Folding *folding, const Expr *condition, bool holds) {
  map_put(&folding->done, condition, expr_bool(condition->ir, holds));
  if (expr_is_prim(condition, PRIM_NOT))
    assume(folding, condition->operands[0], !holds);
  for (int i = 0; i < 2 && holds && expr_is_prim(condition, PRIM_AND); i++)
    assume(folding, condition->operands[i], true);
}

// Inside a branch, loads are guarded by its condition, which would be in the way.
static Folding start_folding(Importer *importer, bool counts_lengths) {
  Folding folding = {importer, counts_lengths, &importer->steps_left,
                     .done = {.arena = importer->ir->arena}};
  if (importer->builder.path.uniform)
    assume(&folding, importer->builder.path.uniform, true);
  return folding;
}

static const Expr *element_at(Importer *importer, Value value, int64_t position) {
  Shape shape = value_shape(value);
  const Index *subscripts[MAX_RANK];
  FOR_EACH_REVERSED (extent, shape) {
    subscripts[extent_at] = index_constant(importer->ir, position % extent->range.low);
    position /= extent->range.low;
  }
  Value element = value_load(value, subscripts, NULL);
  return element.is_literal ? element.expr : value_convert(&importer->builder, element, value.type);
}

static _Noreturn void refuse_unknown(const Folding *folding, const char *what) {
  if (folding->meets_counter || (folding->obstacle && folding->obstacle->kind == PARAM_INOUT))
    importer_refuse(folding->importer, "%s differs from round to round", what);
  if (folding->obstacle)
    demand_port(folding->importer, folding->obstacle, what);
  importer_refuse(folding->importer,
                  "%s must be known at compile time, and takes too long to work out; store it in "
                  "the model as a constant",
                  what);
}

Scalar known_scalar(Importer *importer, Value value, int64_t position, const char *what) {
  Folding folding = start_folding(importer, true);
  const Expr *element = fold(&folding, element_at(importer, value, position));
  if (element && element->kind != EXPR_CONSTANT)
    block_by_symbols(&folding, element);
  if (!element || folding.is_blocked)
    refuse_unknown(&folding, what);
  return element->constant;
}

int64_t known_integer(Importer *importer, const Index *size, const char *what) {
  return (int64_t)known_scalar(importer, value_of_index(size), 0, what).bits;
}

const Index *known_size(Importer *importer, Value value, int64_t position, const char *what) {
  Folding folding = start_folding(importer, false);
  const Expr *element = element_at(importer, value, position);
  const Index *size = fold_to_size(&folding, expr_as_type(TYPE_I64, element));
  if (size)
    return size;
  Scalar number = scalar_cast(known_scalar(importer, value, position, what), TYPE_I64);
  return index_constant(importer->ir, (int64_t)number.bits);
}

const Expr *known_only_element(Importer *importer, Value value) {
  enum { FEW_STEPS = 2000 };
  Shape shape = value_shape(value);
  FOR_EACH (extent, shape)
    if (!index_is(extent, 1))
      return NULL;
  Folding folding = start_folding(importer, false);
  folding.steps_left = &(int){FEW_STEPS};
  return fold(&folding, element_at(importer, value, 0));
}
