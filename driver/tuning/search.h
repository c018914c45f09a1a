// Looks for the choices with which a subject runs fastest.
#ifndef KILN_DRIVER_TUNING_SEARCH_H
#define KILN_DRIVER_TUNING_SEARCH_H

#include "driver/bench/candidate.h"

typedef struct Search Search;

// A rival's duel with the best code so far.
typedef struct TunerMeasurement {
  const Selection *selection;
  Rival rival;
  double seconds, best_seconds; // of a whole call, at the least
} TunerMeasurement;

struct Search {
  Subject *subject;
  const char *path; // of the tuning file, which is brought up to date at each gain; or NULL
  double deadline;  // by `timings_now`
  // The seconds for each of this many calls.
  double (*time)(Subject *subject, const Candidate *candidate, int calls);
  void (*show)(const Search *search); // before each candidate; may be NULL
  void (*tell)(const Search *search,
               const TunerMeasurement *measurement); // after each; may be NULL

  // What it has found so far. Its texts are in the pipeline's arena.
  TuningEntry entry;
  int tried;
  double usual_seconds, best_seconds;
  bool is_complete; // no candidate is left to try
};

double time_candidate(Subject *subject, const Candidate *candidate, int calls);

// Starts from the entry that the pipeline's tuning has for the subject, if there is one.
void search_run(Search *search);

// `310 us with the usual choices, 250 us with these`.
const char *search_gain_text(const Search *search);

#endif
