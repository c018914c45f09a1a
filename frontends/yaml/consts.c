// A path starts from the folder of the description that holds it.
#include "frontends/yaml/consts.h"

#include "frontends/yaml/checkpoints.h"
#include "ir/npy.h"
#include "ir/support/files.h"
#include "ir/tensor/consts.h"
#include "ir/tensor/signature.h"

void add_const(Diagnostics *diagnostics, Vfs *vfs, OpSyntax *op, const char *name,
               Position position, const Snippet *file) {
  Arena *arena = diagnostics->arena;
  Position named_at = snippet_position(file, 0);
  const char *path = path_beside(arena, file->source->path, file->text);
  const char *file_path =
      vfs_find(vfs, arena, path) ? path : checkpoint_in_folder(vfs, arena, path);
  if (!file_path)
    fail(diagnostics, named_at,
         "there is no file '%s'; give the path of a .npy, .safetensors or .json file from this "
         "file's folder",
         path);
  ConstSyntax constant = {name, position,
                          .record = read_record(diagnostics, vfs, name, file_path, named_at)};
  if (!constant.record) {
    Array data =
        npy_parse(diagnostics, path, vfs_read(vfs, diagnostics, named_at, path, MAX_CONST_BYTES));
    constant.data = arena_copy(arena, &data, sizeof data);
  }
  PUSH(arena, op->consts, constant);
}
