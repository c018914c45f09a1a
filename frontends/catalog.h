// The ops that a description can call: its own, those of the files that it includes, and the
// standard library's. An op is parsed only when it is first needed, and so is the library.
#ifndef KILN_FRONTENDS_CATALOG_H
#define KILN_FRONTENDS_CATALOG_H

#include "frontends/yaml/schema.h"
#include "ir/tensor/function.h"

typedef struct OpFile OpFile;

// The files of one reading. Start one with its diagnostics and, to read files, a VFS.
typedef struct Catalog {
  Diagnostics *diagnostics;
  Vfs *vfs;
  LIST(OpFile *) files; // the first is the one that includes the others
  OpFile *standard;
  struct Op *formula; // the op without a signature that an importer's formulas stand in
  Map builtins;       // by name; empty until one is looked for
  int expansion;      // the steps that calls have been written out to
  int iterations;     // of the `for`s that have been written out
} Catalog;

typedef struct Op {
  const char *name;
  OpFile *file;
  YamlEntry entry;
  const OpSyntax *syntax;
  bool is_broken; // a mistake in it has been reported
} Op;

struct OpFile {
  Catalog *catalog;
  const char *path;
  uint64_t device, inode;
  LIST(Op *) ops;
  Map ops_by_name;
  LIST(OpFile *) includes;
  bool includes_standard;
  bool is_open; // its includes are being read
};

// Reads the catalog's first file, and those that it includes.
OpFile *catalog_read(Catalog *catalog, const Source *source);

// NULL if there is none. Those whose names start with '_' are for the library's own use, and for
// the importers' formulas.
Op *find_standard_op(Catalog *catalog, const char *name);

// The op that a name means in the body of `caller`, or NULL. The file's own ops come first, then
// those of the files that it includes itself, then the standard ones. An op's own name means the
// one that it hides, if there is any.
Op *find_op(Op *caller, const Token *name);
void suggest_op(const Op *caller, Suggestion *suggestion);

const OpSyntax *op_syntax(Op *op);
bool op_is_standard(const Op *op);

#endif
