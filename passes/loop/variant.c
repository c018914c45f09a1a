// A variant's routine finds its workspace and launches its kernels.
#include "ir/tensor/conditions.h"
#include "kiln/runtime.h"
#include "passes/loop/entry.h"

static const char *runtime_name(const Entry *entry, const char *name) {
  return arena_format(entry->lowering.ir->arena, "%s%s", entry->is_gpu ? "cuda_" : "", name);
}

static void release_workspace(Entry *entry) {
  if (entry->workspace)
    entry_call(entry, runtime_name(entry, "release"), NO_VALUE,
               (Instr *[]){entry->context, entry->workspace}, 2);
}

void entry_return_failure(Entry *entry, Instr *status) {
  InstrBuilder *builder = &entry->lowering.builder;
  Instr *branch = begin_if(builder, build_cast(builder, TYPE_BOOL, status));
  branch->is_rare = true;
  release_workspace(entry);
  build_return(builder, status);
  end_if(builder, branch, NULL);
}

static Instr *acquire_workspace(Entry *entry, Instr *size) {
  InstrBuilder *builder = &entry->lowering.builder;
  Instr *slot = build_private(builder, sizeof(void *));
  entry_return_failure(entry, entry_call(entry, runtime_name(entry, "acquire"), SCALAR(TYPE_I32),
                                         (Instr *[]){entry->context, size, slot}, 3));
  return build_load(builder, POINTER, slot, size_constant(entry, 0), NULL, false);
}

static bool is_parallel(const Kernel *kernel, const Var *axis) {
  for (const Nest *loop = nest_parallel_child(kernel->root); loop; loop = nest_parallel_child(loop))
    if (loop->axis == axis)
      return true;
  return false;
}

// An empty axis inside the items would leave them nothing to store, however many they are.
static Instr *count_items(Entry *entry, const Kernel *kernel, Task task) {
  Lowering *lowering = &entry->lowering;
  const Expr *stores = expr_bool(lowering->ir, false);
  FOR_EACH (stage, kernel->stages) {
    const Expr *has_points = expr_bool(lowering->ir, stage_is_store(stage));
    FOR_EACH (axis, stage->axes)
      if (!axis_is_ragged(axis) && !is_parallel(kernel, axis))
        has_points = expr_both(has_points, condition_less(axis->begin, axis->end));
    stores = expr_binary(PRIM_OR, stores, has_points);
  }
  return build_select(&lowering->builder, lower_at_entry(lowering, stores),
                      lower_index(lowering, task.count), size_constant(entry, 0));
}

static Instr *captured_value(Entry *entry, Capture capture) {
  InstrBuilder *builder = &entry->lowering.builder;
  if (!capture.index)
    return entry_value(entry, capture.object);
  Instr *value = lower_index(&entry->lowering, capture.index);
  return capture.is_reciprocal
             ? build_binary(builder, PRIM_FLOORDIV, build_int(builder, TYPE_U64, -1),
                            build_cast(builder, TYPE_U64, value))
             : value;
}

typedef struct Launches {
  Tasks tasks;
  WorkspaceLayout layout;
} Launches;

static void launch(Entry *entry, Kernel *kernel, int number, const void *state) {
  Task task = ((const Launches *)state)->tasks.items[number];
  WorkspaceLayout layout = ((const Launches *)state)->layout;
  Lowering *lowering = &entry->lowering;
  InstrBuilder *builder = &lowering->builder;
  Arena *arena = lowering->ir->arena;
  Instr *workspace = entry->workspace;
  Instrs operands = {0};
  PUSH(arena, operands, entry->context);
  PUSH(arena, operands, task.rounds ? size_constant(entry, 1) : count_items(entry, kernel, task));
  if (!entry->is_gpu) {
    PUSH(arena, operands,
         task.rounds ? size_constant(entry, 0) : lower_index(lowering, kernel->work));
    PUSH(arena, operands,
         workspace ? build_advance(builder, workspace, layout.scratch_offset) : entry->context);
    PUSH(arena, operands, layout.scratch_size);
  }
  for (int i = 0; i < task.routine->parameters.count - (entry->is_gpu ? 0 : TASK_PARAMETERS); i++)
    PUSH(arena, operands, captured_value(entry, task.captured[i]));
  Instr fields = {.opcode = OP_LAUNCH,
                  .type = SCALAR(TYPE_I32),
                  .number = (uint64_t)number,
                  .callee = task.routine->name};
  entry_return_failure(entry, build(builder, fields, operands.items, operands.count));
}

static Instr *find_const(Entry *entry, int number) {
  InstrBuilder *builder = &entry->lowering.builder;
  Instr *record = build(
      builder, (Instr){.opcode = OP_DATA, .type = POINTER, .number = (uint64_t)number}, NULL, 0);
  if (!entry->is_gpu)
    return build_load(builder, POINTER, record, size_constant(entry, 0), NULL, false);
  Instr *slot = build_private(builder, sizeof(void *));
  Instr *arguments[] = {entry->context, record, slot};
  entry_return_failure(entry, entry_call(entry, "cuda_constant", SCALAR(TYPE_I32), arguments, 3));
  return build_load(builder, POINTER, slot, size_constant(entry, 0), NULL, false);
}

static void bind_consts(Entry *entry, const Schedule *schedule) {
  Map read = {.arena = entry->lowering.ir->arena};
  FOR_EACH (kernel, schedule->kernels) {
    Tensors buffers = kernel_buffers(kernel);
    FOR_EACH (buffer, buffers)
      if (buffer->param)
        map_add(&read, buffer->param);
  }
  bool are_loaded = false;
  FOR_EACH (constant, entry->function->consts) {
    if (!map_get(&read, constant))
      continue;
    if (!are_loaded)
      entry_return_failure(entry, entry_call(entry, "load_weights", SCALAR(TYPE_I32), NULL, 0));
    are_loaded = true;
    map_put(&entry->lowering.bound, constant, find_const(entry, constant_at));
  }
}

Routine *lower_variant(const Variant *variant, const char *name, Tasks tasks) {
  Entry entry = entry_create(variant->body, name, true);
  InstrBuilder *builder = &entry.lowering.builder;
  entry.is_gpu = variant->target.is_gpu;
  const Schedule *schedule = variant->schedule;
  WorkspaceLayout layout = lay_out_workspace(&entry, schedule, tasks);
  entry_exit_if(&entry, layout.overflowed, KILN_BAD_SIZE);
  bind_consts(&entry, schedule);
  bool needs_memory = schedule->temporaries.count || !instr_is(layout.size, 0);
  entry.workspace = needs_memory ? acquire_workspace(&entry, layout.size) : NULL;
  FOR_EACH (temporary, schedule->temporaries) {
    Instr *offset = map_get(&layout.offsets, temporary);
    map_put(&entry.lowering.bound, temporary,
            offset ? build_advance(builder, entry.workspace, offset) : NULL);
  }
  run_kernels(&entry, schedule->kernels, NULL,
              &(Runner){launch, &(Launches){tasks, layout}, tasks});
  release_workspace(&entry);
  build_return(builder, build_int(builder, TYPE_I32, KILN_OK));
  return builder->routine;
}
