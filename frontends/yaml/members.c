// The tree keeps scalars as text, so a number may be in quotes.
#include "frontends/yaml/members.h"

#include <string.h>

#include "ir/types.h"

const Yaml *member_find(const Yaml *object, const char *key) {
  FOR_EACH (entry, object->entries)
    if (entry.key && strcmp(entry.key->scalar.text, key) == 0)
      return entry.value->kind == YAML_EMPTY ? NULL : entry.value;
  return NULL;
}

const Yaml *member_require(Diagnostics *diagnostics, const Yaml *object, const char *key) {
  const Yaml *member = member_find(object, key);
  if (!member)
    fail(diagnostics, object->position, "expected an object that has \"%s\"", key);
  return member;
}

bool member_is(const Yaml *object, const char *key, const char *text) {
  const Yaml *member = member_find(object, key);
  return member && member->kind == YAML_SCALAR && strcmp(member->scalar.text, text) == 0;
}

const char *member_text(Diagnostics *diagnostics, const Yaml *object, const char *key) {
  const Yaml *member = member_find(object, key);
  return member ? item_text(diagnostics, member) : NULL;
}

const char *item_text(Diagnostics *diagnostics, const Yaml *item) {
  if (item->kind != YAML_SCALAR)
    fail(diagnostics, item->position, "expected a string");
  return item->scalar.text;
}

int64_t item_integer(Diagnostics *diagnostics, const Yaml *item) {
  Scalar number;
  if (item->kind != YAML_SCALAR || !scalar_parse(TYPE_I64, item->scalar.text, &number))
    fail(diagnostics, item->position, "expected an integer");
  return (int64_t)number.bits;
}

static void add_leaves(Arena *arena, const Yaml *item, Items *leaves) {
  if (item->kind == YAML_LIST) {
    FOR_EACH (entry, item->entries)
      add_leaves(arena, entry.value, leaves);
  } else if (item->kind == YAML_SCALAR || item->entries.count) {
    PUSH(arena, *leaves, item);
  }
}

Items item_leaves(Arena *arena, const Yaml *item) {
  Items leaves = {0};
  if (item)
    add_leaves(arena, item, &leaves);
  return leaves;
}
