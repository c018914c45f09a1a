// Shares a kernel's items among workers. The items are cut into equal pieces, and each worker owns
// a run of them, the same in every call, so that its data stays in its cache. It takes its pieces
// from the front, then other workers' from the back. So any one worker can finish the whole job.
#include <stdalign.h>
#include <stdatomic.h>

#include "runtime/internal.h"
#include "runtime/processor.h"

// The least work, in cycles, that repays each cost.
enum { WORK_FOR_A_PIECE = 2500, WORK_FOR_A_WORKER = 8000, WORK_FOR_WAKING = 150000 };

enum { MOST_PIECES_PER_WORKER = 32 };

typedef struct Pieces {
  uint16_t begin, end;
} Pieces;

_Static_assert(MOST_WORKERS <= UINT16_MAX / MOST_PIECES_PER_WORKER,
               "pieces are counted in 16 bits");

// A worker's pieces that are not yet claimed.
typedef _Atomic Pieces WorkerShare;

// The shares are on the caller's stack, which may be small. They are spread over this much room, so
// that up to 64 have a cache line each.
enum {
  SHARE_ROOM = 4096 / sizeof(WorkerShare),
  SHARES_IN_A_LINE = CACHE_LINE / sizeof(WorkerShare)
};

typedef struct LaunchJob {
  alignas(CACHE_LINE) RuntimeTask *task;
  const void *arguments;
  char *scratch;
  int64_t scratch_size, count;
  WorkerShare *shares;
  int16_t workers, spacing;
  int32_t pieces;
  uint32_t float_mode;
  _Atomic int32_t status;
} LaunchJob;

static WorkerShare *share_of(const LaunchJob *job, int64_t worker) {
  return &job->shares[worker * job->spacing];
}

// Takes half of what is left: few claims while there is much, and small ones near the end.
static Pieces claim(WorkerShare *share, bool from_front) {
  Pieces old = *share;
  while (old.begin < old.end) {
    int half = (old.end - old.begin + 1) / 2;
    uint16_t cut = (uint16_t)(from_front ? old.begin + half : old.end - half);
    Pieces front = {old.begin, cut};
    Pieces back = {cut, old.end};
    if (atomic_compare_exchange_weak(share, &old, from_front ? back : front))
      return from_front ? front : back;
  }
  return old;
}

// count * piece / pieces, without overflow.
static int64_t first_item(const LaunchJob *job, int64_t piece) {
  return job->count / job->pieces * piece + job->count % job->pieces * piece / job->pieces;
}

static void drain_share(LaunchJob *job, int32_t worker, int32_t owner) {
  char *scratch = job->scratch ? job->scratch + worker * job->scratch_size : NULL;
  while (job->status == KILN_OK) {
    Pieces pieces = claim(share_of(job, owner), worker == owner);
    if (pieces.begin == pieces.end)
      return;
    int32_t status = job->task(job->arguments, first_item(job, pieces.begin),
                               first_item(job, pieces.end), scratch);
    if (status != KILN_OK)
      job->status = status;
  }
}

// Every worker computes in the caller's mode, so that no result depends on who ran an item.
static void work_on(void *argument, int32_t worker) {
  LaunchJob *job = argument;
  uint32_t own_state = float_state();
  bool mode_differs = (own_state & FLOAT_MODE) != job->float_mode;
  if (mode_differs)
    set_float_state(job->float_mode);
  for (int32_t i = 0; i < job->workers; i++)
    drain_share(job, worker, (worker + i) % job->workers);
  if (mode_differs)
    set_float_state(own_state);
}

// Not inlined, so that small work needs no stack for the shares.
__attribute__((noinline)) static int32_t run_job(const kiln_context *context, LaunchJob *job,
                                                 int64_t work) {
  alignas(CACHE_LINE) WorkerShare shares[SHARE_ROOM];
  int64_t per_worker = least(work / job->workers / WORK_FOR_A_PIECE, MOST_PIECES_PER_WORKER);
  job->pieces = (int32_t)least(job->count, per_worker * job->workers);
  job->shares = shares;
  job->spacing = (int16_t)least(SHARES_IN_A_LINE, SHARE_ROOM / job->workers);
  job->float_mode = float_state() & FLOAT_MODE;
  for (int32_t i = 0; i < job->workers; i++)
    atomic_init(share_of(job, i), ((Pieces){(uint16_t)(job->pieces * i / job->workers),
                                            (uint16_t)(job->pieces * (i + 1) / job->workers)}));
  if (CONTEXT_FIELD(context, parallel_for))
    context->parallel_for(CONTEXT_FIELD(context, user), job->workers, work_on, job);
  else
    RUNTIME_SYMBOL(pool_run)(job->workers, work >= WORK_FOR_WAKING, work_on, job);
  job->shares = NULL;
  return job->status;
}

RUNTIME_LINKAGE int32_t RUNTIME_SYMBOL(launch)(const kiln_context *context, RuntimeTask *task,
                                               const void *arguments, int64_t count, int64_t work,
                                               char *scratch, int64_t scratch_size) {
  if (count <= 0)
    return KILN_OK;
  int64_t workers = least(count, work / WORK_FOR_A_WORKER);
  if (workers > 1)
    workers = least(workers, RUNTIME_SYMBOL(workers)(context));
  if (workers <= 1)
    return task(arguments, 0, count, scratch);
  LaunchJob job = {.task = task,
                   .arguments = arguments,
                   .scratch = scratch,
                   .scratch_size = scratch_size,
                   .count = count,
                   .workers = (int16_t)workers};
  return run_job(context, &job, work);
}
