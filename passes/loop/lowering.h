// The state that the files of the lowering share, while they turn one kernel, or the checks of an
// entry function, into a routine.
#ifndef KILN_PASSES_LOOP_LOWERING_H
#define KILN_PASSES_LOOP_LOWERING_H

#include "ir/loop/builder.h"
#include "ir/schedule/schedule.h"
#include "ir/tensor/rewrite.h"

// What the loops so far have left of an axis.
typedef struct Range {
  const Var *axis;
  const Index *start, *size;
  const Index *capacity;   // over symbols, and never less than the size
  const Index *own;        // of a piece that may repeat another, where its results go
  const Index *whole;      // in a loop of threads, the size that they share
  int copy, unroll_factor; // its place in an unrolled loop
  struct Range *outer;     // the list of all ranges, innermost first
} Range;

// The lanes that a stage is computed in. Without any, `count` is 1 and the rest is NULL.
typedef struct Lanes {
  int count;
  const Var *axis, *lane; // the axis is at its range's start plus `lane`
  Instr *active;          // how many lanes are real, if not all
  int widest;             // the bytes that each has in a register
} Lanes;

// Where a tensor's elements are: at the sum of `(subscript - origin) * stride`.
typedef struct Storage {
  Instr *pointer;
  DType type;
  bool unchanging;
  bool has_gaps;     // what lies between its elements is someone else's
  bool is_small;     // it is proved to have fewer than 2^31 elements
  const Var *padded; // whole vectors along this axis may be touched, also past its end
  int alignment;     // of the pointer, in bytes; 0 where that does not matter
  const Index *origin[MAX_RANK], *stride[MAX_RANK];
  const Index *panel, *panel_stride; // if set, `padded` is cut into strips that lie apart
  bool is_swizzled;
  bool is_row_major; // and dense, so subscripts that reshape it may cancel
  // For a dimension that is distributed over threads, the stage's leaf and the nest that it lives
  // in.
  const Compute *leaf;
  const Nest *home;
  bool is_distributed[MAX_RANK];
} Storage;

// The values of expressions at one point of a stage, or in one branch there.
typedef struct ValueScope {
  Map values;
  const Facts *facts;
  struct ValueScope *outer;
} ValueScope;

typedef struct Point {
  Rewriter resolver; // from axes to counters and lanes
  ValueScope *scope;
  Instr *state[MAX_FIELDS], *other[MAX_FIELDS];
  int budget; // nodes that may still be lowered a second time, in branches
  // In a butterfly: its axis, and the values that the copies for each point of that have in common.
  const Var *unrolled;
  Map *common;
} Point;

// What a kernel's routine takes from its caller: the value of an object, or else of an index, or
// of 2^64 - 1 divided by that.
typedef struct Capture {
  const void *object;
  const Index *index;
  bool is_reciprocal;
} Capture;

typedef struct Ring Ring;

// The threads of a GPU that run one item.
typedef struct ThreadBlock {
  int size;      // 0 on a CPU
  Instr *thread; // its number in the block, as a u32
  Instr *status; // a variable, which a failed check sets; NULL if there are no checks
  int shared_bytes;
  int barriers_owed; // counts uses of shared memory that a barrier must part from their next round
  Map reciprocals;   // by divisor
  Map pieces;        // from an instruction that gives its piece of a loop, to that as an index
  Map places;        // from a shared tensor to its memory
  // In a software pipeline: which of its sets of shared locals is meant, and how many there
  // are.
  Instr *slot;
  int slots;
  Map fragments;        // those that are loaded, in a matrix loop
  const Instr *product; // the last that a warpgroup has started
  Ring *ring;           // if a warp of its own copies the factors; else NULL
} ThreadBlock;

typedef struct Lowering {
  Ir *ir;
  InstrBuilder builder;
  Map bound; // symbols, counters, attrs and buffers to their values

  // While this is set, index arithmetic records in it whether anything wrapped.
  Instr *overflowed;

  const Kernel *kernel;
  Stages stages;          // of all the kernels in the routine
  LIST(Capture) captured; // in the order of the parameters
  Map counters;           // the symbols that the routine itself has bound
  Map storage, homes, levels, held_back, common;
  Map sizes; // the quotients and the like that its ranges and buffers are made of
  Instr *scratch;
  bool has_checks; // and is on a CPU
  Instr *is_large; // a bool, if the kernel may be
  const Index *scratch_used, *scratch_size;
  int vector_index_bits;
  ThreadBlock thread_block;
  Range *ranges;
  Lanes lanes;
  Point *point;
  Interior *interior; // of the peeled loop that it is in, or NULL
} Lowering;

// lowering.c
Lowering lowering_create(Ir *ir, const char *name, const Target *target, Type result);
Instr *bound_value(Lowering *lowering, const void *object, Type type);
bool binds_every_symbol(const Lowering *lowering, const Index *index);
Instr *value_from_caller(Lowering *lowering, const Index *index); // NULL if it does not know it
Instr *reciprocal_from_caller(Lowering *lowering, const Index *divisor); // the same
const Index *part_for_caller(const Lowering *lowering,
                             const Index *index); // the terms that it knows
const Index *bind_index(Lowering *lowering, const char *name, Instr *value, Interval range);
Range *range_of(const Lowering *lowering, const Var *axis); // NULL before its first loop
void enter_point(Lowering *lowering, int budget);
void enter_scope(Lowering *lowering); // for each block of a branch
void leave_scope(Lowering *lowering);
const Index *resolve(Lowering *lowering, const Index *index);
Instr *active_mask(Lowering *lowering);

// indices.c, for resolved indices
bool fits_32_bits(const Index *index);
Instr *lower_index(Lowering *lowering, const Index *index);
Instr *lower_low_bits(Lowering *lowering, const Index *index); // as an i32, wrapped
Instr *lower_offsets(Lowering *lowering, const Index *index);  // in 32 bits where that is safe
Instr *lower_lane_comparison(Lowering *lowering, const Expr *resolved); // NULL if it is none
// The same, of a position and a number from data that is the same in all lanes.
Instr *lower_length_comparison(Lowering *lowering, const Expr *comparison);
// Whether a subscript is in range in all lanes, as a scalar; NULL unless they are evenly spaced.
Instr *lower_range_test(Lowering *lowering, const Expr *test);
// The quotient or remainder of an unsigned number.
Instr *divide_by_index(Lowering *lowering, Prim prim, Instr *number, const Index *divisor);
Instr *build_exact(Lowering *lowering, Prim prim, Instr *a, Instr *b);

// values.c
Instr *lower_expr(Lowering *lowering, const Expr *expr);
Instr *lower_at_entry(Lowering *lowering, const Expr *expr);

// branches.c; NULL if the select is best computed plainly
Instr *lower_branching_select(Lowering *lowering, const Expr *select);
bool varies(const Lowering *lowering, const Expr *expr); // from lane to lane

// storage.c
typedef struct StorageRequest {
  const Stage *stage;
  const Nest *home;
  Axes without; // of the stage's axes
  DType type;
  int width; // elements for each point
  bool is_shared;
  bool has_slots; // in a pipelined loop, a copy for each piece in flight
} StorageRequest;
Instr *reserve_bytes(Lowering *lowering, const Index *bytes); // until the nest's body ends
Storage *allocate(Lowering *lowering, StorageRequest request);
// A thread's own place for a position along a dimension that is distributed.
const Index *distributed_position(const Storage *storage, int dimension, const Index *position);
const Storage *storage_of(Lowering *lowering, const Tensor *tensor);

// access.c. The subscripts are unresolved. A guard may be NULL; a store's is a vector.
typedef struct Place {
  const Storage *storage;
  const Index *const *subscripts;
  int rank;
  Axes guarded; // those that decide whether it exists
} Place;

Instr *read_place(Lowering *lowering, Place place, Instr *guard);
void prefetch_place(Lowering *lowering, Place place, Instr *guard);
void write_place(Lowering *lowering, Place place, Instr *value, Instr *guard);

// Like `write_place`, but is non-temporal if the kernel is large and the address suits.
void stream_place(Lowering *lowering, Place place, Instr *value);

// Like `write_place`, but may wait for the other copies of an unrolled loop and store them
// together.
void write_place_soon(Lowering *lowering, const Stage *stage, Place place, Instr *value);
Place place_of_result(Lowering *lowering, const Stage *stage, const Storage *storage);
Instr *place_offset(Lowering *lowering, Place place); // of its first lane
Instr *place_address(Lowering *lowering, Place place);
// Starts to copy the lanes, or zeros where a scalar `guard` is false; false if it cannot be done.
bool copy_place(Lowering *lowering, Place to, Place from, Instr *guard);

// reductions.c. A level is one set of a reduction's partial states.
typedef struct Level Level;

Level *level_create(Lowering *lowering, const Nest *loop,
                    const Stage *stage); // NULL if none starts here
void level_start(Lowering *lowering, const Level *level);
// The level of a scan that restarts at this loop, or NULL.
const Level *level_to_rebase(const Lowering *lowering, const Nest *loop, const Stage *stage);
void level_rebase(Lowering *lowering, const Level *level);
void level_update(Lowering *lowering, const Compute *leaf);
bool level_is_result(const Level *level); // its states are the tensors, so it needs no finish
void level_finish(Lowering *lowering, const Level *level);
bool level_spans_warps(const Level *level); // then a barrier and `level_gather` come next
void level_gather(Lowering *lowering, const Level *level);
void level_destroy(Lowering *lowering, const Level *level);

// stages.c
void lower_stage(Lowering *lowering, const Compute *leaf);

// matrix.c. Updates the states of a stage in a matrix loop.
void update_by_matrix(Lowering *lowering, const Compute *leaf, const Storage *states);
void wait_for_products(Lowering *lowering); // after a loop that `nest_ends_in_flight`

// warp_specialization.c
Ring *find_ring(const Kernel *kernel, const Nest *item, const Target *target); // or NULL
Instr *
start_ring(Lowering *lowering); // gives the thread's number; the producer follows the thread block
void produce_item(Lowering *lowering);

// remainder.c
Instr *lower_fmod(Lowering *lowering, Instr *x, Instr *y);

// thread blocks.c. `bits` are those of the threads' numbers in which the threads of a group differ.
const Index *thread_piece(Lowering *lowering, const Nest *loop);
Instr *thread_bits(Lowering *lowering, int bits); // as a u32
Instr *lane_mask_of(Lowering *lowering, int bits);
Instr *build_warp_shuffle(Lowering *lowering, Instr *value, Instr *thread, Instr *lane_mask);
void build_barrier(Lowering *lowering);
Instr *begin_leader(Lowering *lowering, int bits); // a branch for the first of a group, or NULL
// Puts a barrier before a child if it may meet other threads' accesses in `pending`, and adds its
// own.
void separate_accesses(Lowering *lowering, const Nest *parent, Child child, Map *pending);

// nests.c
void lower_body(Lowering *lowering, const Nest *nest);

// serial.c
// How far into its range the piece `number` starts, of `count` pieces of `step`.
const Index *piece_start(Lowering *lowering, const Nest *loop, Instr *number, const Index *count,
                         const Index *step);
const Index *piece_size(Lowering *lowering, const Index *whole, const Index *step,
                        const Index *done);

// kernel.c
typedef struct Task {
  Routine *routine;
  const Index *count, *scratch_size; // on a GPU the count is of blocks
  const Capture *captured;
  const Rounds *rounds; // if the routine runs that whole loop; else NULL
} Task;

const Index *count_kernel_items(const Kernel *kernel);

// Runs all of a kernel's items in the current routine, on a CPU.
void lower_kernel_inline(Lowering *lowering, Kernel *kernel);

Task lower_kernel(Kernel *kernel, const char *name, const Target *target);

#endif
