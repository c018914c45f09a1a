// Pieces of the body language, for importers: an operator's meaning is a string in its table row.
// A formula sees the built-in functions, the standard library and the names in its scope.
#ifndef KILN_FRONTENDS_FORMULA_H
#define KILN_FRONTENDS_FORMULA_H

#include "frontends/lang/scope.h"

// A scope without names that appends to the builder's function. One catalog serves any number.
Scope formula_scope(Catalog *catalog, const Builder *builder);

// Runs each line but the last as statements, and gives the last as an expression. What it makes,
// and its mistakes, are at the context's position.
//
// Anything longer than a few lines is a private op of `std`, and the formula is just its name. Each
// of its params is then passed from the scope's name, if there is one, and each of its outputs is
// defined in the scope. An output `new_x` defines `x`.
Object formula_evaluate(Scope *scope, const char *text);
bool formula_names_op(const char *text);

#endif
