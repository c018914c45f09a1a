"""Holds the standard ops and the gradients of the language's functions to PyTorch, at their edges.

An element is right if it is PyTorch's in the same type, or PyTorch's in f64, which has less overflow
and rounding. A gradient is free where PyTorch's is not finite. At a NaN it need only be finite, as
PyTorch's vector and scalar code disagree there.
"""

import contextlib
import importlib.util
import json
import unittest
import warnings

from building import build, load

if importlib.util.find_spec("torch"):
    import torch
    from pytorch_cases import Held, all_cases

TYPES = {"f16": "float16", "bf16": "bfloat16", "f32": "float32", "f64": "float64"}
HAVE_F32_CONSTANTS = ("hardsigmoid(", "binary_cross_entropy(")  # in PyTorch, also for f64


def library(ops):
    description = json.dumps({"include": ["std"], "ops": ops})
    return load(build(description, "--emit=python", "--target=native") / "k.py")


def op_of(case):
    *statements, result = case.body.split("; ")
    return {
        "generic": {"T": list(TYPES)},
        "inputs": case.inputs,
        "outputs": ["y"],
        "body": [*statements, f"y = T({result})"],
        "grad": [name for name, kind in case.inputs.items() if kind[0] == "T"],
    }


def seed_like(y):
    return (torch.arange(y.numel()) % 3 * 0.25 + 0.5).reshape(y.shape).to(y.dtype)


def reference(case, inputs, dtype):
    """The value, and then each gradient."""
    inputs = [x.to(dtype, copy=True).requires_grad_() if x.is_floating_point() else x for x in inputs]
    y = case.reference(*inputs)
    if not y.requires_grad:
        return [y]
    leaves = [x for x in inputs if x.requires_grad]
    return [y.detach(), *torch.autograd.grad(y, leaves, seed_like(y), materialize_grads=True)]


def is_near(case, got, wanted):
    tolerance = torch.finfo(got.dtype).eps * (2 if got.element_size() == 2 else 32)
    if case.body.startswith(HAVE_F32_CONSTANTS):
        tolerance = max(tolerance, torch.finfo(torch.float32).eps)
    return torch.isclose(got.double(), wanted.to(got.dtype).double(), tolerance, tolerance, equal_nan=True)


def results_of(k, name, inputs, count):
    y = getattr(k, name)(*inputs)
    gradients = getattr(k, name + "_grad")(*inputs, seed_like(y)) if count > 1 else ()
    return [y, *(gradients if isinstance(gradients, tuple) else [gradients])]


def differences(k, name, case, inputs, dtype):
    try:
        exact, same = reference(case, inputs, torch.float64), reference(case, inputs, dtype)
    except (IndexError, RuntimeError, ValueError) as refusal:
        with contextlib.suppress(k.KilnError):
            getattr(k, name)(*inputs)
            yield f"PyTorch refuses {inputs}: {refusal}"
        return
    try:
        results = results_of(k, name, inputs, len(same))
    except k.KilnError as refusal:
        yield f"kiln refuses {inputs}: {refusal}"
        return
    for at, (got, wanted, wide) in enumerate(zip(results, same, exact, strict=True)):
        is_elementwise = all(x.ndim == 1 and x.shape == got.shape[-1:] for x in inputs)
        is_right = is_near(case, got, wanted) | is_near(case, got, wide)
        if at:
            nans = [x.isnan() if is_elementwise else x.isnan().any() for x in inputs]
            is_loose = torch.stack(nans).any(0) | (case.held is Held.NEITHER)
            is_right |= ~wanted.isfinite() | (is_loose & got.isfinite())
        if (at or case.held is Held.BOTH) and not is_right.all():
            shown = [x.expand_as(got)[~is_right] if is_elementwise else x for x in inputs]
            shown = [x.flatten()[:12].tolist() for x in (*shown, got[~is_right], wanted[~is_right])]
            yield f"result {at} at {shown[:-2]} is {shown[-2]}, not {shown[-1]}"


@unittest.skipUnless(importlib.util.find_spec("torch"), "PyTorch is not installed")
class Edges(unittest.TestCase):
    def test_values_and_gradients(self):
        warnings.simplefilter("ignore")
        cases = all_cases()
        k = library({f"f{at}": op_of(case) for at, case in enumerate(cases)})
        found = []
        for at, case in enumerate(cases):
            for dtype in (getattr(torch, name) for name in TYPES.values()):
                types = [dtype if kind[0] == "T" else torch.int64 for kind in case.inputs.values()]
                for sample in case.samples(dtype):
                    inputs = [torch.as_tensor(x, dtype=type) for x, type in zip(sample, types, strict=True)]
                    found += [
                        f"{case.body} {dtype}: {x}" for x in differences(k, f"f{at}", case, inputs, dtype)
                    ]
        self.assertFalse(len(found), "\n" + "\n".join(found))


if __name__ == "__main__":
    unittest.main()
