// The lock is flock's, which the system releases when its holder dies. On a file system that has no
// locks, writers may spoil each other's entries, and the checksums make those misses.
#define _GNU_SOURCE
#include "driver/cache/ledger.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "ir/support/map.h"

enum { OPEN_FLAGS = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, PAUSE_MS = 1 };

typedef struct LedgerPage {
  Size size; // its bytes are negative if it is not known
  CacheTally tally;
  uint64_t checksum;
} LedgerPage;

static uint64_t page_checksum(LedgerPage page) {
  int64_t words[] = {page.size.bytes, page.size.entries, page.tally.hits, page.tally.shared_hits,
                     page.tally.misses};
  uint64_t hash = sizeof page;
  for (int i = 0; i < COUNT_OF(words); i++)
    hash = hash_mix(hash, (uint64_t)words[i]);
  return hash;
}

static Ledger read_ledger(int file) {
  LedgerPage page = {0};
  if (pread(file, &page, sizeof page, 0) != sizeof page || page.checksum != page_checksum(page))
    return (Ledger){.file = file};
  return (Ledger){file, page.size.bytes >= 0, page.size, page.tally};
}

static const char *ledger_path(Arena *arena, const char *folder) {
  return arena_format(arena, "%s/kiln.ledger", folder);
}

int ledger_lock(Arena *arena, const char *folder, int patience_ms, Ledger *ledger) {
  int file = open(ledger_path(arena, folder), O_RDWR | O_CREAT | OPEN_FLAGS, 0666);
  if (file < 0)
    return errno;
  for (int waited = 0; flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
       waited += PAUSE_MS) {
    if (waited >= patience_ms) {
      close(file);
      return EWOULDBLOCK;
    }
    nanosleep(&(struct timespec){.tv_nsec = PAUSE_MS * 1000000L}, NULL);
  }
  *ledger = read_ledger(file);
  return 0;
}

bool ledger_save(const Ledger *ledger) {
  LedgerPage page = {ledger->knows_size ? ledger->size : (Size){.bytes = -1}, ledger->tally, 0};
  page.checksum = page_checksum(page);
  return pwrite(ledger->file, &page, sizeof page, 0) == sizeof page;
}

// Closing alone would leave the lock with any child that another thread has just forked.
void ledger_unlock(const Ledger *ledger) {
  flock(ledger->file, LOCK_UN);
  close(ledger->file);
}

CacheTally ledger_peek(Arena *arena, const char *folder) {
  int file = open(ledger_path(arena, folder), O_RDONLY | OPEN_FLAGS);
  if (file < 0)
    return (CacheTally){0};
  CacheTally tally = read_ledger(file).tally;
  close(file);
  return tally;
}
