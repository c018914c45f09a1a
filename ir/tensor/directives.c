// The table of directives, and their text: `schedule tile [y] size 32 on cpu`.
#include "ir/tensor/directives.h"

#include "ir/tensor/print.h"

const DirectiveInfo *directive_info(DirectiveKind kind) {
  enum { ANY = 2 * MAX_RANK };
  static const DirectiveInfo table[] = {
      [DIRECTIVE_STORE] = {.name = "store"},
      [DIRECTIVE_INLINE] = {.name = "inline"},
      [DIRECTIVE_COMPUTE_AT] = {"compute_at", .has_consumer = true},
      [DIRECTIVE_BLOCK] = {"block", 0, 1, .has_size = true, .has_consumer = true},
      [DIRECTIVE_TILE] = {"tile", 1, 1, .has_size = true, .steers_loops = true},
      [DIRECTIVE_VECTORIZE] = {"vectorize", 1, 1, .has_size = true, .steers_loops = true},
      [DIRECTIVE_UNROLL] = {"unroll", 1, 1, .has_size = true, .steers_loops = true},
      [DIRECTIVE_PARALLEL] = {"parallel", 0, ANY, .steers_loops = true},
      [DIRECTIVE_ORDER] = {"order", 0, ANY, .steers_loops = true},
      [DIRECTIVE_LAYOUT] = {"layout", .most_axes = ANY}};
  return &table[kind];
}

const char *device_name(Device device) {
  static const char *const names[] = {
      [DEVICE_ANY] = "any", [DEVICE_CPU] = "cpu", [DEVICE_GPU] = "gpu"};
  return names[device];
}

const Directive *stage_directive(const Stage *stage, DirectiveKind kind) {
  FOR_EACH (directive, stage->directives)
    if (directive.kind == kind)
      return &stage->directives.items[directive_at];
  return NULL;
}

void stage_add_directive(Stage *stage, Directive directive) {
  stage->directives.capacity = 0;
  PUSH(stage_context(stage)->arena, stage->directives, directive);
}

Axes steered_axes(const Stage *stage) {
  Axes axes = {0};
  FOR_EACH (directive, stage->directives)
    axes = axes_joined(axes, axes_without(directive.axes, axes));
  return axes;
}

bool stage_has_steered_loops(const Stage *stage) {
  FOR_EACH (directive, stage->directives)
    if (directive_info(directive.kind)->steers_loops)
      return true;
  return false;
}

const char *directives_problem(const Stage *stage) {
  if (axes_without(steered_axes(stage), stage_domain(stage)).count)
    return "a directive names an axis that the stage lacks";
  FOR_EACH (directive, stage->directives) {
    const DirectiveInfo *info = directive_info(directive.kind);
    bool cuts = directive.kind == DIRECTIVE_TILE || directive.kind == DIRECTIVE_BLOCK;
    if (directive.axes.count < info->least_axes || directive.axes.count > info->most_axes)
      return "a directive has the wrong number of axes";
    if (cuts && directive.axes.count && !directive.size)
      return "a block needs a size";
    FOR_EACH (axis, directive.axes)
      if (axes_find(directive.axes, axis) != axis_at)
        return "a directive names an axis twice";
  }
  return NULL;
}

void print_directives(Printer *printer, const Stage *stage) {
  FOR_EACH (directive, stage->directives) {
    Text line = {.arena = printer->out->arena};
    text_put(&line, directive_info(directive.kind)->name);
    if (directive.consumer)
      text_format(&line, " %s", print_string(printer, directive.consumer));
    FOR_EACH (axis, directive.axes)
      text_format(&line, "%s%s", axis_at ? ", " : " [", printer_name(printer, axis, axis->name));
    text_put(&line, directive.axes.count ? "]" : "");
    if (directive.size)
      text_format(&line, " size %d", directive.size);
    if (directive.device != DEVICE_ANY)
      text_format(&line, " on %s", device_name(directive.device));
    printer_line(printer, "  schedule %s", text_string(&line));
  }
}
