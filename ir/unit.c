// Printing and verifying a unit at the level it has reached.
#include "ir/unit.h"

#include "ir/loop/loop.h"
#include "ir/schedule/schedule.h"

enum { TEXT_VERSION = 1 };

Unit *unit_create(Function *function, const char *symbol, Targets targets) {
  Unit unit = {.symbol = symbol, .function = function, .targets = targets};
  return arena_copy(function->ir->arena, &unit, sizeof unit);
}

UnitLevel unit_level(const Unit *unit) {
  if (unit->module)
    return LEVEL_LOOPS;
  if (!unit->variants.count)
    return LEVEL_FUNCTION;
  return unit->variants.items[0]->schedule ? LEVEL_SCHEDULE : LEVEL_VARIANTS;
}

const char *level_name(UnitLevel level) {
  static const char *const names[] = {[LEVEL_FUNCTION] = "function",
                                      [LEVEL_VARIANTS] = "variants",
                                      [LEVEL_SCHEDULE] = "schedule",
                                      [LEVEL_LOOPS] = "loops"};
  return names[level];
}

static void print_variant(Printer *printer, const Unit *unit, const Variant *variant) {
  if (variant->guard)
    printer_line(printer, "variant %s guard %d", variant->target.name,
                 (int)(variant->guard - unit->function->guards.items));
  else
    printer_line(printer, "variant %s", variant->target.name);
  printer->depth++;
  if (variant->schedule)
    print_schedule(printer, variant->schedule);
  else if (!unit->module)
    FOR_EACH (stage, variant->body->stages)
      print_stage(printer, stage);
  printer->depth--;
}

void unit_print(const Unit *unit, Text *out) {
  Printer printer = printer_create(out);
  printer_line(&printer, "kiln-ir %d", TEXT_VERSION);
  printer_line(&printer, "function %s", unit->function->op);
  printer.depth++;
  print_signature(&printer, unit->function);
  if (!unit->variants.count)
    FOR_EACH (stage, unit->function->stages)
      print_stage(&printer, stage);
  FOR_EACH (variant, unit->variants)
    if (!unit->module)
      print_variant(&printer, unit, variant);
  if (unit->module)
    print_module(&printer, unit->module);
}

bool unit_verify(const Unit *unit) {
  Ir *ir = unit->function->ir;
  if (unit->module)
    return module_verify(unit->module, ir->diagnostics);
  if (!unit->variants.count)
    return function_verify(unit->function);
  const Facts *outer = ir->facts;
  bool valid = true;
  FOR_EACH (variant, unit->variants) {
    ir->facts = variant->facts;
    valid &= variant->schedule ? schedule_verify(variant->schedule, variant->body)
                               : variant_body_verify(variant->body);
  }
  ir->facts = outer;
  return valid;
}
