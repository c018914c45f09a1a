// The cheapest of the ways that a shape allows.
#include "ir/schedule/vector_access.h"

static int transposed_copies(AccessShape shape) {
  int copies = shape.may_change && !shape.is_store ? 1 : TRANSPOSED_BYTES / type_bytes(shape.type);
  while (copies > 1 && (copies > shape.lanes || copies > shape.unroll_factor))
    copies /= 2;
  return copies;
}

// It pays where the lanes are widened anyway, so that the words need not be packed again.
static bool suits_words(AccessShape shape) {
  if (type_bytes(shape.type) > 1 || shape.type == TYPE_BOOL || shape.is_partial || !shape.widest ||
      shape.stride < 2 || shape.stride > SPREAD_STRIDE || shape.lanes < WORD_BYTES)
    return false;
  if (shape.is_store)
    return shape.stride == shape.unroll_factor && shape.stride <= WORD_BYTES &&
           shape.widest >= WORD_BYTES;
  return !shape.has_gaps && shape.stride * (shape.lanes - 1) >= TRANSPOSED_BYTES &&
         (shape.stride > SHUFFLED_STRIDE || shape.widest >= WORD_BYTES);
}

VectorAccess vector_access(AccessShape shape) {
  if (shape.is_even && shape.stride == 0 && !shape.is_guarded && !shape.is_store)
    return (VectorAccess){VECTOR_BROADCAST, 1};
  if ((shape.is_even && shape.stride == 1) || (shape.is_store && shape.lanes == 1))
    return (VectorAccess){VECTOR_CONTIGUOUS, 1};
  if (!shape.is_even && !shape.is_guarded && !shape.is_store && shape.widest &&
      shape.unroll_factor > 1 && !shape.may_change && shape.type != TYPE_BOOL &&
      shape.lanes >= WORD_BYTES)
    return shape.unroll_factor * type_bytes(shape.type) <= WORD_BYTES && !shape.has_gaps
               ? (VectorAccess){VECTOR_PIXELS, shape.unroll_factor}
               : (VectorAccess){VECTOR_TRANSPOSED, transposed_copies(shape)};
  if (!shape.is_even || shape.is_guarded)
    return (VectorAccess){VECTOR_GATHERED, 1};
  bool is_short =
      !shape.is_partial && shape.stride >= -SHUFFLED_STRIDE && shape.stride <= SHUFFLED_STRIDE;
  bool interleaves = shape.stride == shape.unroll_factor;
  if (shape.can_interleave && interleaves && is_short && (shape.is_store || !shape.has_gaps) &&
      shape.type != TYPE_BOOL && shape.lanes > 1 && !(shape.lanes & (shape.lanes - 1)) &&
      shape.lanes * type_bytes(shape.type) >= TRANSPOSED_BYTES / 2)
    return (VectorAccess){VECTOR_INTERLEAVED, shape.unroll_factor};
  if (suits_words(shape))
    return (VectorAccess){VECTOR_SPREAD, interleaves ? shape.unroll_factor : 1};
  if (is_short && (shape.is_store ? interleaves : !shape.has_gaps || shape.stride == -1))
    return (VectorAccess){VECTOR_SHUFFLED, interleaves ? shape.unroll_factor : 1};
  return (VectorAccess){VECTOR_TRANSPOSED, transposed_copies(shape)};
}
