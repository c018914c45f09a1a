// Each file goes to the frontend that its name or its start calls for. Its text is kept, since a
// function cannot be copied: another one comes of parsing the text again.
#include "driver/read/sources.h"

#include <assert.h>
#include <string.h>

#include "frontends/description.h"
#include "frontends/mindspore/mindspore.h"
#include "ir/tensor/signature.h"
#include "ir/text/text.h"
#include "passes/tensor/grad/grad.h"

enum { LARGEST_SOURCE = 64 << 20 };

// A dump holds its consts, at a little over two characters for each byte.
#define LARGEST_DUMP ((size_t)3 << 30)

typedef struct Reading {
  Pipeline *pipeline;
  const char *path;
  Functions *functions;
  KernelSet *kernels;
} Reading;

typedef struct Origin {
  Source source;
  bool is_kernel;
  Functions functions;
  Functions twins; // none until one is needed
} Origin;

static bool is_named_as_dump(const char *path) {
  return path_has_extension(path, ".kir");
}

static size_t largest_size_of(const char *path) {
  if (path_has_extension(path, ONNX_EXTENSION))
    return LARGEST_MODEL;
  return is_named_as_dump(path) ? LARGEST_DUMP : LARGEST_SOURCE;
}

static void make_gradient(void *function) {
  differentiate(function);
}

// An op that fails for one value of its generics would say the same for the next.
static void make_gradients(Diagnostics *diagnostics, Functions functions) {
  const char *failed = NULL;
  FOR_EACH (function, functions) {
    const char *op = function->op;
    if (function->gradients.count && op != failed &&
        !diagnostics_try(diagnostics, make_gradient, function))
      failed = op;
  }
}

static void choose_numerics(const Pipeline *pipeline, Function *function, bool is_settled) {
  NumericsChoice choice = pipeline->numerics;
  Numerics own = function->numerics;
  Numerics chosen = {choice.sets_math ? choice.chosen.math : own.math,
                     choice.sets_amp ? choice.chosen.amp : own.amp};
  if (is_settled && (chosen.math != own.math || chosen.amp != own.amp))
    fail(pipeline->diagnostics, function->position,
         "this dump was made with --math %s and --amp %s, which cannot change now; start from the "
         "description, or from the frontend's dump",
         math_mode_names[own.math], amp_names[own.amp]);
  function->numerics = chosen;
}

// A kernel that is read again keeps the name that it was given among the others.
static Functions parse_kernel(Pipeline *pipeline, const Source *source, const char *name) {
  Functions functions = {0};
  Function *function = kernel_file_read(pipeline->diagnostics, source, pipeline->refusals);
  if (!function)
    return functions;
  function->op = name ? name : function->op;
  choose_numerics(pipeline, function, false);
  PUSH(pipeline->diagnostics->arena, functions, function);
  return functions;
}

static Functions parse_model(Pipeline *pipeline, const Source *source) {
  Models *models = &pipeline->models;
  Functions functions = {0};
  PUSH(pipeline->diagnostics->arena, functions,
       read_onnx(pipeline->shelf, source, &models->options, &models->ports, pipeline->diagnostics));
  choose_numerics(pipeline, functions.items[0], false);
  return functions;
}

static Functions parse_source(Pipeline *pipeline, const Source *source, const char *wanted) {
  if (source_is_onnx(source))
    return parse_model(pipeline, source);
  if (mindspore_sort(source) == SORT_KERNEL)
    return parse_kernel(pipeline, source, wanted);
  Diagnostics *diagnostics = pipeline->diagnostics;
  Functions functions = {0};
  if (!text_is_ir(source) && !is_named_as_dump(source->path)) {
    read_shelved_description(pipeline->shelf, source, wanted, diagnostics, &functions);
    make_gradients(diagnostics, functions);
    FOR_EACH (function, functions)
      choose_numerics(pipeline, function, false);
    return functions;
  }
  Unit *unit = unit_parse(source, diagnostics);
  choose_numerics(pipeline, unit->function, unit->passes.count || unit->variants.count);
  map_put(&pipeline->dumps, unit->function, unit);
  PUSH(diagnostics->arena, functions, unit->function);
  return functions;
}

static void read_source(void *state) {
  const Reading *reading = state;
  Diagnostics *diagnostics = reading->pipeline->diagnostics;
  size_t limit = largest_size_of(reading->path);
  Text bytes = shelf_read(reading->pipeline->shelf, diagnostics, NOWHERE, reading->path, limit);
  Origin *origin = NEW(diagnostics->arena, Origin);
  const Plugins *plugins = &reading->pipeline->plugins;
  origin->source = plugins_translate(
      plugins, (Source){reading->path, text_string(&bytes), bytes.length, bytes.is_mapped},
      diagnostics);
  origin->functions = parse_source(reading->pipeline, &origin->source, NULL);
  origin->is_kernel = mindspore_sort(&origin->source) == SORT_KERNEL;
  FOR_EACH (function, origin->functions) {
    if (origin->is_kernel && !kernel_set_add(reading->kernels, function))
      continue;
    map_put(&reading->pipeline->origins, function, origin);
    PUSH(diagnostics->arena, *reading->functions, function);
  }
}

static void read_path(void *state) {
  Reading reading = *(const Reading *)state;
  Diagnostics *diagnostics = reading.pipeline->diagnostics;
  Names files = kernel_files_at(reading.pipeline->shelf, diagnostics, reading.path);
  FOR_EACH (file, files) {
    reading.path = file;
    diagnostics_try(diagnostics, read_source, &reading);
  }
}

// The shelf gives each reading the same files, so the function is there.
static Function *function_named(Functions functions, const char *name) {
  assert(functions.count);
  int at = 0;
  while (strcmp(function_name(functions.items[at]), name) != 0)
    at++;
  return functions.items[at];
}

static Functions parse_again(Pipeline *pipeline, const Source *source, const char *wanted) {
  int said = pipeline->diagnostics->list.count;
  Functions functions = parse_source(pipeline, source, wanted);
  pipeline_stop_after_errors(pipeline);
  pipeline->diagnostics->list.count = said;
  return functions;
}

Function *pipeline_read_again(Pipeline *branch, const Pipeline *trunk, const Function *function,
                              const char *name) {
  const Origin *origin = map_get(&trunk->origins, function);
  return function_named(parse_again(branch, &origin->source, function->op), name);
}

Function *pipeline_twin_of(Pipeline *pipeline, const Function *function) {
  Origin *origin = map_get(&pipeline->origins, function);
  if (!origin->twins.count)
    origin->twins = parse_again(pipeline, &origin->source, origin->is_kernel ? function->op : NULL);
  Function *twin = function_named(origin->twins, function_name(function));
  twin->doc = function->doc;
  return twin;
}

void pipeline_take_standard_input(Pipeline *pipeline) {
  Text text = standard_input_read(pipeline->diagnostics, LARGEST_SOURCE);
  shelf_put(pipeline->shelf, STANDARD_INPUT, text.data, text.length);
}

Functions pipeline_read(Pipeline *pipeline, Names paths) {
  Functions functions = {0};
  Map empty = {.arena = pipeline->diagnostics->arena};
  KernelSet kernels = {empty, empty};
  FOR_EACH (path, paths) {
    double start = timings_now();
    Reading reading = {pipeline, path, &functions, &kernels};
    diagnostics_try(pipeline->diagnostics, read_path, &reading);
    timings_add(&pipeline->timings, "frontend", start);
  }
  pipeline_stop_after_errors(pipeline);
  if (paths.count && !functions.count && !pipeline->refusals)
    fail(pipeline->diagnostics, NOWHERE,
         "every op in '%s' is a helper, so there is no function; name a file that calls one",
         paths.items[0]);
  models_check_constants(&pipeline->models, pipeline->diagnostics);
  return functions;
}

Unit *pipeline_dump_of(const Pipeline *pipeline, const Function *function) {
  return map_get(&pipeline->dumps, function);
}
