// The objects that hold a library's consts. They are written without LLVM, and the elements are not
// copied.
#ifndef KILN_CODEGEN_CONST_OBJECT_H
#define KILN_CODEGEN_CONST_OBJECT_H

#include "codegen/backend.h"
#include "ir/array.h"
#include "ir/support/files.h"

// Code is compiled without its consts. It knows each by the position of its unit in the module and
// by its own number, until it is linked.
const char *const_placeholder(Arena *arena, int unit, int number);

typedef struct LinkedConst {
  const char *symbol; // of its RuntimeConst
  Array elements;
} LinkedConst;

typedef LIST(LinkedConst) LinkedConsts;

typedef struct Renaming {
  const char *old, *new_name;
} Renaming;

// What becomes of the placeholders in some code.
typedef struct ConstLinking {
  LIST(Renaming) renamings;
  LinkedConsts embedded;          // each once
  const struct WeightsFile *file; // if the module is to define its records
} ConstLinking;

// SYMBOL.o, which defines what `link_consts` does.
MemoryFile const_object(Arena *arena, const Backend *backend, const LinkedConst *constant);

#endif
