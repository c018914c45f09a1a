# Ops that say how they are to be computed; see docs/schedules.md.
ops:
  blur:
    doc: A 3 x 3 box blur of the logarithm of an image.
    inputs:
      image: f32[H + 2, W + 2]
    outputs:
      out: f32[H, W]
    body: |
      light = log(image)
      blur_x = (light[:, :-2] + light[:, 1:-1] + light[:, 2:]) * (1 / 3)
      out[y, x] = (blur_x[y, x] + blur_x[y + 1, x] + blur_x[y + 2, x]) * (1 / 3)
    schedule:
      light:
        cpu: {compute_at: out.y}
      blur_x: inline
      out:
        cpu: {tile: {y: 16}, parallel: y, vectorize: x}
  matmul:
    doc: A matrix product in register tiles of 6 x 16.
    inputs:
      a: f32[M, K]
      b: f32[K, N]
    outputs:
      c: f32[M, N]
    body: c[i, j] = sum(a[i, k] * b[k, j] for k in range(K))
    schedule:
      c:
        cpu:
          tile: {i: 192, j: 128, k: 256}
          unroll: {i: 6}
          vectorize: {j: 16}
          parallel: [i, j]
