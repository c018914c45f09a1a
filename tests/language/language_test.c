// What descriptions mean. Each case is a body, the results that the interpreter must give for it,
// and any declarations besides the usual ones.
#include <string.h>

#include "ir/tensor/conditions.h"
#include "ir/tensor/interpret.h"
#include "tests/language/cases.h"
#include "tests/language/topics.h"
#include "tests/support/harness.h"

static void syntax_is_pythons(void) {
  static const Case cases[] = {
      CASE("y = 2 + 3 * 4 ** 2 - -1", "i64[] 51"),
      CASE("y = -2 ** 2 + 2 ** 3 ** 2", "i64[] 508"),
      CASE("y = 1 | 6 ^ 3 & 2 << 1 >> 1", "i64[] 5"),
      CASE("y = 0x10 + 0b11 + 0o7 + 1_000", "i64[] 1026"),
      CASE("y = .5 + 1. + 1e-1 + 2E+1", "f32[] 21.6"),
      CASE("y = (v +  # goes on\n  1); y *= 2", "f32[3] 22 42 62"),
      CASE("y = 1 + \\\n  2", "i64[] 3"),
      CASE("y = not 1 < two < 2 and true", "bool[] 1"),
      CASE("y = 1 if off else 2 if off else 3", "i64[] 3"),
      CASE("y = (two - 2) or 7", "i64[] 7"),
      CASE("a, (b, c) = 1, (2, 3)\na, b = b, a\ny = a * 100 + b * 10 + c", "i64[] 213"),
      CASE("sum = np.sum(v)\ny = sum + v.sum() + np.sum(v)", "f32[] 180"),
      CASE("r, c = x.shape\ny = r * 10 + c + x.ndim * 100 + x.size * 1000 + len(x) * 10000",
           "i64[] 26223"),
      CASE("y = zeros(x.shape[::-1] + x.shape[:-1], dtype=n.dtype)[0]", "i32[2, 2] 0 0 0 0"),
      CASE("y = clip(v, a_min=15, a_max=25).astype('uint8')", "u8[3] 15 20 25"),
      CASE("y = x.T.astype(np.int8)", "i8[3, 2] 1 4 2 5 3 6"),
      CASE("y = stack([x.shape == (M, 3), x.shape != (M,), two in (1, 2), two not in (2,)])",
           "bool[4] 1 1 1 0"),
      CASE("y = 0x_f + 0_0 + 1_0.0_1e0_1 + 01.5", "f32[] 116.6"),
      CASE("N = N + 1\nM = max(x, axis=1)\ny = M * N", "f32[2] 12 24"),
      CASE("s: f32[]\ns[] += v[i]\ny = s[]", "f32[] 60"),
  };
  check_cases(cases, COUNT_OF(cases));
}

static void types_promote(void) {
  static const Case cases[] = {
      CASE("y = where(t, 0.1, 1) * f64(v) + full(N, 0.2)", "f64[3] 1.2 20.2 3.2"),
      CASE("y = where(t, 0.1, 1)", "f64[3] 0.1 1 0.1", "outputs y: f64[N]"),
      CASE("h = where(t, 0.1, 1)\nh[0] = 2\ny = f64(h)[:2]", "f64[2] 2 1"),
      CASE("y = i8(n) + u8(1)", "i16[3] -6 1 6"),
      CASE("y = u32(1) + n", "i64[3] -6 1 6"),
      CASE("y = i8(n) * 100", "i8[3] 68 0 -12"),
      CASE("y = n * 0.5", "f32[3] -3.5 0 2.5"),
      CASE("y = n / 2", "f32[3] -3.5 0 2.5"),
      CASE("y = u8(v) / 1000", "f32[3] 0.01 0.02 0.03"),
      CASE("y = ids * f16(2)", "f16[3] 2 -2 0"),
      CASE("y = f16(v) + bf16(v)", "f32[3] 20 40 60"),
      CASE("y = n + N", "i64[3] -4 3 8"),
      CASE("y = f64(v) * 0.1 * sqrt(2)", "f64[3] 1.41421356237 2.82842712475 4.24264068712"),
      CASE("y = f64(v) * (0.1 if on else 2)", "f64[3] 1 2 3"),
      CASE("y = n + (1 if on else 0)", "i32[3] -6 1 6"),
      CASE("y = u64(t) * (2 ** 64 - 1)", "u64[3] 18446744073709551615 0 18446744073709551615"),
      CASE("y = ids - ids + -2 ** 63",
           "i64[3] -9223372036854775808 -9223372036854775808 -9223372036854775808"),
      CASE("y = 10 ** -2", "f32[] 0.01"),
      CASE("y = t + t", "bool[3] 1 0 1"),
      CASE("y = t * ~t", "bool[3] 0 0 0"),
      CASE("y = t + 1", "i64[3] 2 1 2"),
      CASE("y = t << t", "i8[3] 2 0 2"),
      CASE("y = where(t, 1, 0.5)", "f32[3] 1 0.5 1"),
      CASE("y = u64(-2 ** 63 // -1)", "u64[] 9223372036854775808"),
      CASE("y = nan_to_num(v, nan=f64(1))", "f32[3] 10 20 30"),
  };
  check_cases(cases, COUNT_OF(cases));
}

static void only_casts_and_stores_round(void) {
  static const Case cases[] = {
      CASE("y = f32(bf16(256) + 1)", "f32[] 257"),
      CASE("y = f32(bf16(bf16(256) + 1))", "f32[] 256"),
      CASE("y = f32(bf16(v) * 0.101)", "f32[3] 1.01 2.02 3.03"),
      CASE("y = f32(where(t, bf16(v), 257))", "f32[3] 10 257 30"),
      CASE("y = f32(sum(bf16(stack([256, 1, 1, 1]))))", "f32[] 259"),
      CASE("a = 257.0\nb = a", "bf16[] 256; f32[] 257", "outputs a: bf16[]; outputs b: f32[]"),
      CASE("a[i] = v[i] + 247\nb = a", "bf16[3] 256 268 276; f32[3] 257 267 277",
           "outputs a: bf16[N]; outputs b: f32[N]"),
      CASE("h: bf16[N] = v + 247\ny = f32(h)", "f32[3] 257 267 277"),
      CASE("y[0] += 256\ny[0] += a[i]", "bf16[1] 260", "outputs y: bf16[1]; a: bf16[4] = 1 1 1 1"),
      CASE("y = u8(v * 10 - 150)", "u8[3] 0 50 150"),
      CASE("y = i32(a)", "i32[3] 0 2147483647 -1", "a: f32[3] = nan inf -1.9"),
      CASE("y = bool(n)", "bool[3] 1 0 1"),
      CASE("y = bitcast(f32(1), u32)", "u32[] 1065353216"),
      CASE("y = bitcast(bf16(256) + 1, u16)", "u16[] 17280"),
      CASE("y = n", "i64[3] -7 0 5", "outputs y: i64[N]"),
      CASE("y = 200", "u8[] 200", "outputs y: u8[]"),
  };
  check_cases(cases, COUNT_OF(cases));
}

static void elementwise_functions_follow_numpy(void) {
  static const Case cases[] = {
      CASE("y = x + v", "f32[2, 3] 11 22 33 14 25 36"),
      CASE("y = x[:, :1] * v", "f32[2, 3] 10 20 30 40 80 120", "require N >= 1"),
      CASE("y = stack([n // 2, n % -2, n // 0, fmod(n, 2)])",
           "i32[4, 3] -4 0 2 -1 0 -1 0 0 0 -1 0 1"),
      CASE("y = a // b", "f32[6] -4 9 -0 inf -1 nan",
           "a: f32[6] = -7 1 0 1 -1 inf; b: f32[6] = 2 0.1 -3 0 inf 2"),
      CASE("y = a % b", "f32[5] 1 -1 -0 nan inf",
           "a: f32[5] = -7 7 4 1 -1; b: f32[5] = 2 -2 -2 0 inf"),
      CASE("y = stack([n ** 0, n ** 3, n ** i32(ids + 1), n ** i32(ids)])",
           "i32[4, 3] 1 1 1 -343 0 125 49 1 5 -7 0 1"),
      CASE("y = stack([v ** 2, v ** -1, (v * v) ** 0.5, 2 ** (v / 10)])",
           "f32[4, 3] 100 400 900 0.1 0.05 0.0333333 10 20 30 2 4 8"),
      CASE("y = sign(a)", "f32[4] -1 0 1 nan", "a: f32[4] = -2 -0 3 nan"),
      CASE("y = stack([sign(n), abs(n), floor(n), square(n)])",
           "i32[4, 3] -1 0 1 7 0 5 -7 0 5 49 0 25"),
      CASE("y = stack([floor(a), ceil(a), trunc(a), round(a)])", "f32[4, 2] -2 2 -1 3 -1 2 -2 2",
           "a: f32[2] = -1.5 2.5"),
      CASE("y = stack([isnan(a), isinf(a), isfinite(a), signbit(a), isneginf(a)])",
           "bool[5, 3] 1 0 0 0 1 0 0 0 1 0 1 1 0 1 0", "a: f32[3] = nan -inf -0"),
      CASE("y = stack([maximum(a, 2), fmax(a, 2), fmin(2, a)])", "f32[3, 2] nan 3 2 3 2 2",
           "a: f32[2] = nan 3"),
      CASE("y = nan_to_num(a, posinf=9)", "f16[3] 0 9 -65504", "a: f16[3] = nan inf -inf"),
      CASE("y = stack([round(v / 7, 2), round(v * 7, decimals=-2), rint(v / 4)])",
           "f32[3, 3] 1.43 2.86 4.29 100 100 200 2 5 8"),
      CASE("y = stack([clip(v, 15, 25), clip(v, None, 15), copysign(v, n)])",
           "f32[3, 3] 15 20 25 10 15 15 -10 20 30"),
      CASE("y = logaddexp(a, a)", "f32[3] 0.693147 -inf 1000.69", "a: f32[3] = 0 -inf 1000"),
      CASE("y = stack([rsqrt(two * 2), sigmoid(two - 2), exp2(two), log10(v[0]), hypot(N, 4)])",
           "f32[5] 0.5 0.5 4 1 5"),
      CASE("y = stack([rad2deg(arctan2(f64(1), 1)), cos(deg2rad(f64(60))), erf(f64(inf))])",
           "f64[3] 45 0.5 1"),
      CASE("y = stack([n > 0, n >= 0, logical_xor(n, t), logical_not(n)])",
           "bool[4, 3] 0 0 1 0 1 1 0 0 0 0 1 0"),
      CASE("y = max(1, two, -3) + min(N, two)", "i64[] 4"),
  };
  check_cases(cases, COUNT_OF(cases));
}

static void reductions_follow_numpy(void) {
  static const Case cases[] = {
      CASE("y = sum(x)", "f32[] 21"),
      CASE("y = sum(x, 0)", "f32[3] 5 7 9"),
      CASE("y = prod(x, axis=-1, keepdims=True)", "f32[2, 1] 6 120"),
      CASE("y = sum(x, axis=())", "f32[2, 3] 1 2 3 4 5 6"),
      CASE("y = stack([sum(t), sum(i8(v) * 4)])", "i64[2] 2 240"),
      CASE("y = sum(i8(v) * 4, dtype=i8)", "i8[] -16"),
      CASE("y = mean(n)", "f32[] -0.666667"),
      CASE("y = stack([var(v), var(v, ddof=1), std(v + 80000, ddof=1)])", "f32[3] 66.6667 100 10"),
      CASE("y = var(x, axis=0, keepdims=True)", "f32[1, 3] 2.25 2.25 2.25"),
      CASE("y = stack([max(n), min(n)])", "i32[2] 5 -7"),
      CASE("y = stack([any(n), all(n), max(t), min(t), any(none), all(none)])",
           "bool[6] 1 0 1 0 0 1"),
      CASE("y = stack([sum(none), prod(none), mean(none)])", "f32[3] 0 1 nan"),
      CASE("y = max(none)", FAILED_CHECK),
      CASE("y = max(none, initial=-2)", "f32[] -2"),
      CASE("y = max(x, axis=1, initial=4) + min((v[k] for k in range(N)), initial=0.5)",
           "f32[2] 4.5 6.5"),
      CASE("y = argmin(none)", FAILED_CHECK),
      CASE("y = argmax(a, axis=1)", "i64[3] 1 1 0",
           "a: f32[3, 3] = 1 5 5 9 nan nan -inf -inf -inf"),
      CASE("y = stack([argmin(a), argmin(a.T), argmax(a > 0)])", "i64[3] 2 1 0",
           "a: i8[2, 3] = 5 5 0 0 5 5"),
      CASE("y = cumsum(x, axis=0)", "f32[2, 3] 1 2 3 5 7 9"),
      CASE("y = cumsum(x)", "f32[6] 1 3 6 10 15 21"),
      CASE("y = stack([cumsum(t), cumprod(ids)])", "i64[2, 3] 1 1 2 1 -1 0"),
      CASE("y = x @ x.T", "f32[2, 2] 14 32 32 77"),
      CASE("y = concatenate([x @ v, v @ x.T, (v @ v)[None]])", "f32[5] 140 320 140 320 1400"),
      CASE("y = x[:, None, :] @ x.T[None]", "f32[2, 1, 2] 14 32 32 77"),
      CASE("y = i8(v) @ i8(v)", "i8[] 120"),
      CASE("y = t @ ~t", "bool[] 0"),
  };
  check_cases(cases, COUNT_OF(cases));
}

static void movement_follows_numpy(void) {
  static const Case cases[] = {
      CASE("y = x[1, ::-1]", "f32[3] 6 5 4"),
      CASE("y = a[1::2] - a[::2]", "f32[2] 1 4", "a: f32[2 * M] = 1 2 3 7"),
      CASE("y = a[1::2] - a[::2] + a[:K // 2] * a[K // 2:]", "f32[2] 4 18",
           "K = 4; a: f32[K] = 1 2 3 7; require K % 2 == 0"),
      CASE("y = v[-2:]", "f32[2] 20 30", "outputs y: f32[2]"),
      CASE("y = v[:4]", FAILED_CHECK, "outputs y: f32[4]"),
      CASE("y = v + concatenate([zeros(1), v[:-1]])", "f32[3] 10 30 50"),
      CASE("y = none + concatenate([zeros(1), none[:-1]])", FAILED_CHECK),
      CASE("y = v - v[:1]", "f32[3] 0 10 20"),
      CASE("y = where(v[-1:] > v, v[-1:], 0)", "f32[3] 30 30 0"),
      CASE("y = v - concatenate([v[:1], v[:-1]])", "f32[3] 0 10 10"),
      CASE("y = v - concatenate([v[-2:], v[:-2]])", "f32[3] -10 -10 20"),
      CASE("y = concatenate([v[1:], v[:-2], v[-9:9], v[2:1], v[5::-2], v[:0:-1]])",
           "f32[10] 20 30 10 10 20 30 30 10 30 20"),
      CASE("y = none[1:-1]", "f32[0]"),
      CASE("y = concatenate([v[:two], v[two:], v[::two]])", "f32[5] 10 20 30 10 30"),
      CASE("y = v[:two + 2]", FAILED_CHECK),
      CASE("y = v[two - 3:]", FAILED_CHECK),
      CASE("y = x[..., None, -1]", "f32[2, 1] 3 6"),
      CASE("y = v[3]", BAD_INDEX),
      CASE("y = v[two - 3]", BAD_INDEX),
      CASE("y = x[:, ids]", "f32[2, 3] 2 3 1 5 6 4"),
      CASE("y = x[ids, ids]", "f32[3] 5 6 1"),
      CASE("y = x[:, None][ids, :, 0]", "f32[3, 1] 4 4 1"),
      CASE("y = v[n]", BAD_INDEX),
      CASE("y = v[u64(ids)]", BAD_INDEX),
      CASE("y = concatenate([take(x, ids), take(x, 1, axis=1)])", "f32[5] 2 6 1 2 5"),
      CASE("y = take_along_axis(x, ids[None], axis=0)", "f32[1, 3] 4 5 3"),
      CASE("y = x.T.reshape(M, -1)", "f32[2, 3] 1 4 2 5 3 6"),
      CASE("y = reshape(x, (1, -1, two))", "f32[1, 3, 2] 1 2 3 4 5 6"),
      CASE("y = reshape(v, (-1, 2))", FAILED_CHECK),
      CASE("y = reshape(two, (1, 1))", "i64[1, 1] 2"),
      CASE("y = transpose(expand_dims(x, (0, -1)), (2, 0, 3, 1))", "f32[3, 1, 1, 2] 1 4 2 5 3 6"),
      CASE("y = squeeze(x[None, :, None]).swapaxes(0, 1).flatten()", "f32[6] 1 4 2 5 3 6"),
      CASE("y = squeeze(x, 0)", FAILED_CHECK),
      CASE("y = flip(x) + flip(x, 0)", "f32[2, 3] 10 10 10 4 4 4"),
      CASE("y = broadcast_to(n, (2, N))", "i32[2, 3] -7 0 5 -7 0 5"),
      CASE("y = concatenate((x, n[None], x[:0]))", "f32[3, 3] 1 2 3 4 5 6 -7 0 5"),
      CASE("y = stack([v, n], axis=-1)", "f32[3, 2] 10 -7 20 0 30 5"),
      CASE("a, b = split(x, 2)\ny = b - a", "f32[1, 3] 3 3 3"),
      CASE("a, b, c = split(v, [1, two])\ny = concatenate([c, b, a])", "f32[3] 30 20 10"),
      CASE("y = split(v, 2)[0]", FAILED_CHECK),
      CASE("y = concatenate([x, v], axis=None)", "f32[9] 1 2 3 4 5 6 10 20 30"),
      CASE("y = pad(n, (1, two), constant_values=9)", "i32[6] 9 -7 0 5 9 9"),
      CASE("y = pad(x[:1, :1], 1, 'constant')", "f32[3, 3] 0 0 0 0 1 0 0 0 0"),
      CASE("y = pad(n, (2, 1), 'edge')", "i32[6] -7 -7 -7 0 5 5"),
      CASE("y = pad(n, (4, 1), 'wrap')", "i32[8] 5 -7 0 5 -7 0 5 -7"),
      CASE("y = pad(n, (3, 2), 'reflect')", "i32[8] 0 5 0 -7 0 5 0 -7"),
      CASE("y = pad(n, (4, 1), 'symmetric')", "i32[8] 5 5 0 -7 -7 0 5 5"),
      CASE("y = pad(none, 1, 'edge')", FAILED_CHECK),
      CASE("y = pad(v, two - 3)", FAILED_CHECK),
      CASE("y = tile(n, (1, two))", "i32[1, 6] -7 0 5 -7 0 5"),
      CASE("y = repeat(x, 2, axis=0)[:, 0]", "f32[4] 1 1 4 4"),
      CASE("y = concatenate([arange(N), arange(5, 0, -2), arange(1, 6, two), arange(3, 1)])",
           "i64[9] 0 1 2 5 3 1 1 3 5"),
      CASE("y = concatenate([ones(2), full(1, v[1]), zeros_like(n), full_like(t, 2)])",
           "f32[9] 1 1 20 0 0 0 1 1 1"),
      CASE("y = linspace(-1, 1, 4, dtype=i32)", "i32[4] -1 -1 0 1"),
      CASE("y = linspace(0, 1, 50, dtype=f64)[-1] == 1", "bool[] 1"),
      CASE("y = concatenate([repeat(v, 0), tile(none, 2), tile(v, 0)])", "f32[0]"),
  };
  check_cases(cases, COUNT_OF(cases));
}

static void index_notation_reads(void) {
  static const Case cases[] = {
      CASE("y[j, i] = x[i, j] * 10 + i", "f32[3, 2] 10 41 20 51 30 61"),
      CASE("y[i] = i * i", "i64[4] 0 1 4 9", "outputs y: i64[N + 1]"),
      CASE("y[i] = v[i] - (v[i - 1] if i > 0 else 0)", "f32[3] 10 10 10"),
      CASE("y[i] = i + 1 < N and v[i + 1] > v[i]", "bool[3] 1 1 0"),
      CASE("y[i] = i == 0 or v[i - 1] > 10", "bool[3] 1 0 1", "outputs y: bool[N]"),
      CASE("y[i] = v[i] + v[-1]", "f32[3] 40 50 60"),
      CASE("y[i] = none[i] + none[0]", "f32[0]"),
      CASE("y[i] = v[i] / sum(v) + x.T[i, 0]", "f32[3] 1.16667 2.33333 3.5"),
      CASE("y[i] = v[ids[i]]", "f32[3] 20 30 10"),
      CASE("y[i] = v[ids[i] + 0]", BAD_INDEX),
      CASE("y[i] = v[n[i]] if 0 <= n[i] < N else -1", "f32[3] -1 10 -1"),
      CASE("y[i] = v[i + two]", BAD_INDEX, "outputs y: f32[M]"),
      CASE("y[i] = v[i + two - 1]", "f32[2] 20 30", "outputs y: f32[M]"),
      CASE("y[i] = v[i // k // k]", "f32[3] 10 10 10",
           "attrs k: i64 = 4294967296; require k > 0; outputs y: f32[N]"),
      CASE("y[i] = v[clip(i - 1, 0, N - 1)]", "f32[5] 10 10 20 30 30", "outputs y: f32[N + 2]"),
      CASE("y[i] = x[i // N, i % N]", "f32[6] 1 2 3 4 5 6", "outputs y: f32[M * N]"),
  };
  check_cases(cases, COUNT_OF(cases));
}

static void index_notation_reduces(void) {
  static const Case cases[] = {
      CASE("y[i, j] = sum(x[i, k] * x[j, k] for k in range(N))", "f32[2, 2] 14 32 32 77"),
      CASE("y = sum(x[i, j] for i in range(M) for j in range(N) if j != i)", "f32[] 15"),
      CASE("y = sum(x[i, j] for i in range(M) for j in range(i + 1, N))", "f32[] 11"),
      CASE("y[i] = v[i] + sum(v[k] for k in range(i))", "f32[3] 10 30 60"),
      CASE("y[i] = v[i] / sum(v[i] for i in range(N))", "f32[3] 0.166667 0.333333 0.5"),
      CASE("y = sum(v[k] * (k + 1) for k in range(N - 1, -1, -2))", "f32[] 100"),
      CASE("y[i] = mean(v[k] for k in range(max(0, i - 1), min(N, i + 2))) + 0 * v[i]",
           "f32[3] 15 20 25"),
      CASE("y = stack([mean(v[k] for k in range(N) if k), var(v[k] for k in range(N) if t[k])])",
           "f32[2] 25 100"),
      CASE("y[i] = max(n[k] for k in range(i + 1))", "i32[3] -7 0 5", "outputs y: i32[N]"),
      CASE("y[i] = max(n[k] for k in range(i)) if i else 9", "i32[3] 9 -7 0", "outputs y: i32[N]"),
      CASE("y[i] = max(n[k] for k in range(i))", FAILED_CHECK, "outputs y: i32[N]"),
      CASE("y[i] = max(k for k in range(E)) if v[i] < 0 else 1", "i64[3] 1 1 1"),
      CASE("y = sum(v[k] for k in range(two, 0, -1))", "f32[] 50"),
      CASE("y = max(k for k in range(E))", FAILED_CHECK),
      CASE("y = max(v[k] for k in range(N) if off)", "f32[] -inf"),
      CASE("y = argmax(v[k] for k in range(1, N))", "i64[] 1"),
      CASE("y = stack([argmax(-inf for k in range(N) if k), argmin(k for k in range(N) if off)])",
           "i64[2] 1 -1"),
      CASE("y = argmax(x[i, j] % 5 for j in range(N) for i in range(M))", "i64[] 1"),
      CASE("y = sum(max(x[i, j] for j in range(N)) for i in range(1, M))", "f32[] 6"),
      CASE("y[i] = sum(sum(x[r, j] for r in range(M)) for j in range(i))", "f32[3] 0 5 12",
           "outputs y: f32[N]"),
      CASE("y[i] = sum(sum(v[i - j] for r in range(j)) for j in range(i + 1))", "f32[3] 0 10 40",
           "outputs y: f32[N]"),
      CASE("y[s] = sum(v[r] for r in range(at[s], at[s + 1]))", "f32[3] 30 0 30",
           "at: i32[4] = 0 2 2 3; outputs y: f32[3]"),
      CASE("y[s] = sum(v[r] for r in range(at[s]))", BAD_INDEX, "at: i32[1] = 4"),
      CASE("y[i] = sum(sum(x[i - 1, k] for k in range(N)) for j in range(i))", "f32[3] 0 6 30",
           "outputs y: f32[M + 1]"),
      CASE("y = sum(sum(v[k + 5] for k in range(N)) for j in range(E))", "f32[] 0"),
      CASE("y[i] = none[i] / sum(none[k] for k in range(3))", "f32[0]"),
      CASE("y[i] = v[i] / sum(none[k] for k in range(3))", BAD_INDEX),
  };
  check_cases(cases, COUNT_OF(cases));
}

static void stores_touch_only_their_elements(void) {
  static const Case cases[] = {
      CASE("y[ids[i]] += v[i]", "f32[2] 30 30", "outputs y: f32[M]"),
      CASE("y[ids[i]] = v[i]", "f32[2] 30 20", "outputs y: f32[M]"),
      CASE("y[ids[i]] += 1", "i32[2] 1 2", "outputs y: i32[M]"),
      CASE("y[ids[i]] = maximum(y[ids[i]], -n[i])", "i32[2] 0 7", "outputs y: i32[M]"),
      CASE("y[n[i]] = v[i]", BAD_INDEX, "outputs y: f32[N]"),
      CASE("y[i] += x[i, j]", "f32[2] 6 15"),
      CASE("y[i] += x[i, j] > 2", "i64[2] 1 3"),
      CASE("y[0] = bf16(y[0] + v[i] + 246)", "bf16[1] 796", "outputs y: bf16[1]"),
      CASE("y[i, i] = 1", "f32[2, 2] 1 0 0 1", "outputs y: f32[M, M]"),
      CASE("h: f32[N + 1]\nh[i + 1] = v[i]\nh[0] -= 1\ny = h", "f32[4] -1 10 20 30"),
      CASE("y = v\ny[i] = y[i] * 2\ny[ids[i]] *= 2", "f32[3] 40 80 120"),
      CASE("y = x\ny[:, 1:] = v[1:]\ny[0, 0] = y[1, 0]", "f32[2, 3] 4 20 30 4 20 30"),
      CASE("h[two + i] = v[i]", "f32[6] 1 1 10 20 30 1", "inouts h: f32[6] = 1 1 1 1 1 1"),
      CASE("h[two + i] = v[i]", BAD_INDEX, "inouts h: f32[M + 2] = 1 1 1 1"),
      CASE("if ids[i] >= 0: h[ids[i]] = v[i]", "f32[3] 30 10 3", "inouts h: f32[N] = 1 2 3"),
      CASE("if h[i] > 1: h[i] = 0", "f32[3] 1 0 0", "inouts h: f32[N] = 1 2 3"),
      CASE("if t[i]:\n  y[i] = v[i]\nelif i > 5: y[i] = 0\nelse:\n  y[i] = -1", "f32[3] 10 -1 30"),
      CASE("if t[i]: y[0] = i", "i64[1] 2", "outputs y: i64[1]"),
      CASE("if off: h[two + 5] = 0", "f32[3] 1 2 3", "inouts h: f32[N] = 1 2 3"),
      CASE("old = h\nh[i] = old[N - 1 - i]\ny = old", "f32[3] 3 2 1; f32[3] 1 2 3",
           "inouts h: f32[N] = 1 2 3; outputs y: f32[N]"),
      CASE("y = h", "f32[1] 7; f32[1] 7", "inouts h: f32[1] = 7; outputs y: f32[1]"),
  };
  check_cases(cases, COUNT_OF(cases));
}

static void masks_select_elements(void) {
  static const Case cases[] = {
      CASE("y = v[t]", "f32[3] 10 30 0; i64[] 2", "outputs y: f32[K <= N]"),
      CASE("y = x[x > 2] * 2 + x[x > 2]", "f32[6] 9 12 15 18 0 0; i64[] 4",
           "outputs y: f32[K <= M * N]"),
      CASE("y = x[:, t].T", "f32[3, 2] 1 4 3 6 0 0; i64[] 2", "outputs y: f32[K <= N, M]"),
      CASE("i, j = nonzero(x % 2)\ny = i * 10 + j", "i64[4] 0 2 11 0; i64[] 3",
           "outputs y: i64[K <= 4]"),
      CASE("y = argwhere(x > 4)", "i64[2, 2] 1 1 1 2; i64[] 2", "outputs y: i64[K <= 2, 2]"),
      CASE("y = v[:two]", "f32[3] 10 20 0; i64[] 2", "outputs y: f32[K <= N]"),
      CASE("y = concatenate([v[t], v[~t]])", "f32[3] 10 30 20; i64[] 3", "outputs y: f32[K <= N]"),
      CASE("y = mean(v[t]) + len(v[t]) + v[t][-1] + argmax(v[t])", "f32[] 53"),
      CASE("y = sum(v[n[n == 0]])", "f32[] 10"),
      CASE("y = sum(none[none > 0]) + len(flatnonzero(none))", "f32[] 0"),
      CASE("s = v[v > 99]\ny = max(s) if len(s) > 0 else -1", "f32[] -1"),
      CASE("y = max(v[v > 99])", FAILED_CHECK),
      CASE("y = v[t][2]", BAD_INDEX),
      CASE("y = sum(v[:ids[0]]) + 2 * sum(v[ids[0]:])", "f32[] 110"),
      CASE("y = sum(v[:n[2]])", FAILED_CHECK),
      CASE("y = sum(v[:n[0]]) if off else 1", "f32[] 1"),
      CASE("s = v[t]\nh[i] = s[i] + (h[i - 1] if i > 0 else 0)\ny = h[-1]", "f32[] 40"),
      CASE("e = (n + 2)[n == 0]\nh[i] = sum(v[r] for r in range(e[i]))\ny = sum(h)", "f32[] 30"),
      CASE("y = copy(x)\ny[x > 4] = 0\ny[y[:, 0] < 2] += 1", "f32[2, 3] 2 3 4 4 0 0"),
      CASE("y = zeros(N)\ny[t] = cumsum(v[t])", "f32[3] 10 0 40"),
  };
  check_cases(cases, COUNT_OF(cases));
}

static void lists_are_written_out(void) {
  static const Case cases[] = {
      CASE("y = sum([n, n, n])", "i32[3] -21 0 15"),
      CASE("y = sum([t, t])", "i64[3] 2 0 2"),
      CASE("y = max([v, 25 - v], axis=0)", "f32[3] 15 20 30"),
      CASE("y = stack([v[k] * j for k in range(2, 0, -1) for j in (1, 2, 3) if j != k])",
           "f32[4] 30 90 40 60"),
      CASE("p = [v, 2 * v]\ny[i] = sum(p[k][i] * k for k in range(len(p)))", "f32[3] 20 40 60"),
      CASE("y = max(1, 2) + np.max([3, 4])", "i64[] 6"),
  };
  check_cases(cases, COUNT_OF(cases));
}

static void only_the_chosen_branch_counts(void) {
  static const Case cases[] = {
      CASE("y = v if b is None else v + b", "f32[3] 10 20 30", "b: f32[N]?"),
      CASE("y = v if b is None else v + b", "f32[3] 11 22 33", "b: f32[N]? = 1 2 3"),
      CASE("y[i] = v[i] + (b[ids[i]] + max(b) if b is not None else 0)", "f32[3] 10 20 30",
           "b: f32[N]?"),
      CASE("y = b is not None and b[0] > 0", "bool[] 0", "b: f32[N]?"),
      CASE("if b is None: b = ones(N)\ny = b", "f32[3] 1 1 1", "b: f32[N]?"),
      CASE("y = v\nif on:\n  y = y + 1\n  if off: y = y * 2\nelse:\n  y[0] = 0", "f32[3] 11 21 31"),
      CASE("if v[0] > 10: y = 1\nelif two == 2: y = 2\nelse: y = 3", "i64[] 2"),
      CASE("y = n if x.ndim == 2 else no_such_name", "i32[3] -7 0 5"),
      CASE("if on: M, N = x.shape\ny = zeros(N)", "f32[3] 0 0 0"),
      CASE("y = max(none) if E > 0 else -1", "f32[] -1"),
      CASE("y = max(none) if on else -1", FAILED_CHECK),
      CASE("y = v[7] if off else v[0]", "f32[] 10"),
      CASE("y = v[n[2]] if n[2] < N else -1", "f32[] -1"),
      CASE("y = sum(v[:two + 9]) + sum(reshape(v, (2, 2))) + sum(zeros(-two)) if off else 0",
           "f32[] 0"),
  };
  check_cases(cases, COUNT_OF(cases));
}

static void signatures_are_checked_on_entry(void) {
  static const Case cases[] = {
      CASE("y = v", FAILED_CHECK, "require N % 2 == 0"),
      CASE("y = v", BAD_SIZE, "a: f32[N - 4]"),
      CASE("y = v", FAILED_CHECK, "a: f32[N - 4]; require N >= 4"),
      CASE("y = v + a", "f32[3] 11 22 33", "K = 3; a: f32[K] = 1 2 3; require K == N"),
      CASE("y = reshape(a, (M, N)) + x", "f32[2, 3] 2 3 4 5 6 7",
           "K = 6; a: f32[K] = 1 1 1 1 1 1; require K == M * N"),
      CASE("y[i] = v[i * two]", "f32[2] 10 30", "outputs y: f32[(N - 1) // two + 1]"),
      CASE("y = v * scale", "f32[3] 5 10 15", "attrs scale: f32 = 0.5; require scale > 0"),
      CASE("y = big > 5", "bool[] 1", "attrs big: u64 = 18446744073709551615; require big > 5"),
  };
  check_cases(cases, COUNT_OF(cases));
}

static const char *signature_of(const Function *function) {
  Text names = {.arena = test_arena()};
  text_format(&names, "%s:", function_name(function));
  FOR_EACH (param, function->params)
    text_format(&names, " %s %s", type_name(param->type), param->name);
  return text_string(&names);
}

static void generics_and_parameters_keep_their_order(void) {
  Functions functions = compile_text("kiln: 1\nops:\n  f:\n    doc: Adds.\n"
                                     "    attrs:\n      k: i32 = -2 ** 3\n      e: T = 1 / 4\n"
                                     "    outputs:\n      y: T[P, W]\n"
                                     "    inouts:\n      h: i8[Q + k]\n"
                                     "    inputs:\n      x: T[B * A, W]\n"
                                     "    generic: {T: [f32, float64], W: [4, 8]}\n"
                                     "    body: y[p, w] = x[0, w] if T == f32 else W\n");
  REQUIRE(functions.count == 4);
  EXPECT_STRING(function_name(functions.items[1]), "f_f32_8");
  const Function *third = functions.items[2];
  EXPECT_STRING(signature_of(third),
                "f_f64_4: f64 x i8 h f64 y i64 B i64 A i64 Q i64 P i32 k f64 e");
  EXPECT_STRING(third->doc, "Adds.");
  EXPECT_INT(third->params.items[7]->default_value.bits, -8);
  EXPECT_NEAR(scalar_to_double(third->params.items[8]->default_value), 0.25, 0);
}

// Says which guards hold, as a string of 0 and 1, by testing each as the one check.
static const char *guards_that_hold(const Function *function, const Argument *arguments) {
  Text verdicts = {.arena = test_arena()};
  FOR_EACH (guard, function->guards) {
    Function probe = *function;
    probe.checks.items = &(Check){.condition = guard.condition};
    probe.checks.count = 1;
    text_put(&verdicts, find_failed_check(&probe, arguments) ? "0" : "1");
  }
  return text_string(&verdicts);
}

static void guards_test_the_arguments(void) {
  const Function *function =
      compile_text("ops:\n  f:\n    generic: {T: f32}\n    inputs:\n      x: T[N]\n      b: T[N]?\n"
                   "    attrs: {flag: bool}\n    outputs: [y]\n    body: y = x\n    specialize:\n"
                   "      - N in (4, 8)\n      - N not in [4]\n      - 2 < N <= 4\n"
                   "      - N % 8 == 0 and not flag\n      - b is None\n      - aligned(x, 64)\n"
                   "      - T == f32 and x.ndim == 1\n      - T in (f16, bf16)\n      - |\n"
                   "        flag or  # either\n        x.shape[0] > 4\n")
          .items[0];
  static _Alignas(64) float data[2];
  Argument small[] = {
      {.data = data}, {0}, {0}, {.scalar = {TYPE_I64, 4}}, {.scalar = {TYPE_BOOL, 0}}};
  EXPECT_STRING(guards_that_hold(function, small), "101011100");
  Argument large[] = {{.data = data + 1},
                      {.data = data},
                      {0},
                      {.scalar = {TYPE_I64, 8}},
                      {.scalar = {TYPE_BOOL, 0}}};
  EXPECT_STRING(guards_that_hold(function, large), "110100101");
  EXPECT_STRING(function->guards.items[3].text, "N % 8 == 0 and not flag");
  EXPECT(decide(NULL, function->guards.items[6].condition) == ALWAYS);
  EXPECT(decide(NULL, function->guards.items[7].condition) == NEVER);
}

static void expect_doubles(const void *bytes, size_t length) {
  Map values = {.arena = test_arena()};
  map_put_named(&values, "x", "1 2");
  Functions functions = compile(bytes, length);
  EXPECT_STRING(run(LAST(functions), &values), "f32[2] 2 4");
}

#define HEAD "ops:\n  f:\n    inputs:\n      x: f32[2]\n    outputs: [y]\n"

static void every_way_of_saving_reads_alike(void) {
  static const char *const texts[] = {
      "\xef\xbb\xbf" HEAD "    body: y = x + x  # \xe4\xba\x8c\xe5\x80\x8d",
      "ops:\r\n  f:\r\n    inputs: {x: 'f32[2]'}\r\n    outputs: [y]\r\n    body: |\r\n      t = "
      "x\r\n      y = t * 2\r\n",
      HEAD "    body: \"t = x\\ny = t \\x2a 2\"",
      HEAD "    body: >\n      y = x\n      * 2",
      HEAD "    body:\n      - t = x\n      - y = t * 2",
      "{\"ops\": {\"f\": {\"inputs\": {\"x\": \"f32[2]\"}, \"outputs\": [\"y\"], \"body\": \"y = 2 "
      "* x\"}}}",
      "ops:\n  f: &f\n    inputs:\n      x: f32[2]\n    outputs: [y]\n    body: y = x\n  g:\n    "
      "body: y = 2 * x\n    <<: *f",
  };
  for (int i = 0; i < COUNT_OF(texts); i++)
    expect_doubles(texts[i], strlen(texts[i]));
  const char plain[] = HEAD "    body: y = 2 * x";
  for (int is_big_endian = 0; is_big_endian < 2; is_big_endian++) {
    unsigned char wide[2 * sizeof plain] = {0};
    wide[is_big_endian] = 0xff;
    wide[!is_big_endian] = 0xfe;
    for (size_t i = 0; plain[i]; i++)
      wide[2 + 2 * i + is_big_endian] = (unsigned char)plain[i];
    expect_doubles(wide, sizeof wide);
  }
}

static void long_bodies_stay_shallow(void) {
  Text body = {.arena = test_arena()};
  text_put(&body, "s = two\nh = v\nc = 0\np = (two,)\n");
  for (int i = 0; i < 5000; i++)
    text_put(&body,
             "s = s + s - s + 1\nh = h + 1\nc = 0 if c else 1 if on else 2\np = (p[0] + 1,)\n");
  text_put(&body, "y = h + s + c + p[0]");
  check_cases(&(Case){text_string(&body), "f32[3] 15014 15024 15034", ""}, 1);
}

TEST_MAIN(TEST(syntax_is_pythons), TEST(types_promote), TEST(only_casts_and_stores_round),
          TEST(elementwise_functions_follow_numpy), TEST(reductions_follow_numpy),
          TEST(movement_follows_numpy), TEST(index_notation_reads), TEST(index_notation_reduces),
          TEST(stores_touch_only_their_elements), TEST(masks_select_elements),
          TEST(lists_are_written_out), TEST(only_the_chosen_branch_counts),
          TEST(signatures_are_checked_on_entry), TEST(generics_and_parameters_keep_their_order),
          TEST(guards_test_the_arguments), TEST(every_way_of_saving_reads_alike),
          TEST(long_bodies_stay_shallow), TEST(calls_bind_their_arguments),
          TEST(calls_update_inouts), TEST(einsum_follows_numpy),
          TEST(complex_arithmetic_follows_numpy), TEST(complex_tensors_move_and_store),
          TEST(fourier_functions_follow_numpy), TEST(narrow_products_take_the_wider_type),
          TEST(narrow_products_wrap_where_their_type_is_fixed), TEST(floats_from_integers_take_f64),
          TEST(floats_round_where_their_type_is_fixed), TEST(long_weak_chains_widen),
          TEST(matrix_functions_follow_numpy), TEST(sorts_are_stable_with_nan_last),
          TEST(medians_and_searches_follow_numpy), TEST(unique_follows_numpy),
          TEST(std_samples_and_suppresses), TEST(recurrences_run_in_order),
          TEST(loops_carry_values), TEST(loops_jump), TEST(counters_outlive_loops),
          TEST(loops_keep_python_floats), TEST(declared_tensors_start_as_zeros),
          TEST(loops_subscript_as_numpy_does), TEST(loops_take_pythons_spellings),
          TEST(sizes_are_read_from_tensors), TEST(only_the_taken_side_checks_its_sizes),
          TEST(reductions_nest_in_ranges_from_data), TEST(std_activations_match_pytorch),
          TEST(std_norms_match_pytorch), TEST(std_losses_match_pytorch),
          TEST(std_layers_match_pytorch), TEST(std_recurrent_layers_match_pytorch),
          TEST(std_factors_and_solves_invert_products), TEST(std_optimizers_match_pytorch),
          TEST(std_edges_match_pytorch), TEST(std_bits_are_as_published))
