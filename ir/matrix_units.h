// Instructions that do many multiply-adds of a contraction at once: C[m, n] += A[m, k] * B[k, n].
// Planners, verifiers and the lowering read a target's rows, and only an emitter knows a unit by
// heart.
#ifndef KILN_IR_MATRIX_UNITS_H
#define KILN_IR_MATRIX_UNITS_H

#include "ir/architecture.h"
#include "ir/prims.h"

// Who holds A and B.
typedef enum FactorPlace {
  // VNNI packing: each 32-bit lane of a vector holds k neighbouring terms, and makes one sum. A
  // stage uses such a unit through its primitive, and needs no matrix loop.
  FACTORS_VNNI_PACKED,
  // Each thread of a warp holds a fragment, which `ldmatrix` loads from padded shared memory.
  FACTORS_IN_FRAGMENTS,
  // No thread: the unit reads swizzled panels of shared memory, while the threads go on.
  FACTORS_IN_PANELS
} FactorPlace;

// Who holds C, along its rows or its columns. Point p belongs to the threads whose number t has
// t / thread_stride % threads == p / run % threads.
typedef struct Owners {
  int run, threads, thread_stride;
} Owners;

typedef struct FactorTypes {
  DType left, right;
} FactorTypes;

typedef struct MatrixUnit {
  const char *name;
  int m, n, k;
  int widest; // if it is set, n may be any multiple of itself up to this
  struct {
    FactorTypes items[4];
    int count;
  } factors;
  DType sum;
  int threads; // that issue it together. Each warp has an equal share of the rows.
  FactorPlace place;
  Prim prim;       // of factors in words
  bool adds_apart; // a second instruction adds its result to the sum
  int panel;       // of factors in panels: the elements in a row of one
  Owners rows, columns;
  // The targets that have it, and gain by it: those from this level on, or only the exact one.
  Architecture architecture;
  bool is_exact, is_preview;
  int level;
  bool is_rough; // it drops bits of its factors or sums, so it needs `--math fast`
} MatrixUnit;

// The fastest come first.
typedef struct MatrixUnits {
  const MatrixUnit *items[6];
  int count;
} MatrixUnits;

MatrixUnits matrix_units_at(Architecture architecture, int level, bool is_exact, bool is_preview);
const MatrixUnit *matrix_unit_named(const char *name); // or NULL

bool matrix_unit_does(const MatrixUnit *unit, Prim prim, DType sum);

// A unit that defines a primitive for this type of sum; NULL if it is no dot product.
const MatrixUnit *matrix_unit_of_dot(Prim prim, DType sum);

// The first whose factors lie there, or NULL.
const MatrixUnit *matrix_unit_with(MatrixUnits among, FactorPlace place);

// The one with this many threads that takes these factors, or NULL.
const MatrixUnit *matrix_unit_for(MatrixUnits among, int threads, DType left, DType right);

bool matrix_unit_takes(const MatrixUnit *unit, DType left, DType right);
int matrix_unit_step(const MatrixUnit *unit); // the terms that a matrix loop takes at once
int owners_period(Owners owners);             // the points until the same thread comes again

#endif
