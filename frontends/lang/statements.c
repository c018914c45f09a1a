// Tensors never change, so an assignment binds its name anew.
#include "frontends/lang/statements.h"

#include <inttypes.h>
#include <string.h>

#include "frontends/lang/branches.h"
#include "frontends/lang/counters.h"
#include "frontends/lang/expressions.h"
#include "frontends/lang/indices.h"
#include "frontends/lang/loops.h"
#include "frontends/lang/steering.h"
#include "frontends/lang/stores.h"
#include "frontends/lang/types.h"
#include "ir/numpy/complex.h"
#include "ir/numpy/elementwise.h"
#include "ir/numpy/indexing.h"
#include "ir/numpy/lengths.h"
#include "ir/numpy/literals.h"
#include "ir/numpy/promotion.h"
#include "ir/origins.h"

static const char *advice_for_shape(const Builder *builder, const Shape *shape,
                                    const Shape *wanted) {
  if (shape->count != wanted->count)
    return "change the declaration, or use keepdims, reshape or broadcast_to";
  FOR_EACH (size, *shape)
    if (size_has_length_since(builder, size, 0))
      return "that length depends on the data, so declare it with a bound, as in [K <= N]";
  return "change the declaration, or relate the sizes under 'require'";
}

void check_declared(Scope *scope, Value value, const Tensor *declared) {
  Shape shape = value_shape(value);
  Shape wanted = tensor_shape(declared);
  if (!shapes_match(&scope->builder, &shape, &wanted))
    builder_fail(&scope->builder, "'%s' is declared with the shape %s, but its value has %s; %s",
                 declared->name, shape_text(scope->ir, &wanted), shape_text(scope->ir, &shape),
                 advice_for_shape(&scope->builder, &shape, &wanted));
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
  if (binding->is_partial && binding->refusal)
    fail_at(scope, binding->assigned_at, "%s", binding->refusal);
  if (binding->is_partial)
    fail_at(scope, position,
            "'%s' is assigned on only one side of an 'if', or only inside a loop; give it a value "
            "before, or add an 'else'",
            name);
}

static Value checked_value(Builder *builder, Value value, const Expr *is_assigned) {
  if (value_is_complex(value)) {
    Value real = checked_value(builder, value_part(builder, value, PART_REAL), is_assigned);
    return value_complex(
        builder, real,
        checked_value(builder, value_part(builder, value, PART_IMAGINARY), is_assigned));
  }
  const Expr *when = builder->path.uniform;
  const Expr *guard =
      expr_binary(PRIM_REQUIRE, is_assigned, when ? when : expr_bool(builder->ir, true));
  value = value_as_tensor(builder, value);
  Axes axes = tensor_axes(value.tensor);
  Value element = value_at(value, axes);
  element.expr = expr_select(guard, element.expr, expr_int(builder->ir, element.expr->type, 0));
  return value_map(builder, value.tensor->name, axes, element, UNTRUSTED);
}

static Object checked(Scope *scope, Object object, const Expr *is_assigned) {
  if (object.kind == OBJECT_VALUE)
    object.value = checked_value(&scope->builder, object.value, is_assigned);
  if (object.kind != OBJECT_TUPLE)
    return object;
  Objects items = {0};
  FOR_EACH (item, object.tuple)
    PUSH(scope->ir->arena, items, checked(scope, item, is_assigned));
  return object_of_tuple(scope, items);
}

Object checked_object(Scope *scope, const Binding *binding) {
  return binding->is_assigned ? checked(scope, binding->object, binding->is_assigned)
                              : binding->object;
}

const Binding *final_binding(Scope *scope, const char *name, Position declared) {
  const Binding *binding = scope_find(scope, name);
  refuse_partial(scope, binding, name, binding->assigned_at);
  if (!binding->has_object)
    fail_at(scope, declared, "the output '%s' is never assigned; add '%s = ...' to the body", name,
            name);
  if (!binding->is_assigned)
    return binding;
  Binding *sure = arena_copy(scope->ir->arena, binding, sizeof *binding);
  scope->ir->position = binding->assigned_at;
  sure->object = checked_object(scope, binding);
  sure->is_assigned = NULL;
  return sure;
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
  if (object.kind == OBJECT_VALUE && value_rank(object.value) &&
      value_is_weak_float(&scope->builder, object.value)) {
    binding.untyped_at = name;
    if (scope->widened && map_get(scope->widened, name))
      object.value = value_coerce(&scope->builder, object.value, TYPE_F64);
  }
  if (object.kind == OBJECT_VALUE)
    object.value = keep_value(scope, name->token.text, object.value);
  binding.object = object;
  scope_bind(scope, name->token.text, binding);
}

// The new value is made from the old one, so it too would be f64 if that were.
static void assign_update(Scope *scope, const Node *name, Object object) {
  const Binding *before = scope_find(scope, name->token.text);
  assign_name(scope, name, object);
  Binding binding = *scope_find(scope, name->token.text);
  if (binding.untyped_at || !before || !before->untyped_at)
    return;
  binding.untyped_at = before->untyped_at;
  scope_bind(scope, name->token.text, binding);
}

static void assign_store(Scope *scope, const Statement *statement) {
  const Node *name = node_part(statement->target, 0);
  refuse_update_of_input(scope, name);
  refuse_counter_as_index(scope, statement);
  assign_update(scope, name, object_of_value(scope, elaborate_store(scope, statement)));
}

// A store of an object that is already evaluated reads it from a name that no user can spell.
static void store_object(Scope *scope, const Node *target, const Object *object) {
  Node *value = NEW(scope->ir->arena, Node);
  *value = (Node){NODE_NAME, .token = {TOKEN_NAME, object->position, .text = "stored.value"}};
  Token sign = {TOKEN_ASSIGN, target->token.position, .text = "="};
  scope_define(scope, value->token.text, *object);
  assign_store(scope, &(Statement){STATEMENT_ASSIGN, sign, target, .value = value});
  scope_rebind(scope, value->token.text, NULL);
}

static Objects unpack(Scope *scope, const Node *target, const Object *object) {
  bool is_tensor = object->kind == OBJECT_VALUE && value_rank(object->value);
  int64_t count = object->kind == OBJECT_TUPLE ? object->tuple.count : -1;
  if (is_tensor ? !index_as_constant(object->value.tensor->shape[0], &count) : count < 0)
    fail_at(scope, object->position,
            "only a tuple, or a tensor whose first axis is a constant, can be unpacked, not %s; "
            "split(x, n) gives a tuple",
            object_text(scope, object));
  if (count != target->parts.count)
    fail_at(scope, target->token.position, "there are %d names here for %" PRId64 " values",
            target->parts.count, count);
  if (!is_tensor)
    return object->tuple;
  Objects rows = {0};
  for (int i = 0; i < count; i++) {
    Selector row = {SELECT_AT, .at = literal_integer(&scope->builder, i)};
    PUSH(scope->ir->arena, rows,
         object_of_value(scope, value_select(&scope->builder, object->value, &row, 1)));
  }
  return rows;
}

void assign_target(Scope *scope, const Node *target, const Object *object) {
  if (target->kind == NODE_NAME) {
    assign_name(scope, target, *object);
  } else if (target->kind == NODE_SUBSCRIPT) {
    store_object(scope, target, object);
  } else {
    Objects items = target->kind == NODE_TUPLE ? unpack(scope, target, object) : (Objects){0};
    FOR_EACH (part, target->parts)
      assign_target(scope, part, items.count ? &items.items[part_at] : object);
  }
}

static void add_assigned(Arena *arena, const Node *target, bool is_update, AssignedNames *names) {
  if (target->kind == NODE_NAME)
    PUSH(arena, *names, (Assigned){target, is_update});
  else if (target->kind == NODE_SUBSCRIPT)
    add_assigned(arena, node_part(target, 0), true, names);
  else
    FOR_EACH (part, target->parts)
      add_assigned(arena, part, false, names);
}

void find_assigned(Arena *arena, StatementBlock block, AssignedNames *names) {
  FOR_EACH (statement, block) {
    if (statement->kind == STATEMENT_ASSIGN || statement->kind == STATEMENT_FOR)
      add_assigned(arena, statement->target, statement->token.assigns, names);
    find_assigned(arena, statement->then, names);
    find_assigned(arena, statement->otherwise, names);
  }
}

static int last_line(const Node *node) {
  int last = node->token.position.line;
  FOR_EACH (part, node->parts) {
    int line = part ? last_line(part) : 0;
    last = line > last ? line : last;
  }
  return last;
}

static void list_assigned(Arena *arena, const Node *target, Nodes *names) {
  if (target->kind == NODE_NAME)
    PUSH(arena, *names, target);
  FOR_EACH (part, target->parts)
    if (target->kind != NODE_SUBSCRIPT || !part_at)
      list_assigned(arena, part, names);
}

// A value of an op that is called has that op's name before its own.
static void note_origins(const Scope *scope, const Statement *assignment) {
  Arena *arena = scope->ir->arena;
  Nodes names = {0};
  list_assigned(arena, assignment->target, &names);
  FOR_EACH (name, names)
    origin_note_value(scope->ir,
                      scope->caller
                          ? arena_format(arena, "%s.%s", scope->op->name, name->token.text)
                          : name->token.text,
                      names.items[0]->token.position, last_line(assignment->value));
}

static void elaborate_assignment(Scope *scope, const Statement *statement) {
  const Node *target = statement->target;
  Object object;
  if (!op_is_standard(scope->op))
    note_origins(scope, statement);
  scope->whole_value =
      statement->token.assigns || target->kind == NODE_SUBSCRIPT ? NULL : statement->value;
  if (target->kind == NODE_SUBSCRIPT) {
    assign_store(scope, statement);
    return;
  }
  if (statement->token.assigns) {
    Value old = evaluate_value(scope, target);
    Value change = evaluate_value(scope, statement->value);
    object = object_of_value(scope, apply_operator(scope, &statement->token, old, change));
  } else {
    object = evaluate(scope, statement->value);
  }
  if (target->kind == NODE_NAME &&
      (statement->token.assigns || node_mentions(statement->value, target->token.text)))
    assign_update(scope, target, object);
  else
    assign_target(scope, target, &object);
}

// `ys.append(v)` means `ys = ys + [v]`.
static bool elaborate_append(Scope *scope, const Node *call) {
  const Node *method = node_part(call, 0);
  if (method->kind != NODE_ATTRIBUTE || strcmp(method->token.text, "append") != 0 ||
      node_part(method, 0)->kind != NODE_NAME || is_numpy(scope, node_part(method, 0)))
    return false;
  Object list = evaluate(scope, node_part(method, 0));
  if (list.kind != OBJECT_TUPLE)
    return false;
  if (call->parts.count != 2 || node_part(call, 1)->kind == NODE_KEYWORD)
    fail_at(scope, call->token.position, "append takes one item");
  Object item = evaluate(scope, node_part(call, 1));
  if (item.kind == OBJECT_VALUE)
    item.value = value_shallow(&scope->builder, item.value);
  PUSH(scope->ir->arena, list.tuple, item);
  assign_name(scope, node_part(method, 0), object_of_tuple(scope, list.tuple));
  return true;
}

static void elaborate_call(Scope *scope, const Statement *statement) {
  int change_count = scope->changes.count;
  scope->whole_value = statement->value;
  if (!elaborate_append(scope, statement->value))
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

void elaborate_block(Scope *scope, StatementBlock block) {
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
    int first_stage = scope->builder.function->stages.count;
    elaborators[statement->kind](scope, statement);
    if (statement->kind == STATEMENT_ASSIGN)
      steer_assignment(scope, statement, first_stage);
    if (!may_jump(statement) || statement_at + 1 == block.count)
      continue;
    if (scope->nesting > 2 * MAX_NESTING)
      fail_at(scope, statement->token.position,
              "this loop has too many jumps; join their conditions");
    elaborate_unless_jumped(
        scope, (StatementBlock){&block.items[statement_at + 1], block.count - statement_at - 1, 0});
    break;
  }
  scope->nesting--;
}

// A loop may find that a tensor should have been f64 from its start, which is then taken again.
void elaborate_op_body(Scope *scope, StatementBlock body) {
  Milestone start = builder_milestone(&scope->builder);
  int change_count = scope->changes.count;
  scope->widened = NEW(scope->ir->arena, Map);
  scope->widened->arena = scope->ir->arena;
  for (;;) {
    uint32_t known = scope->widened->count;
    elaborate_block(scope, body);
    if (scope->widened->count == known)
      return;
    scope_undo(scope, change_count);
    builder_return_to(&scope->builder, start);
  }
}
