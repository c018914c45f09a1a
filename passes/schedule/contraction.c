// Only the loads that move with the reduction decide which side an axis is on.
#include "passes/schedule/contraction.h"

#include "passes/estimate.h"

enum { SHORTEST_COLUMNS = 4 };

bool is_single_row(const Var *axis) {
  return index_is(axis->end, 1) && axis_is_called(axis, SINGLE_ROW);
}

bool splits_operands(const Stage *stage, const Var *rows, const Var *columns) {
  Exprs nodes = stage_nodes(stage);
  bool has_left = false;
  bool has_right = false;
  FOR_EACH (node, nodes) {
    if (node->kind != EXPR_LOAD || !axes_meet(node->axes, stage->reduced))
      continue;
    bool left = axes_contain(node->axes, rows);
    bool right = axes_contain(node->axes, columns);
    if (left && right)
      return false;
    has_left |= left || (!right && is_single_row(rows));
    has_right |= right;
  }
  return has_left && has_right;
}

bool bounds_terms(const Stage *stage, const Var *axis) {
  FOR_EACH (terms, stage->reduced)
    if (index_uses(terms->begin, axis) || index_uses(terms->end, axis))
      return true;
  return false;
}

static bool find_axes_among(const Stage *stage, Axes axes, const Var **rows, const Var **columns) {
  if (stage->kind != STAGE_REDUCE || stage->field_count > 2)
    return false;
  *rows = NULL;
  FOR_EACH_REVERSED (column, axes) {
    FOR_EACH (row, axes)
      if (row != column &&
          estimate_extent(row) > (*rows ? estimate_extent(*rows) : !is_single_row(row)) &&
          estimate_extent(column) >= SHORTEST_COLUMNS && splits_operands(stage, row, column))
        *rows = row;
    *columns = column;
    if (*rows)
      return true;
  }
  return false;
}

bool find_operand_axes(const Stage *stage, const Var **rows, const Var **columns) {
  return find_axes_among(stage, stage->axes, rows, columns);
}

bool has_box_of_terms(const Stage *stage) {
  FOR_EACH (terms, stage->reduced)
    if (bounds_terms(stage, terms))
      return false;
  return true;
}

bool find_contraction(const Stage *stage, const Var **rows, const Var **columns) {
  Axes even = stage->axes;
  FOR_EACH (axis, stage->axes)
    even = bounds_terms(stage, axis) ? axes_without(even, axes_of(axis)) : even;
  return has_box_of_terms(stage) && find_axes_among(stage, even, rows, columns);
}

typedef struct UpdateParts {
  const Stage *stage;
  const Var *rows, *columns;
  Map seen;
  Exprs found;
} UpdateParts;

// A single row is no axis of the loads that are on its side.
static bool hides_single_row(const UpdateParts *parts, const Expr *expr) {
  Exprs nodes = is_single_row(parts->rows) ? expr_nodes(expr) : (Exprs){0};
  FOR_EACH (node, nodes)
    if (node->kind == EXPR_LOAD && axes_meet(node->axes, parts->stage->reduced) &&
        !axes_contain(node->axes, parts->columns))
      return true;
  return false;
}

static void find_parts(UpdateParts *parts, const Expr *expr) {
  if (!expr->has_loads || !axes_meet(expr->axes, parts->stage->reduced) ||
      !map_add(&parts->seen, expr))
    return;
  if (axes_contain(expr->axes, parts->rows) != axes_contain(expr->axes, parts->columns) &&
      !expr->has_state && expr->axes.count <= MAX_RANK && !hides_single_row(parts, expr)) {
    PUSH(parts->seen.arena, parts->found, expr);
    return;
  }
  for (int i = 0; expr->kind == EXPR_PRIM && i < expr->count; i++)
    find_parts(parts, expr->operands[i]);
}

Exprs contraction_parts(const Stage *stage, const Var *rows, const Var *columns) {
  UpdateParts parts = {stage, rows, columns, .seen = {.arena = rows->end->ir->arena}};
  for (int i = 0; i < stage->field_count; i++)
    find_parts(&parts, stage->fields[i].value);
  return parts.found;
}

bool is_finished_in_place(const Kernel *kernel) {
  FOR_EACH (stage, kernel->stages)
    if (stage_at && (stage->reduced.count || stage->axes.count != kernel->rows.count))
      return false;
  return kernel->stages.items[0]->axes.count == kernel->rows.count;
}
