// Values that are computed in the wider type that they meet. The floats are NumPy's.
#include "tests/language/cases.h"
#include "tests/language/topics.h"
#include "tests/support/harness.h"

#define BYTES "a: i8[M, M] = 100 -100 3 127; b: i8[M, M] = 100 2 -100 127; u: u8[M] = 200 255;"
#define TO(type) BYTES "outputs y: " type

void narrow_products_take_the_wider_type(void) {
  static const Case cases[] = {
      CASE("y = a @ b", "i32[2, 2] 20000 -12500 -12400 16135", TO("i32[M, M]")),
      CASE("y = a @ b", "f32[2, 2] 20000 -12500 -12400 16135", TO("f32[M, M]")),
      CASE("y = a * b", "i16[2, 2] 10000 -200 -300 16129", TO("i16[M, M]")),
      CASE("y = einsum('ik,kj', a, b).T", "i32[2, 2] 20000 -12400 -12500 16135", TO("i32[M, M]")),
      CASE("y = dot(u, u) + inner(u, u)", "u32[] 210050", TO("u32[]")),
      CASE("y = outer(u, u)[1]", "i64[2] 51000 65025", TO("i64[M]")),
      CASE("y = u @ b[1] * 2", "i32[] 24770", TO("i32[]")),
      CASE("y = u ** 2 - square(u // 2)", "i32[2] 30000 48896", TO("i32[M]")),
      CASE("w = i16(u) * 100\ny = i16(w) @ i16(w)", "i64[] 1050250000", TO("i64[]")),
      CASE("h = a @ b\ny = where(h > 0, h, 0)", "i32[2, 2] 20000 0 0 16135", TO("i32[M, M]")),
      CASE("h = a @ b\ny = h * (h > 0)", "i32[2, 2] 20000 0 0 16135", TO("i32[M, M]")),
      CASE("y = sum(maximum(a * b, 0), dtype=u32)", "u32[] 26129", BYTES),
      CASE("y = 1 / (a[0] * (b[0] - b[0]))", "f32[2] inf inf", BYTES),
      CASE("y = w * w - (w - 1) * (w + 1)", "f32[2] 1 1", "w: i16[M] = 30000 -30001;" TO("f32[M]")),
      CASE("y = max(a * b, axis=1) + min(-(a * b))", "i32[2] -6129 0", TO("i32[M]")),
      CASE("y = max(a[0, 1:] * b[0, 1:]) + cumsum(u * u)", "i64[2] 39800 104825", BYTES),
      CASE("y = (u * u >> 8) * 0.5", "f32[2] 78 127", BYTES),
      CASE("y = (a @ b)[0] + n[0]", "i32[2] 19993 -12507", BYTES),
      CASE("y = sum(u * u, dtype=i32)", "i32[] 105025", BYTES),
      CASE("y[i] = sum(a[i, k] * b[k, 0] for k in range(M))", "i64[2] 20000 -12400", TO("i64[M]")),
      CASE("y[i] += a[i, k] * b[k, 0]", "i32[2] 20000 -12400", TO("i32[M]")),
      CASE("y[i] = u[i] * u[i] if u[i] > 200 else 1", "i32[2] 1 65025", TO("i32[M]")),
      CASE("y[:] = u * u", "i32[2] 40000 65025", TO("i32[M]")),
      CASE("y = (u * u)[u > 200].sum()", "i64[] 65025", BYTES),
      CASE("t: i32[M] = u * u\ny = t", "i32[2] 40000 65025", BYTES),
      CASE("y = dequantize(i32(1) * (u * u), 0.5)", "f32[2] 20000 32512.5", BYTES),
      CASE("total += u * u", "i32[2] 40001 65027", BYTES "inouts total: i32[M] = 1 2"),
  };
  check_cases(cases, COUNT_OF(cases));
}

void narrow_products_wrap_where_their_type_is_fixed(void) {
  static const Case cases[] = {
      CASE("y = u * u", "u8[2] 64 1", BYTES),
      CASE("y = u * u >> 1", "u8[2] 32 0", TO("u8[M]")),
      CASE("y = u8(u * u)", "i32[2] 64 1", TO("i32[M]")),
      CASE("y = i32(u * u)", "i32[2] 64 1", BYTES),
      CASE("y = u * u ^ 1", "i32[2] 65 0", TO("i32[M]")),
      CASE("y = u + u", "i32[2] 144 254", TO("i32[M]")),
      CASE("y = sum(u * u, dtype=u8)", "i32[] 65", TO("i32[]")),
      CASE("t: u8[M] = u * u\ny = t * 100", "i32[2] 6400 100", TO("i32[M]")),
      CASE("y = v[u[1:] * u[1:]]", "f32[1] 20", BYTES),
      CASE("h[i] = u[i] * (h[i - 1] if i > 0 else 2)\ny = h", "i32[2] 144 112", TO("i32[M]")),
      CASE("y[i] = u[i] * u[i] if u[i] * u[i] > 9 else 0", "i32[2] 40000 0", TO("i32[M]")),
  };
  check_cases(cases, COUNT_OF(cases));
}

#define WIDE "ms: i64[M] = 123456789123 -7; d: f64[M] = 1 3;"
#define TO_F64 WIDE "outputs y: f64[M]"

void floats_from_integers_take_f64(void) {
  static const Case cases[] = {
      CASE("y = ms / 1000", "f64[2] 123456789.123 -0.007", TO_F64),
      CASE("y[i] = ms[i] / 1000", "f64[2] 123456789.123 -0.007", TO_F64),
      CASE("y = f64(ms * 0.1 + 0.2)[1]", "f64[] -0.5", WIDE),
      CASE("y = d / sqrt(M)", "f64[2] 0.707106781187 2.12132034356", WIDE),
      CASE("y = d / sqrt(len(stack([d, d])))", "f64[2] 0.707106781187 2.12132034356", WIDE),
      CASE("s = 1 / N\ny = d * s", "f64[2] 0.333333333333 1", WIDE),
      CASE("y = d * mean(ms)", "f64[2] 61728394558 185185183674", WIDE),
      CASE("y = d[0] * var(n) + 0 * std(n)", "f64[] 24.2222222222", WIDE),
      CASE("y = cumsum(flip(ms / 10))", "f64[2] -0.7 12345678911.6", TO_F64),
      CASE("y = where(ms / 10 > 12345678912, ms / 10, 0.1)", "f64[2] 12345678912.3 0.1", TO_F64),
      CASE("t = ms / 10\ny = t * (t > 12345678912) + 1", "f64[2] 12345678913.3 1", TO_F64),
      CASE("y = nan_to_num(ms / 1000)", "f64[2] 123456789.123 -0.007", TO_F64),
      CASE("y = d[0] * (ms / 10)[ms > 0].sum()", "f64[] 12345678912.3", WIDE),
      CASE("y = d * 10000 ** (-arange(M) / 3)", "f64[2] 1 0.139247665008", WIDE),
      CASE("y = deg2rad(90 * arange(M))", "f64[2] 0 1.57079632679", TO_F64),
      CASE("y = d[0] * linspace(0, 0.2, N)", "f64[3] 0 0.1 0.2", WIDE),
      CASE("y = ones(M) / 10 + eye(M)[0] * 0.1", "f64[2] 0.2 0.1", TO_F64),
      CASE("y = f64(stack([0.1, 1 / N]))", "f64[2] 0.1 0.333333333333", WIDE),
      CASE("y = f64(pad(ms[1:] / 10, (1, 0), constant_values=0.1))", "f64[2] 0.1 -0.7", WIDE),
  };
  check_cases(cases, COUNT_OF(cases));
}

void floats_round_where_their_type_is_fixed(void) {
  static const Case cases[] = {
      CASE("y = ms / 10", "f32[2] 1.23457e+10 -0.7", WIDE),
      CASE("y = f32(ms) / 10", "f64[2] 12345678848 -0.699999988079", TO_F64),
      CASE("y = f32(ms / 10)", "f64[2] 12345678848 -0.699999988079", TO_F64),
      CASE("t: f32[M] = ms / 10\ny = t", "f64[2] 12345678848 -0.699999988079", TO_F64),
      CASE("y = f64(v[0] / N)", "f64[] 3.33333325386", WIDE),
      CASE("y = f64(linspace(0, 0.2, N, dtype=f32)[1])", "f64[] 0.10000000149", WIDE),
  };
  check_cases(cases, COUNT_OF(cases));
}

// Each link is a stage, so to follow them by recursion would overflow the stack.
void long_weak_chains_widen(void) {
  Text body = {.arena = test_arena()};
  text_put(&body, "h = ms / 1000\n");
  for (int i = 0; i < 30000; i++)
    text_put(&body, "h = -h\n");
  text_put(&body, "y = h");
  check_cases(&(Case){text_string(&body), "f64[2] 123456789.123 -0.007", TO_F64}, 1);
}
