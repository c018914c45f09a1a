// A tensor's values in memory, dense and row-major.
#ifndef KILN_IR_ARRAY_H
#define KILN_IR_ARRAY_H

#include "ir/support/mapping.h"
#include "ir/types.h"

enum { MAX_RANK = 16 };

typedef struct Array {
  DType type;
  int rank;
  int64_t shape[MAX_RANK];
  void *data;
  bool is_mapped; // from a file; it is then read-only, and may have any alignment
} Array;

// Whether no axis is negative and the bytes can be counted, even with the empty axes left out.
bool array_shape_fits(DType type, int rank, const int64_t *shape);

// An array of zeros. The shape must fit.
Array array_create(Arena *arena, DType type, int rank, const int64_t *shape);

int64_t array_count(const Array *array);
size_t array_bytes(const Array *array);
ByteSpan array_span(const Array *array);

// A complex array as floats with a last axis of 2, and the reverse. Each shares the elements. Only
// these, the sizes and files take a complex array, which has fewer than MAX_RANK axes.
Array array_as_floats(Array array);
Array array_as_complex(Array floats);

// The element at a flat position. The value that is set must have the array's type.
Scalar array_get(const Array *array, int64_t position);
void array_set(const Array *array, int64_t position, Scalar value);

// Copy between the array and a view of its shape, whose strides count elements.
void array_gather(const Array *array, const void *view, const int64_t *strides);
void array_scatter(const Array *array, void *view, const int64_t *strides);

#endif
