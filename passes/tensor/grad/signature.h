// The parameters of a gradient function.
#ifndef KILN_PASSES_TENSOR_GRAD_SIGNATURE_H
#define KILN_PASSES_TENSOR_GRAD_SIGNATURE_H

#include "ir/tensor/function.h"

// A parameter of the op, and the one of the gradient function that holds its adjoint.
typedef struct Pairing {
  const Param *primal;
  Param *adjoint;
} Pairing;

typedef LIST(Pairing) Pairings;

typedef struct GradientSignature {
  Pairings seeds;   // for each float output
  Pairings results; // for each input that is asked for
} GradientSignature;

// Gives the function the name and parameters of its gradient, in which an output's seed takes the
// output's place in checks and guards. Its stages are left as they are.
GradientSignature change_signature(Function *function);

#endif
