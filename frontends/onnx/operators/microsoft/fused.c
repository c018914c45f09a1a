// The operators that ONNX Runtime's optimizers fuse from ONNX's own.
#include "frontends/onnx/broadcast.h"
#include "frontends/onnx/operators/convolutions.h"
#include "frontends/onnx/site.h"
#include "ir/numpy/literals.h"

// Applies `activation` to `Y`, with the parameters `first` and `second`.
static Object activate(Site *site) {
  if (!site_has(site, "activation") || site_holds(site, "activation == ''"))
    return site_evaluate(site, "Y");
  if (!site_holds(site, "activation in ('Relu', 'Tanh', 'Sigmoid', 'Softplus', 'Softsign', "
                        "'HardSwish', 'LeakyRelu', 'Elu', 'Clip', 'HardSigmoid')"))
    site_refuse(site, "kiln does not have its activation '%s'",
                site_evaluate(site, "activation").string);
  return site_evaluate(site, "_activate(Y, function=(activation, first, second))");
}

static Object import_conv(Site *site) {
  site_let(site, "Y", convolve(site));
  Numbers parameters = site_numbers(site, "activation_params");
  site_let(site, "first",
           literal_float(site->builder, parameters.count > 0 ? parameters.items[0] : 0));
  site_let(site, "second",
           literal_float(site->builder, parameters.count > 1 ? parameters.items[1] : 0));
  site_run(site, "Y = Y if Z is None else Y + Z");
  return activate(site);
}

static Object import_gemm(Site *site) {
  site_let(site, "Y", site_apply(site, "Gemm", "(A, B, C)").value);
  site_run(site, "first, second = activation_alpha, activation_beta");
  return activate(site);
}

static Object import_matmul(Site *site) {
  site_run(
      site,
      "A, B = moveaxis(A, 0, -2) if transBatchA else A, moveaxis(B, 0, -2) if transBatchB else B\n"
      "A, B = A.mT if transA and A.ndim > 1 else A, B.mT if transB and B.ndim > 1 else B");
  site_broadcast_batches(site, "A", "B");
  return site_evaluate(site, site_number(site, "alpha") == 1 ? "A @ B" : "alpha * (A @ B)");
}

static Object import_skip_norm(Site *site) {
  Shape shape = site_shape(site, "input");
  site_stretch(site, "skip", &shape);
  site_run(site, "X = input + skip if bias is None else input + skip + bias");
  return site_formula(site);
}

#define SKIP_RESULTS(center)                                                                       \
  "(Y, f32(" center "), f32(rsqrt(mean(square(X - " center "), -1, keepdims=True) + epsilon)), X)"

// clang-format off
const Operator microsoft_fused[] = {
  {MICROSOFT("Gelu"), "X:float", "", .formula = "gelu(X)"},
  {MICROSOFT("BiasGelu"), "A:float B", "", .formula = "gelu(A + B)"},
  {MICROSOFT("FastGelu"), "X:float bias?", "",
   .formula = "gelu(X if bias is None else X + bias, approximate='tanh')"},
  {MICROSOFT("QuickGelu"), "X:float", "alpha=1.702", .formula = "_activate(X, function=('Swish', alpha, 0))"},
  {MICROSOFT("FusedMatMul"), "A:float B", "alpha=1.0 transA=0 transB=0 transBatchA=0 transBatchB=0",
   .import = import_matmul},
  {MICROSOFT("FusedGemm"), "A:float B C?",
   "alpha=1.0 beta=1.0 transA=0 transB=0 activation:string? activation_alpha=0.0 "
   "activation_beta=0.0 activation_gamma=0.0", .import = import_gemm},
  {MICROSOFT("FusedConv"), "X:float W B? Z?",
   CONV_ATTRIBUTES " activation:string? activation_params:floats?", .import = import_conv},
  {MICROSOFT("SkipLayerNormalization"), "input:float skip gamma beta? bias?", "epsilon=1.0e-12",
   import_skip_norm,
   "Y = layer_norm(X, gamma, beta, eps=epsilon)\n" SKIP_RESULTS("mean(X, -1, keepdims=True)")},
  {MICROSOFT("SkipSimplifiedLayerNormalization"), "input:float skip gamma bias?", "epsilon=1.0e-12",
   import_skip_norm, "Y = rms_norm(X, gamma, eps=epsilon)\n" SKIP_RESULTS("zeros_like(X[..., :1])")},
  {MICROSOFT("EmbedLayerNormalization"),
   "ids:index segments:index? words:float positions kinds? gamma beta mask:index? position_ids:index?",
   "epsilon=1.0e-12 mask_index_type=1", .formula =
   "_embed_layer_norm"},
  {0},
};
// clang-format on
