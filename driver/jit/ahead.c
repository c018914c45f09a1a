// The first guard that holds wins, so narrower guards are put before wider ones. The most called
// shapes get the room that the op's own guards leave.
#include "driver/jit/ahead.h"

#include <inttypes.h>
#include <string.h>

#include "driver/jit/seen.h"
#include "passes/guards/logic.h"

static const char *misfit_of_pin(Pin pin, const Function *function) {
  Arena *arena = function->ir->arena;
  const Param *param = pin_param(pin, function);
  if (param)
    return pin_suits(pin, param) ? NULL
                                 : arena_format(arena, "cannot have '%s'", pin_text(arena, pin));
  Suggestion suggestion = {.word = pin.name};
  FOR_EACH (each, function->params)
    if (param_takes_pins(each))
      suggestion_offer(&suggestion, each->name);
  return arena_format(arena, "has no dimension, integer attr or optional tensor '%s'%s", pin.name,
                      suggestion_text(&suggestion, arena));
}

// What keeps the unit from being specialized for the shape, or NULL.
static const char *misfit(SeenShape shape, const Unit *unit) {
  if (unit_level(unit) != LEVEL_FUNCTION)
    return "comes from a dump that has its variants already";
  const char *problem = NULL;
  for (int i = 0; !problem && i < shape.pins.count; i++)
    problem = misfit_of_pin(shape.pins.items[i], unit->function);
  return problem;
}

static Guard guard_for(SeenShape shape, const Function *function) {
  Arena *arena = function->ir->arena;
  Guard guard = {.position = shape.position};
  Text text = {.arena = arena};
  function->ir->position = function->position;
  FOR_EACH (pin, shape.pins) {
    guard.condition = expr_both(guard.condition, pin_condition(pin, function));
    text_format(&text, "%s%s", pin_at ? " and " : "", pin_text(arena, pin));
  }
  guard.text = text_string(&text);
  return guard;
}

static bool implies(const Function *function, const Expr *premise, const Expr *conclusion) {
  const Expr *claims[] = {premise, expr_unary(PRIM_NOT, conclusion)};
  return are_contradictory(function, (Exprs){claims, COUNT_OF(claims), COUNT_OF(claims)});
}

// Right after the last guard that is narrower, or -1 if the guard would add nothing.
static int place_for(const Function *function, Guard guard) {
  if (implies(function, expr_bool(function->ir, true), guard.condition))
    return -1;
  int place = 0;
  FOR_EACH (other, function->guards)
    if (implies(function, other.condition, guard.condition) &&
        !implies(function, other.condition, expr_bool(function->ir, false)))
      place = other_at + 1;
  for (int i = 0; i < place; i++)
    if (implies(function, guard.condition, function->guards.items[i].condition))
      return -1;
  return place;
}

static void insert_guard(Function *function, Guard guard, int place) {
  PUSH(function->ir->arena, function->guards, guard);
  Guard *at = function->guards.items + place;
  memmove(at + 1, at, (size_t)(function->guards.count - 1 - place) * sizeof *at);
  *at = guard;
}

// A function may have a unit for CPUs and one for GPUs, and only the first gives the warnings.
static void add_guards(const Unit *unit, SeenShapes shapes, bool warns) {
  Function *function = unit->function;
  Diagnostics *diagnostics = function->ir->diagnostics;
  FOR_EACH (shape, shapes) {
    const char *problem = misfit(shape, unit);
    if (problem && warns)
      report(diagnostics, SEVERITY_WARNING, shape.position, "this shape is left out, since %s %s",
             shape.function, problem);
    if (problem || !shape.pins.count)
      continue;
    Guard guard = guard_for(shape, function);
    int place = place_for(function, guard);
    if (place < 0)
      continue;
    if (function->guards.count < MAX_GUARDS) {
      insert_guard(function, guard, place);
      continue;
    }
    if (warns)
      report(diagnostics, SEVERITY_WARNING, shape.position,
             "an op may have at most %d guards, so this shape and the rest of those for %s, with "
             "%" PRId64 " calls or fewer, are left out",
             MAX_GUARDS, shape.function, shape.calls);
    return;
  }
}

static void specialize_function(Units units, SeenShapes shapes, Diagnostics *diagnostics) {
  SeenShape first = shapes.items[0];
  Suggestion suggestion = {.word = first.function};
  int found = 0;
  FOR_EACH (unit, units) {
    const char *name = function_name(unit->function);
    suggestion_offer(&suggestion, name);
    if (strcmp(name, first.function) == 0)
      add_guards(unit, shapes, !found++);
  }
  if (!found)
    report(diagnostics, SEVERITY_WARNING, first.position,
           "there is no function '%s', so its shapes are left out%s", first.function,
           suggestion_text(&suggestion, diagnostics->arena));
}

void specialize_ahead(Pipeline *pipeline, Units units, Names paths) {
  Diagnostics *diagnostics = pipeline->diagnostics;
  SeenShapes shapes = {0};
  FOR_EACH (path, paths)
    seen_parse(word_file_read(pipeline->loader.vfs, path, diagnostics), diagnostics, &shapes);
  shapes = seen_merge(diagnostics->arena, shapes);
  for (int first = 0, end = 0; first < shapes.count; first = end) {
    while (end < shapes.count &&
           strcmp(shapes.items[end].function, shapes.items[first].function) == 0)
      end++;
    specialize_function(units, (SeenShapes){shapes.items + first, end - first, 0}, diagnostics);
  }
}
