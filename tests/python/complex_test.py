"""Complex arguments through the Python module and the DLPack entries, and `stft` beside PyTorch's."""

import ctypes
import importlib.util
import json
import unittest

import numpy as np
from building import build, load
from numpy.testing import assert_allclose
from numpy.testing import assert_array_equal as assert_equal

DESCRIPTION = """
ops:
  turn:
    generic: {T: [complex64, complex128]}
    inputs: {z: "T[..., N]", w: "T[N]?"}
    outputs: {y: "T[..., N]"}
    in_place: {y: z}
    body: y = quarter(z) if w is None else z * w
  quarter:
    helper: true
    generic: {T: [complex64, complex128]}
    inputs: {z: T}
    outputs: {y: T}
    body: y = z * 1j
  flip:
    inputs: {z: "complex64[M, N] strides(ld, 1)"}
    inouts: {total: "complex128[M] strides(step)"}
    attrs: {ld: i64, step: i64}
    body: total += sum(conj(z), axis=1)
  large:
    inputs: {zs: "complex64[N] * 2"}
    outputs: {y: "complex64[K <= N]"}
    body: y = zs[0][abs(zs[0]) > abs(zs[1])]
  energy:
    inputs: {z: "complex128[N]"}
    outputs: {y: "f64[]"}
    grad: [z]
    body: y = sum((z * conj(z)).real)
"""
FOLDER = build(DESCRIPTION, "--emit=python", "--target=x86-64-v2")
k = load(FOLDER / "k.py")


def counting(*shape, dtype=np.complex64):
    numbers = np.arange(np.prod(shape)).reshape(shape)
    return (numbers + 1j * (3 - numbers)).astype(dtype)


def call_entry(name, *arrays):
    """The status of a DLPack entry, on tensors as NumPy exports them."""
    pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    capsules = [array.__dlpack__() for array in arrays]
    tensors = (ctypes.c_void_p * len(arrays))(*(pointer_of(capsule, b"dltensor") for capsule in capsules))
    entry = getattr(ctypes.CDLL(str(FOLDER / "libk.so")), f"k_{name}_dlpack")
    return entry(None, tensors, ctypes.c_size_t(len(arrays)), None, ctypes.c_size_t(0))


class Arguments(unittest.TestCase):
    def test_types_pick_the_generic(self):
        for dtype in np.complex64, np.complex128:
            z, w = counting(2, 3, 11, dtype=dtype), counting(11, dtype=dtype)
            self.assertEqual(k.turn(z).dtype, dtype)
            assert_equal(k.turn(z, w), z * w)
            wanted = z * 1j
            assert_equal(k.turn(z, y=z), wanted)
        with self.assertRaisesRegex(TypeError, "float32"):
            k.turn(np.zeros((3, 2), np.float32))

    def test_strides_count_whole_elements(self):
        z = counting(4, 7)[::2, 1:4]
        for call in k.flip, lambda *arrays: self.assertEqual(call_entry("flip", *arrays), 0):
            room = np.ones(6, np.complex128)
            call(z, room[::3])
            assert_equal(room, [1 + z[0].conj().sum(), 1, 1, 1 + z[1].conj().sum(), 1, 1])
        self.assertNotEqual(call_entry("flip", z.real, np.ones(2, np.complex128)), 0)

    def test_lists_and_lengths(self):
        z = counting(9)
        assert_equal(k.large([z, z[::-1].copy()]), z[5:])

    def test_a_gradient_has_the_slope_along_each_part(self):
        z = counting(5, dtype=np.complex128)
        assert_equal(k.energy_grad(z, np.array(1.0)), 2 * z)


@unittest.skipUnless(importlib.util.find_spec("torch"), "PyTorch is not installed")
class PyTorch(unittest.TestCase):
    def test_a_lazy_conjugate_is_refused(self):
        z = importlib.import_module("torch").from_numpy(counting(4))
        assert_equal(k.turn(z).numpy(), counting(4) * 1j)
        with self.assertRaisesRegex(ValueError, "resolve_conj"):
            k.turn(z.conj())

    def test_stft_and_its_gradient(self):
        torch = importlib.import_module("torch")
        cases = [
            ("f64[L]", 16, "n_fft=16"),
            ("f64[B, L]", 9, "n_fft=20, hop_length=7, win_length=9, center=False, normalized=True"),
            ("f64[B, L]", 15, "n_fft=15, pad_mode='constant', onesided=False"),
            ("complex128[B, L]", 8, "n_fft=8, hop_length=3"),
        ]
        ops = {
            f"f{at}": {
                "inputs": {"x": signal, "window": f"f64[{width}]"},
                "outputs": ["y"],
                "grad": ["x", "window"],
                "body": f"y = stft(x, window, {settings})",
            }
            for at, (signal, width, settings) in enumerate(cases)
        }
        description = json.dumps({"include": ["std"], "ops": ops})
        library = load(build(description, "--emit=python", "--target=native") / "k.py")
        torch.manual_seed(1)
        for at, (signal, width, settings) in enumerate(cases):
            dtype = torch.float64 if signal[0] == "f" else torch.complex128
            x = torch.randn((2, 50) if "B" in signal else (50,), dtype=dtype, requires_grad=True)
            window = torch.rand(width, dtype=torch.float64, requires_grad=True)
            y = torch.stft(x, window=window, return_complex=True, **eval(f"dict({settings})"))
            seed = torch.randn(y.shape, dtype=y.dtype)
            wanted = y.detach(), *torch.autograd.grad(y, (x, window), seed)
            with torch.no_grad():
                got = getattr(library, f"f{at}")(x, window), *getattr(library, f"f{at}_grad")(x, window, seed)
            for ours, theirs in zip(got, wanted, strict=True):
                assert_allclose(ours.numpy(), theirs.numpy(), atol=1e-12, err_msg=settings)


if __name__ == "__main__":
    unittest.main()
