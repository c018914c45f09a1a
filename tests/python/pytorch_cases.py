"""The bodies that pytorch_test.py holds to PyTorch, and the arguments at their edges."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from itertools import product
from math import inf, nan
from typing import Any

import torch
import torch.nn.functional as F

Arguments = tuple[Any, ...]


class Held(Enum):
    """Which of the value and the gradient must be PyTorch's. The gradient is finite in any case."""

    NEITHER = 0
    GRADIENT = auto()
    BOTH = auto()


@dataclass
class Case:
    """`inputs` declares each argument. Those of type T are differentiated, if the reference can be."""

    body: str
    reference: Callable[..., Any]
    inputs: dict[str, str]
    samples: Callable[[torch.dtype], Iterator[Arguments]]
    held: Held = Held.BOTH


def limits(dtype: torch.dtype) -> torch.finfo:
    """f64 gets those of f32, since no wider type could overrule an overflow of PyTorch's."""
    return torch.finfo(torch.float32 if dtype == torch.float64 else dtype)


def edges(dtype: torch.dtype) -> list[float]:
    info = limits(dtype)
    sizes = [0, info.tiny, info.tiny**0.75, info.eps, 0.5, 1, 2, 3, 6, 10, 20, 21, 50, 100, 1000]
    return [nan] + [s * x for x in [*sizes, info.max**0.4, info.max**0.75, info.max, inf] for s in (1, -1)]


def singles(dtype: torch.dtype) -> Iterator[Arguments]:
    yield (edges(dtype),)
    yield ([],)


def pairs_of(firsts: list[float], seconds: list[float]) -> Arguments:
    return tuple(zip(*product(firsts, seconds)))


def pairs(dtype: torch.dtype) -> Iterator[Arguments]:
    yield pairs_of(edges(dtype), edges(dtype))


def probabilities(dtype: torch.dtype) -> Iterator[Arguments]:
    info = torch.finfo(dtype)
    yield pairs_of([0, 1e-37, 1e-13, 1e-5, 0.25, 0.5, 1 - info.eps, 1], [0, 0.25, 1])


def logits(dtype: torch.dtype) -> Iterator[Arguments]:
    yield pairs_of(edges(dtype), [0, 0.25, 1])


def few_pairs(dtype: torch.dtype) -> Iterator[Arguments]:
    yield from (([0, 0.5, 1], [0, 0.25, 1]), ([0.5], [0.5]), ([], []))


def edge_rows(dtype: torch.dtype) -> list[list[float]]:
    info = limits(dtype)
    huge = info.max**0.4
    rows: list[list[float]] = [[x] * 4 for x in (0, 1, 0.1, -3, info.tiny, 64, inf, -inf)]
    rows += [[x, 1, -2, 0.5] for x in (3, 0, 1, 1000, huge, -huge, inf, -inf, nan)]
    return [*rows, [0, 0, 2, 3], [-inf, -inf, 1, -inf], [inf, -inf, inf, 0], [info.tiny**0.4, 0, 0, 0]]


def rows(dtype: torch.dtype) -> Iterator[Arguments]:
    yield from (([row],) for row in edge_rows(dtype))
    yield from (([[x]],) for x in (0, 2, inf, -inf))
    yield (torch.zeros(0, 4),)


def rows_or_none(dtype: torch.dtype) -> Iterator[Arguments]:
    yield from rows(dtype)
    yield (torch.zeros(2, 0),)


def classes(dtype: torch.dtype) -> Iterator[Arguments]:
    for row, target in product(edge_rows(dtype), ([0, 1], [2, -100], [-100, 1], [-100, -100])):
        yield [row, [1, 2, 3, 4]], target
    yield from (([[1, 2]], [target]) for target in (-1, 2))
    yield from (([[5]], [0]), (torch.zeros(0, 4), []))


def images(dtype: torch.dtype) -> Iterator[Arguments]:
    for row in edge_rows(dtype):
        yield ([[[row, row[::-1], row], [[1, 5, 5, 2], [5, 0, 5, 2], [-1, -1, 2, 2]]]],)
    yield (torch.zeros(0, 2, 3, 4),)


def lines(dtype: torch.dtype) -> Iterator[Arguments]:
    yield from (([[row, [1, 5, 5, 2]]],) for row in edge_rows(dtype))
    yield (torch.zeros(0, 2, 4),)


def followed_by(samples: Callable[[torch.dtype], Iterator[Arguments]], *rest: Any) -> Any:
    return lambda dtype: ((*first, *rest) for first in samples(dtype))


def wide_rows(dtype: torch.dtype) -> Iterator[Arguments]:
    yield from (([row],) for row in edge_rows(dtype))


def tables(dtype: torch.dtype) -> Iterator[Arguments]:
    yield from ((ids, edge_rows(dtype)) for ids in ([0, 7, 7, 16], [], [99]))


def halfway(dtype: torch.dtype) -> Iterator[Arguments]:
    yield ([0, 0.125, 0.375, -0.125, 30.875, 31.125, -32.625, -33, 1000, -1000],)


def attentions(dtype: torch.dtype) -> Iterator[Arguments]:
    query, key, value = [[[1, 2], [0, -1]]], [[[1, 0], [2, 1], [0, 0]]], [[[1, 2], [3, 4], [5, 7]]]
    for row in ([0, 0, 0], [-inf, 0, 1], [-inf] * 3, [-10000.0] * 3):
        yield query, key, value, [row, [0, -inf, 0]]
    yield query, torch.zeros(1, 0, 2), torch.zeros(1, 0, 2), torch.zeros(2, 0)


ROWS, PAIR = {"x": "T[M, N]"}, {"x": "T[N]", "z": "T[N]"}
LINES, IMAGES = {"x": "T[B, 2, N]"}, {"x": "T[B, 2, H, W]"}
FOUR, TWO = [1, -2, 0, 0.5], [2, 0]


def same_call(name: str, settings: str = "") -> tuple[str, Callable[..., Any]]:
    """An op whose settings are spelt as PyTorch's, and the function for them."""
    function = getattr(F, name, None) or getattr(torch, name)
    keywords = eval(f"dict({settings.replace('axis', 'dim').replace('keepdims', 'keepdim')})")
    return f"{name}({{}}{settings and ', '}{settings})", lambda *inputs: function(*inputs, **keywords)


def alike(inputs: dict[str, str], samples: Any, *calls: str) -> Iterator[Case]:
    """Each call is a name, and after a space its settings."""
    for call in calls:
        body, reference = same_call(*call.split(" ", 1))
        yield Case(body.format(", ".join(inputs)), reference, inputs, samples)


def activations() -> Iterator[Case]:
    names = "relu relu6 leaky_relu elu selu gelu silu mish softplus softsign logsigmoid hardtanh"
    settings = ["gelu approximate='tanh'", "softplus beta=2, threshold=6", "elu alpha=0.3"]
    settings += ["leaky_relu negative_slope=0.0", "hardtanh min_val=0.5, max_val=0.5"]
    yield from alike({"x": "T[N]"}, singles, *names.split(), "hardsigmoid", "hardswish", *settings)
    yield Case("glu(stack([x, z]), axis=0)[0]", lambda *x: F.glu(torch.stack(x), 0)[0], PAIR, pairs)
    yield from alike(ROWS, rows_or_none, "softmax axis=-1", "log_softmax axis=-1", "logsumexp axis=-1")


def losses() -> Iterator[Case]:
    each = " reduction='none'"
    distances = ["mse_loss", "l1_loss", "huber_loss"]
    yield from alike(PAIR, pairs, *(name + each for name in distances), f"huber_loss delta=2.0,{each}")
    yield from alike(PAIR, probabilities, "binary_cross_entropy" + each)
    yield from alike(PAIR, logits, "binary_cross_entropy_with_logits" + each)
    yield from alike(PAIR, few_pairs, *distances, "binary_cross_entropy", "l1_loss reduction='sum'")
    for name in ("nll_loss", "cross_entropy"):
        yield from alike(ROWS | {"z": "i64[M]"}, classes, name, name + each, name + " reduction='sum'")


def trained(x: Any, w: Any, b: Any) -> Any:
    mean, variance = torch.zeros_like(w), torch.ones_like(w)
    y = F.batch_norm(x, mean, variance, w, b, training=True)
    return y, torch.cat([mean, variance])


def norms() -> Iterator[Case]:
    scaled = {"x": "T[M, 4]", "w": "T[4]"}
    yield Case("layer_norm(x)", lambda x: F.layer_norm(x, x.shape[1:]), ROWS, rows_or_none)
    yield Case("rms_norm(x)", lambda x: F.rms_norm(x, x.shape[1:], eps=1e-6), ROWS, rows_or_none)
    samples = followed_by(wide_rows, FOUR)
    yield Case("layer_norm(x, w, w)", lambda x, w: F.layer_norm(x, (4,), w, w), scaled, samples)
    yield Case("rms_norm(x, w)", lambda x, w: F.rms_norm(x, (4,), w, 1e-6), scaled, samples)
    inputs, samples = LINES | {"w": "T[2]", "b": "T[2]"}, followed_by(lines, TWO, [1, -1])
    references: dict[str, Callable[..., Any]] = {
        "group_norm(x, w, b, num_groups=1)": lambda x, w, b: F.group_norm(x, 1, w, b),
        "instance_norm(x, w, b)": lambda x, w, b: F.group_norm(x, 2, w, b),
        "batch_norm(x, zeros(2, T), T(arange(2)), w, b)": lambda x, w, b: F.batch_norm(
            x, x.new_zeros(2), x.new_tensor([0, 1]), w, b
        ),
    }
    yield from (Case(body, reference, inputs, samples) for body, reference in references.items())
    training = "m, v = zeros(2, T), ones(2, T); h = batch_norm_training(x, w, b, m, v); "
    batches = followed_by(lambda dtype: iter([*lines(dtype), ([[[1], [2]]],)]), TWO, [1, -1])
    yield Case(training + "h", lambda *x: trained(*x)[0], inputs, batches)
    yield Case(training + "concatenate([m, v])", lambda *x: trained(*x)[1], inputs, batches)


def stepped(optimizer: Any, names: list[str], settings: str) -> Callable[..., Any]:
    """The parameter and its state after two steps."""

    def reference(gradient: Any, start: Any) -> Any:
        parameter = start.detach().clone()
        parameter.grad = gradient.detach()
        stepper = optimizer([parameter], **eval(f"dict({settings})"))
        stepper.step()
        stepper.step()
        return torch.stack([parameter, *(stepper.state[parameter][name] for name in names)])

    return reference


def updates(dtype: torch.dtype) -> Iterator[Arguments]:
    yield pairs_of([0, torch.finfo(dtype).tiny, 1e-4, -0.5, 3, 100, nan], [0, 1, -2, -inf])


def optimizers() -> Iterator[Case]:
    moments = ["exp_avg", "exp_avg_sq"]
    for name, optimizer, state, settings in (
        ("sgd", torch.optim.SGD, [], "lr=0.1"),
        ("sgd_momentum", torch.optim.SGD, ["momentum_buffer"], "lr=0.1, momentum=0.9"),
        ("sgd_momentum", torch.optim.SGD, ["momentum_buffer"], "lr=0.1, momentum=0.9, nesterov=True"),
        ("rmsprop", torch.optim.RMSprop, ["square_avg"], "lr=0.01"),
        ("adam", torch.optim.Adam, moments, "lr=0.1"),
        ("adamw", torch.optim.AdamW, moments, "lr=0.1"),
    ):
        for given in (settings, settings + ", weight_decay=0.25"):
            names = ", ".join(["z", *state])
            counts = (", step=1", ", step=2") if state == moments else ("", "")
            steps = [f"{name}_step(x, {names}, {given}{count})" for count in counts]
            body = [
                *(f"{each} = zeros_like(z)" for each in state),
                "z = copy(z)",
                *steps,
                f"stack([{names}])",
            ]
            yield Case("; ".join(body), stepped(optimizer, state, given), PAIR, updates)


def attending(keywords: Callable[[Any], dict[str, Any]]) -> Callable[..., Any]:
    return lambda q, k, v, mask: F.scaled_dot_product_attention(q, k, v, **keywords(mask))


def rotated(x: Any, cos: Any, sin: Any) -> Any:
    a, b = x.chunk(2, -1)
    return torch.cat([a * cos - b * sin, a * sin + b * cos], -1)


def quantized(x: Any) -> Any:
    steps = torch.quantize_per_tensor(x.detach().float(), 0.25, 3, torch.qint8)
    return steps.dequantize().to(x.dtype)


def layers() -> Iterator[Case]:
    window = "kernel_size=2, stride=1, padding=1"
    for rank, inputs, samples in ((1, LINES, lines), (2, IMAGES, images)):
        yield from alike(inputs, samples, f"max_pool{rank}d kernel_size=2", f"max_pool{rank}d {window}")
        yield from alike(inputs, samples, f"max_pool{rank}d kernel_size=2, stride=1, dilation=2")
        yield from alike(inputs, samples, f"avg_pool{rank}d {window}")
        yield from alike(inputs, samples, f"avg_pool{rank}d {window}, count_include_pad=False")
    yield from alike(IMAGES, images, "adaptive_avg_pool2d output_size=(2, 3)")
    filters = [[[1, 0], [-2, 3]]]
    yield from alike(LINES | {"w": "T[1, 2, 2]"}, followed_by(lines, filters), "conv1d padding=1")
    samples = followed_by(images, [filters, filters])
    yield from alike(IMAGES | {"w": "T[2, 1, 2, 2]"}, samples, "conv2d stride=2, padding=1, groups=2")
    samples = followed_by(wide_rows, [FOUR], [1])
    yield from alike({"x": "T[M, K]", "w": "T[N, K]", "b": "T[N]"}, samples, "linear")
    yield from alike({"x": "i64[K]", "w": "T[M, N]"}, tables, "embedding")
    for p, training in ((0, True), (1, True), (0.5, False)):
        body, reference = same_call("dropout", f"p={p}, training={training}")
        yield Case(body.format("x, seed=1"), reference, {"x": "T[N]"}, singles)
    inputs = {"x": "T[M, 4]", "cos": "T[2]", "sin": "T[2]"}
    yield Case("rotary_embedding(x, cos, sin)", rotated, inputs, followed_by(wide_rows, [1, 0], [0, -1]))
    yield Case("dequantize(quantize(x, 0.25, 3), 0.25, 3)", quantized, {"x": "T[N]"}, halfway)
    inputs = {"q": "T[B, L, E]", "k": "T[B, S, E]", "v": "T[B, S, E]", "mask": "T[L, S]"}
    yield from alike(inputs, attentions, "scaled_dot_product_attention")
    for settings, keywords in (
        ("mask > -1", lambda mask: {"attn_mask": mask > -1}),
        ("is_causal=True, scale=0.0", lambda mask: {"is_causal": True, "scale": 0.0}),
    ):
        yield Case(
            f"scaled_dot_product_attention(q, k, v, {settings})", attending(keywords), inputs, attentions
        )


def sequences(gates: int) -> Callable[[torch.dtype], Iterator[Arguments]]:
    def samples(dtype: torch.dtype) -> Iterator[Arguments]:
        numbers = (torch.arange(64) * 7 % 11 - 5) / 8
        weights = [numbers[: gates * 4].reshape(-1, 2), numbers[1 : gates * 4 + 1].reshape(-1, 2)]
        for x in (numbers[:24], numbers[:4], numbers[:8] * 8):
            yield x.reshape(-1, 2, 2), *weights, numbers[: gates * 2], [[1, -2], [0, 0.5]]

    return samples


def recurring(name: str) -> Callable[..., Any]:
    def reference(x: Any, w: Any, r: Any, b: Any, h: Any) -> Any:
        state = (h[None], -h[None]) if name == "lstm" else h[None]
        return getattr(torch, name)(x, state, [w, r, b, b / 2], True, 1, 0.0, False, False, False)[0]

    return reference


def systems(dtype: torch.dtype) -> Iterator[Arguments]:
    for batch, size in ((0, 2), (1, 0), (1, 1), (9, 3), (2, 18)):
        numbers = (torch.arange(batch * size * size).reshape(batch, size, size) * 7 % 11 - 5) / 32
        yield numbers + numbers.mT + 4 * torch.eye(size), numbers[..., :2] * 8


def widened(function: Callable[..., Any]) -> Callable[..., Any]:
    """For what PyTorch lacks in half types."""
    return lambda *x: function(*(each.double() for each in x)).to(x[0].dtype)


def loops() -> Iterator[Case]:
    for name, gates, state in (("lstm", 4, "h, -h"), ("gru", 3, "h")):
        weights = f"T[{2 * gates}, 2]"
        inputs = {"x": "T[L, 2, 2]", "w": weights, "r": weights, "b": f"T[{2 * gates}]", "h": "T[2, 2]"}
        yield Case(f"{name}(x, w, r, b, b / 2, {state})[0]", recurring(name), inputs, sequences(gates))
    references: dict[str, Callable[..., Any]] = {
        "cholesky((a + a.mT) / 2) @ b": lambda a, b: torch.linalg.cholesky((a + a.mT) / 2) @ b,
        "solve_triangular(a, b, upper=True)": lambda a, b: torch.linalg.solve_triangular(a, b, upper=True),
    }
    inputs = {"a": "T[B, N, N]", "b": "T[B, N, K]"}
    yield from (Case(body, widened(reference), inputs, systems) for body, reference in references.items())


def functions() -> Iterator[Case]:
    unary = """negative positive abs sign square reciprocal sqrt rsqrt floor ceil trunc round exp exp2 expm1
        log log2 log10 log1p sigmoid erf sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh arccosh
        arctanh deg2rad rad2deg nan_to_num"""
    for name in unary.split():
        yield Case(f"{name}(x)", getattr(torch, name), {"x": "T[N]"}, singles, Held.GRADIENT)
    for power in (0, 1, 2, 3, 0.5, -1, 1.5, -0.5):
        yield Case(f"x ** {power}", lambda x, power=power: x**power, {"x": "T[N]"}, singles, Held.GRADIENT)
    for base in (0, 2):
        yield Case(f"{base} ** x", lambda x, base=base: base**x, {"x": "T[N]"}, singles, Held.GRADIENT)
    yield Case("clip(x, -1, 1)", lambda x: x.clip(-1, 1), {"x": "T[N]"}, singles, Held.NEITHER)
    for name in ("fmax", "fmin"):  # as in clip, kiln shares the gradient of a tie
        yield Case(f"{name}(x, z)", getattr(torch, name), PAIR, pairs, Held.NEITHER)
    binary = "multiply divide remainder fmod pow maximum minimum copysign hypot logaddexp arctan2"
    for name in binary.split():
        yield Case(f"{name}(x, z)", getattr(torch, name), PAIR, pairs, Held.GRADIENT)
    references: dict[str, Callable[..., Any]] = {
        f"{name}(x, axis=1)": lambda x, name=name: getattr(torch, name)(x, 1)
        for name in ("sum", "prod", "mean", "amax", "amin", "cumsum", "cumprod")
    }
    for name, ddof in product(("var", "std"), (0, 1)):
        references[f"{name}(x, axis=1, ddof={ddof})"] = lambda x, name=name, ddof=ddof: getattr(torch, name)(
            x, 1, correction=ddof
        )
    yield from (Case(body, reference, ROWS, rows, Held.GRADIENT) for body, reference in references.items())


def all_cases() -> list[Case]:
    return [*activations(), *losses(), *norms(), *layers(), *optimizers(), *loops(), *functions()]
