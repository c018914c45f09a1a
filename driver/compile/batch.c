// An entry is the answer to one order: the summary of each of its units, and then the code. After a
// miss, `kernels.c` looks for entries of single kernels.
#include "driver/compile/batch.h"

#include "codegen/perf_map.h"
#include "driver/cache/unit_key.h"
#include "driver/compile/jobs.h"
#include "driver/compile/kernels.h"
#include "driver/pipeline.h"
#include "ir/origins.h"

// What is known of one unit.
typedef struct BatchMember {
  bool has_key, is_lowered;
  CacheKey key;
  Landmarks landmarks;
  Summary summary; // its warnings are reported when it is filled
} BatchMember;

struct Batch {
  Pipeline *pipeline;
  Units units;
  BatchMember *members;
  const Triple *triple;
  bool debug_info, uses_cache;
  CacheKey pipeline_key;
  Text *objects;
};

// One module that is wanted, of some of a batch's units.
typedef struct Order {
  Batch *batch;
  Units units;
  BatchMember *members;
  CodeOptions options;
  const Target *gpu;
  bool wants_no_code; // but only the summaries
} Order;

// Whoever watches the passes wants them to run. No key could hold all that a plugin's pass may
// read.
static bool must_run_passes(const Pipeline *pipeline) {
  return pipeline->manager.dump.folder || pipeline->manager.verify_each ||
         pipeline->manager.watcher.see || pipeline->loader.plugins.passes.count;
}

static void name_kernels(Units units) {
  FOR_EACH (unit, units)
    origins_put_in_symbols(unit->function->ir);
}

Batch *batch_create(Pipeline *pipeline, Units units, const Triple *triple, bool debug_info) {
  Diagnostics *diagnostics = pipeline->diagnostics;
  Arena *arena = diagnostics->arena;
  if (units.count)
    dump_check_ops(&pipeline->manager.dump, units, diagnostics);
  stop_after_errors(pipeline->diagnostics);
  if (debug_info)
    name_kernels(units);
  Batch *batch = NEW(arena, Batch);
  *batch = (Batch){.pipeline = pipeline,
                   .units = units,
                   .members = NEW_ARRAY(arena, BatchMember, units.count),
                   .triple = triple,
                   .debug_info = debug_info,
                   .uses_cache = pipeline->cache && !must_run_passes(pipeline),
                   .objects = NEW_ARRAY(arena, Text, units.count)};
  if (batch->uses_cache)
    batch->pipeline_key = pipeline_key(pipeline);
  return batch;
}

Batch *batch_for_jit(Pipeline *pipeline, Units units) {
  if (perf_map_is_wanted())
    name_kernels(units);
  return batch_create(pipeline, units, host_triple(), false);
}

const Triple *batch_triple(const Batch *batch) {
  return batch->triple;
}

static CacheKey order_key(const Pipeline *pipeline, const Order *order) {
  Text record = {.arena = pipeline->diagnostics->arena};
  CodeOptions options = order->options;
  record_add(&record, order->batch->pipeline_key.bytes, KEY_BYTES);
  record_add_string(&record, options.triple->name);
  record_add_number(&record, options.format);
  record_add_number(&record, options.is_for_jit);
  for (int i = 0; options.linking && i < options.linking->renamings.count; i++)
    record_add_string(&record, options.linking->renamings.items[i].new_name);
  record_add_number(&record, options.debug_info);
  record_add_number(&record, options.is_plain);
  record_add_number(&record, order->wants_no_code);
  record_add_number(&record, options.stubs.count);
  FOR_EACH (stub, options.stubs) {
    MemoryFile object = stub_object(record.arena, backend_of(options.triple->architecture), &stub);
    record_add(&record, object.data, object.size);
  }
  record_add_string(&record, order->gpu ? order->gpu->name : NULL);
  FOR_EACH (unit, order->units) {
    BatchMember *member = &order->members[unit_at];
    if (!member->has_key) {
      member->key = unit_key(pipeline, unit, options.debug_info);
      member->landmarks = landmarks_of(unit->function);
      member->has_key = true;
    }
    record_add(&record, member->key.bytes, KEY_BYTES);
  }
  return cache_key(pipeline->cache, record);
}

static bool fetch(const Pipeline *pipeline, const Order *order, CacheKey key, Text *code) {
  Arena *arena = pipeline->diagnostics->arena;
  RecordReader reader = {.rest = {.arena = arena}};
  if (!cache_get(pipeline->cache, key, &reader.rest))
    return false;
  Summary *summaries = NEW_ARRAY(arena, Summary, order->units.count);
  FOR_EACH (unit, order->units)
    summaries[unit_at] = summary_read(&reader, unit->function, order->members[unit_at].landmarks);
  Text stored = record_take(&reader);
  if (reader.is_broken)
    return false;
  for (int i = 0; i < order->units.count; i++) {
    if (order->members[i].summary.declarations)
      continue;
    order->members[i].summary = summaries[i];
    FOR_EACH (warning, summaries[i].warnings)
      report(pipeline->diagnostics, warning.severity, warning.position, "%s", warning.message);
  }
  *code = stored;
  return true;
}

static void store(const Pipeline *pipeline, const Order *order, CacheKey key, Text code) {
  Text record = {.arena = arena_create()};
  bool can_store = code.length < LARGEST_ENTRY;
  for (const BatchMember *member = order->members; member < order->members + order->units.count;
       member++)
    can_store &= summary_write(&member->summary, member->landmarks, &record);
  if (can_store) {
    record_add(&record, text_string(&code), code.length);
    cache_put(pipeline->cache, key, record);
  }
  arena_destroy(record.arena);
}

static void lower_member(Pipeline *own, int position, void *state) {
  const Order *order = state;
  BatchMember *member = &order->members[position];
  Diagnostics *diagnostics = own->diagnostics;
  if (member->is_lowered)
    return;
  passes_lower_unit(&own->manager, order->units.items[position]);
  if (diagnostics->error_count)
    return;
  member->is_lowered = true;
  if (member->summary.declarations) {
    diagnostics->list.count = 0; // a hit has given the same warnings
    return;
  }
  member->summary = summary_of(order->units.items[position]);
  FOR_EACH (warning, diagnostics->list)
    PUSH(diagnostics->arena, member->summary.warnings, warning);
}

static Text compile(Pipeline *pipeline, Order *order) {
  Diagnostics *diagnostics = pipeline->diagnostics;
  jobs_run(pipeline, order->units, lower_member, order);
  Text code = {.arena = diagnostics->arena};
  if (order->wants_no_code)
    return code;
  if (!order->gpu)
    return compile_by_kernels(pipeline, order->units, order->options,
                              order->batch->uses_cache ? pipeline->cache : NULL);
  double start = timings_now();
  if (!compile_gpu_kernels(order->units, order->gpu, order->options, diagnostics, &code))
    give_up(diagnostics);
  timings_add(&pipeline->manager.timings, "llvm", start);
  return code;
}

static Text fulfil(Pipeline *pipeline, Order order) {
  order.options.triple = order.batch->triple;
  order.options.debug_info = order.batch->debug_info;
  if (!order.batch->uses_cache)
    return compile(pipeline, &order);
  double start = timings_now();
  CacheKey key = order_key(pipeline, &order);
  Text code;
  bool is_hit = fetch(pipeline, &order, key, &code);
  timings_add(&pipeline->manager.timings, "cache look-up", start);
  if (is_hit)
    return code;
  code = compile(pipeline, &order);
  start = timings_now();
  store(pipeline, &order, key, code);
  timings_add(&pipeline->manager.timings, "cache store", start);
  return code;
}

static void make_object(Pipeline *own, int position, void *state) {
  Batch *batch = state;
  Order order = {.batch = batch,
                 .units = {.items = &batch->units.items[position], .count = 1},
                 .members = &batch->members[position],
                 .options = {.format = CODE_OBJECT}};
  batch->objects[position] = fulfil(own, order);
}

const Text *batch_objects(Batch *batch) {
  jobs_run(batch->pipeline, batch->units, make_object, batch);
  return batch->objects;
}

Text batch_module(Batch *batch, CodeOptions options, const Target *gpu) {
  return fulfil(batch->pipeline, (Order){batch, batch->units, batch->members, options, .gpu = gpu});
}

const Summary *batch_summary(Batch *batch, int position) {
  if (!batch->members[position].summary.declarations)
    fulfil(batch->pipeline, (Order){batch, batch->units, batch->members, .wants_no_code = true});
  return &batch->members[position].summary;
}
