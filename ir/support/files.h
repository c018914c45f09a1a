// Whole files in and out. What the operating system refuses becomes a `fail`.
#ifndef KILN_IR_SUPPORT_FILES_H
#define KILN_IR_SUPPORT_FILES_H

#include "ir/support/diagnostics.h"
#include "ir/support/mapping.h"

// A file in memory. Its name has no folder.
typedef struct MemoryFile {
  const char *name;
  const void *data;
  size_t size;
  ByteSpans rest; // follow the data, and stay where they are, since they may be large
} MemoryFile;

size_t memory_file_size(const MemoryFile *file);             // with the rest
Text memory_file_text(Arena *arena, const MemoryFile *file); // a copy of it all

// The contents of a file or pipe of at most `limit` bytes. `named_at` is where errors point.
Text file_read(Diagnostics *diagnostics, Position named_at, const char *path, size_t limit);

// What messages call it.
#define STANDARD_INPUT "<stdin>"
Text standard_input_read(Diagnostics *diagnostics, size_t limit);

bool path_has_extension(const char *path, const char *extension); // with its dot

// Where a path leads that is written in `file`: unless it is absolute, from that file's folder.
const char *path_beside(Arena *arena, const char *file, const char *path);

const char *path_in(Arena *arena, const char *folder, const char *name);

// What follows the last slash, and that without its extension.
const char *path_name(const char *path);
const char *path_stem(Arena *arena, const char *path);

typedef struct FileChange {
  const char *path;
  const void *data;
  size_t size;
  ByteSpans rest;
  bool removes; // in place of writing
} FileChange;

typedef LIST(FileChange) FileChanges;

// Makes all the changes, and any folders that they need, or leaves all the old files. This thread's
// signals wait until it is done. Other processes see each file whole, old or new.
void files_change(Diagnostics *diagnostics, FileChanges changes);

// The same for files in one folder, and for one file.
void files_write(Diagnostics *diagnostics, const char *folder, const MemoryFile *files, int count);
void file_write(Diagnostics *diagnostics, const char *path, Text contents);

// Writes a file that does not exist yet, in place. Returns 0 or an errno.
int file_create(const char *path, const MemoryFile *contents);

// Makes a folder and its missing parents.
void folder_make(Diagnostics *diagnostics, const char *path);

// The same, but if the folder is new, only this user can enter it.
void folder_make_for_user(Diagnostics *diagnostics, const char *path);

typedef LIST(const char *) FolderEntries;

// The names in a folder that are not hidden, in order. None if it cannot be read.
FolderEntries folder_entries(Arena *arena, const char *path);

#endif
