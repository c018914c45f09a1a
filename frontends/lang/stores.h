// Assignments to a name with subscripts.
#ifndef KILN_FRONTENDS_LANG_STORES_H
#define KILN_FRONTENDS_LANG_STORES_H

#include "frontends/lang/scope.h"

// The condition of an `if` that uses the indices of the stores inside it.
struct Filter {
  const Node *condition;
  bool holds; // false in the `else`
  const Filter *outer;
};

// The target's value after the statement.
Value elaborate_store(Scope *scope, const Statement *statement);

// An index statement may read its target only at the subscripts that it writes.
bool names_target(const Scope *scope, const Node *node);
Value read_target(Scope *scope, const Node *subscript);
void refuse_read_of_target(const Scope *scope, const Node *name);

#endif
