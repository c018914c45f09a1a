"""The example in examples/llm: its speed beside llama.cpp, and its accuracy beside transformers.

Needs transformers, torch, gguf and `pip install --no-binary llama-cpp-python llama-cpp-python`, which
compiles llama.cpp for this CPU. Exits with 1 if the greedy tokens in 32 bits are not transformers'.
"""

from __future__ import annotations

import argparse
import importlib
import math
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from pydoc_data.topics import topics
from typing import Protocol

import numpy as np
import torch
import transformers
from library import compiler
from llama_cpp_peer import LlamaCpp

RUN = Path(__file__).parents[2] / "examples/llm/run"
CAPACITY, WINDOW, WINDOWS, GREEDY_TOKENS = 2048, 256, 8, 64
PROMPTS = ["Why is the sky blue?", "Write a C function that reverses a string.", "Wie viel ist 12 × 34?"]


class Engine(Protocol):
    def forward(self, tokens: list[int], position: int) -> object: ...


class Kiln:
    def __init__(self, folder: Path, bits: int) -> None:
        """The example's own command builds its program, and then the same code becomes a module."""
        self.folder, name = folder / str(bits), f"llama{bits}"
        environment = {**os.environ, "KILN": compiler(), "KILN_LLM_DIR": str(folder)}
        command = [str(RUN), "--bits", str(bits), "Hello"]
        subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL)
        options = ["--name", name, "--emit", "python", "--target", "native", "--weights", "file"]
        subprocess.run([compiler(), "build", "llama.yaml", "-o", ".", *options], cwd=self.folder, check=True)
        sys.path.insert(0, str(self.folder))
        self.module = importlib.import_module(name)
        self.config = transformers.AutoConfig.from_pretrained(self.folder / "model")
        shape = (
            self.config.num_hidden_layers,
            self.config.num_key_value_heads,
            CAPACITY,
            self.config.head_dim,
        )
        self.keys, self.values = np.zeros((2, *shape), np.float32 if bits == 32 else np.float16)

    def forward(self, tokens: list[int], position: int) -> np.ndarray:
        return self.module.forward(np.array(tokens, np.int32), self.keys, self.values, position=position)

    def first_token_milliseconds(self) -> float:
        start = time.perf_counter()
        with subprocess.Popen(
            ["./chat", "model", PROMPTS[0]], cwd=self.folder, stdout=subprocess.PIPE
        ) as chat:
            assert chat.stdout
            chat.stdout.read(1)
            elapsed = time.perf_counter() - start
            chat.kill()
        return 1e3 * elapsed


def milliseconds(engine: Engine, count: int, position: int, calls: int) -> float:
    time.sleep(0.2)  # until the other engine's threads have stopped spinning
    if position:
        engine.forward(list(range(100, 100 + position)), 0)
    times = []
    for _ in range(calls):
        start = time.perf_counter()
        engine.forward(list(range(100, 100 + count)), position)
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def perplexity(engine: Kiln, text: list[int]) -> float:
    """Each window starts afresh, and each token but its first counts."""
    losses = []
    for at in range(WINDOW * WINDOWS):
        if (at + 1) % WINDOW:
            logits = torch.from_numpy(engine.forward([text[at]], at % WINDOW))
            losses.append(-float(logits.log_softmax(0)[text[at + 1]]))
    return math.exp(statistics.fmean(losses))


def has_transformers_tokens(engine: Kiln, tokenizer: transformers.PreTrainedTokenizerBase) -> bool:
    model = transformers.AutoModelForCausalLM.from_pretrained(
        engine.folder / "model", torch_dtype=torch.float32
    )
    agrees = True
    for prompt in PROMPTS:
        tokens = tokenizer.apply_chat_template(
            [{"role": "user", "content": prompt}], add_generation_prompt=True, return_dict=False
        )
        answer = model.generate(torch.tensor([tokens]), do_sample=False, max_new_tokens=GREEDY_TOKENS)
        wanted = tokenizer.decode(answer[0, len(tokens) :], skip_special_tokens=True)
        chat = subprocess.run(["./chat", "model", prompt], cwd=engine.folder, capture_output=True, check=True)
        agrees &= chat.stdout.decode(errors="replace").startswith(wanted)
    return agrees


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bits", nargs="*", type=int, default=[32, 16, 8, 4])
    parser.add_argument("--folder", type=Path, default=Path("build/llm"), help="where the model stays")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    os.environ["KILN_NUM_THREADS"] = str(options.threads)
    tokenizer = transformers.AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    text = tokenizer.encode(topics["specialnames"][: 8 * WINDOW * WINDOWS])
    agrees = True
    for bits in options.bits:
        ours = Kiln(options.folder.resolve(), bits)
        size = (ours.folder / "llama.weights").stat().st_size / 1e6
        first = statistics.median(ours.first_token_milliseconds() for _ in range(5))
        quality = perplexity(ours, text)
        print(f"{bits} bits: {size:.0f} MB, perplexity {quality:.2f}, first token in {first:.0f} ms")
        if bits == 32:
            agrees = has_transformers_tokens(ours, tokenizer)
            print(f"  the greedy tokens {'are' if agrees else 'ARE NOT'} those of transformers")
            continue
        theirs = LlamaCpp(ours.folder / "model", options.folder, bits, options.threads, CAPACITY)
        for count, position, calls in [(128, 0, 9), (1, 128, 99), (1, 1024, 99)]:
            own, other = (milliseconds(engine, count, position, calls) for engine in (ours, theirs))
            print(f"  {count:3} after {position:4}: {own:7.2f} ms against {other:7.2f}, {other / own:.2f} x")
    return int(not agrees)


if __name__ == "__main__":
    sys.exit(main())
