// How many workers a call may use: the context's choice, else KILN_NUM_THREADS, else the cores in
// the process's affinity mask that its control group pays for.
#define _GNU_SOURCE
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "codegen/runtime/internal.h"

enum { SETTING_BYTES = 64 };

static int32_t at_most(int32_t limit, int64_t count) {
  return count < limit ? (int32_t)count : limit;
}

// Reads digits, or gives 0. Not strtol, whose symbol depends on the version of libc's headers.
static int64_t take_number(const char **at) {
  int64_t number = 0;
  for (; **at >= '0' && **at <= '9'; ++*at)
    number = at_most(INT32_MAX, 10 * number + (**at - '0'));
  return number;
}

// Leaves the start of a file in `text`, which is empty if the file cannot be read.
static void read_text(const char *path, char *text, size_t size) {
  int file = open(path, O_RDONLY | O_CLOEXEC);
  ssize_t length = file < 0 ? 0 : read(file, text, size - 1);
  text[length > 0 ? length : 0] = '\0';
  if (file >= 0)
    close(file);
}

// Reads up to two numbers from a control group's file.
static void read_setting(const char *mount, const char *group, const char *name, int64_t *numbers) {
  char path[PATH_MAX];
  char text[SETTING_BYTES] = "";
  if (snprintf(path, sizeof path, "%s%s/%s", mount, group, name) < (int)sizeof path)
    read_text(path, text, sizeof text);
  const char *at = text;
  numbers[0] = take_number(&at);
  at += *at == ' ';
  numbers[1] = take_number(&at);
}

static int32_t within_quota(int32_t cores, int64_t quota, int64_t period) {
  return quota && period ? at_most(cores, (quota + period - 1) / period) : cores;
}

RUNTIME_LINKAGE int32_t RUNTIME_SYMBOL(quota_cores)(const char *mount, const char *membership) {
  // Version 1 of control groups, as a container sees it.
  int64_t quota[2];
  int64_t period[2];
  read_setting(mount, "/cpu", "cpu.cfs_quota_us", quota);
  read_setting(mount, "/cpu", "cpu.cfs_period_us", period);
  int32_t cores = within_quota(MOST_WORKERS, quota[0], period[0]);

  // Version 2: a line "0::/a/b" names the group, and each group around it may set a quota.
  char text[PATH_MAX] = "\n";
  read_text(membership, text + 1, sizeof text - 1);
  char *group = strstr(text, "\n0::");
  if (!group)
    return cores;
  group += strlen("\n0::");
  for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
    *end = '\0';
    read_setting(mount, group, "cpu.max", quota);
    cores = within_quota(cores, quota[0], quota[1]);
  }
  return cores;
}

__attribute__((cold, noinline)) static int32_t find_default(void) {
  const char *setting = getenv("KILN_NUM_THREADS");
  int64_t chosen = setting ? take_number(&setting) : 0;
  if (chosen && !*setting)
    return at_most(MOST_WORKERS, chosen);
  cpu_set_t mask;
  int64_t cores = sched_getaffinity(getpid(), sizeof mask, &mask) == 0
                      ? CPU_COUNT(&mask)
                      : sysconf(_SC_NPROCESSORS_ONLN);
  int32_t quota = RUNTIME_SYMBOL(quota_cores)("/sys/fs/cgroup", "/proc/self/cgroup");
  return cores > 1 ? at_most(quota, cores) : 1;
}

RUNTIME_LINKAGE int64_t RUNTIME_SYMBOL(workers)(const kiln_context *context) {
  static _Atomic int32_t default_count;
  int32_t chosen = CONTEXT_FIELD(context, threads);
  if (chosen > 0)
    return at_most(MOST_WORKERS, chosen);
  // The first answer stands, because callers size their workspaces by it.
  if (!default_count)
    atomic_compare_exchange_strong(&default_count, &(int32_t){0}, find_default());
  return default_count;
}
