// What lowered code executes at given sizes, counted from its loop IR without running it on data.
// It knows nothing of schedules or of the cost model, so it can check both.
#ifndef KILN_DRIVER_EXPLAIN_TALLY_H
#define KILN_DRIVER_EXPLAIN_TALLY_H

#include "driver/explain/sizes.h"
#include "ir/loop/loop.h"

// A CPU's vector counts once for each register that it fills. A GPU's instruction counts once for
// each warp, and there all arithmetic on data is `vector`.
typedef enum Counted {
  COUNT_VECTOR, // arithmetic
  COUNT_SCALAR, // on data
  COUNT_INDEX,  // arithmetic for addresses, and the steps of loops and branches
  COUNT_SHUFFLE,
  COUNT_LOAD,
  COUNT_STORE,
  COUNT_MATRIX, // and dot products
  COUNT_SYNC,   // barriers and atomics
  // Bytes of arguments and temporaries. A GPU moves whole sectors, however little a warp wants.
  COUNT_READ,
  COUNT_WRITTEN,
  COUNT_LOCAL, // bytes to or from scratch, the stack and shared memory
  COUNT_KINDS
} Counted;

// A way to reach memory that costs an access for each lane.
typedef enum Detour { DETOUR_GATHER, DETOUR_STRIDE, DETOUR_UNCOALESCED } Detour;

#define UNNAMED_BUFFER "" // a temporary, or on a GPU perhaps a const

typedef struct SlowAccess {
  Detour detour;
  bool is_store;
  const char *buffer;
  Position position;
  double elements;
} SlowAccess;

// Of all the times that a kernel is launched.
typedef struct Tally {
  double launches;
  bool is_guessed; // some loop's length is up to the data or an open size, and is made up
  double counts[COUNT_KINDS];
  double arithmetic[TYPE_COUNT]; // the `vector` and `scalar` counts on data, by type
  double lanes, busy_lanes; // of the vectors or warps that load and store arguments and temporaries
  LIST(SlowAccess) slow;
  const Instr *matrix;  // the first such instruction, or NULL
  const char *function; // of the runtime, if it calls one, whose work is not counted
} Tally;

// One for each kernel of the variant. A loop that is one routine counts for its first kernel. The
// counts are estimates from about as many paths through each as `samples`, the same in every run.
const Tally *tally_variant(const Unit *unit, const Variant *variant, GivenSizes sizes, int samples);

const char *counted_name(Counted counted);

#endif
