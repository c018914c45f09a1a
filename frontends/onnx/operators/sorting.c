// Operators that order or match elements.
#include "frontends/onnx/operators/movement.h"

static Object import_top(Site *site) {
  Shape shape = site_shape(site, "X");
  Sizes k = site_open_sizes(site, "k", shape.items[site_axis(site, "axis", shape.count)]);
  site_require_count(site, "k", k.count, 1);
  site_let(site, "k", value_of_index(k.items[0]));
  site_require(site, "0 <= k <= X.shape[axis]", "the axis has k elements");
  return site_evaluate(site, "topk(X, k, axis, largest != 0)");
}

static Object import_unique(Site *site) {
  if (site_has(site, "axis"))
    site_axis(site, "axis", site_shape(site, "X").count);
  return site_formula(site);
}

static Object import_suppression(Site *site) {
  site_require_rank(site, "boxes", 3, 3);
  site_require_rank(site, "scores", 3, 3);
  site_require(site, "boxes.shape == (scores.shape[0], scores.shape[2], 4)",
               "each box has four numbers and a score for each class");
  return site_formula(site);
}

// clang-format off
const Operator onnx_sorting[] = {
  {"TopK", 1, "X:number", "axis=-1 k:int largest=1@11", .import = import_top},
  {"TopK", 10, "X:number k:index", "axis=-1 largest=1@11 sorted=1@11", .import = import_top},
  {"Unique", 11, "X", "axis:int? sorted=1", import_unique,
   "_unique"},
  {"NonMaxSuppression", 10,
   "boxes:float scores max_boxes:index? iou_threshold? score_threshold?", "center_point_box=0",
   import_suppression,
   "_suppress_by_class"},
  {0},
};
// clang-format on
