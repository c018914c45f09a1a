// Static and shared libraries are packed from one object for each unit, or where objects are not
// ELF, from one of all. The other kinds are a single LLVM module of all the units, and of their
// kernels for each GPU.
#include "driver/compile/library.h"

#include <string.h>

#include "codegen/archive.h"
#include "codegen/c_names.h"
#include "codegen/compile.h"
#include "codegen/interface/exports.h"
#include "codegen/interface/header.h"
#include "codegen/interface/manifest.h"
#include "codegen/link.h"
#include "codegen/python/module.h"
#include "ir/tensor/repeat.h"

typedef struct Kind {
  const char *name;
  const char *extension;      // unless the system names its file
  CodeFormat format;          // if it is not packed
  bool has_host, has_kernels; // which modules it is written for, unless it is packed
} Kind;

enum { STATIC, SHARED, OBJECT };

static const Kind kinds[] = {
    [STATIC] = {.name = "static"},
    [SHARED] = {.name = "shared"},
    [OBJECT] = {"obj", .format = CODE_OBJECT, .has_host = true},
    {"ll", "ll", .format = CODE_LLVM, .has_host = true, .has_kernels = true},
    {"bc", "bc", .format = CODE_BITCODE, .has_host = true},
    {"asm", "s", .format = CODE_ASSEMBLY, .has_host = true},
    {"ptx", "ptx", .format = CODE_ASSEMBLY, .has_kernels = true},
};

// The Python module is no form of the code, but needs the shared library.
#define PYTHON_KIND "python"

static bool is_wanted(const Library *library, const Kind *kind) {
  return names_contain(library->kinds, kind->name) ||
         (kind == &kinds[SHARED] && names_contain(library->kinds, PYTHON_KIND));
}

Names library_kinds(Arena *arena) {
  Names names = {0};
  for (int i = 0; i < COUNT_OF(kinds); i++)
    PUSH(arena, names, kinds[i].name);
  PUSH(arena, names, PYTHON_KIND);
  return names;
}

Names library_file_patterns(Arena *arena, const char *name) {
  Names patterns = {0};
  PUSH(arena, patterns,
       arena_format(arena, "%s@(.h|.py|" MANIFEST_EXTENSION "|" WEIGHTS_EXTENSION "?(.o))", name));
  for (int i = 0; triple_at(i); i++) {
    FileNames own = triple_at(i)->system->names;
    const char *formats[] = {own.archive, own.shared, own.imports, own.object};
    for (int j = 0; j < COUNT_OF(formats); j++)
      if (formats[j])
        PUSH(arena, patterns, arena_format(arena, formats[j], name));
  }
  for (const Kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++)
    if (kind->extension)
      PUSH(arena, patterns,
           arena_format(arena, "%s%s.%s", name, kind->has_kernels ? "?(.sm_+([0-9])?([a-z]))" : "",
                        kind->extension));
  return patterns;
}

const char *library_name_problem(Arena *arena, const char *name) {
  if (!c_is_identifier(name))
    return "it must be a C identifier, of letters, digits and '_', with no digit first";
  if (*name == '_' && c_is_reserved(arena_format(arena, "%s" MANIFEST_SUFFIX, name)))
    return "C and C++ reserve symbols that start like that";
  if (strcmp(name, "kiln") == 0)
    return "its files and symbols would be taken for libkiln's";
  if (is_stem_of_runtime(name))
    return "the runtime's object has that name";
  return NULL;
}

typedef struct Emission {
  Pipeline *pipeline;
  const Library *library;
  Batch *batch;
  Linker linker;
  Targets gpus;
  Stubs stubs;
  const char *hash;
  MemoryFiles objects; // for the kinds that are packed
} Emission;

static MemoryFile file_of(const char *name, Text contents) {
  return (MemoryFile){name, text_string(&contents), .size = contents.length};
}

static void add_runtime(const Emission *emission, MemoryFiles *files) {
  Arena *arena = emission->pipeline->diagnostics->arena;
  PUSH(arena, *files, *emission->library->triple->runtime);
  if (emission->gpus.count)
    PUSH(arena, *files, *emission->library->triple->cuda_runtime);
}

static void emit_packed(const Emission *emission, MemoryFiles *files) {
  Pipeline *pipeline = emission->pipeline;
  Arena *arena = pipeline->diagnostics->arena;
  const Library *library = emission->library;
  const OperatingSystem *system = library->triple->system;
  MemoryFiles objects = emission->objects;
  double start = timings_now();
  if (is_wanted(library, &kinds[STATIC]))
    PUSH(arena, *files,
         archive_of(arena, system->format,
                    arena_format(arena, system->names.archive, library->name), objects.items,
                    objects.count));
  if (is_wanted(library, &kinds[SHARED])) {
    SharedLibrary shared = link_shared(pipeline->diagnostics, library->triple, library->name,
                                       objects.items, objects.count);
    PUSH(arena, *files, shared.file);
    if (shared.imports.name)
      PUSH(arena, *files, shared.imports);
  }
  timings_add(&pipeline->manager.timings, "link", start);
}

// Else kiln joins objects itself.
static bool is_one_module(const Library *library) {
  return library->is_plain || library->triple->system->format != FORMAT_ELF;
}

static Text emit_module(const Emission *emission, CodeFormat format) {
  CodeOptions options = {format, .is_plain = emission->library->is_plain, .stubs = emission->stubs};
  const Linker *linker = &emission->linker;
  if (format == CODE_OBJECT && !is_one_module(emission->library))
    return linker_merge(linker, batch_module(emission->batch, options, NULL));
  options.linking = linker_linking(linker, 0, emission->library->units.count);
  for (int i = 0; options.linking->file && i < COUNT_OF(linker->file->stubs); i++)
    PUSH(linker->diagnostics->arena, options.stubs, linker->file->stubs[i]);
  return batch_module(emission->batch, options, NULL);
}

static void add_objects(Emission *emission, const Text *objects) {
  Arena *arena = emission->pipeline->diagnostics->arena;
  FOR_EACH (unit, emission->library->units)
    PUSH(arena, emission->objects,
         file_of(arena_format(arena, "%s.o", unit->symbol),
                 linker_rename(&emission->linker, objects[unit_at], unit_at)));
  linker_add_objects(&emission->linker, &emission->objects);
  FOR_EACH (stub, emission->stubs)
    PUSH(arena, emission->objects, stub_object(arena, emission->linker.backend, &stub));
}

// The target is left out of the name where nothing else could have that.
static MemoryFile emit_kernels(const Emission *emission, const Kind *kind, const Target *gpu) {
  const Library *library = emission->library;
  Text code = batch_module(emission->batch, (CodeOptions){.format = kind->format}, gpu);
  const char *stem = kind->has_host || emission->gpus.count > 1
                         ? arena_format(code.arena, "%s.%s", library->name, gpu->name)
                         : library->name;
  return file_of(arena_format(code.arena, "%s.%s", stem, kind->extension), code);
}

// The header, the manifest, the weights and the Python module, and the stubs that go into the code.
static void add_descriptions(Emission *emission, MemoryFiles *files) {
  Arena *arena = emission->pipeline->diagnostics->arena;
  const Library *library = emission->library;
  Names declarations = {0}, functions = {0};
  for (int i = 0; i < library->units.count; i++) {
    PUSH(arena, declarations, batch_summary(emission->batch, i)->declarations);
    const char *part = batch_summary(emission->batch, i)->manifest;
    const char *digests = linker_digests(&emission->linker, i);
    PUSH(arena, functions, digests ? manifest_part_with_consts(arena, part, digests) : part);
  }
  Text header = {.arena = arena}, manifest = {.arena = arena};
  const MemoryFile *weights = emission->linker.file ? &emission->linker.file->file : NULL;
  Interface interface = {library->name,  library->triple, library->targets,
                         library->units, weights,         library->is_plain};
  header_write(&interface, declarations.items, &header);
  emission->hash = manifest_write(&interface, functions.items, &manifest);
  if (weights)
    PUSH(arena, *files, *weights);
  PUSH(arena, *files, file_of(arena_format(arena, "%s.h", library->name), header));
  PUSH(arena, *files,
       file_of(arena_format(arena, "%s" MANIFEST_EXTENSION, library->name), manifest));
  if (names_contain(library->kinds, PYTHON_KIND))
    PUSH(arena, *files,
         python_module(arena, library->name,
                       arena_format(arena, library->triple->system->names.shared, library->name),
                       emission->hash, library->units));
  emission->stubs = exported_stubs(&interface, manifest);
}

// The kinds that are not packed, and the objects that they need beside them.
static void add_modules(const Emission *emission, MemoryFiles *files) {
  Arena *arena = emission->pipeline->diagnostics->arena;
  const Library *library = emission->library;
  bool lacks_runtime = false, lacks_loader = false;
  for (const Kind *kind = &kinds[OBJECT]; kind < kinds + COUNT_OF(kinds); kind++) {
    if (!is_wanted(library, kind))
      continue;
    const char *name =
        kind->extension ? arena_format(arena, "%s.%s", library->name, kind->extension)
                        : arena_format(arena, library->triple->system->names.object, library->name);
    if (kind->has_host)
      PUSH(arena, *files, file_of(name, emit_module(emission, kind->format)));
    for (int i = 0; kind->has_kernels && i < emission->gpus.count; i++)
      PUSH(arena, *files, emit_kernels(emission, kind, &emission->gpus.items[i]));
    lacks_runtime |= kind->has_host && !library->is_plain;
    lacks_loader |= kind->has_host && kind->format != CODE_OBJECT && !is_one_module(library);
  }
  if (lacks_loader && emission->linker.file)
    PUSH(arena, *files, weights_object(arena, emission->linker.backend, emission->linker.file));
  if (lacks_runtime)
    add_runtime(emission, files);
}

static bool refuse_sorts(Function *body, void *diagnostics) {
  FOR_EACH (stage, body->stages)
    if (stage->kind == STAGE_SORT)
      fail(diagnostics, stage->position, "sorting needs kiln's runtime; leave out --plain");
  return visit_bodies(body, refuse_sorts, diagnostics);
}

BuiltLibrary library_build(Pipeline *pipeline, const Library *library) {
  Arena *arena = pipeline->diagnostics->arena;
  for (int i = 0; library->is_plain && i < library->units.count; i++)
    refuse_sorts(library->units.items[i]->function, pipeline->diagnostics);
  Emission emission = {
      .pipeline = pipeline,
      .library = library,
      .batch = batch_create(pipeline, library->units, library->triple, library->debug_info),
      .gpus = targets_of_kind(arena, library->targets, true)};
  bool is_packed = is_wanted(library, &kinds[STATIC]) || is_wanted(library, &kinds[SHARED]);
  const Text *objects = is_packed && !is_one_module(library) ? batch_objects(emission.batch) : NULL;
  emission.linker =
      linker_create(pipeline, emission.batch, library->units, library->name, library->weights);
  MemoryFiles descriptions = {0}, files = {0};
  add_descriptions(&emission, &descriptions);
  if (objects)
    add_objects(&emission, objects);
  else if (is_packed)
    PUSH(arena, emission.objects,
         file_of(arena_format(arena, "%s" WHOLE_MEMBER_SUFFIX, library->name),
                 emit_module(&emission, CODE_OBJECT)));
  if (!library->is_plain)
    add_runtime(&emission, &emission.objects);
  if (is_packed)
    emit_packed(&emission, &files);
  add_modules(&emission, &files);
  FOR_EACH (description, descriptions)
    PUSH(arena, files, description);
  return (BuiltLibrary){library->name, emission.hash, files};
}
