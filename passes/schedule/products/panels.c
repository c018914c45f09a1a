// Panels that only rearrange a const number its elements in a mixed radix, so the place of any
// element follows from its offset by division.
#include "passes/schedule/products/panels.h"

#include "ir/index/prove.h"
#include "ir/tensor/conditions.h"
#include "ir/tensor/rewrite.h"
#include "passes/schedule/products/products.h"

bool is_pack_of_modest_size(const Expr *value, Axes axes) {
  double room = 0;
  Exprs nodes = expr_nodes(value);
  FOR_EACH (node, nodes)
    room += node->kind == EXPR_LOAD ? (double)tensor_size(node->tensor)->range.high : 0;
  FOR_EACH (axis, axes)
    room *= axis_is_ragged(axis) ? 2 : 1;
  double points = count_static_points(axes);
  return points <= 1.25 * room || points < LARGE_CONST;
}

// A planner's choices may rest on facts that a formula lacks.
static const Expr *keep_in_bounds(Rewriter *rewriter, const Expr *load) {
  (void)rewriter;
  if (load->kind != EXPR_LOAD ||
      prove_in_bounds(facts_assume(NULL, load_guard(load), true), load->tensor, load->indices))
    return load;
  return expr_guard(load, condition_within(load->indices[0], load->tensor->shape[0]));
}

static Tensor *derive_map(Function *function, Axes axes, const Expr *value) {
  Rewriter securer = rewriter_create(function->ir, keep_in_bounds, NULL);
  Stage *stage = stage_create(function->ir, STAGE_MAP, axes, (Axes){0});
  Tensor *result = stage_add_field(stage, NULL, rewrite_expr(&securer, value), NULL, NULL);
  Interval range = type_is_integer(result->type) ? type_range(result->type) : (Interval){0};
  return function_derive_const(function, (Stages){&stage, 1, 0}, result, range);
}

// A ragged axis has room for its longest range. What lies past a range is 0.
static const Param *derive_panels(Function *function, const Panels *panels, const Expr *value) {
  Ir *ir = function->ir;
  const Facts *facts = ir->facts;
  ir->facts = NULL;
  const Index *width = index_constant(ir, PANEL_WIDTH);
  Axes axes = axes_of(axis_create("panel", index_ceil_div(panels->lane->end, width)));
  const Var *lane = axis_create("lane", width);
  const Index *at[MAX_RANK];
  FOR_EACH (axis, panels->axes) {
    if (axis != panels->lane)
      PUSH(ir->arena, axes, axis_create("k", index_constant(ir, axis->end->range.high)));
    at[axis_at] = axis == panels->lane
                      ? index_add(index_mul(axes.items[0]->index, width), lane->index)
                      : LAST(axes)->index;
  }
  PUSH(ir->arena, axes, lane);
  const Expr *exists = NULL;
  FOR_EACH (axis, panels->axes) {
    const Index *end = expr_as_index(expr_substitute(expr_index(axis->end), panels->axes, at));
    const Expr *is_inside = condition_less(at[axis_at], end);
    exists = decide(NULL, is_inside) == ALWAYS ? exists : expr_both(exists, is_inside);
  }
  value = expr_substitute(value, panels->axes, at);
  if (exists)
    value = expr_select(exists, expr_guard(value, exists), expr_int(ir, value->type, 0));
  const Param *constant = derive_map(function, axes, value)->param;
  ir->facts = facts;
  return constant;
}

// Whether the digits with these strides and extents count through a const of this size.
static bool counts_through(const int64_t *strides, const int64_t *extents, int count,
                           int64_t size) {
  int64_t reached = 1;
  for (int round = 0; round < count; round++)
    for (int i = 0; i < count; i++)
      reached *= strides[i] == reached && extents[i] > 1 && reached < size ? extents[i] : 1;
  double points = 1;
  for (int i = 0; i < count; i++)
    points *= (double)extents[i];
  return reached == size && points == (double)size;
}

static void find_source(Panels *panels, const Expr *value) {
  const Expr *first = first_encoded_load(value, &panels->encoding, &panels->term_stride);
  if (!first || !is_large_const(first->tensor))
    return;
  int count = panels->axes.count;
  int64_t extents[MAX_RANK];
  const Index *rest = first->indices[0];
  FOR_EACH (axis, panels->axes) {
    const Index *stride = index_stride(first->indices[0], axis);
    if (!stride || !index_as_constant(stride, &panels->strides[axis_at]) ||
        !index_as_constant(axis->end, &extents[axis_at]))
      return;
    rest = index_sub(rest, index_mul(stride, axis->index));
  }
  panels->strides[count] = panels->term_stride;
  extents[count] = panels->encoding.terms;
  if (index_is(rest, 0) &&
      counts_through(panels->strides, extents, count + 1, tensor_size(first->tensor)->range.low))
    panels->source = first->tensor->param;
}

Panels *panels_create(Function *function, const Stage *pack, const Var *lane) {
  Panels *panels = NEW(function->ir->arena, Panels);

  *panels = (Panels){.axes = pack->axes, .lane = lane};
  function->ir->position = pack->position;
  panels->constant = derive_panels(function, panels, pack->fields[0].value);
  find_source(panels, pack->fields[0].value);
  return panels;
}

const Expr *panels_load(const Panels *panels, const Index *const *subscripts, const Expr *guard) {
  const Index *column = subscripts[axes_find(panels->axes, panels->lane)];
  const Index *width = index_constant(column->ir, PANEL_WIDTH);
  const Index *offset = index_div(column, width);
  FOR_EACH (axis, panels->axes)
    if (axis != panels->lane)
      offset = index_add(index_times(offset, axis->end->range.high), subscripts[axis_at]);
  offset = index_add(index_mul(offset, width), index_mod(column, width));
  return expr_load(panels->buffer, &offset, guard);
}

static const Index *digit_of(const Index *offset, int64_t stride, int64_t extent) {
  return extent == 1 ? index_constant(offset->ir, 0)
                     : index_mod(index_div(offset, index_constant(offset->ir, stride)),
                                 index_constant(offset->ir, extent));
}

const Expr *panels_element(const Panels *panels, const Expr *load) {
  const Index *subscripts[MAX_RANK] = {0};
  FOR_EACH (axis, panels->axes)
    subscripts[axis_at] =
        digit_of(load->indices[0], panels->strides[axis_at], axis->end->range.low);
  const Expr *word = panels_load(panels, subscripts, load_guard(load));
  return panels->encoding.terms == 1
             ? word
             : decode_term(word, panels->encoding,
                           digit_of(load->indices[0], panels->term_stride, panels->encoding.terms),
                           load->type);
}

const Param *derive_pairs(Function *function, Tensor *buffer) {
  Ir *ir = function->ir;
  const Var *pair = axis_create("pair", index_ceil_div(buffer->shape[0], index_constant(ir, 2)));
  const Expr *byte = NULL;
  for (int half = 0; half < 2; half++) {
    const Index *at =
        index_min(index_plus(index_times(pair->index, 2), half), index_plus(buffer->shape[0], -1));
    const Expr *code = expr_binary(PRIM_SUB, expr_cast(TYPE_I32, expr_load(buffer, &at, NULL)),
                                   expr_int(ir, TYPE_I32, const_range(buffer->param).low));
    byte = half ? expr_binary(PRIM_OR, byte, expr_binary(PRIM_SHL, code, expr_int(ir, TYPE_I32, 4)))
                : code;
  }
  return derive_map(function, axes_of(pair), expr_cast(TYPE_U8, byte))->param;
}

const Expr *nibble_in_pairs(Tensor *pairs, const Expr *load) {
  Ir *ir = load->ir;
  const Index *two = index_constant(ir, 2);
  const Index *pair = index_div(load->indices[0], two);
  const Expr *shift =
      expr_cast(TYPE_I32, expr_index(index_times(index_mod(load->indices[0], two), 4)));
  const Expr *byte = expr_cast(TYPE_I32, expr_load(pairs, &pair, load_guard(load)));
  const Expr *code =
      expr_binary(PRIM_AND, expr_binary(PRIM_SHR, byte, shift), expr_int(ir, TYPE_I32, 15));
  return expr_as_type(
      load->type,
      expr_binary(PRIM_ADD, code, expr_int(ir, TYPE_I32, const_range(load->tensor->param).low)));
}
