// Searching lists of names, and quoting them in messages.
#include "driver/names.h"

#include <string.h>

enum { MOST_QUOTED = 12 };

int names_find(Names names, const char *name) {
  FOR_EACH (other, names)
    if (strcmp(other, name) == 0)
      return other_at;
  return -1;
}

bool names_contain(Names names, const char *name) {
  return names_find(names, name) >= 0;
}

void names_add(Arena *arena, Names *names, const char *name) {
  if (!names_contain(*names, name))
    PUSH(arena, *names, name);
}

const char *names_text(Arena *arena, Names names, const char *conjunction) {
  Text text = {.arena = arena};
  FOR_EACH (name, names) {
    if (name_at == MOST_QUOTED) {
      text_format(&text, " %s %d more", conjunction, names.count - name_at);
      break;
    }
    if (name_at && name_at == names.count - 1)
      text_format(&text, " %s %s", conjunction, name);
    else
      text_format(&text, "%s%s", name_at ? ", " : "", name);
  }
  return text_string(&text);
}

const char *names_advice(Arena *arena, Names names, const char *word) {
  Suggestion suggestion = {.word = word};
  FOR_EACH (name, names)
    suggestion_offer(&suggestion, name);
  if (suggestion.best || !names.count)
    return suggestion_text(&suggestion, arena);
  return arena_format(arena, "; expected %s", names_text(arena, names, "or"));
}
