// Variants mostly derive the same consts, so one is found again by its formula and its sources.
#include "ir/tensor/consts.h"

#include <assert.h>
#include <string.h>

#include "ir/tensor/conditions.h"
#include "ir/tensor/print.h"
#include "ir/tensor/rewrite.h"
#include "ir/unit.h"

#define FORMULA_HEADING "function formula\n"

static bool has_name(Params params, const char *name) {
  FOR_EACH (param, params)
    if (strcmp(param->name, name) == 0)
      return true;
  return false;
}

static Param *add_const(Function *function, const char *name, DType type) {
  Ir *ir = function->ir;
  Param *param = NEW(ir->arena, Param);
  *param = (Param){PARAM_CONST, name, ir->position, .type = type};
  for (int number = function->consts.count;
       has_name(function->params, param->name) || has_name(function->consts, param->name); number++)
    param->name = arena_format(ir->arena, "%s_%d", name, number);
  param->tensor = tensor_create(ir, param->name, type, NULL, 0);
  param->tensor->param = param;
  PUSH(ir->arena, function->consts, param);
  return param;
}

Tensor *function_const(Function *function, const char *name, const Array *data) {
  Ir *ir = function->ir;
  assert(array_bytes(data) <= MAX_CONST_BYTES);
  FOR_EACH (known, function->consts)
    if (known->data == data || (type_is_complex(data->type) && known->data->data == data->data))
      return known->tensor;
  if (type_is_complex(data->type)) {
    Array floats = array_as_floats(*data);
    data = arena_copy(ir->arena, &floats, sizeof floats);
  }
  Param *param = add_const(function, name, data->type);
  param->data = data;
  for (int i = 0; i < data->rank; i++)
    param->tensor->shape[param->tensor->rank++] = index_constant(ir, data->shape[i]);
  return param->tensor;
}

static const char *formula_text(const Function *formula) {
  Text text = {.arena = formula->ir->arena};
  text_format(&text, TEXT_HEADING " %d\n" FORMULA_HEADING, TEXT_VERSION);
  Printer printer = printer_create(&text);
  printer.depth = 1;
  print_signature(&printer, formula);
  print_stages(&printer, formula);
  return text_string(&text);
}

const char *formula_body(const char *formula) {
  return strstr(formula, FORMULA_HEADING) + strlen(FORMULA_HEADING);
}

static bool is_same_derivation(const Derivation *a, const Derivation *b) {
  bool is_same = a->sources.count == b->sources.count;
  FOR_EACH (source, a->sources)
    is_same = is_same && source == b->sources.items[source_at];
  return is_same && strcmp(a->formula, b->formula) == 0;
}

Tensor *function_const_of_formula(Function *function, const char *name, const Function *formula,
                                  Params sources, Interval range) {
  Derivation derivation = {formula_text(formula), sources, range};
  FOR_EACH (known, function->consts)
    if (known->derivation && is_same_derivation(known->derivation, &derivation))
      return known->tensor;
  const Tensor *result = LAST(formula->params)->tensor;
  Param *param = add_const(function, name, result->type);
  param->derivation = arena_copy(function->ir->arena, &derivation, sizeof derivation);
  for (int i = 0; i < result->rank; i++)
    param->tensor->shape[param->tensor->rank++] = result->shape[i];
  return param->tensor;
}

static Param *add_tensor(Function *formula, ParamKind kind, const char *name, const Tensor *like) {
  Param *param = param_create(formula->ir, kind, name, like->type);
  param_set_shape(param, like->shape, like->rank);
  PUSH(formula->ir->arena, formula->params, param);
  return param;
}

// The names in a formula are all alike, so that equal layers have one text.
Tensor *function_derive_const(Function *function, Stages stages, Tensor *result, Interval range) {
  Ir *ir = function->ir;
  const Facts *facts = ir->facts;
  ir->facts = NULL;
  Function *formula = function_create(ir, "formula", ir->position);
  formula->numerics.math = function->numerics.math;
  Rewriter copier = rewriter_create(ir, NULL, NULL);
  Params sources = {0};
  FOR_EACH (stage, stages) {
    Tensors inputs = stage_inputs(stage);
    FOR_EACH (input, inputs)
      if (!input->stage && !map_get(&copier.tensors, input)) {
        const char *name = arena_format(ir->arena, "source%d", sources.count);
        map_put(&copier.tensors, input, add_tensor(formula, PARAM_INPUT, name, input)->tensor);
        PUSH(ir->arena, sources, (Param *)input->param);
      }
  }
  formula->stages = rewrite_copies(&copier, stages);
  FOR_EACH (stage, formula->stages) {
    stage->fused = 0;
    for (int i = 0; i < stage->field_count; i++)
      stage->fields[i].tensor->name = "value";
  }
  Tensor *copy = map_get(&copier.tensors, result);
  copy->param = add_tensor(formula, PARAM_OUTPUT, "result", copy);
  const char *name = sources.count ? sources.items[0]->name : "table";
  Tensor *derived = function_const_of_formula(function, name, formula, sources, range);
  ir->facts = facts;
  return derived;
}

bool tensor_is_const(const Tensor *tensor) {
  return !tensor->stage && tensor->param && tensor->param->kind == PARAM_CONST;
}

Interval const_range(const Param *constant) {
  return constant->derivation ? constant->derivation->range : type_range(constant->type);
}
