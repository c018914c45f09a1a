// The parts of system.h that are one call each.
#define _GNU_SOURCE
#include <fcntl.h>
#include <fnmatch.h>
#include <gnu/lib-names.h>
#include <sys/mman.h>

#include "ir/support/system.h"

const char system_own_program[] = "/proc/self/exe";
const char *const system_c_libraries[] = {LIBM_SO, LIBC_SO};

int system_memory_file(void) {
  return memfd_create("kiln", MFD_CLOEXEC);
}

int system_reserve_blocks(int file, size_t size) {
  return posix_fallocate(file, 0, (off_t)size);
}

int64_t system_modified_nanoseconds(const struct stat *status) {
  return (int64_t)((uint64_t)status->st_mtim.tv_sec * 1000000000 +
                   (uint64_t)status->st_mtim.tv_nsec);
}

bool system_name_matches(const char *pattern, const char *name, int flags) {
  return fnmatch(pattern, name, FNM_EXTMATCH | flags) == 0;
}

void system_prefer_huge_pages(void *start, size_t size) {
  madvise(start, size, MADV_HUGEPAGE);
}

// Where it fails, something else has taken the place already.
void system_reserve_addresses(void *start, size_t size) {
  // NOLINTNEXTLINE(bugprone-unused-return-value)
  mmap(start, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE,
       -1, 0);
}

void system_discard_signal(const sigset_t *signals) {
  sigtimedwait(signals, NULL, &(struct timespec){0});
}
