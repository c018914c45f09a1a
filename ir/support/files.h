// Whole files in and out. What the operating system refuses becomes a `fail`.
#ifndef KILN_IR_SUPPORT_FILES_H
#define KILN_IR_SUPPORT_FILES_H

#include "ir/support/diagnostics.h"

// A file in memory. Its name has no folder.
typedef struct MemoryFile {
  const char *name;
  const void *data;
  size_t size;
} MemoryFile;

// The contents of a file or pipe of at most `limit` bytes. `named_at` is where errors point.
Text file_read(Diagnostics *diagnostics, Position named_at, const char *path, size_t limit);

// What messages call it.
#define STANDARD_INPUT "<stdin>"
Text standard_input_read(Diagnostics *diagnostics, size_t limit);

bool path_has_extension(const char *path, const char *extension); // with its dot

// Where a path leads that is written in `file`: unless it is absolute, from that file's folder.
const char *path_beside(Arena *arena, const char *file, const char *path);

// Writes all the files into a folder, which is made if need be, or leaves all the old ones. Other
// processes see each file whole, old or new.
void files_write(Diagnostics *diagnostics, const char *folder, const MemoryFile *files, int count);

// The same for one file.
void file_write(Diagnostics *diagnostics, const char *path, Text contents);

// Makes a folder and its missing parents.
void folder_make(Diagnostics *diagnostics, const char *path);

// Makes a new folder inside `parent` that only this user can enter, and returns its path.
const char *folder_make_private(Diagnostics *diagnostics, const char *parent);

// Removes a folder that holds only files, as far as it can.
void folder_remove(Arena *arena, const char *path);

#endif
