"""The imports that a tool cannot run without."""

import ast
from collections.abc import Iterator

from rbforge_core.tools.checks.names import NameResolver


def needed_imports(names: NameResolver, skipped: set[ast.AST]) -> Iterator[tuple[int, str]]:
    """Each import's line and top-level module. A relative import is given whole, with its dots."""
    for node in names.nodes:
        if not isinstance(node, ast.Import | ast.ImportFrom) or node in skipped or _has_fallback(node, names):
            continue
        if isinstance(node, ast.Import):
            yield from ((node.lineno, alias.name.partition(".")[0]) for alias in node.names)
        elif node.level:
            yield node.lineno, "." * node.level + (node.module or "")
        else:
            yield node.lineno, (node.module or "").partition(".")[0]


def main_block(tree: ast.Module, names: NameResolver) -> set[ast.AST]:
    """The nodes under `if __name__ == "__main__":`, which does not run in a tool."""
    part: set[ast.AST] = set()
    for statement in tree.body:
        match statement:
            case ast.If(
                test=ast.Compare(
                    left=ast.Name(id="__name__") as name,
                    ops=[ast.Eq()],
                    comparators=[ast.Constant(value="__main__")],
                )
            ) if names.variable(name) is None:
                part.update(node for inner in statement.body for node in ast.walk(inner))
    return part


def _has_fallback(statement: ast.AST, names: NameResolver) -> bool:
    """Whether an import is in the body or a handler of a `try` that catches ImportError."""
    parent = names.parents[statement]
    attempt = names.parents[parent] if isinstance(parent, ast.ExceptHandler) else parent
    if not isinstance(attempt, ast.Try) or statement in (*attempt.orelse, *attempt.finalbody):
        return False
    caught = {names.dotted(node) for each in attempt.handlers if each.type for node in ast.walk(each.type)}
    return not caught.isdisjoint(("builtins.ImportError", "builtins.ModuleNotFoundError"))
