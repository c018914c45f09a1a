// The files of a generated library, made in memory.
#ifndef KILN_DRIVER_COMPILE_LIBRARY_H
#define KILN_DRIVER_COMPILE_LIBRARY_H

#include "driver/compile/batch.h"
#include "driver/pipeline.h"
#include "driver/weights/linker.h"

typedef struct Library {
  const char *name;
  const Triple *triple;
  Targets targets;
  Units units; // yet to be lowered
  Names kinds; // at least one, from `library_kinds`
  bool debug_info;
  bool is_plain; // of one target, for a CPU, with its consts embedded
  WeightsPlace weights;
} Library;

// The forms that a library's code can take: static, shared and so on.
Names library_kinds(Arena *arena);

// Why a library cannot have this name, or NULL if it can.
const char *library_name_problem(Arena *arena, const char *name);

typedef struct BuiltLibrary {
  const char *name;
  const char *hash; // of the manifest
  MemoryFiles files;
} BuiltLibrary;

// The header, the manifest, a file for each kind, and the runtime if one of those lacks it.
BuiltLibrary library_build(Pipeline *pipeline, const Library *library);

// Shell patterns, with GNU's extensions, for the files that a library has with any kinds, triples
// and targets. The runtime's objects are not among them, since libraries share those.
Names library_file_patterns(Arena *arena, const char *name);

#endif
