// The `if` statement.
#ifndef KILN_FRONTENDS_LANG_BRANCHES_H
#define KILN_FRONTENDS_LANG_BRANCHES_H

#include "frontends/lang/scope.h"

void elaborate_if(Scope *scope, const Statement *statement);

// As `if condition: then` and `else: otherwise`.
void elaborate_choice(Scope *scope, const Expr *condition, StatementBlock then,
                      StatementBlock otherwise);

// As an `if` around whatever the function binds.
typedef void Elaborator(Scope *scope, const void *state);
void elaborate_if_holds(Scope *scope, const Expr *condition, Elaborator *elaborate,
                        const void *state);

#endif
