// The header has no padding, so the tensors are seldom aligned.
#include "tests/support/checkpoints.h"

#include <ctype.h>
#include <inttypes.h>

#include "ir/npy.h"
#include "ir/support/map.h"
#include "tests/support/harness.h"

Array noise(DType type, int rows, int columns, double scale, uint64_t seed) {
  Array array = array_create(test_arena(), type, columns ? 2 : 1, (int64_t[]){rows, columns});
  for (int64_t i = 0; i < array_count(&array); i++) {
    uint64_t bits = hash_mix(hash_mix(hash_mix(seed, 1), (uint64_t)i), 2);
    array_set(&array, i, scalar_from_double(type, scale * ((double)(bits % 2001) / 1000 - 1)));
  }
  return array;
}

void save_checkpoint(const char *path, NamedArrays tensors) {
  Text header = {.arena = test_arena()}, bytes = header, file = header;
  text_put(&header, "{\"__metadata__\":{\"format\":\"pt\"}");
  FOR_EACH (tensor, tensors) {
    char *type = FORMAT("%s", type_name(tensor.array.type));
    for (char *at = type; *at; at++)
      *at = (char)toupper(*at);
    text_format(&header, ",\"%s\":{\"dtype\":\"%s\",\"shape\":[", tensor.name, type);
    for (int i = 0; i < tensor.array.rank; i++)
      text_format(&header, "%s%" PRId64, i ? "," : "", tensor.array.shape[i]);
    text_format(&header, "],\"data_offsets\":[%zu,%zu]}", bytes.length,
                bytes.length + array_bytes(&tensor.array));
    text_append(&bytes, tensor.array.data, array_bytes(&tensor.array));
  }
  text_put(&header, "}");
  text_append(&file, &(uint64_t){header.length}, sizeof(uint64_t));
  text_append(&file, header.data, header.length);
  text_append(&file, bytes.data, bytes.length);
  write_bytes(path, file.data, file.length);
}

void save_npy(const char *path, Array array) {
  Text bytes = {.arena = test_arena()};
  npy_write(&array, &bytes);
  write_bytes(path, bytes.data, bytes.length);
}

Array load_npy(const char *path) {
  return npy_parse(test_diagnostics(), path, read_file(path));
}
