// The thread pool. One caller at a time owns it; others, nested ones included, work alone.
//
// The owner offers its task to each worker that it wants, runs the task itself, and then withdraws
// the offers that are still open. So it waits only for workers that have begun, and a worker that
// is slow to start or to wake costs nothing. There are no locks for `fork` or `exit` to catch held.
#include <stdalign.h>

#include "runtime/processor.h"
#include "runtime/system.h"

enum { SPIN_TICKS = 300000, TICKS_BETWEEN_YIELDS = 20000 };

// Waking is a system call, so workers wake each other in a tree with this many branches.
enum { WAKE_BRANCHES = 4 };

typedef enum WorkerState {
  WORKER_IDLE,
  WORKER_OFFERED,
  WORKER_RUNNING,
  WORKER_AWAITED, // running, and the owner sleeps on `state`
  WORKER_DISMISSED
} WorkerState;

typedef struct Offer {
  PoolTask *task;
  void *argument;
  int32_t workers;
} Offer;

typedef struct PoolWorker {
  alignas(CACHE_LINE) _Atomic uint32_t state;
  Offer offer;
  // In another cache line, which the worker leaves alone while it spins.
  alignas(CACHE_LINE) _Atomic uint32_t asleep;
  Thread thread;
} PoolWorker;

// Only the owner touches the fields between `owned` and `workers`.
static struct {
  atomic_bool owned;
  bool is_prepared;
  int32_t threads; // they are the workers 1 to `threads`; worker 0 is the owner
  uint64_t last_used;
  PoolWorker workers[MOST_WORKERS];
  _Atomic int32_t owners_core, workers_wanted; // as of the last offer
} pool;

static bool change_state(PoolWorker *worker, uint32_t from, uint32_t to) {
  return atomic_compare_exchange_strong(&worker->state, &from, to);
}

static void wake(PoolWorker *worker) {
  if (atomic_exchange(&worker->asleep, false))
    SYSTEM(wake)(&worker->asleep);
}

static void wake_children(int32_t parent, int32_t workers) {
  int32_t first = parent * WAKE_BRANCHES + 1;
  for (int32_t child = first; child < first + WAKE_BRANCHES && child < workers; child++)
    wake(&pool.workers[child]);
}

// It yields now and then, in case the thread that will make the next offer is waiting for this
// core.
static bool spin_for_offer(const PoolWorker *worker) {
  uint64_t start = ticks();
  uint64_t last_yield = start;
  while (worker->state == WORKER_IDLE) {
    relax();
    uint64_t now = ticks();
    if (now - start > SPIN_TICKS)
      return false;
    if (now - last_yield > TICKS_BETWEEN_YIELDS) {
      SYSTEM(yield)();
      last_yield = ticks();
    }
  }
  return true;
}

// Both sides exchange `asleep`, so either the waker sees it set or the worker sees the new state.
static void sleep_for_offer(PoolWorker *worker) {
  atomic_exchange(&worker->asleep, true);
  if (worker->state == WORKER_IDLE)
    SYSTEM(sleep_while)(&worker->asleep, true);
  worker->asleep = false;
}

static void take_offer(PoolWorker *worker) {
  int32_t number = (int32_t)(worker - pool.workers);
  wake_children(number, worker->offer.workers);
  worker->offer.task(worker->offer.argument, number);
  if (atomic_exchange(&worker->state, WORKER_IDLE) == WORKER_AWAITED)
    SYSTEM(wake)(&worker->state);
}

static void serve(Thread *thread) {
  PoolWorker *worker = (PoolWorker *)((char *)thread - offsetof(PoolWorker, thread));
  for (;;) {
    SYSTEM(leave_core)(pool.owners_core, pool.workers_wanted);
    if (!spin_for_offer(worker))
      sleep_for_offer(worker);
    else if (change_state(worker, WORKER_OFFERED, WORKER_RUNNING))
      take_offer(worker);
    else if (worker->state == WORKER_DISMISSED)
      return;
  }
}

// The child of a fork has none of the other threads, and so neither workers nor an owner.
static void forget_threads(void) {
  pool.threads = 0;
  pool.owned = false;
}

// Starts as many of the wanted threads as the system allows.
__attribute__((cold, noinline)) static void start_threads(int32_t wanted) {
  if (!pool.is_prepared)
    pool.is_prepared = SYSTEM(prepare_threads)(forget_threads);
  for (; pool.is_prepared && pool.threads < wanted; pool.threads++) {
    PoolWorker *worker = &pool.workers[pool.threads + 1];
    worker->state = WORKER_IDLE;
    worker->asleep = false;
    worker->thread.run = serve;
    if (!SYSTEM(start)(&worker->thread))
      break;
  }
}

// Runs at `dlclose`, which unmaps the workers' code, and at `exit`, when a call may still be
// running on another thread and is left to run. The pool stays owned, so later calls work alone.
AT_UNLOAD static void stop_threads(void) {
  if (atomic_exchange(&pool.owned, true))
    return;
  for (int32_t i = 1; i <= pool.threads; i++) {
    pool.workers[i].state = WORKER_DISMISSED;
    wake(&pool.workers[i]);
  }
  for (; pool.threads; pool.threads--)
    SYSTEM(join)(&pool.workers[pool.threads].thread);
}

static void withdraw_or_await(PoolWorker *worker) {
  if (worker->state == WORKER_OFFERED && change_state(worker, WORKER_OFFERED, WORKER_IDLE))
    return;
  for (uint64_t start = ticks(); worker->state != WORKER_IDLE;) {
    relax();
    if (ticks() - start > SPIN_TICKS) {
      change_state(worker, WORKER_RUNNING, WORKER_AWAITED);
      SYSTEM(sleep_while)(&worker->state, WORKER_AWAITED);
    }
  }
}

// Returns how many workers got the offer, counting the owner.
static int32_t make_offers(Offer offer) {
  int core = SYSTEM(core)();
  if (pool.owners_core != core || pool.workers_wanted != offer.workers) {
    pool.owners_core = core;
    pool.workers_wanted = offer.workers;
  }
  if (pool.threads < offer.workers - 1)
    start_threads(offer.workers - 1);
  if (pool.threads < offer.workers - 1)
    offer.workers = pool.threads + 1;
  // Children first, so that they have their offers when their parents wake them.
  for (int32_t i = offer.workers - 1; i > 0; i--) {
    pool.workers[i].offer = offer;
    atomic_store_explicit(&pool.workers[i].state, WORKER_OFFERED, memory_order_release);
  }
  wake_children(0, offer.workers);
  return offer.workers;
}

RUNTIME_LINKAGE void RUNTIME_SYMBOL(pool_run)(int32_t workers, bool worth_waking, PoolTask *task,
                                              void *argument) {
  if (atomic_exchange(&pool.owned, true)) {
    task(argument, 0);
    return;
  }
  // Short calls in quick succession repay the waking together.
  bool share = worth_waking || ticks() - pool.last_used < SPIN_TICKS;
  int32_t offered = share ? make_offers((Offer){task, argument, workers}) : 1;
  task(argument, 0);
  for (int32_t i = offered - 1; i > 0; i--)
    withdraw_or_await(&pool.workers[i]);
  pool.last_used = ticks();
  atomic_store_explicit(&pool.owned, false, memory_order_release);
}
