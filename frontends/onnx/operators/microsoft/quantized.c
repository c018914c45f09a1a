// ONNX Runtime's quantized operators. Each dequantizes, computes and quantizes, and leaves it to
// the passes to do that in integers.
#include "frontends/onnx/broadcast.h"
#include "frontends/onnx/operators/quantization.h"
#include "frontends/onnx/operators/window.h"
#include "frontends/onnx/site.h"

static void read_blocks(Site *site) {
  site_require(site, "bits in (2, 4, 8)", "'bits' is 2, 4 or 8");
  site_require(site, "0 < block_size < 1 << 31 and block_size % 8 == 0",
               "'block_size' is a multiple of 8");
}

// The zero points are packed like the codes, or else floats. An accuracy level of 4 lets the
// activations be rounded to 8 bits.
static Object import_short_matmul(Site *site) {
  read_blocks(site);
  if (site_holds(site, "weight_prepacked"))
    site_refuse(site,
                "its weights are packed for one of ONNX Runtime's own kernels; save them plain");
  site_require(site, "K > 0 and N > 0", "'K' and 'N' are positive");
  site_require(site, "A.shape[-1] == K", "'A' has 'K' columns");
  site_run(site,
           "blocks = (K + block_size - 1) // block_size\n"
           "A = reshape(A, A.shape[:-1] + (K,))\n"
           "codes = _unpack(reshape(B, (N, blocks * block_size * bits // 8)), bits=bits)[:, :K]\n"
           "scales = f32(reshape(scales, (N, blocks)))");
  if (!site_has(site, "zero_points"))
    site_run(site, "zero_points = full((N, blocks), 1 << bits - 1, i32)");
  else if (site_value(site, "zero_points").type == TYPE_U8)
    site_run(site, "zero_points = _unpack(reshape(zero_points, (N, -1)), bits=bits)[:, :blocks]");
  site_run(site, "zero_points = reshape(zero_points, (N, blocks))");
  if (site_has(site, "g_idx") || type_is_float(site_value(site, "zero_points").type))
    site_run(site, "groups = arange(K) // block_size if g_idx is None else g_idx\n"
                   "W = (f32(codes) - f32(zero_points[:, groups])) * scales[:, groups]");
  else
    site_run(site, "W = dequantize_blocks(codes, scales, zero_points, block=block_size)");
  if (site_holds(site, "accuracy_level == 4 and K % block_size == 0 and g_idx is None"))
    site_run(site, "steps, sizes = quantize_blocks(A, block=block_size)\n"
                   "A = dequantize_blocks(steps, sizes, block=block_size)");
  return site_evaluate(site, "T(f32(A) @ W.T if bias is None else f32(A) @ W.T + bias)");
}

// Bytes hold several codes along the last axis, and their zero points are packed in the same way.
static Object import_gather(Site *site) {
  read_blocks(site);
  int rank = site_shape(site, "data").count;
  site_let_integer(site, "gather_axis", site_axis(site, "gather_axis", rank));
  site_let_integer(site, "axis", site_axis(site, "quantize_axis", rank));
  bool is_packed = !site_evaluate(site, "data").short_bits;
  if (is_packed)
    site_run(site, "data = _unpack(data, bits=bits)\n"
                   "if zero_points is None:\n"
                   "  zero_points = full(scales.shape, 1 << bits - 1, i32)\n"
                   "else:\n"
                   "  zero_points = _unpack(zero_points, bits=bits)[..., :scales.shape[-1]]");
  return site_evaluate(
      site, "shifts = None if zero_points is None else moveaxis(zero_points, axis, -1)\n"
            "table = dequantize_blocks(moveaxis(data, axis, -1), moveaxis(scales, axis, -1), "
            "shifts, block=block_size)\n"
            "astype(take(moveaxis(table, -1, axis), indices, gather_axis), scales.dtype)");
}

static Object import_float_matmul(Site *site) {
  align_with_matrices(site, "a_scale", "b_scale");
  site_let(site, "sums", multiply_integers(site));
  return site_evaluate(site, "Y = f32(sums) * (a_scale * b_scale)\n"
                             "astype(Y if bias is None else Y + bias, b_scale.dtype)");
}

static Object import_dynamic_matmul(Site *site) {
  site_run(site, "a, a_scale, a_zero_point = _quantize_by_range(a)");
  return import_float_matmul(site);
}

static Object import_gemm(Site *site) {
  site_require_rank(site, "a", 2, 2);
  site_require_rank(site, "b", 2, 2);
  site_run(site, "a, b = a.T if transA else a, b.T if transB else b");
  align_with_matrices(site, "a_scale", "b_scale");
  site_let(site, "sums", multiply_integers(site));
  Value sums = site_value(site, "sums if C is None else sums + C");
  if (site_has(site, "y_zero_point"))
    return requantize(site, sums, "alpha * a_scale * b_scale");
  site_let(site, "sums", sums);
  return site_evaluate(site, "f32(sums) * (alpha * a_scale * b_scale)");
}

#define REAL(x)                                                                                    \
  "dequantize(" x ", reshape(" x "_scale, ()), None if " x "_zero is None else reshape(" x         \
  "_zero, ()))"
#define QUANTIZE(y)                                                                                \
  "quantize(" y ", reshape(Y_scale, ()), None if Y_zero is None else reshape(Y_zero, ()), "        \
  "dtype=T)"

static void broadcast_both(Site *site, Shape shape) {
  shape = broadcast_shape(site, broadcast_shape(site, shape, site_shape(site, "A")),
                          site_shape(site, "B"));
  site_stretch(site, "A", &shape);
  site_stretch(site, "B", &shape);
  if (site_has(site, "condition"))
    site_stretch(site, "condition", &shape);
}

static Object import_binary(Site *site) {
  broadcast_both(site, site_has(site, "condition") ? site_shape(site, "condition") : (Shape){0});
  return site_formula(site);
}

// The row's formula names one of ONNX's own operators.
static Object import_pool(Site *site) {
  site_run(site, "X = " REAL("X") "\nX = moveaxis(X, -1, 1) if channels_last else X");
  site_let(site, "Y", site_apply(site, site->row->formula, "X").value);
  return site_evaluate(site, QUANTIZE("moveaxis(Y, 1, -1) if channels_last else Y"));
}

// Before opset 13 a softmax takes all the axes from its own on.
static Object import_softmax(Site *site) {
  int rank = site_shape(site, "X").count;
  int axis = site_axis(site, "axis", rank);
  site_let_axes(site, "axes",
                site_integer(site, "opset") < 13 ? (1U << rank) - (1U << axis) : 1U << axis);
  return site_formula(site);
}

static Object import_own(Site *site) {
  return site_apply(site, site->row->formula, "(x, scale, zero_point)");
}

static Object import_concat(Site *site) {
  site_require(site, "len(parts) % 3 == 0", "each tensor has a scale and a zero point");
  return site_formula(site);
}

#define WITH_SCALE(x) x " " x "_scale:real " x "_zero? "
#define UNARY "X:integer X_scale:real X_zero? Y_scale:real Y_zero?"
#define BINARY "A:integer A_scale:real A_zero? " WITH_SCALE("B") "Y_scale:real Y_zero?"

// clang-format off
const Operator microsoft_quantized[] = {
  {MICROSOFT("MatMulNBits"), "A:float B:index scales zero_points:any? g_idx:index? bias?",
   "K:int N:int bits=4 block_size:int accuracy_level=0 weight_prepacked=0", .import = import_short_matmul},
  {MICROSOFT("GatherBlockQuantized"), "data:integer indices:index scales:real zero_points?",
   "bits=4 block_size=128 gather_axis=0 quantize_axis=1", .import = import_gather},
  {MICROSOFT("MatMulIntegerToFloat"),
   "a:index b:index a_scale:float b_scale a_zero_point:index? b_zero_point:index? bias?", "",
   .import = import_float_matmul},
  {MICROSOFT("DynamicQuantizeMatMul"), "a:float b:index b_scale b_zero_point:index? bias?", "",
   .import = import_dynamic_matmul},
  {MICROSOFT("QGemm"), "a:index a_scale:real a_zero_point:index b:index b_scale:real "
   "b_zero_point:index C:index? y_scale:real? y_zero_point:index?", "alpha=1.0 transA=0 transB=0",
   .import = import_gemm},
  {MICROSOFT("QuantizeLinear"), "x:float scale zero_point:index?", "axis=1", import_own, "QuantizeLinear"},
  {MICROSOFT("DequantizeLinear"), "x:integer scale:real zero_point?", "axis=1", import_own, "DequantizeLinear"},
  {MICROSOFT("QLinearAdd"), BINARY, "", import_binary, QUANTIZE(REAL("A") " + " REAL("B"))},
  {MICROSOFT("QLinearMul"), BINARY, "", import_binary, QUANTIZE(REAL("A") " * " REAL("B"))},
  {MICROSOFT("QLinearWhere"), "condition:any " BINARY, "", import_binary,
   QUANTIZE("where(condition, " REAL("A") ", " REAL("B") ")")},
  {MICROSOFT("QLinearSigmoid"), UNARY, "", .formula = QUANTIZE("sigmoid(" REAL("X") ")")},
  {MICROSOFT("QLinearLeakyRelu"), UNARY, "alpha=0.01",
   .formula = QUANTIZE("leaky_relu(" REAL("X") ", negative_slope=alpha)")},
  {MICROSOFT("QLinearSoftmax"), UNARY, "axis=-1 opset:int", import_softmax,
   QUANTIZE("softmax(" REAL("X") ", axis=axes)")},
  {MICROSOFT("QLinearGlobalAveragePool"), UNARY, "channels_last=0", import_pool, "GlobalAveragePool"},
  {MICROSOFT("QLinearAveragePool"), UNARY,
   WINDOW_ATTRIBUTES " kernel_shape:ints ceil_mode=0 count_include_pad=0 channels_last=0",
   import_pool, "AveragePool"},
  {MICROSOFT("QLinearConcat"), "Y_scale:real Y_zero:integer parts:any*", "axis:int", import_concat,
   "reals = [dequantize(parts[i], parts[i + 1], parts[i + 2]) for i in range(0, len(parts), 3)]\n"
   QUANTIZE("concatenate(reals, axis)")},
  {0},
};
// clang-format on
