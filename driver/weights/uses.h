// The consts that a lowered function reads, and how to make those that passes have derived. It is
// plain data, which the cache keeps beside the code.
#ifndef KILN_DRIVER_WEIGHTS_USES_H
#define KILN_DRIVER_WEIGHTS_USES_H

#include "driver/cache/record.h"
#include "ir/unit.h"

typedef LIST(int) ConstNumbers;

typedef struct ConstOrigin {
  const char *formula; // NULL for a const that the frontend read
  ConstNumbers sources;
} ConstOrigin;

typedef struct ConstUses {
  LIST(ConstOrigin) origins; // by number
  ConstNumbers read;         // each once
} ConstUses;

ConstUses const_uses_of(const Unit *unit);

void const_uses_write(const ConstUses *uses, Text *record);

// Breaks the reader unless the record suits the function, which may be at any level.
ConstUses const_uses_read(RecordReader *reader, const Function *function);

#endif
