// Inlining, or forward substitution, replaces loads of a map by its expression:
//
//   t[i, j] = x[j, i] * 2;  y[i] = sum(t[i, k] for k)     becomes     y[i] = sum(x[k, i] * 2 for k)
//
// `inline_stages` never repeats arithmetic, so that multiply-adds can be formed afterwards with all
// uses in sight. `recompute_stages` then rematerializes what is cheaper to compute again than to
// keep.
#include <math.h>

#include "ir/remarks.h"
#include "ir/tensor/butterflies.h"
#include "ir/tensor/conditions.h"
#include "ir/tensor/rewrite.h"
#include "passes/estimate.h"
#include "passes/schedule/chains/chain.h"
#include "passes/schedule/contraction.h"
#include "passes/tensor/tensor.h"

enum {
  LARGEST_EXPRESSION = 400, // nodes; keeps long chains linear and code small
  LARGEST_REPEATED = 48,
  LARGEST_STEERED = 4000,
  MANY_WINDOWS = 64,
  MOST_CONDITIONS = 12,  // in one guard; each view of a view adds some, and proofs try them all
  LONGEST_INDEX = 64,    // terms; each reshape of a transpose can multiply them
  SMALL_TABLE = 1 << 16, // elements
  LONG_ROW = 32,
  GATHER = 28,         // the cost of a load whose lanes lie apart
  KEPT_IN_KERNEL = 4,  // the cost of keeping a value for readers that can share its loops
  KEPT_IN_MEMORY = 28, // the cost of writing it out and reading it back
};

// How a tensor is read.
typedef struct TensorUses {
  int sites;                  // distinct loads
  double repeats;             // evaluations of each element, if it were inlined
  int last_read, overwritten; // by the stages of these numbers, which count from 1
  bool is_operand;
  bool is_carried; // what overwrites it is a loop
  bool is_shifted;
  bool is_gathered, is_gathered_in_rows;
  bool is_returned; // an argument is a plain copy of it
  bool overlaps;    // it has more points to serve than elements, though perhaps not twice as many
  bool is_windowed; // a reduction slides over it
  bool is_factor;   // a contraction reads it
  unsigned varying; // the dimensions at which some subscript is not a constant
  bool is_large;    // it is inlined, and too large to have more than one reader
} TensorUses;

typedef struct Inliner {
  Ir *ir;
  bool may_repeat;
  Map uses;
  Map chosen;  // tensors to inline
  int current; // the number of the stage being decided
} Inliner;

static TensorUses *uses_of(Inliner *inliner, const Tensor *tensor) {
  return MAP_RECORD(&inliner->uses, tensor, TensorUses);
}

// Broadcasts and overlapping windows come back to an element; gathers are taken not to, unless
// it is in a small table.
static double count_evaluations(const Expr *load, Axes domain) {
  Axes used = {0};
  bool gathers = false;
  for (int i = 0; i < load->index_count; i++) {
    used = axes_union(load->ir->arena, used, load->indices[i]->axes);
    gathers |= load->indices[i]->has_values;
  }
  double repeats = estimate_points(axes_without(domain, used));
  double points = estimate_points(axes_among(domain, used));
  double size = fmax(estimate_index(tensor_size(load->tensor)), 1);
  if (gathers && tensor_size(load->tensor)->range.high <= SMALL_TABLE) {
    FOR_EACH (axis, used)
      points *= axis_is_plain(axis) && axis->end->range.high > SMALL_TABLE ? SMALL_TABLE : 1;
    return repeats * fmax(1, floor(points / size));
  }
  // A guarded load, as in a concatenation, happens at only some points.
  return gathers || (load_guard(load) && used.count <= load->index_count)
             ? repeats
             : repeats * fmax(1, floor(points / size));
}

// A butterfly's results share their loads, and each of those takes only some of the elements.
static double share_read(const Expr *load, Axes domain, int width) {
  return estimate_points(domain) / width / fmax(estimate_index(tensor_size(load->tensor)), 1);
}

static bool returns(const Stage *stage, const Expr *load) {
  bool is_copy = stage->kind == STAGE_MAP && stage->fields[0].tensor->param &&
                 stage->fields[0].value == load && load->index_count == stage->axes.count;
  FOR_EACH (axis, stage->axes)
    is_copy = is_copy && load->indices[axis_at] == axis->index;
  return is_copy;
}

static void count_uses(Inliner *inliner, const Stage *stage, int number) {
  Tensors operands = stage_operands(stage);
  FOR_EACH (operand, operands)
    uses_of(inliner, operand)->is_operand = true;
  Updates updates = stage_updates(stage);
  FOR_EACH (update, updates) {
    uses_of(inliner, *update.base)->overwritten = number;
    uses_of(inliner, *update.base)->is_carried = stage->repeat != NULL;
  }
  Axes domain = stage->kind == STAGE_SORT ? sort_key_axes(stage) : stage_domain(stage);
  int width = butterfly_width(stage);
  bool is_contraction = stage_is_contraction(stage);
  Exprs nodes = stage_nodes(stage);
  FOR_EACH (node, nodes) {
    if (node->kind != EXPR_LOAD)
      continue;
    TensorUses *uses = uses_of(inliner, node->tensor);
    uses->sites++;
    uses->last_read = number;
    uses->is_returned |= returns(stage, node);
    uses->is_factor |= is_contraction;
    uses->repeats += width > 1 ? share_read(node, domain, width) : count_evaluations(node, domain);
    uses->overlaps |= !load_guard(node) && estimate_points(axes_among(domain, node->axes)) >
                                               estimate_index(tensor_size(node->tensor));
    for (int i = 0; i < node->index_count; i++) {
      Axes axes = node->indices[i]->axes;
      uses->varying |= (unsigned)!index_as_constant(node->indices[i], &(int64_t){0}) << i;
      uses->is_gathered |= node->indices[i]->has_values;
      uses->is_gathered_in_rows |= node->indices[i]->has_values && i == node->index_count - 1;
      uses->is_shifted |= !index_as_var(node->indices[i]) && !index_is(node->tensor->shape[i], 1);
      uses->is_windowed |=
          axes_meet(axes, stage->reduced) && axes_without(axes, stage->reduced).count;
    }
  }
}

// Choosing by position and widening cost next to nothing beside the load that they go with.
static bool only_moves(const Expr *node) {
  if (node->kind != EXPR_PRIM || !node->has_loads)
    return !node->axes.count || !type_is_float(node->type) || expr_is_prim(node, PRIM_CAST);
  if (node->prim == PRIM_CAST)
    return type_holds(node->type, node->operands[0]->type);
  return node->prim == PRIM_SELECT && !node->operands[0]->has_loads;
}

// Takes the parts of a conjunction from the budget, and says whether it lasted.
static bool spend_conditions(const Expr *guard, int *budget) {
  if (!guard || !expr_is_prim(guard, PRIM_AND))
    return --*budget >= 0;
  return spend_conditions(guard->operands[0], budget) &&
         spend_conditions(guard->operands[1], budget);
}

static bool has_long_index(const Expr *node) {
  for (int i = 0; i < node->index_count; i++)
    if (index_is_longer(node->indices[i], LONGEST_INDEX))
      return true;
  return false;
}

// If such a stage were inlined, the scatter would have to work on a copy of its whole base.
static bool is_read_past_scatter(const Inliner *inliner, Exprs nodes, const TensorUses *uses) {
  FOR_EACH (node, nodes) {
    const TensorUses *source =
        node->kind == EXPR_LOAD ? map_get(&inliner->uses, node->tensor) : NULL;
    if (source && source->overwritten > inliner->current && source->overwritten <= uses->last_read)
      return true;
  }
  return false;
}

// Then it is stored in place of the contraction's result, which no one else reads.
static bool finishes_contraction(const Inliner *inliner, const Stage *stage, Exprs nodes) {
  FOR_EACH (node, nodes) {
    const TensorUses *source = node->kind == EXPR_LOAD && node->tensor->stage
                                   ? map_get(&inliner->uses, node->tensor)
                                   : NULL;
    const Var *rows = NULL;
    const Var *columns = NULL;
    if (source && source->sites == 1 && !source->is_shifted && !node->tensor->param &&
        node->axes.count == stage->axes.count &&
        find_contraction(node->tensor->stage, &rows, &columns))
      return true;
  }
  return false;
}

// Whether it is a stack of which each load picks one part, and so drops the others.
static bool is_picked_apart(const Stage *stage, const TensorUses *uses) {
  const Expr *value = stage->fields[0].value;
  const Expr *test = expr_is_prim(value, PRIM_SELECT) ? value->operands[0] : NULL;
  if (!test || test->has_loads || test->axes.count != 1 ||
      uses->varying >> axes_find(stage->axes, test->axes.items[0]) & 1)
    return false;
  return uses->repeats <= uses->sites &&
         uses->sites <= (butterfly_axis(stage) ? 1 : test->axes.items[0]->end->range.low);
}

// Whether it multiplies or divides a view by one number.
static bool only_scales(const Expr *value) {
  if (!expr_is_prim(value, PRIM_MUL) && !expr_is_prim(value, PRIM_DIV))
    return false;
  int data = value->prim == PRIM_MUL && !value->operands[0]->axes.count;
  return value->operands[data]->kind == EXPR_LOAD && !load_guard(value->operands[data]) &&
         !value->operands[!data]->axes.count;
}

typedef struct Decision {
  bool inlines;
  const char *reason;
} Decision;

// Why a stage cannot be inlined even if the schedule says so, or NULL.
static const char *objection_to_directive(const Stage *stage, const TensorUses *uses) {
  static const char *const objections[] = {
      [STAGE_REDUCE] = ("it reduces over more than 64 points, or a number that is not constant; "
                        "name the reduction, and inline only what follows it"),
      [STAGE_SCAN] = "each element needs the one before",
      [STAGE_SORT] = "it is a sort",
      [STAGE_SCATTER] = "its statement stores into part of a tensor",
      [STAGE_LOOP] = "it is a loop"};
  if (stage->kind != STAGE_MAP)
    return objections[stage->kind];
  if (stage->fields[0].tensor->param)
    return "it is a result";
  if (uses->is_operand)
    return "a loop or a partial store takes it whole";
  if (stage_directive(stage, DIRECTIVE_BLOCK))
    return "other values are computed inside its loops";
  return stage_nodes(stage).count > LARGEST_STEERED ? "its expression has grown too large" : NULL;
}

// Until `specialize`, a directive may be meant for another target.
static Decision obey_directives(const Stage *stage, const TensorUses *uses) {
  const Directive *directive = stage_directive(stage, DIRECTIVE_INLINE);
  bool inlines =
      directive && directive->device == DEVICE_ANY && !objection_to_directive(stage, uses);
  return (Decision){inlines, inlines ? "the schedule says so" : "the schedule steers it"};
}

static Decision decide_inlining(const Inliner *inliner, const Stage *stage, Exprs nodes,
                                const TensorUses *uses) {
  if (stage->directives.count)
    return obey_directives(stage, uses);
  if (uses->is_operand)
    return (Decision){false, !uses->overwritten ? "a loop reads it"
                             : uses->is_carried ? "a loop carries it from round to round"
                                                : "a scatter updates it"};
  if (is_read_past_scatter(inliner, nodes, uses))
    return (Decision){false, "what it reads is overwritten before its last use"};
  if (nodes.count <= LARGEST_STEERED && is_picked_apart(stage, uses))
    return (Decision){true, "each use picks one part of it"};
  if (butterfly_axis(stage))
    return (Decision){false, "its elements share their work"};
  int arithmetic = 0;
  int streams = 0; // loads that are as large as the stage
  bool multiplies = false;
  FOR_EACH (node, nodes) {
    if (has_long_index(node))
      return (Decision){false, "its subscripts are too long"};
    if (node->kind == EXPR_LOAD && !spend_conditions(load_guard(node), &(int){MOST_CONDITIONS}))
      return (Decision){false, "its loads are under too many conditions"};
    if (node->kind == EXPR_LOAD && load_guard(node) && load_guard(node)->axes.count &&
        uses->is_windowed && uses->repeats >= MANY_WINDOWS)
      return (Decision){false, "its borders would be tested at each of its many uses"};
    // What finds a row from data is done once for the row.
    bool finds_row = !type_is_float(node->type) &&
                     estimate_points(node->axes) * LONG_ROW <= estimate_points(stage->axes);
    arithmetic += only_moves(node) || finds_row ? 0 : estimate_node_cost(node);
    streams +=
        node->kind == EXPR_LOAD && 2 * estimate_points(node->axes) > estimate_points(stage->axes);
    multiplies |= expr_is_prim(node, PRIM_MUL) && type_is_float(node->type);
  }
  if (nodes.count > (uses->sites == 1 ? LARGEST_EXPRESSION : LARGEST_REPEATED))
    return (Decision){false, "its expression is too large"};
  if (uses->sites == 1 && uses->repeats <= 1)
    return (Decision){true, uses->is_gathered  ? "it is computed only where the data looks it up"
                            : uses->overlaps   ? "it has one use, which repeats few elements"
                            : uses->is_shifted ? "no element is used twice"
                                               : "each element is used once"};
  if (!inliner->may_repeat)
    return (Decision){!arithmetic && !multiplies && streams <= 1,
                      "only a view or a conversion of data"};
  if (arithmetic && (uses->is_shifted || uses->repeats > uses->sites) &&
      finishes_contraction(inliner, stage, nodes))
    return (Decision){false, "it costs next to nothing where the contraction ends"};
  bool fits_in_kernel = !uses->is_shifted && uses->repeats <= uses->sites;
  if (uses->is_returned && !fits_in_kernel && (arithmetic || streams > 1))
    return (Decision){false, "it is stored anyway, as a result"};
  if (uses->is_factor && uses->sites == 1 && !uses->is_windowed &&
      only_scales(stage->fields[0].value))
    return (Decision){true, "the contraction scales it as it packs it"};
  int stream = uses->is_gathered_in_rows ? GATHER : fits_in_kernel ? KEPT_IN_KERNEL : 1;
  double each = arithmetic + (streams > 1 ? stream * (streams - 1) : 0);
  if (arithmetic && each * (uses->repeats - 1) > (fits_in_kernel ? KEPT_IN_KERNEL : KEPT_IN_MEMORY))
    return (Decision){false, "cheaper to keep than to compute for each use"};
  return (Decision){true, "cheaper to compute for each use than to keep"};
}

// A refusal is final only once repeating is allowed.
static bool is_worth_inlining(const Inliner *inliner, const Stage *stage, TensorUses *uses) {
  // Each link of a chain lists all those before it, which is too much to keep.
  ExprWalk walk = {.seen = {.arena = arena_create()}};
  walk_expr(&walk, stage->fields[0].value);
  Decision decision = decide_inlining(inliner, stage, walk.order, uses);
  uses->is_large = decision.inlines && walk.order.count > LARGEST_REPEATED && uses->sites == 1;
  arena_destroy(walk.seen.arena);
  bool only_takes_its_place =
      uses->is_returned && uses->sites == 1; // to the user it is that argument
  if ((decision.inlines || inliner->may_repeat) && !only_takes_its_place)
    REMARK_ON_STAGE(stage, decision.inlines ? REMARK_INLINED : REMARK_NOT_INLINED, "%s",
                    decision.reason);
  return decision.inlines;
}

// Whether evaluating it is sure to evaluate a load, and so the checks that go with its guard.
static bool always_loads(const Expr *value) {
  Exprs nodes = expr_nodes(value);
  FOR_EACH (node, nodes)
    if (expr_is_prim(node, PRIM_SELECT) && !node->operands[0]->has_loads)
      return false;
  return value->has_loads;
}

static const Expr *inline_load(Rewriter *rewriter, const Expr *load) {
  const Inliner *inliner = rewriter->state;
  if (load->kind != EXPR_LOAD || !map_get(&inliner->chosen, load->tensor))
    return load;
  const Stage *producer = load->tensor->stage;
  const Expr *guard = load_guard(load);
  const Expr *value = load_inlined(load);
  bool would_lose_checks = guard && guard->has_checks && !always_loads(producer->fields[0].value);
  return would_lose_checks ? expr_select(guard, value, expr_int(load->ir, load->type, 0)) : value;
}

// Substituting into a large expression copies it, and a chain would do so at each link. A map that
// is its only reader, point for point, takes over its axes instead.
static void adopt_axes(Rewriter *rewriter, const Stage *stage) {
  Inliner *inliner = rewriter->state;
  Exprs nodes = stage->kind == STAGE_MAP ? stage_nodes(stage) : (Exprs){0};
  FOR_EACH (node, nodes) {
    if (node->kind != EXPR_LOAD || !uses_of(inliner, node->tensor)->is_large)
      continue;
    Axes theirs = node->tensor->stage->axes;
    bool is_aligned = theirs.count == stage->axes.count;
    FOR_EACH (axis, stage->axes)
      is_aligned = is_aligned && node->indices[axis_at] == axis->index &&
                   axis->begin == theirs.items[axis_at]->begin &&
                   axis->end == theirs.items[axis_at]->end;
    if (!is_aligned)
      continue;
    FOR_EACH (axis, stage->axes)
      map_put(&rewriter->vars, axis, theirs.items[axis_at]->index);
    return;
  }
}

static void refuse_kept_stage(const Stage *stage, const TensorUses *uses) {
  const Directive *directive = stage_directive(stage, DIRECTIVE_INLINE);
  const char *objection = directive ? objection_to_directive(stage, uses) : NULL;
  if (objection)
    fail(stage_context(stage)->diagnostics, directive->position, "'%s' cannot be inlined, as %s",
         stage_name(stage), objection);
}

static bool inline_once(Function *function, bool may_repeat) {
  Ir *ir = function->ir;
  Inliner inliner = {ir, may_repeat, {.arena = ir->arena}, .chosen = {.arena = ir->arena}};
  FOR_EACH (stage, function->stages)
    count_uses(&inliner, stage, stage_at + 1);
  Stages all = function->stages;
  function->stages = (Stages){0};
  FOR_EACH (stage, all) {
    Rewriter rewriter = rewriter_create(ir, inline_load, &inliner);
    inliner.current = stage_at + 1;
    adopt_axes(&rewriter, stage);
    rewrite_stage(&rewriter, stage);
    const Tensor *tensor = stage->fields[0].tensor;
    TensorUses *uses = uses_of(&inliner, tensor);
    if (may_repeat)
      refuse_kept_stage(stage, uses);
    if (stage->kind == STAGE_MAP && !tensor->param && is_worth_inlining(&inliner, stage, uses))
      map_add(&inliner.chosen, tensor);
    else
      PUSH(ir->arena, function->stages, stage);
  }
  return inliner.chosen.count > 0;
}

// Inlining the readers of a stage often makes their loads of it one and the same.
bool inline_stages(Function *function) {
  enum { ROUNDS = 4 };
  int round = 0;
  while (round < ROUNDS && inline_once(function, false))
    round++;
  return round > 0;
}

bool recompute_stages(Function *function) {
  return inline_once(function, true);
}
