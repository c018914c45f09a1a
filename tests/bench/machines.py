"""Calls an op's function on another machine, as QEMU and Wine stand in for it.

tests/programs/caller.h has the messages, and tests/support/machines.c the same machines.
"""

from __future__ import annotations

import struct
import subprocess
from pathlib import Path
from typing import Any

import library
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
ARM = "aarch64-linux-gnu", "aarch64-linux-gnu-gcc"
QEMU = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-cpu"]
WINE = [str(ROOT / "tests/support/wine.sh"), str(Path(library.compiler()).parent)]
MACHINES = {
    **{cpu: (*ARM, [*QEMU, cpu]) for cpu in ("cortex-a53", "neoverse-n1", "max")},
    "wine": ("x86_64-windows-gnu", "x86_64-w64-mingw32-gcc", WINE),
}
NUMBER, READ, WRITTEN = range(3)
THREADS = 3


def packed_entry(name: str, symbol: str, op: library.Op) -> str:
    """C that passes the words on through the header's prototype, and so by the system's convention."""
    types = ["void *"] * len(library.tensors(op, *library.SECTIONS)) + ["int64_t"] * len(library.dims(op))
    for dtype, _ in library.attrs(op).values():
        named = {"f32": "float", "f64": "double", "bool": "bool"}
        types.append(named.get(dtype, f"{dtype[0].replace('i', '')}int{dtype[1:]}_t"))
    arguments = "".join(f", *({t} *)&words[{i}]" for i, t in enumerate(types))
    head = "int32_t program(const kiln_context *context, uint64_t *words)"
    body = f"{{ (void)words; return {symbol}(context{arguments}); }}"
    return f'#include "{name}.h"\n{head} __asm__("program.packed");\n{head} {body}\n'


class Caller:
    def __init__(
        self, machine: str, name: str, symbol: str, op: library.Op, folder: Path, code: list[str]
    ) -> None:
        """Links the files of a library that has been built in the folder, and starts the program."""
        _, compiler, runner = MACHINES[machine]
        (folder / "entry.c").write_text(packed_entry(name, symbol, op))
        sources = ["entry.c", str(ROOT / "tests/programs/caller.c"), *code]
        flags = [f"-I{ROOT}", f"-I{ROOT}/include", "-Werror", "-lm", "-o", "main.exe"]
        subprocess.run([compiler, *sources, *flags], cwd=folder, check=True)
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([*runner, "./main.exe"], cwd=folder, stdin=pipe, stdout=pipe)

    def __call__(self, op: library.Op, arrays: dict[str, Any], sizes: library.Values, at_end: bool) -> int:
        """Replaces the arrays by what the call leaves in them, and returns its status."""
        written, values = library.tensors(op, "inouts", "outputs"), []
        for name in library.tensors(op, *library.SECTIONS):
            data = b"" if arrays[name] is None else arrays[name].tobytes()
            kind = NUMBER if arrays[name] is None else WRITTEN if name in written else READ
            values.append(struct.pack("<3Q", kind, 0, len(data)) + data)
        values += [struct.pack("<2Q8s", NUMBER, 0, bytes(number)) for number in library.numbers(op, sizes)]
        assert self.process.stdin
        self.process.stdin.write(struct.pack("<3Q", THREADS, at_end, len(values)) + b"".join(values))
        self.process.stdin.flush()
        status = int.from_bytes(self.read(8), "little")
        for name in written:
            if (old := arrays[name]) is not None:
                arrays[name] = np.frombuffer(self.read(old.nbytes), old.dtype).reshape(old.shape)
        return status

    def read(self, size: int) -> bytes:
        assert self.process.stdout
        if len(data := self.process.stdout.read(size)) < size:
            raise RuntimeError(f"the program ended with {self.process.wait()}")
        return data

    def close(self) -> None:
        self.process.communicate()
        if self.process.returncode:
            raise RuntimeError(f"the program ended with {self.process.returncode}")
