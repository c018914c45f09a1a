#!/usr/bin/env python3
"""Times kiln beside PyTorch, Inductor, XLA, ONNX Runtime, OpenVINO, Halide, OpenBLAS and C loops.

Each engine runs in its own process, so that no thread pool spins against another. Peers get a heap
that never returns pages, so that they pay no page faults. Every result is checked against PyTorch in
float64 before its time counts. Times are added to FOLDER/results.json, where those of other engines
and rows stay, and each suite's tables and plot go to FOLDER/SUITE.md and FOLDER/SUITE.svg.
"""

from __future__ import annotations

import argparse
import os
import re
import sys
import time
from pathlib import Path

import engines
import isolate
import report
from results import KILNS, PEERS, TITLES, Results, Suite, Times
from suites import SUITES, Row, rows_of

SECONDS_TO_HANG = 300
HOPELESS = 3  # a peer that takes this many times the best one's time gets no further round

HEAP = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 33), "MALLOC_ARENA_MAX": "1"}
AVX2 = {"ATEN_CPU_CAPABILITY": "avx2", "MKL_ENABLE_INSTRUCTIONS": "AVX2", "ONEDNN_MAX_CPU_ISA": "AVX2"}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("rows", nargs="*", help="the workloads to time (default: all)")
    parser.add_argument("--suite", default="main", help=f"any of {','.join(SUITES)} (default: main)")
    parser.add_argument("--engines", default="peers,kiln", help=f"peers, kiln, halide or {','.join(TITLES)}")
    parser.add_argument("--avx2", action="store_true", help="time only kiln and Inductor, held to AVX2")
    parser.add_argument("--rounds", type=int, default=3, help="the best median counts; 0 only reports")
    parser.add_argument("--folder", type=Path, default="build/bench", help="for the data and the results")
    parser.add_argument("--child", choices=["prepare", "check", "time"], help=argparse.SUPPRESS)
    options = parser.parse_args()
    options.folder = options.folder.resolve()
    groups = {"peers": [*PEERS, "floor"]} | {engine: [engine] for engine in TITLES}
    groups |= {"kiln": KILNS, "halide": [engine for engine in TITLES if engine.startswith("halide")]}
    for noun, names, known in (
        ("workload", options.rows, rows_of("main", options.folder)),
        ("suite", options.suite.split(","), SUITES),
        ("engine", options.engines.split(","), groups),
    ):
        if unknown := [name for name in names if name not in known]:
            parser.error(f"unknown {noun} '{unknown[0]}'; expected {', '.join(known)}")
    chosen = {engine for name in options.engines.split(",") for engine in groups[name]}
    options.engines = [e for e in TITLES if e in chosen and (not options.avx2 or e in ("inductor", *KILNS))]
    return options


def serve(options: argparse.Namespace) -> None:
    rows = rows_of(options.suite, options.folder / "data")

    def job(name: str) -> float | None:
        if options.child != "prepare":
            return engines.measure(options.engines[0], rows[name], options.avx2, options.child == "check")
        engines.prepare(rows[name])
        return None

    isolate.serve(options.rows, job, SECONDS_TO_HANG)


def child_command(options: argparse.Namespace, suite: str, engine: str, job: str) -> list[str]:
    """OpenBLAS is left to find its own kernels, whatever the environment has told it."""
    settings = HEAP | {"HL_NUM_THREADS": str(engines.CORES)} | (AVX2 if options.avx2 else {})
    settings["TORCHINDUCTOR_CACHE_DIR"] = str(options.folder / "data" / f"inductor{'-avx2' * options.avx2}")
    sleef = Path(sys.prefix) / "lib/libsleef.so"  # conda's Inductor vectorises only with it
    if engine == "inductor" and sleef.exists():
        settings["LD_PRELOAD"] = str(sleef)
    command = ["env", "-uOPENBLAS_CORETYPE", "-uOPENBLAS_L2_SIZE", *map("=".join, settings.items())]
    command += [sys.executable, "-B", __file__, f"--folder={options.folder}", f"--suite={suite}"]
    return [*command, f"--engines={engine}", f"--child={job}", *["--avx2"] * options.avx2]


class Session:
    """The timing of one suite."""

    def __init__(self, options: argparse.Namespace, suite: str, results: Results) -> None:
        self.options, self.suite, self.results = options, suite, results
        self.title = suite + "-avx2" * options.avx2
        rows = rows_of(suite, options.folder / "data")
        self.rows: list[Row] = [rows[name] for name in dict.fromkeys(options.rows or rows)]
        blanks = {name: Times(row.digest, row.sizes, "flops" in row.work) for name, row in rows.items()}
        self.times: Suite = results.open_suite(self.title, blanks)

    def run_child(self, engine: str, job: str, names: list[str]) -> list[isolate.Result]:
        start = time.monotonic()
        print(f"{self.title}: {job} {engine}, {len(names)} rows", end="", file=sys.stderr, flush=True)
        with open(self.options.folder / "log.txt", "a") as log:
            done = list(isolate.supervise(child_command(self.options, self.suite, engine, job), names, log))
        print(f", {time.monotonic() - start:.0f} s", file=sys.stderr)
        for result in done:
            if result.fault:
                print(f"  {result.name}: {result.fault}", file=sys.stderr)
        return [result for result in done if result.name in names]

    def prepare(self) -> None:
        missing = [row.name for row in self.rows if not row.is_prepared]
        if missing and any(result.fault for result in self.run_child("eager", "prepare", missing)):
            sys.exit(f"some rows have no answers; see {self.options.folder / 'log.txt'}")

    def is_worth_another_round(self, engine: str, times: Times) -> bool:
        lead = times.lead(engine) or 1
        return engine in times.seconds and (engine not in PEERS or lead * HOPELESS > 1)

    def time_engine(self, engine: str, is_first: bool) -> None:
        names = [
            r.name for r in self.rows if is_first or self.is_worth_another_round(engine, self.times[r.name])
        ]
        for result in self.run_child(engine, "check" if is_first else "time", names) if names else []:
            times = self.times[result.name]
            earlier = times.seconds.pop(engine, None)
            times.faults.pop(engine, None)
            if result.fault:
                times.faults[engine] = result.fault
            elif result.value:
                times.seconds[engine] = result.value if is_first else min(result.value, earlier)
        self.results.save(self.options.folder / "results.json")

    def time_engines(self) -> None:
        for number in range(self.options.rounds):
            self.prepare()
            for engine in self.options.engines:
                if engine != "floor" or self.suite != "tiny":
                    self.time_engine(engine, is_first=number == 0)

    def publish(self) -> None:
        rows = {name: times for name, times in self.times.items() if times.seconds or times.faults}
        tables = report.markdown(rows, in_nanoseconds=self.suite == "tiny")
        (self.options.folder / f"{self.title}.md").write_text(tables)
        caption = f"The {self.suite} suite{', held to AVX2,' * self.options.avx2} on {self.results.machine}"
        (self.options.folder / f"{self.title}.svg").write_text(report.plot(rows, caption))
        print(f"{caption}\n\n{tables}")


def this_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{engines.CORES} cores of {model[1] if model else os.uname().machine}"


def main() -> None:
    options = parse_options()
    if options.child:
        return serve(options)
    options.folder.mkdir(parents=True, exist_ok=True)
    path = options.folder / "results.json"
    results = Results.load(path) if path.exists() else Results(this_machine())
    if options.rounds > 0 and results.machine != this_machine():
        sys.exit(f"{path} has times from {results.machine}; delete it, or name another --folder")
    sessions = [Session(options, suite, results) for suite in options.suite.split(",")]
    for session in sessions:
        session.time_engines()
        session.publish()
    if any(e in times.faults for session in sessions for times in session.times.values() for e in KILNS):
        sys.exit("kiln failed on some rows")


if __name__ == "__main__":
    main()
