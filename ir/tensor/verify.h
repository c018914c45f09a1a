// Checks of the tensor IR, for what passes and plugins make and what is read from text.
#ifndef KILN_IR_TENSOR_VERIFY_H
#define KILN_IR_TENSOR_VERIFY_H

#include "ir/tensor/function.h"

// Reports each broken invariant as an error, and says whether there was none.
bool function_verify(const Function *function);
bool variant_body_verify(const Function *body);

// The same for the stages of one kernel, which read and write buffers.
bool kernel_stages_verify(Stages stages, const Function *body, bool is_planned);

#endif
