# Functions of each element, and softmax.
x-title: Activations and softmax
ops:
  relu: &elementwise
    doc: |
      `x` where it is positive, and else 0.
      >>> relu(x)
    generic: {T: [f16, bf16, f32, f64]}
    inputs: {x: T}
    outputs: {y: T}
    body: y = where(x <= 0, 0, x)  # unlike maximum, this has no gradient at 0

  relu6:
    doc: |
      `x`, held between 0 and 6.
      >>> relu6(x * 4)
    <<: *elementwise
    body: y = hardtanh(x, min_val=0, max_val=6)

  leaky_relu:
    doc: |
      `x` where it is positive, and else `x * negative_slope`.
      >>> leaky_relu(x, negative_slope=0.1)
    <<: *elementwise
    attrs: {negative_slope: T = 0.01}
    body: y = where(x > 0, x, x * negative_slope)

  elu:
    doc: |
      `x` where it is positive, and else `alpha * (exp(x) - 1)`.
      >>> elu(x)
    <<: *elementwise
    attrs: {alpha: T = 1}
    body: y = where(x > 0, x, alpha * expm1(x))

  selu:
    doc: |
      The scaled `elu` of self-normalizing networks.
      >>> selu(x)
    <<: *elementwise
    body: y = 1.0507009873554805 * elu(x, alpha=1.6732632423543772)

  gelu:
    doc: |
      `x` times the normal distribution function of `x`. `approximate='tanh'` takes the usual approximation.
      >>> gelu(x)
    <<: *elementwise
    params: {approximate: none}
    require: ["approximate in ('none', 'tanh')"]
    body: |
      if approximate == 'tanh':
        y = x * sigmoid(sqrt(8 / pi) * (x + 0.044715 * x * x * x))
      else:
        y = 0.5 * x * (1 + erf(x * sqrt(0.5)))

  silu:
    doc: |
      `x * sigmoid(x)`.
      >>> silu(x)
    <<: *elementwise
    body: y = x * sigmoid(x)

  mish:
    doc: |
      `x * tanh(softplus(x))`.
      >>> mish(x)
    <<: *elementwise
    body: y = x * tanh(softplus(x))

  softplus:
    doc: |
      `log(1 + exp(beta * x)) / beta`, or `x` where `beta * x` is above the threshold.
      >>> softplus(x)
    <<: *elementwise
    attrs: {beta: T = 1, threshold: T = 20}
    body: y = where(x * beta > threshold, x, log1p(exp(x * beta)) / beta)

  softsign:
    doc: |
      `x / (1 + abs(x))`.
      >>> softsign(x)
    <<: *elementwise
    body: y = x / (1 + abs(x))

  logsigmoid:
    doc: |
      `log(sigmoid(x))`, without overflow.
      >>> logsigmoid(x)
    <<: *elementwise
    body: y = minimum(x, 0) - log1p(exp(-abs(x)))

  hardtanh:
    doc: |
      `x`, held between two bounds.
      >>> hardtanh(x)
    <<: *elementwise
    attrs: {min_val: T = -1, max_val: T = 1}
    body: y = where(x <= min_val, min_val, where(x >= max_val, max_val, x))

  hardsigmoid:
    doc: |
      `relu6(x + 3) / 6`.
      >>> hardsigmoid(x)
    <<: *elementwise
    body: y = relu6(x + 3) / 6

  hardswish:
    doc: |
      `x * hardsigmoid(x)`.
      >>> hardswish(x)
    <<: *elementwise
    body: y = x * hardsigmoid(x)

  glu: &along_axis
    doc: |
      The first half of an axis, times the sigmoid of the second.
      >>> glu(m, axis=0)
    <<: *elementwise
    params: {axis: -1}
    body: |
      value, gate = split(x, 2, axis=axis)
      y = value * sigmoid(gate)

  softmax:
    doc: |
      `exp(x)`, scaled to sum to 1 along an axis.
      >>> softmax(x)
    <<: *along_axis
    body: |
      e = exp(x - max(x, axis=axis, keepdims=True, initial=-inf))
      y = e / sum(e, axis=axis, keepdims=True)

  log_softmax:
    doc: |
      The logarithm of `softmax`, without underflow.
      >>> log_softmax(x)
    <<: *along_axis
    body: |
      shifted = x - max(x, axis=axis, keepdims=True, initial=-inf)
      y = shifted - log(sum(exp(shifted), axis=axis, keepdims=True))

  logsumexp:
    doc: |
      `log(sum(exp(x)))` along an axis, without overflow.
      >>> logsumexp(m)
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
