// Looking after a cache's folder, which may be in use meanwhile. A folder that is missing counts as
// empty; any other trouble with it is a `fail`.
#ifndef KILN_DRIVER_CACHE_UPKEEP_H
#define KILN_DRIVER_CACHE_UPKEEP_H

#include "driver/cache/ledger.h"

typedef struct CacheSurvey {
  Size size;
  int64_t original_bytes; // before compression
  CacheTally tally;
} CacheSurvey;

CacheSurvey cache_survey(const Disk *disk, Diagnostics *diagnostics);

typedef struct Cleaning {
  Size removed, kept;
} Cleaning;

// These remove the damaged entries, those that are over the limits, and all of them. Clearing also
// starts the tally afresh.
Cleaning cache_verify(const Disk *disk, Diagnostics *diagnostics);
Cleaning cache_prune(const Disk *disk, Diagnostics *diagnostics);
Cleaning cache_clear(const Disk *disk, Diagnostics *diagnostics);

#endif
