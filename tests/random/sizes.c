// checker.h explains the arguments' names.
#include "tests/random/sizes.h"

#include "tests/random/checker.h"

static const HardProgram programs[] = {
    {"an output with lengths on two inner axes",
     "inputs: {x: 'f32[B, M, N]', below_M_m: 'i32[]', below_N_n: 'i64[]'}, "
     "outputs: {y: 'f32[B, J <= M, K <= N]', z: 'i32[K, 3, J]'}",
     "y = x[:, :below_M_m, :below_N_n] * 2\n"
     "z = i32(sum(y, axis=0).T)[:, None] + arange(3, dtype=i32)[:, None]"},
    {"a size under the capacity",
     "inputs: {x: 'f32[M, N]', n: 'i32[]'}, outputs: {y: 'f32[M, K <= capacity]'}",
     "y = sum(x, axis=1)[:, None] + f32(arange(abs(n) * 2))"},
    {"an output with too little room", "inputs: {x: 'i32[M, N]'}, outputs: {y: 'i32[M, K <= 3]'}",
     "y = x[:, x.sum(axis=0) > 0]"},
    {"a window that the data places",
     "inputs: {x: 'f32[M, N]', below_N_s: 'i32[]'}, inouts: {z: 'f32[N]'}, outputs: [y]",
     "s = below_N_s\ny = x[:, s:s + 2] + 1\nz[s:s + 2] = sum(y, axis=0)"},
    {"sizes that match only in some calls",
     "inputs: {x: 'f32[M, N]', w: 'f32[K]', below_N_n: 'i32[]'}, outputs: [y]",
     "n = minimum(below_N_n, K + 1)\ny = x[:, :n] @ w[:minimum(n, K)]"},
    {"a reshape that fits only some lengths", "inputs: {x: 'i32[N]'}, outputs: [y]",
     "y = sum(reshape(x[x > 0], (-1, 2)), axis=0)"},
    {"checks on one side of a branch",
     "inputs: {x: 'f32[N]', c: 'i32[]'}, inouts: {z: 'f32[3]'}, outputs: [y]",
     "y = sum(x)\nif c > 1:\n  y = max(sum(reshape(x, (2, -1)), axis=1))\n  z += x[:3]"},
    {"a check that fails in a loop on a condition", "inputs: {x: 'i32[N]'}, outputs: [y, i]",
     "y, i = 0, 0\nwhile i < 3:\n  y += sum(reshape(x[x > i], (-1, 2))[:, 0])\n  i += 1"},
};

void sizes_from_data_agree(void) {
  expect_programs_agree(programs, COUNT_OF(programs));
}
