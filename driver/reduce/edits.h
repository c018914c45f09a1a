// The ways to make a description or a dump smaller. They know only lines, indentation, names and
// brackets, which both have, so most give text that kiln refuses.
#ifndef KILN_DRIVER_REDUCE_EDITS_H
#define KILN_DRIVER_REDUCE_EDITS_H

#include "ir/support/list.h"
#include "ir/support/text.h"

typedef struct Edit {
  size_t start, end;
  const char *replacement;
  const char *word, *new_word; // a word that is then replaced everywhere; may be NULL
} Edit;

typedef LIST(Edit) Edits;

// Each lists its edits by rising start. Removing `lines` at a time rounds up to whole blocks.
Edits edits_removing_lines(Arena *arena, const char *text, int lines);
Edits edits_bypassing_blocks(Arena *arena, const char *text);
Edits edits_within_lines(Arena *arena, const char *text);

const char *edit_apply(Arena *arena, const char *text, Edit edit);

bool text_has_word(const char *text, const char *word);
int text_count_lines(const char *text);

#endif
