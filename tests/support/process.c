// A child writes to unnamed files, which cannot fill up and block it as pipes can.
#include "tests/support/process.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

enum { STATUS_NOT_FOUND = 127, STATUS_SIGNALLED = 128 };

const char *kiln_program(void) {
  return KILN_BINARY_DIR "/kiln";
}

const char *c_compiler(void) {
  return KILN_C_COMPILER;
}

bool has_program(const char *name) {
  for (const char *folders = getenv("PATH"); folders && *folders;) {
    int length = (int)strcspn(folders, ":");
    if (access(arena_format(test_arena(), "%.*s/%s", length, folders, name), X_OK) == 0)
      return true;
    folders += length + (folders[length] == ':');
  }
  return false;
}

bool can_emulate_cpus(void) {
  if (skip_if_sanitizing_threads("QEMU runs out of memory on the sanitizer's mappings"))
    return false;
  if (has_program("qemu-x86_64"))
    return true;
  skip_test("qemu-user is not installed");
  return false;
}

static int spawn_and_wait(const char *const *arguments, FILE *out, FILE *err) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, fileno(out), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, fileno(err), STDERR_FILENO);
  pid_t child = 0;
  int error = posix_spawnp(&child, arguments[0], &actions, NULL, (char *const *)arguments, environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error)
    return STATUS_NOT_FOUND;
  int status = 0;
  while (waitpid(child, &status, 0) < 0)
    REQUIRE(errno == EINTR);
  return WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_SIGNALLED + WTERMSIG(status);
}

static const char *read_and_close(FILE *file) {
  off_t length = lseek(fileno(file), 0, SEEK_END);
  REQUIRE(length >= 0);
  char *text = arena_alloc(test_arena(), (size_t)length + 1);
  REQUIRE(pread(fileno(file), text, (size_t)length, 0) == length);
  fclose(file);
  return text;
}

Outcome run_program(const char *const *arguments) {
  REQUIRE(arguments[0]);
  Text command = {.arena = test_arena()};
  for (int i = 0; arguments[i]; i++)
    text_format(&command, "%s%s", i ? " " : "", arguments[i]);
  FILE *out = tmpfile();
  FILE *err = tmpfile();
  REQUIRE(out && err);
  int status = spawn_and_wait(arguments, out, err);
  Outcome outcome = {status, read_and_close(out), read_and_close(err), text_string(&command)};
  // Even where the test does not look at the status.
  if (strstr(outcome.err, "ThreadSanitizer:"))
    expect(HERE, false, "`%s` reports:\n%s", outcome.command, outcome.err);
  return outcome;
}

bool expect_status(Place place, Outcome outcome, int status) {
  return expect(place, outcome.status == status, "`%s` ended with status %d, not %d\n%s%s",
                outcome.command, outcome.status, status, outcome.out, outcome.err);
}
