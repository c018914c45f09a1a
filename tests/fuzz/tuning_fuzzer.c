// Reads the input as a tuning file. Each entry that it gives must be a part of the text, and
// printable.
#include "driver/tuning/file.h"
#include "tests/fuzz/fuzzer.h"

void fuzz_input(Diagnostics *diagnostics, Text input) {
  const Source *source = word_file_of(diagnostics, input);
  TuningEntries entries = {0};
  tuning_parse(source, diagnostics, &entries);
  FOR_EACH (entry, entries) {
    insist(diagnostics,
           source->text <= entry.begin && entry.begin < entry.end &&
               entry.end <= source->text + source->length,
           "an entry lies in its file");
    entry_place(diagnostics->arena, &entry, entry.target);
    settings_text(diagnostics->arena, entry.settings, "\n");
  }
}
