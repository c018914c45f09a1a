// What passes and planners may know of a machine. They read these fields, never a name.
#ifndef KILN_IR_TARGET_H
#define KILN_IR_TARGET_H

#include <stdbool.h>

#include "ir/support/diagnostics.h"

typedef struct Target {
  const char *name;   // as the user spells it
  const char *isa;    // the instructions that code may use, as LLVM names them
  const char *tuning; // the processor whose timings LLVM assumes
  int level;          // the x86-64 level, 1 to 4, that the CPU must reach
  int vector_bytes;
  int vector_registers;
  bool has_fma;          // `fma` is one instruction
  bool has_rounding;     // so are `floor`, `ceil`, `trunc` and `round`
  bool has_f16_casts;    // so are casts between f16 and f32
  bool has_masked_loads; // for elements of 4 and 8 bytes
  bool has_lane_masks;   // loads and stores of any element take a mask at no cost
} Target;

// The target of an ISA level's or a CPU's name; false if there is none.
bool target_from_name(const char *name, Target *target);
Target target_of_level(int level);
void target_suggest(Suggestion *suggestion);

#endif
