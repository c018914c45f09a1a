// checker.h explains the arguments' names.
#include "tests/random/loops.h"

#include "tests/random/checker.h"

static const HardProgram programs[] = {
    {"a cell whose state changes places with its successor",
     "inputs: {x: 'i32[T, B, 20]', w: 'i32[20, 20]'}, outputs: {y: 'i32[T, B, 20]', h: 'i32[B, "
     "20]'}",
     "h = zeros((B, 20), i32)\n"
     "for t in range(T):\n  h = (x[t] + h @ w.T) % 7\n  y[t] = h"},
    {"values that trade places, in a loop in a loop",
     "inputs: {x: 'i32[N]', z: 'i32[N]', n: 'i32[]'}, outputs: [a, b]",
     "a, b = x, z\n"
     "for i in range(n):\n  for j in range(i + 1):\n    a, b = b[::-1], a + j\n  a = roll(a, 1)"},
    {"sizes that grow with the counter", "inputs: {x: 'f32[N, M]'}, outputs: [y, z]",
     "y, z = zeros((N, M)), 0\n"
     "for t in range(N):\n  y[t] = sum(x[:t + 1] - max(x[t:], axis=0), axis=0)\n"
     "  z += sum(x[:t] @ x[t:].T > 0)"},
    {"a condition on the data, and both jumps", "inputs: {x: 'i32[N]'}, outputs: [y, i]",
     "y, i = x, 0\n"
     "while i < 6 and sum(y) < 40:\n  i += 1\n  if sum(y) % 3 == 0: continue\n"
     "  y = y[::-1] + i\n  if any(y == 7): break\n  y += 1"},
    {"an inout that rounds update, and read as it was",
     "inputs: {x: 'f32[T, D]'}, inouts: {cache: 'f32[T, D]', s: 'f32[D]'}, outputs: [y]",
     "old = cache\n"
     "for t in range(T - 1, -1, -1):\n  s = maximum(s[::-1], x[t])\n  cache[t] = s + old[T - 1 - "
     "t]\n"
     "y = sum(old, axis=0)"},
    {"a loop on one side of a branch, with an optional input",
     "inputs: {x: 'f32[N, 3]', b: 'f32[3]?', c: 'i32[]'}, outputs: [y]",
     "y = sum(x, axis=0)\n"
     "if b is not None and c > 0:\n  for row in x: y = minimum(y, row + b)\nelse:\n  y = -y"},
    {"lengths from data around a loop and in it", "inputs: {x: 'f32[N]'}, outputs: [y, z]",
     "p = x[x > 0]\nq, y = p, 0.0\n"
     "for i in range(len(p)):\n  y += sum(x[x < p[i]])\n  q = maximum(q, p[i] - q)\nz = sum(q)"},
    {"checks that a late round fails",
     "inputs: {x: 'f32[N]', below_N_at: 'i32[M]'}, inouts: {y: 'f32[K]'}",
     "for i in range(M): y[i // 2] = x[below_N_at[i]]"},
    {"a loop that is written out, for its shapes", "inputs: {x: 'f32[8 * N]'}, outputs: [y]",
     "y = x\nfor level in range(3): y = maximum(y[::2], y[1::2]) + level"},
    {"a stencil whose two buffers take turns", "inputs: {x: 'i32[M, N]', n: 'i32[]'}, outputs: [y]",
     "y = x\nfor t in range(n): y[1:-1, 1:-1] = y[:-2, 1:-1] - y[1:-1, 2:] + y[1:-1, 1:-1]"},
    {"lengths that size one another",
     "inputs: {x: 'f32[M, N]', n: 'i32[]'}, outputs: {y: 'f32[K <= M]', z: 'f32[N]'}",
     "rows = x[sum(x, axis=1) > 0]\npart = rows[:, :min(abs(n), N)]\n"
     "s = sum(part @ part.T > 0, axis=1)\ny = f32(s[s > 1])\nz = sum(rows, axis=0) + len(y)"},
    {"a swap, and a counter that is read after its loop",
     "inputs: {x: 'i32[N]'}, outputs: {y: 'i32[N]', z: 'i64[N]'}",
     "y = copy(x)\nfor i in reversed(range(N)):\n  j = -1\n  for j in range(i):\n"
     "    if y[j] > y[j + 1]: y[j], y[j + 1] = y[j + 1], y[j]\n    if y[j] == 3: break\n  z[i] = "
     "j"},
    {"slices that clip, and count from the end", "inputs: {x: 'i32[N]'}, outputs: [y, z]",
     "y, z, d = copy(x), copy(x), 1\nwhile d < N:\n  y[d:] = y[d:] + y[:-d]\n  d *= 2\n"
     "for i in range(N):\n  z[i * i::i + 1] += x[i - 1]\n  z[i] += i32(sum(x[i - 2:i + 2]))"},
    {"a step from the data, and a Python float", "inputs: {x: 'f64[N]'}, outputs: [y]",
     "y, w, scale = zeros(N), 1, 1.0\nwhile w < N:\n  scale *= 0.9\n"
     "  for i in range(0, N, 2 * w): y[i] += x[i] * scale\n  w *= 2"},
    {"rows whose length falls with the counter",
     "inputs: {a: 'f32[N, K]', w: 'f32[K]'}, outputs: [y, z]",
     "y, z = zeros((K, K)), zeros((K, N))\nfor j in range(K):\n  part = a[:, :K - 1 - j]\n"
     "  y[j, :K - 1 - j] = a[:, j] @ part\n  z[j] = part @ w[:K - 1 - j]"},
    {"a name that only the loop assigns", "inputs: {x: 'f16[M, N]'}, outputs: [y]",
     "for i in range(M): y = x[i] + i"},
};

void loops_agree(void) {
  expect_programs_agree(programs, COUNT_OF(programs));
}
