// Interval arithmetic on expressions.
#include "passes/value_ranges.h"

#include <math.h>

#include "ir/index/prove.h"
#include "ir/tensor/consts.h"

// Every float type has all the integers up to this.
enum { EXACT_IN_FLOATS = 256 };

Bounds bounds_of_type(DType type) {
  return (Bounds){scalar_to_double(scalar_lowest(type)), scalar_to_double(scalar_highest(type))};
}

Bounds bounds_joined(Bounds a, Bounds b) {
  return (Bounds){fmin(a.low, b.low), fmax(a.high, b.high)};
}

bool bounds_fit(DType type, Bounds bounds) {
  return bounds.low >= bounds_of_type(type).low && bounds.high <= bounds_of_type(type).high &&
         fmax(-bounds.low, bounds.high) < 0x1p52;
}

Bounds bounds_of_index(const Index *index) {
  Bounds bounds = {(double)index->range.low, (double)index->range.high};
  const Index *limit = index_constant(index->ir, SMALL_SIZE);
  if (bounds.high > SMALL_SIZE && prove_at_most(NULL, index, limit))
    bounds.high = SMALL_SIZE;
  if (bounds.low < -SMALL_SIZE && prove_at_most(NULL, index_times(limit, -1), index))
    bounds.low = -SMALL_SIZE;
  return bounds;
}

Bounds bounds_of_product(Bounds a, Bounds b) {
  double corners[] = {a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high};
  return (Bounds){fmin(fmin(corners[0], corners[1]), fmin(corners[2], corners[3])),
                  fmax(fmax(corners[0], corners[1]), fmax(corners[2], corners[3]))};
}

Bounds bounds_of_operation(Prim prim, Bounds a, Bounds b) {
  Bounds unknown = {-INFINITY, INFINITY};
  bool is_count = b.low >= 0 && b.high < 32;
  switch (prim) {
  case PRIM_CAST:
    return a;
  case PRIM_NEG:
    return (Bounds){-a.high, -a.low};
  case PRIM_ABS:
    return (Bounds){0, fmax(-a.low, a.high)};
  case PRIM_ADD:
    return (Bounds){a.low + b.low, a.high + b.high};
  case PRIM_SUB:
    return (Bounds){a.low - b.high, a.high - b.low};
  case PRIM_MUL:
    return bounds_of_product(a, b);
  case PRIM_MIN:
    return (Bounds){fmin(a.low, b.low), fmin(a.high, b.high)};
  case PRIM_MAX:
    return (Bounds){fmax(a.low, b.low), fmax(a.high, b.high)};
  case PRIM_SELECT:
    return bounds_joined(a, b);
  case PRIM_SHL:
    return is_count ? bounds_of_product(a, (Bounds){exp2(b.low), exp2(b.high)}) : unknown;
  case PRIM_SHR:
    return is_count ? bounds_of_operation(PRIM_FLOORDIV, a, (Bounds){exp2(b.low), exp2(b.high)})
                    : unknown;
  case PRIM_FLOORDIV:
    return b.low < 0 ? unknown
                     : (Bounds){floor(fmin(a.low, 0) / fmax(b.low, 1)),
                                ceil(fmax(a.high, 0) / fmax(b.low, 1))};
  case PRIM_MOD:
    return b.low < 0 ? unknown : (Bounds){0, b.high};
  case PRIM_AND:
    return a.low < 0 && b.low < 0
               ? unknown
               : (Bounds){0, fmin(a.low < 0 ? INFINITY : a.high, b.low < 0 ? INFINITY : b.high)};
  case PRIM_OR:
  case PRIM_XOR:
    return a.low < 0 || b.low < 0 ? unknown
                                  : (Bounds){0, exp2(ceil(log2(fmax(a.high, b.high) + 1))) - 1};
  default:
    return unknown;
  }
}

// Only as far as it takes to see that a number is clipped before it becomes an integer. The bounds
// are integers, so rounding cannot leave them, and NaN is left out.
static Bounds bounds_of_float(Map *known, const Expr *node) {
  Bounds bounds = {-INFINITY, INFINITY};
  if (node->kind == EXPR_CONSTANT && isfinite(scalar_to_double(node->constant)))
    bounds.low = bounds.high = scalar_to_double(node->constant);
  else if (node->kind != EXPR_PRIM)
    return bounds;
  else if (node->prim == PRIM_CAST || node->prim == PRIM_ROUND || node->prim == PRIM_FLOOR ||
           node->prim == PRIM_CEIL || node->prim == PRIM_TRUNC)
    bounds = bounds_of(known, node->operands[0]);
  else if (node->prim == PRIM_MIN || node->prim == PRIM_MAX || node->prim == PRIM_SELECT ||
           node->prim == PRIM_ADD || node->prim == PRIM_SUB)
    bounds = bounds_of_operation(node->prim, bounds_of(known, node->operands[node->count - 2]),
                                 bounds_of(known, node->operands[node->count - 1]));
  return (Bounds){
      bounds.low < -EXACT_IN_FLOATS ? -INFINITY : floor(fmin(bounds.low, EXACT_IN_FLOATS)),
      bounds.high > EXACT_IN_FLOATS ? INFINITY : ceil(fmax(bounds.high, -EXACT_IN_FLOATS))};
}

// A cast from a float saturates, and takes NaN to 0.
static Bounds bounds_of_integer(Map *known, const Expr *node) {
  Bounds all = bounds_of_type(node->type);
  if (node->kind == EXPR_CONSTANT)
    return (Bounds){scalar_to_double(node->constant), scalar_to_double(node->constant)};
  if (node->kind == EXPR_INDEX && !node->indices[0]->has_values)
    return bounds_of_index(node->indices[0]);
  if (node->kind == EXPR_LOAD && tensor_is_const(node->tensor))
    return (Bounds){(double)const_range(node->tensor->param).low,
                    (double)const_range(node->tensor->param).high};
  if (node->kind != EXPR_PRIM || !type_is_integer(node->type))
    return all;
  Bounds last = bounds_of(known, node->operands[node->count - 1]);
  if (!type_is_float(node->operands[node->count - 1]->type))
    return bounds_of_operation(node->prim,
                               bounds_of(known, node->operands[node->prim == PRIM_SELECT]), last);
  return node->prim == PRIM_CAST
             ? (Bounds){fmax(fmin(last.low, 0), all.low), fmin(fmax(last.high, 0), all.high)}
             : all;
}

Bounds bounds_of(Map *known, const Expr *node) {
  const void *key = node->kind == EXPR_LOAD ? (const void *)node->tensor : node;
  if (map_get(known, key))
    return *(const Bounds *)map_get(known, key);
  Bounds bounds =
      type_is_float(node->type) ? bounds_of_float(known, node) : bounds_of_integer(known, node);
  if (!type_is_float(node->type) && !bounds_fit(node->type, bounds))
    bounds = bounds_of_type(node->type);
  return *MAP_RECORD(known, key, Bounds) = bounds;
}

bool bounds_fit_nibble(Bounds bounds) {
  return bounds.high - bounds.low < 16 && fmax(-bounds.low, bounds.high) < EXACT_IN_FLOATS;
}
