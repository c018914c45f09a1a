"""An op as a call through XLA's foreign function interface, with the gradient that `grad:` makes."""

from __future__ import annotations

import functools
import hashlib
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np

from . import _native
from ._calls import _Plan
from ._libkiln import CALL_ADDRESS
from ._shaped import Shaped
from ._shortcuts import recipe_of

if TYPE_CHECKING:
    from ._ops import Op

jax.ffi.register_ffi_target("kiln", _native.xla_handler(), platform="cpu")
_Named = dict[str, Any]


@functools.cache
def _number_of(op: Op, address: int, position: int) -> int:
    """What stands for one of an op's functions in a compiled program."""
    identity = f"{op.library._source.digest} {op.__name__} {position}"
    number = int.from_bytes(hashlib.sha256(identity.encode()).digest()[:8], "little", signed=True)
    _native.register_xla_function(number, address, CALL_ADDRESS, op, op.__name__)
    return number


def _as_operand(number: Any, is_real: bool) -> Any:
    number = jnp.asarray(number)
    if number.ndim or not is_real and jnp.issubdtype(number.dtype, jnp.inexact):
        raise TypeError(
            f"an attr must be one {'number' if is_real else 'integer'}, not {number.dtype}{number.shape}"
        )
    if is_real:
        return number if number.dtype == np.float64 else number.astype(np.float32)
    return number if number.dtype.itemsize >= 4 else number.astype(np.int32)


def _plan(op: Op, operands: _Named, fixed: _Named) -> _Plan:
    for tensor in op._tensors:
        is_given_output = tensor["kind"] == "output" and tensor["name"] in operands
        if is_given_output or {"count", "strides", "length", "lengths"} & set(tensor):
            raise TypeError(
                f"{op.__name__}: JAX cannot pass '{tensor['name']}'; it has no lists, views, "
                "lengths from the data or outputs to write into"
            )
    given = [operands.get(tensor["name"]) for tensor in op._tensors]
    arrays = [None if array is None else Shaped(array.dtype.name, array.shape) for array in given]
    return op.library._callers["cpu"].plan(op.__name__, arrays, {name: fixed.get(name) for name in op._sizes})


def _call(op: Op, fixed: _Named, operands: _Named) -> list[Any]:
    """Gives the outputs, and then the new values of the inouts. `fixed` has the static numbers."""
    plan = _plan(op, operands, fixed)
    plan.attrs = [
        (place, name, fixed.get(name, default), convert) for place, name, default, convert in plan.attrs
    ]
    reals = {p["name"]: "f" in p["type"] for p in plan.function["parameters"] if "shape" not in p}
    values = [_as_operand(value, reals[name]) if name in reals else value for name, value in operands.items()]
    positions = {name: at for at, name in enumerate(operands)}
    inouts = [t["name"] for t in op._positional if t["kind"] == "inout" and t["name"] in operands]
    results = {op._tensors[at]["name"]: make() for at, make in plan.makers} | {n: operands[n] for n in inouts}
    aliases = {positions[name]: list(results).index(name) for name in inouts}
    positions |= {name: len(values) + at for at, name in enumerate(results)}
    types = [jax.ShapeDtypeStruct(result.shape, jnp.dtype(result.dtype)) for result in results.values()]
    if any(jax.dtypes.canonicalize_dtype(each.dtype) != each.dtype for each in types):
        raise TypeError(f"{op.__name__} gives 64 bits, which JAX would cut; set jax_enable_x64, or cast")
    number = _number_of(op, plan.function["address"], op._functions.index(plan.function))
    call = jax.ffi.ffi_call("kiln", types, input_output_aliases=aliases, vmap_method="sequential")
    recipe = np.array(recipe_of(plan, positions), np.int64)
    return list(call(*values, function=np.array([number], np.int64), recipe=recipe))


def _differentiable(op: Op, fixed: _Named) -> Any:
    def forward(operands: _Named) -> tuple[list[Any], _Named]:
        values = {name: primal.value for name, primal in operands.items()}
        wanted = {output["name"] for output in op.grad._outputs}
        for name, primal in operands.items():
            if primal.perturbed and f"d_{name}" not in wanted:
                raise TypeError(f"{op.__name__}: '{name}' is differentiated; list it under 'grad'")
        return _call(op, fixed, values), values

    def backward(operands: _Named, seeds: list[Any]) -> tuple[_Named]:
        grad = op.grad
        given = {
            f"d_{output['name']}": seed
            for output, seed in zip(op._outputs, seeds)
            if not isinstance(seed, jax.custom_derivatives.SymbolicZero)
            and f"d_{output['name']}" in grad._names
        }
        found = dict(zip((output["name"] for output in grad._outputs), _call(grad, fixed, operands | given)))
        return ({name: found.get(f"d_{name}") for name in operands},)

    function = jax.custom_vjp(functools.partial(_call, op, fixed))
    function.defvjp(forward, backward, symbolic_zeros=True)
    return function


class JaxOp:
    """Arrays cannot change, so the new values of inouts are returned after the outputs."""

    def __init__(self, op: Op) -> None:
        self.op, self.array = op, jax.Array
        self.with_fixed = jax.jit(self.trace, static_argnums=0)
        self.with_arrays = jax.jit(lambda *arrays: self.trace((), op._named(arrays, {})))

    def trace(self, fixed: tuple[tuple[str, Any], ...], operands: _Named) -> Any:
        op = self.op
        operands = {name: value for name, value in operands.items() if value is not None}
        has_grad = f"{op.__name__}_grad" in op.library and all(t["kind"] == "input" for t in op._positional)
        function = _differentiable(op, dict(fixed)) if has_grad else functools.partial(_call, op, dict(fixed))
        results = function(operands)
        return results[0] if len(results) == 1 else tuple(results)

    def __call__(self, named: _Named) -> Any:
        numbers = {*self.op._sizes, *self.op._attrs}
        fixed = {
            name: value.item() if hasattr(value, "item") else value
            for name, value in named.items()
            if name in numbers and (name in self.op._sizes or not isinstance(value, jax.Array))
        }
        operands = {name: value for name, value in named.items() if name not in fixed}
        return self.with_fixed(
            tuple((name, value) for name, value in fixed.items() if value is not None), operands
        )
