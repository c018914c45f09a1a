// Printing and verifying a unit at the level it has reached.
#include "ir/unit.h"

#include <string.h>

#include "ir/loop/loop.h"
#include "ir/schedule/schedule.h"
#include "ir/tensor/verify.h"

Unit *unit_create(Function *function, const char *symbol, Targets targets) {
  Unit unit = {.symbol = symbol, .function = function, .targets = targets};
  return arena_copy(function->ir->arena, &unit, sizeof unit);
}

Targets targets_of_kind(Arena *arena, Targets targets, bool is_gpu) {
  Targets chosen = {0};
  FOR_EACH (target, targets)
    if (target.is_gpu == is_gpu)
      PUSH(arena, chosen, target);
  return chosen;
}

bool unit_is_gpu(const Unit *unit) {
  return unit->targets.count && unit->targets.items[0].is_gpu;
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

static const char *renamed(const Unit *unit, const char *name, const char *symbol) {
  size_t length = strlen(unit->symbol);
  return strncmp(name, unit->symbol, length) == 0
             ? arena_format(unit->function->ir->arena, "%s%s", symbol, name + length)
             : name;
}

static void rename_callees(const Unit *unit, const Block *block, const char *symbol) {
  FOR_EACH (instr, block->instrs) {
    if (instr->callee && module_find(unit->module, instr->callee))
      instr->callee = renamed(unit, instr->callee, symbol);
    for (int i = 0; i < 2 && instr->blocks[i]; i++)
      rename_callees(unit, instr->blocks[i], symbol);
  }
}

void unit_rename(Unit *unit, const char *symbol) {
  if (unit->module) {
    FOR_EACH (routine, unit->module->routines)
      rename_callees(unit, routine->body, symbol);
    FOR_EACH (routine, unit->module->routines)
      routine->name = renamed(unit, routine->name, symbol);
  }
  unit->symbol = symbol;
}

static void print_variant(Printer printer, const Unit *unit, const Variant *variant) {
  if (variant->guard)
    printer_line(&printer, "variant %s guard %d  # %s", variant->target.name,
                 (int)(variant->guard - unit->function->guards.items),
                 print_string(&printer, variant->guard->text));
  else
    printer_line(&printer, "variant %s", variant->target.name);
  printer.depth++;
  print_facts(&printer, variant->facts, unit->function->ir->facts);
  if (unit_level(unit) == LEVEL_SCHEDULE)
    print_schedule(&printer, variant->schedule, unit->function);
  if (unit_level(unit) == LEVEL_VARIANTS)
    print_stages(&printer, variant->body);
}

static void print_guard_body(Printer printer, const Function *function, int number) {
  const Facts *facts = function->ir->facts;
  Function body = guard_body(function, &function->guards.items[number], &facts);
  printer_line(&printer, "body guard %d", number);
  printer.depth++;
  print_facts(&printer, facts, function->ir->facts);
  print_stages(&printer, &body);
}

static void print_header(const Unit *unit, Text *out) {
  text_format(out, TEXT_HEADING " %d\nlevel %s\nsymbol %s\n", TEXT_VERSION,
              level_name(unit_level(unit)), unit->symbol);
  FOR_EACH (target, unit->targets)
    text_format(out, "%s %s%s", target_at ? "" : "targets", target.name,
                target_at + 1 == unit->targets.count ? "\n" : "");
  FOR_EACH (pass, unit->passes)
    text_format(out, "%s %s%s", pass_at ? "" : "passes", pass,
                pass_at + 1 == unit->passes.count ? "\n" : "");
}

static void print_function(Printer *printer, const Unit *unit) {
  printer_line(printer, "function %s", unit->function->op);
  printer->depth++;
  print_signature(printer, unit->function);
  print_facts(printer, unit->function->ir->facts, NULL);
  FOR_EACH (guard, unit->function->guards)
    if (guard.stages.count && !unit->variants.count)
      print_guard_body(printer_scope(printer), unit->function, guard_at);
  if (!unit->variants.count)
    print_stages(printer, unit->function);
  FOR_EACH (variant, unit->variants)
    print_variant(printer_scope(printer), unit, variant);
  if (unit->module)
    print_module(printer, unit->module);
}

void unit_print_with(Printer *printer, const Unit *unit) {
  print_header(unit, printer->out);
  print_function(printer, unit);
}

void unit_print(const Unit *unit, Text *out) {
  Printer printer = printer_create(out);
  unit_print_with(&printer, unit);
}

void unit_print_function(const Unit *unit, Text *out) {
  Printer printer = printer_create(out);
  print_function(&printer, unit);
}

static void verify_variants(const Unit *unit) {
  Ir *ir = unit->function->ir;
  const Facts *outer = ir->facts;
  FOR_EACH (variant, unit->variants) {
    ir->facts = variant->facts;
    if (variant->schedule)
      schedule_verify(variant);
    else
      variant_body_verify(variant->body);
  }
  ir->facts = outer;
}

static void verify_bodies(const Function *function) {
  Ir *ir = function->ir;
  const Facts *outer = ir->facts;
  FOR_EACH (guard, function->guards) {
    if (!guard.stages.count)
      continue;
    Function body = guard_body(function, &guard, &ir->facts);
    variant_body_verify(&body);
    ir->facts = outer;
  }
  function_verify(function);
}

bool unit_verify(const Unit *unit) {
  Diagnostics *diagnostics = unit->function->ir->diagnostics;
  int errors_before = diagnostics->error_count;
  if (unit->module)
    module_verify(unit->module, unit->function, unit->symbol);
  else if (unit->variants.count)
    verify_variants(unit);
  else
    verify_bodies(unit->function);
  return diagnostics->error_count == errors_before;
}
