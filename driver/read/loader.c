// Each file goes to the frontend that its name or its start calls for. Its text is kept, since a
// function cannot be copied: another one comes of parsing the text again.
#include "driver/read/loader.h"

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

typedef struct FileReading {
  Loader *loader;
  const char *path;
  Functions *functions;
  KernelSet *kernels;
} FileReading;

typedef struct LoadedFile {
  Source source;
  bool is_kernel;
  Functions functions;
  Functions twins; // none until one is needed
} LoadedFile;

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

static void choose_numerics(const Loader *loader, Function *function, bool is_settled) {
  NumericsChoice choice = loader->numerics;
  Numerics own = function->numerics;
  Numerics chosen = {choice.sets_math ? choice.chosen.math : own.math,
                     choice.sets_amp ? choice.chosen.amp : own.amp};
  if (is_settled && (chosen.math != own.math || chosen.amp != own.amp))
    fail(loader->diagnostics, function->position,
         "this dump was made with --math %s and --amp %s, which cannot change now; start from the "
         "description, or from the frontend's dump",
         math_mode_names[own.math], amp_names[own.amp]);
  function->numerics = chosen;
}

// A kernel that is read again keeps the name that it was given among the others.
static Functions parse_kernel(Loader *loader, const Source *source, const char *name) {
  Functions functions = {0};
  Function *function = kernel_file_read(loader->diagnostics, source, loader->refusals);
  if (!function)
    return functions;
  function->op = name ? name : function->op;
  choose_numerics(loader, function, false);
  PUSH(loader->diagnostics->arena, functions, function);
  return functions;
}

static Functions parse_model(Loader *loader, const Source *source) {
  Models *models = &loader->models;
  Functions functions = {0};
  PUSH(loader->diagnostics->arena, functions,
       read_onnx(loader->vfs, source, &models->options, &models->ports, loader->diagnostics));
  choose_numerics(loader, functions.items[0], false);
  return functions;
}

static Functions parse_source(Loader *loader, const Source *source, const char *wanted) {
  if (source_is_onnx(source))
    return parse_model(loader, source);
  if (mindspore_sort(source) == SORT_KERNEL)
    return parse_kernel(loader, source, wanted);
  Diagnostics *diagnostics = loader->diagnostics;
  Functions functions = {0};
  if (!text_is_ir(source) && !is_named_as_dump(source->path)) {
    read_description_in(loader->vfs, source, wanted, diagnostics, &functions);
    make_gradients(diagnostics, functions);
    FOR_EACH (function, functions)
      choose_numerics(loader, function, false);
    return functions;
  }
  Unit *unit = unit_parse(source, diagnostics);
  choose_numerics(loader, unit->function, unit->passes.count || unit->variants.count);
  unit->is_from_dump = true;
  map_put(&loader->dumps, unit->function, unit);
  PUSH(diagnostics->arena, functions, unit->function);
  return functions;
}

static void read_source(void *state) {
  const FileReading *reading = state;
  Diagnostics *diagnostics = reading->loader->diagnostics;
  size_t limit = largest_size_of(reading->path);
  Text bytes = vfs_read(reading->loader->vfs, diagnostics, NOWHERE, reading->path, limit);
  LoadedFile *origin = NEW(diagnostics->arena, LoadedFile);
  const Plugins *plugins = &reading->loader->plugins;
  origin->source = plugins_translate(
      plugins, (Source){reading->path, text_string(&bytes), bytes.length, bytes.is_mapped},
      diagnostics);
  origin->functions = parse_source(reading->loader, &origin->source, NULL);
  origin->is_kernel = mindspore_sort(&origin->source) == SORT_KERNEL;
  FOR_EACH (function, origin->functions) {
    if (origin->is_kernel && !kernel_set_add(reading->kernels, function))
      continue;
    map_put(&reading->loader->origins, function, origin);
    PUSH(diagnostics->arena, *reading->functions, function);
  }
}

static void read_path(void *state) {
  FileReading reading = *(const FileReading *)state;
  Diagnostics *diagnostics = reading.loader->diagnostics;
  Names files = kernel_files_at(reading.loader->vfs, diagnostics, reading.path);
  FOR_EACH (file, files) {
    reading.path = file;
    diagnostics_try(diagnostics, read_source, &reading);
  }
}

// The VFS gives each reading the same files, so the function is there.
static Function *function_named(Functions functions, const char *name) {
  assert(functions.count);
  int at = 0;
  while (strcmp(function_name(functions.items[at]), name) != 0)
    at++;
  return functions.items[at];
}

static Functions parse_again(Loader *loader, const Source *source, const char *wanted) {
  int said = loader->diagnostics->list.count;
  Functions functions = parse_source(loader, source, wanted);
  stop_after_errors(loader->diagnostics);
  loader->diagnostics->list.count = said;
  return functions;
}

Function *loader_read_again(Loader *branch, const Loader *trunk, const Function *function,
                            const char *name) {
  const LoadedFile *origin = map_get(&trunk->origins, function);
  return function_named(parse_again(branch, &origin->source, function->op), name);
}

Function *loader_twin_of(Loader *loader, const Function *function) {
  LoadedFile *origin = map_get(&loader->origins, function);
  if (!origin->twins.count)
    origin->twins = parse_again(loader, &origin->source, origin->is_kernel ? function->op : NULL);
  Function *twin = function_named(origin->twins, function_name(function));
  twin->doc = function->doc;
  return twin;
}

void loader_take_standard_input(Loader *loader) {
  Text text = standard_input_read(loader->diagnostics, LARGEST_SOURCE);
  vfs_put(loader->vfs, STANDARD_INPUT, text.data, text.length);
}

Functions loader_read(Loader *loader, Names paths) {
  Functions functions = {0};
  Map empty = {.arena = loader->diagnostics->arena};
  KernelSet kernels = {empty, empty};
  FOR_EACH (path, paths) {
    double start = timings_now();
    FileReading reading = {loader, path, &functions, &kernels};
    diagnostics_try(loader->diagnostics, read_path, &reading);
    timings_add(&loader->timings, "frontend", start);
  }
  stop_after_errors(loader->diagnostics);
  if (paths.count && !functions.count && !loader->refusals)
    fail(loader->diagnostics, NOWHERE,
         "every op in '%s' is a helper, so there is no function; name a file that calls one",
         paths.items[0]);
  models_check_constants(&loader->models, loader->diagnostics);
  return functions;
}

Unit *loader_dump_of(const Loader *loader, const Function *function) {
  return map_get(&loader->dumps, function);
}

Loader loader_create(Diagnostics *diagnostics) {
  return loader_branch(&(Loader){.vfs = vfs_create(diagnostics->arena)}, diagnostics);
}

Loader loader_branch(const Loader *trunk, Diagnostics *diagnostics) {
  Loader branch = *trunk;
  branch.diagnostics = diagnostics;
  branch.models.ports = (ModelPorts){0};
  branch.timings = (Timings){.arena = diagnostics->arena};
  branch.dumps = branch.origins = (Map){.arena = diagnostics->arena};
  return branch;
}

Names loader_dependencies(const Loader *loader) {
  Arena *arena = loader->diagnostics->arena;
  Names paths = {0};
  VfsPaths read = vfs_paths(loader->vfs);
  FOR_EACH (path, read)
    PUSH(arena, paths, path);
  FOR_EACH (plugin, loader->plugins.files)
    PUSH(arena, paths, plugin.name);
  return paths;
}

Names loader_inputs(const Loader *loader) {
  Names paths = loader_dependencies(loader);
  FOR_EACH (path, loader->other_inputs)
    PUSH(loader->diagnostics->arena, paths, path);
  return paths;
}
