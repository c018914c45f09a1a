// How a vector is loaded or stored, which the stride of its lanes decides. The lowering emits what
// this says, and the cost model prices it.
#ifndef KILN_IR_SCHEDULE_VECTOR_ACCESS_H
#define KILN_IR_SCHEDULE_VECTOR_ACCESS_H

#include "ir/types.h"

// The largest stride that is cheaper as whole vectors and shuffles than lane by lane, and the
// bytes within which every shuffle is one cheap instruction.
enum { SHUFFLED_STRIDE = 4, TRANSPOSED_BYTES = 16 };

// Bytes that are up to this far apart can be spread to words of 4 within those 16.
enum { SPREAD_STRIDE = 8, WORD_BYTES = 4 };

typedef struct AccessShape {
  DType type;
  int lanes;
  bool is_even;      // the lanes are evenly spaced
  int64_t stride;    // in elements; any large number if it is not a constant
  int unroll_factor; // of an unrolled loop, that touch neighbouring elements; at least 1
  bool is_store;
  bool is_partial;     // the last lanes may not exist
  bool is_guarded;     // any of them may not
  bool has_gaps;       // what lies between the elements must not be read
  bool may_change;     // between two copies, so that they cannot share a load
  int widest;          // the bytes that each lane has in a CPU's registers; 0 on a GPU
  bool can_interleave; // as the target says
} AccessShape;

typedef enum VectorAccessKind {
  VECTOR_BROADCAST,
  VECTOR_CONTIGUOUS,
  VECTOR_INTERLEAVED, // one instruction for all the copies, whose elements alternate
  VECTOR_SHUFFLED,    // whole vectors that cover the lanes, and shuffles
  VECTOR_SPREAD,      // bytes, which a shuffle within each 16 puts into words or takes out of them
  VECTOR_TRANSPOSED,  // a short run for each lane, and transposes in registers
  VECTOR_PIXELS,      // one gathered word for each lane, which holds the elements of all the copies
  VECTOR_GATHERED,    // or scattered
} VectorAccessKind;

typedef struct VectorAccess {
  VectorAccessKind kind;
  int unroll_factor; // that share the work. A transpose of one goes lane by lane
} VectorAccess;

VectorAccess vector_access(AccessShape shape);

#endif
