// The rule that tells Make or Ninja which files a build has read.
#ifndef KILN_DRIVER_CLI_DEPFILE_H
#define KILN_DRIVER_CLI_DEPFILE_H

#include "driver/pipeline.h"
#include "driver/write/outputs.h"

typedef struct Depfile {
  const char *path;
  bool is_for_cmake; // which rewrites it for one of the two
} Depfile;

// Makes the rule one of the outputs or, if it goes to a pipe or the like, writes it now. Unless it
// is for CMake, this fails if a path has a character that the two tools cannot both be given.
void depfile_add(Depfile depfile, Outputs *outputs, const Pipeline *pipeline);

#endif
