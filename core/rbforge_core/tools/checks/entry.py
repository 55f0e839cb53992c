"""Which function of a tool is called."""

import ast
from functools import lru_cache

from rbforge_core.tools.checks.parsing import parse
from rbforge_core.tools.proposals.proposal import Proposal

Function = ast.FunctionDef | ast.AsyncFunctionDef


def entry_point(proposal: Proposal) -> str:
    """The function named after the tool if there is one, else `run`."""
    return _entry_point(proposal.name, proposal.source)


@lru_cache(maxsize=64)
def _entry_point(name: str, source: str) -> str:
    # Python normalises identifiers, so a text search can rule the name out only in ASCII source.
    if name not in source and source.isascii():
        return "run"
    function = entry_function(parse(source), name)
    return function.name if function else "run"


def text_defaults(proposal: Proposal) -> dict[str, str]:
    """The entry function's parameters whose default is a string literal, with that string."""
    return {name: value for name, value in literal_defaults(proposal).items() if isinstance(value, str)}


def literal_defaults(proposal: Proposal) -> dict[str, object]:
    function = entry_function(parse(proposal.source), proposal.name)
    if function is None:
        return {}
    return {
        parameter.arg: default.value
        for parameter, default in parameters_of(function.args)
        if isinstance(default, ast.Constant)
    }


def entry_function(tree: ast.Module, name: str) -> Function | None:
    """The definition to call. An async one is chosen only if there is no other, as in release 0.1.0."""
    defined = top_functions(tree)
    found = [defined[each] for each in (name, "run") if each in defined]
    return min(found, key=lambda function: isinstance(function, ast.AsyncFunctionDef), default=None)


def parameters_of(signature: ast.arguments) -> list[tuple[ast.arg, ast.expr | None]]:
    """Each named parameter with its default, or with None if it has no default."""
    positional = [*signature.posonlyargs, *signature.args]
    padding = [None] * (len(positional) - len(signature.defaults))
    defaults = [*padding, *signature.defaults, *signature.kw_defaults]
    return list(zip([*positional, *signature.kwonlyargs], defaults, strict=True))


def top_functions(tree: ast.Module) -> dict[str, Function]:
    return {node.name: node for node in tree.body if isinstance(node, Function)}
