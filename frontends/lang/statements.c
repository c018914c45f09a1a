// Tensors never change, so an assignment binds its name anew.
#include "frontends/lang/statements.h"

#include "frontends/lang/branches.h"
#include "frontends/lang/expressions.h"
#include "frontends/lang/loops.h"
#include "frontends/lang/stores.h"
#include "frontends/lang/types.h"
#include "ir/functions/elementwise.h"
#include "ir/functions/promotion.h"

void check_declared(Scope *scope, Value value, const Tensor *declared) {
  Shape shape = value_shape(value);
  Shape wanted = tensor_shape(declared);
  if (!shapes_match(&scope->builder, &shape, &wanted))
    builder_fail(&scope->builder, "'%s' is declared with the shape %s, but its value has %s; %s",
                 declared->name, shape_text(scope->ir, &wanted), shape_text(scope->ir, &shape),
                 shape.count == wanted.count
                     ? "change the declaration, or relate the sizes under 'require'"
                     : "change the declaration, or use keepdims, reshape or broadcast_to");
  check_storable(&scope->builder, value, declared->name, declared->type);
}

void refuse_update_of_input(const Scope *scope, const Node *name) {
  const Binding *binding = scope_find(scope, name->token.text);
  if (binding && binding->is_input)
    fail_at(scope, name->token.position,
            "'%s' is an input, which cannot be changed; list it under 'inouts', or work on a copy, "
            "as in '%s = copy(%s)'",
            name->token.text, name->token.text, name->token.text);
}

void refuse_partial(const Scope *scope, const Binding *binding, const char *name,
                    Position position) {
  if (binding->is_partial)
    fail_at(scope, position,
            "'%s' is assigned on only one side of an 'if', or only inside a loop; give it a value "
            "before, or add an 'else'",
            name);
}

const Binding *final_binding(const Scope *scope, const char *name, Position declared) {
  const Binding *binding = scope_find(scope, name);
  refuse_partial(scope, binding, name, binding->assigned_at);
  if (!binding->has_object)
    fail_at(scope, declared, "the output '%s' is never assigned; add '%s = ...' to the body", name,
            name);
  return binding;
}

Value keep_value(Scope *scope, const char *name, Value value) {
  enum { LARGEST_ELEMENT = 2000 };
  if (value_varies(value) && expr_nodes(value.expr).count > LARGEST_ELEMENT)
    builder_fail(
        &scope->builder,
        "this is too large to work out for one element at a time; call the op on whole tensors");
  if (value_varies(value))
    return value;
  value = value_shallow(&scope->builder, value);
  if (!value.is_literal)
    value = value_settle(&scope->builder, value);
  if (value.tensor && value.tensor->stage && map_add(&scope->named, value.tensor))
    value.tensor->name = name;
  return value;
}

void assign_name(Scope *scope, const Node *name, Object object) {
  const Binding *before = scope_find(scope, name->token.text);
  Binding binding = {.has_object = true, .assigned_at = name->token.position};
  if (before) {
    binding.declared = before->declared;
    binding.argument = before->argument;
  }
  scope_locate(scope, name);
  if (binding.declared && !binding.argument) {
    check_declared(scope, object_value(scope, &object), binding.declared);
    object.value = value_retype(&scope->builder, object.value, binding.declared->type);
  } else if (binding.declared && object.kind == OBJECT_VALUE &&
             object.value.type == binding.declared->type) {
    object.value = value_fix_type(&scope->builder, object.value);
  }
  if (object.kind == OBJECT_VALUE)
    object.value = keep_value(scope, name->token.text, object.value);
  binding.object = object;
  scope_bind(scope, name->token.text, binding);
}

void assign_target(Scope *scope, const Node *target, const Object *object) {
  if (target->kind == NODE_NAME) {
    assign_name(scope, target, *object);
    return;
  }
  if (object->kind != OBJECT_TUPLE)
    fail_at(scope, object->position, "only a tuple can be unpacked, not %s; split(x, n) gives one",
            object_text(scope, object));
  if (object->tuple.count != target->parts.count)
    fail_at(scope, target->token.position, "there are %d names here for %d values",
            target->parts.count, object->tuple.count);
  FOR_EACH (part, target->parts)
    assign_target(scope, part, &object->tuple.items[part_at]);
}

static void elaborate_assignment(Scope *scope, const Statement *statement) {
  const Node *target = statement->target;
  Object object;
  scope->whole_value =
      statement->token.assigns || target->kind == NODE_SUBSCRIPT ? NULL : statement->value;
  if (target->kind == NODE_SUBSCRIPT) {
    refuse_update_of_input(scope, node_part(target, 0));
    object = object_of_value(scope, elaborate_store(scope, statement));
    target = node_part(target, 0);
  } else if (statement->token.assigns) {
    Value old = evaluate_value(scope, target);
    Value change = evaluate_value(scope, statement->value);
    object = object_of_value(scope, apply_operator(scope, &statement->token, old, change));
  } else {
    object = evaluate(scope, statement->value);
  }
  assign_target(scope, target, &object);
}

static void elaborate_call(Scope *scope, const Statement *statement) {
  int change_count = scope->changes.count;
  scope->whole_value = statement->value;
  evaluate(scope, statement->value);
  if (scope->changes.count == change_count)
    fail_at(scope, statement->token.position,
            "this call updates nothing; assign its result, as in 'y = %s(...)'",
            statement->token.text);
}

static void elaborate_declaration(Scope *scope, const Statement *statement) {
  const Token *name = &statement->target->token;
  const Binding *before = scope_find(scope, name->text);
  if (before && before->argument && before->declared)
    fail_at(scope, name->position, "'%s' is already declared in the op's signature; remove this",
            name->text);
  Tensor *declared = evaluate_declared_type(scope, statement->value, name->text);
  scope_bind(scope, name->text,
             (Binding){.declared = declared, .argument = before ? before->argument : NULL});
}

void elaborate_block(Scope *scope, Block block) {
  static void (*const elaborators[])(Scope *, const Statement *) = {
      [STATEMENT_ASSIGN] = elaborate_assignment,
      [STATEMENT_DECLARE] = elaborate_declaration,
      [STATEMENT_IF] = elaborate_if,
      [STATEMENT_CALL] = elaborate_call,
      [STATEMENT_FOR] = elaborate_for,
      [STATEMENT_WHILE] = elaborate_while,
      [STATEMENT_BREAK] = elaborate_jump,
      [STATEMENT_CONTINUE] = elaborate_jump};
  scope->nesting++;
  FOR_EACH (statement, block) {
    elaborators[statement->kind](scope, statement);
    if (!may_jump(statement) || statement_at + 1 == block.count)
      continue;
    if (scope->nesting > 2 * MAX_NESTING)
      fail_at(scope, statement->token.position,
              "this loop has too many jumps; join their conditions");
    elaborate_unless_jumped(
        scope, (Block){&block.items[statement_at + 1], block.count - statement_at - 1, 0});
    break;
  }
  scope->nesting--;
}
