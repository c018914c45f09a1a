// The thread pool. One caller at a time owns it; others, nested ones included, work alone.
//
// The owner offers its task to each worker that it wants, runs the task itself, and then withdraws
// the offers that are still open. So it waits only for workers that have begun, and a worker that
// is slow to start or to wake costs nothing. There are no locks for `fork` or `exit` to catch held.
#define _GNU_SOURCE
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <xmmintrin.h>

#include "codegen/runtime/machine.h"

// In ticks of the time-stamp counter, of which a microsecond has two to four thousand.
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

typedef struct Worker {
  alignas(CACHE_LINE) _Atomic uint32_t state;
  Offer offer;
  // In another cache line, which the worker leaves alone while it spins.
  alignas(CACHE_LINE) _Atomic uint32_t asleep;
  pthread_t thread;
} Worker;

// Only the owner touches the fields between `owned` and `workers`.
static struct {
  atomic_bool owned;
  bool handles_fork;
  int32_t threads; // they are the workers 1 to `threads`; worker 0 is the owner
  uint64_t last_used;
  Worker workers[MOST_WORKERS];
  _Atomic int32_t owners_core, workers_wanted; // as of the last offer
} pool;

static uint64_t ticks(void) {
  return __builtin_ia32_rdtsc();
}

static void sleep_while(_Atomic uint32_t *word, uint32_t value) {
  syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, NULL);
}

static void wake_sleeper(_Atomic uint32_t *word) {
  syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1);
}

static bool change_state(Worker *worker, uint32_t from, uint32_t to) {
  return atomic_compare_exchange_strong(&worker->state, &from, to);
}

static void wake(Worker *worker) {
  if (atomic_exchange(&worker->asleep, false))
    wake_sleeper(&worker->asleep);
}

static void wake_children(int32_t parent, int32_t workers) {
  int32_t first = parent * WAKE_BRANCHES + 1;
  for (int32_t child = first; child < first + WAKE_BRANCHES && child < workers; child++)
    wake(&pool.workers[child]);
}

// Linux often starts or wakes a thread on its waker's core, above all in a virtual machine, and may
// leave both there for tens of milliseconds. A narrower mask moves the worker at once.
static void leave_owners_core(void) {
  int core = sched_getcpu();
  cpu_set_t cores;
  if (core != pool.owners_core || sched_getaffinity(0, sizeof cores, &cores) != 0 ||
      CPU_COUNT(&cores) < pool.workers_wanted)
    return;
  cpu_set_t others = cores;
  CPU_CLR(core, &others);
  if (sched_setaffinity(0, sizeof others, &others) == 0)
    sched_setaffinity(0, sizeof cores, &cores);
}

// It yields now and then, in case the thread that will make the next offer is waiting for this
// core.
static bool spin_for_offer(const Worker *worker) {
  uint64_t start = ticks();
  uint64_t last_yield = start;
  while (worker->state == WORKER_IDLE) {
    _mm_pause();
    uint64_t now = ticks();
    if (now - start > SPIN_TICKS)
      return false;
    if (now - last_yield > TICKS_BETWEEN_YIELDS) {
      sched_yield();
      last_yield = ticks();
    }
  }
  return true;
}

// Both sides exchange `asleep`, so either the waker sees it set or the worker sees the new state.
static void sleep_for_offer(Worker *worker) {
  atomic_exchange(&worker->asleep, true);
  if (worker->state == WORKER_IDLE)
    sleep_while(&worker->asleep, true);
  worker->asleep = false;
}

static void take_offer(Worker *worker) {
  int32_t number = (int32_t)(worker - pool.workers);
  wake_children(number, worker->offer.workers);
  worker->offer.task(worker->offer.argument, number);
  if (atomic_exchange(&worker->state, WORKER_IDLE) == WORKER_AWAITED)
    wake_sleeper(&worker->state);
}

static void *serve(void *argument) {
  Worker *worker = argument;
  pthread_setname_np(pthread_self(), "kiln");
  for (;;) {
    leave_owners_core();
    if (!spin_for_offer(worker))
      sleep_for_offer(worker);
    else if (change_state(worker, WORKER_OFFERED, WORKER_RUNNING))
      take_offer(worker);
    else if (worker->state == WORKER_DISMISSED)
      return NULL;
  }
}

// The child of a fork has none of the other threads, and so neither workers nor an owner.
static void forget_threads(void) {
  pool.threads = 0;
  pool.owned = false;
}

// Signals from outside are left to the program's own threads. A fault goes to the thread that
// caused it, and if it is blocked there, Linux kills the process without calling the program's
// handler.
static void block_all_but_faults(sigset_t *before) {
  static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
  sigset_t blocked;
  sigfillset(&blocked);
  for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
    sigdelset(&blocked, faults[i]);
  pthread_sigmask(SIG_SETMASK, &blocked, before);
}

// Starts as many of the wanted threads as the system allows. They inherit this thread's signal
// mask, and also its affinity, which may be a single core.
__attribute__((cold, noinline)) static void start_threads(int32_t wanted) {
  if (!pool.handles_fork)
    pool.handles_fork = pthread_atfork(NULL, NULL, forget_threads) == 0;
  cpu_set_t cores;
  RUNTIME_SYMBOL(process_cores)(&cores);
  sigset_t callers;
  block_all_but_faults(&callers);
  for (; pool.handles_fork && pool.threads < wanted; pool.threads++) {
    Worker *worker = &pool.workers[pool.threads + 1];
    worker->state = WORKER_IDLE;
    worker->asleep = false;
    if (pthread_create(&worker->thread, NULL, serve, worker) != 0)
      break;
    pthread_setaffinity_np(worker->thread, sizeof cores, &cores);
  }
  pthread_sigmask(SIG_SETMASK, &callers, NULL);
}

// Runs at `dlclose`, which unmaps the workers' code, and at `exit`, when a call may still be
// running on another thread and is left to run. The pool stays owned, so later calls work alone.
__attribute__((destructor)) static void stop_threads(void) {
  if (atomic_exchange(&pool.owned, true))
    return;
  for (int32_t i = 1; i <= pool.threads; i++) {
    pool.workers[i].state = WORKER_DISMISSED;
    wake(&pool.workers[i]);
  }
  for (; pool.threads; pool.threads--)
    pthread_join(pool.workers[pool.threads].thread, NULL);
}

static void withdraw_or_await(Worker *worker) {
  if (worker->state == WORKER_OFFERED && change_state(worker, WORKER_OFFERED, WORKER_IDLE))
    return;
  for (uint64_t start = ticks(); worker->state != WORKER_IDLE;) {
    _mm_pause();
    if (ticks() - start > SPIN_TICKS) {
      change_state(worker, WORKER_RUNNING, WORKER_AWAITED);
      sleep_while(&worker->state, WORKER_AWAITED);
    }
  }
}

// Returns how many workers got the offer, counting the owner.
static int32_t make_offers(Offer offer) {
  int core = sched_getcpu();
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
