// Works out a call's numbers from the shapes of its arrays.
#ifndef KILN_DRIVER_CALL_SOLVE_H
#define KILN_DRIVER_CALL_SOLVE_H

#include "driver/call/call.h"

// Finds the unknown dimensions and integer attrs, and joins the axes that `...` stands for. Fails
// if an array has the wrong shape, or if the arrays leave a dimension open. An attr that they leave
// open stays unknown.
void call_solve_shapes(Call *call, Diagnostics *diagnostics);

#endif
