"""Calls the Python module of ops.yaml with every kind of argument."""

import numpy as np
import ops

x = np.float32([[1, -1, 1], [1, 1, -1]])
assert ops.scale(x, np.float32([0, 1, 2]), eps=3).tolist() == [[0.5, 0.5, 2.5], [0.5, 1.5, 1.5]]
assert ops.scale(x=x, bias=None, y=x, eps=15, T="f32") is x and x[0, 1] == -0.25

v, totals = np.float32([0, 1, 0, 2, 0, 0]), np.zeros(12, np.float32)
assert ops.lookup([v, v], np.int64([0, 1, 1, -1]), totals[::2], twice=True, COUNT=2).tolist() == [2, 4]
assert totals[2] == 2

assert ops.times_grad(v, v, v).tolist() == [0, 1, 0, 4, 0, 0]
assert ops.times_grad(v, v, d_y=None, d_a=False) is None
assert callable(ops.cuda_status)

for arguments, kind in (((v, v[:2]), ValueError), ((v, v.astype(int)), TypeError)):
    try:
        ops.times(*arguments)
        raise AssertionError(kind)
    except kind:
        pass
try:
    ops.lookup([v, v], np.int64([6, 0, 0, 0]), totals[::2])
    raise AssertionError("a bad index")
except ops.KilnError as error:
    assert error.status == 4
