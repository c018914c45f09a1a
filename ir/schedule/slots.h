// The plan of a workspace. A temporary lives from the first kernel that touches it to the last, and
// through all of a loop that it enters or leaves. Those that never live together share a slot. A
// slot is as large as the largest of its temporaries that some kernel of the call touches.
#ifndef KILN_IR_SCHEDULE_SLOTS_H
#define KILN_IR_SCHEDULE_SLOTS_H

#include "ir/schedule/schedule.h"

typedef struct Tenant {
  const Tensor *buffer;
  const Index *bytes;
  Kernels kernels; // that touch it
} Tenant;

typedef LIST(Tenant *) Slot;
typedef LIST(Slot) Slots;

Slots schedule_slots(Arena *arena, const Schedule *schedule);

#endif
