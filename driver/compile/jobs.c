// Threads take jobs from a queue, and each has an arena for all that it takes. The caller's thread
// is one of them, so the work is done even if no other can be started.
#include "driver/compile/jobs.h"

#include <locale.h>
#include <pthread.h>

typedef struct Queue Queue;

typedef struct Job {
  const Queue *queue;
  int position;
  Diagnostics diagnostics;
  Pipeline pipeline;
} Job;

struct Queue {
  const Pipeline *pipeline;
  Units units;
  JobAction *action;
  void *state;
  Job *jobs;
  locale_t locale;      // the caller's, which a new thread does not inherit
  pthread_mutex_t lock; // for the counts, and for showing them
  int taken, done;
};

typedef struct Worker {
  Queue *queue;
  Arena *arena;
  pthread_t thread;
} Worker;

static void act(void *state) {
  Job *job = state;
  job->queue->action(&job->pipeline, job->position, job->queue->state);
}

static void run_job(const Worker *worker, int position) {
  const Queue *queue = worker->queue;
  Job *job = &queue->jobs[position];
  *job = (Job){queue, position, {.arena = worker->arena}, *queue->pipeline};
  job->pipeline.diagnostics = &job->diagnostics;
  job->pipeline.timings = (Timings){.arena = worker->arena};
  job->pipeline.progress = (Progress){0};
  job->pipeline.threads = 1;
  Ir *ir = queue->units.items[position]->function->ir;
  Diagnostics *home = ir->diagnostics;
  ir_move(ir, &job->diagnostics);
  diagnostics_try(&job->diagnostics, act, job);
  ir_move(ir, home);
}

static void *work(void *state) {
  const Worker *worker = state;
  Queue *queue = worker->queue;
  uselocale(queue->locale);
  Progress progress = queue->pipeline->progress;
  pthread_mutex_lock(&queue->lock);
  while (queue->taken < queue->units.count) {
    int position = queue->taken++;
    if (progress.show)
      progress.show(queue->done, queue->units.count, queue->units.items[position]->symbol);
    pthread_mutex_unlock(&queue->lock);
    run_job(worker, position);
    pthread_mutex_lock(&queue->lock);
    queue->done++;
  }
  pthread_mutex_unlock(&queue->lock);
  return NULL;
}

static void destroy_arena(void *arena) {
  arena_destroy(arena);
}

static void work_on_threads(Arena *arena, Queue *queue, int count) {
  Worker *workers = NEW_ARRAY(arena, Worker, count);
  for (int i = 0; i < count; i++) {
    workers[i] = (Worker){.queue = queue, .arena = i ? arena_create() : arena};
    if (i)
      arena_defer(arena, destroy_arena, workers[i].arena);
  }
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, STACK_BYTES);
  int started = 1;
  while (started < count &&
         pthread_create(&workers[started].thread, &attributes, work, &workers[started]) == 0)
    started++;
  pthread_attr_destroy(&attributes);
  work(&workers[0]);
  for (int i = 1; i < started; i++)
    pthread_join(workers[i].thread, NULL);
}

void jobs_run(Pipeline *pipeline, Units units, JobAction *action, void *state) {
  Diagnostics *diagnostics = pipeline->diagnostics;
  Queue queue = {.pipeline = pipeline,
                 .units = units,
                 .action = action,
                 .state = state,
                 .locale = uselocale((locale_t)0),
                 .jobs = NEW_ARRAY(diagnostics->arena, Job, units.count)};
  int threads = pipeline->threads < units.count ? pipeline->threads : units.count;
  pthread_mutex_init(&queue.lock, NULL);
  // A signal waits only for the thread that it came to, so no other may be writing a dump.
  bool works_alone = threads < 1 || pipeline->watcher.see || pipeline->dump.folder;
  work_on_threads(diagnostics->arena, &queue, works_alone ? 1 : threads);
  pthread_mutex_destroy(&queue.lock);
  if (pipeline->progress.show)
    pipeline->progress.show(units.count, units.count, NULL);
  bool failed = false;
  for (const Job *job = queue.jobs; job < queue.jobs + units.count; job++) {
    report_all(diagnostics, &job->diagnostics);
    timings_merge(&pipeline->timings, &job->pipeline.timings);
    failed |= job->diagnostics.error_count > 0;
  }
  if (failed)
    give_up(diagnostics);
}
