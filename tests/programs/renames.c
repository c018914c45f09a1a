// A library to preload into kiln, which sends the process the signal SIGNAL once SIGNAL_AFTER
// renames have been made.
#define _GNU_SOURCE
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static long setting(const char *name) {
  const char *value = getenv(name);
  return value ? strtol(value, NULL, 10) : -1;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int rename(const char *from, const char *to) {
  static atomic_long renames;
  if (renames++ == setting("SIGNAL_AFTER"))
    kill(getpid(), (int)setting("SIGNAL"));
  return (int)syscall(SYS_rename, from, to);
}
