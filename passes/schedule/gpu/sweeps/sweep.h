// Chains on a GPU, after FlashAttention-2 (Dao). A thread block takes a tile of queries through all
// the blocks of keys, with the scores and the sums in its registers:
//
//   parallel batch, tile of queries, share of the keys
//     copy q to shared memory
//     serial block of keys, pipelined
//       copy k and v to shared memory
//       s = q @ k.T; p = exp(s - shift); y = y * rescale + p @ v
//     store y / total
//
// A kernel makes one such sweep. Every axis is padded to whole tiles, so no loop has a tail.
//
// The fast kernels need aligned operands of a bounded width. They also take a weight of 0 to hide a
// value, which is untrue if that is not finite. One general kernel takes all other calls.
#ifndef KILN_PASSES_SCHEDULE_GPU_SWEEPS_SWEEP_H
#define KILN_PASSES_SCHEDULE_GPU_SWEEPS_SWEEP_H

#include "passes/schedule/chains/running.h"
#include "passes/schedule/chains/spans.h"
#include "passes/schedule/gpu/gpu.h"

enum { SWEEP_THREADS = 128, COLUMN_THREADS = 8 };
enum { ROUNDED_BITS = 8 };

// The general kernel takes a head's terms in slices, and has an item for each panel of features.
enum { SLICE_TERMS = 32, PANEL_FEATURES = 64 };

// A head or a tail. Only its left factor depends on the query.
typedef struct Factors {
  const Stage *stage;
  const Expr *left, *right;
  const Var *width;  // a head's terms, or a tail's features
  const Expr *scale; // of a head: a number that was taken out of its factors, or NULL
  const Expr *taken; // of a tail: the condition under which it adds a term, or NULL
  bool is_fused;     // into one `fma`
} Factors;

typedef LIST(Factors) FactorsList;

typedef struct Sweep {
  Chain chain;
  Axes batch;
  Weighting weighting; // without a maximum, it only lists the reductions as they are
  FactorsList heads, tails;
  MathMode math;
  const MatrixUnit *unit; // that takes all the products, or NULL
  int weight_bits;        // that the weights keep on their way to that unit
  Exprs key_values;       // what the stages by keys load or compute for a key, whatever the query
} Sweep;

struct SweepPlan {
  int queries, keys; // in a tile
  int pipeline_stages;
  int widest;             // bounds the widths that are open; 0 in the general kernel
  bool skips_keys;        // that a mask hides
  Tensor *is_unsafe;      // a bool that `hidden.c` sets if the fast kernels must not run, or NULL
  const Expr *is_scanned; // whether it is set at all
  Tensors partials;       // of the maximum and each sum, if the keys may be split
};

// chains.c. Says whether the kernel needs only one sweep, and has a form that these files take.
bool read_sweep(GpuCase chosen, const Kernel *kernel, Sweep *sweep);
const Expr *as_half(const Expr *factor);     // what it is a widened copy of, or NULL
const Expr *summed_term(const Expr *update); // as `added_term`, which may then have the weight

// cases.c
void plan_sweep(GpuCase whole, Kernel *kernel);
int padded_width(const Sweep *sweep, const SweepPlan *plan, const Var *width);

// stages.c
typedef struct SweepStages {
  OnlineSoftmax running;
  const Var *chunk, *split, *panel; // the last two may be NULL
  const Var *query;
  Stages resident, streamed; // the packs of the item, and those of each block
  Map shared;                // the set of steps whose results pass between threads
} SweepStages;

SweepStages write_sweep_stages(GpuCase chosen, const Sweep *sweep);

// loops.c
void add_sweep_loops(GpuCase chosen, const Sweep *sweep, const SweepStages *stages, Kernel *kernel);

// hidden.c
void scan_hidden_values(GpuCase chosen, const Sweep *sweep, SweepPlan *plan);
Span visited_keys(const Sweep *sweep, const SweepPlan *plan, Band band);

// splits.c
const Index *count_key_splits(GpuCase chosen, const Sweep *sweep);
Tensors create_partials(GpuCase chosen, const Sweep *sweep);
// The stores of a split's partial results, in terms of the chain's own axes.
Stage *store_partial(GpuCase chosen, const Sweep *sweep, int position, const Var *split);
void plan_merge_of_splits(GpuCase chosen, const Sweep *sweep);

#endif
