// The interpreter is given the variant that the compiled dispatch would take on this machine.
#include "driver/call/execute.h"

#include <limits.h>

#include "codegen/device.h"
#include "codegen/host.h"
#include "driver/compile/load.h"
#include "driver/weights/store.h"

bool holds_on_entry(const Function *function, const Expr *condition, const Argument *arguments) {
  Function test = *function;
  test.checks.items = &(Check){.condition = condition};
  test.checks.count = 1;
  return !condition || !find_failed_check(&test, arguments);
}

// The interpreter needs no GPU, and without one it takes the most demanding variants.
static int machine_level(const Unit *unit) {
  if (!unit_is_gpu(unit))
    return host_target().level;
  int level = unit->targets.count > 1 ? device_level() : 0;
  return level > 0 ? level : INT_MAX;
}

Variant *variant_to_run(const Unit *unit, const Argument *arguments) {
  int level = machine_level(unit);
  FOR_EACH (variant, unit->variants)
    if (target_runs_at(&variant->target, level) &&
        (!variant->guard || holds_on_entry(variant->body, variant->guard->condition, arguments)))
      return variant;
  return NULL;
}

int interpret_unit(const Unit *unit, const Argument *arguments) {
  if (unit_level(unit) > LEVEL_VARIANTS)
    fail(unit->function->ir->diagnostics, unit->function->position,
         "the interpreter runs only tensor IR, and this is at the level '%s'; use an earlier dump "
         "or the description",
         level_name(unit_level(unit)));
  if (!unit->variants.count)
    return interpret(unit->function, arguments);
  const Variant *variant = variant_to_run(unit, arguments);
  if (variant)
    return interpret(variant->body, arguments);
  return unit_is_gpu(unit) ? KILN_UNSUPPORTED_GPU : KILN_UNSUPPORTED_CPU;
}

const size_t *argument_bytes(const Call *call, Arena *arena) {
  size_t *bytes = NEW_ARRAY(arena, size_t, call->function->params.count);
  for (int i = 0; i < call->function->params.count; i++)
    bytes[i] = call->arrays[i] ? array_bytes(call->arrays[i]) : 0;
  return bytes;
}

void fail_if_device_failed(const Unit *unit, int status, int32_t error) {
  Ir *ir = unit->function->ir;
  const char *name = device_error_name(error);
  const char *advice = "";
  if (status == KILN_NO_DRIVER || status == KILN_NO_GPU)
    advice = "; use --target native to run on the CPU";
  else if (status == KILN_UNSUPPORTED_GPU)
    advice = arena_format(ir->arena, ", which is sm_%d; name that or an earlier one in --target",
                          device_level());
  else if (!error)
    return;
  fail(ir->diagnostics, unit->function->position, "%s failed: %s%s%s",
       function_name(unit->function), kiln_status_message(status),
       name ? arena_format(ir->arena, " (%s)", name) : "", advice);
}

int call_unit(Pipeline *pipeline, Unit *unit, const Call *call) {
  Jit *jit = load_through_cache(pipeline, unit, weight_store_create(pipeline->diagnostics->arena));
  int32_t error = 0;
  kiln_context context = {.size = sizeof context, .cuda_error = &error};
  int status = unit_is_gpu(unit)
                   ? device_call(jit, unit, call->arguments,
                                 argument_bytes(call, call->function->ir->arena), &context)
                   : jit_call(jit, unit, call->arguments, &context);
  jit_destroy(jit);
  fail_if_device_failed(unit, status, error);
  return status;
}
