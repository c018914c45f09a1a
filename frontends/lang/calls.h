// Calls of ops. The callee's body is elaborated in place, with its names bound to the arguments.
#ifndef KILN_FRONTENDS_LANG_CALLS_H
#define KILN_FRONTENDS_LANG_CALLS_H

#include "frontends/lang/scope.h"

enum {
  MAX_CALL_DEPTH = 32,
  MAX_EXPANSION = 500000 // names, operators and so on that one file's calls evaluate
};

// Gives the one output, a tuple of several or None, and assigns to the names passed as inouts.
Object evaluate_op_call(Scope *scope, Op *op, const Node *call);

#endif
