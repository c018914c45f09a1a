# Building blocks of neural networks. To make out/nn.h and out/libnn.a:
#
#   kiln build examples/nn.yaml -o out
kiln: 1
ops:
  softmax:
    doc: Turns each row into probabilities.
    inputs:
      x: f32[M, N]
    outputs:
      y: f32[M, N]
    require: [N > 0]
    body: |
      e = exp(x - max(x, axis=-1, keepdims=True))
      y = e / sum(e, axis=-1, keepdims=True)

  layer_norm:
    doc: Normalizes each row, and keeps the statistics that the backward pass needs.
    inputs:
      x: f32[M, N]
      gamma: f32[N]
      beta: f32[N]
    attrs:
      eps: f32 = 1e-5
    outputs:
      y: f32[M, N]
      mu: f32[M, 1]
      rstd: f32[M, 1]
    body: |
      mu = mean(x, axis=-1, keepdims=True)
      d = x - mu
      rstd = rsqrt(mean(d * d, axis=-1, keepdims=True) + eps)
      y = d * rstd * gamma + beta

  layer_norm_backward:
    doc: The gradients of layer_norm, given that of its result.
    inputs:
      dy: f32[M, N]
      x: f32[M, N]
      gamma: f32[N]
      mu: f32[M, 1]
      rstd: f32[M, 1]
    outputs:
      dx: f32[M, N]
      dgamma: f32[N]
      dbeta: f32[N]
    body: |
      xhat = (x - mu) * rstd
      g = dy * gamma
      dx = rstd * (g - mean(g, axis=-1, keepdims=True)
                   - xhat * mean(g * xhat, axis=-1, keepdims=True))
      dgamma = sum(dy * xhat, axis=0)
      dbeta = sum(dy, axis=0)

  # One function for each type, and in each a variant for the size that matters most.
  rms_norm:
    doc: Scales each row to unit root mean square.
    generic: {T: [f32, bf16]}
    inputs:
      x: T[M, N]
      weight: T[N]
      bias: T[N]?
    attrs:
      eps: f32 = 1e-6
    outputs:
      y: T[M, N]
    require: [N > 0]
    specialize:
      - N == 4096
    body: |
      h = x * rsqrt(mean(x * x, axis=-1, keepdims=True) + eps) * weight
      y = h if bias is None else h + bias

  gelu:
    doc: The Gaussian error linear unit, in its exact form.
    inputs:
      x: f32[N]
    outputs: [y]
    body: |
      y = 0.5 * x * (1 + erf(x * 0.7071067811865476))

  linear:
    doc: A fully connected layer.
    inputs:
      x: f32[M, K]
      weight: f32[K, N]
      bias: f32[N]
    outputs:
      y: f32[M, N]
    body: |
      y = x @ weight + bias

  embedding:
    doc: Looks up a row of the table for each token. A token outside it gives KILN_BAD_INDEX.
    inputs:
      table: f32[V, D]
      tokens: i64[B]
    outputs:
      y: f32[B, D]
    body: |
      y[b, d] = table[tokens[b], d]

  cross_entropy:
    doc: The negative log-likelihood of each row's label.
    inputs:
      logits: f32[M, V]
      labels: i64[M]
    outputs:
      loss: f32[M]
    require: [V > 0]
    body: |
      top = max(logits, axis=-1)
      total = sum(exp(logits - top[:, None]), axis=-1)
      loss[i] = top[i] + log(total[i]) - logits[i, labels[i]]

  sgd_step:
    doc: One step of gradient descent with momentum, in place.
    inputs:
      gradient: f32[N]
    inouts:
      weight: f32[N]
      velocity: f32[N]
    attrs:
      rate: f32
      momentum: f32 = 0.9
    body: |
      velocity = momentum * velocity + gradient
      weight = weight - rate * velocity
