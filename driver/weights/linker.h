// Joins a library's code to its consts, which are embedded or lie in a file of weights. The library
// has equal consts once, whatever functions and targets read them.
#ifndef KILN_DRIVER_WEIGHTS_LINKER_H
#define KILN_DRIVER_WEIGHTS_LINKER_H

#include "codegen/weights_file.h"
#include "driver/compile/batch.h"
#include "driver/weights/store.h"

typedef enum WeightsPlace { WEIGHTS_AUTO, WEIGHTS_EMBEDDED, WEIGHTS_IN_FILE } WeightsPlace;

typedef struct Linker {
  Diagnostics *diagnostics;
  const Backend *backend;
  ObjectFormat format;
  const char *library;
  LIST(Weights) weights; // by unit
  LinkedConsts embedded;
  const WeightsFile *file; // NULL unless they lie there
} Linker;

Linker linker_create(Pipeline *pipeline, Batch *batch, Units units, const char *library,
                     WeightsPlace place);

// For a module of `count` units, from the one at `first`.
const ConstLinking *linker_linking(const Linker *linker, int first, int count);

// The object of the unit at a position, with the real names of its consts; and the objects that
// define those of all units.
Text linker_rename(const Linker *linker, Text object, int position);
void linker_add_objects(const Linker *linker, MemoryFiles *objects);

// The object of all the units, with those objects merged into it.
Text linker_merge(const Linker *linker, Text object);

// Text that changes with the consts of a unit; NULL if it has none.
const char *linker_digests(const Linker *linker, int position);

#endif
