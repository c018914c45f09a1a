// Moves work out of an unfinished stage into a stage of its own.
#ifndef KILN_IR_NUMPY_HOIST_H
#define KILN_IR_NUMPY_HOIST_H

#include "ir/numpy/builder.h"

// Appends a reduction of `fields` over `reduced`, or a map if they have no initial value. Its axes
// stand for the other axes that the fields use. Returns the load of the last field at those axes.
const Expr *hoist(Builder *builder, const char *name, Axes reduced, const Field *fields, int count,
                  Trust trust);

// A bound from data that is read only at the points that are reached, and is 0 at the others.
const Index *bound_where(const Index *bound, const Expr *reached);

#endif
