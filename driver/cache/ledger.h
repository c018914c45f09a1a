// The one small file of a cache's folder that counts what the folder holds and how it has served.
// It is also the lock that writers take. Readers take none.
#ifndef KILN_DRIVER_CACHE_LEDGER_H
#define KILN_DRIVER_CACHE_LEDGER_H

#include "driver/cache/settings.h"

typedef struct CacheTally {
  int64_t hits, shared_hits, misses;
} CacheTally;

typedef struct Ledger {
  int file;
  bool knows_size; // false if it is new or was damaged
  Size size;
  CacheTally tally;
} Ledger;

// Makes the file if need be, locks it and reads it. Returns 0 or an errno, which is EWOULDBLOCK if
// another writer keeps the lock for too long.
int ledger_lock(Arena *arena, const char *folder, int patience_ms, Ledger *ledger);
bool ledger_save(const Ledger *ledger);
void ledger_unlock(const Ledger *ledger);

// Reads without the lock. All is 0 if there is no ledger.
CacheTally ledger_peek(Arena *arena, const char *folder);

#endif
