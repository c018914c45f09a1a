// Normalizations. Statistics are never gathered in less than f32, whatever `stash_type` says.
#include "frontends/onnx/broadcast.h"
#include "ir/numpy/elementwise.h"
#include "ir/numpy/movement.h"

// The first result has the type of `X`, whatever those of the other inputs are.
static Object import_norm(Site *site) {
  Object result = site_formula(site);
  Objects outputs = object_items(&site->scope, &result);
  outputs.items[0].value =
      value_retype(site->builder, outputs.items[0].value, site_value(site, "X").type);
  return object_of_tuple(&site->scope, outputs);
}

static Object import_channel_norm(Site *site) {
  site_require_rank(site, "X", 2, MAX_RANK);
  return import_norm(site);
}

// A vector is a batch with one channel.
static Object import_batch_norm(Site *site) {
  if (site_has(site, "spatial") && !site_holds(site, "spatial"))
    return site_evaluate(site, "(X - mean) * (scale * rsqrt(var + epsilon)) + B");
  site_require_rank(site, "X", 1, MAX_RANK);
  site_run(site, "shape = X.shape; X = X[:, None] if X.ndim == 1 else X");
  site_let_axes(site, "axes", (1U << site_shape(site, "X").count) - 3);
  if (!site_flag(site, "training_mode"))
    return import_norm(site);
  return site_evaluate(site, "center, spread = np.mean(X, axes), np.var(X, axes)\n"
                             "Y = batch_norm(X, center, spread, scale, B, eps=epsilon)\n"
                             "(T(Y if len(shape) > 1 else Y[:, 0]),"
                             " astype(mean * momentum + center * (1 - momentum), mean.dtype),"
                             " astype(var * momentum + spread * (1 - momentum), var.dtype))");
}

// The formula sees `axes`, which are those from `axis` on, and U, which is the `stash_type`.
static Object import_row_norm(Site *site) {
  Shape shape = site_shape(site, "X");
  int first = site_integer(site, "axis") == shape.count ? shape.count
                                                        : site_axis(site, "axis", shape.count);
  site_let_axes(site, "axes", (1U << shape.count) - (1U << first));
  site_let_type(site, "U", site_type(site, "stash_type"));
  site_stretch(site, "scale", &shape);
  if (site_has(site, "B"))
    site_stretch(site, "B", &shape);
  return site_formula(site);
}

static Object import_moments(Site *site) {
  int rank = site_shape(site, "X").count;
  if (!site_has(site, "axes"))
    site_let(site, "axes", site_value(site, "stack((0, 2, 3))"));
  AxisSet axes = axis_set_of(site_axes(site, "axes", rank));
  site_let_axes(site, "axes", axes ? axes : (1U << rank) - 1);
  return site_formula(site);
}

static Object import_lp_norm(Site *site) {
  site_require(site, "p in (1, 2)", "'p' is 1 or 2");
  return site_formula(site);
}

static Object import_local_norm(Site *site) {
  site_require(site, "0 < size < 1 << 31", "'size' is positive");
  return import_channel_norm(site);
}

#define BATCH_NORM                                                                                 \
  "Y = batch_norm(X, mean, var, scale, B, eps=epsilon)\nY if len(shape) > 1 else Y[:, 0]"

// clang-format off
const Operator onnx_norms[] = {
  {"BatchNormalization", 7, "X:float scale B mean var", "epsilon=1.0e-5 momentum=0.9 spatial=1",
   import_batch_norm, BATCH_NORM},
  {"BatchNormalization", 9, "X:float scale:real B:real mean:real var:real",
   "epsilon=1.0e-5 momentum=0.9 training_mode=0@14",
   import_batch_norm, BATCH_NORM},
  {"InstanceNormalization", 6, "X:float scale B", "epsilon=1.0e-5", import_channel_norm,
   "instance_norm(X, scale, B, eps=epsilon)"},
  {"GroupNormalization", 18, "X:float scale bias", "epsilon=1.0e-5 num_groups:int",
   import_channel_norm,
   "each = X.shape[1] // num_groups\n"
   "group_norm(X, repeat(scale, each), repeat(bias, each), num_groups=num_groups, eps=epsilon)"},
  {"GroupNormalization", 21, "X:float scale bias", "epsilon=1.0e-5 num_groups:int stash_type=1",
   import_channel_norm, "group_norm(X, scale, bias, num_groups=num_groups, eps=epsilon)"},
  {"LayerNormalization", 1, "X:float scale B?", "axis=-1 epsilon=1.0e-5 stash_type=1",
   import_row_norm,
   "Y, center, spread, inverse = _layer_norm(X, scale, B, axis=axes, eps=epsilon)\n"
   "(Y, U(center), U(inverse))"},
  {"RMSNormalization", 23, "X:float scale:real", "axis=-1 epsilon=1.0e-5 stash_type=1",
   import_row_norm,
   "Y = rms_norm(X, axis=axes, eps=epsilon)\n"
   "(Y if T == scale.dtype else astype(Y, scale.dtype)) * scale"},
  {"SimplifiedLayerNormalization", 1, "X:float scale:real", "axis=-1 epsilon=1.0e-5 stash_type=1", import_row_norm,
   "(astype(rms_norm(X, axis=axes, eps=epsilon) * scale, scale.dtype),"
   " U(rsqrt(mean(X * X, axes, keepdims=True) + epsilon)))"},
  {"MeanVarianceNormalization", 9, "X:float", "axes:ints? epsilon=1.0e-9@29", import_moments,
   "(X - mean(X, axes, keepdims=True)) / (std(X, axes, keepdims=True) + epsilon)"},
  {"LpNormalization", 1, "X:float", "axis=-1 p=2", import_lp_norm,
   "norm = sum(abs(X) ** p, axis, keepdims=True) ** (1 / p)\n"
   "where(norm == 0, 0, X / norm)"},
  {"LRN", 1, "X:float", "alpha=0.0001 beta=0.75 bias=1.0 size:int", import_local_norm,
   "_local_response_norm"},
  {0},
};
// clang-format on
