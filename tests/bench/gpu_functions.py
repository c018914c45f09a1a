"""The jobs of gpu_check.py that hold a mathematical function to PyTorch's in f64, on every f32.

With the stand-in driver only a few thousand are tried.
"""

from __future__ import annotations

import ctypes
import sys
from pathlib import Path

import gpu_workloads
import isolate
import library
import torch
from device import Device

LIBRARIES, JOBS = Path(sys.argv[1]), sys.argv[2:]
MOST_ULP = 3.5

gpu = Device()
PLACE, BATCH, STRIDE = ("cpu", 2**32, 1_000_003) if gpu.is_stand_in else ("cuda", 2**27, 1)


def reference(name: str, x: torch.Tensor) -> torch.Tensor:
    return x.abs().pow(1 / 3).copysign(x) if name == "cbrt" else getattr(torch, name)(x)


def compute(name: str, x: torch.Tensor) -> torch.Tensor:
    gpu.free_all()
    y, context = torch.empty_like(x), gpu.context()
    values = {"x": gpu.allocate(x.nbytes), "y": gpu.allocate(x.nbytes), "N": len(x)}
    function = ctypes.CDLL(str(LIBRARIES / f"libf32_{name}.so"))[f"f32_{name}_f32_{name}_cuda"]
    gpu.copy("DtoD" if x.is_cuda else "HtoD", values["x"], x.data_ptr(), x.nbytes)
    call = library.bind(function, gpu_workloads.function_op(name), values, ctypes.byref(context))
    gpu.require_success(call(), context)
    gpu.copy("DtoD" if x.is_cuda else "DtoH", y.data_ptr(), values["y"], x.nbytes)
    gpu.wait()
    return y


def errors_in_ulp(got: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    """A wrong NaN or a wrong sign is an infinite error. An infinity counts as 2^128."""
    is_wrong = (got.isnan() != wanted.isnan()) | (~got.isnan() & (got.signbit() != wanted.signbit()))
    got, wanted = (t.double().clamp(-(2.0**128), 2.0**128).nan_to_num() for t in (got, wanted))
    exponent = wanted.abs().clamp(2.0**-126, 2.0**127).frexp().exponent
    return ((got - wanted).abs() / (exponent.double() - 24).exp2()).masked_fill(is_wrong, torch.inf)


def largest_error(name: str) -> float:
    largest = 0.0
    for first in range(-(2**31), 2**31, BATCH):
        x = torch.arange(first, first + BATCH, STRIDE, device=PLACE).int().view(torch.float32)
        error, at = errors_in_ulp(compute(name, x), reference(name, x.double())).max(0)
        if error > MOST_ULP:
            raise RuntimeError(f"{float(error):.2f} ULP at {float(x[at]).hex()}")
        largest = max(largest, float(error))
    return largest


if __name__ == "__main__":
    gpu.share_stream_with(torch)
    isolate.serve(JOBS, largest_error, seconds_each=180)
