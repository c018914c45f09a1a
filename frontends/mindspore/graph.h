// What a kernel file of any form says: arguments, and ops in order of dependence. A graph may hold
// ops, types and layouts that kiln cannot compile.
#ifndef KILN_FRONTENDS_MINDSPORE_GRAPH_H
#define KILN_FRONTENDS_MINDSPORE_GRAPH_H

#include "frontends/yaml/members.h"
#include "ir/array.h"
#include "ir/support/map.h"

typedef struct Extents {
  int count;
  int64_t items[MAX_RANK];
} Extents;

// One mention of a tensor. Each repeats its type and shape.
typedef struct Port {
  const char *name;
  Position position;
  const char *type_name, *format;
  DType type; // a complex number is a last axis of two
  bool has_type, is_complex;
  Extents stored; // as it lies in memory; a negative size is known only at run time
  Extents shape;  // as ops see it
  // Where those differ, axis `i` of `shape` is axis `order[i]` of `stored`. Else NULL.
  const int *order;
  bool is_fake;                  // nobody wants this result
  const Yaml *literal;           // of an operand that is written out
  const struct Port *definition; // of any other operand or an output: an input or a result
} Port;

typedef LIST(Port *) Ports;

// One that is known only by its position has no name.
typedef struct GraphAttr {
  const char *name;
  const Yaml *value;
} GraphAttr;

typedef struct GraphOp {
  const char *name;
  Position position;
  Ports operands, results; // NULL for one that is absent
  LIST(GraphAttr) attrs;
  bool hides_attrs; // the file's form leaves them out
} GraphOp;

typedef struct KernelGraph {
  Diagnostics *diagnostics;
  const char *name; // NULL if the file has none
  Position position;
  bool is_tbe;
  Ports inputs, outputs;
  LIST(GraphOp *) ops;
  Map definitions; // from a name to the input or result that has it
} KernelGraph;

// Each fills in an empty graph from the object that has `op_desc`, `op_list` or `inputs`.
void read_fused_kernel(KernelGraph *graph, const Yaml *object);
void read_tbe_scope(KernelGraph *graph, const Yaml *object);
void read_tbe_single(KernelGraph *graph, const Yaml *object);

// Reads a tensor's descriptor, whose name and type are under these keys.
Port *port_read(const KernelGraph *graph, const Yaml *object, const char *name_key,
                const char *type_key);
Extents extents_read(Diagnostics *diagnostics, const Yaml *list);

// Adds an op with this name, and with the attrs in a list of objects that may be NULL.
GraphOp *graph_add_op(KernelGraph *graph, const Yaml *name, const Yaml *attrs);

// Gives the port's name a meaning, or finds the one that it has.
void graph_define(KernelGraph *graph, const Port *port);
void graph_resolve(const KernelGraph *graph, Port *port);

// Its size in memory, or -1 if the file does not settle that.
int64_t port_bytes(const Port *port);

// For people: `f16[2, 1, 8, 8, 16] in NC1HWC0`. A plain layout is not named.
const char *port_text(Arena *arena, const Port *port);

// Whether its layout is a row-major array with no blocks or padding.
bool port_is_plain(const Port *port);

#endif
