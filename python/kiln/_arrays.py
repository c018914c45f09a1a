"""NumPy arrays and PyTorch tensors behind one interface."""

from __future__ import annotations

import builtins
import ctypes
import functools
import importlib
import math
import sys
import typing
from collections.abc import Callable, Sequence
from typing import Any

_NO_DATA = 4096  # stands for the address of an empty array, since NULL would mean absent


def _dense(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def _span(shape: Sequence[int], strides: Sequence[int]) -> int:
    return 0 if 0 in shape else 1 + builtins.sum((n - 1) * stride for n, stride in zip(shape, strides))


class _Facts(typing.NamedTuple):
    """An array, whatever made it. Its strides count elements."""

    kind: _Kind
    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    device: str
    is_writable: bool
    problem: str | None


class _Kind:
    """A class of arguments. This one is for those that are not arrays."""

    def layout(self, array: Any) -> object:
        """All that a plan depends on, and quickly."""
        return array if array is None or array is False else type(array)

    def address(self, array: Any) -> int:
        return 0

    def is_plain(self, value: Any) -> bool:
        """Whether nothing is lost if it is taken for a number."""
        return True

    def facts(self, array: Any) -> _Facts:
        problem = f"is {type(array).__name__}, not a NumPy array or a PyTorch tensor"
        return _Facts(self, "", (), (), "cpu", False, problem)

    def maker(self, facts: _Facts) -> Callable[[], Any]:
        """What makes such an array, with any elements."""
        raise TypeError(facts.problem)


class _Refused(_Kind):
    """Arrays whose memory does not hold their elements, or not only those."""

    def __init__(self, problem: str) -> None:
        self.problem = problem

    def is_plain(self, value: Any) -> bool:
        return False

    def facts(self, array: Any) -> _Facts:
        return _Facts(self, "", (), (), "cpu", False, self.problem)


class _List(_Kind):
    def layout(self, array: Any) -> object:
        return tuple([_KINDS[type(item)].layout(item) for item in array])


class _NumPy(_Kind):
    def layout(self, array: Any) -> object:
        return array.dtype, array.shape, array.strides, array.flags.num

    if sys.implementation.name == "cpython":

        def address(self, array: Any) -> int:
            # NumPy's ABI has the pointer first, and `array.ctypes` takes several times as long.
            return ctypes.c_size_t.from_address(builtins.id(array) + object.__basicsize__).value

    else:

        def address(self, array: Any) -> int:
            return int(array.ctypes.data)

    def facts(self, array: Any) -> _Facts:
        dtype = array.dtype
        name = "bfloat16" if dtype.str == "|V2" and not dtype.names else str(dtype)
        width = dtype.itemsize or 1
        strides = tuple(stride // width for stride in array.strides)
        # To NumPy, two-byte void is aligned anywhere.
        is_ragged = builtins.any(n > 1 and stride % width for n, stride in zip(array.shape, array.strides))
        is_aligned = array.flags.aligned and not (is_ragged and array.size)
        problem = None if is_aligned else "is not aligned to its elements; pass a copy"
        return _Facts(self, name, array.shape, strides, "cpu", array.flags.writeable, problem)

    def maker(self, facts: _Facts) -> Callable[[], Any]:
        numpy = importlib.import_module("numpy")
        bfloat16 = getattr(sys.modules.get("ml_dtypes"), "bfloat16", "V2")
        if facts.dtype.startswith("float8"):
            importlib.import_module("ml_dtypes")  # which teaches NumPy the name
        dtype = numpy.dtype(bfloat16 if facts.dtype == "bfloat16" else facts.dtype)
        if facts.strides == _dense(facts.shape):
            return functools.partial(numpy.empty, facts.shape, dtype)
        strides = [stride * dtype.itemsize for stride in facts.strides]
        span = _span(facts.shape, facts.strides) * dtype.itemsize
        return lambda: numpy.ndarray(facts.shape, dtype, numpy.empty(span, "u1"), 0, strides)


class _Torch(_Kind):
    def __init__(self) -> None:
        self.torch = sys.modules["torch"]
        self.forward_ad = self.torch.autograd.forward_ad

    def problem(self, array: Any) -> str | None:
        """Why its memory is not all there is to it."""
        if array.requires_grad and self.torch.is_grad_enabled():
            return "requires a gradient, which would be lost; detach() it, or use torch.no_grad()"
        if self.forward_ad._current_level >= 0 and self.forward_ad.unpack_dual(array).tangent is not None:
            return "has a tangent, which would be lost; detach() it"
        if array.is_conj():
            return "is lazily conjugated; call resolve_conj()"
        return "is lazily negated; call resolve_neg()" if array.is_neg() else None

    def is_plain(self, value: Any) -> bool:
        return not self.problem(value)

    def layout(self, array: Any) -> object:
        try:
            return array.dtype, array.shape, array.stride(), array.device, array.layout, self.problem(array)
        except RuntimeError:  # it has no shape or no strides, which `facts` explains
            return type(array)

    def address(self, array: Any) -> int:
        address: int = array.data_ptr()
        if not address and array.numel():
            raise ValueError(f"a tensor of the shape {tuple(array.shape)} has no memory; pass a clone()")
        return address or _NO_DATA

    def facts(self, array: Any) -> _Facts:
        if array.is_nested or array.layout != self.torch.strided:
            return _Refused("is sparse, nested or not strided; pass a dense tensor").facts(array)
        if self.torch.jit.is_tracing():  # its sizes are then tensors, which no plan has as its key
            return _Refused("is being traced, and the trace would lack this call").facts(array)
        name, shape = str(array.dtype).removeprefix("torch."), tuple(array.shape)
        return _Facts(self, name, shape, array.stride(), str(array.device), True, self.problem(array))

    def maker(self, facts: _Facts) -> Callable[[], Any]:
        options = {"dtype": getattr(self.torch, facts.dtype), "device": self.torch.device(facts.device)}
        return functools.partial(self.torch.empty_strided, facts.shape, facts.strides, **options)

    def count_write(self, array: Any) -> None:
        """Autograd then refuses a gradient that needs what the tensor held."""
        if not array.is_inference():  # those have no version
            self.torch.autograd.graph.increment_version(array)


def _kind_of(key: type) -> _Kind:
    def derives(module: str, name: str) -> bool:
        return builtins.issubclass(key, getattr(sys.modules.get(module), name, ()))

    if derives("numpy.ma", "MaskedArray"):
        return _Refused("is a masked array, whose mask would be ignored; pass its filled() or compressed()")
    if derives("numpy", "ndarray"):
        return _NumPy()
    if not derives("torch", "Tensor"):
        return _List() if builtins.issubclass(key, (list, tuple)) else _Kind()
    # Masked, fake, functional and distributed tensors compute through this, not on their memory.
    if key.__torch_dispatch__ != sys.modules["torch"].Tensor.__torch_dispatch__:  # type: ignore[attr-defined]
        return _Refused(f"is a {key.__name__}, which stands for other data; pass a plain tensor")
    return _Torch()


class _Kinds(dict[type, _Kind]):
    def __missing__(self, key: type) -> _Kind:
        return self.setdefault(key, _kind_of(key))


_KINDS = _Kinds()
