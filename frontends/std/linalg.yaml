# Cholesky's factorization and triangular solves, each in two forms.
#
# A large matrix goes in blocks, left-looking as in LAPACK's potrf: one matrix product brings in all
# earlier blocks, and only the block itself goes row by row. Many small matrices are turned so that
# the batch is the last axis, which gives each lane of a vector a matrix of its own.
#
# The private ops take a stack of matrices, and read only their lower triangles.
x-title: Linear algebra
ops:
  _suits_lanes:
    generic: &floats {T: [f16, bf16, f32, f64]}
    inputs:
      a: T[B, N, N]
    outputs: [y]
    body: y = N <= 64 and B >= 8

  # A block of columns is held transposed, so that a column lies along memory.
  _cholesky_in_blocks:
    generic: *floats
    inputs:
      a: T[B, N, N]
    params: &blocks {block: 16}
    outputs: {l: T}
    body: |
      l = zeros((B, N, N), T)
      for start in range(0, N, block):
        end = min(start + block, N)
        panel = (a[:, start:, start:end] - l[:, start:, :start] @ l[:, start:end, :start].mT).mT
        for j in range(end - start):
          column = panel[:, j] - sum(panel[:, :j, j, None] * panel[:, :j], axis=1)
          panel[:, j] = where(arange(N - start) < j, 0, column * (1 / sqrt(column[:, j, None])))
        l[:, start:, start:end] = panel.mT

  _cholesky_in_lanes:
    generic: *floats
    inputs:
      a: T[B, N, N]
    outputs: {l: T}
    body: |
      l = copy(moveaxis(a, 0, 2))
      for j in range(N):
        column = l[j:, j] - sum(l[j:, :j] * l[j, :j], axis=1)
        l[j:, j] = column * (1 / sqrt(column[0]))
        l[:j, j] = 0
      l = moveaxis(l, 2, 0)

  cholesky:
    doc: |
      The triangular factor of each positive definite matrix, of which it reads one triangle. Any other
      matrix gives NaN.
      >>> cholesky(m @ m.T)
    generic: *floats
    inputs:
      a: T[..., N, N]
    params: {upper: False}
    outputs: {y: T}
    body: |
      y = reshape(a.mT if upper else a, (zeros(a.shape[:-2]).size, N, N))
      y = _cholesky_in_lanes(y) if _suits_lanes(y) else _cholesky_in_blocks(y)
      y = reshape(y.mT if upper else y, a.shape)

  _substitute_in_blocks:
    generic: *floats
    inputs: &system
      a: T[B, N, N]
      b: T[B, N, K]
    params: {<<: *blocks, is_unit: False}
    outputs: {x: T}
    body: |
      x = zeros((B, N, K), T)
      for start in range(0, N, block):
        end = min(start + block, N)
        rows = b[:, start:end] - a[:, start:end, :start] @ x[:, :start]
        for j in range(end - start):
          at = start + j
          rest = rows[:, j] - sum(a[:, at, start:at, None] * rows[:, :j], axis=1)
          rows[:, j] = rest if is_unit else rest / a[:, at, at, None]
        x[:, start:end] = rows

  _substitute_in_lanes:
    generic: *floats
    inputs: *system
    params: {is_unit: False}
    outputs: {x: T}
    body: |
      a, x = moveaxis(a, 0, 2), copy(moveaxis(b, 0, 2))
      for j in range(N):
        rest = x[j] - sum(a[j, :j, None] * x[:j], axis=0)
        x[j] = rest if is_unit else rest / a[j, j]
      x = moveaxis(x, 2, 0)

  # Transposing turns X A = B into A X = B, and reversing turns an upper triangle into a lower one.
  solve_triangular:
    doc: |
      Solves `a @ x = b`, or `x @ a = b` unless `left`. It reads one triangle of `a`. `b` is a matrix, and
      batch axes broadcast.
      >>> solve_triangular(m[:, 1:], eye(2))
    generic: *floats
    inputs:
      a: T[..., N, N]
      b: T
    params: {upper: False, left: True, unitriangular: False}
    outputs: {x: T}
    require: [b.ndim >= 2, "b.shape[-2 if left else -1] == N"]
    body: |
      if not left: a, b = a.mT, b.mT
      if upper == left: a, b = a[..., ::-1, ::-1], b[..., ::-1, :]
      batch = zeros(a.shape[:-2]) + zeros(b.shape[:-2])
      shape = batch.shape + b.shape[-2:]
      a = reshape(broadcast_to(a, batch.shape + (N, N)), (batch.size, N, N))
      b = reshape(broadcast_to(b, shape), (batch.size,) + shape[-2:])
      if _suits_lanes(a): x = _substitute_in_lanes(a, b, is_unit=unitriangular)
      else: x = _substitute_in_blocks(a, b, is_unit=unitriangular)
      x = reshape(x, shape)
      if upper == left: x = x[..., ::-1, :]
      if not left: x = x.mT

  cholesky_solve:
    doc: |
      Solves `a @ x = b`, given the Cholesky factor of `a`.
      >>> cholesky_solve(eye(2), cholesky(m @ m.T))
    generic: *floats
    inputs: {b: T, factor: "T[..., N, N]"}
    params: {upper: False}
    outputs: {x: T}
    body: |
      l = factor.mT if upper else factor
      x = solve_triangular(l.mT, solve_triangular(l, b), upper=True)
