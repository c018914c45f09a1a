// The planners for contractions on a CPU, and the parts that they are made of.
#ifndef KILN_PASSES_SCHEDULE_PRODUCTS_PRODUCTS_H
#define KILN_PASSES_SCHEDULE_PRODUCTS_PRODUCTS_H

#include "passes/schedule/products/blocks.h"

// No f32 state of a contraction takes more terms in a row.
enum { CONTRACTION_CHAIN = 512 };

enum { WIDEST_TILE = 64 };

// cores.c
void plan_core_tiles(Kernel *kernel, Product product);
int64_t choose_columns(const Product *product, int guess); // in an item

#define WORD_PARTS "part" // the name of the axis that counts them

// vnni.c. Where the target gains by it, rewrites the stage to take several terms at each point.
// It may give the product an inner stage, which is for the caller to put in the kernel.
bool pack_terms_for_vnni(Product *product, PlanKind kind);
// The factors that it would load as words, or -1 if the target has no unit for the product.
int count_word_loads(const Product *product);

// consts.c. Whether a map could be, if it lies in panels.
bool is_packed_at_compile_time(const Stage *pack);

// few_rows.c
void plan_dots(Kernel *kernel, Product product);
void plan_streams(Kernel *kernel, Product product);

// orient.c
// The kinds of plan for a kernel whose first stage is a contraction, and whose other stages only
// finish its result. Any other kernel has only `rows`.
Options product_plans(const Kernel *kernel);
const Expr *large_const_of(const Stage *stage); // a load of the largest, or NULL
// Chooses the rows and columns for the kernel's kind of plan, which may join some of its axes.
void orient_product(Kernel *kernel);
Product product_of(const Kernel *kernel, const Target *target); // as its choices have it

// tiles.c
bool pack_kernel(Kernel *kernel, const Target *target);   // puts packs before its contraction
Tiling vector_tile(const Product *product, int widest);   // without its copies
Tiling register_tile(const Product *product, int widest); // in lanes
Tiling tile_lanes(const Product *product);                // without the rows
void pack_operands(Product *product);                     // rewrites the stage to read the packs
// For the current ranges, apart from those of `points`.
void add_pack(Nest *parent, const Product *product, Stage *pack, Axes points);
// With the tile's lanes, so that locals lie as the tile has them.
Nest *add_along_columns(Nest *parent, const Product *product, Stages stages, Axes axes);
Nest *add_copies(Nest *parent, const Var *axis, int count, Tail tail);
// Each takes the current tile. The first returns the outermost loop over the terms.
Nest *add_terms(Nest *parent, const Product *product);
void add_tile_epilogue(Nest *parent, const Product *product, Stages stages);

#endif
