// Sizes that a model computes from the elements of its inputs.
#ifndef KILN_FRONTENDS_ONNX_DATA_SIZES_H
#define KILN_FRONTENDS_ONNX_DATA_SIZES_H

#include "frontends/onnx/site.h"

// The inputs whose elements a value is computed from.
Params inputs_behind(Importer *importer, Value value);

// Whether the element at a flat position is left to run time, and is not worked out now.
bool is_from_data(Site *site, Value value, int64_t position);
bool site_is_from_data(Site *site, const char *formula); // any of its elements

// That element, as a size that is checked to lie from 0 to `most`. If that is NULL, the bound is
// the one that the element's formula shows, or else the capacity.
const Index *size_from_data(Site *site, Value value, int64_t position, const Index *most);

// The element at a flat position, as a number.
Value flat_element(Site *site, Value value, int64_t position);

#endif
