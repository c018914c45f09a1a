// Conditions are bool expressions, which are constants wherever their operands are.
#include "frontends/lang/choices.h"

#include <string.h>

#include "frontends/lang/expressions.h"
#include "ir/numpy/elementwise.h"
#include "ir/numpy/origins.h"
#include "ir/numpy/promotion.h"
#include "ir/numpy/weak.h"

static const Expr *truth_of(Scope *scope, const Object *object) {
  Value value = object_value(scope, object);
  if (value_rank(value))
    fail_at(scope, object->position,
            "a condition must be one number, not %s; for whole tensors use where(c, a, b), "
            "& | ~, any or all",
            value_text(scope->ir, value));
  // Loads are guarded by the condition as it is, so a wider choice must make the same one.
  return weak_fix(scope->builder.function,
                  value_convert(&scope->builder, value_element(value), TYPE_BOOL));
}

const Expr *evaluate_condition(Scope *scope, const Node *node) {
  Object object = evaluate(scope, node);
  return truth_of(scope, &object);
}

const Expr *negation(Scope *scope, const Expr *condition) {
  if (expr_is_prim(condition, PRIM_NOT))
    return condition->operands[0];
  return value_unary(&scope->builder, OP_LOGICAL_NOT, value_of_expr(condition)).expr;
}

// `a and b` or `a or b`, without the constants.
static const Expr *connect(Prim prim, const Expr *a, const Expr *b) {
  if (a->kind == EXPR_CONSTANT)
    return a->constant.bits == (prim == PRIM_AND) ? b : a;
  return b->kind == EXPR_CONSTANT ? connect(prim, b, a) : expr_binary(prim, a, b);
}

const Expr *presence_of(const Object *object) {
  const Tensor *tensor = object->kind == OBJECT_VALUE ? object->value.tensor : NULL;
  return tensor && tensor->param && !tensor->stage ? param_is_present(tensor->param) : NULL;
}

static const Expr *is_none(Scope *scope, const Object *object, const Object *none) {
  if (none->kind != OBJECT_NONE)
    fail_at(scope, none->position, "'is' only tests for None; compare with '=='");
  bool is_tensor = object->kind == OBJECT_VALUE && object->value.tensor;
  const Expr *beneath =
      is_tensor && scope->in_predicate ? first_element_beneath(object->value.tensor) : NULL;
  const Expr *is_present = beneath ? param_is_present(beneath->tensor->param) : presence_of(object);
  return is_present ? negation(scope, is_present)
                    : expr_bool(scope->ir, object->kind == OBJECT_NONE);
}

// Whether two types, numbers or tuples of them are equal.
static const Expr *are_equal(Scope *scope, const Object *a, const Object *b) {
  if (a->kind == OBJECT_TYPE)
    return expr_bool(scope->ir, a->type == object_type(scope, b));
  if (a->kind == OBJECT_STRING && b->kind == OBJECT_STRING)
    return expr_bool(scope->ir, strcmp(a->string, b->string) == 0);
  if (a->kind == OBJECT_NONE || b->kind == OBJECT_NONE)
    builder_fail(&scope->builder, "test for None with 'is None' or 'is not None'");
  Objects left = object_items(scope, a);
  Objects right = object_items(scope, b);
  if (a->kind != b->kind)
    builder_fail(&scope->builder, "cannot compare %s with %s", object_text(scope, a),
                 object_text(scope, b));
  const Expr *equal = expr_bool(scope->ir, left.count == right.count);
  for (int i = 0; i < left.count && i < right.count; i++) {
    Value first = object_value(scope, &left.items[i]);
    Value same =
        value_binary(&scope->builder, OP_EQUAL, first, object_value(scope, &right.items[i]));
    Object result = object_of_value(scope, same);
    equal = connect(PRIM_AND, equal, truth_of(scope, &result));
  }
  return equal;
}

static const Expr *is_among(Scope *scope, const Object *object, const Object *items, int count) {
  if (count <= 1)
    return count ? are_equal(scope, object, items) : expr_bool(scope->ir, false);
  const Expr *first = is_among(scope, object, items, count / 2);
  return connect(PRIM_OR, first, is_among(scope, object, items + count / 2, count - count / 2));
}

static Value relate(Scope *scope, const Node *relation, const Object *a, const Object *b) {
  scope_locate(scope, relation);
  TokenKind kind = relation->token.kind;
  bool are_values = a->kind == OBJECT_VALUE && b->kind == OBJECT_VALUE;
  const Expr *holds = NULL;
  if (kind == TOKEN_IS) {
    holds = is_none(scope, a, b);
  } else if (kind == TOKEN_IN) {
    if (b->kind != OBJECT_TUPLE)
      fail_at(scope, b->position, "'in' needs a tuple, as in 'N in (8, 16)' or 'N in (8,)'");
    holds = is_among(scope, a, b->tuple.items, b->tuple.count);
  } else if (!are_values && (kind == TOKEN_EQUAL || kind == TOKEN_NOT_EQUAL)) {
    holds = are_equal(scope, a, b);
  } else {
    Value left = object_value(scope, a);
    return apply_operator(scope, &relation->token, left, object_value(scope, b));
  }
  return value_of_expr(relation->negated || kind == TOKEN_NOT_EQUAL ? negation(scope, holds)
                                                                    : holds);
}

Value evaluate_comparison(Scope *scope, const Node *node) {
  bool tests_presence = node->parts.count == 2 && node->token.kind == TOKEN_IS;
  Object left = (tests_presence ? inspect : evaluate)(scope, node_part(node, 0));
  Path outer = scope->builder.path;
  const Expr *all = expr_bool(scope->ir, true);
  for (int i = 1; i < node->parts.count && !expr_is_number(all, 0); i++) {
    const Node *relation = node_part(node, i);
    Object right = evaluate(scope, node_part(relation, 0));
    Object result = object_of_value(scope, relate(scope, relation, &left, &right));
    if (node->parts.count == 2)
      return result.value;
    const Expr *holds = truth_of(scope, &result);
    all = connect(PRIM_AND, all, holds);
    if (holds->kind != EXPR_CONSTANT)
      builder_assume(&scope->builder, holds);
    left = right;
  }
  scope->builder.path = outer;
  return value_of_expr(all);
}

static Object evaluate_where(Scope *scope, const Node *node, const Expr *condition) {
  Path outer = builder_assume(&scope->builder, condition);
  Object object = evaluate(scope, node);
  scope->builder.path = outer;
  return object;
}

Object choose(Scope *scope, const Expr *condition, const Object *a, const Object *b) {
  if (a->kind != OBJECT_VALUE || b->kind != OBJECT_VALUE)
    builder_fail(&scope->builder,
                 "a condition that is known only at run time cannot choose %s; choose between "
                 "tensors or numbers, or make the condition a generic",
                 object_text(scope, a->kind == OBJECT_VALUE ? b : a));
  return object_of_value(
      scope, value_where(&scope->builder, value_of_expr(condition), a->value, b->value));
}

Object evaluate_logical(Scope *scope, const Node *node) {
  bool is_and = node->token.kind == TOKEN_AND;
  Object left = evaluate(scope, node_part(node, 0));
  const Expr *truth = truth_of(scope, &left);
  const Expr *goes_on = is_and ? truth : negation(scope, truth);
  if (goes_on->kind == EXPR_CONSTANT)
    return goes_on->constant.bits ? evaluate(scope, node_part(node, 1)) : left;
  Object right = evaluate_where(scope, node_part(node, 1), goes_on);
  scope_locate(scope, node);
  const Expr *second = truth_of(scope, &right);
  if (left.value.type != TYPE_BOOL || right.value.type != TYPE_BOOL)
    return choose(scope, goes_on, &right, &left);
  return object_of_value(scope, value_of_expr(connect(is_and ? PRIM_AND : PRIM_OR, truth, second)));
}

Object evaluate_conditional(Scope *scope, const Node *node) {
  const Expr *condition = evaluate_condition(scope, node_part(node, 0));
  if (condition->kind == EXPR_CONSTANT)
    return evaluate(scope, node_part(node, condition->constant.bits ? 1 : 2));
  Object then = evaluate_where(scope, node_part(node, 1), condition);
  Object otherwise = evaluate_where(scope, node_part(node, 2), negation(scope, condition));
  scope_locate(scope, node);
  return choose(scope, condition, &then, &otherwise);
}
