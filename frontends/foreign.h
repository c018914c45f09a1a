// What importers of other tools' files share: names for parameters, and messages.
#ifndef KILN_FRONTENDS_FOREIGN_H
#define KILN_FRONTENDS_FOREIGN_H

#include "ir/support/map.h"

// The name with '_' for each run of other characters than letters and digits, and with a letter in
// front if it needs one. An identifier stays as it is.
const char *foreign_identifier(Arena *arena, const char *name);

// The same, with a number after it if `taken` has it already. The result is added to `taken`.
const char *foreign_name(Map *taken, const char *name);

// The stem of a file's name, as an identifier.
const char *foreign_stem(Arena *arena, const char *path);

// The message of a tensor function or a formula without its advice, which is about descriptions.
const char *without_advice(Arena *arena, const char *message);

#endif
