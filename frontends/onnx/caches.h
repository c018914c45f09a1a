// A language model's cache of keys and values, updated in place. An input that a node extends into
// an output becomes one inout, and the output goes.
#ifndef KILN_FRONTENDS_ONNX_CACHES_H
#define KILN_FRONTENDS_ONNX_CACHES_H

#include "frontends/onnx/site.h"

// Marks the ports, if the options ask for that. Fails if there are none.
void find_caches(Model *model);

// Gives the parameter of such an input room along its axis, and returns the past within it.
Value import_cache(Importer *importer, Param *inout, const ModelPort *port, Shape shape);

bool is_cache(const Importer *importer, Value past);

// `concatenate((past, fresh), axis)`, which for a cache is a store into its room.
Value append_to_past(Site *site, Value past, Value fresh, int axis);

// If the past is a cache that has its own room, it becomes the present.
void update_cache(Site *site, Value past, Value present);

// Whether an input and an output are declared with one size along an axis.
bool have_one_size(const Model *model, const char *input, const char *output, size_t axis);

#endif
