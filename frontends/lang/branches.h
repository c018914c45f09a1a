// The `if` statement.
#ifndef KILN_FRONTENDS_LANG_BRANCHES_H
#define KILN_FRONTENDS_LANG_BRANCHES_H

#include "frontends/lang/scope.h"

void elaborate_if(Scope *scope, const Statement *statement);

#endif
