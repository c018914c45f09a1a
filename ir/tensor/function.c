// Construction of functions and their parameters.
#include "ir/tensor/function.h"

#include <assert.h>

#include "ir/tensor/conditions.h"

Function *function_create(Ir *ir, const char *op, Position position) {
  Function function = {.ir = ir, .op = op, .position = position};
  return arena_copy(ir->arena, &function, sizeof function);
}

Function guard_body(const Function *function, const Guard *guard, const Facts **facts) {
  Function body = *function;
  body.stages = guard->stages;
  *facts = facts_joined(*facts, guard->facts);
  return body;
}

const char *function_name(const Function *function) {
  const char *name = function->op;
  FOR_EACH (generic, function->generics) {
    bool negative = generic.value[0] == '-';
    name = arena_format(function->ir->arena, "%s_%s%s", name, negative ? "m" : "",
                        generic.value + negative);
  }
  return name;
}

Param *param_create(Ir *ir, ParamKind kind, const char *name, DType type) {
  Param *param = NEW(ir->arena, Param);
  *param = (Param){.kind = kind, .name = name, .position = ir->position, .type = type};
  if (param_is_tensor(param))
    param->address =
        symbol_create(ir, arena_format(ir->arena, "%s.address", name), type_range(TYPE_I64));
  else if (kind == PARAM_DIMENSION)
    param->symbol = symbol_create(ir, name, (Interval){0, MAX_DIMENSION});
  else if (!type_is_float(type))
    param->symbol = symbol_create(ir, name, type_range(type));
  return param;
}

void param_set_shape(Param *param, const Index *const *shape, int rank) {
  param->tensor = tensor_create(param->address->index->ir, param->name, param->type, shape, rank);
  param->tensor->param = param;
}

void param_make_optional(Param *param) {
  Ir *ir = param->address->index->ir;
  param->present =
      symbol_create(ir, arena_format(ir->arena, "%s.present", param->name), (Interval){0, 1});
}

const char *param_kind_name(ParamKind kind) {
  static const char *const names[] = {
      [PARAM_INPUT] = "input",         [PARAM_INOUT] = "inout", [PARAM_OUTPUT] = "output",
      [PARAM_DIMENSION] = "dimension", [PARAM_ATTR] = "attr",   [PARAM_CONST] = "const"};
  return names[kind];
}

bool param_is_tensor(const Param *param) {
  return param->kind == PARAM_INPUT || param_is_written(param);
}

bool param_is_written(const Param *param) {
  return param->kind == PARAM_INOUT || param->kind == PARAM_OUTPUT;
}

const Expr *param_is_present(const Param *param) {
  return param->present ? expr_cast(TYPE_BOOL, expr_index(param->present->index)) : NULL;
}

void function_require(Function *function, const Expr *condition, int status, const char *reason) {
  Ir *ir = function->ir;
  assert(!condition->axes.count && !condition->has_loads);
  if (decide(NULL, condition) == ALWAYS)
    return;
  FOR_EACH (check, function->checks)
    if (check.condition == condition)
      return;
  PUSH(ir->arena, function->checks, (Check){condition, status, ir->position, reason});
  ir->facts = facts_assume(ir->facts, condition, true);
}

void add_dependencies(const Function *function, Map *stages) {
  FOR_EACH_REVERSED (stage, function->stages) {
    Tensors inputs = map_get(stages, stage) ? stage_inputs(stage) : (Tensors){0};
    FOR_EACH (input, inputs)
      if (input->stage)
        map_add(stages, input->stage);
  }
}

void put_stages_first(Function *function, Map *first) {
  add_dependencies(function, first);
  Stages all = function->stages;
  function->stages = (Stages){0};
  for (int round = 0; round < 2; round++)
    FOR_EACH (stage, all)
      if ((map_get(first, stage) != NULL) == (round == 0))
        PUSH(function->ir->arena, function->stages, stage);
}
