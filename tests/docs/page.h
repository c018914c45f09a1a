// The README and the pages of the manual, as far as their tests read Markdown.
#ifndef KILN_TESTS_DOCS_PAGE_H
#define KILN_TESTS_DOCS_PAGE_H

#include "tests/support/harness.h"

typedef LIST(const char *) Strings;

typedef struct CodeBlock {
  const char *language; // empty if the fence names none
  Strings lines;
  int line;
  bool follows_code; // there is no prose between it and the block before
} CodeBlock;

typedef struct Page {
  const char *path; // in the repository
  LIST(CodeBlock) blocks;
  Strings anchors; // of its headings, as GitHub makes them
  Strings links;   // their destinations
} Page;

typedef LIST(Page) Pages;

Pages read_manual(void);

bool starts_with(const char *text, const char *start);

#endif
