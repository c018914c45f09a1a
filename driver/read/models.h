// ONNX models on their way through the driver: what users bind in them, and by which names.
#ifndef KILN_DRIVER_READ_MODELS_H
#define KILN_DRIVER_READ_MODELS_H

#include "driver/call/bind.h"
#include "frontends/onnx/onnx.h"

typedef struct Models {
  ModelOptions options;
  ModelPorts ports; // of those that have been read
} Models;

// Fails unless each constant is for an input or a dimension of some model.
void models_check_constants(const Models *models, Diagnostics *diagnostics);

// Lets the model that is read next bind those of a call's arguments that it needs to.
void models_offer(Models *models, Bindings bindings, Arena *arena);

// If a model's function would refuse the call's sizes, has the next reading bind them, and says so.
// Constant sizes need none of the assumptions that open ones do.
bool models_bind_sizes(Models *models, const Call *call);

// The bindings that the model has left, each under its parameter's name.
Bindings models_arguments(const Models *models, Bindings bindings, Diagnostics *diagnostics);

// The name that a model has for an output, if it suits a file, or else the parameter's.
const char *models_file_stem(const Models *models, const char *name);

#endif
