// The files that `consts` names.
#ifndef KILN_FRONTENDS_YAML_CONSTS_H
#define KILN_FRONTENDS_YAML_CONSTS_H

#include "frontends/lang/syntax.h"
#include "frontends/vfs.h"

// Reads the .npy file whose path is `file`, and adds it to the op's consts.
void add_const(Diagnostics *diagnostics, Vfs *vfs, OpSyntax *op, const char *name,
               Position position, const Snippet *file);

#endif
