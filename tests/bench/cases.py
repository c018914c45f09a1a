"""What the language means, case by case. Most are kinds of fault that other compilers have shipped."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

LENGTHS = (0, 1, 2, 15, 16, 17, 67, 1000, 70001)


@dataclass
class Case:
    """An op that must compile. `signature` is "inputs -> outputs", with `;` between tensors."""

    signature: str
    body: str
    reference: str = ""  # NumPy statements; by default the body itself
    sizes: list[dict[str, Any]] = field(default_factory=lambda: [{"N": n} for n in LENGTHS])
    given: dict[str, str] = field(default_factory=dict)  # values, repeated to fill the tensor
    bounds: dict[str, list[float]] = field(default_factory=dict)
    extra: dict[str, Any] = field(default_factory=dict)  # further keys of the op
    exact: bool = False  # the reference keeps the input types, and the bits must agree
    ulps: float = 0  # else a bound on each element's error; else TOLERANCE
    refused: str = "False"  # at which sizes the call must return a non-zero status


@dataclass
class Mistake:
    """A description that must be refused, at the line marked `# here`, with a message that matches `word`."""

    text: str
    word: str


def grid(names: str, *rows: tuple[int, ...]) -> list[dict[str, Any]]:
    return [dict(zip(names.split(), row)) for row in rows]


def unary(
    expression: str, values: str, source: str = "f32", result: str = "f32", reference: str = "", **how: Any
) -> Case:
    signature = f"x: {source}[N] -> y: {result}[N]"
    return Case(signature, f"y = {expression}", reference and f"y = {reference}", given={"x": values}, **how)


def binary(expression: str, a: str, b: str, dtype: str, result: str = "") -> Case:
    signature = f"a: {dtype}[N]; b: {dtype}[N] -> y: {result or dtype}[N]"
    return Case(signature, f"y = {expression}", given={"a": a, "b": b}, exact=True)


def chains(dtype: str) -> Case:
    """Each integer operation, followed by each that would notice stray bits above its result."""
    firsts = """-a; abs(a); ~a; a + b; a - b; a * b; -(a * b); a // b; a % b; a // 3; a << (b & 7); a >> (b & 7);
                a << 3; maximum(a, b); a * b + a"""
    seconds = "i64({})", "i64({} < b)", "i64({} >> 1)", "i64({} // 5)", "i64(f32({}))", "i64(minimum({}, b))"
    results = [second.format(f"({first.strip()})") for first in firsts.split(";") for second in seconds]
    limits = f"np.iinfo({dtype}(0).dtype)"
    edges = f"[0, 1, 2, 7, -1, -2, {limits}.min, {limits}.min + 1, {limits}.max, {limits}.max // 2 + 1]"
    return Case(
        f"a: {dtype}[N]; b: {dtype}[N] -> " + "; ".join(f"y{i}: i64[N]" for i in range(len(results))),
        "\n".join(f"y{i} = {result}" for i, result in enumerate(results)),
        sizes=[{"N": 100}],
        given={"a": edges, "b": f"repeat({edges}, 10)"},
        exact=True,
    )


def accurate(function: str, low: float, high: float) -> Case:
    sweep = f"concatenate([linspace({low}, {high}, 40000), geomspace(1e-30, 1, 9999), -geomspace(1e-30, 1, 9999), [nan, inf, -inf, 0, -0.0, 1e-40, -1e-40, 3e38, -3e38]])"
    return unary(f"{function}(x)", sweep, ulps=3.5, sizes=[{"N": 60007}])


def mistake(word: str, body: str, x: str = "f32[M, N]", y: str = "f32[M, N]") -> Mistake:
    head = (
        f"ops:\n  f:\n    inputs:\n      x: {x}\n      w: f32[K]\n    outputs:\n      y: {y}\n    body: |\n"
    )
    return Mistake(head + "".join(f"      {line}\n" for line in body.splitlines()), word)


ROWS = grid("M N", (0, 5), (1, 1), (3, 2), (7, 17), (33, 64), (2, 70001), (5003, 3), (129, 515))
ATTEND = "e = exp(s - max(s, axis=-1, keepdims=True))\ny = e / sum(e, axis=-1, keepdims=True) @ v"
SOFTMAX = "e = exp(x - max(x, axis=-1, keepdims=True))\ny = e / sum(e, axis=-1, keepdims=True)"
PRODUCTS = grid("M K N", (1, 1, 1), (3, 0, 4), (1, 300, 77), (77, 300, 1), (13, 17, 19), (130, 517, 259))
LARGE_PRODUCTS = grid("M K N", (1100, 200, 2056), (2056, 72, 1104), (56, 40, 20000), (1101, 33, 2057))
INT_A, INT_B = "[-7, 7, -2**31, 15, -2**31, 0, 9]", "[2, -2, -1, 0, 1, -3, 4]"

CASES: dict[str, Case | Mistake] = {
    # Casts go only where no value changes.
    "cast_through_half": unary("f32(f16(x))", "[2049, 0.1, 70000, 1e-8, -0.0, nan]", exact=True),
    "cast_through_bf16": unary("f32(bf16(x))", "[257, 259, 0.1, 3.4e38, 1e-39, nan]", exact=True),
    "cast_through_int": unary("bool(i32(x))", "[-0.2, 0.9, 1.5]", result="bool", exact=True),
    "cast_through_single": unary("f64(f32(x))", "[16777217, 0.1]", "f64", "f64", exact=True),
    "cast_through_unsigned": unary("i64(u32(x))", "[-1, 5, -2**31]", "i32", "i64", exact=True),
    "cast_half_round_trip": unary("f16(f32(x))", "arange(65536).astype(uint16).view(float16)", "f16", "f16", exact=True),
    "cast_double_to_half_once": unary("f16(x)", "[1 + 2.0**-11 + 2.0**-30, 0.1]", "f64", "f16", exact=True),
    "cast_saturates": unary("u8(x)", "[-1.5, -0.5, 1.5, 255.9, 300, nan, inf]", result="u8", reference="clip(trunc(nan_to_num(x)), 0, 255)"),
    "cast_int_to_bool": unary("bool(x)", "[256, 0, -1, 2]", "i32", "bool", exact=True),
    # Folding keeps NaN, infinity and the sign of zero.
    "fold_times_zero": unary("x * 0", "[nan, inf, -2, 3]", exact=True),
    "fold_plus_zero": unary("1 / (ceil(x) + 0)", "[-0.5, 2]", exact=True),
    "fold_negation": unary("1 / -x", "[0.0, -0.0, 4]", exact=True),
    "fold_self_difference": unary("x - x", "[nan, inf, 1]", exact=True),
    "fold_root_of_square": unary("sqrt(x * x)", "[1e20, -3, 1e-30]", exact=True),
    "fold_round_ties": unary("round(x) + round(f32(2.5)) * round(f32(0.5))", "[0.5, 1.5, 2.5, -3.5, 8388609]", exact=True),
    "fold_division_by_constant": unary("x / 3", "arange(1000)", exact=True),
    # Integers wrap, floor and never trap.
    "int_floor_division": binary("a // b", INT_A, INT_B, "i32"),
    "int_modulo": binary("a % b", INT_A, INT_B, "i32"),
    "int_common_factor": unary("(-3 * (x + 5)) // 6", "[0, 1, -6, 715827882]", "i32", "i32", exact=True),
    "int_wraps_before_compare": unary("-x < 4", "[6, 0, 253]", "u8", "bool", exact=True),
    "int_wraps_before_widening": binary("i32(a * b)", "[6, -128]", "[25, -1]", "i8", "i32"),
    "int_wide_shifts": binary("(a << b) ^ (a >> b)", "[-5, 5, 1]", "[0, 31, 32, 40, 3]", "i32"),
    **{f"int_chains_{dtype}": chains(dtype) for dtype in "i8 u8 i16 u16 i32 u32".split()},
    "int_sum_widens": Case("x: i8[N]; m: bool[N] -> s: i64[]; c: i64[]", "s = sum(x)\nc = sum(m)", bounds={"x": [50, 127]}),
    # Mathematical functions.
    "math_exp": accurate("exp", -104, 89),
    "math_expm1": accurate("expm1", -20, 89),
    "math_log": accurate("log", 0, 50),
    "math_log1p": accurate("log1p", -1, 50),
    "math_tanh": accurate("tanh", -12, 12),
    "math_erf": accurate("erf", -5, 5),
    "math_sin": accurate("sin", -1e5, 1e5),
    "math_sigmoid": accurate("sigmoid", -104, 80),
    "math_power": Case("a: f32[N]; b: f32[N] -> y: f32[N]", "y = a ** b", given={"a": "[-2, 0, 1, 1.0001, -8, 9, nan]", "b": "[3, 0, nan, 5e4, 0.5, -0.5, 0]"}, ulps=3.5),
    "math_maximum_nan": binary("maximum(a, b)", "[nan, 1, 3]", "[1, nan, -inf]", "f32"),
    # Reductions.
    "reduce_softmax": Case("x: f32[M, N] -> y: f32[M, N]", SOFTMAX, sizes=ROWS),
    "reduce_softmax_masked": Case("x: f32[M, N] -> y: f32[M, N]", SOFTMAX, sizes=grid("M N", (3, 200)), given={"x": "[-inf] * 198 + [0, 0] + [-inf] * 200"}),
    "reduce_one_value_per_name": Case("x: f32[M, N] -> y: f32[M, N]", "z = x * 1.7e14\ne = exp(z - max(z, axis=-1, keepdims=True))\ny = e / sum(e, axis=-1, keepdims=True)", sizes=grid("M N", (2, 2), (2, 64)), given={"x": "[1.1, 0.5]"}),
    "reduce_variance_offset": Case("x: f32[M, N] -> y: f32[M]", "y = var(x, axis=1)", sizes=grid("M N", (3, 4), (3, 64)), given={"x": "[80000, 80001, 80002, 80003]"}),
    "reduce_long_sum": Case("x: f32[N] -> y: f32[]", "y = sum(x)", sizes=[{"N": 0}, {"N": 30000000}], given={"x": "full(N, 0.1)"}),
    "reduce_columns": Case("x: f32[M, N] -> y: f32[N]", "y = sum(x, axis=0)", sizes=ROWS),
    "reduce_outer_and_inner": Case("x: bf16[A, B, C] -> y: f32[B]", "y = mean(x * x, axis=(0, 2))", sizes=grid("A B C", (1, 1, 1), (5, 33, 7), (40, 3, 300))),
    "reduce_argmax_ties": Case("x: i32[M, N] -> y: i64[M]", "y = argmax(x, axis=1)", sizes=ROWS, bounds={"x": [0, 3]}),
    "reduce_argmax_nan": Case("x: f32[N] -> y: i64[]; top: f32[]", "y = argmax(x)\ntop = max(x)", sizes=[{"N": 5}, {"N": 300}], given={"x": "[2, 7, 4, nan, 1]"}),
    "reduce_argmin_logical_order": Case("x: f32[M, N] -> y: i64[]", "y = argmin(transpose(x) + 0.5)", sizes=ROWS[1:]),
    "reduce_cumsum": Case("x: bool[M, N] -> y: i64[M, N]", "y = cumsum(x, axis=1)", sizes=ROWS),
    # Movement and index notation.
    "index_broadcast": Case("a: f32[M, 1]; b: f32[N]; c: f32[] -> y: f32[M, N]", "y = where(a > b, a, b) * c", sizes=ROWS),
    "index_slices": Case("x: i32[2 * N + 1] -> y: i32[N]", "y = x[1::2] - x[:-1:2][::-1]"),
    "index_reshape_transpose": Case("x: i16[A, B * C] -> y: i16[C * A, B]", "y = reshape(transpose(reshape(x, (A, B, C)), (2, 0, 1)), (C * A, B))", sizes=grid("A B C", (1, 1, 1), (3, 5, 7), (32, 17, 48))),
    "index_concatenate_pad": Case("a: f32[M, N]; b: f32[M, 3] -> y: f32[M + 1, N + 5]", "y = pad(concatenate([a, b], axis=1), ((1, 0), (0, 2)), constant_values=-1)", sizes=ROWS, exact=True),
    "index_guarded_read": Case("x: f32[N] -> y: f32[N]", "y[i] = x[i] - (x[i - 1] if i > 0 else 0)", "y = diff(x, prepend=0)"),
    "index_gather": Case("t: f32[9, N]; ids: i32[M] -> y: f32[M, N]", "y[i, j] = t[ids[i], j]", "y = t[ids]", sizes=ROWS, bounds={"ids": [-9, 9]}),
    "index_gather_out_of_range": Case("t: f32[9]; ids: i64[N] -> y: f32[N]", "y[i] = t[ids[i]]", "y = t[ids]", sizes=grid("N", (3,), (70001,), (40,)), given={"ids": "[0] * (N - 1) + [8 if N == 40 else 2**32]"}, refused="N != 40"),
    "index_scatter_collisions": Case("x: f32[M, N]; ids: i64[M] -> y: f32[4, N]", "y[ids[i], j] += x[i, j]", "y = zeros((4, N))\nadd.at(y, ids, x)", sizes=ROWS, bounds={"ids": [0, 4]}),
    "index_in_place_reverse": Case("x: f32[N] -> x: f32[N]", "x = x[::-1] * 2", exact=True),
    "index_in_place_old_value": Case("w: f32[N]; g: f32[N] -> w: f32[N]; before: f32[N]", "old = w\nw = w - g\nbefore = old", exact=True),
    # Contractions.
    "product_matmul": Case("a: f32[M, K]; b: f32[K, N]; c: f32[N] -> y: f32[M, N]", "y = tanh(a @ b * 0.1 + c)", sizes=PRODUCTS),
    "product_transposed_bf16": Case("a: bf16[K, M]; b: bf16[N, K] -> y: f32[M, N]", "y = transpose(a) @ transpose(b)", sizes=PRODUCTS),
    "product_large_f32": Case("a: f32[M, K]; b: f32[K, N] -> y: f32[M, N]", "y = a @ b", sizes=LARGE_PRODUCTS),
    "product_large_bf16": Case("a: bf16[M, K]; b: bf16[K, N] -> y: f32[M, N]", "y = a @ b", sizes=LARGE_PRODUCTS),
    "product_large_transposed": Case("a: f16[K, M]; b: f16[N, K] -> y: f16[M, N]", "y = a.T @ b.T", sizes=LARGE_PRODUCTS),
    "product_int8": Case("a: u8[M, K]; b: i8[K, N] -> y: i32[M, N]", "y = i32(a) @ i32(b)", sizes=PRODUCTS, bounds={"a": [0, 256], "b": [-128, 128]}),
    "product_min_plus": Case("a: f32[M, K]; b: f32[K, N] -> y: f32[M, N]", "y[i, j] = min(a[i, k] + b[k, j] for k in range(K))", "y = min(a[:, :, None] + b, axis=1)", sizes=PRODUCTS[2:]),
    "product_strided_conv": Case("x: f32[C, 2 * L + 1]; w: f32[O, C, 3] -> y: f32[O, L]", "y[o, i] = sum(x[c, 2 * i + r] * w[o, c, r] for c in range(C) for r in range(3))", "y = w[:, :, 0] @ x[:, :-1:2] + w[:, :, 1] @ x[:, 1::2] + w[:, :, 2] @ x[:, 2::2]", sizes=grid("C L O", (1, 1, 1), (3, 50, 20), (35, 17, 66))),
    "product_causal_attention": Case("q: f32[S, D]; k: f32[S, D]; v: f32[S, D] -> y: f32[S, D]", "s = where(arange(S)[:, None] >= arange(S), q @ transpose(k) * 0.125, -inf)\ne = exp(s - max(s, axis=-1, keepdims=True))\ny = e / sum(e, axis=-1, keepdims=True) @ v", sizes=grid("S D", (1, 1), (37, 24), (300, 64))),
    "product_attention_bf16": Case("q: bf16[H, L, 64]; k: bf16[H, S, 64]; v: bf16[H, S, 64] -> y: bf16[H, L, 64]", "s = q @ swapaxes(k, 1, 2) * 0.125\n" + ATTEND, sizes=grid("H L S", (1, 1, 1), (2, 70, 130), (2, 1, 1500), (3, 1, 9000), (16, 1100, 1300))),
    "product_causal_f16": Case("q: f16[H, S, 64]; k: f16[H, S, 64]; v: f16[H, S, 64] -> y: f16[H, S, 64]", "s = where(arange(S)[:, None] >= arange(S), q @ swapaxes(k, 1, 2) * 0.125, -inf)\n" + ATTEND, sizes=grid("H S", (1, 1), (2, 200), (9, 2100))),
    "product_paged_attention": Case("q: f16[L, 32]; keys: f16[9, 16, 32]; values: f16[9, 16, 32]; at: i32[P] -> y: f32[L, 32]", "s = q @ reshape(keys[at], (-1, 32)).T * 0.25\nv = reshape(values[at], (-1, 32))\n" + ATTEND, sizes=grid("L P", (1, 1), (20, 7), (300, 200)), bounds={"at": [0, 9]}),
    "product_int8_weights": Case("x: bf16[M, K]; w: i8[N, K]; s: f32[N] -> y: f32[M, N]", "y = x @ (f32(w) * s[:, None]).T", sizes=PRODUCTS + LARGE_PRODUCTS),
    # Updates in part, ragged ranges and recurrences.
    "ragged_append": Case("k: f32[T, D]; cache: f32[CAP, D] -> cache: f32[CAP, D]", "cache[pos + t, d] = k[t, d]", "cache[pos : pos + T] = k", sizes=grid("T D CAP pos", (2, 19, 8, 0), (2, 19, 8, 6), (2, 19, 8, 7), (1, 19, 8, -1)), extra={"attrs": {"pos": "i64"}}, refused="pos in (7, -1)", exact=True),
    "ragged_segments": Case("x: f32[R]; at: i32[S + 1] -> y: f32[S]", "y[s] = sum(x[r] for r in range(at[s], at[s + 1]))", "y = [sum(x[a:b]) for a, b in zip(at, at[1:])]", sizes=grid("R S", (100, 4)), given={"at": "[0, 3, 3, 40, 99]", "x": "[*range(99), nan]"}),
    "ragged_recurrence": Case("a: f32[T, D]; b: f32[T, D] -> h: f32[T, D]", "h[t, d] = a[t, d] * (h[t - 1, d] if t > 0 else 0) + b[t, d]", "h = b.copy()\nfor t in range(1, T): h[t] += a[t] * h[t - 1]", sizes=grid("T D", (0, 3), (1, 1), (50, 37)), bounds={"a": [0, 1]}),
    # Guards choose a variant, never a result.
    "guard_boundaries": Case("x: f32[M, N] -> y: f32[M, N]", SOFTMAX, sizes=grid("M N", (1, 64), (2, 64), (2, 63), (2, 48), (2, 8), (2, 9), (0, 64), (9, 1)), extra={"specialize": ["M == 1 and N == 64", "N % 16 == 0", "N <= 8", "N in (9, 65)"]}),
    "guard_flag": Case("x: f32[N] -> y: f32[N]", "y = x * scale if training else x", sizes=grid("N training", (40, True), (40, False)), extra={"attrs": {"training": "bool = False", "scale": "f32 = 1.5"}, "specialize": ["not training"]}),
    "guard_requirement": Case("x: f32[N] -> y: f32[N]", "y = x", sizes=grid("N", (6,), (8,)), extra={"require": ["N % 4 == 0"]}, refused="N == 6"),
    "guard_optional_absent": Case("x: f32[N]; b: f32[N]? -> y: f32[N]", "y = x if b is None else x + b", sizes=[{"N": 40}], given={"b": "None"}),
    "guard_optional_present": Case("x: f32[N]; b: f32[N]? -> y: f32[N]", "y = x if b is None else x + b", sizes=[{"N": 40}]),
    # Gradients.
    "grad_rms_norm": Case("x: f32[M, N]; w: f32[N] -> y: f32[M, N]", "y = x * rsqrt(mean(x * x, axis=-1, keepdims=True) + 1e-6) * w", sizes=grid("M N", (3, 19)), extra={"grad": ["x", "w"]}),
    "grad_matmul_softmax": Case("a: f32[M, K]; b: f32[K, N] -> y: f32[M, N]", "x = a @ b\n" + SOFTMAX, sizes=grid("M K N", (4, 5, 18)), extra={"grad": ["a", "b"]}),
    "grad_gather": Case("t: f32[5, N]; ids: i64[M] -> y: f32[M, N]", "y[i, j] = tanh(t[ids[i], j])", "y = tanh(t[ids])", sizes=grid("M N", (12, 7)), bounds={"ids": [0, 5]}, extra={"grad": ["t"]}),
    # Mistakes get one located message that names the cause.
    "mistake_unknown_function": mistake(r"\bsqrt\b", "t = x\ny = sqrtt(t)  # here"),
    "mistake_unknown_name": mistake("weight", "y = x * weight  # here"),
    "mistake_broadcast": mistake("K", "t = x * 2\ny = t + w  # here"),
    "mistake_output_shape": mistake(r"\[M\]", "y = sum(x, axis=1)  # here"),
    "mistake_axis": mistake("axis", "y = x - sum(x, axis=2, keepdims=True)  # here"),
    "mistake_lossy_store": mistake("i32", "y = x / 2  # here", y="i32[M, N]"),
    "mistake_read_past_end": mistake("bounds", "y[i, j] = x[i, j + 1]  # here"),
    "mistake_max_of_two": mistake("maximum", "y = max(x, x * x)  # here"),
    "mistake_flow_mapping": Mistake("ops:\n  f:\n    inputs: {x: f32[M, N]}  # here\n    outputs: [y]\n    body: y = x", "quot"),
    "mistake_duplicate_key": Mistake("ops:\n  f:\n    inputs:\n      x: f32[N]\n      x: f64[N]  # here\n    outputs: [y]\n    body: y = x", "duplicate"),
    "mistake_misspelt_key": Mistake("ops:\n  f:\n    imputs:  # here\n      x: f32[N]\n    outputs: [y]\n    body: y = x", "inputs"),
    "mistake_unassigned_output": Mistake("ops:\n  f:\n    inputs:\n      x: f32[N]\n    outputs:\n      y: f32[N]\n      extra: f32[N]  # here\n    body: y = x", "extra"),
}  # fmt: skip
