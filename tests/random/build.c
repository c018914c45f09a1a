// A thin layer over the driver's pipeline.
#include "tests/random/build.h"

#include <string.h>

#include "codegen/host.h"
#include "driver/pipeline.h"
#include "frontends/frontends.h"

Function *read_function(const char *yaml, Diagnostics *diagnostics) {
  Functions functions = {0};
  return read_description("program.yaml", yaml, strlen(yaml), diagnostics, &functions)
             ? functions.items[0]
             : NULL;
}

typedef struct Lowering {
  Pipeline pipeline;
  Unit *unit;
} Lowering;

static void lower(void *state) {
  Lowering *lowering = state;
  pipeline_lower(&lowering->pipeline, (Units){&lowering->unit, 1, 0});
}

Unit *lower_function(Function *function, Target target, const char *disabled_pass) {
  Ir *ir = function->ir;
  Targets targets = {0};
  PUSH(ir->arena, targets, target);
  Lowering lowering = {pipeline_create(ir->diagnostics), unit_create(function, "program", targets)};
  lowering.pipeline.verify_each = true;
  if (disabled_pass)
    PUSH(ir->arena, lowering.pipeline.disabled_passes, disabled_pass);
  return diagnostics_try(ir->diagnostics, lower, &lowering) ? lowering.unit : NULL;
}

// LLVM splits vectors that are too wide. The features that it would call libraries for are dropped.
Target runnable_target(int level) {
  Target target = target_of_level(level);
  Target host = host_target();
  if (level <= host.level)
    return target;
  target.isa = host.isa;
  target.level = host.level;
  target.has_fma = host.has_fma;
  target.has_rounding = host.has_rounding;
  target.has_f16_casts = host.has_f16_casts;
  return target;
}
