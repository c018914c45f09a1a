// What editors, web pages and JSON writers leave in a file, and libyaml would misread.
#ifndef KILN_FRONTENDS_YAML_MENDING_H
#define KILN_FRONTENDS_YAML_MENDING_H

#include <stdbool.h>

#include "ir/support/text.h"

#define NO_BREAK_SPACE "\u00a0"

extern const char no_break_space[]; // the message for one

// The text as libyaml should parse it, with lines that end in \n.
Text mend_text(Text text);

// Whether it starts as a JSON object does.
bool looks_like_json(const char *text);

// Something that cannot be mended, since the same characters may be meant elsewhere.
typedef struct Stray {
  const char *at; // NULL if there is none
  const char *message;
} Stray;

// One that ends a text which is JSON up to there. As YAML, it would become part of a value.
Stray stray_in_json(const char *text);

// One that explains a mistake which was found from `start` to `end`.
Stray stray_between(const char *start, const char *end);

// A Markdown fence on one of the lines that start no later than `end`.
Stray fence_before(const char *text, const char *end);

#endif
