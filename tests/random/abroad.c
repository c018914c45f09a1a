// tests/programs/caller.c is the other end.
#include "tests/random/abroad.h"

#include <string.h>

#include "driver/weights/store.h"
#include "ir/support/process.h"
#include "ir/tensor/signature.h"
#include "tests/programs/caller.h"
#include "tests/support/harness.h"

typedef struct Journey {
  const Machine *machine;
  Unit *unit;
  RunAbroad *runs;
  int count;
  Diagnostics *diagnostics;
} Journey;

static void write_objects(const Journey *journey) {
  Arena *arena = journey->diagnostics->arena;
  Pipeline pipeline = pipeline_create(journey->diagnostics);
  ConstUses uses = const_uses_of(journey->unit);
  Weights weights =
      store_weights(weight_store_create(arena), &pipeline, journey->unit->function, &uses);
  ConstLinking linking = {0};
  FOR_EACH (weight, weights)
    PUSH(arena, linking.embedded,
         (LinkedConst){const_placeholder(arena, 0, weight.number), weight.elements});
  CodeOptions options = {CODE_OBJECT, .linking = &linking,
                         .triple = triple_named(journey->machine->triple)};
  Text object = {.arena = arena};
  if (!compile_units((Units){(Unit *[]){journey->unit}, 1, 0}, options, journey->diagnostics,
                     &object))
    give_up(journey->diagnostics);
  write_bytes("program.o", object.data, object.length);
  write_bytes("runtime.o", options.triple->runtime->data, options.triple->runtime->size);
}

static void add_call(Text *out, const RunAbroad *abroad) {
  const Function *function = abroad->run.call->function;
  CallHead head = {(uint64_t)abroad->threads, abroad->edge == AT_END,
                   (uint64_t)function->params.count};
  text_append(out, &head, sizeof head);
  FOR_EACH (param, function->params) {
    Argument argument = abroad->run.arguments[param_at];
    CallValue value = {.passing = !param_is_argument(param) ? PASS_NOTHING
                                  : param->list             ? PASS_ADDRESS
                                                            : PASS_VALUE,
                       .word = param_is_tensor(param) ? 0 : argument.scalar.bits};
    if (param_is_tensor(param) && argument.data) {
      value.kind = param_is_written(param) ? VALUE_IS_WRITTEN : VALUE_IS_READ;
      value.word = array_bytes(&abroad->run.call->arrays[param_at]);
    }
    text_append(out, &value, sizeof value);
    if (value.kind != VALUE_IS_NUMBER)
      text_append(out, argument.data, value.word);
  }
}

static const char *take_answer(const char *at, Run *run) {
  int64_t status = 0;
  memcpy(&status, at, sizeof status);
  run->status = (int)status;
  at += sizeof status;
  FOR_EACH (param, run->call->function->params)
    if (param_is_written(param) && run->arguments[param_at].data) {
      size_t bytes = array_bytes(&run->call->arrays[param_at]);
      memcpy(run->arguments[param_at].data, at, bytes);
      at += bytes;
    }
  return at;
}

static void travel(void *state) {
  const Journey *journey = state;
  Arena *arena = journey->diagnostics->arena;
  write_objects(journey);
  Text calls = {.arena = arena};
  for (int i = 0; i < journey->count; i++)
    add_call(&calls, &journey->runs[i]);
  const char *script = arena_format(
      arena,
      "{ [ -e caller.o ] || %s -c \"$0\"; } && %s caller.o program.o runtime.o" MACHINE_LINKING
      " && %s " MACHINE_PROGRAM,
      machine_compiler(arena, journey->machine), machine_compiler(arena, journey->machine),
      journey->machine->runner);
  const char *words[] = {"/bin/sh", "-c", script, source_path("tests/programs/caller.c"), NULL};
  Ending ending = process_run((Process){words, .input = calls}, journey->diagnostics);
  if (ending.status)
    fail(journey->diagnostics, NOWHERE, "the program %s: %s", ending_text(arena, &ending),
         text_string(&ending.errors));
  const char *at = ending.output.data;
  for (int i = 0; i < journey->count; i++)
    at = take_answer(at, &journey->runs[i].run);
}

bool run_abroad(const Machine *machine, Unit *unit, RunAbroad *runs, int count) {
  Journey journey = {machine, unit, runs, count, unit->function->ir->diagnostics};
  return diagnostics_try(journey.diagnostics, travel, &journey);
}
