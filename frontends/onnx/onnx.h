// ONNX models to tensor IR. A model becomes one function, which is named after its file.
#ifndef KILN_FRONTENDS_ONNX_ONNX_H
#define KILN_FRONTENDS_ONNX_ONNX_H

#include "frontends/vfs.h"
#include "ir/tensor/function.h"

#define ONNX_EXTENSION ".onnx"
#define LARGEST_MODEL ((size_t)INT32_MAX) // protobuf's own limit

// A value for an input or a dimension: the path of a .npy file, or the text of a number.
typedef struct Given {
  const char *name, *value;
} Given;

typedef LIST(Given) Givens;

// Of the two ports of a cache that is updated in place.
typedef struct CacheRole {
  const void *node; // that extends the one into the other; NULL for any other port
  int axis;
  bool has_room; // the model itself declares more than is in use
} CacheRole;

// An input, output or dimension of a model that was read, or its seed or capacity.
typedef struct ModelPort {
  ParamKind kind;
  const char *spelling; // in the model; NULL for a dimension without a name
  const char *name;     // an identifier
  bool is_bound;        // it was given a value at compile time, and so is no parameter
  bool is_added;        // by kiln: the seed or a capacity
  const char *purpose;  // if so, the name that it would like
  bool is_demanded;     // an attempt to read the model needed its value
  DType type;           // if so
  CacheRole cache;
} ModelPort;

typedef LIST(ModelPort) ModelPorts;

typedef struct ModelOptions {
  Givens constants; // bound wherever a model has their names
  Givens arguments; // of the only call that will be made; bound only if the model needs it
  bool binds_sizes; // each dimension is bound to its size in the arguments
  bool has_cache_in_place;
} ModelOptions;

// Whether a file has the extension, or starts as a model does and no text can.
bool source_is_onnx(const Source *source);

// Appends the model's ports. Fails after reporting all the errors that it can find.
Function *read_onnx(Vfs *vfs, const Source *source, const ModelOptions *options, ModelPorts *ports,
                    Diagnostics *diagnostics);

// The input or dimension that a user means by a name, or NULL.
const ModelPort *port_named(ModelPorts ports, const char *name);

#endif
