// A folder for files on their way to somewhere else. It outlasts neither a signal that can be
// blocked nor a lack of memory, and one that SIGKILL leaves is removed when the next is opened
// beside it.
#ifndef KILN_IR_SUPPORT_STAGING_H
#define KILN_IR_SUPPORT_STAGING_H

#include <limits.h>
#include <signal.h>

// The names of its files must start with `new` or `old`, and a digit.
typedef struct Staging {
  char path[PATH_MAX];
  int folder, lock;
  sigset_t callers_mask;
  struct Staging *outer; // the one that this thread opened before it
} Staging;

// Makes one inside `parent`, and blocks this thread's signals. Returns 0 or an errno.
int staging_open(Staging *staging, const char *parent);

// Removes this thread's latest, and unblocks the signals.
void staging_close(Staging *staging);

// A signal that is going to end the process as soon as the folder is closed, or 0.
int staging_waiting_signal(const Staging *staging);

// Removes all of this thread's, for a process that is about to end. It allocates nothing.
void staging_abandon_all(void);

#endif
