// A size that shows no bound gives the function a capacity. A signature may name that itself, to
// bound an output with it, as in f32[K <= capacity].
#include "frontends/lang/extents.h"

#include <string.h>

#include "ir/numpy/data_sizes.h"
#include "ir/tensor/signature.h"

static bool is_decided_by_inputs(const Function *function, const Param *dimension) {
  FOR_EACH (param, function->params)
    if (param->kind != PARAM_OUTPUT && param->tensor &&
        indices_mention(param->tensor->shape, param->tensor->rank, dimension))
      return true;
  return false;
}

static bool is_taken(const Function *function, const char *name) {
  FOR_EACH (generic, function->generics)
    if (strcmp(generic.name, name) == 0)
      return true;
  FOR_EACH (constant, function->consts)
    if (strcmp(constant->name, name) == 0)
      return true;
  return function_argument(function, name) != NULL;
}

const Index *function_capacity(Function *function) {
  Ir *ir = function->ir;
  const char *name = CAPACITY_NAME;
  for (int number = 2; is_taken(function, name); number++) {
    Param *known = (Param *)function_argument(function, name);
    if (known && known->kind == PARAM_DIMENSION && !is_decided_by_inputs(function, known))
      return use_as_capacity(known);
    name = arena_format(ir->arena, "capacity_%d", number);
  }
  PUSH(ir->arena, function->params, param_create(ir, PARAM_DIMENSION, name, TYPE_I64));
  return use_as_capacity(LAST(function->params));
}

const Index *object_extent(Scope *scope, const Object *object, const char *what) {
  if (object->kind != OBJECT_VALUE || !is_number_from_data(object->value))
    return object_size(scope, object, what);
  Builder *builder = &scope->builder;
  const Index *size = length_from_bounded_value(builder, object->value);
  return size ? size
              : length_from_value(builder, object->value, function_capacity(builder->function));
}
