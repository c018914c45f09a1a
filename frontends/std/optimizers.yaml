# One step of each optimizer. State starts at zero, and may be wider than the parameter.
x-title: Optimizers
ops:
  # With no decay, an infinite parameter does not make its gradient NaN.
  _decayed:
    generic: {T: [f16, bf16, f32, f64]}
    inputs: {grad: T, param: T, decay: T}
    outputs: {y: T}
    body: y = where(decay == 0, grad, grad + decay * param)

  # The weights of a moving average. In f32, 1 - 0.999 would have only five digits.
  _shares:
    generic: {S: [f32, f64]}
    inputs: {average: S}
    attrs: {rate: f64}
    outputs: [old, new]
    body: old, new = S(rate), S(1 - rate)

  sgd_step:
    doc: |
      One step of gradient descent. Each optimizer updates `param` and its state, which starts at zero.
      >>> sgd_step(x, a, lr=0.1); a
    generic: &floats {G: [f16, bf16, f32, f64], T: [f16, bf16, f32, f64]}
    inputs: &gradient
      grad: G[...]
    inouts:
      param: T[...]
    attrs: {lr: T, weight_decay: T = 0}
    body: param -= lr * _decayed(grad, param, weight_decay)

  sgd_momentum_step: &stateful
    doc: |
      One step of gradient descent with momentum.
      >>> v = ones(3); sgd_momentum_step(x, a, v, lr=0.1); a
    generic: {<<: *floats, S: [f16, bf16, f32, f64]}
    inputs: *gradient
    inouts:
      param: T[...]
      momentum_buffer: S[...]
    attrs: {lr: S, momentum: S = 0.9, weight_decay: S = 0, nesterov: bool = False}
    body: |
      grad = _decayed(grad, param, weight_decay)
      momentum_buffer = momentum * momentum_buffer + grad
      param -= lr * (grad + momentum * momentum_buffer if nesterov else momentum_buffer)

  rmsprop_step:
    doc: |
      One step of RMSprop.
      >>> v = zeros(3); rmsprop_step(x, a, v); a
    <<: *stateful
    inouts:
      param: T[...]
      square_avg: S[...]
    attrs: {lr: S = 0.01, alpha: f64 = 0.99, eps: S = 1e-8, weight_decay: S = 0}
    body: |
      grad = _decayed(grad, param, weight_decay)
      old, new = _shares(square_avg, rate=alpha)
      square_avg = old * square_avg + new * grad * grad
      param -= lr * grad / (sqrt(square_avg) + eps)

  adam_step: &adam
    doc: |
      One step of Adam. `step` counts from 1.
      >>> u, v = zeros(3), zeros(3); adam_step(x, a, u, v, step=1, lr=0.1); a
    <<: *stateful
    inouts:
      param: T[...]
      exp_avg: S[...]
      exp_avg_sq: S[...]
    attrs: &settings
      step: i64  # counts from 1
      lr: S = 0.001
      beta1: f64 = 0.9
      beta2: f64 = 0.999
      eps: S = 1e-8
      weight_decay: S = 0
    body: |
      grad = _decayed(grad, param, weight_decay)
      old1, new1 = _shares(exp_avg, rate=beta1)
      old2, new2 = _shares(exp_avg_sq, rate=beta2)
      exp_avg = old1 * exp_avg + new1 * grad
      exp_avg_sq = old2 * exp_avg_sq + new2 * grad * grad
      step_size = lr / -expm1(step * log1p(-new1))
      param -= step_size * exp_avg / (sqrt(exp_avg_sq / -expm1(step * log1p(-new2))) + eps)

  adamw_step:
    doc: |
      One step of Adam with decoupled weight decay.
      >>> u, v = zeros(3), zeros(3); adamw_step(x, a, u, v, step=1, lr=0.1); a
    <<: *adam
    attrs: {<<: *settings, weight_decay: S = 0.01}
    body: |
      param *= 1 - lr * weight_decay
      adam_step(grad, param, exp_avg, exp_avg_sq, step=step, lr=lr, beta1=beta1, beta2=beta2, eps=eps)
