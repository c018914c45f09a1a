// The table of operators. docs/mindspore.md lists the same names.
#include "frontends/mindspore/operators.h"

#include <ctype.h>
#include <string.h>

#include "frontends/mindspore/slices.h"

#define UNARY(names, formula) {names, "x", NULL, formula, ON_ELEMENTS, NULL}
#define BINARY(names, formula) {names, "x y", NULL, formula, ON_ELEMENTS, NULL}
#define ROW(names, operands, attrs, formula, traits) {names, operands, attrs, formula, traits, NULL}

// No axes are all of them, unless `skip_mode` is set.
#define REDUCTION(names, function)                                                                 \
  ROW(names, "x", "axis[]=() keep_dims=False skip_mode=False",                                     \
      function "(x, axis=axis if len(axis) > 0 or skip_mode else None, keepdims=keep_dims)", 0)

#define RUNNING(names, function, identity)                                                         \
  ROW(names, "x", "axis[]=(0,) exclusive=False reverse=False",                                     \
      "_finish_scan(y=" function "(flip(x, axis) if reverse else x, axis[0]), axis=axis[0], "      \
      "first=" identity ", exclusive=exclusive, reverse=reverse)",                                 \
      0)

#define IS_FLOAT "T in (f16, bf16, f32, f64)"
#define TRUNCATED_QUOTIENT "(x - fmod(x, y)) // y"

// Integers are multiplied in the result's type, which may be wider.
#define MATRIX_PRODUCT                                                                             \
  "if not " IS_FLOAT ": a, b = astype(a, T), astype(b, T)\n"                                       \
  "y = (a.mT if transpose_a else a) @ (b.mT if transpose_b else b)\n"                              \
  "y if bias is None else y + bias"

#define CONVOLUTION_ATTRS "strides[] pad_list[]=(0,0,0,0) dilations[]=(1,1) groups=1"
#define CONVOLUTION                                                                                \
  "x = pad(x, ((0, 0), (0, 0), pad_list[:2], pad_list[2:]))\n"                                     \
  "y = conv2d(x, w, bias, stride=strides[-2:], dilation=dilations[-2:], groups=groups)\n"

// Its depth is the result's, so it may be an attr or an operand.
#define ONE_HOT                                                                                    \
  "places = expand_dims(indices, -1) == arange(shape[axis])\n"                                     \
  "moveaxis(where(places, reshape(rest[-2], ()), reshape(rest[-1], ())), -1, axis)"

#define LAYER_NORM                                                                                 \
  "axes = [k for k in range(begin_norm_axis % x.ndim, x.ndim)]\n"                                  \
  "_layer_norm(x, gamma, beta, axis=axes, eps=epsilon)[:3]"

const KernelOperator kernel_operators[] = {
    BINARY("Add AddV2 TensorAdd", "x + y"),
    BINARY("Sub", "x - y"),
    BINARY("Mul", "x * y"),
    BINARY("Div RealDiv", "x / y if " IS_FLOAT " else " TRUNCATED_QUOTIENT),
    BINARY("DivNoNan", "where(y == 0, 0, x / y)"),
    BINARY("FloorDiv", "x // y"),
    BINARY("Mod", "fmod(x, y)"),
    BINARY("FloorMod", "x % y"),
    BINARY("Pow", "x ** y"),
    BINARY("Maximum", "maximum(x, y)"),
    BINARY("Minimum", "minimum(x, y)"),
    BINARY("SquaredDifference", "square(x - y)"),
    BINARY("Atan2", "arctan2(x, y)"),
    ROW("AddN", "parts...", NULL, "sum(parts)", ON_ELEMENTS),
    UNARY("Neg", "-x"),
    UNARY("Abs", "abs(x)"),
    UNARY("Sign", "sign(x)"),
    UNARY("Square", "square(x)"),
    UNARY("Reciprocal Inv", "reciprocal(x)"),
    UNARY("Sqrt", "sqrt(x)"),
    UNARY("Rsqrt", "rsqrt(x)"),
    UNARY("Floor", "floor(x)"),
    UNARY("Ceil", "ceil(x)"),
    UNARY("Round Rint", "rint(x)"),
    ROW("Exp", "x", "base=-1 scale=1 shift=0", "exp(x)", ON_ELEMENTS | ASSUMES_DEFAULTS),
    ROW("Log", "x", "base=-1 scale=1 shift=0", "log(x)", ON_ELEMENTS | ASSUMES_DEFAULTS),
    UNARY("Expm1", "expm1(x)"),
    UNARY("Log1p", "log1p(x)"),
    UNARY("Erf", "erf(x)"),
    UNARY("Sin", "sin(x)"),
    UNARY("Cos", "cos(x)"),
    UNARY("Tan", "tan(x)"),
    UNARY("Asin", "arcsin(x)"),
    UNARY("ACos", "arccos(x)"),
    UNARY("Atan", "arctan(x)"),
    UNARY("Sinh", "sinh(x)"),
    UNARY("Cosh", "cosh(x)"),
    UNARY("Tanh", "tanh(x)"),
    UNARY("Asinh", "arcsinh(x)"),
    UNARY("Acosh", "arccosh(x)"),
    UNARY("Atanh", "arctanh(x)"),

    BINARY("Equal", "x == y"),
    BINARY("NotEqual", "x != y"),
    BINARY("Less", "x < y"),
    BINARY("LessEqual", "x <= y"),
    BINARY("Greater", "x > y"),
    BINARY("GreaterEqual", "x >= y"),
    BINARY("LogicalAnd", "logical_and(x, y)"),
    BINARY("LogicalOr", "logical_or(x, y)"),
    UNARY("LogicalNot", "logical_not(x)"),
    UNARY("IsNan", "isnan(x)"),
    UNARY("IsInf", "isinf(x)"),
    UNARY("IsFinite", "isfinite(x)"),
    ROW("Select", "condition x y", NULL, "where(condition, x, y)", ON_ELEMENTS),
    ROW("SelectGT", "a b x y", NULL, "where(a > b, x, y)", ON_ELEMENTS),
    ROW("SelectLT", "a b x y", NULL, "where(a < b, x, y)", ON_ELEMENTS),

    UNARY("ReLU", "maximum(x, 0)"),
    UNARY("ReLU6", "clip(x, 0, 6)"),
    ROW("ReluGrad", "dy x", NULL, "where(x > 0, dy, 0)", ON_ELEMENTS),
    ROW("Elu", "x", "alpha=1", "elu(x, alpha=alpha)", ON_ELEMENTS | ASSUMES_DEFAULTS),
    UNARY("GeLU", "gelu(x, approximate='tanh')"),
    UNARY("Sigmoid", "sigmoid(x)"),
    ROW("SigmoidGrad", "y dy", NULL, "dy * y * (1 - y)", ON_ELEMENTS),
    ROW("TanhGrad", "y dy", NULL, "dy * (1 - y * y)", ON_ELEMENTS),
    UNARY("Softplus", "softplus(x)"),
    UNARY("Softsign", "softsign(x)"),
    ROW("Softmax SoftmaxV2", "x", "axis[]=(-1,)", "softmax(x, axis=axis)", 0),
    ROW("LogSoftmax LogSoftmaxV2", "x", "axis[]=(-1,)", "log_softmax(x, axis=axis)", 0),

    REDUCTION("ReduceSum ReduceSumD", "sum"),
    REDUCTION("ReduceProd ReduceProdD", "prod"),
    REDUCTION("ReduceMean ReduceMeanD", "mean"),
    REDUCTION("ReduceMax ReduceMaxD", "max"),
    REDUCTION("ReduceMin ReduceMinD", "min"),
    REDUCTION("ReduceAll ReduceAllD", "all"),
    REDUCTION("ReduceAny ReduceAnyD", "any"),
    ROW("ElemAny", "x", NULL, "any(x > 0)", 0),
    ROW("Argmax ArgMaxD", "x", "axis[]", "argmax(x, axis=axis[0])", 0),
    ROW("Argmin ArgMinD", "x", "axis[]", "argmin(x, axis=axis[0])", 0),
    RUNNING("CumSum CumsumD", "cumsum", "0"),
    RUNNING("CumProd CumprodD", "cumprod", "1"),

    ROW("MatMul MatMulV2 BatchMatMul BatchMatMulV2", "a b bias?",
        "transpose_a=False transpose_b=False", MATRIX_PRODUCT, ON_MATRICES),
    ROW("Conv2D", "x w bias?", CONVOLUTION_ATTRS " format='NCHW' offset_x=0", CONVOLUTION "y",
        ONLY_TBE),
    ROW("Conv2D", "x w bias?", CONVOLUTION_ATTRS,
        "x, w = moveaxis(x, 3, 1), moveaxis(w, 3, 1)\n" CONVOLUTION "moveaxis(y, 1, 3)",
        ONLY_FUSED),
    ROW("BiasAdd", "x bias", "format='NCHW'",
        "is_last = format in ('NHWC', 'NDHWC')\n"
        "x + (bias if is_last else reshape(bias, (-1,) + (1,) * (x.ndim - 2)))",
        ASSUMES_DEFAULTS),
    ROW("LayerNorm", "x gamma beta", "begin_norm_axis _ epsilon=1e-7", LAYER_NORM, 0),

    ROW("Cast", "x", "_", "astype(x, T)", 0),
    ROW("Reshape ExpandDims Squeeze Flatten", "x", "_", "reshape(x, shape)", 0),
    ROW("BroadcastTo BroadcastToD", "x", "_",
        "broadcast_to(x, (1,) * (x.ndim - len(shape)) + shape)", 0),
    ROW("ZerosLike", "x", NULL, "zeros(shape, T)", 0),
    ROW("OnesLike", "x", NULL, "ones(shape, T)", 0),
    ROW("Transpose TransposeD", "x", "perm[]", "transpose(x, perm)", 0),
    ROW("TransData", "x", NULL, "x", ON_MATRICES),
    ROW("Tile TileD", "x", "multiples[]", "tile(x, multiples)", 0),
    ROW("Concat ConcatD", "parts...", "axis", "concatenate(parts, axis=axis)", 0),
    ROW("Stack Pack", "parts...", "axis", "stack(parts, axis=axis)", 0),
    ROW("Split SplitD", "x", "axis output_num", "split(x, output_num, axis=axis)", 0),
    {"StridedSlice StridedSliceD", "x",
     "begin[] end[] strides[] begin_mask=0 end_mask=0 ellipsis_mask=0 new_axis_mask=0 "
     "shrink_axis_mask=0",
     .build = take_strided_slice},
    {"Slice SliceD", "x", "begin[] _", .build = take_slice},
    {"UnPadAkg", "x", "_", .build = take_corner},
    ROW("PadAkg", "x", "head[] tail[] pad_val=0",
        "pad(x, [(head[k], tail[k]) for k in range(x.ndim)], constant_values=pad_val)", 0),
    ROW("Pad PadD", "x", "paddings", "pad(x, paddings)", 0),
    ROW("Gather GatherV2 GatherV2D", "x indices", "axis[] batch_dims=0",
        "take(x, indices, axis=axis[0])", 0),
    ROW("OneHot", "indices rest...", "axis=-1", ONE_HOT, 0),
    ROW("OneHotD", "indices rest...", "_ axis=-1", ONE_HOT, 0),

    ROW("Complex", "x y", NULL, "stack((x, y), axis=-1)", ON_COMPLEX),
    ROW("CReal", "z", NULL, "z[..., 0]", ON_COMPLEX),
    ROW("CImag", "z", NULL, "z[..., 1]", ON_COMPLEX),

    ROW("Assign", "target x", NULL, "(x, x)", UPDATES),
    ROW("AssignAdd", "target x", NULL, "(target + x,) * 2", UPDATES),
    ROW("AssignSub", "target x", NULL, "(target - x,) * 2", UPDATES),
    ROW("InplaceAssign", "target x y", NULL, "(x, y)", UPDATES),
    {0},
};

NameList split_words(Arena *arena, const char *text) {
  NameList words = {0};
  for (const char *at = text; at && *at; at += strspn(at, " ")) {
    PUSH(arena, words, arena_string(arena, at, strcspn(at, " ")));
    at += strlen(LAST(words));
  }
  return words;
}

static bool is_among(const char *name, const char *names) {
  const char *at = name + strspn(name, "_");
  for (; *at && *names != ' ' && tolower((unsigned char)*at) == tolower(*names); names++)
    at += 1 + strspn(at + 1, "_");
  if (!*at && (!*names || *names == ' '))
    return true;
  const char *next = strchr(names, ' ');
  return next && is_among(name, next + 1);
}

const KernelOperator *find_kernel_operator(const char *name, bool is_tbe) {
  for (const KernelOperator *row = kernel_operators; row->names; row++)
    if (!(row->traits & (is_tbe ? ONLY_FUSED : ONLY_TBE)) && is_among(name, row->names))
      return row;
  return NULL;
}

const char *kernel_operator_advice(Arena *arena, const char *name) {
  if (is_among(name, "Custom"))
    return ": it holds Python, which kiln never runs; write it as a description";
  Suggestion suggestion = {.word = name};
  for (const KernelOperator *row = kernel_operators; row->names; row++) {
    NameList names = split_words(arena, row->names);
    FOR_EACH (known, names)
      suggestion_offer(&suggestion, known);
  }
  return suggestion.best && suggestion.distance == 1 ? suggestion_text(&suggestion, arena)
                                                     : "; write the kernel as a description";
}
