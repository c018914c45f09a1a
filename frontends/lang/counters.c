// The statement is read as if the counters had no values, to see whether they would be indices.
#include "frontends/lang/counters.h"

#include "frontends/lang/indices.h"
#include "frontends/lang/loops.h"

static bool hide_counters(Scope *scope, const Node *node) {
  const Binding *binding = node->kind == NODE_NAME ? scope_find(scope, node->token.text) : NULL;
  bool any = binding && binding->hides_index;
  if (any)
    scope_rebind(scope, node->token.text, NULL);
  FOR_EACH (part, node->parts)
    any |= hide_counters(scope, part);
  return any;
}

// Index notation refuses an index that is only on the right of a plain `=`.
static bool could_be_index(const Statement *statement, const char *name) {
  const Node *target = statement->target;
  return !target || node_mentions(target, name) || statement->token.assigns ||
         node_mentions(statement->value, target->token.text);
}

// Where a loop stopped is worth knowing, so `y[i] = 1` and `s[k] += x[i]` mean that place. But
// `z[i] = x[i]` has the form of index notation, and so has any store with another index.
static bool means_where_it_stopped(const Scope *scope, const Statement *statement, Use use,
                                   const FreeNames *names) {
  const char *name = use.name->token.text;
  const Binding *binding = scope_find(scope, name);
  FOR_EACH (other, names->unbound)
    if (!scope_find(scope, other->token.text))
      return false;
  return may_break(binding->counted_by) &&
         (!statement->target || use.subscript == statement->target ||
          !node_mentions(statement->target, name));
}

void refuse_counter_as_index(Scope *scope, const Statement *statement) {
  const Node *nodes[] = {statement->target, statement->value};
  int change_count = scope->changes.count;
  bool any = false;
  for (int i = !statement->target; i < COUNT_OF(nodes); i++)
    any |= hide_counters(scope, nodes[i]);
  FreeNames names = {0};
  for (int i = !statement->target; any && i < COUNT_OF(nodes); i++)
    find_free_names(scope, nodes[i], &names);
  scope_undo(scope, change_count);
  FOR_EACH (use, names.uses) {
    const char *name = use.name->token.text;
    const Binding *binding = scope_find(scope, name);
    if (binding && could_be_index(statement, name) &&
        !means_where_it_stopped(scope, statement, use, &names))
      fail_at(scope, use.name->token.position,
              "'%s' is the counter of the loop on line %d; for index notation use another name, "
              "and for its last value write 'last = %s' first",
              name, binding->counted_by->token.position.line, name);
  }
}
