"""PyTorch's types, sizes and numbers in kiln's language."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import sympy
import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.utils._sympy import functions

from .._values import _TYPES

TYPES = {getattr(torch, long): short for short, long in _TYPES.items() if not long.startswith("complex")}


class Unsupported(Exception):
    """The node is left to PyTorch, for this reason."""


def require(condition: Any, reason: str) -> None:
    if not statically_known_true(condition):
        raise Unsupported(reason)


def type_of(dtype: torch.dtype) -> str:
    require(dtype in TYPES, f"it has the type {dtype}")
    return TYPES[dtype]


def formula(size: sympy.Expr) -> str:
    parts = [formula(part) for part in size.args]
    if size.is_Integer or size.is_Symbol and size.name.startswith("s"):
        return str(size)
    if size.is_Add or size.is_Mul:
        return f"({(' + ' if size.is_Add else ' * ').join(parts)})"
    if isinstance(size, (sympy.Pow, functions.PowByNatural)) and size.args[1].is_Integer and size.args[1] > 0:
        return f"({' * '.join([parts[0]] * int(size.args[1]))})"
    if isinstance(size, (functions.FloorDiv, functions.Mod, functions.PythonMod, sympy.Mod)):
        return f"({parts[0]} {'//' if isinstance(size, functions.FloorDiv) else '%'} {parts[1]})"
    for kind, name in [((functions.Max, sympy.Max), "max"), ((functions.Min, sympy.Min), "min")]:
        if isinstance(size, kind):
            return "".join(f"{name}({part}, " for part in parts[:-1]) + parts[-1] + ")" * (len(parts) - 1)
    raise Unsupported(f"it has the size {size}")


class Real(str):
    """The name of an attr that holds a float which is known only when the graph runs."""


def number(value: Any) -> str:
    """A size or a scalar. An axis that is just a symbol has no brackets."""
    if isinstance(value, torch.SymInt):
        return formula(value.node.expr)
    if isinstance(value, Real):
        return value
    require(isinstance(value, (bool, int, float)), f"it has the scalar {value!r}")
    if isinstance(value, float) and not math.isfinite(value):
        return "nan" if math.isnan(value) else "inf" if value > 0 else "-inf"
    return repr(value)


def numbers(values: Iterable[Any]) -> str:
    """A tuple."""
    texts = [number(value) for value in values]
    return f"({', '.join(texts)}{',' * (len(texts) == 1)})"


class Value(str):
    """The name of a tensor in the body, with the fake tensor that it stands for."""

    fake: torch.Tensor
    dtype: torch.dtype
    shape: torch.Size
    ndim: int

    def __new__(cls, text: str, fake: torch.Tensor) -> Value:
        value = super().__new__(cls, text)
        value.fake, value.dtype, value.shape, value.ndim = fake, fake.dtype, fake.shape, fake.ndim
        return value


def working_type(dtype: torch.dtype) -> torch.dtype:
    """What PyTorch computes a result of this type in."""
    if dtype == torch.bool:
        return torch.int32
    return torch.float32 if dtype.is_floating_point and dtype.itemsize < 4 else dtype


def cast(operand: Any, dtype: torch.dtype) -> str:
    """A scalar that does not fit an integer type wraps, as PyTorch's does."""
    if isinstance(operand, Value):
        return operand if operand.dtype == dtype else f"{type_of(dtype)}({operand})"
    if isinstance(operand, (bool, int, float)) and not dtype.is_floating_point:
        require(dtype == torch.bool or math.isfinite(operand), "a scalar does not fit its type")
        operand = bool(operand) if dtype == torch.bool else int(operand)
        if dtype not in (torch.bool, torch.int64):
            return f"{type_of(dtype)}(i64({number(operand)}))"
    return f"{type_of(dtype)}({number(operand)})"


def axis_of(dim: int, tensor: Value) -> int:
    return dim % max(tensor.ndim, 1)


def along(tensor: Value, dim: int, subscript: str) -> str:
    return f"{tensor}[{':, ' * axis_of(dim, tensor)}{subscript}]"
