# Every function, and every standard op with its keywords.
include: [std]
ops:
  elementwise:
    inputs: {v: 'f32[N]'}
    outputs: [y]
    body: |
      u = v[::-1] - 0.5
      p = u > 0
      q = v < 0.5
      y = stack([f32(t) for t in (
          add(u, v), subtract(u, v), multiply(u, v), divide(u, v), power(v, u), negative(u),
          less(u, v), less_equal(u, v), greater(u, v), greater_equal(u, v), equal(u, v),
          not_equal(u, v), floor_divide(u, v), mod(u, v), where(p, u, v), maximum(u, v),
          minimum(u, v), fmax(u, nan), fmin(u, v), clip(u, -0.2, 0.2), nan_to_num(sqrt(u)),
          logical_and(p, q), logical_or(p, q), logical_xor(p, q), logical_not(p), abs(u), fabs(u),
          sign(u), copysign(v, u), fmod(u, v), square(u), reciprocal(v), sqrt(v), rsqrt(v), cbrt(u),
          hypot(u, v), floor(u), ceil(u), trunc(u), rint(v * 4), round(v * 4), exp(u), exp2(u),
          expm1(u), log(v), log2(v), log10(v), log1p(u), logaddexp(u, v), sigmoid(u), erf(u),
          sin(u), cos(u), tan(u), arcsin(u), arccos(u), arctan(u), arctan2(u, v), sinh(u), cosh(u),
          tanh(u), arcsinh(u), arccosh(v + 1), arctanh(u), deg2rad(u), rad2deg(u) / 50,
          isnan(log(u)), isinf(1 / u), isposinf(1 / u), isneginf(1 / u), isfinite(log(u)),
          signbit(u), u + isscalar(u))])
  arrays:
    inputs: {x: 'f32[4, 6]', ids: 'i64[4]'}
    outputs: [y]
    body: |
      s = x[:2, :3]
      y = concatenate([ravel(f32(t)) for t in (
          sum(x, axis=0, dtype=f64), prod(s, axis=1), mean(x, axis=(0, 1)), var(x, axis=1),
          std(x, axis=0), max(x, axis=1, keepdims=True), min(x), argmax(x, axis=0), argmin(x),
          any(x > 1, axis=0), all(x < 1, axis=1), cumsum(s, axis=1), cumprod(s, axis=0), s @ s.T,
          matmul(s.T, s), einsum('ij,kj->ki', s, s * s), dot(x[0], x[1]), inner(s, s),
          outer(s[0], s[1]), zeros(2), ones((1, 2)), full(2, 3), zeros_like(s), ones_like(s),
          full_like(s, 2), arange(1, 7, 2), linspace(0, 1, 3), eye(2), reshape(s, (3, -1)),
          transpose(s), swapaxes(s, 0, 1), moveaxis(s, 0, -1), broadcast_to(s[0], (2, 3)),
          squeeze(expand_dims(s, 1)), flip(s, axis=1), roll(s, 1, axis=1), tril(s), triu(s, 1),
          stack([s, -s], axis=1), pad(s, 1, constant_values=2), pad(s[0], 2, mode='edge'),
          pad(s[0], 2, mode='wrap'), pad(s[0], 2, mode='reflect'), pad(s[0], 2, mode='symmetric'),
          tile(s, (1, 2)), repeat(s, 2, axis=0), take(x, ids, axis=1), x[ids, 0],
          take_along_axis(x, ids[:, None], axis=1), sum(x[x > 0]), sum(nonzero(x > 0)[1]),
          sum(flatnonzero(x > 1)), sum(argwhere(x > 1)))])
  layers:
    inputs: {x: 'f32[4, 6]', v: 'f32[6]', ids: 'i64[4]'}
    outputs: [y]
    body: |
      r = x[0]
      y = concatenate([ravel(f32(t)) for t in (
          relu(r), relu6(r), leaky_relu(r, negative_slope=0.1), elu(r, alpha=2), selu(r), gelu(r),
          gelu(r, approximate='tanh'), silu(r), mish(r), softplus(r, beta=2, threshold=1),
          softsign(r), logsigmoid(r), hardtanh(r, min_val=0, max_val=0.5), hardsigmoid(r),
          hardswish(r), glu(r, axis=0), softmax(r, axis=0), log_softmax(r, axis=0),
          logsumexp(x, axis=0, keepdims=True), layer_norm(r, weight=v, bias=v, eps=0.1, axis=0),
          rms_norm(r, weight=v, eps=0.1, axis=0), mse_loss(r, target=v, reduction='sum'),
          l1_loss(r, v), huber_loss(r, v, delta=0.5, reduction='none'),
          binary_cross_entropy(v, v[::-1]), binary_cross_entropy_with_logits(r, v),
          nll_loss(x, ids, ignore_index=-1), cross_entropy(x, ids, ignore_index=-1),
          linear(r, weight=x, bias=v[:4]), embedding(ids, weight=x),
          scaled_dot_product_attention(query=x, key=x, value=x, attn_mask=x[:, :4], scale=0.5),
          scaled_dot_product_attention(x, x, x, is_causal=True, enable_gqa=False),
          rotary_embedding(r, cos=v[:3], sin=v[3:], interleaved=True),
          dequantize(quantize(r, scale=0.5, zero_point=1, dtype=i8), scale=0.5, zero_point=1),
          unpack_uint4(pack_uint4(u8(v * 8))), dropout(r, p=0.25, training=True, seed=1, offset=2),
          rand(shape=(3,), seed=1, offset=2), philox(counter=u32(ids), key=u32(ids[:2])) % 4)])
  windows:
    inputs: {x: 'f32[1, 2, 4, 4]', v: 'f32[6]'}
    outputs: [y]
    body: |
      c = v[:2]
      row = x[:, :, 0]
      means = v[2:4]
      variances = v[4:]
      trained = batch_norm_training(x, weight=c, bias=c, running_mean=means, running_var=variances,
                                    momentum=0.5, eps=0.1)
      y = concatenate([ravel(t) for t in (
          conv1d(row, weight=x[:, :, 1, :2], bias=c[:1], stride=2, padding=1, dilation=2, groups=1),
          conv2d(x, weight=x[:, :, :2, :2], bias=c[:1], stride=2, padding=1, dilation=1, groups=1),
          max_pool1d(row, kernel_size=2, stride=1, padding=1, dilation=2),
          max_pool2d(x, kernel_size=2), avg_pool1d(row, kernel_size=2),
          avg_pool2d(x, kernel_size=3, stride=2, padding=1, count_include_pad=False),
          adaptive_avg_pool2d(x, output_size=2), trained, means, variances,
          batch_norm(row, running_mean=c, running_var=c, weight=c, bias=c, eps=0.1),
          group_norm(row, weight=c, bias=c, num_groups=2), instance_norm(row, weight=c, bias=c))])
  optimizers:
    inputs: {v: 'f32[N]'}
    outputs: [y]
    body: |
      p = -v; a = v / 2; b = v / 4
      sgd_step(grad=v, param=p, lr=0.1, weight_decay=0.1)
      sgd_momentum_step(v, p, momentum_buffer=a, lr=0.1, momentum=0.5, nesterov=True)
      rmsprop_step(v, p, square_avg=b, lr=0.1, alpha=0.9, eps=0.1)
      adam_step(v, p, exp_avg=a, exp_avg_sq=b, step=1, lr=0.1, beta1=0.8, beta2=0.9, eps=0.1)
      adamw_step(v, p, a, b, step=2)
      y = stack([p, a, b])
