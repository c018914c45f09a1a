// Tensors never change, but buffers do: a scatter overwrites its base, and an inout's new value
// overwrites its old one, as an output that is `in_place` may its input. This file decides where
// that is safe, and adds copies where it is not.
#include "passes/schedule/buffers.h"

#include "ir/tensor/signature.h"
#include "passes/guards/logic.h"

void copy_shared_bases(Function *function) {
  Arena *arena = function->ir->arena;
  Map overwritten = {.arena = arena};
  Map shared = overwritten;
  FOR_EACH (stage, function->stages) {
    if (stage->base && !map_add(&overwritten, stage->base))
      map_add(&shared, stage->base);
    Exprs nodes = stage_nodes(stage);
    FOR_EACH (node, nodes)
      if (node->kind == EXPR_LOAD && map_get(&overwritten, node->tensor))
        map_add(&shared, node->tensor);
  }
  Stages all = function->stages;
  function->stages = (Stages){0};
  FOR_EACH (stage, all) {
    if (stage->base && (stage->base->param || map_get(&shared, stage->base))) {
      function->ir->position = stage->position;
      PUSH(arena, function->stages, stage_copy(stage->base));
      stage->base = LAST(function->stages)->fields[0].tensor;
    }
    PUSH(arena, function->stages, stage);
  }
}

static bool is_old_value(const Tensor *tensor) {
  return !tensor->stage && param_keeps_elements(tensor->param);
}

bool overwrites_old_value(const Param *param) {
  return param_keeps_elements(param) || param->in_place;
}

// The argument whose result may replace what a node reads, or NULL.
static const Param *overwriter_of(const Expr *node) {
  if (node->kind != EXPR_LOAD || node->tensor->stage)
    return NULL;
  const Param *param = node->tensor->param;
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

// The argument whose old value a field would replace, or NULL. A copy onto itself does not count.
static const Param *inout_written(const Buffers *buffers, const Stage *stage, int field) {
  const Param *param = last_version(buffers, stage->fields[field].tensor)->param;
  bool is_idle = copies_inout(stage) && stage->fields[0].value->tensor->param == param;
  return param && overwrites_old_value(param) && !is_idle ? param : NULL;
}

// Within its writer's kernel an old element may be read where it is about to be written.
static bool reads_before_writing(const Member *reader, const Expr *load, const Member *writer) {
  const Param *read = load->tensor->param;
  if (reader->group != writer->group || writer->stage->kind == STAGE_SCATTER ||
      (read->in_place && !params_coincide(read, read->in_place)))
    return false;
  Rewriter rewriter = member_rewriter(reader, NULL, NULL);
  FOR_EACH (axis, writer->stage->axes)
    if (rewrite_index(&rewriter, load->indices[axis_at]) != map_get(&writer->axes, axis))
      return false;
  return true;
}

static Tensor *add_temporary(Buffers *buffers, const Tensor *like) {
  PUSH(like->ir->arena, buffers->schedule->temporaries, buffer_create(like, NULL));
  return LAST(buffers->schedule->temporaries);
}

static const Tensor *result_for(const Buffers *buffers, const Member *writer, const Param *param) {
  int field = 0;
  while (inout_written(buffers, writer->stage, field) != param)
    field++;
  return writer->stage->fields[field].tensor;
}

static void divert_if_read_late(Buffers *buffers, const Member *reader, const Map *first_writer) {
  Exprs nodes = stage_nodes(reader->stage);
  FOR_EACH (node, nodes) {
    const Param *param = overwriter_of(node);
    const Member *writer = param ? map_get(first_writer, param) : NULL;
    if (writer && !reads_before_writing(reader, node, writer) &&
        !map_get(&buffers->diverted, param))
      map_put(&buffers->diverted, param,
              add_temporary(buffers, result_for(buffers, writer, param)));
  }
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
  FOR_EACH_REVERSED (stage, function->stages)
    if (stage->base)
      map_put(&buffers.overwritten, stage->base, last_version(&buffers, stage->fields[0].tensor));
  Map first_writer = empty;
  FOR_EACH (group, grouping.groups) {
    FOR_EACH (member, group->members)
      for (int i = 0; i < member->stage->field_count; i++) {
        const Param *param = inout_written(&buffers, member->stage, i);
        if (param && !map_get(&first_writer, param))
          map_put(&first_writer, param, member);
      }
    FOR_EACH (member, group->members)
      divert_if_read_late(&buffers, member, &first_writer);
  }
  return buffers;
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
