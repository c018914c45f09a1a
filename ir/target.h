// What passes and planners may know of a machine. They read these fields, never a name.
#ifndef KILN_IR_TARGET_H
#define KILN_IR_TARGET_H

#include <stdbool.h>

#include "ir/matrix_units.h"
#include "ir/support/diagnostics.h"

enum { CACHE_LEVELS = 3 };

// A core's share of a cache, and the cycles that it loses for each line that is not there, and
// again for each run of such lines. They add to those of the caches before it.
typedef struct CacheCosts {
  double bytes, line_miss, run_miss;
} CacheCosts;

// What the cost model knows of a CPU's core.
typedef struct CoreCosts {
  double instructions, vector_operations, multiplies, shuffles, loads, stores; // in a cycle
  double window;            // the instructions that may wait for their operands
  double pointer_registers; // that a loop has for addresses
  double long_body;         // the instructions in a loop that would make it twice as dear
  // In cycles.
  double float_latency, gathered_lane, masked_store, loop_entry, mispredicted_branch, fork_and_join;
  double store_to_load; // the latency through memory
  double pointer;       // the instructions that set one up
  double guard;         // and those that test a load's guard
  double store_run;     // the loaded runs that a stored one is worth
  double spill;         // of one register, besides its load and store
  double reload;        // of an invariant that finds no register, besides its load
  double transpose;     // the shuffles for each lane that is loaded or stored apart
  double unaligned;     // the loads that one at any address is worth
  double overlap;       // p, where arithmetic and misses together take their p-norm
  double near_overlap;  // the same for misses of only the first cache
  double short_trip;    // the share by which misses are dearer if a trip takes only one line
  double stream;        // and for each further run that it takes
  double store_factor;  // of a miss, since the line must also be written back
  CacheCosts caches[CACHE_LEVELS];
} CoreCosts;

typedef struct Target {
  const char *name; // as the user spells it
  const char *isa; // the instructions that code may use, but for those of levels past `plain_level`
  const char *llvm_cpu; // if LLVM has another name for them; may be NULL
  const char *features; // and any further ones; may be NULL
  const char *tuning;   // the processor whose timings LLVM assumes
  Architecture architecture;
  bool is_gpu;
  int level;        // that the machine must reach: a CPU's from 1 on, or a GPU's 75 for sm_75
  int plain_level;  // the highest up to that which adds more than matrix units and casts of bf16
  int vector_bytes; // of a register or, on a GPU, of a thread's widest access
  int vector_registers;
  int narrow_lanes;          // the fewest for a row loop that touches elements of under 4 bytes
  bool has_fma;              // `fma` is one instruction
  bool has_rounding;         // so are `floor`, `ceil`, `trunc` and `round`
  bool has_f16_casts;        // so are casts between f16 and f32
  bool has_bf16_casts;       // and between bf16 and f32
  bool has_masked_loads;     // for elements of 4 and 8 bytes
  bool has_lane_masks;       // loads and stores of any element take a mask at no cost
  bool has_interleaving;     // one load or store takes apart or joins two to four vectors
  bool reads_before_writing; // even a whole cache line, unless the store is non-temporal
  MatrixUnits units;
  const CoreCosts *costs; // CPUs only
  // GPUs only. These hold for every GPU that the code runs on.
  int shared_bytes;         // that a block may have
  int largest_thread_block; // of threads that share a row
  int busy_threads;         // are enough to keep the memory busy
  bool has_async_copies;    // into shared memory
  bool has_tma;             // Hopper's copies of whole tiles
  bool is_exact;            // unlike the others, its code runs on no later GPU
  bool is_preview;          // it may use instructions that have been checked only in an emulator
} Target;

typedef LIST(Target) Targets;

// Beyond the four levels of the x86-64 psABI, these add only instructions for dot products.
enum { LEVEL_AVX2 = 3, LEVEL_AVX512, LEVEL_VNNI, LEVEL_BF16 };
enum { LEVEL_DOTPROD = 2, LEVEL_I8MM, LEVEL_ARM_BF16 };

enum { WARP_THREADS = 32, WARPGROUP_THREADS = 128, LARGEST_BLOCK = 1024 };

// The target of an ISA level's, a CPU's or a GPU's name; false if there is none.
bool target_from_name(const char *name, Target *target);
Target target_of_level(Architecture architecture, int level); // of a CPU

// Of a library that is to run well on any CPU of the architecture, from the most demanding.
Targets usual_targets(Arena *arena, Architecture architecture);

// Its own unit for a primitive or, if it has none, one that defines it. NULL for other primitives.
const MatrixUnit *target_dot_unit(const Target *target, Prim prim, DType sum);

bool target_runs_at(const Target *target, int level); // of a machine
void target_suggest(Suggestion *suggestion);

#endif
