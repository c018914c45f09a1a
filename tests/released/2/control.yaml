# Loops, branches, sorting, lengths from data, complex numbers, directives and checkpoints.
include: [std]
ops:
  squash:
    helper: true
    inputs: {x: 'f32[N]'}
    outputs: [y]
    body: y = tanh(x)
  recur:
    inputs: {x: 'f32[T, D]', v: 'f32[D]'}
    outputs: {y: 'f32[T, D]'}
    grad: [x, v]
    body: |
      h = zeros(D)
      for t in range(T):
        h = squash(x[t] + h * v)
        y[t] = h
  flow:
    inputs: {x: 'f32[M, N]'}
    outputs: [y]
    body: |
      i = total = 0
      while i < 100:
        i += 1
        if i % 2 == 0:
          continue
        if total > 20:
          break
        total += i
      t = x * 1
      t[0][1] = 7
      t[1], t[2] = t[2], t[1]
      for k, (a, b) in enumerate(zip(reversed(x), x)):
        t[k] += a * b
      parts = []
      for level in range(2):
        parts.append(t[level] * (level + 1))
      if sum(x) > 100:
        pass
      else:
        t = t + max(x, axis=1, keepdims=True, initial=1)
      y = concatenate([ravel(f32(p)) for p in (t, stack(parts), i, total)])
  lengths:
    inputs: {x: 'f32[M, N]', at: 'i32[S]'}
    outputs: {y: 'f32[M, K <= N]', z: 'f32[L <= capacity]'}
    body: |
      y = x[:, :at[3]] + sum(x[0, at[2] - 1:at[2] + 2]) + sum(x[0, :i64(0.5 * N)])
      z = ones(at[2])
  ranks:
    inputs: {x: 'f32[4, 6]', v: 'f32[6]'}
    outputs: [y]
    body: |
      values, places = topk(x, 2, axis=0, largest=False)
      corners = stack([v, v, v + 0.5, v + 0.5], axis=1)
      y = concatenate([ravel(f32(t)) for t in (
          sort(x, descending=True), argsort(x, axis=0), values, places, median(x, axis=1),
          sum(unique(i32(x))), searchsorted(sort(v), x[0], side='right'),
          top_k_sample(x, v[:4], k=3, temperature=0.5), top_p_sample(x, p=0.8, seed=1, offset=2),
          sum(nms(corners, x[0], iou_threshold=0.3)),
          padded_nms(corners[None], x[:1], iou_threshold=0.3, score_threshold=-1, limit=3))])
  spectra:
    inputs: {x: 'f32[4, 6]', v: 'f32[6]'}
    outputs: [y]
    body: |
      z = x[0] + 1j * v
      y = concatenate([ravel(stack([f32(real(t)), f32(imag(t))])) for t in (
          exp(z) / conj(z), angle(z), abs(complex128(z)), np.fft.fft(z, norm='ortho'), ifft(z, n=4),
          irfft(rfft(v)), fft2(x), ifft2(x), irfft2(rfft2(x)), ifftn(fftn(x)), irfftn(rfftn(x)),
          fftshift(fftfreq(5)), ifftshift(rfftfreq(6, d=2)),
          stft(ravel(x), v, n_fft=6, hop_length=6, center=False))])
  cells:
    inputs: {x: 'f32[4, 6]', w: 'f32[6, 4]'}
    outputs: [y]
    body: |
      outputs, h, c = lstm(x, weight_ih=w.T, weight_hh=x[:, :1], reverse=True)
      gated, last = gru(x, weight_ih=w.T[:3], weight_hh=x[:3, :1], bias_ih=x[0, :3])
      new_h, new_c = lstm_cell(x[0], h, c, weight_ih=w.T, weight_hh=x[:, :1])
      factor = cholesky(x @ x.T + eye(4))
      y = concatenate([ravel(t) for t in (
          outputs, gated, new_h, new_c, gru_cell(x[0], last, w.T[:3], x[:3, :1]), factor,
          solve_triangular(factor, x, upper=False, left=True), cholesky_solve(x, factor))])
  checkpoint:
    inputs: {x: 'f32[M, config.width]'}
    consts: {net: net.safetensors, config: config.json}
    outputs: [y]
    body: |
      codes, scales = quantize_blocks(net.layers[0].weight, bits=4, block=3, scale_dtype=f16)
      h = x @ dequantize_blocks(codes, scales, block=3).T + net['layers.0.bias']
      y = stack([h * config.gain, f32(f8e4m3(x[:, :2])), f32(f8e5m2(x[:, :2]))])
  steered:
    inputs: {x: 'f32[M, N]', w: 'f32[N, K]'}
    outputs: [y]
    body: |
      near = x
      light = exp(near)
      half = light / 2
      p = half @ w
      y[i, j] = p[i, j] + p[i, 0]
    schedule:
      near: {layout: [1, 0]}
      light: store
      half: inline
      p: {compute_at: y.i}
      y: {tile: {i: 4}, order: [i, j], parallel: i, vectorize: {j: 8}, unroll: {i: 2}}
  order:
    inputs: {x: 'f32[M, N]'}
    outputs: [y]
    body: y = argsort(x)
