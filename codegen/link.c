// Runs the C compiler, without a shell, on copies of the objects in a staging folder.
#include "codegen/link.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "ir/support/staging.h"

extern char **environ;

enum { LONGEST_QUOTED_LOG = 4000, PAUSE_NS = 500 * 1000 };

typedef struct Link {
  Diagnostics *diagnostics;
  const char *soname;
  Staging staging;
  const MemoryFile *objects;
  int count;
  LIST(const char *) command;
  Text library;
} Link;

static const char *compiler_command(void) {
  const char *value = getenv("CC");
  return value && value[strspn(value, " \t")] ? value : "cc";
}

static const char *path_in_folder(const Link *link, const char *name) {
  return path_in(link->diagnostics->arena, link->staging.path, name);
}

static void add_argument(Link *link, const char *argument) {
  PUSH(link->diagnostics->arena, link->command, argument);
}

static void add_words(Link *link, const char *words) {
  while (*(words += strspn(words, " \t"))) {
    size_t length = strcspn(words, " \t");
    add_argument(link, arena_string(link->diagnostics->arena, words, length));
    words += length;
  }
}

// The files are numbered, since the objects' own names may repeat.
static void add_objects(Link *link) {
  for (int i = 0; i < link->count; i++) {
    const char *path = path_in_folder(link, arena_format(link->diagnostics->arena, "new%d.o", i));
    int error = file_create(path, &link->objects[i]);
    if (error)
      fail(link->diagnostics, NOWHERE, "cannot write '%s': %s", path, strerror(error));
    add_argument(link, path);
  }
}

static pid_t start_compiler(const Link *link, const char *log) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log, O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &link->staging.callers_mask);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  char *const *arguments = (char *const *)link->command.items;
  pid_t child = 0;
  int error = posix_spawnp(&child, arguments[0], &actions, &attributes, arguments, environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error)
    fail(link->diagnostics, NOWHERE,
         "cannot run '%s' to link %s: %s; install a C compiler, name one in CC, or emit a static "
         "library",
         arguments[0], link->soname, strerror(error));
  return child;
}

// A signal that waits to end kiln is passed on, so that it does not wait for the whole link.
static int await_compiler(const Link *link, pid_t child) {
  int status = 0;
  for (int ending = 0; waitpid(child, &status, WNOHANG) == 0;) {
    if (!ending && (ending = staging_waiting_signal(&link->staging)))
      kill(child, ending);
    nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
  }
  return status;
}

static void run_compiler(const Link *link) {
  const char *log_path = path_in_folder(link, "new0.log");
  int status = await_compiler(link, start_compiler(link, log_path));
  if (status == 0)
    return;
  Text log = file_read(link->diagnostics, NOWHERE, log_path, SIZE_MAX);
  while (log.length && log.data[log.length - 1] == '\n')
    log.data[--log.length] = '\0';
  fail(link->diagnostics, NOWHERE, "'%s' could not link %s (%s %d)%s%.*s", link->command.items[0],
       link->soname, WIFEXITED(status) ? "status" : "signal",
       WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status), log.length ? ":\n" : "",
       LONGEST_QUOTED_LOG, text_string(&log));
}

static void link_in_folder(void *state) {
  Link *link = state;
  const char *output = path_in_folder(link, "new0.so");
  add_words(link, compiler_command());
  add_words(link, "-shared -static-libgcc -Wl,-z,defs,-z,noexecstack,--as-needed -Xlinker");
  add_argument(link, arena_format(link->diagnostics->arena, "-soname=%s", link->soname));
  add_objects(link);
  add_words(link, "-lm -lpthread -ldl -o");
  add_argument(link, output);
  add_argument(link, NULL);
  run_compiler(link);
  if (access(output, F_OK) != 0)
    fail(link->diagnostics, NOWHERE, "'%s' did not write %s; CC must name a C compiler",
         link->command.items[0], link->soname);
  link->library = file_map(link->diagnostics, NOWHERE, output, SIZE_MAX);
}

MemoryFile link_shared(Diagnostics *diagnostics, const char *soname, const MemoryFile *objects,
                       int count) {
  Link link = {.diagnostics = diagnostics, .soname = soname, .objects = objects, .count = count};
  const char *parent = temporary_folder();
  int error = staging_open(&link.staging, parent);
  if (error)
    fail(diagnostics, NOWHERE, "cannot write in '%s': %s", parent, strerror(error));
  bool linked = diagnostics_try(diagnostics, link_in_folder, &link);
  staging_close(&link.staging);
  if (!linked)
    give_up(diagnostics);
  MemoryFile library = {.name = soname};
  PUSH(diagnostics->arena, library.rest,
       (ByteSpan){link.library.data, link.library.length, link.library.is_mapped});
  return library;
}
