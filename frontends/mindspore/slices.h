// The operators whose subscripts are made from their attrs. Each slices the scope's `x`.
#ifndef KILN_FRONTENDS_MINDSPORE_SLICES_H
#define KILN_FRONTENDS_MINDSPORE_SLICES_H

#include "frontends/lang/scope.h"

// Bit `i` of each mask changes what item `i` of `begin`, `end` and `strides` means.
Object take_strided_slice(Scope *scope);

// The part of the result's shape that starts at the first element, or at `begin`.
Object take_corner(Scope *scope);
Object take_slice(Scope *scope);

// The part of this shape that starts at the first element, or as much of it as there is.
Value crop_to_shape(Builder *builder, Value value, const Shape *shape);

#endif
