// One page with three panes: the source, the summary with each pass's diff, and the assembly.
// Whatever stems from a line of the source has `data-line`, which page.js follows. The user's text
// is only ever the escaped content of an element, never an attribute or a script.
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "driver/explain/explanation.h"

#define LOCATION "\t.loc\t" // then the file's number, the line and the column

extern const MemoryFile embedded_page_style, embedded_page_script;

typedef struct HtmlPage {
  Text *out;
  const Source *source;
} HtmlPage;

typedef struct ListingLine {
  const char *start;
  size_t length;
} ListingLine;

static ListingLine take_line(const char **rest) {
  ListingLine line = {*rest, strcspn(*rest, "\r\n")};
  *rest += line.length;
  *rest += **rest == '\r';
  *rest += **rest == '\n';
  return line;
}

static bool starts_with(ListingLine line, const char *prefix) {
  return strncmp(line.start, prefix, strlen(prefix)) == 0;
}

static void put_line(HtmlPage page, ListingLine line) {
  static const char *const entities[] = {
      ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['"'] = "&quot;"};
  for (const char *at = line.start; at < line.start + line.length; at++) {
    unsigned char c = (unsigned char)*at;
    if (c < COUNT_OF(entities) && entities[c])
      text_put(page.out, entities[c]);
    else
      text_append(page.out, iscntrl(c) && c != '\t' && c != '\n' ? " " : at, 1);
  }
}

static void put_element(HtmlPage page, const char *opening, const char *text, const char *closing) {
  text_put(page.out, opening);
  put_line(page, (ListingLine){text, strlen(text)});
  text_put(page.out, closing);
}

// The line that a position links to, or 0.
static int line_of(HtmlPage page, Position position) {
  bool is_shown =
      position.source && page.source && strcmp(position.source->path, page.source->path) == 0;
  return is_shown ? position.line : 0;
}

static void open_linked(HtmlPage page, const char *tag, int line) {
  text_format(page.out, line ? "<%s data-line=\"%d\">" : "<%s>", tag, line);
}

static void write_source(HtmlPage page) {
  text_put(page.out,
           "<section id=\"source\"><h2>Source</h2><div class=\"pane\"><ol class=\"code\">\n");
  const char *rest = page.source && page.source->text ? page.source->text : "";
  for (int number = 1; *rest; number++) {
    open_linked(page, "li", number);
    put_line(page, take_line(&rest));
    text_put(page.out, "</li>\n");
  }
  text_put(page.out, "</ol></div></section>\n");
}

static void write_rows(HtmlPage page, Rows rows, const char *style) {
  if (!rows.count)
    return;
  text_format(page.out, "<table class=\"%s\">\n", style);
  FOR_EACH (row, rows) {
    open_linked(page, "tr", line_of(page, row.position));
    size_t indent = strspn(row.text, " ");
    put_element(page, "<th>", row.label, "</th>");
    text_format(page.out, "<td style=\"padding-left:%zuch\">", indent);
    put_element(page, "", row.text + indent, "</td><td>");
    if (line_of(page, row.position))
      text_format(page.out, "%d", row.position.line);
    put_element(page, "", row.node ? row.node : "", "</td></tr>\n");
  }
  text_put(page.out, "</table>\n");
}

static void write_contents(HtmlPage page, const Section *section) {
  if (section->doc)
    put_element(page, "<p>", section->doc, "</p>\n");
  write_rows(page, section->rows, "figures");
  write_rows(page, section->remarks, "remarks");
  FOR_EACH (part, section->parts) {
    text_format(page.out, "<details class=\"%s\"%s>", part->kernel ? "kernel" : "variant",
                part->is_ruled_out ? "" : " open");
    open_linked(page, "summary", line_of(page, part->position));
    put_element(page, "", part->title, "");
    if (part->verdict)
      put_element(page, part->is_ruled_out ? " <small>" : " <small class=\"runs\">", part->verdict,
                  "</small>");
    text_put(page.out, "</summary>\n");
    write_contents(page, part);
    text_put(page.out, "</details>\n");
  }
}

static int count_lines(const char *diff, const char *sign) {
  int count = 0;
  while (*diff)
    count += starts_with(take_line(&diff), sign);
  return count;
}

static void write_step(HtmlPage page, ShownStep step, int number) {
  static const char *const tags[] = {['+'] = "ins", ['-'] = "del", ['@'] = "small"};
  if (!step.diff[0]) {
    text_format(page.out, "<div class=\"step\">%02d %s <small>no change</small></div>\n", number,
                step.pass);
    return;
  }
  text_format(
      page.out,
      "<details class=\"step\"><summary>%02d %s <ins>+%d</ins> <del>&minus;%d</del></summary><pre>",
      number, step.pass, count_lines(step.diff, "+"), count_lines(step.diff, "-"));
  for (const char *rest = step.diff; *rest;) {
    ListingLine line = take_line(&rest);
    unsigned char sign = (unsigned char)line.start[0];
    const char *tag = sign < COUNT_OF(tags) && tags[sign] ? tags[sign] : "span";
    text_format(page.out, "<%s>", tag);
    put_line(page, line);
    text_format(page.out, "\n</%s>", tag);
  }
  text_put(page.out, "</pre></details>\n");
}

static void write_summary(HtmlPage page, Explanation explanation) {
  put_element(page, "<h3>", explanation.summary->title, "</h3>\n");
  write_contents(page, explanation.summary);
  text_put(page.out, "<h3>Passes</h3>\n");
  FOR_EACH (step, explanation.steps)
    write_step(page, step, step_at);
}

// Where a reading of assembly has got to.
typedef struct CodeListing {
  HtmlPage page;
  long file; // the number of the page's source
  int line;  // of the latest `.loc`
  int run;   // the line of the element that is open, or -1
  bool is_code;
} CodeListing;

static void enter_run(CodeListing *listing, int line) {
  if (listing->run >= 0 && listing->run != line)
    text_put(listing->page.out, "</div>");
  if (line >= 0 && listing->run != line)
    open_linked(listing->page, "div", line);
  listing->run = line;
}

static void read_directive(CodeListing *listing, ListingLine line) {
  if (starts_with(line, "\t.text") || starts_with(line, "\t.section"))
    listing->is_code = starts_with(line, "\t.text");
  if (!starts_with(line, LOCATION))
    return;
  char *end = NULL;
  long file = strtol(line.start + strlen(LOCATION), &end, 10);
  listing->line = file == listing->file ? (int)strtol(end, NULL, 10) : 0;
}

// Or a label. Tabs would not align the operands.
static void put_instruction(HtmlPage page, ListingLine line) {
  enum { MNEMONIC_WIDTH = 12 };
  const char *tab = memchr(line.start + 1, '\t', line.length - 1);
  size_t length = tab ? (size_t)(tab - line.start) : line.length;
  put_line(page, (ListingLine){line.start, length});
  if (tab) {
    text_format(page.out, "%*s", length < MNEMONIC_WIDTH ? MNEMONIC_WIDTH - (int)length : 1, "");
    put_line(page, (ListingLine){tab + 1, line.length - length - 1});
  }
  text_put(page.out, "\n");
}

// The exported function starts at the op's name.
static long number_of_source(Arena *arena, Explanation explanation) {
  const char *entry =
      strstr(explanation.assembly, arena_format(arena, "\n%s:", explanation.symbol));
  const char *location = entry ? strstr(entry, LOCATION) : NULL;
  return location ? strtol(location + strlen(LOCATION), NULL, 10) : 0;
}

// PTX's comments, and the brackets around a kernel's parameters and body.
static bool is_punctuation(ListingLine line) {
  return starts_with(line, "\t//") || strchr("/){}", line.start[0]);
}

// Instructions, functions and the targets of jumps; no directives or data.
static void write_assembly(HtmlPage page, Explanation explanation) {
  CodeListing listing = {page, number_of_source(page.out->arena, explanation), .run = -1,
                         .is_code = true};
  text_put(page.out, "<div class=\"code\">");
  for (const char *rest = explanation.assembly; *rest;) {
    ListingLine line = take_line(&rest);
    if (starts_with(line, "\t.")) {
      read_directive(&listing, line);
    } else if (!listing.is_code || !line.length || is_punctuation(line)) {
      continue;
    } else if (line.start[0] == '\t' || starts_with(line, ".LBB") || starts_with(line, "$L")) {
      enter_run(&listing, line.start[0] == '\t' ? listing.line : 0);
      put_instruction(page, line);
    } else if (line.start[0] != '.' || starts_with(line, ".visible .entry")) {
      enter_run(&listing, -1);
      text_put(page.out, "<h4>");
      put_line(page, line);
      text_put(page.out, "</h4>");
    }
  }
  enter_run(&listing, -1);
  text_put(page.out, "</div>\n");
}

static void write_pane(HtmlPage page, const char *id, const char *title, Explanations explanations,
                       void (*write)(HtmlPage page, Explanation explanation)) {
  text_format(page.out, "<section id=\"%s\"><h2>%s <output></output></h2><div class=\"pane\">\n",
              id, title);
  FOR_EACH (explanation, explanations) {
    text_put(page.out, "<article>\n");
    write(page, explanation);
    text_put(page.out, "</article>\n");
  }
  text_put(page.out, "</div></section>\n");
}

void explain_as_html(Explanations explanations, Text *out) {
  HtmlPage page = {out, explanations.items[0].summary->position.source};
  const char *path = page.source ? page.source->path : "kiln";
  text_put(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n");
  put_element(page, "<title>", path, " - kiln explain</title>\n");
  text_format(out, "<style>\n%s</style>\n</head>\n<body>\n",
              (const char *)embedded_page_style.data);
  put_element(page, "<header><h1>", path, "</h1><nav>\n");
  FOR_EACH (explanation, explanations) {
    text_format(out, "<button value=\"%d\">", line_of(page, explanation.summary->position));
    put_element(page, "", explanation.summary->title, "</button>\n");
  }
  text_put(out, "</nav></header>\n<main>\n");
  write_source(page);
  write_pane(page, "summary", "Summary", explanations, write_summary);
  write_pane(page, "assembly", "Assembly", explanations, write_assembly);
  text_format(out, "</main>\n<script>\n%s</script>\n</body>\n</html>\n",
              (const char *)embedded_page_script.data);
}
