// `N in (768, 1024)` tells a variant nothing, but each of its alternatives fixes a size.
#include "ir/tensor/conditions.h"
#include "ir/tensor/print.h"
#include "passes/guards/guards.h"
#include "passes/guards/logic.h"

enum { MOST_ALTERNATIVES = 8 };

// `N == 768`, if the condition compares a symbol with a constant; else NULL.
static const char *value_text(const Expr *condition) {
  Comparison comparison;
  int64_t value = 0;
  if (!expr_as_comparison(condition, &comparison) || comparison.prim != PRIM_EQ ||
      !index_as_var(comparison.left) || !index_as_constant(comparison.right, &value))
    return NULL;
  return arena_format(condition->ir->arena, "%s == %s", index_text(comparison.left),
                      index_text(comparison.right));
}

static bool is_choice_of_values(Exprs choices) {
  FOR_EACH (choice, choices)
    if (!value_text(choice))
      return false;
  return choices.count > 1;
}

// Appends the guard once for each combination of the choices among `parts` from `first` on. `room`
// is how many times it may still multiply.
static void add_alternatives(Function *function, Guard guard, Exprs parts, int first, int room) {
  Arena *arena = function->ir->arena;
  for (int i = first; i < parts.count; i++) {
    const Expr *part = parts.items[i];
    Exprs choices = parts_of(part, PRIM_OR);
    if (!is_choice_of_values(choices) || choices.count > room)
      continue;
    FOR_EACH (choice, choices) {
      Guard chosen = guard;
      chosen.text = arena_format(arena, "%s; %s", guard.text, value_text(choice));
      parts.items[i] = choice;
      add_alternatives(function, chosen, parts, i + 1, room / choices.count);
    }
    parts.items[i] = part;
    return;
  }
  if (room < MOST_ALTERNATIVES)
    guard.condition = all_of(parts);
  PUSH(arena, function->guards, guard);
}

bool split_guards(Unit *unit) {
  Function *function = unit->function;
  Function before = *function;
  function->guards.count = function->guards.capacity = 0;
  FOR_EACH (guard, before.guards)
    add_alternatives(function, guard, parts_of(guard.condition, PRIM_AND), 0, MOST_ALTERNATIVES);
  return function->guards.count > before.guards.count;
}
