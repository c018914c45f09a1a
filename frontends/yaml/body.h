// The statements of an op, however YAML holds them.
#ifndef KILN_FRONTENDS_YAML_BODY_H
#define KILN_FRONTENDS_YAML_BODY_H

#include "frontends/lang/syntax.h"
#include "frontends/yaml/tree.h"

// Parses text in any of YAML's styles, or a list of lines. Fails at the first mistake.
StatementBlock body_read(Diagnostics *diagnostics, const Yaml *body);

#endif
