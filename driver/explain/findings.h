// What the code of a variant's kernels does, and what in it is likely to be slow, in words.
#ifndef KILN_DRIVER_EXPLAIN_FINDINGS_H
#define KILN_DRIVER_EXPLAIN_FINDINGS_H

#include "driver/explain/explanation.h"
#include "driver/explain/sizes.h"

// The rows for each kernel of a lowered variant, which has to have its schedule.
const Rows *variant_findings(const Unit *unit, const Variant *variant, GivenSizes sizes);

#endif
