// The one line that tells a variant from every other:
//   op=norm T=f32 facts=(N == 4096) target=x86-64-v4 index=64 schedule=(threads(i) tile(j:2x16))
#ifndef KILN_CODEGEN_INTERFACE_VARIANT_KEY_H
#define KILN_CODEGEN_INTERFACE_VARIANT_KEY_H

#include "ir/schedule/schedule.h"

// Of a lowered unit. One that was read as loop IR has no schedule, and its key ends at the target.
const char *variant_key(const Unit *unit, const Variant *variant);

// The points that a leaf computes at once, as in `j:2x16`; NULL if there is only one.
const char *tile_text(Printer *names, const Compute *leaf);

#endif
