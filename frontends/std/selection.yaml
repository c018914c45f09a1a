# Ops that choose among scored candidates.
x-title: Sampling and suppression
ops:
  # The first position at which the running sum of the weights passes `u` times their total. If
  # rounding lets none pass it, that is the position which completes the total.
  _draw:
    generic: {T: [f16, bf16, f32, f64]}
    inputs:
      weights: T[..., N]
      u: T[...]?
    attrs: {seed: i64, offset: i64}
    outputs: [position]
    body: |
      chance = rand(shape=weights.shape[:-1], seed=seed, offset=offset) if u is None else u
      so_far = cumsum(weights, axis=-1)
      total = so_far[..., -1:]
      position = argmax((so_far > chance[..., None] * total) | (so_far >= total), axis=-1)

  top_k_sample:
    doc: |
      Draws a token from the `k` likeliest, by the chance `u` or else by `rand`. See
      [sampling](sorting.md#standard-ops).
      >>> top_k_sample(x, k=2, seed=1)
    generic: {T: [f16, bf16, f32, f64]}
    inputs:
      logits: T[..., V]
      u: T[...]?
    attrs: {k: i64, temperature: T = 1, seed: i64 = 0, offset: i64 = 0}
    outputs: [token]
    require: [k > 0, V > 0, temperature > 0]
    body: |
      kept = sort(topk(logits, min(k, V))[1])
      weights = softmax(take_along_axis(logits, kept, -1) / temperature)
      position = _draw(weights, u, seed=seed, offset=offset)
      token = take_along_axis(kept, position[..., None], -1)[..., 0]

  # The least weight of the nucleus is nearly always among a few of the largest. Where those fall
  # short it is found by bisection, one bit at a time: an f32 of at most 1 has 30, and rises with them.
  top_p_sample:
    doc: |
      Draws a token from the fewest likeliest whose chances add up to `p`.
      >>> top_p_sample(x, p=0.9, seed=1)
    generic: {T: [f16, bf16, f32, f64]}
    inputs:
      logits: T[..., V]
      u: T[...]?
    attrs: {p: T, temperature: T = 1, seed: i64 = 0, offset: i64 = 0}
    outputs: [token]
    require: [V > 0, temperature > 0]
    body: |
      weights = f32(exp((logits - max(logits, axis=-1, keepdims=True)) / temperature))
      wanted = p * sum(weights, axis=-1, keepdims=True)
      best = topk(weights, min(V, 512))[0]
      least = max(where(cumsum(best, axis=-1) >= wanted, best, 0), axis=-1, keepdims=True)
      bits = zeros(least.shape, i32)
      for at in range(30 if V > 512 and any(least == 0) else 0):
        tried = bits | i32(1 << (29 - at))
        kept = sum(where(weights >= bitcast(tried, f32), weights, 0), axis=-1, keepdims=True)
        bits = where(kept >= wanted, tried, bits)
      least = where(least > 0, least, bitcast(bits, f32))
      token = _draw(where(weights >= least, weights, 0), u, seed=seed, offset=offset)

  # Greedy suppression. Each box, from the best down, is compared with those that are kept so far.
  padded_nms:
    doc: |
      `nms` for a batch. Each row of positions is filled up with -1.
      >>> b = stack([0, 0, 2, 2]) + a[:, None] / 4; padded_nms(b[None], x[None])
    generic: {T: [f16, bf16, f32, f64], S: [f16, bf16, f32, f64]}
    inputs:
      boxes: T[B, N, 4]
      scores: S[B, N]
    params: {iou_threshold: 0.5, score_threshold: None, limit: None}
    outputs: [kept]
    body: |
      candidates = full(B, N)
      if score_threshold is not None:
        candidates = sum(scores > score_threshold, axis=1)
        scores = where(scores > score_threshold, scores, -inf)
      order = topk(scores, N)[1]
      kept, count = full((B, N), -1), zeros(B, i64)
      taken = zeros((B, 4, N), T)
      for at in range(N):
        is_open = (at < candidates) if limit is None else (at < candidates) & (count < limit)
        if not any(is_open): break
        box = boxes[arange(B), order[:, at]]
        is_new[b] = is_open[b] and not any(
            _overlap(box[b, 0], box[b, 1], box[b, 2], box[b, 3],
                     taken[b, 0, j], taken[b, 1, j], taken[b, 2, j], taken[b, 3, j]) > iou_threshold
            for j in range(count[b]))
        if is_new[b]: taken[b, c, count[b]] = box[b, c]
        if is_new[b]: kept[b, count[b]] = order[b, at]
        count += is_new

  nms:
    doc: |
      Non-maximum suppression. It gives the positions of the boxes that no better one overlaps by more than
      the threshold.
      >>> b = stack([0, 0, 2, 2]) + a[:, None] / 4; nms(b, x, iou_threshold=0.5)
    generic: {T: [f16, bf16, f32, f64], S: [f16, bf16, f32, f64]}
    inputs:
      boxes: T[N, 4]
      scores: S[N]
    attrs: {iou_threshold: T}
    outputs: [kept]
    body: |
      padded = padded_nms(boxes[None], scores[None], iou_threshold=iou_threshold)[0]
      kept = padded[padded >= 0]

  # The intersection of two boxes over their union.
  _overlap:
    generic: {T: [f16, bf16, f32, f64]}
    inputs: {ax1: T, ay1: T, ax2: T, ay2: T, bx1: T, by1: T, bx2: T, by2: T}
    outputs: [ratio]
    body: |
      width = maximum(minimum(ax2, bx2) - maximum(ax1, bx1), 0)
      height = maximum(minimum(ay2, by2) - maximum(ay1, by1), 0)
      ratio = width * height / ((ax2 - ax1) * (ay2 - ay1) + (bx2 - bx1) * (by2 - by1) - width * height)
