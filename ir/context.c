// A context lives in the arena of its diagnostics.
#include "ir/context.h"

Ir *ir_create(Diagnostics *diagnostics) {
  Arena *arena = diagnostics->arena;
  Ir *ir = NEW(arena, Ir);
  ir->arena = arena;
  ir->diagnostics = diagnostics;
  ir->atoms = ir->indices = ir->exprs = (Map){.arena = arena};
  return ir;
}
