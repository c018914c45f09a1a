// Made-up data for the tensors that a benchmark was given no arrays for. It is the same in every
// run.
#ifndef KILN_DRIVER_BENCH_INPUTS_H
#define KILN_DRIVER_BENCH_INPUTS_H

#include "driver/call/call.h"

// Values lie in [low, high).
typedef struct Filling {
  int position; // of the parameter
  double low, high;
  bool is_given;  // by the user, so the range stays
  bool is_rising; // evenly, up to the last value of the range, as the offsets of segments do
} Filling;

typedef LIST(Filling) Fillings;

// Reads `LOW..HIGH`.
bool filling_parse(const char *text, Filling *filling);

// What suits the function's use of the tensor: its subscripts, and ranges, stay inside what they
// index.
Filling filling_for(const Call *call, int position);

void fillings_fill(const Call *call, Fillings fillings);

// For another try. The first halves the ranges of integers, and the second makes floats positive.
// Each says whether it changed any.
bool fillings_narrow(const Call *call, Fillings fillings);
bool fillings_make_positive(const Call *call, Fillings fillings);

#endif
