// Operators that read or write at positions from the data. A position outside its axis is a bad
// index at run time, and a negative one counts from the end.
#include "frontends/onnx/known.h"
#include "frontends/onnx/site.h"
#include "ir/numpy/elementwise.h"
#include "ir/numpy/indexing.h"
#include "ir/numpy/literals.h"
#include "ir/numpy/movement.h"
#include "ir/numpy/promotion.h"

static Object import_gather(Site *site) {
  Value data = site_value(site, "data");
  Value indices = site_value(site, "indices");
  int axis = site_axis(site, "axis", value_rank(data));
  const Expr *only = value_rank(indices) ? NULL : known_only_element(site->importer, indices);
  if (only && only->kind == EXPR_CONSTANT)
    indices = literal_integer(site->builder, (int64_t)only->constant.bits);
  else
    indices = value_as_tensor(site->builder, indices);
  return site_result(
      site, value_select_along(site->builder, data, (Selector){SELECT_AT, .at = indices}, axis));
}

// A point for each index, which takes the place of that point's subscript along `axis`.
static View view_of_elements(Site *site) {
  Shape shape = site_shape(site, "data");
  site_require_rank(site, "indices", shape.count, shape.count);
  int axis = site_axis(site, "axis", shape.count);
  Value indices = site_value(site, "indices");
  View view = {tensor_axes(indices.tensor), .guard = site->builder->path.uniform,
               .trust = UNTRUSTED};
  FOR_EACH (own, view.axes)
    view.subscripts[own_at] = own->index;
  view.subscripts[axis] =
      element_as_subscript(site->builder, value_at(indices, view.axes), shape.items[axis]);
  return view;
}

// A point for each row of the indices and each element of what that row selects.
static View view_of_rows(Site *site, int64_t batch_rank) {
  site_require_rank(site, "indices", 1, MAX_RANK);
  Value indices = site_value(site, "indices");
  Shape shape = site_shape(site, "data");
  Shape points = value_shape(indices);
  int64_t width = known_integer(site->importer, points.items[--points.count], "the indices' width");
  if (batch_rank < 0 || batch_rank > points.count || batch_rank + width > shape.count)
    site_refuse(site, "the indices %s do not suit the data %s", value_text(site->ir, indices),
                shape_text(site->ir, &shape));
  int rows = points.count;
  for (int64_t i = batch_rank + width; i < shape.count; i++)
    shape_append(site->builder, &points, shape.items[i]);
  View view = {shape_axes(site->ir, &points), .guard = site->builder->path.uniform,
               .trust = UNTRUSTED};
  const Index *row[MAX_RANK];
  for (int i = 0; i < rows; i++)
    row[i] = view.axes.items[i]->index;
  FOR_EACH (extent, shape) {
    int64_t column = extent_at - batch_rank;
    row[rows] = index_constant(site->ir, column);
    if (column < 0)
      view.subscripts[extent_at] = row[extent_at];
    else if (column < width)
      view.subscripts[extent_at] =
          element_as_subscript(site->builder, value_load(indices, row, NULL), extent);
    else
      view.subscripts[extent_at] = view.axes.items[rows + column - width]->index;
  }
  return view;
}

static Object gather_view(Site *site, View view) {
  Value data = value_as_tensor(site->builder, site_value(site, "data"));
  return site_result(site, value_map(site->builder, "take", view.axes,
                                     value_load(data, view.subscripts, view.guard), view.trust));
}

static Object import_gather_elements(Site *site) {
  return gather_view(site, view_of_elements(site));
}

static Object import_gather_rows(Site *site) {
  return gather_view(site, view_of_rows(site, site_integer(site, "batch_dims")));
}

static Value scatter_values(Site *site, View view, const char *data, const char *updates) {
  Builder *builder = site->builder;
  Value sides[] = {site_value(site, data), value_as_tensor(builder, site_value(site, updates))};
  Shape points = axes_shape(view.axes);
  Shape given = value_shape(sides[1]);
  if (!shapes_match(builder, &given, &points))
    site_refuse(site, "the updates are %s, but the indices ask for %s",
                value_text(site->ir, sides[1]), shape_text(site->ir, &points));
  DType type = sides[0].type;
  bool replaces = !site_has(site, "reduction") || site_holds(site, "reduction == 'none'");
  DType stored = replaces ? type_for_holding(type, sides, 2) : type_for_arithmetic(type);
  Value base = value_cast(builder, sides[0], stored);
  base.type = type;
  const Expr *update = value_convert(builder, value_at(sides[1], view.axes), stored);
  if (!replaces) {
    site_let(site, "a", value_of_expr(expr_state(site->ir, stored, 0)));
    site_let(site, "b", value_of_expr(update));
    update = site_value(site, "a + b if reduction == 'add' else a * b if reduction == 'mul' else "
                              "maximum(a, b) if reduction == 'max' else minimum(a, b)")
                 .expr;
  }
  return value_scatter(builder, base, &view, update);
}

// A mean counts the old element too. Its sum is taken in a wider type, where there is one.
static Object scatter(Site *site, View (*make_view)(Site *site)) {
  site_require_rank(site, "data", 1, MAX_RANK);
  if (!site_has(site, "reduction") || !site_holds(site, "reduction == 'mean'"))
    return site_result(site, scatter_values(site, make_view(site), "data", "updates"));
  DType type = site_value(site, "data").type;
  site_let_type(site, "U", type_is_float(type) ? TYPE_F64 : type == TYPE_U64 ? type : TYPE_I64);
  site_run(site, "reduction = 'add'");
  site_let(site, "total", scatter_values(site, make_view(site), "U(data)", "U(updates)"));
  site_let(site, "count",
           scatter_values(site, make_view(site), "ones_like(data, U)", "ones_like(updates, U)"));
  return site_evaluate(site, "T(total / count if U == f64 else total // count)");
}

static View view_of_all_rows(Site *site) {
  return view_of_rows(site, 0);
}

static Object import_scatter_elements(Site *site) {
  return scatter(site, view_of_elements);
}

static Object import_scatter_rows(Site *site) {
  return scatter(site, view_of_all_rows);
}

static Object import_cache_update(Site *site) {
  int rank = site_shape(site, "past_cache").count;
  if (!site_axis(site, "axis", rank))
    site_refuse(site, "'axis' cannot be that of the batch");
  site_require_rank(site, "update", rank, rank);
  site_require_rank(site, "write_indices", 1, 1);
  return site_formula(site);
}

static Object import_one_hot(Site *site) {
  site_let(site, "depth", value_of_index(site_extent(site, "depth")));
  site_require_rank(site, "values", 1, 1);
  site_let(site, "wraps", value_of_expr(expr_bool(site->ir, site->frame->opset >= 11)));
  return site_formula(site);
}

static Object import_reversal(Site *site) {
  site_require_rank(site, "input", 2, MAX_RANK);
  site_require_rank(site, "sequence_lens", 1, 1);
  site_require(site, "(time_axis, batch_axis) in ((0, 1), (1, 0))", "its axes are 0 and 1");
  return site_formula(site);
}

static Object import_compress(Site *site) {
  site_require_rank(site, "condition", 1, 1);
  return site_formula(site);
}

#define SCATTER_INPUTS "data indices:index updates"

// clang-format off
const Operator onnx_gathers[] = {
  {"Gather", 1, "data indices:index", "axis=0", .import = import_gather},
  {"GatherElements", 11, "data indices:index", "axis=0", .import = import_gather_elements},
  {"GatherND", 11, "data indices:index", "batch_dims=0@12", .import = import_gather_rows},
  {"Scatter", 9, SCATTER_INPUTS, "axis=0", .import = import_scatter_elements},
  {"ScatterElements", 11, SCATTER_INPUTS, "axis=0 reduction=none|add|mul@16",
   .import = import_scatter_elements},
  {"ScatterElements", 18, SCATTER_INPUTS, "axis=0 reduction=none|add|mul|max|min",
   .import = import_scatter_elements},
  {"ScatterElements", 29, SCATTER_INPUTS, "axis=0 reduction=none|add|mul|max|min|mean",
   .import = import_scatter_elements},
  {"ScatterND", 11, SCATTER_INPUTS, "reduction=none|add|mul@16", .import = import_scatter_rows},
  {"ScatterND", 18, SCATTER_INPUTS, "reduction=none|add|mul|max|min",
   .import = import_scatter_rows},
  {"ScatterND", 29, SCATTER_INPUTS, "reduction=none|add|mul|max|min|mean",
   .import = import_scatter_rows},
  {"TensorScatter", 24, "past_cache update write_indices:index?", "axis=-2 mode=linear|circular",
   import_cache_update,
   "_tensor_scatter"},
  {"OneHot", 9, "indices:any depth:any values", "axis=-1", import_one_hot,
   "_one_hot"},
  {"ReverseSequence", 10, "input sequence_lens:index", "batch_axis=1 time_axis=0", import_reversal,
   "_reverse_sequence"},
  {"Compress", 9, "input condition:any", "axis:int?", import_compress,
   "take(input, flatnonzero(condition), axis)"},
  {"NonZero", 9, "X", "", .formula = "stack(nonzero(X))"},
  {0},
};
// clang-format on
