// A pad or a concatenation is a map that selects by position. It is also a few boxes, each with a
// value that needs no test.
#ifndef KILN_PASSES_TENSOR_LAYOUTS_BOXES_H
#define KILN_PASSES_TENSOR_LAYOUTS_BOXES_H

#include "ir/tensor/function.h"

// Injective scatters, as yet in no function and without bases, which together store each element
// of the map once. None if it does not select by position. Until they are given tensors of their
// own, they all name the map's.
Stages split_into_boxes(const Stage *map);

#endif
