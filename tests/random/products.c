// Random programs seldom come upon these. Some sizes are fixed, to be sure of several blocks.
#include "tests/random/products.h"

#include "tests/random/checker.h"
#include "tests/support/harness.h"

#define QKV "inputs: {q: 'f32[L, D]', k: 'f32[S, D]', v: 'f32[S, E]'}, "
#define LONG_QKV "inputs: {q: 'f32[L, 10]', k: 'f32[300, 10]', v: 'f32[300, 4]'}, "
#define SOFTMAX "e = exp(s - max(s, axis=-1, keepdims=True))\n"
#define WEIGHTED SOFTMAX "near = e / sum(e, axis=-1, keepdims=True) @ v"

static const HardProgram products[] = {
    {"several blocks of terms, and of columns",
     "inputs: {a: 'f32[M, 1100]', b: 'f32[1100, 70]'}, outputs: [y]", "y = maximum(a @ b, 0)"},
    {"few rows, with terms that stream in several blocks",
     "inputs: {a: 'f32[3, 4100]', b: 'f16[4100, N]'}, outputs: [y]", "y = a @ b"},
    {"a left operand that lies across its terms",
     "inputs: {a: 'f64[K, M]', b: 'f64[K, N]'}, outputs: [y]", "y = a.T @ b"},
    {"blocks that merge two states", "inputs: {a: 'f32[M, 600]', b: 'f32[600, N]'}, outputs: [y]",
     "y = argmin(a[:, None] + b.T, axis=2)"},
    {"pairs of bf16", "inputs: {a: 'bf16[M, K]', b: 'bf16[K, N]'}, outputs: [y]", "y = a @ b"},
    {"fours of bytes", "inputs: {wide_a: 'i8[M, K]', wide_b: 'u8[K, N]'}, outputs: [y]",
     "y = i32(wide_a) @ i32(wide_b)"},
    {"rows of bytes that may be whole words",
     "inputs: {wide_a: 'u8[M, K]', wide_b: 'i8[N, K]'}, outputs: [y]",
     "y = i32(wide_a) @ i32(wide_b).T"},
    {"pairs of integers with a zero point",
     "inputs: {wide_a: 'u8[M, K]', wide_b: 'i16[N, K]'}, attrs: {wide_zero: i8}, outputs: [y]",
     "y = (i32(wide_a) - i32(wide_zero)) @ i32(wide_b).T"},
    {"a strided and dilated window, with channels last",
     "inputs: {x: 'f32[B, 2 * H + 3, W + 1, C]', w: 'f32[3, 2, C, O]'}, "
     "outputs: {y: 'f32[B, H, W, O]'}",
     "y[b, i, j, o] = sum(x[b, 2 * i + 2 * r, j + s, c] * w[r, s, c, o] "
     "for r in range(3) for s in range(2) for c in range(C))"},
};

static const HardProgram attentions[] = {
    {"attention with heads, in bf16",
     "inputs: {q: 'bf16[H, L, D]', k: 'bf16[H, S, D]', v: 'bf16[H, S, D]'}, outputs: [near]",
     "s = q @ k.mT * 0.25\n" WEIGHTED},
    {"a causal mask that an attr turns on", LONG_QKV "attrs: {causal: bool}, outputs: [near]",
     "s = q @ k.T\n"
     "s = where(arange(L)[:, None] + 100 >= arange(300), s, -inf) if causal else s\n" WEIGHTED},
    {"a sliding window, which leaves some queries no key", QKV "outputs: [near]",
     "far = arange(L)[:, None] - arange(S)\n"
     "s = where((far >= 0) & (far < 7), q @ k.T, -inf)\n" WEIGHTED},
    {"values that are not finite, before a window and after it", LONG_QKV "outputs: [near]",
     "at = 4 * arange(300)[:, None] + arange(4)\n"
     "v = where(at == 0, nan, where(at == 1199, inf, v))\n"
     "far = arange(300) - arange(L)[:, None]\n"
     "s = where((far >= 5) & (far < 200), q @ k.T, -inf)\n" WEIGHTED},
    {"a score that is NaN where an added mask is -inf", LONG_QKV "outputs: [near]",
     "s = q @ where(arange(300) == 299, nan, k.T)\n"
     "s = s + where(arange(L)[:, None] >= arange(300), 0, -inf)\n" WEIGHTED},
    {"a mask from data that hides the first blocks",
     "inputs: {x: 'f64[L, 300]', v: 'f64[300, E]', below_300_from: 'i32[L]'}, outputs: [near]",
     "s = where(arange(300) >= below_300_from[:, None], 100 * x, -inf)\n" WEIGHTED},
    {"a mask that moves with an axis of the batch",
     "inputs: {q: 'f32[H, L, D]', k: 'f32[S, D]', v: 'f32[S, E]'}, outputs: [near]",
     "s = where(arange(S) <= arange(L)[:, None] + arange(H)[:, None, None], q @ k.T, "
     "-inf)\n" WEIGHTED},
    {"keys that do not start at 0",
     "inputs: {s: 'f32[L, S + 2]', v: 'f32[S + 2, E]'}, outputs: [near]",
     "m[i] = max(s[i, j] for j in range(1, S + 2))\n"
     "t[i] = sum(exp(s[i, j] - m[i]) for j in range(1, S + 2))\n"
     "near[i, e] = sum(exp(s[i, j] - m[i]) / t[i] * v[j, e] for j in range(1, S + 2))"},
    {"queries with no key, which get zeros", QKV "outputs: [near]",
     "s = where(arange(L)[:, None] - 5 >= arange(S), q @ k.T, -inf)\n"
     "e = exp(s - max(s, axis=-1, keepdims=True, initial=-3.4028234663852886e38))\n"
     "total = sum(e, axis=-1, keepdims=True)\n"
     "near = e / where(total == 0, 1, total) @ v"},
    {"queries with no key, whose NaN a guard lets through", QKV "outputs: [near]",
     "s = where(arange(L)[:, None] - 5 >= arange(S), q @ k.T, -inf)\n" SOFTMAX
     "total = sum(e, axis=-1, keepdims=True)\n"
     "near = e / where(total == 0, 1, total) @ v"},
    {"no keys at all, whose sum is 0", QKV "outputs: [near]",
     "s = q @ k[:S // 1000].T\n"
     "e = exp(s - max(s, axis=-1, keepdims=True, initial=-inf))\n"
     "near = e / sum(e, axis=-1, keepdims=True) @ v[:S // 1000]"},
    {"a division after the sum", QKV "outputs: [near]",
     "s = q @ k.T\n" SOFTMAX "near = (e @ v) / sum(e, axis=-1, keepdims=True) + 1"},
};

void products_agree(void) {
  expect_programs_agree(products, COUNT_OF(products));
}

void attention_agrees(void) {
  expect_programs_agree(attentions, COUNT_OF(attentions));
}

void ragged_products_agree(void) {
  static const HardProgram programs[] = {
      {"a product grouped by expert",
       "inputs: {x: 'f32[130, 70]', w: 'f32[3, 70, 61]', below_3_expert: 'i32[130]'}, outputs: {y: "
       "'f32[130, 61]'}",
       "y[t, n] = sum(x[t, k] * w[below_3_expert[t], k, n] for k in range(70))"},
      {"two experts for each token, grouped or not",
       "inputs: {x: 'bf16[T, K + 64]', w: 'i8[E, 64, K + 64]', below_E_experts: 'i64[T, 2]', gate: "
       "'f32[T, 2]'}, outputs: {y: 'f32[T, 64]'}",
       "z: f32[T, 2, 64]\nz[t, j, n] = sum(x[t, k] * f32(w[below_E_experts[t, j], n, k]) for k in "
       "range(K + 64))\ny = sum(z * gate[..., None], axis=1)"},
      {"tokens that no expert takes",
       "inputs: {x: 'i32[T + 20, 64]', w: 'i32[4, 64, 65]', below_6_expert: 'u8[T + 20]'}, "
       "outputs: {y: 'i64[T + 20, 65]'}",
       "y[t, n] = sum(x[t, k] * w[below_6_expert[t], k, n] for k in range(64)) if "
       "below_6_expert[t] < 4 else -1"},
      {"terms up to a length in each product of a batch",
       "inputs: {a: 'f32[B, M, 40]', b: 'f32[B, 40, N]', below_41_lengths: 'i32[B]'}, outputs: {y: "
       "'f32[B, M, N]'}",
       "y[n, i, j] = sum(a[n, i, k] * b[n, k, j] for k in range(below_41_lengths[n]))"},
      {"terms between offsets",
       "inputs: {x: 'f32[30, 19]', g: 'f32[30, 33]', below_31_offsets: 'i32[E + 1]'}, outputs: {y: "
       "'f32[E, 19, 33]'}",
       "y[e, i, j] = sum(x[t, i] * g[t, j] for t in range(below_31_offsets[e], below_31_offsets[e "
       "+ 1]))"},
      {"taps that depend on the phase",
       "inputs: {x: 'f32[C, L + 2]', w: 'f32[C, O, 5]'}, outputs: {y: 'f32[O, L, 2]'}",
       "y[o, i, p] = sum(x[c, i + 2 - t] * w[c, o, 2 * t + p] for t in range((6 - p) // 2) for c "
       "in range(C))"},
      {"a range from data inside a clamped window",
       "inputs: {x: 'i16[M, K]', below_K_from: 'u8[M]', below_K_to: 'i32[M]'}, outputs: {y: "
       "'i64[M, K]'}",
       "y[j, k] = sum(x[j, k + l] if k + l < K else 1 for l in range(max(below_K_from[j], 0), "
       "min(below_K_to[j], K)))"},
      {"a convolution of a clamped image that may have one point",
       "inputs: {x: 'u64[3, K, K, 1]', v: 'u64[3, 5, 2, 3]', w: 'u64[24, 3, 3, 3, 3]'}, outputs: "
       "{y: 'u64[24, K, K, 1]'}",
       "q = pad(x, ((0, 0), (1, 3), (2, 0), (2, 2)))\na: u64[3, K, K, 1]\na[o, i, j, k] = "
       "u64(i64(sum(q[o, i + r, j + 2 * s, k + 2 * t] * v[o, r, s, t] for r in range(5) for s in "
       "range(2) for t in range(3))))\np = pad(a, ((0, 0), (0, 2), (2, 0), (1, 1)), 'edge')\ny[o, "
       "i, j, k] = u64(i64(sum(p[c, i + r, j + s, k + t] * w[o, c, r, s, t] for c in range(3) for "
       "r in range(3) for s in range(3) for t in range(3))))"},
      {"a share of the rows", "inputs: {x: 'i16[M, K]'}, outputs: [y]",
       "y = sum(x[:i64(0.8 * M)], axis=0) - sum(x[i64(0.8 * M):], axis=0)"},
      {"short rows of a sparse matrix",
       "inputs: {below_9_at: 'i32[R + 1]', below_C_columns: 'i32[N + 8]', data: 'f32[N + 8]', x: "
       "'f32[C]'}, outputs: {y: 'f32[R]'}",
       "y[r] = sum(data[k] * x[below_C_columns[k]] for k in range(below_9_at[r], below_9_at[r + "
       "1]))"},
  };
  expect_programs_agree(programs, COUNT_OF(programs));
}
