# Further ops for the dumps, whose schedules have words that those of ops.yaml lack.
include: [std]
ops:
  product:
    inputs:
      a: bf16[16, 32]
      b: bf16[16, 32]
    outputs:
      y: f32[16, 16]
    body: y = a @ b.T
  groups:
    inputs:
      a: bf16[16, 32]
    outputs:
      y: f32[72]
    body: |
      r: bf16[64, 72, 16]
      r[b, i, k] = a[(b + i) % 16, k]
      y = max(r @ transpose(r, (0, 2, 1)), axis=(0, 1))
  shifted:
    inputs:
      x: f32[M, N]
    outputs: [y]
    body: y = x - arange(N)
  rows:
    inputs:
      x: bf16[16, 32]
    outputs:
      y: f32[32]
    body: y = sum(x - max(x, axis=1, keepdims=True), axis=0)
  attend:
    inputs:
      q: f32[L, 6]
      k: f32[S, 6]
    outputs: [y]
    consts: {w: inputs/w.npy}
    body: y = softmax(q @ k.T) @ k @ w
  waves:
    inputs:
      x: f32[2 * M, N]
    outputs: [y]
    body: s = exp(x); y = sum(s * max(s, axis=1, keepdims=True), axis=1)
  dense:
    inputs:
      a: f32[M, K]
      b: f32[K, N]
    outputs: [y]
    body: y = a @ b
