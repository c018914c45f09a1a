// Resizing, one axis after another.
#include <math.h>

#include "frontends/onnx/known.h"
#include "frontends/onnx/site.h"
#include "ir/numpy/elementwise.h"
#include "ir/numpy/literals.h"
#include "ir/numpy/movement.h"

typedef struct Resizing {
  int axis;
  const Index *size;
  Value scale;
  double factor;     // the scale if it was given, and else 0
  double start, end; // of the region of interest
} Resizing;

typedef LIST(Resizing) Resizings;

static void locate(Site *site) {
  site_run(site, "_resize_positions");
  site_run(site, "last, rest = X.shape[axis] - 1, (1,) * (X.ndim - 1 - axis)");
}

static void interpolate(Site *site) {
  site_run(site,
           "shrink = minimum(scale, 1) if antialias else 1; reach = 2 if mode == 'cubic' else 1");
  int64_t reach = site_integer(site, "ceil(reach / shrink)");
  if (reach < 1 || reach > INT32_MAX)
    site_refuse(site, "its scale is too small to filter");
  site_let_integer(site, "reach", reach);
  site_run(site, "_resize_interpolate");
}

// Whether each element just becomes a whole number of copies of itself.
static bool only_repeats(Site *site, Resizing resizing) {
  return resizing.factor == floor(resizing.factor) && resizing.factor >= 1 &&
         site_holds(site, "mode == 'nearest' and (nearest_mode == 'floor' if transformation == "
                          "'asymmetric' else transformation in ('half_pixel', 'pytorch_half_pixel')"
                          " and nearest_mode in ('round_prefer_floor', 'round_prefer_ceil'))");
}

static void resize_axis(Site *site, Resizing resizing) {
  bool crops = site_holds(site, "transformation == 'tf_crop_and_resize'");
  bool is_same = resizing.size == site_shape(site, "X").items[resizing.axis] &&
                 (resizing.factor == 0 || resizing.factor == 1);
  if (is_same && (!crops || (resizing.start == 0 && resizing.end == 1)))
    return;
  site_let_integer(site, "axis", resizing.axis);
  site_let(site, "size", value_of_index(resizing.size));
  site_let(site, "scale", resizing.scale);
  site_let(site, "start", literal_float(site->builder, resizing.start));
  site_let(site, "end", literal_float(site->builder, resizing.end));
  if (only_repeats(site, resizing)) {
    site_let_integer(site, "copies", (int64_t)resizing.factor);
    site_run(site, "X = repeat(X, copies, axis)");
    return;
  }
  if (site_holds(site, "is_oldest"))
    site_run(site, resizing.factor < 1 ? "nearest_mode = 'ceil'" : "nearest_mode = 'floor'");
  locate(site);
  if (site_holds(site, "mode == 'nearest'"))
    site_run(site, "_resize_nearest");
  else
    interpolate(site);
  site_run(site, "X = Y");
  if (crops)
    site_run(site, "is_outside = is_outside | reshape((x < 0) | (x > last), x.shape + rest)");
}

static void check_scale(Site *site, double factor) {
  if (!(factor > 0 && factor <= INT32_MAX))
    site_refuse(site, "a scale cannot be %g", factor);
}

static void size_from_scale(Site *site, Resizing *resizing, double factor) {
  check_scale(site, factor);
  resizing->factor = factor;
  resizing->scale = value_of_expr(expr_float(site->ir, TYPE_F32, factor));
  Value old = value_of_index(site_shape(site, "X").items[resizing->axis]);
  Value product = value_binary(site->builder, OP_MULTIPLY, old, resizing->scale);
  resizing->size = known_size(site->importer, value_unary(site->builder, OP_FLOOR, product), 0,
                              arena_format(site->ir->arena, "its size for the scale %g", factor));
}

// All the axes get the least or the greatest of their scales.
static void keep_aspect_ratio(Site *site, Resizings resizings) {
  Values scales = {0};
  FOR_EACH (resizing, resizings)
    PUSH(site->ir->arena, scales, resizing.scale);
  scope_define(&site->scope, "scales", site_results(site, scales));
  site_run(site,
           "common = max(scales) if keep_aspect_ratio_policy == 'not_smaller' else min(scales)");
  double factor = site_number(site, "common");
  check_scale(site, factor);
  site_let(site, "scale", value_of_expr(expr_float(site->ir, TYPE_F32, factor)));
  for (int i = 0; i < resizings.count; i++) {
    Resizing *own = &resizings.items[i];
    own->factor = factor;
    own->scale = site_value(site, "scale");
    site_let(site, "old", value_of_index(site_shape(site, "X").items[own->axis]));
    own->size = builder_extent(site->builder, site_size(site, "floor(old * scale + 0.5)"));
  }
}

static Resizings read_resizings(Site *site) {
  Shape shape = site_shape(site, "X");
  Integers axes = site_axes(site, "axes", shape.count);
  Numbers scales = site_numbers(site, "scales");
  Shape sizes = site_extents(site, "sizes");
  if (!scales.count == !sizes.count)
    site_refuse(site, "it needs either 'scales' or 'sizes'");
  site_require_count(site, scales.count ? "scales" : "sizes", scales.count + sizes.count,
                     axes.count);
  bool crops = site_holds(site, "transformation == 'tf_crop_and_resize'");
  Numbers region = crops ? site_numbers(site, "roi") : (Numbers){0};
  site_require_count(site, "roi", region.count, crops ? 2 * axes.count : 0);
  Resizings resizings = {0};
  FOR_EACH (axis, axes) {
    Resizing resizing = {(int)axis, .start = crops ? region.items[axis_at] : 0,
                         .end = crops ? region.items[axes.count + axis_at] : 1};
    if (scales.count) {
      size_from_scale(site, &resizing, scales.items[axis_at]);
    } else {
      resizing.size = sizes.items[axis_at];
      resizing.scale = value_binary(site->builder, OP_DIVIDE, value_of_index(resizing.size),
                                    value_of_index(shape.items[axis]));
    }
    PUSH(site->ir->arena, resizings, resizing);
  }
  if (sizes.count && site_holds(site, "keep_aspect_ratio_policy != 'stretch'"))
    keep_aspect_ratio(site, resizings);
  return resizings;
}

// The formula gives the settings that the opset has no attributes for.
static Object import_resize(Site *site) {
  DType type = site_value(site, "X").type;
  site_run(site, site->row->formula);
  site_run(site, "is_outside = False");
  Resizings resizings = read_resizings(site);
  FOR_EACH (resizing, resizings)
    resize_axis(site, resizing);
  if (site_holds(site, "transformation == 'tf_crop_and_resize'"))
    site_run(site, "X = where(is_outside, extrapolation_value, X)");
  if (!type_is_float(type))
    site_run(site, "X = rint(X)");
  return site_result(site, value_retype(site->builder, site_value(site, "X"), type));
}

#define OLDEST                                                                                     \
  "is_oldest, transformation, nearest_mode, sizes = True, 'asymmetric', 'floor', None\n"           \
  "antialias, exclude_outside, cubic_coeff_a = 0, 0, 0"
#define NEWER "is_oldest, transformation = False, coordinate_transformation_mode"
#define RESIZE_INPUTS "X roi:real? scales:real? sizes:index?"
#define RESIZE_ATTRIBUTES(transformations)                                                         \
  "mode=nearest|linear|cubic nearest_mode=round_prefer_floor|round_prefer_ceil|floor|ceil "        \
  "cubic_coeff_a=-0.75 exclude_outside=0 extrapolation_value=0.0 antialias=0@18 axes:ints?@18 "    \
  "keep_aspect_ratio_policy=stretch|not_larger|not_smaller@18 coordinate_transformation_mode="     \
  "half_pixel|pytorch_half_pixel|align_corners|asymmetric|tf_crop_and_resize" transformations

// clang-format off
const Operator onnx_resize[] = {
  {"Upsample", 7, "X", "mode=nearest|linear scales:floats", import_resize, OLDEST},
  {"Upsample", 9, "X scales:real", "mode=nearest|linear", import_resize, OLDEST},
  {"Resize", 10, "X scales:real", "mode=nearest|linear", import_resize, OLDEST},
  {"Resize", 11, RESIZE_INPUTS, RESIZE_ATTRIBUTES("|tf_half_pixel_for_nn"), import_resize, NEWER},
  {"Resize", 19, RESIZE_INPUTS, RESIZE_ATTRIBUTES("|half_pixel_symmetric"), import_resize, NEWER},
  {0},
};
// clang-format on
