"""A tool is one file, so each of the kit's is put together from the modules that it imports.

Any change to a kit module's code, comments or docstring changes the tools' digests. Its file name does not.
"""

import ast
from importlib.resources import files

_KIT = "rbforge_core.debugger.kit"


def assemble(module: str) -> str:
    """The source of `module`, after that of each kit module which it needs."""
    imports: set[str] = set()
    bodies: dict[str, str] = {}
    _gather(module, imports, bodies)
    ordered = sorted(imports, key=lambda line: (line.startswith("from"), line))
    return "\n\n\n".join(["\n".join(ordered), *bodies.values()]) + "\n"


def _gather(module: str, imports: set[str], bodies: dict[str, str]) -> None:
    source = files(_KIT).joinpath(f"{module}.py").read_text(encoding="utf-8")
    tree, end = ast.parse(source), 0
    for node in tree.body:
        if isinstance(node, ast.ImportFrom) and (home := node.module or "").startswith(f"{_KIT}."):
            if (needed := home.removeprefix(f"{_KIT}.")) not in bodies:
                _gather(needed, imports, bodies)
        elif isinstance(node, ast.ImportFrom):
            imports.update(f"from {node.module} import {alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            imports.add(ast.unparse(node))
        elif node is not tree.body[0]:
            break
        end = node.end_lineno or 0
    heading = "".join(f"# {line}".rstrip() + "\n" for line in (ast.get_docstring(tree) or "").split("\n"))
    bodies[module] = heading + "\n" + "\n".join(source.split("\n")[end:]).strip()
