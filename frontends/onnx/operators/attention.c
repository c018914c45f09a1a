// Attention and rotary embeddings. Both work on [batch, heads, sequence, head's size].
#include "frontends/onnx/operators/attention.h"
#include "frontends/onnx/broadcast.h"
#include "frontends/onnx/caches.h"
#include "ir/numpy/elementwise.h"
#include "ir/tensor/conditions.h"

void split_heads(Site *site, const char *name, const char *heads) {
  if (!site_has(site, heads) || site_integer(site, heads) < 1)
    site_refuse(site, "inputs with three axes need a positive '%s'", heads);
  site_let(site, "joined", site_value(site, name));
  site_let(site, "heads", site_value(site, heads));
  site_run(site, "apart = joined.shape[:2] + (heads, joined.shape[2] // heads)");
  site_let(site, name, site_value(site, "swapaxes(reshape(joined, apart), 1, 2)"));
}

void join_heads(Site *site) {
  site_run(site,
           "Y = reshape(swapaxes(Y, 1, 2), (Y.shape[0], Y.shape[2], Y.shape[1] * Y.shape[3]))");
}

void add_past(Site *site) {
  if (site_has(site, "past_key") != site_has(site, "past_value"))
    site_refuse(site, "it needs both 'past_key' and 'past_value', or neither");
  site_require_rank(site, "past_key", 4, 4);
  site_run(site, "past = 0 if past_key is None else past_key.shape[2]");
  if (site_has(site, "past_key")) {
    site_let(site, "K",
             append_to_past(site, site_value(site, "past_key"), site_value(site, "K"), 2));
    site_let(site, "V",
             append_to_past(site, site_value(site, "past_value"), site_value(site, "V"), 2));
  }
  site_run(site, "present_key, present_value = K, V");
}

void score_keys(Site *site) {
  site_require(site, "K.shape[1] > 0", "the keys have heads");
  site_require(site, "Q.shape[1] % K.shape[1] == 0", "the keys' heads divide those of the queries");
  site_let(site, "share", value_of_index(site_size(site, "Q.shape[1] // K.shape[1]")));
  if (!index_is(site_size(site, "share"), 1))
    site_run(site, "K, V = repeat(K, share, 1), repeat(V, share, 1)");
  site_run(site, "_attention_scores");
}

void rotate_heads(Site *site, const char *name) {
  site_let(site, "whole", site_value(site, name));
  site_require(site, "0 <= turned <= whole.shape[3]", "the head has the part to rotate");
  site_run(site,
           "part = rotary_embedding(whole[..., :turned], cosines[:, None, :, :turned // 2],"
           "                        sines[:, None, :, :turned // 2], interleaved=interleaved)");
  bool is_whole = site_size(site, "turned") == site_size(site, "whole.shape[3]");
  site_let(site, name,
           site_value(site, is_whole ? "part" : "concatenate((part, whole[..., turned:]), -1)"));
}

// A mask that is shorter than the keys hides the rest.
static void apply_mask(Site *site) {
  site_require_rank(site, "attn_mask", 1, 4);
  const Index *length = site_size(site, "attn_mask.shape[-1]");
  const Index *keys = site_size(site, "K.shape[2]");
  Verdict is_whole = decide(NULL, condition_equal(length, keys));
  if (is_whole == NEVER ||
      (is_whole == UNKNOWN && (index_is(length, 1) || !importer_assumes(site->importer)))) {
    site_let(site, "missing",
             value_of_index(builder_extent(site->builder, index_sub(keys, length))));
    site_run(site, "attn_mask = pad(attn_mask, ((0, 0),) * (attn_mask.ndim - 1) + ((0, missing),),"
                   "                constant_values=False if attn_mask.dtype == bool else -inf)");
  }
  Shape shape = site_shape(site, "scores");
  site_stretch(site, "attn_mask", &shape);
  site_run(site, "scores = where(attn_mask, scores, -inf) if attn_mask.dtype == bool "
                 "else scores + attn_mask");
}

static void hide_by_position(Site *site) {
  site_require_rank(site, "nonpad_kv_seqlen", 1, 1);
  site_require(site, "min(left_window_size, right_window_size) >= -1", "a window is -1 or more");
  site_run(site, "_hide_by_position");
}

static Object import_attention(Site *site) {
  site_require_rank(site, "Q", 3, 4);
  int rank = site_shape(site, "Q").count;
  site_require_rank(site, "K", rank, rank);
  site_require_rank(site, "V", rank, rank);
  site_require(site, "0 <= qk_matmul_output_mode <= 3", "'qk_matmul_output_mode' is from 0 to 3");
  if (rank == 3) {
    split_heads(site, "Q", "q_num_heads");
    split_heads(site, "K", "kv_num_heads");
    split_heads(site, "V", "kv_num_heads");
  }
  add_past(site);
  score_keys(site);
  if (site_has(site, "attn_mask"))
    apply_mask(site);
  hide_by_position(site);
  site_run(site, "weights = _attention_weights(scores)\n"
                 "shown = (product, capped, scores, weights)[qk_matmul_output_mode]");
  DType type = site_value(site, "Q").type;
  site_let(site, "shown", value_retype(site->builder, site_value(site, "shown"), type));
  site_let(site, "Y", value_retype(site->builder, site_value(site, "weights @ V"), type));
  if (rank == 3)
    join_heads(site);
  return site_evaluate(site, "(Y, present_key, present_value, shown)");
}

static Object import_rotary(Site *site) {
  site_require_rank(site, "X", 3, 4);
  int rank = site_shape(site, "X").count;
  int cache_rank = site_has(site, "position_ids") ? 2 : 3;
  site_require_rank(site, "cos_cache", cache_rank, cache_rank);
  site_require_rank(site, "sin_cache", cache_rank, cache_rank);
  site_require_rank(site, "position_ids", 2, 2);
  if (rank == 3)
    split_heads(site, "X", "num_heads");
  site_run(site, "Y, turned = X, rotary_embedding_dim if rotary_embedding_dim else X.shape[3]\n"
                 "cosines = cos_cache if position_ids is None else cos_cache[position_ids]\n"
                 "sines = sin_cache if position_ids is None else sin_cache[position_ids]");
  rotate_heads(site, "Y");
  if (rank == 3)
    join_heads(site);
  return site_evaluate(site, "Y");
}

// clang-format off
const Operator onnx_attention[] = {
  {"Attention", 23,
   "Q:float K V:real attn_mask:any? past_key? past_value:real? nonpad_kv_seqlen:index?@24",
   "is_causal=0 q_num_heads:int? kv_num_heads:int? qk_matmul_output_mode=0 scale:float? "
   "softcap=0.0 softmax_precision:int? left_window_size=-1@25 right_window_size=-1@25",
   .import = import_attention},
  {"RotaryEmbedding", 23, "X:float cos_cache sin_cache position_ids:index?",
   "interleaved=0 num_heads:int? rotary_embedding_dim=0", .import = import_rotary},
  {0},
};
// clang-format on
