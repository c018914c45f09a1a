"""A Hugging Face checkpoint in llama.cpp, for timing only: it has no vocabulary, and its queries and keys
are not reordered for llama.cpp's rotation."""

from __future__ import annotations

import json
from pathlib import Path

import gguf
import llama_cpp as llama
from safetensors.torch import load_file

FORMATS = {16: "F16", 8: "Q8_0", 4: "Q4_0"}


def convert(checkpoint: Path, path: Path) -> None:
    config = json.loads((checkpoint / "config.json").read_text())
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_tokenizer_model("none")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in load_file(checkpoint / "model.safetensors").items():
        stored = tensor.half() if tensor.ndim > 1 else tensor.float()
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), stored.numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


class LlamaCpp:
    def __init__(self, checkpoint: Path, folder: Path, bits: int, threads: int, capacity: int) -> None:
        llama.llama_backend_init()
        halves, self.path = folder / "F16.gguf", folder / f"{FORMATS[bits]}.gguf"
        if not halves.exists():
            convert(checkpoint, halves)
        if not self.path.exists():
            options = llama.llama_model_quantize_default_params()
            options.ftype, options.pure = getattr(llama, f"LLAMA_FTYPE_MOSTLY_{FORMATS[bits]}"), True
            llama.llama_model_quantize(bytes(halves), bytes(self.path), options)
        model = llama.llama_model_load_from_file(bytes(self.path), llama.llama_model_default_params())
        settings = llama.llama_context_default_params()
        settings.n_ctx, settings.n_threads, settings.n_threads_batch = capacity, threads, threads
        self.context = llama.llama_init_from_model(model, settings)

    def forward(self, tokens: list[int], position: int) -> None:
        llama.llama_memory_seq_rm(llama.llama_get_memory(self.context), 0, position, -1)
        array = (llama.llama_token * len(tokens))(*tokens)
        if llama.llama_decode(self.context, llama.llama_batch_get_one(array, len(tokens))):
            raise RuntimeError("llama_decode failed")
