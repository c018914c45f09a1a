"""Libraries, and their ops as Python callables."""

from __future__ import annotations

import functools
import importlib
import inspect
import keyword
import sys
from collections.abc import Iterator
from typing import Any

from . import _native
from ._arrays import _KINDS, _NumPy, _Torch
from ._binding import _lengths, _tensors
from ._jit import Callers
from ._libkiln import CALL_ADDRESS
from ._shortcuts import register_type, shortcut_of
from ._source import Explanation, Source
from ._values import _Record

_MOST_SHORTCUTS = 1024
_modules = sys.modules


def _is_instance(value: Any, module: str, name: str) -> bool:
    return isinstance(value, getattr(_modules.get(module), name, ()))


def _items(values: Any) -> Iterator[Any]:
    for value in values:
        yield from value if isinstance(value, (list, tuple)) else [value]


def _densely(array: Any) -> Any:
    """The array itself if a function can take it so, and else a copy."""
    kind = _KINDS[type(array)]
    if isinstance(array, (list, tuple)):
        items = [_densely(item) for item in array]
        return array if all(a is b for a, b in zip(array, items)) else items
    if isinstance(kind, _NumPy):
        is_usable = array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative
        return array if is_usable else array.astype(array.dtype.newbyteorder("="), order="C")
    if isinstance(kind, _Torch) and array.layout == kind.torch.strided and not array.is_nested:
        return array.resolve_conj().resolve_neg().contiguous()
    return array


def _as_known_array(value: Any) -> Any:
    """NumPy's scalars, and any other array that has DLPack, become NumPy's arrays."""
    if isinstance(value, (list, tuple)):
        return [_as_known_array(item) for item in value]
    if _is_instance(value, "numpy", "generic"):
        return _modules["numpy"].asarray(value)
    is_known = _is_instance(value, "numpy", "ndarray") or _is_instance(value, "torch", "Tensor")
    if is_known or not hasattr(value, "__dlpack__"):
        return value
    return importlib.import_module("numpy").from_dlpack(value)


class Op:
    """An op, with all its generics. Call it with NumPy, PyTorch or JAX arrays."""

    _functions: list[_Record]
    _tensors: list[_Record]
    _positional: list[_Record]
    _outputs: list[_Record]
    _numbers: list[_Record]
    _sizes: list[str]
    _attrs: list[str]
    _in_order: list[str]

    def __init__(self, library: Library, name: str, in_order: list[str] | None = None) -> None:
        self.library, self.__name__ = library, name
        self._functions = library._callers.first.ops[name]
        first = self._functions[0]
        self.__doc__ = first["doc"]
        self._tensors = _tensors(first)
        lengths = {length for tensor in self._tensors for length in _lengths(tensor)}
        self._positional = [tensor for tensor in self._tensors if tensor["kind"] != "output"]
        self._outputs = [t for t in self._tensors if t["kind"] == "output" and t["name"] not in lengths]
        self._numbers = [p for p in first["parameters"] if "shape" not in p and "ellipsis" not in p]
        sizes = {name for function in self._functions for name in function["sizes"]}
        self._sizes = [*(p["name"] for p in self._numbers if p["name"] in sizes), *first["generics"]]
        self._attrs = [p["name"] for p in self._numbers if p["name"] not in sizes]
        self._names = {record["name"] for record in self._positional + self._outputs} | {
            *self._sizes,
            *self._attrs,
        }
        self._shortcuts: dict[bytes, Any] = {}
        self._in_order = in_order or [tensor["name"] for tensor in self._positional]
        is_number = [name in self._sizes or name in self._attrs for name in self._in_order]
        self._leading_arrays = [*is_number, True].index(True)
        free: frozenset[Any] = frozenset(
            [*self._attrs, *(at for at, name in enumerate(self._in_order) if name in self._attrs)]
        )
        self._call = _native.Shortcuts(self._call_slowly, self._shortcuts, free, CALL_ADDRESS)
        self._jax: Any = None

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        torch = _modules.get("torch")
        if torch is not None and torch.compiler.is_dynamo_compiling():
            return getattr(torch.ops.kiln, self._torch_name())(*arguments, **keywords)
        return self._call(*arguments, **keywords)

    def __repr__(self) -> str:
        return f"<kiln op {self.__name__}{self.__signature__}>"

    @property
    def __signature__(self) -> inspect.Signature:
        def parameter(record: _Record, kind: Any, default: Any) -> inspect.Parameter:
            name = record["name"] + "_" * keyword.iskeyword(record["name"])
            return inspect.Parameter(name, kind, default=default)

        either, by_name = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY
        required = max((at + 1 for at, t in enumerate(self._positional) if not t["optional"]), default=0)
        return inspect.Signature(
            [
                parameter(tensor, either, inspect.Parameter.empty if at < required else None)
                for at, tensor in enumerate(self._positional)
            ]
            + [parameter(record, by_name, record.get("default")) for record in self._outputs + self._numbers]
            + [parameter({"name": name}, by_name, None) for name in self._functions[0]["generics"]]
        )

    @property
    def grad(self) -> Op:
        """The op that `grad:` makes of this one."""
        return self.library[f"{self.__name__}_grad"]

    @functools.cached_property
    def torch(self) -> Any:
        """The op as an operator of torch.library."""
        from ._torch import register

        return register(self)

    def _torch_name(self) -> str:
        return str(self.torch.__name__).partition(".")[0]

    _torch_name._dynamo_marked_constant = True  # type: ignore[attr-defined]  # it runs while Dynamo traces

    def explain(self, **sizes: Any) -> Explanation:
        """Its kernels and the reasons for them, with numbers for the dimensions that are given."""
        return Explanation(self.library._source, self.__name__, sizes)

    def _named(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
        if len(arguments) > len(self._in_order):
            raise TypeError(
                f"{self.__name__} takes {len(self._in_order)} arguments by position, not {len(arguments)}"
            )
        named = dict(zip(self._in_order, arguments))
        for spelling, value in keywords.items():
            name = spelling[:-1] if keyword.iskeyword(spelling[:-1]) and spelling[-1] == "_" else spelling
            if name in named or name not in self._names:
                problem = (
                    "is given twice" if name in named else f"is none of {', '.join(sorted(self._names))}"
                )
                raise TypeError(f"{self.__name__}: '{name}' {problem}")
            named[name] = value
        return named

    def _needs_pytorch(self, tensors: list[Any]) -> bool:
        """Whether the call must be seen: by autograd, a tracer, a transform or a subclass."""
        torch = _modules["torch"]
        if torch._C._len_torch_dispatch_stack() or torch._C._are_functorch_transforms_active():
            return True
        has_grad = f"{self.__name__}_grad" in self.library and torch.is_grad_enabled()
        return any(
            has_grad
            and tensor.requires_grad
            or tensor.is_meta
            or type(tensor).__torch_dispatch__ != torch.Tensor.__torch_dispatch__
            for tensor in tensors
        )

    def _call_slowly(self, key: bytes | None, arguments: tuple[Any, ...], keywords: Any) -> Any:
        if (
            self._jax
            and not keywords
            and 0 < len(arguments) <= self._leading_arrays
            and isinstance(arguments[0], self._jax.array)
        ):
            return self._jax.with_arrays(*arguments)
        named = self._named(arguments, keywords or {})
        if any(_is_instance(value, "jax", "Array") for value in _items(named.values())):
            from ._jax import JaxOp

            self._jax = self._jax or JaxOp(self)
            return self._jax(named)
        tensors = [value for value in _items(named.values()) if _is_instance(value, "torch", "Tensor")]
        if tensors and self._needs_pytorch(tensors):
            return self.torch(**{name: value for name, value in named.items() if value is not None})
        return self._run(named, str(tensors[0].device) if tensors else "cpu", key)

    def _run(self, named: dict[str, Any], device: str, key: bytes | None = None) -> Any:
        given = [_as_known_array(named.get(tensor["name"])) for tensor in self._tensors]
        sizes = {name: named.get(name) for name in self._sizes}
        caller = self.library._callers[device]
        arrays = [array if "strides" in t else _densely(array) for t, array in zip(self._tensors, given)]
        try:
            plan = caller.find_plan(self.__name__, arrays, sizes)
            is_usable = all(min(getattr(array, "strides", None) or [0]) >= 0 for array in _items(arrays))
        except (TypeError, ValueError):
            is_usable = False
        if not is_usable:
            arrays = [_densely(array) for array in arrays]
            plan = caller.find_plan(self.__name__, arrays, sizes)
        copies = [(t, own, copy) for t, own, copy in zip(self._tensors, given, arrays) if own is not copy]
        results = caller.follow(plan, arrays, sizes, {name: named.get(name) for name in self._attrs})
        for tensor, own, copy in copies:
            for target, source in zip(_items([own]), _items([copy])) if tensor["kind"] != "input" else ():
                target[...] = source
        for array in arrays:
            register_type(array.__class__)
        if key and not copies:
            if len(self._shortcuts) >= _MOST_SHORTCUTS:
                self._shortcuts.clear()
            if shortcut := shortcut_of(caller, plan, list(named), list(named.values())):
                self._shortcuts[key] = shortcut
        owners = {id(copy): own for _, own, copy in copies}
        if isinstance(results, tuple):
            return tuple(owners.get(id(result), result) for result in results)
        return owners.get(id(results), results)


class Library:
    """The ops of a description or a model, as attributes and by name."""

    def __init__(self, source: Source) -> None:
        self._source, self._callers = source, Callers(source)
        self._ops = {name: Op(self, name) for name in self._callers.first.ops}
        vars(self).update({name: op for name, op in self._ops.items() if not hasattr(self, name)})

    def __getitem__(self, name: str) -> Op:
        if name not in self._ops:
            raise KeyError(f"there is no op '{name}'; the library has {', '.join(self._ops)}")
        return self._ops[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._ops)

    def __contains__(self, name: str) -> bool:
        return name in self._ops

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        """Calls its first op, which is a model's only one."""
        return next(iter(self._ops.values()))(*arguments, **keywords)

    def __repr__(self) -> str:
        return f"<kiln library of {', '.join(self._ops)}>"

    def explain(self, **sizes: Any) -> Explanation:
        return Explanation(self._source, None, sizes)

    def cuda_status(self, device: Any = "cuda") -> None:
        """Waits for PyTorch's current stream, and raises if a kernel met a bad index."""
        self._callers[str(device)].cuda_status(device)
