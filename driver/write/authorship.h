// Who wrote a file that is in the way, going by what it holds. The marks are those that every
// release has left, and survive a change of line ends or indentation.
#ifndef KILN_DRIVER_WRITE_AUTHORSHIP_H
#define KILN_DRIVER_WRITE_AUTHORSHIP_H

#include "ir/support/diagnostics.h"

typedef enum Authorship {
  AUTHOR_KILN,
  AUTHOR_OTHER,   // source, or compiled code, without kiln's mark
  AUTHOR_UNKNOWN, // missing, empty, no plain file, or of a kind that has no marks, such as an array
} Authorship;

// Unless `library` is NULL, the files of any other library are not taken for kiln's. Fails if the
// file cannot be read.
Authorship authorship_of(const char *path, const char *library, Diagnostics *diagnostics);

bool file_contains(const char *path, const char *part, Diagnostics *diagnostics);

#endif
