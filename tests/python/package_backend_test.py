"""torch.compile with kiln as its backend. opinfo.py has the operators one by one."""

import importlib.metadata
import importlib.util
import os
import subprocess
import sys
import tempfile
import unittest

import kiln

if HAS_TORCH := bool(importlib.util.find_spec("torch")):
    import torch
    from kiln.torch import Backend
    from torch import nn
    from torch.nn import functional

os.environ["KILN_CACHE_DIR"] = tempfile.mkdtemp()


@unittest.skipUnless(HAS_TORCH, "needs PyTorch")
class Compiling(unittest.TestCase):
    def setUp(self):
        torch._dynamo.reset()
        torch.manual_seed(1)
        self.backend = Backend()

    def compile(self, function, **options):
        return torch.compile(function, backend=self.backend, fullgraph=True, **options)

    def check(self, function, *arguments, **options):
        compiled = self.compile(function, **options)
        for _ in range(2):
            torch.testing.assert_close(compiled(*arguments), function(*arguments), check_stride=True)

    def test_a_network_is_one_description_that_builds(self):
        model = nn.Sequential(
            nn.Conv2d(4, 8, 3, 2, 1, groups=2), nn.BatchNorm2d(8), nn.SiLU(),
            nn.MaxPool2d(3, 2, 1, ceil_mode=True), nn.ConvTranspose2d(8, 4, 3, 2, 1, 1),
            nn.AvgPool2d(3, 1, 1, count_include_pad=False), nn.Flatten(),
            nn.Linear(256, 5), nn.LogSoftmax(1),
        ).eval()  # fmt: skip
        with torch.no_grad():
            self.check(model, torch.randn(2, 4, 12, 12))
        self.assertEqual(self.backend.left, {})
        (path,) = self.backend.save(folder := tempfile.mkdtemp())
        subprocess.run(
            [sys.executable, "-m", "kiln", "build", path, "-o", folder, "--target=x86-64"], check=True
        )

    def test_training_follows_eager(self):
        def losses(wrap):
            torch.manual_seed(2)
            words, layer = (
                nn.Embedding(11, 16),
                nn.TransformerEncoderLayer(16, 2, 32, 0, "gelu", batch_first=True),
            )
            text, found = torch.randint(11, (3, 9)), []
            optimizer = torch.optim.Adam([*words.parameters(), *layer.parameters()], 0.01)
            loss = wrap(
                lambda: functional.cross_entropy((layer(words(text)) @ words.weight.T).mT, text.roll(1, 1))
            )
            for _ in range(12):
                optimizer.zero_grad()
                found.append(loss())
                found[-1].backward()
                optimizer.step()
            return torch.stack(found)

        torch.testing.assert_close(losses(self.compile), losses(lambda loss: loss), rtol=1e-4, atol=1e-4)
        self.assertEqual((len(self.backend.descriptions), self.backend.left), (2, {}))

    def test_one_description_serves_all_sizes(self):
        def function(x, n):
            rows = x.reshape(-1, x.shape[2])[1:]
            return (
                torch.cat([rows, rows[:2] * n]).softmax(0) / x.shape[1] ** 0.5,
                torch.arange(n) * 2,
                rows.shape[0] + 1,
            )

        compiled = self.compile(function, dynamic=True)
        for size in range(4, 10):
            x = torch.randn(size, size + 1, 3)
            torch.testing.assert_close(compiled(x, 2 * size + 5), function(x, 2 * size + 5))
        self.assertEqual((len(self.backend.descriptions), self.backend.left), (1, {}))

    def test_what_kiln_lacks_runs_in_pytorch_in_its_order(self):
        def function(x):
            first = torch.rand_like(torch.lgamma(x.exp()) + 1)
            return (first + torch.rand(4, 3)).sin() * x.exp()

        x, results = torch.randn(4, 3), []
        for each in (self.compile(function), function):
            torch.manual_seed(3)
            results.append(each(x))
        torch.testing.assert_close(*results)
        self.assertEqual(self.backend.left["aten.lgamma.default"], "kiln lacks it")

    def test_mutation_and_aliasing_are_pytorchs(self):
        def function(x, y):
            x[1:].mul_(y[0])
            z = x + 1
            return x.T, z, z[::2], z.as_strided((2, 2), (1, 3), 1)

        given = [torch.randn(4, 3), torch.randn(2, 3)]
        copies = [tensor.clone() for tensor in given]
        wanted, got = function(*copies), self.compile(function)(*given)
        for results in (wanted, got):
            results[0].add_(1), results[1].add_(1)
        torch.testing.assert_close((got, given), (wanted, copies), check_stride=True)

    def test_strides_are_pytorchs(self):
        x = torch.randn(2, 3, 4, 5)
        for view in (
            x.to(memory_format=torch.channels_last),
            x.permute(3, 0, 2, 1),
            x[..., ::2],
            x[:1].expand(2, -1, -1, -1),
        ):
            self.check(lambda a: (a * 2, a.sum(1), (a + 1).transpose(0, 1).contiguous()), view, dynamic=False)
        self.assertEqual(self.backend.left, {})

    def test_promotion_is_pytorchs(self):
        def function(small, flags, halves, one):
            return (
                small * small + 3,
                small / 2,
                flags + flags,
                flags * 2.5,
                halves * one + small,
                small < -1,
                small.sum(),
            )

        small, halves = torch.tensor([200, 3], dtype=torch.uint8), torch.randn(2).bfloat16()
        self.check(function, small, small > 5, halves, torch.tensor(1.1, dtype=torch.float64))
        self.assertEqual(self.backend.left, {})

    def test_a_bad_index_is_an_error(self):
        compiled, table = self.compile(lambda *both: functional.embedding(*both)), torch.randn(3, 2)
        for index in (3, -1):
            self.assertRaises(kiln.KilnError, compiled, torch.tensor([0, index]), table)

    def test_an_installed_package_is_found_by_name(self):
        if not importlib.metadata.entry_points(group="torch_dynamo_backends", name="kiln"):
            self.skipTest("the package is not installed")
        x = torch.randn(3)
        torch.testing.assert_close(torch.compile(lambda a: a.exp() + 1, backend="kiln")(x), x.exp() + 1)
        self.assertIn("exp(", kiln.torch.backend.descriptions[-1])


if __name__ == "__main__":
    unittest.main()
