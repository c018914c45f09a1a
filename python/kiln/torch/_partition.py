"""Cuts an ATen graph into parts that kiln runs, and nodes that are left to PyTorch.

Views, sizes and constant tensors belong to no part: whoever uses one makes it again. So what kiln gives is
always a tensor of its own with PyTorch's strides, and PyTorch sees the same aliases as it would eagerly.
Every other node has a level. kiln has the even ones, so each of its parts is as large as it can be.
"""

from __future__ import annotations

import operator
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node
from torch.fx.experimental.symbolic_shapes import has_free_unbacked_symbols

import kiln

from ._description import (
    Description,
    dense_order,
    fake_of,
    inverse,
    is_empty,
    is_tensor,
    operands_of,
    statements_of,
)
from ._text import Unsupported, number, require

MOST_ARGUMENTS = 1000
aten = torch.ops.aten


def _producer(node: Node) -> Node:
    return node.args[0] if node.target is operator.getitem else node  # type: ignore[return-value]


def _is_view(node: Node) -> bool:
    return getattr(node.target, "is_view", False) or node.target is aten._unsafe_view.default


def _has_guessed_shape(node: Node) -> bool:
    is_from_data = torch.Tag.dynamic_output_shape in getattr(node.target, "tags", ())
    is_from_data |= node.target is aten._unique.default  # which lacks the tag
    return is_from_data and not has_free_unbacked_symbols(torch.utils._pytree.tree_leaves(fake_of(node)))


def _device_of(node: Node) -> torch.device:
    return torch.utils._pytree.tree_leaves(fake_of(node))[0].device  # type: ignore[no-any-return]


class _Refused(Exception):
    def __init__(self, node: Node, reason: str) -> None:
        self.node, self.reason = node, reason


class _Cutter:
    def __init__(
        self, module: GraphModule, name: str, options: dict[str, Any], refused: dict[Node, str]
    ) -> None:
        self.name, self.options, self.graph = name, options, Graph()
        self.nodes = list(module.graph.nodes)
        self.places = {node: at for at, node in enumerate(self.nodes)}
        self.statements: dict[Node, list[str]] = {}
        self.reasons = dict(refused)
        self.made: dict[Node, Any] = {}
        self.descriptions: list[str] = []
        self.left: dict[str, str] = {}
        self.symbols: dict[Any, tuple[Node, int | None]] = {}
        for node in module.graph.find_nodes(op="placeholder"):
            sizes = enumerate(fake_of(node).shape) if is_tensor(node) else [(None, fake_of(node))]
            for axis, size in sizes:
                if isinstance(size, torch.SymInt) and size.node.expr.is_Symbol:
                    self.symbols.setdefault(size.node.expr, (node, axis))
        doubtful: set[Node] = set()
        for node in self.nodes:
            if doubtful.intersection(node.all_input_nodes):
                doubtful.add(node)
                self.reasons[node] = "its shapes follow from data, but were traced as fixed"
            elif node.op == "call_function" and node.target is not operator.getitem and node not in refused:
                self.translate(node)
                if node not in self.statements and _has_guessed_shape(node):
                    doubtful.add(node)

    def is_known_size(self, size: Any) -> bool:
        try:
            return (
                not isinstance(size, torch.SymInt)
                or bool(number(size))
                and size.node.expr.free_symbols <= set(self.symbols)
            )
        except Unsupported:
            return False

    def translate(self, node: Node) -> None:
        try:
            statements = statements_of(node)
            fakes = torch.utils._pytree.tree_leaves([fake_of(each) for each in (node, *node.all_input_nodes)])
            sizes = [size for fake in fakes for size in (fake.shape if torch.is_tensor(fake) else [fake])]
            require(all(map(self.is_known_size, sizes)), "a size comes from no argument")
            results = torch.utils._pytree.tree_leaves(fake_of(node))
            require(_is_view(node) or None not in map(dense_order, results), "its result has gaps")
            self.statements[node] = statements
        except Unsupported as reason:
            self.reasons[node] = str(reason)

    def floats(self, node: Node) -> bool:
        node = _producer(node)
        if isinstance(fake_of(node), torch.SymInt) and node.op == "call_function":
            return self.is_known_size(fake_of(node))
        if isinstance(fake_of(node), torch.SymFloat) and node.op == "call_function":
            return not any(map(is_tensor, node.all_input_nodes))
        is_constant = node.op == "call_function" and not any(map(is_tensor, node.all_input_nodes))
        if is_empty(node) and node.target in (aten.lift_fresh_copy.default, aten.clone.default):
            return True
        return node in self.statements and (_is_view(node) or is_constant)

    def find_levels(self) -> dict[int, list[Node]]:
        """PyTorch's nodes keep their order, as random numbers and other effects need."""
        levels: dict[Node, int] = {}
        members = defaultdict(list)
        latest = 1
        for node in self.nodes:
            is_size = self.floats(node) and isinstance(fake_of(node), torch.SymInt)
            level = max((levels[each] for each in node.all_input_nodes if not is_size), default=0)
            if node.op == "call_function" and node.target is not operator.getitem and not self.floats(node):
                if node in self.statements:
                    level += level % 2
                else:
                    level = latest = max(level | 1, latest)
                members[level].append(node)
            levels[node] = level
        return members

    def size_node(self, symbol: Any) -> Any:
        source, axis = self.symbols[symbol]
        return (
            self.made[source] if axis is None else self.graph.call_method("size", (self.made[source], axis))
        )

    def value(self, node: Node) -> Any:
        """The node of the new graph that has it."""
        if node in self.made:
            return self.made[node]
        if isinstance(fake_of(node), torch.SymInt) and self.floats(node):
            symbols = sorted(fake_of(node).node.expr.free_symbols, key=str)
            evaluate = eval(f"lambda {', '.join(map(str, symbols))}: {number(fake_of(node))}", {})
            evaluate.__name__, evaluate.__module__ = "evaluate_size", __name__
            made = self.graph.call_function(evaluate, tuple(map(self.size_node, symbols)))
        else:
            made = self.graph.node_copy(node, self.value)
            made.target = aten.reshape.default if node.target is aten._unsafe_view.default else made.target
        return self.made.setdefault(node, made)

    def close_over(self, members: list[Node]) -> tuple[list[Node], list[Node], list[Node]]:
        """The nodes that a part computes, those that it takes, and those that it gives."""
        inside, inputs, pending = set(members), set(), list(members)
        while pending:
            for operand in operands_of(pending.pop()):
                producer = _producer(operand)
                if self.floats(operand) and producer not in inside:
                    inside.add(producer)
                    pending.append(producer)
                elif producer not in inside:
                    inputs.add(operand)
        own = set(members)

        def leaks(node: Node) -> bool:
            return any(
                leaks(user) if self.floats(user) else user not in own
                for user in node.users
                if not (self.floats(user) and isinstance(fake_of(user), torch.SymInt))
            )

        results = [each for node in members for each in ([node] if is_tensor(node) else node.users)]
        in_order = self.places.__getitem__
        return (
            sorted(inside, key=in_order),
            sorted(inputs, key=in_order),
            [each for each in results if leaks(each)],
        )

    def add_part(self, members: list[Node]) -> None:
        nodes, inputs, outputs = self.close_over(members)
        if len(members) > 1 and max(len(inputs), len(outputs)) > MOST_ARGUMENTS:
            self.add_part(members[: len(members) // 2])
            self.add_part(members[len(members) // 2 :])
        elif outputs:
            description = Description(
                self.name, {node: self.statements[node] for node in nodes}, inputs, outputs
            )
            self.add_call(description, self.open(description, members), inputs, outputs)

    def open(self, description: Description, members: list[Node]) -> kiln.Op:
        try:
            op = kiln.compile(description.text, **self.options)[self.name]
        except kiln.CompileError as error:
            errors = [each for each in error.diagnostics if each.severity == "error" and each.line]
            if not errors:
                raise
            owner = description.owners[errors[0].line - 1] or members[0]
            raise _Refused(_producer(owner), errors[0].message) from None
        self.descriptions.append(description.text)
        return op

    def add_call(
        self, description: Description, op: kiln.Op, inputs: list[Node], outputs: list[Node]
    ) -> None:
        def kiln_part(*arrays: Any, **sizes: int) -> Any:
            return call(*arrays, **sizes)

        def argument(node: Node) -> Any:
            if description.is_permuted(node):
                return self.graph.call_method("permute", (self.value(node), description.order[node]))
            has_gaps = dense_order(fake_of(node)) is None
            return self.graph.call_method("contiguous", (self.value(node),)) if has_gaps else self.value(node)

        call = op._call
        arrays = [argument(node) for node in inputs]
        arrays = arrays or [
            self.graph.call_function(
                torch.empty, (0,), {"dtype": torch.uint8, "device": _device_of(outputs[0])}
            )
        ]
        sizes = {symbol.name: self.size_node(symbol) for symbol in description.attrs}
        sizes |= {name: self.value(node) for name, node in description.reals.items()}
        results = self.graph.call_function(kiln_part, tuple(arrays), sizes)
        for at, node in enumerate(outputs):
            made = results if len(outputs) == 1 else self.graph.call_function(operator.getitem, (results, at))
            if description.is_permuted(node):
                made = self.graph.call_method("permute", (made, inverse(description.order[node])))
            self.made[node] = made

    def cut(self) -> Graph:
        for node in self.nodes:
            if node.op == "placeholder":
                self.value(node)
        for level, members in sorted(self.find_levels().items()):
            for node in members if level % 2 else ():
                self.value(node)
                if (
                    not _is_view(node)
                    and not is_empty(node)
                    and isinstance(node.target, torch._ops.OperatorBase)
                ):
                    self.left[str(node.target)] = self.reasons[node]
            for device in dict.fromkeys(map(_device_of, members)) if not level % 2 else ():
                self.add_part([node for node in members if _device_of(node) == device])
        self.value(self.nodes[-1])
        return self.graph


def compile_graph(
    module: GraphModule, name: str, options: dict[str, Any], descriptions: list[str], left: dict[str, str]
) -> Callable[..., Any]:
    """A node whose statements kiln refuses is left to PyTorch, and the graph is cut again."""
    refused: dict[Node, str] = {}
    while True:
        cutter = _Cutter(module, name, options, refused)
        try:
            graph = cutter.cut()
        except _Refused as refusal:
            refused[refusal.node] = refusal.reason
            continue
        descriptions += cutter.descriptions
        left.update(cutter.left)
        return GraphModule(module, graph).forward  # type: ignore[no-any-return]
