"""The first call with a new layout of arrays works out a plan, and later calls only follow it."""

from __future__ import annotations

import builtins
import ctypes
import functools
import json
import math
import os
import sys
import typing
import weakref as _weakref
from collections.abc import Callable, Sequence
from typing import Any

from ._arrays import _KINDS, _Facts, _NumPy, _Torch
from ._binding import _bind, _Binding, _candidates, _gather, _Given, _lengths, _tensors
from ._values import _c_type, _converter, _Record, _symbols

_Result = typing.TypeVar("_Result")
_MOST_PLANS = 1024
_FAILED_CHECK = 2
_FAILED_CHECKS = (1, 2, 4)  # the statuses that a function's checks give
_KERNEL_FAULTS = (2, 4)  # those that a GPU's kernel may leave for a later call


class KilnError(RuntimeError):
    """A function returned a status, which is a number from the library's header."""

    def __init__(self, message: str, status: int = 0) -> None:
        RuntimeError.__init__(self, message)
        self.status = status


class _Context(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        ("threads", ctypes.c_int32),
        ("parallel_for", ctypes.c_void_p),
        ("user", ctypes.c_void_p),
        ("workspace", ctypes.c_void_p),
        ("workspace_size", ctypes.c_size_t),
        ("stream", ctypes.c_void_p),
        ("cuda_error", ctypes.c_void_p),
    )


def _addresses(items: Sequence[Any]) -> Any:
    return (ctypes.c_void_p * len(items))(*[_KINDS[type(item)].address(item) for item in items])


def _list_maker(make: Callable[[], Any], count: int) -> Callable[[], Any]:
    return lambda: [make() for _ in range(count)]


def _cuts(binding: _Binding, tensor: _Record, names: list[str]) -> list[tuple[int, int]]:
    """Each axis of an output's array that has a length, and the position of that among the tensors."""
    widths = [1 if width is None else width for width in binding.widths(tensor)]
    pairs = builtins.enumerate(_lengths(tensor))
    return [(builtins.sum(widths[:at]), names.index(length)) for at, length in pairs if length]


def _trim(room: Any, lengths: dict[int, int]) -> Any:
    """The elements that a call wrote, which lie dense in the shape that it gave."""
    if list(lengths) == [0]:
        return room[: lengths[0]]
    shape = [lengths.get(axis, extent) for axis, extent in builtins.enumerate(room.shape)]
    return room.reshape(-1)[: math.prod(shape)].reshape(shape)


class _Plan:
    """How to call one function with arrays of one layout."""

    def __init__(self, entry: Any, binding: _Binding, given: list[_Given], arguments: Sequence[Any]) -> None:
        like = given[0].facts if given else _Facts(_NumPy(), "", (), (), "cpu", True, None)
        self.entry, self.function, self.device = entry, binding.function, like.device
        self.makers: list[tuple[int, Callable[[], Any]]] = []
        self.pointers: list[tuple[int, int, Callable[[Any], Any]]] = []
        self.attrs: list[tuple[int, str, Any, Callable[[Any], Any]]] = []
        parameters = binding.function["parameters"]
        self.arguments: list[Any] = [None] * (1 + len(parameters))
        places = [1 + at for at, parameter in builtins.enumerate(parameters) if "shape" in parameter]
        for position, (tensor, argument) in builtins.enumerate(zip(binding.tensors, arguments)):
            kind = _KINDS[type(argument)]
            if tensor["kind"] == "output" and argument is None:
                kind = like.kind
                make = kind.maker(binding.lay_out(tensor, like))
                self.makers.append(
                    (position, _list_maker(make, tensor["count"]) if "count" in tensor else make)
                )
            elif argument is None or argument is False:
                continue
            self.pointers.append(
                (places[position], position, _addresses if "count" in tensor else kind.address)
            )
        for at, parameter in builtins.enumerate(parameters):
            if "shape" not in parameter:
                self.add_number(1 + at, parameter, binding)
        names = [tensor["name"] for tensor in binding.tensors]
        lengths = [length for tensor in binding.tensors for length in _lengths(tensor)]
        self.trims = [
            (at, _cuts(binding, tensor, names))
            for at, tensor in builtins.enumerate(binding.tensors)
            if builtins.any(_lengths(tensor))
        ]
        outputs = [t["name"] for t in binding.tensors if t["kind"] == "output" and t["name"] not in lengths]
        self.results = [names.index(name) for name in outputs]
        self.skipped = [at for at in self.results if arguments[at] is False]
        self.binding = binding
        self.may_overlap = len(given) > 1 and builtins.any(
            binding.tensors[a.position]["kind"] != "input" for a in given
        )
        self.places = [(places[a.position], a.item) if a else (0, None) for a in binding.arrays]
        self.checked: list[Any] = []  # the last arguments that were found not to overlap
        self.versioned = [
            (array.position, array.item, array.facts.kind.count_write)
            for array in given
            if isinstance(array.facts.kind, _Torch) and binding.tensors[array.position]["kind"] != "input"
        ]

    def add_number(self, place: int, number: _Record, binding: _Binding) -> None:
        name, convert = number["name"], _converter(binding.op, number)
        if name in binding.values or number["kind"] == "dimension":
            self.arguments[place] = convert(binding.values.get(name, 0))
        else:
            default = number.get("default")
            self.attrs.append((place, name, float(default) if isinstance(default, str) else default, convert))


def _by_op(functions: list[_Record]) -> dict[str, list[_Record]]:
    """Each function also gets its `sizes`: the numbers that shapes and strides depend on."""
    ops: dict[str, list[_Record]] = {}
    for function in functions:
        axes = [axis for tensor in _tensors(function) for axis in tensor["shape"] + tensor.get("strides", [])]
        dimensions = [p["name"] for p in function["parameters"] if p["kind"] == "dimension"]
        function["sizes"] = [*dimensions, *_symbols(" ".join(axes))]
        ops.setdefault(function["op"], []).append(function)
    return ops


class _Caller:
    """Makes and follows plans. A subclass knows the functions, and where their code is."""

    ops: Any

    def __init__(self) -> None:
        self.plans: dict[object, _Plan] = {}
        self.rooms: dict[int, Any] = {}  # by the identity of the trimmed view that a call returned

    def entry(self, function: _Record) -> Callable[..., int]:
        raise builtins.NotImplementedError

    def status_query(self) -> Callable[..., int]:
        raise builtins.NotImplementedError

    def message(self, status: int) -> str:
        raise builtins.NotImplementedError

    def plan(self, op: str, arguments: Sequence[Any], numbers: dict[str, Any]) -> _Plan:
        given = _gather(op, _tensors(self.ops[op][0]), arguments)
        binding = _bind(op, _candidates(self.ops[op], given, arguments, numbers), given, numbers)
        return _Plan(self.entry(binding.function), binding, given, arguments)

    def call(self, op: str, arrays: list[Any], sizes: dict[str, Any], attrs: dict[str, Any]) -> _Result:  # type: ignore[type-var]
        """`arrays` has each tensor, `sizes` the numbers that a plan depends on, and `attrs` the rest."""
        return self.follow(self.find_plan(op, arrays, sizes), arrays, sizes, attrs)  # type: ignore[no-any-return]

    def find_plan(self, op: str, arrays: list[Any], sizes: dict[str, Any]) -> _Plan:
        for at, tensor in builtins.enumerate(_tensors(self.ops[op][0]) if self.rooms else ()):
            if tensor["kind"] == "output":
                arrays[at] = self.rooms.get(builtins.id(arrays[at]), arrays[at])
        key = (op, *[_KINDS[type(array)].layout(array) for array in arrays], *sizes.values())
        plan = self.plans.get(key)
        if plan is None:
            if len(self.plans) >= _MOST_PLANS:
                self.plans.clear()
            plan = self.plan(op, arrays, sizes)
            # A tensor is a key by its identity, whatever it comes to hold.
            if not builtins.any(isinstance(_KINDS[type(size)], _Torch) for size in sizes.values()):
                self.plans[key] = plan
        return plan

    def follow(self, plan: _Plan, arrays: list[Any], sizes: dict[str, Any], attrs: dict[str, Any]) -> Any:
        op = plan.function["op"]
        arguments = plan.arguments.copy()
        for place, name, default, convert in plan.attrs:
            value = attrs[name] if name in attrs else sizes[name]
            arguments[place] = convert(default if value is None else value)
        for position, make in plan.makers:
            arrays[position] = make()
        for place, position, address in plan.pointers:
            arguments[place] = address(arrays[position])
        if plan.may_overlap and arguments != plan.checked:
            plan.binding.check_overlaps(
                [(arguments[at] if item is None else arguments[at][item]) or 0 for at, item in plan.places]
            )
            plan.checked = arguments
        for position, item, count_write in plan.versioned:
            count_write(arrays[position] if item is None else arrays[position][item])
        if plan.device != "cpu":
            self.call_on_gpu(plan.function, plan.entry, plan.device, arguments)
            if plan.trims:  # reading a length waits anyway, and after a fault it means nothing
                self.cuda_status(plan.device, op)
        elif status := plan.entry(*arguments):
            raise self.failure(plan.function, status, arguments)
        for position, cuts in plan.trims:
            if arrays[position] is not False:
                room = arrays[position]
                view = arrays[position] = _trim(room, {axis: int(arrays[at]) for axis, at in cuts})
                self.rooms[builtins.id(view)] = room
                _weakref.finalize(view, self.rooms.pop, builtins.id(view))
        for position in plan.skipped:
            arrays[position] = None
        if len(plan.results) == 1:
            return arrays[plan.results[0]]
        return tuple([arrays[position] for position in plan.results]) or None

    def call_on_gpu(self, function: _Record, entry: Any, device: Any, arguments: list[Any]) -> None:
        cuda, error = sys.modules["torch"].cuda, ctypes.c_int32()
        with cuda.device(device):
            stream = cuda.current_stream().cuda_stream
            context = _Context(ctypes.sizeof(_Context), stream=stream, cuda_error=ctypes.addressof(error))
            status = entry(ctypes.byref(context), *arguments[1:])
        if status:
            detail = ", in this call or an earlier one on the GPU" * (status in _KERNEL_FAULTS)
            raise self.failure(function, status, arguments, f" (CUresult {error.value})" if error else detail)

    def cuda_status(self, device: Any, op: str = "cuda_status") -> None:
        function = {"op": op, "parameters": [], "checks": []}
        self.call_on_gpu(function, self.status_query(), device, [None])

    def failure(self, function: _Record, status: int, arguments: list[Any], detail: str = "") -> KilnError:
        pairs = zip(function["parameters"], arguments[1:])
        integers = [(p["name"], value) for p, value in pairs if "shape" not in p and "f" not in p["type"]]
        numbers = [f"{name} = {value}" for name, value in integers if value is not None]
        detail += f", with {', '.join(numbers)}" * bool(numbers)
        for parameter in function["parameters"]:
            if status == _FAILED_CHECK and parameter["kind"] == "dimension" and "default" in parameter:
                detail += f"; if the data gives a larger size, raise {parameter['name']}"
        if status in _FAILED_CHECKS and function["checks"]:
            detail += f"; it requires: {'; '.join(function['checks'])}"
        return KilnError(f"{function['op']}: {self.message(status)}{detail}", status)


class _Library(_Caller):
    """The shared library beside a generated module."""

    def __init__(self, name: str, file: str, content_hash: str, messages: Sequence[str]) -> None:
        _Caller.__init__(self)
        path = os.path.join(os.path.dirname(os.path.abspath(__file__)), file)
        self.name, self.code, self.messages = name, ctypes.CDLL(path), messages
        query = self.code[f"{name}_manifest"]
        query.restype = ctypes.c_char_p
        self.manifest: bytes = query()
        if content_hash.encode() not in self.manifest:
            raise ImportError(f"{path} is not the build that {__file__} was written for")

    @functools.cached_property
    def ops(self) -> dict[str, list[_Record]]:
        manifest = json.loads(self.manifest)
        ops = _by_op(manifest["functions"])
        for op, functions in ops.items():
            entry = self.code[manifest["dlpack_symbols"][op]]
            for position, function in builtins.enumerate(functions):
                function |= {"dlpack": entry, "position": position}
        return ops

    def entry(self, function: _Record) -> Callable[..., int]:
        entry = self.code[function["symbol"]]
        entry.argtypes = [ctypes.c_void_p, *[_c_type(parameter) for parameter in function["parameters"]]]
        return entry

    def status_query(self) -> Callable[..., int]:
        return self.code[f"{self.name}_cuda_status"]

    def message(self, status: int) -> str:
        return self.messages[status]
