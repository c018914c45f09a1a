"""libkiln's JIT, through ctypes."""

from __future__ import annotations

import ctypes
import itertools
import json
import os
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ._passes import Plugin, plugin_of
from ._values import _Record

PREFIX = Path(__file__).parent
FAILED = 256


class Diagnostic(NamedTuple):
    """A line and a column count from 1, and are 0 if it is about no one place."""

    severity: str
    path: str | None
    line: int
    column: int
    message: str


class CompileError(Exception):
    """kiln refused a description, a model or an option."""

    def __init__(self, text: str, diagnostics: Sequence[Diagnostic] = ()) -> None:
        super().__init__(text)
        self.diagnostics = list(diagnostics)


class _File(ctypes.Structure):
    _fields_ = (("path", ctypes.c_char_p), ("bytes", ctypes.c_char_p), ("length", ctypes.c_size_t))


class _Request(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        ("words", ctypes.POINTER(ctypes.c_char_p)),
        ("word_count", ctypes.c_size_t),
        ("files", ctypes.POINTER(_File)),
        ("file_count", ctypes.c_size_t),
        ("plugins", ctypes.POINTER(ctypes.POINTER(Plugin))),
        ("plugin_count", ctypes.c_size_t),
    )


def request_of(words: Sequence[str], files: Mapping[str, bytes], passes: Mapping[str, Any]) -> _Request:
    texts = (ctypes.c_char_p * len(words))(*map(os.fsencode, words))
    shelf = (_File * len(files))(*[_File(os.fsencode(path), data, len(data)) for path, data in files.items()])
    plugins = ctypes.pointer(ctypes.pointer(plugin_of(passes)))
    return _Request(ctypes.sizeof(_Request), texts, len(words), shelf, len(files), plugins, 1)


class _Diagnostic(ctypes.Structure):
    _fields_ = (
        ("severity", ctypes.c_int32),
        ("line", ctypes.c_int32),
        ("column", ctypes.c_int32),
        ("path", ctypes.c_char_p),
        ("message", ctypes.c_char_p),
    )


_code = ctypes.CDLL(str(PREFIX / "lib/libkiln.so.1"))


def _declare(name: str, result: Any, *arguments: Any) -> Any:
    function = _code[f"kiln_{name}"]
    function.restype, function.argtypes = result, arguments
    return function


_POINTER, _SIZE, _STATUS, _TEXT = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int32, ctypes.c_char_p
version = _declare("version", _TEXT)
status_text = _declare("status_text", _TEXT, _STATUS)
_diagnostics_at = _declare("diagnostics_at", ctypes.POINTER(_Diagnostic), _POINTER, _SIZE)
_diagnostics_text = _declare("diagnostics_text", _TEXT, _POINTER)
_diagnostics_destroy = _declare("diagnostics_destroy", None, _POINTER)
_explain = _declare("explain", _STATUS, _POINTER, _POINTER, _POINTER)
_outputs_at = _declare("outputs_at", ctypes.POINTER(_File), _POINTER, _SIZE)
_outputs_destroy = _declare("outputs_destroy", None, _POINTER)
_jit_create = _declare("jit_create", _STATUS, _POINTER, _POINTER, _POINTER)
_jit_destroy = _declare("jit_destroy", None, _POINTER)
_jit_at = _declare("jit_at", _POINTER, _POINTER, _SIZE)
_jit_wait = _declare("jit_wait", _STATUS, _POINTER, _POINTER)
_signature = _declare("function_signature", _TEXT, _POINTER)
_call = _declare("function_call", _STATUS, _POINTER, _POINTER, _POINTER, _SIZE, _POINTER)
_call_dlpack = _declare("function_call_dlpack", _STATUS, *[_POINTER] * 3, _SIZE, _POINTER, _SIZE, _POINTER)
CALL_ADDRESS: int = ctypes.cast(_call, _POINTER).value or 0


def _take(handle: ctypes.c_void_p) -> CompileError:
    diagnostics: list[Diagnostic] = []
    while found := _diagnostics_at(handle, len(diagnostics)):
        one = found.contents
        severity = ("error", "warning", "note")[one.severity]
        path = os.fsdecode(one.path) if one.path else None
        diagnostics.append(Diagnostic(severity, path, one.line, one.column, os.fsdecode(one.message)))
    text = os.fsdecode(_diagnostics_text(handle)).rstrip()
    _diagnostics_destroy(handle)
    return CompileError(text, diagnostics)


def _dlpack_of(address: int) -> Any:
    return lambda query, tensors: _call_dlpack(address, query, tensors, 0, None, 0, None)


def word_of(value: Any) -> int:
    """The bits of a kiln_argument."""
    if isinstance(value, float):
        return ctypes.c_int64.from_buffer(ctypes.c_double(value)).value
    return ctypes.addressof(value) if isinstance(value, ctypes.Array) else ctypes.c_int64(value or 0).value


def explain(request: _Request) -> str:
    outputs, diagnostics = _POINTER(), _POINTER()
    status = _explain(ctypes.byref(request), ctypes.byref(outputs), ctypes.byref(diagnostics))
    remarks = _take(diagnostics)
    if status:
        raise remarks
    text: str = _outputs_at(outputs, 0).contents.bytes.decode(errors="replace")
    _outputs_destroy(outputs)
    return text


class Jit:
    """Each function is a record as in a manifest, with its `address`. `remarks` has the warnings."""

    def __init__(self, request: _Request) -> None:
        self.request = request  # which keeps its passes alive
        self.handle, diagnostics = _POINTER(), _POINTER()
        status = _jit_create(ctypes.byref(request), ctypes.byref(self.handle), ctypes.byref(diagnostics))
        self.remarks = _take(diagnostics)
        if status:
            raise self.remarks
        # At exit, a thread may still be in a call.
        weakref.finalize(self, _jit_destroy, self.handle).atexit = False
        addresses = itertools.takewhile(bool, (_jit_at(self.handle, at) for at in itertools.count()))
        self.functions: list[_Record] = [
            {
                **json.loads(_signature(address)),
                "address": address,
                "dlpack": _dlpack_of(address),
                "position": 0,
            }
            for address in addresses
        ]

    def call(self, address: int, context: Any, *arguments: Any) -> int:
        words = (ctypes.c_int64 * len(arguments))(*map(word_of, arguments))
        diagnostics = _POINTER()
        status: int = _call(address, context, words, len(words), ctypes.byref(diagnostics))
        remarks = _take(diagnostics) if diagnostics else None
        if remarks and status >= FAILED:
            raise remarks
        return status

    def wait(self, context: Any) -> int:
        return int(_jit_wait(self.handle, context))
