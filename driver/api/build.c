// `kiln build` and `kiln explain` into memory. The files are copied out, so the compilation can be
// freed.
#include "driver/cli/build.h"

#include <string.h>

#include "driver/api/request.h"
#include "driver/cli/commands.h"
#include "driver/cli/explain.h"
#include "driver/cli/pipeline_options.h"
#include "ir/tensor/signature.h"

struct kiln_outputs {
  Arena *arena;
  LIST(kiln_file) files;
};

static const Command command = {.name = "kiln_build",
                                .groups = {&library_options, &numerics_options, &tuning_options,
                                           &model_options, &plugin_options, &inspection_options}};

typedef struct Building {
  Invocation *invocation;
  MemoryFiles files;
} Building;

// The most copies of the consts that a build of one kind holds at once, besides the one that was
// read: a packed one, three in LLVM, and the object.
enum { CONST_COPIES = 5 };

static size_t const_bytes(Arena *arena, Units units) {
  Map counted = {.arena = arena};
  size_t bytes = 0;
  FOR_EACH (unit, units)
    FOR_EACH (constant, unit->function->consts)
      if (constant->data && constant->data->data && map_add(&counted, constant->data->data))
        bytes += array_bytes(constant->data);
  return bytes;
}

// There is no way back from an allocation that fails inside LLVM, so the large ones are tried out
// first. Pages that are never touched cost nothing.
static void require_room(Diagnostics *diagnostics, size_t bytes) {
  Arena *trial = arena_create();
  bool has_room = true;
  for (int i = 0; i < CONST_COPIES && has_room; i++)
    has_room = arena_try_alloc(trial, bytes);
  arena_destroy(trial);
  if (!has_room)
    fail(diagnostics, NOWHERE, "out of memory: building %zu MiB of consts takes %d times as much",
         bytes >> 20, CONST_COPIES);
}

static void build(void *state) {
  Building *building = state;
  Pipeline *pipeline = &building->invocation->pipeline;
  Library library = library_from_options(&building->invocation->line, pipeline);
  require_room(pipeline->diagnostics, const_bytes(pipeline->diagnostics->arena, library.units));
  building->files = library_build(pipeline, &library).files;
}

static void explain(void *state) {
  Building *building = state;
  Invocation *invocation = building->invocation;
  if (invocation->line.query)
    fail_usage(&invocation->line, "kiln_explain does not take %s, which prints",
               invocation->line.query->name);
  invocation_refuse(invocation, "--output", "which writes");
  Text text = explanation_from_options(&invocation->line, &invocation->pipeline);
  PUSH(text.arena, building->files, (MemoryFile){"explanation", text.data, .size = text.length});
}

static kiln_outputs *export_files(MemoryFiles files) {
  Arena *arena = arena_create();
  kiln_outputs *outputs = NEW(arena, kiln_outputs);
  outputs->arena = arena;
  FOR_EACH (file, files)
    PUSH(arena, outputs->files,
         (kiln_file){arena_format(arena, "%s", file.name), memory_file_text(arena, &file).data,
                     memory_file_size(&file)});
  return outputs;
}

static int32_t make_outputs(const Command *maker, void (*make)(void *state),
                            const kiln_request *request, kiln_outputs **outputs,
                            kiln_diagnostics **diagnostics) {
  if (!outputs)
    return misuse(diagnostics, "%s needs a place to store the outputs", maker->name);
  Invocation *invocation = invocation_create(maker);
  Building building = {.invocation = invocation};
  int32_t status = invocation_serve(invocation, request, make, &building);
  cache_close(invocation->line.cache, &invocation->diagnostics);
  *outputs = status == KILN_OK ? export_files(building.files) : NULL;
  export_diagnostics(&invocation->diagnostics, diagnostics);
  arena_destroy(invocation->diagnostics.arena);
  return status;
}

int32_t kiln_build(const kiln_request *request, kiln_outputs **outputs,
                   kiln_diagnostics **diagnostics) {
  return make_outputs(&command, build, request, outputs, diagnostics);
}

int32_t kiln_explain(const kiln_request *request, kiln_outputs **outputs,
                     kiln_diagnostics **diagnostics) {
  Command explaining = explain_command;
  explaining.name = "kiln_explain";
  return make_outputs(&explaining, explain, request, outputs, diagnostics);
}

const kiln_file *kiln_outputs_at(const kiln_outputs *outputs, size_t position) {
  return outputs && position < (size_t)outputs->files.count ? &outputs->files.items[position]
                                                            : NULL;
}

const kiln_file *kiln_outputs_find(const kiln_outputs *outputs, const char *name) {
  for (int i = 0; outputs && name && i < outputs->files.count; i++)
    if (strcmp(outputs->files.items[i].path, name) == 0)
      return &outputs->files.items[i];
  return NULL;
}

void kiln_outputs_destroy(kiln_outputs *outputs) {
  if (outputs)
    arena_destroy(outputs->arena);
}
