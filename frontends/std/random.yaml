# Philox4x32-10 (Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3").
# Each number depends only on the seed, the offset and its position.
x-title: Random numbers
ops:
  _philox_round: &rounds
    inputs: {k0: u32, k1: u32}
    inouts: {a: u32, b: u32, c: u32, d: u32}
    params: {round: 0}
    body: |
      low, high = u64(a) * 0xD2511F53, u64(c) * 0xCD9E8D57
      k0, k1 = k0 + u32(round) * 0x9E3779B9, k1 + u32(round) * 0xBB67AE85
      a, b, c, d = u32(high >> 32) ^ b ^ k0, u32(high), u32(low >> 32) ^ d ^ k1, u32(low)

  _philox_rounds:
    <<: *rounds
    body: |
      _philox_round(k0, k1, a, b, c, d, round=round)
      _philox_round(k0, k1, a, b, c, d, round=round + 1)
      _philox_round(k0, k1, a, b, c, d, round=round + 2)
      _philox_round(k0, k1, a, b, c, d, round=round + 3)
      _philox_round(k0, k1, a, b, c, d, round=round + 4)

  _philox:
    inputs: {k0: u32, k1: u32, c0: u32, c1: u32, c2: u32, c3: u32}
    outputs: [words]
    body: |
      a, b, c, d = c0, c1, c2, c3
      _philox_rounds(k0, k1, a, b, c, d, round=0)
      _philox_rounds(k0, k1, a, b, c, d, round=5)
      words = stack([a, b, c, d], axis=-1)

  philox:
    doc: |
      The Philox4x32-10 generator.
      >>> philox(zeros(4, u32), zeros(2, u32))
    inputs:
      counter: u32[..., 4]
      key: u32[2]
    outputs: [y]
    body: |
      y = _philox(key[0], key[1], counter[..., 0], counter[..., 1], counter[..., 2], counter[..., 3])

  # Element i is word i % 4 for the counter (i // 4, offset) and the key `seed`, low halves first.
  rand:
    doc: |
      Uniform f32 in [0, 1), the same on every target. Element `i` is the top 24 bits of word `i % 4` of
      `philox`, for the counter `(i // 4, offset)` and the key `seed`. Give each step of training a new
      `offset`.
      >>> rand(shape=(3,), seed=1)
    attrs: {seed: i64, offset: i64 = 0}
    params: {shape: []}
    outputs: [y]
    body: |
      count = zeros(shape).size
      block = arange((count + 3) // 4)
      words = _philox(u32(seed), u32(seed >> 32),
                      u32(block), u32(block >> 32), u32(offset), u32(offset >> 32))
      flat: u32[count]
      flat[i] = words[i // 4, i % 4]
      y = reshape(f32(i32(flat >> 8)) * 2.0 ** -24, shape)

  dropout:
    doc: |
      Zeroes each element with the chance `p`, and scales the others by `1 / (1 - p)`.
      >>> dropout(m, seed=1)
    generic: {T: [f16, bf16, f32, f64]}
    inputs: {x: T}
    attrs: {p: T = 0.5, training: bool = True, seed: i64, offset: i64 = 0}
    outputs: {y: T}
    body: |
      is_kept = rand(shape=x.shape, seed=seed, offset=offset) >= p
      y = x * where(is_kept, 1 / (1 - p), 0) if training else x
