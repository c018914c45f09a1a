// One compilation of a subject, of just the variant that its arguments reach.
#ifndef KILN_DRIVER_BENCH_CANDIDATE_H
#define KILN_DRIVER_BENCH_CANDIDATE_H

#include "driver/bench/subject.h"

typedef struct Candidate {
  const Subject *subject;
  Diagnostics diagnostics; // with the arena of all that follows
  Unit *unit;              // lowered
  const Variant *variant;
  const Chooser *chooser;
  Jit *code; // NULL until it is loaded
  JitEntries entries;
} Candidate;

// Runs the passes with these settings or, for NULL, those of the pipeline's tuning. Fails if they
// do. The result lasts as long as the subject's arrays, unless it is released sooner.
Candidate *candidate_plan(const Subject *subject, const Settings *settings);
Candidate *candidate_plan_with_rivals(const Subject *subject, const Settings *settings);

void candidate_load(Candidate *candidate);
void candidate_release(Candidate *candidate);

#endif
