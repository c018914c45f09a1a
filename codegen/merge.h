// Several objects as one, as `ld -r` and `objcopy --localize-symbol` would make it.
#ifndef KILN_CODEGEN_MERGE_H
#define KILN_CODEGEN_MERGE_H

#include "ir/support/map.h"
#include "ir/support/text.h"

typedef struct MergeInput {
  Text object;
  Map names; // from some of its symbols' names to new ones
} MergeInput;

// Of objects that LLVM made, with no more than MOST_ELF_SECTIONS in all. Appends the result, which
// exports what the first input does; what the others define becomes local.
void merge_objects(const MergeInput *inputs, int count, Text *out);

#endif
