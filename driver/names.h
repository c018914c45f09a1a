// Short lists of names.
#ifndef KILN_DRIVER_NAMES_H
#define KILN_DRIVER_NAMES_H

#include "ir/support/diagnostics.h"

typedef LIST(const char *) Names;

#define NAMES_OF(array) ((Names){(const char **)(array), COUNT_OF(array), 0})

// Its position, or -1.
int names_find(Names names, const char *name);
bool names_contain(Names names, const char *name);

// Appends a name unless it is there already.
void names_add(Arena *arena, Names *names, const char *name);

// "a, b or c", where the conjunction is "or".
const char *names_text(Arena *arena, Names names, const char *conjunction);

// The end of a message about an unknown word: "; did you mean 'a'?" or "; expected a, b or c".
const char *names_advice(Arena *arena, Names names, const char *word);

#endif
