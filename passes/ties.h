// Tied weights: a table whose rows one function looks up, and another multiplies by.
#ifndef KILN_PASSES_TIES_H
#define KILN_PASSES_TIES_H

#include "ir/tensor/function.h"

// Marks such a const in each function of a library that only looks it up. That function then reads
// the panels of the product, so the library holds the table once.
void mark_tied_consts(Functions functions);

#endif
