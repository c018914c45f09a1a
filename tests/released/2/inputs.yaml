# Makes the arrays that the cases take, from integers so that every release makes the same.
ops:
  inputs:
    outputs: [x, w, v, half, ids, at, image]
    body: |
      x = reshape(f32(arange(24) * 7 % 23 - 11) / 8, (4, 6))
      w = reshape(f32(arange(24) * 5 % 19 - 9) / 16, (6, 4))
      v = f32(arange(6) * 3 % 7 + 1) / 8
      half = bf16(reshape(f32(arange(512) * 11 % 31 - 15) / 16, (16, 32)))
      ids = arange(4) * 3 % 4 - 1
      at = i32(arange(4) * arange(4) // 2)
      image = reshape(f32(arange(32) * 13 % 29 - 14) / 8, (1, 2, 4, 4))
