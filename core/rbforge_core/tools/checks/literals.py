"""The text that an expression is known to have without running it."""

import ast
import re
from itertools import islice, product
from typing import NamedTuple

from rbforge_core.tools.checks.flow import ArgumentFlow
from rbforge_core.tools.checks.names import NameResolver

UNKNOWN = "\0"
_MOST_OPTIONS = 6
_MOST_STEPS = 100
_LONGEST = 300
_LARGEST_PORT = 65536
_JOINERS = frozenset({"os.path.join", "pathlib.Path", "pathlib.PosixPath", "pathlib.PurePath"})
_WRAPPERS = frozenset(
    {"builtins.str", "os.fspath", "urllib.request.Request", "shlex.quote"}
    | {f"os.path.{name}" for name in ("expanduser", "abspath", "realpath", "normpath")}
)
_SAME_PATH = frozenset({"expanduser", "resolve", "absolute", "strip", "rstrip", "as_posix"})
_FIRST_FIELD = re.compile(r"^(?:\{0?\}|%s)")
_FIELD = re.compile(r"[{%].*")
_FIXED = {"pathlib.Path.home": "~", "pathlib.Path.cwd": ".", "os.getcwd": "."}


class PossibleText(NamedTuple):
    """`UNKNOWN` marks each unknown part of `value`. If it was passed to a helper, `line` is the call's."""

    value: str
    line: int | None = None


class TextEvaluator:
    def __init__(self, names: NameResolver, flow: ArgumentFlow) -> None:
        self._names = names
        self._flow = flow
        self._steps = 0

    def texts(self, node: ast.expr) -> list[PossibleText]:
        """A few of the values that `node` may have."""
        self._steps = 0
        return self._texts(node)

    def commands(self, node: ast.expr) -> list[list[ast.expr]]:
        """The lists that `node` may be or start with, as the expressions of their items."""
        found, waiting = [], [node]
        for each in islice(waiting, _MOST_STEPS):
            match each:
                case ast.List(elts=items) | ast.Tuple(elts=items) if items:
                    found.append(items)
                case ast.BinOp(op=ast.Add(), left=left):
                    waiting.append(left)
                case ast.IfExp(body=body, orelse=other):
                    waiting += [body, other]
                case ast.Name():
                    waiting += [value for value, _ in self._given(each) if value not in waiting]
        return found[:_MOST_OPTIONS]

    def _given(self, name: ast.Name) -> list[tuple[ast.expr, int | None]]:
        variable = self._names.variable(name)
        if variable is None:
            return []
        values: list[tuple[ast.expr, int | None]] = [(v, None) for v in variable.values[:_MOST_OPTIONS]]
        values += [(value, value.lineno) for value in self._flow.passed.get(variable, [])[:_MOST_OPTIONS]]
        match self._names.parents[variable.bindings[0]]:
            case ast.For(iter=ast.List(elts=items) | ast.Tuple(elts=items)):
                values += [(item, None) for item in items[:_MOST_OPTIONS]]
        return values

    def _may_hold_more(self, name: ast.Name) -> bool:
        """Whether an argument can give it a start other than those of its assignments."""
        variable = self._names.variable(name)
        if not variable or not self._flow.arguments(name):
            return False
        binders = [self._names.parents[binding] for binding in variable.bindings]
        followed = ast.Assign | ast.AnnAssign | ast.AugAssign | ast.arguments
        return self._flow.is_argument(variable) or not all(isinstance(each, followed) for each in binders)

    def _texts(self, node: ast.expr) -> list[PossibleText]:
        self._steps += 1
        found = self._options(node) if self._steps < _MOST_STEPS else []
        return found[:_MOST_OPTIONS] or [PossibleText(UNKNOWN)]

    def _options(self, node: ast.expr) -> list[PossibleText]:
        match node:
            case ast.Constant(value=str(text)):
                return [PossibleText(text[:_LONGEST])]
            case ast.JoinedStr(values=parts):
                return self._joined(parts, "")
            case ast.Constant(value=int(number)) if abs(number) < _LARGEST_PORT:
                return [PossibleText(str(number))]
            case ast.FormattedValue(value=value):
                return self._texts(value)
            case ast.BinOp(op=ast.Add() | ast.Div(), left=left, right=right):
                return self._joined([left, right], "/" if isinstance(node.op, ast.Div) else "")
            case (
                ast.BinOp(op=ast.Mod(), left=template)
                | ast.Call(func=ast.Attribute(attr="format", value=template))
            ):
                return self._formatted(node, template)
            case ast.IfExp(body=body, orelse=other):
                return self._texts(body) + self._texts(other)
            case ast.Name():
                given = [(t, line) for value, line in self._given(node) for t in self._texts(value)]
                found = [PossibleText(text.value, text.line or line) for text, line in given]
                return [PossibleText(UNKNOWN), *found] if self._may_hold_more(node) else found
            case ast.Subscript(slice=ast.Constant(value="HOME")):
                return [PossibleText("~")]
            case ast.Call():
                return self._called(node)
        return []

    def _formatted(self, node: ast.expr, template: ast.expr) -> list[PossibleText]:
        """A template's fields are unknown, except for one at its very start, which is often a base URL."""
        given = node.args if isinstance(node, ast.Call) else [getattr(node, "right", node)]
        first = given[0].elts[:1] if given and isinstance(given[0], ast.Tuple) else given[:1]
        start = self._texts(first[0])[0].value if first else UNKNOWN
        return [
            PossibleText(_FIELD.sub(UNKNOWN, _FIRST_FIELD.sub(lambda _: start, text)), line)
            for text, line in self._texts(template)
        ]

    def _called(self, call: ast.Call) -> list[PossibleText]:
        name = self._names.dotted(call.func)
        if name in _FIXED:
            return [PossibleText(_FIXED[name])]
        if name in _JOINERS:
            return self._joined(call.args, "/")
        if name in _WRAPPERS and (given := [*call.args, *(k.value for k in call.keywords if k.arg == "url")]):
            return self._texts(given[0])
        if isinstance(call.func, ast.Name) and (callees := self._flow.callees(call.func)):
            return [text for value in self._flow.returned[callees[0]] for text in self._texts(value)]
        if isinstance(call.func, ast.Attribute) and call.func.attr in _SAME_PATH:
            return self._texts(call.func.value)
        if isinstance(call.func, ast.Attribute) and call.func.attr == "joinpath":
            return self._joined([call.func.value, *call.args], "/")
        return []

    def _joined(self, parts: list[ast.expr], separator: str) -> list[PossibleText]:
        found = []
        for texts in islice(product(*map(self._texts, parts[:20])), _MOST_OPTIONS):
            values = [text.value for text in texts]
            # In a path, an absolute part discards what came before it.
            start = max((i for i, v in enumerate(values) if separator and v.startswith("/")), default=0)
            line = next((text.line for text in texts if text.line), None)
            found.append(PossibleText(separator.join(values[start:])[:_LONGEST], line))
        return found
