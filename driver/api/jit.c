// A JIT is an invocation that is kept: its sources, plugins and cache, and a table for each
// function.
#include "driver/api/function.h"
#include "driver/api/request.h"
#include "driver/cli/pipeline_options.h"
#include "driver/cli/targets.h"
#include "driver/compile/units.h"
#include "driver/pipeline.h"
#include "runtime/cuda.h"

struct kiln_jit {
  Invocation *invocation;
  LIST(kiln_function *) functions;
  Map by_name;
  bool is_gpu;
};

enum { TARGET, RELAX_AFTER, NO_CACHE };

static const Option options[] = {
    [TARGET] = {"--target", .value_name = "TARGET", .is_list = true, .fallback = "native"},
    [RELAX_AFTER] = {"--relax-after", .value_name = "COUNT", .fallback = "2"},
    [NO_CACHE] = NO_CACHE_OPTION,
};

static const OptionGroup group = {"Options", options, COUNT_OF(options)};

static const Command command = {.name = "kiln_jit_create",
                                .groups = {&group, &numerics_options, &tuning_options,
                                           &model_options, &plugin_options, &inspection_options}};

static Units read_units(Invocation *invocation) {
  CommandLine *line = &invocation->line;
  Pipeline *pipeline = &invocation->pipeline;
  Targets targets = targets_from_option(line, &options[TARGET]);
  require_one_kind(line, targets);
  vfs_keep_copies(pipeline->loader.vfs);
  Functions functions = loader_read(&pipeline->loader, command_line_files(line));
  targets = targets_for_functions(line, &options[TARGET], pipeline, functions, targets);
  require_own_architecture(line, targets);
  Units units = pipeline_make_units(pipeline, functions, JIT_LIBRARY, targets);
  vfs_seal(pipeline->loader.vfs);
  FOR_EACH (unit, units)
    if (unit_level(unit) == LEVEL_FUNCTION)
      passes_warn_of_conditions(&pipeline->manager, unit);
  return units;
}

static void set_up(void *state) {
  kiln_jit *jit = state;
  Invocation *invocation = jit->invocation;
  Arena *arena = invocation->diagnostics.arena;
  invocation_refuse(invocation, "--dump-op", "since it compiles one function at a time");
  int relax_after = option_integer(&invocation->line, &options[RELAX_AFTER], 0);
  Units units = read_units(invocation);
  invocation->pipeline.cache = cache_from_option(&invocation->line, &options[NO_CACHE]);
  WeightStore *consts = weight_store_create(arena);
  FOR_EACH (unit, units) {
    Recipe recipe = {&invocation->pipeline, unit, function_name(unit->function), consts};
    PUSH(arena, jit->functions, function_export(arena, recipe, relax_after));
    map_put_named(&jit->by_name, recipe.name, LAST(jit->functions));
    jit->is_gpu = unit_is_gpu(unit);
  }
}

int32_t kiln_jit_create(const kiln_request *request, kiln_jit **jit,
                        kiln_diagnostics **diagnostics) {
  if (!jit)
    return misuse(diagnostics, "kiln_jit_create needs a place to store the JIT");
  Invocation *invocation = invocation_create(&command);
  Arena *arena = invocation->diagnostics.arena;
  kiln_jit *made = NEW(arena, kiln_jit);
  *made = (kiln_jit){.invocation = invocation, .by_name = {.arena = arena}};
  int32_t status = invocation_serve(invocation, request, set_up, made);
  export_diagnostics(&invocation->diagnostics, diagnostics);
  *jit = status == KILN_OK ? made : NULL;
  if (!*jit)
    kiln_jit_destroy(made);
  return status;
}

void kiln_jit_destroy(kiln_jit *jit) {
  if (!jit)
    return;
  cache_close(jit->invocation->line.cache, &jit->invocation->diagnostics);
  arena_destroy(jit->invocation->diagnostics.arena);
}

kiln_function *kiln_jit_at(const kiln_jit *jit, size_t position) {
  return jit && position < (size_t)jit->functions.count ? jit->functions.items[position] : NULL;
}

kiln_function *kiln_jit_find(const kiln_jit *jit, const char *name) {
  return jit && name ? map_get_named(&jit->by_name, name) : NULL;
}

typedef struct JitSaving {
  const kiln_jit *jit;
  const char *path;
  Diagnostics diagnostics;
} JitSaving;

static void save_shapes(void *state) {
  JitSaving *saving = state;
  SeenShapes shapes = {0};
  FOR_EACH (function, saving->jit->functions)
    table_list(function->table, saving->diagnostics.arena, &shapes);
  seen_save(shapes, saving->path, &saving->diagnostics);
}

int32_t kiln_jit_save_shapes(const kiln_jit *jit, const char *path,
                             kiln_diagnostics **diagnostics) {
  if (!jit || !path || !*path)
    return misuse(diagnostics, "kiln_jit_save_shapes needs a JIT and a path");
  JitSaving saving = {jit, path, {.arena = arena_create()}};
  int32_t status = run_apart(&saving.diagnostics, save_shapes, &saving);
  export_diagnostics(&saving.diagnostics, diagnostics);
  arena_destroy(saving.diagnostics.arena);
  return status;
}

int32_t kiln_jit_wait(const kiln_jit *jit, const kiln_context *context) {
  if (!jit)
    return KILN_MISUSE;
  return jit->is_gpu ? RUNTIME_SYMBOL(cuda_status)(context) : KILN_OK;
}
