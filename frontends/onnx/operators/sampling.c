// Operators that read images between their elements, at places that come from the data.
#include "frontends/onnx/operators/convolutions.h"
#include "frontends/onnx/operators/movement.h"
#include "ir/numpy/elementwise.h"
#include "ir/numpy/movement.h"

// `taps` and `weights` are [N, points, taps]: flat positions in an image, and what each counts for.
static void start_taps(Site *site) {
  site_run(site, "taps, weights = zeros((1, 1, 1), i64), ones((1, 1, 1), T)");
}

static Object import_grid_sample(Site *site) {
  site_require_rank(site, "X", 3, 2 + MAX_SPATIAL);
  Value input = site_value(site, "X");
  Shape shape = value_shape(input);
  site_require_rank(site, "grid", shape.count, shape.count);
  site_require(site, "grid.shape[-1] == X.ndim - 2", "'grid' has a coordinate for each axis");
  site_run(site,
           "mode = 'linear' if mode == 'bilinear' else 'cubic' if mode == 'bicubic' else mode\n"
           "points = reshape(grid, (grid.shape[0], -1, X.ndim - 2))\n"
           "images = reshape(X, X.shape[:2] + (-1,))");
  start_taps(site);
  for (int i = 2; i < shape.count; i++) {
    site_let(site, "size", value_of_index(shape.items[i]));
    site_let(site, "g",
             pick_along(site->builder, site_value(site, "points"), 2, shape.count - 1 - i));
    site_run(site, "low = 0.0 if align_corners else -0.5; high = size - 1 - low\n"
                   "x = (g + 1) / 2 * (size - 1) if align_corners else ((g + 1) * size - 1) / 2");
    site_run(site, "_add_taps");
  }
  site_run(site, "_read_taps");
  Value result = site_value(site, "reshape(samples, X.shape[:2] + grid.shape[1:-1])");
  return site_result(site, value_retype(site->builder, result, input.type));
}

static Object import_affine_grid(Site *site) {
  site_require_rank(site, "theta", 3, 3);
  Shape shape = site_extents(site, "size");
  if (shape.count != 4)
    site_require_count(site, "size", shape.count, 5);
  site_let_integer(site, "rank", shape.count - 2);
  site_require(site, "theta.shape[1:] == (rank, rank + 1)", "'theta' suits the rank of 'size'");
  site_run(site, "theta = reshape(theta, theta.shape[:1] + (1,) * rank + (rank, rank + 1))\n"
                 "grid = theta[..., rank]");
  for (int i = 2; i < shape.count; i++) {
    site_let(site, "n", value_of_index(shape.items[i]));
    site_let_integer(site, "column", shape.count - 1 - i);
    site_formula(site);
  }
  return site_evaluate(site, "grid");
}

// Each element of each window is sampled, and the result is then a matrix product.
static Object import_deformed(Site *site) {
  site_require_rank(site, "X", 4, 4);
  site_require_rank(site, "W", 4, 4);
  site_require(site, "0 < group < 1 << 31 and 0 < offset_group < 1 << 31",
               "its groups are positive");
  site_run(site, "auto_pad, mode, padding_mode = 'NOTSET', 'linear', 'zeros'");
  site_integers(site, "stack(W.shape[2:])"); // symbols there would make each subscript divide
  Window window = read_window(site, "X", site_sizes(site, "stack(W.shape[2:])"));
  place_window(site, &window);
  site_let_shape(site, "places", &(Shape){2, {window.items[0].places, window.items[1].places}});
  site_run(site, "N, G, rows = X.shape[0], offset_group, (X.shape[0] * offset_group,)\n"
                 "offset = reshape(offset, rows + W.shape[2:] + (2,) + places)\n"
                 "images = reshape(X, rows + (X.shape[1] // G, X.shape[2] * X.shape[3]))");
  start_taps(site);
  FOR_EACH (axis, window) {
    Shape shape = site_shape(site, "offset[0, :, :, 0]");
    Axes axes = shape_axes(site->ir, &shape);
    const Index *usual = window_subscript(axis, axes.items[2 + axis_at], axes.items[axis_at]);
    site_let(site, "usual",
             value_map(site->builder, "usual", axes, value_of_index(index_sub(usual, axis.before)),
                       TRUSTED));
    site_let_integer(site, "axis", axis_at);
    site_run(site, "x = reshape(usual + offset[:, :, :, axis], rows + (usual.size,))\n"
                   "size = X.shape[2 + axis]");
    site_run(site, "_add_taps");
  }
  site_run(site, "_read_taps");
  return site_formula(site);
}

static Object import_roi_align(Site *site) {
  site_require_rank(site, "X", 4, 4);
  site_require_rank(site, "rois", 2, 2);
  site_require_rank(site, "batch_indices", 1, 1);
  if (site->frame->opset < 16)
    site_run(site, "coordinate_transformation_mode = 'output_half_pixel'");
  return site_evaluate(site, site_holds(site, "mode == 'max'") ? "_roi_maximum" : "_roi_average");
}

#define GRID_ATTRIBUTES "align_corners=0 padding_mode=zeros|border|reflection "

// clang-format off
const Operator onnx_sampling[] = {
  {"GridSample", 16, "X:float grid:real", GRID_ATTRIBUTES "mode=bilinear|nearest|bicubic",
   .import = import_grid_sample},
  {"GridSample", 20, "X:float grid:real", GRID_ATTRIBUTES "mode=linear|nearest|cubic",
   .import = import_grid_sample},
  {"AffineGrid", 20, "theta:float size:index", "align_corners=0", import_affine_grid,
   "_affine_grid_axis"},
  {"DeformConv", 19, "X:float W offset B? mask?",
   "dilations:ints? group=1 kernel_shape:ints? offset_group=1 pads:ints? strides:ints?",
   import_deformed,
   "_deform_conv"},
  {"RoiAlign", 10, "X:float rois batch_indices:index",
   "coordinate_transformation_mode=half_pixel|output_half_pixel@16 mode=avg|max output_height=1 "
   "output_width=1 sampling_ratio=0 spatial_scale=1.0", .import = import_roi_align},
  {0},
};
// clang-format on
