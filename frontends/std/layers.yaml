# Linear maps, attention, and what goes with them.
x-title: Layers and attention
ops:
  linear:
    doc: |
      `x @ weight.T + bias`.
      >>> linear(a, m)
    generic: &floats {T: [f16, bf16, f32, f64]}
    inputs:
      x: T[..., IN]
      weight: T[OUT, IN]
      bias: T[OUT]?
    outputs: {y: T}
    body: |
      y = x @ weight.T
      y = y if bias is None else y + bias

  embedding:
    doc: |
      The rows of `weight` at the positions `x`. A negative one counts from the end.
      >>> embedding(n[1:] - 1, m)
    generic: *floats
    inputs:
      x: i64
      weight: T[V, D]
    outputs: {y: T}
    body: y = weight[x]

  _share_heads:
    generic: *floats
    inputs:
      x: T[..., H, S, E]
    attrs: {heads: i64}
    outputs: {y: T}
    require: [H > 0, heads % H == 0]
    body: y = reshape(repeat(x, heads // H, axis=-3), x.shape[:-3] + (heads, S, E))

  # A softmax, but that a row of -inf gets weights of 0. A sink is the score of a key without a value.
  _attention_weights:
    generic: *floats
    inputs:
      scores: T
      sink: T?
    outputs: [y]
    body: |
      lowest = -1.7976931348623157e308 if scores.dtype == f64 else -3.4028234663852886e38
      top = max(scores, axis=-1, keepdims=True, initial=lowest)
      top = top if sink is None else maximum(top, sink)
      weights = exp(scores - top)
      total = sum(weights, axis=-1, keepdims=True)
      y = weights / (where(total == 0, 1, total) if sink is None else total + exp(sink - top))

  scaled_dot_product_attention:
    doc: |
      `softmax(query @ key.mT * scale + attn_mask) @ value`. The scale defaults to `1 / sqrt(E)`, and a bool
      mask hides the keys where it is false. A query whose keys are all hidden gives zeros. With
      `enable_gqa`, groups of heads share their keys.
      >>> scaled_dot_product_attention(m / 9, m, m, is_causal=True)
    generic: {<<: *floats, MASK: [bool, f16, bf16, f32, f64]}
    inputs:
      query: T[..., L, E]
      key: T
      value: T
      attn_mask: MASK?
    attrs: {is_causal: bool = False}
    params: {scale: None, enable_gqa: False}
    outputs: {y: T}
    body: |
      if enable_gqa:
        key = _share_heads(key, heads=query.shape[-3])
        value = _share_heads(value, heads=query.shape[-3])
      scores = query @ key.mT
      scores = scores * (rsqrt(f64(E) if T == f64 else f32(E)) if scale is None else scale)
      if attn_mask is not None:
        scores = where(attn_mask, scores, -inf) if MASK == bool else scores + attn_mask
      if is_causal:
        scores = where(arange(L)[:, None] >= arange(key.shape[-2]), scores, -inf)
      y = _attention_weights(scores) @ value

  rotary_embedding:
    doc: |
      Rotates pairs along the last axis, which are its two halves or, if `interleaved`, neighbours. `cos`
      and `sin` broadcast against half of that axis.
      >>> rotary_embedding(a[:2], zeros(1), ones(1))
    generic: *floats
    inputs:
      x: T[..., D]
      cos: T
      sin: T
    params: {interleaved: False}
    outputs: {y: T}
    require: [D % 2 == 0]
    body: |
      cos, sin = reshape(cos, cos.shape[:-1] + (D // 2,)), reshape(sin, sin.shape[:-1] + (D // 2,))
      if interleaved:
        pairs = reshape(x, x.shape[:-1] + (D // 2, 2))
        a, b = pairs[..., 0], pairs[..., 1]
      else:
        a, b = split(x, 2, axis=-1)
      turned = (a * cos - b * sin, a * sin + b * cos)
      y = reshape(stack(turned, axis=-1) if interleaved else concatenate(turned, axis=-1), x.shape)
