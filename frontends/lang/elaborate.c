// An op from its signature to its results: parameters, entry checks, guards, body, final stores.
#include "frontends/lang/elaborate.h"

#include <string.h>

#include "frontends/lang/choices.h"
#include "frontends/lang/declarations.h"
#include "frontends/lang/expressions.h"
#include "frontends/lang/indices.h"
#include "frontends/lang/signatures.h"
#include "frontends/lang/statements.h"
#include "frontends/lang/types.h"
#include "ir/numpy/lengths.h"
#include "ir/numpy/literals.h"
#include "ir/numpy/outputs.h"
#include "ir/numpy/promotion.h"
#include "ir/numpy/sizes.h"
#include "ir/numpy/weak.h"
#include "ir/tensor/conditions.h"
#include "ir/tensor/dead.h"
#include "ir/tensor/print.h"
#include "ir/tensor/repeat.h"
#include "ir/tensor/signature.h"
#include "kiln/runtime.h"

// One combination of an op's generics.
typedef struct Instance {
  Scope scope;
  const OpSyntax *op;
  Function *function;
  int combination;
  Declarations tensors; // of the first parameters
} Instance;

static const char *generic_text(Scope *scope, const Object *value) {
  if (value->kind == OBJECT_TYPE)
    return type_name(value->type);
  Text text = {.arena = scope->ir->arena};
  scalar_print(value_typed(&scope->builder, value->value).expr->constant, &text);
  return text_string(&text);
}

int count_combinations(const OpSyntax *op) {
  int count = 1;
  FOR_EACH (generic, op->generics)
    count *= generic.values.count;
  return count;
}

static void bind_generics(Instance *instance) {
  Scope *scope = &instance->scope;
  int period = count_combinations(instance->op);
  FOR_EACH (generic, instance->op->generics) {
    period /= generic.values.count;
    const Node *node = generic.values.items[instance->combination / period % generic.values.count];
    Object value = evaluate(scope, node);
    PUSH(scope->ir->arena, instance->function->generics,
         (Generic){generic.name, generic_text(scope, &value)});
    scope_define(scope, generic.name, value);
  }
}

static void bind_params(Instance *instance) {
  Scope *scope = &instance->scope;
  FOR_EACH (param, instance->op->params)
    scope_define(scope, param.name, evaluate_setting(scope, param.default_value));
}

static Param *add_param(Instance *instance, ParamKind kind, const char *name, Position position,
                        DType type) {
  Scope *scope = &instance->scope;
  scope->ir->position = position;
  Param *param = param_create(scope->ir, kind, name, type);
  PUSH(scope->ir->arena, instance->function->params, param);
  if (!param_is_tensor(param))
    scope_define(scope, name, object_of_value(scope, value_of_expr(expr_attr(scope->ir, param))));
  return param;
}

static void add_list(Instance *instance, ParamKind kind, Declaration list) {
  Arena *arena = instance->scope.ir->arena;
  int count = evaluate_item_count(&instance->scope, list);
  for (int i = 0; i < count; i++) {
    Param *item =
        add_param(instance, kind, list_item_name(arena, list.name, i), list.position, TYPE_F32);
    item->list = list.name;
    item->item = i;
    item->item_count = count;
    PUSH(arena, instance->tensors, list);
  }
}

static void add_length(Instance *instance, const Token *name) {
  const Binding *known = scope_find(&instance->scope, name->text);
  if (known && known->argument)
    return;
  Param *length = add_param(instance, PARAM_OUTPUT, name->text, name->position, TYPE_I64);
  length->is_length = true;
  param_set_shape(length, NULL, 0);
  Object object = object_of_value(&instance->scope, value_of_tensor(length->tensor));
  scope_bind(&instance->scope, name->text, (Binding){.object = object, .argument = length});
}

// Their types come later, since they are made of the other parameters.
static void add_tensors(Instance *instance, ParamKind kind, Declarations declarations) {
  Scope *scope = &instance->scope;
  FOR_EACH (declaration, declarations) {
    if (declaration.count) {
      add_list(instance, kind, declaration);
      continue;
    }
    Param *param = add_param(instance, kind, declaration.name, declaration.position, TYPE_F32);
    if (declaration.is_optional)
      param_make_optional(param);
    PUSH(scope->ir->arena, instance->tensors, declaration);
  }
}

// A name in an axis that means nothing yet is a dimension, unless it is an attr's.
static void add_dimension(Instance *instance, const Token *name) {
  if (scope_find(&instance->scope, name->text))
    return;
  FOR_EACH (attr, instance->op->attrs)
    if (strcmp(attr.name, name->text) == 0)
      return;
  add_param(instance, PARAM_DIMENSION, name->text, name->position, TYPE_I64);
}

static void add_dimensions(Instance *instance) {
  Scope *scope = &instance->scope;
  FOR_EACH (declaration, instance->tensors) {
    Nodes axes = declared_axes(declaration);
    FOR_EACH (length, declaration.lengths)
      if (length)
        add_length(instance, &length->token);
    FOR_EACH (axis, axes) {
      if (node_is_literal(axis, TOKEN_ELLIPSIS) && !scope_find(scope, "..."))
        bind_ellipsis(scope, add_param(instance, PARAM_DIMENSION,
                                       ellipsis_name(scope->ir->arena, instance->op),
                                       axis->token.position, TYPE_I64));
      FreeNames names = {0};
      find_free_names(scope, axis, &names);
      FOR_EACH (name, names.unbound)
        add_dimension(instance, &name->token);
    }
  }
}

static Scalar evaluate_default(Scope *scope, const Node *node, const Param *attr) {
  Value value = evaluate_value(scope, node);
  if (!value_is_constant(value))
    fail_at(scope, node->token.position, "a default must be a constant, such as 0, 1e-6 or True");
  check_attr(&scope->builder, value, attr->name, attr->type);
  if (value.is_literal)
    return literal_convert(&scope->builder, value, attr->type)->constant;
  return scalar_cast(value.expr->constant, attr->type);
}

static void add_attrs(Instance *instance) {
  Scope *scope = &instance->scope;
  FOR_EACH (declaration, instance->op->attrs) {
    DType type = evaluate_type(scope, declaration.type);
    if (type_is_complex(type))
      fail_at(scope, declaration.position,
              "an attr cannot be complex; list '%s: %s[]' under 'inputs'", declaration.name,
              type_name(type));
    if (type_is_float(type) && type_bytes(type) == 1)
      fail_at(scope, declaration.position,
              "an attr cannot be a float of 8 bits; declare '%s' as f32", declaration.name);
    Param *attr = add_param(instance, PARAM_ATTR, declaration.name, declaration.position, type);
    attr->has_default = declaration.default_value != NULL;
    if (attr->has_default)
      attr->default_value = evaluate_default(scope, declaration.default_value, attr);
  }
}

// Comes when the last item has its type.
static void bind_list(Instance *instance, int last) {
  Scope *scope = &instance->scope;
  Param *const *params = instance->function->params.items;
  Objects items = {0};
  for (int i = last - params[last]->item; i <= last; i++)
    PUSH(scope->ir->arena, items, object_of_value(scope, value_of_param(params[i])));
  scope_bind(scope, params[last]->list,
             (Binding){.has_object = params[last]->kind != PARAM_OUTPUT,
                       .object = object_of_tuple(scope, items),
                       .argument = param_is_written(params[last]) ? params[last] : NULL});
}

static void bind_tensors(Instance *instance) {
  Scope *scope = &instance->scope;
  FOR_EACH (declaration, instance->tensors) {
    Param *param = instance->function->params.items[declaration_at];
    if (declaration.type) {
      const Tensor *type = evaluate_tensor_type(scope, declaration.type, param->name);
      param_set_public_shape(param, type->type, type->shape, type->rank);
      complete_tensor(scope, param, declaration);
    }
    if (param->list) {
      if (param->item + 1 == param->item_count)
        bind_list(instance, declaration_at);
      continue;
    }
    Binding binding = {.has_object = param->kind != PARAM_OUTPUT,
                       .is_input = param->kind == PARAM_INPUT};
    if (param->tensor)
      binding.object = object_of_value(scope, value_of_param(param));
    if (param_is_written(param)) {
      binding.declared = param->lengths || !param->tensor ? NULL : param_public_tensor(param);
      binding.argument = param;
    }
    scope_bind(scope, param->name, binding);
  }
}

// A predicate may look at the type and shape of any tensor expression, but reads no elements, so
// the stages that it makes are dropped.
static const Expr *evaluate_predicate(Scope *scope, Predicate predicate) {
  scope->in_predicate = true;
  const Expr *condition = evaluate_condition(scope, predicate.node);
  scope->in_predicate = false;
  scope->builder.function->stages.count = 0;
  scope->builder.function->lengths = NULL;
  scope->ir->position = predicate.position;
  if (!is_known_on_entry(condition))
    builder_fail(&scope->builder,
                 "a condition on entry cannot read tensors; it may use dimensions, "
                 "attrs, 'x is None' and aligned(x, n)");
  return condition;
}

static void add_requirements(Instance *instance) {
  Scope *scope = &instance->scope;
  FOR_EACH (requirement, instance->op->requirements) {
    const Expr *condition = condition_over_sizes(evaluate_predicate(scope, requirement));
    builder_require(&scope->builder, condition, "%s", requirement.text);
  }
  FOR_EACH (param, instance->function->params)
    for (int i = 0; param->tensor && i < param->tensor->rank; i++) {
      const Index *extent = param->tensor->shape[i];
      scope->ir->position = param->position;
      const Expr *condition = condition_at_most(index_constant(scope->ir, 0), extent);
      if (decide(NULL, condition) == NEVER)
        builder_fail(&scope->builder,
                     "the axis %s of '%s' is negative; give a size that varies a name, such as N",
                     index_text(extent), param->name);
      function_require(instance->function, condition, KILN_BAD_SIZE,
                       arena_format(scope->ir->arena, "%s >= 0", index_text(extent)));
    }
  FOR_EACH (param, instance->function->params)
    if (param->strides) {
      scope->ir->position = param->position;
      function_require_strides(instance->function, param);
    }
}

// A guard only chooses among variants, so a view in it, such as `x[:K]`, requires nothing.
static void add_guards(Instance *instance) {
  Function *function = instance->function;
  Checkpoint checkpoint = builder_checkpoint(&instance->scope.builder);
  FOR_EACH (guard, instance->op->guards) {
    PUSH(function->ir->arena, function->guards,
         (Guard){evaluate_predicate(&instance->scope, guard), guard.position, .text = guard.text});
    builder_forget_checks(&instance->scope.builder, checkpoint);
  }
}

static void store_result(Scope *scope, Param *param, Declaration declaration) {
  Builder *builder = &scope->builder;
  const Binding *binding = final_binding(scope, declaration.name, param->position);
  if (!binding->assigned_at.source)
    return;
  scope->ir->position = binding->assigned_at;
  const Object *object = &binding->object;
  if (param->list)
    object = &list_items(scope, param->list, param->item_count, object).items[param->item];
  if (param->lengths) {
    store_with_lengths(scope, param, declaration, object);
    return;
  }
  Value value = object_value(scope, object);
  if (!param->tensor) {
    Shape shape = binding->declared ? tensor_shape(binding->declared) : value_shape(value);
    param_set_public_shape(param, binding->declared ? binding->declared->type : value.type,
                           shape.items, shape.count);
  }
  check_declared(scope, value, param_public_tensor(param));
  store_output(builder, param, value);
}

// A loop carries every name that it assigns, and its targets too, in case they are read after it.
static void drop_unread_results(Function *function) {
  Stages all = stages_and_bodies(function->ir->arena, function->stages);
  bool has_loop = false;
  FOR_EACH (stage, all)
    has_loop |= stage->repeat && !repeat_is_once(stage->repeat);
  if (has_loop)
    remove_dead_stages(function);
}

static void elaborate_instance(void *state) {
  Instance *instance = state;
  const OpSyntax *op = instance->op;
  weak_values_begin(instance->function);
  bind_generics(instance);
  bind_params(instance);
  add_tensors(instance, PARAM_INPUT, op->inputs);
  add_tensors(instance, PARAM_INOUT, op->inouts);
  add_tensors(instance, PARAM_OUTPUT, op->outputs);
  bind_consts(&instance->scope, op);
  add_dimensions(instance);
  add_attrs(instance);
  bind_tensors(instance);
  share_places(&instance->scope, op);
  add_requirements(instance);
  add_guards(instance);
  elaborate_op_body(&instance->scope, op->body);
  FOR_EACH (param, instance->function->params)
    if (param_is_written(param) && !param->is_length)
      store_result(&instance->scope, param, instance->tensors.items[param_at]);
  settle_lengths(&instance->scope.builder);
  weak_values_end(instance->function);
  drop_unread_results(instance->function);
}

static void note_generics(Diagnostics *diagnostics, const Function *function) {
  Text values = {.arena = diagnostics->arena};
  FOR_EACH (generic, function->generics)
    text_format(&values, "%s%s = %s", generic_at ? ", " : "", generic.name, generic.value);
  report(diagnostics, SEVERITY_NOTE, function->position, "in '%s' with %s", function->op,
         text_string(&values));
}

static void claim_gradient_name(const Op *op) {
  Diagnostics *diagnostics = op->file->catalog->diagnostics;
  const char *name = arena_format(diagnostics->arena, "%s_grad", op->name);
  if (map_get_named(&op->file->ops_by_name, name))
    fail(diagnostics, op->syntax->gradients.items[0].position,
         "this makes '%s', which is already an op; rename that, or remove 'grad'", name);
}

void elaborate_op(Op *exported, Functions *functions) {
  Diagnostics *diagnostics = exported->file->catalog->diagnostics;
  const OpSyntax *op = op_syntax(exported);
  Map names = {.arena = diagnostics->arena};
  if (op->gradients.count)
    claim_gradient_name(exported);
  for (int i = 0; i < count_combinations(op) * (op->gradients.count ? 2 : 1); i++) {
    Ir *ir = ir_create(diagnostics);
    Function *function = function_create(ir, op->name, op->position);
    function->doc = op->doc;
    for (int j = 0; i >= count_combinations(op) && j < op->gradients.count; j++)
      PUSH(diagnostics->arena, function->gradients,
           (WantedInput){op->gradients.items[j].name, op->gradients.items[j].position});
    Instance instance = {
        scope_create(exported, (Builder){.ir = ir, .function = function}), op, function, i, {0}};
    if (!diagnostics_try(diagnostics, elaborate_instance, &instance)) {
      if (op->generics.count && function->generics.count == op->generics.count)
        note_generics(diagnostics, function);
      give_up(diagnostics);
    }
    const char *name = function_name(function);
    if (map_get_named(&names, name) && !function->gradients.count)
      fail(diagnostics, op->generics.items[0].position,
           "two combinations are both '%s'; list each value of a generic once", name);
    map_put_named(&names, name, name);
    PUSH(diagnostics->arena, *functions, function);
  }
}
