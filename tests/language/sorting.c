// The functions that order elements, and the standard ops that choose by them.
#include "tests/language/cases.h"
#include "tests/language/topics.h"
#include "tests/support/harness.h"

#define ODD "s: f32[S] = 2 nan -0 -inf 0 -nan inf 2 -1; S = 9"
#define GRID "g: i32[M, N] = 5 1 5 2 9 -3"

void sorts_are_stable_with_nan_last(void) {
  static const Case cases[] = {
      CASE("y = argsort(s)", "i64[9] 3 8 2 4 0 7 6 1 5", ODD),
      CASE("y = argsort(f64(s), kind='heapsort')", "i64[9] 3 8 2 4 0 7 6 1 5", ODD),
      CASE("y = f16(s).argsort(descending=True)", "i64[9] 6 0 7 2 4 8 3 1 5", ODD),
      CASE("y = sort(s)[:7]", "f32[7] -inf -1 -0 0 2 2 inf", ODD),
      CASE("y = sort(g)", "i32[2, 3] 1 5 5 -3 2 9", GRID),
      CASE("y = sort(g, axis=0)", "i32[2, 3] 2 1 -3 5 9 5", GRID),
      CASE("y = argsort(g, None)", "i64[6] 5 1 3 0 2 4", GRID),
      CASE("y = argsort(u32(n))", "i64[3] 1 2 0"),
      CASE("y = argsort(u64(n), descending=True)", "i64[3] 0 2 1"),
      CASE("y = sort(t)", "bool[3] 0 1 1"),
      CASE("y = sort(none)", "f32[0]"),
      CASE("y = sort(g[g > 1])", "i32[4] 2 5 5 9; i64[] 4", GRID "; outputs y: i32[K <= 4]"),
      CASE("y = topk(s, 5)[1]", "i64[5] 1 5 6 0 7", ODD),
      CASE("y, at = topk(g, two, largest=False)", "i32[2, 2] 1 5 -3 2", GRID),
      CASE("y = g.topk(1, axis=0)[1]", "i64[1, 3] 0 1 0", GRID),
      CASE("y = topk(v, 0)[0]", "f32[0]"),
      CASE("y = topk(v, 4)[0]", FAILED_CHECK),
      CASE("y = topk(v, 4)[0] if off else zeros(4)", "f32[4] 0 0 0 0"),
      CASE("y = topk(g[g < 5], 3)[0]", "i32[3] 2 1 -3", GRID),
      CASE("y = topk(g[g < 5], 4)[0]", FAILED_CHECK, GRID),
  };
  check_cases(cases, COUNT_OF(cases));
}

void medians_and_searches_follow_numpy(void) {
  static const Case cases[] = {
      CASE("y = median(g)", "f32[] 3.5", GRID),
      CASE("y = median(g, -1)", "f32[2] 5 2", GRID),
      CASE("y = median(f64(g), 0, keepdims=True)", "f64[1, 3] 3.5 5 1", GRID),
      CASE("y = median(stack([g, -g]), (0, 2))", "f32[2] 0 0", GRID),
      CASE("y = median(s)", "f32[] nan", ODD),
      CASE("y = median(s[isfinite(s)])", "f32[] 0", ODD),
      CASE("y = median(v * 1e37)", "f32[] 2e+38"),
      CASE("y = median(none) + median(v[v > 99])", "f32[] nan"),
      CASE("y = searchsorted(sort(s), s)", "i64[9] 4 7 2 0 2 7 6 4 1", ODD),
      CASE("y = searchsorted(sort(s), s, side='right')", "i64[9] 6 9 4 1 4 9 7 6 2", ODD),
      CASE("y = n.searchsorted(x - 0.5)", "i64[2, 3] 2 2 2 2 2 3"),
      CASE("y = searchsorted(v[v < 30], 99)", "i64[] 2"),
      CASE("y = searchsorted(none, v)", "i64[3] 0 0 0"),
      CASE("y = searchsorted(arange(L), L - 2 + n)", "i64[3] 247 254 256",
           "L = 256; a: u8[0, L] = "),
  };
  check_cases(cases, COUNT_OF(cases));
}

void unique_follows_numpy(void) {
  static const Case cases[] = {
      CASE("y = unique(g)", "i32[5] -3 1 2 5 9; i64[] 5", GRID "; outputs y: i32[K <= 5]"),
      CASE("y = unique(s, True)[1]", "i64[6] 3 8 2 0 6 1; i64[] 6", ODD "; outputs y: i64[K <= 6]"),
      CASE("y = unique(s, return_counts=True)[1]", "i64[6] 1 1 2 2 1 2; i64[] 6",
           ODD "; outputs y: i64[K <= 6]"),
      CASE("y = unique(g, return_inverse=True)[1]", "i64[2, 3] 3 1 3 2 4 0", GRID),
      CASE("y = sum(unique(g[g > 1]))", "i64[] 16", GRID),
      CASE("y = len(unique(none))", "i64[] 0"),
      CASE("y = unique(r, return_inverse=True, axis=0)[1]", "i64[4] 2 1 2 0",
           "r: i8[4, M] = 3 1 2 7 3 1 2 -7"),
      CASE("y = sum(unique(r, axis=1), 1)", "i64[2] 5 8", "r: i8[M, 4] = 3 2 3 3 1 7 1 1"),
  };
  check_cases(cases, COUNT_OF(cases));
}

// The probabilities are 0.2, 0.05, 0.45 and 0.3.
#define DRAWS "w: f32[4] = 4 1 9 6; u: f32[5] = 0 0.2 0.5 0.7 1"
#define LOGITS "logits = broadcast_to(log(w), (5, 4))\n"
#define BOXES "b: f32[4, 4] = 0 0 2 2 0 1 2 3 0 2 2 4 5 5 6 6; s: f32[4] = 3 2 1 4"

void std_samples_and_suppresses(void) {
  static const Case cases[] = {
      CASE(LOGITS "y = top_k_sample(logits, u, k=2)", "i64[5] 2 2 2 3 3", DRAWS),
      CASE(LOGITS "y = top_k_sample(logits, u + 0.01, k=9)", "i64[5] 0 1 2 3 3", DRAWS),
      CASE(LOGITS "y = top_p_sample(logits, u, p=0.8)", "i64[5] 0 0 2 3 3", DRAWS),
      CASE(LOGITS "y = top_p_sample(logits, u, p=0.8, temperature=0.5)", "i64[5] 2 2 2 3 3", DRAWS),
      CASE(LOGITS "y = top_p_sample(logits, u, p=0)", "i64[5] 2 2 2 2 2", DRAWS),
      CASE(LOGITS "y = top_p_sample(logits, p=1, seed=7, offset=3) ==\\\n"
                  "  top_k_sample(logits, rand(shape=5, seed=7, offset=3), k=4)",
           "bool[5] 1 1 1 1 1", DRAWS),
      CASE("y = top_p_sample(-arange(2000) / 1000, f32(1), p=0.5)", "i64[] 566"),
      CASE("y = top_k_sample(v, k=two - 2)", FAILED_CHECK),
      CASE("y = nms(b, s, iou_threshold=0.3)", "i64[3] 3 0 2; i64[] 3",
           BOXES "; outputs y: i64[K <= 3]"),
      CASE("y = len(nms(b[:E], s[:E], iou_threshold=0.3))", "i64[] 0", BOXES),
      CASE("y = padded_nms(stack([b, b]), stack([s, -s]), iou_threshold=0.4, limit=3)",
           "i64[2, 4] 3 0 1 -1 2 1 0 -1", BOXES),
      CASE("y = padded_nms(b[None], s[None], score_threshold=2)", "i64[1, 4] 3 0 -1 -1", BOXES),
  };
  check_cases(cases, COUNT_OF(cases));
}
