// Between the arrays of .npy files and the memory that a function works on. They differ where a
// parameter has `...`, strides or a length.
#ifndef KILN_DRIVER_CALL_LAYOUTS_H
#define KILN_DRIVER_CALL_LAYOUTS_H

#include "driver/call/call.h"

// The memory of a view, with the elements of `array` in it, if that has any data.
Array call_lay_out(const Call *call, const Param *view, const Array *array,
                   Diagnostics *diagnostics);

// What the call has left in a parameter.
Array call_read_result(const Call *call, int position);

// The most bytes that one tensor may have. The arena aborts when memory runs out.
size_t largest_tensor(void);

#endif
