#!/usr/bin/env python3
"""Judges the workloads' inner loops for Arm cores with llvm-mca, which knows nothing of caches.

A copy of the assembly with a counter in each basic block runs under QEMU, to find the hot blocks. This
fails if one of those is scalar or spills, or if a product's is under 85% of its instruction's peak.
"""

from __future__ import annotations

import argparse
import contextlib
import functools
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import library
import machines
import numpy as np
import yaml

HERE = Path(__file__).parent
HOT_SHARE, LEAST_OF_PEAK = 0.1, 0.85
MULTIPLIES = "fmla|bfdot|bfmmla|sdot|usdot|sudot|smmla|usmmla"
BRANCH = re.compile(r"\t(b|b\.\w+|br|cbn?z|tbn?z|ret)\b")
COUNT = """stp x16, x17, [sp, -16]!; adrp x16, {0}; add x16, x16, :lo12:{0}
mov x17, 1; stadd x17, [x16]; ldp x16, x17, [sp], 16
"""
WRITER = """#include <stdio.h>
long counts[{0}];
__attribute__((destructor)) static void save(void) {{ fwrite(counts, 8, {0}, fopen("counts", "w")); }}
"""


@dataclass
class Block:
    lines: list[str]
    label: str
    runs: int = 0

    def count(self, pattern: str) -> int:
        return sum(bool(re.search(pattern, line)) for line in self.lines)

    def fault(self) -> str:
        if self.count(r"\t(ld|st)u?[rp]\t[qds]\d.*\[(sp|x29)\b") > len(self.lines) / 50:
            return "spills"
        vectors = self.count(r"\b[vq]\d")
        is_loop = self.lines[-1].split()[-1] == self.label
        return "is scalar" if (is_loop and not vectors) or self.count(r"\tf\w+\t[sd]\d") > vectors else ""


def add_counters(assembly: str) -> tuple[str, list[Block]]:
    blocks: list[Block] = []
    counted, is_open, label = "", False, ""
    for line in assembly.splitlines(keepends=True):
        if re.match(r"\t[a-z]", line):
            if not is_open:
                counted += COUNT.format(f"counts+{8 * len(blocks)}")
                blocks.append(Block([], label))
            blocks[-1].lines.append(line)
            is_open, label = not BRANCH.match(line), ""
        elif line.endswith(":\n"):
            is_open, label = False, line[:-2]
        counted += line
    return counted, blocks


@functools.cache
def cycles(cpu: str, code: str) -> float:
    """For one round of the code, in a long loop."""
    command = [
        "llvm-mca-19",
        "-mtriple=aarch64",
        f"-mcpu={cpu}",
        "-iterations=200",
        "-all-views=0",
        "-summary-view",
    ]
    report = subprocess.run(command, input=code, capture_output=True, text=True, check=True).stdout
    return int(re.findall(r"Total Cycles: +(\d+)", report)[0]) / 200


def share_of_peak(cpu: str, block: Block) -> tuple[str, float]:
    """The peak is that of its most frequent multiplication, with nothing else and enough sums."""
    lines = [line for line in block.lines if re.match(rf"\t({MULTIPLIES})\t", line)]
    name, count = Counter(line.split()[0] for line in lines).most_common(1)[0] if lines else ("", 0)
    if not lines:
        return "any multiplication", 0
    sample = re.sub(r"v\d+", "v0", next(line for line in lines if line.split()[0] == name))
    alone = cycles(cpu, "".join(sample.replace("v0", f"v{i}", 1) for i in range(1, 31))) / 30
    return name, alone * count / cycles(cpu, "".join(block.lines))


def profile(name: str, work: dict[str, Any], cpu: str, is_general: bool, folder: Path) -> list[Block]:
    sizes = work["sizes"]
    op = work["op"] | ({} if is_general else {"specialize": [library.guard(sizes)]})
    library.compile_op(name, op, folder, ["--target", cpu, "--emit", "asm"])
    counted, blocks = add_counters((folder / f"{name}.s").read_text())
    (folder / "counted.s").write_text(counted)
    (folder / "writer.c").write_text(WRITER.format(len(blocks)))
    rng, bounds = np.random.default_rng(0), library.bounds(work, sizes)
    arrays = {
        tensor: library.random_array(rng, dtype, library.shape(axes, sizes), bounds.get(tensor))
        for tensor, (dtype, axes) in library.tensors(op, *library.SECTIONS).items()
    }
    code = ["counted.s", "writer.c", "kiln_runtime.o"]
    with contextlib.closing(machines.Caller("max", name, f"{name}_{name}", op, folder, code)) as call:
        if status := call(op, arrays, sizes, False):
            raise RuntimeError(f"{name} returned {status}")
    for block, runs in zip(blocks, np.fromfile(folder / "counts", np.int64), strict=True):
        block.runs = int(runs)
    return sorted(blocks, key=lambda block: -block.runs * len(block.lines))


def judge(options: argparse.Namespace, name: str, work: dict[str, Any], cpu: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        blocks = profile(name, work, cpu, options.general, Path(folder))
    total = sum(block.runs * len(block.lines) for block in blocks)
    hot = [b for b in blocks if b is blocks[0] or b.runs * len(b.lines) > HOT_SHARE * total]
    faults = [f"a block of {len(b.lines)} instructions {b.fault()}" for b in hot if b.fault()]
    hottest = hot[0].runs * len(hot[0].lines) / total
    text = f"{name:22}{cpu:13}{total / 1e6:8.1f} M instructions, {hottest:4.0%} in one block"
    if work.get("is_product"):
        instruction, share = share_of_peak(cpu, hot[0])
        text += f", which is at {share:.0%} of the peak of {instruction}"
        faults += ["too slow"] * (share < LEAST_OF_PEAK)
    text += "".join(f"; {fault}" for fault in faults) + "\n"
    for block in hot if options.show else ():
        code = "".join(block.lines)
        text += f"{block.runs} rounds of {cycles(cpu, code):.1f} cycles:\n{code}"
    print(text, end="", flush=True)
    return not faults


def workloads() -> dict[str, dict[str, Any]]:
    """Those of the benchmarks, and a product of each kind of byte."""
    found: dict[str, dict[str, Any]] = yaml.safe_load((HERE / "workloads.yaml").read_text())
    for dtype in "i8", "u8":
        op = {"inputs": {"a": f"{dtype}[M, K]", "b": "i8[K, N]"}, "outputs": {"y": "i32[M, N]"}}
        sizes = found["matmul_bf16"]["sizes"]
        found[f"matmul_{dtype}"] = {"sizes": sizes, "op": op | {"body": "y = i32(a) @ i32(b)"}}
    for name, work in found.items():
        work["is_product"] = name.startswith(("matmul", "linear", "conv", "attention"))
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression over workloads")
    parser.add_argument("--target", default="neoverse-v2,apple-m1", help="one or more CPUs, with commas")
    parser.add_argument("--general", action="store_true", help="judge the code for any sizes")
    parser.add_argument("--show", action="store_true", help="print the hot blocks")
    options = parser.parse_args()
    chosen = [(name, work) for name, work in workloads().items() if re.search(options.pattern, name)]
    jobs = [(name, work, cpu) for name, work in chosen for cpu in options.target.split(",")]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(lambda job: judge(options, *job), jobs))
    print(f"{sum(verdicts)} of {len(verdicts)} passed")
    return int(not verdicts or not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
