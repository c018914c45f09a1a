// The order in which to import nodes. ONNX asks for a topological order, which not all files have.
#ifndef KILN_FRONTENDS_ONNX_ORDER_H
#define KILN_FRONTENDS_ONNX_ORDER_H

#include "frontends/onnx/graph.h"

typedef LIST(const NodeProto *) NodeProtos;

// Each node after those whose outputs it or its subgraphs read, and otherwise as they are given.
// The frame has the names that are defined before them. Fails if they form a cycle.
NodeProtos nodes_in_order(const Frame *frame, NodeProto *const *nodes, size_t count);

#endif
