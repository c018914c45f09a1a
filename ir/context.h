// The home of interned nodes. Every index and expression points back to its context, so that only
// leaf constructors need to be given one. A context belongs to one thread at a time.
#ifndef KILN_IR_CONTEXT_H
#define KILN_IR_CONTEXT_H

#include "ir/support/diagnostics.h"
#include "ir/support/map.h"

typedef struct Ir {
  Arena *arena;
  Diagnostics *diagnostics;
  Position position;         // given to the nodes made from now on
  const struct Facts *facts; // hold wherever the nodes made from now on are evaluated
  struct Remarks *remarks;   // NULL unless someone wants them
  Map atoms, indices, exprs;
  int next_id; // ids order nodes by creation, which keeps output independent of addresses
} Ir;

Ir *ir_create(Diagnostics *diagnostics);

#endif
