// Reads the input as a cache entry. It also seals the input, which must unseal to the same bytes,
// and only under its own key.
#include <string.h>

#include "driver/cache/entry.h"
#include "tests/fuzz/fuzzer.h"

void fuzz_input(Diagnostics *diagnostics, Text input) {
  Text empty = {.arena = diagnostics->arena};
  Text contents = empty, sealed = empty, stray = empty;
  CacheKey key = {{0}}, other = {{1}};
  entry_original_bytes(input);
  entry_unseal(key, input, &contents);
  contents = empty;
  insist(diagnostics,
         entry_seal(key, input, &sealed) && entry_unseal(key, sealed, &contents) &&
             contents.length == input.length &&
             memcmp(text_string(&contents), input.data, input.length) == 0,
         "a sealed entry unseals");
  insist(diagnostics, !entry_unseal(other, sealed, &stray), "another key is refused");
}
