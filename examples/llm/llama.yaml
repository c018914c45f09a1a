# A Llama-style language model over a Hugging Face checkpoint, as it is. `run` puts this file beside
# the folder `model` and the settings, and builds it.
kiln: 1
include: [std]
ops:
  weights:
    doc: A matrix as it is for 16 bits or more, and else rounded to blocks of 32 with an f16 scale each.
    helper: true
    generic: &floats {W: [bf16, f16, f32]}
    inputs:
      w: W[ROWS, COLUMNS]
    params: {bits: 16}
    outputs: [y]
    body: |
      if bits >= 16:
        y = f32(w)
      else:
        codes, scales = quantize_blocks(w, bits=bits, scale_dtype=f16)
        y = dequantize_blocks(codes, scales)

  project:
    doc: A linear layer. Beside quantized weights, the activations are rounded to 8 bits.
    helper: true
    generic: *floats
    inputs:
      x: f32[T, IN]
      w: W[OUT, IN]
    params: {bits: 16}
    outputs: [y]
    body: |
      if bits < 16:
        codes, scales = quantize_blocks(x)
        x = dequantize_blocks(codes, scales)
      y = x @ weights(w, bits=bits).T

  forward:
    doc: Runs T tokens from `position` on, and gives the logits of the next one. A prompt and a
      single token take the same path.
    consts: &model
      config: model/config.json
      checkpoint: model
      settings: settings.json
    inputs:
      tokens: i32[T]
    inouts:
      keys: &cache settings.cache[config.num_hidden_layers, config.num_key_value_heads, CAPACITY,
                                  config.hidden_size // config.num_attention_heads]
      values: *cache
    attrs:
      position: i64
    outputs:
      logits: f32[config.vocab_size]
    require: [T > 0, position >= 0, position + T <= CAPACITY]
    body: |
      net, bits, eps = checkpoint.model, settings.bits, config.rms_norm_eps
      size, end = keys.shape[3], position + T
      positions = arange(position, end)
      angles = outer(f32(positions), config.rope_theta ** (-arange(0, size, 2) / size))
      cosines, sines = cos(angles)[:, None], sin(angles)[:, None]
      is_visible = arange(end) <= positions[:, None]

      x = weights(net.embed_tokens.weight, bits=bits)[tokens]
      for n, layer in enumerate(net.layers):
        attention, mlp = layer.self_attn, layer.mlp
        h = rms_norm(x, layer.input_layernorm.weight, eps=eps)
        q, k, v = [reshape(project(h, each.weight, bits=bits), (T, -1, size))
                   for each in (attention.q_proj, attention.k_proj, attention.v_proj)]
        q, k = rotary_embedding(q, cosines, sines), rotary_embedding(k, cosines, sines)
        keys[n, :, position:end] = keys.dtype(swapaxes(k, 0, 1))
        values[n, :, position:end] = values.dtype(swapaxes(v, 0, 1))
        h = scaled_dot_product_attention(swapaxes(q, 0, 1), f32(keys[n, :, :end]),
                                         f32(values[n, :, :end]), is_visible, enable_gqa=True)
        x += project(reshape(swapaxes(h, 0, 1), x.shape), attention.o_proj.weight, bits=bits)

        h = rms_norm(x, layer.post_attention_layernorm.weight, eps=eps)
        h = silu(project(h, mlp.gate_proj.weight, bits=bits)) * project(h, mlp.up_proj.weight, bits=bits)
        x += project(h, mlp.down_proj.weight, bits=bits)

      head = net.embed_tokens if config.tie_word_embeddings else checkpoint.lm_head
      logits = project(rms_norm(x[-1:], net.norm.weight, eps=eps), head.weight, bits=bits)[0]

  sample:
    doc: Draws the next token from the likeliest ones, or takes the very likeliest at a temperature of 0.
    inputs:
      logits: f32[V]
    attrs: {temperature: f32, top_p: f32, seed: i64, position: i64}
    outputs:
      token: i32[]
    require: [V > 0, temperature >= 0]
    body: |
      if temperature > 0:
        token = i32(top_p_sample(logits, p=top_p, temperature=temperature, seed=seed, offset=position))
      else:
        token = i32(argmax(logits))

  describe:
    doc: What a program needs to know of the model. A cache takes so many bytes for each token.
    consts: *model
    outputs:
      vocabulary: i64[]
      cache_bytes: i64[]
    body: |
      vocabulary = config.vocab_size
      size = config.hidden_size // config.num_attention_heads
      width = 4 if settings.cache == 'f32' else 2
      cache_bytes = config.num_hidden_layers * config.num_key_value_heads * size * width
