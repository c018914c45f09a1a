// The differences between two texts, line by line.
#ifndef KILN_IR_SUPPORT_DIFF_H
#define KILN_IR_SUPPORT_DIFF_H

#include "ir/support/files.h"

// Appends a unified diff that `patch` can apply, or nothing if the files are equal. It is the
// shortest possible unless over a thousand lines have moved.
void diff_write(MemoryFile before, MemoryFile after, Text *out);

#endif
