// Reads an op's `schedule:`.
#ifndef KILN_FRONTENDS_YAML_SCHEDULE_H
#define KILN_FRONTENDS_YAML_SCHEDULE_H

#include "frontends/lang/syntax.h"
#include "frontends/yaml/tree.h"

// Refuses what no body could make right: bad syntax, and directives that contradict each other.
ScheduleSyntax schedule_read(Diagnostics *diagnostics, const Yaml *mapping);

#endif
