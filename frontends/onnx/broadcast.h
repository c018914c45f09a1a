// ONNX's broadcasting, in which an open size stretches too if it is 1 in a call. The tensor
// functions stretch only a constant 1, so operands get equal sizes here before an operator's
// formula sees them.
#ifndef KILN_FRONTENDS_ONNX_BROADCAST_H
#define KILN_FRONTENDS_ONNX_BROADCAST_H

#include "frontends/onnx/site.h"

// The size that two sizes broadcast to. If they are taken to be equal, it is either.
const Index *broadcast_size(Site *site, const Index *a, const Index *b);
Shape broadcast_shape(Site *site, Shape a, Shape b);

// Stretches the value's open sizes to those of the shape, with their last axes aligned. The last
// `kept` axes of the value are left out.
Value stretch_open_sizes(Site *site, Value value, const Shape *shape, int kept);

// The same for an input, which is checked to broadcast to the shape.
void site_stretch(Site *site, const char *name, const Shape *shape);

// Stretches the axes before the last two of two inputs to each other's.
void site_broadcast_batches(Site *site, const char *first, const char *second);

#endif
