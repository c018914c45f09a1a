// A pipeline owns nothing but memory in the arena of its diagnostics.
#include "driver/pipeline.h"

Pipeline pipeline_create(Diagnostics *diagnostics) {
  return (Pipeline){
      .diagnostics = diagnostics,
      .loader = loader_create(diagnostics),
      .manager = {.passes = default_pipeline(), .timings = {.arena = diagnostics->arena}},
      .workers = {.threads = 1}};
}

Pipeline pipeline_branch(const Pipeline *trunk, Diagnostics *diagnostics) {
  Pipeline branch = *trunk;
  branch.diagnostics = diagnostics;
  branch.loader = loader_branch(&trunk->loader, diagnostics);
  branch.manager.timings = (Timings){.arena = diagnostics->arena};
  branch.tuning.is_quiet = true;
  return branch;
}
