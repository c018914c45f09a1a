// The rest of system.h for Linux, but for the count of cores.
#include "runtime/linux/linux.h"

#ifdef __linux__

#ifdef __x86_64__
enum { FUTEX = 202 };
#else
enum { FUTEX = 98 };
#endif
enum { WAIT_IN_PROCESS = 128, WAKE_IN_PROCESS = 129 };

// As of the first thread.
static Cores usable;

RUNTIME_LINKAGE bool SYSTEM(prepare_threads)(void (*forget)(void)) {
  RUNTIME_SYMBOL(process_cores)(&usable);
  return pthread_atfork(NULL, NULL, forget) == 0;
}

// A thread inherits the affinity of its parent, which may be a single core.
RUNTIME_LINKAGE void SYSTEM(settle_in)(void) {
  enum { SET_NAME = 15 };
  prctl(SET_NAME, "kiln");
  sched_setaffinity(0, sizeof usable, &usable);
}

RUNTIME_LINKAGE void SYSTEM(sleep_while)(_Atomic uint32_t *word, uint32_t value) {
  syscall(FUTEX, word, WAIT_IN_PROCESS, value, NULL);
}

RUNTIME_LINKAGE void SYSTEM(wake)(_Atomic uint32_t *word) {
  syscall(FUTEX, word, WAKE_IN_PROCESS, 1);
}

RUNTIME_LINKAGE int32_t SYSTEM(core)(void) {
  return sched_getcpu();
}

// Linux often starts or wakes a thread on its waker's core, above all in a virtual machine, and may
// leave both there for tens of milliseconds. A narrower mask moves the thread at once.
RUNTIME_LINKAGE void SYSTEM(leave_core)(int32_t core, int32_t wanted) {
  Cores cores;
  if (core < 0 || core != sched_getcpu() || sched_getaffinity(0, sizeof cores, &cores) != 0 ||
      count_cores(&cores) < wanted)
    return;
  Cores others = cores;
  others.words[core / 64] &= ~(UINT64_C(1) << core % 64);
  if (sched_setaffinity(0, sizeof others, &others) == 0)
    sched_setaffinity(0, sizeof cores, &cores);
}

RUNTIME_LINKAGE void SYSTEM(advise)(void *memory, size_t size) {
  enum { HUGE_PAGE_BYTES = 2 << 20, USE_HUGE_PAGES = 14 };
  if (size > HUGE_PAGE_BYTES + PAGE_BYTES)
    madvise(memory, size - size % PAGE_BYTES, USE_HUGE_PAGES);
}

// Files of /proc have no size.
RUNTIME_LINKAGE char *SYSTEM(read_text)(const char *path) {
  int file = open(path, OPEN_FLAGS);
  char *text = NULL;
  for (size_t length = 0; file >= 0;) {
    char *longer = realloc(text, length + PAGE_BYTES + 1);
    int64_t count = longer ? read(file, longer + length, PAGE_BYTES) : -1;
    text = longer ? longer : text;
    if (count < 0) {
      free(text);
      text = NULL;
    } else {
      text[length += (size_t)count] = '\0';
    }
    if (count <= 0) {
      close(file);
      break;
    }
  }
  return text;
}

static uintptr_t take_address(const char **at) {
  uintptr_t address = 0;
  for (; **at != '-' && **at != ' ' && **at; ++*at)
    address = 16 * address + (uintptr_t)(**at <= '9' ? **at - '0' : **at - 'a' + 10);
  *at += **at != '\0';
  return address;
}

// Each line of the map starts with a range of addresses, and ends with a path.
RUNTIME_LINKAGE char *SYSTEM(path_of)(const void *address, char *room) {
  char *maps = SYSTEM(read_text)("/proc/self/maps");
  const char *path = NULL;
  for (char *rest = maps; rest && !path;) {
    const char *at = strsep(&rest, "\n");
    uintptr_t begin = take_address(&at);
    if (begin <= (uintptr_t)address && (uintptr_t)address < take_address(&at))
      path = strchr(at, '/');
  }
  char *found =
      path && strlen(path) < LONGEST_PATH ? __builtin_memcpy(room, path, strlen(path) + 1) : NULL;
  free(maps);
  return found;
}

#endif
