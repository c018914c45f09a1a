# One op twice, for dispatch.c. A call with M = 2 and N = 8 matches the last guard of each.
ops:
  one: &op
    inputs:
      x: f32[M, N]
      bias: f32[N]?
    attrs:
      training: bool = False
    outputs:
      y: f32[M, N]
    body: y = x if bias is None else x + bias
    specialize:
      - M == 2 and N == 8 and bias is not None
  sixteen:
    <<: *op
    specialize:
      - N == 4096
      - N == 1024 and M > 1
      - N == 768 and aligned(x, 64)
      - N % 64 == 0 and bias is None
      - N % 64 == 0
      - N % 24 == 0 and M < 8
      - M == 1 and N == 8
      - training and N == 8
      - N == 3
      - N == 4 and M % 4 == 0
      - M == 3 and N <= 16
      - M * N > 1000000
      - N == 8 and bias is None
      - N == 16 and aligned(y, 32)
      - N % 7 == 0
      - M == 2 and N == 8 and bias is not None
