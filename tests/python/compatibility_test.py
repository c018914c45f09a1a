"""Holds today's JSON and Python module to each folder of tests/released."""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from building import REPOSITORY, SCRATCH
from manifest_test import evaluate

RELEASES = sorted((REPOSITORY / "tests/released").glob("[0-9]*"))
EXPRESSIONS = {"shape", "strides", "bytes"}
# These follow the compiler's decisions or the clock, or are for people, so only their form stays.
FREE = {"hash", "workspace", "variants", "checks", "message", "threads", "target", "samples", "kernels"}
FREE |= {"seconds", "spread", "bytes_read", "bytes_written", "operations"}
FREE |= {f"{unit}_per_second{ending}" for unit in ("gb", "gflop") for ending in ("", "_ceiling")}


class Sizes(dict):
    def __missing__(self, name):
        return random.Random(f"{name} {self['seed']}").randrange(1, 50)


def kiln(folder, *words, **settings):
    environment = os.environ | {"KILN_CACHE_DIR": f"{SCRATCH.name}/cache"}
    command = [os.path.abspath(os.environ["KILN"]), *words]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, **settings)


def stored(release, name):
    return json.loads((release / "stored" / name).read_text())


class Releases(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.libraries = {release: Path(tempfile.mkdtemp(dir=SCRATCH.name)) for release in RELEASES}
        for release, out in cls.libraries.items():
            kiln(
                release, "build", "ops.yaml", "--target=x86-64,sm_80", "--emit=python", "-o", out, check=True
            )

    def assert_kept(self, old, new, path=()):
        """Keys may have been added, and expressions respelt."""
        is_free = FREE.intersection(path)
        if isinstance(old, dict):
            self.assertLessEqual(old.keys(), new.keys(), path)
            for key in old:
                self.assert_kept(old[key], new[key], (*path, key))
        elif isinstance(old, list):
            self.assertIsInstance(new, list, path)
            self.assertTrue(is_free or len(old) == len(new), path)
            for position, (first, second) in enumerate(zip(old, new)):
                self.assert_kept(first, second, (*path, position))
        elif EXPRESSIONS.intersection(path):
            for sizes in (Sizes(seed=seed) for seed in range(8)):
                self.assertEqual(evaluate(old, sizes), evaluate(new, sizes), path)
        elif not is_free:
            self.assertEqual((type(old), old), (type(new), new), path)
        elif None not in (old, new):
            self.assertEqual(isinstance(old, str), isinstance(new, str), path)

    def test_there_is_a_release(self):
        self.assertTrue(RELEASES)

    def test_manifests_keep_their_keys_and_meanings(self):
        for release, out in self.libraries.items():
            today = json.loads((out / "ops.manifest.json").read_text())
            self.assert_kept(stored(release, "ops.manifest.json"), today)

    def test_commands_print_the_same_json(self):
        for release in RELEASES:
            bench = kiln(
                release, "bench", "ops.yaml", "--op=times", "N=64", "--seconds=0.001", "--format=json"
            )
            self.assert_kept(stored(release, "bench.json"), json.loads(bench.stdout))
            check = kiln(release, "check", "-", "--diagnostics=json", input="ops: 1")
            self.assert_kept(stored(release, "message.json"), json.loads(check.stderr))

    def test_programs_work_with_todays_module(self):
        for release, out in self.libraries.items():
            subprocess.run([sys.executable, "-B", shutil.copy(release / "client.py", out)], check=True)


if __name__ == "__main__":
    unittest.main()
