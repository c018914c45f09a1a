#!/usr/bin/env python3
"""Times kiln on the seeded programs of programs.py, beside PyTorch, ONNX Runtime and OpenVINO.

kiln and the two runtimes get the same ONNX file, with static sizes, and all compute in f32. Each
engine runs in a process of its own, and its result is checked against PyTorch's before it is timed.
Each program's model stays in FOLDER/SEED/model.onnx, for `kiln explain`.
"""

from __future__ import annotations

import argparse
import ctypes
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import engines
import isolate
import library
import numpy as np
import report
from results import TITLES
from speed import HEAP, SECONDS_TO_HANG, this_machine
from suites import aligned, norm

PEERS = ["eager", "ort", "openvino"]
Arrays = list[np.ndarray]
Seconds = dict[str, dict[str, float]]  # by seed, and then by engine


def program(seed: str) -> tuple[str, Any, tuple[Any, ...]]:
    import programs
    import torch

    torch.set_grad_enabled(False)
    return programs.program(int(seed))


def prepare(seed: str, folder: Path) -> None:
    """The name comes last, so a program that has one has all its files."""
    import torch

    name, module, inputs = program(seed)
    folder.mkdir(parents=True, exist_ok=True)
    np.save(folder / "input.npy", inputs[0].numpy())
    np.save(folder / "answer.npy", module(*inputs).numpy())
    torch.onnx.export(module, inputs, folder / "model.onnx", dynamo=False, opset_version=18)
    (folder / "name").write_text(name)


def eager(seed: str) -> engines.Runner:
    _, module, inputs = program(seed)
    return engines.python_runner(lambda: module(*inputs), lambda result: result.numpy())


def kiln(model: Path, given: Arrays, results: Arrays) -> engines.Runner:
    with tempfile.TemporaryDirectory() as out:
        flags = ["-o", out, "--name", "raced", "--emit", "shared", "--target", "native"]
        subprocess.run([library.compiler(), "build", model, *flags], check=True)
        function = ctypes.CDLL(f"{out}/libraced.so").raced_model
    arguments = [None, *(ctypes.c_void_p(array.ctypes.data) for array in given + results)]

    def call(_kept: Any = given) -> Arrays:
        if status := function(*arguments):
            raise RuntimeError(f"status {status}")
        return results

    return engines.python_runner(call, np.asarray)


def measure(engine: str, seed: str, folder: Path) -> float:
    source, answer = np.load(folder / "input.npy"), np.load(folder / "answer.npy")
    given, results = [aligned(source.shape, source.dtype)], [aligned(answer.shape, answer.dtype)]
    given[0][...] = source
    builders = {"ort": engines.ort_runner, "openvino": engines.openvino_runner, "kiln": kiln}
    runner = eager(seed) if engine == "eager" else builders[engine](folder / "model.onnx", given, results)
    error = norm(runner.results()[0].astype(np.float64).reshape(answer.shape) - answer)
    if not error <= 1e-3 * norm(answer.astype(np.float64)) + 1e-6 * answer.size**0.5:
        raise RuntimeError(f"wrong result: the error's norm is {error:.1e}")
    return engines.median_seconds(runner.repeat, seconds=0.1)


def run_child(engine: str, seeds: list[str], folder: Path) -> dict[str, Any]:
    """Leaves out the seeds that the engine fails on."""
    command = ["env", *map("=".join, HEAP.items()), sys.executable, "-B", __file__]
    print(f"{engine}, {len(seeds)} programs", file=sys.stderr)
    with open(folder / "log.txt", "a") as log:
        done = list(isolate.supervise([*command, f"--folder={folder}", f"--child={engine}"], seeds, log))
    for result in done:
        if result.fault:
            print(f"  {result.name}: {result.fault}", file=sys.stderr)
    return {result.name: result.value for result in done if not result.fault}


def publish(seconds: Seconds, folder: Path) -> None:
    leads = {seed: min(t[e] for e in PEERS if e in t) / t["kiln"] for seed, t in seconds.items()}
    lines = [
        [
            f"`{(folder / seed / 'name').read_text()}`",
            *(f"{seconds[seed][e] * 1e6:,.0f}" if e in seconds[seed] else "-" for e in [*PEERS, "kiln"]),
            report.lead_text(leads[seed]),
        ]
        for seed in sorted(leads, key=leads.__getitem__)
    ]
    text = (
        report.table(["Program, in microseconds", *(TITLES[e] for e in PEERS), "kiln", "Lead"], lines)
        + f"\n\nOn {this_machine()}, kiln leads the best peer of each of {len(leads)} programs by"
        f" {statistics.geometric_mean(leads.values()):.2f} times, as a geometric mean. It loses"
        f" {sum(lead < 1 for lead in leads.values())}, and is under 0.85 on"
        f" {sum(lead < 0.85 for lead in leads.values())}.\n"
    )
    (folder / "programs.md").write_text(text)
    print(text, end="")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench programs", description=__doc__)
    parser.add_argument("seeds", nargs="*", default=["0:160"], help="seeds, or ranges FIRST:END")
    parser.add_argument("--rounds", type=int, default=2, help="the best median counts")
    parser.add_argument("--folder", type=Path, default="build/bench/programs", help="for data and results")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    options = parser.parse_args()
    folder = options.folder.resolve()
    seeds = [str(k) for s in options.seeds for k in (range(*map(int, s.split(":"))) if ":" in s else [s])]
    if options.child == "prepare":
        return isolate.serve(seeds, lambda seed: prepare(seed, folder / seed), SECONDS_TO_HANG)
    if options.child:
        return isolate.serve(seeds, lambda seed: measure(options.child, seed, folder / seed), SECONDS_TO_HANG)
    os.makedirs(folder, exist_ok=True)
    missing = [seed for seed in seeds if not (folder / seed / "name").exists()]
    if len(run_child("prepare", missing, folder)) < len(missing):
        sys.exit(f"some programs have no answers; see {folder / 'log.txt'}")
    seconds: Seconds = {seed: {} for seed in seeds}
    for _ in range(options.rounds):
        for engine in [*PEERS, "kiln"]:
            for seed, time in run_child(engine, seeds, folder).items():
                seconds[seed][engine] = min(time, seconds[seed].get(engine, time))
    if any("kiln" not in times for times in seconds.values()):
        sys.exit("kiln failed on some programs")
    publish(seconds, folder)


if __name__ == "__main__":
    main()
