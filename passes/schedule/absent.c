// An optional output is stored only if it is there, and a kernel runs only if an output that
// depends on it is.
#include "ir/schedule/schedule.h"
#include "passes/schedule/schedule.h"

// The optional outputs that need a buffer or a kernel, as bits.
typedef uint64_t Demand;

#define ALWAYS_NEEDED UINT64_MAX
enum { MOST_OUTPUTS = 63 }; // any further ones count as always needed

typedef struct Skipper {
  LIST(const Param *) outputs;
  Map demands; // of each temporary
} Skipper;

static Demand demand_of_store(Skipper *skipper, const Stage *store) {
  const Tensor *buffer = store->fields[0].tensor;
  FOR_EACH (output, skipper->outputs)
    if (output == buffer->param)
      return (Demand)1 << output_at;
  return buffer->param ? ALWAYS_NEEDED : *MAP_RECORD(&skipper->demands, buffer, Demand);
}

static const Expr *condition_of(const Skipper *skipper, Demand demand) {
  const Expr *any = NULL;
  FOR_EACH (output, skipper->outputs)
    if (demand != ALWAYS_NEEDED && demand >> output_at & 1)
      any = any ? expr_binary(PRIM_OR, any, param_is_present(output)) : param_is_present(output);
  return any;
}

static bool add_condition(const Expr **condition, const Expr *more) {
  bool is_there =
      *condition && expr_is_prim(*condition, PRIM_AND) && (*condition)->operands[0] == more;
  const Expr *old = *condition;
  *condition = is_there ? old : expr_both(more, old);
  return *condition != old;
}

static bool skip_in_kernel(Skipper *skipper, Kernel *kernel) {
  Demand demand = kernel->rounds ? ALWAYS_NEEDED : 0; // a later round may read what it stores
  FOR_EACH (stage, kernel->stages)
    demand |= stage_is_store(stage) ? demand_of_store(skipper, stage) : 0;
  const Expr *is_needed = condition_of(skipper, demand);
  bool changed = add_condition(&kernel->when, is_needed);
  Tensors flags = kernel_flags(kernel);
  FOR_EACH (flag, flags)
    *MAP_RECORD(&skipper->demands, flag, Demand) = ALWAYS_NEEDED;
  FOR_EACH (stage, kernel->stages) {
    Tensors inputs = stage_inputs(stage);
    FOR_EACH (input, inputs)
      if (!tensor_is_local(input) && !input->param)
        *MAP_RECORD(&skipper->demands, input, Demand) |= demand;
    const Param *param = stage_is_store(stage) ? stage->fields[0].tensor->param : NULL;
    if (param && param_is_present(param) != is_needed)
      changed |= add_condition(&stage->condition, param_is_present(param));
  }
  return changed;
}

bool skip_absent_outputs(Variant *variant) {
  Arena *arena = variant->body->ir->arena;
  Skipper skipper = {.demands = {.arena = arena}};
  FOR_EACH (param, variant->body->params)
    if (param->kind == PARAM_OUTPUT && param->present && skipper.outputs.count < MOST_OUTPUTS)
      PUSH(arena, skipper.outputs, param);
  if (!skipper.outputs.count)
    return false;
  bool changed = false;
  FOR_EACH_REVERSED (kernel, variant->schedule->kernels)
    changed |= skip_in_kernel(&skipper, kernel);
  return changed;
}
