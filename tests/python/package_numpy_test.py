"""`import kiln` with NumPy: compiling, calling, and where errors point."""

from __future__ import annotations

import gc
import inspect
import os
import pathlib
import subprocess
import sys
import tempfile
import threading
import unittest
import weakref

import kiln
import numpy as np

os.environ["KILN_CACHE_DIR"] = tempfile.mkdtemp()
EPS = 1e-6
OPS = kiln.compile("""
ops:
  affine:
    generic: {T: [f32, f64]}
    inputs: {x: 'T[..., N]', bias: 'T[N]?'}
    attrs: {scale: f32 = 2, shift: i8 = 0}
    outputs: [y]
    body: y = x * scale + shift if bias is None else x * scale + bias
  bump:
    inputs: {ids: 'i64[M]'}
    inouts: {counts: 'i64[N]'}
    body: counts[ids[i]] += 1
  above: {inputs: {x: 'f32[N]'}, outputs: {y: 'f32[K <= N]'}, body: 'y = x[x > 0]'}
  total: {inputs: {xs: 'f32[N] * 2'}, outputs: [y], body: y = sum(xs)}
  rows:
    inputs: {x: 'f32[M, N] strides(ld, 1)'}
    attrs: {ld: i64}
    outputs: [y, z]
    body: y, z = sum(x, 1), max(x, 1)
  ramp: {attrs: {n: i64}, outputs: {y: 'f32[n]'}, body: y = arange(n)}
""")


@kiln.op
def mean_square(x: f32[..., N]):  # noqa: F821
    return np.mean(x * x, axis=-1, keepdims=True)


@kiln.op(math="strict")
def norm(x: "f32[M, N]", gain: float = 1.0, bias: "f32[N]" = None) -> "f32[M, N]":  # noqa: F821, UP037
    """Divides by the root of the mean square."""
    y = x / np.sqrt(
  mean_square(x) + EPS)  # fmt: skip
    if bias is not None:
        y = y + bias
    return y * gain


def numbers(*shape):
    return np.random.default_rng(1).integers(-9, 9, shape).astype(np.float32)


def twice(call):
    """The second call takes the shortcut that the first has left."""
    first, second = call(), call()
    np.testing.assert_equal(first, second)
    return second


class Calls(unittest.TestCase):
    def test_each_call_gets_its_own_arguments(self):
        for dtype in (np.float32, np.float64):
            for shape in [(3,), (2, 3), (2, 1, 3), (0, 3)]:
                x, bias = numbers(*shape).astype(dtype), numbers(3).astype(dtype)
                for scale, shift in [(0.5, 1), (3.0, -2), (4, 7)]:
                    got = twice(lambda: OPS.affine(x, scale=scale, shift=shift))
                    np.testing.assert_array_equal(got, x * scale + shift)
                    self.assertEqual(got.dtype, dtype)
                np.testing.assert_array_equal(twice(lambda: OPS.affine(x, bias)), 2 * x + bias)
                np.testing.assert_array_equal(twice(lambda: OPS.affine(bias=bias, x=x + 1)), 2 * x + 2 + bias)
        for n in (2, 3, 2):
            np.testing.assert_array_equal(twice(lambda: OPS.ramp(n=n)), range(n))

    def test_a_known_layout_runs_no_python(self):
        x = numbers(4, 5)
        twice(lambda: OPS.affine(x, scale=1.0))
        calls = []
        sys.setprofile(
            lambda frame, event, _: calls.append(frame.f_code.co_name) if event == "call" else None
        )
        OPS.affine(x, scale=3.0)
        sys.setprofile(None)
        self.assertEqual([name for name in calls if name != "is_dynamo_compiling"], ["__call__"])

    def test_any_strides_will_do(self):
        x = numbers(6, 8)
        unaligned = np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1).reshape(x.shape)
        for view in (
            x.T,
            x[::-1],
            x[:, ::2],
            x[:, :5],
            np.broadcast_to(x[0], (3, 8)),
            x.astype(">f4"),
            unaligned,
        ):
            np.testing.assert_array_equal(twice(lambda: OPS.affine(view)), 2 * view)
            np.testing.assert_array_equal(twice(lambda: OPS.rows(view)), (view.sum(1), view.max(1)))

    def test_written_views_change_in_place(self):
        counts, room = np.zeros(6, np.int64), np.zeros((4, 3), np.float32)
        for _ in range(2):
            OPS.bump(np.array([0, 2, 2]), counts[::2])
            OPS.bump(np.array([1]), counts)
        np.testing.assert_array_equal(counts, [2, 2, 0, 0, 4, 0])
        out = room.T
        self.assertIs(OPS.affine(numbers(3, 4), y=out), out)
        np.testing.assert_array_equal(room.T, 2 * numbers(3, 4))

    def test_lists_lengths_and_other_arrays(self):
        class Foreign:
            def __dlpack__(self, **options):
                return x.__dlpack__(**options)

        x = numbers(5)
        np.testing.assert_array_equal(twice(lambda: OPS.total([x, x[::-1]])), x + x[::-1])
        np.testing.assert_array_equal(twice(lambda: OPS.above(x)), x[x > 0])
        np.testing.assert_array_equal(OPS.affine(Foreign()), 2 * x)

    def test_a_shortcut_refuses_what_the_first_call_would(self):
        x, counts = numbers(4), np.zeros(4, np.int64)
        twice(lambda: OPS.affine(x, shift=1))
        self.assertRaisesRegex(ValueError, "'shift' is i8", OPS.affine, x, shift=300)
        self.assertRaisesRegex(TypeError, "must be an integer", OPS.affine, x, shift=0.5)
        twice(lambda: OPS.affine(x, y=np.empty_like(x)))
        self.assertRaises(ValueError, OPS.affine, x, y=x)
        twice(lambda: OPS.bump(np.arange(4), counts))
        self.assertRaisesRegex(kiln.KilnError, "index", OPS.bump, np.arange(4) + 1, counts)
        counts.flags.writeable = False
        self.assertRaisesRegex(ValueError, "read-only", OPS.bump, np.arange(4), counts)
        np.testing.assert_array_equal(counts, 2)
        self.assertRaisesRegex(TypeError, "masked", OPS.affine, np.ma.array(x), shift=1)
        self.assertRaisesRegex(TypeError, "'scal' is none of", OPS.affine, x, scal=1)
        self.assertRaisesRegex(ValueError, "where N = 4", OPS.affine, x, x[:2])

    def test_threads_share_an_op(self):
        right = []

        def work(size):
            right.extend(np.array_equal(OPS.ramp(n=size + i % 5), range(size + i % 5)) for i in range(200))

        threads = [threading.Thread(target=work, args=[10 * i]) for i in range(4)]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
        self.assertEqual(right, [True] * 800)

    def test_nothing_is_kept(self):
        library, x = kiln.compile("ops: {f: {inputs: {x: 'f32[N]'}, outputs: [y], body: y = -x}}"), numbers(3)
        gone = [weakref.ref(each) for each in (library(x), library(x), x, library)]
        del library, x
        gc.collect()
        self.assertEqual([each() for each in gone], [None] * 4)


class Sources(unittest.TestCase):
    def test_a_path_finds_its_consts(self):
        folder = pathlib.Path(tempfile.mkdtemp())
        np.save(folder / "w.npy", numbers(3))
        (folder / "-k.yaml").write_text("ops: {f: {consts: {w: w.npy}, outputs: [y], body: y = w + 1}}")
        library = kiln.compile(folder / "-k.yaml", no_cache=True)
        np.testing.assert_array_equal(library["f"](), numbers(3) + 1)
        self.assertIn("const         w: f32[3]", str(library.explain()))

    def test_bad_input_is_a_compile_error(self):
        with self.assertRaises(kiln.CompileError) as caught:
            kiln.compile("ops:\n  f: {outputs: [y], body: y = nothing}\n")
        self.assertEqual(caught.exception.diagnostics[0][:4], ("error", "description.yaml", 2, 31))
        self.assertRaisesRegex(kiln.CompileError, "missing.yaml", kiln.compile, "missing.yaml")
        self.assertRaisesRegex(kiln.CompileError, "--mth", kiln.compile, "ops: {}\n", mth="fast")

    def test_a_function_is_an_op(self):
        x = numbers(2, 8)
        wanted = x / np.sqrt((x * x).mean(-1, keepdims=True) + EPS)
        np.testing.assert_allclose(twice(lambda: norm(x)), wanted, rtol=1e-6)
        for gain in (2.0, 3.0):
            np.testing.assert_allclose(norm(x, gain, x[0]), gain * (wanted + x[0]), atol=1e-5)
        self.assertEqual(list(inspect.signature(norm).parameters), ["x", "gain", "bias"])
        self.assertIn("root of the mean", norm.__doc__)
        np.testing.assert_array_equal(kiln.compile(norm.description, math="strict").norm(x), norm(x))

    def test_a_function_may_update_and_loop(self):
        @kiln.op(inouts="state", generic={"T": ["f32", "f64"]})
        def steps(state: T[N], count: int) -> tuple[T[()], "i64[]"]:  # noqa: F722, F821, UP037
            for _ in range(count):
                state = state * 2
            return np.sum(state), np.argmax(state)

        state = np.array([1.0, 3.0])
        self.assertEqual(steps(state, 2), (16, 1))
        np.testing.assert_array_equal(state, [4, 12])

    def test_errors_point_into_the_python_file(self):
        def wrong_name(x: f32[N]):  # noqa: F821
            y = x + 1
            return np.sum(y, axis=0) + nothing  # noqa: F821

        def wrong_type(x: f33[N]):  # noqa: F821
            return x

        def no_type(x):
            return x

        def early(x: f32[N]):  # noqa: F821
            if x[0] > 0:
                return -x
            return x

        lines = pathlib.Path(__file__).read_text().splitlines()
        for function, culprit in [
            (wrong_name, "nothing"),
            (wrong_type, "f33"),
            (no_type, "x)"),
            (early, "return -x"),
        ]:
            with self.assertRaises(kiln.CompileError) as caught:
                kiln.op(function)
            _, path, line, column, _ = caught.exception.diagnostics[0]
            self.assertEqual((path, lines[line - 1][column - 1 :][: len(culprit)]), (__file__, culprit))
            self.assertIn(f"{__file__}:{line}:{column}: error", str(caught.exception))

    def test_explain_is_text_and_a_page(self):
        self.assertIn("kernel 0", str(norm.explain(M=2, N=8)))
        library = kiln.compile("ops: {f: {doc: '\"><script>', outputs: [y], body: y = 1}}\n")
        page = library.f.explain()._repr_html_()
        self.assertEqual((page.count("<"), page.count('"')), (2, 8))

    def test_a_pass_is_a_function_on_text(self):
        text = "ops: {f: {inputs: {x: 'f32[N]'}, outputs: [y], body: y = abs(x)}}\n"
        x, levels = np.float32([1, -2]), []
        passes = {
            "simplified": lambda ir: ir.replace("abs(", "neg("),
            "lowered": [lambda ir: levels.append(ir.splitlines()[1])] * 2,
        }
        library = kiln.compile(text, passes=passes)
        del passes
        gc.collect()
        self.assertEqual((library.f(x).tolist(), levels), ([-1, 2], ["level loops"] * 2))
        self.assertIn("python.lambda", library.explain()._repr_html_())
        for function, message in [(lambda ir: 1 / 0, "ZeroDivisionError"), (len, "not int")]:
            with self.assertRaisesRegex(kiln.CompileError, message):
                kiln.compile(text, passes={"read": function}).f(x)
        with self.assertRaisesRegex(kiln.CompileError, "unknown point"):
            kiln.compile(text, passes={"last": len})

    def test_programs_of_earlier_releases_work(self):
        programs = list(pathlib.Path(__file__).parents[1].glob("released/*/package.py"))
        self.assertTrue(programs)
        for program in programs:
            subprocess.run([sys.executable, "-B", program], cwd=program.parent, check=True)

    def test_the_command_is_there(self):
        printed = subprocess.run([sys.executable, "-m", "kiln", "--version"], capture_output=True, text=True)
        self.assertIn(kiln.__version__, printed.stdout)


if __name__ == "__main__":
    unittest.main()
