// A DLPack entry also answers questions about a call, which is how Python and `kiln run` bind
// shapes by the same code. A query stands where the context would, and nothing is called. This is
// between parts of one release; python/kiln/_queries.py has the same layout.
#ifndef KILN_RUNTIME_QUERY_H
#define KILN_RUNTIME_QUERY_H

#include "runtime/records.h"

#define QUERY_MARK UINT64_C(0x7972657571726f66) // which is no context's size

enum { MOST_AXES = 16 };

// What is known of a parameter.
typedef struct QuerySlot {
  int64_t value; // as the function takes it, in the low bytes
  bool is_known;
  int16_t axis;   // that it was solved from,
  int32_t tensor; // among the call's
} QuerySlot;

typedef enum Question {
  ASK_NUMBERS,       // gives unknown slots the values that shapes and strides imply
  ASK_FIT,           // whether the shapes and strides are those that the slots give
  ASK_NUMBERS_DENSE, // these two pass over strides
  ASK_FIT_DENSE,
  ASK_LAYOUT, // of a new tensor for `parameter`. Unknown slots get values that part its axes.
  ASK_OVERLAP
} Question;

typedef enum MisfitKind {
  MISFIT_NONE,
  MISFIT_RANK,
  MISFIT_LEADING,    // `...` stands for other axes than in the tensor `other`
  MISFIT_EXTENT,     // the axis has another size
  MISFIT_UNSOLVABLE, // no value of the slot `other` gives the axis its size
  MISFIT_UNDECIDED,  // nothing is wrong, but the axis has an unknown
  MISFIT_STRIDES,
  MISFIT_OVERLAP // with the tensor `other`
} MisfitKind;

typedef struct Misfit {
  MisfitKind kind;
  int32_t tensor, axis, other;
} Misfit;

// The axes that `...` stands for. The count is negative until a tensor has shown them.
typedef struct Leading {
  const int64_t *extents;
  int32_t count, tensor;
} Leading;

typedef struct Findings {
  Misfit misfit;
  Leading leading;
} Findings;

typedef struct RuntimeQuery {
  uint64_t mark;
  Question question;
  int32_t function; // among the op's
  QuerySlot *slots; // one for each of its parameters
  Findings findings;
  int64_t parameter;
  const uintptr_t *addresses;                   // for ASK_OVERLAP, in place of those of the tensors
  int64_t shape[MOST_AXES], strides[MOST_AXES]; // the layout, with each `...` as one axis
} RuntimeQuery;

// Any of the tensors may be NULL.
MisfitKind DLPACK_SYMBOL(answer)(RuntimeQuery *query, const DLTensor *const *tensors,
                                 const RuntimeOp *op);

#endif
