// A walk over the syntax that knows which names the generators on its way bind.
#include "frontends/lang/indices.h"

#include <string.h>

#include "frontends/lang/expressions.h"

static bool is_unbound(const Scope *scope, const Node *node, const BoundName *locals) {
  if (node->kind != NODE_NAME || scope_find(scope, node->token.text))
    return false;
  for (; locals; locals = locals->outer)
    if (strcmp(locals->clause->token.text, node->token.text) == 0)
      return false;
  return !is_predefined(scope, node);
}

static void walk(const Scope *scope, const Node *node, const BoundName *locals, FreeNames *names) {
  Arena *arena = scope->ir->arena;
  if (is_unbound(scope, node, locals))
    PUSH(arena, names->unbound, node);
  FOR_EACH (part, node->parts)
    if (part->kind == NODE_FOR)
      locals = arena_copy(arena, &(BoundName){part, node, locals}, sizeof(BoundName));
  bool is_subscript = node->kind == NODE_SUBSCRIPT;
  FOR_EACH (part, node->parts) {
    if (!part_at && part->kind == NODE_NAME && (is_subscript || node->kind == NODE_CALL))
      continue;
    if (names_complex_type(part) &&
        (node->token.kind == TOKEN_EQUAL || node->token.kind == TOKEN_NOT_EQUAL))
      continue;
    if (is_subscript && part_at && is_unbound(scope, part, locals))
      PUSH(arena, names->uses, (Use){part, node, part_at - 1, locals});
    walk(scope, part, locals, names);
  }
}

void find_free_names(const Scope *scope, const Node *node, FreeNames *names) {
  walk(scope, node, NULL, names);
}

bool node_mentions(const Node *node, const char *name) {
  if (node->kind == NODE_NAME)
    return strcmp(node->token.text, name) == 0;
  FOR_EACH (part, node->parts)
    if (node_mentions(part, name))
      return true;
  return false;
}

bool nodes_match(const Node *a, const Node *b) {
  if (a->kind != b->kind || a->negated != b->negated || a->parts.count != b->parts.count ||
      strcmp(a->token.text, b->token.text) != 0)
    return false;
  FOR_EACH (part, a->parts)
    if (!nodes_match(part, node_part(b, part_at)))
      return false;
  return true;
}
