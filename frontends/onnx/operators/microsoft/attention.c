// ONNX Runtime's forms of attention.
#include "frontends/onnx/operators/attention.h"

#include "frontends/onnx/broadcast.h"
#include "frontends/onnx/caches.h"
#include "frontends/onnx/known.h"
#include "frontends/onnx/operators/quantization.h"
#include "frontends/onnx/ports.h"
#include "ir/numpy/literals.h"
#include "ir/tensor/conditions.h"

static void refuse_if(Site *site, const char *condition, const char *what) {
  if (site_holds(site, condition))
    site_refuse(site, "kiln does not have its %s; export the model without", what);
}

// A scale of 0 is none.
static void start_scores(Site *site) {
  site_run(site, "scale = None if scale is None or scale == 0 else scale");
  score_keys(site);
  site_run(site, "keys = arange(K.shape[2])");
}

static void add_bias(Site *site) {
  if (!site_has(site, "attention_bias"))
    return;
  site_require_rank(site, "attention_bias", 4, 4);
  Shape shape = site_shape(site, "scores");
  site_stretch(site, "attention_bias", &shape);
  site_run(site, "scores = scores + attention_bias");
}

// A vector has the end of each sequence, and then perhaps the start of each. What a mask hides gets
// a low score, and not -inf.
static void apply_mask(Site *site) {
  site_require_rank(site, "mask", 1, 3);
  int rank = site_shape(site, "mask").count;
  if (rank == 1) {
    site_require(site, "mask.shape[0] in (Q.shape[0], 2 * Q.shape[0])",
                 "the mask has one or two numbers for each sequence");
    site_run(site,
             "ends, starts = mask[:Q.shape[0], None], mask[mask.shape[0] - Q.shape[0]:, None]\n"
             "mask = i32((keys < ends) & ((keys >= starts) | (mask.shape[0] == Q.shape[0])))");
  }
  site_run(site, rank == 3 ? "mask = mask[:, None]" : "mask = mask[:, None, None]");
  Shape shape = site_shape(site, "scores");
  site_stretch(site, "mask", &shape);
  site_run(site, "scores = scores + where(mask > 0, 0, mask_filter_value)");
}

static void weigh_values(Site *site) {
  site_let(site, "Y", site_value(site, "astype(_attention_weights(scores, sink) @ V, Q.dtype)"));
  join_heads(site);
}

static void attend(Site *site) {
  add_past(site);
  site_run(site, "softcap, sink = 0, None");
  start_scores(site);
  add_bias(site);
  if (site_has(site, "mask"))
    apply_mask(site);
  site_run(site, "if unidirectional:\n"
                 "  scores = where(keys <= past + arange(Q.shape[2])[:, None], scores, -inf)");
  weigh_values(site);
}

static void split_all_heads(Site *site, const char *heads_of_keys) {
  split_heads(site, "Q", "num_heads");
  split_heads(site, "K", heads_of_keys);
  split_heads(site, "V", heads_of_keys);
}

// Keys and values that come in heads have had their bias.
static Object import_heads(Site *site) {
  refuse_if(site, "past_length is not None or indirection is not None", "shared buffer or beams");
  site_require_rank(site, "Q", 3, 5);
  if (site_shape(site, "Q").count == 5)
    site_run(site, "Q, K, V = [reshape(Q[:, :, :, i], Q.shape[:2] + (Q.shape[2] * Q.shape[4],)) "
                   "for i in range(3)]");
  if (!site_has(site, "K") || !site_has(site, "V"))
    site_refuse(site, "it needs 'key' and 'value', unless 'query' has five axes");
  site_require_rank(site, "K", 3, 4);
  site_run(site, "width = Q.shape[2]\n"
                 "if bias is not None and K.ndim == 3:\n"
                 "  K, V = K + bias[width:2 * width], V + bias[2 * width:]\n"
                 "Q = Q if bias is None else Q + bias[:width]");
  if (site_shape(site, "K").count == 3)
    split_all_heads(site, "num_heads");
  else
    split_heads(site, "Q", "num_heads");
  attend(site);
  return site_evaluate(site, "(Y, present_key, present_value, astype(scores, T))");
}

// `X` has the queries, keys and values side by side, and `both` the past keys and values.
static Object attend_to_projections(Site *site) {
  refuse_if(site, "do_rotary or past_present_share_buffer", "rotation or shared buffer");
  Integers sizes =
      site_has(site, "qkv_hidden_sizes") ? site_integers(site, "qkv_hidden_sizes") : (Integers){0};
  if (sizes.count)
    site_require_count(site, "qkv_hidden_sizes", sizes.count, 3);
  site_let(site, "width",
           sizes.count ? literal_integer(site->builder, sizes.items[0])
                       : site_value(site, "X.shape[2] // 3"));
  site_require(site, "0 <= 2 * width <= X.shape[2]", "the weights have the queries and the keys");
  site_run(site, "X = X if bias is None else X + bias\n"
                 "Q, K, V = X[..., :width], X[..., width:2 * width], X[..., 2 * width:]\n"
                 "past_key, past_value = (None, None) if both is None else (both[0], both[1])");
  split_all_heads(site, "num_heads");
  attend(site);
  return site_evaluate(site,
                       site_wants(site, 1) ? "(Y, stack((present_key, present_value)))" : "Y");
}

static Object import_projected(Site *site) {
  site_require_rank(site, "input", 3, 3);
  site_require_rank(site, "weights", 2, 2);
  site_run(site, "X = input @ weights");
  return attend_to_projections(site);
}

static Object import_quantized(Site *site) {
  site_require_rank(site, "a", 3, 3);
  site_require_rank(site, "b", 2, 2);
  align_with_matrices(site, "a_scale", "b_scale");
  site_let(site, "sums", multiply_integers(site));
  site_run(site, "X, attention_bias = astype(sums, T) * (a_scale * b_scale), None");
  return attend_to_projections(site);
}

// A single position is that of the first element.
static Object import_rotary(Site *site) {
  refuse_if(site, "is_packed_batching", "packed batches");
  site_require_rank(site, "Y", 3, 4);
  site_require_rank(site, "position_ids", 0, 2);
  site_require_rank(site, "cos_cache", 2, 2);
  site_require_rank(site, "sin_cache", 2, 2);
  bool is_joined = site_shape(site, "Y").count == 3;
  site_let(site, "turned",
           value_of_index(site_size(
               site, "rotary_embedding_dim if rotary_embedding_dim else 2 * cos_cache.shape[1]")));
  if (is_joined && !site_holds(site, "num_heads"))
    site_run(site, "num_heads = Y.shape[2] // turned");
  if (is_joined)
    split_heads(site, "Y", "num_heads");
  site_run(site, "at = position_ids if position_ids.ndim == 2 else reshape(position_ids, (1, 1)) + "
                 "arange(Y.shape[2])\n"
                 "cosines, sines = cos_cache[at], sin_cache[at]");
  rotate_heads(site, "Y");
  if (is_joined)
    join_heads(site);
  return site_evaluate(site, "Y");
}

static void read_grouped_heads(Site *site) {
  refuse_if(site,
            "k_scale is not None or v_scale is not None or k_quant_type != 'NONE' or v_quant_type "
            "!= 'NONE'",
            "quantized cache");
  refuse_if(site, "sliding_window_cache or query_seqlens is not None",
            "sliding cache or ragged queries");
  site_require_rank(site, "Q", 3, 3);
  site_require(site, "num_heads > 0 and kv_num_heads > 0", "it has heads");
  if (site_has(site, "K") != site_has(site, "V") ||
      site_has(site, "past_key") != site_has(site, "past_value"))
    site_refuse(site, "it needs both keys and values, or neither");
  site_run(site, "if K is None:\n"
                 "  size = Q.shape[2] // (num_heads + 2 * kv_num_heads)\n"
                 "  first, second = num_heads * size, (num_heads + kv_num_heads) * size\n"
                 "  Q, K, V = Q[..., :first], Q[..., first:second], Q[..., second:]");
  split_all_heads(site, "kv_num_heads");
  site_run(site, "if q_norm is not None:\n"
                 "  Q = rms_norm(Q, q_norm, eps=qk_norm_epsilon if q_norm_epsilon is None else "
                 "q_norm_epsilon)\n"
                 "if k_norm is not None:\n"
                 "  K = rms_norm(K, k_norm, eps=qk_norm_epsilon if k_norm_epsilon is None else "
                 "k_norm_epsilon)");
}

// It is the longer of the past and the total. If the data has that, a model that declares one size
// for the past and the present has room in the past, and any other has none.
static const Index *present_length(Site *site) {
  const Index *past = site_size(site, "past_key.shape[2]");
  const Expr *total = known_only_element(site->importer, site_value(site, "total"));
  if (is_cache(site->importer, site_value(site, "past_key")))
    return past;
  if (total && expr_as_index(total))
    return index_max(past, expr_as_index(total));
  const Index *length =
      site_wants(site, 1) &&
              have_one_size(site->importer->model, site->node->input[3], site->node->output[1], 2)
          ? past
          : index_add(past, site_size(site, "Q.shape[2]"));
  site_let(site, "length", value_of_index(length));
  builder_require(
      site->builder,
      value_element(site_value(site, "maximum(total, past_key.shape[2]) == length")).expr,
      "'total_sequence_length' gives the present its declared length");
  return length;
}

// What lies past a sequence's end in the past is 0 in the present, unless they are one tensor.
static void store_in_past(Site *site, const char *past, const char *fresh) {
  Value old = site_value(site, past);
  site_let(site, "old", old);
  site_let(site, "fresh", site_value(site, fresh));
  if (!is_cache(site->importer, old))
    site_run(site, "old = pad(old, ((0, 0), (0, 0), (0, length - old.shape[2]), (0, 0)))\n"
                   "old = where((arange(length) < start[:, None])[:, None, :, None], old, 0)");
  site_run(site, "old[b, h, start[b] + s, d] = astype(fresh[b, h, s, d], old.dtype)");
  site_let(site, fresh, site_value(site, "old"));
  update_cache(site, old, site_value(site, "old"));
}

// `lengths` has the position of each sequence's last token, but a first prompt starts at 0.
static Object import_groups(Site *site) {
  read_grouped_heads(site);
  site_run(site, "total, lengths, S = i64(reshape(total, ())), i64(reshape(lengths, "
                 "(Q.shape[0],))), Q.shape[2]\n"
                 "start = where(total == S, 0, lengths + 1 - S)\n"
                 "at = start[:, None] + arange(S)");
  if (site_holds(site, "do_rotary")) {
    site_require_rank(site, "cos_cache", 2, 2);
    site_run(
        site,
        "places, turned = at if position_ids is None else position_ids, 2 * cos_cache.shape[1]\n"
        "cosines, sines, interleaved = cos_cache[places], sin_cache[places], rotary_interleaved");
    rotate_heads(site, "Q");
    rotate_heads(site, "K");
  }
  if (site_has(site, "past_key")) {
    site_require_rank(site, "past_key", 4, 4);
    site_let(site, "length", value_of_index(present_length(site)));
    store_in_past(site, "past_key", "K");
    store_in_past(site, "past_value", "V");
  }
  site_run(site, "present_key, present_value = K, V");
  if (site_has(site, "past_key") && is_cache(site->importer, site_value(site, "past_key")))
    site_run(site, "K, V = K[:, :, :total], V[:, :, :total]");
  start_scores(site);
  site_run(site,
           "attention_bias = None if attention_bias is None else attention_bias[..., :K.shape[2]]");
  add_bias(site);
  site_run(
      site,
      "at, biased = at[:, None, :, None], scores\n"
      "scores = where(keys <= (at if causal else lengths[:, None, None, None]), scores, -inf)\n"
      "if local_window_size >= 0:\n"
      "  scores = where(at - keys < local_window_size, scores, -inf)\n"
      "sink = head_sink[:, None, None] if head_sink is not None else zeros((), T) if "
      "smooth_softmax == 1 else None");
  weigh_values(site);
  return site_evaluate(site, "(Y, present_key, present_value, T(_attention_weights(scores, sink) "
                             "if qk_output == 2 else biased))");
}

#define MASKING "num_heads:int scale:float? unidirectional=0 mask_filter_value=-10000.0"
#define PROJECTING MASKING " do_rotary=0 past_present_share_buffer=0"

// clang-format off
const Operator microsoft_attention[] = {
  {MICROSOFT("Attention"),
   "input:float weights bias? mask:index? both? attention_bias? past_length:index?",
   PROJECTING " qkv_hidden_sizes:ints? rotary_embedding_dim=0", .import = import_projected},
  {MICROSOFT("QAttention"), "a:index b:index bias:float a_scale b_scale mask:index? "
   "a_zero_point:index? b_zero_point:index? both?", PROJECTING, .import = import_quantized},
  {MICROSOFT("MultiHeadAttention"), "Q:float K? V? bias? mask:index? attention_bias? past_key? "
   "past_value? past_length:index? indirection:index?", MASKING, .import = import_heads},
  {MICROSOFT("GroupQueryAttention"),
   "Q:float K? V? past_key:real? past_value:real? lengths:index total:index cos_cache? sin_cache? "
   "position_ids:index? attention_bias? head_sink? k_scale:any? v_scale:any? q_norm? k_norm? "
   "query_seqlens:index?",
   "num_heads:int kv_num_heads:int scale:float? softcap=0.0 causal=1 local_window_size=-1 "
   "do_rotary=0 rotary_interleaved=0 smooth_softmax=-1 qk_output=0 qk_norm_epsilon=1.0e-6 "
   "q_norm_epsilon:float? k_norm_epsilon:float? sliding_window_cache=0 kv_cache_bit_width=0 "
   "k_quant_type=NONE|PER_TENSOR|PER_CHANNEL v_quant_type=NONE|PER_TENSOR|PER_CHANNEL",
   .import = import_groups},
  {MICROSOFT("RotaryEmbedding"), "Y:float position_ids:index cos_cache sin_cache",
   "interleaved=0 num_heads=0 rotary_embedding_dim=0 scale=1.0 is_packed_batching=0",
   .import = import_rotary},
  {0},
};
// clang-format on
