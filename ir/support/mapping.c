// Mappings are never private and writable, so dropping their pages loses nothing.
#define _GNU_SOURCE // for madvise and mkostemp
#include "ir/support/mapping.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ir/support/files.h"
#include "ir/support/system.h"

enum { SMALLEST_MAPPED_FILE = 1 << 20 };

void span_release(ByteSpan span) {
  size_t before = (uintptr_t)span.data % (size_t)sysconf(_SC_PAGESIZE);
  if (span.is_mapped)
    madvise((char *)span.data - before, before + span.size, MADV_DONTNEED);
}

static void unmap(void *mapping) {
  munmap((void *)((ByteSpan *)mapping)->data, ((ByteSpan *)mapping)->size);
}

static void keep_mapping(Arena *arena, void *start, size_t size) {
  arena_defer(arena, unmap, arena_copy(arena, &(ByteSpan){start, size, true}, sizeof(ByteSpan)));
}

// The file lies over zeros, so that a NUL follows it as it does any text.
static void *map_with_nul(Arena *arena, const char *path, size_t size) {
  void *start = mmap(NULL, size + 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED)
    return MAP_FAILED;
  keep_mapping(arena, start, size + 1);
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return MAP_FAILED;
  start = mmap(start, size, PROT_READ, MAP_PRIVATE | MAP_FIXED, file, 0);
  int error = start == MAP_FAILED ? errno : 0;
  close(file);
  errno = error;
  return start;
}

Text file_map(Diagnostics *diagnostics, Position named_at, const char *path, size_t limit) {
  struct stat status;
  if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
      status.st_size < SMALLEST_MAPPED_FILE || (size_t)status.st_size > limit)
    return file_read(diagnostics, named_at, path, limit);
  size_t size = (size_t)status.st_size;
  void *start = map_with_nul(diagnostics->arena, path, size);
  if (start == MAP_FAILED)
    fail(diagnostics, named_at, "cannot read '%s': %s", path,
         errno == ENOMEM ? "out of memory" : strerror(errno));
  return (Text){diagnostics->arena, start, size, size + 1, .is_mapped = true};
}

const char *temporary_folder(void) {
  const char *folder = getenv("TMPDIR");
  return folder && folder[strspn(folder, " \t")] ? folder : "/tmp";
}

// The blocks are reserved, since a full disk would else be a signal at some store.
void *map_temporary_file(Diagnostics *diagnostics, Arena *arena, size_t size) {
  char *path = (char *)path_in(diagnostics->arena, temporary_folder(), "kiln-XXXXXX");
  int file = mkostemp(path, O_CLOEXEC);
  int error = file < 0 || unlink(path) != 0 ? errno : system_reserve_blocks(file, size);
  void *start = error ? NULL : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  error = start == MAP_FAILED ? errno : error;
  if (file >= 0)
    close(file);
  if (error)
    fail(diagnostics, NOWHERE,
         "cannot keep %zu MiB of consts in '%s': %s; name another folder in "
         "TMPDIR",
         size >> 20, temporary_folder(), error == ENOMEM ? "out of memory" : strerror(error));
  keep_mapping(arena, start, size);
  return start;
}
