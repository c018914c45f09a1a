# Ops as a kernel author would first write them. natural.py checks and times them.
include: [std]
ops:
  # LLM serving
  paged_attention:
    inputs:
      q: f32[B, HKV, G, D]
      k_cache: bf16[BLOCKS, HKV, 16, D]
      v_cache: bf16[BLOCKS, HKV, 16, D]
      table: i32[B, P]
      lengths: i32[B]
    outputs:
      o: f32[B, HKV, G, D]
    body: |
      s: f32[B, HKV, G, P * 16]
      s[b, h, g, t] = sum(q[b, h, g, d] * k_cache[table[b, t // 16], h, t % 16, d] for d in range(D)) * rsqrt(f32(D)) if t < lengths[b] else -inf
      p = softmax(s, axis=-1)
      o[b, h, g, d] = sum(p[b, h, g, t] * v_cache[table[b, t // 16], h, t % 16, d] for t in range(lengths[b]))

  kv_append:
    inputs:
      k: f32[B, HKV, D]
      v: f32[B, HKV, D]
      slots: i32[B]
    inouts:
      k_cache: bf16[BLOCKS, HKV, 16, D]
      v_cache: bf16[BLOCKS, HKV, 16, D]
    body: |
      k_cache[slots[b] // 16, h, slots[b] % 16, d] = bf16(k[b, h, d])
      v_cache[slots[b] // 16, h, slots[b] % 16, d] = bf16(v[b, h, d])

  rope:
    inputs:
      x: f32[T, H, 2 * HALF]
      positions: i32[T]
    attrs:
      theta: f32 = 10000.0
    outputs: [y]
    body: |
      angle = f32(positions)[:, None, None] * theta ** (-f32(arange(HALF)) / HALF)
      a, b = x[..., :HALF], x[..., HALF:]
      y = concatenate([a * cos(angle) - b * sin(angle), b * cos(angle) + a * sin(angle)], axis=-1)

  int4_matvec:
    inputs:
      x: f32[GROUPS * 128]
      w: u8[N, GROUPS * 64]
      scales: f16[N, GROUPS]
    outputs:
      y: f32[N]
    body: |
      y[n] = sum(x[k] * (f32((w[n, k // 2] >> u8(4 * (k % 2))) & 15) - 8) * scales[n, k // 128] for k in range(GROUPS * 128))

  int8_matmul:
    inputs:
      a: u8[M, K]
      w: i8[N, K]
      scale: f32[N]
    outputs: [y]
    body: y = f32(i32(a) @ i32(w).T) * scale

  linear_bf16:
    inputs:
      x: bf16[M, K]
      w: bf16[N, K]
    outputs: [y]
    body: y = linear(x, w)

  top_k:
    inputs:
      logits: f32[B, V]
    outputs:
      values: f32[B, 50]
      ids: i64[B, 50]
    body: values, ids = topk(logits, 50)
  top_p:
    doc: Nucleus sampling.
    inputs:
      logits: f32[B, V]
      u: f32[B]
    attrs:
      p: f32 = 0.9
    outputs: [token]
    body: token = top_p_sample(logits, u, p=p)
  grouped_matmul:
    inputs:
      x: f32[T, K]
      w: f32[E, K, N]
      expert: i32[T]
    outputs:
      y: f32[T, N]
    body: y[t, n] = sum(x[t, k] * w[expert[t], k, n] for k in range(K))

  selective_scan:
    inputs:
      u: f32[L, D]
      dt: f32[L, D]
      a: f32[D, 16]
      b: f32[L, 16]
      c: f32[L, 16]
    outputs:
      y: f32[L, D]
    body: |
      h: f32[L, D, 16]
      h[t, d, n] = exp(dt[t, d] * a[d, n]) * (h[t - 1, d, n] if t > 0 else 0) + dt[t, d] * u[t, d] * b[t, n]
      y[t, d] = sum(h[t, d, n] * c[t, n] for n in range(16))

  cross_entropy_row:
    inputs:
      logits: f32[B, V]
      target: i64[B]
    outputs: [loss]
    body: loss = cross_entropy(logits, target)

  # imaging
  gaussian_blur:
    inputs:
      image: f32[H, W]
      taps: f32[7]
    outputs:
      out: f32[H, W]
    body: |
      p = pad(image, 3, mode='edge')
      rows: f32[H, W + 6]
      rows[y, x] = sum(taps[k] * p[y + k, x] for k in range(7))
      out[y, x] = sum(taps[k] * rows[y, x + k] for k in range(7))

  harris:
    inputs:
      g: f32[H + 4, W + 4]
    outputs:
      out: f32[H, W]
    body: |
      ix = (g[:-2, 2:] - g[:-2, :-2] + 2 * (g[1:-1, 2:] - g[1:-1, :-2]) + g[2:, 2:] - g[2:, :-2]) / 8
      iy = (g[2:, :-2] - g[:-2, :-2] + 2 * (g[2:, 1:-1] - g[:-2, 1:-1]) + g[2:, 2:] - g[:-2, 2:]) / 8
      xx, yy, xy = ix * ix, iy * iy, ix * iy
      out[y, x] = (sum(xx[y + i, x + j] for i in range(3) for j in range(3)) * sum(yy[y + i, x + j] for i in range(3) for j in range(3))
                   - sum(xy[y + i, x + j] for i in range(3) for j in range(3)) ** 2
                   - 0.04 * sum(xx[y + i, x + j] + yy[y + i, x + j] for i in range(3) for j in range(3)) ** 2)

  resize_bilinear:
    inputs:
      image: u8[H, W, 3]
    outputs:
      out: u8[OH, OW, 3]
    body: |
      fy = clip((arange(OH) + 0.5) * H / OH - 0.5, 0, H - 1)
      fx = clip((arange(OW) + 0.5) * W / OW - 0.5, 0, W - 1)
      y0, x0 = i32(fy), i32(fx)
      y1, x1 = minimum(y0 + 1, H - 1), minimum(x0 + 1, W - 1)
      wy, wx = fy - y0, fx - x0
      out[y, x, c] = u8((image[y0[y], x0[x], c] * (1 - wx[x]) + image[y0[y], x1[x], c] * wx[x]) * (1 - wy[y])
                        + (image[y1[y], x0[x], c] * (1 - wx[x]) + image[y1[y], x1[x], c] * wx[x]) * wy[y] + 0.5)

  equalize:
    inputs:
      image: u8[H, W]
    outputs: [out]
    body: |
      hist: i32[256]
      hist[image[y, x]] += 1
      lut = u8(cumsum(hist) * 255 // (H * W))
      out = lut[image]

  integral_image:
    inputs:
      image: u8[H, W]
    outputs:
      out: u32[H, W]
    body: out = cumsum(cumsum(image, axis=1, dtype=u32), axis=0, dtype=u32)

  # DSP and science
  fir:
    inputs:
      x: f32[N]
      taps: f32[K]
    outputs:
      y: f32[N - K + 1]
    body: y[i] = sum(taps[k] * x[i + K - 1 - k] for k in range(K))

  stft_power:
    inputs:
      x: f32[(F - 1) * 128 + 512]
      window: f32[512]
    outputs:
      power: f32[F, 257]
    body: |
      frames: f32[F, 512]
      frames[f, n] = x[f * 128 + n] * window[n]
      z = np.fft.rfft(frames)
      power = z.real ** 2 + z.imag ** 2
  fft512:
    inputs: {re: "f32[F, 512]", im: "f32[F, 512]"}
    outputs: [yr, yi]
    body: |
      z = np.fft.fft(re + 1j * im)
      yr, yi = z.real, z.imag
  heat3d:
    inputs:
      u: f32[Z, Y, X]
    attrs:
      steps: i64
    outputs: [v]
    require: [steps >= 0]
    body: |
      v = u
      for t in range(steps):
        v[1:-1, 1:-1, 1:-1] = 0.4 * v[1:-1, 1:-1, 1:-1] + 0.1 * (v[:-2, 1:-1, 1:-1] + v[2:, 1:-1, 1:-1] + v[1:-1, :-2, 1:-1] + v[1:-1, 2:, 1:-1] + v[1:-1, 1:-1, :-2] + v[1:-1, 1:-1, 2:])

  spmv:
    inputs:
      indptr: i32[R + 1]
      indices: i32[NNZ]
      data: f32[NNZ]
      x: f32[C]
    outputs:
      y: f32[R]
    body: y[r] = sum(data[k] * x[indices[k]] for k in range(indptr[r], indptr[r + 1]))

  cholesky:
    inputs:
      a: f32[B, N, N]
    outputs:
      l: f32[B, N, N]
    body: l = cholesky(a)
  kmeans_step:
    inputs:
      x: f32[N, D]
      centres: f32[K, D]
    outputs: [labels, updated]
    body: |
      labels = argmin(sum((x[:, None, :] - centres[None, :, :]) ** 2, axis=-1), axis=1)
      sums: f32[K, D]
      sums[labels[n], d] += x[n, d]
      counts: f32[K]
      counts[labels[n]] += 1
      updated = sums / maximum(counts, 1)[:, None]

  argsort_rows:
    inputs:
      x: f32[M, N]
    outputs:
      order: i64[M, N]
    body: order = argsort(x)
  paged_attention_std:
    inputs:
      q: f32[B, HKV, G, D]
      k_cache: bf16[BLOCKS, HKV, 16, D]
      v_cache: bf16[BLOCKS, HKV, 16, D]
      table: i32[B, P]
      lengths: i32[B]
    outputs: [o]
    body: |
      k = reshape(transpose(k_cache[table], (0, 2, 1, 3, 4)), (B, HKV, P * 16, D))
      v = reshape(transpose(v_cache[table], (0, 2, 1, 3, 4)), (B, HKV, P * 16, D))
      o = scaled_dot_product_attention(q, k, v, (arange(P * 16) < lengths[:, None])[:, None, None, :])

  int8_matmul_kn:
    doc: The weights lie as [K, N].
    inputs:
      a: u8[M, K]
      w: i8[K, N]
      scale: f32[N]
    outputs: [y]
    body: y = f32(i32(a) @ i32(w)) * scale
