// In a function of its own, `...` is one axis, and a list is a parameter for each item.
#include "frontends/lang/signatures.h"

#include <string.h>

#include "frontends/lang/declarations.h"
#include "frontends/lang/expressions.h"
#include "frontends/lang/indices.h"
#include "frontends/lang/records.h"
#include "frontends/lang/statements.h"
#include "ir/numpy/complex.h"
#include "ir/numpy/outputs.h"
#include "ir/numpy/promotion.h"
#include "ir/tensor/print.h"
#include "ir/tensor/signature.h"

int evaluate_item_count(Scope *scope, Declaration list) {
  FreeNames names = {0};
  find_free_names(scope, list.count, &names);
  FOR_EACH (name, names.unbound)
    fail_at(scope, name->token.position,
            "the length of a list must be known at compile time; give '%s' its values, as in "
            "'generic: {%s: [2, 3]}'",
            name->token.text, name->token.text);
  Object object = evaluate(scope, list.count);
  int64_t count = object_integer(scope, &object, "the length of a list");
  if (count < 1 || count > MAX_LIST_ITEMS)
    fail_at(scope, object.position, "a list has from 1 to %d tensors", MAX_LIST_ITEMS);
  return (int)count;
}

Objects list_items(Scope *scope, const char *name, int count, const Object *object) {
  if (object->kind != OBJECT_TUPLE)
    builder_fail(&scope->builder, "'%s' is a list, but this is %s; write [a, b], or split(x, n)",
                 name, object_text(scope, object));
  if (object->tuple.count != count)
    builder_fail(&scope->builder, "the length of the list '%s' is %d, not %d", name, count,
                 object->tuple.count);
  return object->tuple;
}

static bool signature_uses(const OpSyntax *op, const char *name) {
  const Declarations tensors[] = {op->inputs, op->inouts, op->outputs};
  for (int i = 0; i < COUNT_OF(tensors); i++)
    FOR_EACH (tensor, tensors[i])
      if (tensor.type && node_mentions(tensor.type, name))
        return true;
  return map_get_named(&op->names, name) != NULL;
}

const char *ellipsis_name(Arena *arena, const OpSyntax *op) {
  const char *name = "leading";
  for (int number = 2; signature_uses(op, name); number++)
    name = arena_format(arena, "leading%d", number);
  return name;
}

void bind_ellipsis(Scope *scope, Param *dimension) {
  Object size = scope_find(scope, dimension->name)->object;
  scope_undo(scope, scope->changes.count - 1);
  scope_define(scope, "...", object_of_tuple(scope, object_items(scope, &size)));
  dimension->is_ellipsis = true;
}

static const Index *evaluate_stride(Scope *scope, const Node *node) {
  FreeNames names = {0};
  find_free_names(scope, node, &names);
  FOR_EACH (name, names.unbound)
    fail_at(scope, name->token.position,
            "unknown name '%s'; declare it under 'attrs', as in '%s: i64'", name->token.text,
            name->token.text);
  Object stride = evaluate(scope, node);
  const Index *size = object_size(scope, &stride, "a stride");
  if (index_has_length(size))
    fail_at(scope, stride.position, "a stride must be known on entry");
  return size;
}

void complete_tensor(Scope *scope, Param *param, Declaration declaration) {
  FOR_EACH (length, declaration.lengths)
    if (length)
      param_set_length(param, length_at, (Param *)scope_find(scope, length->token.text)->argument);
  if (!declaration.strides || !param_public_rank(param))
    return;
  const Index **strides = NEW_ARRAY(scope->ir->arena, const Index *, param->tensor->rank);
  FOR_EACH (stride, declaration.strides->parts)
    strides[stride_at] = evaluate_stride(scope, stride);
  param_set_public_strides(param, strides);
}

void check_attr(const Builder *builder, Value value, const char *name, DType type) {
  if (type != TYPE_BOOL || !value_is_flag(value))
    check_storable(builder, value, name, type);
}

void bind_consts(Scope *scope, const OpSyntax *op) {
  FOR_EACH (constant, op->consts) {
    scope->ir->position = constant.position;
    scope_define(scope, constant.name,
                 constant.data ? object_of_const(scope, constant.name, constant.data)
                               : object_of_record(scope, constant.record));
  }
}

static Params find_tensors(const Scope *scope, ParamKind kind, const char *name,
                           Position position) {
  Params found = {0};
  Suggestion suggestion = {.word = name};
  FOR_EACH (param, scope->builder.function->params) {
    if (param->kind != kind || param->is_length)
      continue;
    suggestion_offer(&suggestion, param_argument_name(param));
    if (strcmp(param_argument_name(param), name) == 0)
      PUSH(scope->ir->arena, found, param);
  }
  if (!found.count)
    fail_at(scope, position, "there is no %s '%s'%s", param_kind_name(kind), name,
            suggestion.best ? suggestion_text(&suggestion, scope->ir->arena)
                            : "; 'in_place' gives each output its input, as in {y: x}");
  return found;
}

void share_places(Scope *scope, const OpSyntax *op) {
  FOR_EACH (sharing, op->in_place) {
    Params outputs = find_tensors(scope, PARAM_OUTPUT, sharing.output, sharing.position);
    Params inputs = find_tensors(scope, PARAM_INPUT, sharing.input, sharing.position);
    if (inputs.count != outputs.count)
      fail_at(scope, sharing.position, "'%s' and '%s' are not equally many tensors", sharing.output,
              sharing.input);
    FOR_EACH (input, inputs) {
      if (input->in_place)
        fail_at(scope, sharing.position,
                "'%s' and '%s' cannot both take the place of '%s'; keep one",
                param_argument_name(input->in_place), sharing.output, sharing.input);
      input->in_place = outputs.items[input_at];
      outputs.items[input_at]->in_place = input;
    }
  }
}

// In a call, `...` may stand for any number of axes.
void check_but_for_lengths(Scope *scope, Value value, const Tensor *declared,
                           Declaration declaration) {
  Tensor real = *declared;
  Nodes axes = declared_axes(declaration);
  int shift = 0;
  FOR_EACH (length, declaration.lengths)
    if (length && value_rank(value) == real.rank)
      real.shape[length_at + shift] = value.tensor->shape[length_at + shift];
    else if (node_is_literal(axes.items[length_at], TOKEN_ELLIPSIS))
      shift = real.rank - axes.count;
  check_declared(scope, value, &real);
}

// The first output with this length, which decides it, and the axis there.
static const Param *first_with_length(const Function *function, const Param *length, int *axis) {
  for (Param *const *param = function->params.items;; param++)
    for (*axis = 0; (*param)->lengths && *axis < MAX_RANK; ++*axis)
      if ((*param)->lengths[*axis] == length)
        return *param;
}

static void store_length(Scope *scope, const Param *output, int axis, const Index *size) {
  Builder *builder = &scope->builder;
  const Param *length = output->lengths[axis];
  int first_axis = 0;
  const Param *first = first_with_length(builder->function, length, &first_axis);
  Position assigned_at = scope_find(scope, length->name)->assigned_at;
  if (assigned_at.source)
    fail_at(scope, assigned_at,
            "'%s' is the length of what '%s' is given; remove this, and cut the value, as in '%s = "
            "t[:n]'",
            length->name, output->name, output->name);
  const Index *decided = scope_find(scope, first->name)->object.value.tensor->shape[first_axis];
  if (!sizes_match(builder, size, decided))
    builder_fail(builder,
                 "'%s' and '%s' share the length '%s', but theirs are %s and %s; select both with "
                 "one mask, or give each a length of its own",
                 first->name, output->name, length->name, index_text(decided), index_text(size));
  if (output == first && axis == first_axis)
    store_output(builder, length, value_of_index(size));
}

void store_with_lengths(Scope *scope, const Param *output, Declaration declaration,
                        const Object *object) {
  if (object->kind == OBJECT_TUPLE)
    builder_fail(&scope->builder,
                 "'%s' is one tensor, but this is a tuple; pick one, as in nonzero(x)[0]",
                 output->name);
  Value value = object_value(scope, object);
  check_but_for_lengths(scope, value, param_public_tensor(output), declaration);
  store_output(&scope->builder, output, value);
  for (int i = 0; i < value_rank(value); i++)
    if (output->lengths[i])
      store_length(scope, output, i, value.tensor->shape[i]);
}
