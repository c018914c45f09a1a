// Finds sums that are weighted by a softmax, as in attention, and puts them in the form that can be
// taken a block at a time: the division comes after the sum, and the stages that lead up to it
// follow one another on the same axes. `fuse` keeps those together, and the planner cuts them.
#include <math.h>

#include "ir/tensor/conditions.h"
#include "passes/estimate.h"
#include "passes/schedule/contraction.h"
#include "passes/schedule/profile.h"
#include "passes/tensor/shift.h"
#include "passes/tensor/tensor.h"

enum { FEWEST_QUERIES = 8, MOST_STAGES = 16 };
enum { WIDEST_VALUE = 4096 }; // beyond it, storing the weights costs little beside the sum

// sum(exp(term - max(term)) * value) / sum(exp(term - max(term))), in the first sum's axes.
typedef struct Match {
  const Map *readers;
  Stage *sum;
  const Stage *last; // that divides, and whose result stays
  const Var *key, *query;
  Axes rows;
  const Expr *factor, *value; // of the sum's update
  const Expr *weight, *term;
  const Expr *lowest;          // that the maximum starts from
  const Expr *total, *divisor; // the sum of the weights, and the same or a guard of it
  Stages taken;                // those that the new stages replace
} Match;

static void take(Match *match, Stage *stage) {
  PUSH(match->readers->arena, match->taken, stage);
}

static bool is_taken(const Match *match, const Stage *stage) {
  FOR_EACH (taken, match->taken)
    if (taken == stage)
      return true;
  return false;
}

// A stage without known readers was made for an earlier softmax, which must stay whole.
static bool is_needed_elsewhere(const Match *match, const Stage *stage) {
  const Stages *readers = map_get(match->readers, stage);
  for (int i = 0; readers && i < readers->count; i++)
    if (!is_taken(match, readers->items[i]))
      return true;
  return !readers || stage->fields[0].tensor->param;
}

static Stage *producer_of(const Expr *expr, StageKind kind) {
  return expr->kind == EXPR_LOAD && !load_guard(expr) ? load_producer(expr, kind) : NULL;
}

static const Expr *take_map(Match *match, const Expr *expr) {
  if (!producer_of(expr, STAGE_MAP))
    return expr;
  take(match, expr->tensor->stage);
  return load_inlined(expr);
}

// Of a quotient, which `--math fast` has made a product.
static const Expr *divisor_of(const Expr *expr) {
  if (expr_is_prim(expr, PRIM_DIV))
    return expr->operands[1];
  const Expr *factor = expr_is_prim(expr, PRIM_MUL) ? expr->operands[1] : NULL;
  return factor && expr_is_prim(factor, PRIM_DIV) && expr_is_number(factor->operands[0], 1)
             ? factor->operands[1]
             : NULL;
}

static bool match_softmax(Match *match, const Expr *weights, const Expr *divisor) {
  match->divisor = take_map(match, divisor);
  match->total = guarded_divisor(match->divisor) ? guarded_divisor(match->divisor) : divisor;
  if (reduced_term(match->total, PRIM_ADD, match->key) != weights)
    return false;
  take(match, match->total->tensor->stage);
  match->weight = take_map(match, weights);
  const Expr *exponent =
      expr_is_prim(match->weight, PRIM_EXP) ? take_map(match, match->weight->operands[0]) : NULL;
  if (!exponent || !is_shifted_along(exponent, match->key))
    return false;
  take(match, exponent->operands[1]->tensor->stage);
  match->lowest = LAST(match->taken)->fields[0].initial;
  // Blocks give a row of -inf the total 0, and a guard would then hide the NaN that is due.
  if (match->total != divisor && expr_is_number(match->lowest, -INFINITY))
    return false;
  match->term = exponent->operands[0];
  match->rows = axes_among(match->sum->axes, exponent->axes);
  FOR_EACH (stage, match->taken)
    if (stage != match->last && is_needed_elsewhere(match, stage))
      return false;
  return true;
}

// Starts a match with one of the sum's factors as the weight.
static bool match_sum(Match *match, Stage *sum, int side) {
  const Expr *factors[2];
  if (sum->kind != STAGE_REDUCE || sum->is_online || sum->directives.count ||
      sum->reduced.count != 1 || !axis_is_plain(sum->reduced.items[0]) ||
      !type_is_float(sum->fields[0].tensor->type) || !summed_factors(sum, factors))
    return false;
  *match = (Match){match->readers,
                   sum,
                   sum,
                   sum->reduced.items[0],
                   .factor = factors[side],
                   .value = factors[1 - side]};
  take(match, sum);
  Axes own = axes_without(axes_among(sum->axes, match->factor->axes), match->value->axes);
  FOR_EACH (axis, own)
    match->query = estimate_extent(axis) >= FEWEST_QUERIES ? axis : match->query;
  Axes features = axes_without(match->value->axes, match->factor->axes);
  return match->query && axes_contain(match->value->axes, match->key) && features.count &&
         count_points(match->key->end->ir, features)->range.low <= WIDEST_VALUE;
}

// What only the softmax reads, at each of its points, moves into it: maps, and one contraction.
static const Expr *absorb(Rewriter *rewriter, const Expr *expr) {
  Match *match = rewriter->state;
  Stage *map = producer_of(expr, STAGE_MAP);
  if (!map || expr->axes.count <= match->rows.count || is_needed_elsewhere(match, map) ||
      match->taken.count >= MOST_STAGES)
    return expr;
  take(match, map);
  return rewrite_expr(rewriter, load_inlined(expr));
}

static const Expr *add_stage(Stages *stages, const char *name, Axes axes, Axes reduced,
                             Field like) {
  Ir *ir = like.value->ir;
  Stage *stage = stage_create(ir, reduced.count ? STAGE_REDUCE : STAGE_MAP, axes, reduced);
  stage->is_online = true;
  PUSH(ir->arena, *stages, stage);
  return tensor_at(stage_add_field(stage, name, like.value, like.initial, like.merge), axes);
}

static const Expr *add_scores(Stages *stages, const Match *match, const Expr *term, Axes points) {
  Exprs nodes = expr_nodes(term);
  FOR_EACH (node, nodes) {
    const Stage *old = producer_of(node, STAGE_REDUCE);
    const Var *unused = NULL;
    if (!old || node->axes.count != points.count || is_needed_elsewhere(match, old) ||
        !find_contraction(old, &unused, &unused))
      continue;
    Field field = old->fields[0];
    field.value = load_inlined(node);
    const Expr *scores = add_stage(stages, field.tensor->name, points, old->reduced, field);
    if (splits_operands(LAST(*stages), match->key, match->query))
      return expr_replace(term, node, scores);
    stages->count--;
  }
  return term;
}

static Field fold_of(Prim prim, const Expr *term, Scalar initial) {
  const Expr *state = expr_state(term->ir, term->type, 0);
  return (Field){.value = expr_binary(prim, state, term),
                 .initial = expr_constant(term->ir, initial),
                 .merge = expr_binary(prim, state, expr_other(term->ir, term->type, 0))};
}

// Returns the stages, of which the last is the quotient.
static Stages rebuild(Match *match) {
  Ir *ir = match->term->ir;
  DType type = match->term->type;
  Axes key = axes_of(match->key);
  Axes points = axes_among(stage_domain(match->sum), match->weight->axes);
  Stages stages = {0};
  ir->position = match->sum->position;
  Rewriter absorber = rewriter_create(ir, absorb, match);
  const Expr *term = add_scores(&stages, match, rewrite_expr(&absorber, match->term), points);
  term = add_stage(&stages, "term", points, (Axes){0}, (Field){.value = term});
  const Expr *top =
      add_stage(&stages, "top", match->rows, key, fold_of(PRIM_MAX, term, match->lowest->constant));
  const Expr *weight = expr_unary(PRIM_EXP, expr_binary(PRIM_SUB, term, top));
  weight = add_stage(&stages, "weight", points, (Axes){0}, (Field){.value = weight});
  const Expr *total = add_stage(&stages, "total", match->rows, key,
                                fold_of(PRIM_ADD, weight, scalar_from_double(type, 0)));
  const Expr *divisor = expr_replace(match->divisor, match->total, total);
  Field field = match->sum->fields[0];
  field.value = expr_replace(field.value, match->factor, weight);
  const Expr *sum = add_stage(&stages, field.tensor->name, match->sum->axes, key, field);
  add_stage(&stages, field.tensor->name, match->sum->axes, (Axes){0},
            (Field){.value = expr_binary(PRIM_DIV, sum, divisor)});
  LAST(stages)->is_online = false;
  return stages;
}

// A sum of no quotients is 0, where the quotient of the two sums is NaN.
static void clear_if_empty(Field *quotient, const Var *key) {
  const Expr *value = quotient->value;
  if (!prove_less(NULL, key->begin, key->end))
    quotient->value = expr_select(condition_less(key->begin, key->end), value,
                                  expr_int(value->ir, value->type, 0));
}

// sum(weights / total * value). The quotient takes over the sum's tensor.
static Stages rewrite_sum(const Map *readers, Stage *stage) {
  for (int side = 0; side < 2; side++) {
    Match match = {.readers = readers};
    const Expr *quotient = match_sum(&match, stage, side) ? take_map(&match, match.factor) : NULL;
    if (!quotient || !divisor_of(quotient) ||
        !match_softmax(&match, quotient->operands[0], divisor_of(quotient)))
      continue;
    Stages stages = rebuild(&match);
    if (match.divisor == match.total)
      clear_if_empty(&LAST(stages)->fields[0], match.key);
    LAST(stages)->fields[0].tensor = stage->fields[0].tensor;
    stage->fields[0].tensor->stage = LAST(stages);
    return stages;
  }
  return (Stages){0};
}

// sum(weights * value) / total, as a node of a map that is the only use of both.
static Stages rewrite_quotient(const Map *readers, Stage *stage, const Expr *quotient) {
  Stage *sum = divisor_of(quotient) ? producer_of(quotient->operands[0], STAGE_REDUCE) : NULL;
  if (!sum || sum->axes.count != stage->axes.count ||
      quotient->operands[0] != tensor_at(sum->fields[0].tensor, stage->axes))
    return (Stages){0};
  const Index *own[MAX_RANK];
  axes_as_subscripts(sum->axes, own);
  const Expr *total = expr_substitute(divisor_of(quotient), stage->axes, own);
  for (int side = 0; side < 2; side++) {
    Match match = {.readers = readers};
    if (!match_sum(&match, sum, side))
      continue;
    take(&match, stage);
    match.last = stage;
    if (!match_softmax(&match, match.factor, total))
      continue;
    Stages stages = rebuild(&match);
    stage->fields[0].value = expr_replace(stage->fields[0].value, quotient,
                                          tensor_at(LAST(stages)->fields[0].tensor, stage->axes));
    PUSH(readers->arena, stages, stage);
    return stages;
  }
  return (Stages){0};
}

static Map find_readers(const Function *function) {
  Map all = {.arena = function->ir->arena};
  FOR_EACH (stage, function->stages) {
    Tensors inputs = stage_inputs(stage);
    FOR_EACH (input, inputs) {
      Stages *readers = input->stage ? MAP_RECORD(&all, input->stage, Stages) : NULL;
      if (readers)
        PUSH(all.arena, *readers, stage);
    }
  }
  return all;
}

bool make_softmax_online(Variant *variant) {
  Function *function = variant->body;
  if (variant->target.is_gpu || function->numerics.math == MATH_STRICT)
    return false;
  Map readers = find_readers(function);
  bool changed = false;
  Stages all = function->stages;
  function->stages = (Stages){0};
  FOR_EACH (stage, all) {
    Stages fresh = rewrite_sum(&readers, stage);
    Exprs nodes = stage->kind == STAGE_MAP ? stage_nodes(stage) : (Exprs){0};
    for (int i = 0; !fresh.count && i < nodes.count; i++)
      fresh = rewrite_quotient(&readers, stage, nodes.items[i]);
    changed |= fresh.count > 0;
    if (!fresh.count)
      PUSH(readers.arena, function->stages, stage);
    FOR_EACH (each, fresh)
      PUSH(readers.arena, function->stages, each);
  }
  if (changed)
    remove_dead_stages(function);
  return changed;
}
