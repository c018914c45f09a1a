// Construction of loop trees, and questions about them.
#include "ir/schedule/schedule.h"

#include "ir/index/prove.h"

bool rounds_contain(const Rounds *rounds, const Rounds *inner) {
  while (inner && inner != rounds)
    inner = inner->outer;
  return inner == rounds;
}

const Rounds *rounds_towards(const Rounds *rounds, const Rounds *inner) {
  while (inner && inner->outer != rounds)
    inner = inner->outer;
  return inner;
}

const Facts *rounds_facts(const Rounds *rounds, const Facts *facts) {
  return rounds ? facts_joined(rounds_facts(rounds->outer, facts), rounds->facts) : facts;
}

static void add_flags(Tensors *buffers, const Expr *condition) {
  Exprs nodes = condition ? expr_nodes(condition) : (Exprs){0};
  FOR_EACH (node, nodes)
    if (node->kind == EXPR_LOAD)
      PUSH(node->ir->arena, *buffers, node->tensor);
}

Tensors kernel_flags(const Kernel *kernel) {
  Arena *arena = stage_context(kernel->stages.items[0])->arena;
  Tensors buffers = {0};
  add_flags(&buffers, kernel->only_if);
  for (const Rounds *rounds = kernel->rounds; rounds; rounds = rounds->outer) {
    add_flags(&buffers, rounds->only_if);
    if (rounds->limit)
      PUSH(arena, buffers, rounds->limit);
    if (rounds->stop)
      PUSH(arena, buffers, rounds->stop);
  }
  return buffers;
}

Tensors kernel_buffers(const Kernel *kernel) {
  Tensors buffers = kernel_flags(kernel);
  FOR_EACH (stage, kernel->stages) {
    Arena *arena = stage_context(stage)->arena;
    Tensors used = stage_inputs(stage);
    PUSH(arena, used, stage->fields[0].tensor);
    FOR_EACH (tensor, used)
      if (!tensor_is_local(tensor))
        PUSH(arena, buffers, tensor);
  }
  return buffers;
}

const Var *chunk_of(const Var *axis) {
  return axis->begin->axes.count == 1 && !axis_is_from_data(axis) ? axis->begin->axes.items[0]
                                                                  : NULL;
}

Axes kernel_axes(const Kernel *kernel) {
  Axes axes = kernel->rows;
  FOR_EACH (stage, kernel->stages)
    axes = axes_joined(axes, axes_without(stage_domain(stage), axes));
  FOR_EACH (row, kernel->rows)
    axes = axes_contain(kernel->rows, chunk_of(row)) ? axes
                                                     : axes_without(axes, axes_of(chunk_of(row)));
  return axes;
}

int count_packs(const Kernel *kernel) {
  int count = 0;
  while (kernel->choices.values[CHOICE_PLAN] == PLAN_TILES && count + 1 < kernel->stages.count &&
         kernel->stages.items[count]->kind == STAGE_MAP)
    count++;
  return count;
}

bool rebuild_kernels(Variant *variant, KernelVisitor *visit, void *state) {
  Ir *ir = variant->body->ir;
  const Facts *facts = ir->facts;
  Kernels *kernels = &variant->schedule->kernels;
  Kernels all = *kernels;
  *kernels = (Kernels){0};
  bool changed = false;
  FOR_EACH (kernel, all) {
    int first = kernels->count;
    ir->facts = rounds_facts(kernel->rounds, facts);
    changed |= visit(variant, kernel, state);
    for (int i = first; i < kernels->count; i++) {
      kernels->items[i]->rounds = kernel->rounds;
      if (kernels->items[i]->only_if != kernel->only_if)
        kernels->items[i]->only_if = expr_both(kernel->only_if, kernels->items[i]->only_if);
      kernels->items[i]->origins = kernel->origins;
      if (!kernels->items[i]->selection)
        kernels->items[i]->selection = kernel->selection;
    }
  }
  ir->facts = facts;
  return changed;
}

Nest *nest_add_loop(Nest *parent, const Var *axis, const Index *step, Role role) {
  Nest *loop = NEW(step->ir->arena, Nest);
  *loop = (Nest){.axis = axis, .step = step, .role = role, .parent = parent};
  PUSH(step->ir->arena, parent->body, (Child){.loop = loop});
  return loop;
}

Compute *nest_add_stage(Nest *parent, const Stage *stage) {
  Arena *arena = stage_context(stage)->arena;
  Compute *leaf = NEW(arena, Compute);
  *leaf = (Compute){.stage = stage, .parent = parent};
  PUSH(arena, parent->body, (Child){.compute = leaf});
  return leaf;
}

Compute *nest_find(const Nest *nest, const Stage *stage) {
  FOR_EACH (child, nest->body) {
    Compute *leaf = child.loop ? nest_find(child.loop, stage) : child.compute;
    if (leaf && leaf->stage == stage)
      return leaf;
  }
  return NULL;
}

static void add_computes(Computes *leaves, Child child) {
  if (child.compute)
    PUSH(stage_context(child.compute->stage)->arena, *leaves, child.compute);
  else
    FOR_EACH (inner, child.loop->body)
      add_computes(leaves, inner);
}

Computes child_computes(Child child) {
  Computes leaves = {0};
  add_computes(&leaves, child);
  return leaves;
}

Computes nest_computes(const Nest *nest) {
  return child_computes((Child){.loop = (Nest *)nest});
}

const Nest *nest_outer_loop(const Nest *loop) {
  const Nest *outer = loop->parent;
  while (outer && outer->axis != loop->axis)
    outer = outer->parent;
  return outer;
}

Nest *nest_parallel_child(const Nest *nest) {
  Nest *child = nest->body.count == 1 ? nest->body.items[0].loop : NULL;
  return child && child->role == ROLE_PARALLEL ? child : NULL;
}

const Nest *nest_around(const Nest *nest, Role role) {
  while (nest && (!nest->axis || nest->role != role))
    nest = nest->parent;
  return nest;
}

int nest_thread_bits(const Nest *nest, const Nest *outermost, Axes axes) {
  int bits = 0;
  for (; nest; nest = nest == outermost ? NULL : nest->parent)
    if (nest->role == ROLE_THREADS && axes_contain(axes, nest->axis))
      bits |= (nest->count - 1) * nest->thread_stride;
  return bits;
}

int nest_thread_block(const Nest *root) {
  int thread_block = root->role == ROLE_THREADS ? root->count * root->thread_stride : 1;
  FOR_EACH (child, root->body) {
    int own = child.loop ? nest_thread_block(child.loop) : 1;
    thread_block = own > thread_block ? own : thread_block;
  }
  return thread_block;
}

static bool reads_from(const Stage *reader, const Stage *producer) {
  Tensors inputs = stage_inputs(reader);
  FOR_EACH (input, inputs)
    if (input->stage == producer)
      return true;
  return false;
}

const Nest *kernel_home(const Kernel *kernel, const Stage *stage) {
  const Nest *home = nest_find(kernel->root, stage)->parent;
  for (const Nest *loop = home; stage->kind == STAGE_REDUCE && loop->parent; loop = loop->parent)
    if (axes_contain(stage->reduced, loop->axis))
      home = loop->parent;
  FOR_EACH (reader, kernel->stages)
    while (home->parent && !nest_find(home, reader) && reads_from(reader, stage))
      home = home->parent;
  return home;
}

bool local_has_panels(Local local) {
  return local.layout == LOCAL_PANELS || local.layout == LOCAL_SWIZZLED;
}

bool tensor_is_local(const Tensor *tensor) {
  return tensor->stage != NULL;
}

bool stage_is_store(const Stage *stage) {
  return stage->kind == STAGE_SCATTER;
}

bool stage_has_f32_sum(const Stage *stage) {
  return stage->field_count == 1 && field_is_f32_sum(&stage->fields[0]);
}

bool stage_has_running_sum(const Stage *stage) {
  const Expr *merge = stage->field_count > 1 ? stage->fields[stage->field_count - 1].merge : NULL;
  return merge && merge->type == TYPE_F32 &&
         expr_is_prim(expr_is_prim(merge, PRIM_SELECT) ? merge->operands[1] : merge, PRIM_FMA);
}

const Expr *atomic_update(const Stage *store) {
  const Expr *value = store->fields[0].value;
  Prim prim = expr_is_prim(value, PRIM_MAX) && type_is_integer(value->type) ? PRIM_MAX : PRIM_ADD;
  const Expr *other = type_bytes(value->type) < 4 ? NULL : added_term(value);
  for (int i = 0; i < 2 && prim == PRIM_MAX; i++)
    other = value->operands[i]->kind == EXPR_STATE ? value->operands[1 - i] : other;
  if (!other || other->has_state || type_bytes(value->type) < 4)
    return NULL;
  return expr_binary(prim, expr_state(value->ir, value->type, 0), other);
}

bool stage_may_overrun(const Stage *stage, const Var *axis) {
  Exprs nodes = stage_nodes(stage);
  FOR_EACH (node, nodes)
    if (axes_contain(node->axes, axis) &&
        (node->has_checks || (node->kind == EXPR_LOAD && !tensor_is_local(node->tensor))))
      return false;
  return !stage_is_store(stage) && !axes_contain(stage->reduced, axis);
}

int buffer_alignment(const Tensor *buffer) {
  enum { MOST_USEFUL = 16, MOST_STATED = 256 };
  if (!buffer->param || !buffer->param->address)
    return MOST_USEFUL;
  const Index *zero = index_constant(buffer->ir, 0);
  for (int bytes = MOST_STATED; bytes > type_bytes(buffer->type); bytes /= 2)
    if (prove_at_most(NULL, index_mod(buffer->param->address->index, index_plus(zero, bytes)),
                      zero))
      return bytes < MOST_USEFUL ? bytes : MOST_USEFUL;
  return type_bytes(buffer->type);
}

Tensor *buffer_create(const Tensor *like, const Param *param) {
  const Index *size = tensor_size(like);
  Tensor *buffer = tensor_create(like->ir, like->name, like->type, &size, 1);
  buffer->param = param;
  return buffer;
}

Tensor *buffer_as_words(Tensor *buffer) {
  if (buffer->words)
    return buffer->words;
  const Index *size =
      index_div(buffer->shape[0], index_constant(buffer->ir, 4 / type_bytes(buffer->type)));
  buffer->words = tensor_create(buffer->ir, buffer->name, TYPE_U32, &size, 1);
  buffer->words->param = buffer->param;
  buffer->words->whole = buffer;
  return buffer->words;
}

const void *buffer_memory(const Tensor *buffer) {
  buffer = buffer->whole ? buffer->whole : buffer;
  const Param *param = buffer->param;
  if (!param)
    return buffer;
  return param->kind == PARAM_INPUT && param->in_place ? param->in_place : param;
}

Stage *store_create(Tensor *buffer, Axes axes, const Index *offset, const Expr *value) {
  Stage *store = stage_create(buffer->ir, STAGE_SCATTER, axes, (Axes){0});
  store->fields[store->field_count++] = (Field){.tensor = buffer, .value = value};
  store->subscripts[0] = offset;
  return store;
}
