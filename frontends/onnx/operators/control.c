// Loops. A loop is written out, so how often it runs must be known at compile time.
#include <inttypes.h>

#include "frontends/onnx/known.h"
#include "frontends/onnx/operators/movement.h"
#include "ir/functions/movement.h"
#include "ir/functions/promotion.h"

static Objects run_graph(Site *site, const char *name, Objects inputs) {
  return import_subgraph(site->frame, site->builder->path, site_graph(site, name), inputs);
}

// What passes from one run of a body to the next, and what each run adds to the results.
typedef struct Iteration {
  Objects carried;
  LIST(Values) gathered;
} Iteration;

static Objects part_of(Objects objects, int start, int end) {
  return (Objects){start ? objects.items + start : objects.items, .count = end - start};
}

static void append_all(Arena *arena, Objects *list, Objects more) {
  FOR_EACH (object, more)
    PUSH(arena, *list, object);
}

static Iteration start_iteration(Site *site, Objects carried) {
  int count = (int)site_graph(site, "body")->n_output - carried.count;
  if (count < 0)
    site_refuse(site, "its body must pass on %d values", carried.count);
  return (Iteration){carried, {NEW_ARRAY(site->ir->arena, Values, count), .count = count}};
}

static void run_body(Site *site, Iteration *iteration, Objects before, Objects after) {
  Arena *arena = site->ir->arena;
  Objects inputs = {0};
  append_all(arena, &inputs, before);
  append_all(arena, &inputs, iteration->carried);
  append_all(arena, &inputs, after);
  Objects outputs = run_graph(site, "body", inputs);
  int carried = iteration->carried.count;
  iteration->carried = part_of(outputs, 0, carried);
  for (int i = carried; i < outputs.count; i++)
    PUSH(arena, iteration->gathered.items[i - carried],
         object_value(&site->scope, &outputs.items[i]));
}

static int64_t item_or_zero(Integers list, int at) {
  return at < list.count ? list.items[at] : 0;
}

static Objects finish_iteration(Site *site, const Iteration *iteration, Integers axes,
                                Integers directions) {
  Objects outputs = {0};
  append_all(site->ir->arena, &outputs, iteration->carried);
  FOR_EACH (parts, iteration->gathered) {
    if (!parts.count)
      site_refuse(site, "its body never runs, so what it would gather has no shape");
    int axis =
        shape_axis(site->builder, value_rank(parts.items[0]) + 1, item_or_zero(axes, parts_at));
    Value all = value_stack(site->builder, parts, axis);
    if (item_or_zero(directions, parts_at))
      all = value_flip(site->builder, all, 1U << axis);
    PUSH(site->ir->arena, outputs, site_result(site, all));
  }
  return outputs;
}

// The condition is the first of the values that are passed on.
static Object import_loop(Site *site) {
  bool tests = site_has(site, "cond");
  int64_t most = site_has(site, "M") ? site_integer(site, "M") : INT64_MAX;
  Iteration iteration = start_iteration(
      site, site_evaluate(site, "(True if cond is None else cond,) + initial").tuple);
  for (int64_t i = 0; i < most; i++) {
    scope_define(&site->scope, "cond", iteration.carried.items[0]);
    if (tests && !site_holds(site, "cond"))
      break;
    Object count = site_result(site, value_of_expr(expr_int(site->ir, TYPE_I64, i)));
    run_body(site, &iteration, (Objects){&count, .count = 1}, (Objects){0});
  }
  Objects outputs = finish_iteration(site, &iteration, (Integers){0}, (Integers){0});
  return object_of_tuple(&site->scope, part_of(outputs, 1, outputs.count));
}

static Objects scan(Site *site, Objects inputs) {
  int64_t count = site_integer(site, "num_scan_inputs");
  if (count < 1 || count > inputs.count)
    site_refuse(site, "it cannot scan %" PRId64 " of its %d inputs", count, inputs.count);
  Iteration iteration = start_iteration(site, part_of(inputs, 0, inputs.count - (int)count));
  Objects scanned = part_of(inputs, iteration.carried.count, inputs.count);
  Integers axes = site_integers(site, "scan_input_axes");
  Integers directions = site_integers(site, "scan_input_directions");
  int64_t length = 1;
  for (int64_t i = 0; i < length; i++) {
    Objects elements = {0};
    FOR_EACH (input, scanned) {
      int axis = shape_axis(site->builder, value_rank(input.value), item_or_zero(axes, input_at));
      int64_t own = known_integer(site->importer, input.value.tensor->shape[axis], "its length");
      if (!own || ((i || input_at) && own != length))
        site_refuse(site, "the axes that it scans must have one length, which is not 0");
      length = own;
      int64_t at = item_or_zero(directions, input_at) ? length - 1 - i : i;
      PUSH(site->ir->arena, elements,
           site_result(site, pick_along(site->builder, input.value, axis, at)));
    }
    run_body(site, &iteration, (Objects){0}, elements);
  }
  return finish_iteration(site, &iteration, site_integers(site, "scan_output_axes"),
                          site_integers(site, "scan_output_directions"));
}

static Object import_scan(Site *site) {
  return object_of_tuple(&site->scope, scan(site, site_evaluate(site, "inputs").tuple));
}

// In opset 8 every tensor starts with an axis of separate scans.
static Object import_batched_scan(Site *site) {
  Arena *arena = site->ir->arena;
  if (site_has(site, "sequence_lens"))
    site_refuse(site, "kiln takes no 'sequence_lens' here; convert the model to opset 9");
  site_run(site, "scan_input_directions = directions\n"
                 "scan_input_axes, scan_output_axes, scan_output_directions = None, None, None");
  Objects inputs = site_evaluate(site, "inputs").tuple;
  Iteration batch = start_iteration(site, (Objects){0});
  for (int64_t b = 0, count = site_integer(site, "inputs[0].shape[0]"); b < count; b++) {
    Objects own = {0};
    FOR_EACH (input, inputs)
      PUSH(arena, own, site_result(site, pick_along(site->builder, input.value, 0, b)));
    Objects outputs = scan(site, own);
    FOR_EACH (output, outputs)
      PUSH(arena, batch.gathered.items[output_at], object_value(&site->scope, &output));
  }
  return object_of_tuple(&site->scope,
                         finish_iteration(site, &batch, (Integers){0}, (Integers){0}));
}

static Object import_map(Site *site) {
  Objects inputs = site_evaluate(site, "(sequence,) + others").tuple;
  int length = inputs.items[0].tuple.count;
  Iteration iteration = start_iteration(site, (Objects){0});
  for (int i = 0; i < length; i++) {
    Objects items = {0};
    FOR_EACH (input, inputs) {
      if (input.kind == OBJECT_TUPLE && input.tuple.count != length)
        site_refuse(site, "its sequences must have one length");
      PUSH(site->ir->arena, items, input.kind == OBJECT_TUPLE ? input.tuple.items[i] : input);
    }
    run_body(site, &iteration, items, (Objects){0});
  }
  Objects outputs = {0};
  FOR_EACH (parts, iteration.gathered)
    PUSH(site->ir->arena, outputs, site_results(site, parts));
  return object_of_tuple(&site->scope, outputs);
}

// clang-format off
const Operator onnx_control[] = {
  {"Loop", 1, "M:index? cond:bool? initial:object?*", "body:graph", .import = import_loop},
  {"Scan", 8, "sequence_lens:index? inputs:any*", "body:graph num_scan_inputs:int directions:ints?",
   .import = import_batched_scan},
  {"Scan", 9, "inputs:any*",
   "body:graph num_scan_inputs:int scan_input_axes:ints? scan_input_directions:ints? "
   "scan_output_axes:ints? scan_output_directions:ints?", .import = import_scan},
  {"SequenceMap", 17, "sequence:sequence others:object?*", "body:graph", .import = import_map},
  {0},
};
// clang-format on
