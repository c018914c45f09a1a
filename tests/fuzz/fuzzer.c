// libFuzzer's entry point, and the checks on IR.
#include "tests/fuzz/fuzzer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver/word_file.h"
#include "ir/text/text.h"
#include "passes/passes.h"

void insist(const Diagnostics *diagnostics, bool holds, const char *claim) {
  if (holds)
    return;
  Text messages = {.arena = diagnostics->arena};
  diagnostics_print(diagnostics, &messages);
  fprintf(stderr, "%sfuzzer: it is not so that %s\n", text_string(&messages), claim);
  abort();
}

const Source *word_file_of(Diagnostics *diagnostics, Text input) {
  Vfs *vfs = vfs_create(diagnostics->arena);
  vfs_put(vfs, "input", input.data, input.length);
  return word_file_read(vfs, "input", diagnostics);
}

typedef struct Copy {
  Diagnostics diagnostics;
  Text printed, reprinted;
} Copy;

static void reprint(void *state) {
  Copy *copy = state;
  Source source = {"printed.kir", text_string(&copy->printed), .length = copy->printed.length};
  const Source *kept = arena_copy(copy->diagnostics.arena, &source, sizeof source);
  unit_print(unit_parse(kept, &copy->diagnostics), &copy->reprinted);
}

void check_round_trip(const Unit *unit) {
  Arena *arena = unit->function->ir->arena;
  Copy copy = {{.arena = arena}, {.arena = arena}, {.arena = arena}};
  unit_print(unit, &copy.printed);
  bool is_read = diagnostics_try(&copy.diagnostics, reprint, &copy);
  insist(&copy.diagnostics, is_read, "printed IR can be read");
  const char *before = text_string(&copy.printed);
  const char *after = text_string(&copy.reprinted);
  if (strcmp(before, after) != 0)
    insist(&copy.diagnostics, false,
           arena_format(arena, "these are equal:\n%s\n%s", before, after));
}

void check_tensor_passes(Unit *unit) {
  Ir *ir = unit->function->ir;
  if (!unit->targets.count)
    PUSH(ir->arena, unit->targets, target_of_level(HOST_ARCHITECTURE, 3));
  Passes passes = default_pipeline();
  FOR_EACH (pass, passes)
    if (unit_level(unit) < LEVEL_SCHEDULE && pass_applies(pass, unit))
      run_pass(pass, unit);
  insist(ir->diagnostics, unit_verify(unit), "the IR verifies after the passes");
}

typedef struct Trial {
  Diagnostics diagnostics;
  Text input;
} Trial;

static void try_input(void *state) {
  Trial *trial = state;
  fuzz_input(&trial->diagnostics, trial->input);
}

// NOLINTBEGIN(readability-identifier-naming): libFuzzer chooses the name
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
  Arena *arena = arena_create();
  Trial trial = {
      {.arena = arena},
      {arena, arena_string(arena, (const char *)bytes, length), length, .capacity = length + 1}};
  diagnostics_try(&trial.diagnostics, try_input, &trial);
  diagnostics_print(&trial.diagnostics, &(Text){.arena = arena});
  arena_destroy(arena);
  return 0;
}
// NOLINTEND(readability-identifier-naming)
