// Puts a lowered unit, and the remarks that its passes made, into words.
#ifndef KILN_DRIVER_EXPLAIN_SUMMARY_H
#define KILN_DRIVER_EXPLAIN_SUMMARY_H

#include "driver/explain/explanation.h"
#include "driver/explain/sizes.h"

Section *summarize(const Unit *unit, GivenSizes sizes);

// An argument's name, or a temporary's with a word to say so.
const char *buffer_name(const Tensor *buffer);

// `reduce total`, or `store y`.
const char *stage_title(const Stage *stage);

#endif
