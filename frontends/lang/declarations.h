// The rules of signatures that need nothing evaluated.
#ifndef KILN_FRONTENDS_LANG_DECLARATIONS_H
#define KILN_FRONTENDS_LANG_DECLARATIONS_H

#include "frontends/lang/syntax.h"

// Parts each `K <= N` of an output into its length and its type, collects the names, and fails
// at the first declaration whose form is wrong.
void resolve_declarations(Diagnostics *diagnostics, OpSyntax *op);

// The axes between a declaration's square brackets; none if it has no type or no brackets.
Nodes declared_axes(Declaration declaration);

const Node *element_type(const Node *type);  // without its axes
bool is_type_generic(GenericSyntax generic); // and else its values are integers

// The message lists the types after the advice.
_Noreturn void refuse_unknown_type(Diagnostics *diagnostics, const Token *name, const char *advice);

#endif
