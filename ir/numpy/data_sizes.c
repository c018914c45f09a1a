// Each `counts[0]` is a stage of its own, so a number is first written out as one formula over the
// tensors that it reads. Equal formulas give one length, and a formula may show a bound.
#include "ir/numpy/data_sizes.h"

#include "ir/numpy/elementwise.h"
#include "ir/numpy/lengths.h"
#include "ir/numpy/promotion.h"
#include "ir/tensor/conditions.h"
#include "ir/tensor/rewrite.h"

enum { MAPS_IN_FORMULA = 64, FORMULA_EFFORT = 256 };

// The index algebra cannot follow floats, as in `i64(0.8 * N)`.
static bool is_no_formula_of_sizes(const Expr *number) {
  Exprs nodes = expr_nodes(number);
  FOR_EACH (node, nodes)
    if (type_is_float(node->type))
      return true;
  return number->has_loads;
}

bool is_number_from_data(Value value) {
  return type_is_integer(value.type) &&
         (value.tensor ? !value.tensor->rank
                       : is_no_formula_of_sizes(value.expr) && !value_varies(value));
}

bool size_is_from_number(const Builder *builder, const Index *size) {
  const Lengths *lengths = builder->function->lengths;
  for (int i = 0; lengths && i < lengths->all.count; i++)
    if (!lengths->all.items[i].blocks && index_mentions(size, lengths->all.items[i].symbol))
      return true;
  return false;
}

static const Expr *read_const(const Expr *load) {
  const Array *data = load->tensor->param->data;
  int64_t position = 0;
  for (int i = 0; i < data->rank; i++) {
    int64_t at = 0;
    if (!index_as_constant(load->indices[i], &at) || at < 0 || at >= data->shape[i])
      return load;
    position = position * data->shape[i] + at;
  }
  return expr_constant(load->ir, array_get(data, position));
}

// The formula only describes a number and is never computed, so its loads need no guards.
static const Expr *write_out(Rewriter *rewriter, const Expr *expr) {
  if (expr_is_prim(expr, PRIM_SELECT) && decide(NULL, expr->operands[0]) != UNKNOWN)
    return expr->operands[decide(NULL, expr->operands[0]) == ALWAYS ? 1 : 2];
  if (expr->kind != EXPR_LOAD || (load_guard(expr) && decide(NULL, load_guard(expr)) == NEVER))
    return expr;
  const Stage *stage = expr->tensor->stage;
  if (!stage && expr->tensor->param->data)
    return read_const(expr);
  if (!stage || stage->kind != STAGE_MAP || --*(int *)rewriter->state < 0)
    return expr_load(expr->tensor, expr->indices, NULL);
  return rewrite_expr(rewriter,
                      expr_substitute(stage->fields[0].value, stage->axes, expr->indices));
}

static const Expr *as_i64(Builder *builder, Value number) {
  return value_convert(builder, value_element(number), TYPE_I64);
}

static const Expr *formula_of(Builder *builder, Value number) {
  Rewriter writer = rewriter_create(builder->ir, write_out, &(int){MAPS_IN_FORMULA});
  return rewrite_expr(&writer, as_i64(builder, number));
}

// One that was checked on this path or around it. A NULL `most` stands for any.
static const Index *find_length(Builder *builder, const Expr *formula, const Index *most) {
  FOR_EACH (length, lengths_of(builder)->all)
    if (length.key == formula && !length.blocks && (!most || length.most == most) &&
        (!length.when || includes_condition(builder->path.uniform, length.when)))
      return length.symbol->index;
  return NULL;
}

const Index *length_from_value(Builder *builder, Value number, const Index *most) {
  Ir *ir = builder->ir;
  Length length = {.most = most, .key = formula_of(builder, number), .when = builder->path.uniform};
  const Index *known = find_length(builder, length.key, most);
  if (known)
    return known;
  const Expr *given = as_i64(builder, number);
  const Expr *fits = condition_within(expr_as_opaque(given), index_plus(most, 1));
  const Expr *check =
      expr_binary(PRIM_REQUIRE, fits, length.when ? length.when : expr_bool(ir, true));
  const Expr *count = expr_select(expr_both(fits, check), given, expr_int(ir, TYPE_I64, 0));
  length.count = value_map(builder, "length", (Axes){0}, value_of_expr(count), UNTRUSTED).tensor;
  return length_add(builder, length)->symbol->index;
}

static bool is_widening(const Expr *expr) {
  return expr_is_prim(expr, PRIM_CAST) && !type_is_float(expr->operands[0]->type) &&
         type_holds(expr->type, expr->operands[0]->type);
}

static const Index *bound_of(const Expr *expr, int *effort);

// A sum of bools is at most their number.
static const Index *bound_of_count(const Expr *load) {
  const Stage *stage = load_producer(load, STAGE_REDUCE);
  const Expr *term = stage ? added_term(stage->fields[0].value) : NULL;
  if (!term || !is_widening(term) || term->operands[0]->type != TYPE_BOOL ||
      !axes_are_plain(stage->reduced))
    return NULL;
  const Index *count = index_constant(load->ir, 1);
  FOR_EACH (axis, stage->reduced)
    count = index_mul(count, axis->end);
  return count;
}

static const Index *bound_of_prim(const Expr *expr, int *effort) {
  if (is_widening(expr))
    return bound_of(expr->operands[0], effort);
  if (expr->count < 2)
    return NULL;
  const Expr *const *last = expr->operands + expr->count - 2;
  const Index *a = bound_of(last[0], effort);
  const Index *b = bound_of(last[1], effort);
  const Index *exact = expr_as_index(last[1]);
  bool is_positive = exact && prove_less(NULL, index_constant(expr->ir, 0), exact);
  switch (expr->prim) {
  case PRIM_MIN:
    return a && b ? index_min(a, b) : a ? a : b;
  case PRIM_MAX:
  case PRIM_SELECT:
    return a && b ? index_max(a, b) : NULL;
  case PRIM_ADD:
    return a && b ? index_add(a, b) : NULL;
  case PRIM_SUB:
    return a && exact ? index_sub(a, exact) : NULL;
  case PRIM_MUL:
    return a && is_positive ? index_mul(a, exact) : NULL;
  case PRIM_FLOORDIV:
    return a && is_positive ? index_div(a, exact) : NULL;
  case PRIM_MOD:
    return is_positive ? index_plus(exact, -1) : NULL;
  default:
    return NULL;
  }
}

// Arithmetic that wraps may pass the bound, and then fails the length's check.
static const Index *bound_of(const Expr *expr, int *effort) {
  if (type_is_float(expr->type) || --*effort < 0)
    return NULL;
  const Index *bound = expr_as_index(expr);
  if (!bound && expr->kind == EXPR_LOAD)
    bound = bound_of_count(expr);
  if (!bound && expr->kind == EXPR_PRIM)
    bound = bound_of_prim(expr, effort);
  if (!bound && type_bytes(expr->type) == 1)
    bound = index_constant(expr->ir, type_range(expr->type).high);
  return bound && bound->range.low < INT32_MAX && index_fits(bound) ? bound : NULL;
}

const Index *length_from_bounded_value(Builder *builder, Value number) {
  const Expr *formula = formula_of(builder, number);
  const Index *known = find_length(builder, formula, NULL);
  const Index *bound = known ? NULL : bound_of(formula, &(int){FORMULA_EFFORT});
  return bound
             ? length_from_value(builder, number, index_max(bound, index_constant(builder->ir, 0)))
             : known;
}

// Reads sums as exact ones, over whatever else the formula has.
static const Index *as_sum(const Expr *expr, int *effort) {
  const Index *index = expr_as_index(expr);
  if (index)
    return index_fits(index) ? index : expr_as_opaque(expr);
  if (is_widening(expr))
    return as_sum(expr->operands[0], effort);
  if (!(expr_is_prim(expr, PRIM_ADD) || expr_is_prim(expr, PRIM_SUB)) || --*effort < 0)
    return expr_as_opaque(expr);
  const Index *a = as_sum(expr->operands[0], effort);
  return (expr->prim == PRIM_ADD ? index_add : index_sub)(a, as_sum(expr->operands[1], effort));
}

const Index *fixed_distance(Builder *builder, Value start, Value stop) {
  const Index *from = as_sum(formula_of(builder, start), &(int){FORMULA_EFFORT});
  const Index *distance =
      index_sub(as_sum(formula_of(builder, stop), &(int){FORMULA_EFFORT}), from);
  return !distance->has_values && !index_has_length(distance) && prove_nonnegative(NULL, distance)
             ? distance
             : NULL;
}

const Index *use_as_capacity(Param *dimension) {
  dimension->has_default = true;
  dimension->default_value = scalar_from_int(TYPE_I64, DEFAULT_CAPACITY);
  return dimension->symbol->index;
}

void bound_open_size(Builder *builder, Shape *shape, const Index *total) {
  const Index *one = index_constant(builder->ir, 1);
  const Index *others = one;
  const Index **open = NULL;
  FOR_EACH (size, *shape)
    if (index_is(size, -1) && !open)
      open = &shape->items[size_at];
    else
      others = index_times_size(others, size);
  if (!open || !index_has_length(others) ||
      index_exact_div(index_multiplied_out(total), index_multiplied_out(others)))
    return;
  *open =
      length_from_value(builder, value_of_index(index_div(total, index_max(others, one))), total);
}

// The value in a shape that is its own wherever `is_chosen` holds.
static Value in_shape(Builder *builder, Value value, const Shape *shape, const Expr *is_chosen) {
  Axes axes = shape_axes(builder->ir, shape);
  const Index *subscripts[MAX_RANK];
  axes_as_subscripts(axes, subscripts);
  const Expr *is_same = NULL;
  FOR_EACH (size, *shape) {
    const Index *own = value.tensor->shape[size_at];
    if (!prove_equal(NULL, size, own))
      is_same = expr_both(is_same, condition_equal(size, own));
  }
  if (!is_same)
    return value;
  Value element = value_load(value, subscripts, expr_both(is_chosen, is_same));
  return value_map(builder, "branch", axes, element, UNTRUSTED);
}

// A condition on entry as 1 or 0, or NULL.
static const Index *indicator_of(const Expr *condition, int *effort) {
  const Index *one = index_constant(condition->ir, 1);
  Comparison test;
  if (expr_as_comparison(condition, &test) && !test.within) {
    const Index *gap = index_plus(index_sub(test.right, test.left), test.prim == PRIM_LE);
    bool orders = test.prim == PRIM_LT || test.prim == PRIM_LE;
    const Index *flag = index_min(index_max(gap, index_times(gap, orders ? 0 : -1)), one);
    return test.prim == PRIM_EQ ? index_sub(one, flag) : flag;
  }
  bool joins = expr_is_prim(condition, PRIM_AND) || expr_is_prim(condition, PRIM_OR);
  if (!(joins || expr_is_prim(condition, PRIM_NOT)) || --*effort < 0)
    return NULL;
  const Index *a = indicator_of(condition->operands[0], effort);
  if (!a || !joins)
    return a ? index_sub(one, a) : NULL;
  const Index *b = indicator_of(condition->operands[1], effort);
  return b ? (condition->prim == PRIM_AND ? index_min : index_max)(a, b) : NULL;
}

static const Index *either_size(Builder *builder, const Expr *condition, const Index *a,
                                const Index *b) {
  enum { CONNECTIVES = 4 };
  if (prove_equal(facts_assume(NULL, condition, false), a, b))
    return a;
  if (prove_equal(facts_assume(NULL, condition, true), a, b))
    return b;
  const Index *flag =
      is_known_on_entry(condition) ? indicator_of(condition, &(int){CONNECTIVES}) : NULL;
  if (flag && !index_has_length(a) && !index_has_length(b))
    return index_max(index_max(index_mul(flag, a), index_sub(b, index_mul(flag, b))),
                     index_constant(builder->ir, 0));
  const Expr *chosen = expr_select(condition, expr_index(a), expr_index(b));
  return length_from_value(builder, value_of_expr(chosen), index_max(a, b));
}

Value value_either(Builder *builder, const Expr *condition, Value a, Value b) {
  Shape shape = value_shape(a);
  FOR_EACH (size, shape)
    shape.items[size_at] = either_size(builder, condition, size, b.tensor->shape[size_at]);
  Value first = in_shape(builder, a, &shape, condition);
  Value second = in_shape(builder, b, &shape, expr_unary(PRIM_NOT, condition));
  return value_where(builder, value_of_expr(condition), first, second);
}
