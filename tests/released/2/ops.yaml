# The library whose header, manifest, tuning file and dumps are stored: every kind of argument.
ops:
  scale:
    doc: Scales each row to a mean square of one.
    generic: {T: [f32, bf16]}
    inputs:
      x: T[..., N]
      bias: T[N]?
    attrs: {eps: f32 = 0.25}
    outputs:
      y: T[..., N]
    in_place: {y: x}
    require: [N > 0]
    specialize: ['N % 2 == 0 and aligned(x, 16) and bias is None']
    body: |
      h = x * rsqrt(mean(x * x, axis=-1, keepdims=True) + eps)
      y = h if bias is None else h + bias
  lookup:
    generic: {COUNT: [2]}
    inputs:
      xs: f32[N] * COUNT
      ids: i64[4]
    inouts:
      totals: f32[N] strides(step)
    attrs: {step: i32, twice: bool = false}
    outputs:
      y: f32[K <= N]
    consts: {table: inputs/v.npy}
    require: [N == 6]
    body: |
      totals[ids[i]] += table[ids[i]] * (2 if twice else 1)
      y = sum(xs)[xs[0] > 0.5]
  times:
    inputs: {a: 'f32[N]', b: 'f32[N]'}
    outputs: [y]
    grad: [a]
    body: y = a * b
