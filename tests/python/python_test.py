"""Calls generated modules with NumPy arrays, with PyTorch's if it is installed, and on the stand-in GPU."""

import contextlib
import ctypes
import importlib.util
import keyword
import math
import shutil
import symtable
import sys
import types
import unittest
import unittest.mock
import warnings
from pathlib import Path

import numpy as np
from building import BINDINGS, build, load
from numpy.testing import assert_array_equal as assert_equal

FLAGS = "--emit=python", "--target=x86-64"
k = load(build(BINDINGS, *FLAGS, "--target=sm_80") / "k.py")


def counting(*shape, dtype=np.float32):
    return np.arange(math.prod(shape)).astype(dtype).reshape(shape)


class Case(unittest.TestCase):
    def refuses(self, error, message, function, *arguments, **keywords):
        with self.assertRaises(error) as caught:
            function(*arguments, **keywords)
        self.assertIn(message, str(caught.exception))
        return caught.exception


class NumPy(Case):
    def test_types_pick_the_generic_and_any_axes_lead(self):
        for dtype in np.float32, np.float64:
            for shape in (3,), (2, 3), (2, 1, 4, 3), (0, 5, 3):
                x, bias = counting(*shape, dtype=dtype), counting(3, dtype=dtype)
                for scale in 0.5, 3, np.float32(4):
                    y = k.affine(x, bias, scale=scale)
                    self.assertEqual((y.dtype, y.shape), (dtype, shape))
                    assert_equal(y, x * scale + bias)
                assert_equal(k.affine(x), x * 2)
        assert_equal(k.affine(np.array([0x3F80], "u2").view("V2"), scale=-3).view("u2"), [0xC040])

    def test_outputs_and_inouts_are_written_in_place(self):
        x, found = counting(2, 3), np.zeros(2, bool)
        self.assertIs(k.affine(x, y=x), x)
        assert_equal(x, 2 * counting(2, 3))
        assert_equal(k.lookup(np.array([3, 1]), found), [3, 1])
        assert_equal(found, [True, False])

    def test_lists(self):
        for count in 2, 3:
            xs = list(counting(count, 5, dtype=np.int32))
            total, ys = k.blend(xs)
            assert_equal(total, sum(xs))
            assert_equal(ys, xs[::-1])
        self.refuses(TypeError, "the length of 'xs' is 1, but must be 2 or 3", k.blend, xs[:1])
        self.refuses(TypeError, "'xs' is ndarray, not a list", k.blend, xs[0])
        self.refuses(ValueError, "'xs[1]' has the shape (4,)", k.blend, [xs[0], xs[1][1:]])
        self.refuses(ValueError, "'xs[2]' and 'total' overlap", k.blend, xs, total=xs[2])

    def test_strides(self):
        x, room = counting(4, 7, dtype=np.int16), np.zeros((3, 9), np.int16)
        for view in x, x[::2, 1:4], x[:1], x[:, :1], x[:0]:
            assert_equal(k.flip(view), view.T)
        self.assertEqual(k.flip(x, ldy=10).strides, (20, 2))
        k.flip(x[:, :3], y=room[:, :4])
        assert_equal(room, np.pad(x[:, :3].T, ((0, 0), (0, 5))))
        self.refuses(
            ValueError, "strides (7, 2), but must be int16[M, N] with strides (ldx, 1)", k.flip, x[:, ::2]
        )
        self.refuses(ValueError, "ldx = 8", k.flip, x, ldx=8)
        self.refuses(k.KilnError, "ldx = -7", k.flip, x[::-1])

    def test_what_the_arrays_leave_open_is_a_keyword(self):
        assert_equal(k.pool(counting(5), STEP=2), [1, 3])
        assert_equal(k.ramp(start=np.uint8(255), down=np.True_, N=2), [255, 254])
        assert_equal(k.ramp(start=1, y=np.empty(3, np.int64)), [1, 2, 3])
        self.refuses(TypeError, "pass STEP as 1 or 2", k.pool, counting(5))
        self.refuses(ValueError, "no one N can be inferred", k.pool, counting(4), STEP=1)
        self.refuses(TypeError, "pass N=...", k.ramp, start=1)
        self.refuses(ValueError, "is no size", k.ramp, start=1, N=-1)
        self.refuses(ValueError, "'start' is u8, which cannot hold 256", k.ramp, start=256, N=2)
        self.refuses(TypeError, "'start' must be an integer, not 1.5", k.ramp, start=1.5, N=2)

    def test_lengths_from_the_data_trim_the_outputs(self):
        for x in np.int32([1, -2, 3]), np.int32([-1, -2, -3]), np.int32([]):
            y, at = k.positive(x)
            assert_equal(y, x[x > 0])
            assert_equal(at, np.flatnonzero(x > 0))

    def test_inner_lengths_and_the_capacity(self):
        description = """
            kiln: 1
            ops:
              steps:
                inputs: {x: 'f32[...]', n: 'i32[]'}
                outputs: {y: 'f32[..., K <= capacity]'}
                body: y = x[..., None] + f32(arange(n))
              doubled:
                inputs: {x: 'f32[M, N]', n: 'i32[]'}
                outputs: {y: 'f32[M, N, K <= capacity]'}
                body: y = 2 * steps(x, n)
        """
        m = load(build(description, *FLAGS) / "k.py")
        x, n = counting(2, 3), np.array(4, np.int32)
        wanted = x[..., None] + counting(4)
        assert_equal(m.steps(x, n), wanted)
        assert_equal(m.doubled(x, n, capacity=4), 2 * wanted)
        room = np.full((2, 3, 5), -1, np.float32)
        assert_equal(m.steps(x, n, y=room), wanted)
        assert_equal(room.ravel()[wanted.size :], -1)
        short = m.steps(x, np.array(2, np.int32), capacity=5)
        again = m.steps(x, n, y=short)
        assert_equal(again, wanted)
        assert np.shares_memory(short, again)
        self.refuses(m.KilnError, "raise capacity", m.steps, x, n, capacity=3)

    def test_gradients(self):
        a, b, seed = counting(3, 2)
        assert_equal(k.product_grad(a, b, seed), (b * seed, a * seed))
        assert_equal(k.product_grad(a, b), np.zeros((2, 2)))
        skipped, d_b = k.product_grad(a, b, seed, d_a=False)
        self.assertIsNone(skipped)
        assert_equal(d_b, a * seed)

    def test_numbers_of_every_type(self):
        assert_equal(k.numbers(), [1, -2, 3, 4, 5, 6, 7, 8, 9, -10, 11, 12, 13, -np.inf, 15, 16])
        assert_equal(k.numbers(o=2**64 - 2048, f=1 + 2**-8 + 2**-30)[[14, 5]], [2.0**64 - 2048, 1 + 2**-7])
        for value in 0.1, -65519, 65520, 1e300, 3 * 2**-25, 0.0, np.nan:
            with np.errstate(over="ignore"):
                assert_equal(k.numbers(e=value)[4], np.float16(value))

    def test_mismatches_are_explained(self):
        x, frozen = counting(2, 3), counting(2, 3)
        frozen.flags.writeable = False
        k.affine(frozen, y=x)
        self.refuses(ValueError, "'y' is written, but the array is read-only", k.affine, x, y=frozen)
        self.refuses(
            TypeError, "'x' is int64, but must be float32 or float64 or bfloat16", k.affine, np.arange(3)
        )
        self.refuses(TypeError, "'x' is >f4", k.affine, x.astype(">f4"))
        self.refuses(TypeError, "'bias' is float64, but must be float32", k.affine, x, np.ones(3))
        self.refuses(TypeError, "'x' is list, not a NumPy array or a PyTorch tensor", k.affine, [1.0])
        self.refuses(TypeError, "'x' is NoneType", k.affine, None)
        self.refuses(TypeError, "'scale' must be a number", k.affine, x, scale="2")
        self.refuses(
            ValueError,
            "'bias' has the shape (2,), but must be float32[N], where N = 3",
            k.affine,
            x,
            counting(2),
        )
        self.refuses(ValueError, "float32[..., N]", k.affine, counting())
        self.refuses(ValueError, "... = (2, 3)", k.affine, counting(2, 3, 1), y=counting(3, 2, 1))
        self.refuses(ValueError, "and contiguous", k.affine, x.T)
        self.refuses(ValueError, "and contiguous", k.affine, counting(2, 3, 4)[:, :2])
        self.refuses(ValueError, "not aligned", k.affine, np.zeros(9, "u1")[1:].view("f4"))
        row = counting(4)
        self.refuses(ValueError, "'x' and 'y' overlap", k.affine, row[:3], y=row[1:])
        self.refuses(ValueError, "'a' and 'y' overlap", k.product, row, row + 1, y=row)

    def test_a_status_is_raised(self):
        self.refuses(k.KilnError, "N = 13, times = 1; it requires: N != 13", k.center, counting(2, 13))
        error = self.refuses(k.KilnError, "index is out of range", k.lookup, np.array([4]), np.zeros(1, bool))
        self.assertEqual(error.status, 4)

    def test_arrays_that_are_more_than_their_memory_are_refused(self):
        x = counting(3)
        masked = np.ma.masked_equal(x, 2)
        k.affine(x)  # its plan must not serve
        self.refuses(TypeError, "'x' is a masked array", k.affine, masked)
        self.refuses(TypeError, "'y' is a masked array", k.affine, x, y=masked)
        self.refuses(TypeError, "'xs[1]' is a masked array", k.blend, [x, masked])
        self.refuses(ValueError, "not aligned", k.affine, np.zeros(3, "V2,u1")["f0"])

    def test_a_number_loses_no_part(self):
        assert_equal(k.ramp(start=np.array(3), N=1), [3])
        self.refuses(TypeError, "'start' must be an integer", k.ramp, start=np.array(1.5), N=1)
        for scale in np.complex64(1j), np.ma.masked:
            self.refuses(TypeError, "'scale' must be a number", k.affine, counting(3), scale=scale)


class Overlaps(Case):
    @classmethod
    def setUpClass(cls):
        description = """ops:
          copy: &copy
            generic: {T: [u8, i32]}
            inputs: {x: 'i32[L, M, N] strides(a, b, c)'}
            outputs: {y: 'T[L, M, N] strides(d, e, f)'}
            attrs: {a: i64, b: i64, c: i64, d: i64, e: i64, f: i64}
            body: y = T(x)
          reverse:
            inputs: {xs: 'i32[N] strides(s) * 2', z: 'i32[N] strides(t)?'}
            outputs: {ys: 'i32[N] strides(s) * 2'}
            attrs: {s: i64, t: i64 = 3}
            in_place: {ys: xs}
            body: ys = [x[::-1] for x in xs]"""
        cls.module = load(build(description, *FLAGS) / "k.py")

    def test_views_are_refused_exactly_when_they_share_a_byte(self):
        random, room, refused = np.random.default_rng(1), np.zeros(1024, np.int32), 0

        def view(dtype, shape):
            whole = room.view(dtype)[random.integers(8) :][:512].reshape(8, 8, 8)
            whole = whole.transpose(random.permutation(3))
            return whole[tuple(slice(random.integers(3), None, random.integers(1, 3)) for _ in shape)][
                tuple(map(slice, shape))
            ]

        for _ in range(1500):
            shape = random.integers(1, 4, 3)
            x, y = view(np.int32, shape), view(random.choice(["u1", "i4"]), shape)
            if np.shares_memory(x, y):
                refused += 1
                self.refuses(ValueError, "overlap", self.module.copy, x, y=y)
            else:
                self.module.copy(x, y=y)
        self.assertTrue(100 < refused < 1400, refused)

    def test_long_views_may_interleave(self):
        room = counting(1, 600000, 4, dtype=np.int32)
        for x, y in (room[:, :300000, :2], room[:, ::2, 2:]), (room[:, :, ::2], room[:, :, 1::2]):
            self.module.copy(x, y=y)
            assert_equal(y, x)

    def test_lists_optional_tensors_and_in_place(self):
        reverse, room = self.module.reverse, counting(4, 3, dtype=np.int32)
        a, b, c = room.T
        reverse([a, b], c, ys=[a, b])
        assert_equal(room[:, :2], counting(4, 3)[::-1, :2])
        self.refuses(ValueError, "overlap", reverse, [a, b], ys=[b, a])
        self.refuses(ValueError, "overlap", reverse, [a[:3], b[:3]], ys=[a[1:], c[1:]])
        self.refuses(ValueError, "'z' and 'ys[1]' overlap", reverse, [a, b], c, ys=[a, c])
        self.refuses(ValueError, "'ys[0]' and 'ys[1]' overlap", reverse, [a, b], ys=[c, c])


class Module(Case):
    def test_hostile_names_and_text_are_inert(self):
        folder = build(
            r"""ops:
              lambda: &op
                doc: "\"\"\" + 1/0 \\\n\\N{ \t\r \u00e9\""
                inputs: {class: 'f32[max]?', class_: 'f32[2 * max]', _library: 'f32[2 * min]'}
                attrs: {import: f32 = nan, math: f32 = inf}
                outputs: [def]
                body: def = class_ + math
              lambda_: *op
              _span: *op""",
            *FLAGS,
            "--name=json",
        )
        module = load(folder / "json_.py")
        self.assertEqual(module.__all__, ["KilnError", "lambda__", "lambda_", "op_span"])
        self.assertTrue(module.lambda_.__doc__.startswith('""" + 1/0 \\\n    \\N{ \t\r \u00e9"\n'))
        x = counting(2)
        assert_equal(module.lambda__(None, class_=x, _library_=x, import_=1, math=1, min=1), x + 1)

    def test_no_op_can_hide_a_name_that_the_module_uses(self):
        def globals_in(table):
            own = {symbol.get_name() for symbol in table.get_symbols() if symbol.is_global()}
            return own.union(*map(globals_in, table.get_children()))

        source = Path(k.__file__).read_text().partition("__all__")[0]
        source = source.replace("from __future__ import annotations", "annotations = 0")
        used = globals_in(symtable.symtable(source, "support", "exec"))
        plain = {"sum", "max", "abs", "round", "all", "map", "slice"}
        refused = {"and", "or", "not", "in", "is", "if", "elif", "else", "for", "None", "True", "False"}
        names = sorted({*used, *keyword.kwlist, *plain} - refused)
        description = "ops:\n  f: &op {outputs: [y], body: y = zeros(1)}\n"
        module = load(build(description + "".join(f"  '{name}': *op\n" for name in names), *FLAGS) / "k.py")
        self.assertFalse(used & set(module.__all__[1:]))
        self.assertLessEqual(plain, set(module.__all__))
        assert_equal(module.sum(), [0])

    def test_a_library_from_another_build_is_refused(self):
        old, new = (build(f"ops: {{f: {{outputs: [y], body: y = zeros({n})}}}}", *FLAGS) for n in (1, 2))
        shutil.copy(new / "libk.so", old)
        self.refuses(ImportError, "libk.so is not the build", load, old / "k.py")


@unittest.skipUnless(importlib.util.find_spec("torch"), "PyTorch is not installed")
class PyTorch(Case):
    def test_tensors_give_tensors(self):
        import torch

        for dtype in torch.float32, torch.bfloat16:
            x = torch.arange(12, dtype=dtype).reshape(2, 2, 3)
            torch.testing.assert_close(k.affine(x[1:], x[0, 0], scale=3), x[1:] * 3 + x[0, 0], rtol=0, atol=0)
        view = torch.arange(12, dtype=torch.int16).reshape(3, 4)[:, 1:3]
        self.assertTrue(torch.equal(k.flip(view), view.T))
        y, at = k.positive(torch.tensor([-1, 5], dtype=torch.int32))
        self.assertEqual((y.tolist(), at.tolist()), ([5], [1]))
        self.assertEqual(k.blend([y, y])[1][1].tolist(), [5])
        self.assertEqual(k.affine(torch.empty(0, 3)).shape, (0, 3))
        self.refuses(TypeError, "the device is meta", k.affine, torch.empty(3, device="meta"))
        weight = torch.ones(3, requires_grad=True)
        with torch.no_grad():
            self.assertEqual(k.affine(weight).tolist(), [2, 2, 2])
        self.refuses(ValueError, "'x' requires a gradient", k.affine, weight)

    def test_a_write_raises_the_version(self):
        import torch

        weight, x = torch.ones(2, requires_grad=True), torch.ones(2)
        loss = (weight * x).sum()
        k.affine(x, y=x)
        self.refuses(RuntimeError, "modified by an inplace operation", loss.backward)
        ids, found = torch.tensor([0, 1]), torch.zeros(2, dtype=torch.bool)
        xs, ys = ([torch.ones(2, dtype=torch.int32) for _ in range(2)] for _ in range(2))
        k.lookup(ids, found[:])
        k.blend(xs, ys=ys)
        self.assertEqual([tensor._version for tensor in (ids, found, *xs, *ys)], [0, 1, 0, 0, 1, 1])
        with torch.inference_mode():
            x = torch.ones(2)
            self.assertEqual(k.affine(x, y=x).tolist(), [2, 2])

    def test_tensors_that_are_more_than_their_memory_are_refused(self):
        import torch
        from torch.autograd import forward_ad

        x, emptied = torch.ones(2), torch.ones(2)
        k.affine(x, x)  # its plan must not serve
        emptied.untyped_storage().resize_(0)
        with warnings.catch_warnings(), forward_ad.dual_level():
            warnings.simplefilter("ignore")
            for error, message, bias in (
                (TypeError, "sparse", x.to_sparse()),
                (TypeError, "sparse", torch.ones(2, 2).to_sparse_csr()),
                (TypeError, "nested", torch.nested.nested_tensor([x, x[:1]])),
                (TypeError, "is a MaskedTensor", torch.masked.masked_tensor(x, x > 0)),
                (ValueError, "lazily negated", torch.ones(2, dtype=torch.cfloat).conj().imag),
                (ValueError, "has a tangent", forward_ad.make_dual(x, x)),
                (ValueError, "has no memory", emptied),
            ):
                self.refuses(error, message, k.affine, x, bias)
            self.refuses(TypeError, "is being traced", torch.jit.trace, lambda x: k.affine(x, x), x)
        self.refuses(ValueError, "and contiguous", k.affine, x, y=torch.ones(1).expand(2))

    def test_tensors_as_numbers(self):
        import torch

        size = torch.tensor(1)
        for wanted in [5], [5, 6]:
            assert_equal(k.ramp(start=5, N=size), wanted)
            size += 1
        self.refuses(TypeError, "must be an integer", k.ramp, start=torch.tensor(1.5), N=1)
        learned = torch.ones((), requires_grad=True)
        self.refuses(TypeError, "'scale' must be a number", k.affine, torch.ones(2), scale=learned)


class Gpu(Case):
    """The stand-in driver, under as much of PyTorch's interface as the module uses."""

    def setUp(self):
        cuda, word = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p
        context, stream = word(), word()
        self.assertFalse(cuda.cuInit(0) or cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0))
        self.assertFalse(cuda.cuCtxSetCurrent(context) or cuda.cuStreamCreate(ctypes.byref(stream), 1))

        class Tensor:
            device, layout, requires_grad, is_nested = "cuda:0", "strided", False, False
            __torch_dispatch__ = None

            def __init__(self, array, pointer=None):
                self.array, self.shape, self.dtype = array, array.shape, f"torch.{array.dtype}"
                self.pointer = pointer or word()
                if not pointer:
                    assert not cuda.cuMemAlloc_v2(ctypes.byref(self.pointer), word(array.nbytes))
                    assert not cuda.cuMemcpyHtoDAsync_v2(
                        self.pointer, array.ctypes, word(array.nbytes), stream
                    )

            def numpy(self):
                assert not cuda.cuMemcpyDtoHAsync_v2(
                    self.array.ctypes, self.pointer, word(self.array.nbytes), stream
                )
                assert not cuda.cuStreamSynchronize(stream)
                return self.array

            def stride(self):
                return tuple(stride // self.array.itemsize for stride in self.array.strides)

            def data_ptr(self):
                return self.pointer.value

            def is_conj(self):
                return False

            def is_neg(self):
                return False

            def is_inference(self):
                return True

            def __int__(self):
                return int(self.numpy())

            def __getitem__(self, rows):
                return Tensor(self.array[rows], self.pointer)

        self.Tensor = Tensor
        torch = types.SimpleNamespace(Tensor=Tensor, device=str, float32="f4", int32="i4", int64="i8")
        torch.jit = types.SimpleNamespace(is_tracing=lambda: False)
        torch.strided = "strided"
        torch.autograd = types.SimpleNamespace(forward_ad=types.SimpleNamespace(_current_level=-1))
        torch.empty_strided = lambda shape, strides, dtype, device: Tensor(np.zeros(shape, dtype))
        torch.cuda = types.SimpleNamespace(device=contextlib.nullcontext)
        torch.cuda.current_stream = lambda: types.SimpleNamespace(cuda_stream=stream.value)
        patch = unittest.mock.patch.dict(sys.modules, torch=torch)
        patch.start()
        k._library.plans.clear()  # they would make tensors on the last test's stream
        self.addCleanup(patch.stop)

    def test_calls_are_on_the_current_stream(self):
        x, whole = counting(2, 3), counting(2, 3, dtype=np.int32) - 2
        assert_equal(k.affine(self.Tensor(x), self.Tensor(x[0])).numpy(), 2 * x + x[0])
        assert_equal(k.blend([self.Tensor(row) for row in whole])[0].numpy(), whole.sum(0))
        assert_equal(k.positive(self.Tensor(whole.ravel()))[0].numpy(), [1, 2, 3])
        self.refuses(ValueError, "'bias' is on cpu, 'x' on cuda:0", k.affine, self.Tensor(x), x[0])
        k.cuda_status()
        k.lookup(self.Tensor(np.array([4])), self.Tensor(np.zeros(1, bool)))
        self.refuses(k.KilnError, "index is out of range", k.cuda_status)

    def test_the_next_call_reports_a_bad_index(self):
        x, bad = self.Tensor(counting(3)), (self.Tensor(np.array([4])), self.Tensor(np.zeros(1, bool)))
        k.lookup(*bad).numpy()
        self.refuses(k.KilnError, "out of range, in this call or an earlier one", k.affine, x)
        assert_equal(k.affine(x).numpy(), [0, 2, 4])
        whole = self.Tensor(counting(3, dtype=np.int32))
        k.lookup(*bad)
        self.refuses(k.KilnError, "index is out of range", k.positive, whole)  # which waits for its length


if __name__ == "__main__":
    unittest.main()
