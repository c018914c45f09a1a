// Reads the input as a dump of any level, and prints it again.
#include "ir/text/text.h"
#include "tests/fuzz/fuzzer.h"

void fuzz_input(Diagnostics *diagnostics, Text input) {
  Source source = {"input.kir", text_string(&input), .length = input.length};
  Unit *unit = unit_parse(arena_copy(diagnostics->arena, &source, sizeof source), diagnostics);
  check_round_trip(unit);
}
