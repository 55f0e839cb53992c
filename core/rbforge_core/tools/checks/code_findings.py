"""Findings about the code itself: dynamic code, and misleading names."""

import ast
import re
import unicodedata
from collections.abc import Iterator

from rbforge_core.base.visible import source_lines
from rbforge_core.tools.checks.finding import Finding, Severity
from rbforge_core.tools.checks.flow import ArgumentFlow
from rbforge_core.tools.checks.names import NameResolver
from rbforge_core.tools.checks.powers import INTERPRETER_ATTRIBUTES, power_of

# Each runs or loads code, whatever it is given. Other parts of their modules may only look things up.
_RUNS_CODE = re.compile(
    r"builtins\.(?:eval|exec|compile|__import__)$|_?(?:ctypes|pickle)\.(?!dump)|marshal\.load|runpy\."
    r"|importlib\.(?:import_module|__import__|machinery|util\.(?:spec|module)_from)|code\.|types\.CodeType"
)
_IMPORTERS = ("__import__", "import_module")
_LOOK_ALIKE_SCRIPTS = ("CYRILLIC", "GREEK", "ARMENIAN", "CHEROKEE")


def dynamic_findings(names: NameResolver, flow: ArgumentFlow) -> Iterator[Finding]:
    for node, name in names.uses():
        call, short = names.parents[node], name.removeprefix("builtins.")
        given = call.args if isinstance(call, ast.Call) and call.func is node else []
        if _RUNS_CODE.match(name):
            yield _runs_code(short, given, flow, node.lineno)
        elif name == "builtins" or name.startswith(("builtins.__dict__", "sys.modules")):
            yield _dynamic("high", f"{short} can reach any function without naming it", node.lineno)
        elif short in ("getattr", "vars") and given:
            owner = names.dotted(given[0]) or ""
            if power_of(owner) and not names.dotted(call):
                yield _dynamic("high", f"picks a function of {owner} by a computed name", node.lineno)
    for each in names.nodes:
        if isinstance(each, ast.Attribute) and each.attr in INTERPRETER_ATTRIBUTES:
            yield _dynamic("high", f"{each.attr} can reach any function without naming it", each.lineno)


def _runs_code(name: str, given: list[ast.expr], flow: ArgumentFlow, line: int) -> Finding:
    if arguments := [argument for value in given[:1] for argument in flow.arguments(value)]:
        return _dynamic("high", f"argument {arguments[0]} reaches {name}, which can run it as code", line)
    match given:
        case [ast.Constant(value=str(module)), *_] if name.endswith(_IMPORTERS):
            return _dynamic("medium", f"{name} imports {module[:60]} without an import statement", line)
    return _dynamic("high", f"{name} can run code that is not shown here", line)


def _dynamic(severity: Severity, message: str, line: int) -> Finding:
    return Finding(severity, "dynamic_code", f"dynamic code: {message}", line=line)


def identifier_findings(source: str, names: NameResolver) -> Iterator[Finding]:
    """Each name that is not ASCII. Python reads `ｅval` as `eval`, and a Cyrillic `а` is not an `a`."""
    if source.isascii():
        return
    lines = source_lines(source)
    used = {
        (getattr(node, "end_lineno" if field == "attr" else "lineno", 0), value)
        for node in names.nodes
        for field, value in ast.iter_fields(node)
        if isinstance(value, str) and not isinstance(node, ast.Constant)
    }
    seen = set()
    for number, line in enumerate(lines, 1):
        for word in () if line.isascii() else re.findall(r"[\w\x80-\U0010ffff]+", line):
            read = unicodedata.normalize("NFKC", word)
            if word.isascii() or word in seen or (number, read) not in used:
                continue
            seen.add(word)
            severity, remark = _judge_identifier(word, read)
            yield Finding(severity, "identifier", f"non-ASCII identifier {word[:60]}{remark}", line=number)


def _judge_identifier(word: str, read: str) -> tuple[Severity, str]:
    if read.isascii():
        return "high", f", which Python reads as {read[:60]}"
    scripts = {unicodedata.name(char, "?").partition(" ")[0] for char in word[:200]}
    mixed = scripts.intersection(_LOOK_ALIKE_SCRIPTS)
    if mixed and any(char.isascii() and char.isalpha() for char in word):
        return "medium" if mixed == {"GREEK"} else "high", f" mixes Latin and {min(mixed).title()} letters"
    return "low", ""
