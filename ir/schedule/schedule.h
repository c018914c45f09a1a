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
// On a GPU a team of threads runs each piece of the parallel loops. Outside its loops of threads
// they all do the same, except that one stores. Each keeps only its own points of a local, unless
// that is shared.
#ifndef KILN_IR_SCHEDULE_SCHEDULE_H
#define KILN_IR_SCHEDULE_SCHEDULE_H

#include "ir/tensor/print.h"
#include "ir/unit.h"

enum { LINE_BYTES = 64 }; // of a CPU's caches

typedef enum Role {
  ROLE_SERIAL,
  ROLE_PARALLEL, // only at the top, each the whole body of the one before
  ROLE_UNROLLED, // its body is copied for each piece; on a reduced axis, so is the state
  ROLE_LANES,    // runs its stages at the whole range at once, as a vector that is a power of two
                 // times `step` lanes wide; more than one register interleaves their work
  ROLE_THREADS,  // each piece goes to one thread of the team
  ROLE_MATRIX,   // the warp takes a whole step of a contraction at once; see `matrix_operands`
  ROLE_COUNT
} Role;

typedef struct Nest Nest;
typedef LIST(Nest *) Nests;

// A stage, or a loop, or with neither the root.
struct Nest {
  const Stage *stage;
  const Var *axis;
  const Index *step;
  Role role;
  // A reduction's state starts at the outermost loop over a reduced axis. With `restarts`, f32 sums
  // start a further, inner state here, which keeps long sums accurate. So do running sums.
  bool restarts;
  // With `merges`, every reduction does, and merges that into the outer state in its own type. So
  // the inner states of a tile can be registers, while those of a block are in memory.
  bool merges;
  // Pieces of a serial loop normally get a copy of the body for each size: whole, one vector and
  // partial. With `masked` one body serves, and takes every piece as partial.
  bool masked;

  // An unrolled loop may have a `count` of pieces, which cover the range and share their states. On
  // a GPU it must, as must threads. Pieces past the end are skipped, but for two exceptions.
  int count;
  bool overruns;  // they run, on stages that touch only locals
  bool repeats;   // they compute the last point again, each into a place of its own
  int spacing;    // thread t of the team takes the piece t / spacing % count
  int depth;      // of a serial loop: if set, its shared locals are computed depth - 1 pieces ahead
  bool is_shared; // of a map: the whole team may read it
  int padding;    // elements between the rows of a shared map, which keep them in different banks
  bool is_atomic; // of a store that updates its element: other threads may do so too

  // Of a matrix loop: groups of four warps take it, straight from shared memory, while they go on.
  bool is_grouped;

  // On a GPU a panel is swizzled, as groups read it: see `swizzle`.
  int panel;     // of a map in lanes: it lies in strips of this many along them, one after another
  bool bypasses; // of a store in lanes: in a kernel that `is_large`, it may go round the caches
  bool is_prefetch; // of a map that is a load: it only starts to fetch that, even out of bounds

  Nest *parent;
  Nests body;
  Position position; // if it was read from text
};

// X(name in text, field), in the order they are written.
// clang-format off
#define NEST_NUMBERS(X) \
  X("count", count) \
  X("spacing", spacing) \
  X("depth", depth) \
  X("padding", padding) \
  X("panel", panel)
#define NEST_FLAGS(X) \
  X("restarts", restarts) \
  X("merges", merges) \
  X("masked", masked) \
  X("overruns", overruns) \
  X("repeats", repeats) \
  X("shared", is_shared) \
  X("atomic", is_atomic) \
  X("grouped", is_grouped) \
  X("bypasses", bypasses) \
  X("prefetch", is_prefetch)
// clang-format on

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
  Nest *root;           // NULL until it is planned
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
// Those inherit its loop and its `only_if`. Says whether any call returned true.
typedef bool KernelVisitor(Variant *variant, Kernel *kernel, int number);
bool rebuild_kernels(Variant *variant, KernelVisitor *visit);

Nest *nest_add_loop(Nest *parent, const Var *axis, const Index *step, Role role);
Nest *nest_add_stage(Nest *parent, const Stage *stage);

// The leaf that computes `stage`, if it is under `nest`.
const Nest *nest_find(const Nest *nest, const Stage *stage);

// The nearest loop over the same axis around a loop, or NULL.
const Nest *nest_outer_loop(const Nest *loop);

// The parallel loop that is the whole body of `nest`, or NULL.
const Nest *nest_parallel_child(const Nest *nest);

// The nearest loop with this role that is `nest` or around it, or NULL.
const Nest *nest_around(const Nest *nest, Role role);

// The bits of a thread's number that choose its pieces of these axes, in the loops from `nest` out
// to `outermost`, which may be NULL.
int nest_thread_bits(const Nest *nest, const Nest *outermost, Axes axes);

// Whether a matrix loop right inside this one is still at work when a piece ends.
bool nest_has_groups(const Nest *loop);

// The threads that share each piece of the parallel loops under `root`.
int nest_team(const Nest *root);

// The nest in whose body a stage's results live.
const Nest *kernel_home(const Kernel *kernel, const Stage *stage);

bool tensor_is_local(const Tensor *tensor);
bool stage_is_store(const Stage *stage);

bool stage_has_f32_sum(const Stage *stage); // as a reduction or as a scan

// Whether a stage sums the f32 products of two halves of one type, and if so which.
bool matrix_operands(const Stage *stage, const Expr *operands[2]);

// A store's value as `state + x` or `max(state, x)`, if a GPU can do that atomically; else NULL.
const Expr *atomic_update(const Stage *store);

// Whether a stage may be computed past the end of one of its axes.
bool stage_may_overrun(const Stage *stage, const Var *axis);

// The largest power of two, up to 16, that the facts prove to divide a buffer's address.
int buffer_alignment(const Tensor *buffer);

Tensor *buffer_create(const Tensor *like, const Param *param);

// The same for two buffers that may be one piece of memory, as `in_place` allows.
const void *buffer_memory(const Tensor *buffer);

Stage *store_create(Tensor *buffer, Axes axes, const Index *offset, const Expr *value);

const char *role_name(Role role);
void print_schedule(Printer *printer, const Schedule *schedule, const Function *function);
bool schedule_verify(const Variant *variant);

#endif
