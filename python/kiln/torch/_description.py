"""Writes nodes of an ATen graph as one op. Each node is a statement or a few, under its own name."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import Any

import torch
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import free_symbols, statically_known_true

from ._table import HANDLERS, Site
from ._text import Real, Value, number, numbers, require, type_of


def fake_of(node: Node) -> Any:
    return node.meta.get("val")


def is_tensor(node: Node) -> bool:
    return isinstance(fake_of(node), torch.Tensor)


def is_empty(node: Any) -> bool:
    return isinstance(node, Node) and is_tensor(node) and statically_known_true(fake_of(node).numel() == 0)


def dense_order(fake: torch.Tensor) -> list[int] | None:
    """Its axes from the outermost in memory, unless it has gaps or overlaps."""
    order, inner = list[int](), 1
    rest = [axis for axis in range(fake.ndim) if not statically_known_true(fake.shape[axis] == 1)]
    while len(order) < len(rest):
        axis = next(
            (a for a in rest if a not in order and statically_known_true(fake.stride(a) == inner)), None
        )
        if axis is None:
            return None
        order, inner = [axis, *order], inner * fake.shape[axis]
    remaining = iter(order)
    return [next(remaining) if axis in rest else axis for axis in range(fake.ndim)]


def inverse(order: list[int]) -> list[int]:
    return [order.index(axis) for axis in range(len(order))]


def operands_of(node: Node) -> list[Node]:
    """The nodes whose elements it reads."""
    if node.target is torch.ops.aten.full_like.default:
        return []
    is_cat = node.target is torch.ops.aten.cat.default
    holds_tensors = (
        each for each in node.all_input_nodes if is_tensor(each) or node.target is operator.getitem
    )
    return [each for each in holds_tensors if not (is_cat and is_empty(each))]


def _name(node: Node) -> str:
    """It hides no function, type or index."""
    stem, _, serial = node.name.lstrip("_").rpartition("_")
    return f"{stem}_{serial}" if stem and serial.isdigit() else f"{node.name.lstrip('_')}_0"


def _as_argument(node: Node) -> Any:
    fake = fake_of(node)
    if isinstance(fake, torch.SymFloat):
        return Real(_name(node))
    require(isinstance(fake, (torch.Tensor, torch.SymInt, int, float)), "an argument is no tensor or number")
    return Value(_name(node), fake) if isinstance(fake, torch.Tensor) else fake


def _check(tensors: Iterable[Any]) -> None:
    tensors = [each for each in tensors if each is not None]
    for fake in tensors:
        require(isinstance(fake, torch.Tensor) and fake.layout == torch.strided, "it has no dense tensor")
        require(not statically_known_true(fake.numel() == 0), "a tensor is empty")
        require(not fake.is_neg() and fake.ndim <= 12, "a tensor is negated, or has too many axes")
        type_of(fake.dtype), numbers(fake.shape)
    devices = {fake.device for fake in tensors}
    require(len(devices) == 1 and devices.pop().type in ("cpu", "cuda"), "it is on another device, or on two")


def statements_of(node: Node) -> list[str]:
    """Raises `Unsupported` if PyTorch must run it. One with several results also assigns those."""
    require(node.target in HANDLERS, "kiln lacks it")
    results = fake_of(node)
    is_single = not isinstance(results, (list, tuple))
    _check([*([results] if is_single else results), *map(fake_of, operands_of(node))])
    arguments, keywords = torch.fx.node.map_arg((node.args, node.kwargs), _as_argument)
    if node.target is torch.ops.aten.cat.default:
        arguments = ([_as_argument(part) for part in node.args[0] if not is_empty(part)], *arguments[1:])  # type: ignore[union-attr]
    items = {user.args[1]: user for user in node.users if user.target is operator.getitem and user.users}
    site = Site(_name(node), results, items.__contains__)
    expressions = HANDLERS[node.target](site, *arguments, **keywords)
    assigned = [(node, expressions)] if is_single else [(user, expressions[at]) for at, user in items.items()]
    return site.lines + [f"{_name(own)} = {type_of(fake_of(own).dtype)}({text})" for own, text in assigned]


class Description:
    """`order` has each argument's axes as they lie in memory, and `owners` has each line's node."""

    def __init__(
        self, name: str, nodes: dict[Node, list[str]], inputs: list[Node], outputs: list[Node]
    ) -> None:
        self.order = {
            node: dense_order(fake_of(node)) or list(range(fake_of(node).ndim)) for node in inputs + outputs
        }
        declared = {number(size) for node in inputs for size in fake_of(node).shape}
        sizes = [fake_of(each) for node in nodes for each in (node, *node.all_input_nodes)]
        used = {
            symbol
            for fake in torch.utils._pytree.tree_leaves(sizes)
            for size in (fake.shape if isinstance(fake, torch.Tensor) else [fake])
            if isinstance(size, torch.SymInt)
            for symbol in free_symbols(size)
        }
        self.attrs = sorted((symbol for symbol in used if symbol.name not in declared), key=str)
        arguments = (each for node in nodes for each in node.all_input_nodes)
        self.reals = {_name(each): each for each in arguments if isinstance(fake_of(each), torch.SymFloat)}
        lines = ["kiln: 1", "include: [std]", "ops:", f"  {name}:", "    inputs:"]
        lines += [self.declare(_name(node), node) for node in inputs] or ["      on_device: u8[0]"]
        lines += ["    attrs:"] * bool(self.attrs or self.reals)
        lines += [f"      {symbol}: i64" for symbol in self.attrs] + [
            f"      {real}: f64" for real in self.reals
        ]
        lines += ["    outputs:"] + [self.declare(f"{_name(node)}_out", node) for node in outputs]
        facts = [f"{symbol} > 0" for symbol in sorted(used, key=str) if symbol.is_positive]
        lines += [f"    require: [{', '.join(facts)}]", "    body: |"]
        body: list[tuple[Node | None, str]] = [
            (None, f"{_name(node)} = {self.transposed(node, inverse(self.order[node]))}")
            for node in inputs
            if self.is_permuted(node)
        ]
        body += [(node, line) for node, own in nodes.items() for line in own]
        body += [(node, f"{_name(node)}_out = {self.transposed(node, self.order[node])}") for node in outputs]
        self.owners = [None] * len(lines) + [node for node, _ in body]
        self.text = "\n".join(lines + [f"      {line}" for _, line in body]) + "\n"

    def is_permuted(self, node: Node) -> bool:
        return self.order[node] != sorted(self.order[node])

    def transposed(self, node: Node, order: list[int]) -> str:
        return f"transpose({_name(node)}, {numbers(order)})" if self.is_permuted(node) else _name(node)

    def declare(self, name: str, node: Node) -> str:
        fake = fake_of(node)
        sizes = ", ".join(number(fake.shape[axis]) for axis in self.order[node])
        return f"      {name}: {type_of(fake.dtype)}[{sizes}]"
