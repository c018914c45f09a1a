// Finding chains among a function's stages.
#ifndef KILN_PASSES_SCHEDULE_CHAINS_FIND_H
#define KILN_PASSES_SCHEDULE_CHAINS_FIND_H

#include "passes/schedule/chains/chain.h"

// Stages that can be one kernel: nothing outside both reads one of them and is read by one.
typedef struct Linked {
  Stages stages; // in the function's order
  Chain chain;   // copies of them, on axes that they share
  Map axes;      // for each stage a Map, from its axes to the indices that they become
  Map followers; // the set of stages outside that depend on them
  Stages leaked; // those by rows and keys that a stage outside reads
} Linked;

typedef LIST(Linked *) LinkedChains;

// The chains that should each be a kernel, of which no two share a stage.
LinkedChains find_chains(const Function *function, const Target *target);

// Those whose stages stand in a row and have one number as `fused`, each under its first stage.
Map find_marked_chains(const Function *function);

// A chain that would be one of those, and gain enough by it, if the stages outside computed what
// it leaks again. NULL if there is none.
const Linked *find_leaking_chain(const Function *function, const Target *target);

#endif
