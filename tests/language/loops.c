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
      CASE("z = 0\nfor i in range(M): z += 1\ny[i] = v[i] * z", "f32[3] 20 40 60"),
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
