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
