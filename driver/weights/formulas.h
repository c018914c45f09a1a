// Runs the formulas of derived consts: small ones in the interpreter, and the rest compiled. They
// are compiled without fused multiply-adds, so that a library does not depend on the machine that
// built it.
#ifndef KILN_DRIVER_WEIGHTS_FORMULAS_H
#define KILN_DRIVER_WEIGHTS_FORMULAS_H

#include "driver/names.h"
#include "driver/pipeline.h"

typedef struct Formulas Formulas;

// The texts may repeat. They are compiled together, through the pipeline's cache, and last as long
// as its arena.
Formulas *formulas_load(Pipeline *pipeline, Names texts);

// The type and shape of a formula's result, without data.
Array formula_result(const Formulas *formulas, const char *text);

void formula_run(const Formulas *formulas, const char *text, const Array *sources, Array result);

#endif
