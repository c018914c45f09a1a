// The standard library.
#ifndef KILN_FRONTENDS_STD_STD_H
#define KILN_FRONTENDS_STD_STD_H

#include "ir/support/files.h"

// The descriptions that make it up, and then NULL.
extern const MemoryFile *const standard_files[];

#endif
