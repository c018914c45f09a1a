"""Products, convolutions, pools and attention."""

from __future__ import annotations

import math
from typing import Any

import torch

from ._elementwise import promoted
from ._table import Site, handles
from ._text import Value, cast, number, numbers, require, type_of, working_type

_PLACES, _TAPS, _PHASES = ("i", "j", "k"), ("r", "t", "u"), ("p", "q", "v")


@handles("mm bmm")
def _product(site: Site, a: Value, b: Value) -> str:
    return f"{a} @ {b}"


@handles("addmm")
def _affine(site: Site, bias: Value, a: Value, b: Value, beta: Any = 1, alpha: Any = 1) -> str:
    bias_text, beta_text, alpha_text = promoted(site, bias, beta, alpha)
    product = f"{a} @ {b}" if number(alpha) in ("1", "1.0") else f"{alpha_text} * ({a} @ {b})"
    if number(beta) in ("0", "0.0"):
        return product
    return f"{product} + {bias_text if number(beta) in ('1', '1.0') else f'{beta_text} * {bias_text}'}"


def _each(setting: Any, count: int) -> list[Any]:
    setting = [setting] if isinstance(setting, int) else list(setting)
    require(all(isinstance(each, int) for each in setting), "a setting is not fixed")
    return setting * count if len(setting) == 1 else setting  # type: ignore[no-any-return]


def _padded(site: Site, x: str, widths: Any, fill: str = "0") -> str:
    pairs = "".join(f", {numbers(pair)}" for pair in widths)
    return site.let("padded", f"pad({x}, ((0, 0), (0, 0){pairs}), constant_values={fill})")


def _loops(counts: Any) -> str:
    return "".join(f" for {tap} in range({count})" for tap, count in zip(_TAPS, counts))


def _reach(stride: list[int], dilation: list[int]) -> str:
    return ", ".join(f"{s} * {i} + {d} * {r}" for s, i, d, r in zip(stride, _PLACES, dilation, _TAPS))


def _convolve(site: Site, x: Value, w: Value, stride: Any, padding: Any, dilation: Any, groups: int) -> str:
    count, outputs, inputs = x.ndim - 2, number(w.shape[0] // groups), number(w.shape[1])
    padded = _padded(site, x, [(width, width) for width in padding])
    axes = [number(x.shape[0]), str(groups), outputs, *map(number, site.out.shape[2:])]
    sums = site.declare("sums", working_type(x.dtype), axes)
    site.lines.append(
        f"{sums}[n, g, o, {', '.join(_PLACES[:count])}] = sum({padded}[n, g * {inputs} + c, "
        f"{_reach(stride, dilation)}] * {w}[g * {outputs} + o, c, {', '.join(_TAPS[:count])}] "
        f"for c in range({inputs}){_loops(map(number, w.shape[2:]))})"
    )
    return f"reshape({sums}, {numbers(site.out.shape)})"


def _convolve_by_phases(site: Site, x: Value, w: Value, stride: Any, padding: Any, groups: int) -> str:
    """A place `stride * i + p` of a transposed convolution takes only every stride-th tap from `p` on."""
    sizes, inputs, outputs = _each(w.shape[2:], 1), number(w.shape[0] // groups), number(w.shape[1])
    lengths = [(size + width + s - 1) // s for size, width, s in zip(site.out.shape[2:], padding, stride)]
    leads = [(size - 1) // s for size, s in zip(sizes, stride)]
    widths = [(lead, torch.sym_max(n - own, 0)) for lead, n, own in zip(leads, lengths, x.shape[2:])]
    padded = _padded(site, x, widths)
    axes = [number(each) for pair in zip(lengths, stride) for each in pair]
    sums = site.declare("sums", working_type(x.dtype), [number(x.shape[0]), str(groups), outputs, *axes])
    places = ", ".join(f"{i}, {p}" for i, p, _ in zip(_PLACES, _PHASES, sizes))
    reach = ", ".join(f"{i} + {lead} - {r}" for i, lead, r in zip(_PLACES, leads, _TAPS))
    taps = ", ".join(f"{s} * {r} + {p}" for s, r, p in zip(stride, _TAPS, _PHASES))
    counts = [
        size // s if size % s == 0 else f"({size + s - 1} - {p}) // {s}"
        for size, s, p in zip(sizes, stride, _PHASES)
    ]
    site.lines.append(
        f"{sums}[n, g, o, {places}] = sum({padded}[n, g * {inputs} + c, {reach}] * "
        f"{w}[g * {inputs} + c, o, {taps}]{_loops(counts)} for c in range({inputs}))"
    )
    whole = numbers([*site.out.shape[:2], *(n * s for n, s in zip(lengths, stride))])
    cuts = ", ".join(f"{width}:{number(width + size)}" for width, size in zip(padding, site.out.shape[2:]))
    return f"reshape({sums}, {whole})[:, :, {cuts}]"


@handles("convolution")
def _convolution(
    site: Site, x: Value, w: Value, bias: Value | None, stride: Any, padding: Any, dilation: Any,
    transposed: bool, output_padding: Any, groups: int,
) -> str:  # fmt: skip
    count = x.ndim - 2
    stride, padding, dilation = (_each(setting, count) for setting in (stride, padding, dilation))
    require(isinstance(groups, int), "its groups are not fixed")
    require(not transposed or set(dilation) == {1}, "it is both transposed and dilated")
    if transposed:
        result = _convolve_by_phases(site, x, w, stride, padding, groups)
    else:
        result = _convolve(site, x, w, stride, padding, dilation, groups)
    return result if bias is None else f"{result} + {bias}[:{', None' * count}]"


def _pool(
    site: Site, x: Value, name: str, fill: str, size: Any, stride: Any, padding: Any, dilation: Any
) -> str:
    """The last axes of `x` are pooled. A window may hang over the padding at the end."""
    count = len(size)
    leading = [math.prod(x.shape[:-count]), 1] if x.ndim == count + 1 else x.shape[:2]
    places = site.out.shape[-count:]
    ends = [(n - 1) * s + (k - 1) * d + 1 for n, s, k, d in zip(places, stride, size, dilation)]
    widths = [(p, torch.sym_max(end - p - own, 0)) for p, end, own in zip(padding, ends, x.shape[-count:])]
    padded = _padded(site, f"reshape({x}, {numbers([*leading, *x.shape[-count:]])})", widths, fill)
    pooled = site.declare("pooled", working_type(x.dtype), [*map(number, [*leading, *places])])
    site.lines.append(
        f"{pooled}[n, c, {', '.join(_PLACES[:count])}] = "
        f"{name}({padded}[n, c, {_reach(stride, dilation)}]{_loops(size)})"
    )
    return f"reshape({pooled}, {numbers(site.out.shape)})"


def _max_pool(count: int) -> Any:
    def handler(
        site: Site,
        x: Value,
        size: Any,
        stride: Any = (),
        padding: Any = 0,
        dilation: Any = 1,
        ceil: bool = False,
    ) -> list[str]:
        require(not site.is_used(1), "its indices are used")
        settings = (_each(setting, count) for setting in (size, stride or size, padding, dilation))
        return [
            _pool(
                site,
                x,
                "max",
                "-inf" if x.dtype.is_floating_point else str(torch.iinfo(x.dtype).min),
                *settings,
            )
        ]

    return handler


def _average_pool(count: int) -> Any:
    def handler(
        site: Site, x: Value, size: Any, stride: Any = (), padding: Any = 0, ceil: bool = False,
        counts_padding: bool = True, divisor: int | None = None,
    ) -> str:  # fmt: skip
        require(x.dtype.is_floating_point, "it averages integers")
        size, stride, padding = (_each(setting, count) for setting in (size, stride or size, padding))
        sums = _pool(site, x, "sum", "0", size, stride, padding, [1] * count)
        if divisor or not ceil and (counts_padding or not any(padding)):
            return f"{sums} / {divisor or math.prod(size)}"
        shares = []
        for axis, (k, s, p) in enumerate(zip(size, stride, padding)):
            spare = p * counts_padding
            start = f"({s} * arange({number(site.out.shape[axis - count])}) - {p})"
            end = number(x.shape[axis - count] + spare)
            inside = f"minimum({start} + {k}, {end}) - maximum({start}, {-spare})"
            shares.append(f"({inside})[:{', None' * (count - 1 - axis)}]")
        return f"{sums} / {type_of(working_type(x.dtype))}({' * '.join(shares)})"

    return handler


for _count in (2, 3):
    handles(f"max_pool{_count}d_with_indices")(_max_pool(_count))
    handles(f"avg_pool{_count}d")(_average_pool(_count))


def _scores(
    site: Site, q: Value, k: Value, dropout: float, causal: bool, mask: Any, scale: Any
) -> tuple[str, str]:
    """Also gives the scale."""
    require(dropout == 0, "it has dropout")
    dtype = working_type(q.dtype)
    factor = f"rsqrt({cast(q.shape[-1], dtype)})" if scale is None else cast(scale, dtype)
    scores = f"{q} @ {_for_each_head(q, k)}.mT * {factor}" + f" + {mask}" * (mask is not None)
    if causal:
        scores = (
            f"where(arange({number(q.shape[-2])})[:, None] >= arange({number(k.shape[-2])}), {scores}, -inf)"
        )
    return site.let("scores", scores), factor


def _for_each_head(q: Value, shared: Value) -> str:
    group = number(q.shape[1] // shared.shape[1])
    return shared if group == "1" else f"repeat({shared}, {group}, axis=1)"


@handles("_scaled_dot_product_flash_attention_for_cpu")
def _attend(
    site: Site, q: Value, k: Value, v: Value, dropout: float = 0, causal: bool = False,
    attn_mask: Any = None, scale: Any = None,
) -> list[str]:  # fmt: skip
    """A query that sees no key gives zeros, and a logsumexp of 0."""
    scores, _ = _scores(site, q, k, dropout, causal, attn_mask, scale)
    lowest = number(torch.finfo(working_type(q.dtype)).min)
    top = site.let("top", f"max({scores}, axis=-1, keepdims=True, initial={lowest})")
    weights = site.let("weights", f"exp({scores} - {top})")
    total = site.let("total", f"sum({weights}, axis=-1, keepdims=True)")
    return [
        f"{weights} / where({total} == 0, 1, {total}) @ {_for_each_head(q, v)}",
        f"where({total} == 0, 0, {top} + log({total}))[..., 0]",
    ]


@handles("_scaled_dot_product_flash_attention_for_cpu_backward")
def _attend_backward(
    site: Site, seed: Value, q: Value, k: Value, v: Value, out: Value, logsumexp: Value, dropout: float,
    causal: bool, attn_mask: Any = None, scale: Any = None,
) -> list[str]:  # fmt: skip
    scores, factor = _scores(site, q, k, dropout, causal, attn_mask, scale)
    weights = site.let("weights", f"exp({scores} - {logsumexp}[..., None])")
    change = f"{seed} @ {_for_each_head(q, v)}.mT - sum({seed} * {out}, axis=-1, keepdims=True)"
    slopes = site.let("slopes", f"{weights} * ({change}) * {factor}")

    def by_group(gradient: str, shared: Value) -> str:
        shape = [*shared.shape[:2], q.shape[1] // shared.shape[1], *shared.shape[2:]]
        return gradient if number(shape[2]) == "1" else f"sum(reshape({gradient}, {numbers(shape)}), axis=2)"

    return [
        f"{slopes} @ {_for_each_head(q, k)}",
        by_group(f"{slopes}.mT @ {q}", k),
        by_group(f"{weights}.mT @ {seed}", v),
    ]
