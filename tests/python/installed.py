"""What only an installed wheel has: the command, its libraries, and the CMake package."""

from __future__ import annotations

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

import kiln

PROJECT = """cmake_minimum_required(VERSION 3.20)
project(user C)
find_package(kiln REQUIRED)
kiln_add_library(ops SOURCES ops.yaml TARGETS x86-64)
add_executable(main main.c)
target_link_libraries(main ops kiln::libkiln)
"""
PROGRAM = """#include <stdio.h>
#include <kiln/kiln.h>
#include "ops.h"
int main(void) { float y; ops_f(NULL, &y); printf("%g %s", y, kiln_version()); }
"""
EVERYWHERE = {"libc", "libm", "libz", "libstdc++", "libgcc_s", "ld-linux-x86-64"}


def output(*command: str | Path, path: str = os.environ["PATH"]) -> str:
    return subprocess.check_output(command, env={**os.environ, "PATH": path}, text=True)


class Installed(unittest.TestCase):
    def test_the_command_is_on_the_path(self) -> None:
        self.assertIn(kiln.__version__, output("kiln", "--version"))

    def test_it_needs_only_what_every_system_has(self) -> None:
        for name in ("bin/kiln", "lib/libkiln.so.1", "_native.abi3.so"):
            headers = output(
                "readelf", "-d", Path(kiln.__file__).parent / name, path=os.environ["SYSTEM_PATH"]
            )
            self.assertLessEqual(set(re.findall(r"NEEDED.*\[([^.]*)", headers)), EVERYWHERE)

    def test_cmake_finds_it(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "CMakeLists.txt").write_text(PROJECT)
            Path(folder, "main.c").write_text(PROGRAM)
            Path(folder, "ops.yaml").write_text("ops: {f: {outputs: [y], body: y = 1.5}}")
            for words in (
                ["-S", folder, "-B", folder, "-GNinja", f"-Dkiln_DIR={kiln.cmake_dir()}"],
                ["--build", folder],
            ):
                output("cmake", *words, path=os.environ["SYSTEM_PATH"])
            self.assertEqual(output(Path(folder, "main")), f"1.5 {kiln.__version__}")
        self.assertTrue(Path(kiln.include_dir(), "kiln/kiln.h").exists())


if __name__ == "__main__":
    unittest.main()
