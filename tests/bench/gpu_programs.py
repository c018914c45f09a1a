"""The jobs of gpu_check.py that time the programs of programs.py, through torch.compile.

They compile on the GPU's host, so they need kiln's Python package there. With the stand-in driver they run
on the CPU, and no time means anything.
"""

from __future__ import annotations

import importlib
import sys
import time

import isolate
import library
import programs
import torch
from device import Device

CALLS, ROUNDS = 5, 9

gpu = Device()
PLACE = "cpu" if gpu.is_stand_in else "cuda"


def do_job(job: str) -> float:
    """A job is SEED:BACKEND."""
    seed, backend = job.split(":")
    _, module, (x,) = programs.program(int(seed))
    wanted = module.double()(x.double())
    module, x = module.float().to(PLACE), x.to(PLACE)
    torch.compiler.reset()
    # kiln's goes by its name only once it is installed, and the package may just be on the path.
    chosen = importlib.import_module("kiln.torch").backend if backend == "kiln" else backend
    compiled = torch.compile(module, dynamic=False, backend=chosen)
    for _ in range(3):
        start = time.perf_counter()
        got = compiled(x)
    seconds = time.perf_counter() - start
    library.require_close("f16", float((got.cpu().double() - wanted).norm() / wanted.double().norm()))
    if gpu.is_stand_in:
        return seconds
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
        for _ in range(CALLS):
            compiled(x)
    return gpu.median_seconds(graph.replay, ROUNDS) / CALLS


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    torch.backends.cudnn.allow_tf32 = False  # kiln keeps all of f32's precision
    gpu.share_stream_with(torch)
    isolate.serve(sys.argv[2:], do_job, seconds_each=180)
