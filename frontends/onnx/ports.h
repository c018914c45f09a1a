// A model's inputs, outputs and dimensions as parameters, or as values that the user has bound.
#ifndef KILN_FRONTENDS_ONNX_PORTS_H
#define KILN_FRONTENDS_ONNX_PORTS_H

#include "frontends/onnx/graph.h"

// Names the ports, once for all attempts.
void list_ports(Model *model);

// Defines each input in the main graph's frame, which has its initializers. Those that the options
// name as constants are bound. A second body has the parameters of the first.
void import_inputs(Frame *frame);

Param *param_named(const Function *function, const char *name); // or NULL

// The key of the model's random numbers. It becomes a port when it is first asked for.
Value import_seed(Importer *importer);

const char *port_title(Arena *arena, const ModelPort *port); // the input 'x'

// Fails because `what` depends on an input's elements or on a dimension. If the options have a
// value for that, the next attempt finds it bound.
_Noreturn void demand_port(Importer *importer, const Param *param, const char *what);

// Binds the ports that were demanded to made-up values, so that another attempt finds the demands
// behind them. Integers rise by `step` from `1 - step`. Says whether there were any such ports.
bool guess_demanded_ports(Model *model, int step);

// The options for all the ports that were demanded; NULL unless there are several.
const char *demanded_options(const Model *model);

// The bound of the sizes from the data that have no other. The first use adds it.
const Index *import_capacity(Importer *importer);

#endif
