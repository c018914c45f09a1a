// Finds the indices of a statement, which are the names in it that nothing binds, and their ranges.
#ifndef KILN_FRONTENDS_LANG_INDICES_H
#define KILN_FRONTENDS_LANG_INDICES_H

#include "frontends/lang/scope.h"

// The names that the `for`s around a place bind, innermost first.
typedef struct BoundName {
  const Node *clause, *generator;
  const struct BoundName *outer;
} BoundName;

// A place where an unbound name stands alone as a subscript.
typedef struct Use {
  const Node *name, *subscript;
  int axis;
  const BoundName *locals;
} Use;

typedef struct FreeNames {
  Nodes unbound; // each appearance of an unbound name, in order
  LIST(Use) uses;
} FreeNames;

// Adds those in the node.
void find_free_names(const Scope *scope, const Node *node, FreeNames *names);

// Whether the name appears in the node.
bool node_mentions(const Node *node, const char *name);

// Whether both are written alike.
bool nodes_match(const Node *a, const Node *b);

#endif
