"""kiln compiles tensor operations, and calls them with NumPy, PyTorch or JAX arrays."""

from __future__ import annotations

import os
from typing import Any

from . import _libkiln
from ._calls import KilnError
from ._functions import op
from ._libkiln import CompileError, Diagnostic
from ._ops import Library, Op
from ._source import Explanation, Source

__all__ = [
    "CompileError", "Diagnostic", "Explanation", "KilnError", "Library", "Op",
    "cmake_dir", "compile", "include_dir", "op",
]  # fmt: skip
__version__: str = _libkiln.version().decode()


def compile(source: Any, **options: Any) -> Library:
    """Reads a description, as text or from a path, or an ONNX model, as a path, bytes or a ModelProto.

    The options are those of the command line: `math="fast"`, `const={"batch": 1}`, `no_cache=True`.
    `passes={"planned": function}` adds passes that take the text of the IR and give another.
    A function is compiled when it is first called with a shape, or taken from the cache.
    """
    if hasattr(source, "SerializeToString"):
        source = source.SerializeToString()
    if isinstance(source, bytes):
        return Library(Source("model.onnx", source, options))
    if isinstance(source, str) and ("\n" in source or ":" in source and "{" in source):
        return Library(Source("description.yaml", source.encode(), options))
    return Library(Source(os.fspath(source), None, options))


def include_dir() -> str:
    """The folder that has kiln/kiln.h."""
    return str(_libkiln.PREFIX / "include")


def cmake_dir() -> str:
    """The value for kiln_DIR with which find_package(kiln) finds this package's."""
    return str(_libkiln.PREFIX / "lib/cmake/kiln")
