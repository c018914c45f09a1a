// What this machine can do at best, on the threads that kernels use. Each is the fastest of some
// rounds, which together take about the given time.
#ifndef KILN_DRIVER_BENCH_CEILINGS_H
#define KILN_DRIVER_BENCH_CEILINGS_H

#include <stdint.h>

#include "ir/target.h"

// Operations on f32 in each second, by independent multiply-adds in the target's widest vectors.
// NaN for a GPU.
double peak_operations(const Target *target, double seconds);

// Bytes in each second, for a pass that does nothing but read and write these many. What fits a
// cache stays there, as it does for a kernel that is called again. On a GPU it is the driver's
// copy.
double peak_bytes(const Target *target, int64_t reads, int64_t writes, double seconds);

#endif
