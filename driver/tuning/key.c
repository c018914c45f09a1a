// A key is the start of a digest of the printed IR.
#include "driver/tuning/key.h"

#include "codegen/digest.h"
#include "ir/tensor/print.h"
#include "ir/tensor/repeat.h"

enum { KEY_DIGITS = 16 };

// Without the texts that are only for people.
static Function bare_function(const Function *function, Arena *arena) {
  Function bare = *function;
  bare.doc = NULL;
  bare.checks.count = bare.checks.capacity = bare.guards.count = bare.guards.capacity = 0;
  FOR_EACH (check, function->checks)
    PUSH(arena, bare.checks, (Check){check.condition, check.status, .reason = ""});
  FOR_EACH (guard, function->guards)
    PUSH(arena, bare.guards, (Guard){guard.condition, .text = ""});
  return bare;
}

const char *tuning_key(const Function *function) {
  Text text = {.arena = arena_create()};
  Function bare = bare_function(function, text.arena);
  Printer printer = printer_create(&text);
  printer.leaves_out_data = true;
  Stages all = stages_and_bodies(text.arena, function->stages);
  FOR_EACH (stage, all) {
    Axes domain = stage_domain(stage);
    FOR_EACH (axis, domain)
      printer_name(&printer, axis, "unnamed.axis");
  }
  printer_unname_results(&printer, function);
  print_signature(&printer, &bare);
  print_stages(&printer, &bare);
  const char *digest = digest_of(text.arena, text.data, text.length);
  const char *key = arena_string(function->ir->arena, digest, KEY_DIGITS);
  arena_destroy(text.arena);
  return key;
}
