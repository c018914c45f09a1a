// The state of one attempt to import a model. An attempt that finds it must know an input or a
// dimension binds it, if it has been given a value, and then another attempt is made.
#ifndef KILN_FRONTENDS_ONNX_IMPORTER_H
#define KILN_FRONTENDS_ONNX_IMPORTER_H

#include "frontends/formula.h"
#include "frontends/onnx/messages.h"
#include "frontends/onnx/onnx.h"

// What lasts from one attempt to the next.
typedef struct Model {
  Diagnostics *diagnostics;
  Vfs *vfs;
  const ModelOptions *options;
  const Source *file;
  const ModelProto *proto;
  Position position;
  Catalog catalog;
  Map operators;     // from a name to its first row
  Map functions;     // the model's own, by `function_key`
  Map orders;        // from a graph's nodes to their NodeProtos
  Map arrays;        // from a message to its elements
  ModelPorts ports;  // the graph's inputs, its outputs, the dimensions, and then any seed
  Map names;         // of the ports
  Map axes;          // from an input's axis to the number of its dimension's port
  bool has_one_body; // the general one is not wanted, or could not be made
  Map open_axes;     // from the name of an output to the AxisSet that has lengths in either body
  int open_count;    // of those axes
  Map bound;         // from a port's name to its Array
} Model;

// A model is imported with the sizes that calls usually have: those that broadcast are equal, and a
// slice's bound has its usual sign. If that assumed anything, it is imported again for all sizes.
typedef enum Body { BODY_PLAIN, BODY_USUAL, BODY_GENERAL } Body;

typedef struct Importer {
  Model *model;
  Ir *ir;
  Builder builder;
  Map consts;          // from an Array to its Value
  Map names;           // of the consts
  Map declared_shapes; // by the input's parameter
  // The rest belongs to one body.
  Body body;       // BODY_PLAIN until it assumes something
  Map numbers;     // as `consts`, for arrays of one element or none
  Map caches;      // by the tensor of the past
  Map joint_sizes; // from a size to the Sizes that broadcast to it
  int nodes_left;  // which loops and functions may be written out to
  int steps_left;  // of computing at compile time
  uint32_t draws;  // of random numbers, so far
  enum { FAILURE_PLAIN, FAILURE_ADVISED, FAILURE_LOCATED } failure; // how far its message has come
} Importer;

// Whether to take the usual case, with a check on entry, where sizes allow another.
bool importer_assumes(Importer *importer);

// Fails with a message for ONNX's users. Those of the tensor functions lose their advice, which is
// about descriptions.
PRINTF_LIKE(2, 3) _Noreturn void importer_refuse(Importer *importer, const char *format, ...);

#endif
