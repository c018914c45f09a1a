# Statements, index notation, calls and the rules for numbers.
kiln: 1
include: [common.yaml]
x-matrix: &matrix
  inputs: {x: 'f32[M, N]'}
  outputs: [y]
ops:
  statements:
    <<: *matrix
    require: [M == 4]
    body: |
      rows, columns = x.shape; h = x + 1  # a comment
      h *= 2
      a, b = split(h, 2)
      t: f32[M, N]
      t[:, 0] = x[:, -1]
      t[1:3, 1:] = (b
                    - a)[:, 1:]
      if x.ndim == 1:
        t = t * nan
      elif x.dtype == f32 and rows < columns: t = -t ** 2 + pi
      else:
        t = t + inf
      sum = np.sum(x, axis=0, keepdims=True) + x.T.mT.max() + x.size
      y = t + sum + x[::-1, None, ...][:, 0] + stack([x * k for k in range(3)])[2]
  notation:
    inputs: {a: 'f32[M, K]', b: 'f32[K, N]', ids: 'i64[M]', at: 'i32[S + 1]'}
    inouts: {cache: 'f32[ROWS, K]'}
    attrs: {pos: i64}
    outputs: [y]
    body: |
      c[i, j] = sum(a[i, k] * b[k, j] for k in range(K) if k != j)
      d[i, k] = a[i, k] - (a[i - 1, k] if i > 0 else 0)
      e[i, j] = b[ids[i], j]
      h: f32[3, K]
      h[ids[i], k] += a[i, k]
      r[i, k] = a[i, k] * (r[i - 1, k] if i > 0 else 0) + 1
      best[i] = argmax(a[i, k] for k in range(1, K))
      s: f32[S]
      s[p] = sum(a[q, k] for q in range(at[p], at[p + 1]) for k in range(2))
      cache[pos, k] = cache[pos, k] + 10
      if ids[i] > 0: cache[ids[i], k] = d[i, k]
      y = concatenate([ravel(f32(t)) for t in (c, d, e, h, r, best, s)])
  calls:
    inputs: {x: 'f32[M, N]', v: 'f32[N]'}
    outputs: [y]
    body: |
      total = x[0, :4]
      count_up(total)
      y = dense(dense(x, x * v, total, gain=2), weight=eye(4), activation='none')
    require: [M == 4, '4 <= N <= 100 or N in (128, 256)']
    grad: [x, v]
  numbers:
    <<: *matrix
    body: |
      n = i32(x * 8)
      y = concatenate([ravel(i64(t)) for t in (
          n // 3, n % -4, n // 0, u8(n) + 250, i8(x * 200), n << 2, n >> 1, ~n & 5 | 8 ^ n, n ** 2,
          u16(n) * i16(n), bitcast(f16(x / 3), u16), bitcast(bf16(x / 3), i16), u32(n), u64(n),
          bool(n), n / 2 > 1, x.astype(int8), bitcast(f64(x), i64), i32(x * nan))])
