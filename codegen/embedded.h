// Files that the build copies into kiln, and that kiln copies into each library. A NUL follows the
// last byte of each.
#ifndef KILN_CODEGEN_EMBEDDED_H
#define KILN_CODEGEN_EMBEDDED_H

#include "ir/support/files.h"

// runtime/ as position-independent objects: kiln_runtime.o, and kiln_cuda_runtime.o for the
// libraries that have GPU functions. One is empty if kiln was built without a compiler for it.
extern const MemoryFile embedded_runtime_x86_64_linux, embedded_runtime_aarch64_linux,
    embedded_runtime_x86_64_mingw, embedded_runtime_x86_64_msvc, embedded_runtime_x86_64_macos,
    embedded_runtime_aarch64_macos;
extern const MemoryFile embedded_cuda_runtime_x86_64_linux, embedded_cuda_runtime_aarch64_linux,
    embedded_cuda_runtime_x86_64_mingw, embedded_cuda_runtime_x86_64_msvc;

// The text of include/kiln/runtime.h.
extern const MemoryFile embedded_runtime_header;

// That of codegen/llvm/plain.ll.
extern const MemoryFile embedded_plain_runtime;

// The files of python/kiln that generated modules hold.
extern const MemoryFile embedded_python_arrays, embedded_python_values, embedded_python_queries,
    embedded_python_binding, embedded_python_calls;

#endif
