"""The jobs of gpu_check.py that need PyTorch: timing the workloads, and capturing graphs.

Every engine is timed in the same way: by events on one stream, around a graph of a few calls.
With the stand-in driver the sizes are tiny and PyTorch runs on the CPU, so no time means anything.
"""

from __future__ import annotations

import ctypes
import functools
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gpu_workloads
import isolate
import library
import peers
import torch
from device import Device

LIBRARIES, JOBS = Path(sys.argv[1]), sys.argv[2:]
DTYPES = {
    "bf16": torch.bfloat16, "f32": torch.float32, "i8": torch.int8, "u8": torch.uint8, "i64": torch.int64,
}  # fmt: skip
GRAPHED = "layer_norm_backward"  # it has several kernels, and scratch memory between them

gpu = Device()
PLACE, CALLS, ROUNDS = ("cpu", 1, 1) if gpu.is_stand_in else ("cuda", 5, 9)
Tensors = dict[str, torch.Tensor]


class Row:
    """A workload, with random inputs."""

    def __init__(self, name: str) -> None:
        self.name, self.work = name, gpu_workloads.SUITE[name]
        self.op, self.function = self.work["op"], peers.torch_functions()[name]
        self.sizes = gpu_workloads.rehearsal_sizes(self.work) if gpu.is_stand_in else self.work["gpu_sizes"]
        self.inputs = self.draw()

    def empty(self, section: str) -> Tensors:
        return {
            name: torch.full(library.shape(axes, self.sizes), 77, dtype=DTYPES[dtype], device=PLACE)
            for name, (dtype, axes) in library.tensors(self.op, section).items()
        }

    def draw(self) -> Tensors:
        inputs, bounds = self.empty("inputs"), library.bounds(self.work, self.sizes)
        for name, tensor in inputs.items():
            if name not in bounds:
                tensor.normal_()
            else:
                (tensor.uniform_ if tensor.is_floating_point() else tensor.random_)(*bounds[name])
        return inputs

    def check(self, inputs: Tensors, results: Tensors) -> None:
        wanted = self.function(*(t.double() if t.is_floating_point() else t for t in inputs.values()))
        declared = library.tensors(self.op, "outputs")
        for (name, got), want in zip(results.items(), peers.as_list(wanted), strict=True):
            error = (got.double() - want.double()).norm() / want.double().norm()
            library.require_close(declared[name][0], float(error))


class Kiln:
    """A row's GPU function, called on the device's stream."""

    def __init__(self, row: Row, engine: str, addresses: dict[str, int], with_workspace: bool) -> None:
        name = gpu_workloads.library_name(row.name, engine)
        built = ctypes.CDLL(str(LIBRARIES / f"lib{name}.so"))
        query = built[f"{name}_{name}_cuda_workspace"]
        query.restype = ctypes.c_int64
        needed = query(None, *library.numbers(row.op, row.sizes))
        self.context = gpu.context(needed if with_workspace else 0)
        pointer = ctypes.byref(self.context)
        self.call = library.bind(built[f"{name}_{name}_cuda"], row.op, addresses | row.sizes, pointer)
        self.status = lambda: built[f"{name}_cuda_status"](pointer)

    def queue(self) -> None:
        gpu.require_success(self.call(), self.context)

    def wait(self) -> None:
        gpu.require_success(self.status(), self.context)


def store(tensors: Tensors, addresses: dict[str, int]) -> None:
    for name, tensor in tensors.items():
        gpu.copy("DtoD" if tensor.is_cuda else "HtoD", addresses[name], tensor.data_ptr(), tensor.nbytes)


def fetch(tensors: Tensors, addresses: dict[str, int]) -> Tensors:
    for name, tensor in tensors.items():
        gpu.copy("DtoD" if tensor.is_cuda else "DtoH", tensor.data_ptr(), addresses[name], tensor.nbytes)
    gpu.wait()
    return tensors


def place(row: Row) -> dict[str, int]:
    """Copies a row's tensors into allocations of exactly their sizes."""
    tensors = row.inputs | row.empty("outputs")
    addresses = {name: gpu.allocate(tensor.nbytes) for name, tensor in tensors.items()}
    store(tensors, addresses)
    gpu.wait()
    return addresses


def graphed_seconds(queue: Callable[[], Any]) -> float:
    return gpu.median_seconds(gpu.capture(lambda: [queue() for _ in range(CALLS)]), ROUNDS) / CALLS


def time_kiln(row: Row, engine: str) -> float:
    addresses = place(row)
    kiln = Kiln(row, engine, addresses, with_workspace=True)
    kiln.queue()
    kiln.wait()
    row.check(row.inputs, fetch(row.empty("outputs"), addresses))
    return graphed_seconds(kiln.queue)


def time_copy(row: Row) -> float:
    """A copy that moves as many bytes as the row must."""
    read, written = (sum(t.nbytes for t in side.values()) for side in (row.inputs, row.empty("outputs")))
    half = ((eval(row.work["reads"], {}, row.sizes) if "reads" in row.work else read) + written) // 2
    noise = torch.empty(half, dtype=torch.uint8, device=PLACE).random_()
    source, target = gpu.allocate(half), gpu.allocate(half)
    store({"noise": noise}, {"noise": source})
    copy = functools.partial(gpu.copy, "DtoD", target, source, half)
    return gpu.median_seconds(lambda: [copy() for _ in range(CALLS)], ROUNDS) / CALLS


def time_torch(row: Row, engine: str) -> float:
    function = row.function
    if engine == "compile":
        torch.compiler.reset()
        backend = "aot_eager" if gpu.is_stand_in else "inductor"
        function = torch.compile(function, dynamic=False, fullgraph=True, backend=backend)
    for _ in range(3):
        start = time.perf_counter()
        function(*row.inputs.values())
    if gpu.is_stand_in:
        return time.perf_counter() - start
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
        for _ in range(CALLS):
            function(*row.inputs.values())
    return gpu.median_seconds(graph.replay, ROUNDS) / CALLS


def check_driver_graph(row: Row) -> None:
    """The library's very first call is captured, and takes its scratch memory inside the graph."""
    addresses = place(row)
    kiln = Kiln(row, "kiln-any", addresses, with_workspace=False)
    launch = gpu.capture(kiln.queue)
    for _ in range(3):
        inputs = row.draw()
        store(inputs, addresses)
        launch()
        kiln.wait()
        row.check(inputs, fetch(row.empty("outputs"), addresses))


def check_torch_graph(row: Row) -> None:
    """PyTorch captures a call on its own tensors and stream, between kernels of its own."""
    given, inputs = row.draw(), row.empty("inputs")
    outputs, results = row.empty("outputs"), row.empty("outputs")
    addresses = {name: tensor.data_ptr() for name, tensor in (inputs | outputs).items()}
    kiln = Kiln(row, "kiln", addresses, with_workspace=False)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        kiln.context.stream = torch.cuda.current_stream().cuda_stream
        for name, tensor in inputs.items():
            torch.mul(given[name], 1, out=tensor)
        kiln.queue()
        for name, tensor in outputs.items():
            torch.mul(tensor, 1, out=results[name])
    kiln.context.stream = gpu.stream
    for _ in range(3):
        for name, tensor in row.draw().items():
            given[name].copy_(tensor)
        graph.replay()
        kiln.wait()
        row.check(given, results)


@functools.lru_cache(maxsize=1)
def row_named(name: str) -> Row:
    return Row(name)


def do_job(job: str) -> float | None:
    """A job is WORKLOAD:ENGINE, driver-graph or torch-graph."""
    gpu.free_all()
    if check := {"driver-graph": check_driver_graph, "torch-graph": check_torch_graph}.get(job):
        check(row_named(GRAPHED))
        return None
    name, engine = job.split(":")
    if engine == "copy":
        return time_copy(row_named(name))
    return (time_kiln if engine.startswith("kiln") else time_torch)(row_named(name), engine)


def main() -> None:
    torch.manual_seed(1)
    torch.set_grad_enabled(False)
    torch.backends.cudnn.allow_tf32 = False  # kiln keeps all of f32's precision
    gpu.share_stream_with(torch)
    isolate.serve(JOBS, do_job, seconds_each=180)


if __name__ == "__main__":
    main()
