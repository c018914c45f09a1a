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

Names pipeline_dependencies(const Pipeline *pipeline) {
  Arena *arena = pipeline->diagnostics->arena;
  Names paths = {0};
  ShelfPaths shelved = shelf_paths(pipeline->shelf);
  FOR_EACH (path, shelved)
    PUSH(arena, paths, path);
  FOR_EACH (plugin, pipeline->plugins.files)
    PUSH(arena, paths, plugin.name);
  return paths;
}

Names pipeline_inputs(const Pipeline *pipeline) {
  Names paths = pipeline_dependencies(pipeline);
  FOR_EACH (path, pipeline->other_inputs)
    PUSH(pipeline->diagnostics->arena, paths, path);
  return paths;
}

void pipeline_stop_after_errors(const Pipeline *pipeline) {
  if (pipeline->diagnostics->error_count)
    give_up(pipeline->diagnostics);
}
