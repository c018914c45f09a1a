// A block is a line with the deeper ones after it. A term is a word or a bracket, with the brackets
// and attributes that follow it: `x[i].T`.
//
//   t = exp(x) * 3      remove its block; bypass it, so that what read `t` reads `x`;
//                       t = exp(x);  t = 3;  t = x * 3;  t = 1 * 3;  t = exp(x) * 1
#include "driver/reduce/edits.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "driver/names.h"

typedef struct Lister {
  Arena *arena;
  const char *text;
  Edits edits;
} Lister;

static const char *copy_of(const Lister *lister, const char *start, const char *end) {
  return arena_string(lister->arena, start, (size_t)(end - start));
}

static Edit *replace(Lister *lister, const char *start, const char *end, const char *replacement) {
  PUSH(lister->arena, lister->edits,
       (Edit){(size_t)(start - lister->text), (size_t)(end - lister->text),
              .replacement = replacement});
  return &LAST(lister->edits);
}

static const char *next_line(const char *at) {
  at += strcspn(at, "\n");
  return at + (*at != '\0');
}

static size_t indentation(const char *line) {
  return strspn(line, " \t");
}

static const char *block_end(const char *line) {
  const char *end = next_line(line);
  while (*end && (indentation(end) > indentation(line) || *end == '\n' || *end == '\r'))
    end = next_line(end);
  return end;
}

static bool is_of_word(char letter) {
  return isalnum((unsigned char)letter) || letter == '_' || letter == '%' || letter & 0x80;
}

// A dump tells equal names apart as `y.1` and `y.2`.
static const char *word_end(const char *at) {
  while (is_of_word(*at) || (*at == '.' && isdigit((unsigned char)at[1])))
    at++;
  return at;
}

static bool starts_word(const char *text, const char *at) {
  return is_of_word(*at) && (at == text || !is_of_word(at[-1]));
}

static const char *find_word(const char *text, const char *from, const char *word) {
  for (const char *at = from; (at = strstr(at, word)); at++)
    if (starts_word(text, at) && word_end(at) == at + strlen(word))
      return at;
  return NULL;
}

bool text_has_word(const char *text, const char *word) {
  return find_word(text, text, word);
}

int text_count_lines(const char *text) {
  int count = 0;
  for (; *text; text = next_line(text))
    count++;
  return count;
}

Edits edits_removing_lines(Arena *arena, const char *text, int lines) {
  Lister lister = {arena, .text = text};
  for (const char *line = text; *line;) {
    const char *end = block_end(line);
    const char *least = line;
    for (int i = 0; i < lines; i++)
      least = next_line(least);
    while (end < least && indentation(end) == indentation(line))
      end = block_end(end);
    replace(&lister, line, end, "");
    line = least;
  }
  return lister.edits;
}

// The first word of a line that assigns, or NULL.
static const char *assigned_name(const Lister *lister, const char *line) {
  const char *start = line + indentation(line);
  const char *sign = strstr(copy_of(lister, start, next_line(line)), " = ");
  return sign && word_end(start) > start ? copy_of(lister, start, word_end(start)) : NULL;
}

static void lift_block(Lister *lister, const char *line, const char *end) {
  const char *first = next_line(line);
  size_t excess = indentation(first) - indentation(line);
  Text lifted = {.arena = lister->arena};
  for (const char *at = first; at < end; at = next_line(at))
    text_put(&lifted, copy_of(lister, at + (indentation(at) < excess ? 0 : excess), next_line(at)));
  replace(lister, line, end, text_string(&lifted));
}

// A stage of a dump is named by the second word of its first line.
static void bypass_block(Lister *lister, const char *line, const char *end) {
  const char *name = assigned_name(lister, line);
  const char *second = word_end(line + indentation(line));
  if (!name && *second == ' ' && *word_end(second + 1) == ':' && word_end(second + 1) > second + 1)
    name = copy_of(lister, second + 1, word_end(second + 1));
  const char *before = copy_of(lister, lister->text, line);
  Names tried = {0};
  for (const char *at = line; name && at < end; at++) {
    if (!starts_word(lister->text, at) || isdigit((unsigned char)*at) || *word_end(at) == '(')
      continue;
    const char *other = copy_of(lister, at, word_end(at));
    if (strcmp(other, name) == 0 || names_contain(tried, other) || !text_has_word(before, other))
      continue;
    PUSH(lister->arena, tried, other);
    Edit *edit = replace(lister, line, end, "");
    edit->word = name;
    edit->new_word = other;
  }
}

Edits edits_bypassing_blocks(Arena *arena, const char *text) {
  Lister lister = {arena, .text = text};
  for (const char *line = text; *line; line = next_line(line)) {
    bypass_block(&lister, line, block_end(line));
    if (indentation(next_line(line)) > indentation(line))
      lift_block(&lister, line, block_end(line));
  }
  return lister.edits;
}

static bool opens(char letter) {
  return letter == '(' || letter == '[' || letter == '{';
}

// The comma or the bracket that ends an item, or the end of the text.
static const char *item_end(const char *at) {
  for (int depth = 0; *at && (depth || !strchr(",)]}", *at)); at++)
    depth += opens(*at) - (strchr(")]}", *at) != NULL);
  return at;
}

static const char *bracket_end(const char *at) {
  do
    at = item_end(at + 1);
  while (*at == ',');
  return at + (*at != '\0');
}

static const char *term_end(const char *at) {
  for (at = word_end(at); opens(*at) || (*at == '.' && is_of_word(at[1]));)
    at = opens(*at) ? bracket_end(at) : word_end(at + 1);
  return at;
}

static void edit_items(Lister *lister, const char *term, const char *bracket) {
  for (const char *at = bracket; at == bracket || *at == ',';) {
    const char *start = at + 1 + strspn(at + 1, " ");
    const char *end = item_end(start);
    if (*bracket == '(')
      replace(lister, term, bracket_end(bracket), copy_of(lister, start, end));
    if (*end == ',')
      replace(lister, start, end + 1 + strspn(end + 1, " "), "");
    else if (at > bracket)
      replace(lister, at, end, "");
    at = end;
  }
}

static void edit_operator(Lister *lister, const char *term, const char *end) {
  const char *sign = end + strspn(end, " ");
  size_t length = strspn(sign, "+-*/@&|^<>=!%");
  const char *right = sign + length + strspn(sign + length, " ");
  if (!length || (length == 1 && *sign == '=') || term_end(right) == right)
    return;
  replace(lister, term, right, "");
  replace(lister, end, term_end(right), "");
}

static void edit_term(Lister *lister, const char *term) {
  const char *end = term_end(term);
  char *digits_end = NULL;
  long long number = strtoll(term, &digits_end, 10);
  if (digits_end == end && number > 2) {
    Edit *edit = replace(lister, term, term, "");
    edit->word = copy_of(lister, term, end);
    edit->new_word = arena_format(lister->arena, "%lld", number / 2);
  }
  replace(lister, term, end, "1");
  const char *suffix = memchr(term, '.', (size_t)(word_end(term) - term));
  if (suffix)
    replace(lister, suffix, word_end(term), "");
  edit_operator(lister, term, end);
  for (const char *at = word_end(term); at < end;) {
    if (at > term)
      replace(lister, at, end, "");
    if (opens(*at))
      edit_items(lister, term, at);
    at = opens(*at) ? bracket_end(at) : word_end(at + 1);
  }
}

static int compare_starts(const void *a, const void *b) {
  const Edit *first = a, *second = b;
  if (first->start != second->start)
    return first->start < second->start ? -1 : 1;
  if (first->end != second->end)
    return first->end < second->end ? -1 : 1;
  return strcmp(first->replacement, second->replacement);
}

Edits edits_within_lines(Arena *arena, const char *text) {
  Lister lister = {arena, .text = text};
  // The first line of a dump has its version.
  for (const char *at = strncmp(text, "kiln", 4) == 0 ? next_line(text) : text; *at; at++) {
    bool follows_term = at > text && (is_of_word(at[-1]) || strchr(".)]", at[-1]));
    if (!follows_term && (is_of_word(*at) || opens(*at)))
      edit_term(&lister, at);
    if (*at == ' ' && (strncmp(at, " if ", 4) == 0 || strncmp(at, "  #", 3) == 0))
      replace(&lister, at, at + strcspn(at, "\r\n"), "");
  }
  if (lister.edits.count)
    qsort(lister.edits.items, (size_t)lister.edits.count, sizeof(Edit), compare_starts);
  return lister.edits;
}

const char *edit_apply(Arena *arena, const char *text, Edit edit) {
  text = arena_format(arena, "%.*s%s%s", (int)edit.start, text, edit.replacement, text + edit.end);
  Text out = {.arena = arena};
  const char *rest = text;
  for (const char *at; edit.word && (at = find_word(text, rest, edit.word));) {
    text_format(&out, "%.*s%s", (int)(at - rest), rest, edit.new_word);
    rest = word_end(at);
  }
  text_put(&out, rest);
  return text_string(&out);
}
