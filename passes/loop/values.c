// Expressions to instructions. What does not vary along the lanes is computed as a scalar.
#include "ir/tensor/conditions.h"
#include "kiln/runtime.h"
#include "passes/loop/lowering.h"
#include "passes/loop/swizzles.h"
#include "passes/schedule/interior.h"
#include "passes/tensor/math/math.h"

// Copies past the end of a clamped loop have results of their own, which the same copies of another
// such loop read.
static bool has_clamped_copies(const Lowering *lowering, const Expr *load) {
  const Stage *producer = load->tensor->stage;
  if (!producer || producer->kind != STAGE_REDUCE)
    return false;
  FOR_EACH (axis, producer->axes)
    if (load->indices[axis_at] != axis->index)
      return false;
  const Nest *copies =
      nest_around(nest_find(lowering->kernel->root, producer)->parent, ROLE_UNROLLED);
  return copies && copies->tail == TAIL_CLAMP;
}

static Instr *lower_load(Lowering *lowering, const Expr *load) {
  Instr *guard = load_guard(load) ? lower_expr(lowering, load_guard(load)) : NULL;
  Place place = {storage_of(lowering, load->tensor), load->indices, load->index_count,
                 load_guard(load) ? load_guard(load)->axes : (Axes){0}};
  if (has_clamped_copies(lowering, load))
    place.subscripts = place_of_result(lowering, load->tensor->stage, place.storage).subscripts;
  return read_place(lowering, place, guard);
}

// On a CPU a failure leaves the kernel at once, so afterwards `ok` holds wherever `when` does. A
// GPU's thread must go on, for the others wait for it, and later kernels run anyway.
static Instr *lower_check(Lowering *lowering, const Expr *check) {
  InstrBuilder *builder = &lowering->builder;
  bool is_sure = !lowering->thread_block.size && expr_is_number(check->operands[1], 1);
  Instr *ok = is_sure ? lower_range_test(lowering, check->operands[0]) : NULL;
  ok = ok ? ok : lower_expr(lowering, check->operands[0]);
  Instr *when = lower_expr(lowering, check->operands[1]);
  Instr *failed = build_binary(builder, PRIM_AND, when, build_unary(builder, PRIM_NOT, ok));
  if (failed->type.lanes > 1)
    failed = build_binary(builder, PRIM_AND, failed, active_mask(lowering));
  int status = check->prim == PRIM_CHECK ? KILN_BAD_INDEX : KILN_FAILED_CHECK;
  if (lowering->thread_block.status) {
    Instr *before = build_read(builder, lowering->thread_block.status, SCALAR(TYPE_I32));
    build_assignment(builder, lowering->thread_block.status,
                     build_select(builder, build_any(builder, failed),
                                  build_int(builder, TYPE_I32, status), before));
    return ok;
  }
  build_exit_if(builder, build_any(builder, failed), status);
  return build_binary(builder, PRIM_OR, ok, when);
}

// Comparisons of indices are often settled by the loops and branches around them.
static Instr *lower_comparison(Lowering *lowering, const Expr *expr) {
  if (!lowering->kernel || expr->has_state || type_is_float(expr->operands[0]->type))
    return NULL;
  if (expr->has_loads)
    return lower_length_comparison(lowering, expr);
  const Expr *resolved = rewrite_expr(&lowering->point->resolver, expr);
  Verdict verdict = decide(lowering->point->scope->facts, resolved);
  if (verdict != UNKNOWN)
    return build_int(&lowering->builder, TYPE_BOOL, verdict == ALWAYS);
  return lower_lane_comparison(lowering, resolved);
}

static Instr *lower_prim(Lowering *lowering, const Expr *expr) {
  Instr *special = NULL;
  if (prim_is_check(expr->prim))
    special = lower_check(lowering, expr);
  else if (expr->prim == PRIM_RARELY)
    special = lower_expr(lowering, expr->operands[0]);
  else if (expr->prim == PRIM_SELECT && lowering->kernel)
    special = lower_branching_select(lowering, expr);
  else if (expr->prim == PRIM_CAST && expr->type == TYPE_I32 &&
           expr->operands[0]->kind == EXPR_INDEX)
    special = lower_low_bits(lowering, resolve(lowering, expr->operands[0]->indices[0]));
  else if (prim_is_comparison(expr->prim))
    special = lower_comparison(lowering, expr);
  if (special)
    return special;
  Instr *operands[MAX_OPERANDS] = {0};
  for (int i = 0; i < expr->count; i++)
    operands[i] = lower_expr(lowering, expr->operands[i]);
  if (expr->prim == PRIM_FMOD && lowering->thread_block.size)
    return lower_fmod(lowering, operands[0], operands[1]);
  return build_before_swizzle(&lowering->builder, expr->prim, expr->type, operands);
}

static Instr *lower_node(Lowering *lowering, const Expr *expr) {
  switch (expr->kind) {
  case EXPR_CONSTANT:
    return build_constant(&lowering->builder, expr->constant);
  case EXPR_INDEX:
    return lower_index(lowering, resolve(lowering, expr->indices[0]));
  case EXPR_ATTR:
    return bound_value(lowering, expr->attr, SCALAR(expr->type));
  case EXPR_LOAD:
    return lower_load(lowering, expr);
  case EXPR_STATE:
    return lowering->point->state[expr->field];
  case EXPR_OTHER:
    return lowering->point->other[expr->field];
  case EXPR_PRIM:
    break;
  }
  return lower_prim(lowering, expr);
}

// Equal expressions are one node, with the position of the first. Loads, their casts and what
// involves no data recur in unrelated statements, so these count as part of whatever uses them.
static bool has_own_position(const Expr *expr) {
  if (expr_is_prim(expr, PRIM_CAST) && expr->operands[0]->kind == EXPR_LOAD)
    return false;
  return expr->position.source && expr->kind == EXPR_PRIM && (expr->has_loads || expr->axes.count);
}

Instr *lower_expr(Lowering *lowering, const Expr *expr) {
  Point *point = lowering->point;
  expr = lowering->interior ? interior_expr(lowering->interior, expr) : expr;
  bool is_outside_branches = !point->scope->outer;
  for (const ValueScope *scope = point->scope; scope; scope = scope->outer) {
    Instr *known = map_get(&scope->values, expr);
    if (known)
      return known;
  }
  bool is_common = point->common && !axes_contain(expr->axes, point->unrolled);
  Instr *earlier = is_common ? map_get(point->common, expr) : NULL;
  if (earlier && earlier->block->is_open)
    return earlier;
  Position outer = lowering->ir->position;
  if (has_own_position(expr))
    lowering->ir->position = expr->position;
  point->budget--;
  Instr *value = lower_node(lowering, expr);
  lowering->ir->position = outer;
  map_put(&point->scope->values, expr, value);
  if (is_common && is_outside_branches)
    map_put(point->common, expr, value);
  return value;
}

// No pass has expanded checks and guards, and they are tested before the CPU's level is known.
Instr *lower_at_entry(Lowering *lowering, const Expr *expr) {
  Target portable = {0};
  enter_point(lowering, 0);
  return lower_expr(lowering, expr_legalize(expr_expand_math(expr, &portable), &portable));
}
