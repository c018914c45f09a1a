// Tensors never change, but buffers do: a scatter overwrites its base, and an inout's new value
// overwrites its old one, as an output that is `in_place` may its input. This file decides where
// that is safe, and adds copies where it is not.
#include "passes/schedule/buffers.h"

#include "ir/remarks.h"
#include "ir/tensor/dead.h"
#include "ir/tensor/repeat.h"
#include "ir/tensor/signature.h"
#include "passes/guards/logic.h"
#include "passes/schedule/schedule.h"

// The bases that something reads once they are overwritten, or while a loop overwrites them.
static Map find_shared_bases(const Function *function) {
  Map overwritten = {.arena = function->ir->arena};
  Map shared = overwritten;
  FOR_EACH (stage, function->stages) {
    Updates updates = stage_updates(stage);
    FOR_EACH (update, updates)
      if (!map_add(&overwritten, *update.base))
        map_add(&shared, *update.base);
    for (int i = 0; stage->repeat && i < stage->repeat->links.count; i++) {
      Link link = stage->repeat->links.items[i];
      if (!link.result && map_get(&overwritten, link.given))
        map_add(&shared, link.given);
    }
    Exprs nodes = stage_nodes(stage);
    FOR_EACH (node, nodes)
      if (node->kind == EXPR_LOAD && map_get(&overwritten, node->tensor))
        map_add(&shared, node->tensor);
    // A loop needs its memory even if an optional output that would take that over is absent.
    const Tensor *result = stage->fields[0].tensor;
    for (const Tensor *old = result; result->param && result->param->present && old;
         old = tensor_base(old))
      if (old->stage && old->stage->repeat)
        map_add(&shared, old);
  }
  return shared;
}

static bool is_old_value(const Tensor *tensor) {
  return !tensor->stage && param_keeps_elements(tensor->param);
}

// The copy of an inout costs nothing unless `mark_overwrites` refuses it, which then says why.
static Stage *copy_base(const Stage *updater, Tensor *base) {
  base->ir->position = updater->position;
  if (!is_old_value(base))
    REMARK(base->ir, REMARK_COPIED, updater->position, tensor_label(base),
           "it is updated here, but %s",
           base->stage ? "its old value is still needed" : "belongs to the caller");
  return stage_copy(base);
}

bool copy_shared_bases(Variant *variant) {
  Function *function = variant->body;
  Arena *arena = function->ir->arena;
  bool has_removed = remove_dead_stages(function);
  Map shared = find_shared_bases(function);
  Stages all = function->stages;
  function->stages = (Stages){0};
  FOR_EACH (stage, all) {
    Updates updates = stage_updates(stage);
    FOR_EACH (update, updates)
      if ((*update.base)->param || map_get(&shared, *update.base)) {
        PUSH(arena, function->stages, copy_base(stage, *update.base));
        *update.base = LAST(function->stages)->fields[0].tensor;
      }
    PUSH(arena, function->stages, stage);
  }
  return has_removed || function->stages.count > all.count;
}

bool overwrites_old_value(const Param *param) {
  return param_keeps_elements(param) || param->in_place;
}

// The argument whose result may replace a tensor, or NULL.
static const Param *overwriter_of(const Tensor *tensor) {
  if (!tensor || tensor->stage)
    return NULL;
  const Param *param = tensor->param;
  return param->kind == PARAM_INOUT ? param : param->kind == PARAM_INPUT ? param->in_place : NULL;
}

bool copies_inout(const Stage *stage) {
  const Expr *value = stage->fields[0].value;
  return stage->kind == STAGE_MAP && value->kind == EXPR_LOAD && is_old_value(value->tensor) &&
         value->tensor->rank == stage->axes.count &&
         value == tensor_at(value->tensor, stage->axes) &&
         tensor_size(value->tensor) == tensor_size(stage->fields[0].tensor);
}

// The last of the tensors that share its buffer.
static const Tensor *last_version(const Buffers *buffers, const Tensor *tensor) {
  const Tensor *last = map_get(&buffers->overwritten, tensor);
  return last ? last : tensor;
}

// The argument whose old value a result would replace, or NULL. A copy onto itself does not count.
static const Param *inout_written(const Buffers *buffers, const Tensor *result) {
  const Stage *stage = result->stage;
  const Param *param = last_version(buffers, result)->param;
  bool is_idle = copies_inout(stage) && stage->fields[0].value->tensor->param == param;
  return param && overwrites_old_value(param) && !is_idle ? param : NULL;
}

// Within its writer's kernel an old element may be read where it is about to be written.
static bool reads_before_writing(const Member *reader, const Expr *load, const Member *writer) {
  const Param *read = load->tensor->param;
  if (reader->group != writer->group || stage_updates(writer->stage).count ||
      (read->in_place && !params_coincide(read, read->in_place)))
    return false;
  Rewriter rewriter = member_rewriter(reader, NULL, NULL);
  FOR_EACH (axis, writer->stage->axes)
    if (rewrite_index(&rewriter, load->indices[axis_at]) != map_get(&writer->axes, axis))
      return false;
  return true;
}

const Param *inout_home(const Buffers *buffers, const Tensor *tensor) {
  const Param *home = last_version(buffers, tensor)->param;
  return home && overwrites_old_value(home) && !map_get(&buffers->diverted, home) ? home : NULL;
}

static Tensor *add_temporary(Buffers *buffers, const Tensor *like) {
  PUSH(like->ir->arena, buffers->schedule->temporaries, buffer_create(like, NULL));
  return LAST(buffers->schedule->temporaries);
}

// `first_written` has the first tensor that takes each inout's place. `load` is NULL for a tensor
// that a loop takes whole.
static void divert_if_late(Buffers *buffers, Grouping grouping, const Map *first_written,
                           const Member *reader, const Tensor *read, const Expr *load) {
  const Param *param = overwriter_of(read);
  const Tensor *result = param ? map_get(first_written, param) : NULL;
  if (result && !map_get(&buffers->diverted, param) &&
      !(load && reads_before_writing(reader, load, map_get(&grouping.members, result->stage))))
    map_put(&buffers->diverted, param, add_temporary(buffers, result));
}

static Map find_strides(const Function *function) {
  Arena *arena = function->ir->arena;
  Map all = {.arena = arena};
  FOR_EACH (param, function->params) {
    if (!param->strides)
      continue;
    Rewriter known = substitute_known(function, &(const Facts *){function->ir->facts});
    const Index **strides = NEW_ARRAY(arena, const Index *, param->tensor->rank);
    for (int i = 0; i < param->tensor->rank; i++)
      strides[i] = rewrite_index(&known, param->strides[i]);
    map_put(&all, param, (const void *)strides);
  }
  return all;
}

static const Index *const *strides_of(const Buffers *buffers, const Param *param) {
  return param ? (const Index *const *)map_get(&buffers->strides, param) : NULL;
}

const Index *buffer_offset(const Buffers *buffers, const Tensor *buffer, const Tensor *like,
                           const Index *const *subscripts) {
  return strided_offset(like, strides_of(buffers, buffer->param), subscripts);
}

Buffers assign_buffers(const Function *function, Grouping grouping, Schedule *schedule) {
  Map empty = {.arena = function->ir->arena};
  Buffers buffers = {schedule, empty, empty, find_strides(function), empty, empty};
  FOR_EACH_REVERSED (stage, function->stages) {
    Updates updates = stage_updates(stage);
    FOR_EACH (update, updates)
      map_put(&buffers.overwritten, *update.base, last_version(&buffers, update.result));
  }
  Map first_written = empty;
  FOR_EACH (group, grouping.groups) {
    FOR_EACH (member, group->members) {
      Tensors results = stage_results(member->stage);
      FOR_EACH (result, results) {
        const Param *param = inout_written(&buffers, result);
        if (!param || map_get(&first_written, param))
          continue;
        map_put(&first_written, param, result);
        if (!last_version(&buffers, result)->overwrites)
          map_put(&buffers.diverted, param, add_temporary(&buffers, result));
      }
    }
    FOR_EACH (member, group->members) {
      Exprs nodes = stage_nodes(member->stage);
      FOR_EACH (node, nodes)
        divert_if_late(&buffers, grouping, &first_written, member, node->tensor, node);
      Tensors operands = stage_operands(member->stage);
      FOR_EACH (operand, operands)
        divert_if_late(&buffers, grouping, &first_written, member, operand, NULL);
    }
  }
  return buffers;
}

// Marks them all, and then takes the mark from those that would be diverted in spite of it.
bool mark_overwrites(Variant *variant) {
  const Function *body = variant->body;
  Tensors new_values = {0};
  FOR_EACH (stage, body->stages) {
    Tensors results = stage_results(stage);
    FOR_EACH (result, results)
      if (result->param && overwrites_old_value(result->param)) {
        result->overwrites = true;
        PUSH(body->ir->arena, new_values, result);
      }
  }
  if (!new_values.count)
    return false;
  Buffers trial = assign_buffers(body, marked_groups(body), &(Schedule){0});
  bool has_marks = false;
  FOR_EACH (value, new_values) {
    has_marks |= value->overwrites = !map_get(&trial.diverted, value->param);
    if (!value->overwrites)
      REMARK(body->ir, REMARK_COPIED, value->stage->position, value->param->name,
             "its new value goes to a temporary first, as the old one is still read");
  }
  return has_marks;
}

Tensor *buffer_of_param(Buffers *buffers, const Param *param, const Tensor *like) {
  Tensor *buffer = map_get(&buffers->of_param, param);
  if (buffer)
    return buffer;
  buffer = buffer_create(like, param);
  buffer->shape[0] = strided_span(like, strides_of(buffers, param));
  map_put(&buffers->of_param, param, buffer);
  return buffer;
}

Tensor *buffer_of(Buffers *buffers, const Tensor *tensor) {
  tensor = last_version(buffers, tensor);
  Tensor *buffer = map_get(&buffers->of_tensor, tensor);
  if (buffer)
    return buffer;
  if (tensor->param && tensor->stage)
    buffer = map_get(&buffers->diverted, tensor->param);
  if (!buffer)
    buffer = tensor->param ? buffer_of_param(buffers, tensor->param, tensor)
                           : add_temporary(buffers, tensor);
  map_put(&buffers->of_tensor, tensor, buffer);
  return buffer;
}
