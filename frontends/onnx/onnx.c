// Attempts are made until one ends without having bound anything new, given an output another
// length, or dropped the general body.
#include "frontends/onnx/onnx.h"

#include "frontends/foreign.h"
#include "frontends/onnx/caches.h"
#include "frontends/onnx/outputs.h"
#include "frontends/onnx/ports.h"
#include "frontends/onnx/survey.h"
#include "frontends/onnx/tensors.h"
#include "ir/numpy/lengths.h"
#include "ir/tensor/conditions.h"
#include "ir/tensor/dead.h"

enum { EXTRA_NODES = 50000, FOLDING_STEPS = 1 << 20, STEPS_FOR_A_NODE = 256 };

bool source_is_onnx(const Source *source) {
  enum { IR_VERSION_TAG = 0x08 };
  return path_has_extension(source->path, ONNX_EXTENSION) ||
         (source->length && *source->text == IR_VERSION_TAG);
}

void importer_refuse(Importer *importer, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *message = arena_vformat(importer->ir->arena, format, arguments);
  va_end(arguments);
  importer->failure = FAILURE_ADVISED;
  fail(importer->ir->diagnostics, importer->model->position, "%s", message);
}

bool importer_assumes(Importer *importer) {
  if (importer->body == BODY_PLAIN)
    importer->body = BODY_USUAL;
  return importer->body == BODY_USUAL;
}

static Importer start_attempt(Model *model) {
  Ir *ir = ir_create(model->diagnostics);
  ir->position = model->position;
  const char *op = foreign_stem(ir->arena, model->position.source->path);
  Importer importer = {
      .model = model,
      .ir = ir,
      .builder = {ir, function_create(ir, op, model->position), .equates_sizes = true},
      .consts = {.arena = ir->arena},
      .names = {.arena = ir->arena},
      .declared_shapes = {.arena = ir->arena}};
  FOR_EACH (port, model->ports)
    foreign_name(&importer.names, port.name);
  return importer;
}

static void import_body(Importer *importer, Body body) {
  enum { MOST_NODES = 1 << 22 };
  size_t all_nodes = importer->model->proto->graph->n_node;
  int nodes = all_nodes < MOST_NODES ? (int)all_nodes : MOST_NODES;
  importer->body = body;
  importer->numbers = importer->caches = importer->joint_sizes =
      (Map){.arena = importer->ir->arena};
  importer->nodes_left = nodes + EXTRA_NODES;
  importer->steps_left = FOLDING_STEPS + STEPS_FOR_A_NODE * nodes;
  importer->draws = 0;
  Frame frame = main_frame(importer);
  import_inputs(&frame);
  import_main_nodes(&frame);
  export_outputs(&frame);
  settle_lengths(&importer->builder);
  remove_dead_stages(importer->builder.function);
}

static bool is_checked(const Function *function, const Expr *condition) {
  FOR_EACH (check, function->checks)
    if (check.condition == condition)
      return true;
  return decide(NULL, condition) == ALWAYS;
}

// The usual body moves under a guard, which is made of the checks that only it has.
static void add_general_body(Importer *importer) {
  Function *function = importer->builder.function;
  Function usual = *function;
  Guard guard = {.position = function->position,
                 .text = "the usual sizes",
                 .stages = usual.stages,
                 .facts = importer->ir->facts};
  function->stages = (Stages){0};
  function->checks.count = function->checks.capacity = 0;
  importer->ir->facts = NULL;
  import_body(importer, BODY_GENERAL);
  FOR_EACH (check, usual.checks)
    if (!is_checked(function, check.condition))
      guard.condition = expr_both(guard.condition, check.condition);
  if (!guard.condition)
    importer_refuse(importer, "the model allows only the usual sizes");
  PUSH(importer->ir->arena, function->guards, guard);
}

static void attempt(void *state) {
  Importer *importer = state;
  import_body(importer, BODY_PLAIN);
  if (importer->body == BODY_USUAL && !importer->model->has_one_body)
    add_general_body(importer);
  keep_live_consts(importer);
}

// A node that needs a binding hides those that need one behind it. So more attempts are made, with
// made-up values, of which only the demands are kept.
static _Noreturn void give_up_with_all_demands(Model *model) {
  Diagnostics *diagnostics = model->diagnostics;
  Diagnostics first = *diagnostics;
  Map given = model->bound;
  for (int step = 0; step < 2 && !model->options->arguments.count; step++) {
    model->bound = (Map){.arena = given.arena};
    FOR_EACH (port, model->ports)
      if (map_get_named(&given, port.name))
        map_put_named(&model->bound, port.name, map_get_named(&given, port.name));
    while (guess_demanded_ports(model, step)) {
      Importer importer = start_attempt(model);
      diagnostics_try(diagnostics, attempt, &importer);
      *diagnostics = first;
    }
  }
  const char *options = demanded_options(model);
  if (options && !model->options->arguments.count)
    report(diagnostics, SEVERITY_NOTE, model->position, "in all, it needs %s", options);
  give_up(diagnostics);
}

Function *read_onnx(Vfs *vfs, const Source *source, const ModelOptions *options, ModelPorts *ports,
                    Diagnostics *diagnostics) {
  Arena *arena = diagnostics->arena;
  Source *binary = NEW(arena, Source);
  binary->path = source->path;
  Map empty = {.arena = arena};
  Model model = {diagnostics,
                 vfs,
                 options,
                 source,
                 .position = {.source = binary},
                 .catalog = {.diagnostics = diagnostics},
                 .has_one_body = options->arguments.count > 0};
  model.operators = model.functions = model.orders = model.arrays = empty;
  model.names = model.axes = model.open_axes = model.bound = empty;
  model.proto = decode_model(diagnostics, model.position, source);
  survey_model(&model);
  list_ports(&model);
  find_caches(&model);
  for (;;) {
    Diagnostics before = *diagnostics;
    uint32_t bound_before = model.bound.count;
    int open_before = model.open_count;
    for (int i = 0; i < model.ports.count; i++)
      model.ports.items[i].is_demanded = false;
    Importer importer = start_attempt(&model);
    if (diagnostics_try(diagnostics, attempt, &importer)) {
      FOR_EACH (port, model.ports)
        PUSH(arena, *ports, port);
      return importer.builder.function;
    }
    if (importer.body == BODY_GENERAL)
      model.has_one_body = model.open_count == open_before;
    else if (model.bound.count == bound_before)
      give_up_with_all_demands(&model);
    *diagnostics = before;
  }
}
