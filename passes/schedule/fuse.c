// Turns each group into a kernel: its stages are rewritten over the group's axes, reads from
// outside become flat loads, and each result that is needed outside gets a store.
#include "ir/tensor/conditions.h"
#include "passes/schedule/groups.h"
#include "passes/schedule/schedule.h"

typedef struct Assembler {
  Ir *ir;
  Grouping grouping;
  Buffers buffers;
  Map kept;   // tensors that another group, or the caller, reads
  Map wanted; // tensors that their own group reads
  Map locals; // of the current group's tensors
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

static const Index *flat_offset(const Tensor *tensor, const Index *const *subscripts) {
  return index_flatten(tensor->ir, subscripts, tensor->shape, tensor->rank);
}

static const Expr *redirect_load(Rewriter *rewriter, const Expr *load) {
  Assembler *assembler = rewriter->state;
  if (load->kind != EXPR_LOAD)
    return load;
  Tensor *local = map_get(&assembler->locals, load->tensor);
  if (!local) {
    const Index *offset = flat_offset(load->tensor, load->indices);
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
  rewrite_stage(&rewriter, stage);
  guard_ranges(assembler->ir, stage);
  return stage;
}

static Stage *assemble_scatter(Assembler *assembler, const Member *member) {
  Stage *store = rewrite_member(assembler, member);
  const Tensor *tensor = store->fields[0].tensor;
  store->subscripts[0] = flat_offset(tensor, store->subscripts);
  store->fields[0].tensor = buffer_of(&assembler->buffers, tensor);
  store->base = NULL;
  FOR_EACH (axis, store->axes)
    if (!axes_contain(member->group->rows, axis))
      PUSH(assembler->ir->arena, store->reduced, axis);
  return store;
}

static Stage *store_result(Assembler *assembler, const Member *member, const Tensor *tensor,
                           Axes axes, const Expr *value) {
  const Index *subscripts[MAX_RANK];
  FOR_EACH (axis, member->stage->axes)
    subscripts[axis_at] = map_get(&member->axes, axis);
  return store_create(buffer_of(&assembler->buffers, tensor), axes, flat_offset(tensor, subscripts),
                      value);
}

// Stores to inouts go last, after every read of their old values.
static void assemble_member(Assembler *assembler, const Member *member, Stages *stages,
                            Stages *last) {
  Arena *arena = assembler->ir->arena;
  const Stage *old = member->stage;
  if (old->kind == STAGE_SCATTER) {
    PUSH(arena, *stages, assemble_scatter(assembler, member));
    return;
  }
  Stage *stage = rewrite_member(assembler, member);
  stage->field_count = 0;
  for (int i = 0; i < old->field_count; i++) {
    const Tensor *tensor = old->fields[i].tensor;
    Field field = stage->fields[i];
    const Param *home = tensor->param || map_get(&assembler->kept, tensor)
                            ? buffer_of(&assembler->buffers, tensor)->param
                            : NULL;
    bool is_late = home && home->kind == PARAM_INOUT;
    if (is_late && copies_inout(old) && old->fields[0].value->tensor->param == home)
      return;
    if (old->kind != STAGE_MAP || is_late || map_get(&assembler->wanted, tensor)) {
      Tensor *local = stage_add_field(stage, tensor->name, field.value, field.initial, field.merge);
      map_put(&assembler->locals, tensor, local);
      field.value = tensor_at(local, stage->axes);
    }
    if (i == 0 && stage->field_count)
      PUSH(arena, *stages, stage);
    if (tensor->param || map_get(&assembler->kept, tensor)) {
      Stages *list = is_late ? last : stages;
      PUSH(arena, *list, store_result(assembler, member, tensor, stage->axes, field.value));
    }
  }
}

static void add_kernel(Schedule *schedule, Stages stages, Axes rows) {
  if (!stages.count)
    return;
  Arena *arena = stages.items[0]->fields[0].tensor->ir->arena;
  PUSH(arena, schedule->kernels,
       arena_copy(arena, &(Kernel){.stages = stages, .rows = rows}, sizeof(Kernel)));
}

static void assemble_group(Assembler *assembler, const Group *group) {
  Stages stages = {0};
  Stages last = {0};
  assembler->locals = (Map){.arena = assembler->ir->arena};
  FOR_EACH (member, group->members)
    assemble_member(assembler, member, &stages, &last);
  FOR_EACH (store, last)
    PUSH(assembler->ir->arena, stages, store);
  add_kernel(assembler->buffers.schedule, stages, group->rows);
}

static void copy_back(Assembler *assembler, const Param *inout, Tensor *temporary) {
  Axes axes = tensor_axes(temporary);
  Stages stages = {0};
  PUSH(assembler->ir->arena, stages,
       store_create(buffer_of_param(&assembler->buffers, inout, temporary), axes,
                    axes.items[0]->index, tensor_at(temporary, axes)));
  add_kernel(assembler->buffers.schedule, stages, axes);
}

bool fuse(Variant *variant) {
  Function *function = variant->body;
  Map empty = {.arena = function->ir->arena};
  variant->schedule = NEW(function->ir->arena, Schedule);
  copy_shared_bases(function);
  Assembler assembler = {function->ir, group_stages(function), .kept = empty, .wanted = empty};
  assembler.buffers = assign_buffers(function, assembler.grouping, variant->schedule);
  FOR_EACH (stage, function->stages)
    note_readers(&assembler, map_get(&assembler.grouping.members, stage));
  FOR_EACH (group, assembler.grouping.groups)
    assemble_group(&assembler, group);
  FOR_EACH (param, function->params)
    if (map_get(&assembler.buffers.diverted, param))
      copy_back(&assembler, param, map_get(&assembler.buffers.diverted, param));
  return true;
}
