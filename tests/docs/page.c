// Finds the fenced code, the headings and the inline links of each page.
#include "tests/docs/page.h"

#include <ctype.h>
#include <string.h>

#define FENCE "```"

bool starts_with(const char *text, const char *start) {
  return strncmp(text, start, strlen(start)) == 0;
}

static Strings split(const char *text, const char *separator) {
  Strings parts = {0};
  while (*text) {
    size_t length = strcspn(text, separator);
    PUSH(test_arena(), parts, arena_string(test_arena(), text, length));
    text += length + (text[length] != '\0');
  }
  return parts;
}

static const char *anchor_of(const char *heading) {
  Text anchor = {.arena = test_arena()};
  for (const char *at = heading + strspn(heading, "# "); *at; at++)
    if (isalnum((unsigned char)*at) || strchr(" -_", *at))
      text_format(&anchor, "%c", *at == ' ' ? '-' : tolower((unsigned char)*at));
  return text_string(&anchor);
}

static void read_prose(Page *page, const char *line) {
  Arena *arena = test_arena();
  if (*line == '#')
    PUSH(arena, page->anchors, anchor_of(line));
  bool in_code = false;
  for (const char *at = line; *at; at++) {
    in_code ^= *at == '`';
    if (!in_code && starts_with(at, "]("))
      PUSH(arena, page->links, arena_string(arena, at + 2, strcspn(at + 2, ")")));
  }
}

static Page read_page(const char *path) {
  Page page = {.path = path};
  Strings lines = split(read_file(source_path(path)).data, "\n");
  bool after_code = false;
  for (int i = 0; i < lines.count; i++) {
    const char *line = lines.items[i];
    if (!starts_with(line, FENCE)) {
      read_prose(&page, line);
      after_code &= !*line;
      continue;
    }
    CodeBlock block = {.language = line + strlen(FENCE), .line = i + 1, .follows_code = after_code};
    for (i++; i < lines.count && !starts_with(lines.items[i], FENCE); i++)
      PUSH(test_arena(), block.lines, lines.items[i]);
    PUSH(test_arena(), page.blocks, block);
    after_code = true;
  }
  return page;
}

Pages read_manual(void) {
  Pages pages = {0};
  PUSH(test_arena(), pages, read_page("README.md"));
  Strings names = split(list_folder(source_path("docs")), " ");
  FOR_EACH (name, names)
    if (strstr(name, ".md"))
      PUSH(test_arena(), pages, read_page(arena_format(test_arena(), "docs/%s", name)));
  return pages;
}
