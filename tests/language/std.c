// The standard library. The expected numbers are PyTorch's, rounded to four decimals.
#include <string.h>

#include "tests/language/cases.h"
#include "tests/language/topics.h"
#include "tests/support/harness.h"

// The last line of each body is an expression.
static void check_rounded(const Case *cases, int count) {
  static const char declarations[] =
      "a: f64[2, 3] = -4 -1 0 0.5 2 7; p: f64[2, 3] = 0.1 0.5 0.9 0.3 0.2 0.8;"
      "w: f64[3] = 1 2 0.5; b: f64[3] = 0 1 -1; labels: i32[2] = 2 0";
  static const char preamble[] = "image = f64(arange(24) * 7 % 11 - 5).reshape(1, 2, 3, 4)\n"
                                 "filters = f64(arange(16) % 5 - 2).reshape(2, 2, 2, 2)\n";
  for (const Case *test = cases; test < cases + count; test++) {
    const char *last = strrchr(test->body, '\n') ? strrchr(test->body, '\n') + 1 : test->body;
    const char *body = arena_format(test_arena(), "%s%.*sy = round(f64(%s), 4) + 0",
                                    strstr(last, "image") ? preamble : "", (int)(last - test->body),
                                    test->body, last);
    check_cases(&(Case){body, test->expected, declarations}, 1);
  }
}

void std_activations_match_pytorch(void) {
  static const Case cases[] = {
      CASE("relu(a)", "f64[2, 3] 0 0 0 0.5 2 7"),
      CASE("elu(2049).astype(elu(1).dtype)", "f64[] 2049"),
      CASE("relu6(a)", "f64[2, 3] 0 0 0 0.5 2 6"),
      CASE("leaky_relu(a)", "f64[2, 3] -0.04 -0.01 0 0.5 2 7"),
      CASE("elu(a)", "f64[2, 3] -0.9817 -0.6321 0 0.5 2 7"),
      CASE("selu(a)", "f64[2, 3] -1.7259 -1.1113 0 0.5254 2.1014 7.3549"),
      CASE("gelu(a)", "f64[2, 3] -0.0001 -0.1587 0 0.3457 1.9545 7"),
      CASE("silu(a)", "f64[2, 3] -0.0719 -0.2689 0 0.3112 1.7616 6.9936"),
      CASE("mish(a)", "f64[2, 3] -0.0726 -0.3034 0 0.3752 1.944 7"),
      CASE("softplus(a)", "f64[2, 3] 0.0181 0.3133 0.6931 0.9741 2.1269 7.0009"),
      CASE("softsign(a)", "f64[2, 3] -0.8 -0.5 0 0.3333 0.6667 0.875"),
      CASE("logsigmoid(a)", "f64[2, 3] -4.0181 -1.3133 -0.6931 -0.4741 -0.1269 -0.0009"),
      CASE("hardtanh(a)", "f64[2, 3] -1 -1 0 0.5 1 1"),
      CASE("hardsigmoid(a)", "f64[2, 3] 0 0.3333 0.5 0.5833 0.8333 1"),
      CASE("hardswish(a)", "f64[2, 3] 0 -0.3333 0 0.2917 1.6667 7"),
      CASE("gelu(a, approximate='tanh')", "f64[2, 3] -0.0001 -0.1588 0 0.3457 1.9546 7"),
      CASE("softplus(a, beta=2, threshold=3)", "f64[2, 3] 0.0002 0.0635 0.3466 0.6566 2 7"),
      CASE("glu(a, axis=0)", "f64[1, 3] -2.4898 -0.8808 0"),
      CASE("softmax(a)", "f64[2, 3] 0.0132 0.2654 0.7214 0.0015 0.0067 0.9918"),
      CASE("log_softmax(a, axis=0)", "f64[2, 3] -4.511 -3.0486 -7.0009 -0.011 -0.0486 -0.0009"),
      CASE("logsumexp(a)", "f64[2] 0.3266 7.0082"),
      CASE("logsumexp(a - inf, keepdims=True)", "f64[2, 1] -inf -inf"),
  };
  check_rounded(cases, COUNT_OF(cases));
}

void std_norms_match_pytorch(void) {
  static const Case cases[] = {
      CASE("layer_norm(a, w, b)", "f64[2, 3] -1.3728 1.7845 -0.5097 -0.9596 0.1603 -0.3103"),
      CASE("layer_norm(a, axis=(0, 1))", "f64[2, 3] -1.4228 -0.5242 -0.2246 -0.0749 0.3744 1.8721"),
      CASE("rms_norm(a, w)", "f64[2, 3] -1.6803 -0.8402 0 0.1187 0.9494 0.8307"),
      CASE("batch_norm(a, b, w, w, b)", "f64[2, 3] -4 -1.8284 -0.2929 0.5 2.4142 4.6568"),
      CASE(
          "m, s = b, w\nh = batch_norm_training(a, w, b, m, s)\nconcatenate([h, m[None], s[None]])",
          "f64[4, 3] -1 -1 -1.5 1 3 -0.5 -0.175 0.95 -0.55 1.9125 2.25 2.9"),
      CASE("group_norm(image, w[:2], b[:2], num_groups=1)[0, :, 0]",
           "f64[2, 4] -1.5146 0.6602 -0.5826 1.5923 2.3204 -0.1651 4.1846 1.6991"),
      CASE("instance_norm(image)[0, :, 0]",
           "f64[2, 4] -1.3772 0.7261 -0.4757 1.6275 0.5957 -0.704 1.5704 0.2708"),
  };
  check_rounded(cases, COUNT_OF(cases));
}

void std_losses_match_pytorch(void) {
  static const Case cases[] = {
      CASE("mse_loss(a, p)", "f64[] 10.265"),
      CASE("l1_loss(a, p, reduction='sum')", "f64[] 14.7"),
      CASE("huber_loss(a, p, delta=2, reduction='none')",
           "f64[2, 3] 6.2 1.125 0.405 0.02 1.62 10.4"),
      CASE("binary_cross_entropy(p, 1 - p)", "f64[] 1.4122"),
      CASE("binary_cross_entropy_with_logits(a, p)", "f64[] 0.9794"),
      CASE("nll_loss(a, labels)", "f64[] -0.25"),
      CASE("cross_entropy(a, labels, reduction='none')", "f64[2] 0.3266 6.5082"),
      CASE("cross_entropy(a, labels, ignore_index=2)", "f64[] 6.5082"),
  };
  check_rounded(cases, COUNT_OF(cases));
}

void std_layers_match_pytorch(void) {
  static const Case cases[] = {
      CASE("linear(a, p, b[:2])", "f64[2, 2] -0.9 -0.4 7.35 7.15"),
      CASE("embedding(labels // 2, a)", "f64[2, 3] 0.5 2 7 -4 -1 0"),
      CASE("conv2d(image, filters, b[:2], stride=(1, 2))",
           "f64[1, 2, 2, 2] 16 7 -13 0 -15 10 13 -6"),
      CASE("conv2d(image, filters[:, :1], stride=2, padding=1, dilation=2, groups=2)",
           "f64[1, 2, 2, 2] -3 0 3 6 -4 -4 8 -4"),
      CASE("conv1d(image[:, :, 0], filters[:, :, 0], padding=1, stride=2)",
           "f64[1, 2, 3] 1 -16 -8 -8 3 5"),
      CASE("max_pool2d(image, kernel_size=2, padding=1)",
           "f64[1, 2, 2, 3] -5 2 5 1 4 0 2 5 1 3 4 2"),
      CASE("max_pool1d(image[0], kernel_size=2, stride=1, dilation=2)",
           "f64[2, 3, 2] -2 5 4 0 -1 3 5 1 0 4 3 2"),
      CASE("avg_pool2d(image, kernel_size=3, stride=2, padding=1)",
           "f64[1, 2, 2, 2] -0.5556 0.6667 -0.3333 -0.2222 0.1111 0.4444 0.3333 -0.4444"),
      CASE("avg_pool1d(image[0], kernel_size=3, padding=1, count_include_pad=False)",
           "f64[2, 3, 2] -1.5 1.5 -1 2 -0.5 -3 0 3 0.5 -2 1 -1.5"),
      CASE("adaptive_avg_pool2d(image, output_size=(2, 3))",
           "f64[1, 2, 2, 3] -1.25 0.25 1.75 -0.75 0.75 -0.5 0.25 1.75 0.5 0.75 -0.5 -1.75"),
      CASE("scaled_dot_product_attention(a, p, a, is_causal=True)",
           "f64[2, 3] -4 -1 0 -2.4997 0.0002 2.3338"),
      CASE("scaled_dot_product_attention(a, p, a, a[:, 1:] > -1, scale=0.5)",
           "f64[2, 3] 0.5 2 7 -2.4055 0.063 2.4804"),
      CASE("scaled_dot_product_attention(a, p, a, a[:, 1:] > 5)", "f64[2, 3] 0 0 0 0.5 2 7"),
      CASE("scaled_dot_product_attention(f16(a), f16(p), f16(a), where(a[:, 1:] > 5, 0, -inf))",
           "f64[2, 3] 0 0 0 0.5 2 7"),
      CASE("scaled_dot_product_attention(a, p[:0], a[:0])", "f64[2, 3] 0 0 0 0 0 0"),
      CASE("scaled_dot_product_attention(a, p, a, p[:, 1:])",
           "f64[2, 3] -1.6249 0.5834 3.6946 -1.8543 0.4304 3.3377"),
      CASE("scaled_dot_product_attention(image / 4, image[:, 1:], image[:, :1], "
           "enable_gqa=True)[0, :, 0]",
           "f64[2, 4] -1.6084 0.0619 1.3916 -2.2677 -4.9888 1.9947 -1.9888 4.9707"),
      CASE("rotary_embedding(image[0, 0, 0], w[:2], b[:2])", "f64[4] -5 -1 -2 12"),
      CASE("rotary_embedding(image[0, 0, 0], w[:2], b[:2], interleaved=True)", "f64[4] -5 2 -9 8"),
      CASE("quantize(a, 0.04, 3)", "f64[2, 3] -97 -22 3 15 53 127"),
      CASE("dequantize(quantize(a, 0.4, 2, dtype=u8), 0.4, 2)", "f64[2, 3] -0.8 -0.8 0 0.4 2 7.2"),
  };
  check_rounded(cases, COUNT_OF(cases));
}

#define WEIGHTS(gates)                                                                             \
  "u = f64(arange(24) * 7 % 11 - 5) / 8\nG = 2 * " #gates "\n"                                     \
  "ih, hh, c = u[:3 * G].reshape(G, 3), u[:2 * G].reshape(G, 2), u[:G]\n"

void std_recurrent_layers_match_pytorch(void) {
  static const Case cases[] = {
      CASE(WEIGHTS(4) "h = lstm(p, ih, hh, c, -c / 2, p[0, :2], p[1, :2])\n"
                      "concatenate([h[0], h[1][None], h[2][None]])",
           "f64[4, 2] 0.1784 -0.0199 0.1706 0.0329 0.1706 0.0329 0.2813 0.0614"),
      CASE(WEIGHTS(4) "lstm(p[:, None], ih, hh, reverse=True)[0]",
           "f64[2, 1, 2] 0.1354 0.076 0.1088 0.0838"),
      CASE(WEIGHTS(4) "lstm_cell(p[0], p[0, :2], p[1, :2], ih, hh)[0]", "f64[2] 0.1729 0.0242"),
      CASE(WEIGHTS(3) "h = gru(p, ih, hh, c, -c / 2, p[0, :2])\nconcatenate([h[0], h[1][None]])",
           "f64[3, 2] 0.4002 0.1253 0.4754 0.074 0.4754 0.074"),
      CASE(WEIGHTS(3) "gru(p, ih, hh, reverse=True)[0]", "f64[2, 2] 0.3568 0.2013 0.2707 0.209"),
      CASE(WEIGHTS(3) "h = gru(p, ih, hh, c, -c / 2, p[0, :2], lengths=1)\n"
                      "concatenate([h[0], h[1][None]])",
           "f64[3, 2] 0.4002 0.1253 0 0 0.4002 0.1253"),
      CASE(WEIGHTS(3) "gru_cell(p[0], p[0, :2], ih, hh)", "f64[2] 0.3455 0.2513"),
  };
  check_rounded(cases, COUNT_OF(cases));
}

// The unused triangle holds NaN. Nine matrices go in lanes, and one of 37 rows in three blocks.
#define FACTOR(batch, size)                                                                        \
  "s = zeros((" #batch ", " #size ", " #size "), f64)\n"                                           \
  "l = tril(sin(s + arange(s.size).reshape(s.shape))) / 4 + 2 * eye(" #size ")\n"                  \
  "m, z = l @ l.mT, l.mT[:, :, 1:4] + 1\nonly = where(tril(s + 1) > 0, 0, nan)\n"

void std_factors_and_solves_invert_products(void) {
  static const char *const setups[] = {FACTOR(9, 5), FACTOR(1, 37)};
  static const char *const pairs[][2] = {
      {"cholesky(m + only)", "l"},
      {"cholesky(m + only.mT, upper=True)", "l.mT"},
      {"solve_triangular(l + only, l @ z)", "z"},
      {"solve_triangular((l + only).mT, z.mT @ l.mT, upper=True, left=False)", "z.mT"},
      {"solve_triangular(l[0].T, z + triu(l[0].T, 1) @ z, upper=True, unitriangular=True)", "z"},
      {"cholesky_solve(m @ z, l + only)", "z"},
  };
  for (int i = 0; i < COUNT_OF(setups); i++)
    for (int j = 0; j < COUNT_OF(pairs); j++) {
      const char *body = arena_format(test_arena(), "%ssum(abs(%s - %s)) * 1e4", setups[i],
                                      pairs[j][0], pairs[j][1]);
      check_rounded(&(Case){body, .expected = "f64[] 0"}, 1);
    }
  static const Case cases[] = {
      CASE("cholesky(w[:2] * w[:2, None] + 9 * eye(2) * b[:2])", "f64[2, 2] 1 0 2 3"),
      CASE("isnan(cholesky(-w[None, :1]))", "f64[1, 1] 1"),
  };
  check_rounded(cases, COUNT_OF(cases));
}

void std_optimizers_match_pytorch(void) {
  static const Case cases[] = {
      CASE("h, m, s = w, 0 * w, 0 * w\nsgd_step(a[0], h, lr=0.1, weight_decay=0.2)\nsgd_step(a[1], "
           "h, lr=0.1, weight_decay=0.2)\nh",
           "f64[3] 1.3024 1.8188 -0.2198"),
      CASE("h, m, s = w, 0 * w, 0 * w\nsgd_momentum_step(a[0], h, m, lr=0.1, "
           "nesterov=True)\nsgd_momentum_step(a[1], h, m, lr=0.1, nesterov=True)\nh",
           "f64[3] 1.989 1.891 -0.83"),
      CASE("h, m, s = w, 0 * w, 0 * w\nrmsprop_step(a[0], h, m)\nrmsprop_step(a[1], h, m)\nh",
           "f64[3] 1.0875 2.0105 0.4"),
      CASE("h, m, s = w, 0 * w, 0 * w\nadam_step(a[0], h, m, s, step=1, lr=0.1, "
           "weight_decay=0.1)\nadam_step(a[1], h, m, s, step=2, lr=0.1, weight_decay=0.1)\nh",
           "f64[3] 1.1547 2.0528 0.3251"),
      CASE("h, m, s = w, 0 * w, 0 * w\nadamw_step(a[0], h, m, s, step=1, lr=0.1)\nadamw_step(a[1], "
           "h, m, s, step=2, lr=0.1)\nh",
           "f64[3] 1.1552 2.0593 0.4246"),
  };
  check_rounded(cases, COUNT_OF(cases));
}

void std_edges_match_pytorch(void) {
  static const Case cases[] = {
      CASE("m, s = v, v\nh = batch_norm_training(none[:, None] + v, None, None, m, s)\ny = "
           "stack([m, s])",
           "f32[2, 3] 10 20 30 10 20 30"),
      CASE("m, s = v, v\ny = batch_norm_training(x[:two - 1], None, None, m, s)", FAILED_CHECK),
      CASE("y = softmax(none) + log_softmax(none)", "f32[0]"),
      CASE("y = logsumexp(none)", "f32[] -inf"),
      CASE("y = dropout(stack([inf, nan, 1]), p=1, seed=0)", "f32[3] nan nan 0"),
      CASE("y = v - inf\nsgd_step(v, y, lr=0.1)", "f32[3] -inf -inf -inf"),
      CASE("h, m, s = v, 0 * v, 0 * v\nadam_step(v, h, m, s, step=1)\ny = abs(s / (v * v) - 0.001) "
           "< 3e-10",
           "bool[3] 1 1 1"),
  };
  check_cases(cases, COUNT_OF(cases));
}

// The three vectors of Philox are the known answers that come with its authors' Random123.
void std_bits_are_as_published(void) {
  static const Case cases[] = {
      CASE("y = philox(zeros(4, u32), zeros(2, u32)) ==\\\n"
           "  stack([0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8])",
           "bool[4] 1 1 1 1"),
      CASE("y = philox(~zeros(4, u32), ~zeros(2, u32)) ==\\\n"
           "  stack([0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd])",
           "bool[4] 1 1 1 1"),
      CASE("counter = u32(stack([0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344]))\n"
           "y = philox(counter, u32(stack([0xa4093822, 0x299f31d0]))) ==\\\n"
           "  stack([0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1])",
           "bool[4] 1 1 1 1"),
      CASE("y = i64(rand(shape=3, seed=0) * 2 ** 24) == stack([0x6627e8, 0xe169c5, 0xbc57ac])",
           "bool[3] 1 1 1"),
      CASE("words = philox(u32(stack([1, 0, 7, 8])), u32(stack([5, 6])))\n"
           "r = rand(shape=(2, 3), seed=5 + (6 << 32), offset=7 + (8 << 32))\n"
           "y = r[1, 1:] * 2 ** 24 == words[:2] >> 8",
           "bool[2] 1 1"),
      CASE("y = dropout(v, p=0.5, seed=0)", "f32[3] 0 40 60"),
      CASE("y = dropout(v, p=1, seed=0)", "f32[3] 0 0 0"),
      CASE("y = dropout(v, training=off, seed=0)", "f32[3] 10 20 30"),
      CASE("y = pack_uint4(u8(arange(1, 5)))", "u8[2] 33 67"),
      CASE("y = unpack_uint4(u8(x) * 18)", "u8[2, 6] 2 1 4 2 6 3 8 4 10 5 12 6"),
      CASE("y = relu(bf16(n))", "bf16[3] 0 0 5"),
      CASE("y = nll_loss(x, ids[1:] + ids[:-1])", BAD_INDEX, "require M == N - 1"),
  };
  check_cases(cases, COUNT_OF(cases));
}
