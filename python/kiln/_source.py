"""What a library is compiled from."""

from __future__ import annotations

import dataclasses
import functools
import hashlib
import html
import itertools
import os
import warnings
from collections.abc import Callable, Mapping
from typing import Any

from ._libkiln import CompileError, Jit, explain, request_of

_serials = itertools.count()


def option_words(options: Mapping[str, Any]) -> list[str]:
    """`no_cache=True` is --no-cache. A list repeats its option, and a dict gives NAME=VALUE."""
    words = []
    for name, value in options.items():
        option = "--" + name.replace("_", "-")
        if isinstance(value, Mapping):
            value = [f"{key}={item}" for key, item in value.items()]
        if isinstance(value, bool):
            words += [option] * value
        elif value is not None:
            words += [f"{option}={item}" for item in (value if isinstance(value, (list, tuple)) else [value])]
    return words


@dataclasses.dataclass(frozen=True)
class Source:
    """A file on the disk, or `contents` that stand for one in the current folder."""

    path: str
    contents: bytes | None
    options: Mapping[str, Any]
    locate: Callable[[CompileError], CompileError] = lambda error: error
    folder: str = dataclasses.field(default_factory=os.getcwd)

    def request(self, options: Mapping[str, Any], *operands: str) -> Any:
        path = self.path if self.folder == os.getcwd() else os.path.join(self.folder, self.path)
        files = {} if self.contents is None else {path: self.contents}
        options = {**self.options, **options}
        words = option_words({**options, "passes": None})
        return request_of([*words, "--", path, *operands], files, options.get("passes") or {})

    def open(self, **options: Any) -> Jit:
        try:
            jit = Jit(self.request(options))
        except CompileError as error:
            raise self.locate(error) from None
        if jit.remarks.diagnostics:
            warnings.warn(str(self.locate(jit.remarks)), stacklevel=4)
        return jit

    @functools.cached_property
    def digest(self) -> str:
        """No two sources of a process share it, since the files that they name may have changed."""
        identity = repr((self.path, self.contents, self.options, next(_serials)))
        return hashlib.sha256(identity.encode()).hexdigest()


class Explanation:
    """What kiln made of some ops. It prints as text, and is a page in a notebook."""

    def __init__(self, source: Source, op: str | None, sizes: Mapping[str, Any]) -> None:
        self._source, self._op, self._sizes = source, op, [f"{name}={size}" for name, size in sizes.items()]

    def _run(self, form: str) -> str:
        options = {"format": form, "op": self._op, "no_cache": None, "relax_after": None}
        try:
            return explain(self._source.request(options, *self._sizes))
        except CompileError as error:
            raise self._source.locate(error) from None

    def __repr__(self) -> str:
        return self._run("text")

    def _repr_html_(self) -> str:
        page = html.escape(self._run("html"))
        return f'<iframe sandbox="allow-scripts" srcdoc="{page}" width="100%" height="640"></iframe>'
