// Bindings are one hash table and a log of the changes to it.
#include "frontends/lang/scope.h"

#include "ir/numpy/sizes.h"

Scope scope_create(Op *op, Builder builder) {
  Map empty = {.arena = builder.ir->arena};
  return (Scope){builder, builder.ir, .bindings = empty, .op = op, .named = empty};
}

Scope scope_copy(const Scope *scope) {
  Scope copy = *scope;
  copy.bindings = (Map){.arena = scope->ir->arena};
  copy.changes.count = copy.changes.capacity = 0;
  FOR_EACH (change, scope->changes)
    if (!change.before && scope_find(scope, change.name))
      scope_bind(&copy, change.name, *scope_find(scope, change.name));
  return copy;
}

const Binding *scope_find(const Scope *scope, const char *name) {
  return map_get_named(&scope->bindings, name);
}

void scope_rebind(Scope *scope, const char *name, const Binding *earlier) {
  PUSH(scope->ir->arena, scope->changes, (Change){name, scope_find(scope, name)});
  map_put_named(&scope->bindings, name, earlier);
}

void scope_bind(Scope *scope, const char *name, Binding binding) {
  scope_rebind(scope, name, arena_copy(scope->ir->arena, &binding, sizeof binding));
}

void scope_define(Scope *scope, const char *name, Object object) {
  scope_bind(scope, name, (Binding){.has_object = true, .object = object});
}

void scope_undo(Scope *scope, int change_count) {
  for (; scope->changes.count > change_count; scope->changes.count--)
    map_put_named(&scope->bindings, LAST(scope->changes).name, LAST(scope->changes).before);
}

void scope_suggest(const Scope *scope, Suggestion *suggestion) {
  FOR_EACH (change, scope->changes)
    if (!change.before && scope_find(scope, change.name))
      suggestion_offer(suggestion, change.name);
}

void scope_locate(Scope *scope, const Node *node) {
  scope->ir->position = node->token.position;
}

void fail_at(const Scope *scope, Position position, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *message = arena_vformat(scope->ir->arena, format, arguments);
  va_end(arguments);
  fail(scope->ir->diagnostics, position, "%s", message);
}

Object object_of_value(const Scope *scope, Value value) {
  return (Object){OBJECT_VALUE, scope->ir->position, .value = value};
}

Object object_of_type(const Scope *scope, DType type) {
  return (Object){OBJECT_TYPE, scope->ir->position, .type = type};
}

Object object_of_tuple(const Scope *scope, Objects items) {
  if (items.count > MAX_TUPLE)
    builder_fail(&scope->builder, "a tuple may have at most %d items; pass the data as an input",
                 MAX_TUPLE);
  items.capacity = 0; // the items may be shared, so a push must copy them
  return (Object){OBJECT_TUPLE, scope->ir->position, .tuple = items};
}

Object object_of_values(const Scope *scope, Values values) {
  Objects items = {0};
  FOR_EACH (value, values)
    PUSH(scope->ir->arena, items, object_of_value(scope, value));
  return object_of_tuple(scope, items);
}

Object object_of_shape(const Scope *scope, const Shape *shape) {
  Values sizes = {0};
  FOR_EACH (extent, *shape)
    PUSH(scope->ir->arena, sizes, value_of_index(extent));
  return object_of_values(scope, sizes);
}

Object object_of_bool(const Scope *scope, bool truth) {
  return object_of_value(scope, value_of_expr(expr_bool(scope->ir, truth)));
}

const char *object_text(const Scope *scope, const Object *object) {
  static const char *const texts[] = {[OBJECT_NONE] = "None",
                                      [OBJECT_TYPE] = "a type",
                                      [OBJECT_TUPLE] = "a tuple",
                                      [OBJECT_STRING] = "a string",
                                      [OBJECT_RECORD] = "a group of consts"};
  return object->kind == OBJECT_VALUE ? value_text(scope->ir, object->value) : texts[object->kind];
}

Value object_value(const Scope *scope, const Object *object) {
  if (object->kind != OBJECT_VALUE)
    fail_at(scope, object->position, "expected a tensor or a number, not %s%s",
            object_text(scope, object),
            object->kind == OBJECT_TUPLE ? "; stack(...) makes a tensor of its items" : "");
  return object->value;
}

DType object_type(const Scope *scope, const Object *object) {
  DType named = TYPE_BOOL;
  if (object->kind == OBJECT_STRING && any_type_from_name(object->string, &named))
    return named;
  if (object->kind != OBJECT_TYPE)
    fail_at(scope, object->position, "expected a type such as f32 or i64, not %s",
            object_text(scope, object));
  return object->type;
}

// Moves the context's position to an object that should be an integer, and returns the old one.
static Position locate_integer(Scope *scope, const Object *object, const char *what) {
  if (object->kind != OBJECT_VALUE)
    fail_at(scope, object->position, "%s must be an integer, but this is %s", what,
            object_text(scope, object));
  Position outer = scope->ir->position;
  scope->ir->position = object->position;
  return outer;
}

const Index *object_size(Scope *scope, const Object *object, const char *what) {
  Position outer = locate_integer(scope, object, what);
  const Index *size = value_as_size(&scope->builder, object->value, what);
  scope->ir->position = outer;
  return size;
}

int64_t object_integer(Scope *scope, const Object *object, const char *what) {
  Position outer = locate_integer(scope, object, what);
  int64_t number = value_as_integer(&scope->builder, object->value, what);
  scope->ir->position = outer;
  return number;
}

Objects object_items(const Scope *scope, const Object *object) {
  if (object->kind == OBJECT_TUPLE)
    return object->tuple;
  return (Objects){.items = arena_copy(scope->ir->arena, object, sizeof *object), .count = 1};
}

Values object_values(const Scope *scope, const Object *object) {
  Objects items = object_items(scope, object);
  Values values = {0};
  FOR_EACH (item, items)
    PUSH(scope->ir->arena, values, object_value(scope, &item));
  return values;
}
