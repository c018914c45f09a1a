// The passes that compute a value inside the loops of another: two before `fuse`, and one after.
#ifndef KILN_PASSES_SCHEDULE_WINDOWS_H
#define KILN_PASSES_SCHEDULE_WINDOWS_H

#include "ir/schedule/schedule.h"

Map find_stage_readers(const Function *function); // of each stage, as Stages

// Has the producers of stencils computed in bands of their consumers' rows.
bool band_stencils(Variant *variant);

// Moves the stages that are computed in the blocks of another to just before it.
bool place_producers(Variant *variant);

// Cuts the kernels that have such stages into blocks, with a window of each producer.
bool cut_into_blocks(Variant *variant);

#endif
