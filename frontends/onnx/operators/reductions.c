// Reductions, running sums, and softmax with its relatives.
#include "frontends/onnx/site.h"
#include "ir/numpy/elementwise.h"
#include "ir/numpy/literals.h"
#include "ir/numpy/movement.h"

static AxisSet reduced_axes(Site *site) {
  int rank = site_shape(site, "data").count;
  AxisSet axes = site_has(site, "axes") ? axis_set_of(site_axes(site, "axes", rank)) : 0;
  return axes || site_flag(site, "noop_with_empty_axes") ? axes : (1U << rank) - 1;
}

// The formula sees `axes` as a tuple, and the data as floats in `real`. Its result becomes a T.
static Object import_reduction(Site *site) {
  Value data = site_value(site, "data");
  site_let_axes(site, "axes", reduced_axes(site));
  site_let(site, "keep", site_value(site, "keepdims != 0"));
  site_let(site, "real", type_is_float(data.type) ? data : site_value(site, "f64(data)"));
  return site_result(site, value_retype(site->builder, site_formula(site).value, data.type));
}

// `start` is what any element would beat, and so the result for none.
static Object reduce_extreme(Site *site, Scalar (*beaten)(DType type)) {
  Scalar start = beaten(site_value(site, "data").type);
  site_let(site, "start",
           type_is_float(start.type) ? literal_float(site->builder, scalar_to_double(start))
                                     : value_of_expr(expr_constant(site->ir, start)));
  return import_reduction(site);
}

static Object import_max(Site *site) {
  return reduce_extreme(site, scalar_lowest);
}

static Object import_min(Site *site) {
  return reduce_extreme(site, scalar_highest);
}

static Object import_position(Site *site) {
  site_let(site, "keep", site_value(site, "keepdims != 0"));
  site_axis(site, "axis", site_shape(site, "data").count);
  if (!site_flag(site, "select_last_index"))
    return site_formula(site);
  site_let(site, "data", site_value(site, "flip(data, axis)"));
  site_let(site, "from_end", site_formula(site).value);
  return site_evaluate(site, "data.shape[axis] - 1 - from_end");
}

// The formula runs along `axis` of `x`, and `first` is the result before any element.
static Object scan(Site *site, int first) {
  Value x = site_value(site, "x");
  int axis = site_axis(site, "axis", value_rank(x));
  site_let_integer(site, "axis", axis);
  site_let(site, "x", site_value(site, "flip(x, axis) if reverse else x"));
  site_let(site, "y", value_retype(site->builder, site_formula(site).value, x.type));
  site_let_integer(site, "first", first);
  return site_evaluate(site, "_finish_scan");
}

static Object import_cumsum(Site *site) {
  return scan(site, 0);
}

static Object import_cumprod(Site *site) {
  return scan(site, 1);
}

// The running value is an f64, so that rounding does not build up along the axis.
static Object import_log_scan(Site *site) {
  site_let_integer(site, "axis", site_axis(site, "axis", site_shape(site, "X").count));
  site_run(site, "X = moveaxis(X, axis, 0)");
  Shape shape = site_shape(site, "X");
  site_let(site, "rest", value_of_index(index_product(site->ir, shape.items + 1, shape.count - 1)));
  return site_formula(site);
}

// Before opset 13 these worked on all the axes from `axis` on.
static Object import_on_rows(Site *site) {
  Value input = site_value(site, "input");
  Shape shape = value_shape(input);
  Shape rows = shape;
  int axis = site_axis(site, "axis", shape.count);
  rows.items[axis] = index_product(site->ir, shape.items + axis, shape.count - axis);
  rows.count = axis + 1;
  if (rows.count == shape.count)
    return site_formula(site);
  site_let(site, "input", value_reshape(site->builder, input, &rows));
  site_let_integer(site, "axis", axis);
  return site_result(site, value_reshape(site->builder, site_formula(site).value, &shape));
}

#define REDUCTION(name, axes_as_input, import, formula)                                            \
  {name, 1, "data", "axes:ints? keepdims=1", import, formula}, {                                   \
    name, axes_as_input, "data axes:index?", "keepdims=1 noop_with_empty_axes=0", import, formula  \
  }

#define ALONG_AXIS(name, formula_text)                                                             \
  {name, 1, "input:float", "axis=1", import_on_rows, formula_text}, {                              \
    name, 13, "input:float", "axis=-1", .formula = (formula_text)                                  \
  }

#define POSITION_ATTRIBUTES "axis=0 keepdims=1 select_last_index=0@12"

// clang-format off
const Operator onnx_reductions[] = {
  REDUCTION("ReduceSum", 13, import_reduction, "sum(data, axes, keepdims=keep)"),
  REDUCTION("ReduceProd", 18, import_reduction, "prod(data, axes, keepdims=keep)"),
  REDUCTION("ReduceMean", 18, import_reduction, "mean(real, axes, keepdims=keep)"),
  REDUCTION("ReduceMax", 18, import_max, "max(data, axis=axes, keepdims=keep, initial=start)"),
  REDUCTION("ReduceMin", 18, import_min, "min(data, axis=axes, keepdims=keep, initial=start)"),
  REDUCTION("ReduceL1", 18, import_reduction, "sum(abs(data), axes, keepdims=keep)"),
  REDUCTION("ReduceL2", 18, import_reduction, "sqrt(sum(real * real, axes, keepdims=keep))"),
  REDUCTION("ReduceSumSquare", 18, import_reduction, "sum(data * data, axes, keepdims=keep)"),
  REDUCTION("ReduceLogSum", 18, import_reduction, "log(sum(real, axes, keepdims=keep))"),
  REDUCTION("ReduceLogSumExp", 18, import_reduction, "logsumexp(real, axis=axes, keepdims=keep)"),

  {"ArgMax", 1, "data:number", POSITION_ATTRIBUTES, import_position,
   "argmax(data, axis, keepdims=keep)"},
  {"ArgMin", 1, "data:number", POSITION_ATTRIBUTES, import_position,
   "argmin(data, axis, keepdims=keep)"},
  {"CumSum", 11, "x:number axis:index", "exclusive=0 reverse=0", import_cumsum, "cumsum(x, axis)"},
  {"CumProd", 26, "x:number axis:index", "exclusive=0 reverse=0", import_cumprod,
   "cumprod(x, axis)"},
  {"LogCumSumExp", 29, "X:float", "axis=0", import_log_scan,
   "_log_cumsum_exp"},

  ALONG_AXIS("Softmax", "softmax(input, axis=axis)"),
  ALONG_AXIS("LogSoftmax", "log_softmax(input, axis=axis)"),
  ALONG_AXIS("Hardmax", "_hardmax"),
  {0},
};
// clang-format on
