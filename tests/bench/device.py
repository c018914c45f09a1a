"""A GPU through NVIDIA's driver API, or through the stand-in for it in tests/cuda/driver."""

from __future__ import annotations

import ctypes
import statistics
from collections.abc import Callable
from ctypes import byref, c_size_t, c_uint64, c_void_p
from typing import Any

import numpy as np

NON_BLOCKING = 1
CAPTURE_GLOBAL = 0


class Context(ctypes.Structure):
    """A kiln_context."""

    _fields_ = [
        ("size", c_size_t),
        ("threads", ctypes.c_int32),
        ("parallel_for", c_void_p),
        ("user", c_void_p),
        ("workspace", c_void_p),
        ("workspace_size", c_size_t),
        ("stream", c_void_p),
        ("cuda_error", ctypes.POINTER(ctypes.c_int32)),
    ]


class Device:
    """The first GPU's primary context, which PyTorch uses too, and a stream in it."""

    def __init__(self) -> None:
        self.driver = ctypes.CDLL("libcuda.so.1")
        self.is_stand_in = hasattr(self.driver, "stand_in_settings")
        self.allocations: list[int] = []
        self.call("cuInit", 0)
        self.call("cuCtxSetCurrent", self.create("cuDevicePrimaryCtxRetain", 0))
        self.stream = self.create("cuStreamCreate", NON_BLOCKING)
        self.events = [self.create("cuEventCreate", 0) for _ in range(2)]

    def call(self, function: str, *arguments: Any) -> None:
        if result := self.driver[function](*arguments):
            raise RuntimeError(f"{function} failed with {self.error_name(result)}")

    def create(self, function: str, *arguments: Any) -> c_void_p:
        handle = c_void_p()
        self.call(function, byref(handle), *arguments)
        return handle

    def error_name(self, result: int) -> str:
        name = ctypes.c_char_p()
        self.driver.cuGetErrorName(result, byref(name))
        return name.value.decode() if name.value else f"CUDA error {result}"

    def name(self) -> str:
        text = ctypes.create_string_buffer(256)
        self.call("cuDeviceGetName", text, len(text), 0)
        return text.value.decode()

    def share_stream_with(self, torch: Any) -> None:
        if not self.is_stand_in:
            torch.cuda.init()
            torch.cuda.set_stream(torch.cuda.ExternalStream(self.stream.value))

    def context(self, workspace_size: int = 0) -> Context:
        return Context(
            size=ctypes.sizeof(Context),
            workspace=self.allocate(workspace_size) if workspace_size else None,
            workspace_size=workspace_size,
            stream=self.stream,
            cuda_error=ctypes.pointer(ctypes.c_int32()),
        )

    def require_success(self, status: int, context: Context) -> None:
        if status:
            error = context.cuda_error[0]
            raise RuntimeError(f"status {status}" + (f" ({self.error_name(error)})" if error else ""))

    def allocate(self, size: int) -> int:
        """The memory lasts until `free_all`."""
        self.allocations.append(self.create("cuMemAlloc_v2", c_size_t(max(size, 1))).value or 0)
        return self.allocations[-1]

    def free_all(self) -> None:
        self.wait()
        while self.allocations:
            self.call("cuMemFree_v2", c_uint64(self.allocations.pop()))

    def wait(self) -> None:
        self.call("cuStreamSynchronize", self.stream)

    def copy(self, direction: str, to: int, source: int, size: int) -> None:
        """Queues a copy: HtoD, DtoH or DtoD."""
        if size:
            self.call(
                f"cuMemcpy{direction}Async_v2", c_uint64(to), c_uint64(source), c_size_t(size), self.stream
            )

    def upload(self, array: np.ndarray, offset: int = 0) -> int:
        """The copy starts `offset` bytes into an allocation, and ends where that ends."""
        address = self.allocate(offset + array.nbytes) + offset
        dense = np.ascontiguousarray(array)
        self.copy("HtoD", address, dense.ctypes.data, array.nbytes)
        self.wait()
        return address

    def download(self, address: int, like: np.ndarray) -> np.ndarray:
        array = np.empty(like.shape, like.dtype)
        self.copy("DtoH", array.ctypes.data, address, array.nbytes)
        self.wait()
        return array

    def capture(self, queue: Callable[[], Any]) -> Callable[[], None]:
        """Makes a graph of what `queue` queues, and returns a function that launches it."""
        graph = c_void_p()
        self.call("cuStreamBeginCapture_v2", self.stream, CAPTURE_GLOBAL)
        queue()
        self.call("cuStreamEndCapture", self.stream, byref(graph))
        ready = self.create("cuGraphInstantiateWithFlags", graph, c_uint64(0))
        return lambda: self.call("cuGraphLaunch", ready, self.stream)

    def median_seconds(self, queue: Callable[[], Any], rounds: int) -> float:
        """Each round is queued behind an untimed one, so that the device never waits for the host."""
        newer = "cuEventElapsedTime_v2"
        elapsed = newer if hasattr(self.driver, newer) else "cuEventElapsedTime"
        times = []
        for _ in range(rounds):
            for event in self.events:
                queue()
                self.call("cuEventRecord", event, self.stream)
            self.wait()
            milliseconds = ctypes.c_float()
            self.call(elapsed, byref(milliseconds), *self.events)
            times.append(milliseconds.value / 1000)
        return statistics.median(times)
