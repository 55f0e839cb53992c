"""The checks that a proposal's source must pass before it is tested."""

import ast
import keyword
from collections.abc import Iterator

from rbforge_core.base.errors import InputError
from rbforge_core.base.visible import visible
from rbforge_core.tools.checks.entry import Function, entry_function, parameters_of, top_functions
from rbforge_core.tools.checks.imports import main_block, needed_imports
from rbforge_core.tools.checks.names import NameResolver, names_of
from rbforge_core.tools.checks.parsing import parse
from rbforge_core.tools.checks.powers import (
    HARMLESS_PARTS,
    INTERPRETER_ATTRIBUTES,
    PATH_METHODS,
    SCRATCH_NAMES,
    PowerKind,
    power_of,
)
from rbforge_core.tools.checks.requirements import stated_and_implied
from rbforge_core.tools.proposals.proposal import Proposal
from rbforge_core.tools.schema import argument_defaults, argument_names, required_names

# A line and a message.
_Fault = tuple[int, str]


def check_source(proposal: Proposal) -> None:
    """Raise `InputError` for the first fault, with its line, its cause and what to do instead."""
    tree = parse(proposal.source)
    names = names_of(tree)
    skipped = main_block(tree, names)
    faults = list(_unavailable(names, proposal, skipped))
    if not proposal.wants_power:
        faults += _powers(names, skipped)
    if faults:
        raise InputError(min(faults, key=lambda fault: fault[0])[1])
    function = entry_function(tree, proposal.name)
    if function is None:
        others = visible(", ".join(top_functions(tree)), width=200)
        raise InputError(
            f"implementation must define a top-level function named run or {proposal.name}"
            + (f"; it defines only {others}" if others else "")
        )
    if cause := _uncallable(function, proposal):
        raise InputError(f"implementation, line {function.lineno}: {function.name}() {cause}")


def source_warnings(proposal: Proposal) -> list[str]:
    """Faults that the test would not show, in a proposal that has passed the checks."""
    function = entry_function(parse(proposal.source), proposal.name)
    if function is None or function.decorator_list:
        return []
    optional = proposal.schema.get("properties", {}).keys() - required_names(proposal.schema)
    optional -= dict(argument_defaults(proposal.schema)).keys()
    return [
        f"{function.name}() fails when the optional {visible(repr(name), width=80)} is left out; "
        "give the parameter or the property a default, or make the property required"
        for name in _needed_parameters(function)
        if name in optional
    ]


def _forbidden(what: str, name: str, line: int, remedy: str, detail: str = "") -> _Fault:
    place = f"line {line}: {visible(detail, width=80)}" if detail and detail != name else f"line {line}"
    return line, f"forbidden {what} in implementation: {visible(name, width=80)} ({place}). {remedy}"


def _unavailable(names: NameResolver, proposal: Proposal, skipped: set[ast.AST]) -> Iterator[_Fault]:
    """Imports that could not be made in the sandbox."""
    _, unprovided = stated_and_implied(proposal)
    for line, module in needed_imports(names, skipped):
        if module.startswith("."):
            remedy = "A tool is one file, so a relative import finds nothing; copy in the code that it needs"
            yield _forbidden("import", module, line, remedy)
        elif module in unprovided:
            remedy = (
                "It is not in Python's standard library or a well-known package. "
                'Name the package that provides it, as in packages=["python-dateutil>=2.8"]'
            )
            yield _forbidden("import", module, line, remedy)


def _powers(names: NameResolver, skipped: set[ast.AST]) -> Iterator[_Fault]:
    uses = list(names.uses())
    used = {name.partition(".")[0] for _, name in uses}
    attributes = {
        node.attr for node in names.nodes if isinstance(node, ast.Attribute) and node not in skipped
    }
    # A Path that is only built, taken apart or returned touches no file.
    only_names = "pathlib" in used and attributes.isdisjoint(PATH_METHODS)

    # Every tool has a scratch folder, which is where `tempfile` leads. The sandbox refuses any other file.
    in_scratch = "tempfile" in used

    def power_used(name: str) -> PowerKind | None:
        if (only_names and name.startswith("pathlib")) or (in_scratch and name.startswith(SCRATCH_NAMES)):
            return None
        return power_of(name)

    for statement, name in names.imported():
        if statement in skipped:
            continue
        top = name.partition(".")[0]
        # `import os` is judged by its uses, if it has any: a tool may want no more than `os.path.join`.
        judged_by_use = name in HARMLESS_PARTS and (top in used or name != top)
        if top == "builtins":
            yield _forbidden("import", top, statement.lineno, PowerKind.DYNAMIC.value)
        elif not judged_by_use and (power := power_used(name)):
            line, message = _refusal(name, power, statement.lineno)
            yield line, message if top in used else f"{message}. Nothing uses this import, so it can just go"
    for node in names.nodes:
        match node:
            case ast.Name(id="__builtins__" as attribute) | ast.Attribute(attr=attribute) if (
                attribute in INTERPRETER_ATTRIBUTES and node not in skipped
            ):
                yield _forbidden("call", attribute, node.lineno, PowerKind.DYNAMIC.value)
    # Builtins first: in `__import__("os").name`, the call is the fault.
    for use, name in sorted(uses, key=lambda use: not use[1].startswith("builtins.")):
        if use not in skipped and (power := power_used(name)):
            yield _refusal(name, power, use.lineno)


def _refusal(name: str, power: PowerKind, line: int) -> _Fault:
    top, _, rest = name.partition(".")
    if top != "builtins" and power_of(top):
        return _forbidden("import", top, line, power.value, name)
    return _forbidden(
        "call", rest.partition(".")[0] or top, line, power.value, name.removeprefix("builtins.")
    )


def _uncallable(function: Function, proposal: Proposal) -> str:
    """Why calling `function` with the schema's arguments as keywords would fail, if it would."""
    if function.decorator_list:
        return ""  # A decorator may change the signature, so the test must tell.
    signature = function.args
    needed = _needed_parameters(function)
    if only := [parameter.arg for parameter in signature.posonlyargs if parameter.arg in needed]:
        return f"takes {only[0]!r} by position only, but arguments are passed by name; remove the /"
    offered = argument_names(proposal.schema)
    taken = {parameter.arg for parameter in (*signature.args, *signature.kwonlyargs)}
    if not signature.kwarg and (extra := [name for name in offered if name not in taken]):
        name = visible(repr(extra[0]), width=80)
        if len(needed) == 1 and needed[0] not in offered:
            return (
                f"cannot take the schema's property {name}: each property is passed as a keyword of its own "
                f"name, and none as {needed[0]!r}. Name the parameters after the properties, or take **kwargs"
            )
        if extra[0].isidentifier() and not keyword.iskeyword(extra[0]):
            return f"cannot take the schema's property {name}; add that parameter, or drop the property"
        return f"cannot take the schema's property {name}, which no parameter can be called; add **kwargs"
    given = {*offered, *(proposal.expected_args or ())}
    if missing := [name for name in needed if name not in given]:
        return (
            f"needs {missing[0]!r}, which is not among the schema's properties. "
            "Each property is passed as a keyword; add it to the schema, or give the parameter a default"
        )
    return ""


def _needed_parameters(function: Function) -> list[str]:
    """The parameters that have no default."""
    return [parameter.arg for parameter, default in parameters_of(function.args) if default is None]
