// A stand-in for NVIDIA's libcuda.so.1 that runs kernels in the PTX emulator, and refuses all that
// the real one's documentation does not promise. Work is put off until something waits for it, and
// the host faults if it touches device memory.
//
// A test that links the CMake target kiln_stand_in has it in its own process, where the runtime's
// dlopen finds it. Other programs need its folder, STAND_IN_FOLDER, in LD_LIBRARY_PATH.
#ifndef KILN_TESTS_CUDA_DRIVER_STAND_IN_H
#define KILN_TESTS_CUDA_DRIVER_STAND_IN_H

#include "tests/cuda/driver/api.h"
#include "tests/cuda/ptx/ptx.h"

#pragma GCC visibility push(default)

#define CUDA_PROTOTYPE(symbol, ...) CudaResult symbol(__VA_ARGS__);
CUDA_FUNCTIONS(CUDA_PROTOTYPE)
CUDA_LATER_FUNCTIONS(CUDA_PROTOTYPE)
STAND_IN_FUNCTIONS(CUDA_PROTOTYPE)

enum { STAND_IN_MOST_DEVICES = 4 };

typedef struct StandInLaunch {
  const char *kernel;
  uint32_t blocks, threads, shared_bytes; // as they were asked for
  PtxCounts counts;
} StandInLaunch;

// The comments name the variables, after KILN_STAND_IN_, that give the first values.
typedef struct StandInSettings {
  int levels[STAND_IN_MOST_DEVICES]; // LEVELS=90,75: a device for each, up to a 0. By default 90.
  int newest_ptx;                    // PTX=70: the newest .version that the driver knows
  PtxOrder order;                    // ORDER=forward, reverse or, by default, shuffled
  uint64_t seed;                     // SEED=1
  uint32_t max_blocks;               // BLOCKS=3: larger grids are cut down to this
  // FAIL=cuLaunchKernel:719:2: after two more calls, the next of that function gives that result.
  const char *failing;
  CudaResult failure;
  int calls_before_failure;
  // COUNTS=1 prints each launch. This is called when a kernel has run, and may not call the driver.
  void (*on_launch)(void *user, const StandInLaunch *launch);
  void *user;
} StandInSettings;

// Change them only while no other thread is in the driver.
StandInSettings *stand_in_settings(void);

// Makes device 0 a GPU of this level, and a new context on it current. The context of the call
// before is destroyed, with its memory, its modules and any fault.
void stand_in_use_gpu(int level);

// The emulator's message for the current context's fault, or NULL. It was also printed.
const char *stand_in_fault(void);

// How often a function of the driver has been called.
int stand_in_call_count(const char *symbol);

// The allocations of device memory that are in use, by work that has run.
int stand_in_allocation_count(void);

#pragma GCC visibility pop

#endif
