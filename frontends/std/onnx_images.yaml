# Private ops for ONNX: resizing, sampling and pooling images.
# An importer passes each param from its own name, as frontends/formula.h describes.
ops:
  # Where each element of the result lies on the old axis. It is in f32, as other runtimes have it, since
  # rounding decides which neighbour is the nearest.
  _resize_positions:
    params: {size: None, X: None, axis: None, scale: None, transformation: None, start: None, end: None}
    outputs: [x]
    body: |
      i, old, new = f32(arange(size)), f32(X.shape[axis]), f32(size)
      x = (i + 0.5) / scale - 0.5
      if transformation == 'asymmetric':
        x = i / scale
      elif transformation == 'pytorch_half_pixel':
        x = where(size > 1, x, 0)
      elif transformation == 'half_pixel_symmetric':
        x = old / 2 * (1 - new / (scale * old)) + x
      elif transformation == 'tf_half_pixel_for_nn':
        x = (i + 0.5) / scale
      elif transformation == 'align_corners':
        x = i * (old - 1) / maximum(new - 1, 1)
      elif transformation == 'tf_crop_and_resize':
        x = where(size > 1, start * (old - 1) + i * (end - start) * (old - 1) / (new - 1),
            0.5 * (start + end) * (old - 1))

  # As in ONNX Runtime, a position within 1e-6 of the middle is a tie that rounding has moved.
  _resize_nearest:
    params: {x: None, nearest_mode: None, X: None, last: None, axis: None}
    outputs: [Y]
    body: |
      at, past_middle = floor(x), x - floor(x) - 0.5
      if nearest_mode == 'ceil':
        at = ceil(x)
      elif nearest_mode == 'round_prefer_ceil':
        at = at + (past_middle >= -1e-6)
      elif nearest_mode == 'round_prefer_floor':
        at = at + (past_middle > 1e-6)
      Y = take(X, clip(i64(at), 0, last), axis)

  # To filter out what a smaller result cannot hold, `shrink` stretches the weights over more elements.
  _resize_interpolate:
    params: {x: None, reach: None, shrink: None, cubic_coeff_a: None, mode: None, exclude_outside: None,
             last: None, antialias: None, X: None, axis: None, rest: None}
    outputs: [Y]
    body: |
      at = floor(x)[:, None] + arange(1 - reach, 1 + reach)
      d, a = abs(at - x[:, None]) * shrink, cubic_coeff_a
      w = maximum(1 - d, 0)
      if mode == 'cubic':
        w = where(d < 2, ((d - 5) * d + 8) * d * a - 4 * a, 0)
        w = where(d <= 1, ((a + 2) * d - (a + 3)) * d * d + 1, w)
      if exclude_outside:
        w = where((at >= 0) & (at <= last), w, 0)
      if exclude_outside or antialias:
        w = w / sum(w, -1, keepdims=True)
      Y = sum(take(X, clip(i64(at), 0, last), axis) * reshape(w, w.shape + rest), axis + 1)

  # `taps` and `weights` are [N, points, taps]: flat positions in an image, and what each counts for. This
  # adds an axis with `size` elements, on which the points lie at `x`. `low` and `high` are its edges.
  _add_taps:
    params: {padding_mode: None, high: None, low: None, mode: None, x: None, size: None, taps: None,
             weights: None}
    outputs: [new_taps, new_weights]
    body: |
      if padding_mode == 'reflection':
        period = maximum(2 * (high - low), 1)
        x = low + abs((x - high) % period - period / 2) if mode != 'cubic' else x
      x = clip(x, 0, size - 1) if padding_mode != 'zeros' and mode != 'cubic' else x
      x = x[..., None]
      if mode == 'nearest':
        at, w = rint(x), ones_like(x)
      elif mode == 'linear':
        at = floor(x) + arange(2); w = 1 - abs(at - x)
      else:
        at = floor(x) + arange(-1, 3); d = abs(at - x)
        w = where(d <= 1, (1.25 * d - 2.25) * d * d + 1, 3 - ((d - 5) * d + 8) * d * 0.75)
      if padding_mode == 'zeros':
        w = where((at >= 0) & (at < size), w, 0)
      elif padding_mode == 'reflection':
        at = low + abs((at - high) % period - period / 2)
      joined = x.shape[:2] + (taps.shape[2] * at.shape[2],)
      at = clip(i64(at), 0, size - 1)
      taps = reshape(taps[..., None] * size + at[..., None, :], joined)
      weights = reshape(weights[..., None] * w[..., None, :], joined)
      new_taps, new_weights = taps, weights

  # Gives [N, C, points] from `images`, which is [N, C, elements].
  _read_taps:
    params: {images: None, taps: None, weights: None}
    outputs: [samples]
    body: |
      read = take_along_axis(images[:, :, None], taps[:, None], 3)
      samples = sum(where(weights[:, None] == 0, 0, read * weights[:, None]), 3)

  # Adds the share of one axis, of `n` points, to a grid.
  _affine_grid_axis:
    params: {T: None, n: None, align_corners: None, grid: None, theta: None, column: None}
    outputs: [new_grid]
    body: |
      i = f64(arange(n)) if T == f64 else f32(arange(n))
      x = 2 * i / maximum(n - 1, 1) - 1 if align_corners else (2 * i + 1) / n - 1
      new_grid = grid + theta[..., column] * T(reshape(x, (n,) + (1,) * (column + 1)))

  # A matrix product of the filters with the samples of each window.
  _deform_conv:
    params: {mask: None, samples: None, rows: None, usual: None, W: None, N: None, group: None,
             places: None, B: None}
    outputs: [result]
    body: |
      samples = samples if mask is None else samples * reshape(mask, rows + (1, usual.size))
      depth = W.shape[1] * W.shape[2] * W.shape[3]
      samples = reshape(samples, (N, group, depth, places[0] * places[1]))
      Y = reshape(W, (group, W.shape[0] // group, depth)) @ samples
      Y = reshape(Y, (N, W.shape[0]) + places)
      result = Y if B is None else Y + B[:, None, None]

  # Along an axis, each bin of each region has `count` samples, which are `step` apart from `first` on.
  _roi_samples:
    params: {settings: None, rois: None, column: None, bins: None}
    outputs: [first, step, count, width]
    body: |
      mode, spatial_scale, sampling_ratio = settings
      half = 0.5 if mode == 'half_pixel' else 0
      start = rois[:, column] * spatial_scale - half
      span = rois[:, column + 2] * spatial_scale - half - start
      width = (span if half else maximum(span, 1)) / bins
      count = full(rois.shape[0], sampling_ratio, i64)
      count = count if sampling_ratio > 0 else clip(i64(ceil(width)), 0, 1 << 16)
      first, step = start[:, None] + arange(bins) * width[:, None], width / count

  # How much each row, or column, of an image counts for each bin of each region, and the range of those
  # that do.
  _roi_weights:
    params: {rois: None, column: None, bins: None, settings: None, T: None, size: None}
    outputs: [weights, low, high]
    body: |
      first, step, count, width = _roi_samples(rois=rois, column=column, bins=bins, settings=settings)
      w: T[rois.shape[0], bins, size]
      w[r, i, h] = sum(maximum(1 - abs(clip(first[r, i] + (s + 0.5) * step[r], 0, size - 1) - h), 0)
                       for s in range(count[r]) if -1 <= first[r, i] + (s + 0.5) * step[r] <= size)
      weights = w / maximum(count, 1)[:, None, None]
      low = clip(i64(floor(minimum(first, first + width[:, None]))), 0, size - 1)
      high = minimum(clip(i64(floor(maximum(first, first + width[:, None]))), 0, size - 1) + 2, size)

  # The mean of the samples in each bin.
  _roi_average:
    params: {coordinate_transformation_mode: None, spatial_scale: None, sampling_ratio: None, X: None,
             rois: None, output_height: None, T: None, output_width: None, batch_indices: None}
    outputs: [Y]
    body: |
      settings = (coordinate_transformation_mode, spatial_scale, sampling_ratio)
      H, W = X.shape[2:]
      down, top, bottom = _roi_weights(rois=rois, column=1, bins=output_height, settings=settings, T=T,
          size=H)
      across, left, right = _roi_weights(rois=rois, column=0, bins=output_width, settings=settings, T=T,
          size=W)
      Y: T[rois.shape[0], X.shape[1], output_height, output_width]
      Y[r, c, i, j] = sum(X[batch_indices[r], c, h, k] * down[r, i, h] * across[r, j, k]
                          for h in range(top[r, i], bottom[r, i]) for k in range(left[r, j], right[r, j]))

  # The largest of the four weighted neighbours of any sample. One outside the image is 0.
  _roi_maximum:
    params: {coordinate_transformation_mode: None, spatial_scale: None, sampling_ratio: None, X: None,
             rois: None, output_height: None, output_width: None, T: None, batch_indices: None}
    outputs: [Y]
    body: |
      settings = (coordinate_transformation_mode, spatial_scale, sampling_ratio)
      H, W = X.shape[2:]
      top, dy, ny = _roi_samples(rois=rois, column=1, bins=output_height, settings=settings)[:3]
      left, dx, nx = _roi_samples(rois=rois, column=0, bins=output_width, settings=settings)[:3]
      nx, total = maximum(nx, 1), ny * nx
      Y: T[rois.shape[0], X.shape[1], output_height, output_width]
      Y[r, c, i, j] = max(
          where((-1 <= (top[r, i] + (s // nx[r] + 0.5) * dy[r])) & ((top[r,
              i] + (s // nx[r] + 0.5) * dy[r]) <= H) &
                (-1 <= (left[r, j] + (s % nx[r] + 0.5) * dx[r])) & ((left[r,
                    j] + (s % nx[r] + 0.5) * dx[r]) <= W) &
                (total[r] > 0),
                X[batch_indices[r], c, clip(i64(clip((top[r, i] + (s // nx[r] + 0.5) * dy[r]), 0,
                    H - 1)) + a, 0, H - 1),
                  clip(i64(clip((left[r, j] + (s % nx[r] + 0.5) * dx[r]), 0, W - 1)) + b, 0, W - 1)] *
                abs(1 - a - clip((top[r, i] + (s // nx[r] + 0.5) * dy[r]), 0, H - 1) % 1) *
                abs(1 - b - clip((left[r, j] + (s % nx[r] + 0.5) * dx[r]), 0, W - 1) % 1), 0)
          for s in range(maximum(total[r], 1)) for a in range(2) for b in range(2))

  # `b` is the side of a block.
  _depth_to_space:
    params: {C: None, b: None, mode: None, input: None, N: None, H: None, W: None}
    outputs: [result]
    body: |
      depth = C // (b * b)
      if mode == 'DCR':
        blocks = transpose(reshape(input, (N, b, b, depth, H, W)), (0, 3, 4, 1, 5, 2))
      else:
        blocks = transpose(reshape(input, (N, depth, b, b, H, W)), (0, 1, 4, 2, 5, 3))
      result = reshape(blocks, (N, depth, H * b, W * b))

  # The reverse.
  _space_to_depth:
    params: {mode: None, input: None, N: None, C: None, H: None, b: None, W: None}
    outputs: [result]
    body: |
      order = (0, 3, 5, 1, 2, 4) if mode == 'DCR' else (0, 1, 3, 5, 2, 4)
      blocks = transpose(reshape(input, (N, C, H // b, b, W // b, b)), order)
      result = reshape(blocks, (N, C * b * b, H // b, W // b))

  # A position is that of the first maximum. It counts through the whole input, by rows or, within a
  # channel, by columns.
  _max_pool_positions:
    params: {windows: None, Y: None, inner: None, positions: None, X: None, storage_order: None}
    outputs: [largest, first]
    body: |
      is_top = (windows == expand_dims(Y, inner)) | (windows != windows)
      first = min(where(is_top, positions, X.size), inner)
      if storage_order:
        by_columns = reshape(arange(X.size), X.shape[:2] + X.shape[:1:-1])
        first = take(moveaxis(by_columns.T, (-1, -2), (0, 1)), first)
      largest, first = Y, first

  # `I` has flat positions.
  _max_unpool:
    params: {shape: None, T: None, I: None, X: None}
    outputs: [result]
    body: |
      flat = ravel(zeros(shape, T))
      flat[ravel(I)] = ravel(X)
      result = reshape(flat, shape)

  # Divides by a power of the squares in `size` neighbouring channels.
  _local_response_norm:
    params: {X: None, size: None, T: None, bias: None, alpha: None, beta: None}
    outputs: [result]
    body: |
      rows = reshape(X, X.shape[:2] + (-1,))
      squares = pad(rows * rows, ((0, 0), ((size - 1) // 2, size // 2), (0, 0)))
      total: T[rows.shape[0], rows.shape[1], rows.shape[2]]
      total[n, c, i] = sum(squares[n, c + k, i] for k in range(size))
      result = X / (bias + alpha / size * reshape(total, X.shape)) ** beta
