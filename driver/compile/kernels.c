// A kernel's entry in the cache holds its code without names, under a key of its loop IR. So it
// serves any op that has such a kernel, wherever that stands.
#include "driver/compile/kernels.h"

#include "driver/cache/unit_key.h"
#include "driver/compile/jobs.h"

typedef struct KernelWork {
  Units units;
  CodeOptions options;
  Cache *cache;
  Partitions partitions;
  Text rest;
  int first_partition; // among the jobs: 1 if the rest is one of them
} KernelWork;

static void compile_rest(Pipeline *pipeline, KernelWork *work) {
  double start = timings_now();
  if (!compile_rest_of_units(work->units, &work->partitions, work->options, pipeline->diagnostics,
                             &work->rest))
    give_up(pipeline->diagnostics);
  timings_add(&pipeline->manager.timings, "llvm", start);
}

static void fill_partition(Pipeline *own, const KernelWork *work, Partition *partition) {
  partition->code = (Text){.arena = own->diagnostics->arena};
  CacheKey key = {0};
  double start = timings_now();
  if (work->cache) {
    key = partition_key(work->cache, partition, work->options);
    bool is_hit = cache_get(work->cache, key, &partition->code);
    timings_add(&own->manager.timings, "cache look-up", start);
    if (is_hit)
      return;
  }
  start = timings_now();
  if (!compile_partition(partition, work->options, own->diagnostics, &partition->code))
    give_up(own->diagnostics);
  timings_add(&own->manager.timings, "llvm", start);
  if (!work->cache)
    return;
  start = timings_now();
  cache_put(work->cache, key, partition->code);
  timings_add(&own->manager.timings, "cache store", start);
}

static void do_job(Pipeline *own, int position, void *state) {
  KernelWork *work = state;
  if (position < work->first_partition)
    compile_rest(own, work);
  else
    fill_partition(own, work, &work->partitions.items[position - work->first_partition]);
}

// The rest is freed once it has been merged.
typedef struct Compilation {
  Pipeline *pipeline;
  KernelWork work;
  Text code;
} Compilation;

static void compile_and_merge(void *state) {
  Compilation *compilation = state;
  Pipeline *pipeline = compilation->pipeline;
  KernelWork *work = &compilation->work;
  jobs_run_any(pipeline, work->first_partition + work->partitions.count, do_job, work);
  if (!work->first_partition)
    compile_rest(pipeline, work);
  merge_partitions(work->rest, &work->partitions, &compilation->code);
}

Text compile_by_kernels(Pipeline *pipeline, Units units, CodeOptions options, Cache *cache) {
  Diagnostics *diagnostics = pipeline->diagnostics;
  Compilation compilation = {
      pipeline, {units, options, .cache = cache}, {.arena = diagnostics->arena}};
  KernelWork *work = &compilation.work;
  work->partitions = find_partitions(diagnostics->arena, units,
                                     options.format == CODE_OBJECT && !options.is_plain &&
                                         options.triple->system->format == FORMAT_ELF);
  work->rest.arena = work->partitions.count ? arena_create() : diagnostics->arena;
  if (!work->partitions.count) {
    compile_rest(pipeline, work);
    return work->rest;
  }
  // The rest embeds the code of a GPU's kernels, and so has to wait for it.
  work->first_partition = 1;
  FOR_EACH (unit, units)
    work->first_partition &= !unit_is_gpu(unit);
  bool succeeded = diagnostics_try(diagnostics, compile_and_merge, &compilation);
  arena_destroy(work->rest.arena);
  if (!succeeded)
    give_up(diagnostics);
  return compilation.code;
}
