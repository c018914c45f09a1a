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

#include "ir/support/staging.h"

// The functions in this file that return an int return 0 or an errno.

static int read_all(int file, size_t limit, Text *text) {
  struct stat status;
  if (fstat(file, &status) != 0)
    return errno;
  if (S_ISREG(status.st_mode)) {
    if ((size_t)status.st_size > limit)
      return EFBIG;
    text->capacity = (size_t)status.st_size + 1;
    text->data = arena_try_alloc(text->arena, text->capacity);
    if (!text->data)
      return ENOMEM;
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
    fail(diagnostics, named_at, "cannot read '%s': %s", path,
         error == ENOMEM ? "out of memory" : strerror(error));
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

static int make_one_folder(const char *path, mode_t mode) {
  if (mkdir(path, mode) == 0)
    return 0;
  int error = errno;
  struct stat status;
  if (stat(path, &status) != 0)
    return error;
  return S_ISDIR(status.st_mode) ? 0 : ENOTDIR;
}

static void make_folders(Diagnostics *diagnostics, const char *path, mode_t last_mode) {
  size_t end = 0;
  do {
    end += strspn(path + end, "/");
    end += strcspn(path + end, "/");
    bool is_last = !path[end + strspn(path + end, "/")];
    int error =
        make_one_folder(arena_string(diagnostics->arena, path, end), is_last ? last_mode : 0777);
    if (error)
      fail(diagnostics, NOWHERE, "cannot make the folder '%s': %s", path, strerror(error));
  } while (path[end]);
}

void folder_make(Diagnostics *diagnostics, const char *path) {
  make_folders(diagnostics, path, 0777);
}

void folder_make_for_user(Diagnostics *diagnostics, const char *path) {
  make_folders(diagnostics, path, 0700);
}

static int compare_names(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

FolderEntries folder_entries(Arena *arena, const char *path) {
  FolderEntries names = {0};
  DIR *folder = opendir(path);
  if (!folder)
    return names;
  for (const struct dirent *entry; (entry = readdir(folder));)
    if (entry->d_name[0] != '.')
      PUSH(arena, names, arena_format(arena, "%s", entry->d_name));
  closedir(folder);
  if (names.count)
    qsort((void *)names.items, (size_t)names.count, sizeof *names.items, compare_names);
  return names;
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

size_t memory_file_size(const MemoryFile *file) {
  size_t size = file->size;
  FOR_EACH (span, file->rest)
    size += span.size;
  return size;
}

Text memory_file_text(Arena *arena, const MemoryFile *file) {
  Text text = {.arena = arena};
  text_reserve(&text, memory_file_size(file));
  text_append(&text, file->data, file->size);
  FOR_EACH (span, file->rest) {
    text_append(&text, span.data, span.size);
    span_release(span);
  }
  return text;
}

static int write_span(int file, ByteSpan span) {
  enum { STEP_BYTES = 32 << 20 };
  int error = 0;
  for (size_t at = 0; !error && at < span.size; at += STEP_BYTES) {
    ByteSpan step = {(const char *)span.data + at, span.size - at, span.is_mapped};
    step.size = step.size < STEP_BYTES ? step.size : STEP_BYTES;
    error = write_all(file, step.data, step.size);
    span_release(step);
  }
  return error;
}

int file_create(const char *path, const MemoryFile *contents) {
  int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file < 0)
    return errno;
  int error = write_all(file, contents->data, contents->size);
  FOR_EACH (span, contents->rest)
    error = error ? error : write_span(file, span);
  return close(file) != 0 && !error ? errno : error;
}

// One change on its way. Its two other paths are in a staging folder beside the file.
typedef struct FileStep {
  FileChange change;
  const char *folder, *new_path, *old_path;
  Staging *opened; // NULL if it shares that of the step before
  bool kept_old, placed_new;
} FileStep;

// A hard link keeps the old file in place until the new one covers it. Where the file system has
// none, the old file moves aside.
static int keep_old(FileStep *step) {
  const char *path = step->change.path;
  struct stat status;
  if (lstat(path, &status) != 0)
    return errno == ENOENT ? 0 : errno;
  if (S_ISDIR(status.st_mode))
    return EISDIR;
  step->kept_old = (!step->change.removes && link(path, step->old_path) == 0) ||
                   rename(path, step->old_path) == 0;
  return step->kept_old ? 0 : errno;
}

// Nothing can fail after the last step, so that one never has to be undone.
static int take(FileStep *step, bool is_last) {
  int error = is_last && !step->change.removes ? 0 : keep_old(step);
  if (error || step->change.removes)
    return error;
  step->placed_new = rename(step->new_path, step->change.path) == 0;
  return step->placed_new ? 0 : errno;
}

static void undo(const FileStep *step) {
  if (step->kept_old)
    rename(step->old_path, step->change.path);
  else if (step->placed_new)
    unlink(step->change.path);
}

// These two leave the step that failed in `at`.

static int stage(Arena *arena, FileStep *steps, int count, int *at) {
  const Staging *staging = NULL;
  for (*at = 0; *at < count; ++*at) {
    FileStep *step = &steps[*at];
    if (!staging || strcmp(step->folder, step[-1].folder) != 0) {
      Staging *next = NEW(arena, Staging);
      int error = staging_open(next, step->folder);
      if (error)
        return error;
      staging = step->opened = next;
    }
    step->new_path = arena_format(arena, "%s/new%d", staging->path, *at);
    step->old_path = arena_format(arena, "%s/old%d", staging->path, *at);
    FileChange change = step->change;
    MemoryFile contents = {change.path, change.data, change.size, change.rest};
    int error = change.removes ? 0 : file_create(step->new_path, &contents);
    if (error)
      return error;
  }
  return 0;
}

// It allocates nothing, so memory cannot run out half way.
static int commit(FileStep *steps, int count, int *at) {
  for (*at = 0; *at < count; ++*at) {
    int error = take(&steps[*at], *at == count - 1);
    for (int i = *at; error && i >= 0; i--)
      undo(&steps[i]);
    if (error)
      return error;
  }
  return 0;
}

void files_change(Diagnostics *diagnostics, FileChanges changes) {
  Arena *arena = diagnostics->arena;
  FileStep *steps = NEW_ARRAY(arena, FileStep, changes.count);
  FOR_EACH (change, changes) {
    const char *slash = strrchr(change.path, '/');
    const char *folder =
        slash ? arena_string(arena, change.path, slash == change.path ? 1 : slash - change.path)
              : ".";
    steps[change_at] = (FileStep){change, .folder = folder};
    folder_make(diagnostics, folder);
  }
  int at = 0;
  int error = stage(arena, steps, changes.count, &at);
  if (!error)
    error = commit(steps, changes.count, &at);
  for (int i = changes.count - 1; i >= 0; i--)
    if (steps[i].opened)
      staging_close(steps[i].opened);
  if (error)
    fail(diagnostics, NOWHERE, "cannot %s '%s': %s", steps[at].change.removes ? "remove" : "write",
         steps[at].change.path, strerror(error));
}

void files_write(Diagnostics *diagnostics, const char *folder, const MemoryFile *files, int count) {
  Arena *arena = diagnostics->arena;
  folder_make(diagnostics, folder);
  FileChanges changes = {0};
  for (const MemoryFile *file = files; file < files + count; file++)
    PUSH(arena, changes,
         (FileChange){path_in(arena, folder, file->name), file->data, file->size,
                      .rest = file->rest});
  files_change(diagnostics, changes);
}

const char *path_in(Arena *arena, const char *folder, const char *name) {
  return arena_format(arena, "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", name);
}

const char *path_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

const char *path_stem(Arena *arena, const char *path) {
  const char *name = path_name(path), *dot = strrchr(name, '.');
  return dot ? arena_string(arena, name, (size_t)(dot - name)) : name;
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
  FileChange change = {path, .data = text_string(&contents), .size = contents.length};
  files_change(diagnostics, (FileChanges){.items = &change, .count = 1});
}
