// The cheapest of the ways that a shape allows.
#include "ir/schedule/vector_access.h"

static int transposed_copies(AccessShape shape) {
  int copies = shape.may_change && !shape.is_store ? 1 : TRANSPOSED_BYTES / type_bytes(shape.type);
  while (copies > 1 && (copies > shape.lanes || copies > shape.copies))
    copies /= 2;
  return copies;
}

VectorAccess vector_access(AccessShape shape) {
  if (shape.is_even && shape.stride == 0 && !shape.is_guarded && !shape.is_store)
    return (VectorAccess){VECTOR_BROADCAST, 1};
  if ((shape.is_even && shape.stride == 1) || (shape.is_store && shape.lanes == 1))
    return (VectorAccess){VECTOR_CONTIGUOUS, 1};
  if (!shape.is_even || shape.is_guarded)
    return (VectorAccess){VECTOR_GATHERED, 1};
  bool is_short =
      !shape.is_partial && shape.stride >= -SHUFFLED_STRIDE && shape.stride <= SHUFFLED_STRIDE;
  bool interleaves = shape.stride == shape.copies;
  if (is_short && (shape.is_store ? interleaves : !shape.has_gaps || shape.stride == -1))
    return (VectorAccess){VECTOR_SHUFFLED, interleaves ? shape.copies : 1};
  return (VectorAccess){VECTOR_TRANSPOSED, transposed_copies(shape)};
}
