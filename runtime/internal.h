// What the runtime's own files share.
#ifndef KILN_RUNTIME_INTERNAL_H
#define KILN_RUNTIME_INTERNAL_H

#include "runtime/runtime.h"

// Marks every definition that is not static. A linker never shows them outside a shared library.
// COFF has no weak definitions that all its linkers agree on.
#ifdef _WIN32
#define RUNTIME_LINKAGE
#else
#define RUNTIME_LINKAGE __attribute__((weak, visibility("hidden")))
#endif

// A field of a context, or zero if there is no context or the caller's version of it lacks the
// field.
#define CONTEXT_FIELD(context, field)                                                              \
  ((context) && (context)->size >= offsetof(kiln_context, field) + sizeof((context)->field)        \
       ? (context)->field                                                                          \
       : 0)

enum { MOST_WORKERS = 256, CACHE_LINE = 64 };

static inline int64_t least(int64_t a, int64_t b) {
  return a < b ? a : b;
}

// `acquire`, for a size that is not positive or a context that has a workspace.
static inline int32_t take_from_workspace(const kiln_context *context, int64_t size,
                                          char **memory) {
  *memory = NULL;
  if (size <= 0)
    return size ? KILN_BAD_SIZE : KILN_OK;
  if (CONTEXT_FIELD(context, workspace_size) < (size_t)size + RUNTIME_ALIGNMENT)
    return KILN_SMALL_WORKSPACE;
  *memory = (char *)context->workspace + -(uintptr_t)context->workspace % RUNTIME_ALIGNMENT;
  return KILN_OK;
}

// The whole cores that the control group's quota of CPU time allows, or MOST_WORKERS. The paths are
// those of /sys/fs/cgroup and /proc/self/cgroup.
int32_t RUNTIME_SYMBOL(quota_cores)(const char *mount, const char *membership);

typedef void PoolTask(void *argument, int32_t worker);

// Calls `task` as worker 0 on this thread, and as each other worker below `workers` that is ready
// before that call returns. `worth_waking` says that the work outlasts the waking of a thread.
void RUNTIME_SYMBOL(pool_run)(int32_t workers, bool worth_waking, PoolTask *task, void *argument);

#endif
