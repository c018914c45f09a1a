// Growth for the lists of list.h.
#include "ir/support/list.h"

#include <string.h>

void *list_grow(Arena *arena, void *items, int count, int *capacity, size_t item_size) {
  if (count < *capacity)
    return items;
  *capacity = count < 2 ? 4 : 2 * count;
  void *larger = arena_alloc(arena, (size_t)*capacity * item_size);
  return count ? memcpy(larger, items, (size_t)count * item_size) : larger;
}
