// The CPU quota of the process's control group and of each group around it, in cgroup v1 and v2.
// Paths are on the heap, since the caller's stack may be small.
#include "runtime/linux/linux.h"

#ifdef __linux__

static char *join(const char *start, const char *middle, const char *end) {
  size_t first = strlen(start), second = strlen(middle), third = strlen(end) + 1;
  char *path = malloc(first + second + third);
  if (path) {
    __builtin_memcpy(path, start, first);
    __builtin_memcpy(path + first, middle, second);
    __builtin_memcpy(path + first + second, end, third);
  }
  return path;
}

static bool has_group(const char *hierarchy, const char *group) {
  char *path = join(hierarchy, group, "/");
  bool exists = path && access(path, 0) == 0;
  free(path);
  return exists;
}

// The first or second number in one of a group's files. It is 0 if there is none: "max" or "-1".
static int64_t read_setting(const char *hierarchy, const char *group, const char *name,
                            bool is_second) {
  char *path = join(hierarchy, group, name);
  char *text = path ? SYSTEM(read_text)(path) : NULL;
  const char *at = text;
  if (at && is_second && (at = strchr(at, ' ')))
    at++;
  int64_t setting = at ? take_number(&at) : 0;
  free(text);
  free(path);
  return setting;
}

static int32_t within_group(int32_t cores, const char *hierarchy, const char *group, bool is_v2) {
  int64_t quota = read_setting(hierarchy, group, is_v2 ? "/cpu.max" : "/cpu.cfs_quota_us", false);
  int64_t period = read_setting(hierarchy, group, is_v2 ? "/cpu.max" : "/cpu.cfs_period_us", is_v2);
  return quota && period ? at_most(cores, (quota + period - 1) / period) : cores;
}

// A container may have only its own group mounted, though paths still start at the host's root: for
// /docker/a1/job it has /job. So the path loses its first parts until it is found.
static int32_t within_groups(int32_t cores, const char *hierarchy, char *group, bool is_v2) {
  while (*group && !has_group(hierarchy, group))
    group = strchr(group + 1, strchr(group + 1, '/') ? '/' : '\0');
  for (char *end = strchr(group, '\0'); end; end = strrchr(group, '/')) {
    *end = '\0';
    cores = within_group(cores, hierarchy, group, is_v2);
  }
  return cores;
}

static bool lists_cpu(const char *controllers) {
  for (const char *at = controllers; (at = strstr(at, "cpu")); at++)
    if ((at == controllers || at[-1] == ',') && (!at[3] || at[3] == ','))
      return true;
  return false;
}

// A line is "0::/a/b" in v2. In v1 it is "4:cpu,cpuacct:/a/b", and the hierarchy is mounted under
// the name of its controllers, or as "cpu", or both.
static int32_t within_line(int32_t cores, const char *mount, char *line) {
  strsep(&line, ":");
  const char *controllers = strsep(&line, ":");
  char *group = line;
  if (!group || (*controllers && !lists_cpu(controllers)))
    return cores;
  if (!*controllers)
    return within_groups(cores, mount, group, true);
  char *hierarchy = join(mount, "/", has_group(mount, "/cpu") ? "cpu" : controllers);
  cores = hierarchy ? within_groups(cores, hierarchy, group, false) : cores;
  free(hierarchy);
  return cores;
}

RUNTIME_LINKAGE int32_t RUNTIME_SYMBOL(quota_cores)(const char *mount, const char *membership) {
  // The root of v1 counts even where the membership cannot be read.
  int32_t cores = within_group(MOST_WORKERS, mount, "/cpu", false);
  char *lines = SYSTEM(read_text)(membership);
  for (char *rest = lines; rest;)
    cores = within_line(cores, mount, strsep(&rest, "\n"));
  free(lines);
  return cores;
}

#endif
