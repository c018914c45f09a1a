"""An op as an operator of torch.library: its schema, its fake tensors and its backward."""

from __future__ import annotations

import functools
import math
from typing import TYPE_CHECKING, Any

import torch

from ._binding import _bind, _Binding, _candidates, _gather, _lengths
from ._shaped import Shaped
from ._values import _SYMBOL, _TYPES, _Record, _symbols

if TYPE_CHECKING:
    from ._ops import Op

_library = torch.library.Library("kiln", "FRAGMENT")


@functools.cache
def _compiled(expression: str) -> Any:
    """The expression as a function of a dict, whose sizes may be symbolic."""
    code = _SYMBOL.sub(lambda name: f"values[{name[0]!r}]", expression)
    return eval(f"lambda values: {code}", {})


def _declare_tensor(tensor: _Record, alias: int) -> str:
    text = f"Tensor(a{alias}!)" if tensor["kind"] == "inout" else "Tensor"
    if "count" in tensor:
        return text + "?" * tensor["optional"] + "[]"
    return text + "?" * tensor["optional"]


def _declare_number(number: _Record) -> str:
    """None leaves a number to its default, or to be inferred."""
    dtype = number["type"]
    return f"{'bool' if dtype == 'bool' else 'float' if 'f' in dtype else 'SymInt'}? {number['name']}=None"


class _Operator:
    def __init__(self, op: Op) -> None:
        self.op, self.first = op, op._functions[0]
        tensors = [tensor["name"] for tensor in op._positional]
        self.names = list(dict.fromkeys([*op._in_order, *tensors, *op._sizes, *op._attrs]))

    def schema(self) -> str:
        op = self.op
        declared = {number["name"]: _declare_number(number) for number in op._numbers}
        for name, value in self.first["generics"].items():
            declared[name] = f"{'str' if value in _TYPES else 'int'}? {name}=None"
        for at, tensor in enumerate(op._positional):
            fallback = "=None" * (tensor["optional"] and "count" not in tensor)
            declared[tensor["name"]] = f"{_declare_tensor(tensor, at)} {tensor['name']}{fallback}"
        parameters = [declared[name] for name in self.names]
        required = max((at for at, text in enumerate(parameters) if not text.endswith("=None")), default=0)
        parameters[:required] = [text.removesuffix("=None") for text in parameters[:required]]
        results = ", ".join("Tensor[]" if "count" in tensor else "Tensor" for tensor in op._outputs)
        return f"({', '.join(parameters)}) -> ({results})"

    def run(self, *arguments: Any) -> Any:
        devices = [
            item.device for item in torch.utils._pytree.tree_leaves(arguments) if torch.is_tensor(item)
        ]
        with torch.no_grad():
            return self.op._run(dict(zip(self.names, arguments)), str(devices[0]) if devices else "cpu")

    def bind(self, named: dict[str, Any]) -> _Binding:
        """For the sizes that the tracer saw."""

        def seen(size: Any) -> Any:
            return size.node.require_hint() if isinstance(size, (torch.SymInt, torch.SymBool)) else size

        def shaped(tensor: torch.Tensor) -> Shaped:
            return Shaped(str(tensor.dtype).removeprefix("torch."), map(seen, tensor.shape))

        op = self.op
        arrays = torch.utils._pytree.tree_map_only(
            torch.Tensor, shaped, [named.get(tensor["name"]) for tensor in op._tensors]
        )
        numbers = {name: seen(named.get(name)) for name in op._sizes}
        given = _gather(op.__name__, op._tensors, arrays)
        return _bind(op.__name__, _candidates(op._functions, given, arrays, numbers), given, numbers)

    def symbols(self, binding: _Binding, named: dict[str, Any]) -> tuple[dict[str, Any], list[Any]]:
        """The sizes that are an argument or an axis of one, and the axes of `...`."""
        values = {name: named[name] for name in self.op._sizes if named.get(name) is not None}
        leading: list[Any] = []
        for tensor in binding.tensors:
            array = named.get(tensor["name"])
            array = (
                next((item for item in array if item is not None), None) if isinstance(array, list) else array
            )
            sizes = list(array.shape) if array is not None else []
            for axis, width in zip(tensor["shape"], binding.widths(tensor)) if array is not None else ():
                own, sizes = sizes[:width], sizes[width:]
                leading = own if axis == binding.ellipsis else leading
                values.setdefault(axis, math.prod(own))
        return values, leading

    def fake(self, *arguments: Any) -> Any:
        named = dict(zip(self.names, arguments))
        binding = self.bind(named)
        values, leading = self.symbols(binding, named)
        tensors = [item for item in torch.utils._pytree.tree_leaves(arguments) if torch.is_tensor(item)]
        wanted = {output["name"] for output in self.op._outputs}
        outputs = [tensor for tensor in binding.tensors if tensor["name"] in wanted]
        needed = {name for tensor in outputs for name in _symbols(" ".join(tensor["shape"]))}
        if needed - set(values) - {p["name"] for p in self.op._numbers if "default" in p}:
            # A size that was solved for holds only for these very sizes, and `int` guards them.
            [int(size) for tensor in tensors for size in tensor.shape]
        values = {**binding.values, **values}
        lengths: dict[str, Any] = {}
        results = []
        for tensor in outputs:
            shape: list[Any] = []
            for axis, length in zip(tensor["shape"], _lengths(tensor)):
                if length and length not in lengths:
                    lengths[length] = torch.library.get_ctx().new_dynamic_size()
                is_leading = axis == binding.ellipsis and not length
                shape += leading if is_leading else [lengths[length] if length else _compiled(axis)(values)]
            dtype, device = getattr(torch, _TYPES[tensor["type"]]), tensors[0].device if tensors else "cpu"
            made = [torch.empty(shape, dtype=dtype, device=device) for _ in range(tensor.get("count", 1))]
            results.append(made if "count" in tensor else made[0])
        return results[0] if len(results) == 1 else tuple(results) or None

    def save(self, ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        leaves, ctx.structure = torch.utils._pytree.tree_flatten(list(inputs))
        ctx.others = [None if torch.is_tensor(leaf) else leaf for leaf in leaves]
        ctx.save_for_backward(*[leaf if torch.is_tensor(leaf) else None for leaf in leaves])
        ctx.set_materialize_grads(False)

    def backward(self, ctx: Any, *seeds: Any) -> Any:
        op = self.op
        if f"{op.__name__}_grad" not in op.library:
            raise RuntimeError(f"{op.__name__} has no gradient; list its inputs under 'grad'")
        leaves = [other if saved is None else saved for saved, other in zip(ctx.saved_tensors, ctx.others)]
        named = dict(zip(self.names, torch.utils._pytree.tree_unflatten(leaves, ctx.structure)))
        grad = op.grad
        wanted = [output["name"] for output in grad._outputs]
        for name, is_needed in zip(self.names, ctx.needs_input_grad):
            if any(torch.utils._pytree.tree_leaves(is_needed)) and f"d_{name}" not in wanted:
                raise RuntimeError(f"{op.__name__}: '{name}' requires a gradient; list it under 'grad'")
        given = named | {f"d_{output['name']}": seed for output, seed in zip(op._outputs, seeds)}
        results = grad.torch(*[given.get(name) for name in _Operator(grad).names])
        found = dict(zip(wanted, results if len(wanted) > 1 else [results]))
        passed = self.names[: len(ctx.needs_input_grad)]
        return tuple(None if named[name] is None else found.get(f"d_{name}") for name in passed)


def register(op: Op) -> Any:
    operator = _Operator(op)
    name = f"{op.__name__}_{op.library._source.digest[:8]}"
    _library.define(name + operator.schema(), tags=(torch.Tag.pt2_compliant_tag,))
    _library.impl(name, operator.run, "CompositeExplicitAutograd")
    torch.library.register_fake(f"kiln::{name}", operator.fake, lib=_library)
    if not any(tensor["kind"] == "inout" for tensor in op._positional):
        torch.library.register_autograd(
            f"kiln::{name}", operator.backward, setup_context=operator.save, lib=_library
        )
    return getattr(torch.ops.kiln, name).default
