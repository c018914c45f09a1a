// Turns IR text of an earlier version into today's, so that the parser knows only one.
#ifndef KILN_IR_TEXT_UPGRADE_H
#define KILN_IR_TEXT_UPGRADE_H

#include "ir/support/diagnostics.h"

// From `kiln-ir 1`. Every line keeps its number, and its columns up to the first word that changes.
// What is not understood stays as it is, for the parser to point at.
Text upgrade_version_1(Arena *arena, const Source *source);

#endif
