# Small ops that between them use every construct of the IR's text.
ops:
  normalize:
    doc: "Quotes \" and \\, a tab\t, a second line\nand é # not a comment"
    generic: {T: [bf16]}
    inputs:
      x: T[M, N]
      bias: f32[N]?
    attrs:
      eps: f32 = 1e-6
      twice: bool = false
    outputs:
      y: T[M, N]
    body: |
      h = x / (sum(x * x, axis=-1, keepdims=True) + eps)
      h = h * 2 if twice else h
      y = h if bias is None else h + bias
    require: [N > 0]
    specialize:
      - N == 4 and aligned(x, 4)
  columns:
    inputs:
      x: f32[M, N]
    outputs:
      total: f32[N]
      best: i64[M]
    body: |
      total = sum(x, axis=0)
      best = argmax(x, axis=1)
  segments:
    inputs:
      x: f32[M, N]
      at: i32[S + 1]
    inouts:
      counts: i32[M]
    outputs:
      y: f32[S]
    body: |
      y[s] = sum(x[r, 0] for r in range(at[s], at[s + 1]))
      if at[t] < M: counts[at[t]] += 1
  # Every name here is also a word of the IR's text.
  function:
    inputs:
      index: f32[over, step]
    attrs:
      state: i32 = 2
    outputs:
      map: f32[over, step]
      across: f32[(step + 1) // 2]
    body: |
      merge = cumsum(index, axis=1)
      map[into, kernel] = merge[into, kernel] + state
      across[min] = index[0, 2 * min]
  product:
    inputs:
      x: f32[M, N]
    outputs:
      y: f32[M, M]
    body: y = x @ x.T
