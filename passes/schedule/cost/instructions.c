// What one trip of a block's innermost serial loop executes, and how long a superscalar core takes
// for it: the busiest of its ports, or its longest chain of dependences, whichever is slower.
//
// A node is computed once for each unrolled copy and each vector that it depends on, and is hoisted
// out of the loops that it does not depend on. So in a tile of 6 rows by 2 vectors,
// `sum += x[i, k] * w[k, j]` is 6 broadcasts, 2 loads and 12 multiply-adds.
#include <math.h>

#include "passes/estimate.h"
#include "passes/schedule/cost/tally.h"
#include "passes/schedule/cutoffs.h"
#include "passes/schedule/interior.h"
#include "passes/tensor/math/math.h"

enum { SLOW_INDEX_OPERATIONS = 4 };

// The latency of a node's result, and the last node that uses it.
typedef struct CostVisit {
  double latency, state_latency;
  double share; // of its copies, those that no other copy of a stencil has computed
  int last_use;
} CostVisit;

typedef struct CostWalker {
  PortTally *tally;
  Map visits;
  Exprs order;
} CostWalker;

double count_evaluations(const PortTally *tally, Axes axes) {
  double count = 1;
  bool is_hoisted = true;
  for (const CostLoop *loop = tally->block->loop; loop->outer; loop = loop->outer) {
    bool is_used = axes_contain(axes, loop->nest->axis);
    if (loop->nest->role == ROLE_LANES)
      count *= is_used ? tally->vectors : 1;
    else if (loop->nest->role == ROLE_UNROLLED)
      count *= is_used ? loop->trips : 1;
    else if (loop->trips > 1 && (is_hoisted &= !is_used))
      count /= loop->trips;
  }
  return count;
}

// The values side by side in one trip, but for those of an unrolled reduction.
static double count_copies(const PortTally *tally, Axes axes, Axes reduced) {
  double count = varies_in_lanes(tally, axes) ? tally->vectors : 1;
  for (const CostLoop *loop = tally->block->loop; loop->outer; loop = loop->outer)
    if (loop->nest->role == ROLE_UNROLLED && axes_contain(axes, loop->nest->axis) &&
        !axes_contain(reduced, loop->nest->axis))
      count *= loop->trips;
  return count;
}

bool varies_in_lanes(const PortTally *tally, Axes axes) {
  return tally->lane && axes_contain(axes, tally->lane);
}

// The registers that one vector of a type takes.
static double registers_of(const PortTally *tally, DType type) {
  return fmax((double)tally->lanes * type_bytes(type) / tally->model->target->vector_bytes, 1);
}

static double own_latency(const PortTally *tally, const Expr *node) {
  int cost = estimate_node_cost(node);
  const MatrixUnit *unit = node->kind == EXPR_PRIM
                               ? target_dot_unit(tally->model->target, node->prim, node->type)
                               : NULL;
  if (node->kind != EXPR_PRIM || (unit ? unit->adds_apart : !type_is_float(node->type)))
    return cost;
  if (node->prim == PRIM_SELECT || node->prim == PRIM_NEG || node->prim == PRIM_ABS)
    return 1;
  return tally->model->target->costs->float_latency * (cost > 1 ? cost / 2.0 : cost);
}

static const CostVisit *visit(CostWalker *walker, const Expr *node);

static void visit_value(void *walker, const Atom *leaf) {
  if (leaf->value)
    visit(walker, leaf->value);
}

static const CostVisit *visit(CostWalker *walker, const Expr *node) {
  CostVisit *known = map_get(&walker->visits, node);
  if (known)
    return known;
  // A function or a cast is priced as what it will become, with that chain and those constants.
  const Expr *expansion = expr_expand_root(node, walker->tally->model->target);
  if (expansion != node) {
    map_put(&walker->visits, node, visit(walker, expansion));
    return map_get(&walker->visits, node);
  }
  CostVisit own = {.state_latency = node->kind == EXPR_STATE ? 0 : -INFINITY};
  bool is_rare = expr_is_prim(node, PRIM_SELECT) && expr_is_prim(node->operands[0], PRIM_RARELY);
  const CostVisit *parts[MAX_OPERANDS] = {0};
  for (int i = 0; i < node->count; i++)
    parts[i] = is_rare && i == 1 ? NULL : visit(walker, node->operands[i]);
  for (int i = 0; i < node->index_count; i++)
    if (node->indices[i]->has_values)
      index_visit(node->indices[i], visit_value, walker);
  for (int i = 0; i < node->count; i++)
    if (parts[i]) {
      ((CostVisit *)parts[i])->last_use = walker->order.count;
      own.latency = fmax(own.latency, parts[i]->latency);
      own.state_latency = fmax(own.state_latency, parts[i]->state_latency);
    }
  double latency = node->has_loads || node->has_state ? own_latency(walker->tally, node) : 0;
  own.latency += node->has_state ? 0 : latency; // the recurrence has that
  own.state_latency += latency;
  own.last_use = walker->order.count;
  PUSH(walker->visits.arena, walker->order, node);
  *(known = MAP_RECORD(&walker->visits, node, CostVisit)) = own;
  return known;
}

// Quotients, remainders and bounds. A sum of products is left to the addressing.
void tally_index(PortTally *tally, const Index *index) {
  FOR_EACH (term, *index)
    for (int i = 0; i < term.degree; i++) {
      const Atom *atom = term.factors[i];
      if (!atom->left || !atom->axes.count)
        continue;
      bool divides = atom->kind == ATOM_DIV || atom->kind == ATOM_MOD;
      bool is_vector = varies_in_lanes(tally, atom->axes);
      double operations = divides ? SLOW_INDEX_OPERATIONS : 2;
      if (divides && !index_as_constant(atom->right, &(int64_t){0}))
        operations *= is_vector ? 4 * tally->lanes : 8;
      *(is_vector ? &tally->arithmetic : &tally->scalars) +=
          operations * (is_vector ? 2 : 1) * count_evaluations(tally, atom->axes);
      tally_index(tally, atom->left);
    }
}

// Each copy knows its own place on an axis that is unrolled whole, as a butterfly's is.
static bool is_known_to_copies(const PortTally *tally, const Expr *condition) {
  FOR_EACH (axis, condition->axes) {
    const CostLoop *loop = loop_over(tally->block->loop, axis);
    if (!loop || loop->nest->role != ROLE_UNROLLED ||
        !index_is(axis_extent(axis), (int64_t)loop->trips))
      return false;
  }
  return !condition->has_loads && !condition->has_state;
}

// The lanes that a load leaves out are zero already.
static bool is_masked_load(const Expr *node) {
  return expr_is_prim(node, PRIM_SELECT) && node->operands[1]->kind == EXPR_LOAD &&
         load_guard(node->operands[1]) == node->operands[0] &&
         node->operands[2] == expr_int(node->ir, node->type, 0);
}

static void tally_arithmetic(PortTally *tally, const Expr *node, Axes axes, double share) {
  double count = count_evaluations(tally, axes) * share;
  double operations = count * estimate_node_cost(node);
  bool is_data = node->has_loads || node->has_state || type_is_float(node->type);
  if (!is_data && !varies_in_lanes(tally, axes)) {
    tally->scalars += operations;
    return;
  }
  // A condition on positions is tested for all lanes at once, and computed only at a border.
  if (!is_data && node->type == TYPE_BOOL) {
    if (tally->has_known_places && axes.count == 1)
      return;
    tally->scalars += 2 * operations / tally->vectors;
    operations *= 2 * tally->border_share;
  }
  operations *= varies_in_lanes(tally, axes) ? registers_of(tally, node->type) : 1;
  const MatrixUnit *unit = target_dot_unit(tally->model->target, node->prim, node->type);
  bool is_two =
      (unit && unit->adds_apart) || (node->prim == PRIM_WIDEN2 && type_is_signed(node->type));
  tally->arithmetic += operations * (is_two ? 2 : 1);
  if (node->prim == PRIM_MUL || node->prim == PRIM_FMA || unit || node->prim == PRIM_DIV ||
      node->prim == PRIM_SQRT)
    tally->multiplies += operations;
}

static void tally_nodes(const CostWalker *walker, Exprs nodes, const Stage *stage) {
  PortTally *tally = walker->tally;
  FOR_EACH (node, nodes) {
    CostVisit *own = map_get(&walker->visits, node);
    own->share = node->kind == EXPR_LOAD ? tally_load(tally, node, nodes)
                                         : !node->has_loads || node->has_state;
    for (int i = 0; node->kind == EXPR_PRIM && i < node->count; i++) {
      const CostVisit *part = map_get(&walker->visits, node->operands[i]);
      own->share =
          part && node->operands[i]->has_loads ? fmax(own->share, part->share) : own->share;
    }
    if (node->kind == EXPR_INDEX)
      tally_index(tally, node->indices[0]);
    const Expr *condition = expr_is_prim(node, PRIM_SELECT) ? node->operands[0] : node;
    if (node->kind == EXPR_PRIM && !is_known_to_copies(tally, condition) && !is_masked_load(node))
      tally_arithmetic(tally, node, node->has_state ? stage_domain(stage) : node->axes, own->share);
  }
}

// The trips for which a state stays in its register.
static double trips_in_register(const PortTally *tally, const Stage *stage) {
  double trips = 1;
  for (const CostLoop *loop = tally->block->loop; loop->outer; loop = loop->outer) {
    if (loop->nest->role == ROLE_LANES || loop->nest->role == ROLE_UNROLLED)
      continue;
    if (loop->trips > 1 && !axes_contain(stage->reduced, loop->nest->axis))
      break;
    trips *= loop->trips;
    if (loop->nest->accumulator != ACCUMULATOR_OUTER)
      break;
  }
  return trips;
}

// Sets how many states a stage has side by side, and returns how often each is updated in a trip.
static double count_states(const PortTally *tally, const Stage *stage, double *states) {
  double updates = 1;
  *states = tally->vectors;
  for (const CostLoop *loop = tally->block->loop; loop->outer; loop = loop->outer) {
    bool is_shared = axes_contain(stage->reduced, loop->nest->axis) &&
                     (loop->nest->count || stage->kind != STAGE_REDUCE);
    if (loop->nest->role == ROLE_UNROLLED)
      *(is_shared ? &updates : states) *= loop->trips;
  }
  return updates;
}

static void tally_states(PortTally *tally, const Stage *stage, double latency) {
  double states = 1;
  double updates = count_states(tally, stage, &states);
  double trips = trips_in_register(tally, stage);
  double registers = 0;
  for (int i = 0; i < stage->field_count; i++)
    registers += states * (tally->lane ? registers_of(tally, stage->fields[i].tensor->type) : 1);
  tally->loads += registers / trips;
  tally->stores += registers / trips;
  tally->arithmetic += registers / trips;
  if (varies_in_lanes(tally, stage->reduced)) {
    double steps = log2(tally->lanes) * states / tally->vectors / trips;
    tally->shuffles += steps * stage->field_count;
    tally->arithmetic += steps * (2 + estimate_cost(expr_nodes(stage->fields[0].merge)));
    tally->latency += log2(tally->lanes * tally->vectors) * (latency + 2) / trips;
  }
  // Around a branch, LLVM copies each state to another register.
  tally->arithmetic += tally->has_branches && trips > 1 ? registers : 0;
  tally->registers += trips > 1 ? registers * (tally->has_branches ? 2 : 1) : 0;
  tally->updates = fmax(tally->updates, updates);
  if (trips > 1 && latency * updates > tally->recurrence) {
    tally->recurrence = latency * updates;
    tally->recurrence_trips = trips;
  }
}

// The most values that are alive at once, in the order that they are lowered.
static double count_temporaries(const CostWalker *walker) {
  const PortTally *tally = walker->tally;
  double *freed = NEW_ARRAY(walker->visits.arena, double, walker->order.count + 1);
  double alive = 0;
  double most = 0;
  FOR_EACH (node, walker->order) {
    int last_use = ((const CostVisit *)map_get(&walker->visits, node))->last_use;
    bool is_held = node->has_loads && !node->has_state && last_use > node_at &&
                   (node->kind != EXPR_LOAD || last_use > node_at + MAX_OPERANDS);
    double size = !is_held ? 0
                  : varies_in_lanes(tally, node->axes)
                      ? tally->vectors * registers_of(tally, node->type)
                      : 1;
    freed[last_use] += size;
    most = fmax(most, alive += size - freed[node_at]);
  }
  return most;
}

// What all the outermost copies share is held, while the operands of each pass by one at a time.
static double count_shared_operands(const PortTally *tally, Exprs nodes) {
  Axes reduced = tally->block->stages.items[0]->reduced;
  double held = 0;
  int sides = 0;
  for (const CostLoop *loop = tally->block->loop; loop->outer; loop = loop->outer) {
    const Nest *nest = loop->nest;
    double operands = 0;
    if ((nest->role != ROLE_UNROLLED && nest->role != ROLE_LANES) ||
        axes_contain(reduced, nest->axis))
      continue;
    FOR_EACH (node, nodes)
      if (node->kind == EXPR_LOAD && !axes_contain(node->axes, nest->axis) &&
          axes_meet(node->axes, reduced))
        operands += count_copies(tally, node->axes, reduced);
    sides += operands > 0;
    held = operands > 0 && loop->trips > 1 ? operands : held;
  }
  return sides > 1 ? held + 1 : 1;
}

static double count_invariants(const PortTally *tally, Exprs nodes) {
  double count = 0;
  FOR_EACH (node, nodes)
    if (node->kind == EXPR_CONSTANT
            ? type_is_float(node->type)
            : node->kind == EXPR_LOAD && count_evaluations(tally, node->axes) < 0.9)
      count += count_copies(tally, node->axes, (Axes){0});
  return count;
}

// Invariants that find no register are loaded in each trip, and other values are spilled.
static void tally_spills(PortTally *tally, const CostWalker *walker) {
  const CoreCosts *costs = tally->model->target->costs;
  double room = tally->model->target->vector_registers - tally->registers -
                count_temporaries(walker) - count_shared_operands(tally, walker->order);
  double reloaded = fmax(count_invariants(tally, walker->order) - fmax(room, 0), 0);
  tally->loads += reloaded;
  tally->stalls += reloaded * costs->reload;
  double spilled = fmax(-room, 0) * tally->updates;
  tally->loads += spilled;
  tally->stores += spilled;
  tally->stalls += spilled * costs->spill;
  tally->recurrence += spilled > 0 && tally->recurrence > 0 ? costs->store_to_load : 0;
}

// Each is set up on entry to the innermost loop. Those that find no register are loaded again.
static void tally_pointers(PortTally *tally) {
  const CostLoop *loop = tally->block->loop;
  while (loop->outer && (loop->nest->role != ROLE_SERIAL || loop->trips <= 1))
    loop = loop->outer;
  tally->scalars += tally->pointers * tally->model->target->costs->pointer / loop->trips;
  tally->loads +=
      fmax(tally->pointers - tally->model->target->costs->pointer_registers, 0) * tally->updates;
}

static void tally_block(PortTally *tally) {
  CostWalker walker = {tally, .visits = {.arena = tally->model->arena}};
  FOR_EACH (stage, tally->block->stages) {
    int first = walker.order.count;
    double state_latency = 0;
    for (int i = 0; i < stage->field_count; i++) {
      const CostVisit *value = visit(&walker, stage->fields[i].value);
      tally->latency = fmax(tally->latency, value->latency);
      state_latency = fmax(state_latency, value->state_latency);
    }
    if (stage->condition)
      visit(&walker, stage->condition);
    if (stage_is_store(stage))
      index_visit(stage->subscripts[0], visit_value, &walker);
    tally_nodes(&walker, (Exprs){walker.order.items + first, walker.order.count - first, 0}, stage);
    if (stage->kind == STAGE_REDUCE || stage->kind == STAGE_SCAN)
      tally_states(tally, stage, state_latency);
  }
  FOR_EACH (stage, tally->block->stages)
    tally_result(tally, stage, walker.order);
  tally_spills(tally, &walker);
  tally_pointers(tally);
}

// A chain of dependences overlaps with as many later ones as the core's window holds.
static double cycles_of(const PortTally *tally) {
  const CoreCosts *costs = tally->model->target->costs;
  double all =
      tally->arithmetic + tally->shuffles + tally->loads + tally->stores + tally->scalars + 2;
  // The vectors of a tile are interleaved, but its copies follow one another.
  double copies = 1;
  for (const CostLoop *loop = tally->block->loop; loop; loop = loop->outer)
    copies *= loop->nest->role == ROLE_UNROLLED ? loop->trips : 1;
  double ports[] = {all / costs->instructions,
                    (tally->arithmetic + tally->shuffles) / costs->vector_operations,
                    tally->multiplies / costs->multiplies,
                    tally->shuffles / costs->shuffles,
                    tally->loads / costs->loads,
                    tally->stores / costs->stores,
                    copies * tally->latency / (1 + costs->window * copies / all),
                    tally->recurrence / (1 + costs->window / (all * tally->recurrence_trips))};
  // The ports are not scheduled perfectly, so those that come near the busiest add a little.
  double sum = 0;
  for (int i = 0; i < COUNT_OF(ports); i++)
    sum += pow(ports[i], 8);
  // More code takes longer to compile, and at last outgrows the decoded instructions' cache.
  return (pow(sum, 1.0 / 8) + tally->stalls) * (1 + (all + tally->code) / costs->long_body);
}

static double price_trip(PortTally tally, double vectors, bool is_partial) {
  tally.block->references.count = 0;
  tally.vectors = vectors;
  tally.is_partial = is_partial;
  tally.recurrence_trips = tally.updates = 1;
  double at_borders = tally.has_known_places ? 2 : 2 * vectors;
  tally.border_share =
      tally.lane ? fmin(at_borders * tally.lanes / typical_extent(tally.lane), 1) : 0;
  tally_block(&tally);
  return cycles_of(&tally);
}

// What the lowering does with the end of a range is in `walk_serial`.
static double price_vectors(PortTally tally, const CostLoop *tiles) {
  double width = typical_value(tiles->nest->step);
  bool overlaps = tiles->nest->tail != TAIL_PREDICATE &&
                  !axes_contain(tally.block->stages.items[0]->reduced, tally.lane);
  bool has_inner_loops = false;
  for (const CostLoop *loop = tally.block->loop; loop != tiles; loop = loop->outer)
    has_inner_loops |= loop->nest->role == ROLE_SERIAL;
  double counts[2][2] = {0}; // by whether they are narrow, and partial
  double pieces = 0;
  FOR_EACH (piece, tiles->pieces) {
    double singles = piece.size / tally.lanes;
    bool has_mask = singles != floor(singles) && !(overlaps && tiles->range >= tally.lanes);
    pieces += piece.count;
    if (piece.size == width || tiles->nest->tail == TAIL_PREDICATE) {
      counts[0][piece.size < width] += piece.count;
    } else if (overlaps && has_inner_loops && tiles->range >= width && piece.size > width / 4 &&
               singles != floor(singles)) {
      counts[0][0] += piece.count;
    } else {
      counts[1][0] += piece.count * (ceil(singles) - has_mask);
      counts[1][1] += piece.count * has_mask;
    }
  }
  double cycles = 0;
  for (int i = 0; i < 4; i++)
    if (counts[i / 2][i % 2] > 0)
      cycles +=
          counts[i / 2][i % 2] / pieces * price_trip(tally, i / 2 ? 1 : width / tally.lanes, i % 2);
  return cycles;
}

// The points of an axis that lie outside an interior, if it is taken in whole tiles of `step`.
static double count_border_points(const Interior *interior, const Var *axis, const Var *lane,
                                  double step) {
  double begin = typical_value(axis->begin);
  double extent = typical_extent(axis);
  double first = 0;
  double end = extent;
  FOR_EACH (margin, interior->margins) {
    Limit limit =
        axis == lane || !index_uses(margin, lane) ? margin_limit(margin, axis) : (Limit){0};
    if (!limit.index)
      continue;
    const Index *worst = index_extreme(limit.index, limit.index->axes,
                                       limit.side == SIDE_LOWEST ? SIDE_HIGHEST : SIDE_LOWEST);
    double place = typical_value(worst ? worst : limit.index) - begin;
    first = limit.side == SIDE_LOWEST ? fmax(first, ceil(place / step) * step) : first;
    end = limit.side == SIDE_HIGHEST ? fmin(end, floor((place + 1) / step) * step) : end;
  }
  return extent - fmax(end - first, 0);
}

// The share of a peeled loop's runs in which the other axes are inside.
static double share_with_tiles(const CostLoop *tiles) {
  double share = 1;
  for (const CostLoop *loop = tiles->outer; loop->outer; loop = loop->outer) {
    const Var *axis = loop->nest->axis;
    if (axis != tiles->nest->axis && loop == loop_over(tiles, axis))
      share *= 1 - count_border_points(tiles->nest->interior, axis, tiles->nest->axis,
                                       fmax(typical_value(loop->nest->step), 1)) /
                       typical_extent(axis);
  }
  return share;
}

static double price_inside(PortTally tally, Interior *interior, double vectors) {
  Stages all = tally.block->stages;
  tally.block->stages = (Stages){0};
  FOR_EACH (stage, all)
    PUSH(tally.model->arena, tally.block->stages, interior_stage(interior, stage));
  double cycles = price_trip(tally, vectors, false);
  tally.block->stages = all;
  return cycles;
}

// As `walk_peeled` has it. The tiles are priced last, so that the traffic is that of their loads.
static double price_peeled(PortTally tally, const CostLoop *tiles) {
  enum { SETTING_UP = 6, FEW_TILES = 4 }; // cycles; and as in the lowering
  Interior *interior = tiles->nest->interior;
  double width = typical_value(tiles->nest->step);
  double extent = typical_extent(tally.lane);
  double border = count_border_points(interior, tally.lane, tally.lane, 1);
  border = extent - border < tally.lanes ? extent : border;
  PortTally scalar = {tally.model, tally.block, .lanes = 1};
  double cycles = border > 0 ? border * price_trip(scalar, 1, false) : 0;
  double lead = border > 0 && extent >= FEW_TILES * width ? fmin(width, 2 * tally.lanes) - 1 : 0;
  double inside = fmax(extent - border - lead, 0);
  double share = share_with_tiles(tiles);
  double singles = share * (ceil(lead / tally.lanes) + ceil(fmod(inside, width) / tally.lanes)) +
                   (1 - share) * ceil((extent - border) / tally.lanes);
  cycles += singles * price_inside(tally, interior_along(interior, tally.lane), 1);
  cycles += share * floor(inside / width) * price_inside(tally, interior, width / tally.lanes);
  double entries = 1;
  for (const CostLoop *loop = tally.block->loop; loop != tiles; loop = loop->outer)
    entries /= loop->nest->role == ROLE_SERIAL ? loop->trips : 1;
  return (cycles + SETTING_UP * entries) / ceil(extent / width);
}

static double price_tile(const CostModel *model, CostBlock *block) {
  const CostLoop *inner = block->loop;
  PortTally tally = {model, block, .lanes = 1};
  double cycles = 0;
  if (inner->nest->role == ROLE_LANES) {
    tally.lane = inner->nest->axis;
    tally.lanes = (int)typical_value(inner->nest->step);
    const CostLoop *tiles = loop_over(inner->outer, tally.lane);
    int64_t extent = 0;
    if (index_as_constant(axis_extent(tally.lane), &extent)) {
      tally.known_rest = (int)(extent % tally.lanes);
      tally.has_known_places = (double)extent < 2 * typical_value(tiles->nest->step);
    }
    bool is_peeled = tiles->nest->interior && nest_may_overlap(tiles->nest);
    cycles = (is_peeled ? price_peeled : price_vectors)(tally, tiles);
  } else {
    cycles = price_trip(tally, 1, false);
  }
  return cycles;
}

// What is left of an open length after the whole tiles goes one copy at a time.
static double price_copies(const CostModel *model, CostBlock *block) {
  CostLoop *jam = block->loop->nest->role == ROLE_LANES ? block->loop->outer : block->loop;
  if (jam->nest->role != ROLE_UNROLLED || jam->nest->count ||
      index_as_constant(axis_extent(jam->nest->axis), &(int64_t){0}))
    return price_tile(model, block);
  const CostLoop *tiles = loop_over(jam->outer, jam->nest->axis);
  double mean = jam->trips;
  double cycles = 0;
  double pieces = 0;
  FOR_EACH_REVERSED (piece, tiles->pieces) {
    jam->trips = piece.size == typical_value(tiles->nest->step) ? piece.size : 1;
    cycles += piece.count * piece.size / jam->trips * price_tile(model, block);
    pieces += piece.count;
  }
  jam->trips = mean;
  return cycles / pieces;
}

void price_instructions(const CostModel *model, CostBlock *block) {
  const Expr *cutoff = block->stages.count == 1 ? find_cutoff(block->stages.items[0]) : NULL;
  if (cutoff)
    block->stages.items[0] = interior_stage(interior_where(cutoff, true), block->stages.items[0]);
  double cycles = price_copies(model, block);
  for (const CostLoop *loop = block->loop; loop; loop = loop->outer)
    cycles *= loop->nest->role == ROLE_LANES || loop->nest->role == ROLE_UNROLLED ? 1 : loop->trips;
  block->core_cycles = cycles;
}
