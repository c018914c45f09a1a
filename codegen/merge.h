// Several objects as one, as `ld -r` and `objcopy --localize-symbol` would make it.
#ifndef KILN_CODEGEN_MERGE_H
#define KILN_CODEGEN_MERGE_H

#include "ir/support/map.h"
#include "ir/support/text.h"

typedef struct MergeInput {
  Text object;
  Map names;    // from some of its symbols' names to new ones
  bool exports; // else what it defines becomes local
} MergeInput;

// Of objects that LLVM or kiln made, with no more than MOST_ELF_SECTIONS in all. Appends the
// result. An input that exports a symbol must come before those that use it.
void merge_objects(const MergeInput *inputs, int count, Text *out);

#endif
