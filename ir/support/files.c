// No descriptor is open when a function here fails, because `fail` does not return.
#include "ir/support/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// The functions in this file that return an int return 0 or an errno.

static int read_all(int file, size_t limit, Text *text) {
  struct stat status;
  if (fstat(file, &status) != 0)
    return errno;
  if (S_ISREG(status.st_mode)) {
    if ((size_t)status.st_size > limit)
      return EFBIG;
    text->capacity = (size_t)status.st_size + 1;
    text->data = arena_alloc(text->arena, text->capacity);
  }
  char buffer[16 * 1024];
  for (ssize_t count; (count = read(file, buffer, sizeof buffer)) != 0;) {
    if (count < 0 && errno == EINTR)
      continue;
    if (count < 0)
      return errno;
    if ((size_t)count > limit - text->length)
      return EFBIG;
    text_append(text, buffer, (size_t)count);
  }
  return 0;
}

static void check_reading(Diagnostics *diagnostics, Position named_at, const char *path,
                          size_t limit, int error) {
  if (error == EFBIG)
    fail(diagnostics, named_at, "'%s' is larger than the limit of %zu bytes", path, limit);
  if (error)
    fail(diagnostics, named_at, "cannot read '%s': %s", path, strerror(error));
}

Text file_read(Diagnostics *diagnostics, Position named_at, const char *path, size_t limit) {
  Text text = {.arena = diagnostics->arena};
  int file = open(path, O_RDONLY | O_CLOEXEC);
  int error = file < 0 ? errno : read_all(file, limit, &text);
  if (file >= 0)
    close(file);
  check_reading(diagnostics, named_at, path, limit, error);
  return text;
}

Text standard_input_read(Diagnostics *diagnostics, size_t limit) {
  Text text = {.arena = diagnostics->arena};
  check_reading(diagnostics, NOWHERE, STANDARD_INPUT, limit, read_all(STDIN_FILENO, limit, &text));
  return text;
}

static int make_one_folder(const char *path) {
  if (mkdir(path, 0777) == 0)
    return 0;
  int error = errno;
  struct stat status;
  if (stat(path, &status) != 0)
    return error;
  return S_ISDIR(status.st_mode) ? 0 : ENOTDIR;
}

void folder_make(Diagnostics *diagnostics, const char *path) {
  size_t end = 0;
  do {
    end += strspn(path + end, "/");
    end += strcspn(path + end, "/");
    int error = make_one_folder(arena_string(diagnostics->arena, path, end));
    if (error)
      fail(diagnostics, NOWHERE, "cannot make the folder '%s': %s", path, strerror(error));
  } while (path[end]);
}

const char *folder_make_private(Diagnostics *diagnostics, const char *parent) {
  char *path = arena_format(diagnostics->arena, "%s/.kiln-XXXXXX", parent);
  if (!mkdtemp(path))
    fail(diagnostics, NOWHERE, "cannot write in '%s': %s", parent, strerror(errno));
  return path;
}

void folder_remove(Arena *arena, const char *path) {
  DIR *folder = opendir(path);
  if (!folder)
    return;
  for (const struct dirent *entry; (entry = readdir(folder));)
    unlink(arena_format(arena, "%s/%s", path, entry->d_name));
  closedir(folder);
  rmdir(path);
}

static int write_all(int file, const char *data, size_t size) {
  while (size) {
    ssize_t count = write(file, data, size);
    if (count < 0 && errno == EINTR)
      continue;
    if (count < 0)
      return errno;
    data += count;
    size -= (size_t)count;
  }
  return 0;
}

static int create_file(const char *path, const MemoryFile *contents) {
  int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file < 0)
    return errno;
  int error = write_all(file, contents->data, contents->size);
  return close(file) != 0 && !error ? errno : error;
}

// One file on its way to `path`. The other two paths are in a private folder beside it.
typedef struct Replacement {
  const char *path, *new_path, *old_path;
  bool kept_old, placed_new;
} Replacement;

// A hard link keeps the old file in place until the new one covers it. Where the file system has
// none, the old file moves aside.
static int keep_old(Replacement *replacement) {
  struct stat status;
  if (lstat(replacement->path, &status) != 0)
    return errno == ENOENT ? 0 : errno;
  if (S_ISDIR(status.st_mode))
    return EISDIR;
  replacement->kept_old = link(replacement->path, replacement->old_path) == 0 ||
                          rename(replacement->path, replacement->old_path) == 0;
  return replacement->kept_old ? 0 : errno;
}

static int replace(Replacement *replacement) {
  int error = keep_old(replacement);
  if (error)
    return error;
  replacement->placed_new = rename(replacement->new_path, replacement->path) == 0;
  return replacement->placed_new ? 0 : errno;
}

static void undo(const Replacement *replacement) {
  if (replacement->kept_old)
    rename(replacement->old_path, replacement->path);
  else if (replacement->placed_new)
    unlink(replacement->path);
}

void files_write(Diagnostics *diagnostics, const char *folder, const MemoryFile *files, int count) {
  Arena *arena = diagnostics->arena;
  folder_make(diagnostics, folder);
  const char *staging = folder_make_private(diagnostics, folder);
  Replacement *replacements = NEW_ARRAY(arena, Replacement, count);
  const char *latest = folder;
  int error = 0;
  for (int i = 0; i < count && !error; i++) {
    latest = arena_format(arena, "%s/%s", folder, files[i].name);
    replacements[i] = (Replacement){.path = latest,
                                    .new_path = arena_format(arena, "%s/new%d", staging, i),
                                    .old_path = arena_format(arena, "%s/old%d", staging, i)};
    error = create_file(replacements[i].new_path, &files[i]);
  }
  for (int i = 0; i < count && !error; i++) {
    latest = replacements[i].path;
    error = replace(&replacements[i]);
  }
  for (int i = count - 1; i >= 0 && error; i--)
    undo(&replacements[i]);
  folder_remove(arena, staging);
  if (error)
    fail(diagnostics, NOWHERE, "cannot write '%s': %s", latest, strerror(error));
}

bool path_has_extension(const char *path, const char *extension) {
  const char *dot = strrchr(path, '.');
  return dot && strcmp(dot, extension) == 0;
}

const char *path_beside(Arena *arena, const char *file, const char *path) {
  const char *slash = *path == '/' ? NULL : strrchr(file, '/');
  return arena_format(arena, "%.*s%s", slash ? (int)(slash + 1 - file) : 0, file, path);
}

void file_write(Diagnostics *diagnostics, const char *path, Text contents) {
  const char *slash = strrchr(path, '/');
  MemoryFile file = {slash ? slash + 1 : path, text_string(&contents), contents.length};
  files_write(diagnostics, path_beside(diagnostics->arena, path, "."), &file, 1);
}
