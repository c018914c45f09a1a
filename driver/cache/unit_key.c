// The text of the IR holds all that compiling needs, so whatever is added to the IR reaches the key
// by being printed. It has no comments and no positions.
#include "driver/cache/unit_key.h"

#include <limits.h>
#include <unistd.h>

#include "driver/cache/record.h"
#include "ir/schedule/choices.h"
#include "ir/tensor/print.h"

CacheKey pipeline_key(const Pipeline *pipeline) {
  Text record = {.arena = arena_create()};
  FOR_EACH (pass, pipeline->manager.passes) {
    record_add_string(&record, pass->name);
    record_add_number(&record, names_contain(pipeline->manager.disabled_passes, pass->name));
  }
  CacheKey key = cache_key(pipeline->cache, record);
  arena_destroy(record.arena);
  return key;
}

// The names of temporaries reach no output.
static void add_ir(Text *record, const Unit *unit) {
  Text text = {.arena = record->arena};
  Printer printer = printer_create(&text);
  printer.leaves_out_data = true;
  printer_unname_results(&printer, unit->function);
  unit_print_with(&printer, unit);
  record_add(record, text.data, text.length);
  record_add_number(record, (int64_t)unit->function->ir->history);
}

// The rest of a target's record follows from these, in one build of kiln.
static void add_targets(Text *record, Targets targets) {
  FOR_EACH (target, targets) {
    record_add_string(record, target.isa);
    record_add_string(record, target.tuning);
    record_add_number(record, target.level);
  }
}

static void add_settings(Text *record, const Chooser *chooser) {
  Settings settings = chooser ? chooser->given : (Settings){0};
  record_add_number(record, settings.count);
  record_add_number(record, settings.count && chooser->is_strict);
  FOR_EACH (setting, settings) {
    record_add_string(record, setting.target);
    record_add_string(record, setting.guard);
    record_add_number(record, setting.group);
    record_add_number(record, setting.part);
    record_add_number(record, setting.choice);
    record_add_number(record, setting.value);
  }
}

static void add_position(Text *record, Position position) {
  record_add_string(record, position.source ? position.source->path : NULL);
  record_add_number(record, position.line);
  record_add_number(record, position.column);
}

static void add_current_folder(Text *record) {
  char folder[PATH_MAX];
  record_add_string(record, getcwd(folder, sizeof folder));
}

static void add_stage_positions(Text *record, Stages stages) {
  FOR_EACH (stage, stages) {
    Exprs nodes = stage_nodes(stage);
    add_position(record, stage->position);
    FOR_EACH (node, nodes)
      add_position(record, node->position);
  }
}

// A dump's text stands for the positions in its variants.
static void add_positions(Text *record, const Unit *unit) {
  const Function *function = unit->function;
  add_current_folder(record);
  record_add_number(record, (int64_t)function->ir->history_of_positions);
  add_position(record, function->ir->position);
  add_position(record, function->position);
  FOR_EACH (param, function->params)
    add_position(record, param->position);
  FOR_EACH (check, function->checks)
    add_position(record, check.position);
  FOR_EACH (guard, function->guards) {
    add_position(record, guard.position);
    add_stage_positions(record, guard.stages);
  }
  add_stage_positions(record, function->stages);
  if (unit->variants.count && function->position.source)
    record_add(record, function->position.source->text, function->position.source->length);
}

CacheKey unit_key(const Pipeline *pipeline, const Unit *unit, bool debug_info) {
  Text record = {.arena = arena_create()};
  add_ir(&record, unit);
  add_targets(&record, unit->targets);
  add_settings(&record, unit->function->ir->chooser);

  if (debug_info)
    add_positions(&record, unit);
  CacheKey key = cache_key(pipeline->cache, record);
  arena_destroy(record.arena);
  return key;
}

static void add_block_positions(Text *record, const Block *block) {
  FOR_EACH (instr, block->instrs) {
    add_position(record, instr->position);
    for (int i = 0; i < 2 && instr->blocks[i]; i++)
      add_block_positions(record, instr->blocks[i]);
  }
}

// A GPU's kernel has no debug information.
CacheKey partition_key(const Cache *cache, const Partition *partition, CodeOptions options) {
  Text record = {.arena = arena_create()};
  record_add_string(&record, "partition");
  record_add_string(&record,
                    routine_is_gpu(partition_kernel(partition)) ? NULL : options.triple->name);
  FOR_EACH (routine, partition->module.routines) {
    record_add_string(&record, routine_key(record.arena, routine, &partition->module));
    if (!options.debug_info || routine_is_gpu(routine))
      continue;
    add_current_folder(&record);
    record_add_string(&record, routine->name);
    add_position(&record, routine->position);
    add_block_positions(&record, routine->body);
  }
  CacheKey key = cache_key(cache, record);
  arena_destroy(record.arena);
  return key;
}
