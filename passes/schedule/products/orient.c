// The structures that are legal for a contraction. In `tiles` and `streams` one side gets the
// lanes. The other side is only broadcast, so it may have any layout and several axes: a
// convolution often does best with its pixels joined there, and its filters in the lanes.
#include "passes/schedule/contraction.h"
#include "passes/schedule/products/products.h"
#include "passes/schedule/reindex.h"
#include "passes/statics.h"

static bool walks_as_one(Access access, const Var *outer, const Var *inner) {
  const Index *stride = index_stride(access.offset, inner);
  return stride && index_stride(access.offset, outer) == index_mul(stride, inner->end);
}

// The most axes that can be joined, ending with the rows. An access of the epilogue that tells them
// apart divides once for each row of a tile, so it must not need the rows in its lanes or copies.
static int count_joinable(const Product *product, Accesses epilogue) {
  Axes axes = product->stage->axes;
  int last = axes_find(axes, product->rows);
  int first = last;
  for (; first > 0 && splits_operands(product->stage, axes.items[first - 1], product->columns) &&
         !bounds_terms(product->stage, axes.items[first - 1]) &&
         axis_is_plain(axes.items[first - 1]) && axis_is_plain(axes.items[first]);
       first--)
    FOR_EACH (access, epilogue)
      if (!walks_as_one(access, axes.items[first - 1], axes.items[first]) &&
          index_uses(access.offset, product->columns) &&
          !is_contiguous(access.offset, product->columns) &&
          is_contiguous(access.offset, product->rows) && first < last)
        return last - first + 1;
  return last - first + 1;
}

// Whether all that it reads runs along an axis, or stays put.
static bool runs_along(const Stage *stage, const Var *axis) {
  Accesses accesses = accesses_of(stages_of((Stage *)stage));
  FOR_EACH (access, accesses)
    if (index_uses(access.offset, axis) && !is_contiguous(access.offset, axis))
      return false;
  return true;
}

static bool is_legal(PlanKind kind, const Stage *stage, const Var *rows, const Var *columns) {
  if (!rows || !columns || rows == columns || !axes_contain(stage->axes, rows) ||
      !axes_contain(stage->axes, columns) || !splits_operands(stage, rows, columns) ||
      bounds_terms(stage, rows) || bounds_terms(stage, columns))
    return false;
  return kind == PLAN_TILES ||
         (stage->reduced.count == 1 && stage->field_count == 1 &&
          runs_along(stage, kind == PLAN_DOTS ? stage->reduced.items[0] : columns));
}

const Expr *large_const_of(const Stage *stage) {
  const Expr *largest = NULL;
  Exprs nodes = stage_nodes(stage);
  FOR_EACH (node, nodes)
    if (node->kind == EXPR_LOAD && is_large_const(node->tensor) && !node->indices[0]->has_values &&
        (!largest || node->tensor->shape[0]->range.low > largest->tensor->shape[0]->range.low))
      largest = node;
  return largest;
}

static bool splits_with_any(const Stage *stage, const Var *columns) {
  FOR_EACH (rows, stage->axes)
    if (is_legal(PLAN_TILES, stage, rows, columns))
      return true;
  return false;
}

static bool is_an_operand(const Stage *stage, const Expr *load, const Var *rows,
                          const Var *columns) {
  Exprs parts = contraction_parts(stage, rows, columns);
  FOR_EACH (part, parts)
    if (part == load)
      return true;
  return false;
}

// A library should hold a large const once, so all cases and targets pack it along one axis.
static bool keeps_consts_alike(PlanKind kind, const Stage *stage, const Var *rows,
                               const Var *columns) {
  const Expr *weights = large_const_of(stage);
  const Var *along = NULL;
  FOR_EACH (axis, stage->axes)
    along = weights && axes_contain(weights->axes, axis) ? axis : along;
  return !along || axis_extent(along)->range.high < LINE_BYTES / 4 ||
         !splits_with_any(stage, along) ||
         (kind == PLAN_TILES &&
          (columns == along || (rows == along && is_an_operand(stage, weights, rows, columns))));
}

// The rows that go with these columns, the innermost first.
static Options list_rows(const Kernel *kernel, PlanKind kind, const Var *columns) {
  const Stage *stage = kernel->stages.items[0];
  Options options = {0};
  FOR_EACH_REVERSED (rows, stage->axes)
    if (is_legal(kind, stage, rows, columns) && keeps_consts_alike(kind, stage, rows, columns))
      options_add(&options, axis_number(kernel->rows, rows));
  return options;
}

static Options list_columns(const Kernel *kernel, PlanKind kind) {
  Options options = {0};
  FOR_EACH_REVERSED (columns, kernel->stages.items[0]->axes)
    if (list_rows(kernel, kind, columns).count)
      options_add(&options, axis_number(kernel->rows, columns));
  return options;
}

Options product_plans(const Kernel *kernel) {
  Options kinds = {0};
  const Var *unused = NULL;
  if (!is_finished_in_place(kernel) || !find_contraction(kernel->stages.items[0], &unused, &unused))
    return (Options){{PLAN_ROWS}, 1};
  for (PlanKind kind = PLAN_TILES; kind <= PLAN_STREAMS; kind++)
    if (list_columns(kernel, kind).count)
      options_add(&kinds, kind);
  if (keeps_consts_alike(PLAN_ROWS, kernel->stages.items[0], NULL, NULL))
    options_add(&kinds, PLAN_ROWS);
  return kinds;
}

static const Var *choose_axis(const Kernel *kernel, Choice choice, Options options) {
  Ir *ir = stages_context(kernel->stages);
  return numbered_axis(kernel->rows, pick(ir, choice, options, options.items[0]));
}

static Stages after_first(Stages stages) {
  return (Stages){stages.items + 1, stages.count - 1, 0};
}

void orient_product(Kernel *kernel) {
  PlanKind kind = (PlanKind)kernel->choices.values[CHOICE_PLAN];
  Product product = {.stage = kernel->stages.items[0]};
  product.columns = choose_axis(kernel, CHOICE_LANES, list_columns(kernel, kind));
  product.rows = choose_axis(kernel, CHOICE_UNROLL, list_rows(kernel, kind, product.columns));
  const Expr *weights = large_const_of(product.stage);
  bool may_join = kind == PLAN_TILES && !(weights && axes_contain(weights->axes, product.rows));
  int most = may_join ? count_joinable(&product, accesses_of(after_first(kernel->stages))) : 1;
  int joined =
      pick(product.rows->end->ir, CHOICE_JOINED, options_between(CHOICE_JOINED, 1, most), 1);
  int first = axes_find(product.stage->axes, product.rows) - joined + 1;
  // Where the facts leave an axis one point, joining may simplify it out of an operand.
  Kernel flat = *kernel;
  if (joined > 1 && flatten_axes(&flat, (Axes){product.stage->axes.items + first, joined, 0}) &&
      is_legal(kind, flat.stages.items[0], flat.stages.items[0]->axes.items[first],
               product.columns)) {
    *kernel = flat;
    product.rows = kernel->stages.items[0]->axes.items[first];
  }
  choices_set(&kernel->choices, CHOICE_LANES, axis_number(kernel->rows, product.columns));
  choices_set(&kernel->choices, CHOICE_UNROLL, axis_number(kernel->rows, product.rows));
  choices_set(&kernel->choices, CHOICE_JOINED, 1);
}

static bool starts_with_blocks(Stages stages) {
  const Stage *inner = stages.items[0];
  Axes terms = inner->reduced;
  return stages.count > 1 && inner->kind == STAGE_REDUCE && stages.items[1]->kind == STAGE_REDUCE &&
         axes_same(inner->axes, stage_domain(stages.items[1])) && axes_are_plain(terms) &&
         count_static_points(terms) <= INT16_MAX;
}

// A dump may have been edited since its choices were made.
Product product_of(const Kernel *kernel, const Target *target) {
  const int *values = kernel->choices.values;
  Product product = {NULL, numbered_axis(kernel->rows, values[CHOICE_UNROLL]),
                     numbered_axis(kernel->rows, values[CHOICE_LANES]), .target = target};
  Kernel rest = *kernel;
  for (int i = count_packs(kernel); i > 0; i--, rest.stages.items++, rest.stages.count--) {
    Stage *pack = rest.stages.items[0];
    Stages *side = axes_contain(pack->axes, product.columns) ? &product.right : &product.left;
    *side = stages_joined(*side, stages_of(pack));
  }
  if (values[CHOICE_PLAN] == PLAN_TILES && starts_with_blocks(rest.stages)) {
    product.inner = rest.stages.items[0];
    rest.stages = after_first(rest.stages);
  }
  product.stage = rest.stages.items[0];
  product.epilogue = after_first(rest.stages);
  Ir *ir = stage_context(product.stage);
  bool is_valid =
      product.stage->kind == STAGE_REDUCE && is_finished_in_place(&rest) &&
      has_box_of_terms(product.stage) && axes_contain(product.stage->axes, product.rows) &&
      axes_contain(product.stage->axes, product.columns) &&
      is_legal((PlanKind)values[CHOICE_PLAN], product.inner ? product.inner : product.stage,
               product.rows, product.columns);
  FOR_EACH (pack, kernel->stages)
    is_valid &=
        pack_at >= count_packs(kernel) ||
        (!axes_without(pack->axes, product_domain(&product)).count &&
         axes_contain(pack->axes, product.rows) != axes_contain(pack->axes, product.columns));
  if (!is_valid)
    fail(ir->diagnostics, product.stage->position,
         "the choices%s do not fit this kernel; leave them out",
         choices_text(ir->arena, &kernel->choices));
  ir->position = product.stage->position;
  return product;
}
