// The home of interned nodes. Every index and expression points back to its context, so that only
// leaf constructors need to be given one. A context belongs to one thread at a time.
#ifndef KILN_IR_CONTEXT_H
#define KILN_IR_CONTEXT_H

#include "ir/support/diagnostics.h"
#include "ir/support/map.h"

typedef struct Ir {
  Arena *arena;
  Arena *scratch; // for what is no part of the IR; it is freed after each pass
  Diagnostics *diagnostics;
  Position position;         // given to the nodes made from now on
  const struct Facts *facts; // hold wherever the nodes made from now on are evaluated
  struct Remarks *remarks;   // NULL unless someone wants them
  struct Chooser *chooser;   // NULL unless the function is tuned
  struct Trial *trial;       // while the planners for CPUs are at work on a kernel
  struct Origins *origins;   // NULL unless a frontend has noted any
  bool keeps_kernels_apart;  // each is lowered, even if another is alike
  Map atoms, indices, exprs;
  Map proofs;  // the last attempt at each index
  int next_id; // ids order nodes by creation, which keeps output independent of addresses
  // Digests of the nodes in that order, which the text of a function leaves out, and of where in
  // their files they were made.
  uint64_t history, history_of_positions;
} Ir;

Ir *ir_create(Diagnostics *diagnostics);

// The id of a new node. Its digest must not depend on addresses.
int ir_next_id(Ir *ir, uint64_t digest);

// From now on the context reports to these diagnostics and grows in their arena, which has to last
// as long as it is used. This is how it passes to another thread.
void ir_move(Ir *ir, Diagnostics *diagnostics);

#endif
