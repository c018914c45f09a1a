// Pools over any number of axes. Each is a formula over `windows`, which has the axes of the result
// and then those of one window, which `inner` lists.
#include "frontends/onnx/operators/window.h"
#include "ir/numpy/movement.h"

static Window start_pool(Site *site) {
  Window window = read_window(site, "X", site_sizes(site, "kernel_shape"));
  place_window(site, &window);
  site_let_axes(site, "inner", ((1U << window.count) - 1) << (2 + window.count));
  return window;
}

static Value windows_of(Builder *builder, Value input, const Window *window, Value fill,
                        Value beyond) {
  Shape shape = value_shape(input);
  FOR_EACH (axis, *window) {
    shape.items[2 + axis_at] = axis.places;
    shape_append(builder, &shape, axis.size);
  }
  Axes axes = shape_axes(builder->ir, &shape);
  const Index *subscripts[MAX_RANK] = {axes.items[0]->index, axes.items[1]->index};
  FOR_EACH (axis, *window)
    subscripts[2 + axis_at] =
        window_subscript(axis, axes.items[2 + axis_at], axes.items[2 + window->count + axis_at]);
  Value padded = pad_for_window(builder, input, window, fill, beyond);
  return value_map(builder, "windows", axes, value_load(padded, subscripts, NULL), TRUSTED);
}

// Defines `name` as the windows of one formula, with another all around it.
static void let_windows(Site *site, const char *name, const Window *window, const char *input,
                        const char *fill) {
  Value number = site_value(site, fill);
  site_let(site, name, windows_of(site->builder, site_value(site, input), window, number, number));
}

static Object import_max_pool(Site *site) {
  Window window = start_pool(site);
  DType type = site_value(site, "X").type;
  site_let(site, "lowest", value_of_expr(expr_constant(site->ir, scalar_lowest(type))));
  let_windows(site, "windows", &window, "X", "lowest");
  site_let(site, "Y", site_value(site, "max(windows, inner)"));
  if (!site_wants(site, 1))
    return site_evaluate(site, "Y");
  let_windows(site, "positions", &window, "reshape(arange(X.size), X.shape)", "X.size");
  return site_evaluate(site, "_max_pool_positions");
}

// What hangs over the padding is never counted.
static Object import_average_pool(Site *site) {
  Window window = start_pool(site);
  bool counts_padding = site_flag(site, "count_include_pad");
  bool counts_all = true;
  FOR_EACH (axis, window)
    counts_all &= index_is(axis.overhang, 0) &&
                  (counts_padding || (index_is(axis.before, 0) && index_is(axis.after, 0)));
  let_windows(site, "windows", &window, "X", "0");
  if (counts_all)
    return site_evaluate(site, "mean(windows, inner)");
  site_let(site, "counted",
           windows_of(site->builder, site_value(site, "ones((1, 1) + X.shape[2:], T)"), &window,
                      site_value(site, counts_padding ? "1" : "0"), site_value(site, "0")));
  return site_evaluate(site, "sum(windows, inner) / sum(counted, inner)");
}

static Object import_pool(Site *site) {
  Window window = start_pool(site);
  let_windows(site, "windows", &window, "X", "0");
  site_let(site, "keep", site_value(site, "False"));
  return site_formula(site);
}

static Object import_global_pool(Site *site) {
  site_require_rank(site, "X", 2, MAX_RANK);
  Value input = site_value(site, "X");
  site_let(site, "windows", input);
  site_let_axes(site, "inner", (1U << value_rank(input)) - 4);
  site_let(site, "keep", site_value(site, "True"));
  return site_formula(site);
}

// The positions count through the result, which by default has the shape that the windows cover.
static Object import_unpool(Site *site) {
  Window window = read_window(site, "X", site_sizes(site, "kernel_shape"));
  Shape shape = site_shape(site, "X");
  if (site_has(site, "output_shape")) {
    shape = site_extents(site, "output_shape");
    site_require_count(site, "output_shape", shape.count, 2 + window.count);
  } else {
    FOR_EACH (axis, window) {
      const Index *covered =
          index_add(index_times(index_plus(axis.length, -1), axis.stride), axis.size);
      shape.items[2 + axis_at] =
          builder_extent(site->builder, index_sub(covered, index_add(axis.before, axis.after)));
    }
  }
  site_let_shape(site, "shape", &shape);
  return site_formula(site);
}

#define POOL_ATTRIBUTES WINDOW_ATTRIBUTES " kernel_shape:ints "
#define NORM "sum(abs(windows) ** p, inner, keepdims=keep) ** (1 / p)"

// clang-format off
const Operator onnx_pools[] = {
  {"MaxPool", 1, "X:number", POOL_ATTRIBUTES "storage_order=0@8 ceil_mode=0@10 dilations:ints?@10",
   .import = import_max_pool},
  {"AveragePool", 1, "X:float",
   POOL_ATTRIBUTES "count_include_pad=0@7 ceil_mode=0@10 dilations:ints?@19",
   .import = import_average_pool},
  {"LpPool", 2, "X:float", POOL_ATTRIBUTES "p=2 ceil_mode=0@18 dilations:ints?@18",
   import_pool, NORM},
  {"GlobalMaxPool", 1, "X:float", "", import_global_pool, "max(windows, inner, keepdims=keep)"},
  {"GlobalAveragePool", 1, "X:float", "", import_global_pool,
   "mean(windows, inner, keepdims=keep)"},
  {"GlobalLpPool", 2, "X:float", "p=2", import_global_pool, NORM},
  {"MaxUnpool", 9, "X:float I:index output_shape:index?",
   "kernel_shape:ints pads:ints? strides:ints?", import_unpool,
   "_max_unpool"},
  {0},
};
// clang-format on
