// A pipeline owns nothing but memory in the arena of its diagnostics.
#include "driver/pipeline.h"

Pipeline pipeline_create(Diagnostics *diagnostics) {
  return (Pipeline){.diagnostics = diagnostics,
                    .shelf = shelf_create(diagnostics->arena),
                    .passes = default_pipeline(),
                    .threads = 1,
                    .timings = {.arena = diagnostics->arena},
                    .dumps = {.arena = diagnostics->arena},
                    .origins = {.arena = diagnostics->arena}};
}

Pipeline pipeline_branch(const Pipeline *trunk, Diagnostics *diagnostics) {
  Pipeline branch = *trunk;
  branch.diagnostics = diagnostics;
  branch.tuning.is_quiet = true;
  branch.models.ports = (ModelPorts){0};
  branch.timings = (Timings){.arena = diagnostics->arena};
  branch.dumps = branch.origins = (Map){.arena = diagnostics->arena};
  return branch;
}

void pipeline_stop_after_errors(const Pipeline *pipeline) {
  if (pipeline->diagnostics->error_count)
    give_up(pipeline->diagnostics);
}
