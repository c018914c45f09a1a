// The summary as an indented outline, for terminals.
#include <ctype.h>
#include <string.h>

#include "driver/explain/explanation.h"

enum { INDENT = 2, LABEL_WIDTH = 13 };

// Control characters in the user's text would act on the terminal.
static void put_plain(Text *out, const char *text, size_t length) {
  for (size_t i = 0; i < length; i++)
    text_append(out, iscntrl((unsigned char)text[i]) ? " " : text + i, 1);
}

// `home` is the file that has been named already, if any.
static void end_line(Text *out, Position position, const Source *home) {
  if (position.line && position.source) {
    const char *place = position.source == home ? "line" : position.source->path;
    text_put(out, "  (");
    put_plain(out, place, strlen(place));
    text_format(out, "%c%d)", position.source == home ? ' ' : ':', position.line);
  }
  text_put(out, "\n");
}

static void print_rows(Text *out, Rows rows, int depth, const Source *home) {
  FOR_EACH (row, rows) {
    text_format(out, "%*s%-*s ", INDENT * depth, "", LABEL_WIDTH, row.label);
    put_plain(out, row.text, strlen(row.text));
    if (row.node) {
      text_put(out, "  (node ");
      put_plain(out, row.node, strlen(row.node));
      text_put(out, ")");
    }
    end_line(out, row.position, home);
  }
}

static void print_doc(Text *out, const char *doc) {
  while (*doc) {
    size_t length = strcspn(doc, "\n");
    text_format(out, "%*s", length ? INDENT : 0, "");
    put_plain(out, doc, length);
    text_put(out, "\n");
    doc += length + (doc[length] == '\n');
  }
}

static void print_section(Text *out, const Section *section, int depth, const Source *home) {
  text_format(out, "%*s", INDENT * depth, "");
  put_plain(out, section->title, strlen(section->title));
  if (section->verdict)
    text_format(out, ": %s", section->verdict);
  end_line(out, section->position, depth ? home : NULL);
  if (section->doc)
    print_doc(out, section->doc);
  print_rows(out, section->rows, depth + 1, home);
  print_rows(out, section->remarks, depth + 1, home);
  FOR_EACH (part, section->parts) {
    text_put(out, "\n");
    print_section(out, part, depth + 1, home);
  }
}

void explain_as_text(Explanations explanations, Text *out) {
  FOR_EACH (explanation, explanations) {
    text_put(out, explanation_at ? "\n" : "");
    print_section(out, explanation.summary, 0, explanation.summary->position.source);
  }
}
