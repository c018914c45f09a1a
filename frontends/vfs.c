// Files in memory have no links between them, so `.` and `..` in their paths are resolved as text.
#include "frontends/vfs.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "ir/support/map.h"

#define MEMORY_DEVICE UINT64_MAX

typedef struct Item {
  FileFacts facts;
  Text contents; // has no arena until it is read
} Item;

struct Vfs {
  Arena *arena;
  Map given, found; // from a plain path, and from a path as it was spelt
  VfsPaths paths;   // the keys of `found`, and the folders that were listed
  bool is_sealed, keeps_copies;
};

Vfs *vfs_create(Arena *arena) {
  Vfs vfs = {arena, .given = {.arena = arena}, .found = {.arena = arena}};
  return arena_copy(arena, &vfs, sizeof vfs);
}

static const char *plain_path(Arena *arena, const char *path) {
  LIST(const char *) parts = {0};
  for (const char *at = path; *(at += strspn(at, "/"));) {
    const char *part = arena_string(arena, at, strcspn(at, "/"));
    at += strlen(part);
    if (strcmp(part, "..") == 0 && parts.count && strcmp(LAST(parts), "..") != 0)
      parts.count--;
    else if (strcmp(part, ".") != 0)
      PUSH(arena, parts, part);
  }
  Text plain = {.arena = arena};
  FOR_EACH (part, parts)
    text_format(&plain, "%s%s", part_at || *path == '/' ? "/" : "", part);
  return text_string(&plain);
}

bool vfs_put(Vfs *vfs, const char *path, const void *bytes, size_t size) {
  path = plain_path(vfs->arena, path);
  if (map_get_named(&vfs->given, path))
    return false;
  Item item = {{MEMORY_DEVICE, vfs->given.count, size},
               {vfs->arena, arena_string(vfs->arena, bytes, size), size, .capacity = size + 1}};
  map_put_named(&vfs->given, path, arena_copy(vfs->arena, &item, sizeof item));
  return true;
}

void vfs_keep_copies(Vfs *vfs) {
  vfs->keeps_copies = true;
}

void vfs_seal(Vfs *vfs) {
  vfs->is_sealed = true;
}

static Item *find_item(Vfs *vfs, Arena *scratch, const char *path) {
  Item *item = vfs->given.count ? map_get_named(&vfs->given, plain_path(scratch, path)) : NULL;
  item = item ? item : map_get_named(&vfs->found, path);
  struct stat status;
  if (item || vfs->is_sealed || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
    return item;
  item = NEW(vfs->arena, Item);
  item->facts = (FileFacts){status.st_dev, status.st_ino, (uint64_t)status.st_size};
  PUSH(vfs->arena, vfs->paths, arena_string(vfs->arena, path, strlen(path)));
  map_put_named(&vfs->found, LAST(vfs->paths), item);
  return item;
}

const FileFacts *vfs_find(Vfs *vfs, Arena *scratch, const char *path) {
  const Item *item = find_item(vfs, scratch, path);
  return item ? &item->facts : NULL;
}

static int compare_paths(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

bool vfs_list(Vfs *vfs, const char *path, VfsPaths *entries) {
  Arena *arena = vfs->arena;
  DIR *folder = vfs->is_sealed || find_item(vfs, arena, path) ? NULL : opendir(path);
  if (!folder)
    return false;
  const char *slash = path[strlen(path) - 1] == '/' ? "" : "/";
  for (const struct dirent *entry; (entry = readdir(folder));)
    if (entry->d_name[0] != '.')
      PUSH(arena, *entries, arena_format(arena, "%s%s%s", path, slash, entry->d_name));
  closedir(folder);
  if (entries->count)
    qsort((void *)entries->items, (size_t)entries->count, sizeof *entries->items, compare_paths);
  PUSH(arena, vfs->paths, arena_string(arena, path, strlen(path)));
  return true;
}

VfsPaths vfs_paths(const Vfs *vfs) {
  return vfs->paths;
}

Text vfs_read(Vfs *vfs, Diagnostics *diagnostics, Position named_at, const char *path,
              size_t limit) {
  Item *item = find_item(vfs, diagnostics->arena, path);
  if (item && item->contents.arena && item->contents.length > limit)
    fail(diagnostics, named_at, "'%s' is larger than the limit of %zu bytes", path, limit);
  if (item && item->contents.arena)
    return item->contents;
  Text contents = (vfs->keeps_copies ? file_read : file_map)(diagnostics, named_at, path, limit);
  if (item && !vfs->is_sealed)
    item->contents = contents;
  return contents;
}
