# Affine quantization. The scale and the zero point broadcast, so they may be per axis or per block.
x-title: Quantization
ops:
  quantize:
    doc: |
      `x / scale + zero_point` as an integer. It rounds ties to even and saturates. `scale` and `zero_point`
      broadcast.
      >>> quantize(x, 0.015)
    generic: {T: [f16, bf16, f32, f64]}
    inputs:
      x: T
      scale: T
      zero_point: i32?
    params: {dtype: i8}
    outputs: {y: dtype}
    require: ["dtype in (i8, u8, i16, u16, i32)"]
    body: |
      steps = round(x / scale)
      y = dtype(steps if zero_point is None else steps + zero_point)

  dequantize:
    doc: |
      `(x - zero_point) * scale`.
      >>> dequantize(i8(n), 0.5, 1)
    generic: {T: [f16, bf16, f32, f64]}
    inputs:
      x: i32
      scale: T
      zero_point: i32?
    outputs: {y: T}
    body: y = (x if zero_point is None else x - zero_point) * scale

  # Blocks along the last axis, each with a scale and no zero point. Codes of 8 bits run from -127 to
  # 127. Shorter ones use all their values, so the number furthest from 0 gets the lowest.
  quantize_blocks:
    doc: |
      `i8` codes of 2 to 8 bits, and a scale for each block along the last axis. Codes of 8 bits run from
      -127 to 127. Shorter ones give their lowest value to the number that is furthest from 0.
      >>> quantize_blocks(x, bits=4, block=3)[0]
    generic: {T: [f16, bf16, f32, f64]}
    inputs:
      x: T[..., N]
    params: {bits: 8, block: 32, scale_dtype: f32}
    outputs: [codes, scales]
    require: [2 <= bits <= 8, block > 0, N % block == 0]
    body: |
      blocks = reshape(f32(x), x.shape[:-1] + (N // block, block))
      top = 1 << bits - 1
      if bits == 8:
        scales = scale_dtype(max(abs(blocks), axis=-1) / 127)
      else:
        high, low = max(blocks, axis=-1), min(blocks, axis=-1)
        scales = scale_dtype(where(high > -low, high, low) / -top)
      steps = round(blocks * where(scales == 0, 0, 1 / f32(scales))[..., None])
      codes = reshape(i8(steps if bits == 8 else clip(steps, -top, top - 1)), x.shape)

  dequantize_blocks:
    doc: |
      Each code, less its block's zero point, times its block's scale.
      >>> dequantize_blocks(i8(n), a[1:], block=2)
    generic: {S: [f16, bf16, f32]}
    inputs:
      codes: i32[..., N]
      scales: S[..., BLOCKS]
      zero_points: i32[..., BLOCKS]?
    params: {block: 32}
    outputs: {y: f32}
    require: [block > 0, BLOCKS == (N + block - 1) // block]
    body: |
      steps = codes if zero_points is None else codes - repeat(zero_points, block, axis=-1)[..., :N]
      y = f32(steps) * f32(repeat(scales, block, axis=-1)[..., :N])

  # Two numbers from 0 to 15 in each byte, the first in its low half.
  pack_uint4:
    doc: |
      Puts each pair of numbers from 0 to 15 in one byte, the first in its low half.
      >>> pack_uint4(u8(n[:2]))
    inputs:
      x: u8[..., 2 * BYTES]
    outputs: [y]
    body: y = x[..., 0::2] & 15 | x[..., 1::2] << 4

  unpack_uint4:
    doc: |
      The reverse of `pack_uint4`.
      >>> unpack_uint4(u8(n + 16))
    inputs:
      x: u8[..., BYTES]
    outputs: [y]
    body: y = _unpack(x)

  # The same for numbers of 1, 2, 4 or 8 bits, which may be in two's complement.
  _unpack:
    inputs:
      x: u8[..., BYTES]
    params: {bits: 4, signed: False}
    outputs: [y]
    body: |
      y = reshape(x[..., None] >> u8(bits * arange(8 // bits)) & (1 << bits) - 1, x.shape[:-1] + (8 // bits * BYTES,))
      if signed:
        y = i8(y ^ 1 << bits - 1) - (1 << bits - 1)

  # To bytes that span the whole tensor's range, and 0.
  _quantize_by_range:
    generic: {T: [f16, bf16, f32, f64]}
    inputs:
      x: T
    outputs: [y, scale, zero_point]
    body: |
      low, high = minimum(min(x), 0), maximum(max(x), 0)
      scale = where(low == high, 1, (high - low) / 255)
      zero_point = u8(rint(-low / scale))
      y = u8(rint(x / scale) + zero_point)
