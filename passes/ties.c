// Functions are as the frontend made them, so a product may read a table through views and casts.
#include "passes/ties.h"

#include "ir/tensor/consts.h"
#include "ir/tensor/repeat.h"
#include "ir/tensor/rewrite.h"
#include "passes/statics.h"

enum { MOST_VIEWS = 4 };

// The table, if the value is its element in the column `term`.
static const Param *table_along(const Expr *value, const Var *term, int views) {
  while (expr_is_prim(value, PRIM_CAST))
    value = value->operands[0];
  if (value->kind != EXPR_LOAD)
    return NULL;
  if (tensor_is_const(value->tensor))
    return value->index_count == 2 && value->indices[1] == term->index ? value->tensor->param
                                                                       : NULL;
  const Stage *view = views ? load_producer(value, STAGE_MAP) : NULL;
  for (int i = 0; view && i < value->index_count; i++)
    if (value->indices[i] == term->index)
      return table_along(view->fields[0].value, view->axes.items[i], views - 1);
  return NULL;
}

static void note_factors(Stages stages, Map *tables) {
  FOR_EACH (stage, stages) {
    const Expr *factors[2];
    if (stage->repeat)
      note_factors(stage->repeat->stages, tables);
    if (stage->repeat || stage->reduced.count != 1 || !summed_factors(stage, factors))
      continue;
    for (int i = 0; i < 2; i++) {
      const Param *table = table_along(factors[i], stage->reduced.items[0], MOST_VIEWS);
      if (table && table->data && type_is_float(table->type) && is_large_const(table->tensor)) {
        map_add(tables, table->data->data);
        map_add(tables, table);
      }
    }
  }
}

void mark_tied_consts(Functions functions) {
  Map tables = {.arena =
                    arena_create()}; // their data, and the params through which they are factors
  FOR_EACH (function, functions)
    note_factors(function->stages, &tables);
  FOR_EACH (function, functions)
    FOR_EACH (constant, function->consts)
      constant->is_tied |= constant->data && constant->tensor->rank == 2 &&
                           map_get(&tables, constant->data->data) && !map_get(&tables, constant);
  arena_destroy(tables.arena);
}
