// The text form of a schedule: each kernel's stages, then its loops, which name stages by number.
#include "ir/schedule/schedule.h"

const char *const role_names[] = {
    [ROLE_SERIAL] = "serial", [ROLE_PARALLEL] = "parallel", [ROLE_UNROLLED] = "unrolled",
    [ROLE_LANES] = "lanes",   [ROLE_THREADS] = "threads",   [ROLE_MATRIX] = "matrix"};
const char *const tail_names[] = {[TAIL_PREDICATE] = "predicate",
                                  [TAIL_ROUND_UP] = "round_up",
                                  [TAIL_CLAMP] = "clamp",
                                  [TAIL_PEEL] = "peel"};
const char *const accumulator_names[] = {
    [ACCUMULATOR_PARTIAL] = "partial", [ACCUMULATOR_ACCURATE] = "accurate"};
const char *const access_names[] = {[ACCESS_ATOMIC] = "atomic",
                                    [ACCESS_NON_TEMPORAL] = "non_temporal",
                                    [ACCESS_PREFETCH] = "prefetch"};
const char *const memory_names[] = {[MEMORY_SHARED] = "shared"};
const char *const local_layout_names[] = {
    [LOCAL_PADDED] = "padded", [LOCAL_PANELS] = "panels", [LOCAL_SWIZZLED] = "swizzled"};

static void put_word(Text *text, const char *before, const char *word) {
  if (word)
    text_format(text, " %s%s", before, word);
}

static void put_number(Text *text, const char *word, int number) {
  if (number)
    text_format(text, " %s %d", word, number);
}

static void print_compute(Printer *printer, const Kernel *kernel, const Compute *leaf) {
  Text options = {.arena = printer->out->arena};
  put_word(&options, "", memory_names[leaf->local.space]);
  put_number(&options, local_layout_names[leaf->local.layout], leaf->local.elements);
  put_word(&options, "", access_names[leaf->access]);
  FOR_EACH (stage, kernel->stages)
    if (stage == leaf->stage)
      printer_line(printer, "compute %d%s  # %s", stage_at, text_string(&options),
                   print_tensor_name(printer, stage->fields[0].tensor));
}

static void print_loop(Printer *printer, const Nest *loop) {
  Text options = {.arena = printer->out->arena};
  put_number(&options, "count", loop->count);
  put_number(&options, "stride", loop->thread_stride);
  put_number(&options, "pipeline", loop->pipeline_stages);
  put_word(&options, "unit ", loop->unit ? loop->unit->name : NULL);
  put_word(&options, "tail ", tail_names[loop->tail]);
  put_word(&options, "accumulator ", accumulator_names[loop->accumulator]);
  const char *axis = printer_name(printer, loop->axis, loop->axis->name);
  printer_line(printer, "%s %s step %s%s", role_names[loop->role], axis,
               print_index(printer, loop->step), text_string(&options));
}

static void print_nest(Printer *printer, const Kernel *kernel, const Nest *nest) {
  if (nest->axis)
    print_loop(printer, nest);
  printer->depth++;
  FOR_EACH (child, nest->body)
    if (child.loop)
      print_nest(printer, kernel, child.loop);
    else
      print_compute(printer, kernel, child.compute);
  printer->depth--;
}

Printer kernel_axis_names(Arena *arena, const Kernel *kernel) {
  Text *unused = NEW(arena, Text);
  unused->arena = arena;
  Printer names = printer_create(unused);
  Axes axes = kernel_axes(kernel);
  FOR_EACH (axis, axes)
    printer_name(&names, axis, axis->name);
  return names;
}

static Axes axes_in_range(Arena *arena, const Var *axis) {
  return axes_union(arena, axis->begin->axes, axis->end->axes);
}

// These lines come before all stages, so they also declare whatever their own ranges use.
static void declare_axis(Printer *printer, const Var *axis, Map *declared) {
  if (!map_add(declared, axis))
    return;
  Axes used = axes_in_range(declared->arena, axis);
  FOR_EACH (earlier, used)
    declare_axis(printer, earlier, declared);
  printer_line(printer, "axis %s", print_axis(printer, axis));
}

static void print_unlisted_axes(Printer *printer, const Nest *nest, const Map *listed,
                                Map *declared) {
  if (nest->axis && !map_get(listed, nest->axis))
    declare_axis(printer, nest->axis, declared);
  FOR_EACH (child, nest->body)
    if (child.loop)
      print_unlisted_axes(printer, child.loop, listed, declared);
}

// An axis is declared where a stage first lists it, unless a range uses it before that or only a
// loop does.
static void print_early_axes(Printer *printer, const Kernel *kernel) {
  Map listed = {.arena = printer->out->arena};
  Map declared = {.arena = listed.arena};
  FOR_EACH (stage, kernel->stages) {
    Axes domain = stage_domain(stage);
    FOR_EACH (axis, domain) {
      Axes used = axes_in_range(listed.arena, axis);
      FOR_EACH (early, used)
        if (!map_get(&listed, early))
          declare_axis(printer, early, &declared);
      map_add(&listed, axis);
    }
  }
  if (kernel->root)
    print_unlisted_axes(printer, kernel->root, &listed, &declared);
}

static const char *clause(Printer *printer, const char *word, const Expr *expr) {
  return expr ? arena_format(printer->out->arena, " %s %s", word, print_expr(printer, expr)) : "";
}

static void print_kernel(Printer printer, const Kernel *kernel) {
  printer_line(&printer, "kernel%s%s", clause(&printer, "when", kernel->when),
               clause(&printer, "if", kernel->only_if));
  printer.depth++;
  print_early_axes(&printer, kernel);
  FOR_EACH (stage, kernel->stages)
    print_stage(&printer, stage, true);
  Text rows = {.arena = printer.out->arena};
  FOR_EACH (row, kernel->rows)
    text_format(&rows, "%s%s", row_at ? ", " : "", printer_name(&printer, row, row->name));
  if (rows.length)
    printer_line(&printer, "rows %s", text_string(&rows));
  if (!choices_are_empty(&kernel->choices))
    printer_line(&printer, "choices%s", choices_text(printer.out->arena, &kernel->choices));
  if (kernel->root) {
    printer_line(&printer, "loops work %s%s%s", print_index(&printer, kernel->work),
                 kernel->is_large ? " large " : "",
                 kernel->is_large ? print_expr(&printer, kernel->is_large) : "");
    print_nest(&printer, kernel, kernel->root);
  }
}

static void print_rounds(Printer *printer, const Rounds *rounds) {
  printer_line(printer, "loop %s%s%s", printer_name(printer, rounds->counter, NULL),
               clause(printer, "count", rounds->count), clause(printer, "if", rounds->only_if));
  printer->depth++;
  if (rounds->limit)
    printer_line(printer, "limit %s%s", print_tensor_name(printer, rounds->limit),
                 rounds->is_once ? " once" : "");
  if (rounds->stop)
    printer_line(printer, "stop %s", print_tensor_name(printer, rounds->stop));
  FOR_EACH (swap, rounds->swaps)
    printer_line(printer, "swap %s, %s", print_tensor_name(printer, swap.buffer),
                 print_tensor_name(printer, swap.spare));
  if (rounds->is_odd)
    printer_line(printer, "odd %s", printer_name(printer, rounds->is_odd, NULL));
  print_checks(printer, rounds->checks);
  print_facts(printer, rounds->facts, NULL);
}

static void print_kernels(Printer *printer, Kernels kernels) {
  const Rounds *open = NULL;
  int depth = printer->depth;
  FOR_EACH (kernel, kernels) {
    for (; open && !rounds_contain(open, kernel->rounds); open = open->outer)
      printer->depth--;
    while (open != kernel->rounds)
      print_rounds(printer, open = rounds_towards(open, kernel->rounds));
    print_kernel(printer_scope(printer), kernel);
  }
  printer->depth = depth;
}

// The sizes of temporaries may use them, so they come first.
static void print_counters(Printer *printer, const Rounds *rounds, Map *seen) {
  if (!rounds || !map_add(seen, rounds))
    return;
  print_counters(printer, rounds->outer, seen);
  printer_line(printer, "counter %s", print_axis(printer, rounds->counter));
  if (rounds->is_odd)
    printer_line(printer, "counter %s", print_axis(printer, rounds->is_odd));
}

void print_schedule(Printer *printer, const Schedule *schedule, const Function *function) {
  Map buffers = {.arena = printer->out->arena};
  Map loops = buffers;
  FOR_EACH (kernel, schedule->kernels) {
    print_counters(printer, kernel->rounds, &loops);
    Tensors used = kernel_buffers(kernel);
    FOR_EACH (buffer, used)
      if (buffer->param)
        map_put(&buffers, buffer->param, buffer);
  }
  FOR_EACH (param, function->params)
    if (map_get(&buffers, param))
      printer_line(printer, "buffer %s", print_tensor(printer, map_get(&buffers, param)));
  FOR_EACH (constant, function->consts)
    if (map_get(&buffers, constant))
      printer_line(printer, "buffer %s", print_tensor(printer, map_get(&buffers, constant)));
  FOR_EACH (temporary, schedule->temporaries)
    printer_line(printer, "temporary %s", print_tensor(printer, temporary));
  print_kernels(printer, schedule->kernels);
}
