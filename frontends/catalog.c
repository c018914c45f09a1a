// Files are told apart by their inodes, so each is read once by whatever path it is named.
#include "frontends/catalog.h"

#include <string.h>

#include "frontends/std/std.h"

enum { MAX_INCLUDE_DEPTH = 16, MAX_FILES = 256 };

static OpFile *op_file_create(Catalog *catalog, const char *path) {
  Arena *arena = catalog->diagnostics->arena;
  OpFile file = {.catalog = catalog, .path = path, .ops_by_name = {.arena = arena}};
  return arena_copy(arena, &file, sizeof file);
}

static void add_ops(OpFile *file, const Outline *outline) {
  Arena *arena = file->ops_by_name.arena;
  FOR_EACH (entry, outline->ops->entries) {
    Op op = {entry.key->scalar.text, file, .entry = entry};
    PUSH(arena, file->ops, arena_copy(arena, &op, sizeof op));
    map_put_named(&file->ops_by_name, op.name, LAST(file->ops));
  }
}

static OpFile *catalog_standard(Catalog *catalog) {
  if (catalog->standard)
    return catalog->standard;
  catalog->standard = op_file_create(catalog, "std");
  for (const MemoryFile *const *file = standard_files; *file; file++) {
    const char *path = arena_format(catalog->diagnostics->arena, "std/%s", (*file)->name);
    Outline outline =
        read_outline(catalog->diagnostics,
                     &(Source){path, (const char *)(*file)->data, .length = (*file)->size});
    add_ops(catalog->standard, &outline);
  }
  return catalog->standard;
}

static OpFile *read_op_file(Catalog *catalog, const Source *source, const FileFacts *facts,
                            int depth);

static OpFile *include_file(const OpFile *includer, const Yaml *name, int depth) {
  Catalog *catalog = includer->catalog;
  Diagnostics *diagnostics = catalog->diagnostics;
  const char *path = path_beside(diagnostics->arena, includer->path, name->scalar.text);
  const FileFacts *facts = vfs_find(catalog->vfs, diagnostics->arena, path);
  if (!facts)
    fail(diagnostics, name->position,
         "there is no file '%s'; give a path from this file's folder, or std", path);
  FOR_EACH (known, catalog->files) {
    if (known->device != facts->device || known->inode != facts->inode)
      continue;
    if (known->is_open)
      fail(diagnostics, name->position,
           "'%s' comes to include itself; move the ops that are shared to a file of their own",
           path);
    return known;
  }
  if (depth > MAX_INCLUDE_DEPTH || catalog->files.count > MAX_FILES)
    fail(diagnostics, name->position,
         "a description may include at most %d files, %d deep; merge some of them", MAX_FILES,
         MAX_INCLUDE_DEPTH);
  Text text = vfs_read(catalog->vfs, diagnostics, name->position, path, MAX_FILE_BYTES);
  return read_op_file(catalog, &(Source){path, text_string(&text), .length = text.length}, facts,
                      depth);
}

static OpFile *read_op_file(Catalog *catalog, const Source *source, const FileFacts *facts,
                            int depth) {
  Arena *arena = catalog->diagnostics->arena;
  Outline outline = read_outline(catalog->diagnostics, source);
  OpFile *file = op_file_create(catalog, source->path);
  file->device = facts->device;
  file->inode = facts->inode;
  PUSH(arena, catalog->files, file);
  add_ops(file, &outline);
  file->is_open = true;
  FOR_EACH (name, outline.includes)
    if (strcmp(name->scalar.text, "std") == 0)
      file->includes_standard = true;
    else
      PUSH(arena, file->includes, include_file(file, name, depth + 1));
  file->is_open = false;
  return file;
}

OpFile *catalog_read(Catalog *catalog, const Source *source) {
  // The text need not come from a file.
  const FileFacts *facts = vfs_find(catalog->vfs, catalog->diagnostics->arena, source->path);
  return read_op_file(catalog, source, facts ? facts : &(FileFacts){0}, 0);
}

Op *find_standard_op(Catalog *catalog, const char *name) {
  return *name == '_' ? NULL : map_get_named(&catalog_standard(catalog)->ops_by_name, name);
}

static Op *find_included(const OpFile *file, const Token *name) {
  Op *found = NULL;
  FOR_EACH (included, file->includes) {
    Op *op = map_get_named(&included->ops_by_name, name->text);
    if (op && found && op != found)
      fail(file->catalog->diagnostics, name->position,
           "both '%s' and '%s' have an op '%s'; rename one of them", found->file->path,
           included->path, name->text);
    found = op ? op : found;
  }
  Catalog *catalog = file->catalog;
  if (catalog->formula && file == catalog->formula->file)
    return map_get_named(&catalog_standard(catalog)->ops_by_name, name->text);
  return found || !file->includes_standard ? found : find_standard_op(catalog, name->text);
}

Op *find_op(Op *caller, const Token *name) {
  Op *own = map_get_named(&caller->file->ops_by_name, name->text);
  Op *included = own && own != caller ? NULL : find_included(caller->file, name);
  return included ? included : own;
}

static void suggest_from(const OpFile *file, const Op *caller, Suggestion *suggestion) {
  FOR_EACH (op, file->ops)
    if (op != caller && (!op_is_standard(op) || *op->name != '_'))
      suggestion_offer(suggestion, op->name);
}

void suggest_op(const Op *caller, Suggestion *suggestion) {
  const OpFile *file = caller->file;
  suggest_from(file, caller, suggestion);
  FOR_EACH (included, file->includes)
    suggest_from(included, caller, suggestion);
  if (file->includes_standard)
    suggest_from(catalog_standard(file->catalog), caller, suggestion);
}

const OpSyntax *op_syntax(Op *op) {
  Diagnostics *diagnostics = op->file->catalog->diagnostics;
  if (op->is_broken)
    give_up(diagnostics);
  if (!op->syntax) {
    op->is_broken = true; // until it has been read to its end
    op->syntax = read_op(diagnostics, op->file->catalog->vfs, op->entry);
    op->is_broken = false;
  }
  return op->syntax;
}

bool op_is_standard(const Op *op) {
  return op->file == op->file->catalog->standard;
}
