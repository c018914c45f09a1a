// Values that are known at compile time, and whether it pays to store them.
#ifndef KILN_PASSES_STATICS_H
#define KILN_PASSES_STATICS_H

#include "ir/tensor/consts.h"
#include "passes/value_ranges.h"

// A library holds a const of this many elements once, and in no more bytes than it was given in.
enum { LARGE_CONST = 1 << 14 };

typedef struct Statics {
  Map costs; // from the static results of stages to the bytes that a library needs to have them
  Map verdicts, bounds;
} Statics;

Statics statics_create(Arena *arena);

// Whether it depends only on axes, consts and static results, and cannot fail.
bool is_static(Statics *statics, const Expr *expr);
bool is_static_index(const Index *index); // it has only axes

DType stored_type(Statics *statics, const Expr *expr,
                  double points); // narrower for many small integers

// To store its values, and to have the tensors that it reads instead. Large integers that have
// only 16 values take half a byte.
double stored_bytes(Statics *statics, const Expr *expr, double points);
double source_bytes(Statics *statics, const Expr *expr);

// The first is no more than the second, but for a little padding.
bool is_compact(double stored, double sources);

double count_static_points(Axes axes); // at the longest ranges
bool is_widening(const Expr *expr);    // a cast to more bytes
bool is_large_const(const Tensor *tensor);

Interval range_for_const(Statics *statics, const Expr *value);

#endif
