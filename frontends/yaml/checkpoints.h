// Hugging Face's files as consts: safetensors, in one file or in shards, and JSON.
#ifndef KILN_FRONTENDS_YAML_CHECKPOINTS_H
#define KILN_FRONTENDS_YAML_CHECKPOINTS_H

#include "frontends/record.h"
#include "frontends/vfs.h"

// The path of a folder's checkpoint, or NULL.
const char *checkpoint_in_folder(Vfs *vfs, Arena *arena, const char *folder);

// NULL for a file of another kind. The tensors stay where they are.
const Record *read_record(Diagnostics *diagnostics, Vfs *vfs, const char *name, const char *path,
                          Position named_at);

#endif
