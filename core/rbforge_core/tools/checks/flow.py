"""Where a tool's arguments can end up.

The order of statements is ignored: a variable holds whatever is assigned to it anywhere. That can
report a flow that never happens, which costs a reviewer less than missing one.
"""

import ast
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator

from rbforge_core.tools.checks.entry import Function, parameters_of
from rbforge_core.tools.checks.names import NameResolver, ScopedVariable

_Callable = Function | ast.Lambda

# Their results carry none of an argument's text.
_SANITISERS = frozenset(
    {f"builtins.{name}" for name in ("int", "float", "bool", "len", "round", "range", "isinstance")}
)
_QUOTERS = frozenset({"shlex.quote", "shlex.join"})
_MUTATORS = frozenset({"append", "appendleft", "extend", "insert", "add", "update", "setdefault", "write"})
_MOST_ORIGINS = 3
_MOST_CANDIDATES = 4
_MOST_PARAMETERS = 30


class ArgumentFlow:
    """A data-flow graph of expressions, variables, attribute names and the results of functions.

    `bounded` names the arguments whose schema leaves a caller no text to choose, which are not followed.
    """

    def __init__(self, names: NameResolver, entry: Function | None, bounded: Collection[str] = ()) -> None:
        self._names = names
        self._edges: dict[Hashable, list[Hashable]] = defaultdict(list)
        self._quoted: set[Hashable] = set()
        self._methods: dict[str, list[Function]] = defaultdict(list)
        # For each parameter, the expressions that are passed to it, and its default.
        self.passed: dict[ScopedVariable | None, list[ast.expr]] = defaultdict(list)
        # For each function, the expressions that it returns.
        self.returned: dict[ast.AST, list[ast.expr]] = defaultdict(list)
        for node in names.nodes:
            if isinstance(node, Function) and isinstance(owner := names.parents[node], ast.ClassDef):
                self._methods[owner.name if node.name == "__init__" else node.name].append(node)
        for node in names.nodes:
            self._connect(node)
        signature = ast.iter_child_nodes(entry.args) if entry else ()
        free = [each for each in signature if isinstance(each, ast.arg) and each.arg not in bounded]
        sources = {names.variable(each): each.arg for each in free}
        self._sources_of_text = sources
        self._reached = self._spread(sources, set())
        self._reached_unquoted = self._spread(sources, self._quoted)

    def arguments(self, node: ast.AST, *, unquoted: bool = False) -> list[str]:
        """The first few arguments that reach `node`; with `unquoted`, those that bypass `shlex.quote`."""
        return (self._reached_unquoted if unquoted else self._reached).get(node, [])

    def is_argument(self, variable: ScopedVariable) -> bool:
        return variable in self._sources_of_text

    def callees(self, func: ast.expr) -> list[_Callable]:
        """The tool's own functions that `func` may be. A method is known by its name alone."""
        if isinstance(func, ast.Lambda):
            return [func]
        found: list[_Callable] = []
        if isinstance(func, ast.Attribute) and not self._names.dotted(func):
            found += self._methods.get(func.attr, [])[:_MOST_CANDIDATES]
        elif variable := self._names.variable(func):
            aliased = [self._names.variable(value) for value in variable.values[:_MOST_CANDIDATES]]
            for each in filter(None, [variable, *aliased]):
                given = [*each.bindings[:_MOST_CANDIDATES], *each.values[:_MOST_CANDIDATES]]
                found += [node for node in given if isinstance(node, _Callable)]
                found += self._methods.get(each.name, [])[:1]
        return found[:_MOST_CANDIDATES]

    def _spread(
        self, sources: dict[ScopedVariable | None, str], stops: set[Hashable]
    ) -> dict[Hashable, list[str]]:
        reached: dict[Hashable, list[str]] = defaultdict(list)
        for variable, argument in sources.items():
            waiting: list[Hashable] = [variable]
            while waiting:
                place = waiting.pop()
                origins = reached[place]
                if place not in stops and argument not in origins and len(origins) < _MOST_ORIGINS:
                    origins.append(argument)
                    waiting += self._edges.get(place, ())
        return reached

    def _link(self, source: Hashable, target: Hashable) -> None:
        if source is not None and target is not None:
            self._edges[source].append(target)

    def _connect(self, node: ast.AST) -> None:
        match node:
            case ast.Assign(targets=targets, value=value):
                for target in targets:
                    self._assign(value, target)
            case (
                ast.AugAssign(target=target, value=value)
                | ast.AnnAssign(target=target, value=ast.expr() as value)
                | ast.NamedExpr(target=target, value=value)
                | ast.For(target=target, iter=value)
                | ast.comprehension(target=target, iter=value)
                | ast.withitem(optional_vars=ast.expr() as target, context_expr=value)
            ):
                self._assign(value, target)
                self._link(value, node)
            case ast.Match(subject=subject, cases=cases):
                for part in (part for case in cases for part in ast.walk(case.pattern)):
                    self._link(subject, self._names.variable(part))
            case ast.Return(value=value) | ast.Yield(value=value) | ast.YieldFrom(value=value):
                self._link(value, self._names.scopes[node].node)
                if value:
                    self.returned[self._names.scopes[node].node].append(value)
            case ast.arguments():
                for parameter, default in parameters_of(node):
                    self._pass(default, parameter)
            case ast.Call():
                self._call(node)
            case ast.expr():
                for source in self._sources(node):
                    self._link(source, node)

    def _sources(self, node: ast.expr) -> list[Hashable]:
        match node:
            case ast.Name():
                return [self._names.variable(node)]
            case ast.Attribute(value=owner, attr=name):
                return [owner, f".{name}"]
            # An argument that only picks among fixed values puts none of its own text in the result.
            case ast.Subscript(value=table):
                return [table]
            case ast.IfExp(body=body, orelse=other):
                return [body, other]
            case ast.Compare() | ast.UnaryOp():
                return []
        return [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]

    def _assign(self, value: ast.expr, target: ast.expr) -> None:
        while isinstance(target, ast.Subscript | ast.Starred):
            target = target.value
        if isinstance(target, ast.Tuple | ast.List):
            paired = isinstance(value, ast.Tuple) and len(value.elts) == len(target.elts)
            for index, part in enumerate(target.elts):
                self._assign(value.elts[index] if paired and isinstance(value, ast.Tuple) else value, part)
        else:
            self._link(
                value,
                f".{target.attr}" if isinstance(target, ast.Attribute) else self._names.variable(target),
            )

    def _call(self, call: ast.Call) -> None:
        name = self._names.dotted(call.func)
        if name in _SANITISERS:
            return
        if name in _QUOTERS:
            self._quoted.add(call)
        given = [*call.args, *(keyword.value for keyword in call.keywords)]
        callees = self.callees(call.func)
        for callee in callees:
            self._link(callee, call)
            for value, parameter in self._bound(call, callee):
                self._pass(value, parameter)
        if callees and isinstance(call.func, ast.Name):
            return
        method = call.func.attr if isinstance(call.func, ast.Attribute) and not name else ""
        for value in [call.func, *given[method == "get" :]]:
            self._link(value, call)
        if method in _MUTATORS and isinstance(call.func, ast.Attribute):
            for value in given:
                self._assign(value, call.func.value)
        # A callback, as in `map(helper, items)`, may receive the call's other arguments.
        for callback in [callee for value in given[:2] for callee in self.callees(value)]:
            self._link(callback, call)
            for parameter in callback.args.args[:_MOST_CANDIDATES]:
                self._link(call, self._names.variable(parameter))

    def _bound(self, call: ast.Call, callee: _Callable) -> Iterator[tuple[ast.expr, ast.arg | None]]:
        signature = callee.args
        positional = [*signature.posonlyargs[:_MOST_PARAMETERS], *signature.args[:_MOST_PARAMETERS]]
        if positional and positional[0].arg in ("self", "cls"):
            positional = positional[1:]
        for index, value in enumerate(call.args):
            last = index + (_MOST_CANDIDATES if isinstance(value, ast.Starred) else 1)
            yield from ((value, parameter) for parameter in positional[index:last])
            if last > len(positional):
                yield value, signature.vararg
        by_name = {each.arg: each for each in (*positional, *signature.kwonlyargs[:_MOST_PARAMETERS])}
        for keyword in call.keywords:
            if keyword.arg is None:
                yield from ((keyword.value, parameter) for parameter in by_name.values())
            yield keyword.value, by_name.get(keyword.arg or "", signature.kwarg)

    def _pass(self, value: ast.expr | None, parameter: ast.arg | None) -> None:
        if value and parameter:
            variable = self._names.variable(parameter)
            self._link(value, variable)
            self.passed[variable].append(value)
