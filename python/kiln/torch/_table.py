"""The table of ATen's operators that kiln has.

A handler gets the `Site` and then the operator's arguments, in which each tensor is a `Value`. It returns
an expression for each result, which is then cast to that result's type.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any

import torch

from ._text import type_of

Handler = Callable[..., Any]
HANDLERS: dict[Any, Handler] = {}


class Site:
    """One node that is being written. `out` is its fake result, or the first of them."""

    def __init__(self, name: str, results: Any, is_used: Callable[[int], bool]) -> None:
        self.name, self.results, self.is_used = name, results, is_used
        self.out: torch.Tensor = results[0] if isinstance(results, (list, tuple)) else results
        self.lines: list[str] = []

    def let(self, purpose: str, expression: str) -> str:
        self.lines.append(f"{self.name}_{purpose} = {expression}")
        return f"{self.name}_{purpose}"

    def declare(self, purpose: str, dtype: torch.dtype, axes: list[str]) -> str:
        self.lines.append(f"{self.name}_{purpose}: {type_of(dtype)}[{', '.join(axes)}]")
        return f"{self.name}_{purpose}"


def handles(names: str) -> Callable[[Handler], Handler]:
    """A name without an overload stands for the default one."""

    def add(handler: Handler) -> Handler:
        for name in names.split():
            packet, _, overload = name.partition(".")
            HANDLERS[getattr(getattr(torch.ops.aten, packet), overload or "default")] = handler
        return handler

    return add


for _family in ("_elementwise", "_reductions", "_movement", "_layers"):
    importlib.import_module(f".{_family}", __package__)
