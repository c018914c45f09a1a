// NumPy's .npy files. bf16 is stored as two-byte void, as the ml_dtypes package saves it.
#ifndef KILN_IR_NPY_H
#define KILN_IR_NPY_H

#include "ir/array.h"
#include "ir/support/diagnostics.h"

// Reads format versions 1 to 3, in either byte order and either order of axes.
Array npy_read(Diagnostics *diagnostics, const char *path);

// The same for a file that is in memory, whose elements the array may share.
Array npy_parse(Diagnostics *diagnostics, const char *path, Text contents);

// The type of an array that was read, where `declared` is wanted. Both floats of 8 bits are saved
// as one-byte void, which reads as the first.
DType npy_type_as(DType read, DType declared);

// Appends the contents of a file.
void npy_write(const Array *array, Text *out);

#endif
