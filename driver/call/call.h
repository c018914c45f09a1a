// One call of a function, whose dimensions are worked out from the shapes of its arrays.
#ifndef KILN_DRIVER_CALL_CALL_H
#define KILN_DRIVER_CALL_CALL_H

#include "ir/tensor/interpret.h"

// A function, with what is known so far of a call to it. Each array has an item for each parameter.
typedef struct Call {
  Function *function;
  Argument *arguments;
  const Array **arrays; // the memory of tensors; NULL if they are absent or not yet made
  const char **origins; // where a number came from, for messages; NULL while it is unknown
  const Param *leader;  // the first tensor that showed which axes `...` stands for, or NULL
  Array leading;        // has the shape of those axes
} Call;

Call call_create(Function *function);

// A parameter's type and shape, without data, once its numbers are known. False if an axis
// overflows.
bool call_shape_of(const Call *call, const Param *param, Array *shape);

// Fails with the meaning of a status and, if it came from a check on entry, with that check.
_Noreturn void fail_call(const Call *call, int status, Diagnostics *diagnostics);

// A call holds a complex argument's array as floats. This is the array that users give and get.
Array array_for_caller(const Param *param, Array array);

// For messages: `f32[2, 3]`, and ` with N = 3 (axis 1 of 'x')` or nothing.
const char *array_type_text(Arena *arena, const Array *array);
const char *call_numbers_text(const Call *call, const Param *param);

#endif
