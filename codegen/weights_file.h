// Consts in a file beside their library, which maps it.
#ifndef KILN_CODEGEN_WEIGHTS_FILE_H
#define KILN_CODEGEN_WEIGHTS_FILE_H

#include "codegen/const_object.h"

#define WEIGHTS_EXTENSION ".weights"
#define LOAD_WEIGHTS_SUFFIX "_load_weights"

typedef struct WeightsFile {
  MemoryFile file;
  // It defines the consts' symbols, LIBRARY_load_weights, and the hidden function that the code
  // must call in place of the runtime's `load_weights`.
  MemoryFile object;
  Renaming loader;
} WeightsFile;

// Each symbol must end in a digest of its const's bytes.
WeightsFile weights_file(Arena *arena, const char *library, LinkedConsts consts);

#endif
