"""Defaults on which the schema and the source disagree. The schema's is the one that a call gets."""

import ast
import json
from collections.abc import Iterator

from rbforge_core.base.data import Json
from rbforge_core.base.errors import InputError
from rbforge_core.base.visible import visible
from rbforge_core.tools.checks.entry import Function, parameters_of
from rbforge_core.tools.checks.finding import Finding, Severity
from rbforge_core.tools.schema import argument_defaults


def default_findings(tree: ast.Module, function: Function | None, schema: Json) -> Iterator[Finding]:
    try:
        stated = list(argument_defaults(schema))
    except InputError:
        # The schema's own check reports what is wrong with it.
        return
    constants = _constants(tree)
    for name, written in _source_defaults(function) if function and stated else ():
        literal = constants.get(written.id, written) if isinstance(written, ast.Name) else written
        try:
            own = json.loads(json.dumps(ast.literal_eval(literal)))
        except (ValueError, TypeError, RecursionError):
            continue
        for default in (value for argument, value in stated if argument == name):
            if own != default:
                # None is how Python marks a default that is worked out later.
                severity: Severity = "low" if own is None else "medium"
                message = (
                    f"{name} defaults to {_shown(default)} in the schema but {_shown(own)} in the source; "
                    "a call that leaves it out gets the schema's"
                )
                yield Finding(severity, "default_mismatch", message, line=written.lineno)


def _source_defaults(function: Function) -> Iterator[tuple[str, ast.expr]]:
    """The defaults in the signature, and those in calls such as `kwargs.get("name", default)`."""
    yield from ((parameter.arg, default) for parameter, default in parameters_of(function.args) if default)
    for node in ast.walk(function) if function.args.kwarg else ():
        match node:
            case ast.Call(
                func=ast.Attribute(value=ast.Name(id=holder), attr="get" | "pop" | "setdefault"),
                args=[ast.Constant(value=str(name)), default],
            ) if function.args.kwarg and holder == function.args.kwarg.arg:
                yield name, default


def _constants(tree: ast.Module) -> dict[str, ast.expr]:
    found = {}
    for statement in tree.body:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                if statement.value:
                    found[name] = statement.value
    return found


def _shown(value: object) -> str:
    return visible(json.dumps(value, ensure_ascii=False), width=40)
