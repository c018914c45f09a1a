"""Ops as operators of PyTorch, and as calls in JAX. Each part is skipped if its framework is missing."""

import importlib.util
import os
import pathlib
import re
import subprocess
import sys
import tempfile
import unittest

import kiln
import numpy as np

if HAS_TORCH := bool(importlib.util.find_spec("torch")):
    import torch
    import torch._dynamo.testing
if HAS_JAX := bool(importlib.util.find_spec("jax")):
    import jax
    import jax.numpy as jnp

os.environ["KILN_CACHE_DIR"] = tempfile.mkdtemp()
OPS = kiln.compile("""
ops:
  layer:
    generic: {T: [f32, f64, bf16]}
    inputs: {x: 'T[..., K]', w: 'T[N, K]', bias: 'T[N]?'}
    attrs: {scale: f32 = 1}
    outputs: {y: 'T[..., N]'}
    body: y = tanh(x @ w.T * scale) if bias is None else tanh(x @ w.T * scale + bias)
    grad: [x, w, bias]
  halves:
    inputs: {x: 'f32[2 * N]', gain: 'f32[]'}
    outputs: [low, high]
    body: 'low, high = x[:N] * gain, x[N:] * x[N:]'
    grad: [x]
  put:
    inputs: {row: 'f32[N]'}
    inouts: {cache: 'f32[C, N]'}
    attrs: {at: i64}
    outputs: [total]
    body: 'cache[at] = row; total = sum(cache)'
  above: {inputs: {x: 'f32[N]'}, outputs: {y: 'f32[K <= N]'}, body: 'y = x[x > 0]'}
  mix: {inputs: {xs: 'f32[N] * 2'}, outputs: [y], body: 'y = xs[0] * xs[1]', grad: [xs]}
  pick: {inputs: {x: 'f32[N]', ids: 'i32[M]'}, outputs: [y], body: 'y = x[ids]'}
""")


def numbers(*shape):
    return np.random.default_rng(len(shape)).standard_normal(shape).astype(np.float32)


@unittest.skipUnless(HAS_TORCH, "needs PyTorch")
class PyTorch(unittest.TestCase):
    @staticmethod
    def tensors(*shapes, **options):
        return [torch.tensor(numbers(*shape), **options) for shape in shapes]

    def test_tensors_are_what_they_stand_for(self):
        x, w = self.tensors((3, 4), (4, 4))
        for view in (x, x, x.T.contiguous().T, x._neg_view(), torch.nn.Parameter(x), x.bfloat16(), x[:0]):
            with torch.no_grad():
                wanted = torch.tanh(view.float() @ w.to(view.dtype).float().T).to(view.dtype)
                torch.testing.assert_close(OPS.layer(view, w.to(view.dtype)), wanted)
        self.assertEqual(OPS.layer(x.to("meta"), w.to("meta")).shape, (3, 4))

    def test_a_write_raises_the_version(self):
        row, cache = self.tensors((2,), (3, 2))
        for at in range(3):
            OPS.put(row, cache, at=at)
            self.assertEqual(cache._version, at + 1)
        torch.testing.assert_close(cache, row.expand(3, 2))

    def test_autograd_uses_grad(self):
        arguments = self.tensors((2, 3, 4), (5, 4), (5,), dtype=torch.float64, requires_grad=True)
        self.assertTrue(torch.autograd.gradcheck(lambda *given: OPS.layer(*given, scale=0.5), arguments))
        self.assertTrue(torch.autograd.gradcheck(OPS.layer, arguments[:2]))
        x, y = self.tensors((4,), (4,), requires_grad=True)
        (OPS.halves(x, torch.tensor(3.0))[0].sum() + OPS.mix([y, x.detach()]).sum()).backward()
        torch.testing.assert_close((x.grad, y.grad), (torch.tensor([3.0, 3, 0, 0]), x.detach()))

    def test_no_gradient_is_lost(self):
        x, gain = self.tensors((4,), (), requires_grad=True)
        self.assertRaisesRegex(RuntimeError, "list it under 'grad'", OPS.halves(x, gain)[0].sum().backward)
        ids = torch.tensor([1], dtype=torch.int32)
        OPS.pick(x.detach(), ids)
        self.assertRaisesRegex(ValueError, "requires a gradient", OPS.pick, x, ids)
        with torch.autograd.forward_ad.dual_level():
            dual = torch.autograd.forward_ad.make_dual(x.detach(), torch.ones(4))
            self.assertRaisesRegex(ValueError, "tangent", OPS.pick, dual, ids)

    def test_opcheck_passes(self):
        x, w, bias, even = self.tensors((2, 3, 4), (5, 4), (5,), (6,), requires_grad=True)
        row, cache = self.tensors((2,), (3, 2))
        for op, arguments, keywords in [
            (OPS.layer, (x, w, bias), {"scale": 0.5}),
            (OPS.layer, (x.detach().transpose(0, 1), w), {}),
            (OPS.halves, (even, torch.tensor(2.0)), {}),
            (OPS.put, (row, cache), {"at": 1}),
            (OPS.above, (even.detach(),), {}),
            (OPS.mix, ([even, even],), {}),
        ]:
            with self.subTest(op.__name__):
                torch.library.opcheck(op.torch, arguments, keywords)

    def test_it_compiles_as_one_graph(self):
        @kiln.op(grad=["x"])
        def cube(x: "f32[M, N]", shift: float = 0.0):  # noqa: F722, F821
            return x * x * x + shift

        def model(x, w):
            return cube(OPS.layer(x, w, scale=2.0), 1.0).sum()

        counter = torch._dynamo.testing.CompileCounterWithBackend("aot_eager")
        compiled = torch.compile(model, backend=counter, fullgraph=True, dynamic=True)
        for rows in (3, 6):
            x, w = self.tensors((rows, 4), (5, 4), requires_grad=True)
            wanted = (torch.tanh(2 * x @ w.T) ** 3 + 1).sum()
            got = compiled(x, w)
            torch.testing.assert_close(got, wanted)
            torch.testing.assert_close(torch.autograd.grad(got, (x, w)), torch.autograd.grad(wanted, (x, w)))
        self.assertEqual(counter.frame_count, 1)

    def test_a_tracer_sees_the_call(self):
        x, w = self.tensors((3, 4), (4, 4))
        OPS.layer(x, w)
        graph = torch.fx.experimental.proxy_tensor.make_fx(lambda a, b: OPS.layer(a, b))(x, w)
        torch.testing.assert_close(graph(2 * x, w), torch.tanh(2 * x @ w.T))


@unittest.skipUnless(HAS_JAX, "needs JAX")
class Jax(unittest.TestCase):
    def setUp(self):
        self.x, self.w, self.bias = (jnp.asarray(numbers(*shape)) for shape in [(2, 3, 4), (5, 4), (5,)])

    def test_it_runs_eagerly_and_under_jit_and_vmap(self):
        for function in (OPS.layer, OPS.layer, jax.jit(OPS.layer), jax.vmap(OPS.layer, (0, None))):
            got = function(self.x, self.w)
            self.assertIsInstance(got, jax.Array)
            np.testing.assert_allclose(got, jnp.tanh(self.x @ self.w.T), atol=1e-6)

    def test_attrs_may_be_traced(self):
        for function in (
            lambda s: OPS.layer(self.x, self.w, scale=s),
            jax.jit(lambda s: OPS.layer(self.x, self.w, scale=s)),
        ):
            for scale in (0.5, 2):
                np.testing.assert_allclose(function(scale), jnp.tanh(self.x @ self.w.T * scale), atol=1e-6)

    def test_grad_is_the_ops(self):
        def loss(layer):
            return jax.jit(jax.grad(lambda *given: (layer(*given) ** 2).sum(), (0, 1, 2)))(
                self.x, self.w, self.bias
            )

        for got, wanted in zip(loss(OPS.layer), loss(lambda x, w, bias: jnp.tanh(x @ w.T + bias))):
            np.testing.assert_allclose(got, wanted, atol=1e-5)
        low = jax.grad(lambda x, gain: OPS.halves(x, gain)[0].sum())
        np.testing.assert_array_equal(low(jnp.ones(4), jnp.float32(3)), [3, 3, 0, 0])
        of_gain = jax.grad(lambda gain: OPS.halves(jnp.ones(4), gain)[0].sum())
        self.assertRaisesRegex(TypeError, "list it under 'grad'", of_gain, jnp.float32(3))

    def test_an_inout_is_returned(self):
        cache = jnp.zeros((3, 2))
        total, new = jax.jit(lambda at: OPS.put(jnp.ones(2), cache, at=at))(1)
        np.testing.assert_array_equal(new, [[0, 0], [1, 1], [0, 0]])
        self.assertEqual((total, cache.sum()), (2, 0))

    def test_a_failure_is_an_error(self):
        with self.assertRaisesRegex(Exception, "pick: an index is out of range"):
            OPS.pick(jnp.ones(3), jnp.array([3])).block_until_ready()
        self.assertRaisesRegex(ValueError, "K = 4", OPS.layer, self.x, self.w.T)
        self.assertRaisesRegex(TypeError, "JAX cannot pass 'y'", OPS.above, jnp.ones(3))


@unittest.skipUnless(HAS_TORCH and HAS_JAX, "needs PyTorch and JAX")
class Manual(unittest.TestCase):
    def test_the_examples_run(self):
        root = pathlib.Path(__file__).resolve().parents[2]
        for page in ("python", "frameworks", "plugins"):
            text = (root / "docs" / f"{page}.md").read_text()
            with tempfile.TemporaryDirectory() as folder:
                pathlib.Path(folder, "examples").symlink_to(root / "examples")
                for name, description in re.findall(r"```yaml\n# (\S+)\n(.*?)```", text, re.S):
                    pathlib.Path(folder, name).write_text(description)
                script = pathlib.Path(folder, "page.py")
                script.write_text("".join(re.findall(r"```python\n(.*?)```", text, re.S)))
                done = subprocess.run([sys.executable, script], cwd=folder, capture_output=True, text=True)
                self.assertEqual(done.returncode, 0, done.stderr)


if __name__ == "__main__":
    unittest.main()
