// Hash tables in an arena. They cannot be iterated, so addresses never decide an order.
#ifndef KILN_IR_SUPPORT_MAP_H
#define KILN_IR_SUPPORT_MAP_H

#include <stdbool.h>
#include <stdint.h>

#include "ir/support/arena.h"

typedef struct MapEntry MapEntry;

// Start one as `Map map = {.arena = arena}`. Use one kind of key in each.
typedef struct Map {
  Arena *arena;
  MapEntry *entries;
  uint32_t count, capacity;
} Map;

// Keys compared by address. A missing key gives NULL.
void *map_get(const Map *map, const void *key);
void map_put(Map *map, const void *key, const void *value);

// The record that a key has, which starts zeroed.
#define MAP_RECORD(map, key, Type) ((Type *)map_record(map, key, sizeof(Type)))
void *map_record(Map *map, const void *key, size_t size);

// Adds a key to a map that serves as a set, and says whether it was new.
bool map_add(Map *map, const void *key);

// Keys compared as strings, which must outlive the map.
void *map_get_named(const Map *map, const char *name);
void map_put_named(Map *map, const char *name, const void *value);
bool map_add_named(Map *map, const char *name);

// Keys compared by content, for interning.
typedef bool MapEqual(const void *a, const void *b);
void *map_find(const Map *map, const void *key, uint64_t hash, MapEqual *equal);
void map_insert(Map *map, const void *key, uint64_t hash, MapEqual *equal, const void *value);

static inline uint64_t hash_mix(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
  return hash ^ (hash >> 32);
}

static inline uint64_t hash_pointer(uint64_t hash, const void *pointer) {
  return hash_mix(hash, (uintptr_t)pointer);
}

#endif
