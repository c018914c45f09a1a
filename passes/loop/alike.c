// The layers of a network repeat a few kernels on other buffers. A kernel's key is its schedule up
// to alpha-equivalence: axes, locals and buffers are numbered in the order they are met. These two
// have one key, so the second is not lowered, and launches the first's routine on `c` and `d`:
//
//   b[i] = exp(a[i]) for i in 0..N        d[j] = exp(c[j]) for j in 0..N
//
// What is known on entry is interned, and goes into the key by its id. So whatever the first kernel
// asks of its caller, other than buffers, means the same for the second.
//
// All that the lowering reads of a kernel, a stage or a nest has to be in the key.
#include "passes/loop/alike.h"
#include "ir/tensor/consts.h"

typedef LIST(const void *) KeyedObjects;

typedef struct KernelKeyWriter {
  Text key;
  const Target *target;
  Map numbers; // from each object so far, to one more than its position
  KeyedObjects objects;
} KernelKeyWriter;

static void add(KernelKeyWriter *writer, int64_t number) {
  text_put_varint(&writer->key, (uint64_t)number);
}

// Writes an object's number, and says whether it is new, and so has yet to be described.
static bool introduce(KernelKeyWriter *writer, const void *object) {
  if (!object) {
    add(writer, 0);
    return false;
  }
  int *number = MAP_RECORD(&writer->numbers, object, int);
  bool is_new = !*number;
  if (is_new) {
    PUSH(writer->key.arena, writer->objects, object);
    *number = writer->objects.count;
  }
  add(writer, *number);
  return is_new;
}

static void add_expr(KernelKeyWriter *writer, const Expr *expr);
static void add_index(KernelKeyWriter *writer, const Index *index);

static void add_axis(KernelKeyWriter *writer, const Var *axis) {
  if (!introduce(writer, axis))
    return;
  add_index(writer, axis->begin);
  add_index(writer, axis->end);
}

static void add_axes(KernelKeyWriter *writer, Axes axes) {
  add(writer, axes.count);
  FOR_EACH (axis, axes)
    add_axis(writer, axis);
}

static void add_atom(KernelKeyWriter *writer, const Atom *atom) {
  add(writer, atom->kind);
  if (atom->left) {
    add_index(writer, atom->left);
    add_index(writer, atom->right);
  } else if (atom->value) {
    add_expr(writer, atom->value);
    add(writer, atom->range.low);
    add(writer, atom->range.high);
  } else {
    add(writer, atom->var->is_axis ? 0 : atom->var->id + 1);
    if (atom->var->is_axis)
      add_axis(writer, atom->var);
  }
}

static void add_index(KernelKeyWriter *writer, const Index *index) {
  add(writer, !index ? 0 : index_is_fixed(index) ? index->id + 2 : 1);
  if (!index || index_is_fixed(index) || !introduce(writer, index))
    return;
  add(writer, index->count);
  FOR_EACH (term, *index) {
    add(writer, term.coefficient);
    add(writer, term.degree);
    for (int i = 0; i < term.degree; i++)
      add_atom(writer, term.factors[i]);
  }
}

// A buffer is known by what a routine captures for it, so an argument is like a temporary. An
// input that may lie in an output is reached by the distance between the two, which is its own.
static void add_buffer(KernelKeyWriter *writer, const Tensor *buffer) {
  const Param *param = buffer->param;
  introduce(writer, param ? (const void *)param : buffer);
  introduce(writer, buffer_memory(buffer));
  add(writer, param && param->in_place && param->address ? param->address->id + 1 : 0);
  add(writer, param && param->strides);
  add(writer, writer->target->is_gpu ? buffer_alignment(buffer) : 0);
  add_index(writer, buffer->shape[0]);
}

static void add_tensor(KernelKeyWriter *writer, const Tensor *tensor) {
  add(writer, tensor->type);
  add(writer, tensor->rank);
  introduce(writer, tensor->stage);
  if (tensor_is_local(tensor))
    introduce(writer, tensor);
  else
    add_buffer(writer, tensor->whole ? tensor->whole : tensor);
}

static void add_expr(KernelKeyWriter *writer, const Expr *expr) {
  if (!introduce(writer, expr))
    return;
  add(writer, expr->kind);
  add(writer, expr->type);
  add(writer, expr->prim);
  add(writer, expr->kind == EXPR_ATTR ? expr->id : (int64_t)expr->constant.bits);
  add(writer, expr->field);
  if (expr->kind == EXPR_LOAD)
    add_tensor(writer, expr->tensor);
  add(writer, expr->count);
  for (int i = 0; i < expr->count; i++)
    add_expr(writer, expr->operands[i]);
  for (int i = 0; i < expr->index_count; i++)
    add_index(writer, expr->indices[i]);
}

static void add_stage(KernelKeyWriter *writer, const Stage *stage) {
  introduce(writer, stage);
  add(writer, stage->kind);
  add(writer, stage->is_injective);
  add_axes(writer, stage->axes);
  add_axes(writer, stage->reduced);
  add(writer, stage->field_count);
  for (const Field *field = stage->fields; field < stage->fields + stage->field_count; field++) {
    add_tensor(writer, field->tensor);
    add_expr(writer, field->value);
    add_expr(writer, field->initial);
    add_expr(writer, field->merge);
  }
  add_index(writer, stage->subscripts[0]);
  add_expr(writer, stage->condition);
  add(writer, stage->directives.count);
  FOR_EACH (directive, stage->directives) {
    add(writer, directive.kind);
    add(writer, directive.size);
    add_axes(writer, directive.axes);
  }
}

static void add_compute(KernelKeyWriter *writer, const Compute *leaf) {
  introduce(writer, leaf->stage);
  add(writer, leaf->access);
  add(writer, leaf->local.space);
  add(writer, leaf->local.layout);
  add(writer, leaf->local.elements);
}

static void add_nest(KernelKeyWriter *writer, const Nest *nest) {
  add_axis(writer, nest->axis);
  add_index(writer, nest->step);
  add(writer, nest->role);
  add(writer, nest->count);
  add(writer, nest->tail);
  add(writer, nest->accumulator);
  add(writer, nest->pipeline_stages);
  add(writer, nest->thread_stride);
  add(writer, nest->unit ? nest->unit->place : 0);
  add(writer, nest->body.count);
  FOR_EACH (child, nest->body) {
    add(writer, child.loop != NULL);
    if (child.loop)
      add_nest(writer, child.loop);
    else
      add_compute(writer, child.compute);
  }
}

static void add_kernel(KernelKeyWriter *writer, const Kernel *kernel) {
  add(writer, rounds_facts(kernel->rounds, NULL) ? kernel->rounds->counter->id + 1 : 0);
  add_expr(writer, kernel->when);
  add_expr(writer, writer->target->is_gpu ? kernel->only_if : NULL);
  add_expr(writer, kernel->is_large);
  add(writer, kernel->stages.count);
  FOR_EACH (stage, kernel->stages)
    add_stage(writer, stage);
  add_axes(writer, kernel->rows);
  if (kernel->root)
    add_nest(writer, kernel->root);
}

const char *kernel_key(const Kernel *kernel, const Target *target) {
  Arena *arena = stage_context(kernel->stages.items[0])->arena;
  KernelKeyWriter writer = {{.arena = arena}, target, .numbers = {.arena = arena}};
  add_kernel(&writer, kernel);
  Tensors buffers = kernel_buffers(kernel);
  FOR_EACH (buffer, buffers) {
    add(&writer, tensor_is_const(buffer));
    if (tensor_is_const(buffer) && type_is_integer(buffer->type)) {
      add(&writer, const_range(buffer->param).low);
      add(&writer, const_range(buffer->param).high);
    }
  }
  text_put(&writer.key, choices_text(arena, &kernel->choices));
  return text_string(&writer.key);
}

// The first kernel with some key.
typedef struct Original {
  const Kernel *kernel;
  Task task;
  int *numbers; // of the objects that it captures; 0 for those that are not in its key
} Original;

static int count_captures(Task task) {
  return task.routine->parameters.count - (routine_is_gpu(task.routine) ? 0 : TASK_PARAMETERS);
}

static Original *lower_original(const KernelKeyWriter *writer, Kernel *kernel, const char *name) {
  Arena *arena = kernel->work->ir->arena;
  Task task = lower_kernel(kernel, name, writer->target);
  Original original = {kernel, task, NEW_ARRAY(arena, int, count_captures(task))};
  for (int i = 0; i < count_captures(task); i++) {
    const int *number = map_get(&writer->numbers, task.captured[i].object);
    original.numbers[i] = number ? *number : 0;
  }
  return arena_copy(arena, &original, sizeof original);
}

static Task task_like(const Original *original, Kernel *kernel, KeyedObjects objects) {
  Task task = original->task;
  Capture *captured = NEW_ARRAY(kernel->work->ir->arena, Capture, count_captures(task));
  for (int i = 0; i < count_captures(task); i++) {
    captured[i] = task.captured[i];
    if (original->numbers[i])
      captured[i].object = objects.items[original->numbers[i] - 1];
  }
  task.captured = captured;
  kernel->scratch_size = original->kernel->scratch_size;
  kernel->vector_index_bits = original->kernel->vector_index_bits;
  return task;
}

Task lower_kernel_once(Map *originals, Kernel *kernel, const char *name, const Target *target) {
  if (kernel->work->ir->keeps_kernels_apart)
    return lower_kernel(kernel, name, target);
  Arena *arena = originals->arena;
  KernelKeyWriter writer = {{.arena = arena}, target, .numbers = {.arena = arena}};
  add_kernel(&writer, kernel);
  const char *key = text_string(&writer.key);
  if (!map_get_named(originals, key))
    map_put_named(originals, key, lower_original(&writer, kernel, name));
  return task_like(map_get_named(originals, key), kernel, writer.objects);
}
