// Sizes are upper bounds, so an axis of open length makes anything too large to store.
#include "passes/statics.h"

#include <math.h>

#include "ir/tensor/conditions.h"

Statics statics_create(Arena *arena) {
  return (Statics){{.arena = arena}, {.arena = arena}, {.arena = arena}};
}

static void note_symbol(void *is_static, const Atom *leaf) {
  *(bool *)is_static &= leaf->var && leaf->var->is_axis;
}

bool is_static_index(const Index *index) {
  bool has_only_axes = true;
  index_visit(index, note_symbol, &has_only_axes);
  return has_only_axes;
}

bool is_static(Statics *statics, const Expr *expr) {
  if (expr->has_state || expr->has_checks || expr->kind == EXPR_ATTR ||
      (expr->kind == EXPR_LOAD && !tensor_is_const(expr->tensor) &&
       !map_get(&statics->costs, expr->tensor)))
    return false;
  if (map_get(&statics->verdicts, expr))
    return *(const bool *)map_get(&statics->verdicts, expr);
  bool holds = true;
  for (int i = 0; holds && i < expr->index_count; i++)
    holds = is_static_index(expr->indices[i]);
  for (int i = 0; holds && i < expr->count; i++)
    holds = is_static(statics, expr->operands[i]);
  return *MAP_RECORD(&statics->verdicts, expr, bool) = holds;
}

double count_static_points(Axes axes) {
  double points = 1;
  FOR_EACH (axis, axes)
    points *= fmax((double)axis_extent(axis)->range.high, 0);
  return points;
}

DType stored_type(Statics *statics, const Expr *expr, double points) {
  static const DType types[] = {TYPE_U8, TYPE_I8, TYPE_I16};
  for (int i = 0; i < COUNT_OF(types) && type_is_integer(expr->type) && points >= LARGE_CONST; i++)
    if (type_bytes(types[i]) < type_bytes(expr->type) &&
        bounds_fit(types[i], bounds_of(&statics->bounds, expr)))
      return types[i];
  return expr->type;
}

double stored_bytes(Statics *statics, const Expr *expr, double points) {
  bool has_nibbles = points >= LARGE_CONST && type_is_integer(expr->type) &&
                     bounds_fit_nibble(bounds_of(&statics->bounds, expr));
  return points * (has_nibbles ? 0.5 : type_bytes(stored_type(statics, expr, points)));
}

// Several loads of one tensor take no more than all of it.
double source_bytes(Statics *statics, const Expr *expr) {
  Map taken = {.arena = statics->costs.arena};
  double bytes = 0;
  Exprs nodes = expr_nodes(expr);
  FOR_EACH (load, nodes) {
    if (load->kind != EXPR_LOAD)
      continue;
    double size = (double)tensor_size(load->tensor)->range.high;
    const double *cost = map_get(&statics->costs, load->tensor);
    double *share = MAP_RECORD(&taken, load->tensor, double);
    double more = fmin(count_static_points(load->axes) / fmax(size, 1), 1 - *share);
    *share += more;
    bytes += more * (cost ? *cost : stored_bytes(statics, load, size));
  }
  return bytes;
}

bool is_compact(double stored, double sources) {
  return stored <= 1.25 * sources;
}

bool is_widening(const Expr *expr) {
  return expr_is_prim(expr, PRIM_CAST) &&
         type_bytes(expr->type) > type_bytes(expr->operands[0]->type);
}

bool is_large_const(const Tensor *tensor) {
  return tensor_is_const(tensor) && tensor_size(tensor)->range.low >= LARGE_CONST;
}

Interval range_for_const(Statics *statics, const Expr *value) {
  if (!type_is_integer(value->type))
    return (Interval){0};
  Bounds bounds = bounds_of(&statics->bounds, value);
  return bounds_fit(TYPE_I32, bounds) ? (Interval){(int64_t)bounds.low, (int64_t)bounds.high}
                                      : type_range(value->type);
}
