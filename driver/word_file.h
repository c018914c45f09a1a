// Files that kiln writes for people to keep: lines of words, with `#` comments, under a heading
// that gives the version. The heading may come again, so files can be joined end to end.
#ifndef KILN_DRIVER_WORD_FILE_H
#define KILN_DRIVER_WORD_FILE_H

#include <stdint.h>

#include "frontends/vfs.h"

const Source *word_file_read(Vfs *vfs, const char *path, Diagnostics *diagnostics);

typedef struct WordFormat {
  const char *heading;
  int version;      // the latest; every earlier one is read too
  const char *noun; // "a file of shapes"
} WordFormat;

typedef struct Scanner {
  Diagnostics *diagnostics;
  const WordFormat *format;
  const char *line, *at;
  Position position; // of the latest word
  bool has_heading;
} Scanner;

Scanner scanner_create(const Source *source, const WordFormat *format, Diagnostics *diagnostics);

// Goes to the next line that has words and is no heading, and returns the first. NULL at the end.
const char *scanner_next_line(Scanner *scanner);

// NULL at the end of the line, or at a comment.
const char *scanner_next_word(Scanner *scanner);

// False for NULL too.
bool word_as_integer(const char *word, int64_t *value);

// Is given the old contents, which are empty if there is no file, and writes the new.
typedef void WordFileEdit(const Source *old, Text *edited, void *state);

// Replaces a file in one step, or fails and leaves it as it was. Processes take turns.
void word_file_edit(const char *path, WordFileEdit *edit, void *state, Diagnostics *diagnostics);

#endif
