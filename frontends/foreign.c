// The code generators see to the names that C and Python reserve.
#include "frontends/foreign.h"

#include <string.h>

#include "ir/support/files.h"
#include "ir/support/text.h"

#define DIGITS "0123456789"
#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS

const char *foreign_identifier(Arena *arena, const char *name) {
  Text words = {.arena = arena};
  for (const char *at = name; *(at += strcspn(at, WORD_CHARACTERS));) {
    size_t length = strspn(at, WORD_CHARACTERS);
    if (words.length || strchr(DIGITS, *at))
      text_put(&words, words.length ? "_" : "t");
    text_append(&words, at, length);
    at += length;
  }
  return words.length ? text_string(&words) : "t";
}

const char *foreign_name(Map *taken, const char *name) {
  const char *stem = foreign_identifier(taken->arena, name);
  int *last_number = map_get_named(taken, stem);
  for (name = stem; map_get_named(taken, name);)
    name = arena_format(taken->arena, "%s_%d", stem, ++*last_number);
  map_put_named(taken, name, arena_copy(taken->arena, &(int){1}, sizeof(int)));
  return name;
}

const char *foreign_stem(Arena *arena, const char *path) {
  return foreign_identifier(arena, path_stem(arena, path));
}

const char *without_advice(Arena *arena, const char *message) {
  const char *advice = strstr(message, "; ");
  return advice ? arena_string(arena, message, (size_t)(advice - message)) : message;
}
