// The way into each function of the stand-in: the lock, the settings, and failures on request.
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ir/support/map.h"
#include "tests/cuda/driver/state.h"

#define PREFIX "KILN_STAND_IN_"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Arena *arena;
static StandInSettings settings;
static Map call_counts;
static bool is_initialized;

// A real driver does not promise to order its callers, so the lock must not hide their races from
// ThreadSanitizer. It is told to look away for as long as the lock is held.
#ifdef KILN_SANITIZE_THREADS
void AnnotateIgnoreSyncBegin(const char *file, int line);
void AnnotateIgnoreSyncEnd(const char *file, int line);
void AnnotateIgnoreWritesBegin(const char *file, int line); // reads too
void AnnotateIgnoreWritesEnd(const char *file, int line);
#define ANNOTATE(what) Annotate##what(__FILE__, __LINE__)
#else
#define ANNOTATE(what) ((void)0)
#endif

static void enter(void) {
  ANNOTATE(IgnoreSyncBegin);
  ANNOTATE(IgnoreWritesBegin);
  pthread_mutex_lock(&lock);
}

static void leave(void) {
  pthread_mutex_unlock(&lock);
  ANNOTATE(IgnoreWritesEnd);
  ANNOTATE(IgnoreSyncEnd);
}

static void print_launch(void *user, const StandInLaunch *launch) {
  const PtxCounts *counts = &launch->counts;
  fprintf(
      user,
      "%s: %u blocks of %u threads, %u bytes shared; %" PRIu64 " warp instructions; loads %" PRIu64
      " bytes in %" PRIu64 " sectors, %" PRIu64 " requests; stores %" PRIu64 " bytes in %" PRIu64
      " sectors, %" PRIu64 " requests; %" PRIu64 " shared wavefronts for %" PRIu64 "; %" PRIu64
      " local requests, %" PRIu64 " barriers, %" PRIu64 " shuffles, %" PRIu64 " atomics, %" PRIu64
      " matrix products\n",
      launch->kernel, launch->blocks, launch->threads, launch->shared_bytes,
      counts->warp_instructions, counts->loads.bytes, counts->loads.sectors, counts->loads.requests,
      counts->stores.bytes, counts->stores.sectors, counts->stores.requests,
      counts->shared_wavefronts, counts->shared_ideal_wavefronts, counts->local_requests,
      counts->barriers, counts->shuffles, counts->atomics, counts->matrix_products);
}

static const char *variable(const char *name, const char *otherwise) {
  const char *value = getenv(name);
  return value ? value : otherwise;
}

// Also skips the separator after it. The end of the text is 0.
static long take_number(const char **text) {
  char *end = NULL;
  long number = strtol(*text, &end, 10);
  *text = end + (*end != '\0');
  return number;
}

static long number_variable(const char *name, const char *otherwise) {
  const char *text = variable(name, otherwise);
  return take_number(&text);
}

static PtxOrder read_order(void) {
  static const char *const names[] = {
      [PTX_FORWARD] = "forward", [PTX_REVERSE] = "reverse", [PTX_SHUFFLED] = "shuffled"};
  const char *name = variable(PREFIX "ORDER", "shuffled");
  for (int i = 0; i < COUNT_OF(names); i++)
    if (strcmp(name, names[i]) == 0)
      return (PtxOrder)i;
  fprintf(stderr, PREFIX "ORDER must be forward, reverse or shuffled\n");
  abort();
}

__attribute__((constructor)) static void read_settings(void) {
  arena = call_counts.arena = arena_create();
  const char *levels = variable(PREFIX "LEVELS", "90");
  for (int i = 0; i < STAND_IN_MOST_DEVICES; i++)
    settings.levels[i] = (int)take_number(&levels);
  settings.newest_ptx = (int)number_variable(PREFIX "PTX", "84");
  settings.order = read_order();
  settings.seed = (uint64_t)number_variable(PREFIX "SEED", "1");
  settings.max_blocks = (uint32_t)number_variable(PREFIX "BLOCKS", "0");
  const char *failure = variable(PREFIX "FAIL", "");
  const char *numbers = strchr(failure, ':');
  if (numbers) {
    settings.failing = arena_string(arena, failure, (size_t)(numbers++ - failure));
    settings.failure = (CudaResult)take_number(&numbers);
    settings.calls_before_failure = (int)take_number(&numbers);
  }
  if (number_variable(PREFIX "COUNTS", "0")) {
    settings.on_launch = print_launch;
    settings.user = stderr;
  }
}

StandInSettings *stand_in_settings(void) {
  return &settings;
}

Arena *lasting_arena(void) {
  return arena;
}

static int *count_of(const char *symbol) {
  if (!map_get_named(&call_counts, symbol))
    map_put_named(&call_counts, symbol, NEW(arena, int));
  return map_get_named(&call_counts, symbol);
}

int stand_in_call_count(const char *symbol) {
  enter();
  const int *count = map_get_named(&call_counts, symbol);
  int calls = count ? *count : 0;
  leave();
  return calls;
}

CudaResult begin_call(const char *symbol, Needs needs) {
  enter();
  ++*count_of(symbol);
  if (settings.failing && strcmp(settings.failing, symbol) == 0 &&
      settings.calls_before_failure-- == 0) {
    settings.failing = NULL;
    settings.calls_before_failure = 0;
    return settings.failure;
  }
  if (needs >= NEEDS_INIT && !is_initialized)
    return CUDA_NOT_INITIALIZED;
  if (needs >= NEEDS_CONTEXT && !current_context())
    return CUDA_INVALID_CONTEXT;
  if (needs >= NEEDS_CONTEXT && !current_context()->id)
    return CUDA_CONTEXT_DESTROYED;
  if (needs >= NEEDS_HEALTH && current_context()->fault)
    return CUDA_LAUNCH_FAILED;
  return needs >= NEEDS_NO_CAPTURE ? refuse_during_capture() : CUDA_OK;
}

void end_call(const CudaResult *refusal) {
  (void)refusal;
  leave();
}

CudaResult cuInit(unsigned flags) {
  BEGIN_CALL(NEEDS_NOTHING);
  if (flags)
    return CUDA_INVALID_VALUE;
  is_initialized = device_level_of(0);
  return is_initialized ? CUDA_OK : CUDA_NO_DEVICE;
}

CudaResult cuGetErrorName(CudaResult result, const char **name) {
#define NAME(ours, theirs, value) {value, #theirs},
  static const struct {
    CudaResult value;
    const char *name;
  } constants[] = {CUDA_CONSTANTS(NAME) STAND_IN_CONSTANTS(NAME)};
#undef NAME
  *name = NULL;
  for (int i = 0; i < COUNT_OF(constants); i++)
    if (constants[i].value == result && strncmp(constants[i].name, "CUDA_", strlen("CUDA_")) == 0)
      *name = constants[i].name;
  return *name ? CUDA_OK : CUDA_INVALID_VALUE;
}
