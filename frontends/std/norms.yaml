# Normalizations. Where there are channels, they are the second axis.
x-title: Normalization
ops:
  layer_norm:
    doc: |
      Scales to mean 0 and variance 1 along an axis, or a tuple of them, and applies the weight and bias.
      >>> layer_norm(a)
    generic: &floats {T: [f16, bf16, f32, f64]}
    inputs:
      x: T
      weight: T?
      bias: T?
    attrs: &eps {eps: T = 1e-5}
    params: {axis: -1}
    outputs: {y: T}
    body: y = _layer_norm(x, weight, bias, axis=axis, eps=eps)[0]

  # The same, with its statistics.
  _layer_norm:
    generic: *floats
    inputs:
      x: T
      weight: T?
      bias: T?
    params: {axis: -1, eps: 0}
    outputs: [y, center, spread, inverse]
    body: |
      center = mean(x, axis=axis, keepdims=True)
      d = x - center
      spread = mean(d * d, axis=axis, keepdims=True)
      inverse = rsqrt(spread + eps)
      y = d * inverse
      y = y if weight is None else y * weight
      y = y if bias is None else y + bias

  rms_norm:
    doc: |
      Scales to a root mean square of 1 along an axis, or a tuple of them, and applies the weight.
      >>> rms_norm(a)
    generic: *floats
    inputs:
      x: T
      weight: T?
    attrs: {eps: T = 1e-6}
    params: {axis: -1}
    outputs: {y: T}
    body: |
      y = x * rsqrt(mean(x * x, axis=axis, keepdims=True) + eps)
      y = y if weight is None else y * weight

  _scale_channels: &channels
    generic: *floats
    inputs:
      x: T[N, C, ...]
      weight: T[C]?
      bias: T[C]?
    outputs: {y: T}
    body: |
      column = (C,) + (1,) * (x.ndim - 2)
      y = x if weight is None else x * reshape(weight, column)
      y = y if bias is None else y + reshape(bias, column)

  batch_norm:
    doc: |
      Normalizes each channel by given statistics.
      >>> batch_norm(m, ones(3), a)
    generic: *floats
    inputs:
      x: T[N, C, ...]
      running_mean: T[C]
      running_var: T[C]
      weight: T[C]?
      bias: T[C]?
    attrs: *eps
    outputs: {y: T}
    body: |
      scale = rsqrt(running_var + eps)
      scale = scale if weight is None else scale * weight
      y = _scale_channels(_scale_channels(x, bias=-running_mean), scale, bias)

  batch_norm_training:
    doc: |
      Normalizes each channel by the batch's own statistics, and updates the running ones unless the batch
      is empty. One value in each channel is a failed check.
      >>> mu, v = zeros(3), ones(3); y = batch_norm_training(m, running_mean=mu, running_var=v); mu
    <<: *channels
    generic: {<<: *floats, S: [f16, bf16, f32, f64]}
    inouts:
      running_mean: S[C]
      running_var: S[C]
    attrs: {<<: *eps, momentum: S = 0.1}
    require: [x.size != C or C == 0]  # one value in a channel has no variance
    body: |
      rows = reshape(x, (N, C, -1))
      count = N * rows.shape[2]
      center = mean(rows, axis=(0, 2))
      spread = where(count > 0, var(rows, axis=(0, 2)), 1)
      y = batch_norm(x, center, spread, weight, bias, eps=eps)
      if count > 0:
        running_mean += momentum * (center - running_mean)
        running_var += momentum * (spread * count / (count - 1) - running_var)

  group_norm:
    doc: |
      Normalizes each group of channels of each sample.
      >>> group_norm(m, num_groups=1)
    <<: *channels
    attrs: {<<: *eps, num_groups: i64}
    require: [num_groups > 0, C % num_groups == 0]
    body: |
      rows = reshape(x, (N, C, -1))
      groups = reshape(x, (N, num_groups, C // num_groups, rows.shape[2]))
      y = _scale_channels(reshape(layer_norm(groups, axis=(2, 3), eps=eps), x.shape), weight, bias)

  instance_norm:
    doc: |
      Normalizes each channel of each sample.
      >>> instance_norm(m[None])
    <<: *channels
    attrs: *eps
    body: |
      rows = layer_norm(reshape(x, (N, C, -1)), eps=eps)
      y = _scale_channels(reshape(rows, x.shape), weight, bias)
