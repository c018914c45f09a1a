# Ops for huge.c. Each has a variant in which 32 bits are enough.
ops:
  add_row:
    inputs:
      x: u8[M, N]
    outputs:
      y: u8[M, N]
    specialize: &small
      - M * N < 2147483648
    body: y[i, j] = x[i, j] + u8(i)
  transpose:
    inputs:
      x: u8[M, N]
    outputs:
      y: u8[N, M]
    specialize: *small
    body: y = x.T
  survey:
    inputs:
      x: u8[L]
      ids: i64[K]
    outputs:
      total: i64[]
      top: i64[]
      picked: u8[K]
    specialize:
      - L < 2147483648
    body: |
      total = sum(x)
      top = argmax(x)
      picked = x[ids]
