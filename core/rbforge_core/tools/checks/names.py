"""What the names in a tool's source stand for: its own variables, builtins, or things that it imported."""

import ast
import builtins
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
# Modules that others import, and so offer as attributes: `random._os`, `shlex.sys`.
_REEXPORTED = {"_os": "os", "_sys": "sys", "bltns": "builtins"}
_REEXPORTED |= {module: module for module in ("os", "sys", "subprocess", "builtins")}
_SAME_AS = {"posixpath": "os.path", "ntpath": "os.path", "genericpath": "os.path", "__builtins__": "builtins"}
_MOST_STEPS = 40


@dataclass(eq=False)
class ScopedVariable:
    """One name in one scope. `values` are what plain assignments give it."""

    name: str
    bindings: list[ast.AST] = field(default_factory=list)
    imports: list[str] = field(default_factory=list)
    values: list[ast.expr] = field(default_factory=list)


@dataclass(eq=False)
class Scope:
    node: ast.AST
    outer: "Scope | None"
    variables: dict[str, ScopedVariable] = field(default_factory=dict)
    declared_outside: set[str] = field(default_factory=set)


class NameResolver:
    """A tree's nodes in source order, with their parents and scopes. Nothing here recurses on the tree."""

    def __init__(self, tree: ast.Module) -> None:
        self.nodes: list[ast.AST] = []
        self.parents: dict[ast.AST, ast.AST] = {}
        self.scopes: dict[ast.AST, Scope] = {}
        self.starred: list[str] = []
        self._bound: dict[ast.AST, ScopedVariable] = {}
        stack: list[tuple[ast.AST, Scope]] = [(tree, Scope(tree, None))]
        while stack:
            node, scope = stack.pop()
            self.nodes.append(node)
            self.scopes[node] = scope
            self._record_bindings(node, scope)
            children = list(_children(node, scope))
            self.parents.update((child, node) for child, _ in children)
            stack += reversed(children)
        self.modules = {name.partition(".")[0] for _, name in self.imported()}

    def variable(self, node: ast.AST) -> ScopedVariable | None:
        """The variable behind a name, a parameter or a definition; None for a builtin."""
        if node in self._bound or not isinstance(node, ast.Name):
            return self._bound.get(node)
        home = self.scopes[node]
        scope: Scope | None = home
        while scope:
            variable = scope.variables.get(node.id)
            if variable and self._sees(node, variable, scope, home):
                return variable
            scope = scope.outer
        return None

    def dotted(self, node: ast.AST) -> str | None:
        """The full name of something imported or built in, such as `os.path.join` or `builtins.open`.

        It is followed through assignments such as `start = subprocess.run`.
        """
        tail: list[str] = []
        for _ in range(_MOST_STEPS):
            if step := self._attribute(node):
                node = step[0]
                tail.insert(0, step[1])
            elif module := self._imported_by_call(node):
                return canonical(".".join([module, *tail]))
            elif not isinstance(node, ast.Name):
                return None
            elif (variable := self.variable(node)) is None:
                return canonical(".".join([self._unbound(node.id), *tail]))
            elif variable.imports:
                return canonical(".".join([variable.imports[-1], *tail]))
            elif variable.values:
                node = variable.values[-1]
            else:
                return None
        return None

    def imported(self) -> Iterator[tuple[ast.Import | ast.ImportFrom, str]]:
        """The full name of each thing that an absolute import brings in."""
        for node in self.nodes:
            if isinstance(node, ast.Import):
                yield from ((node, canonical(alias.name)) for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield from (
                    (node, canonical(f"{node.module}.{a.name}".removesuffix(".*"))) for a in node.names
                )

    def uses(self) -> Iterator[tuple[ast.expr, str]]:
        """Each mention of something imported or built in, with as many attributes as follow it."""
        for node in self.nodes:
            match node:
                case ast.Name(ctx=ast.Load()) | ast.Attribute(ctx=ast.Load()) | ast.Call():
                    outermost = not isinstance(self.parents[node], ast.Attribute)
                    if outermost and (name := self.dotted(node)):
                        yield node, name

    def _unbound(self, name: str) -> str:
        if name == "__builtins__":
            return name
        module = self.starred[-1] if self.starred and not hasattr(builtins, name) else "builtins"
        return f"{module}.{name}"

    def _attribute(self, node: ast.AST) -> tuple[ast.expr, str] | None:
        match node:
            case ast.Attribute(value=owner, attr=name):
                return owner, name
            case ast.Call(func=ast.Name(id="getattr") as func, args=[owner, ast.Constant(str(name)), *_]):
                return (owner, name) if self.variable(func) is None else None
        return None

    def _imported_by_call(self, node: ast.AST) -> str | None:
        match node:
            case ast.Call(
                func=ast.Name(id=called) | ast.Attribute(attr=called),
                args=[ast.Constant(value=str(name)), *_],
            ) if called in ("__import__", "import_module"):
                return name.partition(".")[0] if called == "__import__" else name
        return None

    def _sees(self, node: ast.Name, variable: ScopedVariable, scope: Scope, home: Scope) -> bool:
        if isinstance(scope.node, ast.ClassDef) and scope is not home:
            return False
        if not hasattr(builtins, node.id) or not isinstance(scope.node, ast.Module | ast.ClassDef):
            return True
        # Outside functions a name is the builtin until it is bound, as in `open = open`.
        first = variable.bindings[0]
        if isinstance(first, ast.Name) and isinstance(self.parents[first], ast.Assign | ast.AnnAssign):
            first = self.parents[first]
        end = getattr(first, "end_lineno", 0), getattr(first, "end_col_offset", 0)
        return scope is not home or end <= (node.lineno, node.col_offset)

    def _record_bindings(self, node: ast.AST, scope: Scope) -> None:
        match node:
            case ast.Global(names=names) | ast.Nonlocal(names=names):
                scope.declared_outside.update(names)
            case ast.Import():
                for alias in node.names:
                    top = alias.name.partition(".")[0]
                    self._bind(alias, alias.asname or top, scope).imports.append(
                        alias.name if alias.asname else top
                    )
            case ast.ImportFrom(module=module, names=[ast.alias(name="*")]):
                self.starred.append(module or "")
            case ast.ImportFrom(module=module):
                for alias in node.names:
                    self._bind(alias, alias.asname or alias.name, scope).imports.append(
                        f"{module}.{alias.name}"
                    )
            case ast.Name(id=name, ctx=ast.Store()):
                self._bind_target(node, name, scope)
            case (
                ast.arg(arg=name)
                | ast.FunctionDef(name=name)
                | ast.AsyncFunctionDef(name=name)
                | ast.ClassDef(name=name)
                | ast.ExceptHandler(name=str(name))
                | ast.MatchAs(name=str(name))
                | ast.MatchStar(name=str(name))
                | ast.MatchMapping(rest=str(name))
            ):
                self._bind(node, name, scope)

    def _bind_target(self, node: ast.AST, name: str, scope: Scope) -> None:
        parent = self.parents[node]
        while isinstance(parent, ast.NamedExpr) and isinstance(scope.node, _COMPREHENSIONS) and scope.outer:
            scope = scope.outer
        variable = self._bind(node, name, scope)
        if isinstance(parent, ast.Assign | ast.AnnAssign | ast.NamedExpr) and parent.value:
            variable.values.append(parent.value)
        elif isinstance(parent, ast.withitem):
            variable.values.append(parent.context_expr)

    def _bind(self, node: ast.AST, name: str, scope: Scope) -> ScopedVariable:
        if name in scope.declared_outside:
            while scope.outer and name not in scope.variables:
                scope = scope.outer
        variable = self._bound[node] = scope.variables.setdefault(name, ScopedVariable(name))
        variable.bindings.append(node)
        return variable


@lru_cache(maxsize=4)
def names_of(tree: ast.Module) -> NameResolver:
    return NameResolver(tree)


def canonical(dotted: str) -> str:
    """One spelling for a thing that has several."""
    first, *rest = dotted.split(".")
    parts = [*_SAME_AS.get(first, first).split("."), *rest]
    for index in range(len(parts) - 1, 0, -1):
        if parts[index] in _REEXPORTED and parts[0] != "asyncio":
            return ".".join([_REEXPORTED[parts[index]], *parts[index + 1 :]])
    return ".".join(parts)


def _children(node: ast.AST, scope: Scope) -> Iterator[tuple[ast.AST, Scope]]:
    """Each child with the scope that it is evaluated in. Defaults and decorators belong to the outer one."""
    if isinstance(node, ast.arguments | ast.arg):
        for child in ast.iter_child_nodes(node):
            yield child, scope if isinstance(child, ast.arg) else scope.outer or scope
        return
    opens = isinstance(node, (*_FUNCTIONS, ast.ClassDef, *_COMPREHENSIONS))
    inner = Scope(node, scope) if opens else scope
    for name, value in ast.iter_fields(node):
        outside = name in ("decorator_list", "returns", "bases", "keywords")
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and not isinstance(child, ast.expr_context):
                yield child, scope if outside else inner
