// Loads that the hardware would not start in time.
#include "passes/schedule/prefetch.h"

#include "ir/schedule/choices.h"
#include "ir/tensor/conditions.h"
#include "ir/tensor/rewrite.h"
#include "passes/estimate.h"
#include "passes/schedule/cutoffs.h"
#include "passes/schedule/profile.h"

enum { LONGEST_ROW = 1 << 16, MOST_PREFETCHES = 4 }; // a longer row would push this one out
enum { GATHERS_AHEAD = 8, FAR_BYTES = 4 * LINE_BYTES };
enum { NEAR_POINTS = 1 << 19 }; // as many as the cores' own caches hold

static int costliest_phase(Phases phases) {
  int best = -1;
  FOR_EACH (phase, phases)
    if (phase.axes.count == 1 &&
        (best < 0 || body_cost(phase.stages) >= body_cost(phases.items[best].stages)))
      best = phase_at;
  return best;
}

// What is stored non-temporally must not be prefetched.
static const Expr *unless_bypassed(const Kernel *kernel, const Tensor *buffer) {
  FOR_EACH (stage, kernel->stages)
    if (stage->fields[0].tensor == buffer &&
        nest_find(kernel->root, stage)->access == ACCESS_NON_TEMPORAL)
      return expr_unary(PRIM_NOT, kernel->is_large);
  return NULL;
}

static void add_prefetch(Kernel *kernel, Nest *lanes, Access access, const Index *offset,
                         const Expr *guard) {
  Stage *stage = stage_create(offset->ir, STAGE_MAP,
                              stage_domain(lanes->body.items[0].compute->stage), (Axes){0});
  stage_add_field(stage, "prefetched", expr_load((Tensor *)access.buffer, &offset, guard), NULL,
                  NULL);
  kernel->stages.capacity = 0;
  PUSH(offset->ir->arena, kernel->stages, stage);
  nest_add_stage(lanes, stage)->access = ACCESS_PREFETCH;
}

// The costliest phase fetches what the phases before it will read of the next row, and what those
// after it will touch of this one. Else those would wait for the memory, and it would leave the
// memory idle.
void prefetch_rows(Kernel *kernel, Phases phases, const Var *row) {
  int host = costliest_phase(phases);
  Nest *lanes =
      host < 0 ? NULL : nest_find(kernel->root, phases.items[host].stages.items[0])->parent;
  if (!lanes || lanes->role != ROLE_LANES ||
      !axes_are_plain(stage_domain(lanes->body.items[0].compute->stage)) ||
      stage_domain(lanes->body.items[0].compute->stage).count > MAX_RANK)
    return;
  Ir *ir = lanes->step->ir;
  const Index *room = index_sub(index_constant(ir, LONGEST_ROW), lanes->axis->end);
  const Index *rows_ahead =
      index_max(index_min(room, index_constant(ir, 1)), index_constant(ir, 0));
  Map seen = {.arena = ir->arena};
  int count = 0;
  FOR_EACH (phase, phases) {
    Accesses accesses = accesses_of(phase.stages);
    FOR_EACH (access, accesses) {
      const Index *stride = index_stride(access.offset, row);
      if (!map_add(&seen, access.buffer) || phase_at == host || access.offset->has_values ||
          !stride || index_is(stride, 0) || !is_contiguous(access.offset, lanes->axis) ||
          axes_without(access.offset->axes, kernel->rows).count > 1 || ++count > MOST_PREFETCHES ||
          !tuned(ir, CHOICE_PREFETCH, true))
        continue;
      add_prefetch(kernel, lanes, access,
                   phase_at > host ? access.offset
                                   : index_add(access.offset, index_mul(stride, rows_ahead)),
                   unless_bypassed(kernel, access.buffer));
    }
  }
}

static bool bounds_another(const Var *axis, Axes domain) {
  FOR_EACH (other, domain)
    if (axes_contain(other->begin->axes, axis) || axes_contain(other->end->axes, axis))
      return true;
  return false;
}

// Where the same gather will read a little later, or NULL. That must be at one of the stage's own
// points, for the subscript to be safe to load; and a range that moves with the step may have none.
static const Index *later_offset(const Stage *stage, const Index *offset, const Var *lane) {
  ExprWalk walk = expr_walk(offset->ir);
  walk_index(&walk, offset);
  Axes axes = {0};
  FOR_EACH (node, walk.order) {
    if (node->has_checks || (node->kind == EXPR_LOAD && tensor_is_local(node->tensor)))
      return NULL;
    // The rows of a page follow one another.
    FOR_EACH (axis, node->axes)
      if (node->kind == EXPR_LOAD && !node->indices[0]->has_values &&
          !index_stride(node->indices[0], axis))
        return NULL;
    axes = axes_union(offset->ir->arena, axes, node->axes);
  }
  Axes domain = stage_domain(stage);
  axes = axes_among(domain, axes);
  if (!axes.count || axes_contain(axes, lane))
    return NULL;
  bool takes_next_row = axes.count > 1 && axes_are_plain(axes);
  const Var *axis = takes_next_row ? axes.items[axes.count - 2] : LAST(axes);
  if (bounds_another(axis, domain))
    return NULL;
  Rewriter rewriter = rewriter_create(offset->ir, NULL, NULL);
  map_put(&rewriter.vars, axis,
          index_min(index_plus(axis->index, takes_next_row ? 1 : GATHERS_AHEAD),
                    index_plus(axis->end, -1)));
  return rewrite_index(&rewriter, offset);
}

// A loop tests a cutoff once for all its terms only if it has no other stage.
void prefetch_gathers(Kernel *kernel) {
  Stages stages = kernel->stages;
  int count = 0;
  FOR_EACH (stage, stages) {
    Nest *lanes = nest_find(kernel->root, stage)->parent;
    Accesses accesses =
        lanes->role == ROLE_LANES && stage->kind == STAGE_REDUCE && !find_cutoff(stage)
            ? accesses_of(stages_of(stage))
            : (Accesses){0};
    FOR_EACH (access, accesses) {
      const Index *later = access.offset->has_values && is_contiguous(access.offset, lanes->axis)
                               ? later_offset(stage, access.offset, lanes->axis)
                               : NULL;
      if (later && ++count <= MOST_PREFETCHES && tuned(later->ir, CHOICE_PREFETCH, true))
        add_prefetch(kernel, lanes, access, later, unless_bypassed(kernel, access.buffer));
    }
  }
}

// Whether `count` points along one axis fill a line, and the other axis leads far away.
static bool takes_lines(Access access, const Var *along, int count, const Var *across) {
  const Index *stride = index_stride(access.offset, across);
  int element = type_bytes(access.buffer->type);
  return stride && !access.offset->has_values && is_contiguous(access.offset, along) &&
         count * element >= LINE_BYTES && estimate_index(stride) * element >= FAR_BYTES;
}

// A block touches a few lines in each of many pages, which is too few for the hardware to follow.
// Shorter vectors would fetch each line several times, which is dear where it is near already.
void prefetch_transposes(Kernel *kernel, Stages stages, Tiling tiling) {
  Axes domain = stage_domain(stages.items[0]);
  if (!tiling.transposes || !axes_are_plain(domain))
    return;
  Ir *ir = stages_context(stages);
  const Expr *is_far = condition_less(index_constant(ir, NEAR_POINTS), count_points(ir, domain));
  Accesses accesses = accesses_of(stages);
  bool has_rows = false;
  FOR_EACH (access, accesses)
    has_rows |= takes_lines(access, tiling.lane, tiling.lanes, tiling.jam);
  Verdict verdict = decide(NULL, is_far);
  if (!has_rows || verdict == NEVER || !tuned(ir, CHOICE_PREFETCH, true))
    return;
  Nest *lanes = nest_find(kernel->root, stages.items[0])->parent;
  Map seen = {.arena = ir->arena};
  FOR_EACH (access, accesses) {
    bool is_row = takes_lines(access, tiling.lane, tiling.lanes, tiling.jam);
    if ((!is_row && !takes_lines(access, tiling.jam, tiling.unroll_factor, tiling.lane)) ||
        seen.count == MOST_PREFETCHES || !map_add(&seen, access.buffer))
      continue;
    int line = LINE_BYTES / type_bytes(access.buffer->type);
    int tile = tile_extent(tiling, is_row ? tiling.lane : tiling.jam);
    add_prefetch(kernel, lanes, access, index_plus(access.offset, tile + line - 1),
                 verdict == ALWAYS ? NULL : is_far);
  }
}
