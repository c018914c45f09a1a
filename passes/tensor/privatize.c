// Privatization. The points of `h[x[i]] += 1` may meet, so one thread would have to take them all.
// Where they are many more than the elements, each chunk of them gets a copy of its own:
//
//     parts[c, x[i]] += 1  for i in chunk c            h[j] += sum(parts[c, j] for c)
//
// The sizes alone decide the number of chunks, so no result depends on the threads.
#include "ir/tensor/conditions.h"
#include "passes/estimate.h"
#include "passes/tensor/tensor.h"

enum { MOST_CHUNKS = 16, POINTS_FOR_AN_ELEMENT = 8, POINTS_FOR_A_CHUNK = 32768 };
enum { WIDE_ROW = 1024 }; // which threads can share as it is

typedef struct Privatizer {
  Function *function;
  Stage *scatter;
  const Index *chunks;
  const Expr *only_if;
  DType type; // of the copies
  Prim prim;
} Privatizer;

// The operand that a sum, a minimum or a maximum takes into its state; else NULL.
static const Expr *merged_term(const Expr *update, Prim *prim) {
  bool picks = expr_is_prim(update, PRIM_MIN) || expr_is_prim(update, PRIM_MAX);
  *prim = picks ? update->prim : PRIM_ADD;
  if (!picks)
    return added_term(update);
  return update->operands[0]->kind == EXPR_STATE && !update->operands[1]->has_state
             ? update->operands[1]
             : NULL;
}

static const Expr *identity_of(const Privatizer *self) {
  Ir *ir = self->function->ir;
  if (self->prim != PRIM_ADD)
    return expr_constant(ir, (self->prim == PRIM_MIN ? scalar_highest : scalar_lowest)(self->type));
  return expr_constant(ir, scalar_from_double(self->type, -0.0));
}

// Its outermost axis that is long enough, and along which points may meet; or NULL.
static const Var *axis_to_cut(const Stage *scatter) {
  const Var *cut = NULL;
  FOR_EACH_REVERSED (axis, scatter->axes) {
    bool separates = false;
    for (int i = 0; i < scatter->base->rank; i++)
      separates |= scatter->subscripts[i] == axis->index;
    if (separates && axis->end->range.low >= WIDE_ROW)
      return NULL;
    cut = !separates && estimate_extent(axis) >= MOST_CHUNKS ? axis : cut;
  }
  return cut;
}

static Stage *add_stage(const Privatizer *self, StageKind kind, Axes axes, Axes reduced) {
  Ir *ir = self->function->ir;
  PUSH(ir->arena, self->function->stages, stage_create(ir, kind, axes, reduced));
  LAST(self->function->stages)->only_if = self->only_if;
  return LAST(self->function->stages);
}

static Tensor *fill_copies(const Privatizer *self, const Var *cut, const Expr *term) {
  Ir *ir = self->function->ir;
  const Stage *whole = self->scatter;
  Axes all = axes_joined(axes_of(axis_create("chunk", self->chunks)), tensor_axes(whole->base));
  Tensor *blank = stage_add_field(add_stage(self, STAGE_MAP, all, (Axes){0}), "parts",
                                  identity_of(self), NULL, NULL);
  const Var *chunk = axis_create("chunk", self->chunks);
  const Index *length = index_ceil_div(cut->end, index_max(self->chunks, index_constant(ir, 1)));
  const Index *first = index_mul(chunk->index, length);
  const Var *within = axis_between(cut->name, first,
                                   index_add(first, index_min(length, index_sub(cut->end, first))));
  Rewriter rewriter = rewriter_create(ir, NULL, NULL);
  map_put(&rewriter.vars, cut, within->index);
  Axes axes = axes_of(chunk);
  FOR_EACH (axis, whole->axes)
    axes = axes_joined(axes, axes_of(axis == cut ? within : axis));
  Stage *scatter = add_stage(self, STAGE_SCATTER, axes, (Axes){0});
  scatter->base = blank;
  scatter->condition = rewrite_expr(&rewriter, whole->condition);
  scatter->subscripts[0] = chunk->index;
  for (int i = 0; i < whole->base->rank; i++)
    scatter->subscripts[i + 1] = rewrite_index(&rewriter, whole->subscripts[i]);
  term = expr_as_type(self->type, rewrite_expr(&rewriter, term));
  return stage_add_field(scatter, whole->fields[0].tensor->name,
                         expr_binary(self->prim, expr_state(ir, self->type, 0), term), NULL, NULL);
}

static void merge_copies(const Privatizer *self, Tensor *parts, Tensor *base, Tensor *result) {
  Ir *ir = self->function->ir;
  Axes axes = tensor_axes(base);
  Axes chunk = axes_of(axis_create("chunk", self->chunks));
  const Expr *state = expr_state(ir, self->type, 0);
  Tensor *total = stage_add_field(
      add_stage(self, STAGE_REDUCE, axes, chunk), "total",
      expr_binary(self->prim, state, tensor_at(parts, axes_joined(chunk, axes))), identity_of(self),
      expr_binary(self->prim, state, expr_other(ir, self->type, 0)));
  axes = tensor_axes(base);
  Stage *store = add_stage(self, STAGE_SCATTER, axes, (Axes){0});
  const Expr *old = expr_as_type(self->type, expr_state(ir, base->type, 0));
  store->base = base;
  store->is_injective = true;
  axes_as_subscripts(axes, store->subscripts);
  store->fields[store->field_count++] =
      (Field){.tensor = result,
              expr_as_type(base->type, expr_binary(self->prim, old, tensor_at(total, axes)))};
  result->stage = store;
}

static bool may_privatize(const Stage *stage) {
  if (stage->kind != STAGE_SCATTER || stage->is_injective || stage->directives.count ||
      stage_self_loads(stage).count || !axes_are_plain(stage->axes) ||
      stage->axes.count == MAX_RANK || stage->base->rank == MAX_RANK ||
      type_is_short_float(stage->base->type) || (stage->condition && stage->condition->has_state))
    return false;
  for (int i = 0; i < stage->base->rank; i++)
    if (stage->subscripts[i]->has_values)
      return true;
  return false;
}

// Where sizes are open, the scatter stays for the calls that have too few points.
static bool privatize(Function *function, Stage *scatter) {
  Ir *ir = function->ir;
  Privatizer self = {function, .scatter = scatter};
  const Expr *term =
      may_privatize(scatter) ? merged_term(scatter->fields[0].value, &self.prim) : NULL;
  const Var *cut = term ? axis_to_cut(scatter) : NULL;
  if (!cut)
    return false;
  const Index *points = index_constant(ir, 1);
  FOR_EACH (axis, scatter->axes)
    points = index_times_size(points, axis->end);
  const Index *each = index_plus(index_times(tensor_size(scatter->base), POINTS_FOR_AN_ELEMENT),
                                 POINTS_FOR_A_CHUNK);
  self.chunks = index_min(index_div(points, each), index_constant(ir, MOST_CHUNKS));
  const Expr *pays = condition_less(index_constant(ir, 1), self.chunks);
  Verdict verdict = decide(NULL, pays);
  if (verdict == NEVER)
    return false;
  ir->position = scatter->position;
  self.type = term->type == TYPE_F32 && self.prim == PRIM_ADD ? TYPE_F64 : term->type;
  self.only_if = expr_both(scatter->only_if, verdict == ALWAYS ? NULL : pays);
  Tensor *result = scatter->fields[0].tensor;
  Tensor *base = scatter->base;
  if (verdict == UNKNOWN) {
    base = scatter->fields[0].tensor =
        tensor_create(ir, result->name, result->type, result->shape, result->rank);
    base->stage = scatter;
    scatter->only_if = expr_both(scatter->only_if, expr_unary(PRIM_NOT, pays));
    PUSH(ir->arena, function->stages, scatter);
  }
  merge_copies(&self, fill_copies(&self, cut, term), base, result);
  return true;
}

bool privatize_scatters(Variant *variant) {
  Function *function = variant->body;
  if (variant->target.is_gpu)
    return false;
  bool changed = false;
  Stages all = function->stages;
  function->stages = (Stages){0};
  FOR_EACH (stage, all)
    if (privatize(function, stage))
      changed = true;
    else
      PUSH(function->ir->arena, function->stages, stage);
  return changed;
}
