"""Which function of a tool is called."""

import ast
from functools import lru_cache
from typing import TYPE_CHECKING

from rbforge_core.tools.checks.parsing import parse

if TYPE_CHECKING:
    from rbforge_core.tools.proposals.proposal import Proposal

Function = ast.FunctionDef | ast.AsyncFunctionDef


def entry_point(proposal: "Proposal") -> str:
    """The function named after the tool if there is one, else `run`."""
    return _entry_point(proposal.name, proposal.source)


@lru_cache(maxsize=64)
def _entry_point(name: str, source: str) -> str:
    # Python normalises identifiers, so only in ASCII does a search of the text settle it.
    if name not in source and source.isascii():
        return "run"
    function = entry_function(parse(source), name)
    return function.name if function else "run"


def text_defaults(proposal: "Proposal") -> dict[str, str]:
    """The parameters whose default is a string, written out."""
    function = entry_function(parse(proposal.source), proposal.name)
    if function is None:
        return {}
    signature = function.args
    pairs = [
        *zip(reversed(signature.args), reversed(signature.defaults), strict=False),
        *zip(signature.kwonlyargs, signature.kw_defaults, strict=True),
    ]
    return {
        parameter.arg: default.value
        for parameter, default in pairs
        if isinstance(default, ast.Constant) and isinstance(default.value, str)
    }


def entry_function(tree: ast.Module, name: str) -> Function | None:
    """The definition to call. It is async only if there is no other, which the checks then refuse."""
    defined = top_functions(tree)
    found = [defined[each] for each in (name, "run") if each in defined]
    return min(found, key=lambda function: isinstance(function, ast.AsyncFunctionDef), default=None)


def top_functions(tree: ast.Module) -> dict[str, Function]:
    return {node.name: node for node in tree.body if isinstance(node, Function)}
