// Layout propagation. A convolution does best with its filters in the lanes and its channels side
// by side, which `[n, c, h, w]` denies it on both sides:
//
//   a[n, o, h, w] = sum(x[n, c, h + r, w + s] * u[o, c, r, s])     a[n, h, w, o] = ...
//   b[n, c, h, w] = max(a[n, c, h, w], 0)                      ->  b[n, h, w, c] = ...
//   y[n, o, h, w] = sum(b[n, c, h + r, w + s] * v[o, c, r, s])     y[n, o, h, w] = ...
//
// 1. Contractions, and then other stages with windows, claim the dimensions that they want
//    innermost.
// 2. Other stages pass each claim on, along the axes of those dimensions. A tensor keeps its first.
// 3. Each temporary now has two layouts: its own and the claimed one. Temporaries that share stages
//    form a region, in which a local search finds the cheapest mix by the estimates of cost.c.
//
// Arguments keep their layouts. A stage reads one through a reordered copy if that pays.
#include <math.h>

#include "ir/remarks.h"
#include "ir/tensor/repeat.h"
#include "passes/estimate.h"
#include "passes/tensor/layouts/layouts.h"
#include "passes/tensor/layouts/model.h"
#include "passes/tensor/layouts/reorder.h"

// A region must gain this share of its cycles, since the estimates are rough.
static const double LEAST_GAIN = 0.02;

typedef struct LayoutChooser {
  Function *owner; // of the consts
  const Target *target;
  Arena *arena;
  Placements claims; // that would change a layout, in the order they were made
  Map layouts;       // by stage
  Map copies;        // the Stages to put before each stage
} LayoutChooser;

typedef struct LayoutRegion {
  Sketches stages;
  Placements temporaries; // in the order of their stages
} LayoutRegion;

static bool lie_innermost(const Tensor *tensor, Dimensions dimensions) {
  int last = tensor->rank - 1;
  while (last > 0 && index_is(tensor->shape[last], 1))
    last--;
  return dimensions >> last;
}

static void claim(LayoutChooser *chooser, LayoutReference reference, Axes axes) {
  Placement *placement = reference.placement;
  Dimensions inner = dimensions_along(reference, axes);
  if (placement->is_claimed || !inner)
    return;
  placement->is_claimed = true;
  placement->inner = lie_innermost(placement->tensor, inner) ? 0 : inner;
  if (placement->inner && placement->is_free)
    PUSH(chooser->arena, chooser->claims, placement);
}

// The last of the longest, but for single points.
static const Var *longest_of(Axes axes) {
  const Var *longest = NULL;
  FOR_EACH (axis, axes)
    if (estimate_extent(axis) >= (longest ? estimate_extent(longest) : 2))
      longest = axis;
  return longest;
}

static bool reads_const_along(const Sketch *sketch, const Var *lane) {
  FOR_EACH (reference, sketch->references) {
    const Param *param = reference.placement->tensor->param;
    if (param && param->kind == PARAM_CONST && axes_contain(reference.axes, lane))
      return true;
  }
  return false;
}

static Axes long_axes(LayoutReference reference) {
  return axes_inside(reference, ~(Dimensions)0);
}

// The result wants the lanes innermost, and the operand that is broadcast its longest terms that do
// not slide along the rows. The groups of a grouped convolution, which all of its accesses use, go
// with its channels.
static void claim_for_contraction(LayoutChooser *chooser, Sketch *sketch) {
  const Var *lane = preferred_lane(sketch, chooser->target);
  if (!lane)
    return;
  Axes groups = sketch->stage->axes;
  FOR_EACH (reference, sketch->references)
    groups = axes_among(groups, long_axes(reference));
  Axes rows = axes_without(long_axes(sketch->references.items[0]), groups);
  claim(chooser, sketch->references.items[0], axes_joined(groups, axes_of(lane)));
  FOR_EACH (reference, sketch->references) {
    Axes beside_rows = axes_inside(reference, ~dimensions_along(reference, rows));
    if (reference.load && !axes_contain(reference.axes, lane))
      claim(chooser, reference,
            axes_of(longest_of(axes_among(sketch->stage->reduced, beside_rows))));
  }
}

static void claim_all(LayoutChooser *chooser, const Sketch *sketch, Axes axes) {
  FOR_EACH (reference, sketch->references)
    claim(chooser, reference, axes);
}

static void pass_claims_on(LayoutChooser *chooser, int first) {
  for (int i = first; i < chooser->claims.count; i++) {
    const Placement *placement = chooser->claims.items[i];
    FOR_EACH (user, placement->users)
      FOR_EACH (reference, user->references)
        if (reference.placement == placement && !user->is_contraction) {
          claim_all(chooser, user, axes_inside(reference, placement->inner));
          break;
        }
  }
}

// A depthwise convolution or a pool wants the last axis along which it does not slide.
static void claim_for_window(LayoutChooser *chooser, const Sketch *sketch) {
  Axes windows = sketch->windows;
  Axes others = axes_without(long_axes(sketch->references.items[0]), windows);
  int first = chooser->claims.count;
  if (windows.count && others.count)
    claim_all(chooser, sketch, axes_of(LAST(others)));
  pass_claims_on(chooser, first);
}

static bool has_choice(const Placement *placement) {
  return placement->is_free && placement->inner;
}

static void add_to_region(Map *regions, LayoutRegion *region, Sketch *start) {
  Sketches waiting = {0};
  PUSH(regions->arena, waiting, start);
  map_put(regions, start, region);
  while (waiting.count) {
    const Sketch *sketch = waiting.items[--waiting.count];
    FOR_EACH (reference, sketch->references)
      FOR_EACH (user, reference.placement->users)
        if (has_choice(reference.placement) && !map_get(regions, user)) {
          map_put(regions, user, region);
          PUSH(regions->arena, waiting, user);
        }
  }
}

typedef LIST(LayoutRegion *) Regions;

static Regions find_regions(Arena *arena, Sketches sketches) {
  Regions all = {0};
  Map regions = {.arena = arena};
  FOR_EACH (sketch, sketches) {
    Placement *result = sketch->references.items[0].placement;
    LayoutRegion *region = map_get(&regions, sketch);
    if (!region && !has_choice(result) && !sketch->windows.count)
      continue;
    if (!region) {
      PUSH(arena, all, region = NEW(arena, LayoutRegion));
      add_to_region(&regions, region, sketch);
    }
    PUSH(arena, region->stages, sketch);
    if (has_choice(result))
      PUSH(arena, region->temporaries, result);
  }
  return all;
}

static double estimate_all(const LayoutChooser *chooser, Sketches sketches, bool may_copy) {
  double cycles = 0;
  FOR_EACH (sketch, sketches)
    cycles += estimate_stage(sketch, chooser->target, may_copy);
  return cycles;
}

// Gives a temporary its other layout, and returns the cycles that this adds.
static double flip(const LayoutChooser *chooser, Placement *placement) {
  double before = estimate_all(chooser, placement->users, true);
  placement->is_moved = !placement->is_moved;
  return estimate_all(chooser, placement->users, true) - before;
}

// Flips one after another, and keeps the run of flips that gains most, as Kernighan and Lin do. A
// single flip mostly just moves a transposition, so the gain may lie several flips away.
static void flip_best_run(const LayoutChooser *chooser, Placements temporaries, bool is_backwards) {
  Placements run = {0};
  double added = 0;
  double least = 0;
  int kept = 0;
  FOR_EACH (each, temporaries) {
    Placement *placement = is_backwards ? temporaries.items[temporaries.count - 1 - each_at] : each;
    if (!placement->is_moved)
      continue;
    PUSH(chooser->arena, run, placement);
    added += flip(chooser, placement);
    kept = added < least + 1 ? run.count : kept;
    least = fmin(added, least);
  }
  for (int i = kept; i < run.count; i++)
    run.items[i]->is_moved = true;
}

// Leaves the temporaries as they are best placed, and returns the share of cycles that this saves.
static double search(const LayoutChooser *chooser, const LayoutRegion *region) {
  double before = estimate_all(chooser, region->stages, false);
  FOR_EACH (temporary, region->temporaries)
    temporary->is_moved = true;
  flip_best_run(chooser, region->temporaries, false);
  flip_best_run(chooser, region->temporaries, true);
  FOR_EACH (temporary, region->temporaries)
    if (flip(chooser, temporary) > -1)
      temporary->is_moved = !temporary->is_moved;
  return 1 - estimate_all(chooser, region->stages, true) / fmax(before, 1);
}

// Plain products of two arguments have other plans, which the estimates do not know.
static bool has_preference(const LayoutChooser *chooser, const LayoutRegion *region) {
  FOR_EACH (sketch, region->stages)
    if (sketch->windows.count ||
        (sketch->is_contraction &&
         reads_const_along(sketch, preferred_lane(sketch, chooser->target))))
      return true;
  return false;
}

static Layout *layout_for(Arena *arena, const Placement *placement) {
  Layout *layout = NEW(arena, Layout);
  int count = 0;
  for (int round = 0; round < 2; round++)
    for (int i = 0; i < placement->tensor->rank; i++)
      if ((placement->inner >> i & 1) == (Dimensions)round)
        layout->order[count++] = i;
  return layout;
}

static const char *order_text(Arena *arena, const Placement *placement) {
  const Layout *layout = layout_for(arena, placement);
  const char *text = "";
  for (int i = 0; i < placement->tensor->rank; i++)
    text = arena_format(arena, "%s%s%d", text, i ? ", " : "", layout->order[i]);
  return text;
}

// A moved temporary is copied only where that spares a window its tests. `halo` then drops the
// copy.
static void read_as_placed(LayoutChooser *chooser, Stage *reader, const Placement *placement,
                           bool has_window) {
  Tensor *tensor = placement->tensor;
  Layout *layout = layout_for(chooser->arena, placement);
  if (!tensor->stage && tensor->param->kind == PARAM_CONST) {
    read_reordered_const(chooser->owner, reader, tensor, *layout);
    return;
  }
  Stage *copy = has_window || !tensor->stage
                    ? read_through_copy(reader, tensor, tensor->stage != NULL)
                    : NULL;
  if (!copy)
    return;
  Stages *copies = MAP_RECORD(&chooser->copies, reader, Stages);
  PUSH(chooser->arena, *copies, copy);
  map_put(&chooser->layouts, copy, layout);
  if (!tensor->stage)
    REMARK_ON_STAGE(copy, REMARK_LAYOUT,
                    "is copied with its dimensions in the order [%s], to suit the lanes of %s",
                    order_text(chooser->arena, placement), stage_name(reader));
}

static void adopt(LayoutChooser *chooser, const LayoutRegion *region, double gain) {
  FOR_EACH (temporary, region->temporaries) {
    if (!temporary->is_moved)
      continue;
    map_put(&chooser->layouts, temporary->tensor->stage, layout_for(chooser->arena, temporary));
    REMARK_ON_STAGE(
        temporary->tensor->stage, REMARK_LAYOUT,
        "dimensions in the order [%s], which saves an estimated %.0f%% over a chain of %d stages",
        order_text(chooser->arena, temporary), 100 * gain, region->stages.count);
  }
  FOR_EACH (sketch, region->stages) {
    Map seen = {.arena = chooser->arena};
    bool has_window = sketch->windows.count > 0;
    FOR_EACH (reference, sketch->references)
      if (reference.load && reference.placement->is_moved && map_add(&seen, reference.placement))
        read_as_placed(chooser, sketch->stage, reference.placement, has_window);
  }
}

static void decide_region(LayoutChooser *chooser, const LayoutRegion *region) {
  double gain = search(chooser, region);
  if (gain >= LEAST_GAIN) {
    adopt(chooser, region, gain);
    return;
  }
  FOR_EACH (temporary, region->temporaries)
    REMARK_ON_STAGE(temporary->tensor->stage, REMARK_LAYOUT,
                    "as written, since the order [%s] would save too little",
                    order_text(chooser->arena, temporary));
}

static void insert_copies(const LayoutChooser *chooser, Function *function) {
  Stages all = function->stages;
  function->stages = (Stages){0};
  FOR_EACH (stage, all) {
    const Stages *copies = map_get(&chooser->copies, stage);
    for (int i = 0; copies && i < copies->count; i++)
      PUSH(chooser->arena, function->stages, copies->items[i]);
    PUSH(chooser->arena, function->stages, stage);
  }
}

static bool choose_in(Function *function, LayoutChooser chooser) {
  Sketches sketches = sketch_stages(function);
  FOR_EACH (sketch, sketches)
    if (sketch->is_contraction)
      claim_for_contraction(&chooser, sketch);
  pass_claims_on(&chooser, 0);
  FOR_EACH (sketch, sketches)
    if (!sketch->is_contraction)
      claim_for_window(&chooser, sketch);
  Regions regions = find_regions(chooser.arena, sketches);
  FOR_EACH (region, regions)
    if (has_preference(&chooser, region))
      decide_region(&chooser, region);
  insert_copies(&chooser, function);
  if (chooser.layouts.count)
    reorder_tensors(function, &chooser.layouts);
  return chooser.layouts.count > 0;
}

// A GPU's planners tile for the layouts as they are written.
static bool lay_out(Function *function, void *state) {
  const LayoutChooser *chooser = state;
  bool changed = obey_layout_directives(function);
  changed |= !chooser->target->is_gpu && choose_in(function, *chooser);
  return visit_bodies(function, lay_out, state) || changed;
}

bool choose_layouts(Unit *unit) {
  Ir *ir = unit->function->ir;
  const Facts *facts = ir->facts;
  Map empty = {.arena = ir->arena};
  bool changed = false;
  FOR_EACH (variant, unit->variants) {
    ir->facts = variant->facts;
    remarks_enter(ir, variant);
    LayoutChooser chooser = {unit->function, &variant->target, ir->arena, .layouts = empty,
                             .copies = empty};
    changed |= lay_out(variant->body, &chooser);
  }
  ir->facts = facts;
  remarks_enter(ir, NULL);
  FOR_EACH (variant, unit->variants)
    variant->body->consts = unit->function->consts;
  return changed;
}
