// What the files that walk a loop tree share.
#ifndef KILN_PASSES_LOOP_WALK_H
#define KILN_PASSES_LOOP_WALK_H

#include "passes/loop/lowering.h"

typedef struct Walk {
  void (*action)(Lowering *lowering, const Level *level); // NULL to compute
  const Level *level;
  const Stage *stage;
  bool fills_slot; // in a software pipeline, it takes the shared locals and not the rest
} Walk;

// nests.c. Walks the loop's body with its axis narrowed to one piece.
void walk_piece(Lowering *lowering, const Nest *loop, Walk walk, Range piece);

// serial.c
void walk_serial(Lowering *lowering, const Nest *loop, Walk walk, Range range);
// Gives a computed size or count a name, which keeps the indices made from it small.
const Index *bind_size(Lowering *lowering, const Index *size, int64_t least, int64_t most);

// software_pipeline.c
void walk_pipelined(Lowering *lowering, const Nest *loop, Range range);
void walk_piece_in_slot(Lowering *lowering, const Nest *loop, Range range, Instr *number,
                        Instr *slot, bool fills_slot);
Instr *take_slot(InstrBuilder *builder, Instr *variable, int slots); // and moves the variable on

// warp_specialization.c
void consume_slices(Lowering *lowering, const Nest *loop, Range range);

// peel.c
void walk_peeled(Lowering *lowering, const Nest *loop, Range range, int64_t step, int64_t lanes);

#endif
