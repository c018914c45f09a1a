"""Uses each name of the Python package."""

import kiln
import numpy as np

GAIN = 2


@kiln.op(generic={"T": ["f32", "f64"]}, grad=["x"], inouts=["total"], require=["N > 0"])
def scaled(x: "T[N]", total: "T[]", shift: float = 1, bias: "T[N]" = None):
    y = x * GAIN + shift
    if bias is not None:
        y = y + bias
    total += sum(x)
    return y


x, total = np.float32([1, 2]), np.zeros((), np.float32)
assert scaled(x, total, bias=x, shift=0).tolist() == [3, 6] and total == 3
assert "ops" in scaled.description

seen = []
ops = kiln.compile("ops.yaml", math="fast", no_cache=True, passes={"planned": seen.append})
assert isinstance(ops, kiln.Library) and isinstance(ops["times"], kiln.Op)
y = np.empty_like(x)
assert ops.times(x, x, y=y) is y and y.tolist() == [1, 4] and seen
assert ops.times.grad(x, x, x).tolist() == [1, 4]
assert isinstance(ops.times.explain(N=4), kiln.Explanation)
assert kiln.compile("model.onnx", const={"gain": 2})(np.load("inputs/x.npy")).shape[0] == 4

try:
    kiln.compile("ops: 1\n")
    raise AssertionError("a bad description")
except kiln.CompileError as error:
    first = error.diagnostics[0]
    assert isinstance(first, kiln.Diagnostic) and (first.line, first.column) == (1, 6)
    assert first.severity and first.path and first.message
assert issubclass(kiln.KilnError, Exception) and kiln.__version__
assert kiln.include_dir() and kiln.cmake_dir()
