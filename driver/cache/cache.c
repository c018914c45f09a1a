// The folder is asked first, and keeps what the server sends. Both hold the same sealed entries.
#include "driver/cache/cache.h"

#include <stdatomic.h>

#include "driver/cache/disk.h"
#include "driver/cache/server.h"
#include "driver/timings.h"
#include "ir/support/system.h"

enum { DISK_REST_SECONDS = 60 };

struct Cache {
  Arena *arena;
  Text identity;
  Disk disk;      // has no folder if there is only a server
  Server *server; // may be NULL
  _Atomic double disk_rests_until;
  _Atomic int64_t hits, shared_hits, misses;
};

Cache *cache_open(CacheSettings settings) {
  if (settings.disk.folder && !disk_keep_private(&settings.disk))
    settings.disk.folder = NULL;
  Arena *arena = arena_create();
  Cache *cache = NEW(arena, Cache);
  cache->arena = cache->identity.arena = arena;
  if ((!settings.disk.folder && !settings.server.url) || !system_build_ids(&cache->identity)) {
    arena_destroy(arena);
    return NULL;
  }
  cache->disk = settings.disk;
  if (settings.disk.folder)
    cache->disk.folder = arena_format(arena, "%s", settings.disk.folder);
  if (settings.server.url)
    cache->server = server_open(settings.server);
  return cache;
}

static bool may_write_disk(const Cache *cache) {
  return cache->disk.folder && timings_now() >= cache->disk_rests_until;
}

void cache_close(Cache *cache, Diagnostics *diagnostics) {
  if (!cache)
    return;
  CacheTally tally = {cache->hits, cache->shared_hits, cache->misses};
  if (may_write_disk(cache) && (tally.hits || tally.shared_hits || tally.misses))
    disk_add_tally(cache->arena, &cache->disk, tally);
  if (cache->server)
    server_close(cache->server, diagnostics);
  arena_destroy(cache->arena);
}

void cache_warn(Cache *cache, Diagnostics *diagnostics) {
  if (cache && cache->server)
    server_warn(cache->server, diagnostics);
}

CacheKey cache_key(const Cache *cache, Text ingredients) {
  return key_of(cache->identity, ingredients);
}

// A folder that is full, read-only or locked is left alone for a while.
static void keep_on_disk(Cache *cache, CacheKey key, Text entry) {
  if (may_write_disk(cache) && !disk_write(&cache->disk, key, entry))
    cache->disk_rests_until = timings_now() + DISK_REST_SECONDS;
}

static bool get_from_disk(const Cache *cache, CacheKey key, Text entry, Text *contents) {
  if (!cache->disk.folder || !disk_read(&cache->disk, key, &entry) ||
      !entry_unseal(key, entry, contents))
    return false;
  disk_mark_used(entry.arena, &cache->disk, key);
  return true;
}

static bool get_from_server(Cache *cache, CacheKey key, Text entry, Text *contents) {
  if (!cache->server || !server_get(cache->server, key, &entry) ||
      !entry_unseal(key, entry, contents))
    return false;
  keep_on_disk(cache, key, entry);
  return true;
}

bool cache_get(Cache *cache, CacheKey key, Text *contents) {
  Text entry = {.arena = arena_create()};
  _Atomic int64_t *outcome = get_from_disk(cache, key, entry, contents)     ? &cache->hits
                             : get_from_server(cache, key, entry, contents) ? &cache->shared_hits
                                                                            : &cache->misses;
  ++*outcome;
  arena_destroy(entry.arena);
  return outcome != &cache->misses;
}

void cache_put(Cache *cache, CacheKey key, Text contents) {
  Text entry = {.arena = arena_create()};
  if (entry_seal(key, contents, &entry)) {
    keep_on_disk(cache, key, entry);
    if (cache->server)
      server_put(cache->server, key, entry);
  }
  arena_destroy(entry.arena);
}
