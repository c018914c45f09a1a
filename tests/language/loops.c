// `for`, `while`, `break` and `continue`, with the values that Python gives.
#include "tests/language/cases.h"
#include "tests/language/topics.h"
#include "tests/support/harness.h"

void loops_carry_values(void) {
  static const Case cases[] = {
      CASE("y = 0\nfor i in range(M): y += x[i]", "f32[3] 5 7 9"),
      CASE("y = 0\nfor i in range(N): y = y * 2 + n[i]", "i32[] -23"),
      CASE("y = 0.0\nfor i in range(E): y += none[i]", "f32[] 0"),
      CASE("y = zeros(N)\nfor i in range(N - 1, -1, -2): y[i] = v[i] + i", "f32[3] 10 0 32"),
      CASE("for i in range(N): y[i] = sum(v[:i + 1])", "f32[3] 10 30 60", "outputs y: f32[N]"),
      CASE("y = 1\nfor i in range(n[1] + 2, n[2]): y *= i", "i64[] 24"),
      CASE("a, b = 0, 1\nfor i in range(two * 5): a, b = b, a + b\ny = a", "i64[] 55"),
      CASE("y = 0\nfor i in range(M):\n  for j in range(i, N): y += x[i, j]", "f32[] 17"),
      CASE("y = 0\nfor row in x: y = y * 10 + row", "f32[3] 14 25 36"),
      CASE("y = 0\nfor part in [v, n, 1]: y = y + part", "f32[3] 4 21 36"),
      CASE("s = [v, 1]\nfor i in range(two): s = [s[0] * s[1], s[1] + 1]\ny = s[0]",
           "f32[3] 20 40 60"),
      CASE("y = v\nfor k in range(2): y = y[1:] - y[:-1]", "f32[1] 0"),
      CASE("for i in range(M): y = x[i]", "f32[3] 4 5 6"),
      CASE("for i in range(E): y = none[i]", FAILED_CHECK),
      CASE("y = 1.0\nfor i in range(E):\n  z = none[i]\n  y += z", "f32[] 1"),
      CASE("z = 0\nfor i in range(M): z += 1\ny[k] = v[k] * z", "f32[3] 20 40 60"),
      CASE("y = 1\nfor i in range(two): y = y * 1j + 1\ny = y.imag", "f32[] 1"),
      CASE("y = 0\nfor i in range(N): y += x[i, 0]", BAD_INDEX),
      CASE("y = 0\nfor i in range(N):\n  if i < M: y += x[i, 0]", "f32[] 5"),
      CASE("y = 0\nfor i in range(E): y += x[i + 9, 0]", "f32[] 0"),
  };
  check_cases(cases, COUNT_OF(cases));
}

void loops_jump(void) {
  static const Case cases[] = {
      CASE("y = v[0]\nwhile y < 100: y = y * 2", "f32[] 160"),
      CASE("y = v\nwhile off: y = y * 2", "f32[3] 10 20 30"),
      CASE("y = 0\nwhile y < N and v[y] < 99: y += 1", "i64[] 3"),
      CASE("y = 0\nwhile True:\n  y += 3\n  if y > 10: break\n  y += 1", "i64[] 11"),
      CASE("y = -1\nfor i in range(9):\n  if v[i] > 15:\n    y = i\n    break", "i64[] 1"),
      CASE("y = 0\nfor i in range(N):\n  if not t[i]: continue\n  y += v[i]", "f32[] 40"),
      CASE("y = 0\nfor i in range(N):\n  for j in range(N):\n    if j > i: break\n    y += 1\n  y "
           "*= 2",
           "i64[] 22"),
      CASE("y = 0\nfor part in [v[0], v[1], v[2]]:\n  if part > 25: break\n  y += part",
           "f32[] 30"),
      CASE("while = v\nbreak = 2\nwhile += break\ny = while", "f32[3] 12 22 32"),
  };
  check_cases(cases, COUNT_OF(cases));
}

#define FIND "for i in range(N):\n  if v[i] > 15: break\n"

void counters_outlive_loops(void) {
  static const Case cases[] = {
      CASE(FIND "y[i] = 1", "f32[3] 0 1 0", "outputs y: f32[N]"),
      CASE(FIND "y = copy(v)\nif v[i] > 0: y[i] += i", "f32[3] 10 21 30"),
      CASE("i = -1\n" FIND "y = i", "i64[] 1"),
      CASE("i = -1\nfor i in range(E): pass\ny = i", "i64[] -1"),
      CASE("for i in range(N, 0, -2): pass\ny = i", "i64[] 1"),
      CASE("for i in range(N): i *= 5\ny = i", "i64[] 10"),
      CASE("for i in range(E): pass\ny = i", FAILED_CHECK),
      CASE("for i in range(E): pass\ny = i if E > 0 else 7", "i64[] 7"),
      CASE("for i in range(E): pass\nfor i in range(N): pass\ny = i", "i64[] 2"),
      CASE("for i in range(N): pass\nfor i in range(E): pass\ny = i", "i64[] 2"),
      CASE("for j in range(E): pass\ny = 0\n"
           "for i in range(N):\n  for j in range(i): pass\n  if i > 0: y = y * 10 + j + 1",
           "i64[] 12"),
      CASE("for i in range(N):\n  for j in range(2 - i): pass\ny = j", FAILED_CHECK),
      CASE("for r in x: pass\ny = r", "f32[3] 4 5 6"),
      CASE("for r in x: pass\nfor r in n: pass\ny = r", "i32[] 5"),
      CASE("for r in [v[0], v[1], v[2]]:\n  if r > 15: break\ny = r", "f32[] 20"),
      CASE("y = 0\nfor r in [v, x.T]:\n  y += sum(r)\n  if y > 0: break", "f32[] 60"),
      CASE("for i in range(N): pass\ny = sum(v[i] for i in range(M))", "f32[] 30"),
      CASE("y, k = 0, 2\nwhile k <= N:\n  z = v[:k]\n  y += sum(z)\n  k += 1", "f32[] 90"),
      CASE("z, y = x, 0\nfor i in range(N):\n  z = v[:i]\n  y += sum(z)", "f32[] 40"),
  };
  check_cases(cases, COUNT_OF(cases));
}

#define DOUBLES "d: f64[N] = 1 2 3;"

void loops_keep_python_floats(void) {
  static const Case cases[] = {
      CASE("y = 0\nfor i in range(1, N + 1): y += 1 / i", "f64[] 1.83333333333",
           "outputs y: f64[]"),
      CASE("b = 1.0\nfor i in range(N): b *= 0.9\ny = d * b", "f64[3] 0.729 1.458 2.187", DOUBLES),
      CASE("b, y = 0.0, d\nfor i in range(N):\n  b += 0.1\n  y = y + b", "f64[3] 1.6 2.6 3.6",
           DOUBLES),
      CASE("b = 1.0\nfor i in range(N): b *= 0.9\ny = v * b", "f32[3] 7.29 14.58 21.87"),
      CASE("s, y = 0.0, 0\nwhile s < 1.0:\n  s += 0.1\n  y += 1", "i64[] 11"),
      CASE("s, y = f32(0), 0\nwhile s < 1.0:\n  s += 0.1\n  y += 1", "i64[] 10"),
      CASE("s = 0.0\nfor i in range(two * 5): s += 0.1\ny = i64(s)", "i64[] 0"),
      CASE("y = 0\nfor i in range(N + 1): y += i * 0.1 <= 0.3", "i64[] 3"),
      CASE("p = ones(N)\nfor i in range(M): p = p / 3\ny = p * d",
           "f64[3] 0.111111111111 0.222222222222 0.333333333333", DOUBLES),
      CASE("h = zeros(N)\nfor i in range(N): h[i] = d[i] / 3\ny = h",
           "f64[3] 0.333333333333 0.666666666667 1", DOUBLES),
      CASE("h = zeros(N)\nh[0] = d[0] / 3\nfor i in range(1, N): h[i] = h[i - 1] + 0.1\ny = h",
           "f64[3] 0.333333333333 0.433333333333 0.533333333333", DOUBLES),
      CASE("y = zeros(N)\ny[:] = 1\ny = y / 3\nfor i in range(N): y[i] += d[i]",
           "f64[3] 1.33333333333 2.33333333333 3.33333333333", DOUBLES),
      CASE("y = zeros(N, f32)\nfor i in range(N): y[i] = d[i]", "f32[3] 1 2 3", DOUBLES),
      CASE("y = zeros(N)\ny[0] = d[0]", "f32[3] 1 0 0", DOUBLES),
      CASE("y = 0\nfor i in range(N): y += 2 ** -i", "f32[] 1.75"),
      CASE("y, k = 0, 0\nwhile k < N:\n  y += 2 ** -k\n  k += 1", "f32[] 1.75"),
      CASE("for i in range(N): pass\ny = 2 ** -i", "f32[] 0.25"),
      CASE("y = 0\nfor i in range(N): y += 2 ** (N - 1 - i)", "i64[] 7"),
      CASE("y = 0\nfor i in range(N): y += 2 ** (i - 1)", FAILED_CHECK),
  };
  check_cases(cases, COUNT_OF(cases));
}

#define DECLARED "outputs y: f32[N]"

void declared_tensors_start_as_zeros(void) {
  static const Case cases[] = {
      CASE("for i in range(N):\n  if n[i] < 0: continue\n  y[i] = 1", "f32[3] 0 1 1", DECLARED),
      CASE("for i in range(N):\n  if n[i] > 0: break\n  y[i] = 1", "f32[3] 1 1 0", DECLARED),
      CASE("for i in range(N):\n  k = i\n  while k:\n    y[i] += 1\n    k -= 1", "f32[3] 0 1 2",
           DECLARED),
      CASE("for i in range(N - 1, -1, -1): y[i] = v[i] + sum(y[i + 1:])", "f32[3] 90 50 30",
           DECLARED),
      CASE("for row in x: y += row", "f32[3] 5 7 9", DECLARED),
      CASE("if off:\n  for i in range(N): y[i] = 1", "f32[3] 0 0 0", DECLARED),
      CASE("h: i64[N]\nfor i in range(1, N): h[i] = h[i - 1] + i\ny = h", "i64[3] 0 1 3"),
  };
  check_cases(cases, COUNT_OF(cases));
}

#define DIGITS "y = y * 100 + "

void loops_subscript_as_numpy_does(void) {
  static const Case cases[] = {
      CASE("y = ones(4 * N, i64)\nfor i in range(2, 4 * N): y[i * i::i] = 0",
           "i64[12] 1 1 1 1 0 1 0 1 0 0 0 1"),
      CASE("y, d = copy(v), 1\nwhile d < N:\n  y[d:] = y[d:] + y[:-d]\n  d *= 2",
           "f32[3] 10 30 60"),
      CASE("y = copy(v)\nfor i in range(0, N, 2): y[i:i + 2] -= max(v[i:i + 2])", "f32[3] -10 0 0"),
      CASE("y = 0\nfor i in range(M): y += v[i:i + 2] @ ones(2)", "f32[] 80"),
      CASE("y = 0\nfor i in range(N): y += v[i:i + 2] @ ones(2)", FAILED_CHECK),
      CASE("y = 0\nfor i in range(N): " DIGITS "sum(v[-i:])", "f32[] 603050"),
      CASE("y = 0\nfor i in range(N): " DIGITS "sum(v[i - 1:i + 1])", "f32[] 3050"),
      CASE("y = 0\nfor i in range(N): " DIGITS "sum(v[i:i - 3:-1])", "f32[] 0"),
      CASE("y = 0\nfor k in n: " DIGITS "sum(v[k::-1])", "f32[] 1060"),
      CASE("y = 0\nfor k in n: " DIGITS "sum(v[:k:-1])", "f32[] 605000"),
      CASE("y = 0\nfor k in n: " DIGITS "sum(v[:k])", "f32[] 60"),
      CASE("y = 0\nfor i in range(1, N): " DIGITS "v[-i]", "f32[] 3020"),
      CASE("y = 0\nfor i in range(N): " DIGITS "v[-i]", "f32[] 103020"),
      CASE("y = 0\nfor i in range(N): " DIGITS "v[i - 1]", "f32[] 301020"),
      CASE("y, k = 0, 1\nwhile k < N:\n  " DIGITS "v[-k]\n  k += 1", "f32[] 3020"),
      CASE("y = 0\nfor i in range(N): y += v[-i - 2]", BAD_INDEX),
  };
  check_cases(cases, COUNT_OF(cases));
}

void loops_take_pythons_spellings(void) {
  static const Case cases[] = {
      CASE("y = copy(v)\nfor j in range(N - 1):\n  if y[j] < y[j + 1]: y[j], y[j + 1] = y[j + 1], "
           "y[j]",
           "f32[3] 20 30 10"),
      CASE("y = copy(v)\nk, y[k] = 1, 5", "f32[3] 10 5 30"),
      CASE("y = copy(v)\ni = j = y[0] = 2\ny[i] += j", "f32[3] 2 20 32"),
      CASE("y = copy(x)\nfor i in range(M): y[i][i + 1] += y[i][0]", "f32[2, 3] 1 3 3 4 5 10"),
      CASE("y = 0\nfor i in reversed(range(N)): " DIGITS "v[i]", "f32[] 302010"),
      CASE("y = 0\nfor i in reversed(range(1, N + 3, 3)): " DIGITS "i", "i64[] 401"),
      CASE("y = 0\nfor i, r in enumerate(x, start=1): y += i * r", "f32[3] 9 12 15"),
      CASE("y = 0\nfor i, (a, r) in enumerate(zip(reversed(v), x)): y += a * r + i",
           "f32[3] 111 161 211"),
      CASE("y = 0\nfor k, r in zip([1, 10, 100], x): y += k * r", "f32[3] 41 52 63"),
      CASE("y = 0\nfor a, b in e: y = y * 100 + a * b", "i64[] 212", "e: i64[M, 2] = 1 2 3 4"),
      CASE("y, w = 0, 1\nwhile w < N:\n  for i in range(0, N, 2 * w): " DIGITS "v[i]\n  w *= 2",
           "f32[] 103010"),
      CASE("y = 0\nfor i in range(9, -9, n[0]): " DIGITS "i", "i64[] 90195"),
      CASE("y = 0\nfor i in range(0, N, n[0]): y += 1", "i64[] 0"),
      CASE("y = 0\nfor i in range(0, N, n[1]): y += 1", FAILED_CHECK),
      CASE("y = -1\nfor b in u:\n  if b > y: y = b", "i64[] 200", "u: u8[N] = 3 200 7"),
      CASE("ys = []\nfor k in range(2): ys.append(v[k])\ny = stack(ys)", "f32[2] 10 20"),
      CASE("pass = zip = v\ny = 0\nfor a in zip: y += a + pass", "f32[3] 90 120 150"),
  };
  check_cases(cases, COUNT_OF(cases));
  static const Case own[] = {CASE("y = 0\nfor a in reversed(v): y += a", "f32[] -60")};
  write_file("own.yaml", "ops: {reversed: {inputs: {x: 'f32[N]'}, outputs: [y], body: y = -x}}");
  check_cases_including("own.yaml", own, COUNT_OF(own));
}
