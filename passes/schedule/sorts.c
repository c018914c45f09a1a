// Threads take blocks of rows. A row's keys are laid side by side in a local, the runtime sorts
// them, and the rest of the kernel reads the positions while they are in the cache:
//
//   parallel row step 8
//     serial row step 1
//       serial i step 8
//         lanes i step 8:      keys[row, i] = ...
//       order = sort(keys)
//       serial place step 4
//         lanes place step 4:  y[row, place] = x[row, order[row, place]]
#include "passes/schedule/sorts.h"

#include "passes/schedule/loops.h"
#include "passes/schedule/phases.h"

enum { ITEM_KEYS = 1024, CYCLES_FOR_A_KEY = 2, CYCLES_FOR_A_PLACE = 16 };

static Stage *find_sort(const Kernel *kernel) {
  FOR_EACH (stage, kernel->stages)
    if (stage->kind == STAGE_SORT)
      return stage;
  return NULL;
}

static void separate_keys(Kernel *kernel) {
  Stages all = kernel->stages;
  kernel->stages = (Stages){0};
  FOR_EACH (stage, all) {
    Ir *ir = stage_context(stage);
    if (stage->kind == STAGE_SORT) {
      ir->position = stage->position;
      Stage *keys = stage_create(ir, STAGE_MAP, sort_key_axes(stage), (Axes){0});
      Field *field = &stage->fields[0];
      field->value = tensor_at(stage_add_field(keys, "keys", field->value, NULL, NULL), keys->axes);
      PUSH(ir->arena, kernel->stages, keys);
    }
    PUSH(ir->arena, kernel->stages, stage);
  }
}

// Returns the nest in which every row axis is a point.
static Nest *add_row_loops(Kernel *kernel, const Stage *sort) {
  Ir *ir = stage_context(sort);
  const Index *one = index_constant(ir, 1);
  const Index *length = index_max(sort->reduced.items[0]->end, one);
  const Index *block = index_max(index_div(index_constant(ir, ITEM_KEYS), length), one);
  Nest *nest = kernel->root = NEW(ir->arena, Nest);
  FOR_EACH (row, kernel->rows)
    nest = nest_add_loop(nest, row, row == LAST(kernel->rows) ? block : one, ROLE_PARALLEL);
  return kernel->rows.count ? add_step(nest, LAST(kernel->rows), 1, ROLE_SERIAL) : nest;
}

bool plan_sort(Kernel *kernel, const Target *target) {
  const Stage *sort = find_sort(kernel);
  if (!sort)
    return false;
  Ir *ir = stage_context(sort);
  separate_keys(kernel);
  kernel->work = index_add(index_times(count_points(ir, sort_key_axes(sort)), CYCLES_FOR_A_KEY),
                           index_times(count_points(ir, sort->axes), CYCLES_FOR_A_PLACE));
  Nest *row = add_row_loops(kernel, sort);
  Phases phases = find_phases(kernel->stages, kernel->rows);
  FOR_EACH (phase, phases)
    if (phase.stages.items[0]->kind == STAGE_SORT)
      nest_add_stage(row, phase.stages.items[0]);
    else
      add_nest(row, phase.stages, phase.axes, target);
  return true;
}
