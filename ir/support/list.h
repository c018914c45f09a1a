// Growable arrays in an arena. A zeroed list is empty.
#ifndef KILN_IR_SUPPORT_LIST_H
#define KILN_IR_SUPPORT_LIST_H

#include "ir/support/arena.h"

#define LIST(Type)                                                                                 \
  struct {                                                                                         \
    Type *items;                                                                                   \
    int count, capacity;                                                                           \
  }

// The item is evaluated first, so it may itself push to the list.
#define PUSH(arena, list, ...)                                                                     \
  do {                                                                                             \
    __typeof__(*(list).items) pushed_ = (__VA_ARGS__);                                             \
    (list).items =                                                                                 \
        list_grow(arena, (void *)(list).items, (list).count, &(list).capacity, sizeof pushed_);    \
    (list).items[(list).count++] = pushed_;                                                        \
  } while (0)

#define LAST(list) ((list).items[(list).count - 1])

// Binds `item` to a copy of each element of anything with `items` and `count`. `break` and
// `continue` work as usual, and `item##_at` is the element's position.
#define FOR_EACH(item, list)                                                                       \
  for (int item##_at = 0, item##_go = 1; item##_go && item##_at < (list).count; item##_at++)       \
  LIST_BIND(item, list)

#define FOR_EACH_REVERSED(item, list)                                                              \
  for (int item##_at = (list).count - 1, item##_go = 1; item##_go && item##_at >= 0; item##_at--)  \
  LIST_BIND(item, list)

#define LIST_BIND(item, list)                                                                      \
  for (__typeof__((void)0, *(list).items) item = (item##_go = 0, (list).items[item##_at]);         \
       !item##_go; item##_go = 1)

// Returns `items`, or a larger copy of it if there is no room for one more.
void *list_grow(Arena *arena, void *items, int count, int *capacity, size_t item_size);

#endif
