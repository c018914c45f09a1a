// Arithmetic, comparisons, casts and activations.
#include "ir/numpy/elementwise.h"
#include "frontends/onnx/broadcast.h"
#include "frontends/onnx/known.h"
#include "frontends/onnx/tensors.h"
#include "ir/numpy/literals.h"

// The formula joins `a` and `b`.
static Object import_chain(Site *site) {
  Objects terms = site_evaluate(site, "X").tuple;
  Value result = terms.items[0].value;
  for (int i = 1; i < terms.count; i++) {
    site_let(site, "a", result);
    site_let(site, "b", terms.items[i].value);
    result = value_shallow(site->builder, site_value(site, site->row->formula));
  }
  return site_result(site, result);
}

// Integers are truncated. For a positive divisor that needs no choice, so it suits sizes too.
static Object import_div(Site *site) {
  DType type = site_value(site, "A").type;
  if (!type_is_signed(type))
    return site_evaluate(site, type_is_float(type) ? "A / B" : "A // B");
  return site_evaluate(site, "where(B >= 0, maximum(A, 0) // B + (minimum(A, 0) + B - 1) // B,"
                             "      (A - fmod(A, B)) // B)");
}

// A small constant exponent becomes multiplications.
static Object import_pow(Site *site) {
  Value exponent = site_value(site, "Y");
  const Expr *only = known_only_element(site->importer, exponent);
  bool is_float = type_is_float(site_value(site, "X").type);
  if (!is_float)
    return site_evaluate(site, type_is_float(exponent.type) ? "T(f64(X) ** Y)" : "X ** T(Y)");
  if (only && only->kind == EXPR_CONSTANT && value_rank(exponent) <= site_shape(site, "X").count)
    site_let(site, "Y", literal_float(site->builder, scalar_to_double(only->constant)));
  return site_result(
      site, value_retype(site->builder, site_value(site, "X ** Y"), site_value(site, "X").type));
}

static Object convert(Site *site, DType type, int short_bits) {
  site_let_type(site, "U", type);
  bool is_same =
      site_value(site, "input").type == type && !type_is_short_float(type) && !short_bits;
  Object result =
      is_same ? site_evaluate(site, "input") : site_convert(site, "input", short_bits, true);
  result.short_bits = short_bits;
  return result;
}

static Object import_cast(Site *site) {
  return convert(site, site_type(site, "to"), short_bits_of_type(site_integer(site, "to")));
}

static Object import_cast_like(Site *site) {
  Object like = site_evaluate(site, "target_type");
  return convert(site, like.value.type, like.short_bits);
}

static Object import_bitcast(Site *site) {
  if (short_bits_of_type(site_integer(site, "to")) || site_evaluate(site, "input").short_bits)
    site_refuse(site, "kiln cannot take the bits of integers of under 8 bits; use Cast");
  site_let_type(site, "U", site_type(site, "to"));
  return site_formula(site);
}

static Object import_prelu(Site *site) {
  Shape shape = site_shape(site, "X");
  site_stretch(site, "slope", &shape);
  return site_formula(site);
}

#define CAST_ATTRIBUTES "saturate=1@19 round_mode=up|down|nearest@24"

// clang-format off
const Operator onnx_elementwise[] = {
  {"Abs", 6, "X:number", "", .formula = "abs(X)"},
  {"Neg", 6, "X:number", "", .formula = "-X"},
  {"Sign", 9, "X:number", "", .formula = "sign(X)"},
  {"Ceil", 6, "X:float", "", .formula = "ceil(X)"},
  {"Floor", 6, "X:float", "", .formula = "floor(X)"},
  {"Round", 11, "X:float", "", .formula = "rint(X)"},
  {"Reciprocal", 6, "X:float", "", .formula = "1 / X"},
  {"Sqrt", 6, "X:float", "", .formula = "sqrt(X)"},
  {"Exp", 6, "X:float", "", .formula = "exp(X)"},
  {"Log", 6, "X:float", "", .formula = "log(X)"},
  {"Expm1", 29, "X:float", "", .formula = "expm1(X)"},
  {"Log1p", 29, "X:float", "", .formula = "log1p(X)"},
  {"Erf", 9, "X:float", "", .formula = "erf(X)"},
  {"Sin", 7, "X:float", "", .formula = "sin(X)"},
  {"Cos", 7, "X:float", "", .formula = "cos(X)"},
  {"Tan", 7, "X:float", "", .formula = "tan(X)"},
  {"Asin", 7, "X:float", "", .formula = "arcsin(X)"},
  {"Acos", 7, "X:float", "", .formula = "arccos(X)"},
  {"Atan", 7, "X:float", "", .formula = "arctan(X)"},
  {"Sinh", 9, "X:float", "", .formula = "sinh(X)"},
  {"Cosh", 9, "X:float", "", .formula = "cosh(X)"},
  {"Tanh", 6, "X:float", "", .formula = "tanh(X)"},
  {"Asinh", 9, "X:float", "", .formula = "arcsinh(X)"},
  {"Acosh", 9, "X:float", "", .formula = "arccosh(X)"},
  {"Atanh", 9, "X:float", "", .formula = "arctanh(X)"},

  {"Add", 7, "A:number~ B", "", .formula = "A + B"},
  {"Sub", 7, "A:number~ B", "", .formula = "A - B"},
  {"Mul", 7, "A:number~ B", "", .formula = "A * B"},
  {"Div", 7, "A:number~ B", "", .import = import_div},
  {"Mod", 10, "A:number~ B", "fmod=0", .formula = "np.fmod(A, B) if fmod else A % B"},
  {"Pow", 7, "X:number~ Y:any", "", .import = import_pow},
  {"Max", 6, "X:number~*", "", import_chain, "maximum(a, b)"},
  {"Min", 6, "X:number~*", "", import_chain, "minimum(a, b)"},
  {"Sum", 6, "X:float~*", "", import_chain, "a + b"},
  {"Mean", 6, "X:float~*", "", .formula = "sum(X) / len(X)"},
  {"Clip", 6, "X:float", "min=-3.4028235e38 max=3.4028235e38", .formula = "clip(X, min, max)"},
  {"Clip", 11, "X:number min? max?", "", .formula = "clip(X, min, max)"},

  {"Equal", 7, "A~ B", "", .formula = "A == B"},
  {"Less", 7, "A:number~ B", "", .formula = "A < B"},
  {"Greater", 7, "A:number~ B", "", .formula = "A > B"},
  {"LessOrEqual", 12, "A:number~ B", "", .formula = "A <= B"},
  {"GreaterOrEqual", 12, "A:number~ B", "", .formula = "A >= B"},
  {"IsNaN", 9, "X:float", "", .formula = "isnan(X)"},
  {"IsInf", 10, "X:float", "detect_negative=1 detect_positive=1",
   .formula = "isneginf(X) & (detect_negative != 0) | isposinf(X) & (detect_positive != 0)"},
  {"Where", 9, "condition:any~ X Y", "", .formula = "where(condition, X, Y)"},

  {"Not", 1, "X:bool", "", .formula = "~X"},
  {"And", 7, "A:bool~ B", "", .formula = "A & B"},
  {"Or", 7, "A:bool~ B", "", .formula = "A | B"},
  {"Xor", 7, "A:bool~ B", "", .formula = "A ^ B"},
  {"BitwiseNot", 18, "X:integer", "", .formula = "~X"},
  {"BitwiseAnd", 18, "A:integer~ B", "", .formula = "A & B"},
  {"BitwiseOr", 18, "A:integer~ B", "", .formula = "A | B"},
  {"BitwiseXor", 18, "A:integer~ B", "", .formula = "A ^ B"},
  {"BitShift", 11, "X:integer~ Y", "direction:LEFT|RIGHT",
   .formula = "X << Y if direction == 'LEFT' else X >> Y"},

  {"Identity", 1, "input:object", "", .formula = "(input,)"},
  {"Cast", 6, "input", "to:int " CAST_ATTRIBUTES, .import = import_cast},
  {"CastLike", 15, "input target_type:any", CAST_ATTRIBUTES, .import = import_cast_like},
  {"BitCast", 26, "input", "to:int", import_bitcast,
   "bits = u8(input) if T == bool else input\n"
   "bitcast(bits, u8) != 0 if U == bool else bitcast(bits, U)"},

  {"Relu", 6, "X:number", "", .formula = "relu(X) if T in (f16, bf16, f32, f64) else maximum(X, 0)"},
  {"LeakyRelu", 6, "X:float", "alpha=0.01", .formula = "leaky_relu(X, negative_slope=alpha)"},
  {"PRelu", 7, "X:number slope", "", import_prelu, "where(X < 0, slope * X, X)"},
  {"ThresholdedRelu", 10, "X:float", "alpha=1.0", .formula = "_activate(X, function=('ThresholdedRelu', alpha, 0))"},
  {"Elu", 6, "X:float", "alpha=1.0", .formula = "elu(X, alpha=alpha)"},
  {"Celu", 12, "X:float", "alpha=1.0",
   .formula = "maximum(X, 0) + minimum(alpha * expm1(X / alpha), 0)"},
  {"Selu", 6, "X:float", "alpha=1.67326319 gamma=1.05070102",
   .formula = "gamma * elu(X, alpha=alpha)"},
  {"Gelu", 20, "X:float", "approximate=none|tanh", .formula = "gelu(X, approximate=approximate)"},
  {"Sigmoid", 6, "X:float", "", .formula = "sigmoid(X)"},
  {"HardSigmoid", 6, "X:float", "alpha=0.2 beta=0.5", .formula = "_activate(X, function=('HardSigmoid', alpha, beta))"},
  {"HardSwish", 14, "X:float", "", .formula = "_activate(X, function=('HardSwish', 0, 0))"},
  {"Swish", 24, "X:float", "alpha=1.0", .formula = "_activate(X, function=('Swish', alpha, 0))"},
  {"SwiGLU", 28, "A:float B", "alpha=1.0", .formula = "_activate(A, function=('Swish', alpha, 0)) * B"},
  {"GeGLU", 29, "A:float B", "approximate=none|tanh",
   .formula = "gelu(A, approximate=approximate) * B"},
  {"Softplus", 1, "X:float", "", .formula = "logaddexp(X, 0)"},
  {"Softsign", 1, "X:float", "", .formula = "softsign(X)"},
  {"Mish", 18, "X:float", "", .formula = "mish(X)"},
  {"Shrink", 9, "X:number", "bias=0.0 lambd=0.5",
   .formula = "T(where(X < -lambd, X + bias, where(X > lambd, X - bias, 0)))"},
  {0},
};
// clang-format on
