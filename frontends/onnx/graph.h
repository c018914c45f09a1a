// Graphs and the model's own functions, node by node. All of them are written out in place.
#ifndef KILN_FRONTENDS_ONNX_GRAPH_H
#define KILN_FRONTENDS_ONNX_GRAPH_H

#include "frontends/onnx/importer.h"

// Of the run-time loops around a node, from the innermost out.
typedef struct Counters {
  const Index *counter;
  const struct Counters *outer;
} Counters;

// What the names in a graph or a function stand for: a tensor, a sequence as a tuple, or an empty
// optional as None.
typedef struct Frame {
  Importer *importer;
  struct Frame *outer; // whose names a subgraph sees
  Path path;
  const Counters *counters;
  int64_t opset;
  Map attributes; // of the call of the function that this is in
  int depth;
  Map entries;
} Frame;

// A frame with the main graph's initializers.
Frame main_frame(Importer *importer);

// Imports all the nodes that it can, and fails if there is one that it cannot.
void import_main_nodes(Frame *frame);

// The outputs of a graph inside a node of the frame, which is reached where the path holds.
Objects import_subgraph(Frame *outer, Path path, const GraphProto *graph, Objects inputs);

bool frame_has(const Frame *frame, const char *name);
Object frame_find(Frame *frame, const char *name); // None for the empty name
void frame_replace(Frame *frame, const char *name, Value value, int short_bits);

#endif
