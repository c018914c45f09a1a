// Register tiling by unroll-and-jam (Callahan, Carr and Kennedy). A tile has vectors along one
// axis, and another is unrolled into it, so that the copies share loads:
//
//   for i, k: y[i] += a[i, k] * v[k]   becomes   for i by 4, k by 8
//                                                  t = v[k..k + 8]
//                                                  s0 += a[i, k..k + 8] * t; ...; s3 += a[i + 3,
//                                                  ...] * t
//
// Each axis that may take the lanes is first priced with one plain tile. Those that come near the
// best are then priced with every count of vectors, and with every jam that has something to offer.
#include "passes/schedule/tiling.h"

#include <assert.h>
#include <math.h>

#include "ir/tensor/butterflies.h"
#include "passes/schedule/cost/cost.h"
#include "passes/schedule/interior.h"

enum { WIDEST_TILE = 64, MOST_BODIES = 16, MOST_NODES = 1200, MOST_JAMS = 3, USUAL_COPIES = 4 };

enum { WIDEST_WINDOW = 8, MOST_WINDOW_BODIES = 64 };

static const double NEAR_THE_BEST = 1.6, RISK_FOR_A_VECTOR = 0.012;
static const double LEAST_GAIN = 1.01; // over a tile that is listed earlier, and so is smaller

typedef LIST(Tiling) Tilings;

typedef struct Tiler {
  const TileSpace *space;
  Ir *ir;
  Accesses accesses;
  int lanes, nodes;
  Map *interiors; // by lane
} Tiler;

bool is_free(Stages stages, const Var *axis) {
  FOR_EACH (stage, stages) {
    if ((stage->kind != STAGE_REDUCE && axes_contain(stage->reduced, axis)) ||
        axis == butterfly_axis(stage))
      return false;
    Axes domain = stage_domain(stage);
    FOR_EACH (other, domain)
      if (index_uses(other->begin, axis) || index_uses(other->end, axis))
        return false;
  }
  return true;
}

// A filtered store to places from data, as in a compaction.
static bool branches_in_each_lane(Stages stages, const Var *axis) {
  FOR_EACH (stage, stages)
    if (stage->condition && stage->subscripts[0]->has_values &&
        !index_stride(stage->subscripts[0], axis))
      return true;
  return false;
}

bool overlaps_along(Accesses accesses, const Var *axis) {
  FOR_EACH (access, accesses) {
    const Index *stride = index_stride(access.offset, axis);
    const Index *next = stride && stride->count && !access.is_store && !access.is_guarded
                            ? index_add(access.offset, stride)
                            : NULL;
    for (int i = 0; next && i < accesses.count; i++)
      if (accesses.items[i].offset == next && accesses.items[i].buffer == access.buffer)
        return true;
  }
  return false;
}

bool needs_transposes(Accesses accesses, const Var *lane, const Var *jam) {
  FOR_EACH (access, accesses) {
    const Index *stride = index_uses(access.offset, lane) && index_uses(access.offset, jam)
                              ? index_stride(access.offset, lane)
                              : NULL;
    if (stride && !index_is(stride, 1) && is_contiguous(access.offset, jam))
      return true;
  }
  return false;
}

Tiling tiling_within(Tiling tiling, Stages stages, Axes axes) {
  if (!axes_contain(axes, tiling.jam))
    tiling = (Tiling){tiling.lane,
                      tiling.lanes,
                      tiling.vectors,
                      .window = tiling.window,
                      .keeps_states = tiling.keeps_states,
                      .interior = tiling.interior};
  FOR_EACH (stage, stages)
    if (axes_contain(axes, butterfly_axis(stage)))
      return (Tiling){tiling.lane, tiling.lanes, tiling.vectors, butterfly_axis(stage),
                      .unroll_factor = butterfly_width(stage)};
  return tiling;
}

static bool has_butterfly(Stages stages) {
  FOR_EACH (stage, stages)
    if (butterfly_axis(stage))
      return true;
  return false;
}

static bool finds_row(Exprs loads, const Expr *table) {
  FOR_EACH (load, loads)
    if (load->index_count && load->indices[0]->has_values && !type_is_float(table->type) &&
        load != table)
      return true;
  return false;
}

// Whether a sum of products has a factor that is the same for all the points of a row axis.
static bool shares_a_factor(const TileSpace *space, const Var *row) {
  FOR_EACH (stage, space->stages) {
    bool multiplies = stage->kind == STAGE_REDUCE && added_product(stage->fields[0].value) &&
                      !axes_meet(stage->reduced, space->lanes);
    Exprs loads = multiplies ? stage_loads(stage) : (Exprs){0};
    FOR_EACH (load, loads)
      if (!axes_without(stage->reduced, load->axes).count && !axes_contain(load->axes, row) &&
          !finds_row(loads, load))
        return true;
  }
  return false;
}

// Where each phase has lanes of its own, a few rows may go through them together.
static bool may_jam_rows(const Tiler *tiler, const Var *axis) {
  const TileSpace *space = tiler->space;
  FOR_EACH (stage, space->stages)
    if (!axes_contain(stage->axes, axis))
      return false;
  return space->is_whole && axes_contain(space->lanes, axis) && shares_a_factor(space, axis);
}

// A scan's own axis may be unrolled, if that lets its loads be transposed.
static bool may_jam(const Tiler *tiler, const Var *lane, const Var *axis) {
  const Stage *first = tiler->space->stages.items[0];
  bool is_scanned = first->kind == STAGE_SCAN && axes_contain(first->reduced, axis);
  return (lane || may_jam_rows(tiler, axis)) && axis != lane && !tiler->space->is_compact &&
         !tiler->space->fixed.jam && typical_longest(axis) > 1 &&
         !has_butterfly(tiler->space->stages) &&
         (is_free(tiler->space->stages, axis) ||
          (is_scanned && needs_transposes(tiler->accesses, lane, axis)));
}

// Copies can share a transpose or loads, or have states of their own that need not wait.
static bool offers_something(const Tiler *tiler, const Var *lane, const Var *axis) {
  FOR_EACH (stage, tiler->space->stages)
    if (stage->reduced.count && !stage_is_store(stage))
      return true;
  FOR_EACH (stage, tiler->space->stages) {
    Exprs loads = stage_loads(stage);
    FOR_EACH (load, loads)
      if (!load_guard(load) && axes_contain(load->axes, axis) &&
          next_point_loads_it(load, loads, axis))
        return true;
  }
  int shared = 0; // less those that are not
  FOR_EACH (access, tiler->accesses)
    if (index_uses(access.offset, lane))
      shared += index_uses(access.offset, axis) ? -1 : 1;
  return shared > 0 || needs_transposes(tiler->accesses, lane, axis);
}

// The axis that is given for a choice, if it is among these. A contraction's are for its own tile.
static const Var *given_axis(const Tiler *tiler, Choice choice, Axes axes) {
  const Trial *trial = tiler->ir->trial;
  const Var *axis = numbered_axis(trial->axes, trial->given.values[choice]);
  return trial->taken.values[CHOICE_PLAN] == PLAN_ROWS && axes_contain(axes, axis) ? axis : NULL;
}

static bool is_given_none(const Tiler *tiler, Choice choice) {
  const ChoiceSet *given = &tiler->ir->trial->given;
  return tiler->space->is_whole && given->has[choice] && !given->values[choice];
}

static Axes legal_jams(const Tiler *tiler, const Var *lane) {
  Axes jams = {0};
  FOR_EACH_REVERSED (axis, tiler->space->jams)
    if (may_jam(tiler, lane, axis))
      PUSH(tiler->ir->arena, jams, axis);
  return jams;
}

// NULL stands for no jam. Those that transpose come first.
static Axes list_jams(const Tiler *tiler, const Var *lane) {
  Axes legal = is_given_none(tiler, CHOICE_UNROLL) ? (Axes){0} : legal_jams(tiler, lane);
  if (given_axis(tiler, CHOICE_UNROLL, legal))
    return axes_of(given_axis(tiler, CHOICE_UNROLL, legal));
  Axes jams = {0};
  FOR_EACH (axis, legal)
    if (jams.count < MOST_JAMS && needs_transposes(tiler->accesses, lane, axis))
      PUSH(tiler->ir->arena, jams, axis);
  PUSH(tiler->ir->arena, jams, NULL);
  FOR_EACH (axis, legal)
    if (jams.count <= MOST_JAMS && !axes_contain(jams, axis) && offers_something(tiler, lane, axis))
      PUSH(tiler->ir->arena, jams, axis);
  return jams;
}

static Options legal_vectors(const Tiler *tiler, const Var *lane) {
  // A butterfly fills the registers with one.
  double widest = lane && !tiler->space->is_compact && !has_butterfly(tiler->space->stages)
                      ? fmin((double)axis_extent(lane)->range.high, WIDEST_TILE)
                      : 0;
  return options_between(CHOICE_VECTORS, 1, (int)widest / tiler->lanes);
}

static Options legal_copies(const Var *jam) {
  double most = jam ? fmin((double)axis_extent(jam)->range.high, MOST_BODIES) : 1;
  return options_between(CHOICE_COPIES, most > 1 ? 2 : 1, (int)most);
}

// Only the largest option up to the given value, if there is one.
static Options narrowed(const Tiler *tiler, Choice choice, Options options) {
  const ChoiceSet *given = &tiler->ir->trial->given;
  int largest = options.items[0];
  FOR_EACH (option, options)
    largest = option <= given->values[choice] ? option : largest;
  return given->has[choice] ? (Options){{largest}, 1} : options;
}

// NULL if there is none, or too little of one for a vector.
static Interior *interior_to_peel(const Tiler *tiler, const Var *lane) {
  const TileSpace *space = tiler->space;
  if (!lane || space->fixed.lane || space->is_compact || typical_extent(lane) <= tiler->lanes ||
      has_butterfly(space->stages))
    return NULL;
  FOR_EACH (stage, space->stages)
    if (axes_contain(stage->reduced, lane))
      return NULL;
  if (!map_get(tiler->interiors, lane))
    map_put(tiler->interiors, lane, interior_create(tiler->ir, find_margins(space->stages, lane)));
  Interior *interior = map_get(tiler->interiors, lane);
  return interior->margins.count ? interior : NULL;
}

// Where the tile's own loops run over a reduction's terms, its states can stay in registers.
static bool may_keep_states(const TileSpace *space, Tiling tiling) {
  bool reduces = false;
  FOR_EACH (stage, space->stages) {
    if (axes_contain(stage->reduced, tiling.lane) || axes_contain(stage->reduced, tiling.jam))
      return false;
    reduces |= stage->kind == STAGE_REDUCE && axes_meet(stage->reduced, space->lanes);
  }
  return reduces && tiling.lane && !space->fixed.lane && !space->is_compact;
}

// The innermost axis of the only reduction that has it, if that is short; else NULL.
static const Var *window_of(const TileSpace *space, Tiling tiling) {
  const Var *window = NULL;
  FOR_EACH (stage, space->stages)
    if (!window && stage->kind == STAGE_REDUCE && stage->field_count == 1 &&
        stage->reduced.count > 1)
      window = LAST(stage->reduced);
  if (!window || !tiling.lane || space->fixed.lane || space->is_compact || window == tiling.lane ||
      window == tiling.jam || !axis_is_plain(window) || window->end->range.high > WIDEST_WINDOW ||
      !index_as_constant(window->end, &(int64_t){0}) || window->end->range.low < 2 ||
      (space->is_whole && axes_contain(space->lanes, window)))
    return NULL;
  FOR_EACH (stage, space->stages)
    if (axes_contain(stage->axes, window) || !is_free(space->stages, window))
      return NULL;
  return window;
}

static void list_tilings(const Tiler *tiler, const Var *lane, const Var *jam, Tilings *tilings) {
  const TileSpace *space = tiler->space;
  Options vectors = space->fixed.lane ? (Options){{space->fixed.vectors}, 1}
                                      : narrowed(tiler, CHOICE_VECTORS, legal_vectors(tiler, lane));
  Options copies = narrowed(tiler, CHOICE_COPIES, legal_copies(jam));
  bool transposes = jam && needs_transposes(tiler->accesses, lane, jam);
  FOR_EACH (count, copies)
    FOR_EACH (width, vectors) {
      bool is_even = (count & (count - 1)) == 0 || index_is(axis_extent(jam), count);
      bool is_small = count * width <= MOST_BODIES && count * tiler->nodes <= MOST_NODES &&
                      (count <= (lane ? 8 : USUAL_COPIES) || transposes);
      if (!(is_even && is_small) && (count_at || width_at))
        continue;
      Tiling tiling = {lane, lane ? tiler->lanes : 1, width, jam, count, .transposes = transposes};
      PUSH(tiler->ir->scratch, *tilings, tiling);
      tiling.window = window_of(space, tiling);
      if (tiling.window && count * width * tiling.window->end->range.low > MOST_WINDOW_BODIES)
        tiling.window = NULL;
      if (tiling.window)
        PUSH(tiler->ir->scratch, *tilings, tiling);
      tiling.keeps_states = may_keep_states(space, tiling);
      if (tiling.keeps_states)
        PUSH(tiler->ir->scratch, *tilings, tiling);
      tiling.interior = interior_to_peel(tiler, lane);
      if (tiling.interior)
        PUSH(tiler->ir->scratch, *tilings, tiling);
    }
}

// NULL stands for none.
static Axes legal_lanes(const Tiler *tiler) {
  const TileSpace *space = tiler->space;
  Axes lanes = {0};
  FOR_EACH_REVERSED (axis, space->lanes)
    if (is_free(space->stages, axis) && !branches_in_each_lane(space->stages, axis) &&
        !(axis_is_from_data(axis) && typical_extent(axis) < tiler->lanes))
      PUSH(tiler->ir->arena, lanes, axis);
  if (!space->needs_lanes || !lanes.count)
    PUSH(tiler->ir->arena, lanes, NULL);
  return lanes;
}

static Axes list_lanes(const Tiler *tiler) {
  if (tiler->space->fixed.lane)
    return axes_of(tiler->space->fixed.lane);
  Axes lanes = legal_lanes(tiler);
  const Var *given = given_axis(tiler, CHOICE_LANES, lanes);
  bool is_inside =
      tiler->space->is_whole &&
      given_axis(tiler, CHOICE_LANES, axes_without(tiler->space->jams, tiler->space->lanes));
  if (given || is_inside || is_given_none(tiler, CHOICE_LANES))
    lanes = (Axes){&lanes.items[axes_find(lanes, given)], 1, 0};
  return lanes;
}

static double price_tiling(const Tiler *tiler, Tiling tiling) {
  Winners *winners = tiler->ir->trial->winners;
  tiler->ir->trial->winners = NULL;
  double price = tiler->space->price(tiler->space->state, tiling);
  tiler->ir->trial->winners = winners;
  return price;
}

// The least of one modest tile for each jam, peeled and not.
static double price_plain_tilings(const Tiler *tiler, const Var *lane) {
  double least = INFINITY;
  Axes jams = list_jams(tiler, lane);
  FOR_EACH (jam, jams) {
    if (jam_at && jam && lane && !needs_transposes(tiler->accesses, lane, jam))
      continue;
    Tilings tilings = {0};
    list_tilings(tiler, lane, jam, &tilings);
    assert(tilings.count);
    Tiling plain = tilings.items[0];
    FOR_EACH (tiling, tilings)
      plain = tiling.unroll_factor <= USUAL_COPIES && tiling.vectors <= 2 ? tiling : plain;
    least = fmin(least, price_tiling(tiler, plain));
    if (plain.interior || plain.keeps_states || plain.window) {
      plain.interior = NULL;
      plain.window = NULL;
      plain.keeps_states = false;
      least = fmin(least, price_tiling(tiler, plain));
    }
  }
  return least;
}

// An open row may be too short for a wide tile, whose code also takes longer to compile. The only
// axis of a kernel is likely to be long.
static double width_risk(const TileSpace *space, Tiling tiling) {
  bool is_open = tiling.lane && !index_as_constant(axis_extent(tiling.lane), &(int64_t){0});
  bool is_row = !space->is_whole || space->jams.count > 1;
  return is_open && is_row && tiling.vectors > 2 ? 1 + RISK_FOR_A_VECTOR * tiling.vectors : 1;
}

// Runs through the candidates, each with its lane's number. Returns the place of the cheapest.
static int find_cheapest(const Tiler *tiler, Axes lanes, Tilings tilings) {
  double *plain = NEW_ARRAY(tiler->ir->arena, double, lanes.count);
  double least_plain = INFINITY;
  for (int i = 0; lanes.count > 1 && i < lanes.count; i++)
    least_plain = fmin(least_plain, plain[i] = price_plain_tilings(tiler, lanes.items[i]));
  bool jams_none = list_jams(tiler, NULL).count == 1;
  int best = 0;
  double least = INFINITY;
  FOR_EACH (tiling, tilings) {
    double own = plain[axes_find(lanes, tiling.lane)];
    if (own > NEAR_THE_BEST * least_plain)
      continue;
    double price = !tiling.lane && jams_none && own > 0 ? own : price_tiling(tiler, tiling);
    price *= width_risk(tiler->space, tiling);
    if (price * LEAST_GAIN < least) {
      best = tiling_at;
      least = price;
    }
  }
  return best;
}

static Options axis_options(const Trial *trial, Axes axes) {
  Options options = {{0}, 1};
  FOR_EACH (axis, axes)
    options_add(&options, axis_number(trial->axes, axis));
  return options;
}

// Says what was chosen and what else is legal, for the tuner. Only the kernel's own tile is final.
static void report_options(const Tiler *tiler, Tiling tiling) {
  Ir *ir = tiler->ir;
  Finder finder = tiler->space->is_whole ? FINDER_PLANNER : FINDER_TUNER;
  if (tiler->space->is_whole)
    ask(ir, CHOICE_LANES, finder, axis_options(ir->trial, legal_lanes(tiler)),
        axis_number(ir->trial->axes, tiling.lane));
  if (tiler->space->is_whole && (tiling.lane || legal_jams(tiler, NULL).count))
    ask(ir, CHOICE_UNROLL, finder, axis_options(ir->trial, legal_jams(tiler, tiling.lane)),
        axis_number(ir->trial->axes, tiling.jam));
  if (tiling.lane && !tiler->space->fixed.lane)
    ask(ir, CHOICE_VECTORS, finder, legal_vectors(tiler, tiling.lane), tiling.vectors);
  if (tiling.jam)
    ask(ir, CHOICE_COPIES, finder, legal_copies(tiling.jam), tiling.unroll_factor);
}

static int lanes_for(const TileSpace *space) {
  int lanes = count_lanes(space->stages, space->target), least = space->target->narrow_lanes;
  Accesses accesses = lanes < least ? accesses_of(space->stages) : (Accesses){0};
  FOR_EACH (access, accesses)
    if (type_bytes(access.buffer->type) < 4 && access.offset->axes.count)
      return least;
  return lanes;
}

Tiling cheapest_tiling(const TileSpace *space) {
  Ir *ir = stages_context(space->stages);
  Tiler tiler = {space, ir, accesses_of(space->stages),
                 .lanes = space->fixed.lane ? space->fixed.lanes : lanes_for(space),
                 .interiors = &(Map){.arena = ir->arena}};
  FOR_EACH (stage, space->stages)
    tiler.nodes += stage_nodes(stage).count;
  Axes lanes = list_lanes(&tiler);
  Tilings tilings = {0};
  FOR_EACH (lane, lanes) {
    Axes jams = list_jams(&tiler, lane);
    FOR_EACH (jam, jams)
      list_tilings(&tiler, lane, jam, &tilings);
  }
  assert(tilings.items);
  Winners *winners = ir->trial->winners;
  if (winners && winners->next == winners->list.count)
    PUSH(ir->arena, winners->list, (Winner){0});
  Winner *known = winners ? &winners->list.items[winners->next++] : &(Winner){0};
  if (known->among != tilings.count)
    *known = (Winner){tilings.count > 1 ? find_cheapest(&tiler, lanes, tilings) : 0, tilings.count};
  int best = known->place;
  report_options(&tiler, tilings.items[best]);
  return tilings.items[best];
}

Options block_options(Choice choice, const Var *axis, int unit) {
  Options options = {0};
  FOR_EACH (value, *choice_info(choice))
    if (!options.count || (int64_t)LAST(options) * unit < axis_extent(axis)->range.high)
      options_add(&options, value);
  return options;
}

int tile_extent(Tiling tiling, const Var *axis) {
  if (axis == tiling.lane)
    return tiling.lanes * tiling.vectors;
  return axis == tiling.jam ? tiling.unroll_factor : 1;
}
