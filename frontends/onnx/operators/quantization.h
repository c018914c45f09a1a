// Products of quantized matrices, for the operators of other domains.
#ifndef KILN_FRONTENDS_ONNX_OPERATORS_QUANTIZATION_H
#define KILN_FRONTENDS_ONNX_OPERATORS_QUANTIZATION_H

#include "frontends/onnx/site.h"

// Makes a scale or zero point of the site's `a`, and one of its `b`, broadcast. One for each row of
// `a` may come as a vector. One that is left out becomes 0.
void align_with_matrices(Site *site, const char *of_rows, const char *of_columns);

// The i32 sums of `a` and `b`, less `a_zero_point` and `b_zero_point`.
Value multiply_integers(Site *site);

// To `y_scale` and `y_zero_point`, from sums with the scale that a formula gives.
Object requantize(Site *site, Value sums, const char *scale);

#endif
