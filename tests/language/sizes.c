// Sizes that are read from tensors, and checks that are made only when they are reached.
#include "tests/language/cases.h"
#include "tests/language/topics.h"
#include "tests/support/harness.h"

#define K "k: i32[] = 2"

void sizes_are_read_from_tensors(void) {
  static const Case cases[] = {
      CASE("y = sum(ones((M, n[2])), axis=1)", "f32[2] 5 5", "capacity = 5"),
      CASE("y = sum(ones(n[2]))", FAILED_CHECK, "capacity = 4"),
      CASE("y = sum(ones(n[0]))", FAILED_CHECK, "capacity = 9"),
      CASE("y = sum(ones(minimum(n[2], N)))", "f32[] 3"),
      CASE("y = sum(ones(sum(t)) * 2)", "f32[] 4"),
      CASE("y = sum(arange(n[2]))", "i64[] 10", "capacity = 9"),
      CASE("y = sum(arange(n[0]))", "i64[] 0", "capacity = 9"),
      CASE("y = sum(arange(n[2], n[0], -4))", "i64[] 3", "capacity = 12"),
      CASE("y = arange(n[0], n[0] + 3)", "i64[3] -7 -6 -5"),
      CASE("y = sum(x[:, :k] * arange(k), axis=1)", "f32[2] 2 5", K "; capacity = 2"),
      CASE("y = sum(x[:, :k] + zeros(k), axis=1)", "f32[2] 3 9", K),
      CASE("y = x[:, :k] @ v[1:]", "f32[2] 80 230", K),
      CASE("y = x[:, :k] @ v", FAILED_CHECK, K),
      CASE("y = v[k - 1:k + 1]", "f32[2] 20 30", K),
      CASE("y = v[k:k + 2]", FAILED_CHECK, K),
      CASE("y = copy(v)\ny[k - 1:k - 1 + M] = x[:, 0]", "f32[3] 10 1 4", K),
      CASE("y = max(sum(reshape(x, (k + 1, -1)), axis=0))", "f32[] 12", K "; capacity = 4"),
      CASE("y = sum(reshape(x, (k + 2, -1)))", FAILED_CHECK, K "; capacity = 4"),
      CASE("y = reshape(x[x > 2], (2, 2))", "f32[2, 2] 3 4 5 6"),
      CASE("y = sum(reshape(x[x > 1], (-1, 2)))", FAILED_CHECK),
      CASE("z: f32[k, N]\nz[:] = 1\ny = sum(z, axis=0)", "f32[3] 2 2 2", K "; capacity = 4"),
      CASE("y = 0\nfor i in range(N): y += sum(ones(i + k))", "f32[] 9", K "; capacity = 4"),
  };
  check_cases(cases, COUNT_OF(cases));
}

void only_the_taken_side_checks_its_sizes(void) {
  static const Case cases[] = {
      CASE("y = sum(reshape(v, (2, -1))) if t[1] else 7", "f32[] 7"),
      CASE("y = sum(reshape(v, (2, -1))) if t[0] else 7", FAILED_CHECK),
      CASE("y = sum(reshape(x, (2, -1))) if t[0] else 7", "f32[] 21"),
      CASE("y = 7\nif t[1]: y = sum(v[:M + 2])", "f32[] 7"),
      CASE("y = 7\nif t[0]: y = sum(v[:M + 2])", FAILED_CHECK),
      CASE("y = v\nif t[1]: y = v + sum(v[:4] * ones(4))", "f32[3] 10 20 30"),
      CASE("y = v\nif t[0]: y = v + sum(v[:4] * ones(4))", FAILED_CHECK),
      CASE("y = v\nif off: y = v + sum(v[:4] * ones(4))", "f32[3] 10 20 30"),
      CASE("y = 0\nfor i in range(N):\n  if t[i]: y += sum(reshape(v[:i], (2, -1)))", "f32[] 30"),
      CASE("y = 0\nfor i in range(N):\n  if ids[i]: y += sum(reshape(v[:i], (2, -1)))",
           FAILED_CHECK),
  };
  check_cases(cases, COUNT_OF(cases));
}
