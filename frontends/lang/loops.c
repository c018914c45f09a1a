// A loop over a range is a stage that runs at run time. One over a list is written out, and so is
// one with a constant range whose rounds differ in more than their values, as in a pyramid.
//
// Jumps are predicated. `break` and `continue` set hidden flags, and the statements after them are
// elaborated as if they stood under `if not jumped:`.
#include "frontends/lang/loops.h"

#include <string.h>

#include "frontends/lang/branches.h"
#include "frontends/lang/carried.h"
#include "frontends/lang/choices.h"
#include "frontends/lang/expressions.h"
#include "frontends/lang/generators.h"
#include "frontends/lang/statements.h"
#include "ir/functions/indexing.h"
#include "ir/functions/movement.h"
#include "ir/functions/sizes.h"

// No user can spell these.
#define JUMPED "round.over"
#define STOPPED "loop.over"

bool may_jump(const Statement *statement) {
  if (statement->kind != STATEMENT_IF)
    return statement->kind == STATEMENT_BREAK || statement->kind == STATEMENT_CONTINUE;
  FOR_EACH (inner, statement->then)
    if (may_jump(inner))
      return true;
  FOR_EACH (inner, statement->otherwise)
    if (may_jump(inner))
      return true;
  return false;
}

static bool has_break(Block block) {
  FOR_EACH (statement, block)
    if (statement->kind == STATEMENT_BREAK ||
        (statement->kind == STATEMENT_IF &&
         (has_break(statement->then) || has_break(statement->otherwise))))
      return true;
  return false;
}

static void set_flag(Scope *scope, const char *name, const Expr *truth) {
  Object object = object_of_value(scope, keep_value(scope, name, value_of_expr(truth)));
  scope_bind(scope, name, (Binding){true, object, .assigned_at = scope->ir->position});
}

static const Expr *flag_is_clear(Scope *scope, const char *name) {
  return negation(scope, value_element(scope_find(scope, name)->object.value).expr);
}

void elaborate_jump(Scope *scope, const Statement *statement) {
  scope->ir->position = statement->token.position;
  set_flag(scope, JUMPED, expr_bool(scope->ir, true));
  if (statement->kind == STATEMENT_BREAK)
    set_flag(scope, STOPPED, expr_bool(scope->ir, true));
}

void elaborate_unless_jumped(Scope *scope, Block rest) {
  elaborate_choice(scope, flag_is_clear(scope, JUMPED), rest, (Block){0});
}

static void restore(Scope *scope, const char *name, const Binding *before) {
  if (scope_find(scope, name) != before)
    scope_rebind(scope, name, before);
}

static void elaborate_body(Scope *scope, const Statement *loop) {
  const Binding *outer = scope_find(scope, JUMPED);
  set_flag(scope, JUMPED, expr_bool(scope->ir, false));
  elaborate_block(scope, loop->then);
  restore(scope, JUMPED, outer);
}

// The targets are bound for one round, and then mean what they did before, or nothing. So a later
// statement may use them as indices.
static void elaborate_round_with(Scope *scope, const Statement *loop, Object item) {
  int first = scope->changes.count;
  assign_target(scope, loop->target, &item);
  int end = scope->changes.count;
  elaborate_body(scope, loop);
  for (int i = end - 1; i >= first; i--)
    restore(scope, scope->changes.items[i].name, scope->changes.items[i].before);
}

typedef struct Walk {
  Scope *scope;
  const Statement *loop;
  const Index *start, *step, *count;
  Value rows; // if it walks a tensor
} Walk;

static void elaborate_counted_round(Scope *scope, const void *state, const Index *counter) {
  const Walk *walk = state;
  Value item = value_of_index(index_add(walk->start, index_mul(counter, walk->step)));
  if (walk->rows.tensor)
    item = value_select(&scope->builder, walk->rows, &(Selector){SELECT_AT, .at = item}, 1);
  elaborate_round_with(scope, walk->loop, object_of_value(scope, item));
}

static void elaborate_counted(void *state) {
  const Walk *walk = state;
  const Token *target = &walk->loop->target->token;
  walk->scope->ir->position = walk->loop->token.position;
  elaborate_rounds(walk->scope,
                   (LoopPlan){target->kind == TOKEN_NAME ? target->text : "round", walk->count,
                              has_break(walk->loop->then) ? STOPPED : NULL, elaborate_counted_round,
                              walk});
}

typedef struct Item {
  const Statement *loop;
  Object object;
} Item;

static void elaborate_item(Scope *scope, const void *state) {
  const Item *item = state;
  elaborate_round_with(scope, item->loop, item->object);
}

static void write_out(void *state) {
  const Walk *walk = state;
  Scope *scope = walk->scope;
  Objects items = evaluate_items(scope, walk->loop->value);
  FOR_EACH (item, items)
    elaborate_if_holds(scope, flag_is_clear(scope, STOPPED), elaborate_item,
                       &(Item){walk->loop, item});
}

// A failure leaves no trace but its message.
static bool try_walk(Walk *walk, void (*elaborate)(void *state)) {
  Scope *scope = walk->scope;
  Scope before = *scope;
  Milestone milestone = builder_milestone(&scope->builder);
  if (diagnostics_try(scope->ir->diagnostics, elaborate, walk))
    return true;
  scope_undo(scope, before.changes.count);
  before.bindings = scope->bindings;
  before.changes = scope->changes;
  before.named = scope->named;
  *scope = before;
  builder_return_to(&scope->builder, milestone);
  return false;
}

static bool has_constant_bounds(Scope *scope, const Node *range) {
  for (int i = 1; i < range->parts.count; i++)
    if (!value_is_constant(evaluate_value(scope, node_part(range, i))))
      return false;
  return true;
}

static void walk_range(Walk *walk) {
  Scope *scope = walk->scope;
  Diagnostics *diagnostics = scope->ir->diagnostics;
  Progression range = evaluate_progression(scope, walk->loop->value);
  const Index *stop = range.stop;
  walk->start = range.start;
  walk->step = range.step;
  walk->count = index_is(walk->step, 1)
                    ? index_sub(stop, walk->start)
                    : range_length(&scope->builder, walk->start, stop, walk->step);
  if (walk->count->range.high > MAX_TUPLE || !has_constant_bounds(scope, walk->loop->value)) {
    elaborate_counted(walk);
    return;
  }
  Diagnostics before = *diagnostics;
  if (walk->count->range.high > 0 && try_walk(walk, elaborate_counted))
    return;
  *diagnostics = before;
  write_out(walk);
}

static void walk_items(Walk *walk) {
  Scope *scope = walk->scope;
  const Node *source = walk->loop->value;
  Object object = evaluate(scope, source);
  if (object.kind != OBJECT_VALUE || !value_rank(object.value)) {
    write_out(walk);
    return;
  }
  *walk = (Walk){scope,
                 walk->loop,
                 index_constant(scope->ir, 0),
                 index_constant(scope->ir, 1),
                 object.value.tensor->shape[0],
                 object.value};
  elaborate_counted(walk);
}

static void refuse_inside_index_notation(const Scope *scope, const Statement *loop) {
  if (scope->on_elements || scope->filters)
    fail_at(scope, loop->token.position,
            scope->filters ? "an 'if' that uses indices cannot hold a loop; put it inside the loop"
                           : "an op with a loop cannot be called on single elements; call it on "
                             "whole tensors");
  scope->ir->position = loop->token.position;
}

void elaborate_for(Scope *scope, const Statement *statement) {
  refuse_inside_index_notation(scope, statement);
  const Binding *outer = scope_find(scope, STOPPED);
  set_flag(scope, STOPPED, expr_bool(scope->ir, false));
  (is_range(statement->value) ? walk_range : walk_items)(&(Walk){scope, .loop = statement});
  restore(scope, STOPPED, outer);
}

static void test_condition(Scope *scope, const void *loop) {
  const Expr *holds = evaluate_condition(scope, ((const Statement *)loop)->value);
  set_flag(scope, STOPPED, negation(scope, holds));
}

static void elaborate_tested_round(Scope *scope, const void *loop, const Index *counter) {
  (void)counter;
  set_flag(scope, STOPPED, expr_bool(scope->ir, false));
  elaborate_body(scope, loop);
  elaborate_if_holds(scope, flag_is_clear(scope, STOPPED), test_condition, loop);
}

void elaborate_while(Scope *scope, const Statement *statement) {
  refuse_inside_index_notation(scope, statement);
  const Binding *outer = scope_find(scope, STOPPED);
  test_condition(scope, statement);
  const Expr *starts = flag_is_clear(scope, STOPPED);
  const Node *condition = statement->value;
  if (condition->kind == NODE_LITERAL && expr_is_number(starts, 1) && !has_break(statement->then))
    fail_at(scope, statement->token.position, "this loop never ends; add a 'break'");
  scope->ir->position = statement->token.position;
  if (!expr_is_number(starts, 0))
    elaborate_rounds(scope, (LoopPlan){"round", NULL, STOPPED, elaborate_tested_round, statement});
  restore(scope, STOPPED, outer);
}
