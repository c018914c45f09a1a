// A name that a round assigns is carried, with one type and shape in all rounds. Those are found by
// iterating to a fixed point: the round is elaborated on trial, each name that it changed is
// widened to hold both its old value and its new one, and so on until nothing grows. After
//
//   total = 0
//   for t in range(T): total += x[t]
//
// the first trial, with the literal, finds that `total` is an f32[D], and the second confirms it.
#include "frontends/lang/carried.h"

#include <string.h>

#include "frontends/lang/statements.h"
#include "ir/functions/complex.h"
#include "ir/functions/elementwise.h"
#include "ir/functions/lengths.h"
#include "ir/functions/literals.h"
#include "ir/functions/promotion.h"
#include "ir/tensor/conditions.h"

enum { MOST_TRIALS = 12 };

// The type and shape of a carried value, or of each item of a list.
typedef struct Form {
  DType type, stored; // the latter is that of a part
  Shape shape;
  bool is_list;
  LIST(struct Form) items;
} Form;

typedef struct Variable {
  const char *name;
  Binding before, after;
  bool is_new; // it has no value before the loop
  Form form;
} Variable;

typedef struct Search {
  Scope *scope;
  LoopPlan plan;
  Looping looping;
  LIST(Variable *) variables;
  Map named;             // to its Variable
  LIST(Variable) locals; // the names that do not outlive a round
  LIST(Carried) carried; // the parts of all values, in order
  int first_change;
} Search;

static Value real_part(Scope *scope, Value value) {
  return value_is_complex(value) ? value_part(&scope->builder, value, PART_REAL) : value;
}

static Form form_of_value(Scope *scope, Value value) {
  value = value_typed(&scope->builder, value);
  return (Form){value.type, value_stored_type(real_part(scope, value)),
                .shape = value_shape(value)};
}

// Whether a loop can carry it, or it is something such as a type or a string.
static bool find_form(Scope *scope, const Object *object, Form *form) {
  if (object->kind == OBJECT_VALUE)
    *form = form_of_value(scope, object->value);
  if (object->kind != OBJECT_TUPLE)
    return object->kind == OBJECT_VALUE;
  *form = (Form){.is_list = true};
  FOR_EACH (item, object->tuple) {
    PUSH(scope->ir->arena, form->items, (Form){0});
    if (!find_form(scope, &item, &LAST(form->items)))
      return false;
  }
  return true;
}

static bool is_the_same_in_all_rounds(const Search *search, const Form *form) {
  FOR_EACH (item, form->items)
    if (!is_the_same_in_all_rounds(search, &item))
      return false;
  FOR_EACH (extent, form->shape)
    if (index_innermost_counter(extent) == index_as_var(search->looping.counter) ||
        size_has_length_since(&search->scope->builder, extent, search->looping.start.length_count))
      return false;
  return true;
}

static _Noreturn void refuse_change(const Search *search, const Variable *variable) {
  const Scope *scope = search->scope;
  fail_at(
      scope, variable->after.assigned_at,
      "'%s' is %s before the loop and %s after a round, but a loop cannot change its size; make "
      "it with room for all rounds first, as in '%s = zeros((T, N))', and store into that",
      variable->name, object_text(scope, &variable->before.object),
      object_text(scope, &variable->after.object), variable->name);
}

// Only a number, or an axis of 1, stretches to meet the other value.
static bool join_shapes(Builder *builder, Shape *shape, Shape other, bool *grew) {
  if (!other.count)
    return true;
  if (!shape->count) {
    *shape = other;
    return *grew = true;
  }
  if (shape->count != other.count)
    return false;
  FOR_EACH (extent, other)
    if (index_is(shape->items[extent_at], 1) && !index_is(extent, 1)) {
      shape->items[extent_at] = extent;
      *grew = true;
    } else if (!sizes_match(builder, shape->items[extent_at], extent)) {
      return false;
    }
  return true;
}

// Makes the form hold the object too, or says that it cannot.
static bool widen(Scope *scope, Form *form, const Object *object, bool *grew) {
  if (form->is_list) {
    bool fits = object->kind == OBJECT_TUPLE && object->tuple.count == form->items.count;
    for (int i = 0; fits && i < form->items.count; i++)
      fits = widen(scope, &form->items.items[i], &object->tuple.items[i], grew);
    return fits;
  }
  if (object->kind != OBJECT_VALUE)
    return false;
  Value both[] = {{form->type, .expr = expr_int(scope->ir, form->stored, 0)}, object->value};
  DType type = promote(&scope->builder, both, 2);
  both[1] = real_part(scope, both[1]);
  DType stored = type_for_holding(type_part(type), both, 2);
  *grew |= type != form->type || stored != form->stored;
  *form = (Form){type, stored, .shape = form->shape};
  return join_shapes(&scope->builder, &form->shape, value_shape(object->value), grew);
}

// A literal takes the type of what it meets, so its form starts from what a round makes of it.
static bool first_form(Scope *scope, const Object *before, const Object *after, Form *form) {
  if (before->kind == OBJECT_VALUE && before->value.is_literal && after->kind == OBJECT_VALUE) {
    *form = form_of_value(scope, after->value);
    return widen(scope, form, before, &(bool){0});
  }
  return find_form(scope, before, form) && widen(scope, form, after, &(bool){0});
}

static void add_variable(Search *search, const char *name, const Binding *before, Binding after) {
  Scope *scope = search->scope;
  Variable variable = {name, before ? *before : (Binding){0}, .after = after};
  variable.is_new = !variable.before.has_object;
  if (variable.is_new && !(after.has_object && find_form(scope, &after.object, &variable.form) &&
                           is_the_same_in_all_rounds(search, &variable.form))) {
    PUSH(scope->ir->arena, search->locals, variable);
    return;
  }
  if (!variable.is_new && (!after.has_object || !first_form(scope, &variable.before.object,
                                                            &after.object, &variable.form)))
    refuse_change(search, &variable);
  PUSH(scope->ir->arena, search->variables,
       arena_copy(scope->ir->arena, &variable, sizeof variable));
  map_put_named(&search->named, name, LAST(search->variables));
}

static Object carry(Search *search, const char *name, const Form *form) {
  Scope *scope = search->scope;
  Objects items = {0};
  FOR_EACH (item, form->items)
    PUSH(scope->ir->arena, items, carry(search, name, &item));
  if (form->is_list)
    return object_of_tuple(scope, items);
  Value parts[2];
  bool is_complex = type_is_complex(form->type);
  for (int i = 0; i <= is_complex; i++) {
    PUSH(scope->ir->arena, search->carried,
         loop_carry(&search->looping, name, type_part(form->type), form->stored, &form->shape));
    parts[i] = LAST(search->carried).current;
  }
  return object_of_value(scope,
                         is_complex ? value_of_parts(scope->ir, parts[0], parts[1]) : parts[0]);
}

// A declared tensor without a value starts as zeros, since a round may store into part of it.
static bool starts_as_zeros(const Variable *variable) {
  return variable->is_new && variable->before.declared;
}

static void start_trial(Search *search) {
  Scope *scope = search->scope;
  scope_undo(scope, search->first_change);
  loop_restart(&search->looping);
  search->carried.count = 0;
  FOR_EACH (variable, search->variables) {
    Binding binding = variable->before;
    binding.object = carry(search, variable->name, &variable->form);
    binding.has_object = true;
    binding.is_partial = false;
    if (!variable->is_new || starts_as_zeros(variable))
      scope_bind(scope, variable->name, binding);
  }
}

// Elaborates a round, and says whether any form grew, or any name turned out to be carried.
static bool run_trial(Search *search) {
  Scope *scope = search->scope;
  start_trial(search);
  int first = scope->changes.count;
  search->plan.round(scope, search->plan.state, search->looping.counter);
  bool grew = false;
  FOR_EACH (variable, search->variables) {
    variable->after = *scope_find(scope, variable->name);
    scope->ir->position = variable->after.assigned_at;
    if (!variable->after.has_object ||
        !widen(scope, &variable->form, &variable->after.object, &grew))
      refuse_change(search, variable);
  }
  int known = search->variables.count;
  Map seen = {.arena = scope->ir->arena};
  search->locals.count = 0;
  for (int i = first; i < scope->changes.count; i++) {
    Change change = scope->changes.items[i];
    const Binding *after = scope_find(scope, change.name);
    if (map_add_named(&seen, change.name) && after != change.before &&
        !map_get_named(&search->named, change.name))
      add_variable(search, change.name, change.before, *after);
  }
  FOR_EACH (variable, search->variables)
    if (!is_the_same_in_all_rounds(search, &variable->form))
      refuse_change(search, variable);
  return grew || search->variables.count > known;
}

// Sets the initial or the next value of each part of a form, from `*at` on. NULL stands for zeros.
static void fill(Search *search, const Form *form, const Object *object, bool is_next, int *at) {
  Builder *builder = &search->scope->builder;
  FOR_EACH (item, form->items)
    fill(search, &item, object ? &object->tuple.items[item_at] : NULL, is_next, at);
  for (int part = 0; !form->is_list && part <= type_is_complex(form->type); part++) {
    Value value = object ? object->value : literal_integer(builder, 0);
    if (type_is_complex(form->type))
      value = value_part(builder, value, (Part)part);
    Carried *carried = &search->carried.items[(*at)++];
    *(is_next ? &carried->next : &carried->initial) = value;
  }
}

// A name that only the loop assigns may be read only if there was a round.
static Value checked(Scope *scope, Value value, const Expr *has_rounds) {
  if (!has_rounds)
    return value;
  const Expr *when = scope->builder.path.uniform;
  const Expr *guard =
      expr_binary(PRIM_REQUIRE, has_rounds, when ? when : expr_bool(scope->ir, true));
  Axes axes = tensor_axes(value.tensor);
  Value element = value_at(value, axes);
  element.expr = expr_select(guard, element.expr, expr_int(scope->ir, element.expr->type, 0));
  return value_map(&scope->builder, value.tensor->name, axes, element, UNTRUSTED);
}

static Object result_of(Search *search, const Form *form, const Expr *has_rounds, int *at) {
  Scope *scope = search->scope;
  Objects items = {0};
  FOR_EACH (item, form->items)
    PUSH(scope->ir->arena, items, result_of(search, &item, has_rounds, at));
  if (form->is_list)
    return object_of_tuple(scope, items);
  Value real = checked(scope, search->carried.items[(*at)++].result, has_rounds);
  if (!type_is_complex(form->type))
    return object_of_value(scope, real);
  Value imaginary = checked(scope, search->carried.items[(*at)++].result, has_rounds);
  return object_of_value(scope, value_of_parts(scope->ir, real, imaginary));
}

// NULL if there is always one.
static const Expr *condition_of_a_round(const Search *search, const Carried *stop) {
  const Index *count = search->plan.count;
  const Expr *any = count ? condition_less(index_constant(count->ir, 0), count) : NULL;
  any = any && decide(NULL, any) == ALWAYS ? NULL : any;
  const Expr *stops = stop ? value_element(stop->initial).expr : NULL;
  return stops && !expr_is_number(stops, 0) ? expr_both(any, expr_unary(PRIM_NOT, stops)) : any;
}

static void finish(Search *search) {
  Scope *scope = search->scope;
  const Carried *stop = NULL;
  int at = 0;
  FOR_EACH (variable, search->variables) {
    if (search->plan.stop && strcmp(variable->name, search->plan.stop) == 0)
      stop = &search->carried.items[at];
    fill(search, &variable->form, &variable->after.object, true, &(int){at});
    fill(search, &variable->form, variable->is_new ? NULL : &variable->before.object, false, &at);
  }
  scope_undo(scope, search->first_change);
  loop_end(&search->looping, search->carried.items, search->carried.count, stop);
  FOR_EACH (local, search->locals) {
    local.before.assigned_at = local.after.assigned_at;
    local.before.is_partial = true;
    scope_bind(scope, local.name, local.before);
  }
  at = 0;
  FOR_EACH (variable, search->variables) {
    bool needs_round = variable->is_new && !starts_as_zeros(variable);
    Binding binding = variable->after;
    binding.object = result_of(search, &variable->form,
                               needs_round ? condition_of_a_round(search, stop) : NULL, &at);
    scope_bind(scope, variable->name, binding);
  }
}

void elaborate_rounds(Scope *scope, LoopPlan plan) {
  Position position = scope->ir->position;
  Map empty = {.arena = scope->ir->arena};
  Search search = {scope, plan, loop_begin(&scope->builder, plan.counter, plan.count),
                   .named = empty, .first_change = scope->changes.count};
  const Binding *stop = plan.stop ? scope_find(scope, plan.stop) : NULL;
  if (stop)
    add_variable(&search, plan.stop, stop, *stop);
  for (int trial = 0; run_trial(&search); trial++)
    if (trial == MOST_TRIALS)
      fail_at(scope, position, "the types in this loop keep changing; declare what it carries");
  finish(&search);
}
