// What each of MindSpore's operators means.
#ifndef KILN_FRONTENDS_MINDSPORE_OPERATORS_H
#define KILN_FRONTENDS_MINDSPORE_OPERATORS_H

#include "frontends/lang/scope.h"

typedef enum OperatorTraits {
  // A literal has no width. A plain operand that meets one in FRACTAL_NZ is cut into blocks.
  ON_ELEMENTS = 1 << 0,
  // Operands in FRACTAL_NZ are put back into rows, and such a result is cut into blocks.
  ON_MATRICES = 1 << 1,
  ON_COMPLEX = 1 << 2,
  // The formula's first item is the new value of the first operand, and the rest are the results.
  UPDATES = 1 << 3,
  // The defaults serve even in a file that hides its attrs.
  ASSUMES_DEFAULTS = 1 << 4,
  // It means something else in the other kind of file.
  ONLY_FUSED = 1 << 5,
  ONLY_TBE = 1 << 6,
} OperatorTraits;

// `names`, `operands` and `attrs` are words with spaces between. The formula sees the operands, the
// attrs, and the first result's type and shape as `T` and `shape`.
typedef struct KernelOperator {
  const char *names;
  const char *operands; // `bias?` may be None, and `parts...` is a tuple of all that are left
  // In the order of `attr_desc`, and of the literals that may follow the operands. `axis[]` is a
  // tuple even if the file has one number, `=` gives a default, and `_` is not read.
  const char *attrs;
  const char *formula; // gives the result, or a tuple of several
  unsigned traits;
  Object (*build)(Scope *scope); // where no formula can say it
} KernelOperator;

// They end with one that has no names.
extern const KernelOperator kernel_operators[];

// Ignores case and underscores, since TBE also writes `reduce_sum_d`. NULL if there is none.
const KernelOperator *find_kernel_operator(const char *name, bool is_tbe);

// The end of a message about a name that was not found.
const char *kernel_operator_advice(Arena *arena, const char *name);

typedef LIST(const char *) NameList;

NameList split_words(Arena *arena, const char *text); // of NULL too

#endif
