include: [std]
ops:
  dense:
    generic: {T: [f32, float64]}
    inputs: {x: 'T[..., K]', weight: 'T[N, K]', bias: 'T[N]?'}
    attrs: {gain: f32 = 1}
    params: {activation: relu}
    outputs: [y]
    require: ["activation in ('relu', 'none')"]
    body:
      - y = linear(x, weight, bias) * gain
      - y = relu(y) if activation == 'relu' else y
  count_up:
    inouts: {total: 'f32[N]'}
    body: total += 1
