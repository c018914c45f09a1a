// Kernel fission: runs of a kernel's stages become kernels of their own, and what one of those
// leaves for another becomes a temporary.
#ifndef KILN_PASSES_SCHEDULE_FISSION_H
#define KILN_PASSES_SCHEDULE_FISSION_H

#include "ir/schedule/schedule.h"

// Whether a stage follows the `members` of a piece in its kernel. It may then narrow the piece's
// rows, which start as the axes of its first result.
typedef bool JoinsPiece(const Kernel *whole, Kernel *piece, const Map *members, const Stage *stage);

// Rewrites the stages in place. The pieces are in no schedule yet.
Kernels cut_into_pieces(Schedule *schedule, Kernel *kernel, JoinsPiece *joins);

// The same for two that are apart already, of which the second reads locals of the first.
void pass_through_buffers(Schedule *schedule, Kernel *first, Kernel *second);

#endif
