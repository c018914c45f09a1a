// Version 1 had other words after a loop's step and a `compute`, other names for some instructions,
// another order of passes, and the mark `online` on stages:
//
//   serial k step 32 depth 3          ->  serial k step 32 pipeline 3
//   compute 0 panel 64 shared         ->  compute 0 shared swizzled 64
//   %7: f32 = exchange %4, %5, %6     ->  %7: f32 = warp_shuffle %4, %5, %6
//
// No word is reserved, so a word counts only at the place in a line where it was a keyword.
#include "ir/text/upgrade.h"

#include <ctype.h>
#include <string.h>

// A name, a number or one other character. At the end of a line, or at its comment, it is empty.
typedef struct Word {
  const char *start, *end;
} Word;

static bool is_in_name(char c) {
  return isalnum((unsigned char)c) || c == '_' || c == '.';
}

static Word word_at(const char *at) {
  const char *start = at + strspn(at, " \t\r");
  const char *end = start;
  while (is_in_name(*end))
    end++;
  return (Word){start, end + (end == start && *end && *end != '\n' && *end != '#')};
}

static Word next(Word word) {
  return word_at(word.end);
}

static bool is(Word word, const char *text) {
  size_t length = (size_t)(word.end - word.start);
  return strlen(text) == length && strncmp(word.start, text, length) == 0;
}

// The first name after `word` that follows a whole operand, outside brackets. That ends an index,
// or a tensor's type.
static Word skip_operand(Word word) {
  int depth = 0;
  for (bool is_whole = false; !is(word, ""); word = next(word)) {
    char first = *word.start;
    if (is_whole && !depth && is_in_name(first))
      break;
    depth += (strchr("([{", first) != NULL) - (strchr(")]}", first) != NULL);
    is_whole = is_in_name(first) || strchr(")]}", first);
  }
  return word;
}

typedef struct Upgrade {
  Text out;
  const char *copied; // the old text before this is done
} Upgrade;

static void replace(Upgrade *upgrade, Word old, const char *text) {
  text_append(&upgrade->out, upgrade->copied, (size_t)(old.start - upgrade->copied));
  text_put(&upgrade->out, text);
  upgrade->copied = old.end;
}

// In the order that they had to be written in. Those before RESTARTS have a number.
typedef enum Modifier {
  // clang-format off
  COUNT, SPACING, DEPTH, PADDING, PANEL,
  RESTARTS, MERGES, MASKED, OVERRUNS, REPEATS, SHARED, ATOMIC, GROUPED, BYPASSES, PREFETCH,
  MODIFIERS
  // clang-format on
} Modifier;

typedef struct Modifiers {
  Word words[MODIFIERS]; // each one itself, or its number; zero if it is absent
  Text text;
} Modifiers;

// Returns the word after them. A number of 0 was the same as no modifier.
static Word read_modifiers(Modifiers *found, Word word) {
  static const char *const names[MODIFIERS] = {
      "count",    "spacing", "depth",  "padding", "panel",   "restarts", "merges",  "masked",
      "overruns", "repeats", "shared", "atomic",  "grouped", "bypasses", "prefetch"};
  for (Modifier each = 0; each < MODIFIERS; each++) {
    Word last = each < RESTARTS ? next(word) : word;
    if (!is(word, names[each]) || (each < RESTARTS && !isdigit((unsigned char)*last.start)))
      continue;
    if (last.start + strspn(last.start, "0") < last.end)
      found->words[each] = last;
    word = next(last);
  }
  return word;
}

// Writes today's words for a modifier if it was there, and says whether it was.
static bool put(Modifiers *found, Modifier modifier, const char *words) {
  Word word = found->words[modifier];
  if (word.start)
    text_format(&found->text, " %s", words);
  if (word.start && modifier < RESTARTS)
    text_format(&found->text, " %.*s", (int)(word.end - word.start), word.start);
  return word.start != NULL;
}

// Where two modifiers now exclude each other, the one that decided then is kept.
static void put_for_loop(Modifiers *found, Word role) {
  put(found, COUNT, "count");
  put(found, SPACING, "stride");
  put(found, DEPTH, "pipeline");
  if (!put(found, GROUPED, "unit wgmma") && is(role, "matrix"))
    text_put(&found->text, " unit mma");
  if (!put(found, OVERRUNS, "tail round_up") && !put(found, REPEATS, "tail clamp"))
    put(found, MASKED, "tail predicate");
  if (!put(found, RESTARTS, "accumulator accurate"))
    put(found, MERGES, "accumulator partial");
}

static void put_for_compute(Modifiers *found) {
  bool is_shared = put(found, SHARED, "shared");
  put(found, PADDING, "padded");
  put(found, PANEL, is_shared ? "swizzled" : "panels");
  put(found, ATOMIC, "atomic");
  put(found, BYPASSES, "non_temporal");
  put(found, PREFETCH, "prefetch");
}

// `compute 0 MODIFIERS`, or `ROLE axis step INDEX MODIFIERS`. Those that meant nothing there go.
static void upgrade_nest(Upgrade *upgrade, Word first) {
  bool is_compute = is(first, "compute");
  Word start = skip_operand(is_compute ? next(first) : next(next(next(first))));
  Modifiers found = {.text = {.arena = upgrade->out.arena}};
  Word rest = read_modifiers(&found, start);
  if (is_compute)
    put_for_compute(&found);
  else
    put_for_loop(&found, first);
  if (!found.text.length && rest.start == start.start)
    return;
  text_put(&found.text, " ");
  bool follows_blank = start.start[-1] == ' ';
  replace(upgrade, (Word){start.start, rest.start}, text_string(&found.text) + follows_blank);
}

// `[%0: TYPE =] OPCODE ...`
static void upgrade_instruction(Upgrade *upgrade, Word word) {
  static const char *const opcodes[][2] = {{"stream", "non_temporal_store"},
                                           {"exchange", "warp_shuffle"},
                                           {"matrix", "mma"},
                                           {"group_matrix", "wgmma"},
                                           {"settle", "wgmma_wait"}};
  if (is(word, "%")) {
    while (!is(word, "=") && !is(word, ""))
      word = next(word);
    word = next(word);
  }
  for (int i = 0; i < COUNT_OF(opcodes); i++)
    if (is(word, opcodes[i][0]))
      replace(upgrade, word, opcodes[i][1]);
  if (is(word, "call") && is(next(word), "cuda_level"))
    replace(upgrade, next(word), "cuda_begin");
}

// These ran before `fuse`. Left in the list, they would say that planning is done.
static bool ran_before_fuse(Word word) {
  static const char *const names[] = {"online", "fast-math", "math", "divisions", "legalize"};
  for (int i = 0; i < COUNT_OF(names); i++)
    if (is(word, names[i]))
      return true;
  return false;
}

// A pass's name may have hyphens.
static Word pass_name_after(Word before) {
  Word name = next(before);
  while (*name.end == '-' && is_in_name(name.end[1]))
    name.end = word_at(name.end + 1).end;
  return name;
}

static void upgrade_passes(Upgrade *upgrade, Word word) {
  for (; !is(word, ""); word = pass_name_after(word))
    if (ran_before_fuse(word))
      replace(upgrade, word, "");
}

// `KIND name: TYPE [into name], ... online ...`
static void upgrade_stage(Upgrade *upgrade, Word kind) {
  if (!is(next(next(kind)), ":"))
    return;
  Word word = skip_operand(next(kind));
  while (is(word, "into"))
    word = skip_operand(next(word));
  if (is(word, "online"))
    replace(upgrade, word, "      ");
}

static const char *next_line(const char *line) {
  const char *end = strchr(line, '\n');
  return end ? end + 1 : NULL;
}

Text upgrade_version_1(Arena *arena, const Source *source) {
  Upgrade upgrade = {{.arena = arena}, source->text};
  const char *end = source->text + source->length;
  bool has_instructions = false;
  long loops_indent = -1; // of the line `loops work` that this one is under
  for (const char *line = source->text; line; line = next_line(line)) {
    Word first = word_at(line);
    long indent = first.start - line;
    if (is(first, ""))
      continue;
    loops_indent = indent > loops_indent ? loops_indent : -1;
    if (loops_indent >= 0)
      upgrade_nest(&upgrade, first);
    else if (is(first, "loops") && is(next(first), "work"))
      loops_indent = indent;
    else if (!indent && is(first, "level"))
      has_instructions = is(next(first), "loops");
    else if (!indent && is(first, "passes"))
      upgrade_passes(&upgrade, first);
    else if (is(first, "const") && is(skip_operand(next(first)), "packed"))
      replace(&upgrade, skip_operand(next(first)), "");
    else if (has_instructions)
      upgrade_instruction(&upgrade, first);
    else if (is(first, "map") || is(first, "reduce") || is(first, "scan") || is(first, "sort"))
      upgrade_stage(&upgrade, first);
  }
  replace(&upgrade, (Word){end, end}, "");
  return upgrade.out;
}
