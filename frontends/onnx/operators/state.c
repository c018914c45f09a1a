// The layers of state-space models, which take the state that the call before left and give the
// next.
#include "frontends/onnx/site.h"

static Object import_causal_conv(Site *site) {
  site_require_rank(site, "input", 3, 3);
  site_require_rank(site, "weight", 3, 3);
  site_require_rank(site, "bias", 1, 1);
  site_require_rank(site, "past_state", 3, 3);
  site_require(site, "0 < dilation < 1 << 31", "'dilation' is positive");
  site_require(site, "weight.shape[:2] == (input.shape[1], 1) and weight.shape[2] > 0",
               "'weight' has one filter for each channel");
  site_run(site, "B, C, L = input.shape; K = weight.shape[2]; H = (K - 1) * dilation");
  site_require(site, "past_state is None or past_state.shape == (B, C, H)",
               "'past_state' has the samples that the filters reach back to");
  return site_formula(site);
}

static void require_gate(Site *site, const char *name, const char *is_needed) {
  bool needs = site_holds(site, is_needed);
  if (site_has(site, name) != needs)
    site_refuse(site, "its 'update_rule' %s the input '%s'", needs ? "needs" : "does not take",
                name);
  site_require_rank(site, name, 3, 3);
}

// Makes each input f32[batch, step, head, element]. The state has `H` heads, and the result `O`.
static void split_linear_heads(Site *site) {
  site_require(site,
               "0 < kv_num_heads <= q_num_heads < 1 << 31 and 0 <= v_num_heads < 1 << 31 and "
               "q_num_heads % kv_num_heads == 0 and v_num_heads % kv_num_heads == 0 and "
               "(v_num_heads == 0 or q_num_heads == kv_num_heads)",
               "its numbers of heads suit one another");
  site_run(site, "B, L = query.shape[:2]\n"
                 "H, O = (v_num_heads,) * 2 if v_num_heads else (kv_num_heads, q_num_heads)");
  site_require(site, "key.shape[:2] == value.shape[:2] == (B, L)", "its inputs have one length");
  site_run(site, "E, F = query.shape[2] // q_num_heads, value.shape[2] // H\n"
                 "q = repeat(reshape(f32(query), (B, L, q_num_heads, E)), O // q_num_heads, 2)\n"
                 "k = repeat(reshape(f32(key), (B, L, kv_num_heads, E)), H // kv_num_heads, 2)\n"
                 "v = reshape(f32(value), (B, L, H, F))\n"
                 "if decay is not None:\n"
                 "  decay = exp(reshape(f32(decay), (B, L, H, decay.shape[2] // H)))");
}

static Object import_linear_attention(Site *site) {
  static const char *const sequences[] = {"query", "key", "value"};
  for (int i = 0; i < COUNT_OF(sequences); i++)
    site_require_rank(site, sequences[i], 3, 3);
  require_gate(site, "decay", "update_rule in ('gated', 'gated_delta')");
  require_gate(site, "beta", "update_rule in ('delta', 'gated_delta')");
  site_require_rank(site, "past_state", 4, 4);
  split_linear_heads(site);
  site_require(site, "past_state is None or past_state.shape == (B, H, E, F)",
               "'past_state' has a matrix for each head");
  return site_formula(site);
}

// clang-format off
const Operator onnx_state[] = {
  {"CausalConvWithState", 27, "input:float weight bias? past_state?",
   "activation=none|silu|swish dilation=1@29", import_causal_conv,
   "_causal_conv"},
  {"LinearAttention", 27, "query:float key value past_state:real? decay? beta?",
   "chunk_size=64 kv_num_heads:int q_num_heads:int scale=0.0 v_num_heads=0@29 "
   "update_rule=gated_delta|linear|gated|delta", import_linear_attention,
   "_linear_attention"},
  {0},
};
// clang-format on
