"""Runs the node tests of the installed onnx package through `kiln run`.

A test fails if kiln crashes or gives a wrong result. A stored answer that ONNX Runtime contradicts
too is replaced by ONNX Runtime's. kiln may refuse a test only for a reason in EXCUSES, or if the
test is newer than kiln: its opset is later than the manual's, or the manual lacks an operator.
"""

from __future__ import annotations

import argparse
import collections
import os
import re
import subprocess
import sys
import tempfile
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx.backend.test.case.node import collect_testcases

Arrays = list[np.ndarray]

MANUAL = (Path(__file__).parents[2] / "docs/onnx.md").read_text()
OPERATORS = {
    name for row in re.findall(r"^\| [\w -]+ \| `([\w ]+)` \|$", MANUAL, re.M) for name in row.split()
}
NEWEST_OPSET = int(re.findall(r"opsets 7 to (\d+)", MANUAL)[0])

# Parts of the messages for the limits that the manual states.
EXCUSES = [
    "which kiln lacks",
    "kiln takes no sequences",
    "kiln gives no sequences",
    "convert the model with onnx.version_converter",
]
# Fewer right results than this mean that tests were lost, whatever the excuse.
LEAST_RIGHT = 2000


# The types of ml_dtypes that kiln has. It takes and gives a short integer in a byte of its own.
SHORT_FLOATS = {"bfloat16", "float8_e4m3fn", "float8_e5m2"}
SHORT_INTEGERS = {"int4": np.int8, "int2": np.int8, "uint4": np.uint8, "uint2": np.uint8}


def as_array(value: Any) -> np.ndarray | None:
    """The array that kiln would take or give for it, if any."""
    if isinstance(value, onnx.TensorProto):
        value = onnx.numpy_helper.to_array(value)
    if not isinstance(value, (np.ndarray, np.generic)):
        return None
    array = np.asarray(value)
    if array.dtype.name in SHORT_INTEGERS:
        return array.astype(SHORT_INTEGERS[array.dtype.name])
    is_numpys = array.dtype.kind in "biuf" and array.dtype.isbuiltin == 1
    return array if is_numpys or array.dtype.name in SHORT_FLOATS else None


def load(path: Path, like: np.ndarray) -> np.ndarray:
    """A .npy file has only the size of a short float."""
    array = np.load(path)
    return array.view(like.dtype) if array.dtype.kind == "V" and array.itemsize == like.itemsize else array


def agree(got: Arrays, wanted: Arrays) -> bool:
    def is_near(a: np.ndarray, b: np.ndarray) -> bool:
        if b.dtype.name in SHORT_FLOATS:
            tolerance = 2**-6 if b.itemsize == 2 else 0
            return np.allclose(a.astype(float), b.astype(float), tolerance, tolerance / 4, equal_nan=True)
        if b.dtype.kind != "f":
            return np.array_equal(a, b)
        return np.allclose(a, b, 4e-3 if b.dtype == np.float16 else 1e-3, 1e-5, equal_nan=True)

    return all(
        a.shape == b.shape and a.dtype == b.dtype and is_near(a, b) for a, b in zip(got, wanted, strict=True)
    )


def peer_agrees(model: onnx.ModelProto, given: dict[str, np.ndarray], got: Arrays) -> bool:
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString())
        return agree(got, session.run(None, given))
    except Exception:  # its errors have no narrower base
        return False


def is_excused(message: str) -> bool:
    if lacked := re.search(r"does not have the operator '(\w+)'( of the domain)?", message):
        return bool(lacked[2]) or lacked[1] not in OPERATORS
    if opset := re.search(r"opset (\d+) may have changed", message):
        return int(opset[1]) > NEWEST_OPSET
    return any(excuse in message for excuse in EXCUSES)


def judge(case: Any, kiln: str, folder: Path) -> tuple[str, str]:
    """A verdict, which is in capitals for a failure, and what to say of it."""
    inputs, wanted = (
        [array for array in map(as_array, values) if array is not None] for values in case.data_sets[0]
    )
    if len(inputs) + len(wanted) < sum(map(len, case.data_sets[0])):
        return "skipped", ""
    graph = case.model.graph
    given = {port.name: array for port, array in zip(graph.input, inputs, strict=False)}
    onnx.save(case.model, folder / "model.onnx")
    command = [kiln, "run", "model.onnx", "-o", "out", "--no-cache"]
    for number, (name, array) in enumerate(given.items()):
        np.save(folder / f"{number}.npy", array)
        command.append(f"{name}={number}.npy")
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    is_random = done.returncode == 1 and "seed=" in done.stderr
    if is_random:
        done = subprocess.run([*command, "seed=1"], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        errors = [line for line in done.stderr.splitlines() if "error:" in line]
        is_allowed = done.returncode == 1 and any(is_excused(line) for line in errors)
        return "refused" if is_allowed else "FAILED", f"status {done.returncode}: {errors[:1]}"
    got = [
        load(folder / f"out/{port.name}.npy", like) for port, like in zip(graph.output, wanted, strict=True)
    ]
    if is_random:  # the stored numbers are those of NumPy's generator
        is_alike = agree([np.zeros_like(a) for a in got], [np.zeros_like(a) for a in wanted])
        return "random" if is_alike else "WRONG", ""
    if re.match(r"test_cast(like)?_FLOAT(16)?_to_U?INT[24]", case.name):  # undefined out of range
        got = [np.where(inputs[0] == wanted[0], got[0], wanted[0])]
    if agree(got, wanted):
        return "right", ""
    if peer_agrees(case.model, given, got):
        return "disputed", "ONNX Runtime gives kiln's result, not the stored one"
    return "WRONG", "the result is neither the stored one nor ONNX Runtime's"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="run the tests whose names match")
    pattern = parser.parse_args().pattern
    kiln = str(Path(os.environ["KILN"]).resolve())
    print(f"onnx {onnx.__version__}, ONNX Runtime {onnxruntime.__version__}", flush=True)
    warnings.simplefilter("ignore")  # some tests overflow on purpose
    cases = [case for case in collect_testcases(None) if re.search(pattern, case.name)]

    def attempt(case: Any) -> str:
        with tempfile.TemporaryDirectory() as folder:
            verdict, remark = judge(case, kiln, Path(folder))
        if verdict.isupper() or verdict == "disputed" or (pattern and remark):
            print(f"{case.name}: {verdict}: {remark}", flush=True)
        return verdict

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        counts = collections.Counter(pool.map(attempt, cases))
    print(", ".join(f"{count} {verdict}" for verdict, count in counts.most_common()))
    if counts["right"] < (1 if pattern else LEAST_RIGHT):
        print("too few tests are right")
        return 1
    return int(any(verdict.isupper() for verdict in counts))


if __name__ == "__main__":
    sys.exit(main())
