"""The workloads of workloads.yaml as they are built and sized for a GPU, and the functions to sweep."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import library
import yaml

Workload = dict[str, Any]

FILES = ["workloads.yaml", "gpu_workloads.yaml"]
SUITE: dict[str, Workload] = yaml.safe_load("".join(Path(__file__).with_name(f).read_text() for f in FILES))
PREVIEWED = ["matmul_bf16", "causal_attention_bf16"]  # these are built for the preview target too
PREVIEW_TARGET = "sm_90a-preview"
FUNCTIONS = """exp exp2 expm1 log log2 log10 log1p sqrt rsqrt cbrt sin cos tan arcsin arccos arctan
               sinh cosh tanh arcsinh arccosh arctanh erf sigmoid""".split()


def rehearsal_sizes(work: Workload) -> library.Values:
    """Sizes that the emulator gets through at once."""
    most = {1: 1000, 2: 40, 3: 24}.get(len(work["gpu_sizes"]), 6)
    return {name: min(size, most) for name, size in work["gpu_sizes"].items()}


def library_name(name: str, engine: str) -> str:
    return name + engine.removeprefix("kiln").replace("-", "_")


def function_op(name: str) -> library.Op:
    return {"inputs": {"x": "f32[N]"}, "outputs": {"y": "f32[N]"}, "body": f"y = {name}(x)"}


def ops(with_rehearsal: bool) -> dict[str, library.Op]:
    """Each workload specialized to its sizes, and for any sizes, by the name of its library."""
    found = {}
    for name, work in SUITE.items():
        cases = [work["gpu_sizes"]] + [rehearsal_sizes(work)] * with_rehearsal
        found[library_name(name, "kiln")] = {**work["op"], "specialize": [library.guard(c) for c in cases]}
        found[library_name(name, "kiln-any")] = work["op"]
    found |= {library_name(name, "kiln-preview"): found[name] for name in PREVIEWED}
    return found
