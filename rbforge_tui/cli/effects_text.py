"""What a call did, as every command prints it. Untrusted text comes after a margin, on lines of its own."""

import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from rbforge_core.base.limits import size_text
from rbforge_core.base.visible import visible
from rbforge_tui.cli.output import say

if TYPE_CHECKING:
    from rbforge_core.sandbox import Execution, PathChange, RecordedRequest

_MOST_LISTED = 20
_KINDS = ("deleted", "modified", "created")
OVERLAPPED = "another run wrote to the same paths meanwhile, so some of these changes may be its work"


def say_effects(execution: "Execution", *, diffs: bool = False) -> None:
    say("\n".join(effects_lines(execution, diffs=diffs)))


def effects_lines(execution: "Execution", *, diffs: bool = False) -> list[str]:
    """A summary, then one line for each effect. `diffs` adds diffs and bodies, and shortens no list."""
    most = None if diffs else _MOST_LISTED
    programs = [_line("started", shlex.join(argv)) for argv in execution.programs]
    lines = [effects_summary(execution), *change_lines(execution.changes, diffs=diffs)]
    lines += request_lines(execution.requests, bodies=diffs)
    lines += _shortened(programs, most, "programs")
    lines += _shortened(
        [_line("skipped", f"{path} (not given by its folder's grant)") for path in execution.skipped],
        most,
        "skipped",
    )
    lines += [_line("note", caveat) for caveat in execution.caveats]
    if execution.overlapped:
        lines.append(_line("note", OVERLAPPED))
    if execution.no_undo:
        lines.append(_line("note", f"cannot be undone: {execution.no_undo}"))
    return lines


def effects_summary(execution: "Execution") -> str:
    """One line, such as `2 deleted, 1 created, 1 request`."""
    counts = Counter[str](change.change for change in execution.changes)
    parts = [f"{counts[kind]:,} {kind}" for kind in _KINDS if counts[kind]]
    if count := len(execution.requests):
        parts.append(f"{count:,} request{'s' * (count != 1)}")
    if count := len(execution.programs):
        parts.append(f"{count:,} program{'s' * (count != 1)} (as the tool reports)")
    return ", ".join(parts) or "no changes, requests or programs"


def change_lines(changes: Sequence["PathChange"], *, diffs: bool = False) -> Iterator[str]:
    """Deletions come first, and every one is listed."""
    for kind in _KINDS:
        group = [change for change in changes if change.change == kind]
        if not diffs:
            lines = [_line(kind, change.path) for change in group]
            yield from _shortened(lines, None if kind == "deleted" else _MOST_LISTED, kind)
            continue
        for change in group:
            yield _line(kind, change.path)
            if change.diff is None:
                yield f"{'':12}(no diff: binary, very large, hidden or not kept)"
            else:
                yield from _quoted(change.diff)


def request_lines(requests: Iterable["RecordedRequest"], *, bodies: bool = False) -> Iterator[str]:
    for request in requests:
        status = f" -> {request.status}" if request.status else ""
        if request.method == "CONNECT":
            status += f" ({size_text(request.bytes_sent)} out, {size_text(request.bytes_received)} in)"
        if request.error:
            status += f" ({request.error})"
        yield _line("sent" if request.sent else "not sent", f"{request.method} {request.url}{status}")
        if bodies:
            yield from (f"{'':10}| {visible(f'{name}: {value}')}" for name, value in request.headers.items())
            if request.body:
                yield from _quoted(f"\n{request.body}")
            if request.unshown_bytes:
                yield f"{'':12}{request.unshown_bytes:,} more bytes of its body are not shown"


def _line(label: str, text: str) -> str:
    return f"  {label:<10}{visible(text)}"


def _quoted(text: str) -> Iterator[str]:
    for line in text.removesuffix("\n").split("\n"):
        yield f"{'':10}| {visible(line, multiline=True)}"


def _shortened(lines: list[str], most: int | None, what: str) -> list[str]:
    if most is None or len(lines) <= most:
        return lines
    return [*lines[:most], f"{'':12}and {len(lines) - most:,} more {what}"]
