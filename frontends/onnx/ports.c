// A port keeps its name whichever others are bound. Those that are identifiers already choose
// first.
#include "frontends/onnx/ports.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

#include "frontends/foreign.h"
#include "frontends/formula.h"
#include "frontends/onnx/caches.h"
#include "frontends/onnx/tensors.h"
#include "ir/npy.h"
#include "ir/numpy/data_sizes.h"
#include "ir/tensor/consts.h"
#include "ir/tensor/signature.h"

const ModelPort *port_named(ModelPorts ports, const char *name) {
  const ModelPort *spelt = NULL;
  FOR_EACH (port, ports) {
    if (port.kind != PARAM_OUTPUT && strcmp(port.name, name) == 0)
      return &ports.items[port_at];
    if (port.kind != PARAM_OUTPUT && !spelt && strcmp(or_empty(port.spelling), name) == 0)
      spelt = &ports.items[port_at];
  }
  return spelt;
}

// Some exporters write these for sizes that have nothing to do with one another.
static const char *axis_spelling(const AxisProto *axis) {
  static const char *const placeholders[] = {"", "?", "None", "-1"};
  bool is_named = axis->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM;
  const char *name = is_named ? or_empty(axis->dim_param) : "";
  for (int i = 0; i < COUNT_OF(placeholders); i++)
    if (strcmp(name, placeholders[i]) == 0)
      return NULL;
  return name;
}

static ModelPort *dimension_of(const Model *model, const AxisProto *axis) {
  const int *number = map_get(&model->axes, axis);
  return number ? &model->ports.items[*number] : NULL;
}

static void add_dimensions(Model *model, int input, Map *named) {
  Arena *arena = model->diagnostics->arena;
  const ShapeProto *shape = declared_shape(model->proto->graph->input[input]);
  for (size_t i = 0; shape && i < shape->n_dim; i++) {
    if (axis_has_size(shape->dim[i]))
      continue;
    const char *spelling = axis_spelling(shape->dim[i]);
    const int *number = spelling ? map_get_named(named, spelling) : NULL;
    if (!number) {
      number = arena_copy(arena, &model->ports.count, sizeof *number);
      const char *hint =
          spelling ? spelling : arena_format(arena, "%s_%zu", model->ports.items[input].name, i);
      PUSH(arena, model->ports,
           (ModelPort){PARAM_DIMENSION, spelling, .name = foreign_name(&model->names, hint)});
    }
    if (spelling)
      map_put_named(named, spelling, number);
    map_put(&model->axes, shape->dim[i], number);
  }
}

static void name_tensors(Model *model) {
  Map *names = &model->names;
  FOR_EACH (port, model->ports)
    if (strcmp(foreign_identifier(names->arena, port.spelling), port.spelling) == 0 &&
        !map_get_named(names, port.spelling))
      model->ports.items[port_at].name = foreign_name(names, port.spelling);
  FOR_EACH (port, model->ports)
    if (!port.name)
      model->ports.items[port_at].name = foreign_name(names, port.spelling);
}

static const char *find_given(const Model *model, Givens givens, const ModelPort *port) {
  FOR_EACH (given, givens)
    if (port_named(model->ports, given.name) == port)
      return given.value;
  return NULL;
}

static const Array *single(Arena *arena, Scalar number, int rank) {
  int64_t ones[MAX_RANK];
  for (int i = 0; i < MAX_RANK; i++)
    ones[i] = 1;
  Array array = array_create(arena, number.type, rank, ones);
  array_set(&array, 0, number);
  return arena_copy(arena, &array, sizeof array);
}

static void bind_port(Model *model, ModelPort *port, const Array *array) {
  map_put_named(&model->bound, port->name, array);
  port->is_bound = true;
}

static void bind_dimension(Model *model, ModelPort *port, int64_t size) {
  const Array *known = map_get_named(&model->bound, port->name);
  if (known && (int64_t)array_get(known, 0).bits != size)
    fail(model->diagnostics, model->position,
         "the dimension %s cannot be both %" PRId64 " and %" PRId64, port->name,
         (int64_t)array_get(known, 0).bits, size);
  bind_port(model, port, single(model->diagnostics->arena, scalar_from_int(TYPE_I64, size), 0));
}

static void set_dimension(Model *model, ModelPort *port, const char *text) {
  Scalar size;
  if (!scalar_parse(TYPE_I64, text, &size) || size.bits > MAX_DIMENSION)
    fail(model->diagnostics, model->position,
         "the dimension %s must be an integer from 0 to %" PRId64 ", not '%s'", port->name,
         MAX_DIMENSION, text);
  bind_dimension(model, port, (int64_t)size.bits);
}

const char *port_title(Arena *arena, const ModelPort *port) {
  return arena_format(arena, "the %s '%s'", param_kind_name(port->kind), port->spelling);
}

static DType input_type(Importer *importer, int input) {
  const Model *model = importer->model;
  const char *title = port_title(importer->ir->arena, &model->ports.items[input]);
  const TensorTypeProto *type = tensor_type_of(model->proto->graph->input[input]);
  if (!type)
    importer_refuse(importer, "%s is not a tensor; kiln takes no sequences, maps or optionals",
                    title);
  return import_type(importer, type->elem_type, title);
}

static bool may_be_single(const ShapeProto *shape) {
  for (size_t i = 0; shape && i < shape->n_dim; i++)
    if (i == MAX_RANK || (axis_has_size(shape->dim[i]) && shape->dim[i]->dim_value != 1))
      return false;
  return true;
}

// The array that was given, which is checked against what the model declares.
static const Array *read_given(Importer *importer, int input, const char *text) {
  Model *model = importer->model;
  Arena *arena = importer->ir->arena;
  const ShapeProto *shape = declared_shape(model->proto->graph->input[input]);
  DType type = input_type(importer, input);
  Scalar number;
  if (may_be_single(shape) && scalar_parse(type, text, &number))
    return single(arena, number, shape ? (int)shape->n_dim : 0);
  Text file = vfs_read(model->vfs, model->diagnostics, model->position, text, MAX_CONST_BYTES);
  Array array = npy_parse(model->diagnostics, text, file);
  array.type = npy_type_as(array.type, type);
  bool fits = array.type == type && (!shape || shape->n_dim == (size_t)array.rank);
  for (int i = 0; fits && shape && i < array.rank; i++)
    fits = !axis_has_size(shape->dim[i]) || shape->dim[i]->dim_value == array.shape[i];
  if (!fits)
    importer_refuse(importer, "'%s' has another %s than %s; save it as the model declares it", text,
                    array.type == type ? "shape" : "type",
                    port_title(arena, &model->ports.items[input]));
  return arena_copy(arena, &array, sizeof array);
}

static void set_input(Importer *importer, ModelPort *port, const char *text) {
  Model *model = importer->model;
  int input = (int)(port - model->ports.items);
  const Array *array = read_given(importer, input, text);
  const ShapeProto *shape = declared_shape(model->proto->graph->input[input]);
  for (int i = 0; shape && i < array->rank; i++) {
    ModelPort *dimension = dimension_of(model, shape->dim[i]);
    if (dimension)
      bind_dimension(model, dimension, array->shape[i]);
  }
  bind_port(model, port, array);
}

static void set_seed(Model *model, ModelPort *port, const char *text) {
  Scalar seed;
  if (!scalar_parse(TYPE_I64, text, &seed))
    fail(model->diagnostics, model->position, "%s must be an i64, not '%s'", port->name, text);
  bind_port(model, port, single(model->diagnostics->arena, seed, 0));
}

static void set_port(Importer *importer, ModelPort *port, const char *text) {
  if (port->kind == PARAM_DIMENSION)
    set_dimension(importer->model, port, text);
  else if (port->kind == PARAM_ATTR)
    set_seed(importer->model, port, text);
  else
    set_input(importer, port, text);
}

void list_ports(Model *model) {
  Arena *arena = model->diagnostics->arena;
  const GraphProto *graph = model->proto->graph;
  for (size_t i = 0; i < graph->n_input; i++)
    PUSH(arena, model->ports,
         (ModelPort){PARAM_INPUT, .spelling = or_empty(graph->input[i]->name)});
  for (size_t i = 0; i < graph->n_output; i++)
    PUSH(arena, model->ports,
         (ModelPort){PARAM_OUTPUT, .spelling = or_empty(graph->output[i]->name)});
  name_tensors(model);
  Map named = {.arena = arena};
  for (int i = 0; i < (int)graph->n_input; i++)
    add_dimensions(model, i, &named);
}

static void bind_to_arguments(Importer *importer, ModelPort *port) {
  Model *model = importer->model;
  const char *own = find_given(model, model->options->arguments, port);
  if (own) {
    set_port(importer, port, own);
    return;
  }
  for (int input = 0; input < (int)model->proto->graph->n_input; input++) {
    const ShapeProto *shape = declared_shape(model->proto->graph->input[input]);
    const char *text = find_given(model, model->options->arguments, &model->ports.items[input]);
    for (size_t i = 0; text && shape && i < shape->n_dim; i++)
      if (dimension_of(model, shape->dim[i]) == port)
        bind_dimension(model, port, read_given(importer, input, text)->shape[i]);
  }
}

// An argument for an input that has an initializer replaces that.
static void bind_constants(Frame *frame) {
  Model *model = frame->importer->model;
  FOR_EACH (port, model->ports) {
    ModelPort *own = &model->ports.items[port_at];
    const char *text = find_given(model, model->options->constants, own);
    if (!text && port.kind == PARAM_INPUT && frame_has(frame, port.spelling))
      text = find_given(model, model->options->arguments, own);
    if (text)
      set_port(frame->importer, own, text);
    else if (port.kind == PARAM_DIMENSION && model->options->binds_sizes)
      bind_to_arguments(frame->importer, own);
  }
}

Param *param_named(const Function *function, const char *name) {
  FOR_EACH (param, function->params)
    if (strcmp(param->name, name) == 0)
      return param;
  return NULL;
}

// A port that the model does not declare keeps its name from one attempt to the next.
static ModelPort *added_port(Importer *importer, ParamKind kind, const char *name) {
  Model *model = importer->model;
  FOR_EACH (port, model->ports)
    if (port.is_added && strcmp(port.purpose, name) == 0)
      return &model->ports.items[port_at];
  PUSH(importer->ir->arena, model->ports,
       (ModelPort){kind, .name = foreign_name(&importer->names, name), .is_added = true,
                   .purpose = name});
  return &LAST(model->ports);
}

// Gives its value, and its parameter unless it is bound. A new one goes to `params`.
static const Index *added_dimension(Importer *importer, const char *name, Params *params,
                                    Param **param) {
  Model *model = importer->model;
  ModelPort *port = added_port(importer, PARAM_DIMENSION, name);
  const char *text = find_given(model, model->options->constants, port);
  if (text)
    set_dimension(model, port, text);
  const Array *bound = map_get_named(&model->bound, port->name);
  if (bound)
    return index_constant(importer->ir, (int64_t)array_get(bound, 0).bits);
  *param = param_named(&(Function){.params = *params}, port->name);
  if (!*param)
    PUSH(importer->ir->arena, *params,
         *param = param_create(importer->ir, PARAM_DIMENSION, port->name, TYPE_I64));
  return (*param)->symbol->index;
}

const Index *import_capacity(Importer *importer) {
  Param *param = NULL;
  const Index *size =
      added_dimension(importer, "capacity", &importer->builder.function->params, &param);
  return param ? use_as_capacity(param) : size;
}

Value import_seed(Importer *importer) {
  Model *model = importer->model;
  Function *function = importer->builder.function;
  ModelPort *port = added_port(importer, PARAM_ATTR, "seed");
  const char *text = find_given(model, model->options->constants, port);
  if (text)
    set_seed(model, port, text);
  const Array *bound = map_get_named(&model->bound, port->name);
  if (bound)
    return import_array(importer, bound, port->name);
  if (!param_named(function, port->name)) {
    Param *seed = param_create(importer->ir, PARAM_ATTR, port->name, TYPE_I64);
    seed->has_default = seed->is_seed = true;
    seed->default_value = expr_int(importer->ir, TYPE_I64, 0)->constant;
    PUSH(importer->ir->arena, function->params, seed);
  }
  return value_of_index(param_named(function, port->name)->symbol->index);
}

static const char *option_for(Arena *arena, const ModelPort *port) {
  return arena_format(arena, "--const %s=%s", port->name,
                      port->kind == PARAM_DIMENSION ? "SIZE"
                      : port->kind == PARAM_ATTR    ? "NUMBER"
                                                    : "FILE.npy");
}

void demand_port(Importer *importer, const Param *param, const char *what) {
  Model *model = importer->model;
  ModelPort *port = (ModelPort *)port_named(model->ports, param->name);
  assert(port);
  port->is_demanded = true;
  port->type = param->type;
  bind_to_arguments(importer, port);
  importer_refuse(importer,
                  "%s must be known at compile time, but depends on the %s '%s'; give that with "
                  "%s",
                  what, param_kind_name(port->kind), port->spelling ? port->spelling : port->name,
                  option_for(importer->ir->arena, port));
}

// NULL if it would be large.
static const Array *guess_input(Model *model, int input, DType type, int step) {
  enum { LARGEST_GUESS = 1 << 16 };
  Arena *arena = model->diagnostics->arena;
  const ShapeProto *declared = declared_shape(model->proto->graph->input[input]);
  int rank = declared ? (int)declared->n_dim : 0;
  int64_t shape[MAX_RANK];
  double count = 1;
  for (int i = 0; i < rank; i++) {
    ModelPort *dimension = dimension_of(model, declared->dim[i]);
    if (dimension && !map_get_named(&model->bound, dimension->name))
      bind_dimension(model, dimension, 1);
    shape[i] = dimension ? (int64_t)array_get(map_get_named(&model->bound, dimension->name), 0).bits
                         : declared->dim[i]->dim_value;
    count *= (double)shape[i];
  }
  if (!declared || count > LARGEST_GUESS)
    return NULL;
  Array array = array_create(arena, type, rank, shape);
  for (int64_t i = 0; i < array_count(&array); i++)
    array_set(&array, i, scalar_cast(scalar_from_int(TYPE_I64, 1 + (i - 1) * step), array.type));
  return arena_copy(arena, &array, sizeof array);
}

bool guess_demanded_ports(Model *model, int step) {
  uint32_t bound_before = model->bound.count;
  FOR_EACH (port, model->ports) {
    if (!port.is_demanded || map_get_named(&model->bound, port.name))
      continue;
    const Array *guess = port.kind == PARAM_INPUT
                             ? guess_input(model, port_at, port.type, step)
                             : single(model->diagnostics->arena, scalar_from_int(TYPE_I64, 2), 0);
    if (guess)
      bind_port(model, &model->ports.items[port_at], guess);
  }
  return model->bound.count > bound_before;
}

const char *demanded_options(const Model *model) {
  Text text = {.arena = model->diagnostics->arena};
  int count = 0;
  FOR_EACH (port, model->ports)
    if (port.is_demanded)
      text_format(&text, "%s%s", count++ ? " " : "", option_for(text.arena, &port));
  return count > 1 ? text_string(&text) : NULL;
}

static const Index *import_axis(Importer *importer, const AxisProto *axis, Map *dimensions,
                                Params *params) {
  Ir *ir = importer->ir;
  const ModelPort *port = dimension_of(importer->model, axis);
  if (!port && axis->dim_value > MAX_DIMENSION)
    importer_refuse(importer, "an input has the impossible size %" PRId64, axis->dim_value);
  if (!port)
    return index_constant(ir, axis->dim_value);
  const Array *size = map_get_named(&importer->model->bound, port->name);
  if (size)
    return index_constant(ir, (int64_t)array_get(size, 0).bits);
  if (!map_get(dimensions, port)) {
    PUSH(ir->arena, *params, param_create(ir, PARAM_DIMENSION, port->name, TYPE_I64));
    map_put(dimensions, port, LAST(*params)->symbol->index);
  }
  return map_get(dimensions, port);
}

// For an input whose rank the model leaves open.
static Shape shape_of_argument(Importer *importer, int input) {
  const Model *model = importer->model;
  const ModelPort *port = &model->ports.items[input];
  const char *text = find_given(model, model->options->arguments, port);
  if (!text)
    importer_refuse(importer, "%s has no shape; declare at least its rank in the model",
                    port_title(importer->ir->arena, port));
  const Array *array = read_given(importer, input, text);
  return constant_shape(importer->ir, array->shape, array->rank);
}

static Param *add_input(Importer *importer, int input, Map *symbols, Params *dimensions) {
  Model *model = importer->model;
  ModelPort port = model->ports.items[input];
  Param *param = param_create(importer->ir, port.cache.node ? PARAM_INOUT : PARAM_INPUT, port.name,
                              input_type(importer, input));
  const ShapeProto *declared = declared_shape(model->proto->graph->input[input]);
  Shape shape = declared ? (Shape){0} : shape_of_argument(importer, input);
  for (size_t i = 0; declared && i < declared->n_dim; i++)
    shape_append(&importer->builder, &shape,
                 import_axis(importer, declared->dim[i], symbols, dimensions));
  *MAP_RECORD(&importer->declared_shapes, param, Shape) = shape;
  if (port.cache.node && !port.cache.has_room)
    shape.items[port.cache.axis] =
        added_dimension(importer, "cache_capacity", dimensions, &(Param *){0});
  param_set_shape(param, shape.items, shape.count);
  PUSH(importer->ir->arena, importer->builder.function->params, param);
  return param;
}

// Only the low bits of a short integer count, so its byte may have its sign or not.
static void define_input(Frame *frame, int input, Value value) {
  Importer *importer = frame->importer;
  int bits =
      short_bits_of_type(tensor_type_of(importer->model->proto->graph->input[input])->elem_type);
  if (bits) {
    Scope scope = formula_scope(&importer->model->catalog, &importer->builder);
    scope_define(&scope, "x", object_of_value(&scope, value));
    int least = type_is_signed(value.type) ? -(1 << (bits - 1)) : 0;
    value = formula_evaluate(&scope, arena_format(scope.ir->arena, "(x - %d & %d) + %d", least,
                                                  (1 << bits) - 1, least))
                .value;
  }
  frame_replace(frame, importer->model->ports.items[input].spelling, value, bits);
}

void import_inputs(Frame *frame) {
  Importer *importer = frame->importer;
  const Model *model = importer->model;
  Ir *ir = importer->ir;
  Function *function = importer->builder.function;
  Map symbols = {.arena = ir->arena};
  Params dimensions = {0};
  bind_constants(frame);
  for (int input = 0; input < (int)model->proto->graph->n_input; input++) {
    ModelPort port = model->ports.items[input];
    const Array *array = map_get_named(&model->bound, port.name);
    if (array)
      define_input(frame, input, import_array(importer, array, port.name));
    if (frame_has(frame, port.spelling) && port.cache.node)
      importer_refuse(importer, "%s is a constant, so it cannot be updated in place",
                      port_title(ir->arena, &port));
    if (frame_has(frame, port.spelling))
      continue;
    Param *param = importer->body == BODY_GENERAL
                       ? param_named(function, port.name)
                       : add_input(importer, input, &symbols, &dimensions);
    define_input(frame, input,
                 port.cache.node
                     ? import_cache(importer, param, &port,
                                    *(Shape *)map_get(&importer->declared_shapes, param))
                     : value_of_tensor(param->tensor));
  }
  FOR_EACH (dimension, dimensions)
    PUSH(ir->arena, function->params, dimension);
}
