// The checks are made during the folder's turn, so no other kiln changes what they have seen.
#define _GNU_SOURCE
#include "driver/write/outputs.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "codegen/interface/manifest.h"
#include "driver/write/authorship.h"
#include "ir/support/system.h"

enum { LONGEST_PAUSE_NS = 10 * 1000 * 1000 };

static bool is_same_file(const struct stat *a, const char *path) {
  struct stat b;
  return stat(path, &b) == 0 && a->st_dev == b.st_dev && a->st_ino == b.st_ino;
}

static const char *find_input(const char *path, Names inputs) {
  struct stat status;
  if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
    FOR_EACH (input, inputs)
      if (is_same_file(&status, input))
        return input;
  return NULL;
}

void check_not_an_input(const char *path, Names inputs, Diagnostics *diagnostics) {
  const char *input = find_input(path, inputs);
  if (input)
    fail(diagnostics, NOWHERE,
         "'%s' would be replaced, but this command reads it%s; choose another place for the output",
         path, strcmp(input, path) ? arena_format(diagnostics->arena, " as '%s'", input) : "");
}

static void check_author(const char *path, const char *library, Diagnostics *diagnostics) {
  if (authorship_of(path, library, diagnostics) == AUTHOR_OTHER)
    fail(diagnostics, NOWHERE,
         "'%s' would be replaced, but it is not an earlier output of kiln; move it, or choose "
         "another place for the output%s",
         path, library ? " or another --name" : "");
}

void check_output(const char *path, Names inputs, Diagnostics *diagnostics) {
  check_not_an_input(path, inputs, diagnostics);
  check_author(path, NULL, diagnostics);
}

typedef struct Writing {
  const Outputs *outputs;
  Diagnostics *diagnostics;
} Writing;

static const char *path_of(const Writing *writing, const char *name) {
  return path_in(writing->diagnostics->arena, writing->outputs->folder, name);
}

static bool is_written(const Outputs *outputs, const char *name) {
  for (int i = 0; i < outputs->count; i++)
    if (strcmp(outputs->files[i].name, name) == 0)
      return true;
  return false;
}

static bool is_kin(const Outputs *outputs, const char *name) {
  FOR_EACH (pattern, outputs->kin)
    if (system_name_matches(pattern, name, 0))
      return true;
  return false;
}

// Bitcode and GPU kernels do not show their manifest. It is the one beside them, since a build that
// changes that removes them.
static bool is_stale(const Writing *writing, const char *path) {
  const Outputs *outputs = writing->outputs;
  Diagnostics *diagnostics = writing->diagnostics;
  if (access(path, R_OK) != 0 || find_input(path, outputs->inputs) ||
      authorship_of(path, outputs->library, diagnostics) != AUTHOR_KILN ||
      file_contains(path, outputs->hash, diagnostics))
    return false;
  const char *manifest =
      path_of(writing, arena_format(diagnostics->arena, "%s" MANIFEST_EXTENSION, outputs->library));
  return file_contains(path, MANIFEST_KEY, diagnostics) ||
         authorship_of(manifest, outputs->library, diagnostics) != AUTHOR_KILN ||
         !file_contains(manifest, outputs->hash, diagnostics);
}

static void add_removals(const Writing *writing, FileChanges *changes) {
  const Outputs *outputs = writing->outputs;
  Arena *arena = writing->diagnostics->arena;
  FolderEntries names = folder_entries(arena, outputs->folder);
  FOR_EACH (name, names)
    if (is_kin(outputs, name) && !is_written(outputs, name) &&
        is_stale(writing, path_of(writing, name)))
      PUSH(arena, *changes, (FileChange){path_of(writing, name), .removes = true});
}

static void check_depfile(const Writing *writing) {
  const Outputs *outputs = writing->outputs;
  const char *path = outputs->depfile.path;
  struct stat folder;
  if (is_kin(outputs, path_name(path)) && stat(outputs->folder, &folder) == 0 &&
      is_same_file(&folder, path_beside(writing->diagnostics->arena, path, ".")))
    fail(writing->diagnostics, NOWHERE,
         "the depfile cannot be '%s', which is the name of one of the library's files", path);
}

// Removals come first, so that even SIGKILL leaves no stale file beside a new manifest.
static void write_in_turn(void *state) {
  const Writing *writing = state;
  const Outputs *outputs = writing->outputs;
  Diagnostics *diagnostics = writing->diagnostics;
  FileChanges changes = {0};
  if (outputs->library)
    add_removals(writing, &changes);
  if (outputs->depfile.path) {
    check_depfile(writing);
    PUSH(diagnostics->arena, changes, outputs->depfile);
  }
  for (const MemoryFile *file = outputs->files; file < outputs->files + outputs->count; file++) {
    const char *path = path_of(writing, file->name);
    check_not_an_input(path, outputs->inputs, diagnostics);
    check_author(path, outputs->library, diagnostics);
    PUSH(diagnostics->arena, changes,
         (FileChange){path, file->data, file->size, .rest = file->rest});
  }
  files_change(diagnostics, changes);
  FOR_EACH (change, changes)
    if (change.removes)
      report(diagnostics, SEVERITY_WARNING, NOWHERE,
             "removed '%s', which no longer matches the header; add its kind to --emit to keep it "
             "up to date",
             change.path);
}

// A folder can be opened only to read, and so given only shared locks; it is the turn of whoever
// finds no other's. flock's would be simpler, but would wait for ever under `flock DIR make`. Where
// the file system has no locks, it is everyone's turn.
static void await_turn(int folder) {
  for (;;) {
    struct flock own = {.l_type = F_RDLCK}, other = {.l_type = F_WRLCK};
    if (fcntl(folder, F_OFD_SETLK, &own) != 0 || fcntl(folder, F_OFD_GETLK, &other) != 0 ||
        other.l_type == F_UNLCK)
      return;
    fcntl(folder, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
    // Two that back off together must not come back together.
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    nanosleep(&(struct timespec){.tv_nsec = now.tv_nsec * getpid() % LONGEST_PAUSE_NS}, NULL);
  }
}

void outputs_write(const Outputs *outputs, Diagnostics *diagnostics) {
  folder_make(diagnostics, outputs->folder);
  int folder = open(outputs->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder >= 0)
    await_turn(folder);
  bool written = diagnostics_try(diagnostics, write_in_turn, &(Writing){outputs, diagnostics});
  if (folder >= 0)
    close(folder);
  if (!written)
    give_up(diagnostics);
}
