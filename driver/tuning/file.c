// Reading a tuning file, and replacing one entry of it.
#include "driver/tuning/file.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "codegen/c_names.h"
#include "driver/names.h"
#include "driver/word_file.h"

static const WordFormat format = {"kiln-tuning", 1, "a tuning file"};

typedef enum Property { KEY, RELEASE, TARGET, MATH, AMP, PROPERTY_COUNT } Property;

static const char *const property_names[] = {
    [KEY] = "key", [RELEASE] = "kiln", [TARGET] = "target", [MATH] = "math", [AMP] = "amp"};

typedef struct NameValue {
  const char *name, *value;
} NameValue;

static NameValue parse_pair(const Scanner *scanner, const char *word) {
  size_t length = strcspn(word, "=");
  if (!length || !word[length] || !word[length + 1])
    fail(scanner->diagnostics, scanner->position, "expected NAME=VALUE, without spaces");
  return (NameValue){arena_string(scanner->diagnostics->arena, word, length), word + length + 1};
}

static int parse_one_of(const Scanner *scanner, const char *word, Names known) {
  int at = names_find(known, word);
  if (at < 0)
    fail(scanner->diagnostics, scanner->position, "unknown word '%s'%s", word,
         names_advice(scanner->diagnostics->arena, known, word));
  return at;
}

static const char *parse_guard(Scanner *scanner) {
  Text guard = {.arena = scanner->diagnostics->arena};
  for (const char *word; (word = scanner_next_word(scanner));)
    text_format(&guard, "%s%s", guard.length ? " " : "", word);
  if (!guard.length)
    fail(scanner->diagnostics, scanner->position, "expected a guard after 'when'");
  return text_string(&guard);
}

static void parse_property(const Scanner *scanner, const char *word, bool *is_given,
                           TuningEntry *entry) {
  const char **texts[] = {
      [KEY] = &entry->key, [RELEASE] = &entry->release, [TARGET] = &entry->target};
  NameValue pair = parse_pair(scanner, word);
  Property property = (Property)parse_one_of(scanner, pair.name, NAMES_OF(property_names));
  if (is_given[property])
    fail(scanner->diagnostics, scanner->position, "'%s' is given twice; keep one value", pair.name);
  is_given[property] = true;
  if (property == MATH)
    entry->numerics.math = (MathMode)parse_one_of(scanner, pair.value, NAMES_OF(math_mode_names));
  else if (property == AMP)
    entry->numerics.amp = (Amp)parse_one_of(scanner, pair.value, NAMES_OF(amp_names));
  else
    *texts[property] = pair.value;
}

static TuningEntry parse_entry(Scanner *scanner) {
  TuningEntry entry = {.function = scanner_next_word(scanner), .guard = "", .begin = scanner->line};
  entry.position = scanner->position;
  if (!entry.function || !c_is_identifier(entry.function))
    fail(scanner->diagnostics, entry.position,
         "expected the name of a function, such as rms_norm_f32");
  bool is_given[PROPERTY_COUNT] = {0};
  for (const char *word; (word = scanner_next_word(scanner));)
    if (strcmp(word, "when") == 0)
      entry.guard = parse_guard(scanner);
    else
      parse_property(scanner, word, is_given, &entry);
  if (!entry.key || !entry.target)
    fail(scanner->diagnostics, entry.position,
         "an entry needs its key=... and target=... before any 'when'; 'kiln tune' writes them");
  return entry;
}

static int parse_value(const Scanner *scanner, Choice choice, const char *word) {
  Arena *arena = scanner->diagnostics->arena;
  const ChoiceInfo *info = choice_info(choice);
  Names values = {0};
  FOR_EACH (value, *info) {
    PUSH(arena, values, choice_value_text(arena, choice, value));
    if (strcmp(word, LAST(values)) == 0)
      return value;
  }
  fail(scanner->diagnostics, scanner->position, "'%s' cannot be '%s'; expected %s", info->name,
       word, names_text(arena, values, "or"));
}

// `seen` has the entry's settings so far.
static void parse_setting(const Scanner *scanner, NameValue pair, Setting setting,
                          TuningEntry *entry, Map *seen) {
  Diagnostics *diagnostics = scanner->diagnostics;
  setting.position = scanner->position;
  while (setting.choice < CHOICE_COUNT && strcmp(choice_info(setting.choice)->name, pair.name) != 0)
    setting.choice++;
  if (setting.choice == CHOICE_COUNT) {
    PUSH(diagnostics->arena, entry->strays, (StrayChoice){pair.name, scanner->position});
    return;
  }
  if (!map_add_named(seen,
                     arena_format(seen->arena, "%d %d %s", setting.group, setting.part, pair.name)))
    fail(diagnostics, scanner->position, "'%s' is given twice for group %d; keep one value",
         pair.name, setting.group);
  setting.value = parse_value(scanner, setting.choice, pair.value);
  PUSH(diagnostics->arena, entry->settings, setting);
}

static int parse_number_of(Scanner *scanner, const char *what) {
  int64_t number = 0;
  if (!word_as_integer(scanner_next_word(scanner), &number) || number < 0 || number > INT_MAX)
    fail(scanner->diagnostics, scanner->position,
         "expected the %s's number, as in 'group 0 vectors=2' or 'group 0 case 1 vectors=2'", what);
  return (int)number;
}

static void parse_group(Scanner *scanner, TuningEntry *entry, Map *seen) {
  Setting place = {"", "", .group = parse_number_of(scanner, "group")};
  const char *word = scanner_next_word(scanner);
  if (word && strcmp(word, "case") == 0) {
    place.part = parse_number_of(scanner, "case");
    word = scanner_next_word(scanner);
  }
  for (; word; word = scanner_next_word(scanner))
    parse_setting(scanner, parse_pair(scanner, word), place, entry, seen);
}

// Past the line, and the indented comments straight after it.
static const char *end_of_lines(const char *at) {
  do {
    at += strcspn(at, "\n");
    at += *at == '\n';
  } while (*at != '#' && at[strspn(at, " \t")] == '#');
  return at;
}

void tuning_parse(const Source *source, Diagnostics *diagnostics, TuningEntries *entries) {
  static const char *const keywords[] = {"function", "group"};
  Scanner scanner = scanner_create(source, &format, diagnostics);
  int earlier = entries->count;
  Map seen = {0};
  for (const char *word; (word = scanner_next_line(&scanner));) {
    if (parse_one_of(&scanner, word, NAMES_OF(keywords)) == 0) {
      PUSH(diagnostics->arena, *entries, parse_entry(&scanner));
      seen = (Map){.arena = diagnostics->arena};
    } else if (entries->count > earlier) {
      parse_group(&scanner, &LAST(*entries), &seen);
    } else {
      fail(diagnostics, scanner.position, "a group needs a line 'function ...' before it");
    }
    LAST(*entries).end = end_of_lines(scanner.at);
  }
}

const char *entry_place(Arena *arena, const TuningEntry *entry, const char *target) {
  Text place = {.arena = arena};
  text_format(&place, "%s %s %s %s ", entry->function, target,
              math_mode_names[entry->numerics.math], amp_names[entry->numerics.amp]);
  for (const char *at = entry->guard; *at; at++)
    text_append(&place, at, *at != ' ');
  return text_string(&place);
}

static int compare_settings(const void *first, const void *second) {
  const Setting *a = first;
  const Setting *b = second;
  if (a->group != b->group)
    return a->group - b->group;
  return a->part != b->part ? a->part - b->part : (int)a->choice - (int)b->choice;
}

const char *settings_text(Arena *arena, Settings settings, const char *between) {
  Text text = {.arena = arena};
  Settings sorted = {0};
  FOR_EACH (setting, settings)
    PUSH(arena, sorted, setting);
  if (sorted.count)
    qsort(sorted.items, (size_t)sorted.count, sizeof(Setting), compare_settings);
  FOR_EACH (setting, sorted) {
    if (!setting_at || !settings_share_place(sorted.items[setting_at - 1], setting))
      text_format(&text, "%s%s", setting_at ? between : "", setting_place_text(arena, setting));
    text_format(&text, " %s=%s", choice_info(setting.choice)->name,
                choice_value_text(arena, setting.choice, setting.value));
  }
  return text_string(&text);
}

typedef struct TuningSaving {
  const TuningEntry *entry;
  const char *comment;
  Diagnostics *diagnostics;
} TuningSaving;

static void print_entry(const TuningSaving *saving, Text *out) {
  const TuningEntry *entry = saving->entry;
  text_format(out, "function %s key=%s kiln=" KILN_VERSION " target=%s", entry->function,
              entry->key, entry->target);
  if (entry->numerics.math != MATH_DEFAULT)
    text_format(out, " math=%s", math_mode_names[entry->numerics.math]);
  if (entry->numerics.amp != AMP_NONE)
    text_format(out, " amp=%s", amp_names[entry->numerics.amp]);
  if (*entry->guard)
    text_format(out, " when %s", entry->guard);
  text_format(out, "\n  # %s\n", saving->comment);
  if (entry->settings.count)
    text_format(out, "  %s\n", settings_text(out->arena, entry->settings, "\n  "));
}

static bool has_heading(const Source *source, Diagnostics *diagnostics) {
  Scanner scanner = scanner_create(source, &format, diagnostics);
  scanner_next_line(&scanner);
  return scanner.has_heading;
}

static void replace_entry(const Source *old, Text *out, void *state) {
  const TuningSaving *saving = state;
  TuningEntries entries = {0};
  tuning_parse(old, saving->diagnostics, &entries);
  const char *place = entry_place(out->arena, saving->entry, saving->entry->target);
  const char *rest = old->text;
  FOR_EACH (entry, entries) {
    if (strcmp(entry_place(out->arena, &entry, entry.target), place) != 0)
      continue;
    text_append(out, rest, (size_t)(entry.begin - rest));
    if (rest == old->text)
      print_entry(saving, out);
    rest = entry.end;
  }
  text_put(out, rest);
  if (rest != old->text)
    return;
  if (out->length && out->data[out->length - 1] != '\n')
    text_put(out, "\n");
  if (!has_heading(old, saving->diagnostics))
    text_format(out, "%s %d\n", format.heading, format.version);
  text_put(out, "\n");
  print_entry(saving, out);
}

void tuning_save(const char *path, const TuningEntry *entry, const char *comment,
                 Diagnostics *diagnostics) {
  word_file_edit(path, replace_entry, &(TuningSaving){entry, comment, diagnostics}, diagnostics);
}
