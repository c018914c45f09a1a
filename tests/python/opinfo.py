"""Holds the backend of torch.compile to eager PyTorch on the samples of PyTorch's own OpInfo database.

Needs torch and expecttest. Exits with 1 if a result is wrong.
"""

from __future__ import annotations

import argparse
import collections
import itertools
import re
import sys
import warnings
from typing import Any

import torch
from kiln.torch import Backend
from kiln.torch._decompositions import decompositions
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.compilers import nop
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_flatten, tree_leaves, tree_map_only, tree_unflatten

# Their results are not defined, or not the same from call to call.
UNDEFINED = re.compile(r"empty|resize_|jiterator|_lowrank|as_strided")


def difference(got: Any, wanted: Any) -> str | None:
    try:
        for a, b in zip(tree_leaves(got), tree_leaves(wanted), strict=True):
            is_half = torch.is_tensor(b) and b.dtype in (torch.float16, torch.bfloat16)
            is_float = torch.is_tensor(b) and (b.is_floating_point() or b.is_complex())
            tolerance = 3e-2 if is_half else 2e-4 if is_float else 0
            scale = (
                float(b.abs().nan_to_num(0, 0, 0).max())
                if is_float and b.layout == torch.strided and b.numel()
                else 0
            )
            torch.testing.assert_close(
                a, b, rtol=tolerance, atol=tolerance * max(scale / 16, 0.1), equal_nan=True
            )
    except (AssertionError, ValueError) as error:
        return " ".join(str(error).split())[:160]
    return None


def run(function: Any, tensors: list[torch.Tensor], with_grad: bool) -> Any:
    """The results, the arguments afterwards, and perhaps their gradients."""
    tensors = tree_map_only(torch.Tensor, torch._dynamo.utils.clone_input, tensors)
    torch.manual_seed(1)
    results = function(*tensors)
    roots = [
        t for t in tree_leaves(results) if torch.is_tensor(t) and t.requires_grad and t.is_floating_point()
    ]
    leaves = [tensor for tensor in tensors if tensor.requires_grad]
    if not (with_grad and roots and leaves):
        return results, tensors
    seeds = [torch.linspace(0.5, 1.5, t.numel()).reshape(t.shape).to(t.dtype) for t in roots]
    return results, torch.autograd.grad(roots, leaves, seeds, allow_unused=True, materialize_grads=True)


def judge(op: Any, sample: Any, options: argparse.Namespace) -> tuple[str, str]:
    leaves, structure = tree_flatten((sample.input, sample.args, sample.kwargs))
    tensors = [leaf for leaf in leaves if torch.is_tensor(leaf)]

    def function(*given: torch.Tensor) -> Any:
        rest = iter(given)
        first, arguments, keywords = tree_unflatten(
            [next(rest) if torch.is_tensor(x) else x for x in leaves], structure
        )
        return op.op(first, *arguments, **keywords)

    def compiled(backend: Any) -> Any:
        torch._dynamo.reset()
        return run(torch.compile(function, backend=backend, dynamic=options.dynamic), tensors, options.grad)

    backend = Backend(no_cache=True)
    try:
        wanted = run(function, tensors, options.grad)
    except Exception:  # a sample that PyTorch itself cannot run
        return "skipped", ""
    try:
        problem = difference(compiled(backend), wanted)
    except Exception as error:
        problem = f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
    if not problem:
        verdict = "left" if backend.left else "compiled" if backend.descriptions else "trivial"
        return verdict, "; ".join(f"{name}: {reason}" for name, reason in backend.left.items())
    try:  # the same decomposed graph, run by PyTorch
        if not difference(compiled(aot_autograd(fw_compiler=nop, decompositions=decompositions())), wanted):
            return "WRONG", problem
    except Exception:
        pass
    return "untraceable", problem


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only operators whose names match")
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--samples", type=int, default=3, help="the most for each operator")
    parser.add_argument("--share", default="0/1", help="as in 1/4, the second of each four operators")
    parser.add_argument("--dynamic", action="store_true")
    parser.add_argument("--grad", action="store_true")
    parser.add_argument("--verbose", action="store_true", help="say what is left to PyTorch")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    dtype, (part, parts) = getattr(torch, options.dtype), map(int, options.share.split("/"))
    counts: collections.Counter[str] = collections.Counter()
    for op in [op for op in op_db if re.search(options.pattern, op.full_name)][part::parts]:
        if dtype not in op.supported_dtypes("cpu") or UNDEFINED.search(op.full_name):
            continue
        with_grad = options.grad and op.supports_autograd and dtype in op.supported_backward_dtypes("cpu")
        samples = list(itertools.islice(op.sample_inputs("cpu", dtype, requires_grad=with_grad), 400))
        chosen = samples[:: -max(len(samples) // options.samples, 1)][: options.samples]
        verdicts = dict(judge(op, sample, options) for sample in chosen)
        worst = next(
            (each for each in ("WRONG", "untraceable", "left", "compiled", "trivial") if each in verdicts),
            "skipped",
        )
        counts[worst] += 1
        if worst == "WRONG" or options.verbose and worst in ("left", "untraceable"):
            print(f"{op.full_name}: {worst}: {verdicts[worst]}", flush=True)
    print(", ".join(f"{count} {verdict}" for verdict, count in counts.most_common()))
    return int("WRONG" in counts)


if __name__ == "__main__":
    sys.exit(main())
