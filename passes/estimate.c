// Estimates of sizes and costs.
#include "passes/estimate.h"

#include <math.h>

#include "ir/index/prove.h"

enum { USUAL_SIZE = 256 };

// The middle of its loop. One that counts blocks must stay inside the size that they divide.
static double estimate_counter(const Var *counter) {
  const Atom *end = index_as_atom(counter->end);
  double rounds = end && end->kind == ATOM_DIV
                      ? estimate_index(end->left) / fmax(estimate_index(end->right), 1)
                      : estimate_extent(counter);
  return fmax(fmin(rounds, USUAL_SIZE), 0) / 2;
}

static double estimate_atom(const Atom *atom) {
  if (atom->var && atom->var->is_counter)
    return estimate_counter(atom->var);
  if (!atom->left)
    return fmax(fmin(USUAL_SIZE, (double)atom->range.high), (double)atom->range.low);
  double left = estimate_index(atom->left);
  double right = estimate_index(atom->right);
  if (atom->kind == ATOM_DIV)
    return fmax(left / fmax(right, 1), fmin(16, (double)atom->range.high));
  return atom->kind == ATOM_MAX ? fmax(left, right) : fmin(left, right);
}

double estimate_index(const Index *index) {
  double sum = 0;
  FOR_EACH (term, *index) {
    double product = (double)term.coefficient;
    for (int i = 0; i < term.degree; i++)
      product *= estimate_atom(term.factors[i]);
    sum += product;
  }
  return sum;
}

double estimate_extent(const Var *axis) {
  const Index *extent = axis_extent(axis);
  int64_t constant = 0;
  if (index_as_constant(extent, &constant))
    return fmax((double)constant, 1);
  // A difference of unknown sizes says nothing, unless it is a share of a loop's range.
  double guess = estimate_index(extent);
  return guess >= (index_innermost_counter(extent) ? 1 : 16)
             ? guess
             : fmin(USUAL_SIZE, fmax((double)extent->range.high, 1));
}

double estimate_points(Axes axes) {
  double points = 1;
  FOR_EACH (axis, axes)
    points *= estimate_extent(axis);
  return points;
}

int estimate_node_cost(const Expr *node) {
  return node->kind == EXPR_PRIM ? prim_info(node->prim)->cost : 0;
}

// Most operations of a formula bring a constant.
int estimate_expanded_count(Exprs nodes) {
  int count = 0;
  FOR_EACH (node, nodes)
    count += node->kind == EXPR_PRIM && prim_info(node->prim)->is_math
                 ? 2 * estimate_node_cost(node)
                 : 1;
  return count;
}

int estimate_cost(Exprs nodes) {
  int cost = 0;
  FOR_EACH (node, nodes)
    cost += estimate_node_cost(node);
  return cost;
}
