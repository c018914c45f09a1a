// The names that a loop carries from round to round, and the search for their types and shapes.
#ifndef KILN_FRONTENDS_LANG_CARRIED_H
#define KILN_FRONTENDS_LANG_CARRIED_H

#include "frontends/lang/scope.h"
#include "ir/numpy/loops.h"

// Elaborates one round, in which the counter has this value.
typedef void Round(Scope *scope, const void *state, const Index *counter);

typedef struct LoopPlan {
  const char *counter;
  const Index *count; // NULL is no bound
  const char *stop;   // the name of a bool that ends the loop once it is true, or NULL
  Round *round;
  const void *state;
  bool may_write_out; // so it fails rather than leave a name without its value
} LoopPlan;

// Appends the loop, and binds each name that a round assigns to its value after the last.
void elaborate_rounds(Scope *scope, LoopPlan plan);

#endif
