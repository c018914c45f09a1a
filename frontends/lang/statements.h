// The meaning of statements, which is how they change what names stand for.
#ifndef KILN_FRONTENDS_LANG_STATEMENTS_H
#define KILN_FRONTENDS_LANG_STATEMENTS_H

#include "frontends/lang/scope.h"

void elaborate_block(Scope *scope, Block block);

// Fails unless the value has the declared shape and a type that can be stored there.
void check_declared(Scope *scope, Value value, const Tensor *declared);

#endif
