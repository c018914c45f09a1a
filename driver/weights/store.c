// A const is known by a key: its place in a mapped file, its digest, or its formula and the keys of
// its sources. One that is only the source of others is dropped soon after they are made.
#include "driver/weights/store.h"

#include <pthread.h>
#include <string.h>

#include "codegen/digest.h"
#include "driver/weights/formulas.h"
#include "ir/support/system.h"
#include "ir/tensor/consts.h"
#include "runtime/runtime.h"

// What a library's consts may take of the memory, what sources may, and the least that is worth a
// file.
enum { KEPT_BYTES = 64 << 20, PASSING_BYTES = 32 << 20, SMALLEST_FILE = 1 << 20 };

struct WeightStore {
  Arena *arena;
  pthread_mutex_t turn;
  Map derived, records; // by key
  size_t bytes_in_memory;
};

// One function's turn.
typedef struct ConstRequest {
  WeightStore *store;
  Pipeline *pipeline;
  const Function *function;
  const ConstUses *uses;
  JitConsts *for_jit; // else the weights are wanted
  int position;
  Weights weights;
  const char **keys; // by number; NULL until it is needed
  bool *is_read;
  Formulas *formulas;
  Map passing; // derived consts that are not read, by key, in an arena of their own
  size_t passing_bytes;
} ConstRequest;

static void destroy(void *store) {
  pthread_mutex_destroy(&((WeightStore *)store)->turn);
  arena_destroy(((WeightStore *)store)->arena);
}

WeightStore *weight_store_create(Arena *arena) {
  WeightStore *store = NEW(arena, WeightStore);
  store->arena = store->derived.arena = store->records.arena = arena_create();
  pthread_mutex_init(&store->turn, NULL);
  arena_defer(arena, destroy, store);
  return store;
}

static const char *digest_of_array(Arena *arena, const Array *array) {
  enum { STEP_BYTES = 32 << 20 };
  Digest digest = digest_start();
  for (size_t at = 0, size = array_bytes(array); at < size; at += STEP_BYTES) {
    ByteSpan step = {(char *)array->data + at, size - at < STEP_BYTES ? size - at : STEP_BYTES,
                     array->is_mapped};
    digest_add(&digest, step.data, step.size);
    span_release(step);
  }
  return digest_text(arena, &digest);
}

static const char *key_of_const(const ConstRequest *request, int number) {
  Arena *arena = request->store->arena;
  ConstOrigin origin = request->uses->origins.items[number];
  const char **key = &request->keys[number];
  if (!*key && !origin.formula) {
    const Array *data = request->function->consts.items[number]->data;
    *key = data->is_mapped ? arena_format(arena, "%p %zu", data->data, array_bytes(data))
                           : digest_of_array(arena, data);
  } else if (!*key) {
    Digest digest = digest_start();
    digest_add(&digest, origin.formula, strlen(origin.formula) + 1);
    FOR_EACH (source, origin.sources)
      digest_add(&digest, key_of_const(request, source), strlen(key_of_const(request, source)) + 1);
    *key = digest_text(arena, &digest);
  }
  return *key;
}

static void list_formulas(const ConstRequest *request, int number, Map *seen, Names *texts) {
  ConstOrigin origin = request->uses->origins.items[number];
  if (!origin.formula || !map_add(seen, &request->keys[number]) ||
      map_get_named(&request->store->derived, key_of_const(request, number)))
    return;
  PUSH(seen->arena, *texts, origin.formula);
  FOR_EACH (source, origin.sources)
    list_formulas(request, source, seen, texts);
}

// Huge pages spare the faults now, and misses of the TLB in every call.
static void *allocate(const ConstRequest *request, Arena *arena, size_t size) {
  enum { PAGE = 4096, HUGE_PAGE = 2 << 20 };
  size_t alignment = size < HUGE_PAGE ? CONST_ALIGNMENT : PAGE;
  char *room = arena_try_alloc(arena, size + alignment);
  if (!room)
    fail(request->pipeline->diagnostics, NOWHERE, "out of memory for a const of %zu MiB",
         size >> 20);
  room += -(uintptr_t)room % alignment;
  if (size >= HUGE_PAGE)
    system_prefer_huge_pages(room, size);
  return room;
}

static void find_room(ConstRequest *request, Arena *arena, Array *array) {
  bool is_kept = arena == request->store->arena;
  size_t size = array_bytes(array);
  size_t *used = is_kept ? &request->store->bytes_in_memory : &request->passing_bytes;
  array->is_mapped =
      !request->for_jit && size >= SMALLEST_FILE && (is_kept ? *used : 0) + size > KEPT_BYTES;
  array->data = array->is_mapped ? map_temporary_file(request->pipeline->diagnostics, arena, size)
                                 : allocate(request, arena, size);
  *used += array->is_mapped && is_kept ? 0 : size;
}

static Array elements_of(ConstRequest *request, int number) {
  ConstOrigin origin = request->uses->origins.items[number];
  if (!origin.formula)
    return *request->function->consts.items[number]->data;
  const char *key = key_of_const(request, number);
  Map *home = request->is_read[number] ? &request->store->derived : &request->passing;
  const Array *known = map_get_named(&request->store->derived, key);
  known = known ? known : map_get_named(home, key);
  if (known)
    return *known;
  Array *sources = NEW_ARRAY(request->passing.arena, Array, origin.sources.count);
  FOR_EACH (source, origin.sources)
    sources[source_at] = elements_of(request, source);
  Array result = formula_result(request->formulas, origin.formula);
  find_room(request, home->arena, &result);
  formula_run(request->formulas, origin.formula, sources, result);
  span_release(array_span(&result));
  map_put_named(home, key, arena_copy(home->arena, &result, sizeof result));
  return result;
}

static RuntimeConst *record_of(ConstRequest *request, int number, Array elements) {
  WeightStore *store = request->store;
  const char *key = key_of_const(request, number);
  if (map_get_named(&store->records, key))
    return map_get_named(&store->records, key);
  size_t size = array_bytes(&elements);
  bool stays = request->uses->origins.items[number].formula ||
               (elements.is_mapped && (uintptr_t)elements.data % CONST_ALIGNMENT == 0);
  RuntimeConst *record = NEW(store->arena, RuntimeConst);
  record->bytes =
      stays ? elements.data : memcpy(allocate(request, store->arena, size), elements.data, size);
  record->size = (int64_t)size;
  span_release(array_span(&elements));
  map_put_named(&store->records, key, record);
  return record;
}

static void hand_over(ConstRequest *request, int number) {
  Arena *arena = request->pipeline->diagnostics->arena;
  Array elements = elements_of(request, number);
  if (request->for_jit)
    PUSH(arena, *request->for_jit,
         (JitConst){const_placeholder(arena, request->position, number),
                    record_of(request, number, elements)});
  else
    PUSH(arena, request->weights, (Weight){number, elements, digest_of_array(arena, &elements)});
}

static void serve(void *state) {
  ConstRequest *request = state;
  Arena *arena = request->pipeline->diagnostics->arena;
  request->keys = NEW_ARRAY(arena, const char *, request->uses->origins.count);
  request->is_read = NEW_ARRAY(arena, bool, request->uses->origins.count);
  Map seen = {.arena = arena};
  Names texts = {0};
  FOR_EACH (number, request->uses->read) {
    request->is_read[number] = true;
    list_formulas(request, number, &seen, &texts);
  }
  request->formulas = formulas_load(request->pipeline, texts);
  FOR_EACH (number, request->uses->read) {
    hand_over(request, number);
    if (request->passing_bytes < PASSING_BYTES)
      continue;
    arena_destroy(request->passing.arena);
    request->passing = (Map){.arena = arena_create()};
    request->passing_bytes = 0;
  }
}

static Weights take_turn(ConstRequest request) {
  if (!request.uses->read.count)
    return (Weights){0};
  double start = timings_now();
  request.passing.arena = arena_create();
  pthread_mutex_lock(&request.store->turn);
  bool succeeded = diagnostics_try(request.pipeline->diagnostics, serve, &request);
  pthread_mutex_unlock(&request.store->turn);
  arena_destroy(request.passing.arena);
  if (!succeeded)
    give_up(request.pipeline->diagnostics);
  timings_add(&request.pipeline->manager.timings, "consts", start);
  return request.weights;
}

Weights store_weights(WeightStore *store, Pipeline *pipeline, const Function *function,
                      const ConstUses *uses) {
  return take_turn((ConstRequest){store, pipeline, function, .uses = uses});
}

void store_add_jit_consts(WeightStore *store, Pipeline *pipeline, const Function *function,
                          const ConstUses *uses, int position, JitConsts *consts) {
  take_turn((ConstRequest){store, pipeline, function, uses, consts, .position = position});
}
