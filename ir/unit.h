// One exported function on its way through the compiler, at whichever level it has reached.
#ifndef KILN_IR_UNIT_H
#define KILN_IR_UNIT_H

#include "ir/target.h"
#include "ir/tensor/function.h"

typedef struct Schedule Schedule;
typedef struct Module Module;

typedef LIST(Target) Targets;

// The function's body for one target, where one guard holds.
typedef struct Variant {
  const Guard *guard; // NULL for the general variant
  Target target;
  const Facts *facts; // the function's checks, and the guard
  Function *body;
  Schedule *schedule; // NULL until it is planned
} Variant;

// How far a unit has come.
typedef enum UnitLevel { LEVEL_FUNCTION, LEVEL_VARIANTS, LEVEL_SCHEDULE, LEVEL_LOOPS } UnitLevel;

typedef struct Unit {
  const char *symbol;
  Function *function;
  Targets targets;          // the most demanding first
  LIST(Variant *) variants; // in the order they are tried; none until it is specialized
  Module *module;           // its loop IR; NULL until it is lowered
} Unit;

typedef LIST(Unit *) Units;

Unit *unit_create(Function *function, const char *symbol, Targets targets);

UnitLevel unit_level(const Unit *unit);
const char *level_name(UnitLevel level);

// Prints the lowest level that the unit has reached.
void unit_print(const Unit *unit, Text *out);

// Reports each broken invariant of that level, and says whether there was none.
bool unit_verify(const Unit *unit);

#endif
