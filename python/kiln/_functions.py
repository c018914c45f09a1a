"""@kiln.op: an annotated Python function becomes a description, whose body is the function's own text."""

from __future__ import annotations

import ast
import inspect
import json
import linecache
import os
import re
from collections.abc import Callable
from typing import Any, overload

from ._libkiln import CompileError, Diagnostic
from ._ops import Library, Op
from ._source import Source

_KEYS = ("generic", "in_place", "consts", "params", "require", "specialize", "grad", "schedule")
_NUMBERS = {"float": "f32", "int": "i64", "bool": "bool"}
_MARGIN = " " * 6


class _Line:
    """A line of the description, and the place in Python of what starts at its column `start`."""

    def __init__(self, text: str, path: str, line: int, column: int, start: int | None = None) -> None:
        self.text, self.path, self.line, self.column, self.start = text, path, line, column, start

    def locate(self, diagnostic: Diagnostic) -> Diagnostic:
        shift = 0 if self.start is None else max(diagnostic.column - 1 - self.start, 0)
        return diagnostic._replace(path=self.path, line=self.line, column=self.column + shift + 1)


def _report(diagnostics: list[Diagnostic]) -> CompileError:
    lines = []
    for one in diagnostics:
        place = f"{one.path}:{one.line}:{one.column}: " if one.line else ""
        lines.append(f"{place}{one.severity}: {one.message}")
        if quoted := linecache.getline(one.path or "", one.line).rstrip():
            lines += [quoted, re.sub(r"[^\t]", " ", quoted[: one.column - 1]) + "^"]
    return CompileError("\n".join(lines), diagnostics)


class _Reader:
    """The lines of one function's op."""

    def __init__(self, function: Callable[..., Any], inouts: Any, keys: dict[str, Any]) -> None:
        self.function, self.keys, self.inouts = (
            function,
            keys,
            [inouts] if isinstance(inouts, str) else inouts,
        )
        self.path = function.__code__.co_filename
        try:
            text, first = inspect.getsourcelines(function)
        except OSError as error:
            raise CompileError(f"kiln.op needs the source of {function.__name__}: {error}") from None
        is_nested = text[0][0].isspace()
        self.source = ["\n"] * (first - 1 - is_nested) + ["if 1:\n"] * is_nested + text
        tree = ast.parse("".join(self.source)).body[0]
        definition = tree.body[0] if isinstance(tree, ast.If) else tree
        if not isinstance(definition, ast.FunctionDef):
            raise self.refuse(definition, "kiln.op takes a function that is written with 'def'")
        self.definition = definition
        self.lines: list[_Line] = []
        self.callees: list[FunctionOp] = []

    def column(self, line: int, offset: int) -> int:
        """Python counts bytes."""
        return len(self.source[line - 1].encode()[:offset].decode())

    def refuse(self, node: Any, message: str) -> CompileError:
        column = self.column(node.lineno, node.col_offset) + 1
        return _report([Diagnostic("error", self.path, node.lineno, column, message)])

    def add(self, text: str, node: Any = None) -> None:
        node = node or self.definition
        self.lines.append(_Line(text, self.path, node.lineno, self.column(node.lineno, node.col_offset)))

    def add_section(self, key: str, entries: list[tuple[str, str, Any]]) -> None:
        if entries:
            self.add(f"    {key}:")
        for name, text, node in entries:
            self.add(f"{_MARGIN}{name}: {json.dumps(text, ensure_ascii=False)}", node)

    @staticmethod
    def type_text(annotation: ast.expr) -> str:
        text = annotation.value if isinstance(annotation, ast.Constant) else ast.unparse(annotation)
        return re.sub(r"\s*\|\s*None$", "?", str(text)).replace("[()]", "[]")

    def add_parameters(self) -> list[str]:
        arguments = self.definition.args
        if extra := arguments.vararg or arguments.kwarg:
            raise self.refuse(extra, "an op has a fixed list of parameters; take a list, as in 'f32[N] * 3'")
        defaults = inspect.signature(self.function).parameters
        sections: dict[str, list[tuple[str, str, Any]]] = {"inputs": [], "inouts": [], "attrs": []}
        parameters = arguments.posonlyargs + arguments.args + arguments.kwonlyargs
        for parameter in parameters:
            name, default = parameter.arg, defaults[parameter.arg].default
            if not parameter.annotation:
                raise self.refuse(parameter, f"'{name}' needs a type, such as \"f32[N]\" or float")
            text = self.type_text(parameter.annotation)
            section = "attrs" if "[" not in text else "inouts" if name in self.inouts else "inputs"
            if section == "attrs":
                text = _NUMBERS.get(text, text) + f" = {default}" * (default is not inspect.Parameter.empty)
            elif default is None and not text.endswith("?"):
                text += "?"
            sections[section].append((name, text, parameter.annotation))
        for name in set(self.inouts) - {name for name, _, _ in sections["inouts"]}:
            raise self.refuse(self.definition, f"the inout '{name}' is no tensor among the parameters")
        for key, entries in sections.items():
            self.add_section(key, entries)
        return [parameter.arg for parameter in parameters]

    def add_outputs(self, values: list[ast.expr], taken: set[str]) -> list[str]:
        """A variable that is assigned once lends its name, which a `schedule` or `in_place` may use."""
        stores = [
            n.id
            for n in ast.walk(self.definition)
            if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
        ]
        names: list[str] = []
        for value in values:
            name = value.id if isinstance(value, ast.Name) else ""
            if stores.count(name) > 1 or name in taken or name in names or not name:
                name = "result" + f"_{len(names)}" * (len(values) > 1)
                while name in taken or name in stores:
                    name += "_"
            names.append(name)
        returns = self.definition.returns
        if returns is None or not values:
            self.add(f"    outputs: [{', '.join(names)}]")
            return names
        if isinstance(returns, ast.Subscript) and ast.unparse(returns.value) == "tuple":
            returns = returns.slice
        types = returns.elts if isinstance(returns, ast.Tuple) else [returns]
        if len(types) != len(values):
            raise self.refuse(returns, f"this has {len(types)} types, but {len(values)} values are returned")
        self.add_section("outputs", [(name, self.type_text(t), t) for name, t in zip(names, types)])
        return names

    def add_outer_names(self, taken: set[str]) -> None:
        """Numbers from around the function become params, and ops can be called."""
        cells = zip(self.function.__code__.co_freevars, self.function.__closure__ or ())
        outer = {**self.function.__globals__, **{name: cell.cell_contents for name, cell in cells}}
        names = [node for node in ast.walk(self.definition) if isinstance(node, ast.Name)]
        local = taken | {node.id for node in names if isinstance(node.ctx, ast.Store)}
        for name in dict.fromkeys(node.id for node in names if node.id not in local):
            value = outer.get(name)
            if isinstance(value, FunctionOp) and value.__name__ == name:
                self.callees.append(value)
            elif isinstance(value, (int, float)) and name not in self.keys.get("generic", ()):
                self.keys["params"] = {name: repr(value), **self.keys.get("params", {})}

    def add_text(self, prefix: str, first: Any, last: Any) -> None:
        """Copies the source from one node to another. Its lines keep their distances from the margin."""
        margin = self.definition.body[0].col_offset
        for number in range(first.lineno, last.end_lineno + 1):
            text = self.source[number - 1].rstrip("\r\n")
            text = text[: self.column(number, last.end_col_offset)] if number == last.end_lineno else text
            start = min(margin, len(text) - len(text.lstrip()))
            start = self.column(number, first.col_offset) if number == first.lineno else start
            lead = _MARGIN + prefix * (number == first.lineno)
            self.lines.append(_Line(lead + text[start:], self.path, number, start, len(lead)))

    def read(self) -> list[_Line]:
        body = self.definition.body[ast.get_docstring(self.definition) is not None :]
        returned = body[-1].value if body and isinstance(body[-1], ast.Return) else None
        body = body[:-1] if body and isinstance(body[-1], ast.Return) else body
        for node in (node for statement in body for node in ast.walk(statement)):
            if isinstance(node, ast.Return):
                raise self.refuse(node, "an op returns only in its last statement; assign in each branch")
        values = returned.elts if isinstance(returned, ast.Tuple) else [returned] if returned else []
        self.add(f"  {self.definition.name}:")
        if doc := ast.get_docstring(self.definition):
            self.add(f"    doc: {json.dumps(doc, ensure_ascii=False)}")
        taken = set(self.add_parameters())
        names = self.add_outputs(values, taken)
        self.add_outer_names(taken)
        for key, value in self.keys.items():
            self.add(f"    {key}: {json.dumps(value, default=os.fspath, ensure_ascii=False)}")
        self.add("    body: |")
        if body:
            self.add_text("", body[0], body[-1])
        for name, value in zip(names, values):
            if not isinstance(value, ast.Name) or value.id != name:
                self.add_text(f"{name} = (", value, value)
                self.lines[-1].text += ")"
        return self.lines


class FunctionOp(Op):
    """`description` is its text, which `kiln build` takes."""

    def __init__(self, function: Callable[..., Any], inouts: Any, options: dict[str, Any]) -> None:
        reader = _Reader(function, inouts, {key: options.pop(key) for key in _KEYS if key in options})
        self._own = reader.read()
        self._callees: dict[str, FunctionOp] = {}
        for callee in reader.callees:
            self._callees |= {**callee._callees, callee.__name__: callee}
        self._callees.pop(function.__name__, None)
        lines = [
            _Line(text, reader.path, self._own[0].line, 0) for text in ("kiln: 1", "include: [std]", "ops:")
        ]
        lines += self._own
        for callee in self._callees.values():
            lines += [callee._own[0], _Line("    helper: true", reader.path, self._own[0].line, 0)]
            lines += [line for line in callee._own[1:] if not line.text.startswith("    grad:")]
        self.description = "".join(f"{line.text}\n" for line in lines)
        path = f"{function.__name__}.yaml"

        def locate(error: CompileError) -> CompileError:
            def is_ours(one: Diagnostic) -> bool:
                return os.path.basename(one.path or "") == path and 0 < one.line <= len(lines)

            return _report([lines[d.line - 1].locate(d) if is_ours(d) else d for d in error.diagnostics])

        library = Library(Source(path, self.description.encode(), options, locate))
        self._signature = inspect.signature(function)
        parameters = self._signature.parameters.values()
        super().__init__(library, function.__name__, [p.name for p in parameters if p.kind != p.KEYWORD_ONLY])
        self.__module__, self.__qualname__ = function.__module__, function.__qualname__

    @property
    def __signature__(self) -> inspect.Signature:
        return self._signature


@overload
def op(function: Callable[..., Any], /) -> FunctionOp: ...
@overload
def op(*, inouts: Any = (), **options: Any) -> Callable[[Callable[..., Any]], FunctionOp]: ...
def op(function: Any = None, /, *, inouts: Any = (), **options: Any) -> Any:
    """Compiles an annotated function. The options are an op's keys, such as `grad`, and `compile`'s."""
    if function is None:
        return lambda function: FunctionOp(function, inouts, dict(options))
    return FunctionOp(function, inouts, options)
