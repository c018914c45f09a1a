# Functions of each element, and softmax.
ops:
  relu: &elementwise
    generic: {T: [f16, bf16, f32, f64]}
    inputs: {x: T}
    outputs: {y: T}
    body: y = where(x <= 0, 0, x)  # unlike maximum, this has no gradient at 0

  relu6:
    <<: *elementwise
    body: y = hardtanh(x, min_val=0, max_val=6)

  leaky_relu:
    <<: *elementwise
    attrs: {negative_slope: T = 0.01}
    body: y = where(x > 0, x, x * negative_slope)

  elu:
    <<: *elementwise
    attrs: {alpha: T = 1}
    body: y = where(x > 0, x, alpha * expm1(x))

  selu:
    <<: *elementwise
    body: y = 1.0507009873554805 * elu(x, alpha=1.6732632423543772)

  gelu:
    <<: *elementwise
    params: {approximate: none}
    require: ["approximate in ('none', 'tanh')"]
    body: |
      if approximate == 'tanh':
        y = x * sigmoid(sqrt(8 / pi) * (x + 0.044715 * x * x * x))
      else:
        y = 0.5 * x * (1 + erf(x * sqrt(0.5)))

  silu:
    <<: *elementwise
    body: y = x * sigmoid(x)

  mish:
    <<: *elementwise
    body: y = x * tanh(softplus(x))

  softplus:
    <<: *elementwise
    attrs: {beta: T = 1, threshold: T = 20}
    body: y = where(x * beta > threshold, x, log1p(exp(x * beta)) / beta)

  softsign:
    <<: *elementwise
    body: y = x / (1 + abs(x))

  logsigmoid:
    <<: *elementwise
    body: y = minimum(x, 0) - log1p(exp(-abs(x)))

  hardtanh:
    <<: *elementwise
    attrs: {min_val: T = -1, max_val: T = 1}
    body: y = where(x <= min_val, min_val, where(x >= max_val, max_val, x))

  hardsigmoid:
    <<: *elementwise
    body: y = relu6(x + 3) / 6

  hardswish:
    <<: *elementwise
    body: y = x * hardsigmoid(x)

  glu: &along_axis
    <<: *elementwise
    params: {axis: -1}
    body: |
      value, gate = split(x, 2, axis=axis)
      y = value * sigmoid(gate)

  softmax:
    <<: *along_axis
    body: |
      e = exp(x - max(x, axis=axis, keepdims=True, initial=-inf))
      y = e / sum(e, axis=axis, keepdims=True)

  log_softmax:
    <<: *along_axis
    body: |
      shifted = x - max(x, axis=axis, keepdims=True, initial=-inf)
      y = shifted - log(sum(exp(shifted), axis=axis, keepdims=True))

  logsumexp:
    <<: *elementwise
    params: {axis: -1, keepdims: False}
    body: |
      top = max(x, axis=axis, keepdims=True, initial=-inf)
      top = where(isfinite(top), top, 0)
      y = top + log(sum(exp(x - top), axis=axis, keepdims=True))
      y = y if keepdims else squeeze(y, axis=axis)

  # ONNX's activations. A function is (name, alpha, beta).
  _activate:
    <<: *elementwise
    params: {function: None, limit: None}
    body: |
      name, alpha, beta = function
      y = x if limit is None else clip(x, -limit, limit)
      if name == 'Relu': y = relu(y)
      elif name == 'Tanh': y = tanh(y)
      elif name == 'Sigmoid': y = sigmoid(y)
      elif name == 'Affine': y = alpha * y + beta
      elif name == 'LeakyRelu': y = leaky_relu(y, negative_slope=alpha)
      elif name == 'ThresholdedRelu': y = where(y > alpha, y, 0)
      elif name == 'ScaledTanh': y = alpha * tanh(beta * y)
      elif name == 'HardSigmoid': y = clip(alpha * y + beta, 0, 1)
      elif name == 'Elu': y = elu(y, alpha=alpha)
      elif name == 'Softsign': y = softsign(y)
      elif name == 'HardSwish': y = y * clip(y * (1 / 6) + 0.5, 0, 1)
      elif name == 'Swish': y = y * sigmoid(alpha * y)
      elif name == 'Clip': y = clip(y, alpha, beta)
      else: y = logaddexp(y, 0)
