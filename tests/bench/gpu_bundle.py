#!/usr/bin/env python3
"""Builds all that gpu_check.py runs into a folder, for a host that has a GPU but no compiler."""

from __future__ import annotations

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cases
import conformance
import gpu_workloads
import library

HERE = Path(__file__).resolve().parent
SCRIPTS = """gpu_check gpu_functions gpu_programs gpu_speed gpu_workloads conformance cases device isolate
             library machines peers programs""".split()
MOST_BYTES = 50_000_000


def build_portably(name: str, op: library.Op, targets: str, libraries: Path) -> str:
    """Links without the C library, so that symbols have no versions and any host's glibc serves."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if name.endswith("_preview"):
            targets = f"{gpu_workloads.PREVIEW_TARGET},sm_80-preview,sm_75"
        try:
            library.compile_op(name, op, folder, ["--target", targets, "--emit", "static"])
        except RuntimeError as error:
            return f"{name}: {error}\n"
        manifest = json.loads((folder / f"{name}.manifest.json").read_text())
        symbols = [manifest["cuda_status_symbol"], *(f["symbol"] for f in manifest["functions"])]
        link = [os.environ.get("CC", "cc"), "-shared", "-nostdlib", "-s", *(f"-Wl,-u,{s}" for s in symbols)]
        subprocess.run(
            [*link, folder / f"lib{name}.a", "-lgcc", "-o", libraries / f"lib{name}.so"], check=True
        )
    return ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--target", default="sm_90a,sm_80,sm_75")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for file in [*(f"{script}.py" for script in SCRIPTS), *gpu_workloads.FILES]:
        shutil.copy(HERE / file, options.folder)
    ops = {n: conformance.make_op(case) for n, case in cases.CASES.items() if isinstance(case, cases.Case)}
    ops |= {f"{name}_preview": op for name, op in ops.items() if name.startswith("product_")}
    ops |= gpu_workloads.ops(with_rehearsal=True)
    ops |= {f"f32_{name}": gpu_workloads.function_op(name) for name in gpu_workloads.FUNCTIONS}
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        faults = "".join(pool.map(lambda n: build_portably(n, ops[n], options.target, Path(scratch)), ops))
        shutil.make_archive(str(options.folder / "libraries"), "zip", scratch)
    size = sum(file.stat().st_size for file in options.folder.iterdir())
    print(f"{faults}{options.folder} has {size / 1e6:.1f} MB. Copy it to the GPU's host, and run there:")
    print(f"  python3 {options.folder.name}/gpu_check.py")
    return int(bool(faults) or size > MOST_BYTES)


if __name__ == "__main__":
    sys.exit(main())
