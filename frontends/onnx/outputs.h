// A model's outputs, whose shapes are worked out and then compared with those that it declares.
#ifndef KILN_FRONTENDS_ONNX_OUTPUTS_H
#define KILN_FRONTENDS_ONNX_OUTPUTS_H

#include "frontends/onnx/graph.h"

// Stores the main graph's results, and completes the signature.
void export_outputs(Frame *frame);

#endif
