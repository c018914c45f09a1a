// usage: onnx_seeds CASES FOLDER
// Writes each model of a file of cases in each rendering. Its outputs declare nothing, so that a
// mutation may change them.
#include <stdio.h>

#include "ir/support/files.h"
#include "tests/onnx/notation.h"

typedef struct Job {
  Diagnostics diagnostics;
  const char *cases, *folder;
} Job;

static void write_seeds(void *state) {
  Job *job = state;
  Arena *arena = job->diagnostics.arena;
  Text file = file_read(&job->diagnostics, NOWHERE, job->cases, 1 << 20);
  FixtureTexts texts = fixtures_split(arena, text_string(&file));
  FOR_EACH (text, texts)
    for (Rendering rendering = AS_WRITTEN; rendering <= WITH_CONSTANTS_AND_SYMBOLS; rendering++) {
      Fixture fixture = fixture_read(arena, text, rendering);
      for (size_t i = 0; i < fixture.model->graph->n_output; i++)
        fixture.model->graph->output[i]->type = NULL;
      Text bytes = fixture_bytes(arena, &fixture);
      MemoryFile seed = {arena_format(arena, "case%d-%d.onnx", text_at, (int)rendering), bytes.data,
                         .size = bytes.length};
      files_write(&job->diagnostics, job->folder, &seed, 1);
    }
}

int main(int count, char **words) {
  if (count != 3)
    return 2;
  Job job = {{.arena = arena_create()}, words[1], words[2]};
  bool is_done = diagnostics_try(&job.diagnostics, write_seeds, &job);
  Text messages = {.arena = job.diagnostics.arena};
  diagnostics_print(&job.diagnostics, &messages);
  fputs(text_string(&messages), stderr);
  arena_destroy(job.diagnostics.arena);
  return !is_done;
}
