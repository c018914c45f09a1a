// The time that a stage would take with its tensors in given layouts. Many layouts are tried, so no
// index is built here: each subscript is evaluated once at typical sizes, in the middle of the
// stage and one step from there along each axis. A stride is then those differences times the
// pitches of the dimensions. That sees through `//` and `%` too, as `split-axes` will.
#include <math.h>

#include "passes/estimate.h"
#include "passes/tensor/layouts/model.h"

// Cycles for each vector.
static const double FMA = 0.5, LOAD = 0.5, STORE = 1, SHUFFLED = 3, HORIZONTAL = 6;
static const double UNIFORM_GUARD = 0.15, LANE_GUARD = 0.25, LOOPED_LANE_GUARD = 3, UNALIGNED = 0.2;
// Cycles for each element. A pad whose borders cut its rows is a copy with tests in its lanes.
static const double TRANSPOSED = 0.55, TRANSPOSED_LARGE = 0.75, TRANSPOSED_HUGE = 2.6,
                    GATHERED = 1.5;
static const double PACKED = 0.75, COPIED = 0.4, PADDED = 0.5;
// The share that a contraction loses if it reads its vectors from a window, each term from another
// cache line, or only the terms of a window from one line.
static const double WINDOW_VECTORS = 0.1, STRIDED_TERMS = 0.1, SLIDING_TERMS = 0.04;
// An unknown length is likely to leave lanes idle, and an unknown batch may well be 1.
static const double UNKNOWN_LENGTH_FACTOR = 1.3;

enum { SMALL_STRIDE = 4, KERNEL_CYCLES = 200, LARGE_BYTES = 1 << 20, HUGE_BYTES = 1 << 24 };
enum { FEWEST_ROWS = 4, LONGEST_BLOCK = 512, WIDEST_BLOCK = 128 }; // of a contraction

// A way to walk a stage: along an axis or, where subscripts divide that, along its quotient.
typedef struct LaneDirection {
  const Var *axis;
  int64_t step, count;
  double *changes; // of each subscript of each reference; NAN if the data decides
} LaneDirection;

typedef struct Measures {
  LIST(LaneDirection) directions;
  double *sizes; // of each dimension of each reference
  double points, terms, arithmetic;
  int bytes;
} Measures;

// The middle of the stage, but for one axis.
typedef struct LayoutProbe {
  const Var *axis;
  int64_t position;
} LayoutProbe;

static int64_t probe_leaf(void *state, const Atom *leaf);

static int64_t evaluate(const Index *index, LayoutProbe probe) {
  return index_evaluate(index, probe_leaf, &probe, &(bool){false});
}

static int64_t typical_size(const Index *size) {
  int64_t value = evaluate(size, (LayoutProbe){0});
  return value < 1 ? 1 : value > MAX_DIMENSION ? MAX_DIMENSION : value;
}

static int64_t probe_leaf(void *state, const Atom *leaf) {
  const LayoutProbe *probe = state;
  if (!leaf->var)
    return 0;
  if (!leaf->var->is_axis)
    return (int64_t)fmin(fabs(estimate_index(leaf->var->index)), (double)MAX_DIMENSION);
  return leaf->var == probe->axis ? probe->position : 0;
}

// The least divisor of the axis in the index that is above `floor`, or else `least`.
static int64_t next_divisor(const Index *index, const Var *axis, int64_t floor, int64_t least) {
  FOR_EACH (term, *index)
    for (int i = 0; i < term.degree; i++) {
      const Atom *atom = term.factors[i];
      if (!atom->left || !index_uses(atom->left, axis))
        continue;
      bool divides = atom->kind == ATOM_DIV || atom->kind == ATOM_MOD;
      int64_t divisor = divides ? typical_size(atom->right) : 0;
      least = next_divisor(atom->left, axis, floor,
                           divisor > floor && divisor < least ? divisor : least);
    }
  return least;
}

static double *measure_changes(const Sketch *sketch, const Var *axis, int64_t middle,
                               int64_t step) {
  double *changes = NEW_ARRAY(axis->end->ir->arena, double, sketch->references.count *MAX_RANK);
  FOR_EACH (reference, sketch->references)
    for (int i = 0; i < reference.placement->tensor->rank; i++) {
      const Index *subscript = reference.subscripts[i];
      if (index_uses(subscript, axis))
        changes[reference_at * MAX_RANK + i] =
            subscript->has_values && !index_stride(subscript, axis)
                ? NAN
                : (double)evaluate(subscript, (LayoutProbe){axis, middle + step}) -
                      (double)evaluate(subscript, (LayoutProbe){axis, middle});
    }
  return changes;
}

static void add_directions(const Sketch *sketch, Measures *measures, const Var *axis,
                           int64_t extent) {
  for (int64_t step = 1, next = 0; step < extent; step = next) {
    next = extent;
    FOR_EACH (reference, sketch->references)
      for (int i = 0; i < reference.placement->tensor->rank; i++)
        next = next_divisor(reference.subscripts[i], axis, step, next);
    int64_t middle = next == extent ? (extent / step - 1) / 2 * step : 0;
    PUSH(axis->end->ir->arena, measures->directions,
         (LaneDirection){axis, step, (next + step - 1) / step,
                         measure_changes(sketch, axis, middle, step)});
  }
}

static const Measures *measures_of(Sketch *sketch) {
  if (sketch->measures)
    return sketch->measures;
  const Stage *body = sketch->body;
  Arena *arena = stage_context(body)->arena;
  Measures *measures = sketch->measures = NEW(arena, Measures);
  *measures = (Measures){.sizes = NEW_ARRAY(arena, double, sketch->references.count *MAX_RANK),
                         .points = 1,
                         .terms = 1,
                         .bytes = type_bytes(body->fields[0].value->type)};
  Exprs nodes = stage_nodes(body);
  FOR_EACH (node, nodes) {
    const Expr *subject = expr_is_prim(node, PRIM_SELECT) ? node->operands[0] : node;
    // Tests of positions are left to `guard_cost`, since a halo or an interior has none.
    measures->arithmetic +=
        subject->has_loads || subject->has_state ? FMA * estimate_node_cost(node) : 0;
  }
  Axes domain = stage_domain(body);
  FOR_EACH (axis, domain) {
    int64_t extent = typical_size(axis_extent(axis));
    measures->points *= (double)extent;
    measures->terms *= axes_contain(body->axes, axis) ? 1 : (double)extent;
    add_directions(sketch, measures, axis, extent);
  }
  FOR_EACH (reference, sketch->references)
    for (int i = 0; i < reference.placement->tensor->rank; i++)
      measures->sizes[reference_at * MAX_RANK + i] =
          (double)typical_size(reference.placement->tensor->shape[i]);
  return measures;
}

// In elements, of the reference with this number.
static double stride_of(const Sketch *sketch, int number, LaneDirection direction) {
  const Placement *placement = sketch->references.items[number].placement;
  Dimensions inner = placement->is_moved ? placement->inner : 0;
  double stride = 0;
  double pitch = 1;
  for (int round = 0; round < 2; round++)
    for (int i = placement->tensor->rank - 1; i >= 0; i--)
      if ((inner >> i & 1) != (Dimensions)round) {
        stride += pitch * direction.changes[number * MAX_RANK + i];
        pitch *= sketch->measures->sizes[number * MAX_RANK + i];
      }
  return stride;
}

static bool is_reduced(const Sketch *sketch, LaneDirection direction) {
  return axes_contain(sketch->body->reduced, direction.axis);
}

static bool continues(const Sketch *sketch, LaneDirection inner, double length,
                      LaneDirection outer) {
  for (int i = 0; i < sketch->references.count; i++)
    if (stride_of(sketch, i, outer) != length * stride_of(sketch, i, inner))
      return false;
  return is_reduced(sketch, inner) == is_reduced(sketch, outer);
}

// The lanes that do work, once the axes that every access walks as one are merged.
static double busy_lanes(const Sketch *sketch, LaneDirection lane, const Target *target) {
  double length = (double)lane.count;
  FOR_EACH_REVERSED (outer, sketch->measures->directions)
    if (outer.changes != lane.changes && continues(sketch, lane, length, outer))
      length *= (double)outer.count;
  double lanes = (double)target->vector_bytes / sketch->measures->bytes;
  Axes axes = sketch->body->axes;
  bool is_batch = !sketch->is_contraction && axes.count > 1 && lane.axis == axes.items[0];
  if (!index_as_constant(axis_extent(lane.axis), &(int64_t){0}))
    return is_batch ? 1 : fmin(length, lanes / UNKNOWN_LENGTH_FACTOR);
  double vectors = ceil(length / lanes);
  bool has_half = sketch->is_contraction ? fmod(vectors, 2) > 0 : fmod(length, lanes) > 0;
  return length / (vectors + (has_half ? 0.5 : 0));
}

// The reduced axis along which a reference is contiguous, or NULL.
static const Var *contiguous_terms(const Sketch *sketch, int number) {
  FOR_EACH (direction, sketch->measures->directions)
    if (is_reduced(sketch, direction) && stride_of(sketch, number, direction) == 1)
      return direction.axis;
  return NULL;
}

static bool is_const(const Placement *placement) {
  return !placement->tensor->stage && placement->tensor->param->kind == PARAM_CONST;
}

// The points of a contraction's result that share each element of what depends on these axes.
static double count_sharers(const Sketch *sketch, Axes axes) {
  double count = 1;
  FOR_EACH (direction, sketch->measures->directions)
    if (!is_reduced(sketch, direction) && !axes_contain(axes, direction.axis))
      count *= (double)direction.count;
  return count;
}

static double count_elements(const Sketch *sketch, int number) {
  double count = 1;
  for (int i = 0; i < sketch->references.items[number].placement->tensor->rank; i++)
    count *= sketch->measures->sizes[number * MAX_RANK + i];
  return count;
}

// For each element. What outgrows a cache is transposed at the pace of the next.
static double transposition_cost(const Sketch *sketch, int number) {
  double bytes = count_elements(sketch, number) * sketch->measures->bytes;
  bool is_known = index_as_constant(tensor_size(sketch->references.items[number].placement->tensor),
                                    &(int64_t){0});
  return is_known && bytes > HUGE_BYTES ? TRANSPOSED_HUGE
         : bytes > LARGE_BYTES          ? TRANSPOSED_LARGE
                                        : TRANSPOSED;
}

// For each point of the stage that reads the copy.
static double copy_cost(const Sketch *sketch, int number) {
  double cycles = (COPIED + transposition_cost(sketch, number)) * count_elements(sketch, number);
  return (cycles + KERNEL_CYCLES) / sketch->measures->points;
}

// What an operand that is broadcast adds to each point, which takes `usual` cycles. It is packed if
// it has tests, but one that is moved gets a halo in their place.
static double broadcast_cost(const Sketch *sketch, int number, double usual) {
  LayoutReference reference = sketch->references.items[number];
  const Expr *guard = load_guard(reference.load);
  if (guard && axes_meet(guard->axes, sketch->windows) && !reference.placement->is_moved)
    return GATHERED / fmin(count_sharers(sketch, reference.axes), WIDEST_BLOCK);
  const Var *terms = contiguous_terms(sketch, number);
  double share = !terms ? STRIDED_TERMS : axes_contain(sketch->windows, terms) ? SLIDING_TERMS : 0;
  bool is_copied = reference.placement->is_copyable && reference.placement->is_moved;
  return usual * share + (is_copied ? copy_cost(sketch, number) : 0);
}

// The same, with an argument that is read through windows left as it would best be.
static double place_broadcast(const Sketch *sketch, int number, double usual, bool may_copy) {
  Placement *placement = sketch->references.items[number].placement;
  if (placement->is_copyable) {
    placement->is_moved = false;
    double as_it_is = broadcast_cost(sketch, number, usual);
    placement->is_moved =
        may_copy && placement->inner && sketch->windows.count && !is_const(placement);
    placement->is_moved &= broadcast_cost(sketch, number, usual) < as_it_is;
  }
  return broadcast_cost(sketch, number, usual);
}

// For each point, of the arithmetic and the operands that lie along the lanes.
static double tile_cost(const Sketch *sketch, LaneDirection lane, const Target *target) {
  Axes columns = {0};
  FOR_EACH (reference, sketch->references)
    if (reference.load && axes_contain(reference.axes, lane.axis))
      columns = axes_union(lane.axis->end->ir->arena, columns, reference.axes);
  double rows = count_sharers(sketch, columns);
  if (rows < 2 || !columns.count || is_reduced(sketch, lane))
    return INFINITY;
  double usual = FMA / busy_lanes(sketch, lane, target) * fmax(rows, FEWEST_ROWS) / rows;
  double cost = usual;
  FOR_EACH (reference, sketch->references) {
    if (!reference.load || !axes_contain(reference.axes, lane.axis) ||
        is_const(reference.placement))
      continue;
    bool is_contiguous = stride_of(sketch, reference_at, lane) == 1;
    if (is_contiguous && contiguous_terms(sketch, reference_at))
      cost += usual * WINDOW_VECTORS;
    else
      cost += (PACKED + (is_contiguous ? 0 : TRANSPOSED)) / fmin(rows, LONGEST_BLOCK);
  }
  return cost;
}

// For each point.
static double contraction_cost(const Sketch *sketch, LaneDirection lane, const Target *target,
                               bool may_copy) {
  FOR_EACH (reference, sketch->references)
    reference.placement->is_moved &= !reference.placement->is_copyable;
  double tile = tile_cost(sketch, lane, target);
  double cost = tile;
  if (stride_of(sketch, 0, lane) != 1)
    cost += transposition_cost(sketch, 0) / sketch->measures->terms;
  FOR_EACH (reference, sketch->references)
    if (isfinite(tile) && reference.load && !axes_contain(reference.axes, lane.axis))
      cost += place_broadcast(sketch, reference_at, tile, may_copy);
  return cost;
}

// For each vector. A copy needs no guards, and the loads of an unrolled window share their tests.
static double guard_cost(const Sketch *sketch, LayoutReference reference, LaneDirection lane) {
  const Expr *guard = reference.load ? load_guard(reference.load) : NULL;
  if (!guard || (reference.placement->is_copyable && reference.placement->is_moved))
    return 0;
  if (!axes_contain(guard->axes, lane.axis))
    return UNIFORM_GUARD;
  return axes_meet(guard->axes, sketch->body->reduced) ? LOOPED_LANE_GUARD : LANE_GUARD;
}

// For each point. A reduction's store, and a load that the lanes share, are seldom made.
static double access_cost(const Sketch *sketch, int number, LaneDirection lane, double lanes) {
  LayoutReference reference = sketch->references.items[number];
  double stride = fabs(stride_of(sketch, number, lane));
  double often = reference.load ? 1 : 1 / sketch->measures->terms;
  double test = guard_cost(sketch, reference, lane);
  if (stride == 0)
    return (test + often * LOAD / 2) / lanes;
  if (stride > SMALL_STRIDE || isnan(stride))
    return often *
           (isnan(stride) || test > UNIFORM_GUARD ? GATHERED : transposition_cost(sketch, number));
  bool is_aligned = true;
  for (int i = 0; i < reference.placement->tensor->rank; i++)
    is_aligned &= !index_uses(reference.subscripts[i], lane.axis) ||
                  index_as_var(reference.subscripts[i]) ||
                  index_is(reference.placement->tensor->shape[i], lane.count);
  double vector =
      stride > 1 ? SHUFFLED : (reference.load ? LOAD : STORE) + (is_aligned ? 0 : UNALIGNED);
  return (test + often * vector) / lanes;
}

static double cost_of_reading(const Sketch *sketch, const Placement *placement, LaneDirection lane,
                              double lanes) {
  bool pays = placement->is_copyable && placement->is_moved && !is_const(placement);
  double cost = 0;
  double copy = 0;
  FOR_EACH (reference, sketch->references)
    if (reference.placement == placement) {
      cost += access_cost(sketch, reference_at, lane, lanes);
      copy = pays ? copy_cost(sketch, reference_at) : 0;
    }
  return cost + copy;
}

// For each point. Each argument or const is left as it would best be for these lanes.
static double stream_cost(const Sketch *sketch, LaneDirection lane, const Target *target,
                          bool may_copy) {
  double lanes = (double)target->vector_bytes / sketch->measures->bytes;
  FOR_EACH (reference, sketch->references) {
    Placement *placement = reference.placement;
    if (!placement->is_copyable)
      continue;
    placement->is_moved = false;
    double as_it_is = cost_of_reading(sketch, placement, lane, lanes);
    placement->is_moved = may_copy && placement->inner;
    placement->is_moved &= cost_of_reading(sketch, placement, lane, lanes) < as_it_is &&
                           dimensions_along(reference, axes_of(lane.axis)) & placement->inner;
  }
  lanes = busy_lanes(sketch, lane, target);
  double cost = sketch->measures->arithmetic / lanes;
  Map seen = {.arena = lane.axis->end->ir->arena};
  FOR_EACH (reference, sketch->references)
    if (map_add(&seen, reference.placement))
      cost += cost_of_reading(sketch, reference.placement, lane, lanes);
  if (sketch->body != sketch->stage && !sketch->references.items[0].placement->is_moved)
    cost += PADDED;
  return cost + (is_reduced(sketch, lane) ? HORIZONTAL / sketch->measures->terms : 0);
}

static double lane_cost(const Sketch *sketch, LaneDirection lane, const Target *target,
                        bool may_copy) {
  return sketch->is_contraction ? contraction_cost(sketch, lane, target, may_copy)
                                : stream_cost(sketch, lane, target, may_copy);
}

double estimate_stage(Sketch *sketch, const Target *target, bool may_copy) {
  const Measures *measures = measures_of(sketch);
  LaneDirection best = {0};
  double least = INFINITY;
  FOR_EACH_REVERSED (direction, measures->directions) {
    double cost = lane_cost(sketch, direction, target, may_copy);
    best = cost < least ? direction : best;
    least = fmin(cost, least);
  }
  return best.axis ? lane_cost(sketch, best, target, may_copy) * measures->points : 0;
}

const Var *preferred_lane(Sketch *sketch, const Target *target) {
  const Measures *measures = measures_of(sketch);
  const Var *best = NULL;
  double least = INFINITY;
  FOR_EACH_REVERSED (direction, measures->directions) {
    double cost = tile_cost(sketch, direction, target);
    best = cost < least ? direction.axis : best;
    least = fmin(cost, least);
  }
  return best;
}
