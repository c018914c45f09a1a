// Tells the forms of kernel file apart by their keys.
#include <string.h>

#include "frontends/foreign.h"
#include "frontends/mindspore/mindspore.h"
#include "frontends/yaml/mending.h"
#include "ir/support/files.h"

typedef struct FileForm {
  const char *key;
  void (*read)(KernelGraph *graph, const Yaml *object);
} FileForm;

static const FileForm forms[] = {
    {"op_desc", read_fused_kernel},
    {"op_list", read_tbe_scope},
    {"inputs", read_tbe_single},
};

static const char *const wrappers[] = {"job_content", "op_info"};

static const Yaml *unwrap(const Yaml *object) {
  for (int i = 0; i < COUNT_OF(wrappers); i++) {
    const Yaml *inner = member_find(object, wrappers[i]);
    object = inner ? inner : object;
  }
  return object;
}

// The key is there even if its list is empty, and so null.
static const FileForm *find_form(const Yaml *object) {
  for (const FileForm *form = forms; form < forms + COUNT_OF(forms); form++)
    FOR_EACH (entry, object->entries)
      if (entry.key && strcmp(entry.key->scalar.text, form->key) == 0)
        return form;
  return NULL;
}

static const Yaml *read_tree(Diagnostics *diagnostics, const Source *file) {
  const Yaml *root = yaml_read(diagnostics, file, "a kernel file");
  if (root->has_mistake)
    give_up(diagnostics);
  return root;
}

typedef struct FormProbe {
  Diagnostics diagnostics;
  const Source *file;
  FileSort sort;
} FormProbe;

static void probe_keys(void *state) {
  FormProbe *probe = state;
  const Yaml *root = read_tree(&probe->diagnostics, probe->file);
  probe->sort =
      find_form(unwrap(root)) && !member_find(root, "ops") ? SORT_KERNEL : SORT_OTHER_JSON;
}

FileSort mindspore_sort(const Source *file) {
  if (path_has_extension(file->path, ".info"))
    return SORT_KERNEL;
  if (!path_has_extension(file->path, ".json") && !looks_like_json(file->text))
    return SORT_UNKNOWN;
  FormProbe probe = {{.arena = arena_create()}, file, SORT_UNKNOWN};
  diagnostics_try(&probe.diagnostics, probe_keys, &probe);
  arena_destroy(probe.diagnostics.arena);
  return probe.sort;
}

const KernelGraph *mindspore_read(Diagnostics *diagnostics, const Source *file) {
  Arena *arena = diagnostics->arena;
  const Yaml *object = unwrap(read_tree(diagnostics, file));
  const FileForm *form = find_form(object);
  if (!form)
    fail(diagnostics, object->position,
         "this is no MindSpore kernel: it has none of \"op_desc\", \"op_list\" and \"op_info\"");
  KernelGraph *graph = NEW(arena, KernelGraph);
  *graph =
      (KernelGraph){diagnostics, .position = object->position, .definitions = {.arena = arena}};
  form->read(graph, object);
  if (!graph->ops.count)
    fail(diagnostics, object->position, "this kernel has no ops; list them under \"%s\"",
         form->key);
  graph->name =
      graph->name ? foreign_identifier(arena, graph->name) : foreign_stem(arena, file->path);
  return graph;
}
