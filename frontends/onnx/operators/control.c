// Loops. Each operator says what one round does, and that becomes the body of a run-time loop. What
// the rounds gather, ONNX's scan outputs, is stored row by row into tensors that the loop carries.
//
// Such a body is imported once, so its shapes and sequences cannot differ from round to round.
// Where they do, the rounds are written out, and their number must be known at compile time.
#include <inttypes.h>

#include "frontends/foreign.h"
#include "frontends/onnx/data_sizes.h"
#include "frontends/onnx/known.h"
#include "frontends/onnx/ports.h"
#include "frontends/onnx/ratios.h"
#include "frontends/onnx/site.h"
#include "ir/numpy/data_sizes.h"
#include "ir/numpy/indexing.h"
#include "ir/numpy/lengths.h"
#include "ir/numpy/loops.h"
#include "ir/numpy/movement.h"
#include "ir/numpy/promotion.h"
#include "ir/tensor/conditions.h"

typedef struct Iteration Iteration;

// Gives the next carried values, and then what the round gathers.
typedef Objects GraphRound(const Iteration *iteration, Objects carried, const Index *counter);

struct Iteration {
  Site *site;
  GraphRound *round;
  const Index *count;  // the most rounds, which may read tensors; NULL is no bound
  Objects initial;     // of the carried values
  bool is_conditional; // the first of those says whether to go on, and is no result
  Objects walked;      // the inputs that each round takes a part of
  Objects results;     // the last carried values, and then what was gathered along a first axis
  bool is_endless;
};

static Objects part_of(Objects objects, int start, int end) {
  return (Objects){start ? objects.items + start : objects.items, .count = end - start};
}

static void append_all(Arena *arena, Objects *list, Objects more) {
  FOR_EACH (object, more)
    PUSH(arena, *list, object);
}

static Objects run_body(Site *site, Objects first, Objects second) {
  Objects inputs = {0};
  append_all(site->ir->arena, &inputs, first);
  append_all(site->ir->arena, &inputs, second);
  return import_subgraph(site->frame, site->builder->path, site_graph(site, "body"), inputs);
}

static Value only_element(Site *site, Object object) {
  scope_define(&site->scope, "one", object);
  site_require(site, "one.size == 1", "its count and its condition are single numbers");
  return value_element(site_value(site, "reshape(one, ())"));
}

static Value condition_of(Site *site, Object object) {
  Value condition = only_element(site, object);
  if (condition.type != TYPE_BOOL)
    site_refuse(site, "its condition must be a bool, not %s", type_name(condition.type));
  return condition;
}

static Objects run_round(const Iteration *iteration, Objects carried, const Index *counter) {
  Objects outputs = iteration->round(iteration, carried, counter);
  if (outputs.count < carried.count)
    site_refuse(iteration->site, "its body must pass on %d values", carried.count);
  if (iteration->is_conditional)
    condition_of(iteration->site, outputs.items[0]);
  return outputs;
}

static bool surely_holds(Site *site, Value condition) {
  const Expr *known = known_only_element(site->importer, condition);
  return known && expr_is_number(known, 1);
}

typedef LIST(Carried) CarriedList;

// A run-time loop while it is built.
typedef struct Rolling {
  Iteration *iteration;
  Value starts; // the first condition
  Looping looping;
  CarriedList carried; // those of the iteration, then what is gathered, and then any others
} Rolling;

static Carried *carry(Rolling *rolling, const char *name, Value initial, Shape shape) {
  Carried carried =
      loop_carry(&rolling->looping, name, initial.type, type_for_arithmetic(initial.type), &shape);
  carried.initial = initial;
  PUSH(rolling->looping.builder->ir->arena, rolling->carried, carried);
  return &LAST(rolling->carried);
}

static Value tensor_of(Site *site, Object object) {
  if (object.kind != OBJECT_VALUE)
    site_refuse(site, "it passes on a sequence or an optional");
  return value_typed(site->builder, object.value);
}

static void pass_on(Site *site, Carried *carried, Value next) {
  Shape shape = value_shape(next);
  bool is_alike = next.type == carried->current.type && shape.count == value_rank(carried->current);
  for (int i = 0; is_alike && i < shape.count; i++)
    is_alike = prove_equal(NULL, shape.items[i], carried->current.tensor->shape[i]);
  if (!is_alike)
    site_refuse(site, "a round turns %s into %s", value_text(site->ir, carried->current),
                value_text(site->ir, next));
  carried->next = next;
}

// The rows that a loop needs for what it gathers. Rounds beyond them store nothing, and then fail
// the check of the result's length.
static const Index *room_for_rounds(const Iteration *iteration) {
  const Index *count = iteration->count;
  if (!count || count->has_values)
    return import_capacity(iteration->site->importer);
  return index_max(count, index_constant(count->ir, 0));
}

static void gather(Rolling *rolling, Value row) {
  Site *site = rolling->iteration->site;
  Builder *builder = site->builder;
  const Looping *looping = &rolling->looping;
  Shape shape = {0};
  shape_append(builder, &shape, room_for_rounds(rolling->iteration));
  View view = {.subscripts = {looping->counter}, .trust = UNTRUSTED};
  const Expr *fits = condition_less(looping->counter, shape.items[0]);
  view.guard = decide(NULL, fits) == ALWAYS ? NULL : fits;
  view.axes = row.tensor ? tensor_axes(row.tensor) : (Axes){0};
  FOR_EACH (axis, view.axes) {
    if (index_innermost_counter(axis->end) == index_as_var(looping->counter) ||
        size_has_length_since(builder, axis->end, looping->start.length_count))
      site_refuse(site, "the shape of what it gathers differs from round to round");
    shape_append(builder, &shape, axis->end);
    view.subscripts[axis_at + 1] = axis->index;
  }
  Value zero = {row.type, .expr = expr_int(site->ir, type_for_arithmetic(row.type), 0)};
  Carried *rows = carry(rolling, "gathered", zero, shape);
  rows->next = value_scatter(builder, rows->current, &view,
                             value_convert(builder, value_at(row, view.axes), zero.expr->type));
}

// Adds a flag that ends the loop, unless the condition always holds, and says whether it did.
static bool carry_stop(Rolling *rolling, Object next) {
  Site *site = rolling->iteration->site;
  Value goes_on = condition_of(site, next);
  if (surely_holds(site, goes_on) && surely_holds(site, rolling->starts))
    return false;
  Value stops = value_of_expr(expr_unary(PRIM_NOT, rolling->starts.expr));
  carry(rolling, "stop", stops, (Shape){0})->next =
      value_of_expr(expr_unary(PRIM_NOT, goes_on.expr));
  return true;
}

// Gives the body's view of the carried values. A round runs only if the condition holds.
static Objects start_rolling(Rolling *rolling) {
  const Iteration *iteration = rolling->iteration;
  Site *site = iteration->site;
  if (iteration->is_conditional)
    rolling->starts = condition_of(site, iteration->initial.items[0]);
  rolling->looping = loop_begin(site->builder, "round", iteration->count);
  Objects inputs = {0};
  FOR_EACH (object, iteration->initial) {
    Value initial = tensor_of(site, object);
    Shape shape = value_shape(initial);
    Value inside =
        iteration->is_conditional && !object_at
            ? value_broadcast(site->builder, value_of_expr(expr_bool(site->ir, true)), &shape)
            : carry(rolling, "carried", initial, shape)->current;
    PUSH(site->ir->arena, inputs, site_result(site, inside));
  }
  return inputs;
}

// Each round draws other random numbers.
static Objects run_any_round(const Rolling *rolling, Objects carried) {
  Site *site = rolling->iteration->site;
  Frame *outer = site->frame;
  site->frame = arena_copy(site->ir->arena, outer, sizeof *outer);
  site->frame->counters = arena_copy(
      site->ir->arena, &(Counters){rolling->looping.counter, outer->counters}, sizeof(Counters));
  Objects outputs = run_round(rolling->iteration, carried, rolling->looping.counter);
  site->frame = outer;
  return outputs;
}

static void roll(void *state) {
  Iteration *iteration = state;
  Site *site = iteration->site;
  Arena *arena = site->ir->arena;
  int first = iteration->is_conditional;
  int kept = iteration->initial.count - first;
  Rolling rolling = {.iteration = iteration};
  Objects inputs = start_rolling(&rolling);
  Objects outputs = run_any_round(&rolling, inputs);
  for (int i = first; i < outputs.count; i++)
    if (i < inputs.count)
      pass_on(site, &rolling.carried.items[i - first], tensor_of(site, outputs.items[i]));
    else
      gather(&rolling, tensor_of(site, outputs.items[i]));
  int results = rolling.carried.count;
  bool stops = first && carry_stop(&rolling, outputs.items[0]);
  iteration->is_endless = !stops && !iteration->count;
  carry(&rolling, "rounds", value_of_expr(expr_int(site->ir, TYPE_I64, 0)), (Shape){0})->next =
      value_of_index(index_plus(rolling.looping.counter, 1));
  Carried *all = rolling.carried.items;
  loop_end(&rolling.looping, all, rolling.carried.count, stops ? &all[results] : NULL);
  Value rounds = value_element(LAST(rolling.carried).result);
  Selector filled = {SELECT_SLICE, .stop = &rounds};
  for (int i = 0; i < results; i++) {
    bool is_cut = i >= kept && (stops || !iteration->count || iteration->count->has_values);
    PUSH(arena, iteration->results,
         site_result(site, is_cut ? value_select_along(site->builder, all[i].result, filled, 0)
                                  : all[i].result));
  }
}

typedef LIST(Values) Gathered;

static void gather_all(Site *site, Gathered *gathered, Objects rows) {
  FOR_EACH (row, rows) {
    if (row_at == gathered->count)
      PUSH(site->ir->arena, *gathered, (Values){0});
    PUSH(site->ir->arena, gathered->items[row_at], object_value(&site->scope, &row));
  }
}

// `why` says what keeps the loop from running at run time.
static void write_out(Iteration *iteration, const char *why) {
  Site *site = iteration->site;
  Arena *arena = site->ir->arena;
  const char *what = arena_format(arena, "%s, so the number of its rounds", why);
  const Index *count = iteration->count;
  if (!count || count->range.low != count->range.high) {
    // A mistake in the body is reported before the count is asked for.
    Checkpoint checkpoint = builder_checkpoint(site->builder);
    run_round(iteration, iteration->initial, index_constant(site->ir, 0));
    builder_forget_checks(site->builder, checkpoint);
  }
  int64_t most = count ? known_integer(site->importer, count, what) : INT64_MAX;
  Objects carried = iteration->initial;
  Gathered gathered = {0};
  for (int64_t i = 0; i < most; i++) {
    if (iteration->is_conditional &&
        !known_scalar(site->importer, condition_of(site, carried.items[0]), 0, what).bits)
      break;
    Objects outputs = run_round(iteration, carried, index_constant(site->ir, i));
    gather_all(site, &gathered, part_of(outputs, carried.count, outputs.count));
    carried = part_of(outputs, 0, carried.count);
  }
  append_all(arena, &iteration->results,
             part_of(carried, iteration->is_conditional, carried.count));
  FOR_EACH (rows, gathered)
    PUSH(arena, iteration->results, site_result(site, value_stack(site->builder, rows, 0)));
  if (carried.count + gathered.count < (int)site_graph(site, "body")->n_output)
    site_refuse(site, "its body never runs, so what it would gather has no shape");
}

// Gives NULL, or the reason for a failure, which leaves no other trace.
static const char *try_to_roll(Iteration *iteration) {
  Site *site = iteration->site;
  Importer *importer = site->importer;
  Diagnostics *diagnostics = site->ir->diagnostics;
  Diagnostics before = *diagnostics;
  Milestone milestone = builder_milestone(site->builder);
  Frame *frame = site->frame;
  uint32_t bound = importer->model->bound.count;
  Map numbers = importer->numbers; // the stages of those that the body adds stay in it
  importer->numbers = (Map){.arena = site->ir->arena};
  importer->builder.path.loop_depth++;
  bool succeeded = diagnostics_try(diagnostics, roll, iteration);
  importer->builder.path.loop_depth--;
  importer->numbers = numbers;
  if (succeeded)
    return NULL;
  if (importer->model->bound.count != bound || diagnostics->list.count == before.list.count)
    give_up(diagnostics);
  const char *message = diagnostics->list.items[before.list.count].message;
  *diagnostics = before;
  builder_return_to(site->builder, milestone);
  site->frame = frame;
  importer->failure = FAILURE_PLAIN;
  iteration->results = (Objects){0};
  return without_advice(site->ir->arena, message);
}

static Objects iterate(Iteration iteration) {
  const char *why = try_to_roll(&iteration);
  if (iteration.is_endless)
    site_refuse(iteration.site, "it never ends, since it has no count and its condition is true");
  if (why)
    write_out(&iteration, why);
  return iteration.results;
}

static Objects loop_round(const Iteration *iteration, Objects carried, const Index *counter) {
  Object number = site_result(iteration->site, value_of_index(counter));
  return run_body(iteration->site, (Objects){&number, .count = 1}, carried);
}

// Exporters give a `while` the largest integer for its count.
static const Index *trip_count(Site *site, bool gathers) {
  if (!site_has(site, "M"))
    return NULL;
  Value given = only_element(site, site_evaluate(site, "maximum(i64(M), 0)"));
  const Expr *known = known_only_element(site->importer, given);
  const Index *count = known ? ratio_as_size(site->builder, known) : NULL;
  if (!count && gathers && !site->frame->counters && !is_from_data(site, given, 0))
    count = site_size(site, "M"); // which `run` binds, and then needs no capacity
  if (count)
    return count->range.low >= INT32_MAX ? NULL : count;
  count = length_from_bounded_value(site->builder, given);
  return count ? count : expr_as_opaque(value_element(value_as_tensor(site->builder, given)).expr);
}

static Object import_loop(Site *site) {
  Objects initial = site_evaluate(site, "(True if cond is None else cond,) + initial").tuple;
  condition_of(site, initial.items[0]);
  bool gathers = (int)site_graph(site, "body")->n_output > initial.count;
  Iteration iteration = {site, loop_round, trip_count(site, gathers), initial,
                         .is_conditional = true};
  return object_of_tuple(&site->scope, iterate(iteration));
}

static int64_t item_or_zero(Integers list, int at) {
  return at < list.count ? list.items[at] : 0;
}

// A loop over an empty axis has no rounds, but its body still gives the shapes of the results.
static Object part_at(Site *site, Object input, int axis, const Index *position) {
  Shape shape = value_shape(input.value);
  if (index_is(shape.items[axis], 0)) {
    shape.items[axis] = index_constant(site->ir, 1);
    position = index_constant(site->ir, 0);
    Value zero = value_of_expr(expr_int(site->ir, input.value.type, 0));
    input.value = value_broadcast(site->builder, zero, &shape);
  }
  Selector selector = {SELECT_AT, .at = value_of_index(position)};
  return site_result(site, value_select_along(site->builder, input.value, selector, axis));
}

static int scanned_axis(Site *site, Objects scanned, int number) {
  return shape_axis(site->builder, value_rank(scanned.items[number].value),
                    item_or_zero(site_integers(site, "scan_input_axes"), number));
}

static Objects scan_round(const Iteration *iteration, Objects carried, const Index *counter) {
  Site *site = iteration->site;
  Integers directions = site_integers(site, "scan_input_directions");
  const Index *from_end = index_sub(index_plus(iteration->count, -1), counter);
  Objects elements = {0};
  FOR_EACH (input, iteration->walked)
    PUSH(site->ir->arena, elements,
         part_at(site, input, scanned_axis(site, iteration->walked, input_at),
                 item_or_zero(directions, input_at) ? from_end : counter));
  return run_body(site, carried, elements);
}

static const Index *common_length(Site *site, const Index *length, const Index *other) {
  if (length)
    builder_require(site->builder, condition_equal(length, other),
                    "the axes that it scans have one length");
  return length ? length : other;
}

static Objects scan(Site *site, Objects inputs) {
  int64_t count = site_integer(site, "num_scan_inputs");
  if (count < 1 || count > inputs.count)
    site_refuse(site, "it cannot scan %" PRId64 " of its %d inputs", count, inputs.count);
  int carried = inputs.count - (int)count;
  Iteration iteration = {site, scan_round, .initial = part_of(inputs, 0, carried),
                         .walked = part_of(inputs, carried, inputs.count)};
  FOR_EACH (input, iteration.walked) {
    int axis = scanned_axis(site, iteration.walked, input_at);
    iteration.count = common_length(site, iteration.count, input.value.tensor->shape[axis]);
  }
  Objects outputs = iterate(iteration);
  Integers axes = site_integers(site, "scan_output_axes");
  Integers directions = site_integers(site, "scan_output_directions");
  FOR_EACH (output, outputs) {
    int number = output_at - carried;
    if (number < 0)
      continue;
    bool is_flipped = item_or_zero(directions, number);
    site_let(site, "rows", is_flipped ? value_flip(site->builder, output.value, 1) : output.value);
    site_let_integer(site, "axis", item_or_zero(axes, number));
    outputs.items[output_at] = site_evaluate(site, "moveaxis(rows, 0, axis) if axis else rows");
  }
  return outputs;
}

static Object import_scan(Site *site) {
  return object_of_tuple(&site->scope, scan(site, site_evaluate(site, "inputs").tuple));
}

static Objects batch_round(const Iteration *iteration, Objects carried, const Index *counter) {
  (void)carried;
  Objects own = {0};
  FOR_EACH (input, iteration->walked)
    PUSH(iteration->site->ir->arena, own,
         part_at(iteration->site, input,
                 shape_axis(iteration->site->builder, value_rank(input.value), 0), counter));
  return scan(iteration->site, own);
}

// In opset 8 every tensor starts with an axis of separate scans.
static Object import_batched_scan(Site *site) {
  if (site_has(site, "sequence_lens"))
    site_refuse(site, "kiln takes no 'sequence_lens' here; convert the model to opset 9");
  site_run(site, "scan_input_directions = directions\n"
                 "scan_input_axes, scan_output_axes, scan_output_directions = None, None, None");
  Iteration batch = {site, batch_round, site_size(site, "inputs[0].shape[0]"),
                     .walked = site_evaluate(site, "inputs").tuple};
  return object_of_tuple(&site->scope, iterate(batch));
}

// A sequence exists only at compile time, and so does this loop.
static Object import_map(Site *site) {
  Arena *arena = site->ir->arena;
  Objects inputs = site_evaluate(site, "(sequence,) + others").tuple;
  int length = inputs.items[0].tuple.count;
  int count = (int)site_graph(site, "body")->n_output;
  Gathered gathered = {NEW_ARRAY(arena, Values, count), .count = count};
  for (int i = 0; i < length; i++) {
    Objects items = {0};
    FOR_EACH (input, inputs) {
      if (input.kind == OBJECT_TUPLE && input.tuple.count != length)
        site_refuse(site, "its sequences must have one length");
      PUSH(arena, items, input.kind == OBJECT_TUPLE ? input.tuple.items[i] : input);
    }
    gather_all(site, &gathered, run_body(site, items, (Objects){0}));
  }
  Objects outputs = {0};
  FOR_EACH (parts, gathered)
    PUSH(arena, outputs, site_results(site, parts));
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
