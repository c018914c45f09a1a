# Image processing, mostly in index notation. To make out/image.h and out/libimage.a:
#
#   kiln build examples/image.yaml -o out
kiln: 1
ops:
  grayscale:
    doc: The luma of interleaved 8-bit RGB, with the weights of BT.601.
    inputs:
      rgb: u8[H, W, 3]
    outputs:
      gray: u8[H, W]
    body: |
      c = f32(rgb)
      gray = u8(0.299 * c[:, :, 0] + 0.587 * c[:, :, 1] + 0.114 * c[:, :, 2] + 0.5)

  blur:
    doc: A 3 by 3 box filter. The input has a border of one pixel.
    inputs:
      x: f32[H + 2, W + 2]
    outputs:
      y: f32[H, W]
    body: |
      y[i, j] = sum(x[i + p, j + q] for p in range(3) for q in range(3)) / 9

  sobel:
    doc: The magnitude of the gradient. The input has a border of one pixel.
    inputs:
      x: f32[H + 2, W + 2]
    outputs:
      y: f32[H, W]
    body: |
      across = x[:, 2:] - x[:, :-2]
      down = x[2:, :] - x[:-2, :]
      gx = across[:-2, :] + 2 * across[1:-1, :] + across[2:, :]
      gy = down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:]
      y = sqrt(gx * gx + gy * gy)

  halve:
    doc: Averages each block of 2 by 2 pixels.
    inputs:
      x: f32[2 * H, 2 * W]
    outputs:
      y: f32[H, W]
    body: |
      y = mean(reshape(x, (H, 2, W, 2)), axis=(1, 3))

  to_planes:
    doc: Turns interleaved 8-bit pixels into normalized planes, as a network takes them.
    inputs:
      pixels: u8[H, W, C]
      center: f32[C]
      scale: f32[C]
    outputs:
      planes: f32[C, H, W]
    body: |
      planes[c, i, j] = (f32(pixels[i, j, c]) - center[c]) * scale[c]

  histogram:
    doc: Counts the pixels of each brightness.
    inputs:
      gray: u8[H, W]
    outputs:
      counts: i64[256]
    body: |
      counts[gray[i, j]] += 1
