// Open addressing with linear probing. Entries are never removed.
#include "ir/support/map.h"

#include <string.h>

struct MapEntry {
  const void *key, *value;
  uint64_t hash;
};

static MapEntry *probe(const Map *map, const void *key, uint64_t hash, MapEqual *equal) {
  for (uint64_t at = hash;; at++) {
    MapEntry *entry = &map->entries[at & (map->capacity - 1)];
    if (!entry->key || entry->key == key ||
        (equal && entry->hash == hash && equal(entry->key, key)))
      return entry;
  }
}

static void grow(Map *map) {
  Map old = *map;
  map->capacity = old.capacity ? 2 * old.capacity : 8;
  map->entries = NEW_ARRAY(map->arena, MapEntry, map->capacity);
  for (uint32_t i = 0; i < old.capacity; i++)
    if (old.entries[i].key)
      *probe(map, old.entries[i].key, old.entries[i].hash, NULL) = old.entries[i];
}

void *map_find(const Map *map, const void *key, uint64_t hash, MapEqual *equal) {
  return map->count ? (void *)probe(map, key, hash, equal)->value : NULL;
}

void map_insert(Map *map, const void *key, uint64_t hash, MapEqual *equal, const void *value) {
  if (map->count >= map->capacity / 4 * 3)
    grow(map);
  MapEntry *entry = probe(map, key, hash, equal);
  map->count += !entry->key;
  *entry = (MapEntry){key, value, hash};
}

void *map_get(const Map *map, const void *key) {
  return map_find(map, key, hash_pointer(0, key), NULL);
}

void map_put(Map *map, const void *key, const void *value) {
  map_insert(map, key, hash_pointer(0, key), NULL, value);
}

void *map_record(Map *map, const void *key, size_t size) {
  void *record = map_get(map, key);
  if (!record) {
    record = arena_alloc(map->arena, size);
    map_put(map, key, record);
  }
  return record;
}

bool map_add(Map *map, const void *key) {
  uint32_t before = map->count;
  map_put(map, key, key);
  return map->count > before;
}

static uint64_t hash_name(const char *name) {
  uint64_t hash = 0;
  for (; *name; name++)
    hash = hash_mix(hash, (unsigned char)*name);
  return hash;
}

static bool same_name(const void *a, const void *b) {
  return strcmp(a, b) == 0;
}

void *map_get_named(const Map *map, const char *name) {
  return map_find(map, name, hash_name(name), same_name);
}

void map_put_named(Map *map, const char *name, const void *value) {
  map_insert(map, name, hash_name(name), same_name, value);
}

bool map_add_named(Map *map, const char *name) {
  bool is_new = !map_get_named(map, name);
  if (is_new)
    map_put_named(map, name, name);
  return is_new;
}
