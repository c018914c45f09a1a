// Reads the input as a .npy file. An array that loads must come back the same once it is written.
#include <string.h>

#include "ir/npy.h"
#include "tests/fuzz/fuzzer.h"

void fuzz_input(Diagnostics *diagnostics, Text input) {
  Array array = npy_parse(diagnostics, "input.npy", input);
  Text written = {.arena = diagnostics->arena};
  npy_write(&array, &written);
  Diagnostics must_not_fail = {.arena = diagnostics->arena};
  Array again = npy_parse(&must_not_fail, "written.npy", written);
  insist(diagnostics,
         npy_type_as(again.type, array.type) == array.type && again.rank == array.rank &&
             memcmp(again.shape, array.shape, sizeof array.shape) == 0 &&
             memcmp(again.data, array.data, array_bytes(&array)) == 0,
         "a written array is read back");
}
