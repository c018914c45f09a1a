// Entries are read without the lock, which is held only to remove some.
#include "driver/cache/upkeep.h"

#include <errno.h>
#include <string.h>

#include "driver/cache/disk.h"

enum { PATIENCE_MS = 10000 };

static StoredEntries list_entries(const Disk *disk, Diagnostics *diagnostics) {
  StoredEntries entries = {0};
  int error = disk_list(diagnostics->arena, disk, &entries);
  if (error && error != ENOENT)
    fail(diagnostics, NOWHERE, "cannot read the cache '%s': %s", disk->folder, strerror(error));
  return entries;
}

static Size size_of(StoredEntries entries) {
  Size size = {.entries = entries.count};
  FOR_EACH (entry, entries)
    size.bytes += entry.bytes;
  return size;
}

CacheSurvey cache_survey(const Disk *disk, Diagnostics *diagnostics) {
  StoredEntries entries = list_entries(disk, diagnostics);
  CacheSurvey survey = {size_of(entries), 0, ledger_peek(diagnostics->arena, disk->folder)};
  FOR_EACH (entry, entries) {
    Text head = {.arena = diagnostics->arena};
    if (disk_read_head(disk, entry.key, &head))
      survey.original_bytes += (int64_t)entry_original_bytes(head);
  }
  return survey;
}

static int remove_under_lock(Arena *arena, const Disk *disk, StoredEntries damaged, Size room,
                             Ledger *ledger, Cleaning *cleaning) {
  StoredEntries all = {0};
  int error = disk_list(arena, disk, &all);
  FOR_EACH (entry, damaged)
    error = error ? error : disk_remove(arena, disk, entry.key);
  error = error ? error : disk_shrink(arena, disk, room, ledger);
  if (!room.entries)
    ledger->tally = (CacheTally){0};
  ledger_save(ledger);
  Size before = size_of(all), after = ledger->size;
  *cleaning = (Cleaning){{before.bytes - after.bytes, before.entries - after.entries}, after};
  return error;
}

// Removes the damaged entries, and then whatever does not fit.
static Cleaning clean(const Disk *disk, StoredEntries damaged, Size room,
                      Diagnostics *diagnostics) {
  Cleaning cleaning = {0};
  Ledger ledger;
  int error = ledger_lock(diagnostics->arena, disk->folder, PATIENCE_MS, &ledger);
  if (!error) {
    error = remove_under_lock(diagnostics->arena, disk, damaged, room, &ledger, &cleaning);
    ledger_unlock(&ledger);
  }
  if (error && error != ENOENT)
    fail(diagnostics, NOWHERE, "cannot change the cache '%s': %s", disk->folder,
         error == EWOULDBLOCK ? "another process keeps it locked" : strerror(error));
  return cleaning;
}

static bool is_intact(const Disk *disk, CacheKey key) {
  Text entry = {.arena = arena_create()}, contents = entry;
  bool result = disk_read(disk, key, &entry) && entry_unseal(key, entry, &contents);
  arena_destroy(entry.arena);
  return result;
}

// A sound cache is not written to, so it may be read-only.
Cleaning cache_verify(const Disk *disk, Diagnostics *diagnostics) {
  StoredEntries entries = list_entries(disk, diagnostics), damaged = {0};
  FOR_EACH (entry, entries)
    if (!is_intact(disk, entry.key))
      PUSH(diagnostics->arena, damaged, entry);
  return damaged.count ? clean(disk, damaged, (Size){INT64_MAX, INT64_MAX}, diagnostics)
                       : (Cleaning){.kept = size_of(entries)};
}

Cleaning cache_prune(const Disk *disk, Diagnostics *diagnostics) {
  return clean(disk, (StoredEntries){0}, disk->limit, diagnostics);
}

Cleaning cache_clear(const Disk *disk, Diagnostics *diagnostics) {
  return clean(disk, (StoredEntries){0}, (Size){0}, diagnostics);
}
