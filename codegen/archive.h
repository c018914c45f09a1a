// Static libraries.
#ifndef KILN_CODEGEN_ARCHIVE_H
#define KILN_CODEGEN_ARCHIVE_H

#include "codegen/triple.h"

// An `ar` file of objects, with the index of symbols that linkers need. The same
// objects always give the same bytes.
MemoryFile archive_of(Arena *arena, ObjectFormat format, const char *name,
                      const MemoryFile *objects, int count);

// Ends the name of the member that has all of a library's code, where that is one object.
#define WHOLE_MEMBER_SUFFIX ".kiln.o"

#endif
