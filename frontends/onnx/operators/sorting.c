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
   "X = ravel(X) if axis is None else X\n"
   "values, indices, inverse, counts = unique(X, True, True, True, axis)\n"
   "if not sorted:\n"
   "  order = argsort(indices)\n"
   "  values, indices, counts = take(values, order, axis), indices[order], counts[order]\n"
   "  inverse = argsort(order)[inverse]\n"
   "(values, indices, inverse, counts)"},
  {"NonMaxSuppression", 10,
   "boxes:float scores max_boxes:index? iou_threshold? score_threshold?", "center_point_box=0",
   import_suppression,
   "B, C, N = scores.shape\n"
   "a, b = split(boxes, 2, 2)\n"
   "if center_point_box:\n"
   "  a, b = a - b / 2, a + b / 2\n"
   "kept = padded_nms(repeat(concatenate((minimum(a, b), maximum(a, b)), 2), C, 0),"
   "  reshape(scores, (B * C, N)),"
   "  iou_threshold=0 if iou_threshold is None else reshape(iou_threshold, ()),"
   "  score_threshold=None if score_threshold is None else reshape(score_threshold, ()),"
   "  limit=0 if max_boxes is None else reshape(max_boxes, ()))\n"
   "row, column = nonzero(kept >= 0)\n"
   "stack((row // C, row % C, kept[row, column]), 1)"},
  {0},
};
// clang-format on
