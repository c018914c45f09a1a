// Losses over classes, which are the second axis.
#include "frontends/onnx/site.h"

static Value likelihood_loss(Site *site) {
  site_require_rank(site, "input", 2, MAX_RANK);
  int rank = site_shape(site, "input").count;
  site_require_rank(site, "target", rank - 1, rank - 1);
  site_require_rank(site, "weight", 1, 1);
  return site_value(site, "_weighted_nll_loss");
}

static Object import_likelihood(Site *site) {
  return site_result(site, likelihood_loss(site));
}

static Object import_cross_entropy(Site *site) {
  site_require_rank(site, "scores", 2, MAX_RANK);
  site_run(site, "input = log_softmax(scores, axis=1)");
  site_let(site, "loss", likelihood_loss(site));
  return site_evaluate(site, "(loss, input)");
}

#define LOSS_ATTRIBUTES "ignore_index:int? reduction=mean|sum|none"

// clang-format off
const Operator onnx_losses[] = {
  {"NegativeLogLikelihoodLoss", 12, "input:float target:index weight?", LOSS_ATTRIBUTES,
   .import = import_likelihood},
  {"SoftmaxCrossEntropyLoss", 12, "scores:float target:index weight?", LOSS_ATTRIBUTES,
   .import = import_cross_entropy},
  {0},
};
// clang-format on
