// Its streams are files in memory, so neither side ever waits for the other to read.
#define _GNU_SOURCE
#include "ir/support/process.h"
#include "ir/support/system.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { STREAMS = 3, PAUSE_NS = 1000 * 1000 };

// Returns 0 or an errno.
static int start(Process process, int *streams, pid_t *child) {
  for (int i = 0; i < STREAMS; i++)
    if ((streams[i] = system_memory_file()) < 0)
      return errno;
  size_t length = process.input.length;
  if (length && pwrite(streams[STDIN_FILENO], process.input.data, length, 0) != (ssize_t)length)
    return ENOMEM;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int i = 0; i < STREAMS; i++)
    posix_spawn_file_actions_adddup2(&actions, streams[i], i);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK); // to the empty set
  int error = posix_spawn(child, process.words[0], &actions, &attributes,
                          (char *const *)process.words, environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

static void await(pid_t child, double seconds, Ending *ending) {
  for (int64_t pauses = 0; waitpid(child, &ending->status, WNOHANG) == 0; pauses++) {
    if (seconds > 0 && (double)pauses * PAUSE_NS > seconds * 1e9 && !ending->is_late)
      ending->is_late = kill(child, SIGKILL) == 0;
    nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
  }
}

static Text read_stream(Arena *arena, int stream) {
  Text text = {.arena = arena};
  char part[BUFSIZ];
  for (ssize_t count; (count = pread(stream, part, sizeof part, (off_t)text.length)) > 0;)
    text_append(&text, part, (size_t)count);
  return text;
}

Ending process_run(Process process, Diagnostics *diagnostics) {
  int streams[STREAMS] = {-1, -1, -1};
  Ending ending = {0};
  pid_t child = 0;
  int error = start(process, streams, &child);
  if (!error) {
    await(child, process.seconds, &ending);
    ending.output = read_stream(diagnostics->arena, streams[STDOUT_FILENO]);
    ending.errors = read_stream(diagnostics->arena, streams[STDERR_FILENO]);
  }
  for (int i = 0; i < STREAMS && streams[i] >= 0; i++)
    close(streams[i]);
  if (error)
    fail(diagnostics, NOWHERE, "cannot run '%s': %s", process.words[0], strerror(error));
  return ending;
}

const char *ending_text(Arena *arena, const Ending *ending) {
  if (ending->is_late)
    return "does not end in time";
  return WIFEXITED(ending->status)
             ? arena_format(arena, "exits with %d", WEXITSTATUS(ending->status))
             : arena_format(arena, "is ended by signal %d", WTERMSIG(ending->status));
}
