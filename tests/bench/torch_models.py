"""Whole models through torch.compile: kiln's backend beside eager PyTorch and Inductor.

Needs torch, torchvision and transformers. The weights are random. Each engine runs in a process of its own,
with cold caches. Exits with 1 if a result or a loss curve differs from eager's, or work is left to PyTorch.
"""

from __future__ import annotations

import argparse
import concurrent.futures
import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any, NamedTuple

TRAINING_STEPS = 30


def resnet18() -> tuple[Any, Any]:
    import torch
    import torchvision

    return torchvision.models.resnet18(), torch.randn(1, 3, 224, 224)


def minilm() -> tuple[Any, Any]:
    import torch
    import transformers

    sizes = {"hidden_size": 384, "num_hidden_layers": 6, "num_attention_heads": 12, "intermediate_size": 1536}
    return transformers.BertModel(transformers.BertConfig(**sizes)), torch.randint(30000, (1, 128))


def gpt2() -> tuple[Any, Any]:
    import torch
    import transformers

    return transformers.GPT2LMHeadModel(transformers.GPT2Config(use_cache=False)), torch.randint(
        50000, (1, 128)
    )


def training() -> tuple[Any, Any]:
    """A small GPT, with its loss, and a batch of text to learn by heart."""
    import torch
    from torch import nn
    from torch.nn import functional

    class Block(nn.Module):
        def __init__(self, width: int) -> None:
            super().__init__()
            self.mix, self.join = (
                nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width)),
                nn.Linear(width, width),
            )
            self.mlp = nn.Sequential(
                nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
            )

        def forward(self, x: Any) -> Any:
            q, k, v = self.mix(x).unflatten(-1, (3, 4, -1)).permute(2, 0, 3, 1, 4)
            x = x + self.join(
                functional.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2)
            )
            return x + self.mlp(x)

    class Model(nn.Module):
        def __init__(self, width: int = 128) -> None:
            super().__init__()
            self.words, self.places = nn.Embedding(256, width), nn.Parameter(torch.randn(128, width))
            self.layers = nn.Sequential(
                *(Block(width) for _ in range(4)), nn.LayerNorm(width), nn.Linear(width, 256)
            )

        def forward(self, text: Any) -> Any:
            logits = self.layers(self.words(text[:, :-1]) + self.places)
            return functional.cross_entropy(logits.flatten(0, 1), text[:, 1:].flatten())

    return Model(), torch.randint(256, (8, 129))


MODELS = {make.__name__: make for make in (resnet18, minilm, gpt2, training)}


class Outcome(NamedTuple):
    first_seconds: float
    milliseconds: float
    result: Any
    left: dict[str, str]


def stepper(name: str, model: Any, compiled: Any, given: Any) -> Callable[[], Any]:
    import torch

    optimizer = torch.optim.AdamW(model.train(name == "training").parameters(), 1e-3, fused=True)

    def train() -> Any:
        optimizer.zero_grad()
        (loss := compiled(given)).backward()
        optimizer.step()
        return loss.detach()

    return train if name == "training" else torch.no_grad()(lambda: compiled(given)[0])


def measure(name: str, engine: str, seconds: float) -> Outcome:
    with tempfile.TemporaryDirectory() as cache:
        os.environ.update(KILN_CACHE_DIR=f"{cache}/kiln", TORCHINDUCTOR_CACHE_DIR=f"{cache}/inductor")
        import torch
        from kiln.torch import backend

        torch.manual_seed(1)
        model, given = MODELS[name]()
        compiled = (
            model
            if engine == "eager"
            else torch.compile(model, backend=backend if engine == "kiln" else engine)
        )
        step = stepper(name, model, compiled, given)
        results, times = [], list[float]()
        while len(times) < (TRAINING_STEPS if name == "training" else 5) or sum(times[1:]) < seconds:
            start = time.perf_counter()
            results.append(step())
            times.append(time.perf_counter() - start)
        result = torch.stack(results[:TRAINING_STEPS]) if name == "training" else results[0]
        return Outcome(times[0], 1e3 * statistics.median(times[1:]), result.numpy(), backend.left)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(MODELS), help=", ".join(MODELS))
    parser.add_argument("--engines", default="kiln,inductor", help="besides eager")
    parser.add_argument("--seconds", type=float, default=1)
    options = parser.parse_args()
    holds = True
    outcomes = {}
    # Inductor comes last, since what runs just after it can take twice as long.
    for engine in ["eager", *options.engines.split(",")]:
        for name in options.names:
            with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                own = outcomes[name, engine] = pool.submit(measure, name, engine, options.seconds).result()
            wanted = outcomes[name, "eager"].result
            error = abs(own.result - wanted).max() / abs(wanted).max()
            holds &= error < 1e-4 and not own.left
            figures = f"{own.milliseconds:8.2f} ms, first call {own.first_seconds:5.1f} s, error {error:.1e}"
            print(f"{name:9}{engine:9}{figures}", *own.left.items(), flush=True)
    return int(not holds)


if __name__ == "__main__":
    sys.exit(main())
