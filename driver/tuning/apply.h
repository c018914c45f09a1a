// Gives units the choices that tuning files have for them. What a file says in vain is a warning,
// so an old file never breaks a build.
#ifndef KILN_DRIVER_TUNING_APPLY_H
#define KILN_DRIVER_TUNING_APPLY_H

#include "driver/names.h"
#include "driver/tuning/file.h"
#include "frontends/vfs.h"

typedef struct Tuning {
  Names paths;
  bool is_read;
  bool is_quiet; // its warnings have been given
  TuningEntries entries;
  Map by_function; // from a name to its TuningEntries
} Tuning;

// Reads the files, unless that has been done. Call it before the units' functions change.
void tuning_apply(Tuning *tuning, Units units, Vfs *vfs, Diagnostics *diagnostics);

// Of entries for functions that are not among the units, which are a whole library.
void tuning_warn_of_strangers(const Tuning *tuning, Units units, Diagnostics *diagnostics);

// Of choices that the planners, now done with the unit, did not ask for.
void tuning_warn_of_unused(const Unit *unit);

#endif
