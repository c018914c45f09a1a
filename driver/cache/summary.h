// All that a library needs of a lowered unit besides its code. An entry keeps it beside the code,
// so that a hit runs no pass.
#ifndef KILN_DRIVER_CACHE_SUMMARY_H
#define KILN_DRIVER_CACHE_SUMMARY_H

#include "driver/cache/record.h"
#include "driver/weights/uses.h"
#include "ir/unit.h"

typedef struct Summary {
  const char *declarations; // its part of the header
  const char *manifest;     // and of the manifest
  ConstUses consts;
  LIST(Diagnostic) warnings;
} Summary;

// Without warnings.
Summary summary_of(const Unit *unit);

// The places in a function that passes warn about. A stored warning names one by its number, so it
// points to the right line wherever the function has moved to.
typedef LIST(Position) Landmarks;

// Of a function that has yet to be lowered.
Landmarks landmarks_of(const Function *function);

// False if a warning is at a place that cannot be stored.
bool summary_write(const Summary *summary, Landmarks landmarks, Text *record);

// Breaks the reader if the record is not a summary of this function.
Summary summary_read(RecordReader *reader, const Function *function, Landmarks landmarks);

#endif
