// Each clause binds its name to one item after another, and goes on with the next clause.
#include "frontends/lang/comprehensions.h"

#include <string.h>

#include "frontends/lang/choices.h"
#include "frontends/lang/expressions.h"
#include "ir/functions/literals.h"

enum { MAX_ITERATIONS = 100000 }; // of one file

static bool is_range(const Node *node) {
  return node->kind == NODE_CALL && strcmp(node->token.text, "range") == 0;
}

static bool picks_from_list(const Scope *scope, const Node *node, const char *index) {
  const Node *owner =
      node->kind == NODE_SUBSCRIPT && node->parts.count == 2 ? node_part(node, 0) : NULL;
  const Binding *binding =
      owner && owner->kind == NODE_NAME ? scope_find(scope, owner->token.text) : NULL;
  if (binding && binding->has_object && binding->object.kind == OBJECT_TUPLE &&
      node_mentions(node_part(node, 1), index))
    return true;
  FOR_EACH (part, node->parts)
    if (picks_from_list(scope, part, index))
      return true;
  return false;
}

bool walks_a_list(const Scope *scope, const Node *generator) {
  FOR_EACH (clause, generator->parts)
    if (clause->kind == NODE_FOR &&
        (!is_range(node_part(clause, 0)) || picks_from_list(scope, generator, clause->token.text)))
      return true;
  return false;
}

static int64_t evaluate_bound(Scope *scope, const Node *node) {
  Object bound = evaluate(scope, node);
  if (bound.kind == OBJECT_VALUE && !value_is_constant(bound.value))
    fail_at(scope, bound.position,
            "a 'for' that makes a list, or picks from one, needs a range that is known at compile "
            "time; any other belongs inside a reduction, as in sum(x[k] for k in range(N))");
  return object_integer(scope, &bound, "a range's bound");
}

static Object evaluate_range(Scope *scope, const Node *range) {
  int count = range->parts.count - 1;
  if (count < 1 || count > 3 || LAST(range->parts)->kind == NODE_KEYWORD)
    fail_at(scope, range->token.position,
            "range takes a stop, or a start, a stop and perhaps a step");
  WideInteger start = count > 1 ? evaluate_bound(scope, node_part(range, 1)) : 0;
  WideInteger stop = evaluate_bound(scope, node_part(range, count > 1 ? 2 : 1));
  int64_t step = count > 2 ? evaluate_bound(scope, node_part(range, 3)) : 1;
  if (!step)
    builder_fail(&scope->builder, "a step cannot be 0");
  Objects items = {0};
  for (; (step > 0 ? start < stop : start > stop) && items.count <= MAX_TUPLE; start += step)
    PUSH(scope->ir->arena, items, object_of_value(scope, literal_integer(&scope->builder, start)));
  return object_of_tuple(scope, items);
}

static Objects evaluate_items(Scope *scope, const Node *node) {
  Object list = is_range(node) ? evaluate_range(scope, node) : evaluate(scope, node);
  if (list.kind != OBJECT_TUPLE)
    fail_at(scope, node->token.position,
            "'for' runs over a list, or over range(stop), range(start, stop) or range(start, stop, "
            "step)");
  if ((scope->op->file->catalog->iterations += list.tuple.count) > MAX_ITERATIONS)
    fail_at(scope, node->token.position,
            "the 'for's over lists in one file may have %d steps in all; stack the tensors",
            MAX_ITERATIONS);
  return list.tuple;
}

static void collect(Scope *scope, const Node *generator, int at, Objects *results) {
  if (at == generator->parts.count) {
    Object result = evaluate(scope, node_part(generator, 0));
    if (result.kind == OBJECT_VALUE)
      result.value = value_shallow(&scope->builder, result.value);
    PUSH(scope->ir->arena, *results, result);
    return;
  }
  const Node *clause = node_part(generator, at);
  if (clause->kind != NODE_FOR) {
    const Expr *condition = evaluate_condition(scope, clause);
    if (condition->kind != EXPR_CONSTANT)
      builder_fail(&scope->builder, "an 'if' that filters a list must be decided at compile time; "
                                    "write 'a if c else 0' for each item");
    if (condition->constant.bits)
      collect(scope, generator, at + 1, results);
    return;
  }
  Objects items = evaluate_items(scope, node_part(clause, 0));
  int change_count = scope->changes.count;
  FOR_EACH (item, items) {
    scope_define(scope, clause->token.text, item);
    collect(scope, generator, at + 1, results);
    scope_undo(scope, change_count);
  }
}

Object evaluate_comprehension(Scope *scope, const Node *generator) {
  Objects results = {0};
  collect(scope, generator, 1, &results);
  scope_locate(scope, generator);
  return object_of_tuple(scope, results);
}

void bind_first_items(Scope *scope, const Local *locals) {
  if (!locals)
    return;
  bind_first_items(scope, locals->outer);
  if (!walks_a_list(scope, locals->generator))
    return;
  Objects items = evaluate_items(scope, node_part(locals->clause, 0));
  if (items.count)
    scope_define(scope, locals->clause->token.text, items.items[0]);
}
