// Recording and printing of located messages.
#include "ir/support/diagnostics.h"

#include <assert.h>
#include <ctype.h>
#include <string.h>

#include "ir/support/map.h"

enum { QUOTED_COLUMNS = 160, LONGEST_SUGGESTION = 64 };

PRINTF_LIKE(4, 0)
static void record(Diagnostics *diagnostics, Severity severity, Position position,
                   const char *format, va_list arguments) {
  const char *message = arena_vformat(diagnostics->arena, format, arguments);
  PUSH(diagnostics->arena, diagnostics->list, (Diagnostic){severity, position, message});
  diagnostics->error_count += severity == SEVERITY_ERROR;
}

void report(Diagnostics *diagnostics, Severity severity, Position position, const char *format,
            ...) {
  va_list arguments;
  va_start(arguments, format);
  record(diagnostics, severity, position, format, arguments);
  va_end(arguments);
}

void fail(Diagnostics *diagnostics, Position position, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  record(diagnostics, SEVERITY_ERROR, position, format, arguments);
  va_end(arguments);
  give_up(diagnostics);
}

void report_all(Diagnostics *diagnostics, const Diagnostics *other) {
  FOR_EACH (said, other->list)
    report(diagnostics, said.severity, said.position, "%s", said.message);
}

void give_up(Diagnostics *diagnostics) {
  assert(diagnostics->recovery && diagnostics->error_count);
  longjmp(*diagnostics->recovery, 1);
}

bool diagnostics_try(Diagnostics *diagnostics, void (*action)(void *state), void *state) {
  jmp_buf recovery;
  jmp_buf *outer = diagnostics->recovery;
  int errors_before = diagnostics->error_count;
  diagnostics->recovery = &recovery;
  if (setjmp(recovery)) {
    diagnostics->recovery = outer;
    return false;
  }
  action(state);
  diagnostics->recovery = outer;
  return diagnostics->error_count == errors_before;
}

static const char *find_line(const Source *source, int line) {
  const char *at = source->text;
  const char *end = at + source->length;
  for (; line > 1 && at; line--) {
    at = memchr(at, '\n', (size_t)(end - at));
    at = at ? at + 1 : NULL;
  }
  return at;
}

// Copies one character in a form that is harmless to a terminal, and returns where the next is.
static const char *print_character(const char *at, Text *out) {
  int length = utf8_length(at);
  bool is_control =
      (iscntrl((unsigned char)*at) && *at != '\n') || (*at == '\xc2' && (at[1] & 0xe0) == 0x80);
  if (is_control || !length)
    text_put(out, length ? " " : "?");
  else
    text_append(out, at, (size_t)length);
  return at + (length ? length : 1);
}

// Quotes a window of the line around the column.
static void print_excerpt(Position position, Text *out) {
  const char *at = find_line(position.source, position.line);
  if (!at)
    return;
  const char *end = position.source->text + position.source->length;
  int first = position.column > QUOTED_COLUMNS ? position.column - QUOTED_COLUMNS / 2 : 1;
  for (int column = 1; column <= first + QUOTED_COLUMNS && at < end && *at != '\n' && *at != '\r';
       column++)
    at = column >= first ? print_character(at, out) : at + (utf8_length(at) ? utf8_length(at) : 1);
  text_format(out, "\n%*s^\n", position.column - first, "");
}

const char *severity_name(Severity severity) {
  static const char *const names[] = {
      [SEVERITY_ERROR] = "error", [SEVERITY_WARNING] = "warning", [SEVERITY_NOTE] = "note"};
  return names[severity];
}

static const char *first_line(Arena *arena, Diagnostic diagnostic) {
  Position position = diagnostic.position;
  Text line = {.arena = arena};
  text_put(&line, position.source ? position.source->path : "kiln");
  if (position.line)
    text_format(&line, ":%d:%d", position.line, position.column);
  text_format(&line, ": %s: ", severity_name(diagnostic.severity));
  for (const char *at = diagnostic.message; *at;)
    at = print_character(at, &line);
  return text_string(&line);
}

// Ops that share text through an alias share its mistakes.
Diagnostics diagnostics_to_show(const Diagnostics *diagnostics, Arena *arena) {
  Diagnostics shown = {.arena = arena};
  Map seen = {.arena = arena};
  bool is_repeat = false;
  FOR_EACH (diagnostic, diagnostics->list) {
    const char *line = first_line(arena, diagnostic);
    if (diagnostic.severity != SEVERITY_NOTE) {
      is_repeat = map_get_named(&seen, line) != NULL;
      map_put_named(&seen, line, line);
    }
    if (seen.count > MOST_MESSAGES) {
      report(&shown, SEVERITY_NOTE, NOWHERE, "only the first %d messages are shown", MOST_MESSAGES);
      break;
    }
    if (!is_repeat)
      PUSH(arena, shown.list, diagnostic);
  }
  return shown;
}

void diagnostics_print(const Diagnostics *diagnostics, Text *out) {
  Diagnostics shown = diagnostics_to_show(diagnostics, out->arena);
  FOR_EACH (diagnostic, shown.list) {
    text_format(out, "%s\n", first_line(out->arena, diagnostic));
    Position position = diagnostic.position;
    if (position.line && position.source && position.source->text)
      print_excerpt(position, out);
  }
}

static int least(int a, int b) {
  return a < b ? a : b;
}

// Edits that turn one word into the other; a swap of neighbours is one, a change of case none.
static int edit_distance(const char *a, int a_length, const char *b, int b_length) {
  int cost[LONGEST_SUGGESTION + 1][LONGEST_SUGGESTION + 1];
  for (int i = 0; i <= a_length; i++)
    for (int j = 0; j <= b_length; j++) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      int differ = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
      cost[i][j] = least(cost[i - 1][j - 1] + differ, least(cost[i - 1][j], cost[i][j - 1]) + 1);
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        cost[i][j] = least(cost[i][j], cost[i - 2][j - 2] + 1);
    }
  return cost[a_length][b_length];
}

void suggestion_offer(Suggestion *suggestion, const char *candidate) {
  size_t word_length = strlen(suggestion->word);
  size_t length = strlen(candidate);
  if (word_length > LONGEST_SUGGESTION || length > LONGEST_SUGGESTION)
    return;
  int distance = edit_distance(suggestion->word, (int)word_length, candidate, (int)length);
  bool near = distance <= ((int)word_length + 1) / 3;
  if (near && (!suggestion->best || distance < suggestion->distance)) {
    suggestion->best = candidate;
    suggestion->distance = distance;
  }
}

const char *suggestion_text(const Suggestion *suggestion, Arena *arena) {
  return suggestion->best ? arena_format(arena, "; did you mean '%s'?", suggestion->best) : "";
}

void stop_after_errors(Diagnostics *diagnostics) {
  if (diagnostics->error_count)
    give_up(diagnostics);
}
