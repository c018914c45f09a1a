// Reads the input as a description, and takes its first and last functions through the tensor
// passes. It reads only the files that are in the current folder.
#include <string.h>

#include "frontends/description.h"
#include "frontends/yaml/tree.h"
#include "tests/fuzz/fuzzer.h"

static bool leaves_folder(const Yaml *node, bool holds_paths) {
  FOR_EACH (entry, node->entries) {
    const char *key = entry.key ? entry.key->scalar.text : "";
    if (leaves_folder(entry.value,
                      holds_paths || strcmp(key, "include") == 0 || strcmp(key, "consts") == 0))
      return true;
  }
  return holds_paths && node->kind == YAML_SCALAR && strchr(node->scalar.text, '/');
}

static void check_function(Function *function) {
  Unit *unit = unit_create(function, "symbol", (Targets){0});
  insist(function->ir->diagnostics, unit_verify(unit), "the frontend's IR verifies");
  check_round_trip(unit);
  check_tensor_passes(unit);
}

void fuzz_input(Diagnostics *diagnostics, Text input) {
  Source source = {"input.yaml", input.data, .length = input.length};
  if (leaves_folder(yaml_read(diagnostics, &source, "a description"), false))
    return;
  Functions functions = {0};
  if (!read_description("input.yaml", text_string(&input), input.length, diagnostics, &functions) ||
      !functions.count)
    return;
  check_function(functions.items[0]);
  if (functions.count > 1)
    check_function(LAST(functions));
}
