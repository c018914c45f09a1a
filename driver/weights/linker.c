// A const's symbol has the digest of its bytes, so the system's linker too keeps one of equal ones.
#include "driver/weights/linker.h"

#include <string.h>

#include "codegen/elf.h"
#include "codegen/merge.h"
#include "runtime/weights.h"

// All of a library must lie within 2 GiB of its code. In one object, a const takes four sections.
#define MOST_EMBEDDED_BYTES ((size_t)3 << 29)
enum { MOST_EMBEDDED_CONSTS = MOST_ELF_SECTIONS / 4 - 100 };

static const char *symbol_of(const Linker *linker, Weight weight, bool is_in_file) {
  return arena_format(linker->diagnostics->arena, RUNTIME_PREFIX "const_%s%s%s",
                      is_in_file ? linker->library : "", is_in_file ? "_" : "", weight.digest);
}

static LinkedConsts distinct_consts(const Linker *linker, bool is_in_file) {
  Map seen = {.arena = linker->diagnostics->arena};
  LinkedConsts consts = {0};
  FOR_EACH (weights, linker->weights)
    FOR_EACH (weight, weights)
      if (map_add_named(&seen, weight.digest))
        PUSH(seen.arena, consts,
             (LinkedConst){symbol_of(linker, weight, is_in_file), weight.elements});
  return consts;
}

Linker linker_create(Pipeline *pipeline, Batch *batch, Units units, const char *library,
                     WeightsPlace place) {
  Arena *arena = pipeline->diagnostics->arena;
  const Triple *triple = batch_triple(batch);
  Linker linker = {pipeline->diagnostics, backend_of(triple->architecture), triple->system->format,
                   .library = library};
  WeightStore *store = weight_store_create(arena);
  FOR_EACH (unit, units)
    PUSH(arena, linker.weights,
         store_weights(store, pipeline, unit->function, &batch_summary(batch, unit_at)->consts));
  linker.embedded = distinct_consts(&linker, false);
  size_t bytes = 0;
  FOR_EACH (constant, linker.embedded)
    bytes += array_bytes(&constant.elements);
  bool fits = bytes <= MOST_EMBEDDED_BYTES && linker.embedded.count <= MOST_EMBEDDED_CONSTS;
  if (!fits && place == WEIGHTS_EMBEDDED)
    fail(pipeline->diagnostics, NOWHERE,
         "a library can embed %d consts of %zu MiB in all, and this has %d of %zu MiB; use "
         "--weights file",
         MOST_EMBEDDED_CONSTS, MOST_EMBEDDED_BYTES >> 20, linker.embedded.count, bytes >> 20);
  if (fits && place != WEIGHTS_IN_FILE)
    return linker;
  if (strlen(library) + strlen(WEIGHTS_EXTENSION) >= WEIGHTS_NAME_BYTES)
    fail(pipeline->diagnostics, NOWHERE, "the library's name is too long for a file of weights");
  FOR_EACH (unit, units)
    if (strcmp(unit->symbol, arena_format(arena, "%s" LOAD_WEIGHTS_SUFFIX, library)) == 0)
      fail(pipeline->diagnostics, unit->function->position,
           "a library with a file of weights defines '%s' itself; rename the op", unit->symbol);
  WeightsFile file = weights_file(arena, library, distinct_consts(&linker, true));
  linker.file = arena_copy(arena, &file, sizeof file);
  linker.embedded = (LinkedConsts){0};
  return linker;
}

const ConstLinking *linker_linking(const Linker *linker, int first, int count) {
  Arena *arena = linker->diagnostics->arena;
  ConstLinking *linking = NEW(arena, ConstLinking);
  linking->embedded = linker->embedded;
  linking->file = linker->format == FORMAT_ELF ? NULL : linker->file;
  for (int unit = 0; unit < count; unit++)
    FOR_EACH (weight, linker->weights.items[first + unit])
      PUSH(arena, linking->renamings,
           (Renaming){const_placeholder(arena, unit, weight.number),
                      symbol_of(linker, weight, linker->file)});
  if (linker->file && linking->renamings.count)
    PUSH(arena, linking->renamings, linker->file->loader);
  return linking;
}

static Text merge(const Linker *linker, MemoryFiles others, Text object, int first, int count) {
  Arena *arena = linker->diagnostics->arena;
  const ConstLinking *linking = linker_linking(linker, first, count);
  if (!linking->renamings.count && !others.count)
    return object;
  Arena *scratch = arena_create();
  MergeInput *inputs = NEW_ARRAY(scratch, MergeInput, others.count + 1);
  FOR_EACH (other, others)
    inputs[other_at] = (MergeInput){memory_file_text(scratch, &other), .exports = true};
  inputs[others.count] = (MergeInput){object, {.arena = scratch}, .exports = true};
  FOR_EACH (renaming, linking->renamings)
    map_put_named(&inputs[others.count].names, renaming.old, renaming.new_name);
  Text merged = {.arena = arena};
  merge_objects(inputs, others.count + 1, &merged);
  arena_destroy(scratch);
  return merged;
}

Text linker_rename(const Linker *linker, Text object, int position) {
  return merge(linker, (MemoryFiles){0}, object, position, 1);
}

void linker_add_objects(const Linker *linker, MemoryFiles *objects) {
  Arena *arena = linker->diagnostics->arena;
  FOR_EACH (constant, linker->embedded)
    PUSH(arena, *objects, const_object(arena, linker->backend, &constant));
  if (linker->file)
    PUSH(arena, *objects, weights_object(arena, linker->backend, linker->file));
}

Text linker_merge(const Linker *linker, Text object) {
  MemoryFiles others = {0};
  linker_add_objects(linker, &others);
  return merge(linker, others, object, 0, linker->weights.count);
}

const char *linker_digests(const Linker *linker, int position) {
  Text digests = {.arena = linker->diagnostics->arena};
  FOR_EACH (weight, linker->weights.items[position])
    text_put(&digests, weight.digest);
  return digests.length ? text_string(&digests) : NULL;
}
