// The schedule: stages grouped into kernels, and for each kernel a tree of loops. It is plain data
// that planners fill in and one lowering reads.
//
// The stages of a kernel share its axes. Each axis starts with its whole range, and each loop over
// it cuts the current range into pieces of `step`; at a stage, all of its axes are down to a point
// or to lanes. Tensors are of two kinds:
//   - A buffer has no stage. It is flat, and lies in an argument or in the workspace. A scatter
//     without a base stores to it; its `reduced` axes are those that must run in their order.
//   - A local is the result of one of the kernel's stages. It lives in the innermost loop that
//     holds its producer and all its readers, and covers only the ranges that are current there.
//     So where a stage stands in the tree decides between registers, scratch and a packed copy.
//
// On a GPU a thread block runs each piece of the parallel
// loops. Outside its loops of threads they all do the same, except that one stores.
#ifndef KILN_IR_SCHEDULE_SCHEDULE_H
#define KILN_IR_SCHEDULE_SCHEDULE_H

#include "ir/origins.h"
#include "ir/schedule/settings.h"
#include "ir/tensor/print.h"
#include "ir/unit.h"

enum { LINE_BYTES = 64 };  // of a CPU's caches
enum { PANEL_WIDTH = 16 }; // in elements, of a const that is packed at compile time

typedef enum Role {
  ROLE_SERIAL,
  ROLE_PARALLEL, // only at the top, each the whole body of the one before
  ROLE_UNROLLED, // its body is copied for each piece; on a reduced axis, so is the state
  ROLE_LANES,    // runs its stages at the whole range at once, as a vector that is a power of two
                 // times `step` lanes wide; more than one register interleaves their work
  ROLE_THREADS,  // each piece goes to one thread of the thread block
  ROLE_MATRIX,   // a GPU's matrix unit takes a whole step of a contraction: see matrix.h
  ROLE_COUNT
} Role;

// What a loop does where its step does not divide its range, as in Halide's TailStrategy.
typedef enum Tail {
  // Always legal, and computes nothing past the end. A serial loop gets a copy of its body for each
  // size of piece: whole, one vector, and partial. Where a point may be computed twice, the last
  // vector shifts inwards in place of a mask. A loop with a count skips pieces by a branch.
  // Whole pieces pay nothing, but there is up to three times the code.
  TAIL_AUTO,
  // For a loop without a count. One body serves, and takes every piece as partial. That is the
  // least code, but each piece pays for masks or tests, unless the loops inside clamp.
  TAIL_PREDICATE,
  // For a loop with a count, around stages that `stage_may_overrun`. Pieces past the end run like
  // any other. No branch parts the copies, so they share their loads; the extra work is wasted.
  TAIL_ROUND_UP,
  // For an unrolled loop with a count and a step of 1, along an axis of reductions' results. Pieces
  // past the end compute the last point again, each into a place of its own. It gains and wastes
  // the same as rounding up, and may read buffers, for a `min` in each copy's subscripts.
  TAIL_CLAMP,
  // For a CPU's serial loop around lanes. Vectors cover only the interior, where clamps and padding
  // fall away, and the borders go point by point. Unless `nest_may_overlap`, it is TAIL_AUTO.
  TAIL_PEEL,
  TAIL_COUNT
} Tail;

// A reduction's state starts at the outermost loop over a reduced axis. A loop further in may start
// one of its own, which is merged into the outer one when that loop ends.
typedef enum Accumulator {
  ACCUMULATOR_OUTER, // it starts none
  // Every reduction does, and the outer state keeps its type. So a tile's states can be registers,
  // while those of a block are in memory. It needs a `merge`.
  ACCUMULATOR_PARTIAL,
  // Blocked summation: only f32 sums and running sums do, and the outer state is an f64. That keeps
  // a long sum accurate, for a conversion in each block. A sum with several states keeps its types.
  ACCUMULATOR_ACCURATE,
  ACCUMULATOR_COUNT
} Accumulator;

// How a stage reaches its buffer.
typedef enum AccessKind {
  ACCESS_PLAIN,
  ACCESS_ATOMIC,       // a GPU's store that has an `atomic_update`, which other threads may do too
  ACCESS_NON_TEMPORAL, // a CPU's store in lanes, which skips the caches if the kernel `is_large`
  ACCESS_PREFETCH,     // a CPU's map that is a load: it is only started, and may be out of bounds
  ACCESS_COUNT
} AccessKind;

// Where a local is, which also says who owns its points.
typedef enum MemorySpace {
  // Registers or scratch. Each thread has only the points that the loops of threads around the
  // stage give it, so a reader must stand in loops that give it the same.
  MEMORY_PRIVATE,
  MEMORY_SHARED, // a GPU's shared memory, for a map: the whole thread block may read every point
  MEMORY_COUNT
} MemorySpace;

// The order of a local's elements. The axis in the lanes is innermost, and makes up a row.
typedef enum LocalLayout {
  LOCAL_DENSE,
  LOCAL_PADDED, // `elements` lie between the rows, which keeps them in different banks
  LOCAL_PANELS, // a CPU's map lies in strips of `elements` along its lanes, one after another
  // Shared panels, in which the pieces of each row are permuted as a warpgroup's unit reads them.
  LOCAL_SWIZZLED,
  LOCAL_LAYOUT_COUNT
} LocalLayout;

typedef struct Local {
  MemorySpace space;
  LocalLayout layout;
  int elements;
} Local;

typedef struct Nest Nest;
typedef struct Interior Interior;

// A leaf of the tree: the place where a stage is computed.
typedef struct Compute {
  const Stage *stage;
  AccessKind access;
  Local local; // of its results
  Nest *parent;
  Position position; // if it was read from text
} Compute;

typedef LIST(Compute *) Computes;

// One part of a loop's body. Exactly one of the two is set.
typedef struct Child {
  Nest *loop;
  Compute *compute;
} Child;

// A loop and its body. A kernel's root has no axis, and runs its body once.
struct Nest {
  const Var *axis;
  const Index *step;
  Role role;
  // An unrolled loop may have a fixed number of pieces, which cover the range and share their
  // states. On a GPU it must, as must a loop of threads.
  int count;
  Tail tail;
  Accumulator accumulator;
  // Software pipelining of a GPU's serial loop, if not 0: its shared locals have this many copies,
  // and are computed that many pieces ahead, less those in use.
  int pipeline_stages;
  int thread_stride;      // of threads: thread t takes the piece t / thread_stride % count
  const MatrixUnit *unit; // of a matrix loop
  Interior *interior;     // of a peeled loop, while it is priced
  Nest *parent;
  LIST(Child) body;
  Position position; // if it was read from text
};

// Two temporaries of one size, which trade their memory after each round.
typedef struct Swap {
  Tensor *buffer, *spare;
} Swap;

// A loop on the host, around the kernels that lie in it, which follow one another. It is a Repeat
// whose parameters have become buffers.
typedef struct Rounds {
  const Var *counter;
  const Expr *count, *only_if;
  Tensor *limit, *stop;
  bool is_once;
  Checks checks;
  const Facts *facts;
  LIST(Swap) swaps;
  // After the loop the temporaries have their own memory again. This is then 1 if an odd number of
  // rounds ran, so that the values are in the spares. NULL without swaps.
  const Var *is_odd;
  const struct Rounds *outer;
  Position position;
} Rounds;

typedef struct Kernel {
  const Rounds *rounds; // the innermost loop that it lies in, or NULL
  // It runs only if this holds too: `and` and `not` of bool buffers and of conditions on numbers.
  const Expr *only_if;
  const Expr *when;     // it runs only if this holds; NULL is true
  Stages stages;        // in order of dependence
  Axes rows;            // every stage has these axes, and no point of them reads another's locals
  const Index *work;    // an estimate of its cycles on one core
  const Expr *is_large; // whether it outgrows the caches; NULL if that does not matter
  ChoiceSet choices;    // on a CPU, from when they are made until it is planned
  Nest *root;           // NULL until it is planned
  OriginList origins;   // the values or nodes of its group, which a dump leaves out
  const Selection *selection; // how the choices were made, if the context has a chooser
  // What the lowering found: the bytes that each thread needs, and the widest arithmetic on vectors
  // of indices, which is 0 if there is none.
  const Index *scratch_size;
  int vector_index_bits;
} Kernel;

typedef LIST(Kernel *) Kernels;

struct Schedule {
  Tensors temporaries; // the buffers in the workspace
  Kernels kernels;
};

// Whether `inner` is that loop or lies in it. NULL stands for the whole variant.
bool rounds_contain(const Rounds *rounds, const Rounds *inner);

// The loop right inside `rounds` that is or contains `inner`; NULL if they are the same.
const Rounds *rounds_towards(const Rounds *rounds, const Rounds *inner);

const Facts *rounds_facts(const Rounds *rounds, const Facts *facts); // adds those in it

// The buffers that decide whether and how often a kernel runs; and those with all that it touches.
// Some may be listed twice.
Tensors kernel_flags(const Kernel *kernel);
Tensors kernel_buffers(const Kernel *kernel);

// Empties the list of kernels, and has `visit` append what becomes of each, under its loop's facts.
// Those inherit its loop, and its `only_if` beside any of their own. Says whether any call returned
// true.
typedef bool KernelVisitor(Variant *variant, Kernel *kernel, void *state);
bool rebuild_kernels(Variant *variant, KernelVisitor *visit, void *state);

// Its rows, then its stages' other axes. The one that numbers the chunks of a row is left out.
Axes kernel_axes(const Kernel *kernel);

// The axis that says which chunk of a longer axis this one runs over, or NULL.
const Var *chunk_of(const Var *axis);

// The maps that stand before the contraction of a kernel whose plan is `tiles`.
int count_packs(const Kernel *kernel);

Nest *nest_add_loop(Nest *parent, const Var *axis, const Index *step, Role role);
Compute *nest_add_stage(Nest *parent, const Stage *stage);

// The leaf that computes `stage`, if it is under `nest`.
Compute *nest_find(const Nest *nest, const Stage *stage);

// All the leaves under it, in order.
Computes nest_computes(const Nest *nest);
Computes child_computes(Child child);

// Whether running some of a loop's points twice, and in any order, does no harm.
bool nest_may_overlap(const Nest *loop);

// The nearest loop over the same axis around a loop, or NULL.
const Nest *nest_outer_loop(const Nest *loop);

// The parallel loop that is the whole body of `nest`, or NULL.
Nest *nest_parallel_child(const Nest *nest);

// The nearest loop with this role that is `nest` or around it, or NULL.
const Nest *nest_around(const Nest *nest, Role role);

// The bits of a thread's number that choose its pieces of these axes, in the loops from `nest` out
// to `outermost`, which may be NULL.
int nest_thread_bits(const Nest *nest, const Nest *outermost, Axes axes);

// The threads that share each piece of the parallel loops under `root`.
int nest_thread_block(const Nest *root);

// The nest in whose body a stage's results live.
const Nest *kernel_home(const Kernel *kernel, const Stage *stage);

bool local_has_panels(Local local); // swizzled or not

bool tensor_is_local(const Tensor *tensor);
bool stage_is_store(const Stage *stage);

bool stage_has_f32_sum(const Stage *stage);     // as a reduction or as a scan
bool stage_has_running_sum(const Stage *stage); // of f32, rescaled or recentred by another state

// A store's value as `state + x` or `max(state, x)`, if a GPU can do that atomically; else NULL.
const Expr *atomic_update(const Stage *store);

// Whether a stage may be computed past the end of one of its axes.
bool stage_may_overrun(const Stage *stage, const Var *axis);

// The largest power of two, up to 16, that the facts prove to divide a buffer's address.
int buffer_alignment(const Tensor *buffer);

Tensor *buffer_create(const Tensor *like, const Param *param);

// A buffer of narrow numbers, to be loaded 32 bits at a time.
Tensor *buffer_as_words(Tensor *buffer);

// The same for two buffers that may be one piece of memory, as `in_place` allows.
const void *buffer_memory(const Tensor *buffer);

Stage *store_create(Tensor *buffer, Axes axes, const Index *offset, const Expr *value);

// Their words in the text, by value. Those that go without saying are NULL.
extern const char *const role_names[ROLE_COUNT],
    *const tail_names[TAIL_COUNT], *const accumulator_names[ACCUMULATOR_COUNT],
                                       *const access_names[ACCESS_COUNT],
                                           *const memory_names[MEMORY_COUNT],
                                               *const local_layout_names[LOCAL_LAYOUT_COUNT];

// Tells apart the axes of a kernel that have one name, as `i` and `i.1`.
Printer kernel_axis_names(Arena *arena, const Kernel *kernel);

void print_schedule(Printer *printer, const Schedule *schedule, const Function *function);
bool schedule_verify(const Variant *variant);

#endif
