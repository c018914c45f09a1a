// Affine quantization, and products of quantized tensors, which are summed in i32.
#include "frontends/onnx/operators/quantization.h"
#include "frontends/onnx/broadcast.h"
#include "frontends/onnx/operators/convolutions.h"
#include "frontends/onnx/operators/movement.h"
#include "frontends/onnx/tensors.h"
#include "ir/numpy/elementwise.h"
#include "ir/numpy/movement.h"

// Makes a scale or zero point, which is one number or one for each position of an axis, broadcast
// against a tensor of this rank. One that is left out becomes 0.
static void align_with_axis(Site *site, const char *name, int rank, int64_t axis) {
  if (!site_has(site, name)) {
    site_let_integer(site, name, 0);
    return;
  }
  site_require_rank(site, name, 0, 1);
  Value value = site_value(site, name);
  if (type_is_integer(value.type))
    site_let(site, name, value = as_uniform(value));
  Shape shape = value_shape(value);
  if (shape.count && index_is(shape.items[0], 1))
    site_let(site, name, value_reshape(site->builder, value, &(Shape){0}));
  else if (shape.count)
    site_let(site, name,
             value_expand(site->builder, value,
                          (1U << (rank - shape_axis(site->builder, rank, axis))) - 2));
}

static void align_with_blocks(Site *site, const char *name) {
  Shape shape = site_shape(site, "x");
  site_require_rank(site, name, shape.count, shape.count);
  int axis = site_axis(site, "axis", shape.count);
  site_let(site, "blocks", site_value(site, name));
  site_require(site, "0 < block_size < 1 << 31", "'block_size' is positive");
  site_require(site, "blocks.shape[axis] == (x.shape[axis] + block_size - 1) // block_size",
               "there is a scale and a zero point for each block");
  Value given = site_value(site, name);
  if (type_is_integer(given.type) && !as_uniform(given).tensor) {
    site_let(site, name, as_uniform(given));
    return;
  }
  site_let(site, name,
           cut_along(site->builder, site_value(site, "repeat(blocks, block_size, axis)"), axis,
                     index_constant(site->ir, 0), shape.items[axis]));
}

static void align_with_input(Site *site) {
  static const char *const names[] = {"scale", "zero_point"};
  Shape shape = site_shape(site, "x");
  for (int i = 0; i < COUNT_OF(names); i++) {
    if (site_has(site, names[i]) && site_holds(site, "block_size"))
      align_with_blocks(site, names[i]);
    else
      align_with_axis(site, names[i], shape.count, site_integer(site, "axis"));
    site_stretch(site, names[i], &shape);
  }
}

static DType type_or(Site *site, const char *name, DType fallback) {
  return site_holds(site, name) ? site_type(site, name) : fallback;
}

static Object import_quantize(Site *site) {
  DType type = site_has(site, "zero_point") ? site_value(site, "zero_point").type
                                            : type_or(site, "output_dtype", TYPE_U8);
  if ((!type_is_integer(type) && (!type_is_float(type) || type_bytes(type) > 1)) ||
      type != type_or(site, "output_dtype", type))
    site_refuse(
        site,
        "'output_dtype' must be an integer type or a float of 8 bits, and that of the zero point");
  int short_bits = site_has(site, "zero_point")
                       ? site_evaluate(site, "zero_point").short_bits
                       : short_bits_of_type(site_integer(site, "output_dtype"));
  site_let_type(site, "U", type);
  DType precision = type_or(site, "precision", site_value(site, "scale").type);
  site_let_type(site, "P", type_is_float(precision) ? precision : TYPE_F32);
  align_with_input(site);
  site_run(site, "steps = P(P(x) / P(scale))");
  return site_convert(
      site, type_is_float(type) ? "f32(steps) + f32(zero_point)" : "rint(steps) + zero_point",
      short_bits, false);
}

static Object import_dequantize(Site *site) {
  DType type = type_or(site, "output_dtype", site_value(site, "scale").type);
  align_with_input(site);
  return site_result(site, value_retype(site->builder, site_formula(site).value, type));
}

// A scale or zero point whose length is open may be one number for all of the tensor.
static void stretch_over(Site *site, const char *name, Value tensor) {
  Shape shape = value_shape(tensor);
  site_let(site, name, stretch_open_sizes(site, site_value(site, name), &shape, 0));
}

static void align_with_channels(Site *site, const char *name, Value tensor, int axis) {
  align_with_axis(site, name, value_rank(tensor), axis);
  stretch_over(site, name, tensor);
}

void align_with_matrices(Site *site, const char *of_rows, const char *of_columns) {
  if (!site_has(site, of_rows) || site_shape(site, of_rows).count < 2)
    align_with_axis(site, of_rows, 2, 0);
  if (!site_has(site, of_columns) || site_shape(site, of_columns).count < 2)
    align_with_axis(site, of_columns, 2, 1);
  if (type_is_integer(site_value(site, of_columns).type))
    site_let(site, of_columns, as_uniform(site_value(site, of_columns)));
  stretch_over(site, of_rows, site_value(site, "a"));
  stretch_over(site, of_columns, site_value(site, "b"));
}

Value multiply_integers(Site *site) {
  align_with_matrices(site, "a_zero_point", "b_zero_point");
  site_run(site, "a, b = i32(i32(a) - a_zero_point), i32(i32(b) - b_zero_point)");
  site_broadcast_batches(site, "a", "b");
  return site_value(site, "a @ b");
}

static Value convolve_integers(Site *site) {
  site_require_rank(site, "x", 3, MAX_RANK);
  site_require_rank(site, "w", 3, MAX_RANK);
  align_with_channels(site, "x_zero_point", site_value(site, "x"), 1);
  align_with_channels(site, "w_zero_point", site_value(site, "w"), 0);
  site_run(site, "X, W = i32(i32(x) - x_zero_point), i32(i32(w) - w_zero_point)");
  return convolve(site);
}

Object requantize(Site *site, Value sums, const char *scale) {
  site_let(site, "sums", sums);
  site_let(site, "scale", site_value(site, scale));
  site_let_type(site, "U", site_value(site, "y_zero_point").type);
  site_run(site, "y_scale, y_zero_point = reshape(y_scale, ()), reshape(y_zero_point, ())");
  return site_evaluate(site, "U(rint(sums * (scale / y_scale)) + y_zero_point)");
}

static Object import_integer_matmul(Site *site) {
  return site_result(site, multiply_integers(site));
}

static Object import_quantized_matmul(Site *site) {
  align_with_matrices(site, "a_scale", "b_scale");
  return requantize(site, multiply_integers(site), "a_scale * b_scale");
}

static Object import_integer_conv(Site *site) {
  site_run(site, "B = None");
  return site_result(site, convolve_integers(site));
}

static Object import_quantized_conv(Site *site) {
  Value sums = convolve_integers(site);
  align_with_channels(site, "w_scale", sums, 1);
  return requantize(site, sums, "reshape(x_scale, ()) * w_scale");
}

#define QUANTIZED(name) name ":index " name "_scale:real " name "_zero_point:index "
#define QUANTIZED_RESULT "y_scale:real y_zero_point:index"

// clang-format off
const Operator onnx_quantization[] = {
  {"QuantizeLinear", 10, "x:number scale:any zero_point:any?",
   "axis=1@13 saturate=1@19 block_size=0@21 output_dtype=0@21 precision=0@23", .import = import_quantize},
  {"DequantizeLinear", 10, "x:number scale:real zero_point?",
   "axis=1@13 block_size=0@21 output_dtype=0@23", import_dequantize,
   "(f32(x) - f32(zero_point) if T in (f8e4m3, f8e5m2) else i32(x) - zero_point) * scale"},
  {"DynamicQuantizeLinear", 11, "x:float", "", .formula = "_quantize_by_range(x)"},
  {"MatMulInteger", 10, "a:index b:index a_zero_point:index? b_zero_point:index?", "",
   .import = import_integer_matmul},
  {"QLinearMatMul", 10, QUANTIZED("a") QUANTIZED("b") QUANTIZED_RESULT, "",
   .import = import_quantized_matmul},
  {"ConvInteger", 10, "x:index w:index x_zero_point:index? w_zero_point:index?", CONV_ATTRIBUTES,
   .import = import_integer_conv},
  {"QLinearConv", 10, QUANTIZED("x") QUANTIZED("w") QUANTIZED_RESULT " B:index?", CONV_ATTRIBUTES,
   .import = import_quantized_conv},
  {0},
};
// clang-format on
