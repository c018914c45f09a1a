// Handles are destroyed with the test's arena, so LeakSanitizer sees only what libkiln loses.
#include "tests/api/requests.h"

#include <pthread.h>
#include <string.h>

kiln_request request_of(const char *const *files, const char *const *words) {
  LIST(kiln_file) list = {0};
  for (; files && *files; files += 2)
    PUSH(test_arena(), list, (kiln_file){files[0], files[1], strlen(files[1])});
  kiln_request request = {sizeof request, words, 0, list.items, .file_count = (size_t)list.count};
  while (words[request.word_count])
    request.word_count++;
  return request;
}

static void destroy_built(void *state) {
  const Built *built = state;
  kiln_outputs_destroy(built->outputs);
  kiln_diagnostics_destroy(built->diagnostics);
}

Built build_request(const kiln_request *request) {
  Built *built = NEW(test_arena(), Built);
  built->status = kiln_build(request, &built->outputs, &built->diagnostics);
  built->messages = kiln_diagnostics_text(built->diagnostics);
  arena_defer(test_arena(), destroy_built, built);
  return *built;
}

Built build_words(const char *const *files, const char *const *words) {
  kiln_request request = request_of(files, words);
  return build_request(&request);
}

const char *output_text(Built built, const char *name) {
  const kiln_file *file = kiln_outputs_find(built.outputs, name);
  if (!file)
    abandon_test(HERE, "there is no %s: %s", name, built.messages);
  return file->bytes;
}

static void destroy_jit(void *jit) {
  kiln_jit_destroy(jit);
}

kiln_jit *jit_of(const char *description, const char *const *options) {
  LIST(const char *) words = {0};
  PUSH(test_arena(), words, "ops.yaml");
  for (; options && *options; options++)
    PUSH(test_arena(), words, *options);
  PUSH(test_arena(), words, NULL);
  kiln_request request = request_of(FILES("ops.yaml", description), words.items);
  kiln_jit *jit = NULL;
  kiln_diagnostics *diagnostics = NULL;
  int32_t status = kiln_jit_create(&request, &jit, &diagnostics);
  arena_defer(test_arena(), destroy_jit, jit);
  EXPECT_STRING(take_text(&diagnostics), "");
  REQUIRE(status == KILN_OK);
  return jit;
}

const char *take_text(kiln_diagnostics **diagnostics) {
  const char *text = arena_format(test_arena(), "%s", kiln_diagnostics_text(*diagnostics));
  kiln_diagnostics_destroy(*diagnostics);
  *diagnostics = NULL;
  return text;
}

typedef struct Task {
  void (*action)(void *state, int position);
  void *state;
  int position;
  pthread_barrier_t *start;
  pthread_t thread;
} Task;

static void *run_task(void *state) {
  const Task *task = state;
  pthread_barrier_wait(task->start);
  task->action(task->state, task->position);
  return NULL;
}

void on_threads(int count, void (*action)(void *state, int position), void *state) {
  Task *tasks = NEW_ARRAY(test_arena(), Task, count);
  pthread_barrier_t start;
  pthread_barrier_init(&start, NULL, (unsigned)count);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 64 << 10);
  for (int i = 0; i < count; i++) {
    tasks[i] = (Task){action, state, i, .start = &start};
    REQUIRE(pthread_create(&tasks[i].thread, &attributes, run_task, &tasks[i]) == 0);
  }
  for (int i = 0; i < count; i++)
    pthread_join(tasks[i].thread, NULL);
  pthread_attr_destroy(&attributes);
  pthread_barrier_destroy(&start);
}
