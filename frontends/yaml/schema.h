// Reads the parts of a description. Each function fails if there is a mistake in its part.
#ifndef KILN_FRONTENDS_YAML_SCHEMA_H
#define KILN_FRONTENDS_YAML_SCHEMA_H

#include "frontends/lang/syntax.h"
#include "frontends/vfs.h"
#include "frontends/yaml/tree.h"

enum { MAX_FUNCTIONS = 10000 };

// A file whose ops are still YAML.
typedef struct Outline {
  const Yaml *ops;
  LIST(const Yaml *) includes; // scalars
} Outline;

Outline read_outline(Diagnostics *diagnostics, const Source *file);

// `entry` is one of the outline's ops.
const OpSyntax *read_op(Diagnostics *diagnostics, Vfs *vfs, YamlEntry entry);

#endif
