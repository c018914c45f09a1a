"""How each engine gets a row ready and runs it. Each imports its own library, in a process of its own."""

from __future__ import annotations

import ctypes
import functools
import os
import statistics
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import library
import numpy as np
import peers
from suites import HERE, Row, aligned

CORES = len(os.sched_getaffinity(0))
SECONDS_TO_TIME = 0.25
SECONDS_IN_SAMPLE = 2e-4
SECONDS_FOR_ONE_CALL = 5  # a call that is this long needs no second
MOST_WORDS = 12


@dataclass
class Runner:
    repeat: Callable[[int], Any]  # makes this many calls
    results: Callable[[], list[np.ndarray]]  # makes one


def python_runner(call: Callable[[], Any], convert: Callable[[Any], np.ndarray]) -> Runner:
    def repeat(calls: int) -> None:
        for _ in range(calls):
            call()

    return Runner(repeat, lambda: [convert(result) for result in peers.as_list(call())])


@functools.cache
def load_c(source: str, root: Path, *command: str) -> Any:
    """Compiles one of the C files here, unless that has been done with the same text and command."""
    texts = (HERE / source).read_text() + (HERE / "loops.h").read_text() + repr(command)
    path = root / f"{source}-{zlib.crc32(texts.encode()):08x}.so"
    if not path.exists():
        flags = ["-shared", "-fPIC", f"-I{HERE.parent.parent}", "-o", str(path)]
        subprocess.run([command[0], HERE / source, *command[1:], *flags], check=True)
    return ctypes.CDLL(str(path))


def native_runner(row: Row, function: Any, arguments: Sequence[Any], results: list[np.ndarray]) -> Runner:
    """Calls a C function from a loop in C. Its arguments are integers, arrays and structures."""
    loop = load_c("repeat.c", row.root, "gcc", "-O2").repeat
    words = (ctypes.c_int64 * MOST_WORDS)(*map(word_of, arguments))

    def repeat(calls: int, _kept: Any = arguments) -> None:
        if status := loop(function, words, ctypes.c_int64(calls)):
            raise RuntimeError(f"status {status}")

    def call_once() -> list[np.ndarray]:
        repeat(1)
        return results

    return Runner(repeat, call_once)


def word_of(argument: Any) -> int:
    if isinstance(argument, np.ndarray):
        return int(argument.ctypes.data)
    return argument if isinstance(argument, int) else ctypes.addressof(argument)


def plain_runner(row: Row, function: Any, *first: Any) -> Runner:
    """For a function of the inputs, the outputs and then the dimensions."""
    results = list(row.outputs().values())
    sizes = [row.sizes[name] for name in library.dims(row.op)]
    return native_runner(row, function, [*first, *row.inputs().values(), *results, *sizes], results)


def kiln(row: Row, avx2: bool, is_specialized: bool) -> Runner:
    op = row.op | ({"specialize": [library.guard(row.sizes)]} if is_specialized else {})
    with tempfile.TemporaryDirectory() as scratch:
        target = "x86-64-v3" if avx2 else "native"
        library.compile_op(row.name, op, Path(scratch), ["--emit", "shared", "--target", target])
        built = ctypes.CDLL(f"{scratch}/lib{row.name}.so")
    return plain_runner(row, built[f"{row.name}_{row.name}"], 0)


def clang(source: str, row: Row, *flags: str) -> Any:
    return load_c(source, row.root, os.environ.get("CLANG", "clang"), "-O3", "-march=native", *flags, "-lm")


def c_loops(row: Row) -> Runner:
    return plain_runner(row, clang("loops.c", row)[row.name])


def openblas(row: Row) -> Runner | None:
    import scipy_openblas32

    folder = scipy_openblas32.get_lib_dir()
    built = clang("blas.c", row, f"-L{folder}", f"-Wl,-rpath,{folder}", "-lscipy_openblas")
    return plain_runner(row, built[row.name]) if hasattr(built, row.name) else None


def halide(row: Row, scheduler: str) -> Runner:
    import halide_peers

    function = ctypes.CDLL(str(halide_peers.build(row, scheduler, CORES)))[row.name]
    results = list(row.outputs().values())
    buffers = [halide_peers.Buffer(array) for array in [*row.inputs().values(), *results]]
    return native_runner(row, function, buffers, results)


def torch_inputs(row: Row) -> list[Any]:
    import torch

    torch.set_grad_enabled(False)
    return [
        torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
        if array.dtype == library.DTYPES["bf16"]
        else torch.from_numpy(array)
        for array in row.inputs().values()
    ]


def torch_runner(row: Row, function: Callable[..., Any]) -> Runner:
    return python_runner(functools.partial(function, *torch_inputs(row)), lambda got: got.float().numpy())


def eager(row: Row) -> Runner:
    return torch_runner(row, peers.torch_functions()[row.name])


def inductor(row: Row, avx2: bool) -> Runner:
    import torch
    from torch._inductor.cpu_vec_isa import pick_vec_isa

    bits = pick_vec_isa().bit_width()
    if not bits or (avx2 and bits != 256):
        raise RuntimeError(f"Inductor has vectors of {bits} bits here, which makes it no fair peer")
    function = peers.torch_functions()[row.name]
    return torch_runner(row, torch.compile(function, dynamic=False, fullgraph=True))


def xla(row: Row) -> Runner:
    import jax

    function = jax.jit(peers.jax_functions()[row.name])
    arguments = [jax.device_put(array) for array in row.inputs().values()]
    return python_runner(lambda: jax.block_until_ready(function(*arguments)), np.asarray)


def ort_runner(path: Path, given: list[np.ndarray], results: list[np.ndarray]) -> Runner:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = CORES
    model = onnxruntime.InferenceSession(str(path), options)
    binding = model.io_binding()
    for port, array in zip(model.get_inputs(), given, strict=True):
        binding.bind_cpu_input(port.name, array)
    for port, array in zip(model.get_outputs(), results, strict=True):
        binding.bind_output(port.name, "cpu", 0, array.dtype, array.shape, array.ctypes.data)

    def call(_kept: Any = given) -> list[np.ndarray]:
        model.run_with_iobinding(binding)
        return results

    return python_runner(call, np.asarray)


def openvino_runner(path: Path, given: list[np.ndarray], _results: list[np.ndarray]) -> Runner:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # it then reports nothing
    import openvino

    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": CORES}
    model = openvino.Core().compile_model(str(path), "CPU", settings | {"ENABLE_HYPER_THREADING": True})
    request = model.create_infer_request()
    for position, array in enumerate(given):
        request.set_input_tensor(position, openvino.Tensor(array, shared_memory=True))
    runner = python_runner(lambda: request.infer(share_outputs=True), np.asarray)

    def results(_kept: Any = given) -> list[np.ndarray]:
        runner.repeat(1)
        return [tensor.data for tensor in request.output_tensors]

    return Runner(runner.repeat, results)


def from_onnx(row: Row, build: Callable[[Path, list[np.ndarray], list[np.ndarray]], Runner]) -> Runner | None:
    if not has_onnx_model(row):
        return None
    return build(row.folder / "model.onnx", list(row.inputs().values()), list(row.outputs().values()))


def has_onnx_model(row: Row) -> bool:
    """ONNX Runtime has no bf16 kernels for the CPU."""
    return all(dtype != "bf16" for dtype, _ in row.shapes("inputs").values())


def prepare(row: Row) -> None:
    """Saves the inputs, the ONNX model, and the answers of PyTorch in float64."""
    import torch

    row.make_inputs()
    given = torch_inputs(row)
    if has_onnx_model(row):
        forward = peers.onnx_functions()[row.name]
        model = type("Model", (torch.nn.Module,), {"forward": lambda _, *args: forward(*args)})()
        path = row.folder / "model.onnx"
        torch.onnx.export(model.eval(), tuple(given), path, opset_version=20, verbose=False)
    answers = peers.torch_functions()[row.name](*(a.double() if a.is_floating_point() else a for a in given))
    row.save_answers([answer.numpy() for answer in peers.as_list(answers)])


def median_seconds(repeat: Callable[[int], Any], seconds: float = SECONDS_TO_TIME) -> float:
    """Of one call. The first third of the samples only warm it up."""
    calls, samples = 1, []
    deadline = time.perf_counter() + seconds
    while True:
        start = time.perf_counter()
        repeat(calls)
        end = time.perf_counter()
        if end - start < SECONDS_IN_SAMPLE:
            calls *= 2
            continue
        samples.append((end - start) / calls)
        if end > deadline + (4 * seconds if len(samples) < 5 else 0):
            return statistics.median(samples[len(samples) // 3 :])


@functools.cache
def peak_flops(limits: Any) -> float:
    limits.peak_flops.restype = ctypes.c_double
    return float(max(limits.peak_flops() for _ in range(3)))


def floor_seconds(row: Row) -> float:
    """The larger of the arithmetic at peak rate and a bare stream of the same bytes."""
    limits = load_c("limits.c", row.root, "gcc", "-O2", "-march=native", "-fopenmp")
    reads, writes = (
        sum(int(np.prod(shape)) * np.dtype(library.DTYPES[dtype]).itemsize for dtype, shape in side.values())
        for side in (row.shapes("inputs"), row.shapes("outputs"))
    )
    lines = [(row.amount("reads") or reads) // 64, writes // 64]
    buffers = [aligned((64 * count + 64,), np.uint8) for count in lines]
    for buffer in buffers:
        buffer.fill(1)
    arguments = [ctypes.c_size_t(word) for b, n in zip(buffers, lines) for word in (b.ctypes.data, n)]
    stream = python_runner(lambda: limits.stream(*arguments), np.asarray)
    return max(row.amount("flops") / peak_flops(limits), median_seconds(stream.repeat))


def measure(engine: str, row: Row, avx2: bool, checks: bool) -> float | None:
    """The seconds for a call, or None if the engine has no such function."""
    if engine == "floor":
        return floor_seconds(row)
    runners: dict[str, Callable[[], Runner | None]] = {
        "eager": lambda: eager(row),
        "inductor": lambda: inductor(row, avx2),
        "xla": lambda: xla(row),
        "ort": lambda: from_onnx(row, ort_runner),
        "openvino": lambda: from_onnx(row, openvino_runner),
        "halide-adams": lambda: halide(row, "Adams2019"),
        "halide-mullapudi": lambda: halide(row, "Mullapudi2016"),
        "openblas": lambda: openblas(row),
        "c": lambda: c_loops(row),
        "kiln-any": lambda: kiln(row, avx2, is_specialized=False),
        "kiln-sized": lambda: kiln(row, avx2, is_specialized=True),
    }
    runner = runners[engine]()
    if not runner:
        return None
    start = time.perf_counter()
    results = runner.results()
    first = time.perf_counter() - start
    if checks:
        row.check(results)
    compiles_in_call = engine in ("inductor", "xla")
    return first if first > SECONDS_FOR_ONE_CALL and not compiles_in_call else median_seconds(runner.repeat)
