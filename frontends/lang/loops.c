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
#include "frontends/lang/generators.h"
#include "frontends/lang/indices.h"
#include "frontends/lang/sequences.h"
#include "frontends/lang/statements.h"
#include "ir/numpy/elementwise.h"
#include "ir/numpy/literals.h"
#include "ir/numpy/movement.h"
#include "ir/numpy/promotion.h"
#include "ir/tensor/conditions.h"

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

static bool has_break(StatementBlock block) {
  FOR_EACH (statement, block)
    if (statement->kind == STATEMENT_BREAK ||
        (statement->kind == STATEMENT_IF &&
         (has_break(statement->then) || has_break(statement->otherwise))))
      return true;
  return false;
}

bool may_break(const Statement *loop) {
  return has_break(loop->then);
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

void elaborate_unless_jumped(Scope *scope, StatementBlock rest) {
  elaborate_choice(scope, flag_is_clear(scope, JUMPED), rest, (StatementBlock){0});
}

static void restore(Scope *scope, const char *name, const Binding *before) {
  if (scope_find(scope, name) != before)
    scope_rebind(scope, name, before);
}

static void elaborate_body(Scope *scope, const Statement *loop) {
  const Binding *outer = scope_find(scope, JUMPED);
  bool was_in_loop = scope->in_loop;
  set_flag(scope, JUMPED, expr_bool(scope->ir, false));
  scope->in_loop = !op_is_standard(scope->op); // whose loops state their types and keep in bounds
  elaborate_block(scope, loop->then);
  scope->in_loop = was_in_loop;
  restore(scope, JUMPED, outer);
}

static AssignedNames assigned_in(const Scope *scope, const Statement *loop) {
  AssignedNames names = {0};
  find_assigned(scope->ir->arena, loop->then, &names);
  return names;
}

void start_declared_as_zeros(Scope *scope, const Statement *loop) {
  Builder *builder = &scope->builder;
  AssignedNames names = assigned_in(scope, loop);
  FOR_EACH (assigned, names) {
    const Binding *binding = scope_find(scope, assigned.name->token.text);
    if (!binding || !binding->declared || binding->has_object || binding->is_partial)
      continue;
    scope_locate(scope, assigned.name);
    Shape shape = tensor_shape(binding->declared);
    Value zero = value_cast(builder, literal_integer(builder, 0), binding->declared->type);
    assign_name(scope, assigned.name,
                object_of_value(scope, value_broadcast(builder, zero, &shape)));
  }
}

typedef struct IteratedRange {
  Scope *scope;
  const Statement *loop;
  Sequence sequence; // of a `for`
  bool may_write_out;
} IteratedRange;

// In NumPy, a change to a row reaches its tensor, and a change to the tensor reaches later rows.
// Here two names never share elements, so either would quietly mean something else.
static void refuse_shared_updates(const IteratedRange *walk) {
  const Scope *scope = walk->scope;
  AssignedNames names = assigned_in(scope, walk->loop);
  Map seen = {.arena = scope->ir->arena};
  FOR_EACH (assigned, names) {
    const Token *name = &assigned.name->token;
    if (!map_add_named(&seen, name->text) || !assigned.is_update)
      continue;
    const Binding *item =
        node_mentions(walk->loop->target, name->text) ? scope_find(scope, name->text) : NULL;
    if (item && item->object.kind == OBJECT_VALUE && value_rank(item->object.value))
      fail_at(scope, name->position,
              "'%s' is a copy, so this would not change what the loop runs over; store into that, "
              "as in 'y[i] = ...', or write '%s = copy(%s)' first",
              name->text, name->text, name->text);
    FOR_EACH (viewed, walk->sequence.viewed)
      if (!item && strcmp(viewed->token.text, name->text) == 0)
        fail_at(scope, name->position,
                "this changes '%s' while the loop runs over it; run over a range, or over copy(%s)",
                name->text, name->text);
  }
}

// A target keeps its value after the loop, where the name may have been meant as an index.
static void mark_targets(Scope *scope, const Statement *loop, const Node *target,
                         int first_change) {
  FOR_EACH (part, target->parts)
    if (target->kind == NODE_TUPLE)
      mark_targets(scope, loop, part, first_change);
  if (target->kind != NODE_NAME)
    return;
  while (strcmp(scope->changes.items[first_change].name, target->token.text) != 0)
    first_change++;
  const Binding *before = scope->changes.items[first_change].before;
  Binding binding = *scope_find(scope, target->token.text);
  binding.counted_by = loop;
  binding.hides_index = !before || before->hides_index;
  scope_bind(scope, target->token.text, binding);
}

static void elaborate_round_at(Scope *scope, const void *state, const Index *position) {
  const IteratedRange *walk = state;
  int first_change = scope->changes.count;
  scope_locate(scope, walk->loop->value);
  Object item = sequence_item(scope, &walk->sequence, position);
  assign_target(scope, walk->loop->target, &item);
  refuse_shared_updates(walk);
  elaborate_body(scope, walk->loop);
  mark_targets(scope, walk->loop, walk->loop->target, first_change);
}

// Messages and dumps show the counter, which has the target's name only if it has its value.
static const char *counter_name(const IteratedRange *walk) {
  const Sequence *range = &walk->sequence;
  const Node *target = walk->loop->target;
  if (target->kind != NODE_NAME || range->kind == SEQUENCE_ROWS)
    return "round";
  bool is_plain =
      range->kind == SEQUENCE_RANGE && index_is(range->start, 0) && index_is(range->step, 1);
  return is_plain ? target->token.text
                  : arena_format(walk->scope->ir->arena, "round_of_%s", target->token.text);
}

static void elaborate_counted(void *state) {
  const IteratedRange *walk = state;
  walk->scope->ir->position = walk->loop->token.position;
  elaborate_rounds(walk->scope, (LoopPlan){counter_name(walk), walk->sequence.count,
                                           may_break(walk->loop) ? STOPPED : NULL,
                                           elaborate_round_at, walk, walk->may_write_out});
}

typedef struct WrittenRound {
  const IteratedRange *walk;
  const Index *position;
} WrittenRound;

static void elaborate_written_round(Scope *scope, const void *state) {
  const WrittenRound *round = state;
  elaborate_round_at(scope, round->walk, round->position);
}

// Only a `zip` with a tensor may have fewer rounds than its list has items.
static void write_out(const IteratedRange *walk) {
  Scope *scope = walk->scope;
  const Index *count = walk->sequence.count;
  count_iterations(scope, walk->loop->value, count->range.high);
  for (int64_t i = 0; i < count->range.high; i++) {
    WrittenRound round = {walk, index_constant(scope->ir, i)};
    const Expr *runs = flag_is_clear(scope, STOPPED);
    if (expr_is_number(runs, 0))
      return;
    if (!prove_less(NULL, round.position, count))
      runs =
          expr_both(expr_is_number(runs, 1) ? NULL : runs, condition_less(round.position, count));
    elaborate_if_holds(scope, runs, elaborate_written_round, &round);
  }
}

// A failure leaves no trace but its message.
static bool try_walk(IteratedRange *walk, void (*elaborate)(void *state)) {
  Scope *scope = walk->scope;
  Scope before = *scope;
  Milestone milestone = builder_milestone(&scope->builder);
  scope->on_trial = true;
  bool works = diagnostics_try(scope->ir->diagnostics, elaborate, walk);
  scope->on_trial = before.on_trial;
  if (works)
    return true;
  scope_undo(scope, before.changes.count);
  before.bindings = scope->bindings;
  before.changes = scope->changes;
  before.named = scope->named;
  *scope = before;
  builder_return_to(&scope->builder, milestone);
  return false;
}

// Makes an i64 of each carried literal that some integer type lacks, as u8 does the -1 of `m = -1`.
static bool fix_wide_literals(const IteratedRange *walk) {
  Scope *scope = walk->scope;
  AssignedNames names = assigned_in(scope, walk->loop);
  int change_count = scope->changes.count;
  FOR_EACH (assigned, names) {
    const Binding *before = scope_find(scope, assigned.name->token.text);
    WideInteger number = 0;
    if (!before || !before->has_object || before->object.kind != OBJECT_VALUE ||
        !literal_as_integer(before->object.value, &number) || (number >= 0 && number <= INT8_MAX) ||
        number < INT64_MIN || number > INT64_MAX)
      continue;
    Binding binding = *before;
    binding.object.value = value_typed(&scope->builder, binding.object.value);
    scope_bind(scope, assigned.name->token.text, binding);
  }
  return scope->changes.count > change_count;
}

// A loop that does not compile is tried with its literals typed, and then with its slices checked:
// `x[i:i + 4] @ w` needs the size 4, which clipping hides. If that fails too, it has no say.
static void run_at_run_time(IteratedRange *walk, void (*elaborate)(void *state)) {
  Scope *scope = walk->scope;
  Diagnostics *diagnostics = scope->ir->diagnostics;
  Diagnostics clean = *diagnostics;
  bool works = try_walk(walk, elaborate);
  if (!works && fix_wide_literals(walk)) {
    *diagnostics = clean;
    works = try_walk(walk, elaborate);
  }
  if (works)
    return;
  Diagnostics failed = *diagnostics;
  if (!scope->checks_slices) {
    scope->checks_slices = true;
    works = try_walk(walk, elaborate);
    scope->checks_slices = false;
  }
  *diagnostics = works ? clean : failed;
  if (!works)
    give_up(diagnostics);
}

static void run_counted(void *walk) {
  run_at_run_time(walk, elaborate_counted);
}

static void walk_sequence(IteratedRange *walk) {
  Diagnostics *diagnostics = walk->scope->ir->diagnostics;
  Diagnostics clean = *diagnostics;
  int64_t count = 0;
  walk->may_write_out = walk->sequence.has_list ||
                        (index_as_constant(walk->sequence.count, &count) && count <= MAX_TUPLE);
  if (!walk->may_write_out) {
    run_counted(walk);
  } else if (count <= 0 || !try_walk(walk, run_counted)) {
    *diagnostics = clean;
    write_out(walk);
  }
}

static void start_loop(Scope *scope, const Statement *loop) {
  if (scope->on_elements || scope->filters)
    fail_at(scope, loop->token.position,
            scope->filters ? "an 'if' that uses indices cannot hold a loop; put it inside the loop"
                           : "an op with a loop cannot be called on single elements; call it on "
                             "whole tensors");
  start_declared_as_zeros(scope, loop);
  scope->ir->position = loop->token.position;
}

void elaborate_for(Scope *scope, const Statement *statement) {
  start_loop(scope, statement);
  const Binding *outer = scope_find(scope, STOPPED);
  set_flag(scope, STOPPED, expr_bool(scope->ir, false));
  walk_sequence(
      &(IteratedRange){scope, statement, .sequence = evaluate_sequence(scope, statement->value)});
  restore(scope, STOPPED, outer);
}

static void test_condition(Scope *scope, const void *loop) {
  bool was_in_loop = scope->in_loop;
  scope->in_loop = !op_is_standard(scope->op);
  const Expr *holds = evaluate_condition(scope, ((const Statement *)loop)->value);
  scope->in_loop = was_in_loop;
  set_flag(scope, STOPPED, negation(scope, holds));
}

static void elaborate_tested_round(Scope *scope, const void *loop, const Index *counter) {
  (void)counter;
  set_flag(scope, STOPPED, expr_bool(scope->ir, false));
  elaborate_body(scope, loop);
  elaborate_if_holds(scope, flag_is_clear(scope, STOPPED), test_condition, loop);
}

static void elaborate_tested(void *state) {
  const IteratedRange *walk = state;
  Scope *scope = walk->scope;
  const Statement *loop = walk->loop;
  test_condition(scope, loop);
  const Expr *starts = flag_is_clear(scope, STOPPED);
  if (loop->value->kind == NODE_LITERAL && expr_is_number(starts, 1) && !may_break(loop))
    fail_at(scope, loop->token.position, "this loop never ends; add a 'break'");
  scope->ir->position = loop->token.position;
  if (!expr_is_number(starts, 0))
    elaborate_rounds(scope,
                     (LoopPlan){"round", NULL, STOPPED, elaborate_tested_round, loop, false});
}

void elaborate_while(Scope *scope, const Statement *statement) {
  start_loop(scope, statement);
  const Binding *outer = scope_find(scope, STOPPED);
  run_at_run_time(&(IteratedRange){scope, .loop = statement}, elaborate_tested);
  restore(scope, STOPPED, outer);
}
