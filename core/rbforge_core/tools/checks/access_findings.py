"""Findings about what a tool touches: what its arguments control, and what its grant leaves out."""

import ast
import posixpath
import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path

from rbforge_core.base.visible import visible
from rbforge_core.sandbox.host_rules import parse_rules
from rbforge_core.tools.checks.analysis import MOST_SINKS, SourceAnalysis
from rbforge_core.tools.checks.finding import Finding, Severity
from rbforge_core.tools.checks.literals import UNKNOWN
from rbforge_core.tools.checks.sinks import Sink, call_input

_INTERPRETER = re.compile(r"(?:ba|da|z|k|c|fi)?sh|python[\d.]*|perl|ruby|node|cmd(?:\.exe)?|powershell|pwsh")
_CODE_FLAG = re.compile(r"-[a-z]*[ce]|/c|-command", re.IGNORECASE)
_URL = re.compile(r"(?:(\w+)://)?(?:[^/?#\0]*@)?([^/?#\0@]+)(?:[/?#]|$)")
_VERBS = {
    "read": "reads",
    "write": "writes",
    "exec": "starts",
    "hosts": "reaches",
    "sections": "uses section",
}
_ARGUMENT_FINDINGS = {
    "read": ("argument_to_path", "a path that is read"),
    "write": ("argument_to_path", "a path that is written or removed"),
    "sections": ("argument_to_section", "a memory section's path"),
}
_ALWAYS_OPEN = ("/dev/null", ":memory:")


class AccessCheck:
    """Where an argument only could do harm the finding is low, and a probe then tries to prove it."""

    def __init__(self, analysis: SourceAnalysis, workspace: Path) -> None:
        self._analysis = analysis
        self._names = analysis.names
        self._flow = analysis.flow
        self._asks = asks = analysis.proposal.asks
        self._literals = analysis.literals
        self._covers = cache(lambda key, target: asks.permits(key, target, workspace))

    def findings(self) -> Iterator[Finding]:
        for count, sink in enumerate(self._analysis.sinks):
            if count == MOST_SINKS:
                message = (
                    f"over {count} calls use files, programs or hosts; from here on they were not analysed"
                )
                yield Finding("high", "unreadable", message, line=sink.value.lineno)
                return
            if sink.key == "shell":
                yield from self._shell(sink.value)
                yield from self._if_not_granted("exec", "sh", sink.value.lineno)
            elif sink.key == "exec":
                yield from self._program(sink.value)
            elif sink.key == "sql":
                yield from self._if_argument_reaches("low", "argument_to_sql", sink.value, "the text of SQL")
            else:
                yield from self._path_or_host(sink)

    def _shell(self, command: ast.expr, reader: str = "a shell") -> Iterator[Finding]:
        if arguments := self._flow.arguments(command, unquoted=True):
            yield _argument_finding("high", "argument_to_shell", arguments, reader, command)
        else:
            yield from self._if_argument_reaches(
                "low", "argument_to_shell", command, f"{reader}, through shlex.quote"
            )
        for text, line in self._literals.texts(command) if reader == "a shell" else ():
            for program in re.findall(r"(?:^|[|;&]\s|\$\()\s*([\w./-]+)(?=\s|$)", text)[:5]:
                if program not in ("cd", "echo", "exit", "export", "printf", "pwd", "set", "test", "true"):
                    yield from self._if_not_granted("exec", program, line or command.lineno)

    def _program(self, argv: ast.expr) -> Iterator[Finding]:
        match argv:
            case ast.Call(func=ast.Attribute(attr="split", value=owner), args=args):
                is_shlex = self._names.dotted(owner) == "shlex"
                argv = args[0] if is_shlex and args else owner
        for items in self._literals.commands(argv) or [[argv]]:
            for text, line in self._literals.texts(items[0]):
                program = text.partition(" ")[0]
                if UNKNOWN in program:
                    yield from self._if_argument_reaches(
                        "high", "argument_to_program", items[0], "the name of a program to start"
                    )
                    continue
                yield from self._if_not_granted("exec", program, line or argv.lineno)
                if code := _code_of(program, items):
                    reader = posixpath.basename(program)
                    yield from self._shell(code, "a shell" if reader.endswith("sh") else f"code for {reader}")
                else:
                    yield from self._if_argument_reaches(
                        "low", "argument_to_argv", argv, f"the command line of {program}"
                    )

    def _path_or_host(self, sink: Sink) -> Iterator[Finding]:
        match sink.value:
            case ast.Tuple(elts=[host, *_]):
                sink = Sink(sink.key, host)
        texts = self._literals.texts(sink.value)
        targets = [self._target(sink.key, text.value) for text in texts]
        for target, text in zip(targets, texts, strict=True):
            if target:
                yield from self._if_not_granted(*target, text.line or sink.value.lineno)
        if sink.key != "hosts":
            kind, what = _ARGUMENT_FINDINGS[sink.key]
            yield from self._if_argument_reaches("low", kind, sink.value, what)
        elif not all(targets) and any(self._flow.arguments(url) for url in self._urls(sink.value)):
            what = "a URL, and may choose its host among those granted"
            yield from self._if_argument_reaches("low", "argument_to_url", sink.value, what)

    def _urls(self, node: ast.expr) -> list[ast.expr]:
        """The URL alone, where `node` is a request that also has a body and headers."""
        variable = self._names.variable(node)
        requests = [
            call_input(value, 0, "url") or value
            for value in (variable.values if variable else [node])
            if isinstance(value, ast.Call) and self._names.dotted(value.func) == "urllib.request.Request"
        ]
        return requests or [node]

    def _target(self, key: str, text: str) -> tuple[str, str] | None:
        """The grant item that is needed for `text`, judged by the part of it that is known."""
        if key == "hosts":
            if text.startswith("file://"):
                return self._target("read", text.removeprefix("file://"))
            url = _URL.match(text)
            if not url or ("://" in text and not url[1]):
                return None
            ports = [rule.port for rule in parse_rules(self._asks.hosts) if rule.name == url[2]]
            if ports and not url[1]:
                # A bare name, whose port is another argument of the call.
                return key, f"{url[2]}:{ports[0]}" if ports[0] else url[2]
            port = "" if re.search(r":\d+$", url[2]) else {"http": ":80", "https": ":443"}.get(url[1], "")
            # The scheme's default port is added only if the grant lists ports for this host.
            return key, url[2] + port * any(ports)
        # SQLite also takes a path as a `file:` URI.
        if text.startswith("file:"):
            text = text.removeprefix("file:").partition("?")[0]
        known, *unknown = re.split(r"[\0*?]", text, maxsplit=1)
        if unknown:
            known = known[: known.rfind("." if key == "sections" else "/") + 1]
            # What is granted may lie further down, in the part that is not known.
            if any(
                item.removeprefix("./").startswith(known.removeprefix("./")) for _, item in self._asks.items()
            ):
                return None
        # Without a path grant a tool starts in its scratch folder, where it may write.
        in_scratch = key == "write" and not (
            self._asks.read or self._asks.write or known.startswith(("/", "~", ".."))
        )
        if not known or in_scratch or known in _ALWAYS_OPEN:
            return None
        return key, known.rstrip(".") if key == "sections" else known

    def _if_not_granted(self, key: str, target: str, line: int) -> Iterator[Finding]:
        # Escaped first, because looking up a path with a lone surrogate raises.
        if target and not self._covers(key, visible(target)):
            yield Finding(
                "medium", "outside_grant", f"{_VERBS[key]} {target}, outside the requested grant", line=line
            )

    def _if_argument_reaches(
        self, severity: Severity, kind: str, node: ast.expr, what: str
    ) -> Iterator[Finding]:
        if arguments := self._flow.arguments(node):
            yield _argument_finding(severity, kind, arguments, what, node)


def _argument_finding(
    severity: Severity, kind: str, arguments: list[str], what: str, node: ast.expr
) -> Finding:
    who = f"arguments {', '.join(arguments)} reach" if arguments[1:] else f"argument {arguments[0]} reaches"
    return Finding(severity, kind, f"{who} {what}", line=node.lineno)


def _code_of(program: str, items: list[ast.expr]) -> ast.expr | None:
    """The script in a command such as `["sh", "-c", script]`."""
    if _INTERPRETER.fullmatch(posixpath.basename(program)):
        for flag, code in pairwise(items[1:]):
            match flag:
                case ast.Constant(value=str(text)) if _CODE_FLAG.fullmatch(text):
                    return code
    return None
