"""The times of the peer benchmark, kept in a file so that engines can be timed on different days."""

from __future__ import annotations

import json
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path

# Engines with one title share a column, which has the least of their times.
TITLES = {
    "eager": "PyTorch",
    "inductor": "Inductor",
    "xla": "XLA",
    "ort": "ONNX Runtime",
    "openvino": "OpenVINO",
    "halide-adams": "Halide",
    "halide-mullapudi": "Halide",
    "openblas": "OpenBLAS",
    "c": "C loops",
    "floor": "Floor",
    "kiln-any": "kiln, any size",
    "kiln-sized": "kiln, specialized",
}
KILNS = [engine for engine in TITLES if engine.startswith("kiln")]
PEERS = [engine for engine in TITLES if engine not in (*KILNS, "floor")]


@dataclass
class Times:
    """Of one row of one suite, by engine."""

    digest: str
    sizes: dict[str, int]
    is_contraction: bool
    seconds: dict[str, float] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)

    @property
    def best_peer(self) -> str | None:
        timed = [engine for engine in PEERS if engine in self.seconds]
        return min(timed, key=self.seconds.__getitem__) if timed else None

    def lead(self, engine: str) -> float | None:
        """The best peer's time over this engine's."""
        best = self.best_peer
        return self.seconds[best] / self.seconds[engine] if best and engine in self.seconds else None


Suite = dict[str, Times]


def mean_lead(rows: Suite, engine: str) -> float | None:
    """None unless every row has a lead, so that a failure cannot flatter it."""
    leads = [lead for times in rows.values() if (lead := times.lead(engine))]
    return statistics.geometric_mean(leads) if leads and len(leads) == len(rows) else None


def parts_of(rows: Suite) -> dict[str, Suite]:
    parts = {
        title: {name: times for name, times in rows.items() if times.is_contraction == is_contraction}
        for title, is_contraction in (("streaming workloads", False), ("contractions", True))
    }
    return {title: part for title, part in parts.items() if part}


@dataclass
class Results:
    machine: str
    suites: dict[str, Suite] = field(default_factory=dict)

    @staticmethod
    def load(path: Path) -> Results:
        saved = json.loads(path.read_text())
        suites = {s: {n: Times(**t) for n, t in rows.items()} for s, rows in saved["suites"].items()}
        return Results(saved["machine"], suites)

    def save(self, path: Path) -> None:
        partial = path.with_name(path.name + ".partial")
        partial.write_text(json.dumps(asdict(self), indent=1) + "\n")
        partial.replace(path)

    def open_suite(self, suite: str, blanks: Suite) -> Suite:
        """Has the rows of `blanks`, with the saved times of those that have not changed."""
        old = self.suites.get(suite, {})
        self.suites[suite] = {
            name: old[name] if name in old and old[name].digest == blank.digest else blank
            for name, blank in blanks.items()
        }
        return self.suites[suite]
