# The ops of counts.txt. Some have open sizes and some fixed ones, since those are planned apart.
include: [std]
ops:
  gelu:
    inputs: {x: "f32[M, N]", b: "f32[N]"}
    outputs: [y]
    body: |
      h = x + b
      y = 0.5 * h * (1 + erf(h * 0.70710678))
  gate:
    inputs: {a: "bf16[M, N]", b: "bf16[M, N]"}
    outputs: {y: "bf16[M, N]"}
    body: y = a * sigmoid(a) * b
  momentum:
    inputs: {g: "f32[N]"}
    inouts: {w: "f32[N]", m: "f32[N]"}
    body: |
      m = 0.9 * m + g
      w = w - 0.01 * m
  soft_rows:
    inputs: {x: "f32[M, N]"}
    outputs: [y]
    body: |
      e = exp(x - max(x, axis=1, keepdims=True))
      y = e / sum(e, axis=1, keepdims=True)
  soft_channels:
    inputs: {x: "f32[8, 48, 28, 28]"}
    outputs: [y]
    body: y = log_softmax(x, axis=1)
  norm:
    inputs: {x: "f32[M, N]", g: "f32[N]"}
    outputs: [y]
    body: |
      d = x - mean(x, axis=1, keepdims=True)
      y = d * rsqrt(mean(d * d, axis=1, keepdims=True) + 1e-5) * g
  column_sums:
    inputs: {x: "f32[M, N]"}
    outputs: [y]
    body: y = sum(x, axis=0)
  total:
    inputs: {x: "f32[N]"}
    outputs: [y]
    body: y = sum(x * x)
  best:
    inputs: {x: "f32[M, N]"}
    outputs: [y]
    body: y = argmax(x, axis=1)
  running:
    inputs: {x: "f32[M, N]"}
    outputs: [y]
    body: y = cumsum(x, axis=1)
  turn:
    inputs: {x: "f32[M, N]"}
    outputs: [y]
    body: y = x.T
  planes:
    inputs: {x: "u8[H, W, 3]"}
    outputs: [y]
    body: y = f32(transpose(x, (2, 0, 1))) / 255
  double:
    inputs: {x: "f32[16, 56, 56]"}
    outputs: [y]
    body: y = repeat(repeat(x, 2, axis=1), 2, axis=2)
  joined:
    inputs: {a: "f32[M, 96]", b: "f32[M, 32]"}
    outputs: [y]
    body: y = concatenate([a, -b], axis=1)
  rows_at:
    inputs: {table: "f32[V, D]", ids: "i32[N]"}
    outputs: [y]
    body: y = table[ids]
  histogram:
    inputs: {x: "u8[N]"}
    outputs: {h: "i32[256]"}
    body: h[x[i]] += 1
  blur:
    inputs: {x: "f32[H + 2, W + 2]"}
    outputs: {y: "f32[H, W]"}
    body: y[i, j] = sum(x[i + a, j + b] for a in range(3) for b in range(3)) / 9
  pool:
    inputs: {x: "f32[2, 64, 56, 56]"}
    outputs: [y]
    body: y = max_pool2d(x, kernel_size=2)
  product:
    inputs: {a: "f32[M, K]", b: "f32[K, N]"}
    outputs: [y]
    body: y = a @ b
  dense:
    inputs: {x: "f32[197, 384]", w: "f32[1536, 384]", b: "f32[1536]"}
    outputs: [y]
    body: y = maximum(x @ w.T + b, 0)
  matvec:
    inputs: {w: "f32[M, K]", x: "f32[K]"}
    outputs: [y]
    body: y = w @ x
  batched:
    inputs: {a: "f32[12, 49, 64]", b: "f32[12, 64, 49]"}
    outputs: [y]
    body: y = a @ b
  halves:
    inputs: {a: "bf16[2048, 1024]", b: "bf16[1024, 2048]"}
    outputs: {y: "bf16[2048, 2048]"}
    body: y = a @ b
  bytes:
    inputs: {a: "u8[256, 512]", b: "i8[512, 256]"}
    outputs: [y]
    body: y = i32(a) @ i32(b)
  convolve:
    inputs: {x: "f32[2, 64, 28, 28]", w: "f32[64, 64, 3, 3]"}
    outputs: [y]
    body: y = maximum(conv2d(x, w, padding=1), 0)
  depthwise:
    inputs: {x: "f32[4, 96, 28, 28]", w: "f32[96, 1, 3, 3]"}
    outputs: [y]
    body: y = conv2d(x, w, padding=1, groups=96)
  attend:
    inputs: {q: "f32[4, 256, 64]", k: "f32[4, 256, 64]", v: "f32[4, 256, 64]"}
    outputs: [y]
    body: y = softmax(q @ transpose(k, (0, 2, 1)) / 8) @ v
  distances:
    inputs: {a: "f32[300, 64]", b: "f32[500, 64]"}
    outputs: {y: "f32[300, 500]"}
    body: y[i, j] = sum((a[i, k] - b[j, k]) ** 2 for k in range(64))
  decay:
    inputs: {x: "f32[T, 256]"}
    outputs: {y: "f32[T, 256]"}
    body: y[t, i] = x[t, i] + (0.5 * y[t - 1, i] if t > 0 else 0)
  steps:
    inputs: {x: "f32[20, 8, 128]", w: "f32[128, 128]"}
    inouts: {h: "f32[8, 128]"}
    body: |
      for t in range(20):
        h = tanh(h @ w + x[t])
