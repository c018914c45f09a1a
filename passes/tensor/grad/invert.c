// Solves a load's subscripts for the points that read an element, which turns the scatter of a
// gradient into a gather, as in "Differentiable programming for image processing and deep learning
// in Halide".
//
//   the points (i, r) with x[2 * i + r] at p,  r < 2     are     i = p // 2, r = p % 2
//   those with x[i + r] at p,                  r < 3     are     i = p - r, for each r that keeps i
//   in range
//
// Each subscript is an equation. One axis is eliminated at a time, by dividing where the strides
// form a mixed radix; those that are left are summed over.
#include "passes/tensor/grad/invert.h"

#include "ir/tensor/conditions.h"
#include "passes/estimate.h"

enum { MOST_STEPS = 8 * MAX_RANK };

// `known` has none of the unknown axes.
typedef struct SubscriptEquation {
  const Index *sum, *known;
} SubscriptEquation;

typedef LIST(const Index *) Indices;

typedef struct SubscriptSolver {
  Ir *ir;
  const Facts *facts; // that the tensor has the element
  Axes unknown;
  LIST(SubscriptEquation) equations;
  Axes solved; // in the order of their elimination; each solution may use later ones
  Indices solutions;
  bool is_strided;
} SubscriptSolver;

static void eliminate(SubscriptSolver *solver, const Var *axis, const Index *solution) {
  Arena *arena = solver->ir->arena;
  Rewriter rewriter = rewriter_create(solver->ir, NULL, NULL);
  map_put(&rewriter.vars, axis, solution);
  FOR_EACH (equation, solver->equations)
    solver->equations.items[equation_at].sum = rewrite_index(&rewriter, equation.sum);
  solver->unknown = axes_without(solver->unknown, axes_of(axis));
  PUSH(arena, solver->solved, axis);
  PUSH(arena, solver->solutions, solution);
}

// Writes `axis + offset` as `divisor * quotient + remainder`, which are new unknowns.
static bool split_axis(SubscriptSolver *solver, const Var *axis, const Index *offset,
                       const Index *divisor) {
  if (axis_is_ragged(axis) || !index_is_fixed(offset) || !index_is_fixed(divisor))
    return false;
  const Index *end = index_add(axis->end, offset);
  const Index *count = index_exact_div(end, divisor);
  const Var *quotient = axis_between(axis->name, index_div(index_add(axis->begin, offset), divisor),
                                     count ? count : index_ceil_div(end, divisor));
  const Var *remainder = axis_create(axis->name, divisor);
  PUSH(solver->ir->arena, solver->unknown, quotient);
  PUSH(solver->ir->arena, solver->unknown, remainder);
  eliminate(solver, axis,
            index_sub(index_add(index_mul(quotient->index, divisor), remainder->index), offset));
  return true;
}

// The innermost quotient or remainder of an unknown, or NULL.
static const Atom *find_division(const SubscriptSolver *solver, const Index *index) {
  FOR_EACH (term, *index)
    for (int i = 0; i < term.degree; i++) {
      const Atom *atom = term.factors[i];
      if ((atom->kind != ATOM_DIV && atom->kind != ATOM_MOD) ||
          !axes_meet(atom->axes, solver->unknown))
        continue;
      const Atom *inner = find_division(solver, atom->left);
      return inner ? inner : atom;
    }
  return NULL;
}

static bool split_at_division(SubscriptSolver *solver, const Atom *division) {
  if (division->left->axes.count != 1 || division->left->has_values)
    return false;
  const Var *axis = division->left->axes.items[0];
  return split_axis(solver, axis, index_sub(division->left, axis->index), division->right);
}

// A term of an equation, as `step * position + ...` where the position runs from 0 to `last`.
typedef struct Digit {
  const Var *axis;
  const Index *stride, *step, *last;
} Digit;

typedef LIST(Digit) Digits;

static bool reads_axis(const Index *index, const Var *axis) {
  FOR_EACH (term, *index)
    for (int i = 0; i < term.degree; i++)
      if (!term.factors[i]->var && axes_contain(term.factors[i]->axes, axis))
        return true;
  return false;
}

// Says whether the sum is linear in its unknowns, with strides that are known not to be 0.
static bool find_digits(const SubscriptSolver *solver, const Index *sum, Digits *digits) {
  Axes axes = axes_among(sum->axes, solver->unknown);
  const Index *zero = index_constant(solver->ir, 0);
  FOR_EACH (axis, axes) {
    const Index *stride = reads_axis(sum, axis) ? NULL : index_stride(sum, axis);
    if (!stride || !index_is_fixed(stride))
      return false;
    const Index *step = stride->range.high < 0 ? index_times(stride, -1) : stride;
    if (!prove_less(solver->facts, zero, step))
      return false;
    PUSH(solver->ir->arena, *digits,
         (Digit){axis, stride, step, index_plus(axis_extent(axis), -1)});
  }
  return true;
}

static void add_equation(SubscriptSolver *solver, const Index *sum, const Index *known) {
  PUSH(solver->ir->arena, solver->equations, (SubscriptEquation){sum, known});
}

static void solve_for(SubscriptSolver *solver, SubscriptEquation equation, Digit digit) {
  const Index *others = index_sub(equation.sum, index_mul(digit.stride, digit.axis->index));
  const Index *product = index_sub(equation.known, others);
  product = digit.stride == digit.step ? product : index_times(product, -1);
  add_equation(solver, index_mod(product, digit.step), index_constant(solver->ir, 0));
  eliminate(solver, digit.axis, index_div(product, digit.step));
  solver->is_strided |= !index_is(digit.step, 1);
}

// If the terms that are no multiples of `step` span less than it, they are the remainder and the
// others are the quotient.
static bool separate_at(SubscriptSolver *solver, SubscriptEquation equation, Digits digits,
                        const Index *step) {
  const Index *zero = index_constant(solver->ir, 0);
  const Index *quotient = zero;
  const Index *remainder = zero;
  const Index *span = zero;
  FOR_EACH (digit, digits) {
    const Index *multiple = index_exact_div(digit.stride, step);
    const Index *position = index_sub(digit.axis->index, digit.axis->begin);
    if (multiple) {
      quotient = index_add(quotient, index_mul(multiple, digit.axis->index));
      continue;
    }
    if (axis_is_ragged(digit.axis))
      return false;
    position = digit.stride == digit.step ? position : index_sub(digit.last, position);
    remainder = index_add(remainder, index_mul(digit.step, position));
    span = index_add(span, index_mul(digit.step, digit.last));
  }
  if (remainder == zero || !prove_less(solver->facts, span, step))
    return false;
  const Index *offset = index_sub(index_sub(equation.sum, index_mul(quotient, step)), remainder);
  const Index *position = index_sub(equation.known, offset);
  add_equation(solver, quotient, index_div(position, step));
  add_equation(solver, remainder, index_mod(position, step));
  solver->is_strided = true;
  return true;
}

static Digit longest_digit(Digits digits) {
  Digit longest = digits.items[0];
  FOR_EACH (digit, digits) {
    double extent = estimate_extent(digit.axis);
    double most = estimate_extent(longest.axis);
    if (extent > most || (extent == most && index_is(longest.step, 1) && !index_is(digit.step, 1)))
      longest = digit;
  }
  return longest;
}

// Replaces the equation by simpler ones, if it can.
static bool reduce_equation(SubscriptSolver *solver, int at) {
  SubscriptEquation equation = solver->equations.items[at];
  Digits digits = {0};
  if (!find_digits(solver, equation.sum, &digits) || !digits.count)
    return false;
  Digit pivot = longest_digit(digits);
  bool is_separated = false;
  FOR_EACH (digit, digits)
    is_separated = is_separated || separate_at(solver, equation, digits, digit.step);
  // In `2 * i + r`, only every second `r` meets an element.
  if (!is_separated && digits.count == 2 && !index_is(pivot.step, 1)) {
    Digit other = digits.items[digits.items[0].axis == pivot.axis];
    if (index_is(other.step, 1) &&
        split_axis(solver, other.axis, index_constant(solver->ir, 0), pivot.step))
      return true;
  }
  solver->equations.items[at] = (SubscriptEquation){equation.known, equation.known};
  if (!is_separated)
    solve_for(solver, equation, pivot);
  return true;
}

// Equations with one unknown go first, since they leave no window.
static bool take_step(SubscriptSolver *solver) {
  for (int most = 1; most <= solver->unknown.count; most++)
    FOR_EACH (equation, solver->equations)
      if (axes_among(equation.sum->axes, solver->unknown).count == most &&
          reduce_equation(solver, equation_at))
        return true;
  FOR_EACH (equation, solver->equations) {
    const Atom *division = find_division(solver, equation.sum);
    if (division && split_at_division(solver, division))
      return true;
  }
  return false;
}

// The subscripts of a reshape are the digits of one position, which is simpler than any of them.
static int add_first_equation(SubscriptSolver *solver, const Index *const *subscripts,
                              const Index *const *element, const Index *const *shape, int rank) {
  int count = 1;
  for (int tried = 2; count == 1 && tried <= rank && find_division(solver, subscripts[0]); tried++)
    if (!find_division(solver, index_flatten(solver->ir, subscripts, shape, tried)))
      count = tried;
  add_equation(solver, index_flatten(solver->ir, subscripts, shape, count),
               index_flatten(solver->ir, element, shape, count));
  return count;
}

// Adds indices that are all at least 0 just where `index` is, with minima and maxima taken apart.
static void add_bounds(Indices *bounds, const Index *index) {
  FOR_EACH (term, *index) {
    const Atom *atom = term.degree == 1 ? term.factors[0] : NULL;
    if (!atom || !atom->axes.count || atom->kind != (term.coefficient > 0 ? ATOM_MIN : ATOM_MAX))
      continue;
    const Index *rest = index_sub(index, index_of_term(index->ir, term));
    add_bounds(bounds, index_add(rest, index_times(atom->left, term.coefficient)));
    add_bounds(bounds, index_add(rest, index_times(atom->right, term.coefficient)));
    return;
  }
  PUSH(index->ir->arena, *bounds, index);
}

// The bounds that ragged ranges put on one axis of the window become its range, so that a band
// stays a band. Those that it takes are cleared.
static const Var *narrow_window(const Var *axis, Axes window, Indices bounds) {
  const Index *begin = axis->begin;
  const Index *end = axis->end;
  FOR_EACH (bound, bounds) {
    bool is_alone = bound && axes_same(axes_among(bound->axes, window), axes_of(axis));
    const Index *stride = is_alone ? index_stride(bound, axis) : NULL;
    int64_t step = 0;
    if (!stride || !index_as_constant(stride, &step))
      continue;
    const Index *rest = index_sub(bound, index_mul(stride, axis->index));
    const Index *slack = index_div(rest, index_times(stride, step > 0 ? 1 : -1));
    if (step > 0)
      begin = index_max(begin, index_times(slack, -1));
    else
      end = index_min(end, index_plus(slack, 1));
    bounds.items[bound_at] = NULL;
  }
  return begin == axis->begin && end == axis->end ? axis : axis_between(axis->name, begin, end);
}

static Rewriter compose_solutions(const SubscriptSolver *solver, Axes window) {
  Rewriter all = rewriter_create(solver->ir, NULL, NULL);
  FOR_EACH (axis, solver->unknown)
    map_put(&all.vars, axis, window.items[axis_at]->index);
  FOR_EACH_REVERSED (axis, solver->solved)
    map_put(&all.vars, axis, rewrite_index(&all, solver->solutions.items[axis_at]));
  return all;
}

static void add_condition(const SubscriptSolver *solver, Inverse *inverse, const Expr *condition) {
  condition = rewrite_expr(&inverse->substitution, condition);
  const Expr **all = condition->has_loads ? &inverse->matches : &inverse->exists;
  if (decide(solver->facts, condition) != ALWAYS)
    *all = expr_both(*all, condition);
}

// The solutions must lie in their axes' ranges. Gives the bounds that the ragged ones make.
static Indices ragged_bounds(const SubscriptSolver *solver) {
  Rewriter solutions = compose_solutions(solver, solver->unknown);
  Indices bounds = {0};
  FOR_EACH (axis, solver->solved)
    if (axis_is_ragged(axis)) {
      add_bounds(&bounds, rewrite_index(&solutions, index_sub(axis->index, axis->begin)));
      add_bounds(&bounds,
                 rewrite_index(&solutions, index_sub(index_plus(axis->end, -1), axis->index)));
    }
  return bounds;
}

static bool conclude(const SubscriptSolver *solver, Inverse *inverse) {
  const Index *zero = index_constant(solver->ir, 0);
  Indices bounds = ragged_bounds(solver);
  *inverse = (Inverse){.is_strided = solver->is_strided};
  FOR_EACH (axis, solver->unknown) {
    if (axis_is_ragged(axis))
      return false;
    PUSH(solver->ir->arena, inverse->window, narrow_window(axis, solver->unknown, bounds));
  }
  inverse->substitution = compose_solutions(solver, inverse->window);
  FOR_EACH (bound, bounds) {
    if (bound && axes_meet(bound->axes, solver->unknown))
      return false;
    if (bound)
      add_condition(solver, inverse, condition_at_most(zero, bound));
  }
  FOR_EACH (axis, solver->solved)
    if (!axis_is_ragged(axis)) {
      add_condition(solver, inverse, condition_at_most(axis->begin, axis->index));
      add_condition(solver, inverse, condition_less(axis->index, axis->end));
    }
  FOR_EACH (equation, solver->equations)
    if (equation.sum != equation.known)
      add_condition(solver, inverse, condition_equal(equation.sum, equation.known));
  return true;
}

// An equation that could not be solved would have to be tried at every point of the window.
static bool is_solved(const SubscriptSolver *solver) {
  FOR_EACH (equation, solver->equations)
    if (axes_meet(equation.sum->axes, solver->unknown))
      return false;
  return true;
}

// Whether data moves the position along an unknown axis, which could then wrap.
static bool has_moving_data(const Index *subscript) {
  FOR_EACH (axis, subscript->axes)
    if (subscript->has_values && (!reads_axis(subscript, axis) || axis_is_from_data(axis)))
      return true;
  return false;
}

bool invert_access(const Tensor *tensor, const Index *const *subscripts, Axes domain, Axes element,
                   Inverse *inverse) {
  SubscriptSolver solver = {tensor->ir, .unknown = domain};
  solver.unknown.capacity = 0;
  const Index *position[MAX_RANK];
  FOR_EACH (axis, domain)
    if (axis_is_from_data(axis))
      return false;
  FOR_EACH (axis, element) {
    if (has_moving_data(subscripts[axis_at]))
      return false;
    position[axis_at] = axis->index;
    solver.facts = facts_add_at_most(solver.facts, axis->begin, axis->end, 1);
  }
  for (int i = 0; i < tensor->rank;)
    i += add_first_equation(&solver, subscripts + i, position + i, tensor->shape + i,
                            tensor->rank - i);
  int steps = 0;
  while (steps < MOST_STEPS && take_step(&solver))
    steps++;
  return is_solved(&solver) && conclude(&solver, inverse);
}
