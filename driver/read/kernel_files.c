// Kernels are identical if their IR prints alike, so hints and the order of keys do not count.
#include "driver/read/kernel_files.h"

#include <fnmatch.h>
#include <string.h>

#include "codegen/interface/manifest.h"
#include "frontends/mindspore/mindspore.h"
#include "frontends/yaml/tree.h"
#include "ir/tensor/print.h"

// A manifest is not even read, since the build that follows may have to replace it.
static bool is_kernel_file(Vfs *vfs, Diagnostics *diagnostics, const char *path) {
  const char *dot = strrchr(path, '.');
  if (!dot || (strcmp(dot, ".info") != 0 && strcmp(dot, ".json") != 0) ||
      fnmatch("*" MANIFEST_EXTENSION, path, 0) == 0 || !vfs_find(vfs, diagnostics->arena, path))
    return false;
  Text text = vfs_read(vfs, diagnostics, NOWHERE, path, MAX_FILE_BYTES);
  return mindspore_sort(&(Source){path, text_string(&text), .length = text.length}) !=
         SORT_OTHER_JSON;
}

Names kernel_files_at(Vfs *vfs, Diagnostics *diagnostics, const char *path) {
  Names files = {0};
  VfsPaths entries = {0};
  if (!vfs_list(vfs, path, &entries))
    PUSH(diagnostics->arena, files, path);
  FOR_EACH (entry, entries)
    if (is_kernel_file(vfs, diagnostics, entry))
      PUSH(diagnostics->arena, files, entry);
  if (!files.count)
    fail(diagnostics, NOWHERE,
         "'%s' is a folder without MindSpore kernel files; name each description in it", path);
  return files;
}

typedef struct ImportAttempt {
  Diagnostics *diagnostics;
  const KernelGraph *graph;
  Function *function;
} ImportAttempt;

static void import_kernel(void *state) {
  ImportAttempt *attempt = state;
  attempt->function = mindspore_import(attempt->diagnostics, attempt->graph);
}

Function *kernel_file_read(Diagnostics *diagnostics, const Source *file, Refusals *refusals) {
  const KernelGraph *graph = mindspore_read(diagnostics, file);
  Diagnostics *reasons = NEW(diagnostics->arena, Diagnostics);
  reasons->arena = diagnostics->arena;
  if (!refusals || diagnostics_try(reasons, import_kernel, &(ImportAttempt){reasons, graph, NULL}))
    return mindspore_import(diagnostics, graph);
  PUSH(diagnostics->arena, *refusals, (Refusal){graph, *reasons});
  return NULL;
}

static const char *text_without_name(const Function *function, Arena *arena) {
  Text text = {.arena = arena_create()};
  Printer printer = printer_create(&text);
  print_signature(&printer, function);
  printer_unname_results(&printer, function);
  print_stages(&printer, function);
  const char *kept = arena_string(arena, text_string(&text), text.length);
  arena_destroy(text.arena);
  return kept;
}

static void add_to_doc(Function *function, const char *name) {
  Arena *arena = function->ir->arena;
  const char *line = arena_format(arena, "Also stands for the kernel %s.", name);
  function->doc = function->doc ? arena_format(arena, "%s\n%s", function->doc, line) : line;
}

static void warn_of_namesake(const Function *function, const char *name, const Function *namesake,
                             const char *new_name) {
  report(function->ir->diagnostics, SEVERITY_WARNING, function->position,
         "a different kernel in '%s' has the name '%s', so this one is '%s'",
         namesake->position.source->path, name, new_name);
}

bool kernel_set_add(KernelSet *set, Function *function) {
  Arena *arena = set->by_text.arena;
  const char *name = function->op;
  const char *text = text_without_name(function, arena);
  Function *twin = map_get_named(&set->by_text, text);
  const Function *namesake = map_get_named(&set->by_name, name);
  if (twin && !namesake) {
    add_to_doc(twin, name);
    map_put_named(&set->by_name, name, twin);
  }
  if (twin && namesake && namesake != twin)
    warn_of_namesake(function, name, namesake, twin->op);
  if (twin)
    return false;
  for (int number = 2; map_get_named(&set->by_name, function->op); number++)
    function->op = arena_format(arena, "%s_%d", name, number);
  if (namesake)
    warn_of_namesake(function, name, namesake, function->op);
  map_put_named(&set->by_text, text, function);
  map_put_named(&set->by_name, function->op, function);
  return true;
}
