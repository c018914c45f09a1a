// Exported functions that only hand constant data on. Their objects are written without LLVM, so
// they cost a build next to nothing.
#ifndef KILN_CODEGEN_STUBS_H
#define KILN_CODEGEN_STUBS_H

#include "codegen/backend.h"
#include "ir/support/files.h"

enum { STUB_ALIGNMENT = 8, MOST_STUB_PARAMETERS = 5 };

typedef struct Stub {
  const char *symbol;
  // The function of the runtime that gets the stub's arguments and then its data, if it has any,
  // and whose status the stub returns. Without one, the stub returns the address of its data.
  const char *callee;
  const char *parameters; // a letter for each: 'p' is a pointer, and 'n' a size_t
  // The data is these bytes, and then the addresses of these symbols, which must be aligned.
  Text bytes;
  LIST(const char *) functions;
  bool is_hidden; // outside a shared library
} Stub;

typedef LIST(Stub) Stubs;

// SYMBOL.o, which is position-independent.
MemoryFile stub_object(Arena *arena, const Backend *backend, const Stub *stub);

#endif
