// The text form of a schedule: each kernel's stages, then its loops, which name stages by number.
#include "ir/schedule/schedule.h"

static void print_nest(Printer *printer, const Kernel *kernel, const Nest *nest) {
  static const char *const roles[] = {[ROLE_SERIAL] = "serial",
                                      [ROLE_PARALLEL] = "parallel",
                                      [ROLE_UNROLLED] = "unrolled",
                                      [ROLE_LANES] = "lanes"};
  FOR_EACH (stage, kernel->stages)
    if (stage == nest->stage)
      printer_line(printer, "compute %d  # %s", stage_at, stage->fields[0].tensor->name);
  if (nest->axis) {
    const char *axis = printer_name(printer, nest->axis, nest->axis->name);
    printer_line(printer, "%s %s step %s%s%s", roles[nest->role], axis,
                 print_index(printer, nest->step), nest->restarts ? " restarts" : "",
                 nest->masked ? " masked" : "");
  }
  printer->depth++;
  FOR_EACH (child, nest->body)
    print_nest(printer, kernel, child);
  printer->depth--;
}

static void print_kernel(Printer *printer, const Kernel *kernel) {
  printer_line(printer, "kernel");
  printer->depth++;
  if (kernel->when)
    printer_line(printer, "when %s", print_expr(printer, kernel->when));
  FOR_EACH (stage, kernel->stages)
    print_stage(printer, stage);
  FOR_EACH (row, kernel->rows)
    printer_line(printer, "row %s", printer_name(printer, row, row->name));
  if (kernel->root) {
    printer_line(printer, "loops work %s", print_index(printer, kernel->work));
    print_nest(printer, kernel, kernel->root);
  }
  printer->depth--;
}

void print_schedule(Printer *printer, const Schedule *schedule) {
  FOR_EACH (temporary, schedule->temporaries)
    printer_line(printer, "temporary %s", print_tensor(printer, temporary));
  FOR_EACH (kernel, schedule->kernels)
    print_kernel(printer, kernel);
}
