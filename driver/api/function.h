// What stands behind a kiln_function. Only its table changes once it is made.
#ifndef KILN_DRIVER_API_FUNCTION_H
#define KILN_DRIVER_API_FUNCTION_H

#include "driver/api/boundary.h"
#include "driver/jit/table.h"

struct kiln_function {
  const char *name, *signature;
  LIST(const Param *) params; // those that are arguments
  LIST(kiln_parameter) parameters;
  const struct RuntimeOp *records;
  ShapeTable *table;
};

kiln_function *function_export(Arena *arena, Recipe recipe, int relax_after);

#endif
