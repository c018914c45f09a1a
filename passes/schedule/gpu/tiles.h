// The loops of a contraction on a GPU, once the size of its tiles is chosen.
#ifndef KILN_PASSES_SCHEDULE_GPU_TILES_H
#define KILN_PASSES_SCHEDULE_GPU_TILES_H

#include "passes/schedule/gpu/gpu.h"

struct Tile {
  int issuers; // the threads that issue one multiplication: 1, or those of a matrix unit
  int rows, columns, slice, thread_block;
  int row_sharers; // threads, or warps with matrix units
};

typedef struct Contraction {
  Stage *stage;
  const Var *rows, *columns, *reduced; // `reduced` is NULL if the stage is no contraction
  Exprs parts;       // of the update, which each depend on only one of the two axes
  bool is_product;   // it sums the products of its two parts
  MatrixUnits units; // those of the target that take it
} Contraction;

Contraction describe_contraction(GpuCase chosen, const Kernel *kernel);
Streams packed_streams(Contraction contraction);
int extent_in(Tile tile, Contraction contraction, const Var *axis);
bool tile_fits(GpuCase chosen, Contraction contraction, Tile tile); // in shared memory
void narrow_factors(GpuCase chosen, Kernel *kernel);                // factors.c
void plan_thread_block_tiles(GpuCase chosen, Kernel *kernel);

#endif
