// Delta debugging, as in C-Reduce: each kind of edit sweeps the text from its end, where the uses
// of a name are, to its start, and the kinds repeat until none gains. A sweep that gains goes on
// from the same place. Texts are ordered by lines, then bytes, then spelling, so the search ends.
#include "driver/reduce/reduce.h"

#include <string.h>

#include "driver/reduce/edits.h"
#include "ir/support/map.h"

enum { BYPASS = 0, WITHIN_LINES = -1 }; // any other kind is a number of lines to remove

typedef struct EditSearch {
  Diagnostics *diagnostics;
  Acceptor *accepts;
  void *state;
  const char *text;
  Map tried; // the hashes of texts
} EditSearch;

static bool is_smaller(const char *a, const char *b) {
  if (text_count_lines(a) != text_count_lines(b))
    return text_count_lines(a) < text_count_lines(b);
  return strlen(a) == strlen(b) ? strcmp(a, b) < 0 : strlen(a) < strlen(b);
}

static bool is_new(EditSearch *search, const char *text) {
  uint64_t hash = 0;
  for (; *text; text++)
    hash = hash_mix(hash, (uint8_t)*text);
  const char *key = arena_format(search->tried.arena, "%llx", (unsigned long long)hash);
  bool is_known = map_get_named(&search->tried, key);
  map_put_named(&search->tried, key, key);
  return !is_known;
}

static bool try_edit(EditSearch *search, Edit edit) {
  Arena *scratch = arena_create();
  const char *text = edit_apply(scratch, search->text, edit);
  bool is_kept = is_smaller(text, search->text) && is_new(search, text) &&
                 search->accepts(search->state, text, search->diagnostics);
  if (is_kept)
    search->text = arena_format(search->diagnostics->arena, "%s", text);
  arena_destroy(scratch);
  return is_kept;
}

// Makes the last edit that is accepted, of those that start at `*limit` at most.
static bool make_one_edit(EditSearch *search, int kind, size_t *limit) {
  Arena *scratch = arena_create();
  Edits edits = kind == BYPASS         ? edits_bypassing_blocks(scratch, search->text)
                : kind == WITHIN_LINES ? edits_within_lines(scratch, search->text)
                                       : edits_removing_lines(scratch, search->text, kind);
  int at = edits.count - 1;
  while (at >= 0 && (edits.items[at].start > *limit || !try_edit(search, edits.items[at])))
    at--;
  if (at >= 0)
    *limit = edits.items[at].start;
  arena_destroy(scratch);
  return at >= 0;
}

static void sweep(EditSearch *search, int kind) {
  for (size_t limit = SIZE_MAX; make_one_edit(search, kind, &limit);)
    continue;
}

void reduce_text(const char *text, Acceptor *accepts, void *state, Diagnostics *diagnostics) {
  EditSearch search = {diagnostics, accepts, state, text, {.arena = diagnostics->arena}};
  for (const char *before = NULL; before != search.text;) {
    before = search.text;
    for (int lines = (text_count_lines(search.text) + 1) / 2; lines; lines /= 2)
      sweep(&search, lines);
    sweep(&search, BYPASS);
    if (before == search.text)
      sweep(&search, WITHIN_LINES);
  }
}
