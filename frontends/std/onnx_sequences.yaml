# Private ops for ONNX: attention, recurrent layers, scans and signals.
# An importer passes each param from its own name, as frontends/formula.h describes.
ops:
  # The scaled products of queries and keys, before and after a soft cap.
  _attention_scores:
    params: {Q: None, K: None, scale: None, softcap: None}
    outputs: [product, capped, scores]
    body: |
      size = f64(Q.shape[3]) if Q.dtype == f64 else f32(Q.shape[3])
      product = Q @ K.mT * (rsqrt(size) if scale is None else scale)
      capped = softcap * tanh(product / softcap) if softcap > 0 else product
      scores = capped

  # `at` is each query's position among the keys. The queries follow the past, or else end with the last
  # valid key.
  _hide_by_position:
    params: {K: None, past: None, Q: None, nonpad_kv_seqlen: None, past_key: None, scores: None,
             is_causal: None, left_window_size: None, right_window_size: None}
    outputs: [new_scores]
    body: |
      keys, at = arange(K.shape[2]), past + arange(Q.shape[2])[:, None]
      if nonpad_kv_seqlen is not None:
        valid = nonpad_kv_seqlen[:, None, None, None]
        at = at + (valid - Q.shape[2]) if past_key is None else at
        scores = where(keys < valid, scores, -inf)
      if is_causal:
        scores = where(keys <= at, scores, -inf)
      if left_window_size >= 0:
        scores = where(at - keys <= left_window_size, scores, -inf)
      if right_window_size >= 0:
        scores = where(keys - at <= right_window_size, scores, -inf)
      new_scores = scores

  # A depthwise convolution that goes on from the samples of the call before.
  _causal_conv:
    params: {past_state: None, B: None, C: None, H: None, T: None, input: None, L: None, K: None,
             weight: None, dilation: None, bias: None, activation: None}
    outputs: [result, state]
    body: |
      P = concatenate((zeros((B, C, H), T) if past_state is None else past_state, input), 2)
      Y: T[B, C, L]
      Y[b, c, t] = sum(weight[c, 0, j] * P[b, c, t + j * dilation] for j in range(K))
      Y = Y if bias is None else Y + bias[:, None]
      result, state = Y if activation == 'none' else Y * sigmoid(Y), P[:, :, L:]

  # Linear attention, perhaps gated or by the delta rule. `S` is the state of each head.
  _linear_attention:
    params: {past_state: None, B: None, H: None, E: None, F: None, L: None, O: None, decay: None, v: None,
             beta: None, k: None, q: None, T: None, scale: None}
    outputs: [result, state, every_state]
    body: |
      S = zeros((B, H, E, F), f32) if past_state is None else f32(past_state)
      Y, states = zeros((B, L, O, F), f32), zeros((B, L, H, E, F), f32)
      for t in range(L):
        S, u = S if decay is None else S * decay[:, t, :, :, None], v[:, t]
        if beta is not None:
          u = f32(beta[:, t, :, None]) * (u - sum(S * k[:, t, :, :, None], 2))
        S = S + k[:, t, :, :, None] * u[:, :, None]
        Y[:, t] = sum(q[:, t, :, :, None] * repeat(S, O // H, 1), 2)
        states[:, t] = S
      U = T if past_state is None else past_state.dtype
      result, state, every_state = T(reshape(Y, (B, L,
          O * F)) * (scale if scale else rsqrt(f32(E)))), U(S), U(states)

  # A recurrent layer with `G` gates, in `D` directions.
  _recur_in_directions:
    params: {functions: None, D: None, B: None, initial_h: None, initial_c: None, P: None, X: None, W: None,
             R: None, G: None, H: None, sequence_lens: None, direction: None, clip: None,
             input_forget: None, linear_before_reset: None, layout: None}
    outputs: [result, last_h, last_c]
    body: |
      Y, Y_h, Y_c, each = (), (), (), len(functions) // D
      for d in (0, 1)[:D]:
        b, h, c, p = [None if s is None else s[d] for s in (B, initial_h, initial_c, P)]
        y, h, c = _recur(X, W[d], R[d], None if b is None else b[:G * H], None if b is None else b[G * H:],
            h, c, sequence_lens, p, gates=G, is_onnx=True, reverse=d == 1 or direction == 'reverse',
            functions=functions[d * each:][:each], limit=clip, couples_gates=input_forget != 0,
            resets_first=linear_before_reset == 0)
        Y, Y_h, Y_c = Y + (y,), Y_h + (h,), Y_c + (c,)
      Y, states = stack(Y, 1), 1 if layout else 0
      Y = moveaxis(Y, 2, 0) if layout else Y
      result, last_h, last_c = Y, stack(Y_h, states), stack(Y_c, states)

  # Writes new entries into a cache. A negative position is a bad index.
  _tensor_scatter:
    params: {past_cache: None, axis: None, update: None, write_indices: None, mode: None}
    outputs: [result]
    body: |
      cache, update = copy(moveaxis(past_cache, axis, 1)), moveaxis(update, axis, 1)
      B, S = update.shape[:2]
      at = arange(S) + (zeros((B, 1), i64) if write_indices is None else write_indices[:, None])
      at = at % cache.shape[1] if mode == 'circular' else where(at < 0, cache.shape[1], at)
      cache[arange(B)[:, None], at] = update
      result = moveaxis(cache, 1, axis)

  # Reverses each sequence up to its length.
  _reverse_sequence:
    params: {input: None, batch_axis: None, sequence_lens: None}
    outputs: [result]
    body: |
      rows = swapaxes(input, 0, batch_axis)
      steps, lengths = arange(rows.shape[1]), sequence_lens[:, None]
      at = where(steps < lengths, lengths - 1 - steps, steps)
      result = swapaxes(rows[arange(rows.shape[0])[:, None], at], 0, batch_axis)

  # Turns an inclusive scan `y` into an exclusive one that starts with `first`, and reverses it back.
  _finish_scan:
    params: {exclusive: None, y: None, axis: None, first: None, reverse: None}
    outputs: [result]
    body: |
      if exclusive:
        y = moveaxis(y, axis, -1)
        y = where(arange(y.shape[-1]) == 0, first, roll(y, 1, -1))
        y = moveaxis(y, -1, axis)
      result = flip(y, axis) if reverse else y

  # Along the first axis, which then goes back to `axis`.
  _log_cumsum_exp:
    params: {X: None, rest: None, T: None, axis: None}
    outputs: [result]
    body: |
      x = reshape(f64(X), (X.shape[0], rest))
      y[t, i] = logaddexp(y[t - 1, i] if t > 0 else -inf, x[t, i])
      result = moveaxis(reshape(T(y), X.shape), 0, axis)

  # Triangular filters, evenly spaced on the mel scale.
  _mel_weights:
    params: {lower_edge: None, upper_edge: None, bins: None, length: None, sample_rate: None}
    outputs: [result]
    body: |
      low, high = log1p(f64(lower_edge) / 700), log1p(f64(upper_edge) / 700)
      hertz = 700 * expm1(low + arange(bins + 2) * (high - low) / (bins + 2))
      edges, at = floor((length + 1) * hertz / sample_rate), arange(length // 2 + 1)[:, None]
      left, top, right = edges[:bins], edges[1:bins + 1], edges[2:]
      slopes = where(at < top, (at - left) / (top - left), (right - at) / (right - top))
      result = where(at == top, 1, maximum(slopes, 0))
