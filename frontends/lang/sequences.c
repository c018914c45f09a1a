// `reversed`, `enumerate` and `zip` only move and pair positions, so they copy nothing.
#include "frontends/lang/sequences.h"

#include <string.h>

#include "frontends/lang/expressions.h"
#include "frontends/lang/generators.h"
#include "ir/numpy/indexing.h"
#include "ir/numpy/late_checks.h"
#include "ir/numpy/literals.h"
#include "ir/numpy/movement.h"
#include "ir/numpy/sizes.h"
#include "ir/tensor/conditions.h"

// The count for a step of either sign. No such range is longer than the distance of its ends.
static const Index *count_by_data(Builder *builder, Progression range) {
  const Index *distance = index_sub(range.stop, range.start);
  const Index *back = index_times(distance, -1);
  const Expr *step = expr_index(range.step);
  const Expr *moves = expr_binary(PRIM_NE, step, expr_int(builder->ir, TYPE_I64, 0));
  const Expr *count = expr_unary(PRIM_NEG, expr_binary(PRIM_FLOORDIV, expr_index(back), step));
  add_late_check(builder, moves);
  return index_min(expr_as_opaque(count), index_max(distance, back));
}

static Sequence read_range(Scope *scope, const Node *call) {
  Progression range = evaluate_loop_range(scope, call);
  const Index *count = index_is(range.step, 1) ? index_sub(range.stop, range.start)
                       : range.step->has_values
                           ? count_by_data(&scope->builder, range)
                           : range_length(&scope->builder, range.start, range.stop, range.step);
  return (Sequence){SEQUENCE_RANGE, count, .start = range.start, .step = range.step};
}

static Sequence read_object(Scope *scope, const Node *node) {
  Object object = evaluate(scope, node);
  if (object.kind == OBJECT_TUPLE)
    return (Sequence){SEQUENCE_LIST, index_constant(scope->ir, object.tuple.count),
                      .object = object, .has_list = true};
  if (object.kind != OBJECT_VALUE || !value_rank(object.value))
    fail_at(scope, node->token.position,
            "'for' runs over a range, a list or the first axis of a tensor, not %s",
            object_text(scope, &object));
  Sequence rows = {SEQUENCE_ROWS, object.value.tensor->shape[0], .object = object};
  while (node->kind == NODE_SUBSCRIPT || node->kind == NODE_ATTRIBUTE)
    node = node_part(node, 0);
  if (node->kind == NODE_NAME)
    PUSH(scope->ir->arena, rows.viewed, node);
  return rows;
}

static void add_part(Scope *scope, Sequence *whole, Sequence part) {
  whole->count = whole->count ? index_min(whole->count, part.count) : part.count;
  whole->has_list |= part.has_list;
  FOR_EACH (name, part.viewed)
    PUSH(scope->ir->arena, whole->viewed, name);
  PUSH(scope->ir->arena, whole->parts, part);
}

static void check_arguments(const Scope *scope, const Node *call, int most, const char *usage) {
  bool fits = call->parts.count > 1 && call->parts.count - 1 <= most;
  FOR_EACH (part, call->parts)
    fits &= part->kind != NODE_KEYWORD ||
            (most == 2 && part_at == 2 && strcmp(part->token.text, "start") == 0);
  if (!fits)
    fail_at(scope, call->token.position, "the call is %s", usage);
}

static Sequence read_reversed(Scope *scope, const Node *call) {
  check_arguments(scope, call, 1, "reversed(sequence)");
  Sequence whole = {.kind = SEQUENCE_REVERSED};
  add_part(scope, &whole, evaluate_sequence(scope, node_part(call, 1)));
  return whole;
}

static Sequence read_zip(Scope *scope, const Node *call) {
  check_arguments(scope, call, MAX_TUPLE, "zip(sequence, ...)");
  Sequence whole = {.kind = SEQUENCE_ZIP};
  for (int i = 1; i < call->parts.count; i++)
    add_part(scope, &whole, evaluate_sequence(scope, node_part(call, i)));
  return whole;
}

static Sequence read_enumerate(Scope *scope, const Node *call) {
  check_arguments(scope, call, 2, "enumerate(sequence, start=0)");
  Sequence items = evaluate_sequence(scope, node_part(call, 1));
  Sequence numbers = {SEQUENCE_RANGE, items.count, .start = index_constant(scope->ir, 0),
                      .step = index_constant(scope->ir, 1)};
  const Node *start = LAST(call->parts);
  if (call->parts.count > 2)
    numbers.start =
        evaluate_range_bound(scope, start->kind == NODE_KEYWORD ? node_part(start, 0) : start);
  Sequence whole = {.kind = SEQUENCE_ZIP};
  add_part(scope, &whole, numbers);
  add_part(scope, &whole, items);
  return whole;
}

// A variable or an op of that name comes first.
static bool calls_pythons(const Scope *scope, const Node *node, const char *name) {
  if (node->kind != NODE_CALL || node_part(node, 0)->kind != NODE_NAME ||
      strcmp(node->token.text, name) != 0 || scope_find(scope, name))
    return false;
  const Op *op = find_op(scope->op, &node->token);
  return !op || op == scope->op;
}

Sequence evaluate_sequence(Scope *scope, const Node *node) {
  static const struct {
    const char *name;
    Sequence (*read)(Scope *scope, const Node *call);
  } adaptors[] = {{"reversed", read_reversed}, {"enumerate", read_enumerate}, {"zip", read_zip}};
  for (int i = 0; i < COUNT_OF(adaptors); i++)
    if (calls_pythons(scope, node, adaptors[i].name))
      return adaptors[i].read(scope, node);
  return is_range(node) ? read_range(scope, node) : read_object(scope, node);
}

static Value number_of(Scope *scope, const Index *index) {
  int64_t number = 0;
  return index_as_constant(index, &number) ? literal_integer(&scope->builder, number)
                                           : value_of_index(index);
}

Object sequence_item(Scope *scope, const Sequence *sequence, const Index *position) {
  Objects items = {0};
  switch (sequence->kind) {
  case SEQUENCE_RANGE:
    return object_of_value(
        scope, number_of(scope, index_add(sequence->start, index_mul(position, sequence->step))));
  case SEQUENCE_ROWS: {
    Selector row = {SELECT_AT, .at = value_of_index(position)};
    return object_of_value(scope, value_select(&scope->builder, sequence->object.value, &row, 1));
  }
  case SEQUENCE_LIST:
    return sequence->object.tuple
        .items[value_as_integer(&scope->builder, value_of_index(position), "a position in a list")];
  case SEQUENCE_REVERSED:
    return sequence_item(scope, sequence->parts.items,
                         index_sub(index_plus(sequence->count, -1), position));
  default:
    FOR_EACH (part, sequence->parts)
      PUSH(scope->ir->arena, items, sequence_item(scope, &part, position));
    return object_of_tuple(scope, items);
  }
}
