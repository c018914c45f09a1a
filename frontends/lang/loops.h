// `for` and `while` statements, and the `break` and `continue` in them.
#ifndef KILN_FRONTENDS_LANG_LOOPS_H
#define KILN_FRONTENDS_LANG_LOOPS_H

#include "frontends/lang/scope.h"

void elaborate_for(Scope *scope, const Statement *statement);
void elaborate_while(Scope *scope, const Statement *statement);
void elaborate_jump(Scope *scope, const Statement *statement);

// Gives zeros to the declared tensors that the loop assigns, and that have no value yet.
void start_declared_as_zeros(Scope *scope, const Statement *loop);

bool may_break(const Statement *loop);

// Whether the statement is a `break` or `continue`, or an `if` that has one.
bool may_jump(const Statement *statement);

// Elaborates what follows such a statement, for the case that it did not jump.
void elaborate_unless_jumped(Scope *scope, StatementBlock rest);

#endif
