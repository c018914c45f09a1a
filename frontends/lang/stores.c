// A store that covers its target once is a map. Any other is a scatter over the target's old value.
#include "frontends/lang/stores.h"

#include <string.h>

#include "frontends/lang/choices.h"
#include "frontends/lang/expressions.h"
#include "frontends/lang/generators.h"
#include "frontends/lang/indices.h"
#include "frontends/lang/subscripts.h"
#include "ir/numpy/complex.h"
#include "ir/numpy/elementwise.h"
#include "ir/numpy/literals.h"
#include "ir/numpy/movement.h"
#include "ir/numpy/promotion.h"
#include "ir/numpy/recurrence.h"
#include "ir/tensor/conditions.h"
#include "ir/tensor/rewrite.h"

struct Store {
  const Statement *statement;
  const Node *target;
  const char *name;
  const Binding *binding; // NULL if the name is new
  bool has_old, is_typed; // a target is typed by its old value or by a declaration
  Value old;
  DType type;
  Shape shape;
  Axes axes;
  const Binding *indices[MAX_RANK]; // for each axis
  bool is_injective;                // each index stands alone in the target
  bool has_state;                   // the element that is replaced may be read here
  bool may_recur, recurs;           // the value reads other elements of a target that had no value
  Tensor *self;                     // what it reads them from, once the type is known
};

static Store start_store(Scope *scope, const Statement *statement) {
  const Node *name = node_part(statement->target, 0);
  const Binding *binding = scope_find(scope, name->token.text);
  Store store = {.statement = statement,
                 .target = statement->target,
                 .name = name->token.text,
                 .binding = binding};
  if (binding && (binding->has_object || binding->is_partial)) {
    store.old = value_as_tensor(&scope->builder, evaluate_value(scope, name));
    store.has_old = store.is_typed = true;
    store.type = store.old.type;
    store.shape = value_shape(store.old);
  } else if (binding && binding->declared) {
    store.is_typed = true;
    store.type = binding->declared->type;
    store.shape = tensor_shape(binding->declared);
  }
  return store;
}

static _Noreturn void refuse_untyped(const Scope *scope, const Store *store) {
  fail_at(scope, store->target->token.position,
          "the shape of '%s' is not known; declare it first, as in '%s: f32[M, N]'", store->name,
          store->name);
}

bool names_target(const Scope *scope, const Node *node) {
  return scope->store && node->kind == NODE_NAME &&
         strcmp(node->token.text, scope->store->name) == 0;
}

void refuse_read_of_target(const Scope *scope, const Node *name) {
  if (!names_target(scope, name))
    return;
  const char *text = name->token.text;
  if (!scope->store->has_old)
    fail_at(scope, name->token.position,
            "'%s' has no value yet; a recurrence assigns with '=' to plain indices, and reads "
            "single elements, as in '%s[t] = x[t] + (%s[t - 1] if t > 0 else 0)'",
            text, text, text);
  fail_at(scope, name->token.position,
          "'%s' may be read here only at the subscripts being written; name its old value first, "
          "as in 'old = %s'",
          text, text);
}

static bool reads_own_element(const Scope *scope, const Store *store, const Node *subscript) {
  FOR_EACH (axis, store->axes)
    if (scope_find(scope, axis->name) != store->indices[axis_at]) // a `for` hides the index
      return false;
  return store->is_typed && nodes_match(subscript, store->target);
}

// The imaginary part is a second field until each part gets its scatter.
static Value replaced_element(const Scope *scope, DType type) {
  if (type_is_complex(type))
    return value_of_parts(scope->ir, replaced_element(scope, type_part(type)),
                          value_of_expr(expr_state(scope->ir, type_part(type), 1)));
  return (Value){.type = type, .expr = expr_state(scope->ir, type_for_arithmetic(type), 0)};
}

// Until the target's type is known, its elements are a literal, which leaves the type to the rest.
static Value read_other_step(Scope *scope, Store *store, const Node *subscript) {
  store->recurs = true;
  if (!store->is_typed)
    return literal_integer(&scope->builder, 0);
  if (!store->self) {
    Shape shape = store->shape;
    if (type_is_complex(store->type))
      shape_append(&scope->builder, &shape, index_constant(scope->ir, 2));
    store->self = tensor_create(scope->ir, store->name, type_for_arithmetic(type_part(store->type)),
                                shape.items, shape.count);
  }
  const Index *subscripts[MAX_RANK];
  evaluate_position(scope, subscript, &store->shape, subscripts);
  return value_load((Value){.type = store->type, .tensor = store->self}, subscripts,
                    scope->builder.path.here);
}

Value read_target(Scope *scope, const Node *subscript) {
  Store *store = scope->store;
  if (!reads_own_element(scope, store, subscript) && store->may_recur)
    return read_other_step(scope, store, subscript);
  if (!reads_own_element(scope, store, subscript))
    refuse_read_of_target(scope, node_part(subscript, 0));
  if (!store->is_injective) {
    if (!store->has_state || scope->index_depth > 1)
      fail_at(scope, subscript->token.position,
              "a store that may write an element twice cannot read '%s' in its filter or in a "
              "reduction; read it in the value, as in 'h[k] = maximum(h[k], v)'",
              store->name);
    return replaced_element(scope, store->type);
  }
  if (!store->has_old)
    return value_promote(&scope->builder, literal_integer(&scope->builder, 0), store->type);
  const Index *subscripts[MAX_RANK];
  evaluate_position(scope, subscript, &store->shape, subscripts);
  return value_load(store->old, subscripts, scope->builder.path.here);
}

// The size of the axis that a use subscripts.
static const Index *extent_at_use(Scope *scope, const Store *store, const Use *use) {
  const Node *owner = node_part(use->subscript, 0);
  Shape shape = store->shape;
  if (!names_target(scope, owner)) {
    int change_count = scope->changes.count;
    bind_first_items(scope, use->locals);
    Object object = inspect(scope, owner);
    scope_undo(scope, change_count);
    shape = value_shape(object_value(scope, &object));
  }
  check_subscript_count(scope, use->subscript, &shape);
  return shape.items[use->axis];
}

typedef struct StoreNames {
  FreeNames target, value, filters;
} StoreNames;

// The use that gives an index its range, or NULL.
static const Use *defining_use(const Scope *scope, const Store *store, const StoreNames *names,
                               const char *name) {
  const FreeNames *order[] = {&names->target, &names->value, &names->target, &names->filters};
  for (int i = !store->is_typed; i < COUNT_OF(order); i++)
    FOR_EACH (use, order[i]->uses) {
      bool is_target = names_target(scope, node_part(use.subscript, 0));
      if (is_target == (i == 0) && strcmp(use.name->token.text, name) == 0)
        return &order[i]->uses.items[use_at];
    }
  return NULL;
}

static void add_index(Scope *scope, Store *store, const StoreNames *names, const Node *name) {
  const char *text = name->token.text;
  if (scope_find(scope, text) || names_target(scope, name))
    return;
  const Use *use = defining_use(scope, store, names, text);
  if (!use)
    refuse_unknown_name(scope, &name->token);
  if (store->axes.count == MAX_RANK)
    fail_at(scope, name->token.position, "a statement may have at most %d indices", MAX_RANK);
  const Var *axis = axis_create(text, extent_at_use(scope, store, use));
  scope_define(scope, text, object_of_value(scope, value_of_index(axis->index)));
  store->indices[store->axes.count] = scope_find(scope, text);
  PUSH(scope->ir->arena, store->axes, axis);
  builder_enter(&scope->builder, axis);
}

static int count_in_target(const Store *store, const char *name) {
  int count = 0;
  FOR_EACH (part, store->target->parts)
    count += part_at && part->kind == NODE_NAME && strcmp(part->token.text, name) == 0;
  return count;
}

// Indices are ordered as they first appear in the target, then in the filters, then on the right.
static void bind_indices(Scope *scope, Store *store, const StoreNames *names) {
  FOR_EACH (name, names->target.unbound)
    add_index(scope, store, names, name);
  FOR_EACH (name, names->filters.unbound)
    add_index(scope, store, names, name);
  FOR_EACH (name, names->value.unbound) {
    const char *text = name->token.text;
    if (scope_find(scope, text) || !defining_use(scope, store, names, text))
      continue;
    if (!store->statement->token.assigns && !node_mentions(store->statement->value, store->name))
      fail_at(scope, name->token.position,
              "the index '%s' is only on the right; reduce over it, as in "
              "'sum(... for %s in range(N))', or accumulate with '+='",
              text, text);
    add_index(scope, store, names, name);
  }
  store->is_injective = true;
  FOR_EACH (axis, store->axes)
    store->is_injective &= count_in_target(store, axis->name) > 0;
}

// Whether the target's subscripts are the first indices, each once.
static bool is_plain(const Store *store) {
  int rank = store->target->parts.count - 1;
  for (int i = 0; i < rank; i++) {
    const Node *part = node_part(store->target, i + 1);
    if (i >= store->axes.count || part->kind != NODE_NAME ||
        strcmp(part->token.text, store->axes.items[i]->name) != 0)
      return false;
  }
  return true;
}

static void assume_filters(Scope *scope, const Filter *filter) {
  if (!filter)
    return;
  assume_filters(scope, filter->outer);
  const Expr *condition = evaluate_condition(scope, filter->condition);
  builder_assume(&scope->builder, filter->holds ? condition : negation(scope, condition));
}

// How a scatter holds its elements, so that none is rounded.
static DType scatter_type(const Store *store, Value element) {
  if (element.expr->has_state || (store->has_old && store->old.tensor->type != store->type))
    return type_for_arithmetic(store->type);
  return type_for_holding(store->type, &element, 1);
}

// The tensor that a scatter starts from, with elements of this stored type.
static Value scatter_base(Scope *scope, const Store *store, DType stored) {
  Builder *builder = &scope->builder;
  Value base = store->old;
  if (!store->has_old)
    base = value_broadcast(builder, value_of_expr(expr_int(scope->ir, stored, 0)), &store->shape);
  else if (base.tensor->type != stored || presence_of(&store->binding->object))
    base = value_cast(builder, base, stored);
  base.type = store->type;
  return base;
}

// A scatter that holds halves as f32 has to widen all of its base. One that rounds each element as
// it is stored gives the same rounded result, and is all that runs unless the name is read again.
static Tensor *scatter_rounded(Scope *scope, const Store *store, const View *view, Value element) {
  Value base = store->has_old ? value_rounded(store->old, store->type)
                              : scatter_base(scope, store, store->type);
  bool is_exact = !store->has_old || base.tensor == store->old.tensor;
  if (base.tensor->type != store->type ||
      (store->has_old && presence_of(&store->binding->object)) ||
      (element.expr->has_state && !(is_exact && view_is_injective(view, store->shape.count))))
    return NULL;
  const Expr *wide = replaced_element(scope, store->type).expr;
  const Expr *rounded = expr_replace(value_convert(&scope->builder, element, store->type), wide,
                                     expr_cast(wide->type, expr_state(scope->ir, store->type, 0)));
  return value_scatter(&scope->builder, base, view, rounded).tensor;
}

static Value scatter_real(Scope *scope, const Store *store, const View *view, Value element) {
  Builder *builder = &scope->builder;
  DType stored = scatter_type(store, element);
  Value base = scatter_base(scope, store, stored);
  Value result = value_scatter(builder, base, view, value_convert(builder, element, stored));
  if (stored != store->type)
    result.rounded = scatter_rounded(scope, store, view, element);
  return result;
}

// A part's scatter sees only its own state, so it reads the other part from the old value.
static Value scatter_part(Scope *scope, const Store *store, const View *view, Value element,
                          ComplexPart part) {
  Builder *builder = &scope->builder;
  Store own = *store;
  own.type = type_part(store->type);
  element = value_part(builder, element, part);
  const Expr *other = expr_state(scope->ir, own.type, part == PART_REAL);
  const Expr *old = expr_int(scope->ir, own.type, 0);
  if (store->has_old) {
    own.old = value_part(builder, store->old, part);
    Value replaced = value_load(store->old, view->subscripts, view->guard);
    old = part == PART_REAL ? replaced.imaginary->expr : replaced.expr;
  }
  const Expr *apart = expr_replace(element.expr, other, old);
  if (apart != element.expr && !store->is_injective && !view_is_injective(view, store->shape.count))
    builder_fail(builder,
                 "a store that may write an element of '%s' twice cannot mix its real and "
                 "imaginary parts; '=', '+=' and '-=' do not",
                 store->name);
  element.expr = expr_replace(apart, expr_state(scope->ir, own.type, part),
                              expr_state(scope->ir, own.type, 0));
  return scatter_real(scope, &own, view, element);
}

static bool has_f64_argument(const Function *function) {
  FOR_EACH (param, function->params)
    if (param->tensor && param->type == TYPE_F64)
      return true;
  return false;
}

// A store would fix the type of `zeros(N)` as f32, and so round what a loop computes in f64.
static void widen_if_untyped(Scope *scope, const Store *store, Value element) {
  const Node *untyped_at = store->binding ? store->binding->untyped_at : NULL;
  if (untyped_at && scope->in_loop && scope->widened && store->type == TYPE_F32 &&
      (element.type == TYPE_F64 || has_f64_argument(scope->builder.function)))
    map_add(scope->widened, untyped_at);
}

static Value scatter(Scope *scope, Store *store, const View *view, Value element) {
  Builder *builder = &scope->builder;
  const Token *sign = &store->statement->token;
  bool counts = sign->kind == TOKEN_PLUS || sign->kind == TOKEN_MINUS;
  if (!store->is_typed)
    store->type = counts && element.type == TYPE_BOOL ? TYPE_I64 : element.type;
  if (sign->assigns)
    element = apply_operator(scope, sign, replaced_element(scope, store->type), element);
  scope->ir->position = sign->position;
  check_storable(builder, element, store->name, store->type);
  scope_locate(scope, store->target);
  if (!type_is_complex(store->type))
    return scatter_real(scope, store, view, element);
  Value real = scatter_part(scope, store, view, element, PART_REAL);
  return value_complex(builder, real, scatter_part(scope, store, view, element, PART_IMAGINARY));
}

static Value cover(Scope *scope, const Store *store, Value element) {
  Builder *builder = &scope->builder;
  scope->ir->position = store->statement->token.position;
  if (store->is_typed) {
    check_storable(builder, element, store->name, store->type);
    bool stays_unrounded = store->binding && store->binding->argument &&
                           type_part(element.type) == TYPE_F64 &&
                           type_is_complex(store->type) == value_is_complex(element);
    element = stays_unrounded ? element : value_retype(builder, element, store->type);
  }
  scope_locate(scope, store->target);
  return value_map(builder, store->name, store->axes, element, UNTRUSTED);
}

static Value recur(Scope *scope, const Store *store, int first_stage, Value element) {
  Builder *builder = &scope->builder;
  scope->ir->position = store->statement->token.position;
  check_storable(builder, element, store->name, store->type);
  const Expr *held =
      value_convert(builder, value_part(builder, element, PART_REAL), store->self->type);
  scope_locate(scope, store->target);
  Recurrence recurrence = {store->self, store->axes, builder->path.here, first_stage};
  if (type_is_complex(store->type)) { // the parts recur as one tensor, side by side
    const Var *part = axis_create("part", index_constant(scope->ir, 2));
    Value imaginary = value_part(builder, element, PART_IMAGINARY);
    held = expr_select(condition_less(part->index, index_constant(scope->ir, 1)), held,
                       value_convert(builder, imaginary, held->type));
    recurrence.axes = axes_joined(store->axes, axes_of(part));
  }
  return (Value){.type = store->type, .tensor = solve_recurrence(builder, recurrence, held)};
}

static Value evaluate_element(Scope *scope, Store *store) {
  int stage_count = scope->builder.function->stages.count;
  Value element = evaluate_value(scope, store->statement->value);
  if (value_rank(element))
    builder_fail(&scope->builder, "an element is one number, but this is %s; give it subscripts",
                 value_text(scope->ir, element));
  if (!store->recurs || store->is_typed)
    return value_element(element);
  scope->builder.function->stages.count = stage_count;
  store->is_typed = true;
  store->type = element.type;
  return evaluate_element(scope, store);
}

static Value store_by_index(Scope *scope, Store *store, const StoreNames *names) {
  Builder *builder = &scope->builder;
  if (store->is_typed)
    check_subscript_count(scope, store->target, &store->shape);
  bind_indices(scope, store, names);
  bool plain = is_plain(store);
  if (!store->is_typed && !plain)
    refuse_untyped(scope, store);
  for (int i = 0; !store->is_typed && i < store->target->parts.count - 1; i++)
    shape_append(builder, &store->shape, store->axes.items[i]->end);
  assume_filters(scope, scope->filters);
  View view = {.axes = store->axes, .guard = builder->path.here, .trust = UNTRUSTED};
  evaluate_position(scope, store->target, &store->shape, view.subscripts);
  store->has_state = true;
  store->may_recur =
      plain && store->is_injective && !store->has_old && !store->statement->token.assigns;
  int first_stage = builder->function->stages.count;
  Value element = evaluate_element(scope, store);
  widen_if_untyped(scope, store, element);
  if (store->self)
    return recur(scope, store, first_stage, element);
  bool covers = plain && store->is_injective && !view.guard && !store->statement->token.assigns;
  return covers ? cover(scope, store, element) : scatter(scope, store, &view, element);
}

// `y[i][j]` is `y[i, j]` if `i` is one number, and does not move the axes of later positions.
static void check_joined(const Scope *scope, const Node *target, const Selector *selectors) {
  bool follows_slice = false;
  for (int i = 0; target->joined && i < target->parts.count - 1; i++) {
    bool is_slice = selectors[i].kind != SELECT_AT;
    bool is_tensor = !is_slice && value_rank(selectors[i].at);
    if (i < target->joined ? is_slice || is_tensor : is_tensor && follows_slice)
      fail_at(
          scope, node_part(target, i + 1)->token.position,
          "a store with this subscript needs them all in one pair of brackets, as in 'y[i, j]'");
    follows_slice |= is_slice;
  }
}

// NumPy's assignment to slices and positions.
static Value store_by_view(Scope *scope, Store *store) {
  Builder *builder = &scope->builder;
  if (!store->is_typed)
    refuse_untyped(scope, store);
  Value value = evaluate_value(scope, store->statement->value);
  const Selector *selectors = evaluate_selectors(scope, store->target);
  check_joined(scope, store->target, selectors);
  widen_if_untyped(scope, store, value);
  int count = store->target->parts.count - 1;
  if (!count)
    check_subscript_count(scope, store->target, &store->shape);
  View view;
  if (!value_rank(value) && view_of_mask(builder, &store->shape, selectors, count, &view)) {
    view.guard = expr_both(builder->path.here, view.guard);
  } else {
    view = view_select(builder, &store->shape, selectors, count);
    view.guard = builder->path.here;
  }
  if (value_trust(value) == UNTRUSTED || (view.guard && view.guard->has_loads))
    view.trust = UNTRUSTED;
  Shape shape = axes_shape(view.axes);
  check_stretches(builder, value, &shape);
  return scatter(scope, store, &view, value_at(value, view.axes));
}

Value elaborate_store(Scope *scope, const Statement *statement) {
  if (scope->on_elements)
    fail_at(scope, statement->target->token.position,
            "an op that is called on single elements cannot have stores; call it on whole tensors");
  Store store = start_store(scope, statement);
  StoreNames names = {0};
  find_free_names(scope, statement->target, &names.target);
  find_free_names(scope, statement->value, &names.value);
  for (const Filter *filter = scope->filters; filter; filter = filter->outer)
    find_free_names(scope, filter->condition, &names.filters);
  if (!names.target.unbound.count && !names.value.uses.count && !scope->filters)
    return store_by_view(scope, &store);
  int change_count = scope->changes.count;
  Path outer = scope->builder.path;
  scope->store = &store;
  scope->index_depth++;
  Value value = store_by_index(scope, &store, &names);
  scope->index_depth--;
  scope->store = NULL;
  scope->builder.path = outer;
  scope_undo(scope, change_count);
  return value;
}
