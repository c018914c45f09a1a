// The planners for contractions on a CPU, and the parts that they are made of.
#ifndef KILN_PASSES_SCHEDULE_PRODUCTS_PRODUCTS_H
#define KILN_PASSES_SCHEDULE_PRODUCTS_PRODUCTS_H

#include "passes/schedule/loops.h"

// No f32 state of a contraction takes more terms in a row.
enum { CONTRACTION_CHAIN = 512 };

enum { FEW_ROWS = 16, WIDEST_TILE = 64 };

// A contraction, with the lanes along its columns and copies along its rows.
typedef struct Product {
  Stage *stage;
  const Var *rows, *columns;
  const Target *target;
  Stages left, right; // the packs
  Tiling tile;
} Product;

// blocks.c. Plans a kernel whose first stage is a contraction, and whose other stages only finish
// its result. Says whether it was one.
bool plan_contraction(Schedule *schedule, Kernel *kernel, const Target *target);
Stages epilogue_of(const Kernel *kernel);
Axes batch_of(const Product *product);
// A new root, and the parallel loops over all axes but the rows.
Nest *add_items(Kernel *kernel, const Product *product, int64_t columns);

// consts.c
bool is_const_load(const Expr *part);

// words.c. Where the target gains by it, rewrites the stage to take several terms at each point.
void join_terms_in_words(Product *product);

// few_rows.c
bool can_read_in_place(const Product *product); // the right operand, without a pack
bool suits_few_rows(const Product *product);
void plan_few_rows(Kernel *kernel, Product product, int most_rows);

// online.c. Plans a kernel of online stages. Says whether that covers all sizes; if not, the
// kernel is left to plan for the rest.
bool plan_online_softmax(Schedule *schedule, Kernel *kernel, const Target *target, MathMode math);

// orient.c. Chooses the rows and columns, which may flatten some of the kernel's axes.
Product orient_product(Kernel *kernel, const Target *target);

// tiles.c
bool is_plain_load(const Expr *part);
bool runs_along_terms(const Product *product, const Expr *load);
bool is_unpacked_window(const Product *product, const Expr *part);
Tiling register_tile(const Product *product, int widest); // in lanes
Tiling tile_lanes(const Product *product);                // without the rows
void pack_operands(Product *product);                     // rewrites the stage to read the packs
// Each is for the current ranges, apart from those of `points`.
void add_left_packs(Nest *parent, const Product *product, Axes points);
void add_right_packs(Nest *parent, const Product *product, Axes points);
// With the tile's lanes, so that locals lie as the tile has them.
Nest *add_along_columns(Nest *parent, const Product *product, Stages stages, Axes axes);
Nest *add_row_tiles(Nest *parent, const Product *product);
Nest *add_copies(Nest *parent, const Var *axis, int count, Tail tail);
// Each takes the current tile. The first returns the outermost loop over the terms.
Nest *add_terms(Nest *parent, const Product *product);
void add_tile_epilogue(Nest *parent, const Product *product, Stages stages);

#endif
