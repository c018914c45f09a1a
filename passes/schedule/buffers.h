// Where each tensor that leaves its kernel is kept.
#ifndef KILN_PASSES_SCHEDULE_BUFFERS_H
#define KILN_PASSES_SCHEDULE_BUFFERS_H

#include "passes/schedule/groups.h"

typedef struct Buffers {
  Schedule *schedule;
  Map of_tensor, of_param;
  Map strides;     // of each parameter that has them, in the form that the variant knows
  Map overwritten; // from the base of a scatter, to the last result that takes over its buffer
  Map diverted;    // inouts whose old value is needed too long, to the temporary for the new one
} Buffers;

// Whether an argument's result may replace something that the op reads.
bool overwrites_old_value(const Param *param);

Buffers assign_buffers(const Function *function, Grouping grouping, Schedule *schedule);
// The inout, or output in place of an input, whose memory a tensor is stored to, or NULL.
const Param *inout_home(const Buffers *buffers, const Tensor *tensor);

Tensor *buffer_of(Buffers *buffers, const Tensor *tensor);
Tensor *buffer_of_param(Buffers *buffers, const Param *param, const Tensor *like);

// The place in `buffer` of an element of a tensor that is shaped `like`.
const Index *buffer_offset(const Buffers *buffers, const Tensor *buffer, const Tensor *like,
                           const Index *const *subscripts);

// Whether a stage copies an inout to be the base of a scatter.
bool copies_inout(const Stage *stage);

#endif
