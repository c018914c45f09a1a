// Statuses and messages as callers see them. A list has its own arena, so it outlives its sources.
#include "driver/api/boundary.h"

struct kiln_diagnostics {
  Arena *arena;
  LIST(kiln_diagnostic) list;
  const char *text;
};

const char *kiln_status_text(int32_t status) {
  switch (status) {
  case KILN_FAILED:
    return "kiln reported an error";
  case KILN_MISUSE:
    return "libkiln was called wrongly";
  case KILN_NOT_COMPILED:
    return "no kernel has been compiled for this shape";
  default:
    return kiln_status_message(status);
  }
}

static kiln_diagnostic export_one(Arena *arena, Diagnostic diagnostic) {
  static const int32_t severities[] = {[SEVERITY_ERROR] = KILN_SEVERITY_ERROR,
                                       [SEVERITY_WARNING] = KILN_SEVERITY_WARNING,
                                       [SEVERITY_NOTE] = KILN_SEVERITY_NOTE};
  Position position = diagnostic.position;
  return (kiln_diagnostic){
      .severity = severities[diagnostic.severity],
      .line = position.line,
      .column = position.line ? position.column : 0,
      .path = position.source ? arena_format(arena, "%s", position.source->path) : NULL,
      .message = arena_format(arena, "%s", diagnostic.message)};
}

void export_diagnostics(const Diagnostics *diagnostics, kiln_diagnostics **out) {
  if (out)
    *out = NULL;
  if (!out || !diagnostics->list.count)
    return;
  Arena *arena = arena_create();
  Text text = {.arena = arena};
  diagnostics_print(diagnostics, &text);
  *out = NEW(arena, kiln_diagnostics);
  **out = (kiln_diagnostics){.arena = arena, .text = text_string(&text)};
  Diagnostics shown = diagnostics_to_show(diagnostics, arena);
  FOR_EACH (diagnostic, shown.list)
    PUSH(arena, (*out)->list, export_one(arena, diagnostic));
}

int32_t misuse(kiln_diagnostics **out, const char *format, ...) {
  if (!out)
    return KILN_MISUSE;
  Diagnostics diagnostics = {.arena = arena_create()};
  va_list arguments;
  va_start(arguments, format);
  report(&diagnostics, SEVERITY_ERROR, NOWHERE, "%s",
         arena_vformat(diagnostics.arena, format, arguments));
  va_end(arguments);
  export_diagnostics(&diagnostics, out);
  arena_destroy(diagnostics.arena);
  return KILN_MISUSE;
}

const kiln_diagnostic *kiln_diagnostics_at(const kiln_diagnostics *diagnostics, size_t position) {
  return diagnostics && position < (size_t)diagnostics->list.count
             ? &diagnostics->list.items[position]
             : NULL;
}

const char *kiln_diagnostics_text(const kiln_diagnostics *diagnostics) {
  return diagnostics ? diagnostics->text : "";
}

void kiln_diagnostics_destroy(kiln_diagnostics *diagnostics) {
  if (diagnostics)
    arena_destroy(diagnostics->arena);
}
