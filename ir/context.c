// A context grows in the arena of its diagnostics.
#include "ir/context.h"

Ir *ir_create(Diagnostics *diagnostics) {
  Ir *ir = NEW(diagnostics->arena, Ir);
  ir_move(ir, diagnostics);
  return ir;
}

int ir_next_id(Ir *ir, uint64_t digest) {
  uint64_t place = (uint64_t)ir->position.line << 32 | (uint32_t)ir->position.column;
  ir->history = hash_mix(ir->history + 1, digest);
  ir->history_of_positions = hash_mix(ir->history_of_positions + 1, place);
  return ir->next_id++;
}

void ir_move(Ir *ir, Diagnostics *diagnostics) {
  ir->diagnostics = diagnostics;
  ir->scratch = ir->arena = ir->atoms.arena = ir->indices.arena = ir->exprs.arena =
      ir->proofs.arena = diagnostics->arena;
}
