// Gradients: their values, the kernels that compute them, and the refusals.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/grad/differences.h"
#include "tests/grad/generate.h"
#include "tests/support/process.h"

static void differentiates_every_function(void) {
  static const char *const formulas[] = {"-x",
                                         "abs(x)",
                                         "sqrt(x + 2)",
                                         "rsqrt(x + 2)",
                                         "exp(x)",
                                         "exp2(x)",
                                         "expm1(x)",
                                         "log(x + 2)",
                                         "log2(x + 2)",
                                         "log10(x + 2)",
                                         "log1p(x / 2)",
                                         "cbrt(x - 2)",
                                         "sin(x)",
                                         "cos(x)",
                                         "tan(x)",
                                         "arcsin(x / 2)",
                                         "arccos(x / 2)",
                                         "arctan(x)",
                                         "sinh(x)",
                                         "cosh(x)",
                                         "tanh(x)",
                                         "arcsinh(x)",
                                         "arccosh(x + 3)",
                                         "arctanh(x / 2)",
                                         "erf(x)",
                                         "sigmoid(x)",
                                         "x * z - z",
                                         "x / (z + 2)",
                                         "(x + 2) ** z",
                                         "x ** 3",
                                         "x ** 7",
                                         "hypot(x, z)",
                                         "arctan2(x, z)",
                                         "fmod(5 * x, z + 2)",
                                         "5 * x % (z + 2)",
                                         "5 * x // (z + 2)",
                                         "maximum(x, z)",
                                         "minimum(x, z)",
                                         "fmax(x, z)",
                                         "clip(x, -0.5, abs(z))",
                                         "copysign(x, z)",
                                         "logaddexp(x, z)",
                                         "sign(x) + floor(x) + round(z)",
                                         "x * i32(3 * z)",
                                         "where(x > z, x * x, sin(z))"};
  for (int i = 0; i < COUNT_OF(formulas); i++)
    check_gradient(arena_format(test_arena(), "y = %s", formulas[i]), (uint64_t)i, INTERPRETED);
}

#define CONVOLVE(subscripts, shape)                                                                \
  "y: f64[K, " shape "]\ny[o, i, j] = sum(image[c, " subscripts "] * taps[o, c, r, q] "            \
  "for c in range(K) for r in range(3) for q in range(3))"
#define SOFTMAX "e = exp(x - max(x, axis=1, keepdims=True))\ny = e / sum(e, axis=1, keepdims=True)"
#define LAYER_NORM                                                                                 \
  "y = (x - mean(x, axis=1, keepdims=True)) * rsqrt(var(x, axis=1, keepdims=True) + 0.1) * v"

// Between them, these reach each rule of the sweep.
static const char *const bodies[] = {
    "y = tanh(x @ w if bias is None else (x + bias) @ w)",
    CONVOLVE("i + r, j + q", "M + 2, N + 2"),
    CONVOLVE("2 * i + r, 2 * j + q", "(M + 3) // 2, (N + 3) // 2"),
    SOFTMAX,
    LAYER_NORM,
    "y = abs(np.fft.rfft(x * v, 24)) + sum(angle(exp(s * 1j) / (2 + sqrt(z + 3j))))",
    "y = np.fft.irfft(np.fft.fft(x + 1j * z, 17), 10)",
    "c = pad(x, (0, 4))[arange(4)][:, arange(4)]; y = (fft(c) * fft(c, axis=0)).imag",
    "y = abs(np.fft.fft(v, N + 1) + 3j)",
    "y[k, j] = tanh(x[ids[k], j]) * v[j]",
    "y[i] = sum(v[r] * x[i, r] for r in range(at[i], at[i + 1]))",
    "y = where(arange(M)[:, None] >= arange(M), x @ z.T, 0) @ z",
    "y = sort(x, 0) * median(z, 1, keepdims=True) + sum(topk(v, min(N, 2))[0] ** 2)",
    "y = sum(cumsum(sort(x[x > z]))) + sum(unique(v) ** 2)",
    "y = prod(x, axis=0) + cumsum(z, axis=1) * max(x, axis=1, keepdims=True)",
    "y = x\ny[ids[k], j] = w[j, k] * z[ids[k], j]",
    "y[i, j] = tanh(x[i, j] * (y[i - 1, j] if i > 0 else v[j]) + z[i, j])",
    "y[i, j] = tanh(x[i, j] + sum(y[i - 1, k] * v[k] * z[i, j] for k in range(N) if i > 0))",
    "y = old * x\nold = old + y\ny = y * old",
};

static const char *const further_bodies[] = {
    "y = x * x.sum() * s",
    "y = std(x * v) + mean(x, axis=0)",
    "y = x[::-1, 1::2] * x[0, 0]",
    "y = reshape(transpose(image, (1, 0, 2)), (-1, K))",
    "y = reshape(x, -1)[::3]",
    "y = stack([x, z * x, x], axis=1)",
    "y = pad(x, 2, mode='edge') * pad(z, 2, mode='reflect') * pad(x, 2, mode='wrap')",
    "y = take_along_axis(x, argmax(z, axis=1, keepdims=True), axis=1)",
    "y[i] = x[i, i % N] * x[i, argmin(z, axis=1)[i]]",
    "y: f64[M, N]\ny[i, j] = max(image[0, i + r, j + q] for r in range(3) for q in range(2))",
    "y: f64[M, N]\ny[i, j] = sum(x[i, k] * z[k % M, j] for k in range(j + 1))",
    "y[i] = max(x[i, k] * z[i, k] + s for k in range(N) if k != 1)",
    "y: f64[M, N]\ny[ids[k], j] += sin(w[j, k])\ny = y * x",
    "y = x\ny[ids[k], j] = maximum(y[ids[k], j], w[j, k])",
    "y = x\ny[ids[k], j] *= w[j, k]",
    "y = x\ny[ids[k], j] /= 2 + w[j, k]",
    "y = x\ny[1:, ::2] = sin(y[1:, ::2]) * s",
    "y = x\nif z[i, j] > 0: y[i, j] = y[i, j] * log(z[i, j] + 0.5)",
    "y = cumprod(x, axis=1)",
    "y[i, j] = x[i, j] + maximum(y[i - 1, j] if i else 0, y[i, j + 1] if j < N - 1 else s)",
    "y[i, j] = x[i, j] + (max(y[i - 1, k] * z[i, k] for k in range(N)) if i > 0 else v[j])",
    "y[i, j] = x[i, j] - sum(y[i, k] * v[j - k] for k in range(j)) * (y[i, 0] if j else 1) / N",
    "y: f64[M, N]\nif z[i, j] > 0: y[i, j] = x[i, j] * (y[i - 1, j] if i > 0 else 1) + s",
    "y[i, j] = x[i, j] * (y[i, j + 1] if j < N - 1 else s) + z[i, j]",
    "y[i, j] = sin(x[i, j] + (y[i, j - 1] * y[i, j - 2] if j > 1 else z[i, j]))",
    "y[i, j] = maximum(x[i, j], y[i, j - 1] - 0.1 if j > 0 else -1)",
    "y = x * sum(sin(x[z > 0]))",
    "y = einsum('ij,jk,lk->il', x, w, w)",
    "m = max(x, axis=1, keepdims=True)\ny = m + log(sum(exp(x - m), axis=1, keepdims=True))",
    "m = max(x, axis=1, keepdims=True)\ny = log(sum(exp(x - m), axis=1, keepdims=True))",
    "e = exp(x - max(x, axis=1, keepdims=True))\ny = e / sum(e, axis=0, keepdims=True)",
    "e = exp(x - max(x, axis=1, keepdims=True))\ny = e / (1 + sum(e, axis=1, keepdims=True))",
};

static void agrees_with_finite_differences(void) {
  for (int i = 0; i < COUNT_OF(bodies); i++)
    check_gradient(bodies[i], (uint64_t)i, COMPILED);
  for (int i = 0; i < COUNT_OF(further_bodies); i++)
    check_gradient(further_bodies[i], (uint64_t)i, INTERPRETED);
}

static int setting(const char *name, int fallback) {
  const char *value = getenv(name);
  return value ? (int)strtol(value, NULL, 10) : fallback;
}

static void agrees_on_random_programs(void) {
  int first = setting("KILN_SEED", 0);
  int end = first + setting("KILN_PROGRAMS", 200);
  for (int seed = first; seed < end; seed++)
    check_gradient(generate_body((uint64_t)seed), (uint64_t)seed,
                   seed % setting("KILN_COMPILE_EVERY", 50) ? INTERPRETED : COMPILED);
}

static void check_all_exactly(const Exact *cases, int count) {
  for (int i = 0; i < count; i++) {
    check_exactly(&cases[i], INTERPRETED);
    if (i % 4 == 0)
      check_exactly(&cases[i], COMPILED);
  }
}

static void shares_among_ties_and_survives_zeros(void) {
  static const Exact cases[] = {
      {"y = max(x, axis=1)", {2, 1, 2, 0, 5, 1}, {0.5, 0, 0.5, 0, 1, 0}},
      {"y = min(x)", {1, 1, 2, 1, 5, 1}, {0.25, 0.25, 0, 0.25, 0, 0.25}},
      {"y = maximum(x, z) + 4 * minimum(x, 2)", {0, 1, 2, 3, 1, 0}, {4, 4.5, 3, 1, 4.5, 4}},
      {"y = z\ny[ids[k], j] = maximum(y[ids[k], j], x[k % M, j])",
       {1, 2, 0, 0, 2, 3},
       {0.5, 0.5, 0, 0, 0.5, 1}},
      {"y = prod(x, axis=1)", {2, 0, 3, 0, 5, 0}, {0, 6, 0, 0, 0, 0}},
      {"y = cumprod(x, axis=1)", {2, 0, 3, 0, 5, 0}, {1, 8, 0, 6, 0, 0}},
      {"y = z\ny[ids[k], j] = x[k % M, j]", {1, 2, 3, 4, 5, 6}, {0, 0, 0, 1, 1, 1}},
  };
  check_all_exactly(cases, COUNT_OF(cases));
}

#define GUARDED_SOFTMAX                                                                            \
  "e = exp(x - max(x, axis=1, keepdims=True, initial=-1.7976931348623157e308))\n"                  \
  "total = sum(e, axis=1, keepdims=True)\n"                                                        \
  "y = e / where(total == 0, 1, total) * arange(N)"

static void gives_nothing_to_the_unchosen_side(void) {
  static const Exact cases[] = {
      {GUARDED_SOFTMAX,
       {-INFINITY, -INFINITY, -INFINITY, 1, -INFINITY, 1},
       {0, 0, 0, -0.5, 0, 0.5}},
      {"y = max(x, axis=1, initial=3)", {2, 1, 2, 0, 5, 1}, {0, 0, 0, 0, 1, 0}},
      {"y = where(x > 0, sqrt(x), -x)", {0, -1, 4, NAN, 1, 0}, {-1, -1, 0.25, -1, 0.5, -1}},
      {"y[i, j] = 1 / x[i, j] if j > 0 else 0", {0, 1, 2, NAN, 1, 1}, {0, -1, -0.25, 0, -1, -1}},
      {"r = sqrt(sum(x * x, axis=1))\ny = where(r > 0, r, 0)",
       {0, 0, 0, 0, 2, 0},
       {0, 0, 0, 0, 1, 0}},
      {"t = x @ x.T\ny = where(isfinite(t), t, 0)", {1, 2, 3, INFINITY, 0, 0}, {2, 4, 6, 0, 0, 0}},
      {"y = log(x)[ids]", {1, 2, 4, 0, 0, 0}, {2, 1, 0.5, 0, 0, 0}},
      {"y = log(x)[:, 1:]", {0, 2, 4, 0, 1, 1}, {0, 0.5, 0.25, 0, 1, 1}},
      {"y = z\nif x[i, j] > 0: y[i, j] = log(x[i, j])", {0, 2, 0, 0, 1, 0}, {0, 0.5, 0, 0, 1, 0}},
  };
  check_all_exactly(cases, COUNT_OF(cases));
}

// The expected numbers are PyTorch's.
static void is_finite_at_singular_points(void) {
  static const Exact cases[] = {
      {"y = max_pool1d(x[None], kernel_size=2, stride=1, padding=1)",
       {5, 5, 5, -INFINITY, -INFINITY, 1},
       {2, 1, 1, 2, 0, 2}},
      {"y = max_pool2d(x[None, None], kernel_size=2, stride=1)",
       {0, 3, 3, 3, 3, 0},
       {0, 2, 0, 0, 0, 0}},
      {"y = binary_cross_entropy(x, z, reduction='none')",
       {0, 1, 0.5, 0.25, 1, 1},
       {-1e12, 0, -2, -4, 0, 0}},
      {"y = binary_cross_entropy(x, z - 1, reduction='sum')",
       {0, 1, 0.5, 0.75, 0, 0},
       {0, 1e12, 2, 4, 0, 0}},
      {"y = std(x, axis=1, ddof=1)", {7, 7, 7, 1, 2, 3}, {0, 0, 0, -0.5, 0, 0.5}},
      {"y[i] = std(x[i, k] for k in range(N) if k != 1)",
       {7, 0, 7, 1, 0, 3},
       {0, 0, 0, -0.5, 0, 0.5}},
      {"y = x % 2 + x % -2", {0, 4, -2, 1, -0.0, 3}, {2, 2, 2, 2, 2, 2}},
      {"y = 6 % x", {3, -2, 4, 6, 12, -4}, {-2, 3, -1, -1, 0, 2}},
      {"y = abs(x) + sign(x)", {0, NAN, 2, -2, -0.0, INFINITY}, {0, 0, 1, -1, 0, 1}},
  };
  check_all_exactly(cases, COUNT_OF(cases));
}

static int count_in(const char *text, const char *part) {
  int count = 0;
  for (; (text = strstr(text, part)); text++)
    count++;
  return count;
}

// The gradient's IR after a pass.
static const char *dump_after(const char *body, const char *passes) {
  write_file("f.yaml", describe_op(body));
  Outcome outcome =
      KILN("opt", "f.yaml", "--op", "f_grad", "--target", "x86-64-v3", "--passes", passes);
  REQUIRE_SUCCESS(outcome);
  return outcome.out;
}

#define UP_TO_FUSE "share,inline,simplify,specialize,fma,recompute,accesses,forward,fuse"

static void makes_few_kernels(void) {
  static const struct {
    const char *body;
    int kernels, contractions;
  } cases[] = {
      {"y = x @ w", 2, 2},
      {CONVOLVE("i + r, j + q", "M + 2, N + 2"), 3, 2}, // and one that clears d_x
      {SOFTMAX, 1, 0},
      {LAYER_NORM, 1, 0},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    EXPECT_INT(count_in(dump_after(cases[i].body, UP_TO_FUSE), "  kernel\n"), cases[i].kernels);
    // Only a contraction's plan clamps the last tile of its rows.
    const char *plan = dump_after(cases[i].body, UP_TO_FUSE ",plan");
    int contractions = 0;
    for (const char *at = plan; at && (at = strstr(at, "tail clamp")); at = strstr(at, "  loops"))
      contractions++;
    EXPECT_INT(contractions, cases[i].contractions);
  }
}

static void counts_ties_only_where_they_matter(void) {
  static const char *const shifted[] = {
      SOFTMAX, GUARDED_SOFTMAX,
      "m = max(x, axis=1, keepdims=True)\ny = m + log(sum(exp(x - m), axis=1)[:, None])",
      "e = exp((x - max(x, axis=1, keepdims=True)) / s)\ny = (e @ w) / sum(e, axis=1)[:, None]"};
  for (int i = 0; i < COUNT_OF(shifted); i++)
    EXPECT_LACKS(dump_after(shifted[i], "dead-code"), "ties");
  EXPECT_CONTAINS(dump_after("y = exp(x - max(x, axis=1, keepdims=True))", "dead-code"), "ties");
}

static void scatters_only_by_data(void) {
  static const char *const movements[] = {
      "y = x[::-1, 1::2]",
      "y = reshape(transpose(image, (1, 0, 2)), (-1, K))",
      "y = reshape(x, (N, M))",
      "y = concatenate([pad(x, ((1, 2), (0, 0))), z])",
      "y = tile(x, (2, 3)) + repeat(repeat(x, 2, axis=0), 3, axis=1)",
      "y[i] = x[i, argmax(z, axis=1)[i]]",
      "y[i] = sum(v[k] * x[i, 0] for k in range(maximum(i - 2, 0), minimum(i + 3, N)))",
      CONVOLVE("2 * i + r, 2 * j + q", "(M + 3) // 2, (N + 3) // 2")};
  for (int i = 0; i < COUNT_OF(movements); i++)
    EXPECT_LACKS(dump_after(movements[i], "dead-code"), "scatter");
  EXPECT_CONTAINS(dump_after("y = x[ids]", "dead-code"), "scatter");
}

static void refuses_with_a_place(void) {
  static const struct {
    const char *input, *grad, *body, *message;
  } mistakes[] = {
      {"z: f32[N]", "xx", "y = x", "7:12: error: 'f' has no input 'xx'; did you mean 'x'?"},
      {"z: f32[N]", "y", "y = x", "7:12: error: 'grad' lists inputs and inouts"},
      {"z: f32[N]", "x, x", "y = x", "7:15: error: 'x' is listed twice"},
      {"z: i32[N]", "z", "y = x", "7:12: error: 'z' is i32, and only floats have gradients"},
      {"d_x: f32[N]", "x", "y = x", "5:7: error: 'd_x' is the name of the gradient of 'x'"},
      {"z: f32[N]", "x", "y = x\n  f_grad: {outputs: [y], body: y = 1}",
       "7:12: error: this makes 'f_grad', which is already an op"},
      {"z: f32[N]", "x", "y = x > 0", "7:12: error: 'f' has no float output"},
      {"z: f32[N]", "x", "y = z\n      y[i // 2] = sin(y[i // 2]) + x[i]",
       "10:7: error: this store may update an element twice"},
  };
  for (int i = 0; i < COUNT_OF(mistakes); i++) {
    write_file("f.yaml", arena_format(test_arena(),
                                      "ops:\n  f:\n    inputs:\n      x: f32[N]\n      %s\n"
                                      "    outputs: [y]\n    grad: [%s]\n    body: |\n      %s\n",
                                      mistakes[i].input, mistakes[i].grad, mistakes[i].body));
    Outcome outcome = KILN("check", "f.yaml");
    EXPECT_STATUS(outcome, 1);
    EXPECT_CONTAINS(outcome.err, mistakes[i].message);
  }
}

static void takes_lists_views_and_lengths_from_c(void) {
  write_file("g.yaml", "ops:\n"
                       "  f:\n"
                       "    generic: {T: [f32]}\n"
                       "    inputs: {xs: 'T[N] strides(2) * 2'}\n"
                       "    outputs: {kept: 'T[K <= N]', total: 'T[]', best: 'i64[]'}\n"
                       "    specialize: ['aligned(total, 32)', 'aligned(best, 64)']\n"
                       "    grad: [xs]\n"
                       "    body: |\n"
                       "      kept = (xs[0] * xs[1])[xs[0] > 0]\n"
                       "      total = sum(xs[1])\n"
                       "      best = argmax(xs[0])\n");
  write_file(
      "main.c",
      "#include <stdio.h>\n"
      "#include \"g.h\"\n"
      "int main(void) {\n"
      "  const float a[] = {2, 0, -1, 0, 3}, b[] = {5, 0, 6, 0, 7}, seed[3] = {1, 10}, one = 1;\n"
      "  const float *xs[] = {a, b};\n"
      "  float d_a[3], d_b[3], *first[] = {d_a, NULL}, *second[] = {NULL, d_b};\n"
      "  int status = g_f_grad_f32(NULL, xs, seed, NULL, first, 3) |\n"
      "               g_f_grad_f32(NULL, xs, seed, &one, second, 3) |\n"
      "               g_f_grad_f32(NULL, xs, seed, &one, NULL, 3);\n"
      "  printf(\"%g %g %g, %g %g %g\", d_a[0], d_a[1], d_a[2], d_b[0], d_b[1], d_b[2]);\n"
      "  return status;\n"
      "}\n");
  Outcome built = KILN("build", "g.yaml", "-o.", "--target=native", "--verify-each");
  REQUIRE_SUCCESS(built);
  EXPECT_STRING(built.err, "");
  REQUIRE_SUCCESS(COMPILE_C("main.c", "libg.a", "-o", "main"));
  Outcome outcome = RUN("./main");
  EXPECT_SUCCESS(outcome);
  EXPECT_STRING(outcome.out, "5 0 70, 3 1 31");
}

TEST_MAIN(TEST(takes_lists_views_and_lengths_from_c), TEST(is_finite_at_singular_points),
          TEST(makes_few_kernels), TEST(counts_ties_only_where_they_matter),
          TEST(scatters_only_by_data), TEST(refuses_with_a_place),
          TEST(shares_among_ties_and_survives_zeros), TEST(gives_nothing_to_the_unchosen_side),
          TEST(differentiates_every_function), TEST(agrees_with_finite_differences),
          TEST(agrees_on_random_programs))
