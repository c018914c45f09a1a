// Each row is named for what it is hard to get right. checker.h explains the arguments' names.
#include "tests/random/regressions.h"

#include "tests/random/checker.h"

static const HardProgram programs[] = {
    {"rows that meet, under a condition that varies along them",
     "inputs: {x: 'i32[M + 17, N]', below_K_at: 'i32[M + 17]'}, inouts: {y: 'i32[K, N]'}",
     "if x[i, j] > 0: y[below_K_at[i], j] = x[i, j] + i32(i)"},
    {"a butterfly along the axis that a GPU's threads take",
     "inputs: {x: 'f32[N, 4]', w: 'f32[N, 4]'}, outputs: {y: 'f32[N, 4, 4]'}",
     "y[i, j, k] = ((x[i, j] if k < 1 else -x[i, j]) if k < 2 else (w[i, j] if k < 3 else 1))"},
    {"a transform of an open length, whose loop has a pass from 129 on",
     "inputs: {x: 'complex128[N]'}, outputs: [near]", "near = np.fft.fft(x, N + 100)"},
    {"a shape that a guard rewrites",
     "inputs: {x: 'f32[N]'}, outputs: [y], specialize: [N % 3 == 0]", "y = x[:3]"},
    {"the magnitude of a negated unsigned number", "inputs: {x: 'u32[N]'}, outputs: [y]",
     "y = abs(-x)"},
    {"a guard that keeps a divisor from being 0", "inputs: {x: 'f32[N]'}, outputs: [y]",
     "y = pad(tile(x, 2), 1)"},
    {"a bad index into a tensor that reads nothing",
     "inputs: {x: 'f32[N]', below_N_at: 'i32[K]'}, outputs: [y]", "y = ones(N)[below_N_at]"},
    {"packing for a contraction without terms",
     "inputs: {a: 'f32[M, K, L]', b: 'f32[P, N]'}, outputs: {y: 'f32[M, N]'}, "
     "require: [P * P < K, M > 0, N > 0]",
     "y[i, j] = sum(a[i, k, l] * b[k, j] for k in range(K) for l in range(L))"},
    {"a range from data inside an empty axis",
     "inputs: {x: 'f32[M, N]', below_M_at: 'i32[P]'}, outputs: [y]",
     "y = sum(x[r, j] for j in range(N) for r in range(below_M_at[2]))"},
    {"a NaN that one clamp keeps and the next replaces",
     "inputs: {wide: 'f32[N]'}, outputs: [y, z]",
     "t = maximum(wide, 0)\n"
     "y = u8(t)\n"
     "z = where(t > 0, t, 0)"},
    {"packs over a range that starts late, or after its end",
     "inputs: {a: 'f16[M, K]', b: 'f32[K, N]'}, outputs: {y: 'f32[M, N]'}, require: [K * K < M * "
     "N]",
     "y[i, j] = sum(a[i, k] * b[k, j] for k in range(30, K - 2))"},
    {"a range whose ends are far apart, the wrong way round",
     "inputs: {x: 'f32[N]'}, attrs: {p: u8}, outputs: [y]",
     "far = i64(p) * 3000000000000000000\n"
     "y = sum(x[i] for i in range(far, -far))"},
    {"borders wider than their tensor", "inputs: {x: 'f32[M, N]'}, outputs: [y]",
     "y = pad(x, 3, 'reflect') - pad(x, 3, 'symmetric') + pad(x, 3, 'wrap') - pad(x, 3, 'edge')"},
    {"sizes that match by a check on entry",
     "inputs: {x: 'f32[N]'}, outputs: {y: 'f32[N]', z: 'f32[3]'}, specialize: [N % 4 == 0, N < 3]",
     "y = concatenate([zeros(1), x[:-1]]) - concatenate([x[1::2], x[::2]])\nz = x[-3:]"},
    {"a window that slides over a padded image",
     "inputs: {x: 'f32[C, H, W]', w: 'f32[O, C, 3, 3]'}, outputs: {y: 'f32[O, H, W]'}",
     "p = pad(x, ((0, 0), (1, 1), (1, 1)))\n"
     "y[o, i, j] = sum(p[c, i + r, j + s] * w[o, c, r, s] for c in range(C) for r in range(3) for "
     "s in range(3))"},
    {"a mask that is off in a whole register",
     "inputs: {x: 'i64[M, 37]'}, outputs: {y: 'i64[M, 37]'}",
     "p = pad(x, 1)\ny[i, j] = p[i + 2, j + 2] + p[i, j + 2] * p[i + 1, j]"},
    {"a product with few rows or many, added to an inout",
     "inputs: {a: 'f32[M, K]', b: 'bf16[N, K]'}, inouts: {c: 'f32[M, N]'}", "c = c + a @ b.T"},
    {"negatives of shorts, which wrap before they widen",
     "inputs: {wide: 'i16[N]', wide_too: 'i16[N]'}, outputs: [x, y, z]",
     "x = i64(-wide)\ny = abs(wide) < 5\nz = f32(wide - wide_too) + f32(7 - wide)"},
    {"an update whose neighbour is filtered out, and outside the tensor",
     "inputs: {t: 'u16[N, 4]'}, inouts: {x: 'u16[N, 4]', y: 'u16[N, 4]'}",
     "if k > 0: x[i, k - 1] += t[i, k]\nif k < 3: y[i, k + 1] += t[i, k]"},
    {"quotients by odd constants",
     "inputs: {wide: 'f32[N]', wide_double: 'f64[N]', wide_short: 'i16[N]'}, outputs: [x, y, z]",
     "x = wide / 3\ny = wide_double / 65535\nz = wide_short / 255"},
    {"gathered rows that are fetched ahead",
     "inputs: {x: 'f32[V, D]', below_V_at: 'i32[N]', below_N_ends: 'i64[B + 1]'}, outputs: {y: "
     "'f32[B, D]'}",
     "y[b, d] = sum(x[below_V_at[r], d] for r in range(below_N_ends[b], below_N_ends[b + 1]))"},
    {"copies of a shifted exponential, of which one is read backwards",
     "inputs: {x: 'f32[3, 40]'}, outputs: [y]",
     "s = x * 0.25 + flip(x, 1) * 0.25\n"
     "e = exp(s - max(s, axis=1, keepdims=True))\n"
     "y = e == flip(e, 1)"},
    {"copies of a function, of which one has a constant argument",
     "inputs: {n: 'i64[]'}, outputs: [y]",
     "e = exp(f32(arange(64)) * 1.11)\ny = e[5] == e[maximum(n, 5)]"},
    {"a bad length in a call that has nothing to write",
     "inputs: {x: 'f32[0]', n: 'i64[]'}, outputs: [y]", "y = x * sum(x[:n])"},
    {"rows that are added to a large inout, and one that is written whole",
     "inputs: {g: 'f32[300, D]', below_V_at: 'i32[300]'}, inouts: {w: 'f32[V, D]', h: 'f16[V]'}",
     "h = h + 1\nw[below_V_at[i], d] -= g[i, d]"},
    {"crowded rows, of which a filter leaves out some elements",
     "inputs: {g: 'f32[400, 9]', below_2_at: 'i64[400]'}, inouts: {w: 'f32[500, 9]', v: 'f32[40, "
     "9]'}",
     "if g[i, d] > -3: w[below_2_at[i], d] += g[i, d]\nv[38 + below_2_at[i], d] += g[i, d] * 2"},
    {"a bad index that is met after an inout is updated",
     "inputs: {below_N_at: 'i64[K]', below_N_next: 'i16[M]'}, inouts: {w: 'f32[N]'}, outputs: [y]",
     "w[below_N_at[i]] += 1\ny = w[below_N_next]"},
    {"a bad index under a condition on an inout that is already updated",
     "inputs: {g: 'f32[K]', below_N_at: 'i64[K]'}, inouts: {w: 'f32[3]', m: 'f32[N]'}",
     "w[0] = 1\nif w[0] > 0: m[below_N_at] = g"},
    {"a bad index in a range from data, beside an inout",
     "inputs: {x: 'f32[N]', below_N_at: 'i32[M]', below_M_ends: 'i32[B + 1]'}, inouts: {y: "
     "'f32[B]'}",
     "y[b] += sum(x[below_N_at[r]] for r in range(below_M_ends[b], below_M_ends[b + 1]))"},
    {"running sums over several blocks, with infinities and zeros",
     "inputs: {x: 'f32[M, 300]'}, outputs: [y, z]",
     "y = cumsum(where(arange(300) == 140, x * inf, x), axis=1)\nz = cumsum(-abs(x.T * 0), "
     "axis=0)"},
    {"many parts, whose starts are long sums of sizes",
     "inputs: {a: 'f32[A]', b: 'f32[B]', c: 'f32[C]', d: 'f32[D]', e: 'f32[E]', f: 'f32[F]', "
     "g: 'f32[G]', h: 'f32[H]', k: 'f32[K]', m: 'f32[M]'}, outputs: [y, z]",
     "parts = [a, b, c, d, e, f, g, h, k, m]\n"
     "y = concatenate([part + n for n in range(4) for part in parts])\n"
     "z = concatenate(parts)[::-1] * 2"},
    {"a huge factor of a position along an empty axis", "inputs: {x: 'f32[0, 5, 7]'}, outputs: [y]",
     "y = x - f32(arange(0)[:, None, None] * 4611686018427387904 % 7)"},
    {"a product whose last block is shorter", "inputs: {x: 'f32[N, N]'}, outputs: [y]",
     "y = zeros((N, N))\n"
     "for s in range(0, N, 16):\n"
     "  e = min(s + 16, N)\n"
     "  y[s:, s:e] = x[s:, :s] @ x[s:e, :s].T"},
    {"a check that guards an update which changes nothing",
     "inouts: {x: 'f32[M, 64]'}, outputs: [y]",
     "y = take_along_axis(x, i64(x) * 5 % M, axis=0)\nold = x\nx[i, j] = old[i, j]"},
    {"a narrowed store whose tail has one lane",
     "inputs: {x: 'f32[7, 20]', w: 'f32[20, 17]'}, outputs: [y]", "y = i8(x @ w / 4)"},
};

void known_hard_programs_agree(void) {
  expect_programs_agree(programs, COUNT_OF(programs));
}
