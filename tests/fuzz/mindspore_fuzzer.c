// Reads the input as a MindSpore kernel file, and takes its function through the tensor passes.
#include "frontends/mindspore/mindspore.h"
#include "tests/fuzz/fuzzer.h"

void fuzz_input(Diagnostics *diagnostics, Text input) {
  Source file = {"input.json", text_string(&input), .length = input.length};
  FileSort sort = mindspore_sort(&file);
  const KernelGraph *graph = mindspore_read(diagnostics, &file);
  insist(diagnostics, sort != SORT_UNKNOWN, "a kernel is known to be JSON");
  Unit *unit = unit_create(mindspore_import(diagnostics, graph), "symbol", (Targets){0});
  insist(diagnostics, unit_verify(unit), "the frontend's IR verifies");
  check_round_trip(unit);
  check_tensor_passes(unit);
}
