// A name that a round assigns is carried, with one type and shape in all rounds. Those are found by
// iterating to a fixed point: the round is elaborated on trial, each name that it changed is
// widened to hold both its old value and its new one, and so on until nothing grows. After
//
//   total = 0
//   for t in range(T): total += x[t]
//
// the first trial, with the literal, finds that `total` is an f32[D], and the second confirms it.
//
// Where no form holds both values, the round may still replace the old one without reading it, as
// it does a temporary whose name was used before. So such a name is only made unreadable.
#include "frontends/lang/carried.h"

#include <string.h>

#include "frontends/lang/statements.h"
#include "ir/numpy/complex.h"
#include "ir/numpy/elementwise.h"
#include "ir/numpy/lengths.h"
#include "ir/numpy/literals.h"
#include "ir/numpy/promotion.h"
#include "ir/tensor/conditions.h"

enum { MOST_TRIALS = 12 };

// The type and shape of a carried value, or of each item of a list.
typedef struct CarriedForm {
  DType type, stored; // the latter is that of a part
  bool is_weak;       // it never meets a typed float; as an f32 it is then a Python float, in f64
  Shape shape;
  bool is_list;
  LIST(struct CarriedForm) items;
} CarriedForm;

typedef struct Variable {
  const char *name;
  Binding before, after;
  bool is_new;    // it has no value before the loop
  bool is_unsure; // whether it has one is carried too, after its parts
  CarriedForm form;
} Variable;

typedef struct CarriedSearch {
  Scope *scope;
  LoopPlan plan;
  Looping looping;
  LIST(Variable *) variables;
  Map named;               // to its Variable
  LIST(Variable) locals;   // the names that do not outlive a round
  LIST(Variable) replaced; // those whose `before` stands in for a value that rounds cannot read
  LIST(Carried) carried;   // the parts of all values, in order
  int first_change;
  bool has_round; // for certain
} CarriedSearch;

static Value real_part(Scope *scope, Value value) {
  return value_is_complex(value) ? value_part(&scope->builder, value, PART_REAL) : value;
}

static bool is_weak(Scope *scope, Value value) {
  return !value_is_complex(value) && (value.is_literal || !type_is_float(value.type) ||
                                      value_is_weak_float(&scope->builder, value));
}

static bool is_python_float(const CarriedForm *form) {
  return form->is_weak && form->type == TYPE_F32;
}

static CarriedForm form_of_value(Scope *scope, Value value) {
  Value typed = value_typed(&scope->builder, value);
  return (CarriedForm){typed.type, value_stored_type(real_part(scope, typed)),
                       is_weak(scope, value), .shape = value_shape(value)};
}

// Whether a loop can carry it, or it is something such as a type or a string.
static bool find_form(Scope *scope, const Object *object, CarriedForm *form) {
  if (object->kind == OBJECT_VALUE)
    *form = form_of_value(scope, object->value);
  if (object->kind != OBJECT_TUPLE)
    return object->kind == OBJECT_VALUE;
  *form = (CarriedForm){.is_list = true};
  FOR_EACH (item, object->tuple) {
    PUSH(scope->ir->arena, form->items, (CarriedForm){0});
    if (!find_form(scope, &item, &LAST(form->items)))
      return false;
  }
  return true;
}

static bool is_the_same_in_all_rounds(const CarriedSearch *search, const CarriedForm *form) {
  FOR_EACH (item, form->items)
    if (!is_the_same_in_all_rounds(search, &item))
      return false;
  FOR_EACH (extent, form->shape)
    if (index_innermost_counter(extent) == index_as_var(search->looping.counter) ||
        size_has_length_since(&search->scope->builder, extent, search->looping.start.length_count))
      return false;
  return true;
}

static const char *change_text(const Scope *scope, const Variable *variable) {
  const Object *before = &variable->before.object;
  const Object *after = &variable->after.object;
  Arena *arena = scope->ir->arena;
  if (!variable->after.has_object)
    return arena_format(arena, "'%s' has a value before the loop, but none after some rounds",
                        variable->name);
  if (before->kind == OBJECT_TUPLE && after->kind == OBJECT_TUPLE)
    return arena_format(
        arena,
        "a round changes the length of the list '%s', or the size of an item, which "
        "needs a constant range; else store into a tensor with room for all rounds",
        variable->name);
  const char *advice =
      before->kind != OBJECT_VALUE || after->kind != OBJECT_VALUE
          ? "a loop carries only tensors and numbers; start with one, or take the first round out "
            "of the loop"
          : "a loop cannot change its size; keep it at its largest, and read or store the part "
            "that a round needs";
  return arena_format(arena, "'%s' is %s before the loop and %s after a round, but %s",
                      variable->name, object_text(scope, before), object_text(scope, after),
                      advice);
}

static _Noreturn void refuse_change(const CarriedSearch *search, const Variable *variable) {
  fail_at(search->scope, variable->after.assigned_at, "%s", change_text(search->scope, variable));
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
static bool widen(Scope *scope, CarriedForm *form, const Object *object, bool *grew) {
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
  bool stays_weak = form->is_weak && is_weak(scope, object->value);
  *grew |= type != form->type || stored != form->stored || stays_weak != form->is_weak;
  *form = (CarriedForm){type, stored, stays_weak, .shape = form->shape};
  return join_shapes(&scope->builder, &form->shape, value_shape(object->value), grew);
}

// A literal takes the type of what it meets, so its form starts from what a round makes of it.
static bool first_form(Scope *scope, const Object *before, const Object *after, CarriedForm *form) {
  if (before->kind == OBJECT_VALUE && before->value.is_literal && after->kind == OBJECT_VALUE) {
    *form = form_of_value(scope, after->value);
    return widen(scope, form, before, &(bool){0});
  }
  return find_form(scope, before, form) && widen(scope, form, after, &(bool){0});
}

// The items of two loops that share a target have nothing to do with one another.
static bool is_another_item(const Variable *variable) {
  const Object *before = &variable->before.object;
  const Object *after = &variable->after.object;
  return variable->after.counted_by && before->kind == OBJECT_VALUE &&
         after->kind == OBJECT_VALUE &&
         (value_rank(before->value) != value_rank(after->value) ||
          (!before->value.is_literal && before->value.type != after->value.type));
}

static bool carries_over(const CarriedSearch *search, Variable *variable) {
  return variable->after.has_object && !is_another_item(variable) &&
         first_form(search->scope, &variable->before.object, &variable->after.object,
                    &variable->form) &&
         is_the_same_in_all_rounds(search, &variable->form);
}

static void replace_variable(CarriedSearch *search, Variable variable) {
  if (search->plan.may_write_out && !variable.after.counted_by)
    refuse_change(search, &variable);
  variable.before.refusal = change_text(search->scope, &variable);
  variable.before.assigned_at = variable.after.assigned_at;
  variable.before.has_object = false;
  variable.before.is_partial = true;
  PUSH(search->scope->ir->arena, search->replaced, variable);
}

// If there may be no round, a replaced name would have either of two forms after the loop.
static bool outlives_round(const CarriedSearch *search, Variable *variable) {
  return variable->after.has_object &&
         (!variable->before.refusal || search->has_round || variable->after.counted_by) &&
         find_form(search->scope, &variable->after.object, &variable->form) &&
         is_the_same_in_all_rounds(search, &variable->form);
}

static void add_variable(CarriedSearch *search, const char *name, const Binding *before,
                         Binding after) {
  Arena *arena = search->scope->ir->arena;
  Variable variable = {name, before ? *before : (Binding){0}, .after = after};
  variable.is_new = !variable.before.has_object;
  variable.is_unsure = after.is_assigned || (!variable.is_new && variable.before.is_assigned);
  if (variable.is_new && !outlives_round(search, &variable)) {
    PUSH(arena, search->locals, variable);
  } else if (!variable.is_new && !carries_over(search, &variable)) {
    replace_variable(search, variable);
  } else {
    PUSH(arena, search->variables, arena_copy(arena, &variable, sizeof variable));
    map_put_named(&search->named, name, LAST(search->variables));
  }
}

static Value carry_part(CarriedSearch *search, const char *name, DType type, DType stored,
                        const Shape *shape) {
  PUSH(search->scope->ir->arena, search->carried,
       loop_carry(&search->looping, name, type, stored, shape));
  return LAST(search->carried).current;
}

static Object carry(CarriedSearch *search, const char *name, const CarriedForm *form) {
  Scope *scope = search->scope;
  Objects items = {0};
  FOR_EACH (item, form->items)
    PUSH(scope->ir->arena, items, carry(search, name, &item));
  if (form->is_list)
    return object_of_tuple(scope, items);
  if (is_python_float(form))
    return object_of_value(
        scope, value_as_python_float(&scope->builder,
                                     carry_part(search, name, TYPE_F64, TYPE_F64, &form->shape)));
  Value parts[2];
  bool is_complex = type_is_complex(form->type);
  for (int i = 0; i <= is_complex; i++)
    parts[i] = carry_part(search, name, type_part(form->type), form->stored, &form->shape);
  return object_of_value(scope,
                         is_complex ? value_of_parts(scope->ir, parts[0], parts[1]) : parts[0]);
}

static void start_trial(CarriedSearch *search) {
  Scope *scope = search->scope;
  scope_undo(scope, search->first_change);
  loop_restart(&search->looping);
  search->carried.count = 0;
  FOR_EACH (variable, search->variables) {
    Binding binding = variable->before;
    binding.object = carry(search, variable->name, &variable->form);
    if (variable->is_unsure)
      binding.is_assigned =
          value_element(carry_part(search, "assigned", TYPE_BOOL, TYPE_BOOL, &(Shape){0})).expr;
    if (!variable->is_new)
      scope_bind(scope, variable->name, binding);
  }
  FOR_EACH (variable, search->replaced)
    scope_bind(scope, variable.name, variable.before);
}

static bool are_same_form(const CarriedForm *a, const CarriedForm *b) {
  bool same = a->is_list == b->is_list && a->items.count == b->items.count && a->type == b->type &&
              a->stored == b->stored && a->is_weak == b->is_weak &&
              a->shape.count == b->shape.count;
  for (int i = 0; same && i < a->shape.count; i++)
    same = a->shape.items[i] == b->shape.items[i];
  for (int i = 0; same && i < a->items.count; i++)
    same = are_same_form(&a->items.items[i], &b->items.items[i]);
  return same;
}

// No round reads a new name's old value, so its form is only what the latest trial made of it. An
// earlier one may have had a literal for a size. Says whether the name is still carried.
static bool update_variable(CarriedSearch *search, Variable *variable, bool *grew) {
  Scope *scope = search->scope;
  const Binding *after = scope_find(scope, variable->name);
  variable->after = after ? *after : (Binding){0};
  scope->ir->position = variable->after.assigned_at;
  *grew |= variable->after.is_assigned && !variable->is_unsure;
  variable->is_unsure |= variable->after.is_assigned != NULL;
  if (variable->is_new) {
    CarriedForm earlier = variable->form;
    bool outlives = outlives_round(search, variable);
    *grew |= !outlives || !are_same_form(&earlier, &variable->form);
    return outlives;
  }
  if (!variable->after.has_object ||
      !widen(scope, &variable->form, &variable->after.object, grew) ||
      !is_the_same_in_all_rounds(search, &variable->form))
    refuse_change(search, variable);
  return true;
}

// Elaborates a round, and says whether any form grew, or any name turned out to be carried.
static bool run_trial(CarriedSearch *search) {
  Scope *scope = search->scope;
  start_trial(search);
  int first = scope->changes.count;
  search->plan.round(scope, search->plan.state, search->looping.counter);
  bool grew = false;
  int kept = 0;
  FOR_EACH (variable, search->variables)
    if (update_variable(search, variable, &grew))
      search->variables.items[kept++] = variable;
    else
      map_put_named(&search->named, variable->name, NULL);
  search->variables.count = kept;
  int known = search->variables.count + search->replaced.count;
  Map seen = {.arena = scope->ir->arena};
  search->locals.count = 0;
  for (int i = first; i < scope->changes.count; i++) {
    Change change = scope->changes.items[i];
    const Binding *after = scope_find(scope, change.name);
    if (map_add_named(&seen, change.name) && after != change.before &&
        !map_get_named(&search->named, change.name))
      add_variable(search, change.name, change.before, *after);
  }
  return grew || search->variables.count + search->replaced.count > known;
}

// Sets the initial or the next value of each part of a form, from `*at` on. NULL stands for zeros.
static void fill(CarriedSearch *search, const CarriedForm *form, const Object *object, bool is_next,
                 int *at) {
  Builder *builder = &search->scope->builder;
  FOR_EACH (item, form->items)
    fill(search, &item, object ? &object->tuple.items[item_at] : NULL, is_next, at);
  for (int part = 0; !form->is_list && part <= type_is_complex(form->type); part++) {
    Value value = object ? object->value : literal_integer(builder, 0);
    if (type_is_complex(form->type))
      value = value_part(builder, value, (ComplexPart)part);
    Carried *carried = &search->carried.items[(*at)++];
    *(is_next ? &carried->next : &carried->initial) = value;
  }
}

static Value truth_value(const Scope *scope, const Expr *condition) {
  return value_of_expr(condition ? condition : expr_bool(scope->ir, true));
}

static void fill_variable(CarriedSearch *search, const Variable *variable, int *at) {
  fill(search, &variable->form, &variable->after.object, true, &(int){*at});
  fill(search, &variable->form, variable->is_new ? NULL : &variable->before.object, false, at);
  if (!variable->is_unsure)
    return;
  const Scope *scope = search->scope;
  Carried *flag = &search->carried.items[(*at)++];
  flag->initial = truth_value(scope, variable->is_new ? expr_bool(scope->ir, false)
                                                      : variable->before.is_assigned);
  flag->next = truth_value(scope, variable->after.is_assigned);
}

static Object result_of(CarriedSearch *search, const CarriedForm *form, int *at) {
  Scope *scope = search->scope;
  Objects items = {0};
  FOR_EACH (item, form->items)
    PUSH(scope->ir->arena, items, result_of(search, &item, at));
  if (form->is_list)
    return object_of_tuple(scope, items);
  Value value = search->carried.items[(*at)++].result;
  if (type_is_complex(form->type))
    value = value_of_parts(scope->ir, value, search->carried.items[(*at)++].result);
  return object_of_value(
      scope, is_python_float(form) ? value_as_python_float(&scope->builder, value) : value);
}

// NULL if there is always one.
static const Expr *condition_of_a_round(const CarriedSearch *search, const Carried *stop) {
  const Index *count = search->plan.count;
  const Expr *any = count ? condition_less(index_constant(count->ir, 0), count) : NULL;
  any = any && decide(NULL, any) == ALWAYS ? NULL : any;
  const Expr *stops = stop ? value_element(stop->initial).expr : NULL;
  return stops && !expr_is_number(stops, 0) ? expr_both(any, expr_unary(PRIM_NOT, stops)) : any;
}

static void finish(CarriedSearch *search) {
  Scope *scope = search->scope;
  const Carried *stop = NULL;
  int at = 0;
  FOR_EACH (variable, search->variables) {
    if (search->plan.stop && strcmp(variable->name, search->plan.stop) == 0)
      stop = &search->carried.items[at];
    fill_variable(search, variable, &at);
  }
  scope_undo(scope, search->first_change);
  loop_end(&search->looping, search->carried.items, search->carried.count, stop);
  FOR_EACH (local, search->locals) {
    local.before.assigned_at = local.after.assigned_at;
    local.before.is_partial = true;
    local.before.counted_by = local.after.counted_by;
    local.before.hides_index = local.after.hides_index;
    scope_bind(scope, local.name, local.before);
  }
  at = 0;
  FOR_EACH (variable, search->variables) {
    Binding binding = variable->after;
    binding.object = result_of(search, &variable->form, &at);
    binding.is_assigned = variable->is_unsure
                              ? value_element(search->carried.items[at++].result).expr
                          : variable->is_new ? condition_of_a_round(search, stop)
                                             : NULL;
    scope_bind(scope, variable->name, binding);
  }
}

void elaborate_rounds(Scope *scope, LoopPlan plan) {
  Position position = scope->ir->position;
  Map empty = {.arena = scope->ir->arena};
  bool has_round = plan.count && prove_less(NULL, index_constant(scope->ir, 0), plan.count);
  CarriedSearch search = {scope,
                          plan,
                          loop_begin(&scope->builder, plan.counter, plan.count),
                          .named = empty,
                          .first_change = scope->changes.count,
                          .has_round = has_round};
  const Binding *stop = plan.stop ? scope_find(scope, plan.stop) : NULL;
  if (stop)
    add_variable(&search, plan.stop, stop, *stop);
  for (int trial = 0; run_trial(&search); trial++)
    if (trial == MOST_TRIALS)
      fail_at(scope, position, "the types in this loop keep changing; declare what it carries");
  finish(&search);
}
