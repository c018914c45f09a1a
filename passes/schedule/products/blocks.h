// The planner of tiled contractions, for CPUs and GPUs. A target says how large the blocks are, and
// how the worker that takes one covers it: a core with a tile of registers at a time, or a GPU's
// thread block with all its threads at once.
#ifndef KILN_PASSES_SCHEDULE_PRODUCTS_BLOCKS_H
#define KILN_PASSES_SCHEDULE_PRODUCTS_BLOCKS_H

#include "ir/tensor/rewrite.h"
#include "passes/schedule/loops.h"

typedef struct Product {
  Stage *stage;
  const Var *rows, *columns;
  const Target *target;
  Stages left, right; // the packs
  Stages epilogue;
  Tiling tile; // of a core, with the lanes along the columns and copies along the rows
  // The sums of one block of terms, which `stage` scales and adds up; or NULL. Its axes are those
  // of `stage` and its reduced ones.
  Stage *inner;
} Product;

typedef struct Worker Worker;

struct Worker {
  const Index *rows; // in a block
  int64_t columns, terms;
  int pipeline_stages; // the blocks of terms that are in flight, if several are
  bool keeps_left;     // neighbouring items share their left operand; else their right

  void (*add_pack)(const Worker *worker, Nest *parent, const Product *product, Stage *pack);
  // The loops that add the current terms to the current tile. It gives the outermost.
  Nest *(*add_update)(const Worker *worker, Nest *parent, const Product *product);
  void (*add_epilogue)(const Worker *worker, Nest *parent,
                       const Product *product); // in a tile or an item
};

// Gives a kernel's empty root its loops.
void plan_blocks(const Kernel *kernel, const Product *product, const Worker *worker);

// A copy of a part of the update over these axes, whose load takes its place in the rewriter.
Stage *pack_part(Product *product, Rewriter *rewriter, const Expr *part, Axes axes);

Axes product_domain(const Product *product);
Exprs product_parts(const Product *product); // as `contraction_parts`, of both stages
Axes batch_of(const Product *product);       // its axes but the rows and columns

// The parallel loops over all axes but the rows, for items that share their right operand.
Nest *add_items(const Kernel *kernel, const Product *product, int64_t columns);

Nest *add_row_tiles(Nest *parent, const Product *product);

#endif
