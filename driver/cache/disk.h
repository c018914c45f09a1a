// The folder of a cache, with a file for each sealed entry. Files of any other name are left alone.
#ifndef KILN_DRIVER_CACHE_DISK_H
#define KILN_DRIVER_CACHE_DISK_H

#include "driver/cache/entry.h"
#include "driver/cache/ledger.h"

// Closes the default folder to other users, and returns false if it belongs to one of them. A
// folder that the user has named, or has linked to, is as the user wants it.
bool disk_keep_private(const Disk *disk);

// Each fills an empty text with what the file holds, which may be damaged.
bool disk_read(const Disk *disk, CacheKey key, Text *entry);
bool disk_read_head(const Disk *disk, CacheKey key, Text *head);

void disk_mark_used(Arena *arena, const Disk *disk, CacheKey key);
void disk_add_tally(Arena *arena, const Disk *disk, CacheTally tally);

// Makes the folder if need be, for this user alone, and room in it. False if the folder cannot be
// written; an entry that is over the limit by itself is just dropped.
bool disk_write(const Disk *disk, CacheKey key, Text entry);

typedef struct StoredEntry {
  CacheKey key;
  int64_t bytes;
  int64_t used_at; // in nanoseconds
} StoredEntry;

typedef LIST(StoredEntry) StoredEntries;

// The functions below return 0 or an errno.

// The least recently used first.
int disk_list(Arena *arena, const Disk *disk, StoredEntries *entries);

// These two need the ledger's lock. `disk_shrink` removes the least recently used entries until the
// rest fit, and measures those for the ledger.
int disk_remove(Arena *arena, const Disk *disk, CacheKey key);
int disk_shrink(Arena *arena, const Disk *disk, Size room, Ledger *ledger);

#endif
