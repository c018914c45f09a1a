// An entry is written under another name and then renamed, so readers see all of it or none. A
// file's time of modification is that of its last use. The ledger is told of an entry before it
// appears, so a writer that dies can only leave the count too high, which the next listing mends.
#include "driver/cache/disk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ir/support/files.h"
#include "ir/support/system.h"

#define EXTENSION ".kiln"

// A writer that is stopped while it has the lock delays each of the others once, by this much.
enum { WRITE_PATIENCE_MS = 2000, TALLY_PATIENCE_MS = 100 };

static const char *entry_path(Arena *arena, const Disk *disk, CacheKey key) {
  return arena_format(arena, "%s/%s" EXTENSION, disk->folder, key_text(arena, key));
}

// Writers take turns, so one name serves them all, and those that die leave one file at most.
static const char *draft_path(Arena *arena, const Disk *disk) {
  return arena_format(arena, "%s/draft" EXTENSION "-part", disk->folder);
}

bool disk_keep_private(const Disk *disk) {
  struct stat status;
  if (!disk->is_default || lstat(disk->folder, &status) != 0)
    return true;
  if (status.st_uid != geteuid())
    return false;
  if (S_ISDIR(status.st_mode) && (status.st_mode & (S_IRWXG | S_IRWXO)))
    chmod(disk->folder, status.st_mode & S_IRWXU);
  return true;
}

static bool read_start(const Disk *disk, CacheKey key, size_t most, Text *out) {
  int file =
      open(entry_path(out->arena, disk, key), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (file < 0)
    return false;
  struct stat status;
  bool succeeded = fstat(file, &status) == 0 && S_ISREG(status.st_mode);
  if (succeeded) {
    size_t size = (size_t)status.st_size < most ? (size_t)status.st_size : most;
    *out = (Text){out->arena, arena_try_alloc(out->arena, size + 1), size, .capacity = size + 1};
    succeeded = out->data && read(file, out->data, size) == (ssize_t)size;
  }
  close(file);
  return succeeded;
}

bool disk_read(const Disk *disk, CacheKey key, Text *entry) {
  return read_start(disk, key, LARGEST_ENTRY, entry);
}

bool disk_read_head(const Disk *disk, CacheKey key, Text *head) {
  return read_start(disk, key, ENTRY_HEAD_BYTES, head);
}

void disk_mark_used(Arena *arena, const Disk *disk, CacheKey key) {
  utimensat(AT_FDCWD, entry_path(arena, disk, key), NULL, AT_SYMLINK_NOFOLLOW);
}

void disk_add_tally(Arena *arena, const Disk *disk, CacheTally tally) {
  Ledger ledger;
  if (ledger_lock(arena, disk->folder, TALLY_PATIENCE_MS, &ledger))
    return;
  ledger.tally.hits += tally.hits;
  ledger.tally.shared_hits += tally.shared_hits;
  ledger.tally.misses += tally.misses;
  ledger_save(&ledger);
  ledger_unlock(&ledger);
}

static int compare_uses(const void *first, const void *second) {
  const StoredEntry *a = first;
  const StoredEntry *b = second;
  return (a->used_at > b->used_at) - (a->used_at < b->used_at);
}

int disk_list(Arena *arena, const Disk *disk, StoredEntries *entries) {
  DIR *folder = opendir(disk->folder);
  if (!folder)
    return errno;
  int descriptor = dirfd(folder);
  for (const struct dirent *file; descriptor >= 0 && (file = readdir(folder));) {
    CacheKey key;
    struct stat status;
    const char *extension = key_parse(file->d_name, &key);
    if (extension && strcmp(extension, EXTENSION) == 0 &&
        fstatat(descriptor, file->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        S_ISREG(status.st_mode))
      PUSH(arena, *entries,
           (StoredEntry){key, status.st_size, system_modified_nanoseconds(&status)});
  }
  closedir(folder);
  if (entries->count)
    qsort(entries->items, (size_t)entries->count, sizeof(StoredEntry), compare_uses);
  return 0;
}

int disk_remove(Arena *arena, const Disk *disk, CacheKey key) {
  return unlink(entry_path(arena, disk, key)) == 0 || errno == ENOENT ? 0 : errno;
}

static bool fits(Size size, Size room) {
  return size.bytes <= room.bytes && size.entries <= room.entries;
}

int disk_shrink(Arena *arena, const Disk *disk, Size room, Ledger *ledger) {
  unlink(draft_path(arena, disk));
  StoredEntries entries = {0};
  int error = disk_list(arena, disk, &entries);
  Size size = {.entries = entries.count};
  FOR_EACH (entry, entries)
    size.bytes += entry.bytes;
  FOR_EACH (entry, entries) {
    if (fits(size, room) || (error = disk_remove(arena, disk, entry.key)))
      break;
    size = (Size){size.bytes - entry.bytes, size.entries - 1};
  }
  ledger->size = size;
  ledger->knows_size = !error;
  return error;
}

// A full folder gives up a tenth more than it must, so that it is seldom listed.
static bool make_room(const Disk *disk, Text entry, Ledger *ledger) {
  Size room = {disk->limit.bytes - (int64_t)entry.length, disk->limit.entries - 1};
  if (!ledger->knows_size && disk_shrink(entry.arena, disk, room, ledger))
    return false;
  Size less = {room.bytes - room.bytes / 10, room.entries - room.entries / 10};
  return fits(ledger->size, room) || !disk_shrink(entry.arena, disk, less, ledger);
}

static bool write_file(const char *path, Text contents) {
  unlink(path);
  int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file < 0)
    return false;
  bool is_whole = write(file, contents.data, contents.length) == (ssize_t)contents.length;
  return close(file) == 0 && is_whole;
}

static bool add_entry(const Disk *disk, CacheKey key, Text entry, Ledger *ledger) {
  if (!make_room(disk, entry, ledger))
    return false;
  ledger->size = (Size){ledger->size.bytes + (int64_t)entry.length, ledger->size.entries + 1};
  const char *draft = draft_path(entry.arena, disk);
  if (write_file(draft, entry) && ledger_save(ledger) &&
      rename(draft, entry_path(entry.arena, disk, key)) == 0)
    return true;
  unlink(draft);
  return false;
}

// Another process may have compiled the same thing meanwhile.
static bool is_stored(const Disk *disk, CacheKey key, Text entry) {
  Text stored = {.arena = entry.arena};
  return disk_read(disk, key, &stored) && stored.length == entry.length &&
         memcmp(stored.data, entry.data, entry.length) == 0;
}

typedef struct Making {
  Diagnostics unheard;
  const char *folder;
} Making;

static void make_folder(void *state) {
  Making *making = state;
  folder_make_for_user(&making->unheard, making->folder);
}

bool disk_write(const Disk *disk, CacheKey key, Text entry) {
  if ((int64_t)entry.length > disk->limit.bytes)
    return true;
  Making making = {{.arena = entry.arena}, disk->folder};
  if (access(disk->folder, F_OK) != 0)
    diagnostics_try(&making.unheard, make_folder, &making);
  Ledger ledger;
  if (ledger_lock(entry.arena, disk->folder, WRITE_PATIENCE_MS, &ledger))
    return false;
  bool succeeded = is_stored(disk, key, entry) || add_entry(disk, key, entry, &ledger);
  ledger_unlock(&ledger);
  return succeeded;
}
