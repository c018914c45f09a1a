// What `kiln bench` finds out about a function, and how it says so.
#ifndef KILN_DRIVER_BENCH_MEASURE_H
#define KILN_DRIVER_BENCH_MEASURE_H

#include "driver/bench/subject.h"

// Of a whole call or of one kernel. What cannot be known is NaN.
typedef struct Figures {
  double seconds; // the median
  double spread;  // between the quartiles, as a fraction of that
  double reads, writes, operations;
  double peak_bytes; // in each second, for a bare pass over as many
} Figures;

// Of a kernel, or of those whose loop is one routine. They are numbered as in `kiln explain`.
typedef struct KernelMeasurement {
  int number, last_number;
  int original;    // the first kernel with the same routine
  Names results;   // buffers
  Names origins;   // the user's values or nodes
  double launches; // in a call, on average; the figures are of them all
  double rounds;   // in each launch: 1, or those of its loop
  Figures figures;
} KernelMeasurement;

typedef struct Measurement {
  const Subject *subject;
  const char *target, *guard;
  int samples;
  double peak_operations; // in each second
  Figures whole;
  LIST(KernelMeasurement) kernels; // those that ran, in their order
} Measurement;

typedef LIST(Measurement) Measurements;

// Times it for about this long, and the machine's ceilings for half as long again.
Measurement measure(Subject *subject, double seconds);

void measurements_as_text(Measurements measurements, Text *out);
void measurements_as_json(Measurements measurements, Text *out);

#endif
