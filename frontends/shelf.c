// Files in memory have no links between them, so `.` and `..` in their paths are resolved as text.
#include "frontends/shelf.h"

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

struct Shelf {
  Arena *arena;
  Map given, found; // from a plain path, and from a path as it was spelt
  ShelfPaths paths; // the keys of `found`, and the folders that were listed
  bool is_sealed, keeps_copies;
};

Shelf *shelf_create(Arena *arena) {
  Shelf shelf = {arena, .given = {.arena = arena}, .found = {.arena = arena}};
  return arena_copy(arena, &shelf, sizeof shelf);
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

bool shelf_put(Shelf *shelf, const char *path, const void *bytes, size_t size) {
  path = plain_path(shelf->arena, path);
  if (map_get_named(&shelf->given, path))
    return false;
  Item item = {{MEMORY_DEVICE, shelf->given.count, size},
               {shelf->arena, arena_string(shelf->arena, bytes, size), size, .capacity = size + 1}};
  map_put_named(&shelf->given, path, arena_copy(shelf->arena, &item, sizeof item));
  return true;
}

void shelf_keep_copies(Shelf *shelf) {
  shelf->keeps_copies = true;
}

void shelf_seal(Shelf *shelf) {
  shelf->is_sealed = true;
}

static Item *find_item(Shelf *shelf, Arena *scratch, const char *path) {
  Item *item = shelf->given.count ? map_get_named(&shelf->given, plain_path(scratch, path)) : NULL;
  item = item ? item : map_get_named(&shelf->found, path);
  struct stat status;
  if (item || shelf->is_sealed || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
    return item;
  item = NEW(shelf->arena, Item);
  item->facts = (FileFacts){status.st_dev, status.st_ino, (uint64_t)status.st_size};
  PUSH(shelf->arena, shelf->paths, arena_string(shelf->arena, path, strlen(path)));
  map_put_named(&shelf->found, LAST(shelf->paths), item);
  return item;
}

const FileFacts *shelf_find(Shelf *shelf, Arena *scratch, const char *path) {
  const Item *item = find_item(shelf, scratch, path);
  return item ? &item->facts : NULL;
}

static int compare_paths(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

bool shelf_list(Shelf *shelf, const char *path, ShelfPaths *entries) {
  Arena *arena = shelf->arena;
  DIR *folder = shelf->is_sealed || find_item(shelf, arena, path) ? NULL : opendir(path);
  if (!folder)
    return false;
  const char *slash = path[strlen(path) - 1] == '/' ? "" : "/";
  for (const struct dirent *entry; (entry = readdir(folder));)
    if (entry->d_name[0] != '.')
      PUSH(arena, *entries, arena_format(arena, "%s%s%s", path, slash, entry->d_name));
  closedir(folder);
  if (entries->count)
    qsort((void *)entries->items, (size_t)entries->count, sizeof *entries->items, compare_paths);
  PUSH(arena, shelf->paths, arena_string(arena, path, strlen(path)));
  return true;
}

ShelfPaths shelf_paths(const Shelf *shelf) {
  return shelf->paths;
}

Text shelf_read(Shelf *shelf, Diagnostics *diagnostics, Position named_at, const char *path,
                size_t limit) {
  Item *item = find_item(shelf, diagnostics->arena, path);
  if (item && item->contents.arena && item->contents.length > limit)
    fail(diagnostics, named_at, "'%s' is larger than the limit of %zu bytes", path, limit);
  if (item && item->contents.arena)
    return item->contents;
  Text contents = (shelf->keeps_copies ? file_read : file_map)(diagnostics, named_at, path, limit);
  if (item && !shelf->is_sealed)
    item->contents = contents;
  return contents;
}
