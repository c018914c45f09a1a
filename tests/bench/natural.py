#!/usr/bin/env python3
"""Times kernels as an author first writes them, beside plain C with OpenMP, PyTorch, NumPy and SciPy.

The ops are in kernels/ops.yaml, with open sizes, and kiln's are called through their Python module.
kiln and C write into given outputs, and the libraries allocate theirs. C is built with -ffast-math.
Every result is checked against NumPy before it is timed.
"""

from __future__ import annotations

import argparse
import ctypes
import importlib
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import library
import numpy as np
import report
from speed import this_machine
from suites import HERE

ROUNDS, SECONDS_IN_ROUND = 3, 0.04


def build(folder: Path) -> tuple[Any, Any]:
    """Gives kiln's module and the C library."""
    flags = ["-o", str(folder), "--emit", "python", "--target", "native"]
    subprocess.run([library.compiler(), "build", HERE / "kernels/ops.yaml", *flags], check=True)
    flags = ["-O3", "-march=native", "-mprefer-vector-width=512", "-ffast-math", "-fopenmp", "-fPIC"]
    subprocess.run(["gcc", *flags, "-c", HERE / "kernels/plain.c", "-o", folder / "plain.o"], check=True)
    # Linked with -ffast-math, it would make the whole process flush subnormals.
    flags = ["-shared", "-fopenmp", "-o", str(folder / "plain.so")]
    subprocess.run(["gcc", folder / "plain.o", *flags, "-lm"], check=True)
    sys.path.insert(0, str(folder))
    return importlib.import_module("ops"), ctypes.CDLL(str(folder / "plain.so"))


def contestants(kiln: Any, plain: Any, op: str, case: Any, aligned: Any) -> dict[str, Callable[[], Any]]:
    """Each name with a function that computes the results and returns them."""
    outputs = {name: aligned(*kind) for name, kind in case.outputs.items()}
    results = tuple(case.results or outputs.values())
    inputs, keywords = case.spellings.get(op, case.inputs), outputs | case.attrs
    found = {"kiln": lambda: (kiln(*inputs, **keywords), results)[1]}
    if plain:
        words = [
            ctypes.c_void_p(each.ctypes.data) if isinstance(each, np.ndarray) else ctypes.c_long(each)
            for each in (*case.inputs, *outputs.values(), *case.c)
        ]
        found["C"] = lambda: (plain(*words), results)[1]
    for name, function in found.items():
        for result in results:
            result[...] = 0
        require_agreement(f"{op}: {name}", function(), case)
    for name, function in case.peers.items():
        require_agreement(f"{op}: {name}", function(), case)
    return found | dict(case.peers)


def require_agreement(label: str, results: Any, case: Any) -> None:
    answers = case.reference()
    for got, want in zip(*(x if isinstance(x, tuple) else (x,) for x in (results, answers)), strict=True):
        is_whole = np.asarray(want).dtype.kind in "iu"
        got = np.asarray(got.double() if hasattr(got, "double") else got).astype(np.float64)
        want = np.asarray(want).astype(np.float64)
        most = int(case.tolerance) if is_whole else case.tolerance * abs(want).max()
        if got.shape != want.shape or not abs(got - want).max() <= most:
            sys.exit(f"{label} is wrong")


def wait_for_idle_threads() -> None:
    for _ in range(100):
        before = time.process_time()
        time.sleep(0.01)
        if time.process_time() - before < 0.001:
            return
    sys.exit("a thread pool does not go idle")


def best_seconds(function: Callable[[], Any]) -> float:
    wait_for_idle_threads()
    samples: list[float] = []
    while len(samples) < 2 or sum(samples) < SECONDS_IN_ROUND:
        start = time.perf_counter()
        function()
        samples.append(time.perf_counter() - start)
    return min(samples)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench kernels", description=__doc__)
    parser.add_argument("names", nargs="*", default=[""], help="the starts of the names to time")
    parser.add_argument("--folder", type=Path, default="build/bench/kernels", help="for the results")
    options = parser.parse_args()
    ops, plain = build(options.folder.resolve())
    cases = importlib.import_module("natural_cases")
    leads, lines = [], {}
    for name, (op, make, sizes) in cases.CASES.items():
        if not name.startswith(tuple(options.names)):
            continue
        case = make(*sizes)
        in_c = getattr(plain, make.__name__) if case.c else None
        functions = contestants(getattr(ops, op), in_c, op, case, cases.aligned)
        rounds = [{who: best_seconds(each) for who, each in functions.items()} for _ in range(ROUNDS)]
        seconds = {who: min(times[who] for times in rounds) for who in functions}
        own = seconds.pop("kiln")
        best = min(seconds, key=seconds.__getitem__)
        leads.append(seconds[best] / own)
        times = [f"{seconds[best] * 1e6:,.0f}", f"{own * 1e6:,.0f}"]
        lines[name] = [f"`{name}`", best, *times, report.lead_text(leads[-1])]
    if not leads:
        parser.error(f"no kernel has such a name; expected {', '.join(cases.CASES)}")
    text = (
        report.table(["Kernel", "Best peer", "Its microseconds", "kiln's", "Lead"], list(lines.values()))
        + f"\n\nOn {this_machine()}, kiln leads the best peer of each of {len(leads)} kernels by"
        f" {statistics.geometric_mean(leads):.2f} times, as a geometric mean. It loses"
        f" {sum(lead < 1 for lead in leads)}.\n"
    )
    (options.folder / "kernels.md").write_text(text)
    print(text, end="")


if __name__ == "__main__":
    # Idle OpenMP and OpenBLAS threads would spin through the next contestant's turn. The libraries
    # read these as they load.
    quiet = {"GOMP_SPINCOUNT": "20000", "OPENBLAS_THREAD_TIMEOUT": "20"}
    if quiet.keys() - os.environ.keys():
        os.execve(sys.executable, [sys.executable, "-B", *sys.argv], quiet | dict(os.environ))
    main()
