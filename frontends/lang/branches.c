// Both sides of an `if` are elaborated, each on its own path, and then each name selects between
// its two values. An `if` that uses indices only filters the stores inside it.
#include "frontends/lang/branches.h"

#include "frontends/lang/choices.h"
#include "frontends/lang/counters.h"
#include "frontends/lang/indices.h"
#include "frontends/lang/loops.h"
#include "frontends/lang/statements.h"
#include "frontends/lang/stores.h"
#include "ir/numpy/loops.h"
#include "ir/tensor/conditions.h"

// The statements of an `if` and of the `if`s in it, in order.
static void collect_leaves(Arena *arena, const Statement *statement, StatementBlock *leaves) {
  if (statement->kind != STATEMENT_IF) {
    PUSH(arena, *leaves, statement);
    return;
  }
  FOR_EACH (inner, statement->then)
    collect_leaves(arena, inner, leaves);
  FOR_EACH (inner, statement->otherwise)
    collect_leaves(arena, inner, leaves);
}

static bool is_store(const Statement *statement) {
  return statement->kind == STATEMENT_ASSIGN && statement->target->kind == NODE_SUBSCRIPT;
}

// Each store evaluates the condition anew, so none but the last may change what it reads.
static void elaborate_filter(Scope *scope, const Statement *statement, StatementBlock leaves) {
  FOR_EACH (leaf, leaves) {
    if (!leaf->target || leaf->kind == STATEMENT_FOR)
      fail_at(scope, leaf->token.position,
              "an 'if' that uses indices can hold only stores, not '%s'", leaf->token.text);
    const Token *name = &leaf->target->token;
    if (!is_store(leaf))
      fail_at(scope, name->position,
              "an 'if' that uses indices can hold only stores such as '%s[i] = ...'", name->text);
    if (leaf_at < leaves.count - 1 && node_mentions(statement->value, name->text))
      fail_at(scope, name->position,
              "this changes what the condition reads; test its old value, named first as in "
              "'old = %s'",
              name->text);
  }
  Filter filter = {statement->value, true, scope->filters};
  scope->filters = &filter;
  elaborate_block(scope, statement->then);
  filter.holds = false;
  elaborate_block(scope, statement->otherwise);
  scope->filters = filter.outer;
}

static void elaborate_statements(Scope *scope, const void *block) {
  elaborate_block(scope, *(const StatementBlock *)block);
}

typedef struct Branch {
  Elaborator *elaborate;
  const void *state;
} Branch;

static void elaborate_where(Scope *scope, Branch branch, const Expr *condition) {
  Path outer = builder_assume(&scope->builder, condition);
  branch.elaborate(scope, branch.state);
  scope->builder.path = outer;
}

// What one side of an `if` bound.
typedef struct Outcome {
  LIST(const char *) names;
  Map bindings;
} Outcome;

static Outcome try_branch(Scope *scope, Branch branch, const Expr *condition) {
  int first = scope->changes.count;
  elaborate_where(scope, branch, condition);
  Outcome outcome = {.bindings = {.arena = scope->ir->arena}};
  for (int i = first; i < scope->changes.count; i++) {
    const char *name = scope->changes.items[i].name;
    if (!scope_find(scope, name)) // it was bound only for a loop
      continue;
    if (!map_get_named(&outcome.bindings, name))
      PUSH(scope->ir->arena, outcome.names, name);
    map_put_named(&outcome.bindings, name, scope_find(scope, name));
  }
  scope_undo(scope, first);
  return outcome;
}

static bool may_be_absent(Scope *scope, const Binding *binding, const Expr *condition) {
  const Expr *is_present = presence_of(&binding->object);
  Path outer = builder_assume(&scope->builder, condition);
  bool is_known = !is_present || builder_knows(&scope->builder, is_present);
  scope->builder.path = outer;
  return !is_known;
}

// Whether `after` is `before` with stores that do nothing unless the condition holds. Then it is
// right on both sides, and a choice between the two would only copy all that the stores leave
// alone.
static bool only_stores_where(const Object *after, const Object *before, const Expr *condition) {
  if (after->kind != OBJECT_VALUE || before->kind != OBJECT_VALUE ||
      after->value.type != before->value.type)
    return false;
  const Tensor *tensor = value_rounded(after->value, after->value.type).tensor;
  while (tensor && tensor != before->value.tensor && tensor->stage &&
         (includes_condition(tensor->stage->condition, condition) ||
          loop_runs_only_if(tensor, condition)))
    tensor = tensor_base(tensor);
  return tensor && tensor == before->value.tensor;
}

// As a dimension is after `M, N = x.shape`. It stays a size, which a choice would not be.
static bool is_same_number(const Object *a, const Object *b) {
  return a->kind == OBJECT_VALUE && b->kind == OBJECT_VALUE && a->value.expr &&
         a->value.expr == b->value.expr && a->value.type == b->value.type &&
         a->value.is_literal == b->value.is_literal && a->value.imaginary == b->value.imaginary;
}

// The target of a loop is seldom read after it, so one that no choice suits is only left
// unreadable.
static bool may_choose(const Binding *a, const Binding *b) {
  if (!a || !b || !a->has_object || !b->has_object)
    return false;
  if (!a->counted_by && !b->counted_by)
    return true;
  if (a->object.kind != OBJECT_VALUE || b->object.kind != OBJECT_VALUE || presence_of(&a->object) ||
      presence_of(&b->object))
    return false;
  Shape first = value_shape(a->object.value);
  Shape second = value_shape(b->object.value);
  bool is_alike = first.count == second.count && a->object.value.type == b->object.value.type;
  for (int i = 0; is_alike && i < first.count; i++)
    is_alike = first.items[i] == second.items[i];
  return is_alike;
}

static const Expr *either_assigned(const Expr *condition, const Expr *then, const Expr *otherwise) {
  const Expr *always = expr_bool(condition->ir, true);
  return then == otherwise
             ? then
             : expr_select(condition, then ? then : always, otherwise ? otherwise : always);
}

// One of the bindings is NULL if its side left the name alone.
static void merge(Scope *scope, const char *name, const Expr *condition, const Binding *then,
                  const Binding *otherwise) {
  Binding merged = then ? *then : *otherwise;
  then = then ? then : scope_find(scope, name);
  otherwise = otherwise ? otherwise : scope_find(scope, name);
  if (then == otherwise)
    return;
  merged.has_object = may_choose(then, otherwise);
  merged.is_partial = !merged.has_object;
  if (merged.has_object) {
    scope->ir->position = merged.assigned_at;
    merged.is_assigned = either_assigned(condition, then->is_assigned, otherwise->is_assigned);
    merged.hides_index = then->hides_index && otherwise->hides_index;
    if (may_be_absent(scope, then, condition) ||
        may_be_absent(scope, otherwise, negation(scope, condition)))
      builder_fail(&scope->builder, "'%s' may be absent after this 'if'; use another name", name);
    if (is_same_number(&then->object, &otherwise->object) ||
        only_stores_where(&then->object, &otherwise->object, condition))
      merged.object = then->object;
    else if (only_stores_where(&otherwise->object, &then->object, negation(scope, condition)))
      merged.object = otherwise->object;
    else
      merged.object = choose(scope, condition, &then->object, &otherwise->object);
    merged.object.value = keep_value(scope, name, merged.object.value);
  }
  scope_bind(scope, name, merged);
}

static void elaborate_branches(Scope *scope, const Expr *condition, Branch first, Branch second) {
  if (condition->kind == EXPR_CONSTANT) {
    Branch chosen = condition->constant.bits ? first : second;
    chosen.elaborate(scope, chosen.state);
    return;
  }
  Outcome then = try_branch(scope, first, condition);
  Outcome otherwise = try_branch(scope, second, negation(scope, condition));
  FOR_EACH (name, then.names)
    merge(scope, name, condition, map_get_named(&then.bindings, name),
          map_get_named(&otherwise.bindings, name));
  FOR_EACH (name, otherwise.names)
    if (!map_get_named(&then.bindings, name))
      merge(scope, name, condition, NULL, map_get_named(&otherwise.bindings, name));
}

void elaborate_choice(Scope *scope, const Expr *condition, StatementBlock then,
                      StatementBlock otherwise) {
  elaborate_branches(scope, condition, (Branch){elaborate_statements, &then},
                     (Branch){elaborate_statements, &otherwise});
}

void elaborate_if_holds(Scope *scope, const Expr *condition, Elaborator *elaborate,
                        const void *state) {
  elaborate_branches(scope, condition, (Branch){elaborate, state},
                     (Branch){elaborate_statements, &(StatementBlock){0}});
}

void elaborate_if(Scope *scope, const Statement *statement) {
  StatementBlock leaves = {0};
  collect_leaves(scope->ir->arena, statement, &leaves);
  int stores = 0;
  FOR_EACH (leaf, leaves)
    stores += is_store(leaf);
  if (stores && stores == leaves.count)
    refuse_counter_as_index(scope, statement);
  FreeNames names = {0};
  find_free_names(scope, statement->value, &names);
  if (scope->filters || names.uses.count || (names.unbound.count && stores)) {
    elaborate_filter(scope, statement, leaves);
    return;
  }
  const Expr *condition = evaluate_condition(scope, statement->value);
  FOR_EACH (leaf, leaves)
    if (leaf->then.count && !statement->otherwise.count && condition->kind != EXPR_CONSTANT)
      start_declared_as_zeros(scope, leaf);
  if (condition->kind == EXPR_CONSTANT || stores < leaves.count) {
    elaborate_choice(scope, condition, statement->then, statement->otherwise);
    return;
  }
  // A store does nothing off its path.
  elaborate_where(scope, (Branch){elaborate_statements, &statement->then}, condition);
  elaborate_where(scope, (Branch){elaborate_statements, &statement->otherwise},
                  negation(scope, condition));
}
