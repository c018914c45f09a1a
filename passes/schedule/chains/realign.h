// Rewrites that put what a chain reads by rows and keys on the chain's own axes.
#ifndef KILN_PASSES_SCHEDULE_CHAINS_REALIGN_H
#define KILN_PASSES_SCHEDULE_CHAINS_REALIGN_H

#include "passes/schedule/chains/find.h"

// Undoes the reshapes between a softmax's head and its tail. Each says whether it changed anything.
bool realign_softmaxes(Function *function);

// Inlines the maps that read no data, such as the random numbers of a dropout.
bool inline_generators(const Linked *linked);

#endif
