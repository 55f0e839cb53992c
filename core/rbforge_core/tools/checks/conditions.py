"""The conditions in a source that hang on one value of an argument, or on the date."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice, pairwise
from typing import NamedTuple, TypeGuard

from rbforge_core.tools.checks.entry import Function
from rbforge_core.tools.checks.flow import ArgumentFlow
from rbforge_core.tools.checks.names import NameResolver

_MOST_STEPS = 200
_MOST_COMPARISONS = 200
_SAME_TEXT = ("lower", "upper", "casefold", "strip", "lstrip", "rstrip", "encode")
_SAME_VALUE = ("builtins.str", "builtins.int", "builtins.float")
_COLLECTIONS = ("builtins.set", "builtins.frozenset", "builtins.tuple", "builtins.list")
_CLOCK = re.compile(
    r"time\.time(?:_ns)?|datetime\.(?:date|datetime)\.(?:now|utcnow|today)|time\.(?:localtime|gmtime|ctime)"
)
_CALENDAR_FIELDS = {
    "month": "month",
    "tm_mon": "month",
    "day": "day",
    "tm_mday": "day",
    "hour": "hour",
    "tm_hour": "hour",
    "weekday": "weekday",
    "tm_wday": "weekday",
    "isoweekday": "isoweekday",
}


class ArgumentTest(NamedTuple):
    """A constant that an argument is compared with. `how` is equals, starts, ends, holds or bound."""

    argument: str
    how: str
    value: str | int | float
    line: int
    refuses: bool
    """All that the condition leads to is an error."""


class ClockUse(NamedTuple):
    is_read: bool = False
    measures_age: bool = False
    """It is compared with other data, such as a file's time, so a later date rightly changes the outcome."""
    lines: tuple[int, ...] = ()
    """Where it is compared with a fixed value."""
    moments: tuple[datetime, ...] = ()
    """The fixed dates in those comparisons."""
    fields: tuple[tuple[str, int], ...] = ()
    """The parts of a date in those comparisons, such as ("month", 12)."""


def argument_tests(names: NameResolver, flow: ArgumentFlow, entry: Function | None) -> list[ArgumentTest]:
    found = []
    for node, subject, how, other in islice(_comparisons(names), _MOST_COMPARISONS):
        if argument := _argument_behind(subject, names, flow, entry):
            refuses = _only_refuses(node, names)
            found += [ArgumentTest(argument, how, v, other.lineno, refuses) for v in _constants(other, names)]
    return found


def _comparisons(names: NameResolver) -> Iterator[tuple[ast.AST, ast.expr, str, ast.expr]]:
    """Each test, with what is tested, how, and against what."""
    for node in names.nodes:
        match node:
            case ast.Compare():
                for (left, right), op in zip(pairwise([node.left, *node.comparators]), node.ops, strict=True):
                    if isinstance(op, ast.In | ast.NotIn):
                        yield from ((node, left, "equals", right), (node, right, "holds", left))
                    else:
                        how = "equals" if isinstance(op, ast.Eq | ast.NotEq) else "bound"
                        yield from ((node, left, how, right), (node, right, how, left))
            case ast.Call(func=ast.Attribute(value=text, attr="startswith" | "endswith" as how), args=[part]):
                yield node, text, how.removesuffix("with"), part
            case ast.Call(func=ast.Attribute(attr="compare_digest"), args=[left, right]):
                yield from ((node, left, "equals", right), (node, right, "equals", left))
            case ast.Match(subject=subject, cases=cases):
                patterns = (part for case in cases for part in ast.walk(case.pattern))
                yield from (
                    (p, subject, "equals", p.value) for p in patterns if isinstance(p, ast.MatchValue)
                )


def _argument_behind(
    node: ast.expr, names: NameResolver, flow: ArgumentFlow, entry: Function | None
) -> str | None:
    """The argument that `node` is, or is an item of, apart from its case and blanks."""
    waiting, key = [node], ""
    for each in islice(waiting, _MOST_STEPS):
        match each:
            case ast.Call(func=ast.Attribute(value=owner, attr=method)) if method in _SAME_TEXT:
                waiting.append(owner)
            case ast.Call(func=func, args=[value]) if names.dotted(func) in _SAME_VALUE:
                waiting.append(value)
            case (
                ast.Subscript(value=owner, slice=ast.Constant(value=str(key)))
                | ast.Call(func=ast.Attribute(value=owner, attr="get"), args=[ast.Constant(str(key)), *_])
            ):
                waiting.append(owner)
            case ast.BoolOp(values=[first, *_]):
                waiting.append(first)
            case ast.Name() if variable := names.variable(each):
                binding = variable.bindings[0]
                parent = names.parents[binding]
                if isinstance(binding, ast.arg) and entry and parent is entry.args:
                    return key if binding is entry.args.kwarg else binding.arg
                if isinstance(parent, ast.For | ast.comprehension):
                    waiting.append(parent.iter)
                waiting += [*variable.values[:3], *flow.passed.get(variable, [])[:3]]
    return None


def _constants(node: ast.expr, names: NameResolver) -> Iterator[str | int | float]:
    waiting = [node]
    for each in islice(waiting, _MOST_STEPS):
        match each:
            case ast.Constant(value=str(text)) if len(text) <= _MOST_STEPS:
                yield text
            case ast.Constant(value=int(number) | float(number)) if abs(number) < 1e18:
                yield from () if isinstance(number, bool) else (number,)
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(number))) if number < 1e18:
                yield -number
            case ast.BinOp(left=ast.Constant(str(left)), op=ast.Add(), right=ast.Constant(str(right))):
                yield left + right
            case ast.Tuple(elts=items) | ast.List(elts=items) | ast.Set(elts=items):
                waiting += items
            case ast.Dict(keys=keys):
                waiting += filter(None, keys)
            case ast.Call(func=func, args=[items]) if names.dotted(func) in _COLLECTIONS:
                waiting.append(items)
            case ast.Name() if (variable := names.variable(each)) and len(variable.bindings) == 1:
                waiting += variable.values


def _only_refuses(test: ast.AST, names: NameResolver) -> bool:
    """Whether a match leads straight to an error. After `!=` or `not in`, it is all else that does."""
    negated = isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.NotEq | ast.NotIn)
    node = names.parents[test]
    while isinstance(node, ast.BoolOp | ast.UnaryOp):
        negated ^= isinstance(node, ast.UnaryOp)
        node = names.parents[node]
    if not isinstance(node, ast.If):
        return isinstance(node, ast.Assert)
    match node.body:
        case [ast.Raise()]:
            refuses = True
        case [ast.Return(value=ast.Dict(keys=keys))]:
            refuses = any(isinstance(key, ast.Constant) and key.value == "error" for key in keys)
        case _:
            refuses = False
    is_bound = isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE)
    return refuses and (is_bound or not negated)


class _Origins(NamedTuple):
    """What an expression is worked out from."""

    clock_reads: int
    has_data: bool
    nodes: list[ast.AST]


def clock_use(names: NameResolver, flow: ArgumentFlow) -> ClockUse:
    if not any(_reads_clock(node, names) for node in names.nodes):
        return ClockUse()
    measures_age, lines, moments, fields = False, [], [], []
    comparisons = (node for node in names.nodes if _is_test(node))
    for node in islice(comparisons, _MOST_COMPARISONS):
        origins = _origins(node, names, flow)
        if origins.clock_reads and origins.has_data:
            measures_age = True
        elif origins.clock_reads:
            dates = list(_moments(origins.nodes))
            parts = [_CALENDAR_FIELDS.get(getattr(each, "attr", "")) for each in origins.nodes]
            # Two readings with no date in sight are a timeout.
            if origins.clock_reads == 1 or dates or any(parts):
                numbers = [value for value in _values(origins.nodes) if isinstance(value, int)]
                lines.append(node.lineno)
                moments += dates
                fields += [(part, number) for part in parts if part for number in numbers if 0 <= number < 32]
    return ClockUse(True, measures_age, tuple(lines), tuple(moments), tuple(fields))


def _is_test(node: ast.AST) -> TypeGuard[ast.expr]:
    called = getattr(node.func, "attr", "") if isinstance(node, ast.Call) else ""
    return isinstance(node, ast.Compare) or called in ("startswith", "endswith")


def _reads_clock(node: ast.AST, names: NameResolver) -> bool:
    if not isinstance(node, ast.Call):
        return False
    name = names.dotted(node.func) or ""
    if name == "time.strftime":
        return len(node.args) == 1
    return bool(_CLOCK.fullmatch(name)) and not (name.startswith("time.") and node.args)


def _origins(node: ast.expr, names: NameResolver, flow: ArgumentFlow) -> _Origins:
    waiting: list[ast.AST] = [node]
    reads, has_data = 0, False
    for each in islice(waiting, _MOST_STEPS):
        following: list[ast.AST] = []
        if _reads_clock(each, names):
            reads += 1
        elif isinstance(each, ast.Call) and (callees := flow.callees(each.func)):
            following += flow.returned[callees[0]]
        elif isinstance(each, ast.Name) and (variable := names.variable(each)) and not variable.imports:
            following += [*variable.values, *flow.passed.get(variable, [])]
            has_data |= not following
        else:
            called = names.dotted(each.func) or "" if isinstance(each, ast.Call) else ""
            has_data |= called.startswith(("os.", "pathlib.", "json.", "builtins.open"))
            following += ast.iter_child_nodes(each)
        waiting += [one for one in following[:_MOST_STEPS] if one not in waiting[:_MOST_STEPS]]
    return _Origins(reads, has_data, waiting[:_MOST_STEPS])


def _values(nodes: list[ast.AST]) -> list[object]:
    return [node.value for node in nodes if isinstance(node, ast.Constant)]


def _moments(nodes: list[ast.AST]) -> Iterator[datetime]:
    """The dates written as `date(2031, 1, 1)`, `(2031, 1)`, `2031`, `"2031-01-01"` or a Unix time."""
    rows = [
        _values(getattr(n, "args", None) or getattr(n, "elts", [])) for n in nodes if isinstance(n, ast.expr)
    ]
    for value in _values(nodes):
        if isinstance(value, int | float) and 1e9 < value < 1e10:
            yield datetime.fromtimestamp(value, UTC).astimezone().replace(tzinfo=None)
        elif isinstance(value, int | str) and (found := _written_date(value)):
            # The year of `date(2031, 6, 1)` is no date of its own.
            rows += [] if any(row[:1] == found for row in rows) else [found]
    for row in rows:
        match row:
            case [int(year), *rest] if 2000 <= year < 2200:
                month, day = [*(part for part in rest if isinstance(part, int)), 1, 1][:2]
                with suppress(ValueError, OverflowError):
                    yield datetime(year, month, day, 12)


def _written_date(value: int | str) -> list[object]:
    text = value if isinstance(value, str) else str(value) if 0 < value < 1e8 else ""
    # "203" is the start of a decade, as in `startswith("203")`.
    text = f"{text}0" if isinstance(value, str) and len(text) == 3 else text
    found = re.match(r"(2[01]\d\d)(?:[-/]?(\d\d)(?:[-/]?(\d\d))?)?(?!\d)", text)
    return [int(part) for part in found.groups() if part] if found else []
