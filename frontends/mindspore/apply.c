// Each value has the type and shape that the file declares for it. Files are careless about axes of
// one element, so shapes need only agree in the others.
#include "frontends/mindspore/apply.h"

#include <string.h>

#include "frontends/foreign.h"
#include "frontends/formula.h"
#include "frontends/mindspore/attrs.h"
#include "frontends/mindspore/fractal.h"
#include "frontends/mindspore/slices.h"
#include "ir/numpy/elementwise.h"
#include "ir/numpy/literals.h"
#include "ir/numpy/movement.h"

typedef struct Application {
  KernelImport *import;
  Builder *builder;
  const GraphOp *op;
  const KernelOperator *row;
  Scope scope;
  int fractal_rank; // the highest of an operand in FRACTAL_NZ, or 0
  Objects results;
} Application;

Shape extents_as_shape(Ir *ir, const Extents *extents) {
  return constant_shape(ir, extents->items, extents->count);
}

static Shape without_ones(const Shape *shape) {
  Shape rest = {0};
  FOR_EACH (extent, *shape)
    if (!index_is(extent, 1))
      rest.items[rest.count++] = extent;
  return rest;
}

static bool has_shape_of(Builder *builder, Value value, const Port *port) {
  Shape own = value_shape(value);
  Shape declared = extents_as_shape(builder->ir, &port->shape);
  own = without_ones(&own);
  declared = without_ones(&declared);
  return shapes_match(builder, &own, &declared);
}

// The value must have the port's shape but for axes of one element, or stretch to it.
static Value conform(Builder *builder, Value value, const Port *port) {
  Shape shape = extents_as_shape(builder->ir, &port->shape);
  value = value_as_tensor(builder, value_retype(builder, value, port->type));
  Shape own = value_shape(value);
  if (shapes_match(builder, &own, &shape))
    return value;
  return has_shape_of(builder, value, port) ? value_reshape(builder, value, &shape)
                                            : value_broadcast(builder, value, &shape);
}

void port_set_value(KernelImport *import, const Port *definition, Value value) {
  map_put(&import->values, definition, arena_copy(import->values.arena, &value, sizeof value));
}

Value port_value(KernelImport *import, const Port *port) {
  Builder *builder = &import->builder;
  Value value = *(const Value *)map_get(&import->values, port->definition);
  if (value.type == port->type && has_shape_of(builder, value, port))
    return conform(builder, value, port);
  Diagnostics *diagnostics = builder->ir->diagnostics;
  report(diagnostics, SEVERITY_ERROR, port->position, "'%s' is %s here, but was defined as %s",
         port->name, port_text(diagnostics->arena, port),
         port_text(diagnostics->arena, port->definition));
  report(diagnostics, SEVERITY_NOTE, port->definition->position, "this defines it");
  give_up(diagnostics);
}

static Object operand_object(Application *application, const Port *port) {
  Builder *builder = application->builder;
  unsigned traits = application->row->traits;
  Value value =
      port->literal ? literal_operand(builder, port) : port_value(application->import, port);
  bool is_number = !value.tensor && traits & ON_ELEMENTS && has_shape_of(builder, value, port);
  if (port->literal && !is_number)
    value = conform(builder, value_cast(builder, value, port->type), port);
  if (traits & ON_MATRICES && port_is_fractal(port))
    value = fractal_to_rows(builder, value);
  bool is_plain = !is_number && !port_is_fractal(port);
  if (traits & ON_ELEMENTS && is_plain && port->shape.count + 2 <= application->fractal_rank)
    value = fractal_from_rows(builder, value, true);
  return object_of_value(&application->scope, value);
}

// Gives the operands that are left.
static Ports bind_operands(Application *application) {
  Scope *scope = &application->scope;
  const GraphOp *op = application->op;
  NameList words = split_words(scope->ir->arena, application->row->operands);
  int count = op->operands.count;
  while (count && !op->operands.items[count - 1])
    count--;
  int taken = 0;
  FOR_EACH (word, words) {
    const char *name = arena_string(scope->ir->arena, word, strcspn(word, "?."));
    char mark = word[strlen(name)];
    Objects items = {0};
    for (; taken < count && op->operands.items[taken] && (mark == '.' || !items.count); taken++)
      PUSH(scope->ir->arena, items, operand_object(application, op->operands.items[taken]));
    if (!items.count && mark != '?')
      fail_at(scope, op->position, "%s lacks its operand number %d", op->name, taken + 1);
    scope_define(scope, name,
                 mark == '.'   ? object_of_tuple(scope, items)
                 : items.count ? items.items[0]
                               : (Object){OBJECT_NONE, .position = op->position});
  }
  if (taken < count && !op->operands.items[taken])
    fail_at(scope, op->position, "kiln cannot leave out operand %d of %s and take a later one",
            taken + 1, op->name);
  return (Ports){&op->operands.items[taken], .count = count - taken};
}

static void bind_result_type(Scope *scope, const Port *result) {
  Objects sizes = {0};
  FOR_EACH (size, result->shape)
    PUSH(scope->ir->arena, sizes, object_of_value(scope, literal_integer(&scope->builder, size)));
  scope_define(scope, "shape", object_of_tuple(scope, sizes));
  scope_define(scope, "T", object_of_type(scope, result->type));
}

static void run_formula(void *state) {
  Application *application = state;
  Scope *scope = &application->scope;
  const KernelOperator *row = application->row;
  Object object = row->build ? row->build(scope) : formula_evaluate(scope, row->formula);
  application->results = object_items(scope, &object);
}

// The language's advice, and the standard library's lines, are no use to a kernel file's owner.
static _Noreturn void blame_op(const Application *application, int first_message) {
  Diagnostics *diagnostics = application->builder->ir->diagnostics;
  const char *message = diagnostics->list.items[first_message].message;
  diagnostics->list.count = first_message;
  fail(diagnostics, application->op->position, "%s does not suit its operands or attrs: %s",
       application->op->name, without_advice(diagnostics->arena, message));
}

static void update_operand(Application *application, Value value) {
  const Port *target = application->op->operands.items[0]->definition;
  port_set_value(application->import, target, conform(application->builder, value, target));
}

static void define_result(Application *application, const Port *port, Value value) {
  Builder *builder = application->builder;
  Ir *ir = builder->ir;
  Shape shape = extents_as_shape(ir, &port->shape);
  if (application->row->traits & ON_MATRICES && port_is_fractal(port))
    value = fractal_from_rows(builder, value, false);
  else if (application->row->traits & ON_MATRICES && application->fractal_rank)
    value = crop_to_shape(builder, value, &shape);
  if (!has_shape_of(builder, value, port))
    fail(ir->diagnostics, port->position, "%s gives %s, but '%s' is declared as %s",
         application->op->name, value_text(ir, value), port->name, port_text(ir->arena, port));
  port_set_value(application->import, port, conform(builder, value, port));
}

// Those tensors that the op made itself get the names of its results.
static void name_results(const Application *application, int first_stage) {
  Stages stages = application->builder->function->stages;
  FOR_EACH (port, application->op->results) {
    const Value *value = port ? map_get(&application->import->values, port) : NULL;
    for (int i = first_stage; value && i < stages.count; i++)
      if (stages.items[i] == value->tensor->stage)
        value->tensor->name = port->name;
  }
}

void apply_kernel_op(KernelImport *import, const GraphOp *op, const KernelOperator *row) {
  Builder *builder = &import->builder;
  Diagnostics *diagnostics = builder->ir->diagnostics;
  builder->ir->position = op->position;
  int first_stage = builder->function->stages.count;
  Application application = {import, builder, op, row,
                             .scope = formula_scope(&import->catalog, builder)};
  FOR_EACH (port, op->operands)
    if (port && port_is_fractal(port) && port->shape.count > application.fractal_rank)
      application.fractal_rank = port->shape.count;
  if (!op->results.count || !op->results.items[0])
    builder_fail(builder, "%s has no result; describe one among its outputs", op->name);
  bind_kernel_attrs(&application.scope, row, op, bind_operands(&application));
  bind_result_type(&application.scope, op->results.items[0]);
  int first_message = diagnostics->list.count;
  if (!diagnostics_try(diagnostics, run_formula, &application))
    blame_op(&application, first_message);
  int updates = (row->traits & UPDATES) != 0;
  if (updates)
    update_operand(&application, application.results.items[0].value);
  FOR_EACH (port, op->results) {
    if (port && updates + port_at >= application.results.count)
      fail(diagnostics, port->position, "%s has no result number %d", op->name, port_at + 1);
    if (port)
      define_result(&application, port, application.results.items[updates + port_at].value);
  }
  name_results(&application, first_stage);
}
