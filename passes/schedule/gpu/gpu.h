// The planners for GPUs. What suits a GPU depends on sizes and addresses that are known only on
// entry, so one kernel becomes several, each with the case that it is for as its `when`.
#ifndef KILN_PASSES_SCHEDULE_GPU_GPU_H
#define KILN_PASSES_SCHEDULE_GPU_GPU_H

#include "ir/tensor/conditions.h"
#include "passes/estimate.h"
#include "passes/schedule/chunks.h"
#include "passes/schedule/copies.h"
#include "passes/schedule/loops.h"
#include "passes/schedule/phases.h"
#include "passes/schedule/profile.h"
#include "passes/schedule/reindex.h"
#include "passes/schedule/row_passes.h"

typedef struct Tile Tile;
typedef struct Offer Offer;
typedef struct SweepPlan SweepPlan;

// The calls that are left to plan for, and what has been chosen for them so far.
typedef struct GpuCase {
  Ir *ir;
  const Variant *variant;
  const Target *target;
  const Expr *when;
  int lanes;               // of each thread; 0 until the alignment is settled
  int thread_block;        // 0 until it is chosen
  int unroll_factor;       // of a thread's vector, in a row that it holds
  const Tile *tile;        // of a contraction
  bool is_split;           // its reductions are chunks, or their merge
  bool is_merge;           // the second of those
  bool is_thin;            // a contraction with a few rows or columns
  bool has_byte_unit;      // its factors go to a matrix unit as bytes
  AccessKind access;       // of its store
  const Selection *tuning; // the group's place in a tuning file, and what that gives
  const Offer *offers;     // the choices so far
  const SweepPlan *sweep;  // of a chain
} GpuCase;

// May change the kernel, and adds it to the schedule, or others in its place.
typedef void Plan(GpuCase chosen, Kernel *kernel);

// cases.c
// Plans a copy of the kernel where `condition` holds, and leaves the other calls in `rest`. Says
// whether there are any. The context's facts follow the case.
bool plan_if(GpuCase *rest, const Expr *condition, Plan *plan, const Kernel *kernel);
// Plans the kernel with lanes where these accesses are aligned, and with none elsewhere.
typedef struct Stream {
  Access access;
  const Var *axis; // that the lanes run along
} Stream;
typedef LIST(Stream) Streams;
void add_streams(Streams *streams, Stages stages, const Var *axis);
// The buffers that run along `also`, which may be NULL, must start aligned too.
void plan_by_alignment(GpuCase rest, Streams streams, const Var *also, Plan *plan, Kernel *kernel);
// Only the first of those two, under a further condition if there is one. Says if calls are left.
typedef struct Alignment {
  Streams streams;
  Axes also;
  const Expr *condition;
} Alignment;
bool plan_if_aligned(GpuCase *rest, Alignment wanted, Plan *plan, const Kernel *kernel);
// Adds the kernel to the schedule, and returns its root.
Nest *add_kernel(GpuCase chosen, Kernel *kernel);

// tuning.c
void plan_group_for_gpu(Variant *variant, Kernel *kernel, int group);
// Answers with the tuning file's value, as far as it lies in the range, or else with the usual one.
// The sides of a tile are only listed here, since `distance_from_tuned` has chosen them.
int offer_choice(GpuCase *chosen, Choice choice, int usual, int least, int most);
double distance_from_tuned(GpuCase chosen, int rows, int columns); // 0 if no tile is given
void record_offers(GpuCase chosen, Kernel *kernel);

// shares.c
// How a thread block covers a piece of an axis: each thread takes `unroll_factor` runs of `lanes`
// points.
typedef struct Share {
  const Var *axis; // NULL is no loop
  int unroll_factor, threads, lanes, spacing;
} Share;
int share_extent(Share share);
Nest *add_share(Nest *parent, Share share);
// Ends the loops with the share's lanes, and returns the last stage's leaf.
Compute *add_stages(Nest *parent, Share share, Stages stages);

// The share of each thread that a matrix unit gives it, of a warp's `extent` points.
Share owned_share(const Var *axis, int extent, Owners owners);
// Lets the loops from `loop` out to `parent` run past their ends, if `overruns`. Gives `loop`.
Nest *overrun(Nest *loop, const Nest *parent, bool overruns);

// The loops in which a thread block copies a tile into shared memory. The last two of the pack's
// axes have `lines` and `length` points there.
enum { PACK_BYTES = 16 };
Compute *add_shared_pack(GpuCase chosen, Nest *parent, Stage *pack, int lines, int length);
// Whether a position lies before `end`, as a test that is the same in all lanes if it can be.
const Expr *lies_before(const Index *position, const Index *end, int lanes);
// For the questions that are asked of stages.
Stages as_stages(const Expr *value, Axes axes);
// Of two axes, the one that a pack of this operand runs along, so that it can be copied as it is.
const Var *packed_axis(const Expr *operand, const Var *reduced, const Var *own);

// A relative count of the memory that is touched, when neighbouring threads go along `axis`.
double traffic_along(Stages stages, const Var *axis);
const Var *cheapest_axis(Stages stages, Axes candidates);

// rows.c. Whether a thread block for each row suits these stages better than a thread.
bool rows_suit_thread_blocks(const Kernel *kernel, Stages stages);

// rows.c. Makes a reduction's axes one, where its operands then run along that or repeat elements,
// as packed numbers and the scales of their blocks do.
void join_terms(Kernel *kernel);

// statistics.c. Rewrites the sums that would need a second pass over a row, where it can.
void take_statistics_in_one_pass(Kernel *kernel);

// The planners. Those that return a bool plan the cases that suit them, and say if any are left.
void plan_for_gpu(GpuCase rest, Kernel *kernel);                          // plan.c
void plan_in_pieces(GpuCase chosen, Kernel *kernel);                      // plan.c
void plan_merge(GpuCase chosen, Split split);                             // plan.c
void plan_map(GpuCase rest, Kernel *kernel);                              // maps.c
void plan_rows(GpuCase chosen, Kernel *kernel);                           // rows.c
bool plan_chain_in_sweeps(GpuCase *rest, Kernel *kernel);                 // sweeps/chains.c
bool plan_held_rows(GpuCase *rest, const Kernel *kernel);                 // held.c
bool plan_tiled_contraction(GpuCase *rest, const Kernel *kernel);         // contraction.c
void plan_long_scan(GpuCase chosen, Kernel *kernel, const Index *length); // scans.c
bool plan_unordered_scatter(GpuCase *rest, const Kernel *kernel);         // scatters.c

#endif
