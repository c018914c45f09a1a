// Gives an f32 scatter that adds, `h[ids[i]] += x[i]`, the accuracy of a sum. An element that takes
// more than a few terms must gather them in f64, but only the data says which elements do. So the
// kernel becomes three cases, and the sizes choose among them on entry:
//
//   few terms in all        the kernel as it was
//   a small buffer          copy it to f64, add there, and round it back
//   else                    do that only for the elements that are added to, so that the cost
//                           follows the points. If whole rows are, count their terms first, and add
//                           in place to those that are not crowded.
#include "ir/tensor/conditions.h"
#include "ir/tensor/rewrite.h"
#include "passes/estimate.h"
#include "passes/guards/logic.h"
#include "passes/schedule/profile.h"
#include "passes/schedule/scatters.h"
#include "passes/schedule/schedule.h"

enum {
  NARROW_ROW = 8, // for which counting costs as much as adding
  SPARSEST = 4,   // elements for each point, in a buffer of narrow rows that is copied
};

typedef struct Accumulation {
  Ir *ir;
  Schedule *schedule;
  const Kernel *kernel;
  const Stage *store;
  Tensor *buffer;
  const Expr *when; // of the case that is being made
} Accumulation;

static void add_kernel(const Accumulation *self, Stages stages, Axes rows) {
  Kernel kernel = {.when = self->when, .stages = stages, .rows = rows};
  PUSH(self->ir->arena, self->schedule->kernels,
       arena_copy(self->ir->arena, &kernel, sizeof kernel));
}

static Stage *store_if(const Expr *condition, Tensor *buffer, Axes axes, const Index *offset,
                       const Expr *value) {
  Stage *store = store_create(buffer, axes, offset, value);
  store->condition = condition;
  return store;
}

static void add_unordered(const Accumulation *self, Stage *store) {
  add_kernel(self, stages_of(store), store->axes);
}

// Its points are in the order of the scatter's.
static void add_ordered(const Accumulation *self, Stage *store) {
  store->reduced = axes_among(self->store->reduced, store->axes);
  if (axes_same(store->axes, self->store->axes))
    store->directives = self->store->directives;
  add_kernel(self, stages_of(store), axes_among(self->kernel->rows, store->axes));
}

static Tensor *add_temporary(const Accumulation *self, const char *name, DType type,
                             const Index *size) {
  PUSH(self->ir->arena, self->schedule->temporaries, tensor_create(self->ir, name, type, &size, 1));
  return LAST(self->schedule->temporaries);
}

static void add_in_place(const Accumulation *self, const Expr *condition) {
  const Stage *store = self->store;
  add_ordered(self, store_if(condition, self->buffer, store->axes, store->subscripts[0],
                             store->fields[0].value));
}

// The elements that are copied to f64 and back: one at each point of `axes` where `condition`
// holds.
typedef struct Copy {
  Axes axes;
  const Expr *condition;
  const Index *from, *to;
} Copy;

static void add_in_f64(const Accumulation *self, const Index *size, Copy copy,
                       const Expr *condition, const Index *offset) {
  Tensor *sums = add_temporary(self, "sums", TYPE_F64, size);
  const Expr *term = expr_cast(TYPE_F64, added_term(self->store->fields[0].value));
  add_unordered(self,
                store_if(copy.condition, sums, copy.axes, copy.to,
                         expr_cast(TYPE_F64, expr_load(self->buffer, &copy.from, copy.condition))));
  add_ordered(self, store_if(condition, sums, self->store->axes, offset,
                             expr_binary(PRIM_ADD, expr_state(self->ir, TYPE_F64, 0), term)));
  add_unordered(self, store_if(copy.condition, self->buffer, copy.axes, copy.from,
                               expr_cast(TYPE_F32, expr_load(sums, &copy.to, copy.condition))));
}

static void add_all_in_f64(const Accumulation *self) {
  Axes axes = tensor_axes(self->buffer);
  Copy all = {axes, NULL, axes.items[0]->index, axes.items[0]->index};
  add_in_f64(self, self->buffer->shape[0], all, self->store->condition, self->store->subscripts[0]);
}

static void add_touched_in_f64(const Accumulation *self) {
  const Stage *store = self->store;
  Copy touched = {store->axes, store->condition, store->subscripts[0], store->subscripts[0]};
  add_in_f64(self, self->buffer->shape[0], touched, store->condition, store->subscripts[0]);
}

// Where a point may add to its row. What differs along the row is left out.
static const Expr *reaches_row(const Stage *store, Destination to) {
  if (!store->condition || !axes_meet(store->condition->axes, to.along))
    return store->condition;
  Exprs parts = parts_of(store->condition, PRIM_AND);
  FOR_EACH (part, parts)
    parts.items[part_at] = axes_meet(part->axes, to.along) ? NULL : part;
  return expr_both(all_of(parts), condition_within(to.row, to.row_count));
}

// Any one of the points that add to a row is its owner, and copies it. Only the counts of rows that
// are added to are cleared, and the copies lie by owner if those are fewer than the rows.
static void add_crowded_in_f64(const Accumulation *self) {
  Ir *ir = self->ir;
  const Stage *store = self->store;
  Destination to = scatter_destination(store);
  Axes axes = axes_without(store->axes, to.along);
  const Expr *reaches = reaches_row(store, to);
  const Expr *turn = expr_index(point_number(ir, axes));
  Tensor *owners = add_temporary(self, "owners", TYPE_I64, to.row_count);
  Tensor *counts = add_temporary(self, "counts", TYPE_I64, to.row_count);
  Stage *clear = store_if(reaches, counts, axes, to.row, expr_int(ir, TYPE_I64, 0));
  add_kernel(
      self,
      stages_joined(stages_of(store_if(reaches, owners, axes, to.row, turn)), stages_of(clear)),
      axes);
  add_ordered(self, store_if(reaches, counts, axes, to.row,
                             expr_binary(PRIM_ADD, expr_state(ir, TYPE_I64, 0),
                                         expr_int(ir, TYPE_I64, 1))));

  const Expr *is_crowded = expr_binary(PRIM_LT, expr_int(ir, TYPE_I64, LONE_SUM_CHAIN),
                                       expr_load(counts, &to.row, reaches));
  add_in_place(self, expr_both(store->condition, expr_unary(PRIM_NOT, is_crowded)));

  const Expr *owner = expr_load(owners, &to.row, reaches);
  const Index *turns = count_points(ir, axes);
  const Index *width = count_points(ir, to.along);
  const Index *place =
      expr_as_opaque(expr_select(condition_less(turns, to.row_count), owner, expr_index(to.row)));
  const Index *offset = index_add(index_mul(place, width), point_number(ir, to.along));
  const Expr *copies = expr_both(expr_both(reaches, is_crowded), expr_binary(PRIM_EQ, owner, turn));
  add_in_f64(self, index_mul(index_min(turns, to.row_count), width),
             (Copy){store->axes, copies, store->subscripts[0], offset},
             expr_both(store->condition, is_crowded), offset);
}

// Points that differ only along an axis with a stride never meet, so that axis adds no terms.
static const Expr *has_few_terms(const Stage *store) {
  const Index *offset = store->subscripts[0];
  if (!axes_are_plain(store->axes))
    return expr_bool(offset->ir, false);
  const Var *apart = NULL;
  FOR_EACH (axis, store->reduced) {
    const Index *stride = index_stride(offset, axis);
    if (stride && (stride->range.low > 0 || stride->range.high < 0) &&
        (!apart || estimate_extent(axis) > estimate_extent(apart)))
      apart = axis;
  }
  return condition_at_most(count_points(offset->ir, axes_without(store->reduced, axes_of(apart))),
                           index_constant(offset->ir, LONE_SUM_CHAIN));
}

// Counting does not pay if the rows are narrow, or if most of them will be crowded. The gaps of a
// view may not be copied.
static const Expr *is_worth_copying(const Stage *store) {
  const Tensor *buffer = store->fields[0].tensor;
  Ir *ir = buffer->ir;
  if (!axes_are_plain(store->axes) || (buffer->param && buffer->param->strides))
    return expr_bool(ir, !axes_are_plain(store->axes));
  const Index *size = buffer->shape[0];
  const Index *points = count_points(ir, store->axes);
  const Index *width = count_points(ir, scatter_destination(store).along);
  return expr_binary(PRIM_OR, condition_at_most(index_times(size, LONE_SUM_CHAIN), points),
                     expr_both(condition_less(width, index_constant(ir, NARROW_ROW)),
                               condition_at_most(size, index_times(points, SPARSEST))));
}

// Starts a case for those of the `rest` of the calls that meet the condition, if there may be any.
static bool starts_case(Accumulation *self, const Expr **rest, const Expr *condition) {
  Verdict verdict = decide(facts_assume(NULL, *rest, true), condition);
  if (verdict == NEVER || (*rest && expr_is_number(*rest, 0)))
    return false;
  self->when = verdict == ALWAYS ? *rest : expr_both(*rest, condition);
  *rest = verdict == ALWAYS ? expr_bool(self->ir, false)
                            : expr_both(*rest, expr_unary(PRIM_NOT, condition));
  return true;
}

static void add_cases(Accumulation *self) {
  const Expr *rest = self->kernel->when;
  Axes along = scatter_destination(self->store).along;
  // The subscripts of a row are safe to read only if it has elements.
  const Index *width = count_points(self->ir, along);
  if (starts_case(self, &rest, has_few_terms(self->store)))
    add_in_place(self, self->store->condition);
  if (starts_case(self, &rest, is_worth_copying(self->store)))
    add_all_in_f64(self);
  if (starts_case(self, &rest, condition_less(index_constant(self->ir, 0), width)))
    (along.count ? add_crowded_in_f64 : add_touched_in_f64)(self);
}

static bool may_add_many(const Stage *store) {
  const Tensor *buffer = store->fields[0].tensor;
  bool is_view = buffer->param && buffer->param->strides;
  return buffer->type == TYPE_F32 && !store->is_injective && added_term(store->fields[0].value) &&
         (!is_view || axes_are_plain(store->axes)) && decide(NULL, has_few_terms(store)) != ALWAYS;
}

static bool accumulate_in(Variant *variant, Kernel *kernel, void *state) {
  (void)state;
  Ir *ir = variant->body->ir;
  const Stage *store = kernel->root ? NULL : lone_scatter(kernel);
  if (!store || !may_add_many(store)) {
    PUSH(ir->arena, variant->schedule->kernels, kernel);
    return false;
  }
  ir->position = store->position;
  add_cases(&(Accumulation){ir, variant->schedule, kernel, store, store->fields[0].tensor, NULL});
  return true;
}

bool accumulate_scatters(Variant *variant) {
  return rebuild_kernels(variant, accumulate_in, NULL);
}
