"""Operators that reduce, scan or sort along axes."""

from __future__ import annotations

import functools
from typing import Any

import torch

from ._table import Site, handles
from ._text import Value, axis_of, cast, number, numbers, require, working_type


def _axes(x: Value, dim: Any, keepdim: bool = False) -> str:
    """No axes are all axes."""
    dims = [] if dim is None else [dim] if isinstance(dim, int) else dim
    axes = sorted(axis_of(each, x) for each in dims) if dims and x.ndim else range(x.ndim)
    return f", axis={numbers(axes)}" * bool(x.ndim) + ", keepdims=True" * (keepdim and x.ndim > 0)


def _in_result_type(site: Site, x: Value) -> str:
    working = working_type(site.out.dtype)
    return cast(Value(cast(x, site.out.dtype), site.out), working)


def _reduce(
    name: str, site: Site, x: Value, dim: Any = None, keepdim: bool = False, dtype: Any = None
) -> str:
    return f"{name}({_in_result_type(site, x)}{_axes(x, dim, keepdim)})"


def _test(name: str, site: Site, x: Value, dim: Any = None, keepdim: bool = False) -> str:
    return cast(x, torch.bool) if dim == [] else f"{name}({cast(x, torch.bool)}{_axes(x, dim, keepdim)})"


def _find(name: str, site: Site, x: Value, dim: int | None = None, keepdim: bool = False) -> str:
    axis = "" if dim is None or not x.ndim else f", axis={axis_of(dim, x)}"
    found = f"arg{name}({cast(x, working_type(x.dtype))}{axis})"
    return f"reshape({found}, {numbers(site.out.shape)})" if keepdim else found


def _extreme(name: str, site: Site, x: Value, dim: int, keepdim: bool = False) -> list[str]:
    return [_reduce(name, site, x, dim, keepdim), _find(name, site, x, dim, keepdim)]


def _scan(name: str, site: Site, x: Value, dim: int, dtype: Any = None) -> str:
    return f"{name}({_in_result_type(site, x)}, axis={axis_of(dim, x)})" if x.ndim else x


def _softmax(name: str, site: Site, x: Value, dim: int, half_to_float: bool) -> str:
    rows = x if x.ndim else f"{x}[None]"
    return f"{name}({rows}, axis={axis_of(dim, x)}){'[0]' * (not x.ndim)}"


for _name, _names in {
    "sum": "sum sum.dim_IntList",
    "mean": "mean mean.dim",
    "prod": "prod prod.dim_int",
    "max": "max amax",
    "min": "min amin",
}.items():
    handles(_names)(functools.partial(_reduce, _name))
for _name in ("any", "all"):
    handles(f"{_name} {_name}.dim {_name}.dims")(functools.partial(_test, _name))
for _name in ("max", "min"):
    handles(f"arg{_name}")(functools.partial(_find, _name))
    handles(f"{_name}.dim")(functools.partial(_extreme, _name))
for _name in ("cumsum", "cumprod"):
    handles(_name)(functools.partial(_scan, _name))
for _name in ("softmax", "log_softmax"):
    handles(f"_{_name}")(functools.partial(_softmax, _name))


@handles("var_mean.correction")
def _moments(
    site: Site, x: Value, dim: Any = None, correction: Any = None, keepdim: bool = False
) -> list[str]:
    wide = cast(x, working_type(x.dtype))
    center = site.let("center", f"mean({wide}{_axes(x, dim, True)})")
    squares = f"sum(square({wide} - {center}){_axes(x, dim, keepdim)})"
    count = f"{number(x.fake.numel())} // {number(site.out.numel())}"
    freedom = f"maximum(f64({count}) - {number(1 if correction is None else correction)}, 0)"
    return [
        f"{squares} / {cast(Value(freedom, torch.empty((), dtype=torch.float64)), working_type(x.dtype))}",
        f"reshape({center}, {numbers(site.out.shape)})",
    ]


@handles("var.correction")
def _variance(site: Site, *arguments: Any, **settings: Any) -> str:
    return _moments(site, *arguments, **settings)[0]


@handles("sort.stable")
def _sort_stably(
    site: Site, x: Value, stable: bool | None, dim: int = -1, descending: bool = False
) -> list[str]:
    require(x.ndim > 0, "it sorts one number")
    return _top(site, x, x.shape[dim], dim, descending)


@handles("sort")
def _sort(site: Site, x: Value, dim: int = -1, descending: bool = False) -> list[str]:
    return _sort_stably(site, x, True, dim, descending)


@handles("topk")
def _top(site: Site, x: Value, k: Any, dim: int = -1, largest: bool = True, sorted: bool = True) -> list[str]:
    require(x.ndim > 0, "it sorts one number")
    keys = cast(x, working_type(x.dtype))
    found = site.let("top", f"topk({keys}, {number(k)}, axis={axis_of(dim, x)}, largest={largest})")
    return [f"{found}[0]", f"{found}[1]"]
