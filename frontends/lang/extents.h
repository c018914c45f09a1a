// The sizes of new tensors, which may be read from other tensors.
#ifndef KILN_FRONTENDS_LANG_EXTENTS_H
#define KILN_FRONTENDS_LANG_EXTENTS_H

#include "frontends/lang/scope.h"

#define CAPACITY_NAME "capacity"

// The first use adds it to the parameters, unless the signature names it.
const Index *function_capacity(Function *function);

// As `object_size`, but an integer that reads tensors becomes a length.
const Index *object_extent(Scope *scope, const Object *object, const char *what);

#endif
