// The owner of a folder holds flock's lock on a file in it, which the system releases when the
// owner dies. Whoever gets that lock may remove the folder, and removes the lock's file last.
#define _GNU_SOURCE
#include "ir/support/staging.h"

#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdalign.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ir/support/arena.h"

#define PREFIX ".kiln-"
#define LOCK_NAME "kiln.lock"

enum {
  FOLDER_FLAGS = O_RDONLY | O_DIRECTORY | O_CLOEXEC,
  LOCK_FLAGS = O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC
};

// Memory can run out in any call, and none of them could be handed this.
static _Thread_local Staging *latest;

// `opendir` would need memory.
static void visit_entries(int folder, void (*visit)(int folder, const char *name)) {
  alignas(struct dirent64) char entries[4096];
  for (ssize_t size; (size = getdents64(folder, entries, sizeof entries)) > 0;)
    for (ssize_t at = 0; at < size; at += ((const struct dirent64 *)(entries + at))->d_reclen)
      visit(folder, entries + at + offsetof(struct dirent64, d_name));
}

static void remove_unless_lock(int folder, const char *name) {
  if (strcmp(name, LOCK_NAME) != 0)
    unlinkat(folder, name, 0);
}

static void remove_if_staged(int folder, const char *name) {
  if (fnmatch("new[0-9]*", name, 0) == 0 || fnmatch("old[0-9]*", name, 0) == 0)
    unlinkat(folder, name, 0);
}

static void remove_if_abandoned(int parent, const char *name) {
  if (fnmatch(PREFIX "??????", name, 0) != 0)
    return;
  int folder = openat(parent, name, FOLDER_FLAGS | O_NOFOLLOW);
  if (folder < 0)
    return;
  struct stat status;
  bool is_own = fstat(folder, &status) == 0 && status.st_uid == geteuid();
  int lock = is_own ? openat(folder, LOCK_NAME, LOCK_FLAGS, 0600) : -1;
  bool is_abandoned = lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) == 0;
  if (is_abandoned) {
    visit_entries(folder, remove_if_staged);
    unlinkat(folder, LOCK_NAME, 0);
  }
  if (lock >= 0)
    close(lock);
  close(folder);
  if (is_abandoned)
    unlinkat(parent, name, AT_REMOVEDIR);
}

static void remove_abandoned(const char *path) {
  int parent = open(path, FOLDER_FLAGS);
  if (parent < 0)
    return;
  visit_entries(parent, remove_if_abandoned);
  close(parent);
}

static void remove_own(const Staging *staging) {
  if (staging->folder >= 0) {
    visit_entries(staging->folder, remove_unless_lock);
    unlinkat(staging->folder, LOCK_NAME, 0);
    close(staging->folder);
  }
  if (staging->lock >= 0)
    close(staging->lock);
  rmdir(staging->path);
}

// ENOENT if another process took the new folder for an abandoned one. Where the file system has no
// locks, none ever does.
static int claim(Staging *staging) {
  staging->lock = -1;
  staging->folder = open(staging->path, FOLDER_FLAGS);
  if (staging->folder >= 0)
    staging->lock = openat(staging->folder, LOCK_NAME, LOCK_FLAGS, 0600);
  if (staging->lock < 0)
    return errno;
  flock(staging->lock, LOCK_EX);
  struct stat held, named;
  if (fstat(staging->lock, &held) != 0 || fstatat(staging->folder, LOCK_NAME, &named, 0) != 0)
    return errno;
  return held.st_ino == named.st_ino ? 0 : ENOENT;
}

static int make(Staging *staging, const char *parent) {
  for (;;) {
    if (snprintf(staging->path, PATH_MAX, "%s/" PREFIX "XXXXXX", parent) >= PATH_MAX)
      return ENAMETOOLONG;
    if (!mkdtemp(staging->path))
      return errno;
    int error = claim(staging);
    if (error)
      remove_own(staging);
    if (error != ENOENT)
      return error;
  }
}

int staging_open(Staging *staging, const char *parent) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &staging->callers_mask);
  remove_abandoned(parent);
  int error = make(staging, parent);
  if (error) {
    pthread_sigmask(SIG_SETMASK, &staging->callers_mask, NULL);
    return error;
  }
  staging->outer = latest;
  latest = staging;
  return 0;
}

void staging_close(Staging *staging) {
  assert(staging == latest);
  latest = staging->outer;
  remove_own(staging);
  pthread_sigmask(SIG_SETMASK, &staging->callers_mask, NULL);
}

int staging_waiting_signal(const Staging *staging) {
  static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
  sigset_t waiting;
  sigpending(&waiting);
  for (int i = 0; i < COUNT_OF(endings); i++) {
    struct sigaction action;
    if (sigismember(&waiting, endings[i]) && !sigismember(&staging->callers_mask, endings[i]) &&
        sigaction(endings[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL)
      return endings[i];
  }
  return 0;
}

void staging_abandon_all(void) {
  for (; latest; latest = latest->outer)
    remove_own(latest);
}
