// Snippets to syntax trees. Each function fails at the first mistake.
#ifndef KILN_FRONTENDS_LANG_PARSER_H
#define KILN_FRONTENDS_LANG_PARSER_H

#include "frontends/lang/syntax.h"

// Appends the snippet's statements.
void parse_body(Diagnostics *diagnostics, const Snippet *snippet, StatementBlock *block);

const Node *parse_expression(Diagnostics *diagnostics, const Snippet *snippet);

// Fills in a declaration from `f32[M, N]?`, `f32[M, N] strides(ld, 1) * 3` or `f32 = 1e-6`.
void parse_declaration(Diagnostics *diagnostics, const Snippet *snippet, Declaration *declaration);

#endif
