// Lists and strides.
#include "ir/tensor/signature.h"

#include <assert.h>
#include <string.h>

#include "ir/tensor/conditions.h"
#include "ir/tensor/print.h"
#include "kiln/runtime.h"

const char *list_item_name(Arena *arena, const char *list, int item) {
  return arena_format(arena, "%s.item%d", list, item);
}

bool param_is_argument(const Param *param) {
  return param->item == 0;
}

const char *param_argument_name(const Param *param) {
  return param->list ? param->list : param->name;
}

const Param *function_argument(const Function *function, const char *name) {
  FOR_EACH (param, function->params)
    if (strcmp(param_argument_name(param), name) == 0)
      return param;
  return NULL;
}

typedef struct SymbolMention {
  const Var *symbol;
  bool is_found;
} SymbolMention;

static void note_mention(void *state, const Atom *leaf) {
  SymbolMention *mention = state;
  mention->is_found |= leaf->var == mention->symbol;
}

bool indices_mention(const Index *const *indices, int count, const Param *number) {
  SymbolMention mention = {.symbol = number->symbol};
  for (int i = 0; number->symbol && i < count; i++)
    index_visit(indices[i], note_mention, &mention);
  return mention.is_found;
}

DType param_public_type(const Param *param) {
  return param->is_complex ? type_complex(param->type) : param->type;
}

int param_public_rank(const Param *param) {
  return param->tensor->rank - param->is_complex;
}

const Index *const *param_public_strides(const Param *param) {
  if (!param->strides || !param->is_complex)
    return param->strides;
  Ir *ir = param->tensor->ir;
  const Index **strides = NEW_ARRAY(ir->arena, const Index *, MAX_RANK);
  for (int i = 0; i < param_public_rank(param); i++)
    strides[i] = index_exact_div(param->strides[i], index_constant(ir, 2));
  return strides;
}

Tensor *param_public_tensor(const Param *param) {
  Tensor *tensor = param->tensor;
  return param->is_complex ? tensor_create(tensor->ir, tensor->name, param_public_type(param),
                                           tensor->shape, param_public_rank(param))
                           : tensor;
}

void param_set_public_shape(Param *param, DType type, const Index *const *shape, int rank) {
  param->type = type_part(type);
  param_set_shape(param, shape, rank);
  if (!type_is_complex(type))
    return;
  Ir *ir = param->tensor->ir;
  if (rank == MAX_RANK)
    fail(ir->diagnostics, param->position, "a complex argument may have at most %d axes",
         MAX_RANK - 1);
  param->is_complex = true;
  param->tensor->shape[param->tensor->rank++] = index_constant(ir, 2);
}

void param_set_public_strides(Param *param, const Index *const *strides) {
  param->strides = strides;
  if (!strides || !param->is_complex)
    return;
  Ir *ir = param->tensor->ir;
  const Index **doubled = NEW_ARRAY(ir->arena, const Index *, param->tensor->rank);
  for (int i = 0; i < param->tensor->rank; i++)
    doubled[i] = i < param_public_rank(param) ? index_times(strides[i], 2) : index_constant(ir, 1);
  param->strides = doubled;
}

void param_set_length(Param *output, int axis, Param *length) {
  if (!output->lengths)
    output->lengths = NEW_ARRAY(output->address->index->ir->arena, const Param *, MAX_RANK);
  output->lengths[axis] = length;
  length->is_length = true;
}

bool param_has_inner_lengths(const Param *param) {
  for (int i = 1; param->lengths && i < MAX_RANK; i++)
    if (param->lengths[i])
      return true;
  return false;
}

bool param_is_capacity(const Param *param) {
  return param->kind == PARAM_DIMENSION && param->has_default;
}

bool param_keeps_elements(const Param *param) {
  return param->kind == PARAM_INOUT || param->lengths;
}

const Index *strided_offset(const Tensor *view, const Index *const *strides,
                            const Index *const *subscripts) {
  if (!strides)
    return index_flatten(view->ir, subscripts, view->shape, view->rank);
  const Index *offset = index_constant(view->ir, 0);
  for (int i = 0; i < view->rank; i++)
    offset = index_add(offset, index_mul(subscripts[i], strides[i]));
  return offset;
}

const Index *strided_span(const Tensor *view, const Index *const *strides) {
  if (!strides)
    return tensor_size(view);
  const Index *last[MAX_RANK] = {0};
  for (int i = 0; i < view->rank; i++)
    last[i] = index_plus(view->shape[i], -1);
  return index_max(index_plus(strided_offset(view, strides, last), 1), index_constant(view->ir, 0));
}

// A step along an axis must clear all that the axes with no larger stride reach.
static const Expr *clears_inner_axes(const Param *view, int axis) {
  Ir *ir = view->tensor->ir;
  const Index *stride = view->strides[axis];
  const Expr *zero = expr_int(ir, TYPE_I64, 0);
  const Expr *reach = zero;
  for (int i = 0; i < view->tensor->rank; i++) {
    const Expr *is_inner = condition_at_most(view->strides[i], stride);
    if (i == axis || decide(NULL, is_inner) == NEVER)
      continue;
    const Expr *own =
        expr_index(index_mul(index_plus(view->tensor->shape[i], -1), view->strides[i]));
    own = decide(NULL, is_inner) == ALWAYS ? own : expr_select(is_inner, own, zero);
    reach = reach == zero ? own : expr_binary(PRIM_ADD, reach, own);
  }
  return expr_binary(PRIM_OR, condition_at_most(view->tensor->shape[axis], index_constant(ir, 1)),
                     expr_binary(PRIM_LT, reach, expr_index(stride)));
}

void function_require_strides(Function *function, const Param *view) {
  Ir *ir = function->ir;
  const Index *zero = index_constant(ir, 0);
  for (int i = 0; i < view->tensor->rank; i++) {
    const Expr *is_forward = condition_at_most(zero, view->strides[i]);
    if (decide(NULL, is_forward) == NEVER)
      fail(ir->diagnostics, view->position,
           "the stride %s of '%s' is negative; reverse the axis in the body, as in x[::-1]",
           index_text(view->strides[i]), param_argument_name(view));
    function_require(function, is_forward, KILN_BAD_SIZE,
                     arena_format(ir->arena, "%s >= 0", index_text(view->strides[i])));
  }
  if (!param_is_written(view) || !view->tensor->rank)
    return;
  const Expr *are_apart = NULL;
  for (int i = 0; i < view->tensor->rank; i++)
    are_apart = expr_both(are_apart, clears_inner_axes(view, i));
  for (int i = 0; i < view->tensor->rank; i++)
    are_apart = expr_binary(PRIM_OR, are_apart, condition_equal(view->tensor->shape[i], zero));
  function_require(
      function, are_apart, KILN_BAD_SIZE,
      arena_format(ir->arena, "the elements of %s do not overlap", param_argument_name(view)));
}

bool params_coincide(const Param *a, const Param *b) {
  const Tensor *first = a->tensor;
  const Tensor *second = b->tensor;
  if (first->rank != second->rank || type_bytes(a->type) != type_bytes(b->type))
    return false;
  const Index *subscripts[MAX_RANK] = {0};
  axes_as_subscripts(tensor_axes(first), subscripts);
  return strided_offset(first, a->strides, subscripts) ==
         strided_offset(second, b->strides, subscripts);
}

const char *param_type_text(const Param *param) {
  const Tensor *tensor = param->tensor;
  if (!tensor)
    return type_name(param->type);
  Text text = {.arena = tensor->ir->arena};
  int rank = param_public_rank(param);
  const Index *const *strides = param_public_strides(param);
  text_format(&text, "%s[", type_name(param_public_type(param)));
  for (int i = 0; i < rank; i++) {
    text_put(&text, i ? ", " : "");
    if (param->lengths && param->lengths[i])
      text_format(&text, "%s <= ", param->lengths[i]->name);
    text_put(&text, index_text(tensor->shape[i]));
  }
  text_put(&text, "]");
  for (int i = 0; strides && i < rank; i++)
    text_format(&text, "%s%s%s", i ? ", " : " strides(", index_text(strides[i]),
                i + 1 == rank ? ")" : "");
  if (param->list)
    text_format(&text, " * %d", param->item_count);
  return text_string(&text);
}
