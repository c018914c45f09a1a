// A stage's axes form a box that starts at 0. An enclosing axis with another range gets the least
// box around it, and the loads are guarded at the points of the box that it does not reach. A range
// from data has no such box, so its axis runs over the tensor that it subscripts.
#include "ir/numpy/hoist.h"

#include "ir/numpy/shapes.h"
#include "ir/tensor/conditions.h"
#include "ir/tensor/rewrite.h"

typedef struct Hoister {
  Builder *builder;
  Rewriter rewriter;
  Shape shape;
  Axes axes;
  const Index *subscripts[MAX_RANK]; // the place in the box, in terms of the enclosing axes
  const Expr *reached;
  Axes reduced;
  Exprs loads;        // of the fields and the reduced ranges
  bool has_checks;    // in the fields
  bool may_leave_box; // a range from data is bounded only by the loads that it makes
} Hoister;

static Axes with_range(Arena *arena, Axes axes, const Var *axis) {
  return axes_union(arena, axes, axes_union(arena, axis->begin->axes, axis->end->axes));
}

// A size that the axis must stay below for a load that always happens to be in bounds, or NULL.
static const Index *bound_from_loads(const Hoister *hoister, const Var *axis) {
  FOR_EACH (load, hoister->loads)
    for (int i = 0; i < load->index_count; i++) {
      const Atom *atom = index_as_atom(load->indices[i]);
      if (!atom || (load_guard(load) && load_guard(load) != hoister->builder->path.here))
        continue;
      if (atom->var == axis)
        return load->tensor->shape[i];
      if (atom->kind == ATOM_DIV && atom->left == axis->index && index_is_fixed(atom->right))
        return index_mul(load->tensor->shape[i], atom->right);
    }
  return NULL;
}

// Whether an axis from data can run over all of its bound with no guard. Then the stage is computed
// once, and not for each point of the axes in the range.
static bool ignores_range(const Hoister *hoister, const Var *axis) {
  const Index *bound = axis_is_from_data(axis) ? bound_from_loads(hoister, axis) : NULL;
  if (!bound || hoister->has_checks || axes_contain(hoister->reduced, axis))
    return false;
  FOR_EACH (inner, hoister->reduced)
    if (index_uses(inner->begin, axis) || index_uses(inner->end, axis))
      return false;
  const Index *whole = axis_create(axis->name, bound)->index;
  FOR_EACH (load, hoister->loads) {
    const Expr *moved = expr_substitute(load, axes_of(axis), &whole);
    if (moved != load &&
        !prove_in_bounds(facts_assume(NULL, load_guard(moved), true), load->tensor, moved->indices))
      return false;
  }
  return true;
}

// The axes that the fields use and do not reduce, and those that their ranges use.
static Axes enclosing_axes(const Hoister *hoister, const Field *fields, int count) {
  Arena *arena = hoister->builder->ir->arena;
  Axes used = {0};
  for (int i = 0; i < count; i++)
    used = axes_union(arena, used, fields[i].value->axes);
  FOR_EACH (axis, hoister->reduced)
    used = with_range(arena, used, axis);
  for (int before = -1; before != used.count;) {
    Axes known = used;
    before = used.count;
    FOR_EACH (axis, known)
      used = ignores_range(hoister, axis) ? used : with_range(arena, used, axis);
  }
  return axes_without(used, hoister->reduced);
}

static void add_axis(Hoister *hoister, const Var *axis, const Index *low, const Index *high) {
  Ir *ir = hoister->builder->ir;
  const Index *extent = index_max(index_sub(high, low), index_constant(ir, 0));
  shape_append(hoister->builder, &hoister->shape, extent);
  const Var *fresh = axis_create(axis->name, extent);
  map_put(&hoister->rewriter.vars, axis, index_add(fresh->index, low));
  hoister->subscripts[hoister->axes.count] = index_sub(axis->index, low);
  PUSH(ir->arena, hoister->axes, fresh);
}

// The comparison is made only at the points reached so far, where the loads in it are safe.
static void reach_only(Hoister *hoister, const Expr *comparison) {
  hoister->reached = expr_both(hoister->reached, expr_guard(comparison, hoister->reached));
}

static void add_box_axis(Hoister *hoister, const Var *axis) {
  const Index *zero = index_constant(hoister->builder->ir, 0);
  if (ignores_range(hoister, axis)) {
    add_axis(hoister, axis, zero, bound_from_loads(hoister, axis));
    hoister->may_leave_box = true;
    return;
  }
  const Index *begin = rewrite_index(&hoister->rewriter, axis->begin);
  const Index *end = rewrite_index(&hoister->rewriter, axis->end);
  const Index *low = index_extreme(begin, hoister->axes, SIDE_LOWEST);
  const Index *high = index_extreme(end, hoister->axes, SIDE_HIGHEST);
  if (!low || !high) {
    low = zero;
    high = bound_from_loads(hoister, axis);
    hoister->may_leave_box = true;
  }
  if (!high)
    builder_fail(hoister->builder,
                 "a reduction inside another needs a bound on '%s'; let it stand alone in a "
                 "subscript, as in x[%s, k], or use several 'for's in one reduction",
                 axis->name, axis->name);
  add_axis(hoister, axis, low, high);
  const Index *original = map_get(&hoister->rewriter.vars, axis);
  if (low != begin)
    reach_only(hoister, condition_at_most(begin, original));
  if (high != end)
    reach_only(hoister, condition_less(original, end));
}

const Index *bound_where(const Index *bound, const Expr *reached) {
  const Expr *read = expr_guard(expr_index(bound), reached);
  return expr_as_opaque(expr_select(reached, read, expr_int(bound->ir, TYPE_I64, 0)));
}

static const Index *renew_bound(Hoister *hoister, const Index *bound) {
  const Index *fresh = rewrite_index(&hoister->rewriter, bound);
  return hoister->reached && fresh->has_values ? bound_where(fresh, hoister->reached) : fresh;
}

// Whether a subscript that the data does not decide is not proved to lie in its tensor.
static bool needs_check_on_entry(const Hoister *hoister) {
  FOR_EACH (load, hoister->loads) {
    bool is_from_data = false;
    for (int i = 0; i < load->index_count; i++)
      is_from_data |= load->indices[i]->has_values;
    if (!is_from_data &&
        !prove_in_bounds(facts_assume(NULL, load_guard(load), true), load->tensor, load->indices))
      return true;
  }
  return false;
}

// An axis that the fields do not use is none of the stage's. Yet where it has no points nothing
// wants the result, so no access may fail there.
static void skip_empty_ranges(Hoister *hoister, Axes enclosing) {
  Axes unused = axes_without(hoister->builder->path.around, enclosing);
  if (!unused.count || !needs_check_on_entry(hoister))
    return;
  FOR_EACH (axis, unused) {
    const Expr *has_points = condition_less(axis->begin, axis->end);
    if (!has_points->has_loads && !axes_without(has_points->axes, enclosing).count &&
        decide(NULL, has_points) != ALWAYS)
      reach_only(hoister, rewrite_expr(&hoister->rewriter, has_points));
  }
}

static const Var *renew_reduced_axis(Hoister *hoister, const Var *axis) {
  const Index *begin = renew_bound(hoister, axis->begin);
  const Var *fresh = axis_between(axis->name, begin, renew_bound(hoister, axis->end));
  map_put(&hoister->rewriter.vars, axis, fresh->index);
  return fresh;
}

static Exprs loads_of(Ir *ir, Axes reduced, const Field *fields, int count) {
  ExprWalk walk = expr_walk(ir);
  for (int i = 0; i < count; i++)
    walk_expr(&walk, fields[i].value);
  FOR_EACH (axis, reduced) {
    walk_index(&walk, axis->begin);
    walk_index(&walk, axis->end);
  }
  Exprs loads = {0};
  FOR_EACH (node, walk.order)
    if (node->kind == EXPR_LOAD)
      PUSH(ir->arena, loads, node);
  return loads;
}

const Expr *hoist(Builder *builder, const char *name, Axes reduced, const Field *fields, int count,
                  Trust trust) {
  Ir *ir = builder->ir;
  Hoister hoister = {.builder = builder,
                     .rewriter = rewriter_create(ir, NULL, NULL),
                     .reduced = reduced,
                     .loads = loads_of(ir, reduced, fields, count)};
  for (int i = 0; i < count; i++)
    hoister.has_checks |= fields[i].value->has_checks;
  Axes enclosing = enclosing_axes(&hoister, fields, count);
  FOR_EACH (axis, enclosing)
    add_box_axis(&hoister, axis);
  if (trust == UNTRUSTED)
    skip_empty_ranges(&hoister, enclosing);
  Axes inner = {0};
  FOR_EACH (axis, reduced)
    PUSH(ir->arena, inner, renew_reduced_axis(&hoister, axis));
  Stage *stage = stage_create(ir, fields->initial ? STAGE_REDUCE : STAGE_MAP, hoister.axes, inner);
  for (int i = 0; i < count; i++) {
    const Expr *value =
        expr_guard(rewrite_expr(&hoister.rewriter, fields[i].value), hoister.reached);
    stage_add_field(stage, name, value, fields[i].initial, fields[i].merge);
  }
  builder_append(builder, stage, trust);
  return expr_load(stage->fields[count - 1].tensor, hoister.subscripts,
                   hoister.may_leave_box ? builder->path.here : NULL);
}
