// The exported functions check their arguments and choose a variant. A variant's routine finds its
// workspace and launches its kernels.
#include "ir/tensor/conditions.h"
#include "kiln/runtime.h"
#include "passes/loop/lower.h"
#include "passes/loop/lowering.h"

enum { ALIGNMENT = 64 };

typedef LIST(Task) Tasks;

// A routine with a function's parameters: all of them, or only the numbers.
typedef struct Entry {
  Lowering lowering;
  const Function *function;
  Instr *context;
  bool has_tensors;
} Entry;

static Instr *size_constant(Entry *entry, int64_t value) {
  return build_int(&entry->lowering.builder, TYPE_I64, value);
}

static void bind_param(Entry *entry, const Param *param) {
  Builder *builder = &entry->lowering.builder;
  Map *bound = &entry->lowering.bound;
  Instr *value = build_parameter(builder, param_is_tensor(param) ? POINTER : SCALAR(param->type));
  map_put(bound, param, value);
  if (param->symbol)
    map_put(bound, param->symbol, build_cast(builder, TYPE_I64, value));
  if (!param->address)
    return;
  Instr *address = BUILD(builder, ((Instr){.opcode = OP_ADDRESS, .type = SCALAR(TYPE_I64)}), value);
  map_put(bound, param->address, address);
  if (param->present)
    map_put(bound, param->present,
            build_cast(builder, TYPE_I64, build_cast(builder, TYPE_BOOL, address)));
}

static Entry entry_create(const Function *function, const char *name, bool has_tensors) {
  function->ir->position = function->position;
  Entry entry = {
      lowering_create(function->ir, name, NULL, SCALAR(has_tensors ? TYPE_I32 : TYPE_I64)),
      function, .has_tensors = has_tensors};
  entry.context = build_parameter(&entry.lowering.builder, POINTER);
  FOR_EACH (param, function->params)
    if (has_tensors || !param_is_tensor(param))
      bind_param(&entry, param);
  enter_point(&entry.lowering, 0);
  return entry;
}

static void exit_if(Entry *entry, Instr *failed, int status) {
  build_exit_if(&entry->lowering.builder, failed, entry->has_tensors ? status : -status);
}

static void watch_overflow(Entry *entry) {
  entry->lowering.overflowed = build_int(&entry->lowering.builder, TYPE_BOOL, false);
}

static Instr *take_overflow(Entry *entry) {
  Instr *overflowed = entry->lowering.overflowed;
  entry->lowering.overflowed = NULL;
  return overflowed;
}

typedef struct Search {
  const Map *bound;
  bool all_bound;
} Search;

static void note_unbound(void *state, const Atom *leaf) {
  Search *search = state;
  search->all_bound &= !leaf->var || map_get(search->bound, leaf->var);
}

// The workspace query has no pointers, so it cannot test presence or alignment.
static bool can_test(const Entry *entry, const Expr *condition) {
  Search search = {&entry->lowering.bound, true};
  Exprs nodes = expr_nodes(condition);
  FOR_EACH (node, nodes)
    for (int i = 0; i < node->index_count; i++)
      index_visit(node->indices[i], note_unbound, &search);
  return search.all_bound;
}

static Instr *is_empty(Entry *entry, const Tensor *tensor) {
  Builder *builder = &entry->lowering.builder;
  Instr *empty = build_int(builder, TYPE_BOOL, false);
  for (int i = 0; i < tensor->rank; i++) {
    Instr *extent = lower_index(&entry->lowering, tensor->shape[i]);
    empty = build_binary(builder, PRIM_OR, empty,
                         build_binary(builder, PRIM_EQ, extent, size_constant(entry, 0)));
  }
  return empty;
}

static Instr *is_too_large(Entry *entry, const Tensor *tensor) {
  Lowering *lowering = &entry->lowering;
  Builder *builder = &lowering->builder;
  watch_overflow(entry);
  Instr *empty = is_empty(entry, tensor);
  Instr *bad_axis = take_overflow(entry);
  watch_overflow(entry);
  Instr *bytes = size_constant(entry, type_bytes(tensor->type));
  for (int i = 0; i < tensor->rank; i++)
    bytes = build_exact(lowering, PRIM_MUL, lower_index(lowering, tensor->shape[i]), bytes);
  Instr *bad_size =
      build_binary(builder, PRIM_AND, take_overflow(entry), build_unary(builder, PRIM_NOT, empty));
  return build_binary(builder, PRIM_OR, bad_axis, bad_size);
}

// In the interpreter's order, so that both give the same status.
static void check_arguments(Entry *entry) {
  Lowering *lowering = &entry->lowering;
  Builder *builder = &lowering->builder;
  const Function *function = entry->function;
  Instr *limit = build_int(builder, TYPE_U64, MAX_DIMENSION);
  FOR_EACH (param, function->params)
    if (param->kind == PARAM_DIMENSION)
      exit_if(entry,
              build_binary(builder, PRIM_LT, limit,
                           build_cast(builder, TYPE_U64, map_get(&lowering->bound, param))),
              KILN_BAD_SIZE);
  FOR_EACH (check, function->checks) {
    if (!can_test(entry, check.condition))
      continue;
    function->ir->position = check.position;
    watch_overflow(entry);
    Instr *failed = build_unary(builder, PRIM_NOT, lower_at_entry(lowering, check.condition));
    exit_if(entry, build_binary(builder, PRIM_OR, failed, take_overflow(entry)), check.status);
  }
  function->ir->position = function->position;
  FOR_EACH (param, function->params)
    if (param->tensor)
      exit_if(entry, is_too_large(entry, param->tensor), KILN_BAD_SIZE);
  Instr *nothing_to_write = build_int(builder, TYPE_BOOL, true);
  FOR_EACH (param, function->params) {
    Instr *empty = param->tensor ? is_empty(entry, param->tensor) : NULL;
    if (empty && entry->has_tensors && !param->present) {
      Instr *exists = build_cast(builder, TYPE_BOOL, map_get(&lowering->bound, param->address));
      exit_if(entry, build_unary(builder, PRIM_NOT, build_binary(builder, PRIM_OR, exists, empty)),
              KILN_NULL_TENSOR);
    }
    if (empty && param_is_written(param))
      nothing_to_write = build_binary(builder, PRIM_AND, nothing_to_write, empty);
  }
  exit_if(entry, nothing_to_write, KILN_OK);
}

static Instr *call(Entry *entry, const char *callee, Type result, Instr *const *arguments,
                   int count) {
  return build(&entry->lowering.builder,
               (Instr){.opcode = OP_CALL, .type = result, .callee = callee}, arguments, count);
}

// The workspace holds the temporaries, then a scratch area for each worker.
typedef struct Layout {
  Instrs offsets;
  Instr *scratch_offset, *scratch_size, *size, *overflowed;
} Layout;

static Layout lay_out_workspace(Entry *entry, const Schedule *schedule, Tasks tasks) {
  Lowering *lowering = &entry->lowering;
  Builder *builder = &lowering->builder;
  Layout layout = {.size = size_constant(entry, 0), .scratch_size = size_constant(entry, 0)};
  watch_overflow(entry);
  FOR_EACH (temporary, schedule->temporaries) {
    PUSH(lowering->ir->arena, layout.offsets, layout.size);
    Instr *bytes = lower_index(
        lowering,
        index_plus(index_times(temporary->shape[0], type_bytes(temporary->type)), ALIGNMENT - 1));
    layout.size =
        build_exact(lowering, PRIM_ADD, layout.size,
                    build_binary(builder, PRIM_AND, bytes, size_constant(entry, -ALIGNMENT)));
  }
  FOR_EACH (task, tasks) {
    const Expr *when = schedule->kernels.items[task_at]->when;
    Instr *bytes = lower_index(lowering, task.scratch_size);
    if (when && !instr_is(bytes, 0))
      bytes = build_select(builder, lower_at_entry(lowering, when), bytes, size_constant(entry, 0));
    layout.scratch_size = build_binary(builder, PRIM_MAX, layout.scratch_size, bytes);
  }
  layout.scratch_offset = layout.size;
  if (!instr_is(layout.scratch_size, 0)) {
    Instr *workers = call(entry, "workers", SCALAR(TYPE_I64), &entry->context, 1);
    layout.size = build_exact(lowering, PRIM_ADD, layout.size,
                              build_exact(lowering, PRIM_MUL, workers, layout.scratch_size));
  }
  build_exact(lowering, PRIM_ADD, layout.size, size_constant(entry, ALIGNMENT));
  layout.overflowed = take_overflow(entry);
  return layout;
}

static void return_if_failed(Entry *entry, Instr *status, Instr *workspace) {
  Builder *builder = &entry->lowering.builder;
  Instr *branch = begin_if(builder, build_cast(builder, TYPE_BOOL, status));
  branch->is_rare = true;
  if (workspace)
    call(entry, "release", NO_VALUE, (Instr *[]){entry->context, workspace}, 2);
  build_return(builder, status);
  end_if(builder, branch, NULL);
}

static Instr *acquire_workspace(Entry *entry, Instr *size) {
  Builder *builder = &entry->lowering.builder;
  Instr *slot = build_private(builder, sizeof(void *));
  return_if_failed(
      entry, call(entry, "acquire", SCALAR(TYPE_I32), (Instr *[]){entry->context, size, slot}, 3),
      NULL);
  return build_load(builder, POINTER, slot, size_constant(entry, 0), NULL, false);
}

static void launch(Entry *entry, const Kernel *kernel, Task task, Instr *workspace, Layout layout) {
  Lowering *lowering = &entry->lowering;
  Builder *builder = &lowering->builder;
  Arena *arena = lowering->ir->arena;
  Instr *branch = kernel->when ? begin_if(builder, lower_at_entry(lowering, kernel->when)) : NULL;
  Instrs operands = {0};
  PUSH(arena, operands, entry->context);
  PUSH(arena, operands, lower_index(lowering, task.count));
  PUSH(arena, operands, lower_index(lowering, kernel->work));
  PUSH(arena, operands,
       workspace ? build_advance(builder, workspace, layout.scratch_offset) : entry->context);
  PUSH(arena, operands, layout.scratch_size);
  for (int i = 0; i < task.routine->parameters.count - TASK_PARAMETERS; i++)
    PUSH(arena, operands, map_get(&lowering->bound, task.captured[i]));
  Instr fields = {.opcode = OP_LAUNCH, .type = SCALAR(TYPE_I32), .callee = task.routine->name};
  return_if_failed(entry, build(builder, fields, operands.items, operands.count), workspace);
  if (branch)
    end_if(builder, branch, NULL);
}

static Routine *lower_variant(const Variant *variant, const char *name, Tasks tasks) {
  Entry entry = entry_create(variant->body, name, true);
  Builder *builder = &entry.lowering.builder;
  const Schedule *schedule = variant->schedule;
  Layout layout = lay_out_workspace(&entry, schedule, tasks);
  exit_if(&entry, layout.overflowed, KILN_BAD_SIZE);
  bool needs_memory = schedule->temporaries.count || !instr_is(layout.size, 0);
  Instr *workspace = needs_memory ? acquire_workspace(&entry, layout.size) : NULL;
  FOR_EACH (temporary, schedule->temporaries)
    map_put(&entry.lowering.bound, temporary,
            build_advance(builder, workspace, layout.offsets.items[temporary_at]));
  FOR_EACH (kernel, schedule->kernels)
    launch(&entry, kernel, tasks.items[kernel_at], workspace, layout);
  if (workspace)
    call(&entry, "release", NO_VALUE, (Instr *[]){entry.context, workspace}, 2);
  build_return(builder, build_int(builder, TYPE_I32, KILN_OK));
  return builder->routine;
}

// Whether a variant may be chosen. Where its guard cannot be tested, the answer is yes.
static Instr *suits(Entry *entry, const Variant *variant, Instr *level) {
  Builder *builder = &entry->lowering.builder;
  Instr *suited = build_int(builder, TYPE_BOOL, true);
  if (variant->target.level > 1)
    suited =
        build_binary(builder, PRIM_LE, build_int(builder, TYPE_I32, variant->target.level), level);
  if (variant->guard && can_test(entry, variant->guard->condition))
    suited = build_binary(builder, PRIM_AND, suited,
                          lower_at_entry(&entry->lowering, variant->guard->condition));
  return suited;
}

static Instr *cpu_level(Entry *entry, const Unit *unit) {
  bool matters = unit->variants.items[0]->target.level > 1;
  return matters ? call(entry, "cpu_level", SCALAR(TYPE_I32), NULL, 0) : NULL;
}

static Routine *lower_entry(const Unit *unit, Routine *const *variants) {
  Entry entry = entry_create(unit->function, unit->symbol, true);
  Builder *builder = &entry.lowering.builder;
  Instrs arguments = builder->routine->parameters;
  check_arguments(&entry);
  Instr *level = cpu_level(&entry, unit);
  FOR_EACH (variant, unit->variants) {
    Instr *branch = begin_if(builder, suits(&entry, variant, level));
    build_return(builder, call(&entry, variants[variant_at]->name, SCALAR(TYPE_I32),
                               arguments.items, arguments.count));
    end_if(builder, branch, NULL);
  }
  build_return(builder, build_int(builder, TYPE_I32, KILN_UNSUPPORTED_CPU));
  builder->routine->is_exported = true;
  return builder->routine;
}

// The most that any variant which might be chosen needs.
static Routine *lower_workspace_query(const Unit *unit, const Tasks *tasks) {
  Ir *ir = unit->function->ir;
  Entry entry =
      entry_create(unit->function, arena_format(ir->arena, "%s_workspace", unit->symbol), false);
  Builder *builder = &entry.lowering.builder;
  check_arguments(&entry);
  Instr *level = cpu_level(&entry, unit);
  Instr *zero = size_constant(&entry, 0);
  Instr *most = zero;
  FOR_EACH (variant, unit->variants) {
    Layout layout = lay_out_workspace(&entry, variant->schedule, tasks[variant_at]);
    Instr *suited = suits(&entry, variant, level);
    exit_if(&entry, build_binary(builder, PRIM_AND, suited, layout.overflowed), KILN_BAD_SIZE);
    most = build_binary(builder, PRIM_MAX, most, build_select(builder, suited, layout.size, zero));
  }
  Instr *padded = build_binary(builder, PRIM_ADD, most, size_constant(&entry, ALIGNMENT));
  build_return(builder, build_select(builder, build_cast(builder, TYPE_BOOL, most), padded, zero));
  builder->routine->is_exported = true;
  return builder->routine;
}

bool lower(Unit *unit) {
  Ir *ir = unit->function->ir;
  const Facts *facts = ir->facts;
  Module *module = NEW(ir->arena, Module);
  Tasks *tasks = NEW_ARRAY(ir->arena, Tasks, unit->variants.count);
  Routine **variants = NEW_ARRAY(ir->arena, Routine *, unit->variants.count);
  FOR_EACH (variant, unit->variants) {
    const char *name = arena_format(ir->arena, "%s.variant%d", unit->symbol, variant_at);
    ir->facts = variant->facts;
    FOR_EACH (kernel, variant->schedule->kernels) {
      Task task = lower_kernel(kernel, arena_format(ir->arena, "%s.kernel%d", name, kernel_at),
                               &variant->target);
      PUSH(ir->arena, tasks[variant_at], task);
      PUSH(ir->arena, module->routines, task.routine);
    }
    variants[variant_at] = lower_variant(variant, name, tasks[variant_at]);
    PUSH(ir->arena, module->routines, variants[variant_at]);
  }
  ir->facts = NULL; // the checks that establish them are still to be made
  PUSH(ir->arena, module->routines, lower_entry(unit, variants));
  PUSH(ir->arena, module->routines, lower_workspace_query(unit, tasks));
  ir->facts = facts;
  unit->module = module;
  return true;
}
