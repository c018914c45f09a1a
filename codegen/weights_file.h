// Consts in a file beside their library, which maps it.
#ifndef KILN_CODEGEN_WEIGHTS_FILE_H
#define KILN_CODEGEN_WEIGHTS_FILE_H

#include "codegen/const_object.h"
#include "codegen/stubs.h"

#define WEIGHTS_EXTENSION ".weights"
#define LOAD_WEIGHTS_SUFFIX "_load_weights"

typedef struct WeightsFile {
  MemoryFile file;
  const char *symbol; // of the records
  ByteSpan records;   // the MappedConsts, as they start
  LinkedConsts consts;
  // LIBRARY_load_weights, and the hidden function that the code must call in place of the runtime's
  // `load_weights`.
  Stub stubs[2];
  Renaming loader;
} WeightsFile;

// Each symbol must end in a digest of its const's bytes.
WeightsFile weights_file(Arena *arena, const char *library, LinkedConsts consts);

// Of a const's record among the records.
size_t weights_record_offset(int position);

// LIBRARY.weights.o, which defines the records, the consts' symbols and the stubs.
MemoryFile weights_object(Arena *arena, const Backend *backend, const WeightsFile *weights);

#endif
