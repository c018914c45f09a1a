# Spectra of signals.
x-title: Signals
ops:
  stft:
    doc: |
      The [short-time Fourier transform](complex.md#transforms), as `torch.stft`. It gives frequencies by
      frames.
      >>> stft(ravel(m), n_fft=2, hop_length=2, center=False)
    generic:
      T: [f16, bf16, f32, f64, complex64, complex128]
      W: [f16, bf16, f32, f64, complex64, complex128]
    inputs:
      x: T[..., L]
      window: W[K]?
    attrs: {n_fft: i64}
    params:
      hop_length: None
      win_length: None
      center: True
      pad_mode: reflect
      normalized: False
      onesided: None
    outputs: [y]
    require:
      - n_fft > 0
      - (n_fft // 4 if hop_length is None else hop_length) > 0
      - win_length is None or 0 < win_length <= n_fft
      - window is None or K == (n_fft if win_length is None else win_length)
      - L + (n_fft // 2 * 2 if center else 0) >= n_fft
    body: |
      hop = n_fft // 4 if hop_length is None else hop_length
      width = n_fft if win_length is None else win_length
      if center:
        # Stored once, so that the frames, which overlap, need not each find their way round the ends.
        half = n_fft // 2
        whole = pad(x, ((0, 0),) * (x.ndim - 1) + ((half, half),), pad_mode)
        padded: T[..., L + 2 * half]
        padded[..., :half] = whole[..., :half]
        padded[..., half:half + L] = x
        padded[..., half + L:] = whole[..., half + L:]
        x = padded
      before = (n_fft - width) // 2
      starts = arange((x.shape[-1] - n_fft) // hop + 1) * hop + before
      frames = x[..., starts[:, None] + arange(width)]
      frames = frames if window is None else frames * window[arange(width)]
      frames = pad(frames, ((0, 0),) * x.ndim + ((before, n_fft - width - before),))
      is_real = frames.dtype not in (complex64, complex128)
      norm = 'ortho' if normalized else 'backward'
      if is_real if onesided is None else onesided:
        y = np.fft.rfft(frames, norm=norm).mT
      else:
        y = np.fft.fft(frames, norm=norm).mT
