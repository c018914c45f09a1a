// Attempts are made until one ends without having bound anything new.
#include "frontends/onnx/onnx.h"

#include "frontends/foreign.h"
#include "frontends/onnx/outputs.h"
#include "frontends/onnx/ports.h"
#include "frontends/onnx/survey.h"
#include "frontends/onnx/tensors.h"
#include "ir/functions/lengths.h"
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

static Importer start_attempt(Model *model) {
  enum { MOST_NODES = 1 << 22 };
  Ir *ir = ir_create(model->diagnostics);
  ir->position = model->position;
  const char *op = foreign_stem(ir->arena, model->position.source->path);
  size_t all_nodes = model->proto->graph->n_node;
  int nodes = all_nodes < MOST_NODES ? (int)all_nodes : MOST_NODES;
  Importer importer = {
      .model = model,
      .ir = ir,
      .builder = {ir, function_create(ir, op, model->position), .equates_sizes = true},
      .consts = {.arena = ir->arena},
      .names = {.arena = ir->arena},
      .nodes_left = nodes + EXTRA_NODES,
      .steps_left = FOLDING_STEPS + STEPS_FOR_A_NODE * nodes};
  FOR_EACH (port, model->ports)
    foreign_name(&importer.names, port.name);
  return importer;
}

static void attempt(void *state) {
  Importer *importer = state;
  Frame frame = main_frame(importer);
  import_inputs(&frame);
  import_main_nodes(&frame);
  export_outputs(&frame);
  settle_lengths(&importer->builder);
  remove_dead_stages(importer->builder.function);
  keep_live_consts(importer);
}

Function *read_onnx(Shelf *shelf, const Source *source, const ModelOptions *options,
                    ModelPorts *ports, Diagnostics *diagnostics) {
  Arena *arena = diagnostics->arena;
  Source *binary = NEW(arena, Source);
  binary->path = source->path;
  Map empty = {.arena = arena};
  Model model = {diagnostics, shelf, options, .position = {.source = binary},
                 .catalog = {.diagnostics = diagnostics}};
  model.operators = model.functions = model.arrays = model.names = model.axes = model.bound = empty;
  model.proto = decode_model(diagnostics, model.position, source);
  survey_model(&model);
  list_ports(&model);
  for (;;) {
    Diagnostics before = *diagnostics;
    uint32_t bound_before = model.bound.count;
    Importer importer = start_attempt(&model);
    if (diagnostics_try(diagnostics, attempt, &importer)) {
      FOR_EACH (port, model.ports)
        PUSH(arena, *ports, port);
      return importer.builder.function;
    }
    if (model.bound.count == bound_before)
      give_up(diagnostics);
    *diagnostics = before;
  }
}
