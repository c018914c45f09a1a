// Bufferization: turns each fusion group into a kernel. Its stages are rewritten over the group's
// axes, reads from outside become flat loads, and each result that is needed outside gets a store.
//
//   map e[i, j] = exp(x[i, j])                kernel, rows i
//   reduce s[a] = sum(e[a, b])     becomes      map e[i, j] = exp(x[N * i + j])
//                                               reduce s.1[i] = sum(e[i, b])
//                                               store s[i] = s.1[i]
//
// The body of a loop adds its kernels to the same list, and its parameters are the buffers of what
// they are given.
#include "ir/tensor/conditions.h"
#include "ir/tensor/repeat.h"
#include "passes/schedule/buffers.h"
#include "passes/schedule/schedule.h"

typedef struct Assembler {
  Ir *ir;
  Grouping grouping;
  Buffers buffers;
  const Function *function;
  Rounds *rounds; // whose body it is
  Map kept;       // tensors that another group, or the caller, reads
  Map wanted;     // tensors that their own group reads
  Map done;       // stages that ran before their loop
  Map locals;     // of the current group's tensors
} Assembler;

static void note_readers(Assembler *assembler, const Member *member) {
  Tensors inputs = stage_inputs(member->stage);
  FOR_EACH (input, inputs) {
    const Member *producer =
        input->stage ? map_get(&assembler->grouping.members, input->stage) : NULL;
    if (producer)
      map_add(producer->group == member->group ? &assembler->wanted : &assembler->kept, input);
  }
}

static bool is_stored(const Assembler *assembler, const Tensor *tensor) {
  return tensor->param || map_get(&assembler->kept, tensor);
}

static const Index *flat_offset(Assembler *assembler, const Tensor *tensor,
                                const Index *const *subscripts) {
  Buffers *buffers = &assembler->buffers;
  return buffer_offset(buffers, buffer_of(buffers, tensor), tensor, subscripts);
}

static const Expr *redirect_load(Rewriter *rewriter, const Expr *load) {
  Assembler *assembler = rewriter->state;
  if (load->kind != EXPR_LOAD)
    return load;
  Tensor *local = map_get(&assembler->locals, load->tensor);
  if (!local) {
    const Index *offset = flat_offset(assembler, load->tensor, load->indices);
    return expr_load(buffer_of(&assembler->buffers, load->tensor), &offset, load_guard(load));
  }
  const Member *producer = map_get(&assembler->grouping.members, load->tensor->stage);
  const Index *subscripts[MAX_RANK];
  int rank = 0;
  FOR_EACH (axis, producer->stage->axes)
    if (index_as_var(map_get(&producer->axes, axis)))
      subscripts[rank++] = load->indices[axis_at];
  return expr_load(local, subscripts, load_guard(load));
}

// The loads in a range are safe only inside the axes before it, but a planner may move its loop out
// of those. It keeps ragged axes in order; the loads are guarded against the others being empty.
static void guard_ranges(Ir *ir, Stage *stage) {
  Rewriter renamer = rewriter_create(ir, NULL, NULL);
  const Expr *entered = NULL;
  Axes domain = stage_domain(stage);
  FOR_EACH (axis, domain) {
    const Var *renamed = rewrite_axis(&renamer, axis);
    if (!axis_is_ragged(axis) && !prove_less(NULL, axis->begin, axis->end))
      entered = expr_both(entered, condition_less(axis->begin, axis->end));
    if (axis_is_from_data(axis) && entered)
      map_put(&renamer.vars, axis,
              axis_between(axis->name, index_guard(renamed->begin, entered),
                           index_guard(renamed->end, entered))
                  ->index);
  }
  if (renamer.vars.count)
    rewrite_stage(&renamer, stage);
}

static Stage *rewrite_member(Assembler *assembler, const Member *member) {
  Rewriter rewriter = member_rewriter(member, redirect_load, assembler);
  // Ranges from data have loads of their own to redirect, so those axes are made again.
  Axes domain = stage_domain(member->stage);
  FOR_EACH (axis, domain)
    if (axis_is_ragged(axis))
      map_put(&rewriter.vars, axis, NULL);
  Stage *stage = arena_copy(assembler->ir->arena, member->stage, sizeof(Stage));
  stage->only_if = NULL;
  stage->fused = 0;
  rewrite_stage(&rewriter, stage);
  guard_ranges(assembler->ir, stage);
  return stage;
}

static Stage *as_store(Assembler *assembler, const Member *member, Stage *store) {
  const Tensor *tensor = store->fields[0].tensor;
  store->subscripts[0] = flat_offset(assembler, tensor, store->subscripts);
  store->fields[0].tensor = buffer_of(&assembler->buffers, tensor);
  store->base = NULL;
  store->reduced = axes_without(store->axes, member->group->rows);
  return store;
}

static Stage *store_result(Assembler *assembler, const Member *member, const Tensor *tensor,
                           Axes axes, const Expr *value) {
  const Index *subscripts[MAX_RANK];
  FOR_EACH (axis, member->stage->axes)
    subscripts[axis_at] = map_get(&member->axes, axis);
  return store_create(buffer_of(&assembler->buffers, tensor), axes,
                      flat_offset(assembler, tensor, subscripts), value);
}

static const Param *inout_of(const Assembler *assembler, const Tensor *tensor) {
  return is_stored(assembler, tensor) ? inout_home(&assembler->buffers, tensor) : NULL;
}

// Stores to inouts go `last`, after every read of their old values. Any other map that only leaves
// the kernel is stored directly, with no local.
static void assemble_member(Assembler *assembler, const Member *member, Stages *stages,
                            Stages *last) {
  Arena *arena = assembler->ir->arena;
  const Stage *old = member->stage;
  const Tensor *first = old->fields[0].tensor;
  const Param *inout = inout_of(assembler, first);
  if ((inout && copies_inout(old) && old->fields[0].value->tensor->param == inout) ||
      map_get(&assembler->done, old))
    return;
  Stage *stage = rewrite_member(assembler, member);
  if (old->kind == STAGE_SCATTER) {
    PUSH(arena, *stages, as_store(assembler, member, stage));
    return;
  }
  if (old->kind == STAGE_MAP && !inout && !map_get(&assembler->wanted, first)) {
    if (!is_stored(assembler, first))
      return;
    PUSH(arena, *stages,
         store_result(assembler, member, first, stage->axes, stage->fields[0].value));
    LAST(*stages)->directives = stage->directives;
    return;
  }
  PUSH(arena, *stages, stage);
  stage->field_count = 0;
  for (int i = 0; i < old->field_count; i++) {
    Field field = stage->fields[i];
    Tensor *local =
        stage_add_field(stage, field.tensor->name, field.value, field.initial, field.merge);
    map_put(&assembler->locals, field.tensor, local);
    Stages *list = inout_of(assembler, field.tensor) ? last : stages;
    if (is_stored(assembler, field.tensor))
      PUSH(arena, *list,
           store_result(assembler, member, field.tensor, stage->axes,
                        tensor_at(local, stage->axes)));
  }
}

static void add_kernel(const Assembler *assembler, Stages stages, Axes rows, const Expr *only_if,
                       OriginList origins) {
  Arena *arena = assembler->ir->arena;
  Kernel kernel = {assembler->rounds, only_if, .stages = stages, .rows = rows, .origins = origins};
  if (stages.count)
    PUSH(arena, assembler->buffers.schedule->kernels, arena_copy(arena, &kernel, sizeof kernel));
}

// `like` gives the shape, which only a view needs.
static void add_copy(Assembler *assembler, Tensor *to, Tensor *from, const Tensor *like,
                     const Expr *only_if) {
  like = to->param && to->param->strides ? like : from;
  Axes axes = tensor_axes(like);
  const Index *subscripts[MAX_RANK];
  axes_as_subscripts(axes, subscripts);
  const Index *source = buffer_offset(&assembler->buffers, from, like, subscripts);
  Stages stages = {0};
  PUSH(assembler->ir->arena, stages,
       store_create(to, axes, buffer_offset(&assembler->buffers, to, like, subscripts),
                    expr_load(from, &source, NULL)));
  add_kernel(assembler, stages, axes, only_if, (OriginList){0});
}

static bool may_swap(const Assembler *assembler, const Tensor *home) {
  enum { CHEAP_TO_COPY = 128 };
  return assembler->rounds && !assembler->rounds->is_once && !home->param &&
         home->shape[0]->range.high > CHEAP_TO_COPY;
}

// Brings home a new value that had to be written elsewhere.
static void bring_back(Assembler *assembler, const Param *inout, Tensor *temporary) {
  Tensor *home =
      buffer_of_param(&assembler->buffers, inout, inout->strides ? inout->tensor : temporary);
  if (may_swap(assembler, home))
    PUSH(assembler->ir->arena, assembler->rounds->swaps, (Swap){home, temporary});
  else
    add_copy(assembler, home, temporary, inout->tensor, NULL);
}

static const Expr *condition_on_buffers(Assembler *assembler, const Expr *condition) {
  Rewriter rewriter = rewriter_create(assembler->ir, redirect_load, assembler);
  return rewrite_expr(&rewriter, condition);
}

static Assembler start_assembly(Function *function, Schedule *schedule) {
  Map empty = {.arena = function->ir->arena};
  Assembler assembler = {function->ir,  marked_groups(function), .function = function,
                         .kept = empty, .wanted = empty,         .done = empty};
  assembler.buffers = assign_buffers(function, assembler.grouping, schedule);
  return assembler;
}

static void assemble(Assembler *assembler);

// Where rounds store to the same part of two buffers in turn, the rest is copied once, before them.
static void copy_before_loop(Assembler *outer, Assembler *inner, const Param *inout) {
  const Repeat *repeat = inner->function->repeat;
  Tensor *home = map_get(&inner->buffers.of_param, inout);
  Tensor *spare = map_get(&inner->buffers.diverted, inout);
  const Stage *store = spare ? repeat_next(repeat, inout)->stage : NULL;
  if (!store || !may_swap(inner, home) || !repeat_stores_alike(repeat, store))
    return;
  const Stage *copy = store->base->stage;
  if (copies_inout(copy) && copy->fields[0].value->tensor->param == inout) {
    add_copy(outer, spare, home, NULL, NULL);
    map_add(&inner->done, copy);
  }
}

static void assemble_loop(Assembler *outer, const Stage *loop) {
  Ir *ir = outer->ir;
  const Repeat *repeat = loop->repeat;
  const Facts *facts = ir->facts;
  Rounds rounds = {repeat->counter,
                   loop->fields[0].value,
                   condition_on_buffers(outer, loop->only_if),
                   .is_once = repeat_is_once(repeat),
                   .checks = repeat->checks,
                   .facts = repeat->facts,
                   .outer = outer->rounds,
                   .position = loop->position};
  Map homes = {.arena = ir->arena};
  FOR_EACH (link, repeat->links)
    map_put(&homes, link.param, buffer_of(&outer->buffers, link.given));
  rounds.limit = map_get(&homes, repeat->limit);
  rounds.stop = map_get(&homes, repeat->stop);
  Function body = repeat_body(outer->function, repeat, &ir->facts);
  Assembler inner = start_assembly(&body, outer->buffers.schedule);
  inner.rounds = arena_copy(ir->arena, &rounds, sizeof rounds);
  inner.buffers.of_param = homes;
  inner.buffers.strides = outer->buffers.strides;
  FOR_EACH (link, repeat->links)
    copy_before_loop(outer, &inner, link.param);
  assemble(&inner);
  ir->facts = facts;
  ir->position = loop->position;
  if (inner.rounds->swaps.count)
    inner.rounds->is_odd = counter_create("odd", index_constant(ir, 2));
  FOR_EACH (swap, inner.rounds->swaps)
    add_copy(outer, swap.buffer, swap.spare, NULL,
             condition_less(inner.rounds->is_odd->begin, inner.rounds->is_odd->index));
}

static void assemble_group(Assembler *assembler, const Group *group) {
  const Stage *first = group->members.items[0]->stage;
  assembler->locals = (Map){.arena = assembler->ir->arena};
  if (first->repeat) {
    assemble_loop(assembler, first);
    return;
  }
  if (stage_never_runs(first))
    return;
  const Expr *only_if = condition_on_buffers(assembler, first->only_if);
  Stages stages = {0};
  Stages last = {0};
  OriginList origins = {0};
  FOR_EACH (member, group->members) {
    assemble_member(assembler, member, &stages, &last);
    origins_add_stage(&origins, member->stage);
  }
  FOR_EACH (store, last)
    PUSH(assembler->ir->arena, stages, store);
  add_kernel(assembler, stages, group->has_windows ? (Axes){0} : group->rows, only_if, origins);
}

static void assemble(Assembler *assembler) {
  const Function *function = assembler->function;
  FOR_EACH (stage, function->stages)
    note_readers(assembler, map_get(&assembler->grouping.members, stage));
  FOR_EACH (group, assembler->grouping.groups)
    assemble_group(assembler, group);
  FOR_EACH (param, function->params)
    if (map_get(&assembler->buffers.diverted, param))
      bring_back(assembler, param, map_get(&assembler->buffers.diverted, param));
}

bool fuse(Variant *variant) {
  variant->schedule = NEW(variant->body->ir->arena, Schedule);
  Assembler assembler = start_assembly(variant->body, variant->schedule);
  assemble(&assembler);
  return true;
}
