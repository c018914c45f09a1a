#!/usr/bin/env python3
"""Assembles the workloads' kernels with NVIDIA's ptxas, and fails if one spills or has a stack frame."""

from __future__ import annotations

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gpu_workloads
import library

USAGE = re.compile(
    r"Function properties for (\S+)\s+(\d+) bytes stack frame, (\d+) bytes spill stores"
    r".*?Used (\d+) registers",
    re.DOTALL,
)


def assemble(name: str, op: library.Op, target: str) -> str:
    """Prints the most registers that a kernel uses, and returns what is wrong."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        library.compile_op(name, op, folder, ["--target", target, "--emit", "ptx"])
        ptx = folder / f"{name}.ptx"
        command = [
            "ptxas",
            "-v",
            f"-arch={target.removesuffix('-preview')}",
            str(ptx),
            "-o",
            str(folder / "kernels.cubin"),
        ]
        done = subprocess.run(command, capture_output=True, text=True)
        kernels = USAGE.findall(done.stderr)
        if done.returncode or not kernels or len(kernels) != ptx.read_text().count(".entry "):
            return f"{name} for {target}: {done.stderr[:1000]}\n"
    most = max(int(registers) for *_, registers in kernels)
    print(f"{name:22}{target:16}{len(kernels):4} kernels, with up to {most} registers\n", end="", flush=True)
    return "".join(
        f"{kernel} for {target}: {frame} bytes of stack frame, {spills} of spills\n"
        for kernel, frame, spills, _ in kernels
        if int(frame) or int(spills)
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression over workloads")
    parser.add_argument("--target", default="sm_90a,sm_90a-preview", help="one or more, with commas")
    options = parser.parse_args()
    if not shutil.which("ptxas"):
        print("skipped: ptxas is not on the PATH")
        return 0
    # A specialized function also has the kernels for any sizes.
    all_ops = gpu_workloads.ops(with_rehearsal=False)
    ops = {name: all_ops[name] for name in gpu_workloads.SUITE if re.search(options.pattern, name)}
    jobs = [
        (name, op, target)
        for target in options.target.split(",")
        for name, op in ops.items()
        if "flops" in gpu_workloads.SUITE[name] or not target.endswith("-preview")
    ]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        faults = "".join(pool.map(lambda job: assemble(*job), jobs))
    print(faults or f"no kernel of {len(ops)} workloads spills")
    return int(bool(faults) or not ops)


if __name__ == "__main__":
    sys.exit(main())
