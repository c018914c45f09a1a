"""Python functions as passes on the text of the IR, through the table of kiln/plugin.h."""

from __future__ import annotations

import ctypes
import re
import traceback
from collections.abc import Callable, Mapping
from typing import Any

_POINTER, _SIZE, _TEXT, _INT = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_char_p, ctypes.c_int32
_PLUGIN_ABI = 1
_Pass = ctypes.CFUNCTYPE(None, _POINTER, _POINTER, _TEXT, _SIZE, _POINTER)


class _Host(ctypes.Structure):
    _fields_ = (
        ("size", _SIZE),
        ("adders", _POINTER * 2),
        ("write", ctypes.CFUNCTYPE(None, _POINTER, _TEXT, _SIZE)),
        ("reject", ctypes.CFUNCTYPE(None, _POINTER, _INT, _INT, _TEXT)),
        ("for_expressions", _POINTER * 21),
        ("add_text_pass", ctypes.CFUNCTYPE(None, _POINTER, _TEXT, _TEXT, _TEXT, _Pass, _POINTER)),
    )


_Start = ctypes.CFUNCTYPE(None, ctypes.POINTER(_Host), _POINTER)


class Plugin(ctypes.Structure):
    _fields_ = (("abi", ctypes.c_uint32), ("host_size", ctypes.c_uint32), ("start", _Start))


def _as_callback(function: Callable[[str], str | None]) -> Any:
    def run(table: int, translation: int, text: bytes, _length: int, _user: int) -> None:
        host = _Host.from_address(table)
        try:
            answer = function(text.decode(errors="surrogateescape"))
            if not isinstance(answer, str | None):
                raise TypeError(f"a pass returns text or None, not {type(answer).__name__}")
            data = (answer or "").encode(errors="surrogateescape")
            host.write(translation, data, len(data))
        except BaseException:  # nothing can be raised through the compiler
            message = f"a pass raised an exception:\n{traceback.format_exc().rstrip()}"
            host.reject(translation, 0, 0, message.encode(errors="replace"))

    return _Pass(run)


def plugin_of(passes: Mapping[str, Any]) -> Plugin:
    """`passes` has a function, or a list of them, for each point. The plugin keeps them alive."""
    added: dict[str, tuple[str, Any]] = {}
    for point, functions in passes.items():
        for function in [functions] if callable(functions) else functions:
            words = re.findall("[a-z][a-z0-9]*", getattr(function, "__name__", "").lower())
            name = f"python.{'-'.join(words) or 'pass'}"[:36]
            added[name + f"-{len(added) + 1}" * (name in added)] = point, _as_callback(function)

    def start(host: Any, registry: int) -> None:
        for name, (point, callback) in added.items():
            host[0].add_text_pass(
                registry, name.encode(), b"A Python function", point.encode(), callback, None
            )

    return Plugin(_PLUGIN_ABI, ctypes.sizeof(_Host), _Start(start))
