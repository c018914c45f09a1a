// Reads the input as a file of shapes. Merging what it gives a second time must change nothing.
#include "driver/jit/seen.h"
#include "tests/fuzz/fuzzer.h"

void fuzz_input(Diagnostics *diagnostics, Text input) {
  SeenShapes shapes = {0};
  seen_parse(word_file_of(diagnostics, input), diagnostics, &shapes);
  SeenShapes once = seen_merge(diagnostics->arena, shapes);
  insist(diagnostics, seen_merge(diagnostics->arena, once).count == once.count,
         "merged shapes are distinct");
}
