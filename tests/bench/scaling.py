"""Measures how the CPU time and memory of `kiln build` grow with the length of a body."""

from __future__ import annotations

import argparse
import os
import re
import resource
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

CPU_LIMIT_SECONDS = 300
SIGNATURE = """\
ops:
  long:
    inputs:
      x: f32[N, N]
      w: f32[N, N]
      g: f32[N]
    outputs: [y]
    body: |
      y = x
"""


@dataclass(frozen=True)
class Body:
    """Statements that repeat, in which {c} is a constant that differs each time."""

    name: str
    statements: tuple[str, ...]
    sizes: tuple[int, ...] = (1000, 10000)

    def lines(self, count: int) -> Iterator[str]:
        for i in range(count):
            yield self.statements[i % len(self.statements)].format(c=1 + i / 65536)

    def description(self, count: int) -> str:
        return SIGNATURE + "".join(f"      {line}\n" for line in self.lines(count))


DOUBLINGS = (100, 1000)
TRANSFORMER_BLOCK = (
    "h = y * rsqrt(mean(y * y, axis=-1, keepdims=True) + 1e-6) * g",
    "s = (h @ w) @ (h @ x).T * 0.125",
    "e = exp(s - max(s, axis=-1, keepdims=True))",
    "a = (e / sum(e, axis=-1, keepdims=True)) @ (h @ w.T)",
    "y = y + a @ x",
    "h = y * rsqrt(mean(y * y, axis=-1, keepdims=True) + 1e-6) * g",
    "u = h @ w",
    "y = y + (u * sigmoid(u) * (h @ x)) @ w",
)
BODIES = (
    Body("elementwise", ("y = y * {c} + w", "y = maximum(y, x) - g", "y = abs(y) / {c}")),
    Body("reductions", ("s = sum(x * {c}, axis=1, keepdims=True)", "y = y + s")),
    Body(
        "network",
        (
            "h = y - mean(y, axis=-1, keepdims=True)",
            "h = h * rsqrt(mean(h * h, axis=-1, keepdims=True) + 1e-5) * g",
            "h = h @ w",
            "h = maximum(h, 0)",
            "y = y + h @ x",
        ),
    ),
    Body("transformer", TRANSFORMER_BLOCK, (len(TRANSFORMER_BLOCK), 32 * len(TRANSFORMER_BLOCK))),
    Body("stores", ("y[i, 0] = g[i] * {c}", "y[0, j] += y[0, j] * w[1, j]"), (300, 3000)),
    Body("double_add", ("y = y + y",), DOUBLINGS),
    Body("double_square", ("y = y * y + y",), DOUBLINGS),
    Body("double_transpose", ("y = y + y.T",), DOUBLINGS),
    Body("double_rotate", ("y = concatenate([y[1:], y[:1]]) + y",), DOUBLINGS),
)


def limit_cpu() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_LIMIT_SECONDS, CPU_LIMIT_SECONDS))


def measure(path: Path) -> str:
    """Builds a description, and gives the cells of its row: CPU time and peak memory."""
    kiln = os.environ.get("KILN", "build/kiln")
    command = [kiln, "build", str(path), "-o", str(path.parent), "--target", "x86-64-v3", "-j", "1"]
    child = subprocess.Popen([*command, "--no-cache"], preexec_fn=limit_cpu)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    failure = f" failed with {child.returncode}" if child.returncode else ""
    return f"{usage.ru_utime + usage.ru_stime:.2f} s | {usage.ru_maxrss >> 10} MiB |{failure}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pattern", nargs="?", default="", help="measure only these bodies")
    parser.add_argument("--sizes", help="numbers of statements, in place of each body's own")
    parser.add_argument("--keep", help="a folder to leave the descriptions in")
    arguments = parser.parse_args()
    print("| Body | Statements | CPU time | Peak memory |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for body in (body for body in BODIES if re.search(arguments.pattern, body.name)):
            for size in map(int, arguments.sizes.split(",")) if arguments.sizes else body.sizes:
                path = Path(arguments.keep or scratch, f"{body.name}_{size}.yaml")
                path.write_text(body.description(size))
                print(f"| `{body.name}` | {size:,} | {measure(path)}", flush=True)


if __name__ == "__main__":
    main()
