// Operators that read images between their elements, at places that come from the data.
#include "frontends/onnx/operators/convolutions.h"
#include "frontends/onnx/operators/movement.h"
#include "ir/functions/elementwise.h"
#include "ir/functions/movement.h"

// `taps` and `weights` are [N, points, taps]: flat positions in an image, and what each counts for.
static void start_taps(Site *site) {
  site_run(site, "taps, weights = zeros((1, 1, 1), i64), ones((1, 1, 1), T)");
}

// Adds an axis with `size` elements, on which the points lie at `x`. `low` and `high` are its
// edges.
static void add_taps(Site *site) {
  site_run(site,
           "if padding_mode == 'reflection':\n"
           "  period = maximum(2 * (high - low), 1)\n"
           "  x = low + abs((x - high) % period - period / 2) if mode != 'cubic' else x\n"
           "x = clip(x, 0, size - 1) if padding_mode != 'zeros' and mode != 'cubic' else x\n"
           "x = x[..., None]\n"
           "if mode == 'nearest':\n"
           "  at, w = rint(x), ones_like(x)\n"
           "elif mode == 'linear':\n"
           "  at = floor(x) + arange(2); w = 1 - abs(at - x)\n"
           "else:\n"
           "  at = floor(x) + arange(-1, 3); d = abs(at - x)\n"
           "  w = where(d <= 1, (1.25 * d - 2.25) * d * d + 1, 3 - ((d - 5) * d + 8) * d * 0.75)\n"
           "if padding_mode == 'zeros':\n"
           "  w = where((at >= 0) & (at < size), w, 0)\n"
           "elif padding_mode == 'reflection':\n"
           "  at = low + abs((at - high) % period - period / 2)\n"
           "joined = x.shape[:2] + (taps.shape[2] * at.shape[2],)\n"
           "at = clip(i64(at), 0, size - 1)\n"
           "taps = reshape(taps[..., None] * size + at[..., None, :], joined)\n"
           "weights = reshape(weights[..., None] * w[..., None, :], joined)");
}

// [N, C, points], from `images`, which is [N, C, elements].
static void read_taps(Site *site) {
  site_run(site, "read = take_along_axis(images[:, :, None], taps[:, None], 3)\n"
                 "samples = sum(where(weights[:, None] == 0, 0, read * weights[:, None]), 3)");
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
    add_taps(site);
  }
  read_taps(site);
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
    add_taps(site);
  }
  read_taps(site);
  return site_formula(site);
}

// Along an axis, each bin of each region has `count` samples, which are `step` apart.
static void place_samples(Site *site) {
  site_run(site, "half = 0.5 if coordinate_transformation_mode == 'half_pixel' else 0\n"
                 "start = rois[:, column] * spatial_scale - half\n"
                 "span = rois[:, column + 2] * spatial_scale - half - start\n"
                 "width = (span if half else maximum(span, 1)) / bins\n"
                 "count = full_like(batch_indices, sampling_ratio, i64)\n"
                 "count = count if sampling_ratio > 0 else clip(i64(ceil(width)), 0, 1 << 16)\n"
                 "first, step = start[:, None] + arange(bins) * width[:, None], width / count");
}

#define SAMPLE "first[r, i] + (s + 0.5) * step[r]"
#define WEIGHT "maximum(1 - abs(clip(" SAMPLE ", 0, size - 1) - h), 0)"
#define INSIDE "-1 <= " SAMPLE " <= size"

// How much each row, or column, of an image counts for each bin of each region, and which do.
static Object weigh_axis(Site *site, const char *axis) {
  int outer = site->scope.changes.count;
  site_run(site, axis);
  place_samples(site);
  Object found = site_evaluate(
      site, "w: T[rois.shape[0], bins, size]\n"
            "w[r, i, h] = sum(" WEIGHT " for s in range(count[r]) if " INSIDE ")\n"
            "low = clip(i64(floor(minimum(first, first + width[:, None]))), 0, size - 1)\n"
            "high = clip(i64(floor(maximum(first, first + width[:, None]))), 0, size - 1) + 2\n"
            "(w / maximum(count, 1)[:, None, None], low, minimum(high, size))");
  scope_undo(&site->scope, outer);
  return found;
}

#define DOWN "column, bins, size = 1, output_height, X.shape[2]"
#define ACROSS "column, bins, size = 0, output_width, X.shape[3]"
#define Y_AT "(top[r, i] + (s // nx[r] + 0.5) * dy[r])"
#define X_AT "(left[r, j] + (s % nx[r] + 0.5) * dx[r])"
#define Y_IN "clip(" Y_AT ", 0, H - 1)"
#define X_IN "clip(" X_AT ", 0, W - 1)"

// The largest of the four weighted neighbours of any sample. One outside the image is 0.
static Object largest_in_bins(Site *site) {
  site_run(site, DOWN);
  place_samples(site);
  site_run(site, "top, dy, ny = first, step, count\n" ACROSS);
  place_samples(site);
  return site_evaluate(
      site, "left, dx, nx, total = first, step, maximum(count, 1), ny * count\n"
            "H, W = X.shape[2:]\n"
            "Y: T[rois.shape[0], X.shape[1], output_height, output_width]\n"
            "Y[r, c, i, j] = max(where((-1 <= " Y_AT ") & (" Y_AT " <= H) & "
            "                          (-1 <= " X_AT ") & (" X_AT " <= W) & (total[r] > 0),"
            "  X[batch_indices[r], c, clip(i64(" Y_IN ") + a, 0, H - 1),"
            "    clip(i64(" X_IN ") + b, 0, W - 1)] *"
            "  abs(1 - a - " Y_IN " % 1) * abs(1 - b - " X_IN " % 1), 0)"
            "  for s in range(maximum(total[r], 1)) for a in range(2) for b in range(2))\n"
            "Y");
}

static Object import_roi_align(Site *site) {
  site_require_rank(site, "X", 4, 4);
  site_require_rank(site, "rois", 2, 2);
  site_require_rank(site, "batch_indices", 1, 1);
  if (site->frame->opset < 16)
    site_run(site, "coordinate_transformation_mode = 'output_half_pixel'");
  if (site_holds(site, "mode == 'max'"))
    return largest_in_bins(site);
  scope_define(&site->scope, "rows", weigh_axis(site, DOWN));
  scope_define(&site->scope, "columns", weigh_axis(site, ACROSS));
  return site_formula(site);
}

#define GRID_ATTRIBUTES "align_corners=0 padding_mode=zeros|border|reflection "

// clang-format off
const Operator onnx_sampling[] = {
  {"GridSample", 16, "X:float grid:real", GRID_ATTRIBUTES "mode=bilinear|nearest|bicubic",
   .import = import_grid_sample},
  {"GridSample", 20, "X:float grid:real", GRID_ATTRIBUTES "mode=linear|nearest|cubic",
   .import = import_grid_sample},
  {"AffineGrid", 20, "theta:float size:index", "align_corners=0", import_affine_grid,
   "i = f64(arange(n)) if T == f64 else f32(arange(n))\n"
   "x = 2 * i / maximum(n - 1, 1) - 1 if align_corners else (2 * i + 1) / n - 1\n"
   "grid = grid + theta[..., column] * T(reshape(x, (n,) + (1,) * (column + 1)))\n"
   "grid"},
  {"DeformConv", 19, "X:float W offset B? mask?",
   "dilations:ints? group=1 kernel_shape:ints? offset_group=1 pads:ints? strides:ints?",
   import_deformed,
   "samples = samples if mask is None else samples * reshape(mask, rows + (1, usual.size))\n"
   "depth = W.shape[1] * W.shape[2] * W.shape[3]\n"
   "samples = reshape(samples, (N, group, depth, places[0] * places[1]))\n"
   "Y = reshape(W, (group, W.shape[0] // group, depth)) @ samples\n"
   "Y = reshape(Y, (N, W.shape[0]) + places)\n"
   "Y if B is None else Y + B[:, None, None]"},
  {"RoiAlign", 10, "X:float rois batch_indices:index",
   "coordinate_transformation_mode=half_pixel|output_half_pixel@16 mode=avg|max output_height=1 "
   "output_width=1 sampling_ratio=0 spatial_scale=1.0", import_roi_align,
   "down, top, bottom = rows\n"
   "across, left, right = columns\n"
   "Y: T[rois.shape[0], X.shape[1], output_height, output_width]\n"
   "Y[r, c, i, j] = sum(X[batch_indices[r], c, h, k] * down[r, i, h] * across[r, j, k]"
   "                    for h in range(top[r, i], bottom[r, i])"
   "                    for k in range(left[r, j], right[r, j]))\n"
   "Y"},
  {0},
};
// clang-format on
