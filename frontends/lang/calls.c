// A call is checked against the limits, matched to the signature, and then run as a body of its own
// that appends to the caller's function.
#include "frontends/lang/calls.h"

#include <string.h>

#include "frontends/lang/choices.h"
#include "frontends/lang/expressions.h"
#include "frontends/lang/indices.h"
#include "frontends/lang/matching.h"
#include "frontends/lang/signatures.h"
#include "frontends/lang/statements.h"
#include "frontends/lang/types.h"
#include "ir/numpy/elementwise.h"
#include "ir/numpy/literals.h"
#include "ir/numpy/movement.h"
#include "ir/numpy/promotion.h"
#include "ir/numpy/sizes.h"
#include "ir/tensor/repeat.h"

typedef struct Results {
  Objects outputs, inouts;
} Results;

typedef struct OpInvocation {
  Match match;
  Operands operands;
  Results results;
} OpInvocation;

static void limit_depth(const Scope *scope, const Op *op) {
  const char *chain = op->name;
  int depth = 0;
  for (const Scope *outer = scope; outer; outer = outer->caller, depth++) {
    chain = arena_format(scope->ir->arena, "%s -> %s", outer->op->name, chain);
    if (outer->op == op)
      builder_fail(&scope->builder,
                   "'%s' comes to call itself (%s); calls are inlined, so write a recurrence",
                   op->name, chain);
  }
  if (depth > MAX_CALL_DEPTH || scope->nesting > MAX_NESTING)
    builder_fail(
        &scope->builder,
        "calls may be at most %d deep, and inside %d levels of expressions; merge some ops",
        MAX_CALL_DEPTH, MAX_NESTING);
}

// A condition may ask for an output's shape or alignment, so zeros stand in for it.
static void define_stand_in(Scope *scope, Declaration output) {
  const Tensor *declared = evaluate_declared_type(scope, output.type, output.name);
  Shape shape = tensor_shape(declared);
  Value zero = value_cast(&scope->builder, literal_integer(&scope->builder, 0), declared->type);
  Object zeros = object_of_value(scope, value_broadcast(&scope->builder, zero, &shape));
  Objects items = {0};
  for (int left = output.count ? evaluate_item_count(scope, output) : 0; left; left--)
    PUSH(scope->ir->arena, items, zeros);
  scope_define(scope, output.name, output.count ? object_of_tuple(scope, items) : zeros);
}

static const Expr *evaluate_requirement(Scope *scope, const OpSyntax *op, const Node *node) {
  int change_count = scope->changes.count;
  FOR_EACH (output, op->outputs)
    if (output.type && output.type->kind == NODE_SUBSCRIPT && node_mentions(node, output.name))
      define_stand_in(scope, output);
  scope->in_predicate = true;
  const Expr *condition = evaluate_condition(scope, node);
  scope->in_predicate = false;
  scope_undo(scope, change_count);
  return condition;
}

static void add_requirements(Scope *scope, const OpSyntax *op) {
  FOR_EACH (requirement, op->requirements) {
    const Expr *condition = evaluate_requirement(scope, op, requirement.node);
    scope->ir->position = requirement.position;
    if (condition->has_loads || condition->axes.count || condition->has_state)
      builder_fail(&scope->builder,
                   "this is checked on entry, so what it tests cannot come from tensors or "
                   "indices; pass numbers that are made of dimensions and attrs");
    builder_require(&scope->builder, condition_over_sizes(condition), "%s for %s", requirement.text,
                    op->name);
  }
}

// The body holds a result as it does an argument of a function of its own.
static void declare_result(Scope *scope, Declaration declaration, ParamKind kind) {
  const Binding *given = scope_find(scope, declaration.name);
  Binding binding = given ? *given : (Binding){0};
  scope->ir->position = declaration.position;
  binding.argument = param_create(scope->ir, kind, declaration.name, TYPE_F32);
  if (declaration.type && declaration.type->kind == NODE_SUBSCRIPT && !declaration.count &&
      !declaration.lengths.count)
    binding.declared = evaluate_declared_type(scope, declaration.type, declaration.name);
  scope_bind(scope, declaration.name, binding);
}

static Object convert_result(Scope *scope, Declaration declaration, const Tensor *declared,
                             const Object *object) {
  Value value = object_value(scope, object);
  if (declared)
    check_but_for_lengths(scope, value, declared, declaration);
  DType type = declared           ? declared->type
               : declaration.type ? evaluate_type(scope, declaration.type)
                                  : value.type;
  check_storable(&scope->builder, value, declaration.name, type);
  if (declaration.type || value.is_literal)
    value = value_retype(&scope->builder, value, type);
  Object result = object_of_value(scope, value);
  if (presence_of(&result)) // it is known to be present here, but not after the call
    result.value = value_cast(&scope->builder, value, type);
  return result;
}

static Object result_of(Scope *scope, Declaration declaration, const Binding *binding) {
  int count = declaration.count ? evaluate_item_count(scope, declaration) : 0;
  const Tensor *declared = binding->declared;
  if ((declaration.count || declaration.lengths.count) && declaration.type->kind == NODE_SUBSCRIPT)
    declared = evaluate_declared_type(scope, declaration.type, declaration.name);
  scope->ir->position = binding->assigned_at.source ? binding->assigned_at : declaration.position;
  if (!declaration.count)
    return convert_result(scope, declaration, declared, &binding->object);
  Objects items = list_items(scope, declaration.name, count, &binding->object);
  Objects results = {0};
  FOR_EACH (item, items)
    PUSH(scope->ir->arena, results, convert_result(scope, declaration, declared, &item));
  return object_of_tuple(scope, results);
}

// The body may assign to any name, but the results' types are made of those of the signature.
static Objects results_of(Scope *signature, Scope *body, Declarations declarations) {
  Objects results = {0};
  FOR_EACH (declaration, declarations) {
    const Binding *binding = final_binding(body, declaration.name, declaration.position);
    PUSH(body->ir->arena, results, result_of(signature, declaration, binding));
  }
  return results;
}

static void invoke(void *state) {
  OpInvocation *invocation = state;
  Match *match = &invocation->match;
  Scope *scope = &match->scope;
  const OpSyntax *op = match->op = op_syntax(scope->op);
  match_signature(match, invocation->operands);
  add_requirements(scope, op);
  match_shapes(match);
  FOR_EACH (inout, op->inouts)
    declare_result(scope, inout, PARAM_INOUT);
  FOR_EACH (output, op->outputs)
    declare_result(scope, output, PARAM_OUTPUT);
  Scope body = scope_copy(scope);
  elaborate_op_body(&body, op->body);
  invocation->results.outputs = results_of(scope, &body, op->outputs);
  invocation->results.inouts = results_of(scope, &body, op->inouts);
}

// Users cannot edit the standard library, so what goes wrong in it is shown at their call first.
static _Noreturn void explain_failure(const Scope *caller, const Match *match, int first) {
  Diagnostics *diagnostics = caller->ir->diagnostics;
  Op *op = match->scope.op;
  const Catalog *catalog = op->file->catalog;
  if (diagnostics->list.count == first || match->blames_caller)
    give_up(diagnostics);
  if (!op_is_standard(op)) {
    op->is_broken |= !caller->on_trial && op->file == catalog->files.items[0];
    report(diagnostics, SEVERITY_NOTE, match->position, "in this call of '%s'", op->name);
  } else if (!op_is_standard(caller->op)) {
    Diagnostic *error = &diagnostics->list.items[first];
    Position inside = error->position;
    error->position = match->position;
    diagnostics->list.count = first + 1;
    if (*op->name == '_') // an importer's, whose name would mean nothing
      give_up(diagnostics);
    error->message = arena_format(diagnostics->arena, "in '%s': %s", op->name, error->message);
    if (inside.source != match->position.source)
      report(diagnostics, SEVERITY_NOTE, inside, "it was found here");
  }
  give_up(diagnostics);
}

static bool varies(const Object *object) {
  for (int i = 0; object->kind == OBJECT_TUPLE && i < object->tuple.count; i++)
    if (varies(&object->tuple.items[i]))
      return true;
  return object->kind == OBJECT_VALUE && value_varies(object->value);
}

static Scope callee_scope(const Scope *caller, Op *op, Operands operands) {
  Scope scope = scope_create(op, caller->builder);
  scope.caller = caller;
  scope.nesting = caller->nesting;
  scope.on_trial = caller->on_trial;
  FOR_EACH (operand, operands)
    scope.on_elements |= varies(&operand.object);
  Path path = caller->builder.path;
  if (!scope.on_elements) // its stages stand outside the caller's index statement
    scope.builder.path =
        (Path){path.uniform, path.uniform, path.on_entry, .loop_depth = path.loop_depth};
  scope.index_depth = scope.on_elements;
  return scope;
}

// What the standard library has made since the node `first_id` belongs to the user's call of it.
static void move_to_call(Stages made, int first_id, Position call) {
  Stages all = stages_and_bodies(stage_context(made.items[0])->arena, made);
  FOR_EACH (stage, all) {
    stage->position = call;
    Exprs nodes = stage_nodes(stage);
    FOR_EACH (node, nodes)
      if (node->id >= first_id)
        ((Expr *)node)->position = call;
  }
}

// The call is at the context's position.
static Results call_op(Scope *scope, Op *op, Operands operands) {
  Diagnostics *diagnostics = scope->ir->diagnostics;
  Function *function = scope->builder.function;
  Position position = scope->ir->position;
  limit_depth(scope, op);
  OpInvocation invocation = {{callee_scope(scope, op, operands), .position = position},
                             .operands = operands};
  int first_message = diagnostics->list.count;
  int first_stage = function->stages.count;
  int first_check = function->checks.count;
  int first_id = scope->ir->next_id;
  if (!diagnostics_try(diagnostics, invoke, &invocation))
    explain_failure(scope, &invocation.match, first_message);
  if (op_is_standard(op) && !op_is_standard(scope->op) && function->stages.count > first_stage)
    move_to_call(
        (Stages){function->stages.items + first_stage, function->stages.count - first_stage, 0},
        first_id, position);
  for (int i = first_check; op_is_standard(op) && i < function->checks.count; i++)
    function->checks.items[i].position = position;
  scope->ir->position = position;
  return invocation.results;
}

// The declaration of the tensor that a call's argument is for, or NULL.
static const Declaration *tensor_for(const OpSyntax *op, const Node *argument, int at) {
  const Declarations lists[] = {op->inputs, op->inouts};
  for (int i = 0; i < COUNT_OF(lists); at -= lists[i++].count)
    FOR_EACH (tensor, lists[i])
      if (argument->kind == NODE_KEYWORD ? strcmp(argument->token.text, tensor.name) == 0
                                         : tensor_at == at)
        return &lists[i].items[tensor_at];
  return NULL;
}

static void add_target(Scope *scope, const OpSyntax *op, const Node *argument, int inout,
                       const Node **targets) {
  if (argument->kind != NODE_NAME)
    fail_at(scope, argument->token.position,
            "'%s' updates '%s', so this must be a name; assign it to one first", op->name,
            op->inouts.items[inout].name);
  refuse_update_of_input(scope, argument);
  for (int i = 0; i < op->inouts.count; i++)
    if (targets[i] && strcmp(targets[i]->token.text, argument->token.text) == 0)
      fail_at(scope, argument->token.position,
              "'%s' would be updated twice; give each inout a name of its own",
              argument->token.text);
  targets[inout] = argument;
}

// Fills `targets` with the name that is passed for each inout.
static Operands evaluate_operands(Scope *scope, const OpSyntax *op, const Node *call,
                                  const Node **targets) {
  Operands operands = {0};
  for (int i = 1; i < call->parts.count; i++) {
    const Node *node = node_part(call, i);
    const Declaration *tensor = tensor_for(op, node, i - 1);
    Operand operand = {.name = node->kind == NODE_KEYWORD ? node->token.text : NULL};
    node = operand.name ? node_part(node, 0) : node;
    const Binding *binding = node->kind == NODE_NAME ? scope_find(scope, node->token.text) : NULL;
    bool may_be_absent = tensor && tensor->is_optional && binding && binding->has_object;
    operand.object = (may_be_absent ? inspect : evaluate)(scope, node);
    for (int inout = 0; inout < op->inouts.count; inout++)
      if (tensor == &op->inouts.items[inout])
        add_target(scope, op, node, inout, targets);
    PUSH(scope->ir->arena, operands, operand);
  }
  return operands;
}

Object evaluate_op_call(Scope *scope, Op *op, const Node *call) {
  const OpSyntax *syntax = op_syntax(op);
  if (syntax->inouts.count && call != scope->whole_value)
    builder_fail(&scope->builder,
                 "'%s' updates its arguments, so its call must stand alone, or alone after '='",
                 op->name);
  const Node **targets = NEW_ARRAY(scope->ir->arena, const Node *, syntax->inouts.count);
  Operands operands = evaluate_operands(scope, syntax, call, targets);
  scope_locate(scope, call);
  Results results = call_op(scope, op, operands);
  FOR_EACH (inout, results.inouts)
    assign_name(scope, targets[inout_at], inout);
  for (int i = 0; i < results.outputs.count; i++)
    results.outputs.items[i].position = call->token.position;
  if (results.outputs.count > 1)
    return object_of_tuple(scope, results.outputs);
  return results.outputs.count ? results.outputs.items[0] : (Object){.kind = OBJECT_NONE};
}
