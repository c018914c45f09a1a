// Reads the files that MindSpore writes for TBE, the compiler of Ascend's kernels. In 2019 a single
// op had a form of its own; later it is a fusion scope with the id -1.
#include <string.h>

#include "frontends/mindspore/graph.h"

// Whether two layouts have a letter for each axis, and the same ones.
static bool are_permutations(const char *a, const char *b, size_t rank) {
  if (strlen(a) != rank || strlen(b) != rank)
    return false;
  for (const char *letter = a; *letter; letter++)
    if (strchr(letter + 1, *letter) || !strchr(b, *letter))
      return false;
  return true;
}

// Attrs count axes in the original order, so ops see a tensor that is only transposed in that.
static void restore_order(const KernelGraph *graph, Port *port, const Yaml *object) {
  const char *original = member_text(graph->diagnostics, object, "ori_format");
  const Yaml *sizes = member_find(object, "ori_shape");
  size_t rank = (size_t)port->stored.count;
  if (!original || !sizes || strcmp(original, port->format) == 0 ||
      !are_permutations(original, port->format, rank))
    return;
  Extents shape = extents_read(graph->diagnostics, sizes);
  int *order = NEW_ARRAY(graph->diagnostics->arena, int, rank);
  if (!port_is_plain(port) || shape.count != port->stored.count)
    return;
  FOR_EACH (size, shape) {
    order[size_at] = (int)(strchr(port->format, original[size_at]) - port->format);
    if (port->stored.items[order[size_at]] != size)
      return;
  }
  port->shape = shape;
  port->order = order;
}

// NULL if the tensor is absent.
static Port *read_port(const KernelGraph *graph, const Yaml *object) {
  if (member_is(object, "valid", "false") || member_is(object, "shape", "NULL"))
    return NULL;
  Port *port =
      port_read(graph, object, "name", member_find(object, "dtype") ? "dtype" : "data_type");
  restore_order(graph, port, object);
  return port;
}

static Ports read_ports(const KernelGraph *graph, const Yaml *list) {
  Items objects = item_leaves(graph->diagnostics->arena, list);
  Ports ports = {0};
  FOR_EACH (object, objects)
    PUSH(graph->diagnostics->arena, ports, read_port(graph, object));
  return ports;
}

static Port *mention(const KernelGraph *graph, const Port *definition) {
  Port *port = arena_copy(graph->diagnostics->arena, definition, sizeof *definition);
  port->definition = definition;
  return port;
}

// Each operand and result of a single op is an argument, whatever its name.
static void read_arguments(KernelGraph *graph, GraphOp *op, const Yaml *inputs,
                           const Yaml *outputs) {
  Arena *arena = graph->diagnostics->arena;
  Ports operands = read_ports(graph, inputs);
  FOR_EACH (operand, operands) {
    PUSH(arena, op->operands, operand ? mention(graph, operand) : NULL);
    if (operand)
      PUSH(arena, graph->inputs, operand);
  }
  op->results = read_ports(graph, outputs);
  FOR_EACH (result, op->results)
    if (result)
      PUSH(arena, graph->outputs, mention(graph, result));
}

void read_tbe_single(KernelGraph *graph, const Yaml *object) {
  Diagnostics *diagnostics = graph->diagnostics;
  graph->is_tbe = true;
  graph->name = member_text(diagnostics, object, "kernel_name");
  GraphOp *op = graph_add_op(graph, member_require(diagnostics, object, "name"),
                             member_find(object, "attrs"));
  read_arguments(graph, op, member_find(object, "inputs"), member_find(object, "outputs"));
}

// The first scopes had no attrs, and those that came next had only their values.
static GraphOp *add_op(KernelGraph *graph, const Yaml *object, bool hides_attrs) {
  const Yaml *attrs = member_find(object, "attrs");
  const Yaml *values = attrs ? NULL : member_find(object, "attr_desc");
  GraphOp *op = graph_add_op(graph, member_require(graph->diagnostics, object, "type"), attrs);
  op->hides_attrs = hides_attrs && !attrs && !values;
  for (int i = 0; values && i < values->entries.count; i++)
    PUSH(graph->diagnostics->arena, op->attrs, (GraphAttr){NULL, values->entries.items[i].value});
  return op;
}

// A tensor that several ops read has a node and an argument for each.
static void read_data(KernelGraph *graph, const Yaml *object) {
  Ports inputs = read_ports(graph, member_require(graph->diagnostics, object, "output_desc"));
  FOR_EACH (input, inputs) {
    if (input)
      PUSH(graph->diagnostics->arena, graph->inputs, input);
    if (input && !map_get_named(&graph->definitions, input->name))
      graph_define(graph, input);
  }
}

static bool marks_reuse(const Yaml *object) {
  const Yaml *shape = member_find(object, "shape");
  return shape && shape->kind == YAML_LIST && !shape->entries.count;
}

// A result that is used more than once adds a descriptor without a shape at the end, and its number
// is twice among the `output_index`es.
static void read_results(KernelGraph *graph, GraphOp *op, const Yaml *list, Map *reused) {
  Diagnostics *diagnostics = graph->diagnostics;
  Items objects = item_leaves(diagnostics->arena, list);
  FOR_EACH (object, objects)
    if (!object_at || !marks_reuse(object))
      PUSH(diagnostics->arena, op->results, read_port(graph, object));
  FOR_EACH (result, op->results)
    if (result)
      graph_define(graph, result);
  if (objects.count == op->results.count)
    return;
  int *mentions = NEW_ARRAY(diagnostics->arena, int, op->results.count);
  FOR_EACH (object, objects) {
    const Yaml *index = member_find(object, "output_index");
    int64_t number = index ? item_integer(diagnostics, index) : 0;
    if (number < 0 || number >= op->results.count)
      fail(diagnostics, object->position, "this is no output of %s, which has %d", op->name,
           op->results.count);
    if (mentions[number]++ && op->results.items[number])
      map_add(reused, op->results.items[number]);
  }
}

// A scope does not name its outputs. They are the results that it does not read itself, and those
// that are reused, since a scope is a chain.
static void read_fusion(KernelGraph *graph, Items nodes, bool hides_attrs) {
  Arena *arena = graph->diagnostics->arena;
  Map read = {.arena = arena};
  Map reused = {.arena = arena};
  FOR_EACH (node, nodes)
    if (member_is(node, "type", "Data"))
      read_data(graph, node);
  FOR_EACH (node, nodes) {
    if (member_is(node, "type", "Data"))
      continue;
    GraphOp *op = add_op(graph, node, hides_attrs);
    op->operands = read_ports(graph, member_find(node, "input_desc"));
    FOR_EACH (operand, op->operands)
      if (operand) {
        graph_resolve(graph, operand);
        map_add(&read, operand->definition);
      }
    read_results(graph, op, member_find(node, "output_desc"), &reused);
  }
  FOR_EACH (op, graph->ops)
    FOR_EACH (result, op->results)
      if (result && (!map_get(&read, result) || map_get(&reused, result)))
        PUSH(arena, graph->outputs, mention(graph, result));
}

void read_tbe_scope(KernelGraph *graph, const Yaml *object) {
  Diagnostics *diagnostics = graph->diagnostics;
  graph->is_tbe = true;
  graph->name = member_text(diagnostics, object, "fusion_op_name");
  Items nodes = item_leaves(diagnostics->arena, member_find(object, "op_list"));
  int op_count = 0;
  FOR_EACH (node, nodes)
    op_count += !member_is(node, "type", "Data");
  if (!member_is(object, "scope_id", "-1") || op_count != 1) {
    read_fusion(graph, nodes, !member_find(object, "scope_id"));
    return;
  }
  FOR_EACH (node, nodes)
    if (!member_is(node, "type", "Data"))
      read_arguments(graph, add_op(graph, node, false), member_find(node, "input_desc"),
                     member_find(node, "output_desc"));
}
