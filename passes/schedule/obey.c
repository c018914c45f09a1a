// What the directives about loops mean, for the loops of any plan.
#include "ir/tensor/butterflies.h"
#include "passes/schedule/loops.h"
#include "passes/schedule/steered.h"

bool kernel_is_steered(const Kernel *kernel) {
  FOR_EACH (stage, kernel->stages)
    if (stage_has_steered_loops(stage))
      return true;
  return false;
}

const Directive *find_directive(Stages stages, DirectiveKind kind, const Var *axis) {
  FOR_EACH (stage, stages)
    FOR_EACH (directive, stage->directives)
      if (directive.kind == kind && (!axis || axes_contain(directive.axes, axis)))
        return &stage->directives.items[directive_at];
  return NULL;
}

Axes in_steered_order(Stages stages, Axes axes) {
  const Directive *order = find_directive(stages, DIRECTIVE_ORDER, NULL);
  Axes named = axes_among(order ? order->axes : (Axes){0}, axes);
  Axes ordered = {0};
  int next = 0;
  FOR_EACH (axis, axes)
    PUSH(axis->end->ir->arena, ordered, axes_contain(named, axis) ? named.items[next++] : axis);
  return ordered;
}

// Only the plan `steered` takes a number that is not in the table of choices.
static void imply(ChoiceSet *choices, Choice choice, int value) {
  FOR_EACH (listed, *choice_info(choice))
    if (listed == value)
      choices_set(choices, choice, value);
}

ChoiceSet steered_choices(const Kernel *kernel, const Target *target) {
  ChoiceSet choices = {0};
  if (!kernel_is_steered(kernel))
    return choices;
  const Directive *lanes = find_directive(kernel->stages, DIRECTIVE_VECTORIZE, NULL);
  const Directive *copies = find_directive(kernel->stages, DIRECTIVE_UNROLL, NULL);
  Axes axes = kernel_axes(kernel);
  if (lanes)
    imply(&choices, CHOICE_LANES, axis_number(axes, lanes->axes.items[0]));
  if (copies)
    imply(&choices, CHOICE_UNROLL, axis_number(axes, copies->axes.items[0]));
  int vectors = lanes ? lanes->size / count_lanes(kernel->stages, target) : 0;
  imply(&choices, CHOICE_VECTORS, vectors);
  imply(&choices, CHOICE_TILE_VECTORS, vectors);
  imply(&choices, CHOICE_COPIES, copies ? copies->size : 0);
  imply(&choices, CHOICE_TILE_ROWS, copies ? copies->size : 0);
  FOR_EACH (axis, kernel->stages.items[0]->reduced)
    if (find_directive(kernel->stages, DIRECTIVE_TILE, axis))
      imply(&choices, CHOICE_BLOCK_TERMS,
            find_directive(kernel->stages, DIRECTIVE_TILE, axis)->size);
  return choices;
}

// The nearest loop over an axis with that role, from `nest` outwards; or NULL.
static const Nest *loop_around(const Nest *nest, const Var *axis, Role role) {
  while (nest && (nest->axis != axis || nest->role != role))
    nest = nest->parent;
  return nest;
}

static int64_t constant_step(const Nest *loop) {
  int64_t step = 0;
  return loop && index_as_constant(loop->step, &step) ? step : 0;
}

// The points along an axis that the innermost tile of a stage takes at once.
static int64_t tile_points(const Kernel *kernel, const Stage *stage, const Var *axis) {
  const Nest *nest = nest_find(kernel->root, stage)->parent;
  const Nest *inner = loop_around(nest, axis, ROLE_LANES);
  inner = inner ? inner : loop_around(nest, axis, ROLE_UNROLLED);
  return !inner ? 1 : inner->count ? inner->count : constant_step(nest_outer_loop(inner));
}

static int64_t block_points(const Kernel *kernel, const Stage *stage, const Directive *tile) {
  int64_t unit = tile_points(kernel, stage, tile->axes.items[0]);
  return unit ? (tile->size + unit - 1) / unit * unit : tile->size;
}

static const Index *steered_step(const Kernel *kernel, const Nest *loop) {
  FOR_EACH (stage, kernel->stages) {
    const Directive *tile = find_directive(stages_of(stage), DIRECTIVE_TILE, loop->axis);
    if (tile && loop_around(nest_find(kernel->root, stage)->parent, loop->axis, ROLE_SERIAL))
      return index_constant(loop->step->ir, block_points(kernel, stage, tile));
  }
  return loop->step;
}

// They are nested perfectly and run in any order, so each may take the place of another.
void steer_items(Kernel *kernel) {
  Arena *arena = stages_context(kernel->stages)->arena;
  const Directive *threads = find_directive(kernel->stages, DIRECTIVE_PARALLEL, NULL);
  LIST(Nest *) loops = {0};
  Axes axes = {0};
  Map steps = {.arena = arena};
  for (const Nest *loop = kernel->root; (loop = nest_parallel_child(loop));) {
    PUSH(arena, loops, (Nest *)loop);
    PUSH(arena, axes, loop->axis);
    map_put(&steps, loop->axis, steered_step(kernel, loop));
  }
  axes = in_steered_order(kernel->stages, axes);
  Axes shared = threads ? axes_among(axes, threads->axes) : axes;
  axes = axes_joined(shared, axes_without(axes, shared));
  FOR_EACH (loop, loops) {
    loop->axis = axes.items[loop_at];
    loop->step = map_get(&steps, loop->axis);
    loop->role = loop_at < shared.count ? ROLE_PARALLEL : ROLE_SERIAL;
  }
}

// Why the points of an axis cannot be taken side by side, as far as its stage shows.
static const char *reason_against(const Stage *stage, const Var *axis) {
  if (stage->kind == STAGE_SORT || butterfly_axis(stage))
    return "sorts and Fourier transforms have loops of their own";
  if (stage->kind == STAGE_SCAN && axes_contain(stage->reduced, axis))
    return "each element along that axis needs the one before";
  if (stage_is_store(stage) && axes_contain(stage->reduced, axis))
    return "stores along that axis may meet, and so keep their order";
  if (axis_is_ragged(axis))
    return "the range of that axis varies from point to point";
  return is_free(stages_of((Stage *)stage), axis)
             ? "a stage that shares its loops needs them otherwise"
             : "the range of another axis depends on that one";
}

static bool has_block(const Kernel *kernel, const Stage *stage, const Directive *tile) {
  const Var *axis = tile->axes.items[0];
  int64_t points = block_points(kernel, stage, tile);
  for (const Nest *loop = nest_find(kernel->root, stage)->parent; loop; loop = loop->parent)
    if (loop->axis == axis && !nest_outer_loop(loop) && constant_step(loop) == points)
      return true;
  return axis_extent(axis)->range.high <= points;
}

// An axis whose innermost loop over points lies outside that of an axis before it; or NULL.
static const Var *misplaced_axis(const Nest *nest, Axes order) {
  Axes seen = {0};
  for (; nest; nest = nest->parent) {
    if (!axes_contain(order, nest->axis) || axes_contain(seen, nest->axis) ||
        nest->role == ROLE_LANES || nest->role == ROLE_UNROLLED)
      continue;
    if (seen.count && axes_find(order, nest->axis) > axes_find(order, LAST(seen)))
      return nest->axis;
    seen = axes_joined(seen, axes_of(nest->axis));
  }
  return NULL;
}

// An axis of a directive that the loops do not treat as it says, or NULL.
static const Var *disobedient_axis(const Kernel *kernel, const Stage *stage,
                                   const Directive *directive) {
  const Nest *nest = nest_find(kernel->root, stage)->parent;
  if (directive->kind == DIRECTIVE_ORDER)
    return misplaced_axis(nest, directive->axes);
  Role role = directive->kind == DIRECTIVE_VECTORIZE ? ROLE_LANES
              : directive->kind == DIRECTIVE_UNROLL  ? ROLE_UNROLLED
                                                     : ROLE_PARALLEL;
  FOR_EACH (axis, directive->axes) {
    bool obeys =
        directive->kind == DIRECTIVE_TILE
            ? has_block(kernel, stage, directive)
            : loop_around(nest, axis, role) &&
                  (!directive->size || tile_points(kernel, stage, axis) == directive->size);
    if (!obeys)
      return axis;
  }
  return NULL;
}

Breach find_breach(const Kernel *kernel) {
  FOR_EACH (stage, kernel->stages)
    FOR_EACH (directive, stage->directives) {
      const Var *axis = directive_info(directive.kind)->steers_loops
                            ? disobedient_axis(kernel, stage, &directive)
                            : NULL;
      if (axis)
        return (Breach){&stage->directives.items[directive_at], reason_against(stage, axis)};
    }
  return (Breach){0};
}

void settle_directives(Kernel *kernel) {
  Breach breach = find_breach(kernel);
  if (breach.directive)
    fail(stages_context(kernel->stages)->diagnostics, breach.directive->position,
         "this '%s' cannot hold, as %s", directive_info(breach.directive->kind)->name,
         breach.reason);
  FOR_EACH (stage, kernel->stages)
    stage->directives = (Directives){0};
}

// The directive that a loop around a stage spells, if it has a size; else one without axes.
static Directive sized_directive(const Kernel *kernel, const Stage *stage, const Nest *loop) {
  int64_t tile = tile_points(kernel, stage, loop->axis);
  int most = loop->role == ROLE_LANES ? MOST_STEERED_LANES : MOST_STEERED_COPIES;
  Directive directive = {loop->role == ROLE_LANES ? DIRECTIVE_VECTORIZE : DIRECTIVE_UNROLL,
                         axes_of(loop->axis), .size = tile <= most ? (int)tile : 0};
  if (loop->role == ROLE_LANES || loop->role == ROLE_UNROLLED)
    return tile > 1 && !butterfly_axis(stage) ? directive : (Directive){0};
  int64_t step = constant_step(loop);
  const Nest *points = loop_around(nest_find(kernel->root, stage)->parent, loop->axis, ROLE_SERIAL);
  bool is_block = !nest_outer_loop(loop) && step > tile && step <= LARGEST_DIRECTIVE_SIZE &&
                  step < axis_extent(loop->axis)->range.high && points &&
                  points->accumulator != ACCUMULATOR_ACCURATE;
  return is_block ? (Directive){DIRECTIVE_TILE, directive.axes, .size = (int)step} : (Directive){0};
}

// To name another axis in a `tile` or an `order` would take the stage out of its kernel. An
// `unroll` has one axis, so it leaves the taps of a window, which lie outside that, to the planner.
Directives directives_of_loops(const Kernel *kernel, const Stage *stage) {
  Arena *arena = stage_context(stage)->arena;
  Axes domain = stage_domain(stage);
  Axes nameable = axes_among(domain, axes_joined(kernel->rows, stage->reduced));
  Directives directives = {0};
  Directive order = {.kind = DIRECTIVE_ORDER};
  int unrolled = 0;
  for (const Nest *loop = nest_find(kernel->root, stage)->parent; loop->axis; loop = loop->parent) {
    Directive sized = sized_directive(kernel, stage, loop);
    if (axes_meet(sized.axes, sized.kind == DIRECTIVE_TILE ? nameable : domain) &&
        (sized.kind != DIRECTIVE_UNROLL || !unrolled++))
      PUSH(arena, directives, sized);
    if ((loop->role == ROLE_SERIAL || loop->role == ROLE_PARALLEL) &&
        axes_contain(nameable, loop->axis) && !axes_contain(order.axes, loop->axis))
      order.axes = axes_joined(axes_of(loop->axis), order.axes);
  }
  if (order.axes.count > 1)
    PUSH(arena, directives, order);
  return directives;
}
