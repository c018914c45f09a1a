// Typed access to a JSON tree. Each function fails where the file has something else.
#ifndef KILN_FRONTENDS_YAML_MEMBERS_H
#define KILN_FRONTENDS_YAML_MEMBERS_H

#include <stdint.h>

#include "frontends/yaml/tree.h"

typedef LIST(const Yaml *) Items;

// NULL if the member is missing or null, or if this is no object.
const Yaml *member_find(const Yaml *object, const char *key);
const Yaml *member_require(Diagnostics *diagnostics, const Yaml *object, const char *key);

// Whether the member is there and reads like this: "NULL", "-1" or "false".
bool member_is(const Yaml *object, const char *key, const char *text);

// The member's text, or NULL if it is missing.
const char *member_text(Diagnostics *diagnostics, const Yaml *object, const char *key);

const char *item_text(Diagnostics *diagnostics, const Yaml *item);
int64_t item_integer(Diagnostics *diagnostics, const Yaml *item);

// What a list holds, with the lists inside it flattened. MindSpore writes an empty one as null or
// {}, and one with a single item as that item.
Items item_leaves(Arena *arena, const Yaml *item);

#endif
