// Located messages for the user. Code that finds bad input calls `fail`, which records the error
// and returns to the nearest `diagnostics_try`; all memory is in the arena, so nothing leaks.
#ifndef KILN_IR_SUPPORT_DIAGNOSTICS_H
#define KILN_IR_SUPPORT_DIAGNOSTICS_H

#include <setjmp.h>
#include <stdbool.h>

#include "ir/support/list.h"
#include "ir/support/text.h"

// A file's name and contents, as UTF-8. `text` is NULL for a binary file.
typedef struct Source {
  const char *path;
  const char *text;
  size_t length;
  bool is_mapped; // from its file
} Source;

// Lines and columns count characters from 1. Line 0 is the whole file; no source is no place.
typedef struct Position {
  const Source *source;
  int line, column;
} Position;

#define NOWHERE ((Position){0})

typedef enum Severity { SEVERITY_ERROR, SEVERITY_WARNING, SEVERITY_NOTE } Severity;

typedef struct Diagnostic {
  Severity severity;
  Position position;
  const char *message;
} Diagnostic;

// Start one as `Diagnostics diagnostics = {.arena = arena}`.
typedef struct Diagnostics {
  Arena *arena;
  LIST(Diagnostic) list;
  int error_count;
  jmp_buf *recovery;
} Diagnostics;

// Records a message and carries on.
PRINTF_LIKE(4, 5)
void report(Diagnostics *diagnostics, Severity severity, Position position, const char *format,
            ...);

// Records an error and leaves the innermost `diagnostics_try`.
PRINTF_LIKE(3, 4)
_Noreturn void fail(Diagnostics *diagnostics, Position position, const char *format, ...);

// Records a copy of each of another's messages.
void report_all(Diagnostics *diagnostics, const Diagnostics *other);

// Leaves the innermost `diagnostics_try`, after errors that were already reported.
_Noreturn void give_up(Diagnostics *diagnostics);

// Runs `action(state)`, and says whether it ended without a new error.
bool diagnostics_try(Diagnostics *diagnostics, void (*action)(void *state), void *state);

enum { MOST_MESSAGES = 1000 };

const char *severity_name(Severity severity);

// Each distinct message with its notes, up to that many.
Diagnostics diagnostics_to_show(const Diagnostics *diagnostics, Arena *arena);

// Writes each of those as `file:line:column: error: ...`, then its line with a caret.
void diagnostics_print(const Diagnostics *diagnostics, Text *out);

// Finds the candidate nearest to a misspelt word: offer each, then append `suggestion_text`.
typedef struct Suggestion {
  const char *word, *best;
  int distance;
} Suggestion;

void suggestion_offer(Suggestion *suggestion, const char *candidate);

// "; did you mean 'sqrt'?", or "" if nothing was near.
const char *suggestion_text(const Suggestion *suggestion, Arena *arena);

// Gives up if there has been an error.
void stop_after_errors(Diagnostics *diagnostics);

#endif
