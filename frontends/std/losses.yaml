# Each loss is the mean over its elements or rows, their sum, or with 'none' all of them.
x-title: Losses
ops:
  _reduce: &reduced
    generic: {T: [f16, bf16, f32, f64]}
    inputs: {x: T}
    params: {reduction: mean}
    outputs: {loss: T}
    require: ["reduction in ('mean', 'sum', 'none')"]
    body: loss = x if reduction == 'none' else sum(x) if reduction == 'sum' else mean(x)

  mse_loss: &elementwise
    doc: |
      The squared error. For every loss, `reduction` is `'mean'`, `'sum'` or `'none'`.
      >>> mse_loss(x, a)
    <<: *reduced
    inputs:
      x: T[...]
      target: T[...]
    body: loss = _reduce(square(x - target), reduction=reduction)

  l1_loss:
    doc: |
      The absolute error.
      >>> l1_loss(x, a, reduction='sum')
    <<: *elementwise
    body: loss = _reduce(abs(x - target), reduction=reduction)

  huber_loss:
    doc: |
      Half the squared error up to `delta`, and linear beyond.
      >>> huber_loss(x, a)
    <<: *elementwise
    attrs: {delta: T = 1}
    body: |
      d = abs(x - target)
      loss = _reduce(where(d < delta, 0.5 * d * d, delta * (d - 0.5 * delta)), reduction=reduction)

  # The same numbers, with no gradient.
  _detach:
    generic: {T: [f32, f64]}
    inputs: {x: T}
    outputs: {y: T}
    body: y = bitcast(bitcast(x, i64 if T == f64 else i32), T)

  # The logarithms are cut off, but the slope is not: a prediction that is certain and wrong learns.
  binary_cross_entropy:
    doc: |
      The cross entropy of probabilities, whose logarithms are cut off at -100.
      >>> binary_cross_entropy(a / 5, ones(3))
    <<: *elementwise
    body: |
      p = _detach(x) if _for_gradient else x
      each = -(target * maximum(log(p), -100) + (1 - target) * maximum(log1p(-p), -100))
      if _for_gradient:
        each += (x - p) * ((p - _detach(target)) / maximum((1 - p) * p, 1e-12))
      loss = _reduce(each, reduction=reduction)

  binary_cross_entropy_with_logits:
    doc: |
      The same of `sigmoid(x)`, without overflow.
      >>> binary_cross_entropy_with_logits(x, ones(3))
    <<: *elementwise
    body: loss = _reduce((1 - target) * x - logsigmoid(x), reduction=reduction)

  nll_loss: &labelled
    doc: |
      Minus the log probability of each row's class. Rows of the class `ignore_index` do not count.
      >>> nll_loss(-m, n[1:])
    <<: *reduced
    inputs:
      x: T[N, C]
      target: i64[N]
    attrs: {ignore_index: i64 = -100}
    body: |
      # With `+ 0` a negative class is a bad index, and does not count from the end.
      each[i] = -x[i, target[i] + 0] if target[i] != ignore_index else 0
      if reduction == 'mean':
        loss = sum(each) / sum(target != ignore_index)
      else:
        loss = _reduce(each, reduction=reduction)

  cross_entropy:
    doc: |
      `nll_loss` of `log_softmax(x)`.
      >>> cross_entropy(m, n[1:])
    <<: *labelled
    require: ["reduction in ('mean', 'sum', 'none')", C > 0]
    body: loss = nll_loss(log_softmax(x), target, ignore_index=ignore_index, reduction=reduction)
