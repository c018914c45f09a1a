// The past is a slice of its inout, so the nodes that only ask for its shape need not change.
#include "frontends/onnx/caches.h"

#include <string.h>

#include "frontends/onnx/operators/movement.h"
#include "frontends/onnx/ports.h"
#include "ir/numpy/outputs.h"
#include "ir/tensor/conditions.h"

// The input and the output that a node has for the first of its caches.
static const struct {
  const char *name;
  size_t input, output, count;
  bool has_room;
} extenders[] = {{"Concat", 0, 0, 1, false},
                 {"Attention", 4, 1, 2, false},
                 {"MultiHeadAttention", 6, 1, 2, false},
                 {"GroupQueryAttention", 3, 1, 2, true}};

static ModelPort *port_spelt(const Model *model, ParamKind kind, const char *spelling) {
  FOR_EACH (port, model->ports)
    if (port.kind == kind && *spelling && strcmp(port.spelling, spelling) == 0)
      return &model->ports.items[port_at];
  return NULL;
}

static const ShapeProto *shape_of_port(const Model *model, const ModelPort *port) {
  const GraphProto *graph = model->proto->graph;
  size_t number = (size_t)(port - model->ports.items);
  return declared_shape(number < graph->n_input ? graph->input[number]
                                                : graph->output[number - graph->n_input]);
}

// -1 if it is not one whose size is open.
static int growing_axis(const Model *model, const NodeProto *node, const ModelPort *past,
                        bool has_room) {
  const ShapeProto *shape = shape_of_port(model, past);
  int64_t axis = 2;
  for (size_t i = 0; i < node->n_attribute; i++)
    axis = strcmp(or_empty(node->attribute[i]->name), "axis") == 0 ? node->attribute[i]->i : axis;
  axis += shape && axis < 0 ? (int64_t)shape->n_dim : 0;
  return shape && axis >= 0 && (size_t)axis < shape->n_dim &&
                 (has_room || !axis_has_size(shape->dim[axis]))
             ? (int)axis
             : -1;
}

static bool mark_caches(Model *model, const NodeProto *node, int kind) {
  bool found = false;
  for (size_t i = 0; i < extenders[kind].count; i++) {
    size_t input = extenders[kind].input + i, output = extenders[kind].output + i;
    ModelPort *past =
        input < node->n_input ? port_spelt(model, PARAM_INPUT, node->input[input]) : NULL;
    ModelPort *present =
        output < node->n_output ? port_spelt(model, PARAM_OUTPUT, node->output[output]) : NULL;
    int axis = past && present && !past->cache.node
                   ? growing_axis(model, node, past, extenders[kind].has_room)
                   : -1;
    if (axis < 0)
      continue;
    past->cache = present->cache = (CacheRole){node, axis, extenders[kind].has_room};
    found = true;
  }
  return found;
}

void find_caches(Model *model) {
  const GraphProto *graph = model->proto->graph;
  bool found = false;
  for (size_t i = 0; model->options->has_cache_in_place && i < graph->n_node; i++)
    for (int kind = 0; kind < COUNT_OF(extenders); kind++) {
      const NodeProto *node = graph->node[i];
      bool is_other_attention = kind == 1 && strcmp(or_empty(node->domain), "com.microsoft") == 0;
      if (strcmp(or_empty(node->op_type), extenders[kind].name) == 0 && !is_other_attention &&
          (kind || node->n_input == 2))
        found |= mark_caches(model, node, kind);
    }
  if (model->options->has_cache_in_place && !found)
    fail(model->diagnostics, model->position,
         "--kv-in-place needs an input that a Concat or an attention extends into an output, and "
         "this "
         "model has none; export it with its past keys and values");
}

typedef struct Cache {
  const Param *inout;
  const NodeProto *node;
} Cache;

Value import_cache(Importer *importer, Param *inout, const ModelPort *port, Shape shape) {
  Builder *builder = &importer->builder;
  Value past = value_of_tensor(inout->tensor);
  if (!port->cache.has_room) {
    const Index *length = shape.items[port->cache.axis];
    builder_require(builder, condition_at_most(length, inout->tensor->shape[port->cache.axis]),
                    "the cache has room for the past");
    past = cut_along(builder, past, port->cache.axis, index_constant(builder->ir, 0), length);
  }
  *MAP_RECORD(&importer->caches, past.tensor, Cache) = (Cache){inout, port->cache.node};
  return past;
}

bool is_cache(const Importer *importer, Value past) {
  return past.tensor && map_get(&importer->caches, past.tensor);
}

void update_cache(Site *site, Value past, Value present) {
  const Cache *cache =
      is_cache(site->importer, past) ? map_get(&site->importer->caches, past.tensor) : NULL;
  if (cache && cache->node == site->node)
    store_output(site->builder, cache->inout, present);
}

Value append_to_past(Site *site, Value past, Value fresh, int axis) {
  const Cache *cache =
      is_cache(site->importer, past) ? map_get(&site->importer->caches, past.tensor) : NULL;
  site_let(site, "old", past);
  site_let(site, "fresh", fresh);
  site_let_integer(site, "along", axis);
  if (!cache || cache->node != site->node)
    return site_value(site, "concatenate((old, fresh), along)");
  site_let(site, "room", value_of_tensor(cache->inout->tensor));
  site_run(site, "begin = old.shape[along]; end = begin + fresh.shape[along]");
  site_require(site, "end <= room.shape[along]", "the cache has room for the new keys and values");
  Text before = {.arena = site->ir->arena};
  for (int i = 0; i < axis; i++)
    text_put(&before, ":, ");
  site_run(site, arena_format(before.arena, "room[%sbegin:end] = fresh", text_string(&before)));
  update_cache(site, past, site_value(site, "room"));
  return cut_along(site->builder, site_value(site, "room"), axis, index_constant(site->ir, 0),
                   site_size(site, "end"));
}

bool have_one_size(const Model *model, const char *input, const char *output, size_t axis) {
  const ModelPort *ports[] = {port_spelt(model, PARAM_INPUT, input),
                              port_spelt(model, PARAM_OUTPUT, output)};
  const AxisProto *axes[2];
  for (int i = 0; i < 2; i++) {
    const ShapeProto *shape = ports[i] ? shape_of_port(model, ports[i]) : NULL;
    if (!shape || axis >= shape->n_dim)
      return false;
    axes[i] = shape->dim[axis];
  }
  if (axes[0]->value_case != axes[1]->value_case)
    return false;
  return axis_has_size(axes[0])
             ? axes[0]->dim_value == axes[1]->dim_value
             : axes[0]->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM &&
                   strcmp(or_empty(axes[0]->dim_param), or_empty(axes[1]->dim_param)) == 0;
}
