// How temporaries lie in memory. In the tensor IR a layout needs no record of its own: it is a
// rewrite of a tensor's dimensions and of its readers' subscripts, and the planners follow the
// strides that come of it.
#ifndef KILN_PASSES_TENSOR_LAYOUTS_LAYOUTS_H
#define KILN_PASSES_TENSOR_LAYOUTS_LAYOUTS_H

#include "ir/unit.h"

// Orders the dimensions of temporaries, such as channels last between convolutions.
bool choose_layouts(Unit *unit);

// Has the producers of a padded or concatenated temporary store straight into it.
bool store_into_halos(Variant *variant);

#endif
