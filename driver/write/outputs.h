// What a command may write: never over a file that it reads, nor over source or compiled code that
// is someone else's.
#ifndef KILN_DRIVER_WRITE_OUTPUTS_H
#define KILN_DRIVER_WRITE_OUTPUTS_H

#include "driver/names.h"
#include "ir/support/files.h"

// Fails if the path leads to the same file as one of the inputs.
void check_not_an_input(const char *path, Names inputs, Diagnostics *diagnostics);

// Also fails if the file is someone else's.
void check_output(const char *path, Names inputs, Diagnostics *diagnostics);

// The files that one command writes into a folder.
typedef struct Outputs {
  const char *folder;
  const MemoryFile *files;
  int count;
  Names inputs;
  // The rest is for a build.
  const char *library, *hash; // the manifest's
  Names kin;                  // shell patterns for all that a build of the library might write
  FileChange depfile;         // has no path if there is none
} Outputs;

// Checks them all, and then writes them all or none, in turn with other processes. Those of the
// library's other files that kiln made for another manifest are removed in the same step.
void outputs_write(const Outputs *outputs, Diagnostics *diagnostics);

#endif
