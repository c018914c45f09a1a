// A topological sort by depth-first search. It has a stack of its own, since a chain of nodes may
// be as long as the graph.
#include "frontends/onnx/order.h"

#include "frontends/onnx/survey.h"

typedef LIST(const char *) Spellings;

typedef struct Vertex {
  const NodeProto *node;
  Spellings reads; // that are yet to be followed
  enum { UNSEEN, ON_STACK, PLACED } state;
} Vertex;

static Spellings names_read(Arena *arena, const NodeProto *node);

static Map names_defined(Arena *arena, const GraphProto *graph) {
  Map names = {.arena = arena};
  for (size_t i = 0; i < graph->n_input; i++)
    map_add_named(&names, or_empty(graph->input[i]->name));
  for (size_t i = 0; i < graph->n_initializer; i++)
    map_add_named(&names, or_empty(graph->initializer[i]->name));
  for (size_t i = 0; i < graph->n_sparse_initializer; i++)
    if (graph->sparse_initializer[i]->values)
      map_add_named(&names, or_empty(graph->sparse_initializer[i]->values->name));
  for (size_t i = 0; i < graph->n_node; i++)
    for (size_t j = 0; j < graph->node[i]->n_output; j++)
      map_add_named(&names, graph->node[i]->output[j]);
  return names;
}

// The names that a subgraph takes from around it. The decoder has limited how deep graphs nest.
static void add_captures(Arena *arena, Spellings *reads, const GraphProto *graph) {
  Map seen = names_defined(arena, graph);
  for (size_t i = 0; i < graph->n_node; i++) {
    Spellings inner = names_read(arena, graph->node[i]);
    FOR_EACH (name, inner)
      if (map_add_named(&seen, name))
        PUSH(arena, *reads, name);
  }
  for (size_t i = 0; i < graph->n_output; i++)
    if (map_add_named(&seen, or_empty(graph->output[i]->name)))
      PUSH(arena, *reads, or_empty(graph->output[i]->name));
}

static Spellings names_read(Arena *arena, const NodeProto *node) {
  Spellings reads = {0};
  for (size_t i = 0; i < node->n_input; i++)
    PUSH(arena, reads, node->input[i]);
  for (size_t i = 0; i < node->n_attribute; i++)
    if (node->attribute[i]->g)
      add_captures(arena, &reads, node->attribute[i]->g);
  return reads;
}

static bool is_visible(const Frame *frame, const char *name) {
  return frame && (frame_has(frame, name) || is_visible(frame->outer, name));
}

static void place_from(Importer *importer, const Map *producers, Vertex *root, NodeProtos *order) {
  Arena *arena = producers->arena;
  LIST(Vertex *) stack = {0};
  PUSH(arena, stack, root);
  while (stack.count) {
    Vertex *top = LAST(stack);
    top->state = top->reads.count ? ON_STACK : PLACED;
    if (top->state == PLACED) {
      PUSH(arena, *order, top->node);
      stack.count--;
      continue;
    }
    const char *name = top->reads.items[--top->reads.count];
    Vertex *producer = map_get_named(producers, name);
    if (producer && producer->state == ON_STACK)
      importer_refuse(importer,
                      "the nodes form a cycle: %s reads '%s', which depends on it; export the "
                      "model again",
                      node_title(arena, top->node), name);
    if (producer && producer->state == UNSEEN)
      PUSH(arena, stack, producer);
  }
}

static NodeProtos sort_nodes(const Frame *frame, NodeProto *const *nodes, size_t count) {
  Arena *arena = frame->entries.arena;
  Map producers = {.arena = arena};
  Vertex *vertices = NEW_ARRAY(arena, Vertex, count);
  for (size_t i = 0; i < count; i++) {
    vertices[i] = (Vertex){nodes[i], names_read(arena, nodes[i]), UNSEEN};
    for (size_t j = 0; j < nodes[i]->n_output; j++) {
      const char *name = nodes[i]->output[j];
      if (*name && !is_visible(frame, name) && !map_get_named(&producers, name))
        map_put_named(&producers, name, &vertices[i]);
    }
  }
  NodeProtos order = {0};
  for (size_t i = 0; i < count; i++)
    if (vertices[i].state == UNSEEN)
      place_from(frame->importer, &producers, &vertices[i], &order);
  return order;
}

NodeProtos nodes_in_order(const Frame *frame, NodeProto *const *nodes, size_t count) {
  if (!count)
    return (NodeProtos){0};
  NodeProtos *order = MAP_RECORD(&frame->importer->model->orders, (const void *)nodes, NodeProtos);
  if (!order->count)
    *order = sort_nodes(frame, nodes, count);
  return *order;
}
