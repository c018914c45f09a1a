// Reductions, scans and the matrix product.
#ifndef KILN_IR_NUMPY_REDUCTIONS_H
#define KILN_IR_NUMPY_REDUCTIONS_H

#include "ir/numpy/value.h"

typedef enum ReductionKind {
  REDUCE_SUM,
  REDUCE_PROD,
  REDUCE_MAX,
  REDUCE_MIN,
  REDUCE_ANY,
  REDUCE_ALL,
  REDUCE_MEAN,
  REDUCE_VAR,
  REDUCE_STD,
  REDUCE_ARGMAX,
  REDUCE_ARGMIN,
} ReductionKind;

// Whether it divides by the number of terms.
bool reduction_averages(ReductionKind kind);

typedef struct Reduction {
  ReductionKind kind;
  bool has_type; // the terms are cast to `type` first, and integers are summed in it
  DType type;
  const Index *ddof;    // what a variance takes from the count; NULL for 0
  const Value *initial; // a constant that a maximum or minimum starts from; NULL if it needs terms
} Reduction;

// An element at each point of `reduced` where `filter` holds. It may use other axes too.
typedef struct Terms {
  Value element;
  Axes reduced;
  const Expr *filter; // NULL is true
  Trust trust;
} Terms;

// Gives an element, which uses those other axes.
Value reduce_terms(Builder *builder, Reduction reduction, Terms terms);

Value value_reduce(Builder *builder, Reduction reduction, Value value, AxisSet axes, bool keepdims);

// Running sums or products.
Value value_scan(Builder *builder, Reduction reduction, Value value, int axis);

Value value_matmul(Builder *builder, Value a, Value b);

#endif
