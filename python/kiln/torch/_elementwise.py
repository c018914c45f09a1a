"""Operators that work element by element, with PyTorch's promotion of types spelt out."""

from __future__ import annotations

import functools
from typing import Any

import torch

from ._table import HANDLERS, Site, handles
from ._text import Real, Value, cast, number, require, working_type

# `{0}` and so on are the operands, in the type that the result is computed in.
_FORMULAS = {
    **{
        name: f"{name}({{0}})"
        for name in """abs acos acosh asin asinh atan atanh ceil cos cosh erf exp exp2 expm1 floor log log10
                       log1p log2 reciprocal round rsqrt sigmoid sin sinh sqrt tan tanh
                       trunc silu mish""".split()
    },
    "neg": "-{0}",
    "sign": "i8({0} > 0) - i8({0} < 0)",
    "relu": "maximum({0}, 0)",
    "mul.Tensor mul.Scalar": "{0} * {1}",
    "div.Tensor div.Scalar true_divide.Tensor": "{0} / {1}",
    "remainder.Tensor remainder.Scalar remainder.Scalar_Tensor": "{0} % {1}",
    "pow.Tensor_Tensor pow.Scalar": "{0} ** {1}",
    "fmod.Tensor fmod.Scalar": "fmod({0}, {1})",
    "copysign.Tensor copysign.Scalar": "copysign({0}, {1})",
    **{name: f"{name}({{0}}, {{1}})" for name in "atan2 fmax fmin hypot maximum minimum".split()},
    "bitwise_left_shift.Tensor bitwise_left_shift.Tensor_Scalar": "{0} << {1}",
    "__lshift__.Tensor __lshift__.Scalar": "{0} << {1}",
    "bitwise_right_shift.Tensor bitwise_right_shift.Tensor_Scalar": "{0} >> {1}",
    "__rshift__.Tensor __rshift__.Scalar": "{0} >> {1}",
    "bitwise_and.Tensor bitwise_and.Scalar": "{0} & {1}",
    "bitwise_or.Tensor bitwise_or.Scalar": "{0} | {1}",
    "bitwise_xor.Tensor bitwise_xor.Scalar": "{0} ^ {1}",
}
_TESTS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}


def promoted(site: Site, *operands: Any) -> list[str]:
    """A tensor goes through the result's type, but a scalar beside halves keeps its digits."""
    dtype, working = site.out.dtype, working_type(site.out.dtype)
    return [
        f"f32({cast(each, dtype)})"
        if isinstance(each, Value) and each.ndim and dtype.is_floating_point and dtype != working
        else cast(each, working)
        for each in operands
    ]


def _apply(formula: str, site: Site, *operands: Any) -> str:
    return formula.format(*promoted(site, *operands))


def _compare(sign: str, site: Site, a: Any, b: Any) -> str:
    like = (
        b.fake
        if isinstance(b, Value)
        else 0.5
        if isinstance(b, Real)
        else 1
        if isinstance(b, torch.SymInt)
        else b
    )
    dtype = torch.result_type(a.fake, like)
    sides = [cast(each, dtype) for each in (a, b)]
    return f" {sign} ".join(f"u8({side})" if dtype == torch.bool else side for side in sides)


def _logical(name: str, site: Site, *operands: Value) -> str:
    return f"{name}({', '.join(cast(operand, torch.bool) for operand in operands)})"


def _classify(name: str, site: Site, x: Value) -> str:
    return f"{name}({x if x.dtype.is_floating_point else cast(x, torch.float32)})"


for _names, _formula in _FORMULAS.items():
    handles(_names)(functools.partial(_apply, _formula))
for _name, _sign in _TESTS.items():
    handles(f"{_name}.Tensor {_name}.Scalar")(functools.partial(_compare, _sign))
for _name in ("logical_and", "logical_or", "logical_xor", "logical_not"):
    handles(_name)(functools.partial(_logical, _name))
for _name in ("isnan", "isinf", "signbit"):
    handles(_name)(functools.partial(_classify, _name))


@handles("add.Tensor add.Scalar")
def _add(site: Site, a: Any, b: Any, alpha: Any = 1) -> str:
    return _apply("{0} + {1}" if number(alpha) == "1" else "{0} + {2} * {1}", site, a, b, alpha)


@handles("sub.Tensor sub.Scalar")
def _subtract(site: Site, a: Any, b: Any, alpha: Any = 1) -> str:
    return _apply("{0} - {1}" if number(alpha) == "1" else "{0} - {2} * {1}", site, a, b, alpha)


@handles("div.Tensor_mode div.Scalar_mode")
def _divide(site: Site, a: Any, b: Any, rounding_mode: str | None) -> str:
    truncated = "trunc({0} / {1})" if site.out.dtype.is_floating_point else "({0} - fmod({0}, {1})) // {1}"
    return _apply({None: "{0} / {1}", "floor": "{0} // {1}", "trunc": truncated}[rounding_mode], site, a, b)


@handles("pow.Tensor_Scalar")
def _power(site: Site, x: Value, exponent: Any) -> str:
    usual = {2: "{0} * {0}", 3: "{0} * {0} * {0}", 0.5: "sqrt({0})", -0.5: "rsqrt({0})", -1: "1 / {0}"}
    is_fixed = isinstance(exponent, (int, float))
    return _apply(usual.get(exponent, "{0} ** {1}") if is_fixed else "{0} ** {1}", site, x, exponent)


@handles("bitwise_not")
def _invert(site: Site, x: Value) -> str:
    return f"~{x}"


@handles("where.self")
def _where(site: Site, condition: Value, a: Value, b: Value) -> str:
    return f"where({cast(condition, torch.bool)}, {cast(a, site.out.dtype)}, {cast(b, site.out.dtype)})"


@handles("clamp clamp.Tensor")
def _clamp(site: Site, x: Value, min: Any = None, max: Any = None) -> str:
    text = promoted(site, x)[0]
    for name, bound in (("maximum", min), ("minimum", max)):
        text = text if bound is None else f"{name}({text}, {promoted(site, bound)[0]})"
    return text


@handles("gelu")
def _gelu(site: Site, x: Value, approximate: str = "none") -> str:
    require(approximate in ("none", "tanh"), "it has an unknown approximation")
    return f"gelu({x}, approximate='{approximate}')"


@handles("_to_copy")
def _convert(site: Site, x: Value, *dtype: Any, **settings: Any) -> str:
    """A float goes to a narrow integer through a wide one, so that it wraps."""
    is_narrow = not site.out.dtype.is_floating_point and site.out.dtype not in (torch.bool, torch.int64)
    return f"i64({x})" if x.dtype.is_floating_point and is_narrow else x


HANDLERS[torch.ops.prims.convert_element_type.default] = _convert
