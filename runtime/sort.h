// The routine that a CPU's kernel calls for each row of a sort.
#ifndef KILN_RUNTIME_SORT_H
#define KILN_RUNTIME_SORT_H

#include "runtime/runtime.h"

// Fills `order` with the positions of the `wanted` least of `count` keys: the least first, and
// equal keys by rising position. Places from `count` on are left alone. The keys are signed
// integers of 4 or 8 bytes. `room` is 2 * count + 4096 words to work in.
void RUNTIME_SYMBOL(sort)(const void *keys, int64_t key_bytes, int64_t count, int64_t *order,
                          int64_t wanted, void *room);

#endif
