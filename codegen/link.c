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

#include "codegen/symbols.h"
#include "ir/support/staging.h"
#include "runtime/runtime.h"

extern char **environ;

enum { LONGEST_QUOTED_LOG = 4000, PAUSE_NS = 500 * 1000 };

typedef struct LinkCommand {
  Diagnostics *diagnostics;
  const Triple *triple;
  const char *soname;
  Staging staging;
  const MemoryFile *objects;
  int count;
  LIST(const char *) command;
  SharedLibrary library;
} LinkCommand;

static const char *compiler_command(const Triple *triple) {
  const char *value = getenv("CC");
  return value && value[strspn(value, " \t")] ? value
         : triple == host_triple()            ? "cc"
                                              : triple->compiler;
}

static const char *path_in_folder(const LinkCommand *link, const char *name) {
  return path_in(link->diagnostics->arena, link->staging.path, name);
}

static void add_argument(LinkCommand *link, const char *argument) {
  PUSH(link->diagnostics->arena, link->command, argument);
}

static void add_words(LinkCommand *link, const char *words) {
  while (*(words += strspn(words, " \t"))) {
    size_t length = strcspn(words, " \t");
    add_argument(link, arena_string(link->diagnostics->arena, words, length));
    words += length;
  }
}

static const char *write_in_folder(const LinkCommand *link, const char *name,
                                   const MemoryFile *file) {
  const char *path = path_in_folder(link, name);
  int error = file_create(path, file);
  if (error)
    fail(link->diagnostics, NOWHERE, "cannot write '%s': %s", path, strerror(error));
  return path;
}

// The files are numbered, since the objects' own names may repeat.
static void add_objects(LinkCommand *link) {
  for (int i = 0; i < link->count; i++)
    add_argument(link, write_in_folder(link, arena_format(link->diagnostics->arena, "new%d.o", i),
                                       &link->objects[i]));
}

static pid_t start_compiler(const LinkCommand *link, const char *log) {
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
static int await_compiler(const LinkCommand *link, pid_t child) {
  int status = 0;
  for (int ending = 0; waitpid(child, &status, WNOHANG) == 0;) {
    if (!ending && (ending = staging_waiting_signal(&link->staging)))
      kill(child, ending);
    nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
  }
  return status;
}

static void run_compiler(const LinkCommand *link) {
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

static void add_linker_flag(LinkCommand *link, const char *format, const char *value) {
  if (!format)
    return;
  add_argument(link, "-Xlinker");
  add_argument(link, arena_format(link->diagnostics->arena, format, value));
}

// COFF has no hidden symbols, so a module-definition file names the others.
static const char *write_exports(const LinkCommand *link) {
  Arena *arena = link->diagnostics->arena;
  Text list = {.arena = arena};
  text_format(&list, "LIBRARY \"%s\"\nEXPORTS\n", link->soname);
  Symbols symbols = defined_symbols(arena, FORMAT_COFF, link->objects);
  FOR_EACH (symbol, symbols)
    if (!strpbrk(symbol, ".@") && strncmp(symbol, RUNTIME_PREFIX, strlen(RUNTIME_PREFIX)) != 0)
      text_format(&list, "  \"%s\"\n", symbol);
  return write_in_folder(link, "new0.def", &(MemoryFile){.data = list.data, .size = list.length});
}

static void take_output(const LinkCommand *link, const char *path, MemoryFile *file) {
  if (access(path, F_OK) != 0)
    fail(link->diagnostics, NOWHERE, "'%s' did not write %s; CC must name a C compiler",
         link->command.items[0], file->name);
  Text bytes = file_map(link->diagnostics, NOWHERE, path, SIZE_MAX);
  PUSH(link->diagnostics->arena, file->rest, (ByteSpan){bytes.data, bytes.length, bytes.is_mapped});
}

static void link_in_folder(void *state) {
  LinkCommand *link = state;
  const OperatingSystem *system = link->triple->system;
  const char *output = path_in_folder(link, "new0.so"), *imports = path_in_folder(link, "new0.lib");
  add_words(link, compiler_command(link->triple));
  add_words(link, system->link_flags);
  add_linker_flag(link, system->name_flag, link->soname);
  if (system->exports_flag)
    add_linker_flag(link, system->exports_flag, write_exports(link));
  add_linker_flag(link, system->imports_flag, imports);
  add_objects(link);
  add_words(link, system->libraries ? system->libraries : "");
  add_argument(link, "-o");
  add_argument(link, output);
  add_argument(link, NULL);
  run_compiler(link);
  take_output(link, output, &link->library.file);
  if (system->imports_flag)
    take_output(link, imports, &link->library.imports);
}

SharedLibrary link_shared(Diagnostics *diagnostics, const Triple *triple, const char *library,
                          const MemoryFile *objects, int count) {
  FileNames names = triple->system->names;
  LinkCommand link = {diagnostics, triple, arena_format(diagnostics->arena, names.shared, library),
                      .objects = objects, .count = count};
  link.library.file.name = link.soname;
  link.library.imports.name =
      names.imports ? arena_format(diagnostics->arena, names.imports, library) : NULL;
  const char *parent = temporary_folder();
  int error = staging_open(&link.staging, parent);
  if (error)
    fail(diagnostics, NOWHERE, "cannot write in '%s': %s", parent, strerror(error));
  bool linked = diagnostics_try(diagnostics, link_in_folder, &link);
  staging_close(&link.staging);
  if (!linked)
    give_up(diagnostics);
  return link.library;
}
