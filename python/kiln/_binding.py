"""Finds the function that some arrays fit, and its sizes, or says why there is none."""

from __future__ import annotations

import builtins
import ctypes
import typing
from collections.abc import Callable, Sequence
from typing import Any

from ._arrays import _KINDS, _dense, _Facts
from ._queries import (
    _ASK_FIT,
    _ASK_LAYOUT,
    _ASK_NUMBERS,
    _ASK_OVERLAP,
    _STRIDES,
    _UNDECIDED,
    _UNSOLVABLE,
    _Inquiry,
)
from ._values import _TYPES, _converter, _Record, _symbols


def _declared(tensor: _Record, ellipsis: str | None) -> str:
    axes = ", ".join("..." if axis == ellipsis else axis for axis in tensor["shape"])
    strides = f" with strides ({', '.join(tensor['strides'])})" if "strides" in tensor else ""
    return f"{_TYPES[tensor['type']]}[{axes}]{strides}"


class _Given(typing.NamedTuple):
    """An array of a call: a tensor, or an item of a list."""

    name: str
    position: int  # among the tensors
    item: int | None
    facts: _Facts


def _gather(op: str, tensors: list[_Record], arguments: Sequence[Any]) -> list[_Given]:
    given: list[_Given] = []
    for position, (tensor, argument) in builtins.enumerate(zip(tensors, arguments)):
        name, is_output, is_optional = tensor["name"], tensor["kind"] == "output", tensor["optional"]
        if argument is None and (is_output or is_optional) or argument is False and is_output and is_optional:
            continue
        if "count" in tensor and not isinstance(argument, (list, tuple)):
            raise TypeError(f"{op}: '{name}' is {type(argument).__name__}, not a list of arrays")
        for item, array in builtins.enumerate(argument) if "count" in tensor else [(None, argument)]:
            if array is None and is_optional:
                continue
            label = name if item is None else f"{name}[{item}]"
            facts = _KINDS[type(array)].facts(array)
            if facts.problem:
                raise (ValueError if facts.dtype else TypeError)(f"{op}: '{label}' {facts.problem}")
            if tensor["kind"] != "input" and not facts.is_writable:
                raise ValueError(f"{op}: '{label}' is written, but the array is read-only")
            if given and facts.device != given[0].facts.device:
                first = given[0]
                raise ValueError(
                    f"{op}: '{label}' is on {facts.device}, '{first.name}' on {first.facts.device}"
                )
            given.append(_Given(label, position, item, facts))
    return given


def _tensors(function: _Record) -> list[_Record]:
    return [parameter for parameter in function["parameters"] if "shape" in parameter]


def _lengths(tensor: _Record) -> list[str | None]:
    """For each axis, the output that receives its length, if the data decides that."""
    first = [None if at else tensor.get("length") for at in range(len(tensor["shape"]))]
    return list(tensor.get("lengths", first))


def _narrow(
    functions: list[_Record], subject: str, actual: str, of: Callable[[_Record], Any]
) -> list[_Record]:
    fitting = [function for function in functions if str(of(function)) == actual]
    if not fitting:
        expected = " or ".join(dict.fromkeys(str(of(function)) for function in functions))
        raise TypeError(f"{functions[0]['op']}: {subject} is {actual}, but must be {expected}")
    return fitting


def _candidates(
    functions: list[_Record], given: list[_Given], arguments: Sequence[Any], numbers: dict[str, Any]
) -> list[_Record]:
    """The functions for this device, with these generics, lengths of lists and types."""
    device = given[0].facts.device.partition(":")[0] if given else "cpu"
    functions = _narrow(functions, "the device", device, lambda function: function["device"])
    short_names = {long: short for short, long in _TYPES.items()}
    for name in functions[0]["generics"]:
        if numbers[name] is not None:
            value = short_names.get(numbers[name], str(numbers[name]))
            functions = _narrow(functions, name, value, lambda function: function["generics"][name])
    for position, tensor in builtins.enumerate(_tensors(functions[0])):
        if "count" in tensor and isinstance(arguments[position], (list, tuple)):
            subject, count = f"the length of '{tensor['name']}'", str(len(arguments[position]))
            functions = _narrow(functions, subject, count, lambda f: _tensors(f)[position]["count"])
    for array in given:
        subject, dtype = f"the type of '{array.name}'", array.facts.dtype
        functions = _narrow(functions, subject, dtype, lambda f: _TYPES[_tensors(f)[array.position]["type"]])
    return functions


class _Binding:
    """The sizes with which a function takes the given arrays. Raises ValueError if there are none."""

    def __init__(self, function: _Record, given: list[_Given], numbers: dict[str, Any]) -> None:
        self.function, self.op, self.tensors = function, function["op"], _tensors(function)
        self.ellipsis = builtins.next((p["name"] for p in function["parameters"] if "ellipsis" in p), None)
        self.leading: tuple[int, ...] | None = None
        places = {(array.position, array.item or 0): array for array in given}
        self.arrays = [
            places.get((position, item))
            for position, tensor in builtins.enumerate(self.tensors)
            for item in range(tensor.get("count", 1))
        ]
        self.inquiry = _Inquiry(function, [array.facts if array else None for array in self.arrays])
        pairs = list(zip(function["parameters"], self.inquiry.slots))
        for parameter, slot in pairs:
            value = numbers.get(parameter["name"])
            value = parameter.get("default") if value is None and parameter["kind"] == "attr" else value
            if value is not None and parameter["name"] in function["sizes"]:
                slot.value, slot.is_known = _converter(self.op, parameter)(value), True
        self.check(_ASK_NUMBERS)
        for parameter, slot in pairs:
            if parameter["kind"] == "dimension" and "default" in parameter and not slot.is_known:
                slot.value, slot.is_known = parameter["default"], True
        self.check(_ASK_FIT)

    def widths(self, tensor: _Record) -> list[int | None]:
        """How many of an array's axes each of the tensor's is; None where that is not yet known."""
        width = None if self.leading is None else len(self.leading)
        return [
            width if axis == self.ellipsis and not length else 1
            for axis, length in zip(tensor["shape"], _lengths(tensor))
        ]

    def refuse(self, array: _Given, detail: str = "") -> ValueError:
        tensor = self.tensors[array.position]
        symbols = _symbols(" ".join(tensor["shape"] + tensor.get("strides", [])))
        known = [f"{name} = {self.values[name]}" for name in symbols if name in self.values]
        known = [text for text in known if not text.startswith(f"{self.ellipsis} = ")]
        known += [f"... = {self.leading}"] * (self.ellipsis in symbols and self.leading is not None)
        return ValueError(
            f"{self.op}: '{array.name}' has the shape {array.facts.shape}{detail}, but must be "
            f"{_declared(tensor, self.ellipsis)}{', where ' * bool(known)}{', '.join(known)}"
        )

    def unknowns(self, expression: str) -> list[str]:
        return [name for name in _symbols(expression) if name not in self.values]

    def check(self, question: int) -> None:
        answer = self.inquiry.ask(question)
        self.values = self.inquiry.values()
        if answer.leading_count >= 0:
            self.leading = tuple(answer.leading[: answer.leading_count]) if answer.leading_count else ()
        array = self.arrays[answer.tensor] if answer.misfit else None
        if not array:
            return
        tensor = self.tensors[array.position]
        if answer.misfit == _STRIDES:
            advice = "" if "strides" in tensor else ", and contiguous"
            raise ValueError(f"{self.refuse(array, f' and the strides {array.facts.strides}')}{advice}")
        unknowns = self.unknowns(tensor["shape"][answer.axis]) if answer.misfit >= _UNSOLVABLE else []
        reason = f"; no one {' and '.join(unknowns)} can be inferred" * bool(unknowns)
        raise ValueError(f"{self.refuse(array)}{reason}")

    def lay_out(self, tensor: _Record, like: _Facts) -> _Facts:
        """A new output."""
        answer = self.inquiry.ask(_ASK_LAYOUT, parameter=self.function["parameters"].index(tensor))
        self.values = self.inquiry.values()
        expression = tensor["strides" if answer.other else "shape"][answer.axis] if answer.misfit else ""
        if answer.misfit == _UNDECIDED:
            name = self.unknowns(expression)[0]
            advice = f"'{tensor['name']}'" if name == self.ellipsis else f"{name}=..."
            raise TypeError(f"{self.op}: the shape of '{tensor['name']}' is not decided; pass {advice}")
        if answer.misfit:
            raise ValueError(f"{self.op}: {expression} of '{tensor['name']}' is no size, with {self.values}")
        extents = answer.shape[: len(tensor["shape"])]
        shape: list[int] = []
        strides: list[int] = []
        steps = answer.strides if "strides" in tensor else _dense(extents)
        for extent, step, width in zip(extents, steps, self.widths(tensor)):
            parts = self.leading or () if width not in (1, None) else (extent,)
            shape += parts
            strides += [step * inner for inner in _dense(parts)]
        return like._replace(dtype=_TYPES[tensor["type"]], shape=tuple(shape), strides=tuple(strides))

    def check_overlaps(self, addresses: list[int]) -> None:
        """Of the given arrays, if they lie there."""
        answer = self.inquiry.ask(_ASK_OVERLAP, addresses=(ctypes.c_size_t * len(addresses))(*addresses))
        if answer.misfit:
            first, second = (getattr(self.arrays[at], "name", "") for at in (answer.tensor, answer.other))
            raise ValueError(f"{self.op}: '{first}' and '{second}' overlap; copy one")


def _bind(op: str, functions: list[_Record], given: list[_Given], numbers: dict[str, Any]) -> _Binding:
    bindings, refusals = [], []
    for function in functions:
        try:
            bindings.append(_Binding(function, given, numbers))
        except ValueError as refusal:
            refusals.append(str(refusal))
    if not bindings:
        raise ValueError("\n".join(dict.fromkeys(refusals)))
    for name in functions[0]["generics"]:
        values = dict.fromkeys(binding.function["generics"][name] for binding in bindings)
        if len(values) > 1:
            raise TypeError(f"{op}: the arrays fit several functions; pass {name} as {' or '.join(values)}")
    return bindings[0]
