// Reads the input as a checkpoint: as safetensors, as JSON, and as the index of a checkpoint in
// shards. Every tensor that it gives must lie inside the file.
#include <string.h>

#include "frontends/yaml/checkpoints.h"
#include "tests/fuzz/fuzzer.h"

typedef struct CheckpointTrial {
  Diagnostics diagnostics;
  Vfs *vfs;
  const char *path;
  Text input;
} CheckpointTrial;

static void check_tensors(const CheckpointTrial *trial, const Record *record) {
  const Array *tensor = record->tensor;
  if (tensor && array_bytes(tensor) && strstr(trial->path, ".safetensors") &&
      !strstr(trial->path, ".json")) {
    insist(&trial->diagnostics, array_bytes(tensor) < trial->input.length,
           "a tensor is smaller than its file");
    arena_copy(trial->diagnostics.arena, tensor->data, array_bytes(tensor));
  }
  FOR_EACH (member, record->members)
    check_tensors(trial, member);
}

static void read_checkpoint(void *state) {
  CheckpointTrial *trial = state;
  const Record *record =
      read_record(&trial->diagnostics, trial->vfs, "model", trial->path, NOWHERE);
  if (record)
    check_tensors(trial, record);
}

void fuzz_input(Diagnostics *diagnostics, Text input) {
  static const char *const paths[] = {"a.safetensors", "config.json",
                                      "model.safetensors.index.json"};
  Vfs *vfs = vfs_create(diagnostics->arena);
  for (int i = 0; i < COUNT_OF(paths); i++)
    vfs_put(vfs, paths[i], input.data, input.length);
  vfs_seal(vfs);
  for (int i = 0; i < COUNT_OF(paths); i++) {
    CheckpointTrial trial = {{.arena = diagnostics->arena}, vfs, paths[i], input};
    diagnostics_try(&trial.diagnostics, read_checkpoint, &trial);
  }
}
