# Between them these use consts, statuses, the runtime, libm and every way to pass an argument.
ops:
  shift:
    inputs:
      x: f32[M, 4]
    consts:
      steps: steps.npy
    outputs: [y]
    body: y = x + steps
  pick:
    inputs:
      x: f32[N]
      at: i32[]
    outputs: [y]
    body: y = x[at]
  order:
    inputs:
      x: f32[N]
    outputs: [y]
    body: y = argsort(x)
  mix:
    attrs: {a: f32, b: i8, c: f64, d: u16, e: bool, f: f32, g: i64, h: i8, i: i16, j: bool, k: f32, l: i8}
    outputs:
      y: f64[]
    body: |
      y = f64(a) + b + c + d + 16 * f64(e) + f + g + h + i + 512 * f64(j) + k + l
  rest:
    inputs:
      x: f32[N]
    outputs: [y]
    body: y = fmod(x, 2)
