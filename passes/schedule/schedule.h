// The passes that make a variant's schedule, in the order they run.
#ifndef KILN_PASSES_SCHEDULE_SCHEDULE_H
#define KILN_PASSES_SCHEDULE_SCHEDULE_H

#include "ir/schedule/schedule.h"

// Brings together the stages of contractions that share rows, and gives them a number as `fused`.
// What two such chains need is computed in both.
bool gather_chains(Variant *variant);

// Gives each scatter and loop bases that nothing reads from then on, to be updated in place. It
// first removes what earlier passes left dead, since each stage of a kernel must lead to a store.
bool copy_shared_bases(Variant *variant);

// Chooses the stages that share a kernel, and gives them a number as `fused`.
bool mark_groups(Variant *variant);

// Marks the new values that may go straight into an inout. The others take a temporary first.
bool mark_overwrites(Variant *variant);

// Makes a kernel of each group and each other stage, and a flat buffer of each tensor between them.
bool fuse(Variant *variant);

// Has the f32 scatters that may add many terms to an element gather those in f64.
bool accumulate_scatters(Variant *variant);

// Splits the axes that subscripts divide, which removes the divisions.
bool split_axes(Variant *variant);

// Joins neighbouring axes that every access walks as one.
bool merge_axes(Variant *variant);

// The same for the pixels and the channels of a stencil.
bool join_channels(Variant *variant);

// Gives a kernel with positions in its lanes a copy for sizes that fit in 32 bits.
bool split_small_sizes(Variant *variant);

// Gives the sizes that do not suit a chain's blocks to other kernels.
bool split_chains_by_sizes(Variant *variant);

// Gives each of a CPU's kernels the choices of its cheapest plan. With open sizes, copies of it may
// take some of its calls.
bool choose_plans(Variant *variant);

// The rewrites that those choices call for.
bool split_reductions_into_chunks(Variant *variant);
bool form_dot_products(Variant *variant);
bool add_packs(Variant *variant);

// Has a chain with a softmax take its keys in one sweep, with a running maximum.
bool make_softmax_online(Variant *variant);

// Gives each kernel its loop tree.
bool plan(Variant *variant);

// Gives a vector that multiplies a matrix an axis of one row.
bool add_single_rows(Variant *variant);

// Gives a product of narrow numbers a copy for the sizes at which its rows are whole words.
bool split_whole_words(Variant *variant);

// Replaces the packs of consts by consts that are packed already.
bool pack_consts(Unit *unit);

// Makes the stores to optional outputs, and the kernels that only those need, conditional.
bool skip_absent_outputs(Variant *variant);

#endif
