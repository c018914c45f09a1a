"""Asks a DLPack entry about a call. runtime/query.h has these structures and their meanings."""

from __future__ import annotations

import builtins
import ctypes
from collections.abc import Sequence
from typing import Any

from ._arrays import _Facts
from ._values import _Record

_QUERY_MARK = 0x7972657571726F66
_ASK_NUMBERS, _ASK_FIT, _ASK_LAYOUT, _ASK_OVERLAP = 0, 1, 4, 5
_UNSOLVABLE, _UNDECIDED, _STRIDES = 4, 5, 6
_I32, _I64 = ctypes.c_int32, ctypes.c_int64


class _Slot(ctypes.Structure):
    _fields_ = (("value", _I64), ("is_known", ctypes.c_bool), ("axis", ctypes.c_int16), ("tensor", _I32))


class _Query(ctypes.Structure):
    _fields_ = (
        ("mark", ctypes.c_uint64),
        ("question", _I32),
        ("function", _I32),
        ("slots", ctypes.POINTER(_Slot)),
        *[(name, _I32) for name in ("misfit", "tensor", "axis", "other")],
        ("leading", ctypes.POINTER(_I64)),
        ("leading_count", _I32),
        ("leader", _I32),
        ("parameter", _I64),
        ("addresses", ctypes.POINTER(ctypes.c_size_t)),
        ("shape", _I64 * 16),
        ("strides", _I64 * 16),
    )


class _DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", _I32 * 2),
        ("ndim", _I32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(_I64)),
        ("strides", ctypes.POINTER(_I64)),
        ("byte_offset", ctypes.c_uint64),
    )


class _Inquiry:
    """About one function and the layouts of some arrays: one or None for each tensor and item."""

    def __init__(self, function: _Record, arrays: Sequence[_Facts | None]) -> None:
        self.function = function
        self.slots = (_Slot * (len(function["parameters"]) + len(function["generics"])))()
        self.tensors = (ctypes.POINTER(_DLTensor) * len(arrays))()
        for at, facts in builtins.enumerate(arrays):
            if facts:
                axes = _I64 * len(facts.shape)
                tensor = _DLTensor(
                    ndim=len(facts.shape), shape=axes(*facts.shape), strides=axes(*facts.strides)
                )
                self.tensors[at] = ctypes.pointer(tensor)

    def ask(self, question: int, **more: Any) -> _Query:
        query = _Query(_QUERY_MARK, question, self.function["position"], self.slots, **more)
        self.function["dlpack"](ctypes.byref(query), self.tensors)
        return query

    def values(self) -> dict[str, int]:
        pairs = zip(self.function["parameters"], self.slots)
        return {parameter["name"]: slot.value for parameter, slot in pairs if slot.is_known}
