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

typedef struct KernelMeasurement {
  int number; // as in `kiln explain`
  Names results;
  Figures figures;
} KernelMeasurement;

typedef struct Measurement {
  const Subject *subject;
  const char *target, *guard;
  int samples;
  double peak_operations; // in each second
  Figures whole;
  LIST(KernelMeasurement) kernels; // those that run
} Measurement;

typedef LIST(Measurement) Measurements;

// Times it for about this long, and the machine's ceilings for half as long again.
Measurement measure(Subject *subject, double seconds);

void measurements_as_text(Measurements measurements, Text *out);
void measurements_as_json(Measurements measurements, Text *out);

#endif
