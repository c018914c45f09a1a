#!/usr/bin/env python3
"""Checks and times kiln's GPU code, from the bundle that `./dev gpu-bundle` makes.

It needs NVIDIA's driver, NumPy, ml_dtypes, PyYAML and PyTorch. Each result is added to
OUT/results.jsonl as it comes, and the report covers all that are there.
"""

from __future__ import annotations

import argparse
import importlib.util
import json
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

import cases
import gpu_workloads
import isolate

HERE = Path(__file__).resolve().parent
PARTS = ["conformance", "graph", "speed", "programs", "functions", "memcheck", "racecheck"]
PROGRAMS = 16  # one of each family
ENGINES = ["copy", "eager", "compile", "kiln-any", "kiln", "kiln-preview"]
EMULATED_ELEMENTS, SANITIZED_ELEMENTS = 200_000, 1_000_000
Results = dict[str, dict[str, isolate.Result]]  # by part, then by job


def describe_device() -> str:
    """In a process of its own, so that this one holds no context."""
    script = "import device; print(device.Device().name())"
    done = subprocess.run([sys.executable, "-B", "-c", script], cwd=HERE, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"there is no usable GPU: {done.stderr.strip().splitlines()[-1]}")
    return done.stdout.strip()


def sanitizer() -> str:
    return shutil.which("compute-sanitizer") or shutil.which("/usr/local/cuda/bin/compute-sanitizer") or ""


def jobs_of(part: str, is_rehearsal: bool) -> list[str]:
    if part == "speed":
        jobs = [f"{name}:{engine}" for name in gpu_workloads.SUITE for engine in ENGINES[:-1]]
        return jobs + [f"{name}:kiln-preview" for name in gpu_workloads.PREVIEWED]
    if part == "programs":
        seeds = range(PROGRAMS if importlib.util.find_spec("kiln") else 0)
        return [f"{seed}:{backend}" for seed in seeds for backend in ("inductor", "kiln")]
    if part == "functions":
        return gpu_workloads.FUNCTIONS
    if part == "graph":
        return ["driver-graph"] + ["torch-graph"] * (not is_rehearsal)
    if part != "conformance" and (is_rehearsal or not sanitizer()):
        return []
    names = [name for name, case in cases.CASES.items() if isinstance(case, cases.Case)]
    return names + [f"{name}_preview" for name in names if name.startswith("product_")]


def command_of(part: str, is_rehearsal: bool, libraries: str) -> list[str]:
    if part in ("speed", "graph"):
        return [sys.executable, "-B", str(HERE / "gpu_speed.py"), libraries]
    if part in ("functions", "programs"):
        return [sys.executable, "-B", str(HERE / f"gpu_{part}.py"), libraries]
    command = [sys.executable, "-B", str(HERE / "conformance.py"), "--gpu-libraries", libraries]
    if part == "conformance":
        return [*command, *["--largest", str(EMULATED_ELEMENTS)] * is_rehearsal, "--jobs"]
    watcher = [sanitizer(), "--tool", part, "--error-exitcode", "86"]
    return [*watcher, *command, "--largest", str(SANITIZED_ELEMENTS), "--jobs"]


def read_results(path: Path, device: str) -> Results:
    results: Results = {part: {} for part in PARTS}
    for line in path.read_text().splitlines() if path.exists() else []:
        record = json.loads(line)
        if record.pop("device") == device:
            part = record.pop("part")
            results[part][record["name"]] = isolate.Result(**record)
    return results


def run_part(part: str, command: list[str], jobs: list[str], device: str, out: Path, deadline: float) -> None:
    with open(out / f"{part}.log", "a") as log, open(out / "results.jsonl", "a") as saved:
        for done, result in enumerate(isolate.supervise(command, jobs, log), 1):
            print(json.dumps({"device": device, "part": part, **asdict(result)}), file=saved, flush=True)
            if result.fault:
                print(f"{part} {result.name}: {result.fault}", flush=True)
            if time.monotonic() > deadline and done < len(jobs):
                break


def print_goal(goal: str, ratios: dict[str, float], rows: int, least: float, is_rehearsal: bool) -> None:
    if not ratios:
        print(f"{goal}: not measured")
        return
    mean, worst = statistics.geometric_mean(ratios.values()), min(ratios, key=ratios.__getitem__)
    verdict = "incomplete" if len(ratios) < rows else "met" if mean >= least else "missed"
    verdict = "no measurement" if is_rehearsal else verdict
    reaching = sum(ratio >= least for ratio in ratios.values())
    spread = f"; geometric mean of {len(ratios)}/{rows} rows, {reaching} reach it"
    spread += f", worst {ratios[worst]:.2f} {worst}"
    print(f"{goal}: {mean:.2f} against {least:.2f}, {verdict}" + spread * (rows > 1))


def speedups(
    results: dict[str, isolate.Result], names: list[str], engine: str, peer: str
) -> dict[str, float]:
    times = {job: result.value for job, result in results.items()}
    pairs = {name: (times.get(f"{name}:{peer}"), times.get(f"{name}:{engine}")) for name in names}
    return {name: theirs / ours for name, (theirs, ours) in pairs.items() if theirs and ours}


def report_speed(results: dict[str, isolate.Result], is_rehearsal: bool) -> None:
    times = {job: result.value for job, result in results.items() if result.value}
    suite = gpu_workloads.SUITE
    print(f"\n{'microseconds':22}" + "".join(f"{engine:>13}" for engine in ENGINES))
    for name in suite:
        row = [times.get(f"{name}:{engine}") for engine in ENGINES]
        if any(row):
            print(f"{name:22}" + "".join(f"{t * 1e6:13.1f}" if t else f"{'-':>13}" for t in row))
    streaming = [name for name, work in suite.items() if "flops" not in work]
    goals = [
        ("kiln", "share of copy bandwidth", "copy", streaming, 0.92),
        ("kiln", "speed over torch.compile", "compile", streaming, 1.15),
        ("kiln-any", "share of the specialized speed", "kiln", streaming, 0.95),
        ("kiln", "share of cuBLAS in f32", "eager", ["matmul_f32"], 0.92),
        ("kiln", "speed over cuDNN", "eager", ["conv3x3_relu"], 1.0),
    ]
    for engine in "kiln", "kiln-preview":
        goals.append((engine, "share of cuBLAS in bf16", "eager", ["matmul_bf16"], 0.92))
        goals.append((engine, "speed over flash attention", "eager", ["causal_attention_bf16"], 1.0))
    for engine, goal, peer, names, least in goals:
        print_goal(
            f"{engine}, {goal}", speedups(results, names, engine, peer), len(names), least, is_rehearsal
        )


def report(results: Results, device: str, is_rehearsal: bool) -> bool:
    """Says whether nothing failed."""
    if results["speed"]:
        report_speed(results["speed"], is_rehearsal)
    if results["programs"]:
        ratios = speedups(results["programs"], [str(seed) for seed in range(PROGRAMS)], "kiln", "inductor")
        print_goal("programs, speed over torch.compile", ratios, PROGRAMS, 1.15, is_rehearsal)
    if errors := [f"{name} {r.value:.2f}" for name, r in results["functions"].items() if not r.fault]:
        print("\nlargest errors in ULP:", ", ".join(errors))
    print(f"\non {device}")
    for part, own in results.items():
        failed = [name for name, result in own.items() if result.fault]
        jobs = jobs_of(part, is_rehearsal)
        counts = f"{len(own) - len(failed)} passed, {len(failed)} failed, {len(set(jobs) - set(own))} not run"
        lack = "kiln's Python package" if part == "programs" else "a GPU and compute-sanitizer"
        print(f"{part}: {counts}" if jobs else f"{part}: needs {lack}", *failed[:12])
    if is_rehearsal:
        print("THIS WAS A REHEARSAL on an emulator, at tiny sizes. Its times and goals measure nothing.")
    return not any(result.fault for own in results.values() for result in own.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--only", default="", help="a regular expression over cases and WORKLOAD:ENGINE")
    parser.add_argument("--out", type=Path, default=Path("gpu-results"), help="for the results and logs")
    parser.add_argument("--seconds", type=float, default=540, help="start no job after this long")
    parser.add_argument("--resume", action="store_true", help="skip the jobs that OUT has passes for")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    deadline, device = time.monotonic() + options.seconds, describe_device()
    is_rehearsal, saved = device.startswith("stand-in"), options.out / "results.jsonl"
    options.out.mkdir(parents=True, exist_ok=True)
    earlier = read_results(saved, device)
    with tempfile.TemporaryDirectory() as libraries:
        shutil.unpack_archive(HERE / "libraries.zip", libraries)
        for part in options.parts or PARTS:
            passed = {name for name, result in earlier[part].items() if options.resume and not result.fault}
            jobs = [j for j in jobs_of(part, is_rehearsal) if re.search(options.only, j) and j not in passed]
            if time.monotonic() < deadline:
                run_part(part, command_of(part, is_rehearsal, libraries), jobs, device, options.out, deadline)
    return int(not report(read_results(saved, device), device, is_rehearsal))


if __name__ == "__main__":
    sys.exit(main())
