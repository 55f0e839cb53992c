"""The name, description and schema that a Python proposal's code shows."""

import ast
import re

from rbforge_core.base.data import Json
from rbforge_core.base.errors import InputError
from rbforge_core.base.visible import visible
from rbforge_core.tools.checks.entry import Function, entry_function, top_functions
from rbforge_core.tools.checks.parsing import parse
from rbforge_core.tools.proposals.files.docstrings import read_docstring
from rbforge_core.tools.proposals.files.hints import HintReader

DEFAULT_CATEGORY = "analysis"


def inferred_fields(code: str, stated: Json, file: str, stem: str) -> Json:
    """Those of a proposal's required fields that are not `stated`."""
    fields: Json = {} if "category" in stated else {"category": DEFAULT_CATEGORY}
    if stated.keys() >= {"name", "description", "schema"}:
        return fields
    tree = parse(code, file)
    name = str(stated.get("name") or re.sub(r"[- .]+", "_", stem).lower())
    function = entry_function(tree, name) or (None if "name" in stated else _main_function(tree))
    if function is None:
        raise InputError(
            f"{file}: cannot tell which function is the tool; name it run or {visible(name, width=64)}"
        )
    fields["name"] = name if function.name == "run" else function.name
    docstring = read_docstring(ast.get_docstring(function))
    if "description" not in stated:
        fields["description"] = docstring.summary or read_docstring(ast.get_docstring(tree)).summary
        if not fields["description"]:
            raise InputError(
                f"{file}, line {function.lineno}: give {function.name}() a docstring to describe the tool"
            )
    if "schema" not in stated:
        fields["schema"] = HintReader(tree, file).schema_of(function, docstring.parameters)
    return fields


def _main_function(tree: ast.Module) -> Function | None:
    """The one public function that no other uses."""
    functions = top_functions(tree)
    # A script's `main` reads a command line and calls the tool.
    if len(functions) > 1 and (main := functions.get("main")) and {a.arg for a in main.args.args} <= {"argv"}:
        del functions["main"]
    used = {
        node.id
        for function in functions.values()
        for node in ast.walk(function)
        if isinstance(node, ast.Name) and node.id != function.name
    }
    public = [function for name, function in functions.items() if not name.startswith("_")]
    found = public if len(public) == 1 else [function for function in public if function.name not in used]
    return found[0] if len(found) == 1 else None
