// Shrinks a text while it keeps a property.
#ifndef KILN_DRIVER_REDUCE_REDUCE_H
#define KILN_DRIVER_REDUCE_REDUCE_H

#include "ir/support/diagnostics.h"

// Is given only texts that are smaller than the last which it accepted.
typedef bool Acceptor(void *state, const char *text, Diagnostics *diagnostics);

// Returns when no one edit of the last accepted text is accepted.
void reduce_text(const char *text, Acceptor *accepts, void *state, Diagnostics *diagnostics);

#endif
