// A file of weights is read through once, to check it, and then stays mapped for good.
#include "runtime/weights.h"

#include "runtime/system.h"

RUNTIME_LINKAGE int32_t RUNTIME_SYMBOL(load_weights)(void) {
  return KILN_OK;
}

static bool is_intact(const char *start, const WeightsHeader *header) {
  return __builtin_memcmp(start, header, sizeof *header) == 0 &&
         weights_checksum(weights_sum((WeightsSum){0}, start + sizeof *header,
                                      header->size / WEIGHTS_BLOCK - 1)) == header->checksum;
}

// Says whether it was the first to come.
static bool publish(const char *start, MappedConsts *consts) {
  static atomic_bool lock;
  take_lock(&lock);
  bool is_first = !atomic_load(&consts->are_loaded);
  for (int32_t i = 0; is_first && i < consts->count; i++)
    consts->items[i].record.bytes = start + consts->items[i].offset;
  atomic_store(&consts->are_loaded, 1);
  lock = false;
  return is_first;
}

RUNTIME_LINKAGE int32_t RUNTIME_SYMBOL(map_weights)(const char *path,
                                                    const RuntimeWeights *weights) {
  if (!path)
    return RUNTIME_SYMBOL(find_weights)(weights);
  char *start = NULL;
  int32_t status = SYSTEM(map)(path, weights->header.size, &start);
  if (status)
    return status;
  bool is_right = is_intact(start, &weights->header);
  if (!is_right || !publish(start, weights->consts))
    SYSTEM(unmap)(start, weights->header.size);
  return is_right ? KILN_OK : KILN_BAD_WEIGHTS;
}

RUNTIME_LINKAGE int32_t RUNTIME_SYMBOL(find_weights)(const RuntimeWeights *weights) {
  if (atomic_load(&weights->consts->are_loaded))
    return KILN_OK;
  char room[LONGEST_PATH + WEIGHTS_NAME_BYTES];
  char *path = SYSTEM(path_of)(weights, room);
  char *folder_end = path ? strrchr(path, PATH_SEPARATOR) : NULL;
  if (!folder_end)
    return KILN_NO_WEIGHTS;
  __builtin_memcpy(folder_end + 1, weights->name, WEIGHTS_NAME_BYTES);
  return RUNTIME_SYMBOL(map_weights)(path, weights);
}
