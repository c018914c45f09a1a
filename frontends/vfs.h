// The files that descriptions name. A virtual file system (VFS) holds those that were given in
// memory, and keeps those that it reads from the disk, so reading a description again gives the
// same ops.
#ifndef KILN_FRONTENDS_VFS_H
#define KILN_FRONTENDS_VFS_H

#include <stdint.h>

#include "ir/support/files.h"

typedef struct Vfs Vfs;

// Two paths lead to one file if they have the same device and inode.
typedef struct FileFacts {
  uint64_t device, inode, size;
} FileFacts;

// Until it is sealed, it must be used with diagnostics in this same arena.
Vfs *vfs_create(Arena *arena);

// Puts a copy of the bytes in front of whatever the disk has at this path. False if the path is
// taken.
bool vfs_put(Vfs *vfs, const char *path, const void *bytes, size_t size);

// It maps large files, unless it is told this because they may change while it lasts.
void vfs_keep_copies(Vfs *vfs);

// From now on it leaves the disk alone and never changes, so threads may share it.
void vfs_seal(Vfs *vfs);

// NULL unless the path leads to a regular file.
const FileFacts *vfs_find(Vfs *vfs, Arena *scratch, const char *path);

typedef LIST(const char *) VfsPaths;

// Appends the path of each entry of a folder that is not hidden, in the order of their names. False
// unless the path leads to a folder that can be read.
bool vfs_list(Vfs *vfs, const char *path, VfsPaths *entries);

// Those that have led to a file or folder on the disk, in that order: what the result depends on.
VfsPaths vfs_paths(const Vfs *vfs);

// As `file_read`. The contents must not be changed.
Text vfs_read(Vfs *vfs, Diagnostics *diagnostics, Position named_at, const char *path,
              size_t limit);

#endif
