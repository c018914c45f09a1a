// Every reduction is defined on terms. That of a tensor takes the tensor's elements as its terms.
#include "ir/numpy/reductions.h"

#include "ir/numpy/complex.h"
#include "ir/numpy/elementwise.h"
#include "ir/numpy/hoist.h"
#include "ir/numpy/literals.h"
#include "ir/numpy/promotion.h"
#include "ir/tensor/conditions.h"
#include "ir/tensor/print.h"

static const struct {
  const char *name;
  Operation operation; // that joins two terms
  bool needs_terms;
} kinds[] = {
    [REDUCE_SUM] = {"sum", OP_ADD, false},          [REDUCE_PROD] = {"prod", OP_MULTIPLY, false},
    [REDUCE_MAX] = {"max", OP_MAXIMUM, true},       [REDUCE_MIN] = {"min", OP_MINIMUM, true},
    [REDUCE_ANY] = {"any", OP_ADD, false},          [REDUCE_ALL] = {"all", OP_MULTIPLY, false},
    [REDUCE_MEAN] = {"mean", OP_ADD, false},        [REDUCE_VAR] = {"var", OP_ADD, false},
    [REDUCE_STD] = {"std", OP_ADD, false},          [REDUCE_ARGMAX] = {"argmax", OP_MAXIMUM, true},
    [REDUCE_ARGMIN] = {"argmin", OP_MINIMUM, true},
};

bool reduction_averages(ReductionKind kind) {
  return kind == REDUCE_MEAN || kind == REDUCE_VAR || kind == REDUCE_STD;
}

static const Expr *identity_of(Ir *ir, Operation operation, DType type) {
  if (operation == OP_MAXIMUM || operation == OP_MINIMUM)
    return expr_constant(ir, operation == OP_MAXIMUM ? scalar_lowest(type) : scalar_highest(type));
  return expr_int(ir, type, operation == OP_MULTIPLY);
}

// The element in the type that is accumulated.
static Value as_term(Builder *builder, Reduction reduction, Value element) {
  ReductionKind kind = reduction.kind;
  if (reduction.has_type)
    element = value_coerce(builder, element, reduction.type);
  DType type = element.type;
  if (kind == REDUCE_ANY || kind == REDUCE_ALL)
    type = TYPE_BOOL;
  else if (type_is_complex(type))
    type = element.type;
  else if (reduction_averages(kind))
    type = type_is_float(type) ? type : TYPE_F32;
  else if ((kind == REDUCE_SUM || kind == REDUCE_PROD) && !reduction.has_type)
    type = type_is_float(type) ? type : TYPE_I64;
  return value_promote(builder, element, type);
}

static Field joining_field(Operation operation, const Expr *term) {
  const Expr *state = expr_state(term->ir, term->type, 0);
  Field field = {.value = operation_expand(operation, state, term)};
  field.initial = identity_of(term->ir, operation, term->type);
  field.merge = operation_expand(operation, state, expr_other(term->ir, term->type, 0));
  return field;
}

// The two states of a product of complex terms.
static void multiplying_fields(Builder *builder, Value term, Field fields[2]) {
  Ir *ir = builder->ir;
  DType type = type_part(term.type);
  Value states[2];
  Value others[2];
  for (int i = 0; i < 2; i++) {
    states[i] = value_of_expr(expr_state(ir, type, i));
    others[i] = value_of_expr(expr_other(ir, type, i));
  }
  Value state = value_of_parts(ir, states[0], states[1]);
  Value updated = value_binary(builder, OP_MULTIPLY, state, term);
  Value merged =
      value_binary(builder, OP_MULTIPLY, state, value_of_parts(ir, others[0], others[1]));
  for (ComplexPart part = PART_REAL; part <= PART_IMAGINARY; part++)
    fields[part] = (Field){.value = value_part(builder, updated, part).expr,
                           .initial = expr_int(ir, type, part == PART_REAL),
                           .merge = value_part(builder, merged, part).expr};
}

static Value multiply_complex(Builder *builder, Terms terms) {
  Field fields[2];
  multiplying_fields(builder, terms.element, fields);
  for (int i = 0; terms.filter && i < COUNT_OF(fields); i++)
    fields[i].value = expr_select(terms.filter, fields[i].value,
                                  expr_state(builder->ir, fields[i].value->type, i));
  const Expr *last = hoist(builder, "prod", terms.reduced, fields, 2, terms.trust);
  const Expr *first =
      expr_load(last->tensor->stage->fields[0].tensor, last->indices, load_guard(last));
  return value_of_parts(builder->ir, value_of_expr(first), value_of_expr(last));
}

static Value join(Builder *builder, Reduction reduction, Terms terms);

// A part of a complex product has two real ones. Summed apart, each is a contraction.
static Value add_up_part(Builder *builder, Terms terms, ComplexPart part) {
  Reduction sum = {.kind = REDUCE_SUM};
  terms.element = value_part(builder, terms.element, part);
  const Expr *term = terms.element.expr;
  if (!(expr_is_prim(term, PRIM_ADD) || expr_is_prim(term, PRIM_SUB)) ||
      !expr_is_prim(term->operands[0], PRIM_MUL) || !expr_is_prim(term->operands[1], PRIM_MUL))
    return join(builder, sum, terms);
  const Expr *sums[2];
  for (int i = 0; i < COUNT_OF(sums); i++) {
    terms.element.expr = term->operands[i];
    sums[i] = join(builder, sum, terms).expr;
  }
  return value_of_expr(expr_binary(term->prim, sums[0], sums[1]));
}

static Value join_complex(Builder *builder, ReductionKind kind, Terms terms) {
  if (kind == REDUCE_PROD)
    return multiply_complex(builder, terms);
  Value real = add_up_part(builder, terms, PART_REAL);
  return value_complex(builder, real, add_up_part(builder, terms, PART_IMAGINARY));
}

static Value join(Builder *builder, Reduction reduction, Terms terms) {
  ReductionKind kind = reduction.kind;
  if (value_is_complex(terms.element))
    return join_complex(builder, kind, terms);
  const Expr *term = terms.element.expr;
  Field field = joining_field(kinds[kind].operation, term);
  if (reduction.initial)
    field.initial = value_convert(builder, *reduction.initial, term->type);
  if (terms.filter)
    field.value = expr_select(terms.filter, field.value, expr_state(term->ir, term->type, 0));
  const Expr *result = hoist(builder, kinds[kind].name, terms.reduced, &field, 1, terms.trust);
  return (Value){.type = terms.element.type, .expr = result};
}

static Value add_up(Builder *builder, Terms terms) {
  return join(builder, (Reduction){.kind = REDUCE_SUM}, terms);
}

static bool is_box(Axes reduced) {
  FOR_EACH (axis, reduced)
    if (axes_meet(axis->begin->axes, reduced) || axes_meet(axis->end->axes, reduced))
      return false;
  return true;
}

static Value count_terms(Builder *builder, Terms terms) {
  Ir *ir = builder->ir;
  const Index *count = index_constant(ir, 1);
  if (terms.filter || !is_box(terms.reduced)) {
    terms.element = value_of_index(count);
    return add_up(builder, terms);
  }
  FOR_EACH (axis, terms.reduced)
    count = index_times_size(count, index_max(axis_extent(axis), index_constant(ir, 0)));
  return value_of_index(count);
}

static Value variance(Builder *builder, Terms terms, const Index *ddof) {
  if (value_is_complex(terms.element)) {
    Terms imaginary = terms;
    imaginary.element = value_part(builder, terms.element, PART_IMAGINARY);
    terms.element = value_part(builder, terms.element, PART_REAL);
    Value real = variance(builder, terms, ddof);
    return value_binary(builder, OP_ADD, real, variance(builder, imaginary, ddof));
  }
  Value count = count_terms(builder, terms);
  Value mean = value_binary(builder, OP_DIVIDE, add_up(builder, terms), count);
  mean.expr = hoist(builder, "mean", (Axes){0}, &(Field){.value = mean.expr}, 1, terms.trust);
  Value deviation = value_binary(builder, OP_SUBTRACT, terms.element, mean);
  terms.element = value_unary(builder, OP_SQUARE, deviation);
  if (ddof) {
    count = value_binary(builder, OP_SUBTRACT, count, value_of_index(ddof));
    count = value_binary(builder, OP_MAXIMUM, count, literal_integer(builder, 0));
  }
  return value_binary(builder, OP_DIVIDE, add_up(builder, terms), count);
}

// The root's slope is infinite at 0, where equal terms are given no gradient.
static Value standard_deviation(Builder *builder, Value spread) {
  Value root = value_unary(builder, OP_SQRT, spread);
  if (!builder_is_for_gradient(builder))
    return root;
  Value zero = literal_integer(builder, 0);
  return value_where(builder, value_binary(builder, OP_EQUAL, spread, zero), zero, root);
}

// Whether `a` is strictly the better extreme, where NaN is the best of all.
static const Expr *beats(Operation extreme, const Expr *a, const Expr *b) {
  const Expr *high = extreme == OP_MAXIMUM ? a : b;
  const Expr *low = extreme == OP_MAXIMUM ? b : a;
  if (!type_is_float(a->type))
    return expr_binary(PRIM_LT, low, high);
  const Expr *above_or_nan = expr_unary(PRIM_NOT, expr_binary(PRIM_LE, high, low));
  return expr_both(above_or_nan, expr_binary(PRIM_EQ, b, b));
}

typedef struct ExtremeCandidate {
  const Expr *value, *position;
} ExtremeCandidate;

static const Expr *beats_or_comes_first(Operation extreme, ExtremeCandidate a, ExtremeCandidate b) {
  const Expr *no_worse = expr_unary(PRIM_NOT, beats(extreme, b.value, a.value));
  const Expr *wins_tie = expr_both(no_worse, expr_binary(PRIM_LT, a.position, b.position));
  return expr_binary(PRIM_OR, beats(extreme, a.value, b.value), wins_tie);
}

static const Expr *flat_position(const Builder *builder, Axes reduced) {
  if (!is_box(reduced))
    builder_fail(builder, "a position among several 'for's needs ranges that do not depend on "
                          "one another; use a filter instead");
  const Index *position = index_constant(builder->ir, 0);
  FOR_EACH (axis, reduced) {
    position = index_times_size(position, axis_extent(axis));
    position = index_add(position, index_sub(axis->index, axis->begin));
  }
  return expr_index(position);
}

static Value position_of_extreme(Builder *builder, ReductionKind kind, Terms terms) {
  Ir *ir = builder->ir;
  Operation extreme = kinds[kind].operation;
  DType type = terms.element.expr->type;
  ExtremeCandidate next = {terms.element.expr, flat_position(builder, terms.reduced)};
  ExtremeCandidate best = {expr_state(ir, type, 0), NULL};
  best.position = expr_state(ir, TYPE_I64, 1);
  ExtremeCandidate other = {expr_other(ir, type, 0), NULL};
  other.position = expr_other(ir, TYPE_I64, 1);
  // Terms that come in order need no test for ties, and if none beats the start the first is best.
  bool in_order = terms.reduced.count == 1 && !terms.filter;
  const Expr *start = expr_int(ir, TYPE_I64, in_order ? 0 : INT64_MAX);
  const Expr *takes = expr_both(terms.filter, in_order ? beats(extreme, next.value, best.value)
                                                       : beats_or_comes_first(extreme, next, best));
  const Expr *yields = beats_or_comes_first(extreme, other, best);
  Field fields[2] = {{.initial = identity_of(ir, extreme, type)}, {.initial = start}};
  fields[0].value = expr_select(takes, next.value, best.value);
  fields[0].merge = expr_select(yields, other.value, best.value);
  fields[1].value = expr_select(takes, next.position, best.position);
  fields[1].merge = expr_select(yields, other.position, best.position);
  const Expr *found = hoist(builder, kinds[kind].name, terms.reduced, fields, 2, terms.trust);
  if (!terms.filter)
    return value_of_expr(found);
  const Expr *is_missing = expr_binary(PRIM_EQ, found, start);
  return value_of_expr(expr_select(is_missing, expr_int(ir, TYPE_I64, -1), found));
}

// Checks on entry that each range has points, and returns what can only be checked in place.
static const Expr *require_terms(Builder *builder, const char *name, Terms terms) {
  Axes reduced = terms.reduced;
  bool is_sometimes = terms.trust == UNTRUSTED && builder->path.here != builder->path.on_entry;
  const Expr *unproved = NULL;
  FOR_EACH (axis, reduced) {
    const Expr *has_points = condition_less(axis->begin, axis->end);
    if (axes_meet(has_points->axes, reduced) || builder_knows(builder, has_points))
      continue;
    if (is_sometimes || !is_known_on_entry(has_points))
      unproved = expr_both(unproved, has_points);
    else
      builder_require(builder, has_points, "%s > 0 for %s", index_text(axis_extent(axis)), name);
  }
  return unproved;
}

static Value reduce_checked(Builder *builder, Reduction reduction, Terms terms) {
  switch (reduction.kind) {
  case REDUCE_MEAN: {
    Value sum = add_up(builder, terms);
    return value_binary(builder, OP_DIVIDE, sum, count_terms(builder, terms));
  }
  case REDUCE_VAR:
    return variance(builder, terms, reduction.ddof);
  case REDUCE_STD:
    return standard_deviation(builder, variance(builder, terms, reduction.ddof));
  case REDUCE_ARGMAX:
  case REDUCE_ARGMIN:
    return position_of_extreme(builder, reduction.kind, terms);
  default:
    return join(builder, reduction, terms);
  }
}

Value reduce_terms(Builder *builder, Reduction reduction, Terms terms) {
  const Expr *unproved = NULL;
  if (kinds[reduction.kind].needs_terms)
    refuse_complex(builder, terms.element, kinds[reduction.kind].name);
  if (kinds[reduction.kind].needs_terms && !reduction.initial)
    unproved = require_terms(builder, kinds[reduction.kind].name, terms);
  terms.element = as_term(builder, reduction, terms.element);
  Value result = reduce_checked(builder, reduction, terms);
  if (unproved) {
    const Expr *when = builder->path.here ? builder->path.here : expr_bool(builder->ir, true);
    const Expr *check = expr_binary(PRIM_REQUIRE, unproved, when);
    result.expr = expr_select(check, result.expr, expr_int(builder->ir, result.expr->type, 0));
  }
  return result;
}

// The tensor of an element that `reduce_terms` gave, which may be the reduction's own.
static Value collect(Builder *builder, const char *name, Axes axes, Value element) {
  const Expr *expr = element.expr;
  bool is_whole =
      !value_is_complex(element) && expr->kind == EXPR_LOAD && expr->index_count == axes.count;
  for (int i = 0; is_whole && i < axes.count; i++)
    is_whole = expr->indices[i] == axes.items[i]->index;
  if (is_whole)
    return (Value){.type = element.type, .tensor = expr->tensor};
  return value_map(builder, name, axes, element, TRUSTED);
}

Value value_reduce(Builder *builder, Reduction reduction, Value value, AxisSet axes,
                   bool keepdims) {
  Ir *ir = builder->ir;
  value = value_as_tensor(builder, value);
  Axes all = tensor_axes(value.tensor);
  Terms terms = {.element = value_at(value, all), .trust = TRUSTED};
  Axes kept = {0};
  FOR_EACH (axis, all) {
    if (axis_set_has(axes, axis_at))
      PUSH(ir->arena, terms.reduced, axis);
    if (!axis_set_has(axes, axis_at))
      PUSH(ir->arena, kept, axis);
    else if (keepdims)
      PUSH(ir->arena, kept, axis_create(axis->name, index_constant(ir, 1)));
  }
  if (!terms.reduced.count)
    PUSH(ir->arena, terms.reduced, axis_create("k", index_constant(ir, 1)));
  return collect(builder, kinds[reduction.kind].name, kept,
                 reduce_terms(builder, reduction, terms));
}

static const Stage *add_scan(Builder *builder, const char *name, Axes axes, int axis,
                             const Field *fields, int count) {
  Stage *stage = stage_create(builder->ir, STAGE_SCAN, axes, axes_of(axes.items[axis]));
  for (int i = 0; i < count; i++)
    stage_add_field(stage, name, fields[i].value, fields[i].initial, fields[i].merge);
  builder_append(builder, stage, TRUSTED);
  return stage;
}

static Value scan_terms(Builder *builder, ReductionKind kind, Axes axes, int axis, Value term) {
  Field field = joining_field(kinds[kind].operation, term.expr);
  if (kind == REDUCE_SUM) // keeps the sign of a first element that is zero
    field.initial = expr_float(builder->ir, term.expr->type, -0.0);
  const char *name = arena_format(builder->ir->arena, "cum%s", kinds[kind].name);
  return (Value){.type = term.type,
                 .tensor = add_scan(builder, name, axes, axis, &field, 1)->fields[0].tensor};
}

Value value_scan(Builder *builder, Reduction reduction, Value value, int axis) {
  Ir *ir = builder->ir;
  Axes axes = tensor_axes(value_as_tensor(builder, value).tensor);
  Value term = as_term(builder, reduction, value_at(value, axes));
  if (!value_is_complex(term))
    return scan_terms(builder, reduction.kind, axes, axis, term);
  if (reduction.kind == REDUCE_SUM) {
    Value real = scan_terms(builder, REDUCE_SUM, axes, axis, value_part(builder, term, PART_REAL));
    return value_of_parts(ir, real, scan_terms(builder, REDUCE_SUM, axes, axis, *term.imaginary));
  }
  Field fields[2];
  multiplying_fields(builder, term, fields);
  const Field *products = add_scan(builder, "cumprod", axes, axis, fields, 2)->fields;
  return value_of_parts(ir, value_of_tensor(products[0].tensor),
                        value_of_tensor(products[1].tensor));
}

// The batch axes, then a row and a column, of which a vector lacks one.
static Axes matrix_axes(Arena *arena, Axes batch, const Var *row, const Var *column) {
  batch.capacity = 0;
  if (row)
    PUSH(arena, batch, row);
  if (column)
    PUSH(arena, batch, column);
  return batch;
}

static Shape batch_shape(Value value) {
  Shape shape = value_shape(value);
  shape.count = shape.count > 2 ? shape.count - 2 : 0;
  return shape;
}

Value value_matmul(Builder *builder, Value a, Value b) {
  Ir *ir = builder->ir;
  if (!value_rank(a) || !value_rank(b))
    builder_fail(builder, "@ needs vectors or matrices on both sides; scale by a number with *");
  a = value_as_tensor(builder, a);
  b = value_as_tensor(builder, b);
  const Tensor *left = a.tensor;
  const Tensor *right = b.tensor;
  const Index *depth = left->shape[left->rank - 1];
  const Index *right_depth = right->shape[right->rank > 1 ? right->rank - 2 : 0];
  if (!sizes_match(builder, depth, right_depth))
    builder_fail(builder,
                 "cannot multiply %s by %s: %s is not %s; is one of them to be transposed?",
                 value_text(ir, a), value_text(ir, b), index_text(depth), index_text(right_depth));
  Shape left_batch = batch_shape(a);
  Shape right_batch = batch_shape(b);
  Shape both = shape_broadcast(builder, &left_batch, &right_batch);
  Axes batch = {0};
  FOR_EACH (extent, both)
    PUSH(ir->arena, batch, axis_create("b", extent));
  const Var *row = left->rank > 1 ? axis_create("i", left->shape[left->rank - 2]) : NULL;
  const Var *column = right->rank > 1 ? axis_create("j", right->shape[right->rank - 1]) : NULL;
  const Var *inner = axis_create("k", depth);
  Terms terms = {.reduced = {.items = &inner, .count = 1}, .trust = TRUSTED};
  Value factor = value_at(a, matrix_axes(ir->arena, batch, row, inner));
  terms.element = value_binary(builder, OP_MULTIPLY, factor,
                               value_at(b, matrix_axes(ir->arena, batch, inner, column)));
  Value product = add_up(builder, terms);
  if (!value_is_complex(product))
    product.expr->tensor->name = "matmul";
  return collect(builder, "matmul", matrix_axes(ir->arena, batch, row, column), product);
}
