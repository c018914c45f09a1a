// The rule that tells Make or Ninja which files a build has read.
#ifndef KILN_DRIVER_CLI_DEPFILE_H
#define KILN_DRIVER_CLI_DEPFILE_H

#include "driver/compile/batch.h"

// The outputs are about to be written into `folder`. Fails, with nothing written, if a path has a
// character that the two tools cannot both be given.
void depfile_write(const char *path, const char *folder, MemoryFiles outputs,
                   const Pipeline *pipeline);

#endif
