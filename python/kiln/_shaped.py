"""Arrays that have only a type and a shape, as those of a tracer do."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ._arrays import _KINDS, _dense, _Facts, _Kind


class Shaped:
    def __init__(self, dtype: str, shape: Any) -> None:
        self.dtype, self.shape = dtype, tuple(shape)


class _ShapedKind(_Kind):
    """What a plan makes for an output is its facts."""

    def layout(self, array: Any) -> object:
        return array.dtype, array.shape

    def facts(self, array: Any) -> _Facts:
        return _Facts(self, array.dtype, array.shape, _dense(array.shape), "cpu", True, None)

    def maker(self, facts: _Facts) -> Callable[[], Any]:
        return lambda: facts


_KINDS[Shaped] = _ShapedKind()
