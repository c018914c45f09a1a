"""How the CPU time and memory of `kiln build` grow with a body, its loops, directives and weights."""

from __future__ import annotations

import argparse
import json
import os
import re
import resource
import struct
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
    """Statements that repeat, in which {c} is a constant that differs each time, and {i} counts them."""

    name: str
    statements: tuple[str, ...]
    sizes: tuple[int, ...] = (1000, 10000)
    directive: str = ""  # for each statement
    weight_side: int = 0  # if set, each statement has a square matrix in `model`

    def lines(self, count: int) -> Iterator[str]:
        for i in range(count):
            yield self.statements[i % len(self.statements)].format(c=1 + i / 65536, i=i)

    def description(self, count: int) -> str:
        text = SIGNATURE + "".join(f"      {line}\n" for line in self.lines(count))
        if self.directive:
            text += "    schedule:\n" + "".join(f"      h{i}: {self.directive}\n" for i in range(count))
        if self.weight_side:
            text += f"    consts: {{model: model.safetensors}}\n    require: [N == {self.weight_side}]\n"
        return text

    def save_weights(self, count: int, path: Path) -> None:
        size, shape = 4 * self.weight_side**2, [self.weight_side] * 2
        header = json.dumps(
            {
                f"w{i}": {"dtype": "F32", "shape": shape, "data_offsets": [i * size, (i + 1) * size]}
                for i in range(count)
            }
        ).encode()
        header += b" " * (-len(header) % 8)
        with path.open("wb") as file:
            file.write(len(header).to_bytes(8, "little") + header)
            for i in range(count):
                file.write(struct.pack("f", 1 + i) * self.weight_side**2)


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
    Body("loops", ("for t{i} in range(N): y = y * {c} + x[t{i}]",), (30, 300)),
    Body("branches", ("if g[{i} % N] > {c}: y = y @ w",), (30, 300)),
    Body("directives", ("h{i} = y * {c} + x.T; y = h{i}",), (100, 1000), "{tile: {0: 8}, vectorize: 1}"),
    Body("weights", ("y = maximum(y @ model.w{i}, 0)",), (100, 1000), weight_side=1024),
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
        Path(arguments.keep or scratch).mkdir(parents=True, exist_ok=True)
        for body in (body for body in BODIES if re.search(arguments.pattern, body.name)):
            for size in map(int, arguments.sizes.split(",")) if arguments.sizes else body.sizes:
                path = Path(arguments.keep or scratch, f"{body.name}_{size}.yaml")
                path.write_text(body.description(size))
                if body.weight_side:
                    body.save_weights(size, path.with_name("model.safetensors"))
                print(f"| `{body.name}` | {size:,} | {measure(path)}", flush=True)


if __name__ == "__main__":
    main()
