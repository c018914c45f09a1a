// A graph to a function: first all that kiln lacks, then the signature, the ops and the stores.
#include <string.h>

#include "frontends/foreign.h"
#include "frontends/mindspore/apply.h"
#include "frontends/mindspore/fractal.h"
#include "frontends/mindspore/mindspore.h"
#include "ir/numpy/movement.h"
#include "ir/numpy/outputs.h"

enum { MAX_ARGUMENTS = 4096 };

typedef struct KernelSurvey {
  Diagnostics *diagnostics;
  const KernelGraph *graph;
  Map said;
} KernelSurvey;

// Says each thing once, where it first appears.
PRINTF_LIKE(3, 4)
static void refuse(KernelSurvey *survey, Position position, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *message = arena_vformat(survey->diagnostics->arena, format, arguments);
  va_end(arguments);
  if (!map_get_named(&survey->said, message))
    report(survey->diagnostics, SEVERITY_ERROR, position, "%s", message);
  map_put_named(&survey->said, message, message);
}

// A fused kernel's attrs count the axes that are stored, so most of its ops work in any layout.
static void survey_ports(KernelSurvey *survey, Ports ports, const KernelOperator *row) {
  FOR_EACH (port, ports) {
    if (!port)
      continue;
    if (!port->has_type)
      refuse(survey, port->position, "kiln lacks the type '%s'", port->type_name);
    else if (port_bytes(port) < 0)
      refuse(survey, port->position,
             "kiln lacks sizes that are known only at run time; write each shape out");
    bool is_unknown_matrix = row && row->traits & ON_MATRICES && !port_is_fractal(port);
    if (!port_is_plain(port) && (survey->graph->is_tbe || is_unknown_matrix))
      refuse(survey, port->position,
             "kiln lacks the layout '%s'; have MindSpore choose a plain one, such as NCHW or ND",
             port->format);
    if (port->is_complex && row && !(row->traits & ON_COMPLEX))
      refuse(survey, port->position,
             "kiln lacks arithmetic on complex numbers; take them apart with CReal and CImag");
  }
}

static bool is_input(const KernelGraph *graph, const Port *definition) {
  FOR_EACH (input, graph->inputs)
    if (input == definition)
      return true;
  return false;
}

// A fused kernel does not tell a tensor's original layout, so nothing says how to reorder it.
static void survey_reordering(KernelSurvey *survey, const GraphOp *op) {
  const Port *from = op->operands.count ? op->operands.items[0] : NULL;
  const Port *to = op->results.count ? op->results.items[0] : NULL;
  if (from && to && !port_is_fractal(from) && !port_is_fractal(to))
    refuse(survey, op->position, "kiln has TransData only to and from FRACTAL_NZ; use Transpose");
}

static void survey_op(KernelSurvey *survey, const GraphOp *op) {
  const KernelOperator *row = find_kernel_operator(op->name, survey->graph->is_tbe);
  if (!row)
    refuse(survey, op->position, "kiln lacks the op '%s'%s", op->name,
           kernel_operator_advice(survey->diagnostics->arena, op->name));
  survey_ports(survey, op->operands, row);
  survey_ports(survey, op->results, row);
  if (!survey->graph->is_tbe && row == find_kernel_operator("TransData", false))
    survey_reordering(survey, op);
  const Port *target = op->operands.count ? op->operands.items[0] : NULL;
  if (row && row->traits & UPDATES && target && !is_input(survey->graph, target->definition))
    refuse(survey, target->position, "%s writes to '%s', which must be an input of the kernel",
           op->name, target->name);
}

static void survey_graph(Diagnostics *diagnostics, const KernelGraph *graph) {
  if (graph->inputs.count + graph->outputs.count > MAX_ARGUMENTS)
    fail(diagnostics, graph->position, "a kernel may have at most %d arguments", MAX_ARGUMENTS);
  KernelSurvey survey = {diagnostics, graph, {.arena = diagnostics->arena}};
  survey_ports(&survey, graph->inputs, NULL);
  FOR_EACH (op, graph->ops)
    survey_op(&survey, op);
  survey_ports(&survey, graph->outputs, NULL);
  if (survey.said.count)
    give_up(diagnostics);
}

// The inputs that some op writes to.
static Map find_inouts(Arena *arena, const KernelGraph *graph) {
  Map inouts = {.arena = arena};
  FOR_EACH (op, graph->ops)
    if (find_kernel_operator(op->name, graph->is_tbe)->traits & UPDATES && op->operands.count &&
        op->operands.items[0])
      map_add(&inouts, op->operands.items[0]->definition);
  return inouts;
}

typedef struct KernelSignature {
  Map names;
  Ports ports; // of each parameter
} KernelSignature;

static void add_param(KernelImport *import, KernelSignature *signature, ParamKind kind,
                      Port *port) {
  Builder *builder = &import->builder;
  Ir *ir = builder->ir;
  ir->position = port->position;
  Param *param = param_create(ir, kind, foreign_name(&signature->names, port->name), port->type);
  Shape shape = extents_as_shape(ir, &port->stored);
  param_set_shape(param, shape.items, shape.count);
  PUSH(ir->arena, builder->function->params, param);
  PUSH(ir->arena, signature->ports, port);
  Value value = value_of_tensor(param->tensor);
  if (kind != PARAM_OUTPUT)
    port_set_value(import, port,
                   port->order ? value_transpose(builder, value, port->order) : value);
  else if (port->definition->is_fake)
    param_make_optional(param);
}

static Ports add_params(KernelImport *import) {
  const KernelGraph *graph = import->graph;
  Arena *arena = import->builder.ir->arena;
  KernelSignature signature = {.names = {.arena = arena}};
  Map inouts = find_inouts(arena, graph);
  FOR_EACH (input, graph->inputs)
    if (!map_get(&inouts, input))
      add_param(import, &signature, PARAM_INPUT, input);
  FOR_EACH (input, graph->inputs)
    if (map_get(&inouts, input))
      add_param(import, &signature, PARAM_INOUT, input);
  FOR_EACH (output, graph->outputs)
    add_param(import, &signature, PARAM_OUTPUT, output);
  return signature.ports;
}

static void store_result(KernelImport *import, const Param *param, const Port *port) {
  Builder *builder = &import->builder;
  builder->ir->position = port->position;
  Value value = param->kind == PARAM_OUTPUT ? port_value(import, port)
                                            : *(const Value *)map_get(&import->values, port);
  if (port->order) {
    int inverse[MAX_RANK];
    for (int i = 0; i < port->shape.count; i++)
      inverse[port->order[i]] = i;
    value = value_transpose(builder, value, inverse);
  }
  store_output(builder, param, value);
}

Function *mindspore_import(Diagnostics *diagnostics, const KernelGraph *graph) {
  survey_graph(diagnostics, graph);
  Ir *ir = ir_create(diagnostics);
  Function *function = function_create(ir, graph->name, graph->position);
  KernelImport import = {
      graph, {.ir = ir, .function = function}, {.diagnostics = diagnostics}, {.arena = ir->arena}};
  Ports ports = add_params(&import);
  FOR_EACH (op, graph->ops)
    apply_kernel_op(&import, op, find_kernel_operator(op->name, graph->is_tbe));
  FOR_EACH (port, ports)
    if (param_is_written(function->params.items[port_at]))
      store_result(&import, function->params.items[port_at], port);
  return function;
}
