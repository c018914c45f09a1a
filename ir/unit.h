// One exported function on its way through the compiler, at whichever level it has reached.
#ifndef KILN_IR_UNIT_H
#define KILN_IR_UNIT_H

#include "ir/target.h"
#include "ir/tensor/function.h"

typedef struct Schedule Schedule;
typedef struct Module Module;
struct Printer;

// The function's body for one target, where one guard holds.
typedef struct Variant {
  const Guard *guard; // NULL for the general variant
  Target target;
  const Facts *facts; // the function's checks, and the guard
  Function *body;
  Schedule *schedule; // NULL until it is planned
} Variant;

// Dumps start with these. A later version reads every earlier one.
#define TEXT_HEADING "kiln-ir"
enum { TEXT_VERSION = 2 };

// How far a unit has come.
typedef enum UnitLevel { LEVEL_FUNCTION, LEVEL_VARIANTS, LEVEL_SCHEDULE, LEVEL_LOOPS } UnitLevel;

typedef struct Unit {
  const char *symbol;
  Function *function;
  Targets targets;           // the most demanding first; all CPUs or all GPUs
  LIST(Variant *) variants;  // in the order they are tried; none until it is specialized
  LIST(const char *) passes; // the name of each that has run, once for each time
  Module *module;            // its loop IR; NULL until it is lowered
  bool is_from_dump;         // and so may have been edited
} Unit;

typedef LIST(Unit *) Units;

Unit *unit_create(Function *function, const char *symbol, Targets targets);

// The GPUs among the targets, or the CPUs.
Targets targets_of_kind(Arena *arena, Targets targets, bool is_gpu);

bool unit_is_gpu(const Unit *unit);
UnitLevel unit_level(const Unit *unit);
const char *level_name(UnitLevel level);

// Gives it another symbol, and its routines the names that follow from that.
void unit_rename(Unit *unit, const char *symbol);

// Prints the lowest level that the unit has reached, with all that compiling further needs.
void unit_print(const Unit *unit, Text *out);
void unit_print_with(struct Printer *printer, const Unit *unit);

// The same without the header, which changes with every pass.
void unit_print_function(const Unit *unit, Text *out);

// Reports each broken invariant of that level, and says whether there was none.
bool unit_verify(const Unit *unit);

#endif
