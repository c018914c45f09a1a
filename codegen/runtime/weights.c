// A file of weights is read through once, to check it, and then stays mapped for good.
#define _GNU_SOURCE
#include "codegen/runtime/weights.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "codegen/runtime/internal.h"

RUNTIME_LINKAGE int32_t RUNTIME_SYMBOL(load_weights)(void) {
  return KILN_OK;
}

static int32_t map_file(const char *path, size_t size, char **start) {
  int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0)
    return KILN_NO_WEIGHTS;
  bool is_whole = lseek(file, 0, SEEK_END) == (off_t)size;
  *start = is_whole ? mmap(NULL, size, PROT_READ, MAP_SHARED | MAP_POPULATE, file, 0) : NULL;
  close(file);
  return !is_whole ? KILN_BAD_WEIGHTS : *start == MAP_FAILED ? KILN_NO_WEIGHTS : KILN_OK;
}

static bool is_intact(const char *start, const WeightsHeader *header) {
  return memcmp(start, header, sizeof *header) == 0 &&
         weights_checksum(weights_sum((WeightsSum){0}, start + sizeof *header,
                                      header->size / WEIGHTS_BLOCK - 1)) == header->checksum;
}

// Says whether it was the first to come.
static bool publish(const char *start, MappedConsts *consts) {
  static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&turn);
  bool is_first = !atomic_load(&consts->are_loaded);
  for (int32_t i = 0; is_first && i < consts->count; i++)
    consts->items[i].record.bytes = start + consts->items[i].offset;
  atomic_store(&consts->are_loaded, 1);
  pthread_mutex_unlock(&turn);
  return is_first;
}

RUNTIME_LINKAGE int32_t RUNTIME_SYMBOL(map_weights)(const char *path,
                                                    const RuntimeWeights *weights) {
  if (!path)
    return RUNTIME_SYMBOL(find_weights)(weights);
  char *start = NULL;
  int32_t status = map_file(path, weights->header.size, &start);
  if (status)
    return status;
  bool is_right = is_intact(start, &weights->header);
  if (!is_right || !publish(start, weights->consts))
    munmap(start, weights->header.size);
  return is_right ? KILN_OK : KILN_BAD_WEIGHTS;
}

static uintptr_t take_address(const char **at) {
  uintptr_t address = 0;
  for (; **at != '-' && **at != ' ' && **at; ++*at)
    address = 16 * address + (uintptr_t)(**at <= '9' ? **at - '0' : **at - 'a' + 10);
  *at += **at != '\0';
  return address;
}

// Leaves the line of /proc/self/maps for an address, and gives the path in it, or NULL.
static char *find_mapping(const void *address, char *line, int room) {
  FILE *maps = fopen("/proc/self/maps", "re");
  bool is_found = false;
  while (maps && !is_found && fgets(line, room, maps)) {
    const char *at = line;
    uintptr_t begin = take_address(&at);
    is_found = begin <= (uintptr_t)address && (uintptr_t)address < take_address(&at);
  }
  if (maps)
    fclose(maps);
  return is_found ? strchr(line, '/') : NULL;
}

RUNTIME_LINKAGE int32_t RUNTIME_SYMBOL(find_weights)(const RuntimeWeights *weights) {
  if (atomic_load(&weights->consts->are_loaded))
    return KILN_OK;
  char line[PATH_MAX + WEIGHTS_NAME_BYTES];
  char *path = find_mapping(weights, line, PATH_MAX);
  if (!path)
    return KILN_NO_WEIGHTS;
  memcpy(strrchr(path, '/') + 1, weights->name, WEIGHTS_NAME_BYTES);
  return RUNTIME_SYMBOL(map_weights)(path, weights);
}
