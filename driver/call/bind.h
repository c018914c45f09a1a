// From NAME=VALUE pairs to a call that is ready to run.
#ifndef KILN_DRIVER_CALL_BIND_H
#define KILN_DRIVER_CALL_BIND_H

#include "driver/call/call.h"
#include "driver/names.h"

// The value is a .npy file for a tensor, several with commas for a list, or the text of a number or
// of a generic's value.
typedef struct ArgumentBinding {
  const char *name, *value;
} ArgumentBinding;

typedef LIST(ArgumentBinding) Bindings;

// Chooses the one function of an op that the bindings fit, and gives each of its parameters an
// argument, with room for the outputs. The tensors that `blanks` names need no binding, and hold
// zeros if they have none. Fails with a message that says what did not fit.
Call bind_call(Functions candidates, Bindings bindings, Names blanks, Diagnostics *diagnostics);

// Fails unless the text is a number that the parameter can hold.
Scalar bind_number(const Param *param, const char *text, Diagnostics *diagnostics);

// False if it names one of the function's generics, and gives that another value.
bool binding_suits_generics(ArgumentBinding binding, const Function *function);

#endif
