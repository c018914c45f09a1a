// A search's finding as a `schedule:`, which can be pasted into the description.
#ifndef KILN_DRIVER_TUNING_FINDING_H
#define KILN_DRIVER_TUNING_FINDING_H

#include "driver/bench/candidate.h"

// Spells out the loops of each kernel that the subject's sizes reach.
void print_finding(const Candidate *candidate, Text *out);

#endif
