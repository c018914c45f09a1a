// Each clause binds its name, to one item after another or to an axis, and goes on with the next
// clause.
#include "frontends/lang/generators.h"

#include <string.h>

#include "frontends/lang/choices.h"
#include "frontends/lang/expressions.h"
#include "ir/numpy/literals.h"
#include "ir/numpy/movement.h"
#include "ir/numpy/promotion.h"
#include "ir/numpy/sizes.h"
#include "ir/tensor/conditions.h"

enum { MAX_ITERATIONS = 100000 }; // of one file

static bool is_call_of(const Node *node, const char *name) {
  return node->kind == NODE_CALL && node_part(node, 0)->kind == NODE_NAME &&
         strcmp(node->token.text, name) == 0;
}

bool is_range(const Node *node) {
  return is_call_of(node, "range");
}

// The arguments of `range`. The start and the step are NULL where they are left out.
typedef struct GeneratorRange {
  const Node *start, *stop, *step;
} GeneratorRange;

static GeneratorRange read_range(const Scope *scope, const Node *call) {
  int count = call->parts.count - 1;
  if (count < 1 || count > 3 || LAST(call->parts)->kind == NODE_KEYWORD)
    fail_at(scope, call->token.position,
            "'for' runs over range(stop), range(start, stop) or range(start, stop, step)");
  if (count == 1)
    return (GeneratorRange){.stop = node_part(call, 1)};
  return (GeneratorRange){node_part(call, 1), node_part(call, 2),
                          count > 2 ? node_part(call, 3) : NULL};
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

static int64_t evaluate_constant_bound(Scope *scope, const Node *node) {
  Object bound = evaluate(scope, node);
  if (bound.kind == OBJECT_VALUE && !value_is_constant(bound.value))
    fail_at(scope, bound.position,
            "a 'for' that makes a list, or picks from one, needs a range that is known at compile "
            "time; any other belongs inside a reduction, as in sum(x[k] for k in range(N))");
  return object_integer(scope, &bound, "a range's bound");
}

static Object evaluate_range(Scope *scope, GeneratorRange range) {
  WideInteger start = range.start ? evaluate_constant_bound(scope, range.start) : 0;
  WideInteger stop = evaluate_constant_bound(scope, range.stop);
  int64_t step = range.step ? evaluate_constant_bound(scope, range.step) : 1;
  if (!step)
    builder_fail(&scope->builder, "a step cannot be 0");
  Objects items = {0};
  for (; (step > 0 ? start < stop : start > stop) && items.count <= MAX_TUPLE; start += step)
    PUSH(scope->ir->arena, items, object_of_value(scope, literal_integer(&scope->builder, start)));
  return object_of_tuple(scope, items);
}

void count_iterations(Scope *scope, const Node *node, int64_t count) {
  if (count > 0 && (scope->op->file->catalog->iterations += (int)count) > MAX_ITERATIONS)
    fail_at(scope, node->token.position,
            "the 'for's over lists in one file may have %d steps in all; stack the tensors",
            MAX_ITERATIONS);
}

// The items of a list, or of a range that is known at compile time.
static Objects evaluate_items(Scope *scope, const Node *node) {
  Object list =
      is_range(node) ? evaluate_range(scope, read_range(scope, node)) : evaluate(scope, node);
  if (list.kind != OBJECT_TUPLE)
    fail_at(scope, node->token.position,
            "'for' runs over a list, or over range(stop), range(start, stop) or range(start, stop, "
            "step)");
  count_iterations(scope, node, list.tuple.count);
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

void bind_first_items(Scope *scope, const BoundName *locals) {
  if (!locals)
    return;
  bind_first_items(scope, locals->outer);
  if (!walks_a_list(scope, locals->generator))
    return;
  Objects items = evaluate_items(scope, node_part(locals->clause, 0));
  if (items.count)
    scope_define(scope, locals->clause->token.text, items.items[0]);
}

const Index *evaluate_range_bound(Scope *scope, const Node *node) {
  Value bound = evaluate_value(scope, node);
  if (!type_is_integer(bound.type) || value_rank(bound))
    builder_fail(&scope->builder, "a range's bound must be an integer, but this is %s",
                 value_text(scope->ir, bound));
  const Expr *number = value_convert(&scope->builder, value_element(bound), TYPE_I64);
  if (number->has_state)
    builder_fail(&scope->builder, "a range cannot depend on the element being written");
  return expr_to_subscript(number);
}

static Progression evaluate_progression(Scope *scope, const Node *call) {
  GeneratorRange range = read_range(scope, call);
  const Index *start =
      range.start ? evaluate_range_bound(scope, range.start) : index_constant(scope->ir, 0);
  const Index *stop = evaluate_range_bound(scope, range.stop);
  const Index *step = index_constant(scope->ir, 1);
  if (range.step)
    step = value_as_size(&scope->builder, evaluate_value(scope, range.step), "a step");
  // The length of a range that runs against its step could wrap, and so become positive.
  if (!start->has_values && !stop->has_values && !index_is(start, 0) &&
      !index_fits(index_sub(stop, start)))
    stop = step->range.high < 0 ? index_min(start, stop) : index_max(start, stop);
  return (Progression){start, stop, step};
}

Progression evaluate_loop_range(Scope *scope, const Node *call) {
  GeneratorRange range = read_range(scope, call);
  const Index *step = range.step ? evaluate_range_bound(scope, range.step) : NULL;
  if (!step || !step->has_values)
    return evaluate_progression(scope, call);
  const Index *start = evaluate_range_bound(scope, range.start);
  return (Progression){start, evaluate_range_bound(scope, range.stop), step};
}

// Binds the name of a `for`, and returns the axis that it runs along.
static const Var *bind_for(Scope *scope, const Node *clause) {
  Progression range = evaluate_progression(scope, node_part(clause, 0));
  const char *name = clause->token.text;
  bool is_dense = index_is(range.step, 1);
  const Var *axis =
      is_dense
          ? axis_between(name, range.start, range.stop)
          : axis_create(name, range_length(&scope->builder, range.start, range.stop, range.step));
  const Index *index =
      is_dense ? axis->index : index_add(range.start, index_mul(axis->index, range.step));
  scope_define(scope, name, object_of_value(scope, value_of_index(index)));
  return axis;
}

static Value evaluate_term(Scope *scope, const Node *node) {
  Value term = evaluate_value(scope, node);
  if (value_rank(term))
    builder_fail(&scope->builder, "each term is one number, but this is %s; give it subscripts",
                 value_text(scope->ir, term));
  return value_element(term);
}

Terms evaluate_terms(Scope *scope, const Node *generator) {
  Builder *builder = &scope->builder;
  Position position = scope->ir->position;
  Path outer = builder->path;
  int change_count = scope->changes.count;
  scope->index_depth++;
  Terms terms = {.trust = UNTRUSTED};
  for (int i = 1; i < generator->parts.count; i++) {
    const Node *clause = node_part(generator, i);
    if (clause->kind == NODE_FOR) {
      PUSH(scope->ir->arena, terms.reduced, bind_for(scope, clause));
      builder_enter(builder, LAST(terms.reduced));
    } else {
      const Expr *condition = evaluate_condition(scope, clause);
      terms.filter = expr_both(terms.filter, condition);
      builder_assume(builder, condition);
    }
  }
  terms.element = evaluate_term(scope, node_part(generator, 0));
  if (terms.element.expr->has_state || (terms.filter && terms.filter->has_state))
    builder_fail(builder, "a reduction cannot depend on the element being written");
  scope->index_depth--;
  scope_undo(scope, change_count);
  builder->path = outer;
  scope->ir->position = position;
  return terms;
}
