# Convolution and pooling, with channels first. A setting is one number, or one for each axis.
x-title: Convolution and pooling
ops:
  _pair:
    params: {of: None}
    outputs: [first, second]
    body: first, second = (of, of) if isscalar(of) else of

  _single:
    params: {of: None}
    outputs: [only]
    body: only, = (of,) if isscalar(of) else of

  # The window at each place: [..., rows, columns, window's rows, window's columns].
  _windows:
    generic: &floats {T: [f16, bf16, f32, f64]}
    inputs:
      x: T[N, C, H, W]
    params: {size: None, stride: None, padding: 0, dilation: 1, fill: 0}
    outputs: {y: T}
    body: |
      kh, kw = _pair(of=size)
      sh, sw = _pair(of=size if stride is None else stride)
      ph, pw = _pair(of=padding)
      dh, dw = _pair(of=dilation)
      padded = pad(x, ((0, 0), (0, 0), (ph, ph), (pw, pw)), constant_values=fill)
      rows = _count_windows(length=H + 2 * ph, size=kh, stride=sh, dilation=dh)
      columns = _count_windows(length=W + 2 * pw, size=kw, stride=sw, dilation=dw)
      y: T[N, C, rows, columns, kh, kw]
      y[n, c, i, j, r, s] = padded[n, c, i * sh + r * dh, j * sw + s * dw]

  _count_windows:
    attrs: {length: i64, size: i64, stride: i64, dilation: i64}
    outputs: [count]
    require: [size > 0, stride > 0, dilation > 0, dilation * (size - 1) < length]
    body: count = (length - dilation * (size - 1) - 1) // stride + 1

  conv2d: &convolution
    doc: |
      A convolution of images with their channels first. Each setting is one number, or one for each axis.
      >>> conv2d(m[None, None], ones((1, 1, 2, 2)))
    generic: *floats
    inputs:
      x: T[N, C, H, W]
      weight: T[OUT, IN, KH, KW]
      bias: T[OUT]?
    params: {stride: 1, padding: 0, dilation: 1, groups: 1}
    outputs: {y: T}
    require: [stride is not None, groups > 0, C == groups * IN, OUT % groups == 0]
    body: |
      windows = _windows(x, size=(KH, KW), stride=stride, padding=padding, dilation=dilation)
      places = windows.shape[2:4]
      windows = reshape(windows, (N, groups, IN) + places + (KH, KW))
      filters = reshape(weight, (groups, OUT // groups, IN, KH, KW))
      y = reshape(einsum('ngcijrs,gocrs->ngoij', windows, filters), (N, OUT) + places)
      y = y if bias is None else y + bias[:, None, None]

  conv1d:
    doc: |
      The same along one axis.
      >>> conv1d(m[None], ones((1, 2, 2)))
    <<: *convolution
    inputs:
      x: T[N, C, L]
      weight: T[OUT, IN, K]
      bias: T[OUT]?
    body: |
      y = conv2d(x[:, :, None], weight[:, :, None], bias, stride=(1, _single(of=stride)),
                 padding=(0, _single(of=padding)), dilation=(1, _single(of=dilation)), groups=groups)
      y = squeeze(y, axis=2)

  # Of a tie, the first that is no padding has all the gradient.
  _first_maximum:
    generic: *floats
    inputs:
      windows: T[..., KH, KW]
      outside: T
    outputs: {y: T}
    body: |
      count = i32(KH * KW)
      rank = i32(arange(KH)[:, None] * KW + arange(KW)) + where(outside > 0, count, 0)
      is_top = (windows == max(windows, axis=(-2, -1), keepdims=True)) | isnan(windows)
      first = min(where(is_top, rank, 2 * count), axis=(-2, -1), keepdims=True)
      y = sum(where(rank == first, windows, 0), axis=(-2, -1))

  max_pool2d: &maximum
    doc: |
      The maximum of each window. `stride` defaults to `kernel_size`.
      >>> max_pool2d(m[None, None], kernel_size=2, stride=1)
    generic: *floats
    inputs:
      x: T[N, C, H, W]
    params: {kernel_size: None, stride: None, padding: 0, dilation: 1}
    outputs: {y: T}
    require: [kernel_size is not None]
    body: |
      windows = _windows(x, size=kernel_size, stride=stride, padding=padding, dilation=dilation,
                         fill=-inf)
      if _for_gradient:
        outside = _windows(zeros((1, 1, H, W), T), size=kernel_size, stride=stride, padding=padding,
                           dilation=dilation, fill=1)
        y = _first_maximum(windows, outside)
      else:
        y = max(windows, axis=(4, 5))

  max_pool1d:
    doc: |
      The same along one axis.
      >>> max_pool1d(m[None], kernel_size=3)
    <<: *maximum
    inputs:
      x: T[N, C, L]
    body: |
      y = max_pool2d(x[:, :, None], kernel_size=(1, _single(of=kernel_size)),
                     stride=None if stride is None else (1, _single(of=stride)),
                     padding=(0, _single(of=padding)), dilation=(1, _single(of=dilation)))
      y = squeeze(y, axis=2)

  avg_pool2d: &average
    doc: |
      The mean of each window. `stride` defaults to `kernel_size`.
      >>> avg_pool2d(m[None, None], kernel_size=2, stride=1)
    <<: *maximum
    params: {kernel_size: None, stride: None, padding: 0, count_include_pad: True}
    body: |
      windows = _windows(x, size=kernel_size, stride=stride, padding=padding)
      if count_include_pad:
        y = mean(windows, axis=(4, 5))
      else:
        inside = _windows(ones((1, 1, H, W), T), size=kernel_size, stride=stride, padding=padding)
        y = sum(windows, axis=(4, 5)) / sum(inside, axis=(4, 5))

  avg_pool1d:
    doc: |
      The same along one axis.
      >>> avg_pool1d(m[None], kernel_size=3)
    <<: *average
    inputs:
      x: T[N, C, L]
    body: |
      y = avg_pool2d(x[:, :, None], kernel_size=(1, _single(of=kernel_size)),
                     stride=None if stride is None else (1, _single(of=stride)),
                     padding=(0, _single(of=padding)), count_include_pad=count_include_pad)
      y = squeeze(y, axis=2)

  adaptive_avg_pool2d:
    doc: |
      The means of as many windows as `output_size` asks for.
      >>> adaptive_avg_pool2d(m[None, None], output_size=(1, 2))
    <<: *maximum
    params: {output_size: None}
    require: [output_size is not None]
    body: |
      rows, columns = _pair(of=output_size)
      y: T[N, C, rows, columns]
      y[n, c, i, j] = mean(x[n, c, r, s]
                           for r in range(i * H // rows, ((i + 1) * H + rows - 1) // rows)
                           for s in range(j * W // columns, ((j + 1) * W + columns - 1) // columns))
