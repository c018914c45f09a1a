"""Finds the function that some arrays fit, and its sizes, or says why there is none."""

from __future__ import annotations

import builtins
import math
import typing
from collections.abc import Callable, Sequence
from typing import Any

from arrays import _KINDS, _dense, _Facts
from values import _TYPES, _converter, _evaluate, _Record, _solve, _symbols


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
        self.values: dict[str, int] = {}
        for parameter in function["parameters"]:
            if parameter["name"] in function["sizes"]:
                value = numbers.get(parameter["name"])
                value = parameter.get("default") if value is None and parameter["kind"] == "attr" else value
                if value is not None:
                    self.values[parameter["name"]] = _converter(self.op, parameter)(value)
        views = [(array, *self.join(array)) for array in given]
        self.infer([(self.tensors[array.position], shape, strides) for array, shape, strides in views])
        for parameter in function["parameters"]:
            if parameter["kind"] == "dimension" and "default" in parameter:
                self.values.setdefault(parameter["name"], parameter["default"])
        for view in views:
            self.check(*view)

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

    def refuse_strides(self, array: _Given) -> ValueError:
        advice = "" if "strides" in self.tensors[array.position] else ", and contiguous"
        return ValueError(f"{self.refuse(array, f' and the strides {array.facts.strides}')}{advice}")

    def join(self, array: _Given) -> tuple[list[int], list[int | None]]:
        """Its shape and strides with each `...` as one axis. A stride that is never taken is None."""
        tensor, facts = self.tensors[array.position], array.facts
        widths = self.widths(tensor)
        if None in widths:
            count = (len(facts.shape) - widths.count(1)) // widths.count(None)
            self.leading = facts.shape[widths.index(None) :][:count]
        shape: list[int] = []
        strides: list[int | None] = []
        axes = list(zip(facts.shape, facts.strides))
        if builtins.sum(width or 0 for width in self.widths(tensor)) != len(axes):
            raise self.refuse(array)
        for at, width in builtins.enumerate(self.widths(tensor)):
            joined, axes = axes[:width], axes[width:]
            is_ellipsis = tensor["shape"][at] == self.ellipsis and not _lengths(tensor)[at]
            if is_ellipsis and tuple(extent for extent, _ in joined) != self.leading:
                raise self.refuse(array)
            taken = [(extent, stride) for extent, stride in joined if extent > 1 and 0 not in facts.shape]
            if builtins.any(outer != n * inner for (_, outer), (n, inner) in zip(taken, taken[1:])):
                raise self.refuse_strides(array)
            shape.append(math.prod(extent for extent, _ in joined))
            strides.append(taken[-1][1] if taken else None)
        return shape, strides

    def infer(self, views: list[tuple[_Record, list[int], list[int | None]]]) -> None:
        """Trusts shapes before strides. A stride that is never taken is made to clear the other axes."""
        ways: list[list[tuple[str, int]]] = [[], [], []]
        for tensor, shape, strides in views:
            ways[0] += zip(tensor["shape"], shape)
            for at, (expression, stride) in builtins.enumerate(zip(tensor.get("strides", []), strides)):
                others = math.prod(extent or 1 for extent in shape[:at] + shape[at + 1 :])
                ways[2 if stride is None else 1].append((expression, others if stride is None else stride))
        way = 0
        while way < len(ways):
            known = len(self.values)
            for expression, wanted in ways[way]:
                _solve(expression, wanted, self.values, way < 2)
            way = 0 if len(self.values) > known else way + 1

    def check(self, array: _Given, shape: list[int], strides: list[int | None]) -> None:
        tensor = self.tensors[array.position]
        for expression, extent in zip(tensor["shape"], shape):
            unknowns = [name for name in _symbols(expression) if name not in self.values]
            if unknowns:
                raise ValueError(f"{self.refuse(array)}; no one {' and '.join(unknowns)} can be inferred")
            if _evaluate(expression, self.values) != extent:
                raise self.refuse(array)
        declared = [_evaluate(expression, self.values) for expression in tensor.get("strides", [])]
        for stride, wanted in zip(strides, declared or _dense(shape)):
            if stride is not None and stride != wanted:
                raise self.refuse_strides(array)

    def size(self, tensor: _Record, expression: str) -> int:
        for name in _symbols(expression):
            if name not in self.values:
                advice = f"'{tensor['name']}'" if name == self.ellipsis else f"{name}=..."
                raise TypeError(f"{self.op}: the shape of '{tensor['name']}' is not decided; pass {advice}")
        size = _evaluate(expression, self.values)
        if size is None or size < 0:
            raise ValueError(f"{self.op}: {expression} of '{tensor['name']}' is no size, with {self.values}")
        return size

    def lay_out(self, tensor: _Record, like: _Facts) -> _Facts:
        """A new output. Its strides that are still open each clear the others."""
        extents = [self.size(tensor, axis) for axis in tensor["shape"]]
        steps = list(_dense(extents))
        for expression in tensor.get("strides", [])[::-1]:
            reaches = [
                n * (_evaluate(known, self.values) or 0) for n, known in zip(extents, tensor["strides"])
            ]
            _solve(expression, builtins.max([1, *reaches]), self.values, False)
        if "strides" in tensor:
            steps = [self.size(tensor, expression) for expression in tensor["strides"]]
        shape: list[int] = []
        strides: list[int] = []
        for extent, step, width in zip(extents, steps, self.widths(tensor)):
            parts = self.leading or () if width not in (1, None) else (extent,)
            shape += parts
            strides += [step * inner for inner in _dense(parts)]
        return like._replace(dtype=_TYPES[tensor["type"]], shape=tuple(shape), strides=tuple(strides))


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
