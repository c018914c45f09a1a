// FRACTAL_NZ, in which a matrix [M, N] is padded with zeros and stored as [N/16, M/16, 16, 16].
#ifndef KILN_FRONTENDS_MINDSPORE_FRACTAL_H
#define KILN_FRONTENDS_MINDSPORE_FRACTAL_H

#include "frontends/mindspore/graph.h"
#include "ir/numpy/value.h"

// Files also give this format to single numbers, which have no blocks.
bool port_is_fractal(const Port *port);

// Cuts the last two axes into blocks. If it `stretches`, an axis of one element is not padded.
Value fractal_from_rows(Builder *builder, Value value, bool stretches);

// The padding stays.
Value fractal_to_rows(Builder *builder, Value value);

#endif
