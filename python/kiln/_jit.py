"""Plans as a generated module makes them, for functions that the JIT compiles."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

from ._calls import _by_op, _Caller
from ._libkiln import Jit, status_text
from ._source import Source
from ._values import _Record


class JitCaller(_Caller):
    """The functions of one source for one kind of device."""

    def __init__(self, jit: Jit) -> None:
        super().__init__()
        self.jit = jit
        for parameter in (parameter for function in jit.functions for parameter in function["parameters"]):
            if parameter["kind"] == "attr" and "f" in parameter["type"]:
                parameter["type"] = "f64"  # libkiln rounds it
        self.ops = _by_op(jit.functions)

    def entry(self, function: _Record) -> Callable[..., int]:
        return functools.partial(self.jit.call, function["address"])

    def status_query(self) -> Callable[..., int]:
        return self.jit.wait

    def message(self, status: int) -> str:
        return str(status_text(status).decode())


class Callers(dict[str, JitCaller]):
    """By device. A GPU's is made when a tensor is first on it."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.first = JitCaller(source.open())
        self.is_for_gpus = any(function["device"] == "cuda" for function in self.first.jit.functions)

    def __missing__(self, device: Any) -> JitCaller:
        if not device.startswith("cuda") or self.is_for_gpus:
            return self.setdefault(device, self.first)
        major, minor = sys.modules["torch"].cuda.get_device_capability(device)
        target = f"sm_{major}{minor}" + "a" * ((major, minor) == (9, 0))
        return self.setdefault(device, JitCaller(self.source.open(target=target)))
