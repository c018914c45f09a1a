// The part that a stage plays follows from its axes alone.
#include "passes/schedule/chains/chain.h"

#include <math.h>

#include "ir/tensor/conditions.h"
#include "passes/estimate.h"
#include "passes/guards/logic.h"
#include "passes/schedule/contraction.h"
#include "passes/schedule/profile.h"
#include "passes/tensor/shift.h"

// With a softmax, lanes along the queries must not idle, a thread holds all the features of a
// block, and a head is summed in one run.
enum { FEW_QUERIES = 4, MOST_FEATURES = 1 << 15, DEEPEST_HEADS = 4096 };

// Without one, all that is saved is the way to memory and back. That counts only beside narrow
// contractions, and it must not cost the threads their items.
enum { FEWEST_QUERIES = 64, FEWEST_ROWS = 1024, WIDEST = 256 };

bool stage_is_contraction(const Stage *stage) {
  const Var *unused = NULL;
  return !axes_are_ragged(stage->reduced) && find_contraction(stage, &unused, &unused);
}

bool may_be_in_chain(Axes rows, const Stage *stage) {
  return !axes_without(rows, stage->axes).count && axes_are_plain(stage_domain(stage)) &&
         !stage_directive(stage, DIRECTIVE_COMPUTE_AT) && !stage_has_steered_loops(stage);
}

ChainPart part_of(const Chain *chain, const Stage *stage) {
  Axes others = axes_without(stage->axes, chain->rows);
  bool is_map = stage->kind == STAGE_MAP;
  bool reduces = stage->kind == STAGE_REDUCE;
  if (!may_be_in_chain(chain->rows, stage))
    return PART_NONE;
  if (axes_contain(others, chain->key))
    return others.count > 1 ? PART_NONE : is_map ? PART_MAP : reduces ? PART_HEAD : PART_NONE;
  if (is_map || (stage_is_store(stage) && !axes_meet(stage->reduced, chain->rows)))
    return others.count ? PART_FINISH : PART_ROW;
  if (!reduces || !axes_same(stage->reduced, axes_of(chain->key)))
    return PART_NONE;
  return others.count ? PART_TAIL : PART_FOLD;
}

bool is_by_keys(ChainPart part) {
  return part == PART_HEAD || part == PART_MAP;
}

const Var *feature_of(const Chain *chain, const Stage *tail) {
  Axes features = axes_without(tail->axes, chain->rows);
  return LAST(features);
}

bool may_be_query(const Chain *chain, const Var *row) {
  FOR_EACH (stage, chain->stages) {
    ChainPart part = part_of(chain, stage);
    if ((part == PART_HEAD || part == PART_TAIL) &&
        !splits_operands(stage, part == PART_HEAD ? chain->key : feature_of(chain, stage), row))
      return false;
  }
  return true;
}

const Var *choose_query(const Chain *chain) {
  const Var *query = NULL;
  FOR_EACH (row, chain->rows)
    if ((!query || estimate_extent(row) >= estimate_extent(query)) && may_be_query(chain, row))
      query = row;
  return query;
}

// What leads up to the tails is read only at the reader's own row and key, and heads read none of
// it.
static bool reads_in_step(const Chain *chain, const Stage *stage) {
  ChainPart part = part_of(chain, stage);
  Exprs nodes = stage_nodes(stage);
  FOR_EACH (node, nodes) {
    const Stage *producer = node->kind == EXPR_LOAD ? node->tensor->stage : NULL;
    ChainPart theirs = producer ? part_of(chain, producer) : PART_NONE;
    bool is_finished = theirs == PART_TAIL || theirs == PART_FINISH;
    if (producer &&
        (is_finished ? part != PART_FINISH
                     : part == PART_HEAD || node != tensor_at(node->tensor, producer->axes)))
      return false;
  }
  return part != PART_NONE;
}

bool read_chain_along(const Kernel *kernel, const Var *key, Chain *chain) {
  *chain = (Chain){kernel->stages, kernel->rows, NULL, key};
  if (kernel->root || !key)
    return false;
  FOR_EACH (stage, kernel->stages)
    if (!reads_in_step(chain, stage))
      return false;
  chain->query = choose_query(chain);
  return chain->query != NULL;
}

bool read_chain(const Kernel *kernel, Chain *chain) {
  const Var *key = NULL;
  FOR_EACH (stage, kernel->stages)
    if (stage->reduced.count == 1 && stage->axes.count > kernel->rows.count &&
        stage_is_contraction(stage))
      key = stage->reduced.items[0];
  return read_chain_along(kernel, key, chain);
}

static bool is_positive_constant(const Expr *expr) {
  return expr->kind == EXPR_CONSTANT && scalar_to_double(expr->constant) > 0 &&
         isfinite(scalar_to_double(expr->constant));
}

const Expr *exponentiated_difference(const Expr *expr) {
  if (!expr_is_prim(expr, PRIM_EXP) && !expr_is_prim(expr, PRIM_EXP_NONPOSITIVE) &&
      !expr_is_prim(expr, PRIM_EXP2))
    return NULL;
  for (expr = through_map(expr->operands[0]); !expr_is_prim(expr, PRIM_SUB);) {
    bool is_product = expr_is_prim(expr, PRIM_MUL);
    int side = is_product && is_positive_constant(expr->operands[0]);
    if (!(is_product || expr_is_prim(expr, PRIM_DIV)) ||
        !is_positive_constant(expr->operands[1 - side]))
      return NULL;
    expr = through_map(expr->operands[side]);
  }
  return expr;
}

static bool is_shifted_exponential(const Chain *chain, const Expr *node) {
  const Expr *difference = exponentiated_difference(node);
  const Expr *shift = difference ? difference->operands[1] : NULL;
  return shift && shift->has_loads &&
         axes_contain(shift->axes, chain->key) != axes_contain(shift->axes, chain->query);
}

bool has_softmax(const Chain *chain) {
  FOR_EACH (stage, chain->stages) {
    Exprs nodes = part_of(chain, stage) == PART_HEAD ? (Exprs){0} : stage_nodes(stage);
    FOR_EACH (node, nodes)
      if (axes_contain(node->axes, chain->key) && axes_contain(node->axes, chain->query) &&
          is_shifted_exponential(chain, node))
        return true;
  }
  return false;
}

// For each row and key, the points of all the heads or of all the tails.
static const Index *count_width(const Chain *chain, ChainPart part) {
  Ir *ir = chain->key->end->ir;
  Axes shared = axes_joined(chain->rows, axes_of(chain->key));
  const Index *width = index_constant(ir, 0);
  FOR_EACH (stage, chain->stages)
    if (part_of(chain, stage) == part)
      width = index_add(width, count_points(ir, axes_without(stage_domain(stage), shared)));
  return width;
}

const Index *count_features(const Chain *chain) {
  return count_width(chain, PART_TAIL);
}

const Index *count_depth(const Chain *chain) {
  return count_width(chain, PART_HEAD);
}

static const Expr *at_most(const Index *index, int64_t most) {
  return condition_at_most(index, index_constant(index->ir, most));
}

static const Expr *at_least(const Index *index, int64_t least) {
  return condition_at_most(index_constant(index->ir, least), index);
}

const Expr *suits_one_kernel(const Chain *chain) {
  const Index *queries = axis_extent(chain->query);
  const Index *features = count_features(chain);
  if (has_softmax(chain))
    return expr_both(
        expr_both(at_least(queries, FEW_QUERIES + 1), at_most(features, MOST_FEATURES)),
        at_most(count_depth(chain), DEEPEST_HEADS));
  const Index *width = index_add(count_depth(chain), features);
  const Expr *has_items = expr_both(at_least(queries, FEWEST_QUERIES),
                                    at_least(count_points(queries->ir, chain->rows), FEWEST_ROWS));
  return expr_both(has_items, expr_both(at_most(width, WIDEST),
                                        condition_at_most(width, axis_extent(chain->key))));
}

bool is_taken_in_blocks(const Kernel *kernel, Chain *chain) {
  if (kernel->choices.has[CHOICE_PLAN] || !read_chain(kernel, chain))
    return false;
  Exprs conditions = kernel->when ? parts_of(kernel->when, PRIM_AND) : (Exprs){0};
  FOR_EACH (condition, conditions)
    if (condition == expr_unary(PRIM_NOT, suits_one_kernel(chain)))
      return false;
  return true;
}
