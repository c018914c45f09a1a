// Threads take jobs from a queue, and each has an arena for all that it takes. The caller's thread
// is one of them, so the work is done even if no other can be started.
//
// A job may have a queue of its own. All queues of a build draw on one count of spare threads, as
// with make's job server: a queue's owner starts threads whenever it takes a job and some are
// spare, and a thread that finds its queue empty is spare again.
#include "driver/compile/jobs.h"

#include <locale.h>
#include <pthread.h>
#include <stdatomic.h>

typedef struct Queue Queue;

typedef struct Job {
  const Queue *queue;
  int position;
  Diagnostics diagnostics;
  Pipeline pipeline;
} Job;

typedef struct JobWorker {
  Queue *queue;
  Arena *arena;
  pthread_t thread;
} JobWorker;

struct Queue {
  const Pipeline *pipeline;
  int count;
  Units units; // one for each job, or none
  JobAction *action;
  void *state;
  Job *jobs;
  locale_t locale;      // the caller's, which a new thread does not inherit
  pthread_mutex_t lock; // for the counts, and for showing them
  int taken, done;
  atomic_int *spare_threads;
  LIST(JobWorker *) hired;
};

static void act(void *state) {
  Job *job = state;
  job->queue->action(&job->pipeline, job->position, job->queue->state);
}

static void run_job(const JobWorker *worker, int position) {
  const Queue *queue = worker->queue;
  Job *job = &queue->jobs[position];
  *job = (Job){queue, position, {.arena = worker->arena}, *queue->pipeline};
  job->pipeline.diagnostics = job->pipeline.loader.diagnostics = &job->diagnostics;
  job->pipeline.manager.timings = (Timings){.arena = worker->arena};
  job->pipeline.workers.progress = (Progress){0};
  job->pipeline.workers.spare_threads = queue->spare_threads;
  Ir *ir = queue->units.count ? queue->units.items[position]->function->ir : NULL;
  Diagnostics *home = ir ? ir->diagnostics : NULL;
  if (ir)
    ir_move(ir, &job->diagnostics);
  diagnostics_try(&job->diagnostics, act, job);
  if (ir)
    ir_move(ir, home);
}

// The position of the next job, or -1.
static int take_job(Queue *queue, bool has_done_one) {
  Progress progress = queue->pipeline->workers.progress;
  pthread_mutex_lock(&queue->lock);
  queue->done += has_done_one;
  int position = queue->taken < queue->count ? queue->taken++ : -1;
  if (position >= 0 && queue->units.count && progress.show)
    progress.show(queue->done, queue->count, queue->units.items[position]->symbol);
  pthread_mutex_unlock(&queue->lock);
  return position;
}

static void *work(void *state) {
  const JobWorker *worker = state;
  Queue *queue = worker->queue;
  uselocale(queue->locale);
  for (int position = take_job(queue, false); position >= 0; position = take_job(queue, true))
    run_job(worker, position);
  ++*queue->spare_threads;
  return NULL;
}

static void destroy_arena(void *arena) {
  arena_destroy(arena);
}

static bool take_spare_thread(atomic_int *spare_threads) {
  int spare = *spare_threads;
  while (spare > 0)
    if (atomic_compare_exchange_weak(spare_threads, &spare, spare - 1))
      return true;
  return false;
}

static bool hire(Arena *arena, Queue *queue) {
  if (!take_spare_thread(queue->spare_threads))
    return false;
  JobWorker *worker = NEW(arena, JobWorker);
  *worker = (JobWorker){.queue = queue, .arena = arena_create()};
  arena_defer(arena, destroy_arena, worker->arena);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, STACK_BYTES);
  bool has_started = pthread_create(&worker->thread, &attributes, work, worker) == 0;
  pthread_attr_destroy(&attributes);
  if (has_started)
    PUSH(arena, queue->hired, worker);
  return has_started;
}

// While the owner waits for the others, its place is spare too.
static void work_on_threads(Arena *arena, Queue *queue) {
  for (int position = take_job(queue, false); position >= 0; position = take_job(queue, true)) {
    while (queue->hired.count < queue->count - position - 1 && hire(arena, queue)) {
    }
    run_job(&(JobWorker){.queue = queue, .arena = arena}, position);
  }
  if (!queue->hired.count)
    return;
  ++*queue->spare_threads;
  FOR_EACH (worker, queue->hired)
    pthread_join(worker->thread, NULL);
  --*queue->spare_threads;
}

static void run_queue(Pipeline *pipeline, Queue queue) {
  Diagnostics *diagnostics = pipeline->diagnostics;
  // A signal waits only for the thread that it came to, so no other may be writing a dump.
  bool works_alone = pipeline->manager.watcher.see || pipeline->manager.dump.folder;
  atomic_int spare_threads = works_alone ? 0 : pipeline->workers.threads - 1;
  queue.pipeline = pipeline;
  queue.locale = uselocale((locale_t)0);
  queue.jobs = NEW_ARRAY(diagnostics->arena, Job, queue.count);
  queue.spare_threads =
      pipeline->workers.spare_threads ? pipeline->workers.spare_threads : &spare_threads;
  pthread_mutex_init(&queue.lock, NULL);
  work_on_threads(diagnostics->arena, &queue);
  pthread_mutex_destroy(&queue.lock);
  if (queue.units.count == queue.count && pipeline->workers.progress.show)
    pipeline->workers.progress.show(queue.count, queue.count, NULL);
  bool failed = false;
  for (const Job *job = queue.jobs; job < queue.jobs + queue.count; job++) {
    report_all(diagnostics, &job->diagnostics);
    timings_merge(&pipeline->manager.timings, &job->pipeline.manager.timings);
    failed |= job->diagnostics.error_count > 0;
  }
  if (failed)
    give_up(diagnostics);
}

void jobs_run(Pipeline *pipeline, Units units, JobAction *action, void *state) {
  run_queue(pipeline,
            (Queue){.count = units.count, .units = units, .action = action, .state = state});
}

void jobs_run_any(Pipeline *pipeline, int count, JobAction *action, void *state) {
  run_queue(pipeline, (Queue){.count = count, .action = action, .state = state});
}
