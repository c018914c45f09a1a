// After its loop, a counter is a number. A store that would use its name as an index is refused,
// since the same words would store one element in Python and all of them in index notation.
#ifndef KILN_FRONTENDS_LANG_COUNTERS_H
#define KILN_FRONTENDS_LANG_COUNTERS_H

#include "frontends/lang/scope.h"

// For a store, or an `if` that holds only stores.
void refuse_counter_as_index(Scope *scope, const Statement *statement);

#endif
