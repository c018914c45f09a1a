// The instructions of one trip of a block, by kind.
#ifndef KILN_PASSES_SCHEDULE_COST_TALLY_H
#define KILN_PASSES_SCHEDULE_COST_TALLY_H

#include "passes/schedule/cost/model.h"

typedef struct PortTally {
  const CostModel *model;
  CostBlock *block;
  const Var *lane; // NULL for scalar code
  int lanes;
  double vectors;
  bool is_partial;       // some lanes are masked
  int known_rest;        // the others, if their number is a constant; else 0
  bool has_known_places; // no loop runs along the lanes, so conditions on them are constants
  bool has_branches;     // that guards make
  double border_share;   // of the trips, those whose lanes span a border of the row

  double arithmetic, multiplies; // the second are among the first
  double shuffles, loads, stores, scalars;
  double code;                      // instructions that are seldom run, but must be compiled
  double stalls;                    // cycles that nothing else overlaps
  double registers;                 // that states and transposes hold
  double pointers;                  // one for each copy that may repeat the one before
  double latency;                   // of the longest chain in the trip
  double recurrence;                // the latency from one trip's states to the next's
  double recurrence_trips, updates; // for which a state stays in its register, and in each of them
} PortTally;

// instructions.c
double count_evaluations(const PortTally *tally, Axes axes); // of what depends on these, in a trip
bool varies_in_lanes(const PortTally *tally, Axes axes);
void tally_index(PortTally *tally, const Index *index);

// accesses.c. `nodes` are those around the access.
double tally_load(PortTally *tally, const Expr *load, Exprs nodes); // gives the share that is new
void tally_result(PortTally *tally, const Stage *stage, Exprs nodes);

#endif
