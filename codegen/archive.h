// Static libraries.
#ifndef KILN_CODEGEN_ARCHIVE_H
#define KILN_CODEGEN_ARCHIVE_H

#include "ir/support/files.h"

// Appends an `ar` file of x86-64 ELF objects, with the index of symbols that linkers need. The same
// objects always give the same bytes.
void archive_write(const MemoryFile *objects, int count, Text *out);

#endif
