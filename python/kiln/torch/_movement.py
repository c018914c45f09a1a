"""Views, copies, new tensors, gathers and scatters."""

from __future__ import annotations

import itertools
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true

from ._table import Site, handles
from ._text import Real, Value, along, axis_of, cast, number, numbers, require, type_of, working_type


def _spread(site: Site, expression: str) -> str:
    return f"broadcast_to({expression}, {numbers(site.out.shape)})"


def _position(position: Any, size: Any) -> Any:
    """From the start, where it may count from the end."""
    if statically_known_true(position >= 0):
        return position
    require(position < 0, "a position has an unknown sign")
    return position + size


def _range(size: Any, start: Any, end: Any, step: Any, count: Any) -> str:
    require(isinstance(step, int), "its step is not fixed")
    first = torch.sym_max(_position(start or 0, size), 0)
    return f"{number(first)}:{number(first + (count - 1) * step + 1)}" + f":{step}" * (step != 1)


@handles("alias clone detach lift_fresh_copy")
def _copy(site: Site, x: Value, **settings: Any) -> str:
    return x


@handles("view view_copy _unsafe_view reshape squeeze squeeze.dim squeeze.dims unsqueeze")
def _reshape(site: Site, x: Value, *how: Any) -> str:
    return f"reshape({x}, {numbers(site.out.shape)})"


@handles("expand")
def _expand(site: Site, x: Value, size: Any, implicit: bool = False) -> str:
    return _spread(site, x)


@handles("copy")
def _fill_with(site: Site, target: Value, x: Value, non_blocking: bool = False) -> str:
    return _spread(site, f"reshape({x}, {numbers(x.shape[max(x.ndim - target.ndim, 0) :])})")


@handles("permute permute_copy")
def _permute(site: Site, x: Value, dims: list[int]) -> str:
    return f"transpose({x}, {numbers(axis_of(dim, x) for dim in dims)})" if x.ndim > 1 else x


@handles("slice.Tensor")
def _slice(site: Site, x: Value, dim: int = 0, start: Any = None, end: Any = None, step: Any = 1) -> str:
    return along(x, dim, _range(x.shape[dim], start, end, step, site.out.shape[dim]))


@handles("select.int")
def _select(site: Site, x: Value, dim: int, index: Any) -> str:
    return along(x, dim, number(_position(index, x.shape[dim])))


@handles("split_with_sizes")
def _split(site: Site, x: Value, sizes: list[Any], dim: int = 0) -> list[str]:
    ends = list(itertools.accumulate(sizes))
    return [along(x, dim, f"{number(start)}:{number(end)}") for start, end in zip([0, *ends], ends)]


@handles("slice_scatter")
def _store_slice(
    site: Site, x: Value, part: Value, dim: int = 0, start: Any = None, end: Any = None, step: Any = 1
) -> str:
    result = Value(site.let("whole", f"copy({x})"), x.fake)
    place = along(result, dim, _range(x.shape[dim], start, end, step, part.shape[dim]))
    site.lines.append(f"{place} = {cast(part, x.dtype)}")
    return result


@handles("select_scatter")
def _store_at(site: Site, x: Value, part: Value, dim: int, index: Any) -> str:
    result = Value(site.let("whole", f"copy({x})"), x.fake)
    site.lines.append(f"{_select(site, result, dim, index)} = {cast(part, x.dtype)}")
    return result


@handles("cat")
def _concatenate(site: Site, parts: list[Value], dim: int = 0) -> str:
    return f"concatenate(({', '.join(cast(part, site.out.dtype) for part in parts)},), {dim})"


@handles("flip")
def _flip(site: Site, x: Value, dims: list[int]) -> str:
    return f"flip({x}, {numbers(axis_of(dim, x) for dim in dims)})" if dims and x.ndim else x


@handles("repeat")
def _tile(site: Site, x: Value, repeats: list[Any]) -> str:
    return f"tile({x}, {numbers(repeats)})" if repeats else x


@handles("constant_pad_nd")
def _pad(site: Site, x: Value, pad: list[Any], value: Any = 0) -> str:
    pairs = [(0, 0)] * (x.ndim - len(pad) // 2) + list(zip(pad[::2], pad[1::2]))[::-1]
    widths = ", ".join(numbers(torch.sym_max(width, 0) for width in pair) for pair in pairs)
    padded = f"pad({x}, ({widths},), constant_values={cast(value, x.dtype)})"
    if all(statically_known_true(width >= 0) for width in pad):
        return padded if x.ndim else x
    starts = [torch.sym_max(-before, 0) for before, _ in pairs]
    cuts = (f"{number(start)}:{number(start + size)}" for start, size in zip(starts, site.out.shape))
    return f"{padded}[{', '.join(cuts)}]"


@handles("full")
def _full(site: Site, size: Any, value: Any, **settings: Any) -> str:
    return _spread(site, cast(value, site.out.dtype))


@handles("full_like")
def _full_like(site: Site, like: Value, value: Any, **settings: Any) -> str:
    return _full(site, None, value)


@handles("scalar_tensor")
def _scalar(site: Site, value: Any, **settings: Any) -> str:
    return cast(value, site.out.dtype)


@handles("empty.memory_format empty_strided empty_permuted")
def _empty(site: Site, *how: Any, **settings: Any) -> str:
    return _full(site, None, 0)


@handles("arange arange.start arange.start_step")
def _count(site: Site, *bounds: Any, **settings: Any) -> str:
    start, step = bounds[0] if len(bounds) > 1 else 0, bounds[2] if len(bounds) > 2 else 1
    dtype = torch.float64 if any(isinstance(bound, (float, Real)) for bound in (start, step)) else torch.int64
    return (
        f"{cast(start, dtype)} + {cast(step, dtype)} * {type_of(dtype)}(arange({number(site.out.shape[0])}))"
    )


@handles("embedding")
def _embed(site: Site, table: Value, indices: Value, *settings: Any) -> str:
    return f"{table}[{_unwrapped(indices)}]"


def _unwrapped(indices: Value) -> str:
    """A negative position is an error here, and does not count from the end."""
    return f"where({indices} < 0, {torch.iinfo(indices.dtype).max}, {indices})"


@handles("index_select")
def _take(site: Site, x: Value, dim: int, indices: Value) -> str:
    require(x.ndim > 0, "it indexes one number")
    return f"take({x}, reshape({_unwrapped(indices)}, -1), {axis_of(dim, x)})"


def _subscripts(indices: list[Value | None]) -> str:
    require(
        all(each is None or each.dtype not in (torch.bool, torch.uint8) for each in indices), "it has a mask"
    )
    return ", ".join(":" if each is None else each for each in indices)


@handles("index.Tensor _unsafe_index.Tensor")
def _index(site: Site, x: Value, indices: list[Value | None]) -> str:
    return f"{x}[{_subscripts(indices)}]"


@handles("index_put _unsafe_index_put")
def _put(site: Site, x: Value, indices: list[Value | None], values: Value, accumulate: bool = False) -> str:
    if (
        len(indices) == 1
        and indices[0]
        and indices[0].dtype == torch.bool
        and not values.ndim
        and not accumulate
    ):
        mask = f"reshape({indices[0]}, {numbers([*indices[0].shape] + [1] * (x.ndim - indices[0].ndim))})"
        return f"where({mask}, {cast(values, x.dtype)}, {x})"
    dtype = working_type(x.dtype) if accumulate else x.dtype
    result = site.let("whole", f"copy({cast(x, dtype)})")
    site.lines.append(f"{result}[{_subscripts(indices)}] {'+' * accumulate}= {cast(values, dtype)}")
    return result


def _places(site: Site, x: Value, dim: int, indices: Value) -> str:
    """The subscripts of `x` for each of the indices, as `gather` and `scatter` have them."""
    require(x.ndim > 0 and indices.ndim > 0, "it indexes one number")
    ones = [1] * x.ndim
    return ", ".join(
        _unwrapped(indices)
        if axis == axis_of(dim, x)
        else f"reshape(arange({number(size)}), {numbers([*ones[:axis], size, *ones[axis + 1 :]])})"
        for axis, size in enumerate(indices.shape)
    )


@handles("gather")
def _gather(site: Site, x: Value, dim: int, indices: Value, sparse_grad: bool = False) -> str:
    return f"{x}[{_places(site, x, dim, indices)}]"


def _scatter(site: Site, x: Value, dim: int, indices: Value, source: Any, adds: bool) -> str:
    dtype = working_type(x.dtype) if adds else x.dtype
    result, places = site.let("whole", f"copy({cast(x, dtype)})"), _places(site, x, dim, indices)
    cuts = f"[{', '.join(f':{number(size)}' for size in indices.shape)}]" * isinstance(source, Value)
    site.lines.append(f"{result}[{places}] {'+' * adds}= {cast(source, dtype)}{cuts}")
    return result


@handles("scatter.src scatter.value")
def _scatter_over(site: Site, x: Value, dim: int, indices: Value, source: Any) -> str:
    return _scatter(site, x, dim, indices, source, False)


@handles("scatter_add")
def _scatter_onto(site: Site, x: Value, dim: int, indices: Value, source: Value) -> str:
    return _scatter(site, x, dim, indices, source, True)
