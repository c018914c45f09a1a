// A YAML document as a tree that knows where each part was written. Scalars stay text.
#ifndef KILN_FRONTENDS_YAML_TREE_H
#define KILN_FRONTENDS_YAML_TREE_H

#include "frontends/lang/snippet.h"

enum {
  MAX_FILE_BYTES = 4 << 20,
  MAX_YAML_DEPTH = 32,
  MAX_YAML_WEIGHT = 16 << 20 // bytes of scalars, as if each alias were written out
};

typedef enum YamlKind { YAML_EMPTY, YAML_SCALAR, YAML_LIST, YAML_MAPPING } YamlKind;

typedef struct Yaml Yaml;

// An item of a list has no key. The keys of a mapping are distinct scalars.
typedef struct YamlEntry {
  const Yaml *key, *value;
} YamlEntry;

struct Yaml {
  YamlKind kind;
  Position position;
  Snippet scalar;
  LIST(YamlEntry) entries;
  size_t weight;
  bool has_anchor;  // on itself or inside
  bool has_mistake; // which was reported; reading on in it would only find the consequences
};

// Reads a file of UTF-8 or UTF-16; `what` names its kind in a message. An alias is the node that it
// names, and `<<` keys are merged. Fails at a mistake that leaves no tree; a duplicate key or a tag
// only marks the nodes around it.
const Yaml *yaml_read(Diagnostics *diagnostics, const Source *file, const char *what);

// For a node that is not what was expected: fails if a no-break space in it may be the cause.
void yaml_refuse_no_break_space(Diagnostics *diagnostics, const Yaml *node);

#endif
