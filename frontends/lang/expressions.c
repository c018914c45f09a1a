// Literals, names, operators and attributes. Other kinds of expression have files of their own.
#include "frontends/lang/expressions.h"

#include <math.h>
#include <string.h>

#include "frontends/lang/builtins.h"
#include "frontends/lang/calls.h"
#include "frontends/lang/choices.h"
#include "frontends/lang/generators.h"
#include "frontends/lang/records.h"
#include "frontends/lang/statements.h"
#include "frontends/lang/stores.h"
#include "frontends/lang/subscripts.h"
#include "ir/numpy/complex.h"
#include "ir/numpy/elementwise.h"
#include "ir/numpy/literals.h"
#include "ir/numpy/loops.h"
#include "ir/numpy/movement.h"
#include "ir/numpy/reductions.h"

// A name that is added here would stop being an index or a dimension in the descriptions that use
// it.
static const struct {
  const char *name;
  double value;
} constants[] = {{"inf", INFINITY}, {"nan", NAN}, {"pi", PI}};

static Value float_literal(Builder *builder, const Token *token) {
  Value number = literal_float(builder, token->real);
  return token->is_imaginary ? value_complex(builder, literal_float(builder, 0), number) : number;
}

static Object evaluate_literal(Scope *scope, const Token *token) {
  switch (token->kind) {
  case TOKEN_INTEGER:
    return object_of_value(scope, literal_integer(&scope->builder, token->integer));
  case TOKEN_FLOAT:
    return object_of_value(scope, float_literal(&scope->builder, token));
  case TOKEN_STRING:
    return (Object){OBJECT_STRING, .string = token->text};
  case TOKEN_NONE:
    return (Object){.kind = OBJECT_NONE};
  case TOKEN_ELLIPSIS:
    fail_at(scope, token->position,
            "'...' can stand only among subscripts, or in a type if the signature has it");
  default:
    return object_of_bool(scope, token->kind == TOKEN_TRUE);
  }
}

static bool find_predefined(const Scope *scope, const char *name, Object *object) {
  DType type = 0;
  if (any_type_from_name(name, &type)) {
    *object = object_of_type(scope, type);
    return true;
  }
  for (int i = 0; i < COUNT_OF(constants); i++)
    if (strcmp(name, constants[i].name) == 0) {
      *object = object_of_value(scope, literal_float(&scope->builder, constants[i].value));
      return true;
    }
  if (op_is_standard(scope->op) && strcmp(name, "_for_gradient") == 0) {
    *object = object_of_bool(scope, builder_is_for_gradient(&scope->builder));
    return true;
  }
  *object = (Object){.kind = OBJECT_NONE};
  return strcmp(name, "newaxis") == 0;
}

bool names_complex_type(const Node *node) {
  DType type = TYPE_BOOL;
  return node->kind == NODE_NAME && any_type_from_name(node->token.text, &type) &&
         type_is_complex(type);
}

bool is_predefined(const Scope *scope, const Node *name) {
  return is_numpy(scope, name) ||
         (!names_complex_type(name) && find_predefined(scope, name->token.text, &(Object){0}));
}

void refuse_unknown_name(const Scope *scope, const Token *name) {
  Suggestion suggestion = {.word = name->text};
  scope_suggest(scope, &suggestion);
  if (builtin_named(scope, name->text))
    fail_at(scope, name->position, "'%s' is a function; call it, as in %s(x)", name->text,
            name->text);
  const char *advice = suggestion_text(&suggestion, scope->ir->arena);
  if (!*advice && scope->store)
    advice = "; if it is an index, it must stand alone in some subscript, which gives its range";
  else if (!*advice)
    advice = "; assign it first, or declare it under 'inputs' or 'attrs'";
  fail_at(scope, name->position, "unknown name '%s'%s", name->text, advice);
}

static Object evaluate_name(Scope *scope, const Node *node) {
  const Token *name = &node->token;
  refuse_read_of_target(scope, node);
  const Binding *binding = scope_find(scope, name->text);
  Object predefined;
  if (!binding && find_predefined(scope, name->text, &predefined))
    return predefined;
  if (!binding)
    refuse_unknown_name(scope, name);
  refuse_partial(scope, binding, name->text, name->position);
  bool is_output_on_entry = scope->in_predicate && binding->argument && !binding->has_object;
  if (is_output_on_entry && !binding->argument->tensor)
    fail_at(scope, name->position,
            "the type of '%s' is not known on entry; declare it, as in '%s: f32[N]'", name->text,
            name->text);
  if (!binding->has_object && !is_output_on_entry)
    fail_at(scope, name->position, "'%s' has no value yet; assign it first%s", name->text,
            binding->argument ? ", or declare it under 'inouts'" : "");
  const Expr *is_present = presence_of(&binding->object);
  if (is_present && !scope->in_predicate && !builder_knows(&scope->builder, is_present))
    fail_at(scope, name->position,
            "'%s' is optional and may be absent here; write 'a if %s is None else b'", name->text,
            name->text);
  return checked_object(scope, binding);
}

Object inspect(Scope *scope, const Node *node) {
  const Binding *binding = node->kind == NODE_NAME ? scope_find(scope, node->token.text) : NULL;
  if (!binding || !(binding->has_object || binding->declared))
    return evaluate(scope, node);
  scope_locate(scope, node);
  Object object = binding->has_object ? binding->object
                                      : object_of_value(scope, value_of_tensor(binding->declared));
  object.position = node->token.position;
  return object;
}

static Object evaluate_tuple(Scope *scope, const Node *node) {
  Objects items = {0};
  FOR_EACH (part, node->parts) {
    Object item = evaluate(scope, part);
    if (item.kind == OBJECT_VALUE)
      item.value = value_shallow(&scope->builder, item.value);
    PUSH(scope->ir->arena, items, item);
  }
  scope_locate(scope, node);
  return object_of_tuple(scope, items);
}

static Value evaluate_unary(Scope *scope, const Node *node) {
  static const Operation operations[] = {[TOKEN_PLUS] = OP_POSITIVE,
                                         [TOKEN_MINUS] = OP_NEGATIVE,
                                         [TOKEN_TILDE] = OP_INVERT,
                                         [TOKEN_NOT] = OP_LOGICAL_NOT};
  Value operand = node->token.kind == TOKEN_NOT
                      ? value_of_expr(evaluate_condition(scope, node_part(node, 0)))
                      : evaluate_value(scope, node_part(node, 0));
  scope_locate(scope, node);
  return value_unary(&scope->builder, operations[node->token.kind], operand);
}

// With a loop's numbers, `2 ** -i` is the fraction that Python gives. An integer power would
// truncate it, so an exponent whose sign is not known is checked.
static Value base_of_power(Scope *scope, Value base, Value exponent) {
  Builder *builder = &scope->builder;
  if (!type_is_integer(base.type) || !type_is_signed(exponent.type) || value_rank(exponent) ||
      value_varies(exponent))
    return base;
  const Expr *power = value_element(exponent).expr;
  if (!(scope->in_loop ? may_change_with_round(power) : reads_number_from_loop(power)))
    return base;
  const Expr *zero = expr_int(scope->ir, power->type, 0);
  const Expr *is_natural = expr_binary(PRIM_LE, zero, power);
  if (builder_knows(builder, is_natural))
    return base;
  if (expr_is_prim(power, PRIM_NEG) || builder_knows(builder, expr_binary(PRIM_LE, power, zero)))
    return value_binary(builder, OP_MULTIPLY, base, literal_float(builder, 1));
  builder_require(builder, is_natural, "an integer's exponent is at least 0");
  return base;
}

Value apply_operator(Scope *scope, const Token *token, Value a, Value b) {
  static const Operation operations[] = {
      [TOKEN_PLUS] = OP_ADD,
      [TOKEN_MINUS] = OP_SUBTRACT,
      [TOKEN_STAR] = OP_MULTIPLY,
      [TOKEN_SLASH] = OP_DIVIDE,
      [TOKEN_FLOOR_DIVIDE] = OP_FLOOR_DIVIDE,
      [TOKEN_PERCENT] = OP_REMAINDER,
      [TOKEN_POWER] = OP_POWER,
      [TOKEN_AMPERSAND] = OP_BITWISE_AND,
      [TOKEN_BAR] = OP_BITWISE_OR,
      [TOKEN_CARET] = OP_BITWISE_XOR,
      [TOKEN_LEFT_SHIFT] = OP_LEFT_SHIFT,
      [TOKEN_RIGHT_SHIFT] = OP_RIGHT_SHIFT,
      [TOKEN_EQUAL] = OP_EQUAL,
      [TOKEN_NOT_EQUAL] = OP_NOT_EQUAL,
      [TOKEN_LESS] = OP_LESS,
      [TOKEN_LESS_EQUAL] = OP_LESS_EQUAL,
      [TOKEN_GREATER] = OP_GREATER,
      [TOKEN_GREATER_EQUAL] = OP_GREATER_EQUAL,
  };
  scope->ir->position = token->position;
  if (token->kind == TOKEN_AT)
    return value_matmul(&scope->builder, a, b);
  if (token->kind == TOKEN_POWER)
    a = base_of_power(scope, a, b);
  return value_binary(&scope->builder, operations[token->kind], a, b);
}

static Object repeat_tuple(Scope *scope, Objects tuple, int64_t count) {
  Objects items = {0};
  for (; count > 0 && tuple.count && items.count <= MAX_TUPLE; count--)
    FOR_EACH (item, tuple)
      PUSH(scope->ir->arena, items, item);
  return object_of_tuple(scope, items);
}

static Object evaluate_binary(Scope *scope, const Node *node) {
  Object left = evaluate(scope, node_part(node, 0));
  Object right = evaluate(scope, node_part(node, 1));
  scope_locate(scope, node);
  if (node->token.kind == TOKEN_PLUS && left.kind == OBJECT_TUPLE && right.kind == OBJECT_TUPLE) {
    FOR_EACH (item, right.tuple)
      PUSH(scope->ir->arena, left.tuple, item);
    return object_of_tuple(scope, left.tuple);
  }
  if (node->token.kind == TOKEN_STAR && left.kind == OBJECT_TUPLE && right.kind == OBJECT_VALUE &&
      !value_rank(right.value))
    return repeat_tuple(scope, left.tuple, object_integer(scope, &right, "a tuple's count"));
  Value a = object_value(scope, &left);
  return object_of_value(scope,
                         apply_operator(scope, &node->token, a, object_value(scope, &right)));
}

static Object get_shape(Scope *scope, Value value) {
  Shape shape = value_shape(value);
  return object_of_shape(scope, &shape);
}

static Object get_size(Scope *scope, Value value) {
  Shape shape = value_shape(value);
  return object_of_value(scope, value_of_index(shape_size(scope->ir, &shape)));
}

static Object get_rank(Scope *scope, Value value) {
  return object_of_value(scope, literal_integer(&scope->builder, value_rank(value)));
}

static Object get_type(Scope *scope, Value value) {
  return object_of_type(scope, value.type);
}

static Object get_transpose(Scope *scope, Value value) {
  return object_of_value(scope, value_transpose(&scope->builder, value, NULL));
}

static Object get_matrix_transpose(Scope *scope, Value value) {
  int row = shape_axis(&scope->builder, value_rank(value), -2);
  return object_of_value(scope, value_swap_axes(&scope->builder, value, row, row + 1));
}

static Object get_real(Scope *scope, Value value) {
  return object_of_value(scope, value_part(&scope->builder, value, PART_REAL));
}

static Object get_imaginary(Scope *scope, Value value) {
  return object_of_value(scope, value_part(&scope->builder, value, PART_IMAGINARY));
}

bool is_numpy(const Scope *scope, const Node *node) {
  const char *name = node->token.text;
  return node->kind == NODE_NAME && !scope_find(scope, name) &&
         (strcmp(name, "np") == 0 || strcmp(name, "numpy") == 0);
}

static Object evaluate_numpy_name(const Scope *scope, const Token *name) {
  Object object;
  if (find_predefined(scope, name->text, &object))
    return object;
  if (builtin_named(scope, name->text))
    refuse_unknown_name(scope, name);
  fail_at(scope, name->position, "kiln has no np.%s; the constants are inf, nan, pi and newaxis",
          name->text);
}

static Object evaluate_attribute(Scope *scope, const Node *node) {
  static const struct {
    const char *name;
    Object (*read_owner)(Scope *scope, const Node *node);
    Object (*get)(Scope *scope, Value value);
  } attributes[] = {{"shape", inspect, get_shape},  {"size", inspect, get_size},
                    {"ndim", inspect, get_rank},    {"dtype", inspect, get_type},
                    {"T", evaluate, get_transpose}, {"mT", evaluate, get_matrix_transpose},
                    {"real", evaluate, get_real},   {"imag", evaluate, get_imaginary}};
  const char *name = node->token.text;
  if (is_numpy(scope, node_part(node, 0)))
    return evaluate_numpy_name(scope, &node->token);
  Suggestion suggestion = {.word = name};
  for (int i = 0; i < COUNT_OF(attributes); i++) {
    if (strcmp(name, attributes[i].name) == 0) {
      Object owner = attributes[i].read_owner(scope, node_part(node, 0));
      scope_locate(scope, node);
      if (owner.kind == OBJECT_RECORD)
        return record_member(scope, owner.record, name, node->token.position);
      return attributes[i].get(scope, object_value(scope, &owner));
    }
    suggestion_offer(&suggestion, attributes[i].name);
  }
  Object owner = inspect(scope, node_part(node, 0));
  if (owner.kind == OBJECT_RECORD)
    return record_member(scope, owner.record, name, node->token.position);
  if (builtin_named(scope, name))
    fail_at(scope, node->token.position, "'%s' is a function; call it, as in x.%s()", name, name);
  fail_at(scope, node->token.position, "unknown attribute '%s'%s", name,
          suggestion_text(&suggestion, scope->ir->arena));
}

static Object evaluate_kind(Scope *scope, const Node *node) {
  switch (node->kind) {
  case NODE_LITERAL:
    return evaluate_literal(scope, &node->token);
  case NODE_NAME:
    return evaluate_name(scope, node);
  case NODE_TUPLE:
    return evaluate_tuple(scope, node);
  case NODE_UNARY:
    return object_of_value(scope, evaluate_unary(scope, node));
  case NODE_BINARY:
    return evaluate_binary(scope, node);
  case NODE_LOGICAL:
    return evaluate_logical(scope, node);
  case NODE_COMPARISON:
    return object_of_value(scope, evaluate_comparison(scope, node));
  case NODE_CONDITIONAL:
    return evaluate_conditional(scope, node);
  case NODE_ATTRIBUTE:
    return evaluate_attribute(scope, node);
  case NODE_CALL:
    return evaluate_call(scope, node);
  case NODE_SUBSCRIPT:
    return evaluate_subscript(scope, node);
  case NODE_GENERATOR:
    return evaluate_comprehension(scope, node);
  default:
    fail_at(scope, node->token.position, "a slice cannot stand here; give one subscript");
  }
}

Object evaluate(Scope *scope, const Node *node) {
  scope_locate(scope, node);
  if (scope->caller && ++scope->op->file->catalog->expansion > MAX_EXPANSION)
    builder_fail(
        &scope->builder,
        "written out, this file's calls come to more than %d names and operators; split it",
        MAX_EXPANSION);
  scope->nesting++;
  Object object = evaluate_kind(scope, node);
  scope->nesting--;
  scope_locate(scope, node);
  object.position = node->token.position;
  return object;
}

Value evaluate_value(Scope *scope, const Node *node) {
  Object object = evaluate(scope, node);
  return object_value(scope, &object);
}

Object evaluate_setting(Scope *scope, const Node *node) {
  if (node->kind == NODE_NAME && !scope_find(scope, node->token.text) &&
      !is_predefined(scope, node))
    return (Object){OBJECT_STRING, node->token.position, .string = node->token.text};
  return evaluate(scope, node);
}
