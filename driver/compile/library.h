// The files of a generated library, made in memory.
#ifndef KILN_DRIVER_COMPILE_LIBRARY_H
#define KILN_DRIVER_COMPILE_LIBRARY_H

#include "driver/compile/batch.h"
#include "driver/pipeline.h"

typedef struct Library {
  const char *name;
  Targets targets;
  Units units; // yet to be lowered
  Names kinds; // at least one, from `library_kinds`
  bool debug_info;
} Library;

// The forms that a library's code can take: static, shared and so on.
Names library_kinds(Arena *arena);

// Why a library cannot have this name, or NULL if it can.
const char *library_name_problem(Arena *arena, const char *name);

// The header, the manifest, a file for each kind, and the runtime if one of those lacks it.
MemoryFiles library_files(Pipeline *pipeline, const Library *library);

#endif
