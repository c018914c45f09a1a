# Private ops for ONNX: the other operators that take more than an expression.
# An importer passes each param from its own name, as frontends/formula.h describes.
ops:
  # `values` has the cold value and the hot one.
  _one_hot:
    params: {indices: None, wraps: None, depth: None, values: None, axis: None}
    outputs: [result]
    body: |
      at = i64(indices)
      at = where(at < 0, at + depth, at) if wraps else at
      result = moveaxis(where(expand_dims(at, -1) == arange(depth), values[1], values[0]), -1, axis)

  # `k` may come from the data.
  _trilu:
    params: {input: None, k: None, upper: None, T: None}
    outputs: [result]
    body: |
      diagonal = arange(input.shape[-1]) - arange(input.shape[-2])[:, None]
      k = 0 if k is None else reshape(k, ())
      result = where(diagonal >= k if upper else diagonal <= k, input, T(0))

  # A slice's bounds within an axis of `n` elements.
  _clamp_slice:
    params: {start: None, end: None, step: None, n: None}
    outputs: [new_start, new_end]
    body: |
      start, end, back = i64(start), i64(end), i64(step < 0)
      start = minimum(maximum(where(start < 0, start + n, start), 0), n - back)
      end = minimum(maximum(where(end < 0, end + n, end), -back), n - back)
      new_start, new_end = start, end

  # Groups of `size` digits become numbers of `width` bits, which lie end to end in words.
  _pack_digits:
    params: {X: None, others: None, groups: None, size: None, count: None, rows: None, places: None,
             width: None, words: None, word: None, U: None, axis: None}
    outputs: [result]
    body: |
      digits = reshape(pad(X, others + ((0, groups * size - count),)), rows + (groups, size))
      numbers = sum(i64(digits) * places, -1, keepdims=True)
      stream = reshape(numbers >> arange(width) & 1, rows + (groups * width,))
      stream = pad(stream, others + ((0, words * word - groups * width),))
      result = moveaxis(U(sum(reshape(stream, rows + (words, word)) << arange(word), -1)), -1, axis)

  # The reverse.
  _unpack_digits:
    params: {count: None, size: None, width: None, X: None, word: None, places: None, radix: None,
             axis: None}
    outputs: [result]
    body: |
      at = (arange(count) // size * width)[:, None] + arange(width)
      numbers = sum((i64(take(X, at // word, -1)) >> at % word & 1) << arange(width), -1)
      result = moveaxis(u8(numbers // places[arange(count) % size] % radix), -1, axis)

  # One step of Gaussian elimination with partial pivoting. `Y` is the product of the pivots.
  _eliminate_column:
    params: {X: None, Y: None}
    outputs: [new_Y, new_X]
    body: |
      best = argmax(abs(X[..., :1]), -2, keepdims=True)
      top = take_along_axis(X, best, -2)
      rest = where(arange(1, X.shape[-1])[:, None] == best, X[..., :1, :], X[..., 1:, :])
      pivot = top[..., :1]
      X = rest[..., 1:] - where(pivot == 0, 0, rest[..., :1] / pivot) * top[..., 1:]
      Y = Y * where(best == 0, pivot, -pivot)[..., 0, 0]
      new_Y, new_X = Y, X

  # 1 at the first maximum, and else 0.
  _hardmax:
    params: {input: None, axis: None, T: None}
    outputs: [result]
    body: |
      rows = moveaxis(input, axis, -1)
      is_top = arange(rows.shape[-1]) == argmax(rows, -1, keepdims=True)
      result = moveaxis(T(is_top), -1, axis)

  # Unless they are sorted, the values come in the order in which they first appear.
  _unique:
    params: {axis: None, X: None, sorted: None}
    outputs: [values, indices, inverse, counts]
    body: |
      X = ravel(X) if axis is None else X
      values, indices, inverse, counts = unique(X, True, True, True, axis)
      if not sorted:
        order = argsort(indices)
        values, indices, counts = take(values, order, axis), indices[order], counts[order]
        inverse = argsort(order)[inverse]

  # Gives the batch, class and position of each box that is kept.
  _suppress_by_class:
    params: {scores: None, boxes: None, center_point_box: None, iou_threshold: None, score_threshold: None,
             max_boxes: None}
    outputs: [result]
    body: |
      B, C, N = scores.shape
      a, b = split(boxes, 2, 2)
      if center_point_box:
        a, b = a - b / 2, a + b / 2
      kept = padded_nms(repeat(concatenate((minimum(a, b), maximum(a, b)), 2), C, 0), reshape(scores, (B * C,
          N)), iou_threshold=0 if iou_threshold is None else reshape(iou_threshold, ()),
          score_threshold=None if score_threshold is None else reshape(score_threshold, ()),
          limit=0 if max_boxes is None else reshape(max_boxes, ()))
      row, column = nonzero(kept >= 0)
      result = stack((row // C, row % C, kept[row, column]), 1)

  # As `nll_loss`, with weights and any number of axes. A negative class that is not ignored is a bad index.
  _weighted_nll_loss:
    params: {ignore_index: None, target: None, input: None, weight: None, T: None, reduction: None}
    outputs: [result]
    body: |
      counts = ones_like(target, bool) if ignore_index is None else i64(target) != ignore_index
      at = where(counts, where(target < 0, input.shape[1], target), 0)
      picked = squeeze(take_along_axis(input, expand_dims(at, 1), 1), 1)
      weights = where(counts, T(1) if weight is None else weight[at], 0)
      each = where(counts, -picked * weights, 0)
      result = each if reduction == 'none' else sum(each) / (1 if reduction == 'sum' else sum(weights))

  # Inverts the cumulative distribution at `u`.
  _multinomial:
    params: {input: None, u: None}
    outputs: [result]
    body: |
      ends = cumsum(exp(f64(input) - max(input, axis=1, keepdims=True)), 1)
      result = sum(ends[:, None, :-1] <= (u * ends[:, -1, None])[..., None], 2)

  # BERT's embeddings and their norm.
  _embed_layer_norm:
    params: {words: None, ids: None, positions: None, position_ids: None, segments: None, kinds: None,
             mask: None, gamma: None, beta: None, epsilon: None}
    outputs: [result, lengths, X]
    body: |
      X = words[ids] + positions[arange(ids.shape[1]) if position_ids is None else position_ids]
      X = X if segments is None else X + kinds[segments]
      lengths = zeros(ids.shape[0], i32) if mask is None else i32(sum(mask == 1, 1))
      result, lengths, X = layer_norm(X, gamma, beta, eps=epsilon), lengths, X
