// A piece of the language, with the place in its file of each byte.
#ifndef KILN_FRONTENDS_LANG_SNIPPET_H
#define KILN_FRONTENDS_LANG_SNIPPET_H

#include "ir/support/diagnostics.h"

typedef struct Spot {
  int line, column;
} Spot;

typedef struct Snippet {
  const Source *source;
  const char *text; // ends at its first NUL
  int length;
  const Spot *spots;   // one more than there are bytes
  bool ends_at_commas; // YAML read it unquoted inside [...] or {...}
} Snippet;

static inline Position snippet_position(const Snippet *snippet, int offset) {
  return (Position){snippet->source, snippet->spots[offset].line, snippet->spots[offset].column};
}

#endif
