// A port goes by its spelling in the model as well as by its parameter's name.
#include "driver/read/models.h"

#include <string.h>

#include "driver/names.h"

void models_check_constants(const Models *models, Diagnostics *diagnostics) {
  Arena *arena = diagnostics->arena;
  Names known = {0};
  FOR_EACH (port, models->ports)
    if (port.kind != PARAM_OUTPUT && models->options.constants.count)
      names_add(arena, &known, port.name);
  FOR_EACH (constant, models->options.constants)
    if (!port_named(models->ports, constant.name))
      fail(diagnostics, NOWHERE,
           "--const names '%s', which no ONNX model has as an input or a dimension%s",
           constant.name, known.count ? names_advice(arena, known, constant.name) : "");
}

void models_offer(Models *models, Bindings bindings, Arena *arena) {
  FOR_EACH (binding, bindings)
    PUSH(arena, models->options.arguments, (Given){binding.name, binding.value});
}

bool models_bind_sizes(Models *models, const Call *call) {
  if (!models->ports.count || !find_failed_check(call->function, call->arguments))
    return false;
  models->ports = (ModelPorts){0};
  models->options.binds_sizes = true;
  return true;
}

Bindings models_arguments(const Models *models, Bindings bindings, Diagnostics *diagnostics) {
  Map given = {.arena = diagnostics->arena};
  FOR_EACH (constant, models->options.constants)
    map_add(&given, port_named(models->ports, constant.name));
  Bindings left = {0};
  FOR_EACH (binding, bindings) {
    const ModelPort *port = port_named(models->ports, binding.name);
    if (port && !map_add(&given, port))
      fail(diagnostics, NOWHERE, "'%s' is given twice", binding.name);
    if (!port || !port->is_bound)
      PUSH(diagnostics->arena, left,
           (ArgumentBinding){port ? port->name : binding.name, binding.value});
  }
  return left;
}

static bool suits_file(const char *name) {
  enum { LONGEST_STEM = 200 };
  for (const char *at = name; *at; at++)
    if (*at == '/' || (unsigned char)*at < ' ')
      return false;
  return *name && *name != '.' && strlen(name) <= LONGEST_STEM;
}

const char *models_file_stem(const Models *models, const char *name) {
  const ModelPort *own = NULL;
  FOR_EACH_REVERSED (port, models->ports) {
    if (port.kind == PARAM_OUTPUT && strcmp(port.name, name) == 0)
      own = &models->ports.items[port_at];
    else if (own && port.kind == PARAM_OUTPUT && strcmp(port.spelling, own->spelling) == 0)
      own = NULL;
  }
  return own && suits_file(own->spelling) ? own->spelling : name;
}
