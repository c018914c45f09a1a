"""The CPU time of one call through the package and through a generated module, beside the frameworks' own.

Needs the package: install it, or put build/python on PYTHONPATH.
"""

from __future__ import annotations

import importlib.util
import json
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import kiln
import numpy as np
from library import compile_op

OP = {"inputs": {"a": "f32[M, N]", "b": "f32[N]"}, "outputs": ["y"], "body": "y = a + b"}
ADD = kiln.compile(json.dumps({"ops": {"add": OP}}))["add"]


def show(name: str, call: Callable[[], object]) -> None:
    times = timeit.repeat(call, timer=time.process_time, number=2000, repeat=9)
    print(f"{name:32}{min(times) / 2000 * 1e6:6.2f} µs")


def compare(module: Any, framework: Any) -> None:
    a, b, y = (framework.ones(shape, dtype=framework.float32) for shape in ((2, 8), (8,), (2, 8)))
    show(f"{framework.__name__}.add", lambda: framework.add(a, b))
    show("  package", lambda: ADD(a, b))
    if framework.__name__ == "jax.numpy":
        return
    show("  package, into a given output", lambda: ADD(a, b, y=y))
    show("  module", lambda: module.add(a, b))
    show("  module, into a given output", lambda: module.add(a, b, y=y))
    show("  module, with new shapes", lambda: module._library.plans.clear() or module.add(a, b))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        compile_op("add", OP, Path(folder), ["--emit", "python", "--target", "native"])
        sys.path.insert(0, folder)
        module = importlib.import_module("add")
        compare(module, np)
        for name in ("torch", "jax.numpy"):
            if importlib.util.find_spec(name.partition(".")[0]):
                compare(module, importlib.import_module(name))


if __name__ == "__main__":
    main()
