"""Turns a plan into what python/native/shortcuts.c follows."""

from __future__ import annotations

import array
import functools
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from . import _native
from ._arrays import _KINDS, _span, _Torch
from ._binding import _Given, _tensors
from ._calls import _Caller, _Plan
from ._libkiln import word_of
from ._values import _Record

CONSTANT, ARRAY, INTEGER, REAL = range(4)


@functools.cache
def register_type(kind: type) -> None:
    """Lets the C see arrays of this very type, if it can."""
    torch = sys.modules.get("torch")
    if kind is getattr(sys.modules.get("numpy"), "ndarray", None):
        _native.register_array_type(kind)
    elif torch and kind in (torch.Tensor, torch.nn.Parameter) and hasattr(kind, "__dlpack_c_exchange_api__"):
        level = functools.partial(getattr, torch.autograd.forward_ad, "_current_level")
        guards = (torch._C._len_torch_dispatch_stack, 0, torch._C._is_tracing, False, level, -1)
        _native.register_array_type(kind, kind.__dlpack_c_exchange_api__, guards, torch.is_grad_enabled)


def _quicker(maker: Any) -> Callable[[], Any]:
    """Inductor's own way to a new tensor takes a third of the time."""
    torch = sys.modules.get("torch")
    if torch and getattr(maker, "func", None) is torch.empty_strided:
        return functools.partial(
            torch._C._dynamo.guards._empty_strided_cpu, *maker.args, maker.keywords["dtype"]
        )
    return maker  # type: ignore[no-any-return]


def _bytes_of(given: _Given, tensor: _Record) -> int:
    return (
        int([*re.findall(r"\d+", tensor["type"]), 8][0]) // 8 * _span(given.facts.shape, given.facts.strides)
    )


def recipe_of(plan: _Plan, positions: Mapping[str, int]) -> list[int]:
    """`positions` has the arrays, and the numbers that may change from call to call."""
    words = list(plan.arguments)
    changing = set()
    for place, name, default, convert in plan.attrs:
        changing.add(name)
        words[place] = 0 if name in positions else convert(default)
    recipe = []
    for parameter, word in zip(plan.function["parameters"], words[1:]):
        name = parameter["name"]
        if name in positions and "shape" in parameter:
            recipe += [ARRAY, positions[name]]
        elif name in positions and name in changing:
            recipe += [REAL if "f" in parameter["type"] else INTEGER, positions[name]]
        else:
            recipe += [CONSTANT, word_of(word)]
    return recipe


def shortcut_of(
    caller: _Caller, plan: _Plan, names: Sequence[str], values: Sequence[Any]
) -> tuple[Any, ...] | None:
    """`values` are the arguments of a call that the plan served, in their order."""
    tensors = _tensors(plan.function)
    if plan.device != "cpu" or plan.trims or plan.skipped or any("count" in tensor for tensor in tensors):
        return None
    positions = {name: at for at, name in enumerate(names) if values[at] is not None}
    regions = [
        number
        for given in plan.binding.arrays
        if given and plan.may_overlap
        for number in (
            positions[given.name],
            _bytes_of(given, tensors[given.position]),
            tensors[given.position]["kind"] != "input",
        )
    ]
    notices = [
        item
        for at, _, count_write in plan.versioned
        for item in (positions[tensors[at]["name"]], count_write)
    ]
    positions |= {tensors[at]["name"]: len(values) + made for made, (at, _) in enumerate(plan.makers)}
    # A key has the address of a NumPy dtype, which no other may then get.
    dtypes = [
        getattr(value, "dtype", None) for value in values if not isinstance(_KINDS[type(value)], _Torch)
    ]

    def fail(status: int) -> None:
        raise caller.failure(plan.function, status, plan.arguments)

    return (
        plan.function["address"],
        array.array("q", recipe_of(plan, positions)).tobytes(),
        array.array("q", regions).tobytes(),
        tuple(_quicker(make) for _, make in plan.makers),
        tuple(notices),
        tuple(positions[tensors[at]["name"]] for at in plan.results),
        fail,
        dtypes,
    )
