// The architectures and operating systems that libraries can be made for.
#ifndef KILN_CODEGEN_TRIPLE_H
#define KILN_CODEGEN_TRIPLE_H

#include "ir/support/files.h"
#include "ir/unit.h"

typedef enum ObjectFormat { FORMAT_ELF, FORMAT_COFF, FORMAT_MACH_O } ObjectFormat;

// In these formats for `printf`, `%s` is the library's name.
typedef struct FileNames {
  const char *archive, *shared;
  const char *imports; // that a program links in place of a DLL; else NULL
  const char *object;
} FileNames;

typedef struct OperatingSystem {
  ObjectFormat format;
  FileNames names;
  // The words for a C compiler that link a shared library. Those with `%s` take its file's name,
  // the path of a list of exports, and the path of the imports. They may be NULL.
  const char *link_flags, *name_flag, *exports_flag, *imports_flag, *libraries;
} OperatingSystem;

typedef struct Triple {
  const char *name, *llvm_name;
  Architecture architecture;
  const OperatingSystem *system;
  const char *compiler; // that usually links for it on another host
  // The runtime is empty if kiln was built without it. That for GPUs is NULL if there are none.
  const MemoryFile *runtime, *cuda_runtime;
} Triple;

// NULL past the last.
const Triple *triple_at(int position);

// It takes the spellings of GCC, LLVM and Rust too. NULL if there is none.
const Triple *triple_named(const char *name);

const Triple *host_triple(void);

// The host's or, if one of the targets is a CPU of another architecture, Linux on that.
const Triple *triple_for_targets(Targets targets);

bool is_stem_of_runtime(const char *stem); // of one of its objects

#endif
