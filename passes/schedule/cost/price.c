// A block takes about as long as the slower of its instructions and its traffic, as in a roofline
// model. The kernel takes the sum of its blocks and loops, shared among threads in whole items.
#include <assert.h>
#include <math.h>

#include "passes/schedule/cost/model.h"
#include "passes/schedule/products/products.h"
#include "passes/schedule/profile.h"

enum { WORK_FOR_A_WORKER = 8000 }; // as in the runtime
enum { PREDICTED_TRIPS = 48 };     // the end of a longer loop is a mispredicted branch

const CostLoop *loop_over(const CostLoop *loop, const Var *axis) {
  while (loop && loop->nest->axis != axis)
    loop = loop->outer;
  return loop;
}

bool is_packed_ahead(const Compute *compute) {
  return local_has_panels(compute->local) && is_packed_at_compile_time(compute->stage);
}

static void cut_pieces(Arena *arena, CostLoop *loop, const CostPiece *wholes, int count) {
  assert(wholes);
  double step = fmax(typical_value(loop->nest->step), 1);
  CostPiece even = {step, 0};
  double before = 0;
  for (int i = 0; i < count; i++) {
    even.count += floor(wholes[i].size / step) * wholes[i].count;
    before += wholes[i].count;
  }
  if (even.count > 0)
    PUSH(arena, loop->pieces, even);
  for (int i = 0; i < count; i++)
    if (fmod(wholes[i].size, step) > 0)
      PUSH(arena, loop->pieces, (CostPiece){fmod(wholes[i].size, step), wholes[i].count});
  loop->range = wholes[0].size;
  loop->trips = 0;
  FOR_EACH (piece, loop->pieces)
    loop->trips += piece.count / before;
}

static CostLoop *measure_loop(CostModel *model, const Nest *nest, CostLoop *outer) {
  CostLoop *loop = NEW(model->arena, CostLoop);
  *loop = (CostLoop){nest, outer, outer ? outer->depth + 1 : 0, .trips = 1, .runs = 1};
  if (!outer) {
    model->root = nest;
    return loop;
  }
  const CostLoop *coarser = loop_over(outer, nest->axis);
  if (coarser)
    cut_pieces(model->arena, loop, coarser->pieces.items, coarser->pieces.count);
  else
    cut_pieces(model->arena, loop, &(CostPiece){typical_extent(nest->axis), 1}, 1);
  if (nest->count && nest->tail != TAIL_AUTO)
    loop->trips = nest->count;
  loop->runs = outer->runs * loop->trips;
  return loop;
}

static CostLoop *measure_path(CostModel *model, const Nest *nest) {
  return measure_loop(model, nest, nest->parent ? measure_path(model, nest->parent) : NULL);
}

// Lists the blocks, and returns what the loops themselves take. A loop of one trip is no loop.
static double add_blocks(CostModel *model, CostLoop *loop) {
  const CoreCosts *costs = model->target->costs;
  const Nest *nest = loop->nest;
  bool is_serial = loop->outer && nest->role == ROLE_SERIAL;
  double cycles = 0;
  if (nest->role == ROLE_PARALLEL && !nest_parallel_child(nest))
    cycles = loop->runs * costs->loop_entry * (loop->depth + 2);
  else if (is_serial && loop->trips > 1)
    cycles = loop->outer->runs *
             (costs->loop_entry + (loop->trips > PREDICTED_TRIPS ? costs->mispredicted_branch : 0));
  // Even then, one of open length must count its trips, and test for what is left after them.
  if (is_serial && !index_as_constant(axis_extent(nest->axis), &(int64_t){0}) &&
      !index_is(nest->step, 1))
    cycles += loop->outer->runs * costs->loop_entry * 2;
  CostBlock block = {.loop = loop};
  FOR_EACH (child, nest->body)
    if (child.loop)
      cycles += add_blocks(model, measure_loop(model, child.loop, loop));
    else if (child.compute->access != ACCESS_PREFETCH && !is_packed_ahead(child.compute))
      PUSH(model->arena, block.stages, (Stage *)child.compute->stage);
  if (block.stages.count) {
    price_instructions(model, &block);
    PUSH(model->arena, model->blocks, block);
  }
  return cycles;
}

// Neither hides the other wholly, least of all where they take about as long.
static double overlapped(double a, double b, double power) {
  return pow(pow(a, power) + pow(b, power), 1 / power);
}

static double price_loop(CostModel *model, CostLoop *loop) {
  double cycles = add_blocks(model, loop);
  price_traffic(model);
  const CoreCosts *costs = model->target->costs;
  FOR_EACH (block, model->blocks)
    cycles += overlapped(overlapped(block.core_cycles, block.near_cycles, costs->near_overlap),
                         block.far_cycles, costs->overlap);
  return cycles;
}

static Price nest_price(const void *nest, const Target *target) {
  CostModel model = {arena_create(), .target = target};
  CostLoop *loop = measure_path(&model, nest);
  model.context = loop->outer;
  double cycles = price_loop(&model, loop);
  arena_destroy(model.arena);
  return (Price){cycles, cycles};
}

static Price kernel_price(const void *subject, const Target *target) {
  const Kernel *kernel = subject;
  static const struct {
    double cores, weight;
  } machines[] = {{1, 0.3}, {2, 0.3}, {4, 0.2}, {8, 0.12}, {16, 0.08}};
  double cycles = nest_price(kernel->root, target).work;
  double items = 1;
  double largest_share = 1;
  for (const Nest *loop = nest_parallel_child(kernel->root); loop;
       loop = nest_parallel_child(loop)) {
    double share = fmin(fmax(typical_value(loop->step), 1) / typical_extent(loop->axis), 1);
    items *= ceil(1 / share - 1e-9);
    largest_share *= share;
  }
  double mean = 1;
  for (int i = 0; i < COUNT_OF(machines); i++) {
    double workers =
        fmin(fmin(machines[i].cores, items), fmax(floor(cycles / WORK_FOR_A_WORKER), 1));
    double time = cycles * fmax(largest_share, ceil(items / workers) / items);
    mean *= pow(time + (workers > 1 ? target->costs->fork_and_join : 0), machines[i].weight);
  }
  return (Price){mean, cycles};
}

static Price most_points(const void *stages, const Target *target) {
  (void)target;
  Price price = {0};
  FOR_EACH (stage, *(const Stages *)stages)
    price.work = fmax(price.work, typical_points(stage_domain(stage)));
  return price;
}

static Price mean_over_sizes(Ir *ir, Price (*measure)(const void *, const Target *),
                             const void *subject, const Target *target) {
  Price first = measure(subject, target);
  if (!ir->trial->other_symbols)
    return first;
  Map *symbols = ir->trial->symbols;
  ir->trial->symbols = ir->trial->other_symbols;
  Price second = measure(subject, target);
  ir->trial->symbols = symbols;
  return (Price){sqrt(first.wait * second.wait), sqrt(first.work * second.work)};
}

double price_nest(Ir *ir, const Nest *nest, const Target *target) {
  return mean_over_sizes(ir, nest_price, nest, target).work;
}

Price price_kernel(const Kernel *kernel, const Target *target) {
  return mean_over_sizes(stages_context(kernel->stages), kernel_price, kernel, target);
}

double typical_work(Stages stages) {
  return mean_over_sizes(stages_context(stages), most_points, &stages, NULL).work;
}
