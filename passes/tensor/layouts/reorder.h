// The rewrites that give tensors their layouts.
#ifndef KILN_PASSES_TENSOR_LAYOUTS_REORDER_H
#define KILN_PASSES_TENSOR_LAYOUTS_REORDER_H

#include "ir/tensor/function.h"

// The old dimension at each new place, outermost first.
typedef struct Layout {
  int order[MAX_RANK];
} Layout;

// A map that copies `source`, which `reader` then reads instead. Where the reader puts a constant
// in place of what lies outside `source`, the copy is padded with it, and the reader tests nothing.
// With `only_to_pad` that is the only reason for a copy, and the result is otherwise NULL.
Stage *read_through_copy(Stage *reader, Tensor *source, bool only_to_pad);

// Has `reader` read a new const of `owner`, which holds `source` in this layout.
void read_reordered_const(Function *owner, Stage *reader, Tensor *source, Layout layout);

// `layouts` has a Layout for some maps and reductions, none of whose results are taken whole.
void reorder_tensors(Function *function, const Map *layouts);

// Gives each stage with a `layout` directive that order, or fails. The axes that it names go
// innermost. Says whether any order changed.
bool obey_layout_directives(Function *function);

#endif
