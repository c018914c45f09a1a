# The workloads that only a GPU is timed on, in the form of workloads.yaml.

matmul_f32:
  gpu_sizes: {M: 4096, K: 4096, N: 4096}
  flops: 2 * M * N * K
  op:
    inputs:
      a: f32[M, K]
      b: f32[K, N]
    outputs:
      y: f32[M, N]
    body: y = a @ b

causal_attention_bf16:
  gpu_sizes: {H: 32, S: 4096}
  flops: 2 * H * S * S * 128
  op:
    inputs:
      q: bf16[H, S, 128]
      k: bf16[H, S, 128]
      v: bf16[H, S, 128]
    outputs:
      y: bf16[H, S, 128]
    body: |
      scores = where(arange(S)[:, None] >= arange(S), q @ swapaxes(k, 1, 2) * 128 ** -0.5, -inf)
      e = exp(scores - max(scores, axis=-1, keepdims=True))
      y = e / sum(e, axis=-1, keepdims=True) @ v

decode_attention_bf16:
  gpu_sizes: {H: 32, L: 1, S: 32768}
  flops: 4 * H * L * S * 128
  op:
    inputs:
      q: bf16[H, L, 128]
      k: bf16[H, S, 128]
      v: bf16[H, S, 128]
    outputs:
      y: bf16[H, L, 128]
    body: |
      scores = q @ swapaxes(k, 1, 2) * 128 ** -0.5
      e = exp(scores - max(scores, axis=-1, keepdims=True))
      y = e / sum(e, axis=-1, keepdims=True) @ v
