// Reads the input as a response file, which it writes in the current folder.
#include <stdio.h>
#include <string.h>

#include "driver/cli/response.h"
#include "tests/fuzz/fuzzer.h"

void fuzz_input(Diagnostics *diagnostics, Text input) {
  if (memchr(input.data, '/', input.length)) // it could name a file elsewhere
    return;
  FILE *file = fopen("words", "wb");
  insist(diagnostics,
         file && fwrite(input.data, 1, input.length, file) == input.length && fclose(file) == 0,
         "the file can be written");
  Names files = {0};
  expand_response_files((Names){(const char *[]){"@words"}, 1, 0}, &files, diagnostics);
  insist(diagnostics, files.count > 0, "the file is listed as read");
}
