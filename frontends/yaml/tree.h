// A YAML document as a tree that knows where each part was written. Scalars stay text.
#ifndef KILN_FRONTENDS_YAML_TREE_H
#define KILN_FRONTENDS_YAML_TREE_H

#include "frontends/lang/snippet.h"

enum {
  MAX_YAML_DEPTH = 32,
  MAX_YAML_WEIGHT = 16 << 20 // bytes of scalars, as if each alias were written out
};

typedef enum YamlKind { YAML_EMPTY, YAML_SCALAR, YAML_LIST, YAML_MAPPING } YamlKind;

typedef struct Yaml Yaml;

// An item of a list has no key. The keys of a mapping are distinct scalars.
typedef struct Entry {
  const Yaml *key, *value;
} Entry;

struct Yaml {
  YamlKind kind;
  Position position;
  Snippet scalar;
  LIST(Entry) entries;
  size_t weight;
};

// An alias is the node that it names, and `<<` keys are merged. Fails at the first mistake.
const Yaml *yaml_read(Diagnostics *diagnostics, const Source *source);

#endif
