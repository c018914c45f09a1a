"""The inputs, NumPy references and library peers of the ops in kernels/ops.yaml."""

from dataclasses import dataclass, field

import numpy as np
import scipy.fft
import scipy.ndimage
import scipy.sparse
import scipy.special
import suites
import torch
import torch.nn.functional as F
from ml_dtypes import bfloat16

f32, f64, i32, i64, u8 = np.float32, np.float64, np.int32, np.int64, np.uint8
T = torch.from_numpy
H, W = 1080, 1920
rng = np.random.default_rng(0)
CASES = {}


@dataclass
class Case:
    inputs: list  # kiln's positional arguments
    outputs: dict  # name: (shape, type)
    reference: object  # () -> the outputs
    c: tuple | None = None  # what plain.c's function takes after the inputs and outputs
    peers: dict = field(default_factory=dict)
    attrs: dict = field(default_factory=dict)
    tolerance: float = 1e-4  # of the largest magnitude; integers may be off by its whole part
    results: list | None = None  # for an op that works in place
    spellings: dict = field(default_factory=dict)  # the inputs of the ops whose own differ


def case(*spellings, **variants):
    """Registers a maker for the op of its name, and for other spellings. A variant is other sizes."""

    def register(make):
        for suffix, sizes in (variants or {"": ()}).items():
            for op in (make.__name__, *spellings):
                CASES[op + (":" + suffix if suffix else "")] = (op, make, sizes)

    return register


def aligned(shape, dtype):
    array = suites.aligned(shape, dtype)
    array[...] = 0
    return array


def kept(array, dtype):
    result = aligned(np.shape(array), dtype)
    result[...] = array
    return result


def normal(*shape, dtype=f32, scale=1):
    return kept(scale * rng.standard_normal(shape, f32), dtype)


def uniform(*shape):
    return kept(rng.random(shape, f32), f32)


def ints(low, high, *shape, dtype=u8):
    return kept(rng.integers(low, high, shape), dtype)


def bell(n):
    t = np.exp(-(np.linspace(-2, 2, n) ** 2))
    return f32(t / t.sum())


def smooth(x, taps):
    for axis in (0, 1):
        x = scipy.ndimage.correlate1d(f64(x), f64(taps), axis, mode="nearest")
    return x


# ---- LLM serving


@case("paged_attention_std")
def paged_attention(B=8, HKV=8, G=4, D=128, P=64):
    q, k, v = (
        normal(B, HKV, G, D),
        normal(B * P, HKV, 16, D, dtype=bfloat16),
        normal(B * P, HKV, 16, D, dtype=bfloat16),
    )
    table, lengths = kept(rng.permutation(B * P).reshape(B, P), i32), ints(P * 4, P * 16, B, dtype=i32)

    def reference():
        for b in range(B):
            kk, vv = (
                c[table[b]].astype(f32).swapaxes(0, 1).reshape(HKV, -1, D)[:, : lengths[b]] for c in (k, v)
            )
            yield scipy.special.softmax(q[b] @ kk.mT / D**0.5, axis=-1) @ vv

    return Case(
        [q, k, v, table, lengths],
        {"o": (q.shape, f32)},
        lambda: np.stack(list(reference())),
        (B, HKV, G, D, P),
    )


@case()
def kv_append(B=32, HKV=8, D=128, blocks=256):
    k, v, slots = normal(B, HKV, D), normal(B, HKV, D), kept(rng.permutation(blocks * 16)[:B], i32)
    caches = [aligned((blocks, HKV, 16, D), bfloat16) for _ in "kv"]

    def reference():
        wanted = np.zeros((2, blocks, HKV, 16, D), bfloat16)
        wanted[0][slots // 16, :, slots % 16], wanted[1][slots // 16, :, slots % 16] = k, v
        return tuple(wanted)

    return Case([k, v, slots, *caches], {}, reference, (B, HKV, D), results=caches)


@case()
def rope(tokens=256, heads=32, half=64):
    x, positions = normal(tokens, heads, 2 * half), ints(0, 4096, tokens, dtype=i32)

    def reference():
        z = (x[..., :half] + 1j * x[..., half:]) * np.exp(
            1j * positions[:, None, None] * 1e4 ** (-np.arange(half) / half)
        )
        return np.concatenate([z.real, z.imag], -1)

    return Case([x, positions], {"y": (x.shape, f32)}, reference, (tokens, heads, half), tolerance=1e-3)


@case()
def int4_matvec(N=4096, G=32):
    x, w, scales = normal(G * 128), ints(0, 256, N, G * 64), normal(N, G, dtype=np.float16)
    codes = lambda: np.stack([w & 15, w >> 4], -1).reshape(N, G, 128).astype(f32) - 8
    return Case(
        [x, w, scales], {"y": (N, f32)}, lambda: (codes() * scales[..., None]).reshape(N, -1) @ x, (N, G)
    )


@case("int8_matmul_kn", prefill=(256,), decode=(1,))
def int8_matmul(M, N=2048, K=2048):
    a, w, scale = ints(0, 128, M, K), ints(-128, 128, N, K, dtype=np.int8), normal(N)
    return Case(
        [a, w, scale],
        {"y": ((M, N), f32)},
        lambda: f64(a) @ f64(w).T * scale,
        (M, N, K),
        {"torch": lambda: torch._int_mm(T(a.view(np.int8)), T(w).T) * T(scale)},
        spellings={"int8_matmul_kn": [a, kept(w.T, np.int8), scale]},
    )


@case()
def linear_bf16(M=256, N=2048, K=2048):
    x, w = normal(M, K, dtype=bfloat16), normal(N, K, dtype=bfloat16)
    tx, tw = (T(a.view(np.int16)).view(torch.bfloat16) for a in (x, w))
    return Case(
        [x, w],
        {"y": ((M, N), bfloat16)},
        lambda: f32(x) @ f32(w).T,
        None,
        {"torch": lambda: F.linear(tx, tw)},
        tolerance=1e-2,
    )


@case()
def top_k(B=4, V=128256):
    x = normal(B, V)
    return Case(
        [x],
        {"values": ((B, 50), f32), "ids": ((B, 50), i64)},
        lambda: (-np.sort(-x)[:, :50], np.argsort(-x)[:, :50]),
        (B, V),
        {"torch": lambda: torch.topk(T(x), 50)},
    )


@case()
def top_p(B=4, V=128256):
    x, u = normal(B, V, scale=5), uniform(B)

    def reference():
        p = scipy.special.softmax(x, axis=-1)
        ranked = -np.sort(-p)
        least = np.take_along_axis(ranked, (ranked.cumsum(-1) >= 0.9).argmax(-1)[:, None], -1)
        c = np.where(p >= least, p, 0).cumsum(-1)
        return (c > u[:, None] * c[:, -1:]).argmax(-1)

    return Case([x, u], {"token": (B, i64)}, reference, (aligned((B, V), f32), B, V), {"numpy": reference})


@case()
def grouped_matmul(tokens=512, E=8, K=512, N=512):
    x, w, expert = normal(tokens, K), normal(E, K, N), kept(np.arange(tokens) * E // tokens, i32)
    at = np.searchsorted(expert, np.arange(E + 1))
    reference = lambda: np.concatenate([x[at[e] : at[e + 1]] @ w[e] for e in range(E)])
    return Case(
        [x, w, expert],
        {"y": ((tokens, N), f32)},
        reference,
        None,
        {
            "torch": lambda: torch.cat([T(x[at[e] : at[e + 1]]) @ T(w[e]) for e in range(E)]),
            "numpy": reference,
        },
    )


@case()
def selective_scan(L=512, D=1536):
    u, dt, a, b, c = (
        normal(L, D),
        kept(uniform(L, D) / 10, f32),
        kept(-uniform(D, 16), f32),
        normal(L, 16),
        normal(L, 16),
    )

    def reference(h=0):
        for t in range(L):
            h = np.exp(f64(dt[t, :, None]) * a) * h + (dt[t] * u[t])[:, None] * b[t]
            yield h @ c[t]

    return Case([u, dt, a, b, c], {"y": ((L, D), f32)}, lambda: np.stack(list(reference())), (L, D))


@case()
def cross_entropy_row(V=128256):
    x, target = normal(1, V), ints(0, V, 1, dtype=i64)
    return Case(
        [x, target],
        {"loss": ((), f32)},
        lambda: scipy.special.logsumexp(f64(x)) - x[0, target[0]],
        (V,),
        {"torch": lambda: F.cross_entropy(T(x), T(target))},
    )


# ---- Imaging


@case()
def gaussian_blur():
    x, taps = uniform(H, W), bell(7)
    return Case([x, taps], {"out": ((H, W), f32)}, lambda: smooth(x, taps), (H, W))


@case()
def harris():
    g = uniform(H + 4, W + 4)

    def reference():
        ix, iy = (scipy.ndimage.sobel(f64(g), axis) / 8 for axis in (1, 0))
        xx, yy, xy = (9 * scipy.ndimage.uniform_filter(p, 3)[2:-2, 2:-2] for p in (ix * ix, iy * iy, ix * iy))
        return xx * yy - xy * xy - 0.04 * (xx + yy) ** 2

    return Case([g], {"out": ((H, W), f32)}, reference, (H, W))


@case()
def resize_bilinear(OH=720, OW=1280):
    x = ints(0, 256, H, W, 3)
    resized = lambda t: F.interpolate(t[None].permute(0, 3, 1, 2), (OH, OW), mode="bilinear")[0].permute(
        1, 2, 0
    )
    return Case(
        [x],
        {"out": ((OH, OW, 3), u8)},
        lambda: u8(resized(T(f64(x))).numpy() + 0.5),
        (H, W, OH, OW),
        {"torch": lambda: resized(T(x))},
        tolerance=1,
    )


@case()
def equalize():
    x = kept(np.clip(normal(H, W) * 30 + 100, 0, 255), u8)
    return Case(
        [x],
        {"out": ((H, W), u8)},
        lambda: (np.bincount(x.ravel(), minlength=256).cumsum() * 255 // x.size)[x],
        (x.size,),
    )


@case()
def integral_image():
    x = ints(0, 256, H, W)
    return Case([x], {"out": ((H, W), np.uint32)}, lambda: x.cumsum(1).cumsum(0), (H, W))


# ---- DSP and science


@case()
def fir(n=1 << 20, K=63):
    x, taps = normal(n + K - 1), normal(K)
    return Case([x, taps], {"y": (n, f32)}, lambda: np.convolve(f64(x), taps, "valid"), (x.size, K))


@case()
def stft_power(frames=1000):
    x, window = normal((frames - 1) * 128 + 512), f32(np.hanning(512))
    framed = lambda: np.lib.stride_tricks.sliding_window_view(x, 512)[::128] * window

    def with_torch():
        z = torch.fft.rfft(T(x).unfold(0, 512, 128) * T(window))
        return z.real**2 + z.imag**2

    return Case(
        [x, window],
        {"power": ((frames, 257), f32)},
        lambda: abs(np.fft.rfft(f64(framed()))) ** 2,
        None,
        {"torch": with_torch, "scipy": lambda: abs(scipy.fft.rfft(framed(), workers=-1)) ** 2},
    )


@case()
def fft512(frames=1000):
    re, im = normal(frames, 512), normal(frames, 512)
    z, parts = re + 1j * im, lambda z: (z.real, z.imag)
    return Case(
        [re, im],
        {"yr": (re.shape, f32), "yi": (re.shape, f32)},
        lambda: parts(np.fft.fft(z)),
        None,
        {"torch": lambda: parts(torch.fft.fft(T(z)))},
    )


@case()
def heat3d(n=96, steps=10):
    u = uniform(n, n, n)

    def reference():
        v, m = u.copy(), slice(1, -1)
        for _ in range(steps):
            v[m, m, m] = 0.4 * v[m, m, m] + 0.1 * (
                v[:-2, m, m] + v[2:, m, m] + v[m, :-2, m] + v[m, 2:, m] + v[m, m, :-2] + v[m, m, 2:]
            )
        return v

    return Case(
        [u],
        {"v": (u.shape, f32)},
        reference,
        (aligned(u.shape, f32), n, n, n, steps),
        {"numpy": reference},
        {"steps": steps},
    )


@case(short=(200000, 5), long=(10000, 100))
def spmv(rows, per_row):
    at = kept(np.r_[0, rng.poisson(per_row, rows).cumsum()], i32)
    columns, data, x = ints(0, rows, at[-1], dtype=i32), normal(at[-1]), normal(rows)
    matrix = scipy.sparse.csr_array((data, columns, at), (rows, rows))
    return Case(
        [at, columns, data, x],
        {"y": (rows, f32)},
        lambda: matrix @ f64(x),
        (rows,),
        {"scipy": lambda: matrix @ x},
    )


@case(small=(2048, 8), large=(1, 256))
def cholesky(B, N):
    r = normal(B, N, N)
    a = kept(r @ r.mT + N * np.eye(N), f32)
    return Case(
        [a],
        {"l": (a.shape, f32)},
        lambda: np.linalg.cholesky(f64(a)),
        (B, N),
        {"torch": lambda: torch.linalg.cholesky(T(a))},
    )


@case()
def kmeans_step(N=20000, D=32, K=64):
    x, centres = (
        ints(-8, 8, N, D, dtype=f32),
        ints(-8, 8, K, D, dtype=f32),
    )  # whole numbers, so that ties are exact

    def with_torch():
        labels = torch.addmm((T(centres) ** 2).sum(1), T(x), T(centres).T, alpha=-2).argmin(1)
        return labels, torch.zeros(K, D).index_add_(0, labels, T(x)) / torch.bincount(
            labels, minlength=K
        ).clamp(min=1)[:, None]

    def reference():
        labels = ((centres**2).sum(1) - 2 * x @ centres.T).argmin(1)
        return labels, np.stack([x[labels == k].sum(0) / max((labels == k).sum(), 1) for k in range(K)])

    return Case(
        [x, centres],
        {"labels": (N, i64), "updated": ((K, D), f32)},
        reference,
        (N, D, K),
        {"torch": with_torch},
    )


@case(short=(4096, 32), long=(4, 8192))
def argsort_rows(M, N):
    x = kept(rng.permuted(np.tile(np.arange(N), (M, 1)), axis=1), f32)
    return Case(
        [x],
        {"order": (x.shape, i64)},
        lambda: np.argsort(x, kind="stable"),
        None,
        {"numpy": lambda: np.argsort(x), "torch": lambda: torch.argsort(T(x))},
    )
