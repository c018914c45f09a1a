// Finds the products of a chain, and cuts one that needs several sweeps into a kernel for each. The
// later ones compute the scores again, and read the earlier ones' folds from temporaries.
#include "passes/schedule/fission.h"
#include "passes/schedule/gpu/sweeps/sweep.h"

enum { MOST_PRODUCTS = 3, MOST_KEY_VALUES = 8 };

static bool reads_locals(const Expr *expr) {
  Exprs nodes = expr_nodes(expr);
  FOR_EACH (node, nodes)
    if (node->kind == EXPR_LOAD && tensor_is_local(node->tensor))
      return true;
  return false;
}

const Expr *as_half(const Expr *factor) {
  const Expr *const *operands = factor->operands;
  if (expr_is_prim(factor, PRIM_SELECT) && expr_is_number(operands[2], 0)) {
    const Expr *half = as_half(operands[1]);
    return half ? expr_select(operands[0], half, expr_int(half->ir, half->type, 0)) : NULL;
  }
  return expr_is_prim(factor, PRIM_CAST) && factor->type == TYPE_F32 &&
                 (operands[0]->type == TYPE_F16 || operands[0]->type == TYPE_BF16)
             ? operands[0]
             : NULL;
}

const Expr *summed_term(const Expr *update) {
  const Expr *const *operands = update->operands;
  if (expr_is_prim(update, PRIM_FMA) && operands[2]->kind == EXPR_STATE)
    return expr_binary(PRIM_MUL, operands[0], operands[1]);
  return expr_is_prim(update, PRIM_ADD) && operands[0]->kind == EXPR_STATE ? operands[1]
                                                                           : added_term(update);
}

// In `(q * c) @ k.T` the halves can still go to a matrix unit, if their sum is scaled in place.
static const Expr *take_scale(Factors *head, const Expr *factor) {
  for (int side = 0; side < 2 && expr_is_prim(factor, PRIM_MUL); side++) {
    const Expr *scale = factor->operands[side];
    if (!scale->axes.count && !scale->has_loads && as_half(factor->operands[1 - side])) {
      head->scale = head->scale ? expr_binary(PRIM_MUL, head->scale, scale) : scale;
      return factor->operands[1 - side];
    }
  }
  return factor;
}

static bool read_factors(Sweep *sweep, const Stage *stage, const Expr *update) {
  const Chain *chain = &sweep->chain;
  bool is_head = part_of(chain, stage) == PART_HEAD;
  Factors factors = {stage, .width = is_head ? stage->reduced.items[0] : feature_of(chain, stage)};
  const Var *column = is_head ? chain->key : factors.width;
  if (!is_head && expr_is_prim(update, PRIM_SELECT) && update->operands[2]->kind == EXPR_STATE &&
      !update->operands[0]->has_state && !axes_contain(update->operands[0]->axes, column)) {
    factors.taken = update->operands[0];
    update = update->operands[1];
  }
  const Expr *product = added_product(update);
  if (!product || stage->reduced.count != 1 || !expr_is_prim(stage->fields[0].merge, PRIM_ADD))
    return false;
  int right = axes_contain(product->operands[1]->axes, column);
  factors.left = product->operands[1 - right];
  factors.right = product->operands[right];
  factors.is_fused = product->prim == PRIM_FMA;
  if (is_head && sweep->math != MATH_STRICT) {
    factors.left = take_scale(&factors, factors.left);
    factors.right = take_scale(&factors, factors.right);
  }
  FactorsList *list = is_head ? &sweep->heads : &sweep->tails;
  PUSH(update->ir->arena, *list, factors);
  return list->count <= MOST_PRODUCTS && !axes_contain(factors.left->axes, column) &&
         !axes_contain(factors.right->axes, chain->query) && !factors.right->has_state &&
         !(factors.taken && factors.right->has_checks) && !reads_locals(factors.right);
}

// Weights of at most 1 are the only f32 that are known to fit the range of f16.
static bool unit_takes_all(const Sweep *sweep, const MatrixUnit *unit) {
  FOR_EACH (head, sweep->heads)
    if (!as_half(head.left) || !as_half(head.right) ||
        !matrix_unit_takes(unit, as_half(head.left)->type, as_half(head.right)->type))
      return false;
  FOR_EACH (tail, sweep->tails) {
    const Expr *right = as_half(tail.right);
    const Expr *left = as_half(tail.left);
    if (!right || !matrix_unit_takes(unit, right->type, right->type))
      return false;
    bool fits = right->type == TYPE_BF16 || tail.left == sweep->weighting.weight;
    if (!(left && left->type == right->type) && sweep->weight_bits > ROUNDED_BITS &&
        (!fits || sweep->math == MATH_STRICT))
      return false;
  }
  return true;
}

static bool is_feature(const Sweep *sweep, const Var *axis) {
  FOR_EACH (tail, sweep->tails)
    if (tail.width == axis)
      return true;
  return false;
}

// Several items may read a row, so only a stage that finishes it may read what is overwritten.
static bool may_store(const Chain *chain, const Stage *store) {
  FOR_EACH (stage, chain->stages) {
    Tensors inputs = stage_inputs(stage);
    FOR_EACH (input, inputs)
      if (buffer_memory(input) == buffer_memory(store->fields[0].tensor) &&
          (part_of(chain, stage) != PART_FINISH || part_of(chain, store) != PART_FINISH))
        return false;
  }
  return !store->reduced.count;
}

static bool has_known_form(const Sweep *sweep, const Stage *stage) {
  const Chain *chain = &sweep->chain;
  Axes others = axes_without(stage->axes, chain->rows);
  Exprs loads = stage_loads(stage);
  FOR_EACH (load, loads)
    if (tensor_is_local(load->tensor) && load != tensor_at(load->tensor, load->tensor->stage->axes))
      return false;
  return stage->field_count == 1 && others.count <= 1 &&
         (part_of(chain, stage) != PART_FINISH || is_feature(sweep, others.items[0])) &&
         (!stage_is_store(stage) || may_store(chain, stage));
}

// Whether something that runs for each key needs a value of the whole row.
static bool needs_second_sweep(const Chain *chain) {
  FOR_EACH (stage, chain->stages) {
    Tensors inputs =
        axes_contain(stage_domain(stage), chain->key) ? stage_inputs(stage) : (Tensors){0};
    FOR_EACH (input, inputs)
      if (input->stage && !is_by_keys(part_of(chain, input->stage)))
        return true;
  }
  return false;
}

static bool takes_one_sweep(const Chain *chain, MathMode math, Weighting *weighting) {
  if (math != MATH_STRICT && find_weighting(chain, weighting))
    return true;
  *weighting = (Weighting){0};
  FOR_EACH (stage, chain->stages)
    if (axes_contain(stage->reduced, chain->key))
      PUSH(chain->key->end->ir->arena, weighting->sums,
           (KeySum){.stage = stage, .update = stage->fields[0].value});
  return !needs_second_sweep(chain);
}

static const Var *last_reduced_axis(const Kernel *kernel) {
  FOR_EACH_REVERSED (stage, kernel->stages)
    if (stage->kind == STAGE_REDUCE && stage->reduced.count == 1)
      return stage->reduced.items[0];
  return NULL;
}

// All of an f32's, unless every result is a half, whose own rounding then hides the difference.
static int count_weight_bits(const Function *function) {
  if (function->numerics.math == MATH_FAST || function->numerics.amp != AMP_NONE)
    return ROUNDED_BITS;
  FOR_EACH (param, function->params)
    if (param_is_written(param) && type_is_float(param->type) && type_bytes(param->type) > 2)
      return 3 * ROUNDED_BITS;
  return 2 * ROUNDED_BITS;
}

static void find_key_values(Sweep *sweep, const Expr *expr, Map *seen) {
  if (!expr || !expr->has_loads || !axes_contain(expr->axes, sweep->chain.key) ||
      !map_add(seen, expr))
    return;
  bool is_own = !axes_contain(expr->axes, sweep->chain.query) && !expr->has_state;
  if (is_own && sweep->key_values.count < MOST_KEY_VALUES)
    PUSH(seen->arena, sweep->key_values, expr);
  for (int i = 0; !is_own && expr->kind == EXPR_PRIM && i < expr->count; i++)
    find_key_values(sweep, expr->operands[i], seen);
}

static void list_key_values(Sweep *sweep) {
  Map seen = {.arena = sweep->chain.key->end->ir->arena};
  find_key_values(sweep, sweep->weighting.term, &seen);
  FOR_EACH (stage, sweep->chain.stages)
    if (!sweep->weighting.term && part_of(&sweep->chain, stage) == PART_MAP)
      find_key_values(sweep, stage->fields[0].value, &seen);
  FOR_EACH (sum, sweep->weighting.sums)
    if (part_of(&sweep->chain, sum.stage) == PART_FOLD)
      find_key_values(sweep, sum.update, &seen);
  FOR_EACH (tail, sweep->tails) {
    find_key_values(sweep, tail.left, &seen);
    find_key_values(sweep, tail.taken, &seen);
  }
}

bool read_sweep(GpuCase chosen, const Kernel *kernel, Sweep *sweep) {
  const Function *function = chosen.variant->body;
  *sweep = (Sweep){.math = function->numerics.math, .weight_bits = count_weight_bits(function)};
  const Chain *chain = &sweep->chain;
  if (!read_chain_along(kernel, last_reduced_axis(kernel), &sweep->chain) ||
      !takes_one_sweep(chain, sweep->math, &sweep->weighting))
    return false;
  sweep->batch = axes_without(chain->rows, axes_of(chain->query));
  FOR_EACH (stage, chain->stages)
    if (part_of(chain, stage) == PART_HEAD && !read_factors(sweep, stage, stage->fields[0].value))
      return false;
  FOR_EACH (sum, sweep->weighting.sums)
    if (part_of(chain, sum.stage) == PART_TAIL && !read_factors(sweep, sum.stage, sum.update))
      return false;
  FOR_EACH (stage, chain->stages)
    if (!has_known_form(sweep, stage))
      return false;
  FOR_EACH (unit, chosen.target->units)
    if (!sweep->unit && unit->place == FACTORS_IN_FRAGMENTS && !unit->is_rough &&
        unit_takes_all(sweep, unit))
      sweep->unit = unit;
  list_key_values(sweep);
  return sweep->heads.count + sweep->tails.count > 0;
}

// For each stage, the most folds that lie one after another on a path to its end.
static Map count_folds(const Chain *chain, int *most) {
  Map counts = {.arena = chain->key->end->ir->arena};
  FOR_EACH (stage, chain->stages) {
    int count = 0;
    Tensors inputs = stage_inputs(stage);
    FOR_EACH (input, inputs)
      if (input->stage && *MAP_RECORD(&counts, input->stage, int) > count)
        count = *MAP_RECORD(&counts, input->stage, int);
    count += part_of(chain, stage) == PART_FOLD;
    *MAP_RECORD(&counts, stage, int) = count;
    *most = count > *most ? count : *most;
  }
  return counts;
}

typedef struct Halves {
  Kernel *first, *second;
} Halves;

// The first has the rows' values up to so many folds. Both have all that is by rows and keys.
static Halves cut_after_folds(const Chain *chain, Map *counts, int folds) {
  Ir *ir = chain->key->end->ir;
  Halves halves = {NEW(ir->arena, Kernel), NEW(ir->arena, Kernel)};
  halves.first->rows = halves.second->rows = chain->rows;
  Rewriter copier = rewriter_create(ir, NULL, NULL);
  FOR_EACH (stage, chain->stages) {
    ChainPart part = part_of(chain, stage);
    int count = *MAP_RECORD(counts, stage, int);
    bool is_early =
        (part == PART_FOLD || part == PART_ROW) && count <= folds && !stage_is_store(stage);
    if (is_early || (is_by_keys(part) && count < folds))
      PUSH(ir->arena, halves.first->stages, stage);
    if (!is_early)
      PUSH(ir->arena, halves.second->stages, stage_rewrite(&copier, stage));
  }
  return halves;
}

// A store of a row's value that is known already goes with it, unless it overwrites an input.
static void move_early_stores(const Chain *chain, Halves halves) {
  Arena *arena = chain->key->end->ir->arena;
  Map early = {.arena = arena};
  FOR_EACH (stage, halves.first->stages)
    map_add(&early, stage);
  Stages all = halves.second->stages;
  halves.second->stages = (Stages){0};
  FOR_EACH (stage, all) {
    bool moves = stage_is_store(stage) && part_of(chain, stage) == PART_ROW &&
                 !stage->fields[0].tensor->param && may_store(chain, stage);
    Tensors inputs = stage_inputs(stage);
    FOR_EACH (input, inputs)
      moves &= map_get(&early, input->stage) != NULL;
    Stages *list = moves ? &halves.first->stages : &halves.second->stages;
    PUSH(arena, *list, stage);
  }
  halves.second->stages = stages_in_use(halves.second->stages);
}

static void plan_sweeps(GpuCase chosen, Kernel *kernel);

// The first kernel takes as many folds as a running maximum lets it.
static bool plan_in_two(GpuCase chosen, const Chain *chain) {
  int folds = 0;
  Map counts = count_folds(chain, &folds);
  MathMode math = chosen.variant->body->numerics.math;
  for (; folds > 0; folds--) {
    Halves halves = cut_after_folds(chain, &counts, folds);
    Chain first = {halves.first->stages, chain->rows, chain->query, chain->key};
    if (!takes_one_sweep(&first, math, &(Weighting){0}))
      continue;
    move_early_stores(chain, halves);
    pass_through_buffers(chosen.variant->schedule, halves.first, halves.second);
    halves.first->stages = stages_in_use(halves.first->stages);
    plan_if(&chosen, NULL, plan_sweeps, halves.first);
    plan_if(&chosen, NULL, plan_sweeps, halves.second);
    return true;
  }
  return false;
}

// Rows that share their keys, as grouped heads do, join the query. So a tile is full even when
// each has few queries, and reads the keys once for all.
static void pack_queries(Kernel *kernel, const Chain *chain) {
  Axes queries = axes_of(chain->query);
  FOR_EACH (row, chain->rows)
    if (row != chain->query && may_be_query(chain, row))
      queries = axes_joined(queries, axes_of(row));
  flatten_axes(kernel, queries);
}

// A formula that was cheaper to repeat than to store is now in registers anyway.
static void reuse_maps(const Chain *chain) {
  Rewriter reuser = rewriter_create(chain->key->end->ir, NULL, NULL);
  FOR_EACH (stage, chain->stages) {
    const Expr *value = stage->fields[0].value;
    rewrite_stage(&reuser, stage);
    if (part_of(chain, stage) == PART_MAP && value->kind == EXPR_PRIM &&
        axes_same(value->axes, stage->axes))
      map_put(&reuser.done, value, tensor_at(stage->fields[0].tensor, stage->axes));
  }
}

static void plan_apart(GpuCase chosen, Kernel *kernel) {
  Kernels pieces = cut_at_contractions(chosen.variant->schedule, kernel);
  FOR_EACH (piece, pieces)
    plan_if(&chosen, NULL, plan_for_gpu, piece);
}

static void plan_sweeps(GpuCase chosen, Kernel *kernel) {
  Sweep sweep;
  Chain chain;
  if (read_sweep(chosen, kernel, &sweep)) {
    reuse_maps(&sweep.chain);
    Rewriter copier = rewriter_create(chosen.ir, NULL, NULL);
    Kernel *packed = kernel_rewrite(&copier, kernel);
    pack_queries(packed, &sweep.chain);
    plan_sweep(chosen, read_sweep(chosen, packed, &sweep) ? packed : kernel);
  } else if (!read_chain_along(kernel, last_reduced_axis(kernel), &chain) ||
             takes_one_sweep(&chain, sweep.math, &sweep.weighting) ||
             !plan_in_two(chosen, &chain)) {
    plan_apart(chosen, kernel);
  }
}

bool plan_chain_in_sweeps(GpuCase *rest, Kernel *kernel) {
  Chain chain;
  if (read_chain(kernel, &chain) && has_softmax(&chain))
    plan_sweeps(*rest, kernel);
  else if (was_chain(kernel))
    plan_apart(*rest, kernel);
  else
    return true;
  return false;
}
