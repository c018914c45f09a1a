"""The manifest's types and expressions."""

from __future__ import annotations

import builtins
import ctypes
import functools
import math
import re
from collections.abc import Callable
from typing import Any

from ._arrays import _KINDS

_Record = dict[str, Any]  # a function or a parameter, as the manifest has it
_TYPES = {
    "bool": "bool", "bf16": "bfloat16", "f16": "float16", "f32": "float32", "f64": "float64",
    "i8": "int8", "i16": "int16", "i32": "int32", "i64": "int64",
    "u8": "uint8", "u16": "uint16", "u32": "uint32", "u64": "uint64",
    "f8e4m3": "float8_e4m3fn", "f8e5m2": "float8_e5m2",
    "complex64": "complex64", "complex128": "complex128",
}  # fmt: skip
_SYMBOL = re.compile(r"[A-Za-z_]\w*\b(?!\()")


@functools.cache
def _symbols(expression: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_SYMBOL.findall(expression)))


def _half_bits(dtype: str, value: float) -> int:
    """The nearest f16 or bf16, with ties to even."""
    fraction, least, infinity = (10, -14, 0x7C00) if dtype == "f16" else (7, -126, 0x7F80)
    sign = 0x8000 if math.copysign(1, value) < 0 else 0
    if not math.isfinite(value):
        return sign | infinity | math.isnan(value) << (fraction - 1)
    exponent = builtins.max(math.frexp(value)[1] - 1, least) if value else least
    steps = builtins.round(math.ldexp(math.fabs(value), fraction - exponent))
    return sign | builtins.min(((exponent - least) << fraction) + steps, infinity)


def _is_real(value: Any) -> bool:
    """Whether `float` loses nothing of it: no imaginary part, mask or gradient."""
    is_complex = getattr(getattr(value, "dtype", None), "kind", None) == "c"
    return builtins.hasattr(value, "__float__") and not is_complex and _KINDS[type(value)].is_plain(value)


def _is_integer(value: Any) -> bool:
    """Arrays of floats have `__index__` too, but it raises."""
    try:
        value.__index__()
    except (builtins.AttributeError, TypeError):
        return False
    return _KINDS[type(value)].is_plain(value)


def _converter(op: str, number: _Record) -> Callable[[Any], Any]:
    """What checks the value of a number, and makes it a C argument."""
    name, dtype = number["name"], number["type"]
    bits = int(dtype[1:]) - (dtype[0] == "i") if dtype[0] in "iu" else 1
    least = -(1 << bits) if dtype[0] == "i" else 0

    def real(value: Any) -> Any:
        if type(value) is not float and not _is_real(value):
            raise TypeError(f"{op}: '{name}' must be a number, not {value!r}")
        return _half_bits(dtype, float(value)) if "16" in dtype else float(value)

    def integer(value: Any) -> Any:
        if type(value) is not int and not _is_integer(value) and not (dtype == "bool" and value in (0, 1)):
            raise TypeError(f"{op}: '{name}' must be an integer, not {value!r}")
        if not least <= int(value) < 1 << bits:
            raise ValueError(f"{op}: '{name}' is {dtype}, which cannot hold {value}")
        return int(value)

    return real if "f" in dtype else integer


def _c_type(parameter: _Record) -> Any:
    if "shape" in parameter:
        return ctypes.c_void_p
    return {"f32": ctypes.c_float, "f64": ctypes.c_double}.get(parameter["type"], ctypes.c_int64)
