// What calls of ops mean.
#include "tests/language/cases.h"
#include "tests/language/topics.h"
#include "tests/support/harness.h"

static const char callees[] =
    "ops:\n"
    "  affine:\n    generic: {T: [bf16, f32, i64]}\n"
    "    inputs: {x: 'T[..., K]', bias: 'T[K]?'}\n    attrs: {scale: T = 2}\n    outputs: [y]\n"
    "    body: y = x * scale if bias is None else x * scale + bias\n"
    "  extremes:\n    inputs: {x: f32}\n    params: {axis: -1, of: all}\n    outputs: [low, high]\n"
    "    body: low, high = (min(x, axis), max(x, axis)) if of == 'all' else (0, 1)\n"
    "  pairs:\n    inputs: {x: 'f32[2 * H + 1]'}\n    outputs: {y: 'f32[H]'}\n"
    "    body: y[i] = x[2 * i] + x[2 * i + 1]\n"
    "  count:\n    generic: {STEP: [1, 2]}\n    outputs: {y: 'i64[L]'}\n    body: y[i] = STEP * i\n"
    "  width:\n    generic: {W: [3, 4]}\n    inputs: {x: 'f32[W]'}\n    outputs: [y]\n"
    "    body: y = u8(1) * W\n"
    "  first:\n    inputs: {x: 'f32[K]'}\n    outputs: [y]\n    require: [K > 0]\n"
    "    body: y = x[0]\n"
    "  third:\n    inputs: {x: 'f32[K]'}\n    outputs: {y: 'bf16[K]'}\n    body: y = x / 3\n"
    "  relu:\n    inputs: {x: f32}\n    outputs: [y]\n    body: y = relu(x) + 1\n"
    "  sum:\n    inputs: {x: f32}\n    outputs: [y]\n    body: y = x\n"
    "  bump:\n    inouts: {h: 'f32[K]'}\n    attrs: {at: i64}\n    outputs: [old]\n"
    "    body: old = h[at]; h[at] += 1\n"
    "  look_up:\n    inputs: {table: 'f32[K]', k: i64}\n    outputs: [y]\n    body: y = table[k]\n"
    "  halves:\n    inputs: {x: 'f32[K]'}\n    outputs: {ys: 'f32[K // 2] * 2'}\n"
    "    require: ['aligned(ys[1], 16)', 'ys[0].size > 0']\n    body: ys = split(x, 2)\n"
    "  clobber:\n    generic: {T: [f32], C: [2]}\n    inputs: {x: 'T[K]'}\n"
    "    outputs: {ys: 'T[K] * C'}\n    body: T, C, K = x.shape[0], 1, 7; ys = [x * T, x * K + C]\n"
    "include: [std]\n";

void calls_bind_their_arguments(void) {
  static const Case cases[] = {
      CASE("y = affine(v)", "f32[3] 20 40 60"),
      CASE("y = affine(x[None], v, scale=two)", "f32[1, 2, 3] 12 24 36 18 30 42"),
      CASE("y = affine(bias=None, x=n)", "i64[3] -14 0 10"),
      CASE("y = affine(bf16(v), v, scale=v[0])", "f32[3] 110 220 330"),
      CASE("y = affine(f16(v))", "f32[3] 20 40 60"),
      CASE("y = affine(bf16(v), T=f32)", "f32[3] 20 40 60"),
      CASE("y = affine(v, b)", "f32[3] 21 42 63", "b: f32[N]? = 1 2 3"),
      CASE("y = affine(v, b)", "f32[3] 20 40 60", "b: f32[N]?"),
      CASE("a, b = extremes(x)\ny = b * a", "f32[2] 3 24"),
      CASE("y = extremes(x, axis=(0, 1))[1] + extremes(x, of='none')[1]", "f32[] 7"),
      CASE("y = pairs(v)", "f32[1] 30"),
      CASE("y = pairs(v[1:])", FAILED_CHECK),
      CASE("y = pairs(v[1:]) [0] if off else 0", "f32[] 0"),
      CASE("y = count(L=N + 1, STEP=2)", "i64[4] 0 2 4 6"),
      CASE("y = width(zeros(4))", "u8[] 4"),
      CASE("y = first(none)", FAILED_CHECK),
      CASE("y = first(none) if E > 0 else -1", "f32[] -1"),
      CASE("y = halves(v[1:])[1]", "f32[1] 30"),
      CASE("y = halves(none)[1]", FAILED_CHECK),
      CASE("y = third(v) * 3", "f32[3] 10 20 30", "outputs y: f32[N]"),
      CASE("y = relu(v - 20) + sum(v)", "f32[3] 61 61 71"),
      CASE("y[i] = relu(v[i] - 20) + (first(v) if i > 0 else 0)", "f32[3] 1 11 21"),
      CASE("y[i] = look_up(v, n[i]) if n[i] == 0 else -1", "f32[3] -1 10 -1"),
      CASE("M, N = x.shape\nx = copy(x)\nx[0] = 0\ny = x", "f32[2, 3] 0 0 0 4 5 6"),
      CASE("y = concatenate(clobber(v))", "f32[6] 30 60 90 71 141 211"),
  };
  write_file("callees.yaml", callees);
  check_cases_including("callees.yaml", cases, COUNT_OF(cases));
}

void calls_update_inouts(void) {
  static const char inout[] = "inouts h: f32[N] = 1 2 3";
  static const Case cases[] = {
      CASE("bump(h, at=1); bump(at=two, h=h)", "f32[3] 1 3 4", inout),
      CASE("if off: bump(h, at=9)\nelse: bump(h, at=0)", "f32[3] 2 2 3", inout),
      CASE("w = v\nold = bump(w, at=0)\ny = w * old - v", "f32[3] 100 180 270"),
      CASE("g[0] = 257\ny = g - 256", "bf16[2] 256 2; bf16[2] 1 -254",
           "inouts g: bf16[2] = 1 2; outputs y: bf16[2]"),
      CASE("g[1:] += 255\ng[1:] += 1", "bf16[2] 1 258", "inouts g: bf16[2] = 1 2"),
      CASE("g[ids[i] * 0] += 1", "bf16[1] 260", "inouts g: bf16[1] = 256"),
  };
  write_file("callees.yaml", callees);
  check_cases_including("callees.yaml", cases, COUNT_OF(cases));
}
