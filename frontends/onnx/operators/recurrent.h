// What the layers whose steps are written out share.
#ifndef KILN_FRONTENDS_ONNX_OPERATORS_RECURRENT_H
#define KILN_FRONTENDS_ONNX_OPERATORS_RECURRENT_H

#include "frontends/onnx/site.h"

// The formula's value, which is a number of steps from `least` up that kiln can write out.
int count_steps(Site *site, const char *formula, int least, int directions);

#endif
