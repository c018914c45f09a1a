// Reads the input as an ONNX model, and takes its function through the tensor passes. The reader
// itself keeps external data to the current folder.
#include "frontends/onnx/onnx.h"
#include "tests/fuzz/fuzzer.h"

enum { MOST_STAGES = 2000, LARGEST_CONST = 1 << 20 }; // beyond these the checks are slow

void fuzz_input(Diagnostics *diagnostics, Text input) {
  Source file = {"input.onnx", text_string(&input), .length = input.length};
  Function *function =
      read_onnx(vfs_create(input.arena), &file, &(ModelOptions){0}, &(ModelPorts){0}, diagnostics);
  FOR_EACH (constant, function->consts)
    if (array_bytes(constant->data) > LARGEST_CONST)
      return;
  if (function->stages.count > MOST_STAGES)
    return;
  Unit *unit = unit_create(function, "symbol", (Targets){0});
  insist(diagnostics, unit_verify(unit), "the frontend's IR verifies");
  check_round_trip(unit);
  check_tensor_passes(unit);
}
