// Descriptions to tensor IR.
#ifndef KILN_FRONTENDS_DESCRIPTION_H
#define KILN_FRONTENDS_DESCRIPTION_H

#include "frontends/vfs.h"
#include "ir/tensor/function.h"

// Appends a function for each op of a YAML description and each combination of its generics, in
// the file's order and each in a context of its own. Reports the errors of every op, and returns
// false if there were any.
bool read_description(const char *path, const void *bytes, size_t length, Diagnostics *diagnostics,
                      Functions *functions);

// The same, with the files that it names taken from a VFS. Unless `wanted` is NULL, ops that
// cannot give a function with that `op` are left out.
bool read_description_in(Vfs *vfs, const Source *source, const char *wanted,
                         Diagnostics *diagnostics, Functions *functions);

#endif
